import sqlite3
import tracemalloc

import basket_oracle as oracle
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contrastmine as cm
from contrastmine.core.rules.conditions import Has
from contrastmine.mining.baskets import funnel


def pairs(rules):
    return [(rule.columns, rule.consequent.column) for rule in rules]


def listed(rules):
    return [(pair, pairs(rules.folded(position))) for position, pair in enumerate(pairs(rules))]


@pytest.mark.parametrize("seed", range(150))
def test_rules_equal_brute_force(seed):
    baskets, rng = oracle.random_baskets(seed), np.random.default_rng(seed + 1000)

    def one_of(*choices):
        return choices[rng.integers(len(choices))]

    options = {
        "min_support": one_of(1, 0.04, 0.15),
        "min_confidence": one_of(0, 0.28, 0.5, 1),
        "max_length": one_of(2, 3, 4, 4, None),
        "alpha": one_of(None, 0.047),
        "keep": one_of("all", "distinct", "distinct"),
        "consequent": one_of(None, None, max(baskets, key=len)[-1] if any(baskets) else None),
    }
    if seed % 3 == 0:
        options["item_weights"] = dict(zip("abcdefghi", (rng.integers(0, 12, 9) / 10).tolist(), strict=True))
        options["weighting"] = one_of("sum", "mean")
    assert listed(cm.association_rules(baskets, **options)) == list(oracle.rules(baskets, **options).items())


def test_figures_follow_their_definitions():
    baskets, weights = oracle.random_baskets(3, 90), dict(zip("abcdefghi", range(1, 10), strict=True))
    rules = cm.association_rules(
        baskets, alpha=None, keep="all", item_weights=weights, weighting="mean", max_length=3
    )
    assert len(rules) > 20
    for rule, row in zip(rules, rules.to_frame().itertuples(), strict=True):
        matches, buys = rule.mask(baskets), rule.consequent.mask(baskets)
        both, confidence = (matches & buys).mean(), buys[matches].mean()
        table = [[(side & buys).sum(), (side & ~buys).sum()] for side in (matches, ~matches)]
        assert (row.antecedent, row.consequent) == (rule.columns, rule.consequent.column)
        assert (row.rows, row.count, row.length) == (matches.sum(), table[0][0], len(rule.conditions) + 1)
        assert (row.support, row.confidence, row.lift) == pytest.approx(
            (both, confidence, confidence / buys.mean())
        )
        assert row.leverage == pytest.approx(both - matches.mean() * buys.mean())
        assert row.conviction == pytest.approx(
            (1 - buys.mean()) / (1 - confidence) if confidence < 1 else np.inf
        )
        assert row.p_value == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)
        assert row.weighted_support == pytest.approx(
            both * np.mean([weights[i] for i in (*row.antecedent, row.consequent)])
        )


def test_adjusted_p_is_the_least_alpha_that_reports_the_rule():
    baskets = oracle.random_baskets(3, 90)
    everything = cm.association_rules(baskets, alpha=None, keep="all")
    passing = everything[everything.to_frame()["adjusted_p"].to_numpy() <= 0.05]
    assert 0 < len(passing) < len(everything) and passing == cm.association_rules(baskets, keep="all")


@pytest.mark.parametrize(("size", "width", "density"), [(60, 4, 0.7), (400, 12, 0.6), (1500, 40, 0.3)])
def test_independent_items_are_reported_in_at_most_5_percent_of_runs(size, width, density):
    rng = np.random.default_rng(0)
    table = rng.random((size, width)) < rng.uniform(0.1, 1, width) * density + 0.1
    runs = [rng.permuted(table, axis=0) for _ in range(200)]
    assert sum(len(cm.association_rules(run)) > 0 for run in runs) <= 10
    assert all(len(cm.association_rules(run, alpha=None, keep="all")) for run in runs[:5])


def test_a_tie_with_a_shorter_rule_is_redundant():
    baskets = [["a", "b", "c"]] * 30 + [["b"]] * 40 + [["c"]] * 5 + [[]] * 60
    for alpha in (0.05, None):
        assert ("a", "b") in dict(
            pairs(cm.association_rules(baskets, alpha=alpha, keep="all", consequent="c"))
        )
        assert listed(cm.association_rules(baskets, alpha=alpha, consequent="c", min_confidence=0.5)) == [
            ((("a",), "c"), [])
        ]


def test_items_that_matter_only_together_are_found():
    baskets = [["a", "b", "c"], ["a"], ["b"], ["c"]] * 50
    assert pairs(cm.association_rules(baskets, consequent="c")) == [(("a", "b"), "c")]


def test_no_rule_is_dropped_for_a_shorter_one_that_is_not_listed():
    baskets = (
        [["a", "b", "c"]] * 26
        + [["a", "b"]] * 24
        + [["a", "c"]] * 22
        + [["a"]] * 28
        + [["c"], ["b"], *[[]] * 8] * 50
    )
    assert pairs(cm.association_rules(baskets, consequent="c", min_confidence=0.5)) == [(("a", "b"), "c")]
    assert pairs(cm.association_rules(baskets, consequent="c", min_confidence=0.4)) == [(("a",), "c")]


def test_twins_are_folded_and_shown_together():
    rules = cm.association_rules([["a", "b", "c"]] * 30 + [["c"]] * 5 + [["x", "y"]] * 60, consequent="c")
    assert listed(rules) == [((("a",), "c"), [(("b",), "c")])]
    assert "same rows: b => c" in repr(rules)


def test_a_fixed_consequent_narrows_the_search():
    baskets = [list(range(40))] * 30 + [["tea", "cake"]] * 30
    rules = cm.association_rules(baskets, consequent="cake", max_length=None)
    assert pairs(rules) == [(("tea",), "cake")]


def test_a_quarter_of_a_million_rules_are_pruned_in_little_memory():
    table = np.random.default_rng(0).random((1500, 56)) < 0.3
    options = {"min_support": 5, "min_confidence": 0, "alpha": None}
    tracemalloc.start()
    rules = cm.association_rules(table, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(rules) > 250_000 and peak < 400e6


def test_top_is_the_head_of_the_full_list():
    baskets = oracle.random_baskets(3, 500)
    rules, head = cm.association_rules(baskets), cm.association_rules(baskets, top=2)
    assert listed(head) == listed(rules)[:2] and head.more and "more rules" in repr(head)
    assert not cm.association_rules(baskets, top=len(rules)).more
    assert cm.association_rules(baskets[::-1], n_jobs=3).to_json() == rules.to_json()


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"min_support": 0.9}, "Lower min_support"),
        ({"min_support": 0.9, "consequent": "beer"}, "Lower min_support"),
        ({"consequent": "butter", "min_confidence": 0.9}, "Lower min_confidence"),
        ({}, "alpha=None"),
    ],
)
def test_an_empty_result_says_why(options, advice):
    baskets = cm.datasets.load_baskets()
    rules = cm.association_rules(baskets, **options)
    assert len(rules) == 0 and any(advice in note for note in rules.notes)
    assert (
        rules.to_frame().empty
        and len(rules.evaluate(baskets)) == 0
        and rules.transform(baskets).shape == (5, 0)
    )
    assert cm.RuleSet.from_json(rules.to_json()).notes == rules.notes


def test_rules_save_and_load():
    baskets = oracle.random_baskets(3, 500)
    first = cm.association_rules(baskets)[0]
    names = {first.columns[0]: "<b>$5", first.consequent.column: ("우유", 2)}
    baskets = [[names.get(item, ord(item)) for item in basket] for basket in baskets]
    rules = cm.association_rules(baskets, item_weights={item: 0.5 for basket in baskets for item in basket})
    loaded = cm.RuleSet.from_json(rules.to_json())
    assert loaded == rules and listed(loaded) == listed(rules) and repr(loaded) == repr(rules)
    assert loaded.evaluate(baskets[:99]) == rules.evaluate(baskets[:99])
    assert "<b>$5" in repr(rules) and "<b>$5" not in rules._repr_html_()


def test_mask_query_and_sql_select_the_same_rows():
    table = cm.datasets.load_supermarket().drop(columns="purpose")
    rules = cm.association_rules(table, alpha=None, keep="all")
    database = sqlite3.connect(":memory:")
    table.to_sql("trips", database)
    for rule in rules:
        from_sql = pd.read_sql(f'SELECT "index" FROM trips WHERE {rule.to_sql()}', database)["index"].tolist()
        assert (
            np.flatnonzero(rule.mask(table)).tolist()
            == table.query(rule.to_query()).index.tolist()
            == from_sql
        )
    database.close()


def test_edited_rules_are_counted():
    baskets = cm.datasets.load_baskets()
    edited = [cm.Rule([Has("milk"), Has("bread")], Has("butter")), cm.Rule([], Has("bread"))]
    frame = cm.RuleSet.of(edited, cm.association_rules(baskets).question, baskets).to_frame()
    assert frame["lift"].tolist() == [1.25, 1] and frame["antecedent"].tolist() == [("milk", "bread"), ()]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"min_confidence": 50}, "min_confidence"),
        ({"max_length": 1}, "max_length"),
        ({"alpha": 0}, "alpha"),
        ({"top": 0}, "top"),
        ({"top": "all"}, "top"),
        ({"min_support": None}, "min_support"),
        ({"min_support": "low"}, "min_support"),
        ({"min_confidence": None}, "min_confidence"),
        ({"keep": "surprising"}, "keep"),
        ({"consequent": "buter"}, "Did you mean 'butter'"),
        ({"consequent": ["milk"]}, "one item"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        cm.association_rules(cm.datasets.load_baskets(), **options)


def test_too_many_rules_are_refused(monkeypatch):
    monkeypatch.setattr(funnel, "MOST_RULES", 100)
    with pytest.raises(ValueError, match="limit of 100 rules"):
        cm.association_rules([range(8)], alpha=None, keep="all")
