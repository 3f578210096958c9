"""The default list of association rules, and recommending from any list."""

import pickle
from itertools import combinations
from pathlib import Path

import basket_oracle as oracle
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contrastmine as cm
from contrastmine.mining.baskets import shortlist


def pairs(rules):
    return [(rule.columns, rule.consequent.column) for rule in rules]


def items_of(rule):
    return {*rule.columns, rule.consequent.column}


def with_folded(rules):
    return [rule for position, line in enumerate(rules) for rule in (line, *rules.folded(position))]


def shop(size, bundles=40, share=0.006, seed=0):
    """Item `2k` brings item `2k + 1` four times in ten. Items 1000 to 1003 are best-sellers that go with nothing."""
    rng = np.random.default_rng(seed)
    held = rng.random((size, 2 * bundles + 4)) < [share] * 2 * bundles + [0.5, 0.4, 0.2, 0.1]
    held[:, 1:-4:2] |= held[:, :-4:2] & (rng.random((size, bundles)) < 0.4)
    return pd.DataFrame(held, columns=[*range(2 * bundles), *range(1000, 1004)])


SHOP = shop(20_000)
# Other people's baskets, of one to three items that go with nothing.
OTHERS = [list(items) for size in (1, 2, 3) for items in combinations("stuvwxyz", size)]


@pytest.mark.parametrize("seed", range(30))
def test_the_lines_and_their_folded_rules_are_those_that_beat_all_shorter_forms(seed):
    baskets, alpha = oracle.random_baskets(seed, 400), [0.047, None][seed % 3 == 0]
    lines = cm.association_rules(baskets, alpha=alpha, top=None)
    expected = oracle.rules(baskets, 4, 0, 4, alpha, "distinct", strict=True)
    assert sorted(pairs(with_folded(lines))) == sorted(
        each for rule in expected for each in (rule, *expected[rule])
    )
    for (one, few), (other, many) in combinations(zip(lines, lines.tallies[:, 0], strict=True), 2):
        assert len(items_of(one) & items_of(other)) < 2 or many > 4 * few


def test_three_items_that_go_together_get_one_line():
    rng = np.random.default_rng(0)
    table = (rng.random((6000, 1)) < 0.08) & (rng.random((6000, 3)) < 0.8) | (
        rng.random((6000, 3)) < [0.02, 0.02, 0.1]
    )
    rules = cm.association_rules(np.hstack([table, rng.random((6000, 40)) < 0.1]))
    assert len(rules) == 1 and len(rules.folded(0)) == 8


def shuffled_orders(rng, orders=4000):
    """Most orders are of a few dishes and some of a dozen. Dishes differ in popularity, and nothing else."""
    lengths = np.where(rng.random(orders) < 0.05, rng.integers(8, 25, orders), rng.integers(1, 4, orders))
    popularity = 1 / np.arange(1, 31)
    dishes = rng.choice(30, lengths.sum(), p=popularity / popularity.sum())
    return pd.DataFrame({"order": np.repeat(np.arange(orders), lengths), "dish": dishes})


def test_large_orders_are_no_affinity():
    tables = [shuffled_orders(np.random.default_rng(seed)) for seed in range(40)]
    found = [cm.association_rules(lines, basket="order", item="dish") for lines in tables]
    assert sum(map(bool, found)) <= 2 and "none stands out among baskets of its size" in found[0].notes[1]
    for given in ({"min_confidence": 0.1}, {"keep": "all"}):
        classic = cm.association_rules(tables[0], basket="order", item="dish", **given).to_frame()
        assert len(classic) > 30 and "same_size_lift" not in classic


def test_a_true_pair_is_found_among_large_orders_and_no_idle_item_joins_it():
    lines = shuffled_orders(np.random.default_rng(0), 20_000)
    lines = pd.concat([lines, lines[lines["dish"] == 20][::3].assign(dish=21)])
    rules = cm.association_rules(lines, basket="order", item="dish")
    assert sorted(pairs(with_folded(rules))) == [((20,), 21), ((21,), 20)] and "same-size lift" in repr(rules)
    frame = rules.to_frame()
    assert 1.5 < frame["same_size_lift"][0] < frame["lift"][0] / 2
    chance = rules.evaluate(shuffled_orders(np.random.default_rng(1), 20_000)).to_frame().iloc[0]
    assert chance["lift"] > 1.5 and chance["same_size_lift"] < 1.2 and chance["p_value"] > 0.05


@pytest.mark.parametrize("seed", range(6))
def test_the_same_size_lift_counts_all_of_a_baskets_items_in_any_layout(seed):
    baskets = oracle.random_baskets(seed, 300)
    rules = cm.association_rules(baskets, alpha=None, top=None)
    expected = [float(oracle.against_size(baskets, *rule)[0]) for rule in pairs(rules)]
    one_hot = pd.DataFrame([dict.fromkeys(basket, 1) for basket in baskets]).fillna(0)
    summed = one_hot.value_counts().reset_index(name="n")
    again = cm.association_rules(summed, counts="n", alpha=None, top=None)
    for each in (rules, again, rules.evaluate(baskets), rules.evaluate(one_hot.assign(till=7, note="text"))):
        assert np.allclose(each.to_frame()["same_size_lift"], rules.tallies[:, 0] / expected)


def test_baskets_of_one_size_and_of_nothing_but_a_rule_still_give_it():
    answers = np.random.default_rng(0).integers(3, size=(600, 5))
    answers[answers[:, 0] == 0, 1] = 0
    survey = [[f"{question}:{answer}" for question, answer in enumerate(row)] for row in answers]
    assert pairs(cm.association_rules(survey))[0] == (("0:0",), "1:0")
    assert len(cm.association_rules([["tea", "jam"]] * 20 + [[]] * 20)) == 1


def test_a_niche_does_not_hide_a_broad_rule():
    baskets = [["a", "b", "c"]] * 40 + [["a", "c"]] * 300 + [["a"]] * 900 + [["b"], ["c"], *[[]] * 20] * 400
    assert pairs(
        cm.association_rules(baskets + OTHERS * 20 + [["a", *items] for items in OTHERS] * 2, consequent="c")
    ) == [(("a", "b"), "c"), (("a",), "c")]


def test_the_default_lists_each_planted_pair_once_and_no_best_seller():
    lines = cm.association_rules(SHOP, top=None)
    assert sorted(pairs(lines)) == [((item,), item + 1) for item in range(0, 80, 2)]
    short = cm.association_rules(SHOP)
    assert short == lines[:30] and short.more and "Chosen from the data" in short.notes[0]
    assert short.to_json() == cm.association_rules(SHOP[::-1].iloc[:, ::-1], n_jobs=1).to_json()


@pytest.mark.parametrize(
    ("given", "rest"),
    [
        ({"min_support": 0.001}, {"min_confidence": 0.5}),
        ({"min_confidence": 0.2}, {"min_support": 0.01}),
        ({"keep": "all"}, {"min_support": 0.01, "min_confidence": 0.5}),
    ],
)
def test_a_given_threshold_leaves_the_other_at_its_customary_value(given, rest):
    table = shop(20_000, share=0.03)
    table[[0, 2]] |= table[[1, 3]].to_numpy()
    rules = cm.association_rules(table, **given)
    assert len(rules) and rules == cm.association_rules(table, **given, **rest, top=None) and not rules.more


def test_a_small_lucky_rule_ranks_below_a_large_one_and_a_weak_one_last():
    baskets = (
        [["a", "b"]] * 10
        + [["a", "y"], ["b", "z"]] * 10
        + [["c", "d"]] * 60
        + [["e", "f"]] * 12
        + [["e"], ["f"]] * 150
    )
    frame = cm.association_rules(baskets + OTHERS * 100).to_frame()
    assert frame["rule"].tolist() == ["c => d", "a => b", "e => f"] and frame["lift"][0] < frame["lift"][1]


def test_the_support_falls_for_a_wide_catalogue():
    table = pd.DataFrame({"items": [["a", "b"], ["c"], []], "n": [40, 500_000, 500_000]})
    assert pairs(cm.association_rules(table, counts="n")) == [(("a",), "b")]


def test_the_support_rises_for_dense_data(monkeypatch):
    monkeypatch.setattr(shortlist, "AFFORDABLE_ITEMSETS", 500)
    table = np.random.default_rng(0).random((2000, 20)) < 0.5
    table[:, 1] = table[:, 0]
    rules = cm.association_rules(table)
    assert pairs(rules) == [((0,), 1)] and int(rules.notes[0].split()[6]) > 250
    assert len(cm.association_rules([range(20)] * 3)) == 0


def test_the_scale_of_the_weights_does_not_matter():
    found = [
        pairs(cm.association_rules(SHOP, item_weights=dict.fromkeys(SHOP, each))) for each in (0.001, 250)
    ]
    assert found[0] == found[1] == pairs(cm.association_rules(SHOP))


@pytest.mark.parametrize("seed", range(12))
def test_recommend_equals_brute_force(seed):
    baskets, rng = oracle.random_baskets(seed, 80), np.random.default_rng(seed)
    rules = cm.association_rules(baskets, min_confidence=0.2, alpha=None, keep=["all", "distinct"][seed % 2])
    rules = rules[::2] if seed % 3 == 0 else rules
    for _ in range(4):
        basket, best = set(rng.choice(list("abcdefghi"), rng.integers(6)).tolist()), {}
        for rule in with_folded(rules):
            if set(rule.columns) <= basket and (item := rule.consequent.column) not in basket:
                matched = [other for other in baskets if set(rule.columns) <= set(other)]
                test = stats.binomtest(sum(item in other for other in matched), len(matched))
                best[item] = max(
                    best.get(item, (0, 0)), (test.proportion_ci(method="wilson").low, test.statistic)
                )
        found = rules.recommend(basket, top=9)
        assert dict(zip(found["item"], found["confidence"], strict=True)) == {
            item: best[item][1] for item in best
        }
        assert [best[item] for item in found["item"]] == sorted(best.values(), reverse=True)
        assert rules.recommend(basket, top=2)["rule"].tolist() == found["rule"][:2].tolist()


def test_the_default_list_recommends_from_its_reserve_and_the_best_sellers():
    rules, last = cm.association_rules(SHOP), cm.association_rules(SHOP, top=None)[-1]
    basket = [*last.columns, 1000, 1001]
    found = rules.recommend(basket, top=3)
    assert found["rule"].tolist() == [str(last), "(all rows) => 1002", "(all rows) => 1003"]
    assert found["confidence"][1] == SHOP[1002].mean() and found["lift"][1] == 1
    for reopened in (cm.RuleSet.from_json(rules.to_json()), pickle.loads(pickle.dumps(rules))):
        assert reopened.recommend(basket, top=3).equals(found)
    assert rules[:].recommend(basket).empty and rules.evaluate(SHOP).recommend(basket).empty


def test_recommend_uses_rules_that_the_size_of_baskets_explains():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((5000, 30)) < rng.choice([0.05, 0.4], (5000, 1)))
    rules = cm.association_rules(table)
    best = rules.recommend([0]).iloc[0]
    assert len(rules) == 0 and best["antecedent"] == (0,)
    assert best["confidence"] == pytest.approx(table.loc[table[0], best["item"]].mean())


def test_recommend_beats_the_most_popular_items_on_other_baskets():
    rules, rng = cm.association_rules(shop(20_000, share=0.05)), np.random.default_rng(0)
    table = shop(300, share=0.05, seed=1)
    popular, by_rules, by_popularity = table.sum().sort_values(ascending=False).index, 0, 0
    for row in table[table.sum(axis=1) > 1].to_numpy():
        hidden, *seen = rng.permutation(table.columns[row]).tolist()
        by_rules += hidden in rules.recommend(seen)["item"].tolist()
        by_popularity += hidden in [item for item in popular if item not in seen][:5]
    assert by_rules > 1.25 * by_popularity


def test_recommend_reads_items_as_the_miner_does():
    rules = cm.association_rules([["caf\xe9", "7"]] * 20 + [[]] * 20)
    for basket in ("cafe\u0301 ", ["caf\xe9", None, "caviar"], pd.Series(["caf\xe9"]), iter(["caf\xe9"])):
        assert rules.recommend(basket)["rule"].tolist() == ["caf\xe9 => 7"]
    assert rules.recommend([7, "caf\xe9"]).empty
    assert cm.association_rules([[], []]).recommend(["tea"]).empty


@pytest.mark.parametrize("basket", [[["a"], ["b"]], SHOP.iloc[0], SHOP, {"a": False}])
def test_recommend_refuses_what_is_not_one_basket(basket):
    with pytest.raises(TypeError, match="items of one basket"):
        cm.association_rules([["a", "b"]]).recommend(basket)


def test_only_association_rules_recommend():
    with pytest.raises(TypeError, match="Only association rules"):
        cm.RuleSet.from_json((Path(__file__).parent / "saved/format1_contrast.json").read_text()).recommend(
            ["a"]
        )
    with pytest.raises(ValueError, match="top"):
        cm.association_rules([["a", "b"]]).recommend(["a"], top=0)
