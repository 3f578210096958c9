"""Pictures of models, and the two small widgets."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import contrastmine as cm
from contrastmine.views.plots import models, style

Tree = cm.DecisionTreeClassifier


@pytest.fixture(autouse=True)
def no_pyplot(monkeypatch):
    def axes_for(ax, *size):
        return style.loose_axes(*size) if ax is None else style.axes_for(ax)

    monkeypatch.setattr(models, "axes_for", axes_for)
    monkeypatch.setattr("contrastmine.views.plots.tree_diagram.axes_for", axes_for)


@pytest.fixture(scope="module")
def census(adult):
    return adult.drop(columns="income")[:1500], adult["income"][:1500]


def words(ax):
    FigureCanvasAgg(ax.figure).draw()
    return " | ".join(text.get_text().replace("\n", " ") for text in ax.findobj(Text))


def assert_legible(ax):
    words(ax)
    boxes = [text.get_window_extent() for text in ax.texts]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(box.x1, box.y1) for box in boxes)
    assert min(text.get_fontsize() for text in ax.texts) >= 8


@pytest.mark.parametrize("size", [None, (6.4, 4.8)])
@pytest.mark.parametrize("model", [Tree(), Tree(multiway=True), cm.DecisionTreeRegressor()], ids=str)
def test_a_large_tree_stays_legible(census, model, size):
    X, y = census
    model.fit(X, y if isinstance(model, Tree) else y == ">50K")
    ax = cm.plot(model, size and style.loose_axes(*size))
    assert_legible(ax)
    assert "shown in part" in words(ax) and max(ax.figure.get_size_inches()) < 12


def test_the_ends_of_a_tree_shown_in_part_account_for_every_leaf(census):
    model = Tree().fit(*census)
    ends = [text.get_text() for text in cm.plot(model, top=30).texts if " row" in text.get_text()]
    below = [int(end.split("… ")[1].split()[0]) if "…" in end else 1 for end in ends]
    assert len(ends) == 30 and sum(below) == model.get_n_leaves()


def test_trees_of_extreme_shapes():
    rows = np.arange(3000)
    towns = pd.DataFrame({"town": [f"town {row % 1000}" for row in rows]})
    deep, wide = Tree().fit(rows[:, None], rows % 2), Tree(multiway=True).fit(towns, rows % 1000 % 300)
    for model, said in [
        (deep, "depth 2,999"),
        (wide, "980 small branches"),
        (Tree().fit([[0]], [1]), "one leaf"),
    ]:
        ax = cm.plot(model)
        assert_legible(ax)
        assert said in words(ax)


def test_names_stay_text_in_every_picture():
    name, classes = r"$\nocommand$ <b>", np.array([r"_$\nocommand$", "other"])
    X = pd.DataFrame({name: classes[np.arange(60) % 2], 7: np.arange(60)})
    y = pd.Series(classes[np.arange(60) % 2], name=r"$\notarget$")
    tree, report = Tree().fit(X, y), cm.evaluate({name: Tree()}, X, y, cv=2)
    pictures = [
        (tree, "tree"),
        (tree, "importances"),
        *((report, k) for k in ("scores", "confusion", "classes")),
    ]
    for thing, kind in pictures:
        assert r"\$\nocommand\$" in words(cm.plot(thing, kind=kind))
    for board in (cm.explore_tree(X, y), cm.explore_boosting(X, y)):
        assert "<b>" not in board.table.value and not board.alert.value
    assert "&lt;b&gt;" in board.table.value


def test_each_ensemble_shows_its_own_figures(census):
    X, y = census
    boosted = cm.AdaBoostClassifier(n_estimators=5).fit(X, y)
    assert np.array_equal(cm.plot(boosted).lines[0].get_ydata(), boosted.estimator_errors_)
    rotated = cm.RotationForestClassifier(3).fit(X, y)
    assert [bar.get_width() for bar in cm.plot(rotated, top=4).patches] == sorted(
        rotated.feature_importances_
    )[:-5:-1]
    forest = cm.RandomForestRegressor(40, oob_importance=True, random_state=0).fit(X, y == ">50K")
    assert np.array_equal(cm.plot(forest, kind="oob").lines[0].get_ydata(), forest.oob_curve_)
    assert "squared error" in words(cm.plot(forest))
    search = GridSearchCV(make_pipeline(Tree()), {"decisiontreeclassifier__max_depth": [2]}, cv=2).fit(X, y)
    assert "4 leaves" in words(cm.plot(search))


def test_an_evaluation_of_regressors(census):
    X, _ = census
    models = {"stump": cm.DecisionTreeRegressor(max_depth=1), "tree": cm.DecisionTreeRegressor(max_depth=4)}
    report = cm.evaluate(models, X, "age", test_size=0.3)
    assert f"{report.to_frame()['r2']['tree']:.3f}" in words(cm.plot(report))
    points = cm.plot(report, kind="predictions").collections[0].get_offsets()
    said = report.predictions[report.best].dropna()
    assert np.array_equal(points, np.column_stack([X["age"][said.index], said]))


def test_many_classes_show_the_hardest():
    y = np.arange(600) % 100
    report = cm.evaluate(Tree(), np.maximum(y, 2)[:, None], y, test_size=0.5)
    ax = cm.plot(report, top=3)
    assert [label.get_text() for label in ax.get_yticklabels()] == ["0", "1", "2"]
    assert "3 hardest of 100" in words(cm.plot(report, kind="classes", top=3))


def test_what_cannot_be_drawn_says_why(census):
    forest = cm.RandomForestClassifier(2).fit(*census)
    for thing, options, error, cause in [
        (Tree(), {}, NotFittedError, "not fitted"),
        (census[0], {}, TypeError, "DataFrame"),
        (forest, {"kind": "oob"}, ValueError, "oob_score=True"),
        (forest, {"kind": "tree"}, ValueError, "'importances', 'oob'"),
        (forest, {"top": 1000}, ValueError, "200"),
    ]:
        with pytest.raises(error, match=cause):
            cm.plot(thing, **options)


@pytest.mark.parametrize("settings", [{}, {"class_weight": "balanced", "criterion": "entropy"}], ids=str)
def test_the_board_shows_the_tree_that_fit_would_give(census, settings):
    X, y = census
    board = cm.explore_tree(X, y, max_depth=7, **settings)
    train, test, first = board._trials.train, board._trials.test, board.pictures.children[0].value
    board.depth.value = 6
    for pruning in board.pruning.values:
        board.pruning.chosen = pruning
        fitted = clone(board.model).fit(X.iloc[train], y.iloc[train])
        assert fitted.max_depth == 6 and fitted.to_text() == board.model.to_text()
        assert f"{1 - fitted.score(X.iloc[test], y.iloc[test]):.1%}" in board.table.value
    assert not board.alert.value and board.pictures.children[0].value != first


def test_the_boosting_board_steps_through_the_ten_points():
    board = cm.explore_boosting(cm.datasets.load_ten_points(), "y")
    assert board.back.disabled and board.round.max == 3 and "0.6496" not in board.table.value
    board.next.click()
    assert "0.6496" in board.table.value and "0.6496" in board._saved_view()["text/html"]
    board.back.click()
    assert board.round.value == 1 and not board.round.continuous_update


@pytest.mark.parametrize("depth", [1, 2])
def test_the_boosting_board_draws_any_kind_of_column(depth):
    rng = np.random.default_rng(0)
    steps = rng.integers(0, 4, (3, 400))
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(steps[0], "D"),
            "size": pd.Categorical.from_codes(steps[1], list("SMLX"), ordered=True),
            "far": np.array([-np.inf, 0, 1, np.inf])[steps[2]],
        }
    ).mask(rng.random((400, 3)) < 0.1)
    board = cm.explore_boosting(table, (steps > 1).sum(axis=0) > 1, n_estimators=3, max_depth=depth)
    for _ in range(2):
        board.next.click()
        assert not board.alert.value
    assert (board.model.feature_importances_ > 0).all()


def test_an_error_in_a_callback_shows_in_the_board(monkeypatch):
    board = cm.explore_boosting(cm.datasets.load_ten_points(), "y")
    monkeypatch.setattr(board, "draw", lambda: 1 / 0)
    board.round.value = 2
    assert "ZeroDivisionError" in board.alert.value
