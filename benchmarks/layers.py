"""What does each layer of the summary buy? Each is switched off in turn, on tables that were tuned with."""

import argparse
import math
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import options, report
from explained import NUMBERS_TUNED, TUNED, rival_gains, splits, summary_figures
from questions import binary_tables, numeric_tables
from random_tables import raises_alarm
from summary import causes_found
from trust import held_out_rate, planted_table, repeated

import contrastmine as cm
from contrastmine.core.runtime import tuning

# The constants that switch a layer off.
LAYERS: dict[str, dict[str, float]] = {
    "nothing": {"WILD": tuning.WILD},
    "finding units and days": {"HARMFUL": math.inf},
    "a beam wider than one rule": {"BEAM_WIDTH": 2},
    "the complete search of pairs and triples": {"PAIRS_WORK": 0, "TRIPLES_WORK": 0},
    "a condition must be worthwhile": {"WORTHWHILE": 0},
    "the discount for a column that is significant alone": {"PROVEN_SHARE": 1},
    "moving cuts off round numbers": {"CUT_LEEWAY": math.inf},
    "doubt about a variance from few units": {"TAIL_FREEDOM": math.inf},
    "drawing in wild values": {"WILD": math.inf},
    "marking treatments down": {"CAUTION": 0},
    "a treatment's condition must help": {"BARELY": 0},
    "widening a lucky slice": {"MUCH_WORSE": 0},
    "a later treatment must be strong": {"LATER_WAY": 1e-9},
}
LOGS, NULL_TABLES, PLANTINGS = 8, 15, 20
best_true = partial(cm.treatments, target="wanted", best=True, cv=None, n_jobs=1)


def names_planted_treatment(rng: np.random.Generator) -> bool:
    """Whether the top treatment has just the planted rows, which are several times `min_support`."""
    data, matches = planted_table(rng, 3000, int(rng.integers(1, 4)))
    rules = best_true(data.rename(columns={"label": "wanted"}).astype({"wanted": bool}), top=1)
    return len(rules) > 0 and np.corrcoef(rules[0].mask(data), matches)[0, 1] >= 0.9


def names_hidden_pair(rng: np.random.Generator) -> bool:
    """Two columns of thirty matter only together."""
    data = pd.DataFrame(rng.normal(size=(2000, 30))).add_prefix("x")
    data["wanted"] = rng.random(2000) < np.where((data["x7"] > 0) == (data["x22"] > 0), 0.6, 0.3)
    return any(rule.columns == ("x7", "x22") for rule in cm.contrast_sets(data, "wanted", n_jobs=1))


def names_shift_beside_wild_value(rng: np.random.Generator) -> bool:
    data = pd.DataFrame(rng.random((2000, 10)) < 0.3).add_prefix("x")
    data["wanted"] = np.append(rng.normal(data["x3"][:-1]), 1e6)
    return any(rule.columns == ("x3",) for rule in cm.drivers(data, "wanted", n_jobs=1))


def alarm_among_few_units(rng: np.random.Generator) -> bool:
    """Units with long tails, in kinds of two or three each."""
    unit = rng.integers(0, 40, 1000)
    data = pd.DataFrame({"unit": unit, "kind": rng.choice(list("abcdefghijklmno"), 40)[unit]})
    data["wanted"] = rng.normal(rng.standard_t(4, 40)[unit])
    return len(cm.drivers(data, "wanted", unit="unit", columns=["kind"], n_jobs=1)) > 0


def percent(trial: Callable[[np.random.Generator], Any], times: int) -> float:
    return 100 * float(np.mean(repeated(trial, times)))


def scores(cases: list[tuple[pd.DataFrame, pd.DataFrame, float]]) -> dict[str, float]:
    """Each case has rows to mine, unseen rows, and the black box's gain on those."""
    figures = pd.DataFrame([summary_figures(train, test) | {"box": box} for train, test, box in cases])
    treatments = [best_true(train) for train, _, _ in cases]
    rates = [held_out_rate(rules, test) for rules, (_, test, _) in zip(treatments, cases, strict=True)]
    logs = pd.DataFrame(repeated(partial(causes_found, 5000), LOGS))
    alarms = [partial(raises_alarm, design, "rate", "summary") for design in ("units", "day shocks")]
    return {
        "explained, %": 100 * (figures["summary"] / figures["box"]).mean(),
        "lines": figures["lines"].mean(),
        "causes named, %": logs.drop(columns="other lines").mean(axis=None),
        "hidden pair, %": percent(names_hidden_pair, PLANTINGS),
        "shift beside a wild value, %": percent(names_shift_beside_wild_value, PLANTINGS),
        "false alarms with units or days, %": float(np.mean([percent(each, NULL_TABLES) for each in alarms])),
        "false alarms among few units, %": percent(alarm_among_few_units, 200),
        "top treatment's rate, %": float(np.mean(rates)),
        "planted treatment, %": percent(names_planted_treatment, 3 * PLANTINGS),
        "treatments' conditions": float(np.mean([rules.lengths.sum() for rules in treatments])),
    }


def layers(args: argparse.Namespace) -> None:
    halves = [next(splits(data)) for _, data in binary_tables(args, TUNED[6:])]
    cases = [(train, test, rival_gains(train, test, with_peers=False)["black box"]) for train, test in halves]
    rows = []
    for name, constants in LAYERS.items():
        with patch.multiple(tuning, **constants):
            rows.append({"switched off": name} | scores(cases))
    report("What each layer buys", rows)


def units(args: argparse.Namespace) -> None:
    """These tables have no unit by design, so any that is taken can only cost lines."""
    asked = [(cm.contrast_sets, *each) for each in binary_tables(args, TUNED)]
    asked += [(cm.drivers, *each) for each in numeric_tables(args, NUMBERS_TUNED)]
    rows = []
    for miner, name, data in asked:
        found, plain = miner(data, "wanted"), miner(data, "wanted", unit=None)
        unit = next((note.split(" was taken")[0] for note in found.notes if "as the unit" in note), "")
        rows.append({"table": name, "unit": unit, "lines": len(found), "with unit=None": len(plain)})
    report("Lines of real tables, with the unit that was found and without", rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore", cm.DataWarning)
    parts = {part.__name__: part for part in (layers, units)}
    arguments = options(__doc__, parts)
    for part in arguments.parts:
        parts[part](arguments)
