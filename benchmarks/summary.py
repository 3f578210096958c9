"""Is the default answer a good summary? The causes that it names, and what it keeps out."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import options, report
from questions import binary_tables
from trust import repeated

import contrastmine as cm

TABLES = [
    *("adult", "telco_churn", "german_credit", "pima_diabetes", "spambase"),
    *("vehicle", "boston", "segment", "mushroom", "ionosphere"),
    *("bank_marketing_semicolon", "titanic", "lending_club", "ames_housing", "vote"),
    *("satimage", "waveform", "diamonds", "pendigits", "soybean"),
]

WORDS = [
    *("user", "session", "request", "cache", "queue", "worker", "index", "token"),
    *("reply", "upload", "thread", "socket", "page", "record", "file", "job"),
]
ACTS = ["opened", "closed", "started", "finished", "retried", "loaded", "saved", "skipped", "reset", "moved"]


def crash_log(rng: np.random.Generator, rows: int) -> tuple[pd.DataFrame, dict[str, Any]]:
    """A log with five overlapping causes of crashes, among correlated and random columns."""
    versions, systems = (
        [f"{major}.{minor}.x" for major in (3, 4, 5) for minor in range(7)],
        ["linux", "mac", "windows", "ios"],
    )
    version = rng.choice(len(versions), rows, p=rng.dirichlet(np.full(len(versions), 8)))
    at = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 120 * 86_400, rows), unit="s")
    tags = rng.random((rows, 12)) < rng.uniform(0.06, 0.15, 12)
    memory, system = rng.lognormal(6, 0.6, rows).round(), rng.choice(systems, rows, p=[0.2, 0.25, 0.35, 0.2])
    pieces = [
        rng.choice(WORDS, rows),
        rng.choice(ACTS, rows),
        rng.choice(WORDS, rows),
        rng.choice(ACTS, rows),
    ]
    phrase = rng.random(rows) < 0.04
    pieces[0][phrase], pieces[1][phrase] = "socket", "reset"
    bad_versions, spared = rng.choice(len(versions), 3, replace=False), rng.choice(systems)
    low, high = np.quantile(memory, rng.uniform(0.15, 0.8) + np.array([0, 0.06]))
    log = pd.DataFrame(
        {
            "version": np.array(versions)[version],
            "channel": np.where(rng.random(rows) < 0.8, version // 7, rng.integers(0, 3, rows))
            .astype(str)
            .astype(object)
            + "-ring",
            "at": at,
            "tags": [";".join(f"flag{each}" for each in np.flatnonzero(row)) for row in tags],
            "system": system,
            "browser": np.where(rng.random(rows) < 0.7, system, rng.choice(systems, rows)).astype(object)
            + "-browser",
            "message": [" ".join(words) for words in zip(*pieces, strict=True)],
            "memory": memory,
            "threads": (memory / 50 + rng.normal(0, 3, rows)).round().clip(1),
            "region": rng.choice(list("ABCDEFGH"), rows),
            "uptime": rng.exponential(100, rows).round(1),
        }
    )
    causes = {
        "a set of levels": np.isin(version, bad_versions),
        "weekend nights": (at.day_of_week >= 5) & ((at.hour >= 22) | (at.hour < 6)),
        "a tag, and not one system": tags[:, 3] & (system != spared),
        "a phrase": log["message"].str.contains("socket reset").to_numpy(),
        "a numeric range": (memory >= low) & (memory < high),
    }
    survives = 0.98 * np.prod([1 - cause * rng.uniform(0.25, 0.6) for cause in causes.values()], axis=0)
    return log.assign(crashed=rng.random(rows) > survives), causes


def causes_found(rows: int, rng: np.random.Generator) -> dict[str, float]:
    log, causes = crash_log(rng, rows)
    matches = cm.contrast_sets(log, "crashed", n_jobs=1).transform(log).to_numpy().T
    near = abs(np.corrcoef([*causes.values(), *matches])[: len(causes), len(causes) :]) >= 0.9
    return dict(zip(causes, 100.0 * near.any(axis=1), strict=True)) | {
        "other lines": (~near.any(axis=0)).sum()
    }


def logs(args: argparse.Namespace) -> None:
    rows = []
    for size in (5000, 20_000, 100_000):
        runs = pd.DataFrame(
            repeated(partial(causes_found, size), 40 if size < 50_000 else 10, first_seed=1000)
        )
        rows.append(
            {"rows": size, "logs": len(runs)}
            | runs.mean().to_dict()
            | {"all causes": runs.iloc[:, :5].mean(axis=None)}
        )
    report("Percent of generated logs in which a line names the cause (|phi| >= 0.9)", rows)


def with_random_columns(data: pd.DataFrame, rng: np.random.Generator) -> Iterator[bool]:
    rows = data.sample(min(len(data), 5000), random_state=rng)
    noise = {
        "r1": rng.random(len(rows)),
        "r2": rng.choice(list("abcdef"), len(rows)),
        "r3": rng.random(len(rows)) < 0.5,
    }
    for miner in (cm.contrast_sets, partial(cm.treatments, best=True, cv=None)):
        yield any(set(rule.columns) & set(noise) for rule in miner(rows.assign(**noise), "wanted", n_jobs=1))


def random_columns(args: argparse.Namespace) -> None:
    rows = []
    for name, data in binary_tables(args, TABLES):
        entered = np.sum(repeated(lambda rng, data=data: list(with_random_columns(data, rng)), 20), axis=0)
        rows.append(
            {"table": name, "runs": 20, "contrast sets": int(entered[0]), "treatments": int(entered[1])}
        )
    total = pd.DataFrame(rows).drop(columns="table").sum().to_dict()
    report(
        "Runs in which one of three random columns enters the default list", [*rows, {"table": "all"} | total]
    )


def padding(args: argparse.Namespace) -> None:
    """A condition's help is the rate lost without it, over the lesser of the line's excess and its rate of misses."""
    rows = []
    for name, data in binary_tables(args, TABLES):
        lines, base = cm.treatments(data, "wanted", best=True, cv=None).to_frame(), data["wanted"].mean()
        helps = [
            gain * base / max(min(line.difference, 1 - base - line.difference), 1e-9)
            for line in lines[lines["length"] > 1].itertuples()
            for gain in line.gains
        ]
        rows.append({"table": name, "lines": len(lines), "conditions": int(lines["length"].sum())})
        rows[-1] |= {f"under {limit}%": sum(100 * each < limit for each in helps) for limit in (2, 5, 10)}
    total = pd.DataFrame(rows).drop(columns="table").sum().to_dict()
    report("Conditions of default treatments, by how much they help", [*rows, {"table": "all"} | total])


def shuffled_logs(args: argparse.Namespace) -> None:
    def alarms(log: pd.DataFrame, rng: np.random.Generator) -> list[bool]:
        shuffled = log.assign(crashed=rng.permutation(log["crashed"].to_numpy()))
        miners = cm.contrast_sets, partial(cm.treatments, best=True, cv=None)
        return [len(miner(shuffled, "crashed", n_jobs=1)) > 0 for miner in miners]

    rows = []
    for size in (300, 5000):
        raised = np.sum(repeated(partial(alarms, crash_log(np.random.default_rng(0), size)[0]), 200), axis=0)
        rows.append({"rows": size, "contrast sets": int(raised[0]), "treatments": int(raised[1])})
    report("Shuffles of a log, out of 200, in which anything is reported", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cm.DataWarning)
    parts = {
        "logs": logs,
        "random": random_columns,
        "padding": padding,
        "shuffled": shuffled_logs,
    }
    args = options(__doc__, parts)
    for part in args.parts:
        parts[part](args)
