"""AdaBoost, against the textbook, a brute-force stump and scikit-learn."""

import pickle

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import contrastmine as cm

Boost = cm.AdaBoostClassifier


def numbers(n_classes=2, seed=0, n_rows=300):
    X, y = make_classification(n_rows, 6, n_informative=4, n_classes=n_classes, flip_y=0.1, random_state=seed)
    return X.astype(np.float32), y


@pytest.mark.parametrize("criterion", ["error", "gini"])
def test_the_ten_points(criterion):
    points = cm.datasets.load_ten_points()
    model = Boost(criterion=criterion, stop_at_zero_error=True, keep_weights=True).fit(
        points[["x"]], points["y"]
    )
    history = model.history_
    assert history["stump"].tolist() == [
        "1 if x < 2.5, else -1",
        "1 if x < 8.5, else -1",
        "-1 if x < 5.5, else 1",
    ]
    assert np.allclose(model.estimator_errors_, [3 / 10, 3 / 14, 2 / 11])
    assert np.allclose(model.estimator_weights_, [0.423649, 0.649641, 0.752039])
    assert np.allclose(history["Z"], [0.916515, 0.820652, 0.771389])
    assert history["mistakes"].tolist() == [3, 3, 0]
    weights = [[1 / 10] * 4, [1 / 14, 1 / 14, 1 / 6, 1 / 14], [1 / 22, 1 / 6, 7 / 66, 1 / 22]]
    weights.append([1 / 8, 11 / 108, 7 / 108, 1 / 8])
    assert np.allclose(model.sample_weights_, np.repeat(weights, [3, 3, 3, 1], axis=1))
    assert model.predict(points[["x"]]).tolist() == points["y"].tolist()


@pytest.mark.parametrize("seed", range(6))
def test_each_stump_has_the_least_weighted_error(seed):
    X, y = numbers(2 + seed % 3, seed, 40)
    model = Boost(n_estimators=8, criterion="error", keep_weights=True).fit(X, y)
    sides = [column < cut for column in X.T for cut in column]
    assert len(model.estimator_errors_) == 8
    for weights, error in zip(model.sample_weights_, model.estimator_errors_, strict=False):
        right = [sum(np.bincount(y, weights * part).max() for part in (side, ~side)) for side in sides]
        assert error == pytest.approx(1 - max(right))


@pytest.mark.parametrize(("n_classes", "rate"), [(2, 1.0), (2, 0.3), (4, 1.0), (3, 1.5)])
@pytest.mark.parametrize("learner", [None, GaussianNB()], ids=str)
def test_it_agrees_with_scikit_learn(n_classes, rate, learner):
    X, y = numbers(n_classes)
    settings = {"n_estimators": 6 if learner else 25, "learning_rate": rate}
    ours = Boost(learner, max_bins=None, **settings).fit(X, y)
    theirs = ensemble.AdaBoostClassifier(learner, **settings).fit(X, y)
    rounds = len(ours.estimators_)
    assert np.allclose(2 * ours.estimator_weights_, theirs.estimator_weights_[:rounds])
    assert np.array_equal(list(ours.staged_predict(X)), list(theirs.staged_predict(X))[:rounds])
    assert rounds > 2


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("model", [Boost(max_depth=2), Boost(DecisionTreeClassifier(max_depth=2))], ids=str)
def test_each_stage_is_the_model_with_so_many_rounds(model, n_classes):
    X, y = numbers(n_classes)
    model.set_params(n_estimators=7, random_state=0).fit(X, y)
    methods = ["predict", "predict_proba", "decision_function"]
    fourth = [list(getattr(model, f"staged_{method}")(X))[3] for method in methods]
    assert np.allclose(list(model.staged_score(X, y)), 1 - model.history_["mistakes"] / len(y))
    model.set_params(n_estimators=4).fit(X, y)
    assert all(
        np.allclose(getattr(model, method)(X), stage) for method, stage in zip(methods, fourth, strict=True)
    )


def test_its_learners_are_trees_that_explain_its_answer(adult):
    X, y = adult.drop(columns="income")[:2000], adult["income"][:2000]
    model = Boost(n_estimators=12).fit(X, y)
    signs = [np.where(tree.predict(X) == model.classes_[1], 1, -1) for tree in model.estimators_]
    assert np.allclose(model.decision_function(X), model.estimator_weights_ @ signs)
    assert len(model.estimators_[0].to_rules()) == 2
    assert model.feature_importances_.sum() == pytest.approx(1)
    own = Boost(cm.DecisionTreeClassifier(max_depth=1), n_estimators=12).fit(X, y)
    assert own.history_["stump"].equals(model.history_["stump"])


@pytest.mark.parametrize("rate", [3, 1000])
def test_a_high_learning_rate_leaves_the_weights_finite(rate):
    X, y = numbers()
    model = Boost(n_estimators=300, learning_rate=rate, keep_weights=True).fit(X, y)
    assert np.allclose(model.sample_weights_.sum(axis=1), 1) and (model.sample_weights_ > 0).all()
    assert np.isfinite(model.estimator_weights_).all() and np.allclose(model.predict_proba(X).sum(axis=1), 1)


def test_a_perfect_first_stump_ends_it():
    model = Boost().fit([[0], [1], [2], [3]], list("aabb"))
    assert model.estimator_errors_.tolist() == [0] and np.isfinite(model.estimator_weights_).all()
    assert model.predict([[-1], [9]]).tolist() == ["a", "b"] and "no error" in model.notes_[0]


def test_a_later_perfect_tree_outvotes_the_rest():
    X, y = numbers(n_rows=30, seed=1)
    models = [Boost(max_depth=depth).fit(X, y) for depth in (3, 4, 5)]
    late = [model for model in models if len(model.estimators_) > 1 and model.estimator_errors_[-1] == 0]
    assert late and all(model.score(X, y) == 1 for model in late)


def test_no_stump_better_than_chance_is_a_clean_stop():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    with pytest.warns(cm.DataWarning, match="better than chance"):
        model = Boost().fit(X, y)
    assert model.history_.empty and np.allclose(model.predict_proba(X), 0.5)
    assert pickle.loads(pickle.dumps(model)).predict(X).tolist() == [0] * 4
    assert Boost(max_depth=2).fit(X, y).score(X, y) == 1


def test_bins_keep_a_rare_class_of_a_long_table():
    X = np.random.default_rng(0).normal(size=(12_000, 2))
    y = X[:, 0] > np.quantile(X[:, 0], 0.999)
    assert Boost().fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "settings",
    [
        {"n_estimators": 0},
        {"learning_rate": 0},
        {"learning_rate": np.nan},
        {"criterion": "least"},
        {"max_bins": 1000},
        {"estimator": KNeighborsClassifier()},
        {"estimator": cm.DecisionTreeRegressor()},
        {"estimator": 200},
        {"max_depth": 3, "estimator": GaussianNB()},
        {"keep_weights": True, "n_estimators": 10**7},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises((ValueError, TypeError), match=next(iter(settings))):
        Boost(**settings).fit(*numbers())
