"""`cm.evaluate`, against counts made by hand and scikit-learn's cross-validation."""

import itertools
import os
import pickle

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    LeaveOneOut,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import contrastmine as cm
from contrastmine.trees.evaluation import trials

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
    assert np.array_equal(cm.evaluate(Tree(), table, Y, groups=False).confusion(), pd.crosstab(Y, said))
    assert table.equals(before)


def test_the_figures_of_a_fold_are_scikit_learns():
    folds, names = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        ["accuracy", "balanced_accuracy", "f1_macro"],
    )
    theirs, ours = cross_validate(Tree(), X, Y, cv=folds, scoring=names), cm.evaluate(Tree(), X, Y)
    assert np.allclose(ours.per_fold().iloc[:5, 1:4].T, [theirs[f"test_{name}"] for name in names])


@pytest.mark.parametrize(
    "model",
    [Tree(max_depth=3), Tree(), cm.RandomForestClassifier(9, random_state=0), LogisticRegression()],
    ids=str,
)
@pytest.mark.parametrize("y", [Y, Y == "a"], ids=["three", "two"])
def test_auc_log_loss_and_scorers_are_scikit_learns(model, y):
    folds, names = (
        StratifiedKFold(5, shuffle=True, random_state=0),
        ["roc_auc_ovr", "neg_log_loss", "matthews_corrcoef"],
    )
    report = cm.evaluate(model, X, y, scoring=names[-1])
    by_fold, summary = report.per_fold(), report.to_frame()
    for name, each in [(report.best, model), ("majority class", DummyClassifier())]:
        theirs = cross_validate(each, X, y, cv=folds, scoring=names)
        ours = by_fold.loc[name, ["auc", "log_loss", names[-1]]] * [1, -1, 1]
        assert np.allclose(ours.T, [theirs[f"test_{name}"] for name in names])
        assert summary.loc[name, "auc"] == pytest.approx(
            np.average(ours["auc"], weights=by_fold.loc[name, "rows"])
        )
    assert np.array_equal(report.predictions[report.best], cross_val_predict(model, X, y, cv=folds))


@pytest.mark.filterwarnings("error")
def test_figures_that_do_not_apply_are_left_out():
    margins = cm.evaluate(LinearSVC(), X, Y == "a").to_frame()
    assert margins["auc"].iloc[0] > 0.6 and "log_loss" not in margins
    both = cm.evaluate([LinearSVC(), Tree()], X, np.r_[["lone"], Y[1:]])
    assert both.to_frame()["log_loss"].isna().tolist() == [True, False, False] and "nan" not in repr(both)
    assert both.to_frame()["auc"].notna().all()


def test_the_first_scorer_picks_the_best():
    models = {"deep": Tree(max_depth=4), "stump": Tree(max_depth=1)}
    report = cm.evaluate(
        models, X, Y, scoring={"small": lambda model, X, y: -model.get_n_leaves(), "f1": "f1_micro"}
    )
    assert (cm.evaluate(models, X, Y).best, report.best) == ("deep", "stump") and "small" in repr(report)
    assert np.allclose(report.to_frame()["f1"], report.to_frame()["accuracy"]) and "mean F1" not in repr(
        report
    )


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [cm.DecisionTreeRegressor(max_depth=3), LinearRegression()], ids=type)
def test_a_regressor(model):
    table = TABLE.drop(columns="kind").set_axis(np.arange(len(X))[::-1] // 2)
    rest, y, folds = table.drop(columns="x0"), table["x0"], KFold(5, shuffle=True, random_state=0)
    report, said = (
        cm.evaluate(model, table, "x0", scoring="neg_max_error"),
        cross_val_predict(model, rest, y, cv=folds),
    )
    assert report.predictions.index.equals(table.index) and report.truth.equals(y)
    assert np.allclose(report.predictions[report.best], said) and np.allclose(
        report.errors[report.best], said - y
    )
    squares = sum(len(test) * y.iloc[test].var(ddof=0) for _, test in folds.split(y))
    expected = [
        1 - ((said - y) ** 2).sum() / squares,
        np.sqrt(np.mean((said - y) ** 2)),
        np.abs(said - y).mean(),
    ]
    assert np.allclose(report.to_frame().loc[report.best, ["r2", "rmse", "mae"]], expected)
    assert np.allclose(report.per_fold().loc[report.best, "r2"], cross_val_score(model, rest, y, cv=folds))
    assert -0.1 < report.to_frame().loc["mean", "r2"] < 0 and "RMSE" in report._repr_html_()
    with pytest.raises(ValueError, match="no classes"):
        report.confusion()
    as_text = pd.concat([table.astype({"x0": str}), table[:2].assign(x0=" ")])
    assert np.allclose(
        cm.evaluate(model, as_text, "x0").predictions.iloc[:, 0], [*said, np.nan, np.nan], equal_nan=True
    )


@pytest.mark.parametrize("y", [Y, CODES, Y == "a"], ids=["text", "whole", "truth"])
def test_a_row_that_was_not_held_out_is_neither_right_nor_wrong(y):
    table = TABLE.assign(kind=y).set_axis([f"row {row}" for row in range(len(Y))])
    report = cm.evaluate({"tree": Tree()}, table, "kind", test_size=50)
    wrong = report.predictions["tree"] != table["kind"]
    assert wrong.count() == 50 and wrong.mean() == pytest.approx(
        1 - report.to_frame().loc["tree", "accuracy"]
    )
    assert wrong.astype("boolean").equals(report.errors["tree"])


def visits(seed, n_people=150):
    """Several rows a person, who is easy to recognise, and a coin flip for each person."""
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(rng.normal(size=(n_people, 2)), columns=["height", "weight"])
    people = people.assign(ill=rng.random(n_people) < 0.5, person=[f"p{each}" for each in range(n_people)])
    table = people.loc[people.index.repeat(rng.integers(2, 12, n_people))].sample(frac=1, random_state=0)
    return table.assign(weight=table["weight"] + rng.normal(size=len(table)) / 50).reset_index(drop=True)


@pytest.mark.parametrize("how", [{}, {"cv": 3}, {"test_size": 0.3}, {"cv": GroupKFold(4)}], ids=str)
def test_a_group_is_held_out_whole(how):
    table = visits(0)
    report = cm.evaluate(Tree(), table, "ill", groups="person", **how)
    for rows in report.tested:
        assert table["person"].isin(table["person"].iloc[rows]).sum() == len(rows)
        assert abs(table["ill"].iloc[rows].mean() - table["ill"].mean()) < (0.2 if "cv" in how else 0.08)
    assert len(np.concatenate(report.tested)) == pytest.approx(len(table) * how.get("test_size", 1), rel=0.15)
    assert report.to_frame()["accuracy"].iloc[0] < 0.65
    by_values = cm.evaluate(
        Tree(), table.drop(columns="person"), "ill", groups=table["person"].tolist(), **how
    )
    assert figures(by_values).equals(figures(report))


FORMS = {
    "named": lambda table: table,
    "numbered": lambda table: table.assign(person=table["person"].str[1:].astype(int)).rename(
        columns={"person": "c7"}
    ),
    "in the index": lambda table: table.set_index("person"),
    "Polars": pl.from_pandas,
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("model", [Tree(), cm.DecisionTreeRegressor()], ids=type)
def test_a_coin_flip_for_each_person_cannot_be_predicted_by_default(form, model):
    figure, chance = ("accuracy", 0.5) if isinstance(model, Tree) else ("r2", -1)
    reports = [cm.evaluate(model, FORMS[form](visits(seed)), "ill") for seed in range(6)]
    assert np.mean([report.to_frame()[figure].iloc[0] for report in reports]) < chance + (
        0.05 if chance > 0 else 0.3
    )
    assert all("held out together" in report.notes[0] for report in reports)
    assert cm.evaluate(model, FORMS[form](visits(0)), "ill", groups=False).to_frame()[figure].iloc[0] > 0.7


def test_units_are_found_for_other_models_and_named_beside_given_folds():
    table = visits(0).assign(extra=lambda table: [{"a": 1}] * len(table))
    nearest = make_pipeline(
        make_column_transformer(("passthrough", ["height", "weight"])), KNeighborsClassifier(1)
    )
    assert cm.evaluate(nearest, table, "ill").to_frame()["accuracy"].iloc[0] < 0.62
    leaky = cm.evaluate(nearest, table, "ill", cv=KFold(3))
    assert leaky.to_frame()["accuracy"].iloc[0] > 0.9 and "rows of the same 'person'" in leaky.notes[0]
    assert "group" not in cm.evaluate(Tree(), TABLE, "kind").title


def test_each_fold_is_judged_against_its_own_mean():
    rng, step = np.random.default_rng(0), np.arange(300)
    y = step // 100 * 10 + rng.normal(size=300)
    blurred = (step // 100 * 10 + rng.normal(size=300))[:, None]
    report = cm.evaluate(LinearRegression(), blurred, y, cv=KFold(3))
    assert (report.per_fold()["r2"] < 0).all() and report.to_frame()["r2"].iloc[0] < 0
    assert r2_score(y, report.predictions.iloc[:, 0]) > 0.9
    singly = cm.evaluate(LinearRegression(), blurred[::10], y[::10], cv=LeaveOneOut())
    assert singly.to_frame()["r2"].iloc[0] == pytest.approx(r2_score(y[::10], singly.predictions.iloc[:, 0]))


def walks(days=600):
    table = pd.DataFrame(
        np.random.default_rng(0).normal(size=(days, 3)).cumsum(axis=0), columns=["a", "b", "y"]
    )
    return table.assign(when=pd.date_range("2021-03-01", periods=days)).sample(frac=1, random_state=0)


DATED = {
    "dates": lambda table: table,
    "text": lambda table: table.astype({"when": str}),
    "an index with no name": lambda table: table.set_index("when").rename_axis(None),
    "some missing": lambda table: table.assign(when=table["when"].where(table.index % 50 > 0)),
}


@pytest.mark.parametrize("form", DATED)
@pytest.mark.parametrize("how", [{}, {"test_size": 0.2}], ids=str)
def test_a_series_is_folded_forward(form, how):
    table, forest = DATED[form](walks()), cm.RandomForestRegressor(10)
    report, day = cm.evaluate(forest, table, "y", **how), walks().index.to_numpy()
    assert report.to_frame()["r2"].iloc[0] < 0 and "forward in time" in report.title
    assert "predicted from earlier ones" in report.notes[0]
    dated = np.ones(600, bool) if form != "some missing" else day % 50 > 0
    for rows, baseline in zip(report.tested, report.answers["mean"], strict=True):
        assert baseline.said[0] == pytest.approx(table["y"][dated & (day < day[rows].min())].mean())
    assert cm.evaluate(forest, table, "y", groups=False, **how).to_frame()["r2"].iloc[0] > 0.5


def test_a_series_is_named_beside_given_folds_and_a_date_alone_is_none():
    tree, noise = cm.DecisionTreeRegressor(), np.random.default_rng(1).normal(size=600)
    assert "train on later days" in cm.evaluate(tree, walks(), "y", cv=KFold(3)).notes[0]
    assert "forward" not in cm.evaluate(tree, walks().assign(y=noise), "y").title


def test_a_panel_is_tested_on_new_units_and_later_days():
    rng = np.random.default_rng(0)
    shops = pd.DataFrame(
        {"shop": [f"s{each}" for each in range(60)], "area": rng.random(60), "own": rng.normal(size=60)}
    )
    days = pd.DataFrame(
        {"when": pd.date_range("2021", periods=120), "drift": rng.normal(size=120).cumsum() / 3}
    )
    panel = shops.merge(days, how="cross")
    panel["y"] = rng.normal(panel.pop("own") + panel.pop("drift"), 0.1)
    report = cm.evaluate(cm.DecisionTreeRegressor(), panel, "y")
    assert "in 60 groups, forward in time" in report.title and report.to_frame()["r2"].iloc[0] < 0


def oversampled(rows=600):
    """A rare coin flip, whose heads were drawn again until they were as common as tails."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"a": rng.normal(size=rows), "b": rng.random(rows), "c": rng.choice(list("xyz"), rows)}
    )
    table["heads"] = rng.random(rows) < 0.15
    again = rng.choice(np.flatnonzero(table["heads"]), 400)
    return table.iloc[np.r_[:rows, again]].rename_axis(None)


COPIED = {
    "plain": lambda table: table,
    "numbered afterwards": lambda table: table.assign(row=np.random.default_rng(0).permutation(len(table))),
    "with gaps": lambda table: table.assign(c=table["c"].where(table["a"] > 0)),
    "with unlabelled rows": lambda table: pd.concat([table, table[:9].assign(heads=None)]).astype(
        {"heads": "boolean"}
    ),
}


@pytest.mark.parametrize("form", COPIED)
@pytest.mark.parametrize("how", [{}, {"test_size": 0.4}], ids=str)
def test_copies_of_a_row_are_held_out_together(form, how):
    table, forest = COPIED[form](oversampled()), cm.RandomForestClassifier(20)
    report = cm.evaluate(forest, table, "heads", **how)
    assert report.to_frame()["auc"].iloc[0] < 0.65 and "400 copied rows" in report.notes[0]
    for rows in report.tested:
        assert table.index[:1000].isin(table.index[rows]).sum() == len(rows)
    assert cm.evaluate(forest, table, "heads", groups=False, **how).to_frame()["auc"].iloc[0] > 0.9


def test_copies_are_named_beside_given_folds():
    report = cm.evaluate(Tree(), oversampled(), "heads", cv=KFold(3, shuffle=True, random_state=0))
    assert "test on copies of training rows" in report.notes[0]


@pytest.mark.parametrize("columns", [2, 5, 8, 11, 14])
@pytest.mark.parametrize("noise", [0, 0.2])
def test_rows_that_are_equal_by_chance_are_not_copies(columns, noise):
    rng = np.random.default_rng(columns)
    answers = rng.integers(3, size=(1500, columns))
    y = (answers[:, 0] > answers[:, 1]) ^ (rng.random(1500) < noise)
    # With noise in the target, columns that repeat others do not mislead either.
    for table in [answers, np.hstack([answers, answers + 5])][: 1 + bool(noise and columns < 11)]:
        assert "group" not in cm.evaluate(Tree(max_depth=2), table, y, cv=2).title


def test_members_who_vote_with_their_party_are_not_copies():
    rng = np.random.default_rng(0)
    party = rng.random(500) < 0.5
    votes = party[:, None] ^ (rng.random((500, 16)) < np.linspace(0.02, 0.3, 16))
    assert pd.DataFrame(votes).duplicated().sum() > 80
    assert "group" not in cm.evaluate(Tree(), votes, party).title


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("backend", ["multiprocessing", "threading", "sequential"])
def test_joblibs_backends_give_the_same(backend):
    models, scoring = [Tree(), LogisticRegression()], {"rows": lambda model, X, y: len(y)}
    with joblib.parallel_config(backend=backend, n_jobs=2):
        report = cm.evaluate(models, X, Y, scoring=scoring, n_jobs=2)
    assert figures(report).equals(figures(cm.evaluate(models, X, Y, scoring=scoring)))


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
        ({"models": cm.DecisionTreeRegressor()}, "y must hold numbers"),
        ({"models": [Tree(), cm.DecisionTreeRegressor()]}, "mixes classifiers with regressors"),
        ({"groups": "x00"}, "Did you mean 'x0'"),
        ({"groups": [1, 2]}, "each of the 203 rows"),
        ({"groups": CODES}, "3 groups: too few"),
        ({"scoring": r2_score}, "make_scorer"),
        ({"scoring": "rocauc"}, "Did you mean 'roc_auc'"),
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


@pytest.mark.parametrize("model", [cm.DecisionTreeClassifier(max_depth=2), cm.RandomForestClassifier(3)])
def test_the_seconds_of_a_fit_leave_out_compiling(model, monkeypatch):
    usual = cm.evaluate(model, X, Y, n_jobs=1)
    # By these clocks each fit takes 100 seconds, of which the compiler takes 99.
    monkeypatch.setattr(trials, "perf_counter", itertools.count(0, 100).__next__)
    monkeypatch.setattr(trials, "compiler_seconds", itertools.count(0, 99).__next__)
    first = cm.evaluate(model, X, Y, n_jobs=1)
    assert first.to_frame()["fit_seconds"].iloc[0] == 1 and first.predictions.equals(usual.predictions)
