"""Kernels give the same answers in plain Python, and textbook tables need no compiling."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import saved_things
from test_pickles import assert_same_answers

import contrastmine as cm
from contrastmine.core.runtime import cpython, intrinsics, item_codes
from contrastmine.core.runtime.jit import kernel
from contrastmine.core.runtime.uncompiled import run_uncompiled

pytestmark = pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")


def textbook_calls():
    weather, loans, points = (
        cm.datasets.load_weather(),
        cm.datasets.load_loans(),
        cm.datasets.load_ten_points(),
    )
    days, play, baskets = weather.drop(columns="play"), weather["play"], cm.datasets.load_baskets()
    tree = cm.DecisionTreeClassifier(criterion="gain_ratio", multiway=True).fit(days, play)
    shown = [
        cm.contrast_sets(weather, "play"),
        cm.contrast_sets(cm.datasets.load_supermarket(), "purpose", alpha=None, keep="all", max_length=1),
        cm.treatments(weather, "play", best="yes", alpha=None),
        cm.association_rules(baskets, alpha=None, keep="all"),
        cm.frequent_itemsets(baskets, min_support=0.2),
        tree.to_rules(),
        tree.predict(days),
        cm.DecisionTreeClassifier().fit(loans.iloc[:, :-1], loans.iloc[:, -1]).to_text(),
        cm.AdaBoostClassifier(n_estimators=3, criterion="error").fit(points[["x"]], points["y"]).history_,
        cm.RandomForestClassifier(10, random_state=0).fit(days, play).predict_proba(days),
    ]
    return list(map(str, shown))


def every_call():
    """What each public call answers on a small table, by name."""
    table = saved_things.people(rows=70)[["age", "relationship", "savings", "member", "income"]]
    X, income, baskets = table.drop(columns="income"), table["income"], saved_things.baskets(8)
    weights, two = (
        {"milk": 1, "bread": 2, "butter": 3, "beer": 1, "diapers": 2},
        {"max_length": 2, "alpha": None},
    )
    moved = table.assign(savings=table["age"] + 100 * (table["member"] & (table["age"] > 35)))
    rule_sets = {
        "contrast_sets": cm.contrast_sets(table, "income", max_length=2),
        "contrast_sets surprising": cm.contrast_sets(table, "income", keep="surprising", bins=3, **two),
        "treatments": cm.treatments(table, "income", best=">50K", cv=2, bins=3, **two),
        "treatments of a number": cm.treatments(table, "age", best="high", cv=None, bins=3, max_length=2),
        "treatments sampled": cm.treatments(
            table, "income", best=">50K", search="tar3", cv=None, bins=2, **two
        ),
        "changes": cm.changes(moved, "savings", "member", columns=["age"], max_length=1, alpha=None),
        "drivers": cm.drivers(moved, "savings", columns=["age"], max_length=1, alpha=None),
        "association_rules": cm.association_rules(baskets),
        "association_rules weighted": cm.association_rules(baskets, item_weights=weights),
    }
    said = {
        name: [*rules.texts(), *rules.to_frame()["p_value"].map("{:.9g}".format)]
        for name, rules in rule_sets.items()
    }
    for keep in ("all", "closed", "maximal"):
        said[f"frequent_itemsets {keep}"] = list(
            map(str, cm.frequent_itemsets(baskets, keep=keep)["itemsets"])
        )
    models = [
        (cm.DecisionTreeClassifier(pruning="error_based", criterion="entropy"), income),
        (cm.DecisionTreeRegressor(multiway=True, max_depth=3), table["age"]),
        (cm.RandomForestClassifier(3, oob_score=True, oob_importance=True, random_state=0), income),
        (cm.RandomForestRegressor(3, max_depth=4, random_state=0), table["age"]),
        (cm.RotationForestClassifier(2, random_state=0), income),
        (cm.AdaBoostClassifier(n_estimators=3), income),
    ]
    for model, y in models:
        predict = getattr(model.fit(X, y), "predict_proba", model.predict)
        said[type(model).__name__] = [*predict(X).ravel().tolist(), *model.feature_importances_.tolist()]
    said["evaluate"] = cm.evaluate(models[0][0], X, income, cv=2).confusion().to_numpy().ravel().tolist()
    rules = rule_sets["contrast_sets"]
    said["RuleSet"] = cm.RuleSet.from_json(rules.to_json()).evaluate(table[:30]).to_frame()["rows"].tolist()
    said["Rule"] = rules[0].mask(table).tolist()
    for name, view in {
        "plot": cm.plot(rules),
        "report": cm.report(rules, table),
        "explore": cm.explore(table, rules=rules),
        "explore_tree": cm.explore_tree(X, income),
        "explore_boosting": cm.explore_boosting(X, income, n_estimators=3),
    }.items():
        said[name] = [type(view).__name__]
    return said


def elsewhere(function, **environment):
    """What one of the functions above returns in a new process, and what that process wrote to stderr."""
    code = f"import json, test_uncompiled; print(json.dumps(test_uncompiled.{function.__name__}()))"
    tests = Path(__file__).parent
    environment = os.environ | environment | {"PYTHONPATH": str(tests.parent), "MPLBACKEND": "agg"}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tests, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return json.loads(done.stdout), done.stderr


def test_every_call_works_with_the_compiler_turned_off():
    expected = every_call()
    assert {name.split()[0] for name in expected} == set(cm.__all__) - {"DataWarning", "datasets"}
    assert all(expected.values())
    assert_same_answers(elsewhere(every_call, NUMBA_DISABLE_JIT="1")[0], expected)


def test_textbook_tables_are_answered_without_compiling(tmp_path):
    shown, messages = elsewhere(textbook_calls, NUMBA_CACHE_DIR=str(tmp_path))
    assert "compiling" not in messages and not list(tmp_path.rglob("*.nbc"))
    assert shown == textbook_calls()


def mixed_arithmetic(small, words, out):
    for row in range(len(out)):
        byte, word = small[row], words[row]
        out[row, 0] = byte * byte - 70_000 + (byte > 0) + (word > np.uint64(2**63))
        out[row, 1] = (word * word ^ ~word) >> np.uint64(7)
        out[row, 2] = np.uint32(word) - np.uint32(byte) >> np.uint64(1)
        out[row, 3] = (word + byte) >> 3
        out[row, 4] = np.int64(word) >> 60
        out[row, 5] = (
            intrinsics.popcount(word) * 100 + intrinsics.lowest_bit(word) + intrinsics.popcount(byte)
        )
        small[row] = word


def test_integers_follow_the_compilers_rules():
    def after(run):
        rng = np.random.default_rng(0)
        small, words = rng.integers(-128, 128, 200, np.int8), rng.integers(0, 2**64, 200, np.uint64)
        words[:2], out = (0, 2**64 - 1), np.zeros((200, 6), np.int64)
        run(small, words, out)
        return small.tolist(), out.tolist()

    assert after(kernel(mixed_arithmetic)) == after(lambda *arrays: run_uncompiled(mixed_arithmetic, arrays))


@pytest.mark.parametrize("lacking", ["the interpreter lock", "a function"])
def test_without_what_the_kernels_need_objects_are_made_in_plain_python(monkeypatch, lacking):
    def results():
        baskets = [["녹차", "tea", str(basket % 7)] for basket in range(200)]
        rules = cm.association_rules(baskets, alpha=None, keep="all")
        return (
            cm.frequent_itemsets(baskets).to_numpy().tolist(),
            rules.to_frame().to_csv(),
            list(rules.texts()),
        )

    expected = results()
    if lacking == "a function":
        monkeypatch.setattr(cpython, "_lacking", [])
        cpython.c_function("PyTuple_OfAnotherName", cpython.ADDRESS)
    else:
        monkeypatch.setattr(cpython, "HAS_KERNELS", False)
    monkeypatch.delattr(item_codes, "_number_items")
    monkeypatch.delattr(cpython, "_make_tuples")
    assert results() == expected
