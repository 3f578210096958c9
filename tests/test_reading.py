"""What the reader makes of cells as people really save them."""

import unicodedata
from decimal import Decimal

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import contrastmine as cm
from contrastmine.core.reading.coded import Reading
from contrastmine.core.reading.columns import read_column, read_quietly, reread_column
from contrastmine.core.rules.given import given_rows
from contrastmine.core.survey import agreement
from contrastmine.core.survey.screening import Role, role_of, roles_in_array
from contrastmine.core.survey.summaries import summary_of
from contrastmine.core.survey.table import read_table

pytestmark = pytest.mark.filterwarnings("error::contrastmine.DataWarning", "error::RuntimeWarning")
STEP = np.arange(400) % 8
LATE = STEP >= 5
SEOUL = unicodedata.normalize("NFD", "서울")


def read(cells, dtype=object):
    return read_column(pd.Series(cells, dtype=dtype, name="x"))


def values(column):
    gaps = [False] * len(column.values) if column.missing is None else column.missing
    return [None if gap else column.value_of(value) for value, gap in zip(column.values, gaps, strict=True)]


def separates(data, rows=None):
    """Whether the first rule tells the late rows from the others."""
    matches = cm.contrast_sets(data, "y")[0].mask(data if rows is None else rows)
    return (matches == LATE).all() or (matches != LATE).all()


@pytest.mark.parametrize(
    "cells",
    [
        ["4.1", "4.2", "4.10"],
        ["4.9", "4.10"],
        ["1E2", "10E1"],
        ["1e2", "100"],
        ["9007199254740993", "9007199254740992", "0.5"],
    ],
)
def test_different_texts_stay_different(cells):
    with pytest.warns(cm.DataWarning, match="'x'.*versions or codes"):
        assert values(read(cells)) == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2", "2.0", "+2", ".5", "0.5"], [2, 2, 2, 0.5, 0.5]),
        ([2.0, "2", 2, "A", None], ["2", "2", "2", "A", None]),
        ([2.5, "2.50", 7, "007"], ["2.50", "2.50", "007", "007"]),
        ([1, True, "a", "True"], ["1", "True", "a", "True"]),
        ([1, True, False, 0], [True, True, False, False]),
        (["서울", SEOUL, "café", "cafe\u0301 "], ["서울", "서울", "café", "café"]),
        ([b"yes", "yes", "né".encode(), b"\xff"], ["yes", "yes", "né", "\\xff"]),
        ([b"1.5", b"2"], [1.5, 2]),
        (["1.5", "#DIV/0!", "#REF!"], [1.5, None, None]),
        ([1.5, "#VALUE!", 2], [1.5, None, 2]),
        (["a", "#N/A", "N/A"], ["a", None, "N/A"]),
        ([2**70, 2**70 + 1], [str(2**70), str(2**70 + 1)]),
        ([Decimal(2**53), Decimal(2**53 + 1)], [2**53, 2**53 + 1]),
        pytest.param(
            [["b", "a "], {"a", "b"}, np.array(["a"]), [], None],
            [("a", "b"), ("a", "b"), ("a",), (), None],
            id="collections",
        ),
        ([(1, 2), (2, 1)], ["(1, 2)", "(2, 1)"]),
    ],
    ids=ascii,
)
def test_one_value_is_one_value(cells, expected):
    column = read(cells)
    assert values(column) == expected == values(read(cells[::-1]))[::-1]
    alone = [values(reread_column(pd.Series([cell], dtype=object), column.reading))[0] for cell in cells]
    assert alone == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["10.0.0", "10.1.12", "9.3.1"],
        [f"3.{minor}.x" for minor in range(9)],
        ["192.168.100.200", "10.0.0.1"],
        ["2009-10", "2010-11"],
        ["2:1", "16:9"],
        ["1st", "2nd", "3rd", *(f"{place}th" for place in range(4, 15))],
        [f"{legs}-ring" for legs in range(9)],
        ["36 months", "60 months"],
        ["Room 2024", "May", "2024-A"],
    ],
    ids=lambda cells: cells[0],
)
def test_labels_are_levels_without_a_word(cells):
    assert values(column := read(cells)) == cells and not column.notes


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{mass / 2} kg" for mass in range(9)], "with a unit .'0.0 kg'"),
        ([f"{heat}°C" for heat in range(9)], "with a unit"),
        (["01/01/2024", "02/02/2024"], "day, month"),
        (["13/04/2024", "04/13/2024"], "day, month"),
        (["45:10", "12:30"], "hours could be taken for minutes"),
        ([*(f"2024/05/{day}" for day in range(10, 19)), "Total"], "dates and also 'Total'"),
        ([4.1, "4.1", "4.10", "beta"], "could be any of '4.1', '4.10'"),
        (["New York", "New\xa0York"], "spacing"),
        (["\ufeffYes", "Yes"], "form of a character"),
        (["Yes\x01", "Yes"], "form of a character"),
    ],
    ids=lambda each: ascii(each[0]),
)
def test_doubt_gets_a_message(cells, message):
    with pytest.warns(cm.DataWarning, match=f"'x'.*{message}"):
        assert read(cells).reading.kind == "category"


DAYS = pd.date_range("2024-09-20", periods=8, freq="19D")
MOMENTS = pd.date_range("2024-01-13 01:30", periods=8, freq="3h")
MONTHS = pd.date_range("2024-10-01", periods=8, freq="MS")
QUARTERS = pd.period_range("2024Q1", periods=8, freq="Q")
CLOCK = MOMENTS - MOMENTS.normalize()
ORDERED = [
    *(
        (DAYS.strftime(each), DAYS)
        for each in ("%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y. %m. %d.")
    ),
    *((DAYS.strftime(each), DAYS) for each in ("%d %B %Y", "%b %d, %Y", "%d-%b-%Y", "%A, %B %d, %Y")),
    ([f"{day.year}년 {day.month}월 {day.day}일" for day in DAYS], DAYS),
    ([f"{day.month}/{day.day}/{day.year}" for day in DAYS], DAYS),
    *((MOMENTS.strftime(each), MOMENTS) for each in ("%m/%d/%Y %I:%M %p", "%d/%m/%Y %H:%M")),
    (MOMENTS.strftime("%Y-%m-%d %H:%M:%S UTC"), MOMENTS.tz_localize("UTC")),
    *((MONTHS.strftime(each), MONTHS) for each in ("%Y-%m", "%m/%Y", "%b %Y", "%B %Y")),
    (MONTHS.to_period("M"), MONTHS),
    *((cells, QUARTERS.to_timestamp()) for cells in (QUARTERS, QUARTERS.astype(str))),
    *((MOMENTS.strftime(each), CLOCK) for each in ("%H:%M", "%H:%M:%S", "%I:%M %p")),
    (MOMENTS.time, CLOCK),
    (pd.array(MOMENTS.time, pd.ArrowDtype(pa.time64("us"))), CLOCK),
    ((CLOCK * 3).astype(str), CLOCK * 3),
]


@pytest.mark.parametrize(("cells", "expected"), ORDERED, ids=[ascii(cells[0]) for cells, _ in ORDERED])
def test_what_is_ordered_is_read_as_ordered(cells, expected):
    data = pd.DataFrame({"x": pd.Series(cells).take(STEP).array, "y": LATE})
    column = read_column(data["x"])
    assert values(column)[:8] == list(expected) and separates(data)
    for place in range(8):  # Alone, 09/10/2024 would have two readings.
        assert values(reread_column(data["x"][place : place + 1], column.reading)) == [expected[place]]
    assert values(reread_column(pd.Series(expected), column.reading)) == list(expected)


@pytest.mark.parametrize("cells", [MONTHS.strftime("%b %Y"), MONTHS.to_period("M"), MOMENTS.time])
def test_groups_keep_their_spelling_in_time_order(cells):
    data = pd.DataFrame({"x": STEP, "y": pd.Series(cells).take(STEP).array})
    assert read_table(data, "y").target.levels == tuple(map(str, cells))
    assert len(cm.contrast_sets(data, "y", groups=[str(cells[0]), str(cells[5])]))


@pytest.mark.parametrize(
    ("spelling", "given"),
    [("%d/%m/%Y", "x >= '05/12/2024'"), ("%d/%m/%Y", "x >= '2024-12-05'"), ("%Y-%m", "x >= '2024-12'")],
)
def test_given_compares_dates_as_dates(spelling, given):
    assert (
        given_rows(given, pd.DataFrame({"x": DAYS.strftime(spelling)})).tolist() == [False] * 4 + [True] * 4
    )


def test_given_compares_times_of_day():
    assert given_rows("x >= '9:00'", pd.DataFrame({"x": ["8:15", "10:00", None]})).tolist() == [
        False,
        True,
        False,
    ]


def test_versions_that_come_back_as_numbers_are_refused():
    with pytest.warns(cm.DataWarning):
        reading = read(["4.1", "4.10"]).reading
    with pytest.raises(ValueError, match="dtype=str"):
        reread_column(pd.Series([4.1]), reading)


def test_old_readings_keep_their_levels():
    assert reread_column(pd.Series([SEOUL]), Reading("category", "text")).levels == (SEOUL,)
    assert reread_column(pd.Series([b"a", 2.0]), Reading("category", "object")).levels == ("2.0", "b'a'")


ARROW = {
    "date": pa.array(DAYS.date[STEP]),
    "time": pa.array(MOMENTS.time[STEP]),
    "bytes": pa.array([b"late" if late else b"early" for late in LATE]),
    "decimal": pa.array([Decimal(step) / 4 for step in STEP.tolist()]),
    "truth": pa.array([None if step == 0 else step >= 5 for step in STEP.tolist()]),
    "text": pa.array(np.array(DAYS.strftime("%d/%m/%Y"), str)[STEP]),
    "list": pa.array([["tea", "jam"][: step // 3] for step in STEP]),
}


@pytest.mark.parametrize("kind", ARROW)
def test_every_engine_reads_alike(kind, tmp_path):
    arrow = pa.table({"x": ARROW[kind], "y": LATE})
    for part, start in enumerate((0, 1, 200)):
        pq.write_table(arrow[start : (1, 200, 400)[part]], tmp_path / f"{part}.parquet")
    expected = values(read_column(arrow.to_pandas()["x"]))
    assert len(set(expected)) > 1
    for data in (
        arrow,
        pl.from_arrow(arrow),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        dd.read_parquet(tmp_path),
    ):
        parts = read_table(data, "y").sheets.gather(lambda sheet: values(sheet.columns[0]))
        assert [value for part in parts for value in part] == expected


def test_a_partition_keeps_the_levels_past_the_limit(monkeypatch):
    monkeypatch.setattr(agreement, "MOST_LEVELS", 100)
    data = pd.DataFrame({"x": [f"note {row}" for row in range(400)], "y": LATE})
    table = read_table(dd.from_pandas(data, npartitions=2), "y")
    parts = table.sheets.gather(lambda sheet: values(sheet.columns[0].own))
    assert len(table.columns[0].levels) == 100 and parts[0] + parts[1] == data["x"].tolist()


def test_arrow_hides_no_column():
    shops = pd.DataFrame({"shop": LATE.astype(str), "z": STEP % 2, "y": LATE})
    assert separates(pa.Table.from_pandas(shops.set_index("shop")))
    assert read_table(pa.Table.from_pandas(shops.sample(frac=1)), "y").names == ["shop", "z", "y"]


def test_a_null_in_an_arrow_dictionary_is_missing():
    cells = pa.array(np.where(LATE, None, "a")).dictionary_encode(null_encoding="encode")
    arrow = pa.table({"x": cells, "y": LATE})
    for data in (arrow, arrow.to_pandas(types_mapper=pd.ArrowDtype)):
        assert values(read_table(data, "y").sheets.parts[0].columns[0])[4:6] == ["a", None]


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="This Polars has no 128-bit numbers.")
def test_odd_columns_do_no_harm():
    odd = {
        "wide": pl.Series([2**100 + step for step in STEP.tolist()], dtype=pl.Int128),
        "thing": pl.Series([object() for _ in STEP], dtype=pl.Object),
        "record": [{"a": 1}] * 400,
    }
    data = pl.DataFrame({"x": pl.Series(STEP, dtype=pl.Int128), "y": LATE} | odd)
    assert (cm.contrast_sets(data, "y", exclude=list(odd))[0].mask(data) == LATE).sum() in (0, 400)
    assert len(read_table(data, "y", columns="wide").columns[0].levels) == 8
    union = pa.UnionArray.from_sparse(pa.array([0] * 400, pa.int8()), [pa.array(STEP)])
    assert len(cm.contrast_sets(pa.table({"x": STEP, "y": LATE, "union": union}), "y", exclude="union"))


@pytest.mark.parametrize(
    ("name", "cells", "role"),
    [
        ("age", range(84), Role.USABLE),
        ("day", range(1, 731), Role.USABLE),
        ("x", range(500), Role.USABLE),
        ("visit_no", np.arange(500) % 6, Role.USABLE),
        ("status_code", np.resize([200, 404, 500], 500), Role.USABLE),
        ("salary", np.arange(500) * 13, Role.USABLE),
        ("Unnamed: 0", range(30), Role.ROW_NUMBER),
        ("Patient", range(1, 41), Role.ROW_NUMBER),
        ("c", [row for row in range(1000) if row % 4], Role.ROW_NUMBER),
        ("orderId", [*range(0, 700, 7), 7], Role.ID),
        ("store_id", np.arange(500) % 9, Role.REPEATED_ID),
        ("customer", np.arange(500.0) % 90, Role.REPEATED_ID),
        ("c", [3] * 50, Role.CONSTANT),
        ("c", [np.nan] * 50, Role.EMPTY),
        ("c", [3, np.nan] * 25, Role.USABLE),
        ("c", [f"{row:x}-k" for row in range(50)], Role.ID),
        ("c", [f"disk {row} is full" for row in range(50)], Role.TEXT),
        ("c", [["a"], ["b"]] * 25, Role.TEXT),
    ],
)
def test_miners_and_models_screen_alike(name, cells, role):
    column = read_column(series := pd.Series(cells, name=name))
    assert role_of(column) == role_of(column, summary_of(column, None)) == role
    assert column.levels or roles_in_array(series.to_numpy()[:, None], [name]) == [role]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda d: cm.contrast_sets(d.to_dict("list"), "y"),
            r"not dict. Make one with pandas.DataFrame\(data\)",
        ),
        (lambda d: cm.contrast_sets("sales.csv", "y"), "Load the file"),
        (lambda d: cm.contrast_sets(pl.from_pandas(d).lazy(), "y"), "Collect"),
        (lambda d: cm.contrast_sets(d, d["y"]), "not a Series.*assign"),
        (lambda d: cm.treatments(d, d["y"].to_numpy(), best=True), "not a ndarray.*assign"),
        (lambda d: cm.contrast_sets(d.set_index("y"), "y"), "reset_index"),
        (lambda d: cm.contrast_sets(d.assign(y=[[1]] * 400), "y"), "'y' holds lists"),
        (lambda d: cm.contrast_sets(pd.concat({"a": d}, axis=1), "a"), r"MultiIndex.*\('a', 'x'\)"),
        (lambda d: cm.contrast_sets(pd.concat({"a": d}, axis=1), ("a", "y"), exclude="a"), "MultiIndex"),
    ],
)
def test_a_wrong_kind_of_argument_says_what_to_do(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(pd.DataFrame({"x": STEP, "y": LATE}))


def test_whole_tuples_name_the_columns_of_a_multiindex():
    data = pd.concat({"a": pd.DataFrame({"x": STEP, "y": LATE})}, axis=1)
    assert cm.contrast_sets(data, ("a", "y"))[0].mask(data).sum() in (150, 250)


@pytest.mark.parametrize("small", [np.int8, np.uint8, np.int16])
def test_numpy_numbers_are_numbers(small):
    data = pd.DataFrame({"x": STEP, "z": np.arange(400) % 7, "y": LATE})
    plain = {"top": 100, "max_length": 3, "random_state": 127, "bins": 4, "n_jobs": 1}
    narrow = {name: small(value) for name, value in plain.items()}
    assert cm.contrast_sets(data, "y", bins={"x": small(4)}) == cm.contrast_sets(data, "y", bins={"x": 4})
    assert cm.contrast_sets(data, "y", **narrow) == cm.contrast_sets(data, "y", **plain)
    assert cm.treatments(data, "y", best=True, cv=small(3), **narrow) == cm.treatments(
        data, "y", best=True, cv=3, **plain
    )


@pytest.mark.parametrize("items", [0, 1, 5, 700])
def test_lists_are_levels_in_dictionary_order(items):
    rng = np.random.default_rng(0)
    cells = [rng.choice([None, *range(items)], rng.integers(5)).tolist() for _ in range(500)]
    column = read_column(pd.Series([*cells, None]))
    expected = [tuple(sorted(set(cell) - {None})) for cell in cells]
    assert list(column.levels) == sorted(set(expected))
    assert [column.levels[code] for code in column.values[:-1]] == expected and column.values[-1] == -1


def test_many_distinct_texts_are_read_alike_in_any_storage():
    rng = np.random.default_rng(0)
    cells = [*map("".join, rng.choice(list("ab é우😀"), (30_000, 8))), None]
    plain, arrow = (read_quietly(pd.Series(cells, dtype=dtype)) for dtype in (object, "string[pyarrow]"))
    assert len(plain.levels) > 10_000 and plain.levels == arrow.levels
    assert np.array_equal(plain.values, arrow.values)


@pytest.mark.parametrize("rows", [4, 40])
def test_an_arrow_column_of_nulls_is_empty(rows):
    data = pd.DataFrame(
        {"nothing": pd.Series([None] * rows, dtype="null[pyarrow]"), "x": [0, 1] * (rows // 2)}
    )
    assert cm.Rule.parse("nothing is missing", data).mask(data).all()
    assert "nothing" in " ".join(cm.contrast_sets(data.assign(y=data["x"]), "y").notes)
    assert cm.DecisionTreeClassifier().fit(data, data["x"]).score(data, data["x"]) == 1
