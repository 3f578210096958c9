"""Rules that are typed, and the code that types them."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import contrastmine as cm

PEOPLE = pd.DataFrame(
    {
        "age": [25, 30, 40, 41],
        "city": ["Lyon", "Seoul", "Tea and jam", None],
        "Sales and use tax": ["4.5", "7", "n/a", "10"],
        "at": pd.to_datetime(["2024-03-02 23:00", "2024-03-04 05:59", "2024-12-01 06:00", None]),
        "wait": pd.to_timedelta(["5min", "2h", "3 days", None]),
        "grade": pd.Categorical(["low", "high", "mid", "mid"], ["low", "mid", "high"], ordered=True),
        "tags": ["a;b", "b;c", "c", None],
        "zip": ["02134", "10001", "10001", "02134"],
        "member": [True, False, True, False],
    }
)


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("(all rows)", [0, 1, 2, 3]),
        ("30 <= age < 41 and member == True", [2]),
        ("age>30", [2, 3]),
        ("25 < age <= 40", [1, 2]),
        ("age = 30", [1]),
        ("age not in [25, 41,]", [1, 2]),
        ("city == Lyon", [0]),
        ('city in ["Tea and jam", Seoul]\n  and age < 50', [1, 2]),
        ("(city != 'Lyon' or missing)", [1, 2, 3]),
        ("(age >= 30) and (city is not missing)", [1, 2]),
        ("Sales and use tax > 4.5", [1, 3]),
        ("`Sales and use tax` is missing", [2]),
        ("at >= 2024-03-04", [1, 2]),
        ("at <= '2024-03-04 05:59'", [0, 1]),
        ("at == 2024-12-01 06:00", [2]),
        ("hour(at) in 22:00..05:59", [0, 1]),
        ("hour(at) == 6", [2]),
        ("weekday(at) in Saturday..sun", [0, 2]),
        ("month(at) == Dec", [2]),
        ("02:00 <= wait < 3 days", [1]),
        ("grade >= 'mid'", [1, 2, 3]),
        ("grade <= high", [0, 1, 2, 3]),
        ("grade > high", []),
        ("tags contains 'b' and tags does not contain 'a'", [1]),
        ("city contains 'JAM'", [2]),
        ("zip == 10001", [1, 2]),
        ("zip == 02134", [0, 3]),
        ("member", [0, 2]),
    ],
)
def test_a_typed_rule_selects_its_rows(text, rows):
    rule = cm.Rule.parse(text, PEOPLE)
    assert np.flatnonzero(rule.mask(PEOPLE)).tolist() == rows == PEOPLE.query(rule.to_query()).index.tolist()
    assert cm.Rule.parse(str(rule), PEOPLE) == rule == eval(rule.to_python("PEOPLE"))


def test_polars_and_dask_tables_serve_too():
    text = "Sales and use tax >= 7 and tags contains 'b' and hour(at) in 00:00..05:59"
    rule, spread = cm.Rule.parse(text, PEOPLE), dd.from_pandas(PEOPLE, 2)
    for data in (pl.from_pandas(PEOPLE), spread):
        assert cm.Rule.parse(text, data).to_sql() == rule.to_sql()
    assert spread.query(rule.to_query()).compute().index.tolist() == [1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("cty == 'Lyon'", "Did you mean 'city'"),
        ("age >= forty", "holds numbers, and forty is not one"),
        ("age < 30 or age > 40", "Cannot read a condition"),
        ("age < 30 and", "and is not one"),
        ("city < 'M'", "has no order"),
        ("grade >= 'top'", "has no level 'top'"),
        ("at >= 03/04/2024", "holds dates, such as 2024-03-01"),
        ("at >= 2024-03-04 00:00+09:00", "no time zone"),
        ("hour(at) in 22:00..06:00", "'06:00' cannot end a run of hours"),
        ("hour(age) == 3", "holds no dates"),
        ("age contains '3'", "not text or lists"),
        ("tags contains 'a;b'", "one tag at a time"),
        ("city in ['Lyon' 'Seoul']", "Put commas"),
        ("age in [" + "1, " * 200, "Cannot read a condition"),
        ("member => age < 3 and age < 4", "one condition after"),
        ("print(1)", "Cannot read a condition"),
    ],
    ids=lambda text: text[:25],
)
def test_a_slip_is_named(text, message):
    with pytest.raises(ValueError, match=message):
        cm.Rule.parse(text, PEOPLE)


def test_a_level_that_never_occurs_gets_a_warning():
    with pytest.warns(cm.DataWarning, match="never holds 'lyon'. Did you mean 'Lyon'"):
        cm.Rule.parse("city == 'lyon'", PEOPLE)


@pytest.mark.parametrize(
    "name",
    [
        "나이 (세)",
        "it's",
        'a "b"',
        "back`tick",
        "two\nlines",
        "a and b",
        "x < 3",
        "hour(x)",
        "1",
        1,
        2.5,
        "",
        "\\",
    ],
)
def test_any_name_and_level_comes_back(name):
    levels = ["a' and b == \"c", "]", "x\\", "=> \n`", "5"]
    table = pd.DataFrame({"1": 0, 1: 0, "x": 0, "a": 0} | {name: levels})
    rules = cm.contrast_sets(
        table.assign(y=[0, 0, 1, 1, 1]),
        "y",
        columns=[name],
        keep="all",
        alpha=None,
        min_deviation=0,
    )
    assert len(rules) == len(levels)
    for rule in rules:
        assert eval(rule.to_python("table")) == rule


def test_mined_rules_come_back(adult):
    people = adult[:2000]
    tree = cm.DecisionTreeClassifier(max_depth=4).fit(people.drop(columns="income"), people["income"])
    for rule in [*cm.contrast_sets(people, "income", max_length=2), *tree.to_rules()]:
        again = eval(rule.to_python("people"))
        assert again == rule and np.array_equal(again.mask(people), rule.mask(people))


def test_rules_about_baskets_come_back():
    baskets = [["salt and pepper", "tea"], ["salt and pepper", "tea", "jam"], ["jam"]] * 5
    lines = pd.DataFrame(
        [(order, item) for order, items in enumerate(baskets) for item in items], columns=["order", "sku"]
    )
    one_hot = pd.crosstab(lines["order"], lines["sku"])
    for data, named in [(baskets, {}), (one_hot, {}), (lines, {"basket": "order", "item": "sku"})]:
        rules = cm.association_rules(data, keep="all", alpha=None, **named)
        assert len(rules) > 2
        for rule in rules:
            again = eval(rule.to_python("data"))
            assert again == rule and np.array_equal(again.mask(data), rule.mask(data))
    with pytest.raises(ValueError, match="all in 'sku'"):
        rules[0].to_sql()
    assert str(cm.Rule.parse("jam and tea => salt", baskets)) == "jam and tea => salt"
