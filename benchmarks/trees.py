"""One decision tree against scikit-learn's, with the same settings, on one thread; and C4.5 against Weka's J48."""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import sklearn.tree
from common import best_time, options, report
from learning import Task, tasks
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score

import contrastmine as cm

CLASSES = ["segment", "adult", "letter", "floats_100000", "floats_1000000"]
AMOUNTS = ["boston", "diamonds", "friedman_100000"]
# Weka's J48 with its defaults, by 10-fold cross-validation.
J48 = {"segment": 96.7, "vehicle": 71.7, "sonar": 73.4, "ionosphere": 89.6, "vowel": 80.1}


def check_alike(task: Task, ours: Any, theirs: Any) -> None:
    """Ties between splits fall differently, so two full trees agree in size and fit, but not node for node."""
    assert abs(ours.get_n_leaves() / theirs.get_n_leaves() - 1) < 0.05, task.name
    assert abs(ours.score(task.X, task.y) - theirs.score(task.X, task.y)) < 1e-3, task.name


def predict_times(task: Task, models: list[Any]) -> dict[str, Any]:
    """Our time, and scikit-learn's over ours. A DataFrame has the numbers of the array, stored by column."""
    frame = pd.DataFrame(np.asfortranarray(task.X), columns=task.raw.columns)
    inputs = {"array": task.X, "frame": frame, "array row": task.X[:1], "frame row": frame[:1]}
    row: dict[str, Any] = {"table": task.name}
    for form, X in inputs.items():
        calls = 100 if len(X) == 1 else 1
        ours, theirs = (
            best_time(lambda model=model, X=X, calls=calls: [model.predict(X) for _ in range(calls)], 5, 1)[0]
            for model in models
        )
        row |= {f"{form}, ms": 1000 * ours / calls, f"{form} ratio": theirs / ours}
    return row


def compare(args: argparse.Namespace, kind: str, names: list[str], **settings: Any) -> None:
    fits, predictions = [], []
    for task in tasks(args, names):
        new_ours, new_theirs = (partial(getattr(home, kind), **settings) for home in (cm, sklearn.tree))
        new_ours().fit(task.X[:50], task.y[:50]).predict(task.X[:1])
        frame = pd.DataFrame(task.X, columns=task.raw.columns)
        raw, _ = best_time(partial(new_ours().fit, task.raw, task.y))
        our_time, ours = best_time(partial(new_ours().fit, frame, task.y))
        their_time, theirs = best_time(partial(new_theirs().fit, frame, task.y))
        check_alike(task, ours, theirs)
        fits.append(
            {
                "table": task.name,
                "leaves": ours.get_n_leaves(),
                "ours, ms": 1000 * our_time,
                "scikit-learn, ms": 1000 * their_time,
                "ratio": their_time / our_time,
                "ours on the raw table, ms": 1000 * raw,
            }
        )
        predictions.append(predict_times(task, [ours, theirs]))
    title = f"{kind}({', '.join(f'{name}={value!r}' for name, value in settings.items())})"
    report(f"{title}: fit", fits)
    if not settings:
        report(f"{title}: predict", predictions)


def against_j48(args: argparse.Namespace) -> None:
    model = cm.DecisionTreeClassifier(
        criterion="gain_ratio", multiway="nominal", min_samples_leaf=2, pruning="error_based"
    )
    folds, rows = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0), []
    for task in tasks(args, J48):
        accuracy = 100 * cross_val_score(model, task.raw, task.y, cv=folds).mean()
        rows.append(
            {"table": task.name, "ours": accuracy, "J48": J48[task.name], "lead": accuracy - J48[task.name]}
        )
    rows += [{"table": "mean", "lead": float(np.mean([row["lead"] for row in rows]))}] if rows else []
    report("Accuracy of C4.5's settings, %, by 10-fold cross-validation repeated 10 times", rows)


def main() -> None:
    args = options(__doc__, ["classifier", "regressor", "settings", "j48"])
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    if "classifier" in args.parts:
        compare(args, "DecisionTreeClassifier", CLASSES)
    if "regressor" in args.parts:
        compare(args, "DecisionTreeRegressor", AMOUNTS)
    if "settings" in args.parts:
        for settings in ({"criterion": "entropy"}, {"min_samples_leaf": 5}, {"max_depth": 4}):
            compare(args, "DecisionTreeClassifier", CLASSES[:-1], **settings)
    if "j48" in args.parts:
        against_j48(args)


if __name__ == "__main__":
    main()
