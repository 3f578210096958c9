"""A rule's mask, query and SQL select the same rows, or the export refuses, for every kind of column and condition.

PostgreSQL is tested where CONTRASTMINE_POSTGRES holds a server's SQLAlchemy URL, as it does in `.ci/run`.
"""

import json
import os
import pickle
import sqlite3
from contextlib import closing, contextmanager
from functools import cache, partial
from uuid import uuid4

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import sqlalchemy
from column_kinds import KINDS, PANDAS_3, conditions_on

import contrastmine as cm
from contrastmine.core.reading.coded import Reading
from contrastmine.core.reading.tables import as_frame
from contrastmine.core.rules.databases import sql_dialect
from contrastmine.core.rules.dialects import Refusal
from contrastmine.core.survey.table import read_table

pytestmark = pytest.mark.filterwarnings(
    "ignore::contrastmine.DataWarning", "ignore:the 'timedelta' type", "ignore::DeprecationWarning"
)
ELSEWHERE = "America/Los_Angeles"  # A session's own zone must not matter.


def numbered(cells):
    if isinstance(cells, pl.Series):
        return pl.DataFrame({"value": cells, "position": range(len(cells))})
    return pd.DataFrame({"value": cells, "position": range(len(cells))}).set_axis([7] * len(cells))


def in_pandas(table):
    return table.to_pandas() if isinstance(table, pl.DataFrame) else table


@cache
def case(kind):
    """A table with a column of this kind, and rules on that column."""
    table = numbered(KINDS[kind])
    [column] = read_table(table, "position", columns=["value"]).columns
    return table, [cm.Rule([condition]) for condition in conditions_on(kind, column)]


def with_json(table):
    """SQLite keeps lists as JSON."""
    lists = [name for name in table if any(map(pd.api.types.is_list_like, table[name]))]
    as_json = partial(
        json.dumps, default=lambda cell: cell.tolist() if hasattr(cell, "tolist") else list(cell)
    )
    return table.assign(
        **{name: table[name].astype(object).map(as_json, na_action="ignore") for name in lists}
    )


@contextmanager
def by_query(table):
    yield lambda rule: in_pandas(table).query(rule.to_query())["position"].tolist()


def selector(execute, dialect, name="t"):
    return lambda rule: [
        row
        for (row,) in execute(
            f"SELECT position FROM {name} WHERE {rule.to_sql(dialect)} ORDER BY 1"
        ).fetchall()
    ]


@contextmanager
def by_sqlite3(table):
    with closing(sqlite3.connect(":memory:")) as database:
        with_json(in_pandas(table)).to_sql("t", database, index=False)
        yield selector(database.execute, "sqlite")


@contextmanager
def by_sqlalchemy(table):
    with sqlalchemy.create_engine("sqlite://", poolclass=sqlalchemy.NullPool).connect() as database:
        with_json(in_pandas(table)).to_sql("t", database, index=False)
        yield selector(database.exec_driver_sql, "sqlite")


@cache
def duck():
    return duckdb.connect().execute(f"SET TimeZone = '{ELSEWHERE}'")


@contextmanager
def by_duckdb(table):
    yield selector(duck().register("t", table).execute, "duckdb")


@cache
def postgres():
    if not (url := os.environ.get("CONTRASTMINE_POSTGRES")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("CONTRASTMINE_POSTGRES names no server")
    return sqlalchemy.create_engine(url, connect_args={"options": f"-c TimeZone={ELSEWHERE}"})


@contextmanager
def by_postgresql(table, change=None):
    name = f"t{uuid4().hex}"
    with postgres().connect() as database, database.begin() as transaction:
        in_pandas(table).to_sql(name, database, index=False)
        if change:
            database.exec_driver_sql(f"ALTER TABLE {name} {change}")
        yield selector(database.connection.driver_connection.execute, "postgresql", name)
        transaction.rollback()


ENGINES = {
    "query": by_query,
    "sqlite3": by_sqlite3,
    "sqlalchemy": by_sqlalchemy,
    "duckdb": by_duckdb,
    "postgresql": by_postgresql,
}
SQLITE = {"sqlite3", "sqlalchemy"}
SQL = {*SQLITE, "duckdb", "postgresql"}
# The engines that cannot take such a column, so that there is nothing to select from.
CANNOT_STORE = {
    **{kind: {"duckdb"} for kind in KINDS if "sparse" in kind},
    **{kind: SQLITE for kind in KINDS if "decimals" in kind},
    **dict.fromkeys(["UUIDs", "category of dates", "duration objects"], SQLITE),
    **dict.fromkeys(["arrays", "arrow lists", "polars lists"], frozenset({"postgresql"})),
    **dict.fromkeys(["category of intervals", "periods"], SQL),
    "unsigned": {*SQLITE, "postgresql"},
    "category of bytes": {"duckdb"},
    "sets": {"duckdb", "postgresql"},
}
# The engines for which some rule on such a column is refused. No other may be.
REFUSES = {
    **dict.fromkeys(
        [
            *["two Unicode forms", "category of long floats", "zoned as the clocks go back", "zoned objects"],
            *[
                "ISO with an offset",
                "ISO with offsets",
                "ISO in UTC",
                "months by name",
                "months by name alone",
            ],
            *["long dates", "log dates", "dates with weekdays", "quarters in text", "times with AM and PM"],
            *[
                "hours with AM and PM",
                "durations in text",
                "Python's durations in text",
                "long hours in text",
            ],
        ],
        SQLITE,
    ),
    **dict.fromkeys(["bytes that are no text", "text and bytes", "text and floats", "text and truths"], SQL),
    **dict.fromkeys(["pairs", "category of decimals"], SQL),
    **dict.fromkeys(
        [
            *["untidy lists", "seven decimals, days first", "seven decimals of a duration"],
            *["a narrow space before AM", "a tab before the time"],
        ],
        frozenset(ENGINES),
    ),
    "seven decimals": {"query", "postgresql"},
    "padded days": SQLITE,
}
PAIRS = [(kind, engine) for kind in KINDS for engine in ENGINES if engine not in CANNOT_STORE.get(kind, ())]


@pytest.mark.parametrize(("kind", "engine"), PAIRS)
def test_an_export_selects_the_rows_of_the_mask_or_refuses(kind, engine):
    table, rules = case(kind)
    refusals = []
    with ENGINES[engine](table) as select:
        for rule in rules:
            try:
                assert select(rule) == np.flatnonzero(rule.mask(table)).tolist(), rule
            except Refusal as refusal:
                refusals.append(str(refusal))
    assert bool(refusals) == (engine in REFUSES.get(kind, ())), refusals


@pytest.mark.parametrize("kind", KINDS)
def test_a_rule_comes_back_from_python_json_and_a_pickle(kind):
    table, rules = case(kind)
    question = cm.contrast_sets(pd.DataFrame({"x": [0, 1], "y": [0, 1]}), "y").question
    labelled = as_frame(table).assign(y=np.arange(len(table)) % 2)
    saved = cm.RuleSet.of(rules, question, labelled)
    typed = [eval(rule.to_python("table"), {"cm": cm, "table": table}) for rule in rules]
    masks = [rule.mask(table).tolist() for rule in rules]
    for again in (typed, cm.RuleSet.from_json(saved.to_json()), pickle.loads(pickle.dumps(saved))):
        assert list(again) == rules
        assert [rule.mask(table).tolist() for rule in again] == masks
        assert [vars(rule.conditions[0].reading) for rule in again] == [
            vars(rule.conditions[0].reading) for rule in rules
        ]


def test_conditions_hold_together():
    kinds = [
        "arrow NaN",
        "sparse floats",
        "nullable truths",
        "zoned",
        "messages",
        "lists",
        "durations",
        "tags",
    ]
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {kind: KINDS[kind].take(rng.integers(0, len(KINDS[kind]), 60)).array for kind in kinds}
    )
    table["position"] = range(len(table))
    columns = read_table(table, "position", columns=kinds).columns
    conditions = [each for column in columns for each in conditions_on(column.name, column)]
    rules = [cm.Rule([conditions[i] for i in rng.choice(len(conditions), 2)]) for _ in range(150)]
    for engine, data in [
        (by_query, table),
        (by_sqlite3, table),
        (by_duckdb, table.astype({"sparse floats": float})),
    ]:
        with engine(data) as select:
            for rule in rules:
                assert select(rule) == np.flatnonzero(rule.mask(table)).tolist(), rule


@pytest.mark.parametrize(
    ("kind", "type"),
    [
        ("category of integers", "integer"),
        ("category of truths", "boolean"),
        ("decimals", "numeric"),
        ("duration objects", "interval"),
        ("lists", "text[]"),
        ("lists of integers", "integer[]"),
        ("bytes", "bytea"),
    ],
)
def test_postgresql_may_keep_a_column_in_its_natural_type(kind, type):
    table, rules = case(kind)
    if type == "interval":
        rules = [*rules, *case("durations")[1]]
    with by_postgresql(table, f"ALTER value TYPE {type} USING CAST(value AS {type})") as select:
        for rule in rules:
            assert select(rule) == np.flatnonzero(rule.mask(table)).tolist(), rule


@pytest.mark.parametrize(
    ("names", "refusing"),
    [
        pytest.param(
            [1, "1"],
            {"query", "sqlite", "duckdb", "postgresql"},
            marks=pytest.mark.skipif(not PANDAS_3, reason="older queries see no integer names"),
        ),
        (["age", "Age"], {"sqlite", "duckdb"}),
        (["a b c", "a_b c"], {"query"}),
    ],
)
def test_no_export_names_the_wrong_one_of_two_columns(names, refusing):
    table = pd.DataFrame(dict(zip(names, ([0, 0, 1, 1], [1, 1, 0, 0]), strict=True)) | {"y": [0, 0, 1, 1]})
    leaves = cm.DecisionTreeClassifier().fit(table[names], table["y"]).to_rules() if 1 not in names else []
    for name in names:
        mined = cm.contrast_sets(table, "y", columns=[name], alpha=None, keep="all")[0]
        for rule in [mined, eval(mined.to_python("table"), {"cm": cm, "table": table}), *leaves]:
            refused = set()
            for export in ("query", "sqlite", "duckdb", "postgresql"):
                try:
                    rule.to_query() if export == "query" else rule.to_sql(export)
                except ValueError as refusal:
                    assert "cannot tell the column" in str(refusal)
                    refused.add(export)
            assert refused == refusing


@pytest.mark.parametrize("engine", ["query", "duckdb", "postgresql"])
@pytest.mark.parametrize(
    "zone", ["+09:00", "-0330", "UTC+09:00", "Etc/GMT+5", *["dateutil/Asia/Seoul"] * PANDAS_3]
)
def test_a_zone_is_the_same_however_it_is_spelled(zone, engine):
    table = numbered(pd.Series(pd.date_range("2024-07-01", periods=24, freq="h", tz="UTC")))
    rule = cm.Rule.parse(f"hour(value, {zone!r}) in 09:00..10:59", table)
    with ENGINES[engine](table) as select:
        assert select(rule) == np.flatnonzero(rule.mask(table)).tolist()


def test_sqlite_does_not_take_an_absent_column_for_text():
    rule = cm.Rule.parse("a`ge >= 30", pd.DataFrame({"a`ge": [20, 40]}))
    with by_sqlite3(numbered([20, 40]).rename(columns={"value": "a`ge"})) as select:
        assert select(rule) == [1]
    with (
        by_sqlite3(numbered([20, 40])) as select,
        pytest.raises(sqlite3.OperationalError, match="no such column"),
    ):
        select(rule)


def test_sqlite_reads_every_bound_to_the_last_bit():
    rng, dialect = np.random.default_rng(0), sql_dialect("sqlite")
    anywhere = rng.normal(size=10_000) * 10.0 ** rng.integers(-320, 300, 10_000)
    with closing(sqlite3.connect(":memory:")) as database:
        for number in [*rng.uniform(-100, 100, 20_000).round(6).tolist(), *anywhere.tolist()]:
            assert database.execute(f"SELECT {dialect.value(number, Reading('number'))}").fetchone() == (
                number,
            )
