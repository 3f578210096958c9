"""Awkward tables: the miners read them right, and mask, query and SQL select the counted rows."""

import datetime as dt
import io
import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import contrastmine as cm
from contrastmine.core.reading.bins import round_cut
from contrastmine.core.reading.coded import Reading
from contrastmine.core.rules.conditions import Levels, Missing, Range

pytestmark = pytest.mark.filterwarnings("error::contrastmine.DataWarning", "error::RuntimeWarning")
ROWS = 400
STEP = np.arange(ROWS) % 8  # The label is 1 from step 5 up.
GAP = np.arange(ROWS) % 23 == 0
PANDAS_3 = int(pd.__version__.split(".")[0]) >= 3


def table(cells, name="x"):
    return pd.DataFrame({name: cells, "label": (STEP >= 5).astype(int)})


def stepped(values, dtype=None, missing=None):
    """A column that takes `values` in turn, with a few `missing` cells."""
    values = list(values)
    return pd.Series(
        [missing if gap else values[step * len(values) // 8] for step, gap in zip(STEP, GAP, strict=True)],
        dtype=dtype,
    )


def every_rule(data, **settings):
    return cm.contrast_sets(
        data, "label", **{"alpha": None, "keep": "all", "top": None, "min_deviation": 0} | settings
    )


def texts(rules):
    return [str(rule) for rule in rules]


def assert_same_rows(rules, data, counted=None, engines=("query", "sqlite", "duckdb")):
    assert len(rules) > 0
    numbered = data.reset_index(drop=True).assign(position=range(len(data)))
    with closing(sqlite3.connect(":memory:")) as sqlite, duckdb.connect() as duck:
        if "sqlite" in engines:
            numbered.to_sql("t", sqlite, index=False)
        if "duckdb" in engines:
            duck.register("t", numbered)
        for place, rule in enumerate(rules):
            rows = np.flatnonzero(rule.mask(data)).tolist()
            assert counted is None or len(rows) == counted[place], rule
            if "query" in engines:
                assert numbered.query(rule.to_query())["position"].tolist() == rows, rule.to_query()
            for dialect, database in [("sqlite", sqlite), ("duckdb", duck)]:
                if dialect in engines:
                    selected = database.execute(
                        f"SELECT position FROM t WHERE {rule.to_sql(dialect)} ORDER BY 1"
                    )
                    assert [row for (row,) in selected.fetchall()] == rows, rule.to_sql(dialect)


DAYS = pd.date_range("2024-01-01", periods=8, freq="MS")
WORDS, TRUTHS, TENTHS = list("abcd"), [False, True], [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
PLAIN = {
    "words": stepped(WORDS, object),
    "truths": stepped(TRUTHS, object),
    "whole": stepped(range(8), float),
    "tenths": stepped(TENTHS, float),
    "days": stepped(DAYS),
    "zoned": stepped(DAYS.tz_localize("UTC")),
    "spans": stepped(pd.to_timedelta(range(8), unit="h")),
}
FORMS = [
    *(
        ("words", stepped(WORDS, dtype))
        for dtype in (None, "string", "string[pyarrow]", "category", pd.ArrowDtype(pa.string()))
    ),
    ("words", stepped(["a", "a ", "\tb", "b", "c\xa0", "c", "d", " d "], missing="  ")),
    ("words", stepped(WORDS, pd.CategoricalDtype(["d", "unused", "c", "b", "a"]))),
    *(("truths", stepped(TRUTHS, dtype)) for dtype in ("boolean", "bool[pyarrow]")),
    *(
        ("whole", stepped(range(8), dtype))
        for dtype in ("Int8", "UInt64", "int64[pyarrow]", "Float64", object)
    ),
    ("whole", stepped(map(str, range(8)), missing="")),
    *(
        ("tenths", stepped(TENTHS, dtype))
        for dtype in ("float32", "Float32", "float[pyarrow]", "double[pyarrow]")
    ),
    *(
        ("tenths", stepped([f" {tenth}" for tenth in TENTHS], missing=blank))
        for blank in (" ", "?", "n/a", None)
    ),
    *(
        ("days", stepped(DAYS, dtype))
        for dtype in ("datetime64[s]", "datetime64[ns]", "timestamp[ms][pyarrow]", object)
    ),
    ("days", stepped(DAYS.date, object)),
    ("days", stepped(DAYS.date, "date32[pyarrow]")),
    ("days", stepped(DAYS.strftime("%Y-%m-%d"), missing="")),
    ("days", stepped(DAYS.strftime("%Y-%m-%dT%H:%M:%S"))),
    ("zoned", stepped(DAYS.strftime("%Y-%m-%dT00:00:00Z"))),
    *(("spans", PLAIN["spans"].astype(dtype)) for dtype in ("timedelta64[s]", "timedelta64[ns]")),
]


@pytest.mark.filterwarnings("ignore:the 'timedelta' type", "ignore::DeprecationWarning")
@pytest.mark.parametrize(("plain", "cells"), FORMS, ids=[f"{plain}-{cells.dtype}" for plain, cells in FORMS])
def test_every_form_gives_the_plain_rules_and_selects_the_same_rows(plain, cells):
    data = table(cells)
    untouched = data.copy(deep=True)
    rules, expected = every_rule(data), every_rule(table(PLAIN[plain]))
    assert texts(rules) == texts(expected) and rules == expected
    assert "x is missing" in texts(rules)
    # pandas cannot write an object column of Timestamps to SQLite.
    engines = ["query", "duckdb"] + ["sqlite"] * (
        cells.dtype != object or not isinstance(cells[1], pd.Timestamp)
    )
    assert_same_rows(rules, data, rules.to_frame()["rows"], engines)
    assert expected.transform(data).equals(rules.transform(table(PLAIN[plain])))
    assert cm.RuleSet.from_json(rules.to_json()).transform(data).equals(rules.transform(data))
    pd.testing.assert_frame_equal(data, untouched)


@pytest.mark.filterwarnings("ignore:the 'timedelta' type", "ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("values", "dtype", "best"),
    [
        (DAYS, None, "x >= 2024-06-01"),
        (DAYS.tz_localize("America/New_York"), None, "x >= 2024-06-01 00:00-04:00"),
        (
            pd.Timestamp("2024-03-01 09:00:10") + pd.to_timedelta(range(8), unit="min"),
            None,
            "x >= 2024-03-01 09:05",
        ),
        (pd.to_timedelta(range(8), unit="D"), None, "x >= 5 days"),
        ([-np.inf, 1, 2, 3, 4, 7, np.inf, np.inf], float, "x >= 5"),
        ([-np.inf, 1, 1, 1, 1, np.inf, np.inf, np.inf], float, "x >= 10"),
        ([0, 0, 0, 0, 0, np.inf, np.inf, np.inf], float, "x == inf"),
        ([0, 0, 0, 0, 0, 1e-7, 1, 2], float, "x >= 1e-07"),
        ([0.1] * 5 + [0.7] * 3, "float32", "x == 0.7"),
        ([0, 0, 0, 0, 0.3, 0.1 + 0.2, 1, 2], float, "x >= 0.30000000000000004"),
        ([2**53 + i for i in range(8)], "Int64", f"x >= {2**53 + 5}"),
        ([str(2**53 + i) for i in range(8)], None, f"x >= {2**53 + 5}"),
        ([-1e308, -1e200, -1, 0, 1e-300, 1e308, 1.5e308, 1.7e308], float, "x >= 1e+308"),
        (["007"] * 5 + ["010"] * 3, None, "x == '010'"),
        (["one"] * 5 + [2] * 3, object, "x == '2'"),
        (list("lmmhhxxy"), pd.CategoricalDtype(list("lmhxy"), ordered=True), "x >= 'x'"),
    ],
)
def test_the_printed_rule_selects_the_counted_rows(values, dtype, best):
    data = table(stepped(values, dtype))
    rules = every_rule(data)
    assert best in texts(rules[:3])
    assert_same_rows(rules, data, rules.to_frame()["rows"])
    assert cm.RuleSet.from_json(rules.to_json()) == rules


@pytest.mark.parametrize(
    "cells",
    [
        stepped(map(Decimal, map(str, TENTHS)), object),
        pd.cut(STEP, [-1, 2, 4, 9]),
        stepped(DAYS.to_period("M")),
        stepped([dt.time(hour) for hour in range(8)], object),
        stepped(TENTHS, pd.SparseDtype(float)),
    ],
    ids=lambda cells: str(cells.dtype),
)
def test_other_objects_work_in_pandas(cells):
    rules = every_rule(table(cells))
    assert_same_rows(rules, table(cells), rules.to_frame()["rows"], ["query"])
    assert cm.RuleSet.from_json(rules.to_json()) == rules


NAMES = ["나이 (세)", "it's", 'say "hi"', "<b>bold</b>", "$5 or $6", "100%", "class", 'x"; DROP TABLE t; --']


@pytest.mark.parametrize("name", [*NAMES, "back`tick", "#1", 0])
def test_text_stays_text(name):
    data = table(stepped([*NAMES[:6], "a`b`c\\", "' OR 1=1 --\n@x"]), name)
    rules = every_rule(data)
    queryable = PANDAS_3 or (name in NAMES and name.count("'") != 1 != name.count('"'))
    assert_same_rows(rules, data, rules.to_frame()["rows"], ["sqlite", "duckdb"] + ["query"] * queryable)
    assert rules[0].columns == (name,) == cm.RuleSet.from_json(rules.to_json())[0].columns
    html = rules._repr_html_()
    assert "<b>bold" not in html and "&lt;b&gt;bold" in html and "$5 or $6" not in html


@pytest.mark.skipif(PANDAS_3, reason="pandas 3 can name this column")
def test_a_name_with_an_apostrophe_gets_no_broken_query():
    with pytest.raises(ValueError, match="cannot name the column"):
        every_rule(table(stepped(["a", "b"]), "it's"))[0].to_query()


def test_a_name_that_no_query_can_hold_is_an_error():
    with pytest.raises(ValueError, match="cannot name the column 'two\\\\nlines'"):
        every_rule(table(STEP, "two\nlines"))[0].to_query()


def test_conditions_that_only_trees_make():
    data, text, number = (
        table(stepped(WORDS)).assign(n=stepped(range(8), "Int64")),
        Reading("category", "text"),
        Reading("number"),
    )
    conditions = [
        Levels("x", levels, negated, or_missing=or_missing, reading=text)
        for levels in [(), ("a",), ("a", "new", "d")]
        for negated in (False, True)
        for or_missing in (False, True)
    ]
    conditions += [Range("n", 2, 5.5, or_missing=True, reading=number), Missing("n", True, reading=number)]
    rules = [cm.Rule(), *(cm.Rule([each]) for each in conditions), cm.Rule(conditions[-3:])]
    assert_same_rows(rules, data)
    assert rules[-1].mask(data).sum() == ((STEP >= 2) & (STEP <= 5) & ~GAP).sum()


def test_round_cuts_lie_in_their_gaps():
    rng = np.random.default_rng(0)
    for above, up_to in np.sort(
        rng.normal(size=(2000, 1))
        * 10.0 ** rng.integers(-20, 20, (2000, 1))
        * (1 + rng.random((2000, 2)) ** 30)
    ).tolist():
        assert above == up_to or above < round_cut(above, up_to) <= up_to


def test_text_numbers_are_read_with_a_note():
    (note,) = [
        note for note in every_rule(table(stepped(map(str, TENTHS), missing=" "))).notes if "text" in note
    ]
    assert "'x'" in note and "numbers" in note


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1,5", "2,25"], "decimals or thousands"),
        (["999", "1,200"], "decimals or thousands"),
        (["03/04/2024", "05/06/2024"], "day, month"),
        (["3/14/24", "5/15/24"], "day, month"),
        (["2024-01-01", "2024-13-01"], "not all valid"),
        (["$5", "$1,200.50"], "currency"),
        (["5%", "10%"], "percent"),
        ([*"1234567", "unknown"], "'unknown'"),
        ([*DAYS[:7].strftime("%Y-%m-%d"), "Total"], "dates and also 'Total'"),
        (["Yes", "yes"], "'Yes', 'yes'"),
    ],
)
def test_doubtful_text_stays_text_with_a_warning(values, cause):
    with pytest.warns(cm.DataWarning, match=f"'x'.*{cause}") as caught:
        rules = every_rule(table(stepped(values)))
    assert caught[0].filename == __file__
    assert {f"x == {value!r}" for value in values} <= set(texts(rules))


@pytest.fixture
def people():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"age": rng.integers(18, 70, 1500), "city": rng.choice(["Lyon", "Seoul", "Quito"], 1500)}
    )
    data["joined"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 1500), unit="D")
    return data.assign(label=np.where(rng.random(1500) < np.where(data["age"] < 40, 0.8, 0.1), "yes", "no"))


@pytest.fixture(params=["contrast_sets", "treatments"])
def mine(request):
    if request.param == "contrast_sets":
        return lambda data, **settings: cm.contrast_sets(data, "label", **settings)
    return lambda data, **settings: cm.treatments(
        data, "label", best="yes", cv=None, measure="wracc", **settings
    )


def test_empty_rows_and_odd_indexes_change_nothing(people, mine):
    rules = mine(people)
    padded = people.reindex(range(-5, 1505))
    for data in [
        padded,
        people.set_axis([7] * 1500),
        people.set_index([people["city"].rename("c"), people.index]),
    ]:
        assert mine(data) == rules
        assert (
            len(data.query(rules[0].to_query()))
            == rules.transform(data).iloc[:, 0].sum()
            == rules.to_frame()["rows"][0]
        )
        assert len(data.query(cm.Rule().to_query())) == len(data)
    assert any("10 rows were left out" in note for note in mine(padded).notes)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_give_the_same(people, mine, convert):
    people["count"] = pd.array(np.where(people["age"] > 60, None, people["age"] // 9 + 2**53), "Int64")
    people["city"] = people["city"].astype("category")
    rules, other = mine(people, keep="all"), convert(people)
    assert mine(other, keep="all") == rules and rules.evaluate(other) == rules.evaluate(people)
    assert (rules[0].mask(other) == rules[0].mask(people)).all()


def test_a_polars_enum_keeps_its_order():
    data = pl.DataFrame(
        {"x": pl.Series(np.array(list("llmmmhhh"))[STEP], dtype=pl.Enum(list("lmh"))), "label": STEP >= 5}
    )
    assert "x >= 'h'" in texts(every_rule(data))


def test_useless_columns_are_set_aside_until_named(people, mine):
    people = people.sort_values("label")
    data = people.assign(
        same=1,
        blank=np.nan,
        row=range(1500),
        code=[f"id{i}" for i in range(1500)],
        userID=np.arange(1500) * 7,
    )
    rules = mine(data)
    assert rules == mine(people)
    assert all(
        any(f"'{name}'" in note and "aside" in note for note in rules.notes) for name in data.columns[-5:]
    )
    assert mine(data, columns=["row", "city"])[0].columns == ("row",)
    assert len(mine(data, columns=["same", "blank", "code"])) == 0


def test_one_finding_for_twins_mirrors_and_cuts(people, mine):
    rules = mine(people.assign(months=people["age"] * 12, young=people["age"] < 40))
    assert texts(rules) == ["young == True"]
    assert {"age < 40", "months < 500"} <= set(texts(rules.folded(0)))
    assert "same rows: age < 40" in repr(rules)


def test_a_leak_is_kept_and_flagged(people, mine):
    rules = mine(people.assign(boat=np.where(people["label"] == "yes", "A", None)))
    assert rules[0].columns == ("boat",)
    assert [note for note in rules.notes if "leak" in note and "'boat'" in note and "'age'" not in note]
    assert not any("leak" in note for note in mine(people).notes)


def test_xor_zero_and_missing_signals_are_found(people, mine):
    rng, yes = np.random.default_rng(1), people["label"] == "yes"
    coin, noise = rng.random(1500) < 0.5, people[["city", "label"]]
    assert mine(noise.assign(a=coin, b=coin ^ yes))[0].columns == ("a", "b")
    assert str(mine(noise.assign(x=np.where(yes, np.nan, rng.random(1500))))[0]) == "x is missing"
    claims = np.where(yes & coin, rng.integers(5, 9000, 1500), 0)
    assert str(mine(noise.assign(claims=claims))[0]) == "claims >= 1"


def test_bins_in_all_three_forms(people):
    def conditions(bins, column="age"):
        return set(texts(every_rule(people, columns=[column], bins=bins)))

    cuts = np.sort(people["age"])[[500, 1000]]
    assert conditions(3) == {f"age < {cuts[0]}", f"{cuts[0]} <= age < {cuts[1]}", f"age >= {cuts[1]}"}
    assert conditions({"age": [50, 30]}) == {"age < 30", "30 <= age < 50", "age >= 50"}
    assert conditions({"joined": ["2021-01-01"]}, "joined") == {"joined < 2021-01-01", "joined >= 2021-01-01"}
    assert (
        conditions({"joined": ["2021-01-01"]})
        == conditions("auto")
        >= {"age < 40", "age >= 50", "30 <= age < 60"}
    )


def test_equal_frequency_bins_are_exact_on_long_columns():
    x = np.random.default_rng(0).normal(size=200_000)
    rules = every_rule(pd.DataFrame({"x": x, "label": x > 0.3}), bins=4)
    assert rules.to_frame()["rows"].tolist() == [50_000] * 4


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda d: d.rename(columns={"label": "Label "}), {}, "Did you mean 'Label '"),
        (lambda d: d, {"columns": ["agee"]}, "Did you mean 'age'"),
        (lambda d: d, {"exclude": "zzz"}, "Choose from 'age'"),
        (lambda d: d, {"columns": []}, "No column is left"),
        (lambda d: pd.read_csv(io.StringIO(d.to_csv(sep=";"))), {}, "wrong separator.*';'"),
        (lambda d: pd.read_csv(io.StringIO(d.to_csv(sep="\t"))), {}, "wrong separator"),
        (lambda d: pd.read_csv(io.StringIO("Report,,,\n" + d.to_csv(index=False))), {}, "header row"),
        (lambda d: pd.read_csv(io.StringIO("Report\n" + d.to_csv(index=False))), {}, "header row"),
        (lambda d: d.rename(columns={"city": "age"}), {}, "More than one column is named 'age'"),
        (lambda d: d[:0], {}, "no rows"),
        (lambda d: d.assign(label="yes"), {}, "only one group|same score"),
        (lambda d: d.assign(label=np.linspace(0, 1, 1500)), {}, "continuous|not classes"),
        (lambda d: d.assign(city=[{"a": 1}] * 1500), {}, "'city' holds dictionaries"),
        (lambda d: d.to_numpy(), {}, "not ndarray"),
        (lambda d: d, {"bins": 1}, "bins must be"),
        (lambda d: d, {"bins": [30, 50]}, "bins must be"),
        (lambda d: d, {"bins": {"city": [1]}}, "'city', whose values have no order"),
        (lambda d: d, {"bins": {"age": ["old"]}}, "bins for 'age'"),
        (lambda d: d, {"bins": {"aeg": [1]}}, "Did you mean 'age'"),
        (lambda d: d, {"alpha": 5}, "alpha must"),
        (lambda d: d, {"top": 0}, "top must"),
        (lambda d: d, {"max_length": 2.5}, "max_length must"),
        (lambda d: d, {"keep": "best"}, "keep must"),
        (lambda d: d, {"n_jobs": 0}, "n_jobs must"),
    ],
)
def test_bad_input_names_its_cause(people, mine, change, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        mine(change(people), **settings)


def test_applying_rules_to_another_table(people):
    rules = every_rule(people, columns=["city"])
    assert not rules.transform(pd.DataFrame({"city": ["Oslo", None]})).any(axis=None)
    for apply in (rules[0].mask, rules.transform, rules.evaluate):
        with pytest.raises(ValueError, match="no column 'city'"):
            apply(people.drop(columns="city"))
    with pytest.raises(ValueError, match="'age' held numbers before, but here it holds 'old'"):
        every_rule(people, columns=["age"])[0].mask(pd.DataFrame({"age": ["40", "old"]}))
    with pytest.raises(ValueError, match="without a time zone"):
        every_rule(people, columns=["joined"])[0].mask(pd.DataFrame({"joined": DAYS.tz_localize("UTC")}))
    with pytest.raises(ValueError, match="leading zeros"):
        every_rule(table(stepped(["007", "010"])))[0].mask(pd.DataFrame({"x": [7, 10]}))


def test_nothing_found_says_why(people, mine):
    rules = mine(people.drop(columns="age"))
    assert len(rules) == 0 and list(rules) == [] and rules.to_frame().empty
    assert "Nothing was found" in repr(rules) and "alpha=None" in rules._repr_html_()
    assert cm.RuleSet.from_json(rules.to_json()) == rules
    assert rules.transform(people).shape == (1500, 0) and len(rules.evaluate(people)) == 0
