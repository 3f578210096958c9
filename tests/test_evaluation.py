"""`cm.evaluate`, against counts made by hand and scikit-learn's cross-validation."""

import os
import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_predict, cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import contrastmine as cm

Tree = cm.DecisionTreeClassifier
X, CODES = make_classification(203, 5, n_informative=3, n_classes=3, weights=[0.2, 0.6], random_state=0)
Y = np.array(["a", "b", "c"])[CODES]
TABLE = pd.DataFrame(X).add_prefix("x").assign(kind=Y)


def figures(report):
    return report.to_frame().drop(columns="fit_seconds")


@pytest.mark.parametrize(
    "model", [Tree(max_depth=3), make_pipeline(StandardScaler(), LogisticRegression())], ids=type
)
def test_every_figure_is_as_counted(model):
    folds = StratifiedKFold(4, shuffle=True, random_state=3)
    said, report = cross_val_predict(model, X, Y, cv=folds), cm.evaluate(model, X, Y, cv=4, random_state=3)
    assert np.array_equal(report.confusion(), pd.crosstab(Y, said))
    for label, line in report.per_class().iterrows():
        is_in, said_in = label == Y, said == label
        recall, precision = said_in[is_in].mean(), is_in[said_in].mean()
        counted = [
            is_in.sum(),
            recall,
            1 - said_in[~is_in].mean(),
            precision,
            recall,
            2 / (1 / recall + 1 / precision),
        ]
        assert np.allclose(line[["rows", "sensitivity", "specificity", "precision", "recall", "f1"]], counted)
        by_fold = [said_in[test][is_in[test]].mean() for _, test in folds.split(X, Y)]
        assert line["recall_std"] == pytest.approx(np.std(by_fold, ddof=1))
    scores, summary = cross_val_score(model, X, Y, cv=folds), report.to_frame()
    assert np.allclose(report.per_fold().loc[report.best, "accuracy"], scores)
    assert np.allclose(summary["accuracy"], [(said == Y).mean(), (Y == "b").mean()])
    assert summary["accuracy_std"].iloc[0] == pytest.approx(scores.std(ddof=1))
    assert not hasattr(model, "classes_")


@pytest.mark.filterwarnings("error")
def test_a_holdout_is_stratified_and_has_no_spread():
    report = cm.evaluate(Tree(), X, Y, test_size=0.25)
    rows = report.per_class()["rows"]
    assert rows.sum() == 51 and np.allclose(rows, np.bincount(CODES) / 4, atol=1)
    assert report.to_frame()["accuracy_std"].isna().all() and "±" not in repr(report)


def test_each_form_of_table_and_any_threads_give_the_same():
    models = [Tree(), cm.RandomForestClassifier(5), cm.RandomForestClassifier(6)]
    expected = cm.evaluate(models, X, Y)
    shuffled = TABLE.set_axis(np.arange(len(Y))[::-1] // 2)
    for table, y in [(shuffled, "kind"), (pl.from_pandas(TABLE), "kind"), (X.tolist(), Y.tolist())]:
        assert figures(cm.evaluate(models, table, y, n_jobs=3)).equals(figures(expected))
    assert figures(pickle.loads(pickle.dumps(expected))).equals(figures(expected))
    assert models[1].random_state is None and len(expected.models) == 3
    assert cm.evaluate(LogisticRegression(), sparse.coo_array(X), Y).confusion().to_numpy().sum() == len(Y)


@pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")
@pytest.mark.parametrize("dtype", [object, "string"])
def test_text_is_read_as_each_fold_would_read_it(dtype):
    rng, folds = np.random.default_rng(0), StratifiedKFold(5, shuffle=True, random_state=0)
    hints = np.where(rng.random((4, len(Y))) < 0.5, CODES, rng.integers(0, 12, (4, len(Y))))
    columns = {
        "padded": [
            f"level {hint}" + " " * (row % 2) if hint < 11 else None for row, hint in enumerate(hints[0])
        ],
        "numbers": [str(hint) for hint in hints[1]],
        "dates": [f"2020-{hint + 1:02}-15" for hint in hints[2]],
        "one rare level": ["rare", *(f"level {hint}" for hint in hints[3, 1:])],
    }
    table = pd.DataFrame(columns, dtype=dtype)
    before, said = table.copy(), cross_val_predict(Tree(), table, Y, cv=folds)
    assert np.array_equal(cm.evaluate(Tree(), table, Y).confusion(), pd.crosstab(Y, said))
    assert table.equals(before)


def test_the_figures_of_a_fold_are_scikit_learns():
    folds, names = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        ["accuracy", "balanced_accuracy", "f1_macro"],
    )
    theirs, ours = cross_validate(Tree(), X, Y, cv=folds, scoring=names), cm.evaluate(Tree(), X, Y)
    assert np.allclose(ours.per_fold().iloc[:5, 1:4].T, [theirs[f"test_{name}"] for name in names])


def test_rows_with_no_class_are_left_out():
    gappy = pd.concat([TABLE[:3].assign(kind=[None, " ", np.nan]), TABLE])
    report = cm.evaluate(Tree(), gappy, "kind")
    assert figures(report).equals(figures(cm.evaluate(Tree(), TABLE, "kind")))
    assert "left out: 3" in report.notes[0]
    own = cm.evaluate(Tree(), gappy, "kind", cv=[(np.arange(50, 206), np.arange(50))])
    assert own.per_class()["rows"].sum() == 47
    assert cm.evaluate(Tree(), gappy, "kind", cv=KFold(3)).per_class()["rows"].sum() == 203


@pytest.mark.filterwarnings("error")
def test_a_model_that_only_looks_accurate_is_flagged():
    y = np.where(np.arange(len(X)) < 2, "<b>$rare$", "usual")
    report = cm.evaluate({"<i>lazy": DummyClassifier()}, X, y)
    notes, rare = " ".join(report.notes), report.per_class().iloc[0]
    assert "no more accurate" in notes and "found no row of '<b>$rare$'" in notes and "fewer rows" in notes
    assert rare["recall"] == 0 and np.isnan(rare["precision"]) and rare["specificity"] == 1
    html = report._repr_html_()
    assert "<i>" not in html and "$rare$" not in html and "&lt;b&gt;" in html


def test_many_classes_make_a_short_display():
    y = np.arange(1500) % 300
    report = cm.evaluate(Tree(), y[:, None], y, cv=2)
    assert report.confusion().shape == (300, 300) and len(repr(report).splitlines()) < 30


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"models": []}, "at least one"),
        ({"models": Tree}, "classifiers"),
        (
            {"models": cm.DecisionTreeRegressor()},
            "only classifiers, and DecisionTreeRegressor is a regressor",
        ),
        ({"y": "knid"}, "Did you mean 'kind'"),
        ({"y": "x0"}, "continuous"),
        ({"y": TABLE["kind"]}, "still holds the target"),
        ({"y": Y[1:]}, "202"),
        ({"y": ["a"] * len(Y)}, "two classes"),
        ({"cv": 1}, "cv"),
        ({"cv": []}, "cv"),
        ({"cv": 3, "test_size": 0.2}, "not both"),
        ({"test_size": 1.5}, "test_size"),
        ({"n_jobs": 0}, "n_jobs"),
    ],
)
def test_bad_input_is_named(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        cm.evaluate(**{"models": Tree(), "X": TABLE, "y": "kind"} | arguments)


def test_a_mistyped_model_is_named():
    with pytest.raises(ValueError, match="Did you mean 'tree'"):
        cm.evaluate({"tree": Tree()}, X, Y).confusion("tre")


def test_a_cluster_gives_the_same_evaluation(cluster):
    home = os.getpid()

    class AwayOnly(DummyClassifier):
        def fit(self, X, y):
            assert os.getpid() != home
            return super().fit(X, y)

    models = [Tree(), cm.AdaBoostClassifier(n_estimators=5), cm.RotationForestClassifier(5)]
    expected = cm.evaluate(models, TABLE, "kind")
    with joblib.parallel_config(backend="dask"):
        report = cm.evaluate([*models, AwayOnly()], TABLE, "kind")
    assert figures(report).drop("AwayOnly").equals(figures(expected))
