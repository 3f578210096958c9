"""The default answer: its parts against brute force, and what it says of tables whose causes are known."""

import math
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import contrastmine as cm
from contrastmine.core.survey.table import read_table
from contrastmine.mining.summary.features import Containing, Nominal, features_of
from contrastmine.mining.summary.rows import Response, Rows
from contrastmine.mining.summary.space import Space
from contrastmine.mining.table.divisions import divide_columns

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
best_true = partial(cm.treatments, best=True, cv=None)
MINERS = pytest.mark.parametrize("mine", [cm.contrast_sets, best_true], ids=["contrasts", "treatments"])


def texts(rules):
    return [str(rule) for rule in rules]


def log(seed, rows):
    """A column of every kind that a summary can use, none of which tells anything."""
    rng = np.random.default_rng(seed)
    words = rng.choice([f"{a}{b}ing" for a in "bdfgk" for b in "aeiou"], (rows, 4))
    return pd.DataFrame(
        {
            "version": rng.choice([f"v{each}" for each in "abcdefghij"] + [None], rows),
            "at": pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 700 * 24, rows), "h"),
            "tags": [[f"t{tag}" for tag in np.flatnonzero(row)] for row in rng.random((rows, 6)) < 0.15],
            "system": rng.choice(["linux", "mac", "windows"], rows),
            "message": [" ".join(row) for row in words],
            "memory": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(0, 1000, rows)),
            "code": np.where(rng.random(rows) < 0.05, 250, rng.integers(0, 500, rows)),
            "device": [f"d{each}" for each in rng.integers(0, 300, rows)],
        }
    )


def with_label(data, chances, seed=0):
    return data.assign(label=np.random.default_rng(seed + 1000).random(len(data)) < chances)


def space_of(data):
    table = read_table(data.assign(label=True), "label")
    features, _ = features_of(table, divide_columns(table, "auto", with_text=True)[0], 1)
    return table, Space(features, 2)


@pytest.mark.parametrize("seed", range(3))
def test_histograms_and_bits_equal_the_conditions_masks(seed):
    data, rng = log(seed, 700), np.random.default_rng(seed)
    table, space = space_of(data)
    outcome = rng.integers(-9, 10, 700).astype(float)
    rows = Rows.of(table.sheets, space.features).observing(lambda sheet: Response(outcome))
    figures, slopes = (
        np.column_stack([outcome - 2, 0 * outcome + 3, (outcome - 2) ** 2, 0 * outcome + 1]),
        [1.0, -2, 3, 1],
    )
    assert {type(each).__name__ for each in space.features} == {"Nominal", "Ordered", "Cyclic", "Containing"}
    for feature, described in enumerate(space.features):
        for span in rng.integers(*space.menu.offers[feature], 8).tolist():
            term, start = space.term(feature, span), space.menu.starts[feature]
            parent = space.term(other := (feature + 1) % len(space.features), space.menu.offers[other, 0])
            inside = space.features[other].condition(parent).mask(data)
            expected = figures[inside & described.condition(term).mask(data)].sum(axis=0)
            sums, both = rows.by_bin([(parent,), (parent, term)], np.array([slopes]))
            own = sums[start + np.array(term.bins, int)].sum(axis=0)
            assert np.array_equal(both[-1], expected)
            assert np.array_equal(sums[-1] - sums[start] - own if term.negated else own, expected)


def test_the_shares_of_alpha_add_up_to_no_more_than_it():
    _, space = space_of(log(0, 3000))
    shares = []
    for index, feature in enumerate(space.features):
        terms = {space.term(index, span) for span in range(*space.menu.offers[index])}
        if isinstance(feature, Nominal):  # A run stands for every set of so many levels.
            sets = {(len(term.bins), term.negated): term.cost for term in terms if term.tests_value}
            total = sum(
                math.comb(len(feature.codes), size) * math.exp(-cost) for (size, _), cost in sets.items()
            )
            shares.append(total + sum(math.exp(-term.cost) for term in terms if not term.tests_value))
        else:
            shares.append(sum(math.exp(-term.cost) for term in terms))
    assert np.allclose(shares, 1 / len(space.features))
    pairs = sum(a * b for a, b in combinations(shares, 2))
    pairs += sum(
        share**2 / 2
        for share, each in zip(shares, space.features, strict=True)
        if isinstance(each, Containing)
    )
    one, other = (space.term(index, space.menu.offers[index, 0]) for index in (0, 1))
    by_length = [
        math.exp(sum(term.cost for term in terms)) / space.tries(terms) for terms in [(one,), (one, other)]
    ]
    assert 0.9 < by_length[0] * sum(shares) + by_length[1] * pairs <= 1


def causes_of(data):
    return {
        "levels": data["version"].isin(["vb", "vf", "vh"]),
        "weekend nights": (data["at"].dt.day_of_week >= 5) & ~data["at"].dt.hour.between(6, 21),
        "a tag": data["tags"].map(lambda tags: "t2" in tags) & (data["system"] != "mac"),
        "a phrase": data["message"].str.contains("disk full"),
        "a range": data["memory"].between(430, 519),
    }


@pytest.fixture(scope="module")
def crashes():
    data, rng = log(1, 12_000), np.random.default_rng(1)
    for phrase in ("disk full", "disk slow", "queue full"):
        data["message"] = data["message"].mask(rng.random(len(data)) < 0.05, data["message"] + " " + phrase)
    return with_label(
        data, 1 - 0.98 * np.prod([1 - 0.5 * cause for cause in causes_of(data).values()], axis=0)
    )


def test_five_overlapping_causes_are_five_lines(crashes):
    rules = cm.contrast_sets(crashes, "label")
    assert sorted(texts(rules)) == [
        "430 <= memory < 520",
        "hour(at) in 22:00..05:59 and weekday(at) in Sat..Sun",
        "message contains 'disk full'",
        "tags contains 't2' and system != 'mac'",
        "version in ['vb', 'vf', 'vh']",
    ]
    assert rules.to_frame()["rows"].tolist() == rules.transform(crashes).sum().tolist()
    assert (
        cm.RuleSet.from_json(rules.to_json()) == rules == cm.contrast_sets(pl.from_pandas(crashes), "label")
    )


def test_rates_and_what_is_explained_are_those_of_a_logistic_model(crashes):
    rules, label = cm.contrast_sets(crashes, "label"), crashes["label"]
    frame, matches = rules.to_frame(), rules.transform(crashes).to_numpy()
    assert np.allclose(frame["rate"], [label[column].mean() for column in matches.T])
    assert np.allclose(frame["base_rate"], label.mean()) and (frame["rate"] > frame["base_rate"]).all()
    blank = log_loss(label, np.full(len(label), label.mean()))
    for lines in range(1, len(rules) + 1):
        chances = LogisticRegression(C=1e6).fit(matches[:, :lines], label).predict_proba(matches[:, :lines])
        assert frame["explained"][lines - 1] == pytest.approx(1 - log_loss(label, chances) / blank, abs=5e-4)
    assert f"{label.mean():.1%}" in repr(rules).splitlines()[2]


def test_plain_facts_come_alone_and_in_order():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((20_000, 4)) < 0.5, columns=["weak", "strong", "middling", "nothing"])
    data["echo"] = data["strong"] ^ (rng.random(20_000) < 0.1)
    data = with_label(
        data, stats.logistic.cdf(-3 + 0.5 * data["weak"] + 2 * data["strong"] - data["middling"])
    )
    rules = cm.contrast_sets(data, "label")
    assert texts(rules) == ["strong == True", "middling == False", "weak == True"]
    assert "echo == True" in texts(rules.folded(0))
    assert texts(cm.contrast_sets(data, "label", focus=False)) == [
        "strong == False",
        "middling == True",
        "weak == False",
    ]


def test_a_small_real_difference_is_reported():
    data = pd.DataFrame({"new": np.arange(100_000) % 2 == 0})
    assert len(cm.contrast_sets(with_label(data, 0.48 + 0.03 * data["new"]), "label")) == 1


def test_each_of_several_groups_gets_its_line():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"label": rng.choice(list("abcd"), 6000), "noise": rng.random(6000)})
    for group in "abc":
        data[f"sign_{group}"] = rng.random(6000) < np.where(data["label"] == group, 0.6, 0.1)
    frame = cm.contrast_sets(data, "label").to_frame()
    assert frame["group"].is_monotonic_increasing and frame["group"].value_counts().between(1, 3).all()
    firsts = frame.groupby("group")["rule"].first()
    assert firsts[:3].to_dict() == {each: f"sign_{each} == True" for each in "abc"} and "False" in firsts["d"]
    assert cm.contrast_sets(data, "label", top=4).to_frame()["rule"].tolist() == firsts.tolist()
    alone = cm.contrast_sets(data.assign(label=data["label"] == "a"), "label")
    assert list(cm.contrast_sets(data, "label", focus="a")) == list(alone)


@MINERS
def test_two_columns_that_matter_only_together_are_found_among_others_that_matter(mine):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.normal(size=(6000, 30))).add_prefix("x")
    pull = 3 * ((data["x7"] >= 0) ^ (data["x22"] >= 0)) + 0.3 * data.iloc[:, :6].sum(axis=1) - 2.5
    assert {"x7", "x22"} <= set(mine(with_label(data, stats.logistic.cdf(pull)), "label")[0].columns)


@MINERS
def test_a_leak_has_one_line_and_the_rest_are_told(mine):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"woman": rng.random(2000) < 0.4})
    data = with_label(data, 0.2 + 0.5 * data["woman"])
    data["boat"] = np.where(data["label"] ^ (rng.random(2000) < 0.01), rng.choice(list("ABCDEF"), 2000), None)
    rules = mine(data, "label")
    assert texts(rules)[0].endswith("boat is not missing") and texts(rules)[1:] == ["woman == True"]
    assert "leak" in " ".join(rules.notes)


@MINERS
@pytest.mark.parametrize("values", [pd.date_range("2024-01-01", periods=731), np.arange(731) * 0.37])
def test_a_clean_step_is_reported_where_it_is(mine, values):
    data = pd.DataFrame({"x": np.tile(values, 3), "label": np.tile(np.arange(731) >= 441, 3)})
    assert (mine(data, "label")[0].mask(data) == data["label"]).all()


def test_a_noisy_step_is_found_and_a_slope_gets_round_cuts():
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", "2025-12-31").repeat(100)})
    step = with_label(days, np.where(days["day"] >= "2025-03-17", 0.4, 0.1))
    assert texts(cm.contrast_sets(step, "label")) == ["day >= 2025-03-17"]
    slope = pd.DataFrame({"x": np.random.default_rng(0).uniform(0, 100, 3000)})
    rules = cm.contrast_sets(with_label(slope, slope["x"] / 150), "label")
    assert all(
        end % 5 == 0 for rule in rules for end in (rule.conditions[0].low, rule.conditions[0].high) if end
    )


@MINERS
def test_a_heavy_value_and_one_level_among_hundreds_are_named(mine):
    data = log(2, 8000)
    assert (
        texts(mine(with_label(data, np.where(data["code"] == 250, 0.8, 0.02)), "label"))[0] == "code == 250"
    )
    assert (
        texts(mine(with_label(data, np.where(data["device"] == "d7", 1, 0.003)), "label"))[0]
        == "device == 'd7'"
    )


@MINERS
@pytest.mark.parametrize("seed", range(5))
def test_a_threshold_never_stands_for_being_known(mine, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "pay": np.where(rng.random(8000) < 0.2, np.nan, rng.gamma(3, 50, 8000)),
            "owns": rng.random(8000) < 0.6,
        }
    )
    data = with_label(data, np.where(data["pay"].notna() & data["owns"], 0.7, 0.1), seed)
    assert texts(mine(data, "label"))[0] == "pay is not missing and owns == True"


@MINERS
def test_shuffled_labels_rarely_give_anything_with_every_kind_of_condition(mine):
    data = log(3, 500)
    results = [mine(with_label(data, 0.3, seed), "label") for seed in range(80)]
    assert sum(map(bool, results)) <= 7
    empty = next(rules for rules in results if not rules)
    assert any("best lead is not significant" in note for note in empty.notes)


@MINERS
def test_random_columns_stay_out(mine, adult):
    people, entered = adult[:3000].assign(label=adult["income"] == ">50K").drop(columns="income"), 0
    for rng in map(np.random.default_rng, range(20)):
        noise = {"r1": rng.random(3000), "r2": rng.choice(list("abcde"), 3000), "r3": rng.random(3000) < 0.5}
        entered += any(set(rule.columns) & set(noise) for rule in mine(people.assign(**noise), "label"))
    assert entered <= 1


def test_a_coarse_plain_rule_passes_where_the_full_correction_would_not():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((80, 8))).add_prefix("x").assign(treated=np.arange(80) < 40)
    data["label"] = np.isin(np.arange(80), [*range(26), *range(40, 50)])
    assert texts(cm.contrast_sets(data, "label")) == ["treated == True"]
    assert len(cm.contrast_sets(data, "label", keep="all")) == 0


def test_later_treatments_are_other_ways(crashes):
    data = crashes.drop(columns="label")
    ways = [data["system"] == "mac", data["code"] >= 400, data["version"].isin(["va", "vb"])]
    tables = [with_label(data, np.select(ways, [0.9, 0.8, 0.7], 0.02), seed) for seed in range(6)]
    lists = [best_true(each, "label", min_support=0.15) for each in tables]
    assert (
        sum(texts(each) == ["system == 'mac'", "code >= 400", "version in ['va', 'vb']"] for each in lists)
        >= 4
    )
    data, rules = tables[-1], lists[-1]
    reached = rules.transform(data).cummax(axis=1)[data["label"]].mean()
    assert np.allclose(rules.to_frame()["reached"], reached)


@pytest.mark.parametrize("seed", range(3))
def test_an_offer_that_works_only_at_some_ages_is_found_with_them(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"age": rng.integers(20, 80, 4000), "offer": rng.choice(["none", "coupon", "gift"], 4000)}
    )
    works = data["offer"] == np.where(data["age"] >= 50, "gift", "coupon")
    for mine in (cm.contrast_sets, best_true):
        rules = mine(with_label(data, np.where(works, 0.9, 0.05), seed), "label")
        assert sorted(texts(rules)) == ["age < 50 and offer == 'coupon'", "age >= 50 and offer == 'gift'"]


def test_a_far_stronger_segment_below_min_support_is_named():
    data = log(4, 6000)
    small = data["version"] == "vc"
    data = with_label(
        data, np.where(small & (data["system"] == "mac"), 0.95, 0.2 + 0.1 * (data["code"] < 250))
    )
    assert any(
        "smaller one: version == 'vc' and system == 'mac'" in note for note in best_true(data, "label").notes
    )


def test_search_exact_finds_three_columns_that_matter_only_together():
    data = pd.DataFrame(np.random.default_rng(0).random((2000, 25)) < 0.5).add_prefix("x")
    data["label"] = data["x3"] ^ data["x11"] ^ data["x20"]
    assert cm.contrast_sets(data, "label", search="exact")[0].columns == ("x3", "x11", "x20")


def test_intervals_hold_for_the_rule_that_was_chosen():
    """Every level has the same true support. Untested, the luckiest is reported."""
    covered = 0
    for rng in map(np.random.default_rng, range(60)):
        data = pd.DataFrame(
            {"shop": rng.choice(list("abcdefghijklmnopqrst"), 1000), "label": np.arange(1000) < 300}
        )
        rules = cm.contrast_sets(data, "label", alpha=None, keep="all", top=1)
        (line,) = rules.to_frame().to_dict("records")
        covered += line["low_True"] <= 1 / 20 <= line["high_True"]
    assert covered >= 57
    (again,) = rules.evaluate(data).to_frame().to_dict("records")
    plain = stats.binomtest(again["count_True"], 300).proportion_ci(method="wilson")
    assert np.allclose([again["low_True"], again["high_True"]], plain)


@MINERS
@pytest.mark.parametrize(
    "cells", [[0, 1], list("abcdefgh"), ["a quick brown fox", "the lazy dog sleeps", "an owl hunts at night"]]
)
def test_being_filled_is_found_whatever_the_cells_hold(mine, cells):
    for rng in map(np.random.default_rng, range(5)):
        filled = rng.random(3000) < 0.4
        data = pd.DataFrame({"x": pd.Series(rng.choice(cells, 3000)).where(filled)})
        assert texts(mine(data.assign(label=rng.random(3000) < np.where(filled, 0.6, 0.1)), "label")) == [
            "x is not missing"
        ]


@pytest.mark.parametrize("plant", ["step", "levels", "correlate"])
def test_a_flat_treatment_is_neither_sliced_nor_padded(plant):
    def is_plain(rng):
        x = rng.uniform(0, 100, 3000)
        data = {
            "step": pd.DataFrame({"x": x, "noise": rng.random(3000)}),
            "levels": pd.DataFrame({"x": np.array(list("abcdefghij"))[(x // 10).astype(int)]}),
            "correlate": pd.DataFrame({"x": x >= 30, "echo": (x >= 30) + rng.normal(size=3000)}),
        }[plant]
        rules = best_true(data.assign(label=rng.random(3000) < np.where(x >= 30, 0.6, 0.1)), "label")
        return (
            len(rules) == 1
            and rules[0].columns == ("x",)
            and (rules[0].mask(data) == (x >= 30)).mean() > 0.99
        )

    assert sum(map(is_plain, map(np.random.default_rng, range(12)))) >= 11


def test_causes_that_do_not_add_up_are_still_told_one_by_one(crashes):
    data = with_label(crashes, np.where(np.any(list(causes_of(crashes).values()), axis=0), 0.5, 0.02))
    frame = cm.contrast_sets(data, "label").to_frame()
    assert len(frame) == 5 and (frame["rate"] > 0.45).all()


def test_two_conditions_that_a_rare_failure_needs_are_one_line():
    def lines(rng):
        data = pd.DataFrame({"cold": rng.random(3000) < 0.3, "supplier": rng.choice(list("AB"), 3000)})
        failed = rng.random(3000) < np.where(data["cold"] & (data["supplier"] == "B"), 0.15, 0.004)
        return texts(cm.contrast_sets(data.assign(label=failed), "label"))

    assert [lines(np.random.default_rng(seed)) for seed in range(8)].count(
        ["cold == True and supplier == 'B'"]
    ) >= 7


def offers(seed=0, rows=200_000):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "plan": rng.choice(list("abcd"), rows),
            "age": rng.integers(18, 90, rows),
            "late": rng.random(rows) < 0.04,
        }
    )


@pytest.mark.parametrize("trifle", ["late", "age >= 87"])
def test_a_condition_or_bound_that_barely_helps_is_left_out_however_significant(trifle):
    data = offers()
    good, worse = data.eval("plan == 'a' and age >= 50"), data.eval(trifle)
    data = with_label(data, np.where(good, np.where(worse, 0.35, 0.5), 0.1))
    assert stats.fisher_exact(pd.crosstab(worse[good], data["label"][good])).pvalue < 1e-10
    assert texts(best_true(data, "label", min_support=0.35))[0] == "plan == 'a' and age >= 50"


def test_a_condition_that_removes_most_failures_stays():
    data = offers(rows=40_000)
    data = with_label(data, np.where(data["plan"] == "a", np.where(data["late"], 0.6, 0.995), 0.1))
    assert texts(best_true(data, "label"))[0] == "plan == 'a' and late == False"


@pytest.mark.parametrize("top", [4, 8, 12, 20])
def test_the_strongest_line_stays_first_when_later_lines_replace_it(top):
    adult = cm.datasets.load_adult().drop(columns="education-num")
    lines = cm.contrast_sets(adult, "education", groups=["Doctorate", "Bachelors"], top=top).to_frame()
    assert lines["adjusted_p"].argmin() == 0 and "Prof-specialty" in lines["rule"][0]
