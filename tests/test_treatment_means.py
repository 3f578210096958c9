"""Treatments test the mean that they report, whatever the shape of the scores."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import contrastmine as cm
from contrastmine.mining.search.mean_test import MeanTest

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SHAPES = [
    (45, 4950, 5),
    (5, 4950, 45),
    (4900, 90, 10),
    (10, 90, 4900),
    (300, 300, 300),
    (20, 20, 2900, 40, 20),
]
SCORES = {
    "doubling": lambda classes: 2.0 ** np.arange(classes),
    "even": lambda classes: np.arange(classes) * 1.0,
    "one far above": lambda classes: np.append(np.arange(classes - 1), 1000),
    "one far below": lambda classes: np.append(-1000, np.arange(classes - 1)),
}


@pytest.mark.parametrize("scoring", SCORES)
@pytest.mark.parametrize("sizes", SHAPES, ids=str)
def test_p_values_are_valid_far_into_the_tail(sizes, scoring):
    scores, rng = SCORES[scoring](len(sizes)), np.random.default_rng(0)
    test = MeanTest((scores - scores.min()) / np.ptp(scores), np.zeros(len(sizes)))
    for rows in (3, 25, sum(sizes) // 5, sum(sizes) * 9 // 10):
        tables, times = np.unique(
            rng.multivariate_hypergeometric(sizes, rows, 20_000), axis=0, return_counts=True
        )
        p_values = test.p_values(tables, np.array([sizes]))
        for level in (0.05, 0.005, 0.0005):
            assert times[p_values <= level].sum() <= 20_000 * level + 4 * (20_000 * level) ** 0.5, (
                rows,
                level,
            )


def test_p_values_are_not_wasteful():
    sizes, rng = np.array([300, 400, 200, 100]), np.random.default_rng(0)
    test = MeanTest(np.array([0, 1, 3, 7]) / 7, np.zeros(4))
    assert (
        0.035
        < (test.p_values(rng.multivariate_hypergeometric(sizes, 200, 5000), sizes[None]) <= 0.05).mean()
        < 0.06
    )


@pytest.mark.parametrize("keep", ["distinct", "all"])
@pytest.mark.parametrize("sizes", SHAPES[:2], ids=str)
def test_noise_rarely_gives_a_treatment_with_rare_classes(sizes, keep):
    def alarm(rng):
        data = pd.DataFrame(
            {"site": pd.Categorical(rng.integers(0, 150, 5000)), "rating": np.repeat([1, 2, 3], sizes)}
        )
        return bool(cm.treatments(data, "rating", order=[1, 2, 3], keep=keep, cv=None))

    assert sum(map(alarm, map(np.random.default_rng, range(40)))) <= 4


@pytest.mark.parametrize("best", ["high", "low"])
@pytest.mark.parametrize("wild_share", [0.1, 0.5, 0.9])
def test_equal_means_with_unlike_shapes_give_nothing(wild_share, best):
    def alarm(rng):
        wild = rng.random(3000) < wild_share
        spend = np.where(wild, rng.lognormal(np.log(50) - 0.5, 1, 3000), rng.uniform(45, 55, 3000))
        return bool(cm.treatments(pd.DataFrame({"wild": wild, "spend": spend}), "spend", best=best, cv=None))

    assert sum(map(alarm, map(np.random.default_rng, range(60)))) <= 6


@pytest.mark.parametrize("keep", ["distinct", "all"])
def test_a_higher_mean_is_found_though_its_median_is_lower(keep):
    rng = np.random.default_rng(1)
    firms = rng.random(3000) < 0.4
    data = pd.DataFrame(
        {
            "firm": firms,
            "order": np.where(
                firms, (rng.random(3000) < 0.25) * rng.gamma(2, 300, 3000), rng.gamma(2, 25, 3000)
            ),
        }
    )
    (line,) = cm.treatments(data, "order", best="high", keep=keep).to_frame().to_dict("records")
    mean, base = data["order"][firms].mean(), data["order"].mean()
    assert line["rule"] == "firm == True" and line["p_value"] < 1e-10
    assert np.allclose([line["mean"], line["lift"], line["difference"]], [mean, mean / base, mean - base])


@pytest.mark.parametrize("keep", ["distinct", "all"])
@pytest.mark.parametrize("fill", [1e9, 1e20, 9.97e36, 1e250])
def test_a_huge_value_leaves_the_other_means_exact(fill, keep):
    data = pd.DataFrame({"step": np.arange(500) % 10, "cost": np.arange(500) % 10 + 0.25})
    data.loc[9, "cost"] = fill
    frame = cm.treatments(data, "cost", best="low", alpha=None, keep=keep).to_frame()
    assert frame["rule"][0] == "step < 2" and frame["mean"][0] == 0.75 and 0.25 <= frame["cv_mean"][0] <= 2.25


def test_lift_is_the_ratio_of_the_scores_given():
    data = pd.DataFrame(
        {"x": np.arange(900) % 3, "result": ["loss", "win", "win", "draw", "draw", "win"] * 150}
    )
    (line,) = (
        cm.treatments(data, "result", scores={"loss": -1, "draw": 0, "win": 3}, top=1)
        .to_frame()
        .to_dict("records")
    )
    assert line["rule"] == "x == 2" and np.isclose(line["lift"], 3 / (8 / 6))


def test_folds_hold_when_a_lazy_table_comes_in_another_order_each_time():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((600, 5))).add_prefix("x").assign(won=rng.random(600) < 0.3)
    pieces = [
        dask.delayed(lambda piece: piece.sample(frac=1), pure=False)(data[start::2]) for start in (0, 1)
    ]
    settings = {"best": True, "alpha": None, "keep": "all", "top": 1, "max_length": 2}
    with dask.config.set(scheduler="synchronous"):
        lazy = cm.treatments(dd.from_delayed(pieces, meta=data[:0]), "won", **settings)
    assert lazy == cm.treatments(data, "won", **settings) and lazy.to_frame()["cv_lift"][0] < 1.25


def test_one_value_that_swamps_the_others_is_named():
    data = pd.DataFrame({"x": np.arange(300) % 3, "cost": np.append(np.arange(299) % 3, 99_999)})
    assert any("The value 99,999" in note for note in cm.treatments(data, "cost", best="high").notes)
