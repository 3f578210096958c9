"""What every model does with row numbers, new levels, weights, many classes and scikit-learn's words."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error, recall_score

import contrastmine as cm
from contrastmine.trees.ensembles.bootstrap import Bootstrap
from contrastmine.trees.estimator import base
from contrastmine.trees.grower import nodes
from contrastmine.trees.single import to_rules

Tree, Forest, Rotated = cm.DecisionTreeClassifier, cm.RandomForestClassifier, cm.RotationForestClassifier
CLASSIFIERS = [
    Tree(),
    Forest(9, random_state=0),
    Rotated(4, random_state=0),
    cm.AdaBoostClassifier(n_estimators=9),
]
MODELS = [*CLASSIFIERS, cm.DecisionTreeRegressor(), cm.RandomForestRegressor(9, random_state=0)]
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=lambda model: type(model).__name__)


def sorted_file(n_rows=400):
    """A table that was sorted by its target, and then numbered."""
    rng, y = np.random.default_rng(0), np.arange(n_rows) * 2 // n_rows
    useful = {"age": np.arange(n_rows) * 37 % 84, "score": y + rng.normal(size=n_rows)}
    return pd.DataFrame({"row": np.arange(n_rows), **useful, "open": 1, "fax": np.nan}), y


@each_model
@pytest.mark.parametrize(
    "text", [{}, {"name": [f"person {row}" for row in range(400)], "plan": ["a", "b"] * 200}], ids=len
)
def test_a_column_that_is_set_aside_changes_nothing_and_is_not_needed(model, text):
    table, y = sorted_file()
    table = table.assign(**text)
    clean = table.filter(["age", "score", "plan"])
    model, expected = clone(model).fit(table, y), clone(model).fit(clean, y)
    for form in (
        table,
        clean,
        table.iloc[:, ::-1],
        table.to_numpy(),
        table.assign(row="new"),
        pl.from_pandas(table),
    ):
        assert np.array_equal(model.predict(form), expected.predict(clean))
    assert model.feature_names_in_.tolist() == list(table) and model.n_features_in_ == table.shape[1]
    importances = pd.Series(model.feature_importances_, table.columns)
    assert np.allclose(importances[clean.columns], expected.feature_importances_) and np.isclose(
        importances.sum(), 1
    )
    assert all(repr(name) in " ".join(model.notes_) for name in table.columns.difference(clean.columns))
    with pytest.raises(ValueError, match="'score'"):
        model.predict(table.drop(columns="score"))


@each_model
def test_naming_a_column_brings_it_back(model):
    table, y = sorted_file()
    model = clone(model).set_params(columns=["row", "age"]).fit(table.assign(other=[{}] * len(y)), y)
    assert model.feature_importances_[0] > 0.5 and "aside" not in str(model.notes_)
    assert model.score(table[["age", "row"]], y) > 0.98
    with pytest.raises(ValueError, match="Did you mean 'row'"):
        model.set_params(columns="rows").fit(table, y)


def test_an_array_and_a_lone_column_are_used_as_they_are():
    table, y = sorted_file()
    assert Tree().fit(table.to_numpy(), y).get_n_leaves() == Tree().fit(table[["row"]], y).get_n_leaves() == 2
    assert Tree(columns=[2]).fit(table.to_numpy(), y).feature_importances_.tolist() == [0, 0, 1, 0, 0]


def test_a_row_number_is_set_aside_in_every_fold():
    table, y = sorted_file()
    report = cm.evaluate(Tree(max_depth=1), table.rename(columns={"row": "c7"}), y)
    assert report.to_frame()["accuracy"].iloc[0] < 0.8


@each_model
@pytest.mark.parametrize("form", [int, float, str, "Int64"])
def test_an_id_that_repeats_gives_no_ranges(model, form):
    shops = np.arange(600) // 20
    table, y = pd.DataFrame({"shop_id": shops + 100, "day": np.arange(600) % 7}), shops // 15
    model = clone(model).fit(table.astype({"shop_id": form}), y)
    assert model.features_[0].is_nominal and "'shop_id'" in model.notes_[0] and model.score(table, y) > 0.99
    if hasattr(model, "to_rules"):
        assert "shop_id in [1" in model.to_text()
        assert (model.to_rules().transform(table).sum() == [300, 300]).all()


HOURS = pd.Series(pd.date_range("2024-01-01", periods=480, freq="3min"))
MONTHS = pd.Series(pd.period_range("2022-01", periods=48, freq="M").repeat(10))


@pytest.mark.parametrize(
    "cells",
    [HOURS.dt.time, HOURS.dt.strftime("%H:%M"), MONTHS, MONTHS.astype(str), MONTHS.dt.strftime("%Y/%m/%d")],
    ids=["time", "time as text", "period", "month as text", "slashes"],
)
def test_times_and_periods_are_ordered(cells):
    table, late = pd.DataFrame({"when": cells, "side": np.arange(480) % 2}), np.arange(480) >= 360
    for model in MODELS:
        assert clone(model).fit(table, late).score(table[::-7], late[::-7]) > 0.97
    tree = Tree().fit(table, late)
    assert (
        tree.get_n_leaves() == 2 and (tree.to_rules()[1].mask(table) == late).all() and ">=" in tree.to_text()
    )


@each_model
def test_lists_and_free_text_are_set_aside_and_bytes_are_text(model):
    y = np.arange(60) % 2
    table = pd.DataFrame(
        {"tags": [["a"], ["a", "b"], []] * 20, "remark": [f"call on day {row}" for row in range(60)]}
    )
    table["kind"] = [b"old", b"new"] * 30
    for form in (table, pl.from_pandas(table)):
        model = clone(model).fit(form, y)
        assert model.features_.names == ["kind"] and model.score(form, y) == 1
        assert model.score(pd.DataFrame({"kind": ["old", "new"]}), [0, 1]) == 1


def test_out_of_bag_importances_line_up_with_the_table():
    forest = Forest(30, oob_importance=True, random_state=0).fit(*sorted_file())
    assert forest.oob_importances_.argmax() == 2 and not forest.oob_importances_std_[[0, 3, 4]].any()


@each_model
def test_many_new_levels_are_named(model):
    table = pd.DataFrame({"plan": ["Basic", "Plus"] * 50})
    model = clone(model).fit(table, np.arange(100) % 2)
    for changed in (
        table["plan"].str[0],
        table["plan"].str.lower()[:1],
        table["plan"].replace("Plus", "Pro"),
    ):
        with pytest.warns(cm.DataWarning, match="'plan' holds levels that the model never saw"):
            model.predict(changed.to_frame())


@pytest.mark.filterwarnings("error")
def test_the_new_levels_that_are_to_be_expected_give_no_warning():
    towns = pd.DataFrame({"town": np.random.default_rng(0).zipf(1.3, 2000)}).map("town {}".format)
    model = Tree().fit(towns[:1000], towns["town"][:1000] == "town 1")
    assert (~towns["town"][1000:].isin(towns["town"][:1000])).mean() > 0.1
    model.predict(towns[1000:])
    model.predict(pd.DataFrame({"town": ["elsewhere"]}))
    model.predict(towns.assign(town=towns["town"].astype("category").cat.add_categories("TOWN 1"))[:50])


def rare_class(n_rows, seed):
    rng = np.random.default_rng(seed)
    rare = rng.random(n_rows) < 0.05
    return rng.normal(size=(n_rows, 4)) + 1.8 * rare[:, None] * (np.arange(4) == 0), rare


@pytest.mark.parametrize(
    "model", [Forest(60), Rotated(30), Rotated(40, variant="sqrt", min_samples_leaf=2)], ids=str
)
def test_weighting_a_rare_class_raises_its_recall(model):
    (X, y), (other, other_y) = rare_class(2000, 0), rare_class(10_000, 1)

    def recall(class_weight=None, sample_weight=None):
        model.set_params(class_weight=class_weight, random_state=0).fit(X, y, sample_weight)
        return recall_score(other_y, model.predict(other))

    plain, threefold, tenfold = recall(), recall({True: 3}), recall({True: 10})
    assert plain < threefold < tenfold == recall(sample_weight=np.where(y, 10, 1))
    assert min(recall("balanced"), recall("balanced_subsample")) > plain + 0.04


@pytest.mark.filterwarnings("error")
def test_heavy_rows_still_get_an_honest_out_of_bag_vote():
    (X, y), (other, other_y) = rare_class(4000, 0), rare_class(10_000, 1)
    forest = Forest(150, class_weight="balanced", oob_score=recall_score, random_state=0).fit(X, y)
    assert not np.isnan(forest.oob_decision_function_).any()
    assert forest.oob_score_ == pytest.approx(recall_score(other_y, forest.predict(other)), abs=0.08)


@pytest.mark.parametrize("weights", [[0, 0, 1e-9, 0], [1, 1e25, 1e-25, 0], [0.1, 0.2, 0.3, 0.4]], ids=str)
def test_a_sample_is_never_empty_and_has_no_row_without_weight(weights):
    samples = np.array([Bootstrap(np.array(weights), 4).sample(seed)[0] for seed in range(200)])
    assert samples.any(axis=1).all() and not samples[:, np.array(weights) == 0].any()


@each_model
def test_small_numpy_integers_are_settings_like_any_other(model):
    X, y = rare_class(400, 0)
    settings = {
        "n_estimators": 100,
        "max_depth": 3,
        "max_bins": 120,
        "min_samples_leaf": 100,
        "max_leaf_nodes": 4,
    }
    settings = {
        name: each for name, each in (settings | {"keep_weights": True}).items() if name in model.get_params()
    }
    small = {name: each if each is True else np.int8(each) for name, each in settings.items()}
    first, second = (clone(model).set_params(**each).fit(X, y).predict(X) for each in (settings, small))
    assert np.array_equal(first, second)


def test_a_callable_out_of_bag_score():
    X, _ = rare_class(300, 0)
    forest = cm.RandomForestRegressor(40, oob_score=mean_absolute_error, random_state=0).fit(X, X[:, 0])
    assert forest.oob_score_ == pytest.approx(np.abs(forest.oob_prediction_ - X[:, 0]).mean())


@each_classifier
@pytest.mark.filterwarnings("error")
def test_scikit_learns_words_and_every_criterion(model):
    X, y = rare_class(600, 0)
    chances = {
        name: clone(model).set_params(criterion=name).fit(X, y).predict_proba(X)
        for name in ("entropy", "log_loss", "error")
    }
    assert (
        np.array_equal(chances["entropy"], chances["log_loss"])
        and np.mean(chances["error"].argmax(1) == y) >= 0.95
    )
    assert np.allclose(np.exp(model.fit(X, y).predict_log_proba(X)), model.predict_proba(X))


@pytest.mark.parametrize("model", [Forest(5), Rotated(3), cm.AdaBoostClassifier(n_estimators=9)], ids=type)
def test_auto_bins_mean_the_same_in_every_ensemble(model):
    rng = np.random.default_rng(0)
    x = rng.permutation(6000)[:, None]

    def chances(y, max_bins):
        return clone(model).set_params(max_bins=max_bins, random_state=0).fit(x, y).predict_proba(x)

    smooth, fine = x[:, 0] + rng.normal(0, 900, 6000) > 3000, x[:, 0] % 12 < 6
    assert np.array_equal(chances(smooth, "auto"), chances(smooth, 255))
    assert np.array_equal(chances(fine, "auto"), chances(fine, None))
    assert not np.array_equal(chances(fine, "auto"), chances(fine, 255))


@pytest.mark.parametrize(
    "model",
    [
        Tree(),
        Tree(max_depth=60, pruning="error_based"),
        Tree(pruning="reduced_error"),
        Forest(2, max_depth=40),
    ],
    ids=str,
)
def test_memory_follows_what_the_leaves_hold(model, monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(6000) % 2000
    X = np.column_stack([y // 45, y % 45]) + rng.integers(-1, 2, (6000, 2))
    X = np.where(rng.random(X.shape) < 0.05, np.nan, X + rng.random(X.shape) / 2)
    monkeypatch.setattr(base, "MOST_VOTES", 100_000)
    model.fit(X[:50], y[:50] % 3).predict(X)  # so that compiling is not measured
    tracemalloc.start()
    said, chances = model.set_params(random_state=0).fit(X, y).predict(X), model.predict_proba(X[:20])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    fixed = 45e6 * (
        2 if isinstance(model, Forest) else 1
    )  # Each thread's tallies depend on the classes alone.
    assert peak < fixed + 10e6 and len(pickle.dumps(model)) < 1e6
    assert np.allclose(chances.sum(axis=1), 1) and np.allclose(
        chances[np.arange(20), said[:20]], chances.max(axis=1)
    )


@pytest.mark.parametrize("most", [0, 10**6])
def test_a_pruned_trees_shares_are_those_of_its_rows(most, monkeypatch):
    monkeypatch.setattr(nodes, "MOST_KEPT_SHARES", most)
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(500, 3)), rng.uniform(0.1, 3, 500)
    y = np.digitize(X[:, 0] + rng.normal(size=500), [-1, 0, 1, 2])
    model = Tree(max_leaf_nodes=12).fit(X, y, weights)
    leaves = model.apply(X)
    counted = pd.crosstab(leaves, y, weights, aggfunc="sum", normalize="index").loc[leaves]
    assert np.allclose(model.predict_proba(X), counted) and (model.predict(X) == counted.idxmax(axis=1)).all()


def test_too_many_shares_for_rules_are_refused(monkeypatch):
    monkeypatch.setattr(to_rules, "MOST_SHARES", 99)
    with pytest.raises(ValueError, match="max_leaf_nodes"):
        Tree().fit(np.arange(10)[:, None], np.arange(10)).to_rules()


def test_a_trees_rules_are_displayed_as_its_picture_is_and_stay_exact():
    table = pd.DataFrame(
        {"term": ["month"] * 6 + ["year", "decade"] * 2, "age": [20, 20, 20, 20, 60, 60] + [20] * 4}
    )
    model = Tree().fit(table, [1, 1, 1, 1, 0, 0, 0, 0, 0, 0])
    for rules in (model.to_rules(), cm.RuleSet.from_json(model.to_rules().to_json())):
        assert (
            "term == 'month' and age < 40 " in repr(rules)
            and "or missing" not in repr(rules) + rules._repr_html_()
        )
        assert rules.transform(pd.DataFrame({"term": ["week", None], "age": [np.nan, 20]})).sum(
            axis=1
        ).tolist() == [1, 1]
    gappy = Tree().fit(pd.DataFrame({"age": [20, 30, 60, None]}), [0, 0, 1, 1])
    assert "(age >= 45 or missing)" in repr(gappy.to_rules())
