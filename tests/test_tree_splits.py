"""Every node's split, against a search that tries them all."""

from itertools import combinations

import numba
import numpy as np
import pytest
import sklearn.tree

import contrastmine as cm
from contrastmine.core.runtime.compiler import CalleeCompiler
from contrastmine.trees.grower import growing
from contrastmine.trees.grower.binning import code_table
from contrastmine.trees.grower.general_splits import grouped_of
from contrastmine.trees.grower.growing import Grower
from contrastmine.trees.grower.level_splits import split_groups
from contrastmine.trees.grower.workspace import Growth
from contrastmine.trees.single import impurity


def cost(criterion, y, w):
    """Weight times impurity."""
    if criterion == "squared_error":
        return w @ (y - np.average(y, weights=w)) ** 2
    shares = np.bincount(y, w) / w.sum()
    shares = shares[shares > 0]
    if criterion == "gini":
        return w.sum() * (1 - shares @ shares)
    return w.sum() * (1 - shares.max() if criterion == "error" else -shares @ np.log2(shares))


def two_way_splits(x, nominal):
    missing = np.isnan(x)
    values = np.unique(x[~missing])
    if nominal:
        sides = [np.isin(x, some) for size in range(len(values) + 1) for some in combinations(values, size)]
    else:
        sides = [x <= value for value in values]
    return sides + [side | missing for side in sides if missing.any()]


def least_cost(criterion, X, levels, y, w, min_leaf=1):
    return min(
        (
            cost(criterion, y[side], w[side]) + cost(criterion, y[~side], w[~side])
            for x, nominal in zip(X.T, levels, strict=True)
            for side in two_way_splits(x, nominal)
            if min_leaf <= side.sum() <= len(y) - min_leaf
        ),
        default=None,
    )


def random_table(rng, n_rows, n_classes):
    """Few values, many values and levels, of which some have missing cells."""
    n_levels = rng.integers(2, 7)
    X = np.column_stack(
        [rng.integers(0, 5, n_rows), rng.normal(size=n_rows), rng.integers(0, n_levels, n_rows)]
    )
    X[:, 1] = X[:, 1].round(3)
    X[rng.random(X.shape) < 0.15 * (rng.random(3) < 0.5)] = np.nan
    signal = np.nan_to_num(np.sin(2 * X), nan=1.0) @ rng.normal(size=3) + rng.normal(size=n_rows)
    y = (signal.argsort().argsort() * n_classes // n_rows) if n_classes else signal
    weights = rng.choice([0, 0.3, 1, 2.5], n_rows) if rng.random() < 0.5 else np.ones(n_rows)
    return X, np.array([0, 0, n_levels]), y, weights


def rows_of_nodes(tree, X):
    reach = tree.apply(X) == np.arange(len(tree))[:, None]
    for node in range(len(tree) - 1, 0, -1):
        reach[tree.parent[node]] |= reach[node]
    return reach


TASKS = [("squared_error", 0), *((name, k) for name in ("gini", "entropy", "error") for k in (2, 4))]


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("min_leaf", [1, 4])
def test_each_split_is_the_best_there_is(criterion, n_classes, min_leaf):
    for seed, n_rows in enumerate([12, 40, 40, 40, 420, 420]):  # Past 255 values a column is wide.
        X, levels, y, w = random_table(np.random.default_rng([seed, n_classes, min_leaf]), n_rows, n_classes)
        growth = Growth(criterion, max_depth=3, min_samples_leaf=min_leaf)
        grower = Grower(code_table(X, levels), y, n_classes, growth)
        tree = grower.grow(w)
        assert (grower.leaves() == tree.apply(X))[w > 0].all()
        for node, rows in enumerate(rows_of_nodes(tree, X) & (w > 0)):
            assert tree.rows[node] == rows.sum() >= min_leaf
            own = cost(criterion, y[rows], w[rows])
            assert tree.weight[node] * tree.impurity[node] == pytest.approx(own, abs=1e-9)
            if tree.depth[node] < 3 and own > 1e-12:
                best = least_cost(criterion, X[rows], levels, y[rows], w[rows], min_leaf)
                children = list(tree.children(node))
                found = tree.weight[children] @ tree.impurity[children] if children else None
                assert found == pytest.approx(best, abs=1e-9)


@pytest.mark.parametrize(("criterion", "n_classes"), TASKS)
@pytest.mark.parametrize("limit", [{}, {"min_samples_leaf": 5}, {"min_weight_fraction_leaf": 0.02}], ids=str)
def test_the_fast_scans_grow_the_tree_of_the_general_search(criterion, n_classes, limit):
    for seed, each in enumerate([1, 1, 3, 0.1]):
        X, _, y, weights = random_table(np.random.default_rng([seed, n_classes]), 700, n_classes)
        X[y > np.quantile(y, 0.7), 1] *= np.nan if seed == 1 else 1
        fast, general = (Grower(code_table(X), y, n_classes, Growth(criterion, 6, **limit)) for _ in "ab")
        general.space.state["any_cut"] = False
        trees = [grower.grow(each * (weights > 0)).splits for grower in (fast, general)]
        assert fast.space.state["simple"] and not general.space.state["simple"]
        assert (
            trees[0].nodes.tobytes() == trees[1].nodes.tobytes() and (trees[0].kinds == trees[1].kinds).all()
        )


@pytest.mark.parametrize("n_levels", [14, 60, 400])
@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("squared_error", 0)])
def test_many_levels_are_cut_in_order_of_their_means(n_levels, criterion, n_classes):
    rng = np.random.default_rng(n_levels)
    x = rng.permutation(3000) % n_levels
    y = rng.random(n_levels)[x] + rng.normal(size=3000) / 3
    y = (y > 0.5).astype(int) if n_classes else y
    means = (np.bincount(x, y) / np.bincount(x))[x]
    tree = Grower(code_table(x[:, None], np.array([n_levels])), y, n_classes, Growth(criterion, 1)).grow()
    best = least_cost(criterion, means[:, None], [0], y, np.ones(3000))
    assert tree.weight[1:] @ tree.impurity[1:] == pytest.approx(best)
    assert np.bincount(tree.apply(x[:, None]))[1:].tolist() == tree.rows[1:].tolist()


@pytest.mark.parametrize("seed", range(12))
def test_gain_ratio_follows_the_rule_of_c45(seed):
    X, levels, y, _ = random_table(np.random.default_rng(seed), 80, 3)
    X, w, merits = np.nan_to_num(X), np.ones(80), {}
    for column, x in enumerate(X.T):
        cuts = np.unique(x)[1:]
        gains = [
            (
                cost("entropy", y, w) - sum(cost("entropy", y[part == b], w[part == b]) for b in set(part)),
                part,
            )
            for part in ([x.astype(int)] if levels[column] else [(x >= cut).astype(int) for cut in cuts])
        ]
        gain, part = max(gains, key=lambda pair: round(pair[0], 9))
        gain -= 0 if levels[column] else np.log2(len(cuts))
        if gain > 0:
            merits[column] = gain, gain / cost("entropy", part, w)
    mean = np.mean([gain for gain, _ in merits.values()] or [0])
    ratios = {column: ratio for column, (gain, ratio) in merits.items() if gain >= mean - 1e-9}
    growth = Growth("gain_ratio", max_depth=1, multiway="nominal")
    tree = Grower(code_table(X, levels), y, 3, growth).grow()
    assert tree.column[0] == max(ratios, key=ratios.get, default=-1)


@pytest.mark.parametrize("n_rows", [41, 401])
def test_cheaper_thresholds_are_where_they_say(n_rows):
    rng = np.random.default_rng(0)
    x = rng.exponential(size=n_rows)
    y = (x + rng.normal(size=n_rows) / 9 > np.quantile(x, 0.8)).astype(int)

    def left_rows(thresholds):
        return cm.DecisionTreeClassifier(thresholds=thresholds, max_depth=1).fit(x[:, None], y).tree_.rows[1]

    assert left_rows("mean") == (x < x.mean()).sum()
    assert left_rows("median") == (x <= np.median(x)).sum()
    assert left_rows("quartiles") == left_rows(4) == (x <= np.quantile(x, 0.75)).sum()


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
def test_class_boundaries_lose_nothing(criterion):
    X, _, y, _ = random_table(np.random.default_rng(1), 500, 3)
    X = np.nan_to_num(X)
    every, some = (
        cm.DecisionTreeClassifier(criterion=criterion, thresholds=which, max_depth=4).fit(X, y)
        for which in ("all", "boundaries")
    )
    assert every.to_text() == some.to_text()


SETTINGS = [
    {"max_depth": 3},
    {"max_depth": 4, "min_samples_leaf": 25},
    {"min_samples_split": 0.2},
    {"min_weight_fraction_leaf": 0.04},
    {"min_impurity_decrease": 0.008},
    {"max_leaf_nodes": 11},
    {"ccp_alpha": 0.008},
]


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
@pytest.mark.parametrize(
    "task", [{"criterion": "gini"}, {"criterion": "entropy", "class_weight": {0: 3}}, {}], ids=str
)
def test_predictions_equal_scikit_learns(task, settings):
    rng = np.random.default_rng(0)
    X, unseen = rng.normal(size=(2, 900, 4)).astype(np.float32)
    y, weights = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=900) / 2, rng.uniform(0.5, 2, 900)
    name, method = (
        ("DecisionTreeClassifier", "predict_proba") if task else ("DecisionTreeRegressor", "predict")
    )
    y = np.digitize(y, [-0.5, 0.5]) if task else y
    ours = getattr(cm, name)(**task, **settings).fit(X, y, weights)
    theirs = getattr(sklearn.tree, name)(**task, **settings, random_state=0).fit(X, y, weights)
    # Rounding can leave a pure node of scikit-learn's with an impurity near 1e-16, which it then splits.
    real_splits = (theirs.tree_.children_left >= 0) & (theirs.tree_.impurity > 1e-12)
    assert ours.get_n_leaves() == real_splits.sum() + 1 > 3
    np.testing.assert_allclose(getattr(ours, method)(unseen), getattr(theirs, method)(unseen), atol=1e-9)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-9)


def test_a_full_tree_and_its_pruning_path_equal_scikit_learns():
    rng = np.random.default_rng(0)
    X, unseen = rng.normal(size=(2, 400, 1)).astype(np.float32)  # In one column no two splits can tie.
    y = np.sin(3 * X[:, 0]) + rng.normal(size=400)
    ours, theirs = cm.DecisionTreeRegressor(), sklearn.tree.DecisionTreeRegressor(random_state=0)
    np.testing.assert_allclose(ours.fit(X, y).predict(unseen), theirs.fit(X, y).predict(unseen))
    for name, values in theirs.cost_complexity_pruning_path(X, y).items():
        np.testing.assert_allclose(ours.cost_complexity_pruning_path(X, y)[name], values, atol=1e-12)


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 3), ("entropy", 3), ("squared_error", 0)])
def test_the_teaching_functions_agree_with_the_grower(criterion, n_classes):
    X, levels, y, _ = random_table(np.random.default_rng(3), 60, n_classes)
    X[:9, 2] = np.nan
    tree = Grower(code_table(X[:, 2:], levels[2:]), y, n_classes, Growth(criterion, multiway=True)).grow()
    assert impurity.gain(X[:, 2], y, getattr(impurity, criterion)) == pytest.approx(
        tree.importances(1)[0] / 60
    )


def test_a_tie_goes_to_the_first_column_and_the_lowest_threshold():
    points = cm.datasets.load_ten_points()
    X, y = points[["x", "x"]].to_numpy(), (points["y"] > 0).to_numpy()
    tree = Grower(code_table(X), y, 2, Growth("error", max_depth=1)).grow(np.full(10, 0.1))
    assert (tree.column[0], tree.splits.nodes["cut"][0]) == (0, 2.5)


def test_growing_leaves_the_coded_table_as_it_was():
    X, levels, y, weights = random_table(np.random.default_rng(0), 600, 2)
    table = code_table(X, levels)
    before = [part.copy() for part in table]
    for depth in (1, None):
        grower = Grower(table, y, 2, Growth(max_depth=depth))
        first, _, again = grower.grow(), grower.grow(weights), grower.grow()
        assert first.splits.nodes.tobytes() == again.splits.nodes.tobytes()
    assert len(table.wide) and all((old == new).all() for old, new in zip(before, table, strict=True))


@pytest.mark.parametrize("growth", [Growth(), Growth("gain_ratio", max_features=9), Growth(multiway=True)])
def test_pausing_within_a_node_changes_nothing(growth, monkeypatch):
    rng = np.random.default_rng(0)
    X = np.hstack([rng.normal(size=(400, 10)), rng.integers(0, 5, (400, 10))])
    grower = Grower(code_table(X), np.digitize(X[:, 9] + X[:, 19] + rng.normal(size=400), [1, 3]), 3, growth)
    at_once, shares = grower.grow(seed=1), []
    monkeypatch.setattr(growing, "CELLS_AT_A_TIME", 1)
    paused = grower.grow(seed=1, report=shares.append)
    assert paused.splits.nodes.tobytes() == at_once.splits.nodes.tobytes()
    assert (
        shares == sorted(shares) and shares.count(0) > 20
    )  # Copying, searching and dividing the root all pause.


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_long_table_gives_the_tree_of_its_distinct_rows(n_classes):
    """Long tables are tallied by a loop of their own, and searched a column at a time."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 9, (300, 3)), rng.normal(size=300)])
    y, growth = X.sum(axis=1) + rng.normal(size=300), Growth("gini" if n_classes else "squared_error", 3)
    y = y > 12 if n_classes else y
    short, long = (
        Grower(code_table(np.tile(X, (copies, 1))), np.tile(y, copies), n_classes, growth).grow()
        for copies in (1, 1000)
    )
    assert short.splits.nodes.tobytes() == long.splits.nodes.tobytes() and np.allclose(
        short.value, long.value
    )


@pytest.mark.parametrize("distinct", [1, 2, 17, 254, 255, 256])
def test_codes_are_the_ranks_of_the_values(distinct):
    rng = np.random.default_rng(distinct)
    odd = [0.0, np.inf, -np.inf, 5e-324, -1e308]
    for values in (np.arange(distinct), np.r_[odd, rng.normal(size=300)][:distinct]):
        cells = rng.permutation(np.r_[values, values, -0.0, np.nan, np.nan])
        table, (lows, ranks) = code_table(cells[:, None]), np.unique(cells, return_inverse=True)
        assert table.lows.tolist() == lows[:-1].tolist() and len(table.wide) == (distinct > 255)
        codes = (
            table.wide[0][np.argsort(table.wide[0] % 2**32)] >> 32 if distinct > 255 else table.narrow[:, 0]
        )
        assert codes.tolist() == ranks.tolist()


def test_a_plain_tree_does_not_wait_for_the_code_of_the_extras():
    state, grouped = grouped_of([[3, 1], [0, 4]], Growth())
    table = code_table(np.array([[0.0], [1.0]]))
    search = numba.njit(
        split_groups.py_func,
        pipeline_class=CalleeCompiler,
        no_cpython_wrapper=True,
        **split_groups.kernel_options,
    )
    arguments = state, table.columns[0], grouped, np.array([3.0, 5]), table, Growth().extras
    search.compile(tuple(map(numba.typeof, arguments)))
    (compiled,) = search.overloads.values()
    called = str(list(compiled.type_annotation.typemap.values()))
    assert "split_ordered" in called and "_split_many_ways" not in called and "allow_cuts" not in called
