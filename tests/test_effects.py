"""Effects and their intervals against statsmodels, holding columns equal, and the scan against brute force."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special

import contrastmine as cm
from contrastmine.core.survey.table import read_table
from contrastmine.mining.summary.beam import ROOT, Candidate, Scanner
from contrastmine.mining.summary.features import features_of
from contrastmine.mining.summary.rows import Response, Rows
from contrastmine.mining.summary.scan import AS_OTHER_PARENT, AS_PARENT, Standard, Sums
from contrastmine.mining.summary.space import Space
from contrastmine.mining.table.divisions import divide_columns

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SIZES = pytest.mark.parametrize("rows", [800, 3000, 12_000])
HELD = pytest.mark.parametrize(
    "adjust", [[], ["site"], ["site", "shift"], ["tenure"], ["site", "tenure"]], ids=str
)
SEARCHED = ["plan", "remote", "idle"]


def staff(rows, seed=0):
    """Two causes. One of them is confounded with the site, the shift and the tenure."""
    rng = np.random.default_rng(seed)
    site, shift, tenure = rng.integers(0, 5, rows), rng.integers(0, 3, rows), rng.integers(0, 40, rows)
    background = 0.3 * (site - 2) + 0.4 * (shift - 1) + (tenure - 20) / 25
    data = pd.DataFrame(
        {
            "site": np.array(list("VWXYZ"))[site],
            "shift": np.array(["early", "late", "night"])[shift],
            "tenure": tenure,
            "plan": rng.choice(list("abcd"), rows),
            "remote": rng.logistic(background) > 0.5,
            "idle": rng.random(rows) < 0.5,
        }
    )
    pull = background + 1.2 * data["remote"] + 1.5 * (data["plan"] == "b") - 1.2
    return data.assign(score=rng.normal(20 + 3 * pull, 3), left=rng.logistic(pull) > 0)


def regressors(lines, data, adjust=()):
    """The `lines` come first. Held levels get an effect each, and held numbers a slope."""
    held = [pd.get_dummies(data[[name]], drop_first=True) for name in adjust]
    return np.column_stack([lines, *held, np.ones(len(data))]).astype(float)


def half_widths(frame):
    return ((frame["effect_high"] - frame["effect_low"]) / 2).to_numpy()


def assert_agrees(frame, effects, errors, is_exact=True, leeway=0.1):
    """A held number gets a curve where the oracle has a slope, so their effects are only close."""
    assert (abs(frame["effect"].to_numpy() - effects) <= errors * (0.03 if is_exact else 0.5)).all()
    assert half_widths(frame) == pytest.approx(1.96 * errors, rel=leeway)


@SIZES
@HELD
def test_the_effects_on_a_number_are_those_of_least_squares(rows, adjust):
    data = staff(rows)
    rules = cm.drivers(data, "score", columns=SEARCHED, adjust=adjust or None)
    assert sorted(rules.texts()) == ["plan == 'b'", "remote == True"]
    fit = sm.OLS(data["score"].to_numpy(), regressors(rules.transform(data), data, adjust)).fit()
    chosen, measured = rules.to_frame(), rules.evaluate(data).to_frame()
    assert_agrees(measured, fit.params[:2], fit.bse[:2], "tenure" not in adjust)
    assert np.allclose(chosen["effect"], measured["effect"], rtol=1e-3)
    assert (half_widths(chosen) > half_widths(measured)).all()


def effects_on_the_matching_rows(fit, lines):
    """For each line, the mean rise in the chance of its own rows; and the errors, by the delta method."""
    effects, errors = [], []
    for line in range(lines):
        inside = fit.model.exog[fit.model.exog[:, line] == 1]
        outside = inside * (np.arange(inside.shape[1]) != line)
        high, low = fit.predict(inside), fit.predict(outside)
        gradient = ((high * (1 - high)) @ inside - (low * (1 - low)) @ outside) / len(inside)
        effects.append((high - low).mean())
        errors.append(np.sqrt(gradient @ fit.cov_params() @ gradient))
    return np.array(effects), np.array(errors)


@SIZES
@HELD
@pytest.mark.parametrize(
    "mine", [partial(cm.contrast_sets, focus=True), cm.drivers], ids=["groups", "drivers"]
)
def test_the_effects_on_a_rate_are_those_of_a_logistic_regression(mine, rows, adjust):
    data = staff(rows, seed=1)
    rules = mine(data, "left", columns=SEARCHED, adjust=adjust or None)
    assert sorted(rules.texts()) == ["plan == 'b'", "remote == True"]
    fit = sm.Logit(data["left"].to_numpy(float), regressors(rules.transform(data), data, adjust)).fit(disp=0)
    effects, errors = effects_on_the_matching_rows(fit, 2)
    assert_agrees(rules.evaluate(data).to_frame(), effects, errors, "tenure" not in adjust, leeway=0.15)


@pytest.mark.parametrize(("teams", "size"), [(150, 20), (400, 6), (1500, 3)])
@pytest.mark.parametrize("target", ["score", "left"])
def test_intervals_by_unit_are_the_cluster_robust_ones(teams, size, target):
    rng, team = np.random.default_rng(teams), np.arange(teams).repeat(size)
    data = pd.DataFrame(
        {"team": team, "coached": (rng.random(teams) < 0.4)[team], "senior": rng.random(len(team)) < 0.4}
    )
    pull = 1.5 * data["coached"] + data["senior"] + rng.normal(-1.5, 1.2, teams)[team]
    data[target] = rng.normal(pull) if target == "score" else rng.logistic(pull) > 0
    rules = cm.drivers(data, target, unit="team")
    assert sorted(rules.texts()) == ["coached == True", "senior == True"]
    outcome, inputs = data[target].to_numpy(float), regressors(rules.transform(data), data)
    by_team = {"cov_type": "cluster", "cov_kwds": {"groups": team}}
    if target == "score":
        fit = sm.OLS(outcome, inputs).fit(**by_team)
        effects, errors = fit.params[:2], fit.bse[:2]
    else:
        effects, errors = effects_on_the_matching_rows(sm.Logit(outcome, inputs).fit(disp=0, **by_team), 2)
    frame, coached = rules.evaluate(data).to_frame(), list(rules.texts()).index("coached == True")
    assert np.allclose(frame["effect"], effects, rtol=0.01)
    assert half_widths(frame)[coached] == pytest.approx(1.96 * errors[coached], rel=0.15)
    assert (half_widths(frame) > 0.95 * 1.96 * errors).all()


def trial(rows, seed=0):
    data = staff(rows, seed).drop(columns=["left", "remote"])
    treated = np.random.default_rng(seed + 1).random(rows) < 0.4
    return data.assign(treated=treated, score=data["score"] + 1.5 * treated)


@SIZES
@HELD
def test_the_effect_of_a_trial_is_that_of_an_analysis_of_covariance(rows, adjust):
    data = trial(rows)
    rules = cm.changes(data, "score", "treated", columns=["idle"], adjust=adjust or None)
    fit = sm.OLS(data["score"].to_numpy(), regressors(data["treated"], data, adjust)).fit(cov_type="HC2")
    assert len(rules) == 0
    assert_agrees(pd.DataFrame([rules.overall]), fit.params[:1], fit.bse[:1], "tenure" not in adjust)
    assert rules.overall["change"] == pytest.approx(np.diff(data.groupby("treated")["score"].mean())[0])


@pytest.mark.parametrize("rows", [3000, 12_000])
@pytest.mark.parametrize("adjust", [[], ["site", "shift"]], ids=str)
def test_a_segments_effect_in_a_trial_is_its_interaction_with_the_arm(rows, adjust):
    data = trial(rows, seed=2)
    segment = data["plan"] == "c"
    data["score"] += 4 * (segment & data["treated"])
    data["score"] -= 4.5 * (data["plan"] == "b")  # So that no other level differs.
    rules = cm.changes(data, "score", "treated", columns=["plan", "idle"], adjust=adjust or None)
    assert list(rules.texts()) == ["plan == 'c'"]
    lines = np.column_stack([segment & data["treated"], segment, data["treated"]])
    fit = sm.OLS(data["score"].to_numpy(), regressors(lines, data, adjust)).fit(cov_type="HC2")
    assert_agrees(rules.evaluate(data).to_frame(), fit.params[:1], fit.bse[:1])


@pytest.mark.parametrize("rows", [60, 1000])
@pytest.mark.parametrize(
    ("mine", "target"), [(cm.drivers, "score"), (cm.drivers, "left"), (cm.contrast_sets, "left")]
)
def test_an_interval_leaves_out_zero_exactly_when_the_line_is_significant(mine, target, rows):
    frames = []
    for seed in range(2):
        data = staff(rows, seed)
        rules = mine(data, target, columns=[*SEARCHED, "site", "shift"], alpha=None, top=5)
        parts = [rules.breakdown(data, by).to_frame() for by in ("site", "plan")]
        frames += [rules.to_frame().eval("p = adjusted_p"), *(each.eval("p = p_value") for each in parts)]
    lines = pd.concat(frames).dropna(subset="effect")
    is_clear = (lines["effect_low"] > 0) | (lines["effect_high"] < 0)
    assert is_clear.any() and not is_clear.all()
    assert is_clear.tolist() == (lines["p"] < 0.05).tolist()
    assert lines["effect"].between(lines["effect_low"], lines["effect_high"]).all()


@pytest.mark.parametrize("share", [0.1, 0.3, 0.6, 0.85])
@pytest.mark.parametrize(
    "mine",
    [cm.drivers, partial(cm.treatments, best="high", min_support=0.05, cv=None)],
    ids=["drivers", "treatments"],
)
def test_an_effect_does_not_depend_on_the_share_that_is_treated(mine, share):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"dosed": rng.random(3000) < share, "ward": rng.choice(list("pqrs"), 3000)})
    data["level"] = rng.normal(6 * data["dosed"] + 2 * (data["ward"] == "q"))
    line = mine(data, "level", adjust=["ward"]).to_frame().iloc[0]
    fit = sm.OLS(data["level"].to_numpy(), regressors(data["dosed"], data, ["ward"])).fit()
    assert line["effect"] == pytest.approx(fit.params[0] * (1 if "True" in line["rule"] else -1), rel=1e-3)


@pytest.mark.parametrize(("people", "years"), [(200, 10), (1200, 3)])
def test_holding_the_unit_equal_gives_the_within_estimate(people, years):
    rng, person = np.random.default_rng(0), np.arange(people).repeat(years)
    talent = rng.normal(size=people)[person]
    data = pd.DataFrame({"k": person * 3 + 11, "trained": rng.logistic(talent) > 0.5})
    data["pay"] = rng.normal(talent + 0.2 * data["trained"], 0.3)
    within = data[["trained", "pay"]].astype(float).groupby(person).transform(lambda each: each - each.mean())
    fit = sm.OLS(within["pay"], within["trained"]).fit(cov_type="cluster", cov_kwds={"groups": person})
    rules = cm.drivers(data, "pay", adjust=["k"], unit="k")
    assert_agrees(rules.evaluate(data).to_frame(), fit.params.to_numpy(), fit.bse.to_numpy(), leeway=0.15)


SHAPES = {
    "straight": lambda a, b: (a, b, a + b),
    "skewed": lambda a, b: (np.exp(9 + a), np.exp(1.5 * b), a + b),
    "bent": lambda a, b: (np.round(45 + 12 * a), b, a**2 + b - 1),
    "saturating": lambda a, b: (special.expit(a), b**3, np.tanh(2 * a) + b),
}


@pytest.mark.parametrize(("shape", "rows"), list(zip(SHAPES, [600, 3000, 6000, 1500], strict=True)))
@pytest.mark.parametrize("mine", [cm.drivers, cm.contrast_sets], ids=["drivers", "groups"])
def test_two_held_numbers_let_no_idle_column_through(mine, shape, rows):
    def table(seed):
        rng = np.random.default_rng(seed)
        first, second, pull = SHAPES[shape](*rng.normal(size=(2, rows)))
        outcome = rng.normal(pull) if mine is cm.drivers else rng.logistic(pull) > 0
        echoes = {"member": rng.logistic(2 * pull) > 0, "rating": rng.normal(pull)}
        return pd.DataFrame({"u": first, "v": second, **echoes, "outcome": outcome})

    assert len(mine(table(0), "outcome", exclude=["u", "v"])) > 0
    assert sum(len(mine(table(seed), "outcome", adjust=["u", "v"])) > 0 for seed in range(10)) <= 2


def mixed_columns(rng, rows):
    return pd.DataFrame(
        {
            "flag": rng.random(rows) < 0.3,
            "level": rng.choice([*"abcdefg", None], rows),
            "amount": np.where(rng.random(rows) < 0.15, np.nan, rng.integers(0, 14, rows)),
            "size": rng.integers(0, 9, rows),
            "label": True,
        }
    )


def plain_gain(residuals, inside, among, dispersion):
    """The squared z of the difference in means, with its sign; by the pooled variance or the sides' own, if larger."""
    one, other = residuals[inside], residuals[among & ~inside]
    if not len(one) or not len(other):
        return 0.0
    pooled = dispersion * (1 / len(one) + 1 / len(other))
    difference = one.mean() - other.mean()
    return difference * abs(difference) / max(pooled, one.var() / len(one) + other.var() / len(other))


@pytest.mark.parametrize("rows", [63, 64, 65, 500, 3000])
@pytest.mark.parametrize(("cost_share", "price"), [(0.0, 0.0), (1.0, 2.0)], ids=["free", "priced"])
def test_the_scan_finds_the_best_condition_of_each_column(rows, cost_share, price):
    rng = np.random.default_rng(rows)
    data = mixed_columns(rng, rows)
    pull = (
        2 * data["level"].isin(["b", "e"])
        - 2 * data["amount"].between(4, 8)
        + data["flag"] * data["size"] / 2
    )
    residuals = rng.normal(pull - pull.mean())
    table = read_table(data, "label")
    space = Space(features_of(table, divide_columns(table, "auto")[0], 1)[0], 2)
    count, dispersion, fewest = len(space.features), residuals.var(), 4
    whole = Sums(residuals.sum(), float(rows), residuals @ residuals, float(rows))
    standard = Standard(
        whole, dispersion, 1.0, False, np.full(count, cost_share), np.full(count, price), float(fewest), True
    )
    observed = Rows.of(table.sheets, space.features).observing(lambda sheet: Response(residuals))
    scanner = Scanner(space, observed, np.array([[1.0, 0, 1, 1]]), standard, np.ones(count, bool))
    parents = [ROOT, *(Candidate(0.0, (term,)) for term in space.coarse[:5])]
    children, everything = scanner.children(parents), np.ones(rows, bool)

    def matches(term):
        return np.asarray(space.features[term.feature].condition(term).mask(data))

    def best_net_gains(parent, order, feature):
        """Of the conditions that raise the outcome, and of those that lower it."""
        best, above = {True: -np.inf, False: -np.inf}, matches(parent[0]) if parent else everything
        is_known = data[space.features[feature].column.name].notna().to_numpy()
        for span in range(*space.menu.offers[feature]):
            term = space.term(feature, span, order)
            inside, among = above & matches(term), above & (is_known | (not term.tests_value))
            within = plain_gain(residuals, inside, among, dispersion)
            gain = plain_gain(residuals, inside, everything, dispersion) if parent else within
            pays = not parent or abs(within) >= price + 2 * cost_share * term.cost
            if inside.sum() >= fewest and gain * within > 0 and pays:
                cost = cost_share * sum(each.cost for each in (*parent, term))
                best[gain > 0] = max(best[gain > 0], abs(gain) - 2 * cost)
        return best[True], best[False]

    assert np.isfinite(children.merits).any()
    for place, parent in enumerate(each.terms for each in parents):
        for feature in range(count):
            is_used = any(space.owners[term.feature] == space.owners[feature] for term in parent)
            expected = [-np.inf] * 2 if is_used else best_net_gains(parent, children.orders[place], feature)
            found = children.merits[[AS_PARENT, AS_OTHER_PARENT], place, feature]
            assert found == pytest.approx(np.array(expected), rel=1e-5, abs=1e-5)


@pytest.mark.parametrize("rows", [1, 64, 129, 2000])
@pytest.mark.parametrize("columns", [1, 64, 70])
def test_sums_by_bin_are_those_of_pandas(rows, columns):
    rng = np.random.default_rng(rows + columns)
    data = pd.DataFrame(rng.choice(list("abc"), (rows + 30, columns))).add_prefix("c")
    totals, exposures = (
        rng.integers(-9, 10, len(data)).astype(float),
        rng.integers(1, 5, len(data)).astype(float),
    )
    table = read_table(data.assign(label=True), "label")
    space = Space(features_of(table, divide_columns(table, "auto")[0], 1)[0], 2)
    observed = Rows.of(table.sheets, space.features).observing(lambda sheet: Response(totals, exposures))
    residuals = totals - 2 * exposures
    figures = pd.DataFrame(np.column_stack([residuals, 3 * exposures, residuals**2, np.ones(len(data))]))
    (sums,) = observed.by_bin([()], np.array([[1.0, -2, 3, 1]]))
    assert len(space.features) == columns and np.array_equal(sums[-1], figures.sum())
    for own, feature in zip(np.split(sums[:-1], space.menu.starts[1:-1]), space.features, strict=True):
        expected = figures.groupby(data[feature.column.name]).sum()
        assert sorted(own[own[:, -1] > 0].tolist()) == sorted(expected.to_numpy().tolist())
