"""The trees as users call them."""

import pickle
import sqlite3
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import contrastmine as cm
from contrastmine.trees.single import pruning

pytestmark = pytest.mark.filterwarnings("ignore:Column 'colour' holds levels")
Classifier, Regressor = cm.DecisionTreeClassifier, cm.DecisionTreeRegressor


def raw_table(seed, n_rows=400, missing=0.1):
    rng = np.random.default_rng(seed)
    sizes = ["small", "medium", "large", "huge"]
    table = pd.DataFrame(
        {
            "float": rng.choice([*rng.normal(size=900), *[np.inf, -np.inf] * 20], n_rows),
            "single": (rng.integers(0, 30, n_rows) / 10).astype(np.float32),
            "whole": pd.array(rng.integers(0, 9, n_rows) + 2**60, "Int64"),
            "spread": pd.array(rng.integers(-(2**62), 2**62, n_rows), "Int64"),
            "colour": rng.choice(["red", "green", "blue", "it's <b>", f"only {seed}"], n_rows),
            "town": rng.choice([f"town {index}" for index in range(seed, seed + 70)], n_rows),
            "size": pd.Categorical(rng.choice(sizes, n_rows), sizes, ordered=True),
            "flag": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "day": pd.Timestamp("2024-01-01", tz="Asia/Seoul")
            + pd.to_timedelta(rng.integers(0, 99, n_rows), "D"),
            "wait": pd.to_timedelta(rng.integers(0, 500, n_rows), "s"),
            7: rng.integers(0, 50, n_rows).astype(str),
        }
    )
    score = table.drop(columns=["colour", "town"]).rank(pct=True).sub(0.5).abs().sum(axis=1)
    score += (table["colour"] == "red") * 0.4 + rng.normal(size=n_rows) / 9
    return table.mask(rng.random(table.shape) < missing), score.rename("score")


def grades(score):
    return pd.qcut(score, 3, labels=["low", "mid", "high"]).astype(str)


@pytest.mark.parametrize("model", [Classifier(), Regressor()], ids=str)
def test_scikit_learns_checks(model):
    check_estimator(model, on_skip=None)


MODELS = [
    Classifier(),
    Classifier(multiway=True, min_samples_leaf=3),
    Classifier(criterion="gain_ratio", multiway="nominal", pruning="error_based"),
    Classifier(max_features=1, random_state=0),
    Classifier(max_features=1, multiway=True, random_state=0),
    Regressor(max_features=2, min_samples_leaf=4, thresholds="quartiles", random_state=0),
    Regressor(multiway=True, max_features=1, max_depth=4, random_state=1),
]


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize("model", MODELS, ids=str)
def test_rules_select_exactly_the_rows_of_each_leaf(model, missing):
    (table, score), (other, _) = raw_table(0, missing=missing), raw_table(1)
    model.fit(table, score if isinstance(model, Regressor) else grades(score))
    exact, brief = cm.RuleSet.from_json(model.to_rules().to_json()), model.to_rules(brief=True)
    leaves = exact.to_frame()["leaf"].to_numpy()
    assert len(leaves) == model.get_n_leaves() > 3
    for rules, rows in [(exact, table), (exact, other), (brief, table)]:
        assert (rules.transform(rows).to_numpy() == (model.apply(rows)[:, None] == leaves)).all()
    assert exact.to_frame()["rows"].tolist() == exact.transform(table).sum().tolist()
    assert exact.to_frame()["rows"].min() >= model.min_samples_leaf
    assert len(model.to_text(None).splitlines()) == len(model.tree_) - 1


def test_rules_work_as_queries_and_in_sql():
    table, score = raw_table(0)
    table = table[["float", "colour", "size"]]
    rules = Classifier(max_depth=5).fit(table, grades(score)).to_rules()
    database = sqlite3.connect(":memory:")
    table.to_sql("t", database)
    for rule in rules:
        rows = np.flatnonzero(rule.mask(table)).tolist()
        assert table.query(rule.to_query()).index.tolist() == rows
        assert (
            sorted(row for (row,) in database.execute(f'select "index" from t where {rule.to_sql()}')) == rows
        )
    database.close()


@pytest.mark.parametrize("target", [grades, lambda score: score > score.median(), lambda score: score])
def test_rules_recount_to_the_trees_own_figures(target):
    table, score = raw_table(0)
    y = target(score)
    rules = (Regressor if y.dtype == float else Classifier)(max_depth=3).fit(table, y).to_rules()
    recounted = rules.evaluate(table.assign(score=y))
    pd.testing.assert_frame_equal(recounted.to_frame(), rules.to_frame().drop(columns="leaf"))
    assert "rows" in repr(rules) and "rows" in rules.evaluate(table.assign(score=y).head(1))._repr_html_()


def test_saved_rules_open_without_scikit_learn():
    weather = cm.datasets.load_weather()
    saved = Classifier(multiway=True).fit(weather.drop(columns="play"), weather["play"]).to_rules().to_json()
    code = (
        "import sys, contrastmine as cm; print(len(cm.RuleSet.from_json(input())), 'sklearn' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], input=saved, text=True).split() == [
        "5",
        "False",
    ]


def test_the_form_of_a_table_does_not_matter():
    table, score = raw_table(0)
    table, y = table[["float", "colour", "flag"]], grades(score)
    model = Classifier(max_depth=6).fit(table, y)
    forms = [
        table.astype({"colour": "category", "float": "Float64"}),
        table.astype(object),
        table.convert_dtypes(dtype_backend="pyarrow"),
        table.assign(colour=table["colour"] + np.resize(["", " "], len(table))),
        table.set_axis(np.zeros(len(table))),
        pl.from_pandas(table),
    ]
    for form in forms:
        assert Classifier(max_depth=6).fit(form, y).to_text() == model.to_text()
        assert (model.predict(form) == model.predict(table)).all()
    for unnamed in (table.to_numpy(), table.to_numpy().tolist()):
        assert (Classifier(max_depth=6).fit(unnamed, list(y)).predict(unnamed) == model.predict(table)).all()
    shuffled = table.sample(frac=1, random_state=0)
    assert Classifier(max_depth=6).fit(shuffled, y[shuffled.index]).to_text() == model.to_text()


def test_truth_values_and_numbers_need_no_reading_and_give_the_same_tree():
    table, score = raw_table(0, missing=0)
    table = pd.get_dummies(table[["float", "single", "colour"]]).assign(never=False)
    model = Regressor(max_depth=5).fit(table, score)
    assert "colour_red == True" in model.to_text()
    assert Regressor(max_depth=5).fit(table.astype(object), score).to_text().count(
        "red"
    ) == model.to_text().count("red")
    for form in (
        table.astype({"colour_red": int}),
        table.astype({"never": "boolean"}),
        pl.from_pandas(table),
    ):
        assert (model.predict(form) == model.predict(table)).all()
    assert (model.to_rules().transform(table).sum(axis=1) == 1).all()
    numbers = pl.from_pandas(table[["float", "single"]])
    model.fit(numbers, score)
    assert (model.predict(numbers) == model.predict(numbers[:, ::-1])).all()


def test_one_row_at_a_time_gives_the_same_predictions():
    table, score = raw_table(0)
    model = Regressor().fit(table, score)
    one_by_one = [model.predict(pd.DataFrame([row]))[0] for row in table.head(40).to_dict("records")]
    assert one_by_one == model.predict(table.head(40)).tolist()


def test_columns_are_matched_by_name():
    table, score = raw_table(0)
    before, model = table.copy(), Classifier().fit(table, grades(score))
    assert model.predict(table.iloc[:, ::-1].assign(extra=1)).tolist() == grades(score).tolist()
    pd.testing.assert_frame_equal(table, before)
    with pytest.raises(ValueError, match=r"no column 'colour'.*'color'"):
        model.predict(table.rename(columns={"colour": "color"}))
    with pytest.raises(ValueError, match="'single' held numbers"):
        model.predict(table.assign(single="many"))


@pytest.mark.parametrize("multiway", [False, True])
def test_what_training_never_saw_goes_down_the_largest_branch(multiway):
    for heavy, y in [("a", [0, 0, 0, 1]), ("b", [0, 1, 1, 1])]:
        levels = pd.DataFrame({"x": np.array(["a", "b"])[y]})
        model = Classifier(multiway=multiway).fit(levels, levels["x"])
        assert model.predict(pd.DataFrame({"x": ["new", None]})).tolist() == [heavy, heavy]
        assert model.fit(np.c_[y], levels["x"]).predict([[np.nan]]).tolist() == [heavy]


def test_a_missing_cell_can_carry_the_signal():
    table = pd.DataFrame({"x": [1, 2, 3, np.inf, None, None]})
    model = Classifier().fit(table, table["x"].isna())
    assert model.to_text() == "x is not missing: False (4 rows)\nx is missing: True (2 rows)"


def test_several_thresholds_find_the_bands_of_one_column():
    x = np.arange(300.0)
    model = Classifier(multiway=True).fit(x[:, None], x // 100 % 2)
    assert list(map(str, model.branches().values())) == ["x0 < 99.5", "99.5 <= x0 < 199.5", "x0 >= 199.5"]


@pytest.mark.parametrize("model", [*MODELS[:2], Classifier(criterion="gain_ratio"), Regressor()], ids=str)
def test_scaling_the_weights_changes_nothing(model):
    table, score = raw_table(0)
    y = score if isinstance(model, Regressor) else grades(score)
    weights = np.random.default_rng(0).integers(0, 4, len(y))
    trees = [model.fit(table, y, weights * scale).branches() for scale in (1, 0.01, 1e-200, 1e200)]
    assert all(tree == trees[0] for tree in trees)


def test_a_large_offset_in_the_target_changes_nothing():
    table, score = raw_table(0)
    y = (score * 64).round()
    assert Regressor().fit(table, y).branches() == Regressor().fit(table, y + 1e9).branches()


def test_balanced_classes_weigh_the_same():
    model = Classifier(class_weight="balanced").fit(np.zeros((10, 1)), [0] * 9 + [1])
    assert model.predict_proba([[0]])[0] == pytest.approx([0.5, 0.5])


def all_prunings(tree, node=0):
    """The leaves of each tree that `tree` can be cut back to."""
    below = [[]]
    for child in tree.children(node):
        below = [some + more for some in below for more in all_prunings(tree, child)]
    return [[node], *filter(None, below)]


@pytest.mark.parametrize("seed", range(4))
def test_pruning_finds_the_cheapest_subtree(seed):
    table, score = raw_table(seed)
    tree = Classifier(max_depth=4).fit(table, grades(score)).tree_
    costs = np.random.default_rng(seed).uniform(1, 2, len(tree)) * tree.rows
    best = min(all_prunings(tree), key=lambda leaves: costs[leaves].sum())
    pruned = pruning.cheapest(tree, costs)
    assert sorted(pruned.rows[pruned.is_leaf]) == sorted(tree.rows[best])


@pytest.mark.parametrize("kind", [Classifier, Regressor])
def test_reduced_error_pruning_does_best_on_its_rows(kind):
    (table, score), (other, other_score) = raw_table(0), raw_table(1)
    y, other_y = (score, other_score) if kind is Regressor else (grades(score), grades(other_score))
    model = kind(max_depth=3).fit(table, y)
    pruned, tree, scores = model.prune(other, other_y), model.tree_, []
    for leaves in all_prunings(tree):
        model.tree_ = pruning.cut_at(tree, np.isin(np.arange(len(tree)), leaves))
        scores.append(model.score(other, other_y))
    assert pruned.score(other, other_y) == pytest.approx(max(scores))
    held_out = kind(pruning="reduced_error", random_state=0).fit(table, y)
    assert held_out.tree_.rows[0] == 300 and held_out.get_n_leaves() < kind().fit(table, y).get_n_leaves() / 2


def test_a_very_deep_tree():
    x, y = np.arange(10_001.0)[:, None], np.arange(10_001) % 2
    model = pickle.loads(pickle.dumps(Classifier().fit(x, y)))
    assert model.get_depth() == 10_000 and (model.predict(x) == y).all()
    assert len(model.to_rules()) == 10_001 and model.to_text().endswith("...")
    assert len(model.prune(x, y).tree_) == len(model.tree_)


@pytest.mark.parametrize("multiway", [False, True])
def test_many_classes_and_many_levels(multiway):
    codes = np.arange(10_000) % 5_000
    table, y = pd.DataFrame({"code": [f"c{code}" for code in codes]}), codes % 300
    model = pickle.loads(pickle.dumps(Classifier(multiway=multiway).fit(table, y)))
    assert (model.predict(table) == y).all()


def test_labels_come_back_as_they_were_given():
    X = np.arange(4.0)[:, None]
    days = pd.to_datetime(["2024-01-01", "2024-01-01", "2025-01-01", "2025-01-01"])
    for y in (
        [" a", " a", " b", " b"],
        [True, True, False, False],
        pd.Series([5, 5, 3, 3], dtype="category"),
        days,
    ):
        assert pd.Series(Classifier().fit(X, y).predict(X)).tolist() == list(y)
    with pytest.warns(cm.DataWarning, match="only in spaces"):
        assert Classifier().fit(X, ["yes", "yes ", "yes", "no"]).classes_.tolist() == ["no", "yes"]
    assert Regressor().fit(X, ["1.5", "2", " 3", "4"]).predict(X).tolist() == [1.5, 2, 3, 4]


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (Classifier(), [0.5, 1, 2], "continuous"),
        (Classifier(), ["a", None, " "], "missing .* in 2 rows"),
        (Classifier(), ["a", 1, 2], "mixes text"),
        (Classifier(), [0, 1], "3 rows, but y has 2"),
        (Regressor(), ["a", "b", "c"], "must hold numbers"),
        (Regressor(thresholds="boundaries"), [0, 1, 1], "thresholds"),
        (Classifier(criterion="Gini"), [0, 1, 1], "criterion"),
        (Classifier(multiway="yes"), [0, 1, 1], "multiway"),
        (Classifier(max_depth=0), [0, 1, 1], "max_depth"),
        (Classifier(min_samples_leaf=1.5), [0, 1, 1], "min_samples_leaf"),
        (Classifier(pruning=True), [0, 1, 1], "pruning"),
        (Classifier(confidence=1), [0, 1, 1], "confidence"),
        (Classifier(ccp_alpha=np.nan), [0, 1, 1], "ccp_alpha"),
        (Classifier(class_weight={"Yes": 2}), ["yes", "no", "no"], "Did you mean 'yes'"),
        (Classifier(class_weight={0: -1}), [0, 1, 1], "class_weight"),
    ],
)
def test_bad_input_is_named(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit([[0], [1], [2]], y)


def test_a_raw_table_goes_through_a_pipeline_and_a_grid_search():
    table, score = raw_table(0)
    search = GridSearchCV(make_pipeline(Regressor()), {"decisiontreeregressor__max_depth": [1, 20]}, cv=2)
    assert search.fit(table, score).best_estimator_[0].get_depth() == 1
