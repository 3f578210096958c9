"""Order lines, counts, and the advice for layouts that cannot be read."""

import io
import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from basket_oracle import random_baskets

import contrastmine as cm

BASKETS = random_baskets(3, 200)
ORDERED = pd.Series(BASKETS, name="product").explode().rename_axis("order").reset_index()
LINES = ORDERED.astype({"product": "string"}).sample(frac=1, random_state=0).assign(price=2.5)
NAMED = {"basket": "order", "item": "product"}
CLASSIC = {"min_support": 2, "alpha": None, "keep": "all", "min_confidence": 0.1}
PADDED = LINES.assign(order=[f"A{order}" + " " * (at % 2) for at, order in enumerate(LINES["order"])])
ON_DASK = {
    "dask": lambda: dd.from_pandas(LINES, npartitions=3, sort=False),
    "dask with padded orders": lambda: dd.from_pandas(PADDED, npartitions=3, sort=False),
    "dask by index": lambda: dd.from_pandas(LINES.set_index("order"), npartitions=3, sort=False),
}
IN_MEMORY = {
    "shuffled": lambda: LINES,
    "in order": lambda: ORDERED,
    "repeated lines": lambda: pd.concat([LINES, LINES[:50]]),
    "padded orders": lambda: PADDED,
    "categories": lambda: LINES.astype("category"),
    "dates": lambda: LINES.assign(order=pd.to_datetime(LINES["order"], unit="D")),
    "by index": lambda: LINES.set_index(["order", "price"]),
    "blank rows": lambda: LINES.reset_index(drop=True).reindex(range(-2, len(LINES))),
    "polars": lambda: pl.from_pandas(LINES),
    "polars categories": lambda: pl.from_pandas(LINES).cast({"product": pl.Categorical}),
    "arrow": lambda: pa.Table.from_pandas(LINES),
}


@pytest.mark.parametrize("form", [*IN_MEMORY, *ON_DASK])
def test_order_lines_give_the_results_of_their_baskets(form):
    lines, expected = (IN_MEMORY | ON_DASK)[form](), cm.association_rules(BASKETS, **CLASSIC)
    assert cm.frequent_itemsets(lines, **NAMED).equals(cm.frequent_itemsets(BASKETS))
    rules = cm.association_rules(lines, **NAMED, **CLASSIC)
    assert rules == expected and rules.evaluate(lines) == rules.evaluate(BASKETS) == expected.evaluate(
        BASKETS
    )


def test_order_lines_on_a_cluster(cluster):
    found = cm.association_rules(ON_DASK["dask with padded orders"](), **NAMED)
    assert len(found) and found == cm.association_rules(BASKETS)


@pytest.mark.parametrize(
    "reopen",
    [lambda rules: cm.RuleSet.from_json(rules.to_json()), lambda rules: pickle.loads(pickle.dumps(rules))],
)
@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas])
def test_a_mask_marks_every_line_of_a_matching_order(reopen, library):
    rules = reopen(cm.association_rules(LINES, **NAMED, **CLASSIC)[:9])
    expected = np.array(
        [[set(rule.columns) <= set(BASKETS[order]) for rule in rules] for order in LINES["order"]]
    )
    assert (rules.transform(library(LINES)).to_numpy() == expected).all()
    assert (rules[0].mask(library(LINES)) == expected[:, 0]).all()
    assert (rules.evaluate(library(LINES)).tallies == rules.tallies).all()
    assert rules[0].mask(BASKETS).tolist() == [set(rules[0].columns) <= set(basket) for basket in BASKETS]
    with pytest.raises(ValueError, match="no basket column 'order'"):
        rules.evaluate(library(LINES.drop(columns="order")))


@pytest.mark.parametrize("spread", [lambda lines: lines, lambda lines: dd.from_pandas(lines, npartitions=3)])
def test_an_order_may_be_named_by_several_columns(spread):
    lines = spread(LINES.assign(day=LINES["order"] % 7, customer=(LINES["order"] // 7).astype(str)))
    assert cm.frequent_itemsets(lines, basket=["customer", "day"], item="product").equals(
        cm.frequent_itemsets(BASKETS)
    )


def test_lines_with_no_order_are_not_one_basket():
    lines = pd.DataFrame({"order": ["A", None, " ", "A"], "product": ["tea", "jam", "oats", "milk"]})
    with pytest.warns(cm.DataWarning, match="no 'order'.*ffill"):
        rules = cm.association_rules(lines, **NAMED, alpha=None, keep="all")
    assert rules.texts().tolist() == ["milk => tea", "tea => milk"]
    assert rules[0].mask(lines).tolist() == [True, False, False, True]


TIMES = np.random.default_rng(0).choice([0, 1, 2, 5, 40], len(BASKETS))
EXPANDED = [basket for basket, times in zip(BASKETS, TIMES, strict=True) for _ in range(times)]
LISTS = pd.DataFrame({"items": BASKETS, "n": TIMES})
ONE_HOT = LISTS["items"].str.join("|").str.get_dummies().assign(n=TIMES)


def on_dask(table):
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_pandas(table, npartitions=3)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, on_dask])
@pytest.mark.parametrize(
    ("table", "item"), [(ONE_HOT, None), (LISTS, None), (LISTS.assign(shop="x"), "items")]
)
def test_counts_give_the_results_of_the_expanded_table(library, table, item):
    data, expected = library(table), cm.association_rules(EXPANDED)
    assert cm.frequent_itemsets(data, item=item, counts="n").equals(cm.frequent_itemsets(EXPANDED))
    rules = cm.association_rules(data, item=item, counts="n")
    assert len(rules) and rules == expected and rules.evaluate(data) == expected.evaluate(EXPANDED)
    assert "each counts once" in rules.evaluate(BASKETS).notes[-1]
    if library is not on_dask:
        assert (rules[0].mask(data) == expected[0].mask(BASKETS)).all()


@pytest.mark.parametrize("seed", range(12))
def test_counts_with_weights_a_consequent_and_sparse_baskets(seed):
    rng = np.random.default_rng(seed)
    baskets = [(rng.zipf(1.3, rng.integers(5)) % 400).tolist() for _ in range(600)]
    table = pd.DataFrame({"items": baskets, "n": rng.zipf(2, 600) % 50})
    options = {"min_support": 4, "min_confidence": 0.05, "alpha": None, "consequent": [None, 1][seed % 2]}
    if seed % 3:
        options |= {
            "item_weights": dict(enumerate(rng.random(400))),
            "weighting": ["sum", "mean"][seed % 3 - 1],
        }
    rules = cm.association_rules(table, counts="n", **options)
    assert len(rules) and rules == cm.association_rules(table["items"].repeat(table["n"]), **options)


def test_huge_counts_are_not_expanded():
    table = pd.DataFrame({"tea": [1, 1, 0], "jam": [1, 0, 0], "n": [6 * 10**8, 10**8, 10**9]})
    assert cm.association_rules(table, counts="n").tallies.tolist() == [[6 * 10**8, 7 * 10**8, 6 * 10**8]]


@pytest.mark.parametrize("library", ["pandas", "polars", "dask"])
@pytest.mark.parametrize(
    ("name", "numbers", "is_warned"),
    [
        ("n", [2, 1, 6, -1], True),
        ("Qty (kg)", [0.5, 1.5, None, -0.5], True),
        ("n", [2, 1, 6, 0], False),
        ("profit", [2.5, 1.25, 6.0, -1.5], False),
        ("days late", [2, 0, 0, 1, -1, 3], False),
        ("discount", [0, -5, -2, 0], False),
    ],
)
def test_negative_quantities_are_warned_of(library, name, numbers, is_warned, recwarn):
    lines = pd.DataFrame({"order": np.arange(24) // 2, "product": ["tea", "jam"] * 12})
    lines[name] = numbers * (24 // len(numbers))
    convert = {
        "pandas": pd.DataFrame,
        "polars": pl.from_pandas,
        "dask": lambda table: dd.from_pandas(table, 2),
    }
    rules = cm.association_rules(convert[library](lines), **NAMED)
    said = [str(each.message) for each in recwarn if each.category is cm.DataWarning]
    assert len(said) == is_warned and all(repr(name) in each and each in rules.notes for each in said)


def test_a_count_on_order_lines_repeats_the_line():
    lines = LINES.assign(n=np.arange(len(LINES)) % 3).reset_index(drop=True)
    rules = cm.association_rules(lines, **NAMED, counts="n", **CLASSIC)
    assert rules == cm.association_rules(lines.loc[lines.index.repeat(lines["n"])], **NAMED, **CLASSIC)
    assert any("repeats lines" in note for note in rules.notes)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        (LINES, {"basket": "order"}, "needs item="),
        (LINES, {"basket": "orders", "item": "product"}, "Did you mean 'order'"),
        (LINES, {"basket": "order", "item": "order"}, "different columns"),
        (LINES, {"basket": LINES["order"], "item": "product"}, "basket must be the name of a column"),
        (LINES, {"item": "product"}, "basket= and item="),
        (LINES[:0], NAMED, "no baskets"),
        (pl.from_pandas(LINES).lazy(), NAMED, "[Cc]ollect"),
        (BASKETS, NAMED, "must be a table"),
        (LISTS, {"basket": "n", "item": "items"}, "holds collections"),
        *(
            (ONE_HOT.assign(n=bad), {"counts": "n"}, "column 'n'")
            for bad in (-1, 0.5, None, "many", np.inf, 2**30)
        ),
    ],
)
def test_bad_columns_are_named(data, options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        cm.frequent_itemsets(data, **options)


WIDE = pd.DataFrame([basket + [None] * (9 - len(basket)) for basket in BASKETS])
JOINED = LISTS[["items"]].assign(items=LISTS["items"].str.join(","))


@pytest.mark.parametrize(
    ("data", "remedy", "mended"),
    [
        (ORDERED, "basket='order', item='product'", None),
        (ORDERED.assign(note="a, b", price=2.5), "basket='order', item='product'", None),
        (LINES, "basket= and item=", None),
        (ORDERED.set_index("order")["product"], "basket= and item=", None),
        (JOINED, "df['items'].str.split(',')", lambda df: df["items"].str.split(",")),
        (JOINED.reset_index(), "df['items'].str.split(',')", None),
        (pl.from_pandas(JOINED), "df['items'].str.split(',')", lambda df: df["items"].str.split(",")),
        (LISTS["items"].str.join("; "), "series.str.split(';')", lambda series: series.str.split(";")),
        (io.StringIO("1 2 3\n2 3\n"), "split(' ')", None),
        (LISTS[["items"]].map(str), "ast.literal_eval", None),
        (LISTS.assign(shop="x"), "item='items'", None),
        (WIDE, "df.to_numpy()", lambda df: df.to_numpy()),
        (ONE_HOT, "counts='n'", None),
        (ONE_HOT.drop(columns="n") * 3, "df > 0", lambda df: df > 0),
        (ONE_HOT.drop(columns="n").map(["No", "Yes"].__getitem__), "df == 'Yes'", lambda df: df == "Yes"),
        (cm.datasets.load_weather().drop(columns=["play", "windy"]), "get_dummies", None),
        (np.array([[10, 20], [10, 30]]), "tolist()", None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_other_layout_gets_the_remedy_that_fits_it(data, remedy, mended):
    with pytest.raises((ValueError, TypeError)) as refusal:
        cm.frequent_itemsets(data)
    assert remedy in str(refusal.value)
    if mended:
        assert cm.frequent_itemsets(mended(data)).equals(cm.frequent_itemsets(BASKETS))


@pytest.mark.parametrize(
    ("rows", "words"),
    [(JOINED.to_numpy().tolist(), "split"), (list(ORDERED.dropna().itertuples(index=False)), "order lines")],
)
def test_rows_that_pass_for_baskets_get_a_warning(rows, words):
    with pytest.warns(cm.DataWarning, match=words):
        cm.frequent_itemsets(rows)
