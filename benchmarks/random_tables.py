"""Tables drawn at random, in size, outcome and design: false alarms, plain effects named, and intervals that cover.

Every table has meaningless column names, and the default call must work out its design for itself.
"""

import argparse
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import options, report
from scipy import signal, special
from trust import repeated

import contrastmine as cm

RUNS = 100
DESIGNS = "independent rows", "units", "day shocks", "confounders"
OUTCOMES = "rate", "count", "long tail"
QUESTIONS = "summary", "treatments", "changes"


@dataclass
class Drawn:
    data: pd.DataFrame
    outcome: str
    arm: str
    cause: str
    adjust: list[str] | None
    is_hit: Any
    effect: float  # the true one, in the rows that are hit


def traits(rng: np.random.Generator, count: int) -> dict[str, Any]:
    return {
        "kind": rng.choice(list("abcdef"), count, p=rng.dirichlet(np.full(6, 3))),
        "whole": rng.integers(18, 80, count),
        "flag": rng.random(count) < rng.uniform(0.2, 0.5),
        "amount": rng.lognormal(3, 1, count).round(2),
    }


def structure(
    rng: np.random.Generator, design: str, rows: int
) -> tuple[dict[str, Any], Any, list[str] | None]:
    """The columns, with an arm; what moves the outcome apart from any cause; and the columns to hold equal."""
    columns, shift, adjust = traits(rng, rows) | {"arm": rng.random(rows) < 0.5}, np.zeros(rows), None
    if design == "units":
        count = int(np.exp(rng.uniform(np.log(30), np.log(min(5000, rows / 5)))))
        sizes = rng.lognormal(0, rng.uniform(0.3, 1), count)
        unit = np.append(np.arange(count), rng.choice(count, rows - count, p=sizes / sizes.sum()))
        columns |= {f"own {name}": cells[unit] for name, cells in traits(rng, count).items()}
        columns["unit"] = (
            rng.permutation(count)[unit] if rng.random() < 0.5 else np.char.add("k", unit.astype(str))
        )
        columns["arm"] = (rng.random(count) < 0.5)[unit] if rng.random() < 0.5 else columns["arm"]
        shift = rng.normal(0, rng.uniform(0.2, 0.8), count)[unit]
    elif design == "day shocks":
        days, decay = int(rng.integers(28, 400)), rng.choice([0, 0.5, 0.8])
        day = rng.integers(0, days, rows)
        shocks, weather = signal.lfilter(
            [np.sqrt(1 - decay**2)], [1, -decay], rng.normal(size=(2, days + 50))
        )[:, 50:]
        columns |= {
            "date": pd.Timestamp("2024-01-01") + pd.to_timedelta(day, "D"),
            "weather": weather[day].round(2),
        }
        columns["arm"], shift = day >= days // 2, rng.uniform(0.1, 0.5) * shocks[day]
    elif design == "confounders":
        one, other = rng.normal(size=(2, rows))
        shift, adjust = 0.4 * one + 0.2 * other**2 - 0.2, ["skewed", "bent"]
        columns |= {"skewed": np.exp(one), "bent": other, "shadow": rng.logistic(3 * shift) > 0}
    return columns, shift, adjust


def draw(rng: np.random.Generator, design: str, outcome: str, question: str, is_planted: bool) -> Drawn:
    rows = int(np.exp(rng.uniform(np.log(300), np.log(300_000))))
    columns, shift, adjust = structure(rng, design, rows)
    columns["cause"] = rng.random(rows) < 0.35
    is_hit = columns["cause"] & columns["arm"] if question == "changes" else columns["cause"]
    # A plain effect: about ten standard errors, and never a trifle.
    strength = {"rate": 60, "count": 20, "long tail": 35}[outcome] * (2 if question == "changes" else 1)
    size = is_planted * max(strength / rows**0.5, 0.3)
    if outcome == "rate":
        base = rng.uniform(-2, -0.5)
        mean = lambda lift: special.expit(base + shift + lift)  # noqa: E731
        columns["y"] = rng.random(rows) < mean(size * is_hit)
    else:
        mean = lambda lift: 3 * np.exp(shift) + 3 * lift  # noqa: E731
        means = mean(size * is_hit)
        columns["y"] = rng.poisson(means) if outcome == "count" else means * rng.lognormal(-0.5, 1, rows)
    names = {name: "".join(rng.choice(list("bcdfgklmnpqrsvwz"), 5)) for name in columns}
    data = pd.DataFrame(columns).rename(columns=names)
    data = data if question == "changes" else data.drop(columns=names["arm"])
    effect = float((mean(size) - mean(0))[is_hit].mean())
    return Drawn(
        data,
        names["y"],
        names["arm"],
        names["cause"],
        adjust and [names[each] for each in adjust],
        is_hit,
        effect,
    )


def answer(drawn: Drawn, question: str) -> cm.RuleSet:
    data, target, settings = drawn.data, drawn.outcome, {"adjust": drawn.adjust, "n_jobs": 1}
    is_rate = data[target].dtype == bool
    if question == "changes":
        return cm.changes(data, target, drawn.arm, **settings)
    if question == "treatments":
        return cm.treatments(data, target, best=True if is_rate else "high", cv=None, top=1, **settings)
    return (
        cm.contrast_sets(data, target, focus=True, **settings)
        if is_rate
        else cm.drivers(data, target, **settings)
    )


def raises_alarm(design: str, outcome: str, question: str, rng: np.random.Generator) -> bool:
    return len(answer(draw(rng, design, outcome, question, False), question)) > 0


def finding(design: str, outcome: str, question: str, rng: np.random.Generator) -> dict[str, float]:
    """Whether a line names the cause; and if one is just that, whether its interval holds the true effect."""
    drawn = draw(rng, design, outcome, question, True)
    rules, covers = answer(drawn, question), np.nan
    for rule, line in zip(rules, rules.to_frame().itertuples(), strict=True):
        if rule.columns == (drawn.cause,):
            covers = float(
                line.effect_low
                <= drawn.effect * (1 if rule.conditions[0].levels[0] else -1)
                <= line.effect_high
            )
    return {"named": any(drawn.cause in rule.columns for rule in rules), "covers": covers}


def by_family(measure: Callable[[str, str, str], dict[str, Any]], title: str) -> None:
    rows = [
        {"design": design, "outcome": outcome}
        | {
            f"{question}{name}": value
            for question in QUESTIONS
            for name, value in measure(design, outcome, question).items()
        }
        for design in DESIGNS
        for outcome in OUTCOMES
    ]
    report(title, rows)


def alarms(runs: int = RUNS, first_seed: int = 10_000) -> None:
    def measure(*family: str) -> dict[str, Any]:
        return {"": 100 * float(np.mean(repeated(partial(raises_alarm, *family), runs, first_seed)))}

    by_family(measure, f"Percent of {runs} runs with nothing planted in which anything is reported")


def effects(runs: int = RUNS // 4, first_seed: int = 20_000) -> None:
    def measure(*family: str) -> dict[str, Any]:
        found = 100 * pd.DataFrame(repeated(partial(finding, *family), runs, first_seed)).mean()
        return {f" {name}": float(value) for name, value in found.items()}

    by_family(measure, f"Percent of {runs} runs that name a plain effect, and of its intervals that cover it")


def run(args: argparse.Namespace) -> None:
    for part in args.parts:
        {"alarms": alarms, "effects": effects}[part]()


if __name__ == "__main__":
    warnings.simplefilter("ignore", cm.DataWarning)
    run(options(__doc__, ["alarms", "effects"]))
