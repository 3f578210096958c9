"""The models against the fastest peers: real tables, like settings, and predictions compared on held-out rows.

A part is skipped if its peer is not installed. The whole takes about four minutes on two cores.
"""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import sklearn.ensemble
import sklearn.tree
from common import options, report
from forest import AMOUNTS, least_times
from learning import Task, tasks
from sklearn.model_selection import train_test_split

import contrastmine as cm
from contrastmine.core.runtime.threads import watching
from contrastmine.trees.grower.grove import Grove
from contrastmine.trees.grower.nodes import LEAF

THREADS = 2
CLASSES = ["segment", "spambase", "waveform", "satimage", "letter", "adult"]
SMALL = ["segment", "spambase", "waveform"]  # of 2,000 to 5,000 rows


def race(
    args: argparse.Namespace,
    title: str,
    names: list[str],
    ours: Any,
    theirs: Any,
    most_rows: int | None = None,
) -> None:
    """Fit both on the same floats. A fifth of the rows is held out, to compare what they predict."""
    rows = []
    for task in tasks(args, names):
        X, other, y, other_y = train_test_split(task.X, task.y, test_size=0.2, random_state=0)
        X, y, models = X[:most_rows], y[:most_rows], {"ours": ours, "peer": theirs}
        ours.fit(X, y)  # so that compiling is not timed
        seconds = least_times({name: partial(model.fit, X, y) for name, model in models.items()}, 1.0)
        said = {name: model.predict(other) for name, model in models.items()}
        accuracy = {f"{name}, % right": 100 * np.mean(each == other_y) for name, each in said.items()}
        assert np.ptp(list(accuracy.values())) < 3, (task.name, accuracy)
        rows.append(
            {"table": task.name, "rows": len(X), "columns": X.shape[1]}
            | {f"{name}, ms": 1000 * time for name, time in seconds.items()}
            | {"ratio": seconds["peer"] / seconds["ours"], **accuracy}
            | {"same prediction, %": 100 * np.mean(said["ours"] == said["peer"])}
        )
    report(title, rows)


def tree(args: argparse.Namespace) -> None:
    for settings in ({}, {"min_samples_leaf": 5}, {"criterion": "entropy"}):
        ours, theirs = (home.DecisionTreeClassifier(**settings) for home in (cm, sklearn.tree))
        race(
            args,
            f"Fit of {ours} against scikit-learn, one thread",
            CLASSES,
            ours,
            theirs.set_params(random_state=0),
        )


def forest(args: argparse.Namespace) -> None:
    settings = {"n_jobs": THREADS, "random_state": 0}
    theirs = sklearn.ensemble.RandomForestClassifier(**settings)
    for bins, words in [(None, "exact splits on both sides"), ("auto", "ours in its default bins")]:
        ours = cm.RandomForestClassifier(max_bins=bins, **settings)
        race(
            args, f"Fit of 100 trees against scikit-learn, {words}, {THREADS} threads", CLASSES, ours, theirs
        )


def small_forest(args: argparse.Namespace) -> None:
    homes = (cm, import_module("sklearnex.ensemble"))
    ours, theirs = (home.RandomForestClassifier(n_jobs=THREADS, random_state=0) for home in homes)
    race(
        args,
        f"Fit of 100 trees against scikit-learn-intelex, both binned, {THREADS} threads",
        SMALL,
        ours,
        theirs,
    )


def adaboost(args: argparse.Namespace) -> None:
    ours = cm.AdaBoostClassifier(n_estimators=100, max_bins=None)
    theirs = sklearn.ensemble.AdaBoostClassifier(n_estimators=100, random_state=0)
    race(args, "Fit of 100 stumps against scikit-learn, exact splits, one thread", CLASSES, ours, theirs)


def rotation(args: argparse.Namespace) -> None:
    settings = {"n_estimators": 20, "n_jobs": THREADS, "random_state": 0}
    theirs = import_module("aeon.classification.sklearn").RotationForestClassifier(**settings)
    like_aeon = {"criterion": "entropy", "max_bins": None}
    for own, words in [
        (like_aeon, "exact splits by entropy on both sides"),
        ({}, "ours by Gini, in its default bins"),
    ]:
        ours = cm.RotationForestClassifier(**settings, **own)
        title = f"Fit of 20 rotated trees against aeon, {words}, {THREADS} threads"
        race(args, title, ["spambase", "sixty_2500", "waveform", "satimage"], ours, theirs, most_rows=2_000)


def _votes_of_leaves(grove: Grove) -> Iterator[tuple[int, int, int, float]]:
    """Tree, node, class and share."""
    for tree, ((first, _, value), (last, _, _)) in enumerate(
        zip(grove.starts, grove.starts[1:], strict=False)
    ):
        for node in np.flatnonzero(grove.splits.kinds[first:last] == LEAF).tolist():
            if (answer := int(grove.answers[first + node])) >= 0:
                yield tree, node, answer, 1.0
                continue
            for entry in grove.values[value + ~answer :]:
                yield tree, node, int(entry["label"]), float(entry["amount"])
                if entry["last"]:
                    break


def onnx_session(grove: Grove, n_columns: int) -> Any:
    """The same trees in onnxruntime, in its fastest form: `x <= cut` in single precision, on one thread."""
    import onnxruntime
    from onnx import TensorProto, helper

    nodes, sizes = grove.splits.nodes, np.diff(grove.starts[:, 0])
    inner, cuts = grove.splits.kinds != LEAF, np.nan_to_num(nodes["cut"]).astype(np.float32)
    trees, leaves, labels, shares = zip(*_votes_of_leaves(grove), strict=True)
    ensemble = helper.make_node(
        "TreeEnsembleRegressor",
        ["X"],
        ["chances"],
        domain="ai.onnx.ml",
        n_targets=grove.width,
        aggregate_function="AVERAGE",
        nodes_treeids=np.repeat(np.arange(len(sizes)), sizes).tolist(),
        nodes_nodeids=np.concatenate([np.arange(size) for size in sizes]).tolist(),
        nodes_featureids=nodes["column"].tolist(),
        nodes_modes=np.where(inner, "BRANCH_LEQ", "LEAF").tolist(),
        nodes_values=np.where(cuts >= nodes["cut"], np.nextafter(cuts, -np.inf), cuts).tolist(),
        nodes_truenodeids=(nodes["child"] * inner).tolist(),
        nodes_falsenodeids=((nodes["child"] + 1) * inner).tolist(),
        target_treeids=trees,
        target_nodeids=leaves,
        target_ids=labels,
        target_weights=shares,
    )
    given, answered = (
        helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, width])
        for name, width in [("X", n_columns), ("chances", grove.width)]
    )
    graph = helper.make_graph([ensemble], "forest", [given], [answered])
    versions = [helper.make_opsetid("ai.onnx.ml", 3), helper.make_opsetid("", 17)]
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    model = helper.make_model(graph, opset_imports=versions, ir_version=8)
    return onnxruntime.InferenceSession(model.SerializeToString(), settings, ["CPUExecutionProvider"])


def each_row(predict: Callable[[Any], Any], rows: list[Any]) -> None:
    for row in rows:
        predict(row)


def one_row(args: argparse.Namespace) -> None:
    lines = []
    for task in tasks(args, CLASSES):
        X = task.X.astype(np.float32)
        model = cm.RandomForestClassifier(random_state=0).fit(X, task.y)
        session = onnx_session(model.grove_, X.shape[1])
        calls = {"ours": model.predict_proba, "peer": lambda row, own=session: own.run(None, {"X": row})[0]}
        varied, line = list(np.random.default_rng(0).choice(X, 500)[:, None]), {"table": task.name}
        assert all(np.allclose(calls["ours"](row), calls["peer"](row), atol=1e-5) for row in varied)
        for name, rows in [("other rows", varied), ("the same row", varied[:1] * 500)]:
            seconds = least_times({who: partial(each_row, call, rows) for who, call in calls.items()}, 0.5)
            line |= {f"{name}, {who} µs": 1e6 * time / 500 for who, time in seconds.items()}
            line[f"{name} ratio"] = seconds["peer"] / seconds["ours"]
        lines.append(line)
    report("Chances for one row at a time against onnxruntime, the same 100 trees, one thread", lines)


def _fitted(task: Task, X: Any) -> Any:
    kind = cm.RandomForestRegressor if task.name in AMOUNTS else cm.RandomForestClassifier
    return kind(n_jobs=THREADS, random_state=0).fit(X, task.y)


def raw_table(args: argparse.Namespace) -> None:
    lines = []
    for task in tasks(args, ["segment", "adult", "telco_churn", "ames_housing", "diamonds", "german_credit"]):
        on_floats, on_raw = _fitted(task, task.X), _fitted(task, task.raw)
        scores = on_floats.score(task.X, task.y), on_raw.score(task.raw, task.y)
        assert np.ptp(scores) < 0.02, (task.name, scores)
        calls = {
            "floats": partial(on_floats.predict, task.X),
            "raw table": partial(on_raw.predict, task.raw),
            "of which reading": partial(on_raw.features_.matrix, task.raw),
        }
        seconds = least_times(calls, 0.7)
        times = {f"{name}, ms": 1000 * time for name, time in seconds.items()}
        lines.append(
            {"table": task.name, **times, "raw to floats ratio": seconds["raw table"] / seconds["floats"]}
        )
    report(
        f"A forest's prediction from a raw table, and from the same with numbered levels, {THREADS} threads",
        lines,
    )


def main() -> None:
    parts = {
        each.__name__.replace("_", "-"): each
        for each in (tree, forest, small_forest, adaboost, rotation, one_row, raw_table)
    }
    peers = {"small-forest": "sklearnex", "rotation": "aeon", "one-row": "onnxruntime"}
    args = options(__doc__, parts)
    with watching(lambda label, share: None):
        for part in args.parts:
            if part in peers and not find_spec(peers[part]):
                print(f"{part}: skipped, it needs {peers[part]}")
            else:
                parts[part](args)


if __name__ == "__main__":
    main()
