import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contrastmine as cm

DEGREES = {"groups": ["Doctorate", "Bachelors"]}


def test_the_papers_adult_table(adult):
    rules = cm.contrast_sets(
        adult,
        "education",
        **DEGREES,
        columns=["workclass", "occupation", "hours-per-week", "native-country", "income", "sex"],
        bins={"hours-per-week": [61]},
        correction="stucco",
        keep="all",
        top=None,
    ).to_frame()
    published = [
        (125, 431, 225.13), (16, 1268, 74.94), (50, 258, 43.44), (478, 7184, 45.88), (11, 38, 18.59),
        (10, 37, 15.24), (431, 3313, 220.18), (367, 2792, 173.56), (45, 208, 48.21),
    ]  # fmt: skip
    assert set(published) <= set(
        zip(rules["count_Doctorate"], rules["count_Bachelors"], rules["chi2"].round(2), strict=True)
    )
    assert np.allclose(rules["p_value"], stats.chi2.sf(rules["chi2"], 1), rtol=1e-9, atol=0)
    assert (rules["adjusted_p"] <= 0.05).all() and rules["deviation"].is_monotonic_decreasing


def test_five_groups_are_tested_jointly():
    matches, others = [45, 142, 85, 60, 11], [583, 2465, 1523, 502, 414]
    data = pd.DataFrame(
        {
            "x": np.repeat([1] * 5 + [0] * 5, matches + others),
            "g": np.repeat([*"abcde"] * 2, matches + others),
        }
    )
    (row,) = cm.contrast_sets(data, "g", keep="all").evaluate(data).to_frame().query("rule == 'x == 1'").to_dict("records")
    assert round(row["chi2"], 4) == 35.4458
    assert np.isclose(row["deviation"], 60 / 562 - 11 / 425)
    assert np.allclose([row["low_a"], row["high_a"]], stats.binomtest(45, 628).proportion_ci(method="wilson"))


def test_five_rows_prove_nothing():
    trips, two = cm.datasets.load_supermarket(), {"groups": ["cookout", "anniversary"]}
    nothing = cm.contrast_sets(trips, "purpose", **two)
    assert len(nothing) == 0 and "p = 0.25" in nothing.notes[0]
    listed = cm.contrast_sets(trips, "purpose", **two, alpha=None, keep="all", max_length=1).to_frame()
    cookout = {"hamburger == 1", "potatoes == 1", "onions == 1", "foie_gras == 0", "champagne == 0"}
    assert set(listed.query("support_cookout == 1")["rule"]) == cookout and np.allclose(
        listed["p_value"], 0.25
    )


def test_min_deviation_is_inclusive():
    data = pd.DataFrame({"x": [1] * 3 + [0] * 7 + [1] * 2 + [0] * 8, "g": [0] * 10 + [1] * 10})
    assert (
        0.3 - 0.2 < 0.1 and len(cm.contrast_sets(data, "g", min_deviation=0.1, alpha=None, keep="all")) == 2
    )


@pytest.mark.parametrize("sizes", [(3000, 3000), (200, 100), (1960, 40), (800, 600, 300, 200, 100)])
def test_shuffled_labels_rarely_give_anything(adult, sizes):
    rng, labels = np.random.default_rng(0), np.repeat(range(len(sizes)), sizes)
    people = adult[["age", "workclass", "occupation", "sex", "race", "relationship"]][: len(labels)]
    alarms = sum(len(cm.contrast_sets(people.assign(g=rng.permutation(labels)), "g")) > 0 for _ in range(60))
    assert alarms <= 6


def test_permutations_hold_alpha_and_are_not_wasteful():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.random(200)})
    settings = {"correction": "permutation", "alpha": 0.4, "top": 1, "n_jobs": 1}
    alarms = sum(
        len(cm.contrast_sets(data.assign(g=rng.permutation(200) % 2), "g", **settings, random_state=i))
        for i in range(40)
    )
    assert 8 <= alarms <= 24


def test_permutations_find_more_and_follow_the_seed(adult):
    settings = {"columns": ["age", "hours-per-week"], "keep": "all", "top": None}
    layered, permuted, again = (
        cm.contrast_sets(adult[:1000], "sex", **settings, **more)
        for more in [{}, {"correction": "permutation"}, {"correction": "permutation", "n_jobs": 1}]
    )
    assert set(layered) < set(permuted) and permuted == again == cm.RuleSet.from_json(permuted.to_json())
    assert permuted.to_frame()["adjusted_p"].between(0.01, 0.05).all()


@pytest.mark.parametrize("correction", ["layered", "stucco"])
@pytest.mark.parametrize("length", [2, 3])
def test_a_planted_rule_comes_first(correction, length):
    rng = np.random.default_rng(length)
    data = (
        pd.DataFrame(rng.choice(list("abc"), (4000, 8)))
        .add_prefix("c")
        .assign(x=rng.random(4000), y=rng.random(4000))
    )
    planted = ["c1 == 'a'", "c5 == 'b'", "x >= 0.5"][-length:]
    data["g"] = rng.random(4000) < np.where(data.eval(" and ".join(planted)), 0.9, 0.02)
    assert str(cm.contrast_sets(data, "g", correction=correction)[0]) == " and ".join(planted)


def test_many_groups_show_the_one_that_a_line_marks():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"g": np.arange(5000) % 50})
    rules = cm.contrast_sets(data.assign(x=(data["g"] == 7) | (rng.random(5000) < 0.1)), "g")
    assert "g=7 (100 rows)" in repr(rules) and "16.3%" in repr(rules) and rules.to_frame()["support_7"][0] == 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"groups": ["Doctorat", "Bachelors"]}, "Did you mean 'Doctorate'"),
        ({"groups": "Doctorate"}, "only one group"),
        ({"groups": ["Masters", "Masters"]}, "twice"),
        ({"min_deviation": 5}, "min_deviation must"),
        ({"correction": "bonferroni"}, "correction must"),
        ({"correction": "permutation", "alpha": 1e-6}, "1,000,000 permutations"),
        ({"group": "age"}, "'age' is continuous"),
    ],
)
def test_bad_arguments(adult, settings, message):
    with pytest.raises(ValueError, match=message):
        cm.contrast_sets(adult, **{"group": "education"} | settings)


def test_a_group_of_one_row_does_not_lead_the_list():
    data = pd.DataFrame({"town": ["a"] * 200 + ["b"] * 200 + ["c"] * 200 + ["lone"]})
    data["old"] = data["town"] == "a"
    data["fence"] = (data["town"] == "lone") | ((data["town"] == "b") & (data.index % 3 == 0))
    frame = cm.contrast_sets(data, "town", max_length=1).to_frame()
    assert set(frame["group"]) == set("abc") and frame["rule"][0] == "old == True"
