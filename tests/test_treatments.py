from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import contrastmine as cm
from contrastmine.mining.tar3 import summary

ORDER = ["low", "medlow", "medhigh", "high"]
PLAIN = {"order": ORDER, "keep": "all", "alpha": None, "cv": None}
LOGGED = [1.959372, 1.948271, 1.945428, 1.935531, 1.927808, 1.919925, 1.914805, 1.911425, 1.905634, 1.903024]


@pytest.fixture(scope="module")
def boston():
    data = cm.datasets.load_boston()
    return data.assign(price=pd.cut(data.pop("MEDV"), [0, 18, 22.5, 28, 99], right=False, labels=ORDER))


def class_counts(rules, place=0):
    row = rules.to_frame().iloc[place]
    return [round(row[f"share_{name}"] * row["rows"]) for name in ORDER]


def test_the_logged_run(boston):
    rules = cm.treatments(boston, "price", bins=2, min_support=0.5, **PLAIN)
    assert rules.exact and rules.to_frame()["lift"].round(6).tolist() == LOGGED
    assert str(rules[0]) == "INDUS < 9.69 and RM >= 6.209 and PTRATIO < 19.1 and LSTAT < 11.38"
    assert class_counts(rules) == [1, 6, 32, 83] and "52 of the 104" in rules.notes[0]


def test_tar3_finds_the_logged_optimum(boston):
    runs = [
        cm.treatments(boston, "price", bins=2, min_support=0.5, search="tar3", random_state=seed, **PLAIN)
        for seed in range(20)
    ]
    assert sum(round(rules.to_frame()["lift"][0], 6) == LOGGED[0] for rules in runs) >= 19
    assert not runs[0].exact and len(set(runs[0])) == 10
    assert runs[3] == cm.treatments(
        boston, "price", bins=2, min_support=0.5, search="tar3", random_state=3, **PLAIN
    )


def test_the_published_treatments(boston):
    distinct = {name: np.unique(boston[name]) for name in boston.columns.drop("price")}
    cuts = {
        name: values[-(-len(values) // 4) :: -(-len(values) // 4)].tolist()
        for name, values in distinct.items()
    }
    assert cuts["RM"] == [5.879, 6.219, 6.649] and cuts["PTRATIO"] == [15.9, 17.9, 19.2]
    for settings in [{"max_length": 2}, {"min_support": 0.25}]:
        rules = cm.treatments(boston, "price", bins=cuts, **PLAIN, **settings)
        assert str(rules[0]) == "RM >= 6.649 and PTRATIO < 15.9" and class_counts(rules) == [0, 0, 1, 38]
        assert round(rules.to_frame()["lift"][0], 6) == 2.345131
    assert round(cm.treatments(boston, "price", bins=cuts, **PLAIN).to_frame()["lift"][0], 6) == 2.375587
    worst = cm.treatments(
        boston, "price", bins=cuts, max_length=2, min_support=0.5, **PLAIN | {"order": ORDER[::-1]}
    )
    assert str(worst[0]) == "NOX >= 0.605 and LSTAT >= 17.15" and class_counts(worst) == [79, 1, 1, 0]


def test_an_ordered_categorical_gives_its_order(boston):
    def mine(**aim):
        return cm.treatments(boston, "price", bins=3, cv=None, **aim)

    assert mine() == mine(order=ORDER) == mine(scores=dict(zip(ORDER, [2, 4, 8, 16], strict=True)))
    only_high = mine(best="high").to_frame()
    assert np.allclose(only_high["lift"], only_high["share_high"] / (104 / 506))
    assert np.allclose(only_high[[f"share_{name}" for name in ORDER]].sum(axis=1), 1)


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(
        {"age": rng.integers(20, 70, 3000), "offer": rng.choice(["none", "coupon", "gift"], 3000)}
    )
    data["email"], data["noise"] = rng.random(3000) < 0.5, rng.random(3000)
    works = np.where(data["age"] >= 50, data["offer"] == "gift", data["offer"] == "coupon") & data["email"]
    return data.assign(
        bought=(rng.random(3000) < np.where(works, 0.8, 0.1)).astype(int),
        profit=30 * works + rng.normal(-10, 9, 3000),
    )


def test_given_and_columns(shop):
    settings, limit = {"best": 1, "columns": ["offer", "email"], "cv": None}, 50  # noqa: F841
    rules = cm.treatments(shop, "bought", given="age >= @limit", **settings)
    assert str(rules[0]) == "offer == 'gift' and email == True"
    assert rules == cm.treatments(shop[shop["age"] >= 50], "bought", **settings)
    older = cm.contrast_sets(
        shop.assign(g=shop["age"] >= 50), "g", columns="age", bins={"age": [50]}, keep="all"
    )[0]
    assert str(older) == "age >= 50" and rules == cm.treatments(shop, "bought", given=older, **settings)
    again = cm.RuleSet.from_json(rules.to_json()).evaluate(shop)
    bounds, mined = ["effect_low", "effect_high"], rules.to_frame()
    assert again.to_frame().drop(columns=bounds).equals(mined.drop(columns=["reached", *bounds]))
    assert (again.to_frame()["effect_low"] > mined["effect_low"]).all()


def test_figures_of_a_treatment(shop):
    rules = cm.treatments(shop, "bought", best=True, columns=["offer", "email"], measure="wracc", cv=None)
    row, matches, bought = rules.to_frame().iloc[0], rules[0].mask(shop), shop["bought"]
    assert np.isclose(row["score"], matches.mean() * (bought[matches].mean() - bought.mean()))
    assert np.isclose(row["support"], matches[bought == 1].mean()) and np.isnan(row["cv_lift"])
    assert np.isclose(
        np.log(row["p_value"]), np.log(stats.fisher_exact(pd.crosstab(matches, bought), "greater").pvalue)
    )
    rules = cm.treatments(shop, "bought", best=1, exclude="profit", cv=None)
    row, conditions = rules.to_frame().iloc[0], rules[0].conditions
    without = [
        bought[cm.Rule([c for c in conditions if c != dropped]).mask(shop)].mean() / bought.mean()
        for dropped in conditions
    ]
    assert len(conditions) == 3 and np.allclose(row["gains"], row["lift"] - np.array(without))


@pytest.mark.parametrize("best", ["high", "low"])
def test_a_number_with_negative_values(shop, best):
    rules = cm.treatments(shop, "profit", best=best, exclude="bought", min_support=0.05, cv=2)
    frame, profit = rules.to_frame(), shop["profit"]
    means = np.array([profit[rule.mask(shop)].mean() for rule in rules])
    assert profit.mean() < 0 and np.allclose(frame["mean"], means) and frame["lift"].isna().all()
    assert np.allclose(frame["difference"], means - profit.mean()) and (frame["score"] > 0).all()
    assert np.allclose(cm.RuleSet.from_json(rules.to_json()).evaluate(shop).to_frame()["mean"], means)


def test_cv_lift_is_the_same_search_on_other_rows(shop, monkeypatch):
    data, trained_on, find = shop.drop(columns="profit"), [], summary._summary

    def spy(study, *args):
        trained_on.append(study.table.sheets.parts[0].labels >= 0)
        return find(study, *args)

    monkeypatch.setattr(summary, "_summary", spy)
    rules = cm.treatments(data, "bought", best=1, cv=3, top=2)
    folds, lifts, found_again = trained_on[1:], [], []
    assert (np.sum(folds, axis=0) == 2).all()
    for training in folds:
        found, held_out = cm.treatments(data[training], "bought", best=1, cv=None, top=2), data[~training]
        lifts.append(
            [held_out["bought"][rule.mask(held_out)].mean() / data["bought"].mean() for rule in found]
        )
        found_again.append(
            any(np.corrcoef(rule.mask(data), rules[0].mask(data))[0, 1] >= 0.7 for rule in found)
        )
    assert np.allclose(rules.to_frame()["cv_lift"], np.mean(lifts, axis=0))
    assert all(found_again) and rules.to_frame()["stability"][0] == 1


def test_a_lucky_treatment_is_unstable(shop):
    noise = pd.DataFrame(np.random.default_rng(1).random((300, 8))).assign(won=np.arange(300) % 3 == 0)
    (row,) = (
        cm.treatments(noise, "won", best=True, alpha=None, top=1, max_length=2).to_frame().to_dict("records")
    )
    assert row["lift"] > 1.7 and row["cv_lift"] < 1.3 and row["stability"] < 0.9


@pytest.mark.parametrize(
    ("labels", "aim"),
    [
        (np.arange(3000) % 4 == 0, {"best": True}),
        (np.arange(300) % 3 == 0, {"best": True}),
        (np.arange(2000) < 40, {"best": True}),
        (np.repeat(range(5), [800, 600, 400, 170, 30]), {"order": range(5)}),
        (
            np.random.default_rng(0).pareto(1, 1000) * (np.arange(1000) < 50),
            {"best": "high", "min_support": 5},
        ),
    ],
)
def test_shuffled_labels_rarely_give_a_treatment(adult, labels, aim):
    rng, people = (
        np.random.default_rng(0),
        adult[["age", "workclass", "occupation", "sex", "race"]][: len(labels)],
    )
    assert (
        sum(len(cm.treatments(people.assign(y=rng.permutation(labels)), "y", **aim)) > 0 for _ in range(60))
        <= 6
    )


def test_evaluate_meets_new_classes(shop):
    data = shop.assign(answer=np.where(shop["bought"], "yes", "no"))[["offer", "email", "answer"]]
    other = data.assign(answer=data["answer"].mask(~data["email"], "maybe"))
    rules = cm.treatments(data, "answer", best="yes", cv=None)
    yes = other["answer"] == "yes"
    assert np.isclose(
        rules.evaluate(other).to_frame()["lift"][0], yes[rules[0].mask(other)].mean() / yes.mean()
    )
    with pytest.raises(ValueError, match="no score: 'maybe'"):
        cm.treatments(data, "answer", order=["no", "yes"], cv=None).evaluate(other)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, "Say which outcome"),
        ({"best": "gfit"}, "Did you mean 'gift'"),
        ({"best": "high"}, "has no value 'high'"),
        ({"best": "gift", "order": ["none", "coupon", "gift"]}, "only one of"),
        ({"order": ["none", "gift"]}, "leaves out 'coupon'"),
        ({"order": ["none", "coupon", "gift", "cash"]}, "has no value 'cash'"),
        ({"order": {"none", "coupon", "gift"}}, "order must be a list"),
        ({"scores": {"none": 1, "coupon": 1, "gift": 1}}, "same score"),
        ({"scores": {"none": 1, "coupon": "2", "gift": 3}}, "finite number"),
        ({"best": "gift", "given": "age > 100"}, "given matches no rows"),
        ({"best": "gift", "given": "offer == 'none'"}, "none that given allows"),
        ({"best": "gift", "given": "agee > 1"}, "agee"),
        ({"best": "gift", "given": "age + 1"}, "true or false"),
        ({"best": "gift", "given": "age > @nothing"}, "no such variable"),
        ({"best": "gift", "given": "age.to_csv('x')"}, "not allowed"),
        ({"best": "gift", "given": "age.__class__ == 1"}, "not allowed"),
        ({"best": "gift", "given": [True]}, "given must be"),
        ({"best": "gift", "min_support": 0}, "min_support must"),
        ({"best": "gift", "min_support": 20.0}, "min_support must"),
        ({"best": "gift", "cv": 1}, "cv must"),
    ],
)
def test_bad_arguments(shop, settings, message):
    with pytest.raises((ValueError, TypeError), match=message):
        cm.treatments(shop, "offer", **settings)


def test_dropping_one_outlier_does_not_earn_a_place():
    data = cm.datasets.load_boston()
    for rule in cm.treatments(data, "MEDV", best="high", columns=["NOX", "RM", "PTRATIO", "LSTAT"], cv=None):
        for dropped in rule.conditions:
            simpler = cm.Rule([each for each in rule.conditions if each != dropped])
            assert simpler.mask(data).sum() - rule.mask(data).sum() >= 5


def test_a_number_shows_how_far_each_condition_moves_its_mean(shop):
    rules = cm.treatments(
        shop, "profit", best="low", columns=["offer", "age"], min_support=0.1, alpha=None, cv=None
    )
    place, rule = next((place, rule) for place, rule in enumerate(rules) if len(rule.conditions) == 2)
    moved = shop["profit"][rule.mask(shop)].mean() - shop["profit"][rule.conditions[1].mask(shop)].mean()
    assert (
        moved < 0
        and f"mean moved by {rule.columns[0]} {moved:#.3g}" in rules.question.asides(rules)[place][0]
    )


def test_a_narrow_cut_of_a_proven_column_is_reported_on_a_small_table():
    rng = np.random.default_rng(0)
    dose = np.repeat(range(10), 12)
    cured = np.concatenate([np.arange(12) < count for count in (1, 1, 2, 2, 3, 8, 9, 9, 9, 12)])
    data = pd.DataFrame({f"noise{i}": rng.integers(0, 10, 120) for i in range(20)}).assign(
        dose=dose, cured=cured
    )
    find = partial(cm.treatments, data, "cured", best=True, max_length=2, cv=None)
    assert str(find()[0]) == "dose == 9"
    assert "dose >= 9" not in map(
        str, find(keep="all", top=None)
    )  # It does not pass the corrected test itself.
    assert len(find(exclude=["dose"])) == 0


@pytest.mark.parametrize(
    ("given", "clean"),
    [
        ("plan == 'gold'", "plan == 'gold'"),
        ("plan.isna() or fee.isna()", "plan.isna() or fee.isna()"),
        ("fee > 100 & plan == 'gold'", "fee > 100 and plan == 'gold'"),
        ("abs(`fee`) < 95", "fee < 95"),
        ("fee == '95' or fee.isin(['120'])", "fee in [95, 120]"),
        ("fee.str.startswith('1')", "fee >= 100"),
        ("day >= '2021-02-01'", "day >= '2021-02-01'"),
        ("day.dt.year == 2020 and index > 3", "day < '2021-01-01' and index > 3"),
        ("size >= 'medium'", "size >= 'medium'"),
    ],
)
def test_given_reads_cells_as_the_rules_do(given, clean):
    rng = np.random.default_rng(0)
    sizes = ["small", "medium", "large"]
    tidy = pd.DataFrame(
        {
            "plan": rng.choice(["gold", "basic", None], 300),
            "fee": rng.choice([9, 95, 120, np.nan], 300),
            "day": pd.Timestamp("2020-11-13") + pd.to_timedelta(rng.integers(0, 150, 300), "D"),
            "size": pd.Categorical(rng.choice(sizes, 300), sizes, ordered=True),
            "won": rng.random(300) < 0.5,
        }
    )
    typed = tidy.assign(
        plan=tidy["plan"].fillna("") + rng.choice(["", " "], 300),
        fee=[" " if np.isnan(fee) else f"{fee:.0f} " for fee in tidy["fee"]],
        day=tidy["day"].dt.strftime("%Y-%m-%d"),
        size=tidy["size"].cat.rename_categories(lambda size: size + " "),
    )
    found = cm.treatments(typed, "won", best=True, given=given, cv=None, max_length=1)
    assert 0 < sum(found.question.classes.sizes) == len(tidy.query(clean)) < 300


@pytest.mark.parametrize(
    ("given", "message"), [("tenur > 10", "Did you mean 'tenure'"), ("Monthly Fee > 7 or won", "backticks")]
)
def test_a_mistyped_given_gets_a_hint(given, message):
    data = pd.DataFrame({"tenure": range(20), "Monthly Fee": 9, "won": [True, False] * 10})
    with pytest.raises(ValueError, match=message):
        cm.treatments(data, "won", best=True, given=given)


def test_a_rare_class_in_the_far_tail_is_cut_off():
    rng = np.random.default_rng(0)
    reading = np.append(rng.normal(size=50_000) * 30, rng.uniform(-3000, -1000, 13))
    data = pd.DataFrame({"reading": reading, "fault": np.arange(len(reading)) >= 50_000})
    for rules in (cm.treatments(data, "fault", best=True, cv=None), cm.contrast_sets(data, "fault")):
        matches = rules[0].mask(data)
        assert max(data["fault"][matches].mean(), data["fault"][~matches].mean()) > 0.3


def test_a_number_far_from_zero_is_shown_with_enough_digits_and_has_no_false_leak():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"on": np.arange(600) % 2 == 0, "noise": rng.integers(0, 3, 600)})
    rules = cm.treatments(data.assign(y=100.2 + 0.25 * data["on"]), "y", best="high", columns=["on"])
    assert "100.45" in str(rules) and np.isclose(rules.to_frame()["cv_mean"][0], 100.45)
    assert "leak" not in str(cm.treatments(data.assign(y=1.7e9 + rng.random(600)), "y", best="high", cv=None))
    with pytest.raises(ValueError, match="past 1e290"):
        cm.treatments(data.assign(y=rng.random(600) * 1e306), "y", best="high")
