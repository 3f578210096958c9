"""`drivers`, and what every summary offers: `predict`, `breakdown`, `by_column` and profiles of groups."""

import itertools
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm

import contrastmine as cm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
CAUSES = ["district in ['B', 'E']", "floor >= 6 and lift == False", "garden == True"]
NOISES = {
    "normal": lambda rng, mean: rng.normal(mean, 1.5),
    "counts": lambda rng, mean: rng.poisson(mean),
    "long tail": lambda rng, mean: mean * rng.lognormal(0, 1, len(mean)),
    "mostly zero": lambda rng, mean: (rng.random(len(mean)) < mean / 30) * rng.gamma(3, 20, len(mean)),
    "negative": lambda rng, mean: -rng.gamma(4, mean),
    "true or false": lambda rng, mean: rng.random(len(mean)) < mean / 16,
}


def flats(rows=4000, noise="normal", seed=0):
    """`value` depends on the `CAUSES` alone."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "district": rng.choice(list("ABCDEFG"), rows),
            "floor": rng.integers(0, 10, rows),
            "lift": rng.random(rows) < 0.5,
            "garden": rng.random(rows) < 0.3,
            "area": np.where(rng.random(rows) < 0.1, np.nan, rng.gamma(6, 12, rows).round(1)),
            "agent": rng.choice(["north", "south", "online", None], rows),
        }
    )
    mean = 2.0 + causes_of(data).to_numpy() @ [4, 3, 2]
    return data.assign(value=NOISES[noise](rng, mean))


def causes_of(data):
    return pd.DataFrame({cause: data.eval(cause) for cause in CAUSES})


def with_constant(columns):
    return np.column_stack([columns, np.ones(len(columns))]).astype(float)


@pytest.mark.parametrize("rows", [600, 4000, 40_000])
def test_planted_drivers_are_the_lines_with_their_effects(rows):
    data = flats(rows)
    frame = cm.drivers(data, "value").to_frame().set_index("rule")
    assert sorted(frame.index) == CAUSES and frame.index[0] == CAUSES[0]
    lines, matches = frame.loc[CAUSES], causes_of(data)
    assert ((lines["effect_low"] < [4, 3, 2]) & (lines["effect_high"] > [4, 3, 2])).all()
    assert lines["rows"].tolist() == matches.sum().tolist()
    assert np.allclose(lines["mean"], [data["value"][matches[cause]].mean() for cause in CAUSES])
    assert np.allclose(lines["difference"], lines["mean"] - data["value"].mean())
    fits = [sm.OLS(data["value"], with_constant(matches[frame.index[:count]])).fit() for count in (1, 2, 3)]
    assert np.allclose(frame["explained"], [fit.rsquared for fit in fits], atol=2e-4)


@pytest.mark.parametrize("noise", NOISES)
def test_the_same_drivers_are_found_whatever_the_targets_distribution(noise):
    data = flats(12_000, noise)
    rules = cm.drivers(data, "value")
    assert len(rules) >= 3
    agreement = rules[:3].transform(data).to_numpy()[:, :, None] == causes_of(data).to_numpy()[:, None, :]
    assert (agreement.mean(axis=0).max(axis=0) > 0.9).all()
    assert all(set(rule.columns) <= {"district", "floor", "lift", "garden"} for rule in rules)


@pytest.mark.parametrize("noise", NOISES)
@pytest.mark.parametrize("rows", [80, 2000])
def test_a_shuffled_target_seldom_gives_a_line(noise, rows):
    data, rng = flats(rows, noise), np.random.default_rng(1)
    results = [cm.drivers(data.assign(value=rng.permutation(data["value"])), "value") for _ in range(20)]
    assert sum(map(bool, results)) <= 3
    empty = next(rules for rules in results if not rules)
    assert "Nothing was found" in empty.notes[0] and np.ptp(empty.predict(data)) == 0


@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e9), (-1, 0)])
def test_the_targets_scale_changes_only_the_figures(factor, offset):
    data = flats()
    plain, scaled = (
        cm.drivers(each, "value") for each in (data, data.eval(f"value = value * {factor} + {offset}"))
    )
    assert list(scaled) == list(plain)
    assert np.allclose(scaled.to_frame()["effect"] / factor, plain.to_frame()["effect"], rtol=1e-3)
    assert np.allclose((scaled.predict(data) - offset) / factor, plain.predict(data), atol=1e-3)


def test_one_wild_value_hides_nothing_and_is_named():
    data = flats()
    data.loc[17, "value"] = 9_999_999
    rules = cm.drivers(data, "value")
    assert sorted(rules.texts()) == CAUSES and any("far beyond the rest" in note for note in rules.notes)


@pytest.mark.parametrize("rows", [1500, 10_000])
@pytest.mark.parametrize("adjust", [[], ["agent"], ["agent", "district"]], ids=str)
@pytest.mark.parametrize(
    ("mine", "noise"),
    [(cm.drivers, "normal"), (cm.drivers, "true or false"), (cm.contrast_sets, "true or false")],
)
def test_predictions_are_those_of_a_regression_on_the_lines(mine, noise, adjust, rows):
    data, fresh = flats(rows, noise), flats(500, noise, seed=1).drop(columns="value")
    rules = mine(data, "value", adjust=adjust or None)

    def inputs(table):
        held = [pd.get_dummies(table[name].fillna("none"), drop_first=True) for name in adjust]
        return with_constant(np.column_stack([rules.transform(table), *held]))

    family = sm.families.Gaussian() if noise == "normal" else sm.families.Binomial()
    fit = sm.GLM(data["value"].to_numpy(float), inputs(data), family).fit()
    assert len(rules) and np.allclose(rules.predict(fresh), fit.predict(inputs(fresh)), atol=0.005)


def test_predictions_follow_the_curve_of_a_held_number():
    data, fresh = flats(8000), flats(1000, seed=1).dropna(subset="area")
    data["value"] += 3 * np.log(data["area"]).fillna(0)
    expected = 2 + causes_of(fresh).to_numpy() @ [4, 3, 2] + 3 * np.log(fresh["area"])
    rules = cm.drivers(data, "value", adjust=["area"])
    assert abs(rules.predict(fresh) - expected).mean() < 0.1
    unknown = data[data["area"].isna()]
    assert rules.predict(unknown).mean() == pytest.approx(unknown["value"].mean(), abs=0.01)


def test_a_new_level_matches_no_line_and_is_held_at_the_average():
    data = flats()
    data["value"] += 5 * (data["agent"] == "online")
    rules = cm.drivers(data, "value", adjust=["agent"])
    assert np.array_equal(rules.predict(data.assign(district="Z")), rules.predict(data.assign(district="A")))
    assert rules.predict(data.assign(agent="west")).mean() == pytest.approx(data["value"].mean(), abs=1e-3)


@pytest.mark.parametrize("adjust", [None, ["agent"], ["agent", "area"]], ids=str)
@pytest.mark.parametrize(("mine", "noise"), [(cm.drivers, "counts"), (cm.contrast_sets, "true or false")])
def test_a_saved_summary_predicts_and_prints_the_same(mine, noise, adjust):
    data, fresh = flats(noise=noise), flats(700, noise, seed=1)
    rules = mine(data, "value", adjust=adjust)
    for copy in (cm.RuleSet.from_json(rules.to_json()), pickle.loads(pickle.dumps(rules))):
        assert len(copy) and copy == rules and repr(copy) == repr(rules)
        assert np.array_equal(copy.predict(fresh), rules.predict(fresh))
        assert copy.evaluate(fresh) == rules.evaluate(fresh)
        pd.testing.assert_frame_equal(copy.by_column, rules.by_column)
        pd.testing.assert_series_equal(copy.overall, rules.overall)


@pytest.mark.parametrize("by", ["district", "floor", "lift", "agent"])
@pytest.mark.parametrize(
    ("mine", "noise", "figure"), [(cm.drivers, "normal", "mean"), (cm.contrast_sets, "true or false", "rate")]
)
def test_a_breakdown_by_levels_is_a_groupby(mine, noise, figure, by):
    data = flats(2500, noise)
    frame = mine(data, "value").breakdown(data, by).to_frame()
    groups = data.groupby(by, dropna=False)["value"]
    assert frame["rows"].tolist() == groups.size().tolist() and np.allclose(frame[figure], groups.mean())
    rest = (data["value"].sum() - groups.sum()) / (len(data) - groups.size())
    assert np.allclose(frame["effect"], groups.mean() - rest, atol=2e-3)


def test_a_breakdown_by_a_number_puts_each_row_in_one_bin():
    data = flats()
    parts = cm.drivers(data, "value").breakdown(data, "area")
    matches = parts.transform(data).to_numpy()
    assert (matches.sum(axis=1) == 1).all() and parts.texts()[-1] == "area is missing"
    assert np.allclose(parts.to_frame()["mean"], data.groupby(matches.argmax(axis=1))["value"].mean())
    assert np.allclose(matches[:, :-1].mean(axis=0), 0.18, atol=0.06)


def test_a_breakdown_of_other_rows_has_their_levels_and_keeps_to_given():
    rules, fresh = cm.drivers(flats(), "value", given="floor >= 2"), flats(900, seed=1)
    fresh["district"] = fresh["district"].replace({"A": "Z"})
    parts, expected = (
        rules.breakdown(fresh, "district"),
        fresh.query("floor >= 2").groupby("district")["value"],
    )
    assert list(parts.texts()) == [f"district == {level!r}" for level in "BCDEFGZ"]
    assert np.allclose(parts.to_frame()["mean"], expected.mean())
    with pytest.raises(ValueError, match="by another column"):
        rules.breakdown(fresh, "value")


@pytest.mark.parametrize("rows", [1000, 10_000])
def test_by_column_ranks_columns_by_the_variance_that_they_explain(rows):
    data = flats(rows)
    data["patio"] = data["garden"] ^ (np.random.default_rng(1).random(rows) < 0.03)
    rules = cm.drivers(data, "value")
    columns = rules.by_column
    assert set(columns.index) == set(data) - {"value"} and columns["explained"].is_monotonic_decreasing
    for name in ("district", "floor", "lift", "garden", "patio"):
        fit = sm.OLS(data["value"], with_constant(pd.get_dummies(data[name], drop_first=True))).fit()
        assert columns["explained"][name] == pytest.approx(fit.rsquared_adj, abs=2e-4)
    assert [str(columns["rule"][name]) for name in ("district", "lift", "patio")] == CAUSES
    assert columns.loc[["area", "agent"], ["line", "rule"]].isna().all(axis=None)


def segments(groups, rows, seed=0):
    """Each group has a habit of its own."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"segment": rng.choice(groups, rows), "idle": rng.normal(size=rows)})
    for group in groups:
        data[f"habit_{group}"] = rng.random(rows) < np.where(data["segment"] == group, 0.7, 0.1)
    return data


@pytest.mark.parametrize(
    "groups", [["new", "loyal", "lapsed"], ["3", "1", "4", "2"], list("abcdefg")], ids=str
)
@pytest.mark.parametrize("rows", [900, 6000])
def test_each_groups_profile_starts_with_its_own_habit(groups, rows):
    data = segments(groups, rows)
    rules = cm.contrast_sets(data, "segment")
    frame = rules.to_frame()
    firsts = frame.groupby("group")["rule"].first().to_dict()
    assert firsts == {group: f"habit_{group} == True" for group in groups}
    assert "idle" not in {name for rule in rules for name in rule.columns} and (frame["effect"] > 0).all()
    rates = [
        (data["segment"][rule.mask(data)] == group).mean()
        for rule, group in zip(rules, frame["group"], strict=True)
    ]
    assert np.allclose(frame["rate"], rates)
    assert cm.RuleSet.from_json(rules.to_json()) == rules == pickle.loads(pickle.dumps(rules))


@pytest.mark.parametrize("focus", ["new", "loyal", "lapsed"])
def test_a_focus_is_that_group_against_the_rest(focus):
    data = segments(["new", "loyal", "lapsed"], 3000)
    focused = cm.contrast_sets(data, "segment", focus=focus)
    alone = cm.contrast_sets(data.assign(segment=data["segment"] == focus), "segment", focus=True)
    assert list(focused) == list(alone) and focused.texts()[0] == f"habit_{focus} == True"
    assert np.allclose(focused.to_frame()["effect"], alone.to_frame()["effect"])
    assert np.allclose(focused.predict(data), alone.predict(data))


def test_counts_give_the_expanded_table():
    data = flats(1000).assign(times=np.random.default_rng(1).integers(1, 4, 1000))
    expanded = data.loc[data.index.repeat(data["times"])].drop(columns="times")
    settings = {"unit": None, "exclude": ["area"]}
    counted, plain = (
        cm.drivers(data, "value", counts="times", **settings),
        cm.drivers(expanded, "value", **settings),
    )
    pd.testing.assert_frame_equal(counted.to_frame(), plain.to_frame(), rtol=1e-4)


@pytest.mark.parametrize(
    ("noise", "settings"),
    [
        ("normal", {}),
        ("true or false", {"adjust": ["agent"]}),
        ("counts", {"adjust": ["area"], "given": "floor >= 1"}),
        ("normal", {"unit": "block", "weights": "weight"}),
    ],
    ids=str,
)
def test_polars_and_dask_agree_with_pandas(noise, settings):
    data = flats(3000, noise).assign(block=np.arange(3000) // 6, weight=1 + np.arange(3000) % 3)
    rules, polars = cm.drivers(data, "value", **settings), pl.from_pandas(data)
    shuffled = dd.from_pandas(data.sample(frac=1, random_state=0).reset_index(drop=True), 3)
    assert len(rules) and rules == cm.drivers(polars, "value", n_jobs=1, **settings)
    assert rules == cm.drivers(shuffled, "value", **settings)
    for other in (polars, dd.from_pandas(data, 3)):
        assert np.array_equal(rules.predict(other), rules.predict(data))
        assert rules.breakdown(other, "district") == rules.breakdown(data, "district")


@pytest.mark.parametrize("failures", [60, 200, 600])
@pytest.mark.parametrize("seed", range(3))
def test_a_cause_of_two_conditions_is_one_line(failures, seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"cold": rng.random(60_000) < 0.25, "maker": rng.choice(list("ABC"), 60_000)})
    data["failed"] = rng.random(60_000) < np.where(data["cold"] & (data["maker"] == "B"), 0.15, 0.001)
    data = pd.concat([data[data["failed"]][:failures], data[~data["failed"]][:2000]])
    (line,) = cm.contrast_sets(data, "failed")
    assert set(line.columns) == {"cold", "maker"}


def test_by_column_names_no_line_for_a_column_that_none_accounts_for():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((4000, 2)) < 0.5, columns=["strong", "weak"])
    data["echo"] = data["strong"] ^ (rng.random(4000) < 0.2)
    data["y"] = rng.normal(3 * data["strong"] + data["weak"])
    lines = cm.drivers(data, "y", top=1).by_column["line"]
    assert lines["echo"] == 0
    assert pd.isna(lines["weak"])


@pytest.mark.parametrize("seed", range(4))
def test_a_threshold_names_its_smaller_side(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {"miles": rng.lognormal(1, 0.4, 10_000).round(2), "hour": rng.uniform(11, 21, 10_000)}
    )
    minutes = rng.normal(data["miles"] ** 2 / 3 + 3 * np.sin(data["hour"] / 2))
    lines = cm.drivers(data.assign(minutes=minutes), "minutes").to_frame()
    thresholds = lines[lines["rule"].str.count("[<>]") == 1]
    assert len(thresholds) >= 4 and (thresholds["rows"] < 5500).all()


@pytest.mark.parametrize("seed", range(5))
def test_sets_of_levels_are_nested_or_apart(seed):
    rng = np.random.default_rng(seed)
    level = rng.choice(6, 6000, p=rng.dirichlet(np.full(6, 2)))
    data = pd.DataFrame({"kind": np.array(list("abcdef"))[level]})
    rules = cm.drivers(data.assign(y=rng.normal(rng.normal(0, 2, 6)[level])), "y")
    masks = [rule.mask(data) for rule in rules]
    assert len(masks) > 1
    for one, other in itertools.combinations(masks, 2):
        assert len(set(zip(one, other, strict=True))) < 4


def test_no_line_is_told_twice_beside_a_leak():
    rng = np.random.default_rng(0)
    route = rng.integers(0, 90, 9000)
    origin = rng.integers(0, 3, 90)[route]
    carrier = np.where(rng.random(9000) < 0.7, origin, rng.integers(0, 3, 9000))
    columns = {"route": route, "origin": origin, "carrier": carrier}
    data = pd.DataFrame(columns).map("c{}".format)
    rules = cm.contrast_sets(data, "origin", unit=None)
    assert any("leak" in note for note in rules.notes)
    assert not rules.to_frame().duplicated(["group", "rule"]).any()
