"""Counted, weighted and repeated rows, as the reader sees them."""

from collections import Counter
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import contrastmine as cm
from contrastmine.core.reading import cells
from contrastmine.core.runtime.partitions import Parts
from contrastmine.core.survey import rows, summaries
from contrastmine.core.survey.screening import Role, role_of, surveyed
from contrastmine.core.survey.summaries import summarise
from contrastmine.core.survey.table import find_groupings, read_table
from contrastmine.core.survey.units import with_groupings

pytestmark = pytest.mark.filterwarnings("error::contrastmine.DataWarning", "error::RuntimeWarning")
ENGINES = {
    "pandas": lambda data: data,
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "dask": lambda data: dd.from_pandas(data, npartitions=3),
}


@pytest.fixture(params=ENGINES)
def engine(request):
    return ENGINES[request.param]


def grouped(data, target, **settings):
    return with_groupings(read_table(data, target, unit="auto", **settings), seek=True)


def field(table, name):
    return np.concatenate(table.sheets.gather(getattr, name))


def survey(table):
    """All that the reader decided, in plain values."""
    columns = [*table.columns, table.target]
    summaries = summarise(table.sheets, range(len(columns)))
    return [
        (
            (each.name, each.reading, each.levels, each.notes, role_of(each, summary)),
            (summary.values.tolist(), summary.counts.tolist(), summary.missing, summary.extent),
        )
        for each, summary in zip(columns, summaries, strict=True)
    ]


def test_counts_give_the_expanded_table(engine):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 5, 120)
    data = pd.DataFrame(
        {
            "row": range(120),
            "shop_id": range(120),
            "name": [f"n {i}" for i in range(120)],
            "fee": np.where(counts == 0, "free", rng.integers(1, 9, 120).astype(str)),
            "same": np.where(counts == 0, 2, 1),
            "size": np.where(rng.random(120) < 0.2, np.nan, rng.random(120)),
            "y": np.where(counts == 0, "ghost", rng.choice(["a", "b"], 120)),
            "n": counts,
        }
    )
    counted = read_table(engine(data), "y", counts="n")
    expanded = read_table(engine(data.loc[data.index.repeat(counts)].drop(columns="n")), "y")
    assert survey(counted) == survey(expanded)
    assert field(counted, "counts").tolist() == counts[counts > 0].tolist()


def test_time_does_not_follow_the_counts():
    table = grouped(pd.DataFrame({"x": [1, 2], "y": ["a", "b"], "n": [10**14, 3]}), "y", counts="n")
    assert summarise(table.sheets, [0])[0].counts.tolist() == [10**14, 3]


def test_weights_are_carried_and_not_counted(engine):
    data = pd.DataFrame({"x": range(6), "y": list("ababab"), "w": [0.5, 0, 2, 1, 1, 3]})
    table = read_table(engine(data), "y", weights="w")
    assert field(table, "weights").tolist() == [0.5, 2, 1, 1, 3]
    assert [each.name for each in table.columns] == ["x"]
    assert summarise(table.sheets, [-1])[0].counts.tolist() == [3, 2]


@pytest.mark.parametrize(
    ("cells", "settings", "message"),
    [
        ([1, -2, 3], {"counts": "n"}, "whole numbers from 0 up, but column 'n' holds -2"),
        ([1, 2.5, 3], {"counts": "n"}, "holds 2.5. For sampling weights"),
        ([1, None, 3], {"counts": "n"}, "'n' is missing in 1 of"),
        (["1", "<5", "3"], {"counts": "n"}, "'n' holds '<5'"),
        ([1, np.inf, 3], {"weights": "n"}, "finite numbers from 0 up, but column 'n' holds inf"),
        ([1, 2, 3], {"counts": "N"}, "no counts column 'N'. Did you mean 'n'"),
        ([1, 2, 3], {"weights": [1, 2, 3]}, "weights column must be the name"),
        ([1, 2, 3], {"counts": "n", "weights": "n"}, "which is the counts column already"),
        ([1, 2, 3], {"unit": "y"}, "which is the target already"),
        ([np.nan] * 3, {"unit": "n"}, "missing in every row"),
    ],
)
def test_bad_amounts_are_named(engine, cells, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_table(engine(pd.DataFrame({"x": list("abc"), "y": list("aab"), "n": cells})), "y", **settings)


def test_no_row_with_a_count():
    with pytest.raises(ValueError, match="no rows with counts above 0"):
        read_table(pd.DataFrame({"x": [1, 2], "y": [1, 2], "n": 0}), "y", counts="n")


@pytest.mark.parametrize("name", ["Freq", "count", "n", "size", "applicants"])
def test_a_counted_table_is_named(engine, name):
    data = pd.MultiIndex.from_product([list("ABCDEF"), ["F", "M"], ["in", "out"]]).to_frame(
        False, ["dept", "sex", "y"]
    )
    data[name] = np.random.default_rng(0).integers(5, 500, 24)
    with pytest.warns(cm.DataWarning, match=f"counts='{name}'"):
        assert name in read_table(engine(data), "y").notes[0]
    assert not read_table(engine(data), "y", counts=name).notes


def test_a_count_that_is_a_measurement_is_not_named():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"day": range(300), "y": rng.integers(0, 2, 300), "count": rng.integers(0, 90, 300)})
    assert not read_table(data, "y").notes and not read_table(data.assign(day=data["day"] % 7), "y").notes


def panel(units, seed=0, likeness=1.0):
    """People with uneven numbers of rows, in no order, whose label owes `likeness` of its variance to the person."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(units), 1 + rng.geometric(0.15, units)))
    latent = likeness**0.5 * rng.normal(size=units)[who] + (1 - likeness) ** 0.5 * rng.normal(size=len(who))
    cells = {"height": rng.normal(170, 9, units)[who], "hour": rng.integers(0, 24, len(who)), "y": latent > 0}
    return pd.DataFrame({"who": who} | cells)


def test_units_are_the_same_everywhere(engine):
    data = panel(60).astype({"who": str})
    data.loc[:4, "who"] = None
    table = read_table(engine(data), "y", unit="who")
    units, expected = field(table, "units"), field(read_table(data[::-1], "y", unit="who"), "units")[::-1]
    assert table.unit_count == 65 and set(units) == set(range(65)) and (units[5:] == expected[5:]).all()
    assert len(set(zip(data["who"][5:], units[5:], strict=True))) == 60
    assert [each.name for each in table.columns] == [
        "who",
        "height",
        "hour",
    ] and "missing in 5" in table.notes[0]


@pytest.mark.parametrize("units", [50, 5000])
@pytest.mark.parametrize(
    ("name", "spelling", "likeness"),
    [
        ("who", "{}", 1),
        ("who", "x{}x", 1),
        ("who", "P{:04}", 0.4),
        ("user_id", "{}", 0.3),
        ("Patient", "x{}x", 0.3),
    ],
)
def test_the_unit_is_found(units, name, spelling, likeness):
    data = panel(units, likeness=likeness)
    data[name] = data.pop("who") if spelling == "{}" else data.pop("who").map(spelling.format)
    table = grouped(data, "y")
    assert (table.unit, table.unit_count) == (
        name,
        units,
    ) and f"'{name}' was taken as the unit" in table.notes[0]
    assert find_groupings(data.drop(columns="y"), data["y"].to_numpy()).units.name == name


def test_an_excluded_unit_is_found(engine):
    data = panel(80)
    assert grouped(engine(data), "y", exclude="who").unit == "who"
    data["y"] = data["height"] ** 3 % 50
    assert grouped(engine(data), "y", columns=["height", "hour"]).unit == "who"


def test_of_two_ids_the_one_that_matters_is_taken():
    data = panel(200).rename(columns={"who": "user_id"})
    data.insert(0, "page_id", np.random.default_rng(1).integers(0, 300, len(data)))
    data.insert(0, "session_id", data["user_id"] * 10 + data["hour"] % 2)
    assert grouped(data, "y").unit == "user_id"


def test_what_merely_determines_the_target_is_no_unit():
    rng = np.random.default_rng(0)
    code, age = rng.integers(0, 60, 3000), rng.integers(18, 80, 3000)
    y = rng.integers(0, 2, 60)[code]
    coded = {"error": [f"E{each}" for each in code], "twin": [f"m {each}" for each in code], "code": code}
    assert (
        grouped(pd.DataFrame(coded | {"load": rng.normal(y), "y": y}).drop(columns="code"), "y").unit is None
    )
    measured = pd.DataFrame({"m": age, "income": rng.normal(age), "y": age >= 40})
    assert grouped(measured, "y").unit is None


def test_one_bad_device_is_left_to_the_search(engine):
    rng = np.random.default_rng(0)
    device = rng.integers(0, 3000, 60_000)
    failed = rng.random(60_000) < np.where(device == 17, 0.9, 0.05)
    table = grouped(engine(pd.DataFrame({"device_id": device, "slot": device % 3, "y": failed})), "y")
    assert table.unit is None and not table.amounts["device_id"]


@pytest.mark.parametrize("name", ["store_id", "items_per_order", "zqx"])
def test_the_data_tell_amounts_from_labels_whatever_the_name(name):
    rng = np.random.default_rng(0)
    number = rng.integers(1, 61, 6000)
    for chances, rule in [
        (np.where(number >= 30, 0.4, 0.15), ">= 30"),
        (np.where(number == 7, 0.7, 0.1), "== 7"),
    ]:
        data = pd.DataFrame({name: number, "y": rng.random(6000) < chances})
        assert list(cm.contrast_sets(data, "y").texts()) == [f"{name} {rule}"]


def test_a_few_values_are_units_only_if_they_fix_another_column():
    data = panel(20, likeness=0.5)
    assert grouped(data, "y").unit == "who"
    noisy = data.assign(height=np.random.default_rng(0).normal(data["height"], 9))
    assert grouped(noisy, "y").unit is None


def test_the_default_call_names_the_bad_device():
    rng = np.random.default_rng(0)
    device = rng.integers(0, 3000, 90_000)
    data = pd.DataFrame({"device_id": device, "slot": device % 3})
    data["y"] = rng.random(90_000) < np.where(device == 17, 0.9, 0.01)
    assert str(cm.contrast_sets(data, "y")[0]) == "device_id == 17"


def test_partitions_may_be_empty_or_sorted():
    data = panel(80).sort_values("y").reset_index(drop=True).assign(n=2, word="a")
    data["who"] = data["who"].map("P{}".format)
    lazy = dd.from_pandas(data, npartitions=5)
    kept = lazy.map_partitions(lambda part: part[part.index >= len(data) // 5 + 1])
    table, whole = (grouped(each, "y", counts="n") for each in (kept, kept.compute()))
    assert table.unit == whole.unit == "who" and (field(table, "units") == field(whole, "units")).all()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize("settings", [{}, {"unit": "who", "adjust": "age", "weights": "share"}])
def test_a_call_reads_and_sorts_each_column_once(library, settings, monkeypatch):
    rng = np.random.default_rng(0)
    who = rng.integers(0, 60, 900)
    data = pd.DataFrame(
        {"who": [f"p{each}" for each in who], "age": who % 40, "share": 1 + rng.random(900), "y": who % 7 < 3}
    )
    passes = Counter()

    def count(module, name, subject):
        original = getattr(module, name)

        def counted(*arguments):
            passes[name, subject(*arguments)] += 1
            return original(*arguments)

        monkeypatch.setattr(module, name, counted)

    count(cells, "_factorized", lambda series: series.name)
    count(summaries, "summary_of", lambda column, *_: column.name)
    count(rows, "read_amounts", lambda frame, name, *_: name)
    cm.contrast_sets(library(data), "y", **settings)
    del passes["summary_of", "y"]  # The target is summarised before its rows are labelled, and after.
    assert {("_factorized", "who"), ("summary_of", "age")} <= passes.keys() and set(passes.values()) == {1}


def test_other_labels_get_a_survey_of_their_own():
    survey = surveyed(read_table(pd.DataFrame({"x": [1, 1, 2, 3], "y": 0}), "y"))
    (sheet,) = survey.sheets.parts
    fewer = survey.with_sheets(Parts([replace(sheet, labels=np.array([0, 0, -1, -1], np.int32))]))
    assert surveyed(survey) is survey and survey.roles == [Role.USABLE]
    assert surveyed(fewer).roles == [Role.CONSTANT]


def test_a_named_unit_is_taken_as_it_is_stored():
    data = pd.DataFrame({"who": ["7", "7.0", "NA", "NA", "7"], "x": 1, "y": [0, 1, 0, 1, 0]})
    assert read_table(data, "y", unit="who").unit_count == 3
    assert read_table(data, "y", exclude="who", unit="who").unit_count == 3
