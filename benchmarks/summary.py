"""Is the default answer a good summary? What it explains, the causes that it names, and what it keeps out."""

import argparse
import warnings
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import options, report
from questions import binary_tables
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.tree import DecisionTreeClassifier
from trust import repeated

import contrastmine as cm

TUNED = [
    *("adult", "telco_churn", "german_credit", "pima_diabetes", "spambase"),
    *("vehicle", "boston", "segment", "mushroom", "ionosphere"),
]
SET_ASIDE = [
    *("bank_marketing_semicolon", "titanic", "lending_club", "ames_housing", "vote"),
    *("satimage", "waveform", "diamonds", "pendigits", "soybean"),
]
SPLITS, CONDITIONS = 3, 10


def split(data: pd.DataFrame, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    shuffled = data.sample(frac=1, random_state=seed)
    return shuffled[: len(data) * 3 // 5], shuffled[len(data) * 3 // 5 :]


def gain(train: pd.DataFrame, test: pd.DataFrame, chances: Any) -> float:
    """By how much `chances` lower the deviance of the `test` rows."""
    plain = np.full(len(test), train["wanted"].mean())
    losses = [
        log_loss(test["wanted"], np.clip(each, 1e-3, 1 - 1e-3), normalize=False) for each in (plain, chances)
    ]
    return 2 * (losses[0] - losses[1])


def rival_gains(train: pd.DataFrame, test: pd.DataFrame) -> tuple[float, float]:
    """The gains of the better of boosting and a forest, and of a tree of ten splits."""
    both = pd.concat([train, test]).drop(columns="wanted")
    many = [name for name in both.select_dtypes(exclude="number") if both[name].nunique() > 200]
    numbers = pd.get_dummies(both.drop(columns=many)).to_numpy(float)
    known, unseen = numbers[: len(train)], numbers[len(train) :]
    models = [
        HistGradientBoostingClassifier(learning_rate=0.05, max_iter=500, early_stopping=True, random_state=0),
        RandomForestClassifier(200, min_samples_leaf=3, random_state=0),
        DecisionTreeClassifier(
            criterion="entropy", max_leaf_nodes=CONDITIONS + 1, min_samples_leaf=10, random_state=0
        ),
    ]
    boosting, forest, tree = (
        gain(train, test, model.fit(known, train["wanted"]).predict_proba(unseen)[:, 1]) for model in models
    )
    return max(boosting, forest), tree


def summary_figures(train: pd.DataFrame, test: pd.DataFrame) -> dict[str, float]:
    rules = cm.contrast_sets(train, "wanted")
    known, unseen = (rules.transform(rows).to_numpy(float) for rows in (train, test))
    lines = int((rules.lengths.cumsum() <= CONDITIONS).sum())
    model = LogisticRegression(C=10, max_iter=1000)
    chances = (
        model.fit(known[:, :lines], train["wanted"]).predict_proba(unseen[:, :lines])[:, 1] if lines else None
    )
    # Whether a line is idle is judged by models that are fitted to the unseen rows.
    fits = [
        gain(
            test,
            test,
            model.set_params(C=1e4)
            .fit(unseen[:, :count], test["wanted"])
            .predict_proba(unseen[:, :count])[:, 1],
        )
        for count in range(1, len(rules) + 1)
    ]
    return {
        "gain": 0.0 if chances is None else gain(train, test, chances),
        "lines": len(rules),
        "idle": int((np.diff([0, *fits]) < 3.84).sum()),
        "conditions": int(rules.lengths.sum()),
    }


def explained(args: argparse.Namespace) -> None:
    for title, names in [("tuned with", TUNED), ("set aside", SET_ASIDE)]:
        rows = []
        for name, data in binary_tables(args, names):
            runs = []
            for train, test in map(partial(split, data), range(SPLITS)):
                runs.append(dict(zip(["black box", "tree"], rival_gains(train, test), strict=True)))
                runs[-1] |= summary_figures(train, test)
            mean = pd.DataFrame(runs).mean()
            rows.append(
                {"table": name, "summary, %": 100 * mean["gain"] / mean["black box"]}
                | {"tree, %": 100 * mean["tree"] / mean["black box"], "lines": mean["lines"]}
                | {"idle, %": 100 * mean["idle"] / max(mean["lines"], 1e-9), "conditions": mean["conditions"]}
            )
        if rows:
            rows.append({"table": "mean"} | pd.DataFrame(rows).drop(columns="table").mean().to_dict())
        report(f"Share of a black box's gain that ten conditions explain: tables {title}", rows)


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
    for name, data in binary_tables(args, TUNED + SET_ASIDE):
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
    for name, data in binary_tables(args, TUNED + SET_ASIDE):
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


def observed(rng: np.random.Generator, design: str, units: int) -> tuple[pd.DataFrame, dict[str, str]]:
    """A table with a random label, whose rows are not independent or not equal; and the argument that it needs."""
    who = (
        np.arange(units)
        if design == "weights"
        else np.repeat(np.arange(units), rng.lognormal(1.5, 1, units).astype(int) + 1)
    )
    traits = {
        "age": rng.integers(20, 80, units),
        "site": rng.choice(list("abcdef"), units),
        "member": rng.random(units) < 0.4,
    }
    data, chances = pd.DataFrame(traits).iloc[who].assign(dose=rng.random(len(who))), rng.beta(1, 3, units)
    data["wanted"] = (
        rng.random(len(who)) < chances[who] if design == "alike" else (rng.random(units) < chances)[who]
    )
    if design == "weights":
        return data.assign(weight=rng.lognormal(0, 1, units) * (1 + 4 * data["member"])), {
            "weights": "weight"
        }
    return data.assign(person_id=who), {}


def designs(args: argparse.Namespace) -> None:
    def alarms(design: str, units: int, rng: np.random.Generator) -> list[bool]:
        data, settings = observed(rng, design, units)
        miners = cm.contrast_sets, partial(cm.treatments, best=True, cv=None)
        return [len(miner(data, "wanted", n_jobs=1, **settings)) > 0 for miner in miners]

    titles = {
        "weights": "weights",
        "constant": "one label for each unit",
        "alike": "labels alike within a unit",
    }
    rows = []
    for design, title in titles.items():
        for units in (50, 500, 5000):
            raised = np.sum(repeated(partial(alarms, design, units), 200), axis=0)
            rows.append(
                {
                    "design": title,
                    "units": units,
                    "contrast sets": int(raised[0]),
                    "treatments": int(raised[1]),
                }
            )
    report("Tables with a random label, out of 200, in which anything is reported", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cm.DataWarning)
    parts = {
        "explained": explained,
        "logs": logs,
        "random": random_columns,
        "padding": padding,
        "shuffled": shuffled_logs,
        "designs": designs,
    }
    args = options(__doc__, parts)
    for part in args.parts:
        parts[part](args)
