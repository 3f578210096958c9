"""`given` is a pandas query, or a rule as it prints."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import contrastmine as cm


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "income": np.where(rng.random(400) < 0.4, np.nan, rng.integers(1, 9, 400)),
            "fee@start (usd)": rng.integers(0, 10, 400),
            "day": pd.Timestamp("2024-11-10") + pd.to_timedelta(rng.integers(0, 7, 400), "D"),
            "flags": rng.choice(["beta;sync", "sync", "beta two", "sync;beta"], 400),
            "plan": rng.choice(["gold", "basic", None], 400),
            "y": rng.integers(0, 2, 400),
        }
    )


@pytest.mark.parametrize(
    "text",
    [
        "income is missing",
        "(income < 4 or missing) and plan == 'gold'",
        "fee@start (usd) >= 5",
        "day == 2024-11-12",
        "weekday(day) in Sat..Sun",
        "flags contains 'beta'",
    ],
)
def test_a_rule_as_it_prints(table, text):
    rule = cm.Rule.parse(text, table)
    assert str(rule) == text
    expected = cm.contrast_sets(table, "y", given=rule)
    for data in (table, pl.from_pandas(table), dd.from_pandas(table, 3)):
        found = cm.contrast_sets(data, "y", given=text)
        assert found.question.title() == expected.question.title() and found.question.given == rule
    for found in (
        cm.treatments(table, "y", best=1, given=text, cv=None),
        cm.changes(table, "fee@start (usd)", "y", given=text),
    ):
        assert cm.RuleSet.from_json(found.to_json()).question.subject().given == rule


def test_text_that_is_both_stays_a_query(table):
    assert cm.contrast_sets(table, "y", given="plan != 'gold'").question.given == "plan != 'gold'"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("incme is missing", "Did you mean 'income'"),
        ("day == 2024-11-12 or y == 1", "a date needs quotation marks"),
        ("y == 1 => plan == 'gold'", "not a valid query or rule"),
        ("", "not a valid query or rule"),
    ],
)
def test_text_that_is_neither(table, text, message):
    with pytest.raises(ValueError, match=message):
        cm.contrast_sets(table, "y", given=text)
