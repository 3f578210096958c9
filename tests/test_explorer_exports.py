"""Every export runs as it is pasted, and gives the rows on the screen."""

import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from test_explorer import pasted, taken, words

import contrastmine as cm


@pytest.fixture(scope="module")
def people(adult):
    columns = ["age", "hours-per-week", "workclass", "sex", "race", "income"]
    return adult[columns][:3000].assign(young=adult["age"] < 40).astype({"race": object, "income": object})


def from_sql(explorer, name, table):
    """The index of the rows that SQLite and DuckDB select."""
    table = table.rename_axis("row").reset_index()
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql(name, database, index=False)
        explorer.detail.taken.dialect.chosen = "sqlite"
        rows = [row[0] for row in database.execute(taken(explorer, "SQL"))]
    explorer.detail.taken.dialect.chosen = "duckdb"
    with duckdb.connect() as database:
        database.register(name, table)
        assert sorted(row[0] for row in database.sql(taken(explorer, "SQL")).fetchall()) == sorted(rows)
    return sorted(rows)


def assert_exports(explorer, name, table):
    rows = list(explorer.rows.index)
    assert 0 < len(rows) < len(table)
    for tab in ("Python", "pandas"):
        assert list(pasted(explorer, tab, **{name: table}).index) == rows
    assert from_sql(explorer, name, table) == rows


@pytest.mark.parametrize(
    "given",
    [
        None,
        "sex == 'Male'",
        "`hours-per-week` > 40 & workclass != 'Private'",
        "not (workclass == 'Private' or young)",
        "workclass.isna() | race.isin(['Black', 'Other']) | age.between(30, 35)",
        "25 < age <= 60 and race in ('White',)",
    ],
)
def test_given_is_part_of_every_export(people, given):
    explorer = cm.explore(people, "income", best=">50K", columns="age", given=given, alpha=None, cv=None)
    explorer.detail.cards[0].editor.low.value = "33"
    assert_exports(explorer, "people", people)


def test_the_groups_are_part_of_every_export(people):
    explorer = cm.explore(people, "race", groups=["White", "Black"], columns=["sex"])
    assert set(explorer.rows["race"]) == {"White", "Black"}
    assert_exports(explorer, "people", people)
    assert_exports(
        cm.explore(people, "workclass", columns=["sex"]), "people", people
    )  # It has missing cells.


def test_a_query_that_sql_cannot_say_is_not_left_out(people):
    explorer = cm.explore(
        people, "income", best=">50K", given="age > `hours-per-week`", max_length=1, cv=None
    )
    for tab in ("Python", "pandas"):
        assert pasted(explorer, tab, people=people).equals(explorer.rows)
    explorer.detail.taken.tabs.value = "SQL"
    assert "no translation into SQL" in words(explorer.detail.taken.text.value)


def test_changes_leave_out_other_periods_and_rows_without_the_metric(people):
    table = people.assign(hours=people["hours-per-week"].mask(people["age"] % 7 == 0))
    explorer = cm.explore(
        table, "hours", between="race", groups=["White", "Black"], columns="age", alpha=None
    )
    assert len(explorer.rows) == explorer.figures.to_frame()["rows"][0]
    assert_exports(explorer, "table", table)


def test_a_polars_table(people):
    polars = pl.from_pandas(people.astype({"race": "string", "income": "string"}))
    explorer = cm.explore(polars, "race", groups=["White", "Black"], columns=["sex"])
    for tab in ("Python", "pandas"):
        assert list(pasted(explorer, tab, polars=polars)["age"]) == list(explorer.rows["age"])


def test_the_call_names_the_table_that_was_passed(people):
    men = cm.explore(people[people.sex == "Male"], "income", columns="age")
    assert men.call == "cm.contrast_sets(people[people.sex == 'Male'], 'income', columns=['age'])"
    names = pasted(men, "Python", search=True, people=people)
    assert names["rules"] == men.rules and names["rows"].equals(men.rows)
    assert pasted(men, "pandas", people=people).equals(men.rows)


def test_the_code_does_not_overwrite_the_table(people):
    rows = people.copy()
    explorer = cm.explore(rows, "income", columns="age")
    names = pasted(explorer, "Python", search=True, rows=rows)
    assert names["rows"] is rows and names["rows_found"].equals(explorer.rows)


def test_the_explorer_keeps_the_table_as_it_was(people):
    table = people.copy()
    explorer = cm.explore(table, "income", columns="age")
    table.loc[:, "age"] = 1
    explorer.form.sliders["contrast_sets"]["max_length"].chosen = 1
    assert explorer.wait(60) and eval(explorer.call, {"cm": cm, "table": people}) == explorer.rules


@pytest.fixture(scope="module")
def one_hot():
    held = np.random.default_rng(0).random((400, 4)) < 0.4
    held[:, 3] |= held[:, 0] & held[:, 1]
    # A query of pandas 2 cannot name a column with a quote.
    return pd.DataFrame(
        held, columns=["tea", "it's jam" if pd.__version__ >= "3" else "plum jam", "soap", "cake"]
    )


def longest(explorer):
    explorer.select(int(explorer.rules.lengths.argmax()))
    assert len(explorer.selected.conditions) > 1
    return explorer


def test_baskets_in_each_form(one_hot):
    assert_exports(explorer := longest(cm.explore(one_hot)), "one_hot", one_hot)
    lists = [list(one_hot.columns[row]) for row in one_hot.to_numpy()]
    from_lists = longest(cm.explore(lists))
    assert pasted(from_lists, "Python", lists=lists) == [lists[row] for row in explorer.rows.index]
    assert "SQL" not in from_lists.detail.taken.tabs.options
    matrix = sparse.coo_array(one_hot.to_numpy())
    assert pasted(longest(cm.explore(matrix)), "Python", matrix=matrix).shape[0] == len(explorer.rows)


@pytest.mark.parametrize("basket", ["order", ["shop", "till"]])
def test_order_lines(one_hot, basket):
    orders, items = np.nonzero(one_hot.to_numpy())
    lines = pd.DataFrame(
        {"order": orders, "shop": orders % 7, "till": orders // 7, "sku": one_hot.columns[items]}
    )
    explorer = cm.explore(lines)
    explorer.form.question.value = "association_rules"
    assert "Basket and Item" in explorer.alert.value
    for name in np.atleast_1d(basket).tolist():
        explorer.form.basket.choice.chosen = name
    explorer.form.item.chosen = "sku"
    assert explorer.wait(60) and explorer.rules == cm.association_rules(lines, basket=basket, item="sku")
    rows = longest(explorer).rows
    assert rows.equals(lines[lines["order"].isin(np.flatnonzero(explorer.selected.mask(one_hot)))])
    assert pasted(explorer, "Python", lines=lines).equals(rows)
    assert pasted(explorer, "pandas", lines=lines).equals(rows)
    assert from_sql(explorer, "lines", lines) == list(rows.index)
