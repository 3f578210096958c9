"""Does a timeline date a planted step, and keep quiet about cycles, trends and slow noise? And tables of totals."""

import argparse
import warnings
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import best_time, options, report, table
from scipy import signal
from trust import repeated

import contrastmine as cm

RUNS, ROWS_A_DAY, FIRST_SEED = 50, 300, 5000
# For each table: its metric, and segments of about a tenth of its rows.
STEPPED = {
    "adult": ("hours-per-week", ["occupation == 'Sales'", "relationship == 'Unmarried'", "race == 'Black'"]),
    "diamonds": ("price", ["cut == 'Good'", "color == 'I'", "clarity == 'VVS2'"]),
    "bank_marketing_semicolon": ("age", ["job == 'services'", "marital == 'divorced'", "month == 'nov'"]),
}


def dates(days: Any) -> Any:
    return pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D")


def step_is_first(
    data: pd.DataFrame, metric: str, segments: list[str], days: int, rng: np.random.Generator
) -> bool:
    rows, day = (
        data.sample(days * ROWS_A_DAY, replace=True, random_state=rng, ignore_index=True),
        np.arange(days).repeat(ROWS_A_DAY),
    )
    inside, start = rows.eval(rng.choice(segments)).to_numpy(), rng.integers(days // 4, 3 * days // 4)
    rows[metric] = rows[metric] + rows[metric].std() / 2 * (inside & (day >= start))
    rules = cm.changes(rows.assign(on=dates(day)), metric, "on", top=2, n_jobs=1)
    if not rules or not rules[0].conditions:
        return False
    is_dated = abs(rules.to_frame()["start"][0] - dates(start)) <= pd.Timedelta(days=3)
    return bool(is_dated and np.corrcoef(rules[0].mask(rows), inside)[0, 1] >= 0.9)


def steps(args: argparse.Namespace, runs: int = RUNS) -> None:
    rows = []
    for name, (metric, segments) in STEPPED.items():
        if (data := table(args, name)) is not None:
            found = {
                days: repeated(partial(step_is_first, data, metric, segments, days), runs, FIRST_SEED)
                for days in (60, 120, 365)
            }
            rows.append(
                {"table": name} | {f"{days} days": 100 * float(np.mean(each)) for days, each in found.items()}
            )
    report(
        f"Percent of {runs} runs in which a step of half a deviation is first, and dated within 3 days", rows
    )


def usual_ups_and_downs(rng: np.random.Generator, days: int) -> Any:
    decay = rng.choice([0, 0.5, 0.8, 0.9])
    shocks = signal.lfilter([np.sqrt(1 - decay**2)], [1, -decay], rng.normal(size=days + 100))[100:]
    return (
        rng.uniform(0, 0.15) * shocks
        + rng.normal(0, 0.1, 7)[np.arange(days) % 7]
        + rng.normal(0, 0.2) * np.arange(days) / days
    )


def noise_is_reported(kind: str, rng: np.random.Generator) -> bool:
    days = int(rng.integers(30, 400))
    sizes = rng.poisson(rng.integers(30, 400) * np.exp(usual_ups_and_downs(rng, days)))
    day = np.arange(days).repeat(sizes)
    data, shift = (
        pd.DataFrame({"on": dates(day), "age": rng.integers(18, 80, len(day))}),
        usual_ups_and_downs(rng, days)[day],
    )
    for name, count in {"region": 6, "device": 3}.items():
        level = rng.choice(count, len(day), p=rng.dirichlet(np.full(count, 3)))
        own = np.array([usual_ups_and_downs(rng, days) + rng.normal(0, 0.3) for _ in range(count)])
        data[name], shift = np.array(list("abcdef"))[level], shift + own[level, day]
    data["y"] = {
        "number": lambda: rng.normal(shift),
        "rate": lambda: rng.logistic(shift - 2) > 0,
        "long tail": lambda: rng.lognormal(shift, 1),
        "sum": lambda: rng.lognormal(shift, 1),
    }[kind]()
    return len(cm.changes(data, "y", "on", agg="sum" if kind == "sum" else "mean", top=1, n_jobs=1)) > 0


def noise(args: argparse.Namespace, runs: int = 4 * RUNS) -> None:
    rows = [
        {
            "metric": kind,
            "percent": 100 * float(np.mean(repeated(partial(noise_is_reported, kind), runs, FIRST_SEED))),
        }
        for kind in ("number", "rate", "long tail", "sum")
    ]
    report(f"Percent of {runs} runs that report a move, with only cycles, trends and slow shocks", rows)


def causes_are_the_lines(cells: int, rng: np.random.Generator) -> bool:
    sizes = np.maximum(np.rint(rng.dirichlet(np.full(4, 20)) * 4 * cells**0.25), 3).astype(int)
    keys = pd.MultiIndex.from_product(
        [[f"v{each}" for each in range(size)] for size in sizes], names=list("abcd")
    ).to_frame(index=False)
    usual, factor, causes = rng.lognormal(4, 2, len(keys)), np.ones(len(keys)), []
    for _ in range(rng.integers(1, 4)):
        chosen = keys.iloc[rng.integers(len(keys))][
            rng.choice(list("abcd"), rng.integers(1, 4), replace=False)
        ]
        if not (factor[is_hit := (keys[chosen.index] == chosen).all(axis=1).to_numpy()] != 1).all() and all(
            (each & ~is_hit).any() for each in causes
        ):
            factor[is_hit] *= rng.choice([rng.uniform(0.05, 0.6), rng.uniform(1.6, 3)])
            causes.append(is_hit)
    wobble = rng.lognormal(0, 0.03, len(keys))
    before, after = (
        keys.assign(later=False, events=rng.poisson(usual)),
        keys.assign(later=True, events=rng.poisson(usual * factor * wobble)),
    )
    rules = cm.changes(pd.concat([before, after]), "events", "later", agg="sum", n_jobs=1)
    return sorted(np.asarray(rule.mask(keys)).tobytes() for rule in rules) == sorted(
        each.tobytes() for each in causes
    )


def totals(args: argparse.Namespace, runs: int = 2 * RUNS) -> None:
    rows = [
        {
            "cells": cells,
            "percent": 100 * float(np.mean(repeated(partial(causes_are_the_lines, cells), runs, FIRST_SEED))),
        }
        for cells in (1000, 20_000, 200_000)
    ]
    report(f"Percent of {runs} tables of totals whose lines select exactly the one to three causes", rows)


def flights(args: argparse.Namespace) -> None:
    if (data := table(args, "flights")) is not None:
        columns = ["carrier", "origin", "dest", "hour", "distance"]
        for settings in ({"columns": columns}, {}):
            seconds, rules = best_time(partial(cm.changes, data, "arr_delay", "time_hour", **settings))
            print(
                f"\n### A year of flights by day, {'five' if settings else 'all'} columns: {seconds:.2f} s\n\n{rules}"
            )


if __name__ == "__main__":
    warnings.simplefilter("ignore", cm.DataWarning)
    parts = {part.__name__: part for part in (steps, noise, totals, flights)}
    arguments = options(__doc__, parts)
    for part in arguments.parts:
        parts[part](arguments)
