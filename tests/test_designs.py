"""Counts, weights, units and adjusted columns in the miners."""

from functools import partial

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import contrastmine as cm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::contrastmine.DataWarning")
best_true = partial(cm.treatments, best=True, cv=None)
MINERS = pytest.mark.parametrize("mine", [cm.contrast_sets, best_true], ids=["contrasts", "treatments"])
KEEPS = pytest.mark.parametrize("keep", ["distinct", "all"])


def texts(rules):
    return [str(rule) for rule in rules]


@pytest.fixture(scope="module")
def berkeley():
    """Graduate admissions in 1973 (Bickel, Hammel and O'Connell, 1975)."""
    index = pd.MultiIndex.from_product(
        [list("ABCDEF"), ["male", "female"], [True, False]], names=["dept", "sex", "label"]
    )
    people = [
        512,
        313,
        89,
        19,
        353,
        207,
        17,
        8,
        120,
        205,
        202,
        391,
        138,
        279,
        131,
        244,
        53,
        138,
        94,
        299,
        22,
        351,
        24,
        317,
    ]
    return pd.DataFrame({"people": people}, index).reset_index()


@pytest.fixture(scope="module")
def counted(adult):
    people = adult[:6000].assign(label=adult["income"] == ">50K", hours=adult["hours-per-week"])
    return people.value_counts(["age", "sex", "occupation", "hours", "label"], dropna=False).reset_index(
        name="n"
    )


@KEEPS
@pytest.mark.parametrize(
    "mine",
    [
        partial(cm.contrast_sets, group="label"),
        partial(cm.contrast_sets, group="occupation", top=4),
        partial(cm.treatments, target="label", best=True, max_length=2, cv=3),
        partial(cm.treatments, target="hours", best="high", max_length=2, cv=3, adjust="sex"),
    ],
)
def test_counts_give_the_expanded_tables_result(counted, mine, keep):
    expanded = (
        counted.loc[counted.index.repeat(counted["n"])].drop(columns="n").sample(frac=1, random_state=0)
    )
    rules, expected = mine(counted, counts="n", keep=keep), mine(expanded, keep=keep)
    assert len(rules) > 0 and rules == expected and repr(rules) == repr(expected)
    assert rules.evaluate(counted) == expected.evaluate(expanded)


def test_a_billion_rows_in_a_table_of_counts(berkeley):
    rules = cm.contrast_sets(berkeley.assign(people=berkeley["people"] * 200_000), "label", counts="people")
    assert "351,000,000 rows" in repr(rules) and rules[0].columns == ("dept",)


@KEEPS
@MINERS
def test_holding_department_equal_clears_being_male(berkeley, mine, keep):
    mine = partial(mine, berkeley, "label", counts="people", columns=["sex"], keep=keep)
    assert "sex == 'male'" in texts(mine())
    assert len(mine(adjust="dept")) == 0


@MINERS
def test_what_holds_beyond_an_adjusted_number_is_found_and_its_shadow_is_not(mine):
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 20_000)
    data = pd.DataFrame(
        {"age": age, "grey": rng.random(20_000) < age / 90, "smokes": rng.random(20_000) < 1 - age / 100}
    )
    data["label"] = rng.random(20_000) < stats.logistic.cdf((age - 60) / 10 + 0.6 * data["smokes"])
    rules = mine(data, "label", adjust="age")
    assert texts(rules) == ["smokes == True"] and "holding age equal" in repr(rules)
    frame = rules.to_frame()
    rate, expected = data["label"][data["smokes"]].mean(), frame.filter(like="expected").iloc[0, 0]
    assert expected + 0.03 < rate < data["label"].mean()
    assert np.allclose(rules.evaluate(data).to_frame()["p_value"], frame["p_value"], rtol=1e-6, atol=0)


def survey(rng, rows=1500):
    data = pd.DataFrame(
        {
            "region": rng.choice(list("nesw"), rows),
            "age": rng.integers(18, 90, rows),
            "urban": rng.random(rows) < 0.5,
        }
    )
    return data.assign(w=rng.lognormal(0, 1.2, rows) * np.where(data["region"] == "n", 5, 1))


@KEEPS
def test_figures_are_weighted(keep):
    data = survey(rng := np.random.default_rng(0), 8000)
    data["label"], data["pay"] = (
        rng.random(8000) < 0.15 + 0.4 * data["urban"],
        rng.gamma(2, 10 + 20 * data["urban"]),
    )
    contrasts, advice = (
        cm.contrast_sets(data, "label", weights="w", keep=keep),
        cm.treatments(data, "pay", best="high", weights="w", keep=keep),
    )
    for rules, figure, column in [(contrasts, "rate", "label"), (advice, "mean", "pay")]:
        masks, frame = [rule.mask(data) for rule in rules], rules.to_frame()
        assert "urban" in rules[0].columns and frame["rows"].tolist() == [mask.sum() for mask in masks]
        assert np.allclose(
            frame[figure], [np.average(data[column][mask], weights=data["w"][mask]) for mask in masks]
        )
        assert np.allclose(
            cm.RuleSet.from_json(rules.to_json()).evaluate(data).to_frame()[figure], frame[figure]
        )
    yes = data[data["label"]]
    assert np.isclose(
        contrasts.to_frame()["support_True"][0], np.average(contrasts[0].mask(yes), weights=yes["w"])
    )


@MINERS
def test_equal_weights_change_no_line(mine, adult):
    people = adult[:3000].assign(label=adult["income"] == ">50K").drop(columns="income")
    weighted, plain = mine(people.assign(w=7.3), "label", weights="w"), mine(people, "label")
    assert list(weighted) == list(plain) and np.allclose(
        weighted.to_frame()["p_value"], plain.to_frame()["p_value"], atol=0
    )


@KEEPS
@MINERS
def test_shuffled_labels_rarely_give_anything_under_weights(mine, keep):
    def alarm(rng):
        return bool(
            mine(
                survey(rng).assign(label=rng.random(1500) < 0.2),
                "label",
                weights="w",
                keep=keep,
                max_length=2,
            )
        )

    assert sum(map(alarm, map(np.random.default_rng, range(40 if keep == "distinct" else 10)))) <= 2


def visits(rng, people, effect=0.0, constant=True):
    """Several rows for each person, in uneven numbers."""
    who = np.repeat(np.arange(people), rng.geometric(1 / 8, people))
    traits = pd.DataFrame(
        {
            "age": rng.integers(20, 80, people),
            "clinic": rng.choice(list("abcde"), people),
            "smokes": rng.random(people) < 0.4,
        }
    )
    chances = rng.beta(1, 2, people) * (1 - effect) + effect * traits["smokes"].to_numpy()
    data = traits.iloc[who].assign(patient=[f"p{each}" for each in who], dose=rng.random(len(who)))
    return data.assign(
        label=(rng.random(people) < chances)[who] if constant else rng.random(len(who)) < chances[who]
    )


@MINERS
@pytest.mark.parametrize("constant", [True, False])
@pytest.mark.parametrize("people", [50, 600])
def test_a_random_label_for_each_person_rarely_gives_anything(mine, people, constant):
    assert (
        sum(
            bool(mine(visits(np.random.default_rng(seed), people, 0, constant), "label"))
            for seed in range(30)
        )
        <= 2
    )


@KEEPS
@MINERS
def test_a_real_difference_between_people_is_found_with_their_number_as_evidence(mine, keep):
    data = visits(np.random.default_rng(0), 600, effect=0.4)
    by_person, by_row = (
        mine(data, "label", columns=["smokes", "dose"], max_length=1, keep=keep, unit=unit)
        for unit in ("auto", None)
    )
    assert by_person[0].columns == ("smokes",) and any(
        "'patient' was taken" in note for note in by_person.notes
    )
    one_each = mine(data.drop_duplicates("patient"), "label", columns=["smokes"], keep=keep)
    assert (
        by_row.to_frame()["p_value"][0]
        < one_each.to_frame()["p_value"][0]
        < by_person.to_frame()["p_value"][0]
    )


def test_intervals_and_folds_count_people():
    data = visits(np.random.default_rng(0), 600, effect=0.4)
    wide, narrow = (
        cm.contrast_sets(data, "label", columns=["smokes"], unit=unit)
        .to_frame()
        .eval("high_True - low_True")[0]
        for unit in ("patient", None)
    )
    assert wide > 2.5 * narrow
    tables = [visits(np.random.default_rng(seed), 80) for seed in range(4)]
    find = partial(cm.treatments, best=True, alpha=None, top=1, columns=["age", "clinic"])
    honest, fooled = (
        np.nanmean([find(noise, "label", unit=unit).to_frame()["cv_lift"][0] for noise in tables]) for unit in ("auto", None)
    )
    assert honest < 1.6 < fooled


def test_one_bad_device_among_thousands_is_a_finding():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"device_id": rng.integers(0, 3000, 90_000), "load": rng.random(90_000)})
    data["label"] = rng.random(90_000) < np.where(data["device_id"] == 1234, 0.9, 0.05)
    assert texts(cm.contrast_sets(data, "label")) == ["device_id == 1234"]
    assert len(cm.contrast_sets(data, "label", min_deviation=0.01)) == 0  # It has under 1% of the failures.


@MINERS
def test_polars_and_dask_agree_under_every_design_at_once(mine):
    data = visits(rng := np.random.default_rng(0), 800, effect=0.5, constant=False).reset_index(drop=True)
    data = data.assign(w=rng.uniform(1, 3, len(data)), n=rng.integers(0, 3, len(data)))
    mine = partial(mine, weights="w", counts="n", unit="patient", adjust=["clinic"])
    rules = mine(data, "label")
    assert rules[0].columns == ("smokes",) and mine(pl.from_pandas(data), "label") == rules
    with dask.config.set(scheduler="synchronous"):
        lazy = dd.from_pandas(data.sort_values("clinic", ignore_index=True), npartitions=3)
        assert mine(lazy, "label") == rules and rules.evaluate(lazy) == rules.evaluate(data)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"adjust": "dpet"}, "Did you mean 'dept'"),
        ({"adjust": "label"}, "already the target"),
        ({"adjust": ["dept", "sex"]}, "No column is left"),
        ({"focus": "maybe"}, "focus: column 'label' has no value"),
    ],
)
def test_bad_arguments(berkeley, settings, message):
    with pytest.raises(ValueError, match=message):
        cm.contrast_sets(berkeley, "label", counts="people", **settings)


@MINERS
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_the_shadow_of_several_adjusted_numbers_is_rarely_reported(mine, columns):
    def alarm(rng):
        data = pd.DataFrame(rng.normal(size=(2000, columns))).add_prefix("held")
        total, held = data.sum(axis=1), list(data)
        data = data.assign(
            shadow=total + 0.3 * rng.normal(size=2000), label=total + rng.normal(size=2000) > 0
        )
        return bool(mine(data, "label", adjust=held))

    assert sum(map(alarm, map(np.random.default_rng, range(20)))) <= 2


@MINERS
def test_weights_that_only_undo_the_sampling_of_a_group_cost_no_evidence(mine):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"exposed": rng.random(600) < 0.5})
    data["label"] = rng.random(600) < 0.2 + 0.35 * data["exposed"]
    assert texts(mine(data.assign(w=np.where(data["label"], 1, 100)), "label", weights="w")) == [
        "exposed == True"
    ]


@MINERS
def test_counts_past_the_limit_are_refused(berkeley, mine):
    with pytest.raises(ValueError, match="more than 2,000,000,000 rows"):
        mine(berkeley.assign(people=berkeley["people"] * 10**6), "label", counts="people")
