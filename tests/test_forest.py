"""Random forests, against the single trees that they are made of and against scikit-learn's."""

import pickle
import threading

import numpy as np
import pandas as pd
import pytest
import sklearn.ensemble
from sklearn.utils.estimator_checks import check_estimator
from test_tree_estimators import grades, raw_table

import contrastmine as cm
from contrastmine.core.runtime.threads import watching
from contrastmine.trees.ensembles.bootstrap import Bootstrap
from contrastmine.trees.estimator.targets import draw_seeds
from contrastmine.trees.grower.binning import code_table
from contrastmine.trees.grower.bins import Binning
from contrastmine.trees.grower.growing import Grower
from contrastmine.trees.grower.workspace import Growth

Classifier, Regressor = cm.RandomForestClassifier, cm.RandomForestRegressor


def raw_task(kind):
    table, score = raw_table(0)
    return table, score if kind is Regressor else grades(score)


def outputs(model, X):
    return model.predict(X)[:, None] if isinstance(model, Regressor) else model.predict_proba(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.DataConversionWarning")
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_scikit_learns_checks(kind):
    excused = {"check_sample_weight_equivalence_on_dense_data": "Repeated rows give other bootstrap samples."}
    check_estimator(kind(10), expected_failed_checks=excused, on_skip=None)


@pytest.mark.parametrize("min_leaf", [1, 5])
@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_a_forest_is_the_mean_of_its_trees(kind, min_leaf):
    table, y = raw_task(kind)
    weights = np.random.default_rng(0).uniform(1, 2, len(y))
    settings = {"max_features": 3, "min_samples_leaf": min_leaf}
    model = kind(30, max_bins=None, oob_score=True, random_state=1, **settings).fit(table, y, weights)
    X, n_classes = model.features_.matrix(table), getattr(model, "n_classes_", 0)
    targets = model.classes_.searchsorted(y) if n_classes else y.to_numpy()
    growth = Growth(model.criterion, round_cuts=False, **settings)
    grower = Grower(code_table(X, model.features_.levels), targets, n_classes, growth)
    votes, left_out, importances, curve = [], [], [], []
    for seed in draw_seeds(1, 30):
        tree = grower.grow(*Bootstrap(weights, len(y)).sample(seed))
        votes.append(tree.value[tree.apply(X)])
        left_out.append(grower.leaves() == 0)
        importances.append(tree.importances(X.shape[1]) / tree.importances(X.shape[1]).sum())
        voted = np.any(left_out, axis=0)
        bag = np.einsum("tr,trk->rk", left_out, votes)[voted] / np.sum(left_out, axis=0)[voted, None]
        right = np.mean(bag.argmax(axis=1) == targets[voted])
        curve.append(right if n_classes else sklearn.metrics.r2_score(targets[voted], bag))
    assert np.mean(left_out) == pytest.approx(np.exp(-weights / weights.mean()).mean(), abs=0.01)
    np.testing.assert_allclose(outputs(model, table), np.mean(votes, axis=0))
    np.testing.assert_allclose(model.feature_importances_, np.mean(importances, axis=0))
    np.testing.assert_allclose(
        model.oob_decision_function_ if n_classes else model.oob_prediction_[:, None], bag
    )
    np.testing.assert_allclose([*model.oob_curve_, model.oob_score_], [*curve, curve[-1]])


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_threads_do_not_change_the_forest(kind):
    table, y = raw_task(kind)
    one, many = (kind(30, oob_importance=True, random_state=0, n_jobs=n).fit(table, y) for n in (1, 5))
    assert (outputs(one, table) == outputs(pickle.loads(pickle.dumps(many)), table)).all()
    for name in ("feature_importances_", "oob_importances_", "oob_curve_"):
        assert (getattr(one, name) == getattr(many, name)).all()
    assert (outputs(one, table) != outputs(kind(30, random_state=1).fit(table, y), table)).any()


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_a_few_rows_get_the_votes_that_they_get_among_many(kind):
    table, y = raw_task(kind)
    y = y.where(table["town"].str.len() > 6, y.iloc[0])
    for columns in (table, table[["single", "float"]].fillna(0)):
        model = kind(300, min_samples_leaf=3, random_state=0).fit(columns, y)
        few = [
            outputs(model, columns[start : start + size])
            for start, size in [(0, 1), (1, 3), (4, 8), (12, 15), (27, 60)]
        ]
        assert np.array_equal(np.vstack(few), outputs(model, columns)[:87])


def test_with_all_rows_and_columns_each_tree_is_the_single_tree():
    table, score = raw_table(0)
    forest = Regressor(3, max_features=None, bootstrap=False, max_bins=None, max_depth=5).fit(table, score)
    tree = cm.DecisionTreeRegressor(max_depth=5).fit(table, score)
    np.testing.assert_allclose(forest.predict(table), tree.predict(table))


def test_columns_are_drawn_evenly():
    x = np.arange(10.0)
    forest = Classifier(2000, max_features=1, random_state=0).fit(np.tile(x[:, None], 10), x < 5)
    assert forest.feature_importances_ == pytest.approx(np.full(10, 0.1), abs=0.03)


def test_constant_columns_do_not_stop_a_tree():
    X = np.zeros((40, 50))
    X[:, 31] = np.arange(40)
    assert Classifier(1, max_features=1, bootstrap=False).fit(X, X[:, 31] % 2).score(X, X[:, 31] % 2) == 1


def test_it_is_as_accurate_as_scikit_learns():
    segment = cm.datasets.load_segment()
    X, y = segment.drop(columns="class"), segment["class"]
    ours, theirs = (
        home.RandomForestClassifier(50, random_state=0).fit(X[::2], y[::2]).score(X[1::2], y[1::2])
        for home in (cm, sklearn.ensemble)
    )
    assert ours > theirs - 0.01


def test_an_id_column_has_no_out_of_bag_importance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"signal": rng.random(2000) < 0.5, "serial": rng.permutation(2000) + 0.5})
    table["id"] = "row " + table["serial"].sample(frac=1, random_state=0, ignore_index=True).astype(str)
    y = table["signal"] ^ (rng.random(2000) < 0.2)
    forest = Classifier(50, oob_importance=True, random_state=0).fit(table, y)
    assert forest.oob_importances_[0] > 0.05 and np.abs(forest.oob_importances_[1:]).max() < 0.015
    assert forest.feature_importances_[1] > 0.2  # By impurity, the serial number is flattered.


@pytest.mark.parametrize(
    "model", [Classifier(20, random_state=0), cm.DecisionTreeRegressor(min_samples_leaf=20)], ids=str
)
def test_a_column_of_many_levels_is_used_only_if_it_says_something(model):
    rng = np.random.default_rng(0)
    x, town, street = rng.normal(size=6000), rng.integers(0, 100, 6000), rng.integers(0, 1500, 6000)
    y = (x + 2 * (town % 3 == 0) + rng.normal(size=6000) / 2 > 0.7).astype(int)
    table = pd.DataFrame({"x": x, "town": town, "street": street, "name": range(6000)})
    table = table.astype(dict.fromkeys(["town", "street", "name"], "category"))
    without_town, with_town, with_all = (
        model.fit(table.iloc[::2, :n], y[::2]).score(table.iloc[1::2, :n], y[1::2]) for n in (1, 2, 4)
    )
    assert with_all > with_town - 0.02 and with_town > without_town + 0.1


def test_coin_flips_score_a_half_out_of_the_bag():
    rng = np.random.default_rng(0)
    forest = Classifier(50, oob_score=True, random_state=0).fit(
        rng.normal(size=(3000, 5)), rng.random(3000) < 0.5
    )
    assert forest.oob_score_ == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("start", [0.999, 0.6113])
def test_bins_do_not_hide_a_rare_class(start):
    X, unseen = np.random.default_rng(0).random((2, 40_000, 3))
    y, unseen_y = ((start < rows[:, 0]) & (rows[:, 0] < start + 0.001) for rows in (X, unseen))
    predicted = Classifier(15, random_state=0).fit(X, y).predict(unseen)
    assert (predicted & unseen_y).sum() > 0.8 * (predicted | unseen_y).sum()


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_bins_do_not_blur_a_column_that_matters_value_by_value(kind):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 1500, 16_000), rng.random(16_000)])
    y = (rng.random(1500) < 0.5)[X[:, 0].astype(int)].astype(int)
    auto, forced = (kind(20, max_bins=bins, random_state=0).fit(X[::2, :1], y[::2]) for bins in ("auto", 255))
    assert auto.score(X[1::2, :1], y[1::2]) > forced.score(X[1::2, :1], y[1::2]) + 0.1
    assert code_table(X, binning=Binning(255, None, y)).columns["wide"].tolist() == [True, False]


@pytest.mark.parametrize("max_bins", [2, 3, 16, 40, 255])
def test_bins_keep_the_order_and_their_limit(max_bins):
    rng = np.random.default_rng(max_bins)
    x = rng.lognormal(size=3000) * (rng.random(3000) < 0.4)
    table = code_table(x[:, None], binning=Binning(max_bins, rng.integers(0, 40, 3000)))
    codes = table.narrow[:, 0]
    assert max(2, max_bins * 0.7) <= len(table.lows) <= max_bins
    assert (table.lows[codes] <= x).all() and (x <= table.highs[codes]).all()
    assert (table.highs[:-1] < table.lows[1:]).all()


def test_deep_trees_many_classes_and_many_levels():
    x = np.arange(10_001.0)[:, None]
    deep = Classifier(1, max_bins=None, bootstrap=False).fit(x, x[:, 0] % 2)
    assert pickle.loads(pickle.dumps(deep)).score(x, x[:, 0] % 2) == 1
    table, y = (
        pd.DataFrame({"code": [f"c{row % 5_000}" for row in range(10_000)]}),
        np.arange(10_000) % 5_000 % 300,
    )
    assert pickle.loads(pickle.dumps(Classifier(1, bootstrap=False).fit(table, y))).score(table, y) == 1


def test_one_row_is_not_called_rows():
    with pytest.warns(cm.DataWarning, match="leaves out 1 row drawn"):
        Classifier(1, max_samples=1, oob_score=True, random_state=0).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match=r"in 1 row\."):
        Classifier(random_state=0).fit([[0], [1]], [0, None])


def test_rows_without_a_vote_are_reported_and_old_scores_do_not_linger():
    table, y = raw_task(Classifier)
    with pytest.warns(cm.DataWarning, match="every tree's sample"):
        forest = Classifier(2, oob_score=True, random_state=0).fit(table, y)
    assert np.isnan(forest.oob_decision_function_).any() and 0 < forest.oob_score_ < 1
    assert not hasattr(forest.set_params(oob_score=False).fit(table, y), "oob_score_")


def test_progress_is_shown_and_an_interrupt_stops_all_threads():
    table, y = raw_task(Classifier)
    shares = []

    def interrupt(label, share):
        if label == "Growing trees":
            shares.append(share)
            if share > 0.1 and threading.current_thread() is threading.main_thread():
                raise KeyboardInterrupt

    forest = Classifier(1, n_jobs=3).fit(table, y).set_params(n_estimators=5000)
    with watching(interrupt), pytest.raises(KeyboardInterrupt):
        forest.fit(table, y)
    assert 0.1 < max(shares) < 1
    with pytest.raises(sklearn.exceptions.NotFittedError):
        forest.predict(table)


@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 0},
        {"max_bins": 256},
        {"max_features": "auto"},
        {"max_samples": 1.5},
        {"n_jobs": 0},
        {"oob_score": "yes"},
        {"oob_score": True, "bootstrap": False},
    ],
    ids=str,
)
def test_bad_settings_are_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Classifier(**settings).fit([[0], [1]], [0, 1])
