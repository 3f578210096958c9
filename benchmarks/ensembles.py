"""AdaBoost against scikit-learn's, and the rotation forest against aeon's: speed, and accuracy on the same folds."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from common import best_time, options, report
from learning import Task, tasks
from sklearn.ensemble import AdaBoostClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score, cross_validate, train_test_split

import contrastmine as cm
from contrastmine.core.runtime.threads import watching

TIMED = ["segment", "adult", "letter", "spambase", "floats_100000"]
SCORED = [
    *("segment", "vehicle", "sonar", "ionosphere", "glass", "pima_diabetes", "vowel", "german_credit"),
    *("vote", "soybean", "spambase", "waveform", "satimage", "pendigits", "letter", "adult"),
]
FOLDS = StratifiedKFold(5, shuffle=True, random_state=0)
STUMPS, TREES, THREADS = 200, 20, 2
Makers = dict[str, Callable[[], Any]]


def aeon_forest(trees: int) -> Any:
    from aeon.classification.sklearn import RotationForestClassifier

    return RotationForestClassifier(trees, n_jobs=THREADS, random_state=0)


def own_forest(trees: int, **settings: Any) -> Any:
    return cm.RotationForestClassifier(trees, n_jobs=THREADS, random_state=0, **settings)


def race(task: Task, peer: Callable[[], Any], ours: Makers) -> tuple[dict[str, Any], dict[str, Any]]:
    """The fitting and predicting times on one table, with 10% of its rows held out to check the answers."""
    train, test = train_test_split(np.arange(len(task.y)), test_size=0.1, stratify=task.y, random_state=0)
    X, y, raw, default = task.X[train], task.y[train], task.raw.iloc[train], next(iter(ours.values()))
    default().fit(X[:300], y[:300]).predict(X[:300])  # so that compiling is not timed
    peer_time, theirs = best_time(partial(peer().fit, X, y))
    fit = {"table": task.name, "peer s": peer_time}
    models = {}
    for name, make in ours.items():
        seconds, models[name] = best_time(partial(make().fit, X, y), patience=1)
        fit |= {f"{name} s": seconds, f"{name} ratio": peer_time / seconds}
    fit["from the raw DataFrame s"] = best_time(partial(default().fit, raw, y), patience=1)[0]
    model, predict = next(iter(models.values())), {"table": task.name}
    for name, rows in {"all rows": task.X, "one row": task.X[:1]}.items():
        slow, fast = (best_time(partial(each.predict, rows), patience=1)[0] for each in (theirs, model))
        predict |= {f"{name}, peer ms": 1000 * slow, f"{name} ms": 1000 * fast, f"{name} ratio": slow / fast}
    accuracies = [100 * each.score(task.X[test], task.y[test]) for each in (theirs, model)]
    assert accuracies[1] > accuracies[0] - 2, (task.name, accuracies)
    return fit, predict | dict(zip(["peer accuracy", "accuracy"], accuracies, strict=True))


def speed(args: argparse.Namespace, title: str, peer: Callable[[], Any], ours: Makers) -> None:
    raced = [race(task, peer, ours) for task in tasks(args, TIMED)]
    report(f"{title}: fit", [fit for fit, _ in raced])
    report(f"{title}: predict", [predict for _, predict in raced])


def accuracy(args: argparse.Namespace, title: str, peer: Any, ours: Any, others: dict[str, Any]) -> None:
    rows = []
    for task in tasks(args, SCORED):
        folds = {
            name: 100 * cross_val_score(model, task.X, task.y, cv=FOLDS)
            for name, model in ({"peer": peer, "ours": ours} | others).items()
        }
        lead = folds["ours"] - folds["peer"]
        row = {name: scores.mean() for name, scores in folds.items()}
        row["ours, raw table"] = 100 * cross_val_score(ours, task.raw, task.y, cv=FOLDS).mean()
        rows.append(
            {"table": task.name}
            | row
            | {"lead": lead.mean(), "its standard error": lead.std(ddof=1) / 5**0.5}
        )
    if rows:
        rows.append(
            {"table": "mean"} | {name: np.mean([row[name] for row in rows]) for name in list(rows[0])[1:-1]}
        )
    shown = [{name: cell if name == "table" else f"{cell:.2f}" for name, cell in row.items()} for row in rows]
    report(f"{title}: accuracy over 5 folds, %", shown)


def growth(args: argparse.Namespace) -> None:
    """Ten times the rows. A fit can be interrupted whenever it reports progress."""
    rows, beats = [], list[float]()
    for task in tasks(args, ["floats_100000", "floats_1000000"]):
        for model in (cm.AdaBoostClassifier(n_estimators=STUMPS), own_forest(4)):
            model.fit(task.X[:300], task.y[:300])
            beats[:] = [time.perf_counter()]
            with watching(lambda label, share: beats.append(time.perf_counter())):
                model.fit(task.X, task.y)
            beats.append(time.perf_counter())
            times = {"fit s": beats[-1] - beats[0], "longest silence s": float(np.diff(sorted(beats)).max())}
            rows.append({"table": task.name, "model": type(model).__name__} | times)
    report(f"Growth: {STUMPS} stumps, or 4 rotated trees", rows)


def evaluation(args: argparse.Namespace) -> None:
    """The whole displayed report, against scikit-learn's three scores of the same model on the same folds."""
    rows, model = [], cm.DecisionTreeClassifier()

    def displayed(task: Task, n_jobs: int | None = None) -> Any:
        result = cm.evaluate(model, task.raw, task.y, n_jobs=n_jobs)
        repr(result)
        return result

    for task in tasks(args, ["segment", "adult", "letter"]):
        scoring = ["accuracy", "balanced_accuracy", "f1_macro"]
        theirs, scores = best_time(
            partial(cross_validate, model, task.raw, task.y, cv=FOLDS, scoring=scoring)
        )
        ours, result = best_time(partial(displayed, task))
        assert np.allclose(result.per_fold().loc[result.best, "f1"], scores["test_f1_macro"])
        alone, _ = best_time(partial(displayed, task, n_jobs=1))
        row = {"table": task.name, "cross_validate s": theirs, "evaluate s": ours, "ratio": theirs / ours}
        rows.append(row | {"one thread s": alone, "one thread ratio": theirs / alone})
    report("cm.evaluate, one tree, 5 folds", rows)


def main() -> None:
    boosted = partial(cm.AdaBoostClassifier, n_estimators=STUMPS)
    their_boosted = partial(AdaBoostClassifier, n_estimators=STUMPS, random_state=0)
    forest = partial(own_forest, TREES)
    parts: dict[str, Callable[[argparse.Namespace], None]] = {
        "adaboost-speed": lambda args: speed(
            args,
            f"AdaBoost, {STUMPS} stumps, one thread",
            their_boosted,
            {"default": boosted, "exact": partial(boosted, max_bins=None)},
        ),
        "rotation-speed": lambda args: speed(
            args,
            f"Rotation forest, {TREES} trees, {THREADS} threads",
            partial(aeon_forest, TREES),
            {"default": forest, "entropy": partial(forest, criterion="entropy")},
        ),
        "adaboost-accuracy": lambda args: accuracy(
            args,
            f"AdaBoost, {STUMPS} stumps",
            their_boosted(),
            boosted(),
            {"by error": boosted(criterion="error")},
        ),
        "rotation-accuracy": lambda args: accuracy(
            args,
            "Rotation forest, 100 trees",
            aeon_forest(100),
            own_forest(100),
            {"square-root variant": own_forest(100, variant="sqrt")},
        ),
        "growth": growth,
        "evaluate": evaluation,
    }
    args = options(__doc__, parts)
    with watching(lambda label, share: None):
        for part in args.parts:
            parts[part](args)


if __name__ == "__main__":
    main()
