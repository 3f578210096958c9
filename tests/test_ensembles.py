"""The rotation forest, what it shares with AdaBoost, and forests on a cluster."""

import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

import contrastmine as cm
from contrastmine.core.runtime.threads import watching
from contrastmine.trees.ensembles import rotation, rotation_estimator

Rotated = cm.RotationForestClassifier
MODELS = [
    cm.AdaBoostClassifier(n_estimators=20, max_depth=2),
    Rotated(8, random_state=0),
    Rotated(30, variant="sqrt", random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=["boosted", "rotated", "sqrt"])


def customers(seed, n_rows=400):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "spend": rng.normal(size=n_rows),
            "plan": rng.choice(["basic", "plus", "<b>$pro$"], n_rows),
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 99, n_rows), "D"),
            "visits": rng.integers(0, 9, n_rows).astype(float),
            "id": [f"customer {seed} {row}" for row in range(n_rows)],
        }
    )
    table.loc[rng.random(n_rows) < 0.2, "visits"] = np.nan
    leaves = table["visits"].isna() | ((table["plan"] == "basic") & (table["spend"] > 0))
    return table, np.where(leaves, "leaves", "stays")


@pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")
@pytest.mark.parametrize("model", [cm.AdaBoostClassifier(), Rotated(5), Rotated(9, variant="sqrt")], ids=str)
def test_scikit_learns_checks(model):
    drawn = (
        {"check_sample_weight_equivalence_on_dense_data": "a bootstrap"}
        if isinstance(model, Rotated)
        else None
    )
    check_estimator(model, expected_failed_checks=drawn, on_skip=None)


@each_model
def test_a_raw_table(model):
    (table, y), (other, other_y) = customers(0), customers(1)
    before = table.copy()
    chances = model.fit(table, y).predict_proba(other)
    assert table.equals(before) and model.score(other, other_y) > 0.9
    assert np.array_equal(model.predict_proba(other[other.columns[::-1]]), chances)
    assert np.array_equal(model.predict_proba(other[:1]), chances[:1])
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict_proba(other), chances)
    assert np.array_equal(
        clone(model).fit(pl.from_pandas(table), y).predict_proba(pl.from_pandas(other)), chances
    )
    assert model.feature_importances_[-1] == 0 and model.feature_importances_.argmax() != 2
    with pytest.raises(ValueError, match="spend"):
        model.predict(other.drop(columns="spend"))


@each_model
@pytest.mark.filterwarnings("error")
def test_cells_that_training_never_saw(model):
    table, y = customers(0)
    odd = table[:4].assign(
        spend=[np.nan, np.inf, -np.inf, 1e308], plan=["new", None, "plus", "new"], joined=pd.NaT
    )
    assert np.allclose(model.fit(table, y).predict_proba(odd).sum(axis=1), 1)


@pytest.mark.parametrize(
    "model",
    [*MODELS[:2], cm.DecisionTreeClassifier(), cm.RandomForestClassifier(9, random_state=0)],
    ids=type,
)
def test_a_column_of_names_is_not_learnt_by_heart(model):
    (table, y), (other, other_y) = customers(0), customers(1)
    assert model.fit(table, y).score(other, other_y) > 0.9
    assert len(model.notes_) == 1 and "'id'" in model.notes_[0]


@each_model
def test_scaling_all_weights_changes_nothing(model):
    table, y = customers(0)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    first, second = (model.fit(table, y, scale * weights).predict_proba(table) for scale in (1, 0.01))
    assert np.allclose(first, second)


@pytest.mark.parametrize(
    "model", [cm.AdaBoostClassifier(n_estimators=3, max_depth=None), Rotated(2, max_levels=2)], ids=str
)
def test_300_classes_and_5000_levels(model):
    rows = np.arange(15_000)
    table, y = pd.DataFrame({"x": rows % 300, "town": [f"town {row % 5000}" for row in rows]}), rows % 300
    model.fit(table, y)
    assert pickle.loads(pickle.dumps(model)).score(table, y) > 0.99


def test_a_tree_10000_levels_deep():
    X, y = np.arange(10_001.0)[:, None], np.arange(10_001) % 2
    for model in (cm.AdaBoostClassifier(max_depth=None, max_bins=None), Rotated(1)):
        assert pickle.loads(pickle.dumps(model.fit(X, y))).score(X, y) == 1


@each_model
def test_progress_is_reported_and_can_stop_a_fit(model):
    def stop(label, share):
        if share > 0.3:
            raise KeyboardInterrupt

    with watching(stop), pytest.raises(KeyboardInterrupt):
        clone(model).fit(*customers(0))


@pytest.mark.parametrize("seed", range(5))
def test_the_axes_are_the_principal_components(seed):
    rng = np.random.default_rng(seed)
    lines, rows = rng.normal(size=(7, 7)) @ rng.normal(size=(7, 90)) + 5, rng.integers(0, 90, 60)
    groups = rotation.draw_groups(rng, 7, 2 + seed)
    samples = np.tile(np.append(rows, 0).astype(np.uint32), (len(groups), 1))
    found = rotation.principal_axes(lines, groups, samples, np.full(len(groups), len(rows)))
    expected = np.hstack(
        [lines[group].T @ PCA().fit(lines[group][:, rows].T).components_.T for group in groups]
    )
    assert np.allclose(abs(rotation.rotate(lines, found)), abs(expected))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["paper", "sqrt"])
def test_rotations_stay_finite(variant):
    X = np.random.default_rng(0).normal(size=(40, 7))
    X[:, 0], X[:, 1], X[:2, 2], X[:2, 3], X[:, 4] = 3, np.nan, [np.inf, -np.inf], [1.7e308, -1.7e308], X[:, 5]
    y = np.r_[2, np.arange(39) % 2]
    model = Rotated(30, variant=variant, random_state=0).fit(X, y)
    for _, axes in model.rotations_:
        assert np.allclose(axes @ axes.transpose(0, 2, 1), np.eye(axes.shape[1]))
    assert model.score(X, y) > 0.9
    assert np.allclose(Rotated(2).fit(X[:, :2], y).predict_proba(X[:1, :2]), np.bincount(y) / 40)


def test_the_variant_sees_the_square_root_of_the_columns():
    X = np.random.default_rng(0).normal(size=(50, 10))
    shapes = [
        Rotated(1, variant=name).fit(X, X[:, 0] > 0).rotations_[0].groups.shape for name in ("paper", "sqrt")
    ]
    assert shapes == [(4, 3), (1, 4)]


def test_units_and_threads_do_not_matter_and_slanted_classes_are_easier():
    X = np.random.default_rng(0).normal(size=(1500, 6))
    y = X.sum(axis=1) > 0
    units = 2.0 ** np.array([-30, 0, 5, 9, 20, 40])
    one, four = Rotated(30, n_jobs=1, random_state=0), Rotated(30, n_jobs=4, random_state=0)
    one.fit(X[:300], y[:300]), four.fit(X[:300] * units, y[:300])
    assert np.array_equal(one.predict_proba(X), four.predict_proba(X * units))
    upright = cm.RandomForestClassifier(30, random_state=0).fit(X[:300], y[:300])
    assert one.score(X[300:], y[300:]) > upright.score(X[300:], y[300:]) + 0.03


@pytest.mark.parametrize(
    "settings",
    [
        {"variant": "sas"},
        {"group_size": 0},
        {"sample_share": 0},
        {"max_bins": 256},
        {"max_levels": 0},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        Rotated(**settings).fit(*customers(0))


def test_too_many_indicators_are_refused(monkeypatch):
    monkeypatch.setattr(rotation_estimator, "MOST_CELLS", 1000)
    with pytest.raises(ValueError, match="max_levels"):
        Rotated().fit(*customers(0))


def tasks_run(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "model",
    [
        Rotated(20, random_state=0),
        cm.RandomForestClassifier(20, oob_importance=True, random_state=0),
        cm.RandomForestRegressor(20, oob_importance=True, random_state=0),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")
def test_a_cluster_grows_the_same_forest(cluster, model):
    table, y = customers(0)
    y = (y == "leaves").astype(int)
    home, before = clone(model).fit(table, y), tasks_run(cluster)
    with joblib.parallel_config(backend="dask"):
        clone(model).set_params(n_jobs=1).fit(table, y)
        assert tasks_run(cluster) == before
        away = clone(model).fit(table, y)
    assert tasks_run(cluster) >= before + 4
    assert np.array_equal(away.predict(customers(1)[0]), home.predict(customers(1)[0]))
    for name in {"feature_importances_", "oob_curve_", "oob_importances_"} & set(vars(home)):
        assert np.array_equal(getattr(away, name), getattr(home, name))
