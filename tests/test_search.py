"""The search against brute force, and its independence of all that should not matter."""

import numpy as np
import oracle
import pandas as pd
import pytest
from scipy import stats

import contrastmine as cm
from contrastmine.core.runtime.statistics import fisher
from contrastmine.core.runtime.threads import watching
from contrastmine.mining.search import ranking, search
from contrastmine.mining.table import corners, counting


@pytest.mark.parametrize("keep", ["all", "surprising"])
@pytest.mark.parametrize(
    ("seed", "groups", "alpha", "correction"),
    [
        (0, 2, 0.05, "layered"),
        (1, 3, 0.05, "layered"),
        (2, 2, None, "layered"),
        (3, 3, 0.05, "stucco"),
        (4, 2, 0.05, "stucco"),
        (5, 10, 0.05, "layered"),
    ],
)
def test_contrast_sets_equal_brute_force(seed, groups, alpha, correction, keep, monkeypatch):
    data = oracle.random_table(seed, 200 * groups, groups)
    settings = {"keep": keep, "alpha": alpha, "correction": correction, "min_deviation": 0.05}
    if keep == "surprising":  # Proportional fitting is slow.
        data = data.drop(columns=["twin", "size"])
    expected = oracle.contrast_sets(data, **settings)
    assert len(expected) > 1
    assert list(cm.contrast_sets(data, "label", top=None, **settings)) == expected

    monkeypatch.setattr(search, "BEAM_FROM", 0)
    for top in (1, 4):
        found = cm.contrast_sets(data, "label", top=top, **settings)
        by_length = [[rule for rule in expected if len(rule.conditions) == length] for length in (1, 2, 3)]
        lists = by_length if keep == "surprising" else [expected]
        assert list(found) == [rule for rules in lists for rule in rules[:top]]
        assert found.more == any(len(rules) > top for rules in lists)


def aims(kind, labels, rng):
    """The target, the arguments that ask for it, each row's worth, and the rows that give support."""
    if kind == "best":
        return labels, {"best": 2}, (labels == 2) * 1.0, labels == 2
    if kind == "order":
        return labels, {"order": [2, 1, 0]}, 2.0 ** (3 - labels), labels == 0
    if kind == "scores":
        return labels, {"scores": {0: -3, 1: 0, 2: 10}}, np.array([0.0, 3, 13])[labels], labels == 2
    values = np.round(3 * labels + rng.standard_t(3, len(labels)), 2)
    worths = values - values.min() if kind == "high" else values.max() - values
    return values, {"best": kind}, worths, np.ones(len(labels), bool)


@pytest.mark.parametrize("measure", ["lift", "wracc"])
@pytest.mark.parametrize(
    ("seed", "kind", "alpha"),
    [
        (0, "best", None),
        (1, "best", 0.05),
        (2, "order", None),
        (3, "scores", None),
        (4, "high", None),
        (5, "low", None),
    ],
)
def test_treatments_equal_brute_force(seed, kind, alpha, measure, monkeypatch):
    data = oracle.random_table(seed, 400, 3)
    data["label"], aim, worths, counted = aims(kind, data["label"].to_numpy(), np.random.default_rng(seed))
    settings = {"measure": measure, "alpha": alpha, "min_support": 0.1, "max_length": 3}
    expected = oracle.treatments(data, worths, counted, **settings)
    assert len(expected) > 1
    found = cm.treatments(data, "label", top=None, cv=None, search="exact", keep="all", **aim, **settings)
    assert list(found) == expected
    gains = [worths[rule.mask(data)].mean() - worths.mean() for rule in found]
    assert np.allclose(abs(found.to_frame()["difference"]), gains)
    if alpha is None:  # Untested, the summary starts with the best of them all.
        (first,) = cm.treatments(data, "label", top=1, cv=None, **aim, **settings).to_frame()["score"]
        assert first >= found.to_frame()["score"][0] - 1e-9

    monkeypatch.setattr(search, "BEAM_FROM", 0)
    for top in (1, 4):
        assert (
            list(cm.treatments(data, "label", top=top, cv=None, keep="all", **aim, **settings))
            == expected[:top]
        )


def test_counts_from_corners_equal_direct_counts(adult, monkeypatch):
    settings = {"columns": ["age", "sex", "hours-per-week", "capital-gain"], "top": 3000, "keep": "all"}
    used, combine = [], corners._combine
    monkeypatch.setattr(corners, "_combine", lambda *args: used.append(combine(*args)))
    from_corners = cm.contrast_sets(adult, "income", **settings)
    assert used
    monkeypatch.setattr(counting, "LONG_TABLE", 10**9)
    assert cm.contrast_sets(adult, "income", **settings) == from_corners


@pytest.mark.parametrize(
    "mine",
    [
        lambda data, **more: cm.contrast_sets(data, "race", **more),
        lambda data, **more: cm.treatments(data, "income", best=">50K", max_length=3, cv=2, **more),
        lambda data, **more: cm.treatments(data, "fnlwgt", best="high", max_length=2, cv=None, **more),
    ],
)
def test_row_order_and_threads_do_not_matter(adult, mine):
    data = adult[:20_000]
    rules = mine(data, n_jobs=1)
    assert len(rules) > 0
    assert mine(data.sample(frac=1, random_state=1), n_jobs=3).to_json() == rules.to_json()


def test_top_is_a_prefix_on_a_real_table(adult):
    settings = {"groups": ["Doctorate", "Bachelors"], "exclude": ["education-num", "fnlwgt"]}
    everything = list(cm.contrast_sets(adult, "education", top=None, **settings))
    assert len(everything) > 3
    for top in (1, 3, 20):
        assert list(cm.contrast_sets(adult, "education", top=top, **settings)) == everything[:top]


def test_a_wide_table_gets_the_best_found_and_says_so():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((600, 150))).add_prefix("x")
    data["won"] = ((data["x17"] > 0.5) & (data["x120"] < 0.5)) ^ (rng.random(600) < 0.2)
    rules = cm.treatments(data, "won", best=True, keep="all", cv=None)
    assert {"x17", "x120"} <= set(rules[0].columns)
    assert not rules.exact and any("budget" in note for note in rules.notes)


def test_too_many_rules_is_an_error_that_names_the_arguments(adult, monkeypatch):
    monkeypatch.setattr(ranking, "MOST_RULES", 10_000)
    with pytest.raises(ValueError, match=r"More than 10,000 rules.*min_deviation"):
        cm.contrast_sets(adult, "income", keep="all", top=None)


def test_a_search_reports_progress_and_can_be_stopped(adult):
    shares = []

    def stop_part_way(label, share):
        shares.append(share)
        if share > 0.05:
            raise KeyboardInterrupt

    with watching(stop_part_way), pytest.raises(KeyboardInterrupt):
        cm.treatments(adult, "income", best=">50K", keep="all")
    assert len(shares) > 3 and shares == sorted(shares) and shares[-1] < 0.5


def test_fisher_equals_scipy():
    rng = np.random.default_rng(0)
    tables = np.vstack([rng.integers(0, most, (150, 4)) for most in (4, 30, 3000)])
    a, b, c, d = tables.T
    for alternative in ("greater", "two-sided"):
        expected = [stats.fisher_exact(table.reshape(2, 2), alternative).pvalue for table in tables]
        ours = fisher(a, a + b, a + c, a + b + c + d, two_sided=alternative == "two-sided")
        assert np.allclose(ours, expected, rtol=1e-6, atol=1e-290)


@pytest.mark.parametrize("settings", [{"correction": "permutation"}, {"top": None, "max_length": 5}])
def test_a_search_that_could_never_finish_is_refused(settings):
    data = pd.DataFrame(np.random.default_rng(0).random((500, 200))).assign(g=np.arange(500) % 2)
    with pytest.raises(ValueError, match=r"more than 24 hours.*max_length"):
        cm.contrast_sets(data, "g", keep="all", **settings)
