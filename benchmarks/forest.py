"""Forests of 100 trees against scikit-learn's and, if it is installed, scikit-learn-intelex's, on all cores.

The memory part reads the peak from /proc, so it runs on Linux only.
"""

import argparse
import ctypes
import pickle
import re
import timeit
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from common import best_time, options, report
from learning import Task, tasks
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score

TIMED = ["segment", "adult", "letter", "spambase", "floats_100000"]
AMOUNTS = ["boston", "ames_housing", "diamonds", "lending_club", "friedman_20000"]
SCORED = [
    *["segment", "adult", "letter", "spambase", "vehicle", "vowel", "sonar", "ionosphere", "glass"],
    *["pima_diabetes", "german_credit", "pendigits", "waveform", "satimage", "soybean", "vote", "shuttle"],
    *["titanic", "telco_churn"],
]
HOMES = {"ours": "contrastmine", "scikit-learn": "sklearn.ensemble", "intelex": "sklearnex.ensemble"}
PEERS = ["scikit-learn", "intelex"] if find_spec("sklearnex") else ["scikit-learn"]


def forest(maker: str, task: Task, **settings: Any) -> Any:
    home = import_module(HOMES[maker])
    settings = {"n_jobs": -1, "random_state": 0} | settings
    if task.name in AMOUNTS:
        return home.RandomForestRegressor(max_features=1 / 3, **settings)
    return home.RandomForestClassifier(**settings)


def row_by_row(model: Any, X: Any) -> None:
    for row in X[:20]:
        model.predict(row[None])


def least_times(calls: dict[str, Any], patience: float) -> dict[str, float]:
    """The best of up to 15 runs of each call. They take turns, so that a busy spell of the machine hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(15):
        for name, call in calls.items():
            if sum(times[name]) < patience:
                times[name].append(timeit.timeit(call, number=1))
    return {name: min(each) for name, each in times.items()}


def speed(args: argparse.Namespace, names: list[str], title: str) -> None:
    fits, predictions = [], []
    for task in tasks(args, names):
        models = {maker: forest(maker, task) for maker in ["ours", *PEERS]}
        for maker in models:
            forest(maker, task, n_estimators=2).fit(task.X[::9], task.y[::9]).predict(task.X)
        fit = least_times({maker: partial(model.fit, task.X, task.y) for maker, model in models.items()}, 4)
        batch = least_times({maker: partial(model.predict, task.X) for maker, model in models.items()}, 1.5)
        scores = [model.score(task.X, task.y) for model in models.values()]
        # Threads only slow scikit-learn down on one row.
        one = least_times(
            {
                maker: partial(row_by_row, model.set_params(n_jobs=1), task.X)
                for maker, model in models.items()
            },
            0.3,
        )
        assert max(scores) - min(scores) < 0.01, (task.name, scores)
        raw, model = best_time(partial(forest("ours", task).fit, task.raw, task.y), 5, 1)
        exact = best_time(partial(forest("ours", task, max_bins=None).fit, task.X, task.y), 5, 1)[0]
        fits.append(
            {"table": task.name}
            | {f"{maker}, ms": 1000 * time for maker, time in fit.items()}
            | {f"{peer} ratio": fit[peer] / fit["ours"] for peer in PEERS}
            | {"ours on the raw table, ms": 1000 * raw, "ours exact, ms": 1000 * exact}
        )
        predictions.append(
            {"table": task.name}
            | {f"{maker}, ms": 1000 * time for maker, time in batch.items()}
            | {"faster peer's ratio": min(batch[peer] for peer in PEERS) / batch["ours"]}
            | {"ours on the raw table, ms": 1000 * best_time(partial(model.predict, task.raw), 5, 1)[0]}
            | {"one row, ms": 1000 * one["ours"] / 20}
            | {f"one row, {peer} ratio": one[peer] / one["ours"] for peer in PEERS}
        )
    report(f"{title}: fit", fits)
    report(f"{title}: predict", predictions)


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def footprint(maker: str, task: Task) -> tuple[int, int]:
    """In a fresh process: how far a fit raises the peak of resident memory, and the size of the pickle."""
    forest(maker, task, n_estimators=2).fit(task.X[::50], task.y[::50])
    ctypes.CDLL(None).malloc_trim(0)  # Memory that was freed but kept would hide as much of the fit's.
    Path("/proc/self/clear_refs").write_text("5")  # This resets the peak.
    before = _resident("VmRSS")
    model = forest(maker, task).fit(task.X, task.y)
    return _resident("VmHWM") - before, len(pickle.dumps(model))


def memory(args: argparse.Namespace) -> None:
    rows = []
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for task in tasks(args, [*TIMED, "diamonds"]):
            ours, theirs = (
                pool.submit(footprint, maker, task).result() for maker in ("ours", "scikit-learn")
            )
            row: dict[str, Any] = {"table": task.name}
            for what, our_size, their_size in zip(["peak", "pickle"], ours, theirs, strict=True):
                row |= {f"our {what}, MB": our_size / 1e6, f"scikit-learn's {what}, MB": their_size / 1e6}
                row[f"{what} ratio"] = their_size / our_size
            rows.append(row)
    report("Memory", rows)


def accuracy(args: argparse.Namespace, names: list[str], folds: Any, title: str) -> None:
    rows = []
    for task in tasks(args, names):
        entries = {
            "scikit-learn": (forest("scikit-learn", task), task.X),
            "ours": (forest("ours", task), task.raw),
            "ours exact": (forest("ours", task, max_bins=None), task.raw),
        }
        scores = {name: 100 * cross_val_score(*entry, task.y, cv=folds) for name, entry in entries.items()}
        lead = scores["ours"] - scores["scikit-learn"]
        rows.append(
            {"table": task.name}
            | {name: f"{score.mean():.2f}" for name, score in scores.items()}
            | {
                "our lead": f"{lead.mean():+.2f}",
                "its standard error": f"{lead.std(ddof=1) / len(lead) ** 0.5:.2f}",
            }
        )
    if rows:
        means = {name: np.mean([float(row[name]) for row in rows]) for name in [*entries, "our lead"]}
        report(title, [*rows, {"table": "mean"} | {name: f"{mean:.2f}" for name, mean in means.items()}])


def main() -> None:
    args = options(__doc__, ["classifier", "regressor", "memory", "accuracy"])
    if "classifier" in args.parts:
        speed(args, TIMED, "RandomForestClassifier")
    if "regressor" in args.parts:
        speed(args, AMOUNTS, "RandomForestRegressor")
    if "memory" in args.parts:
        memory(args)
    if "accuracy" in args.parts:
        accuracy(
            args, SCORED, StratifiedKFold(5, shuffle=True, random_state=0), "Accuracy, %, on the same 5 folds"
        )
        accuracy(args, AMOUNTS, KFold(5, shuffle=True, random_state=0), "R², %, on the same 5 folds")


if __name__ == "__main__":
    main()
