"""What does each layer of the summary buy? Each is switched off in turn, on tables that were tuned with."""

import argparse
import math
import warnings
from functools import partial
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import options, report
from explained import NUMBERS_TUNED, TUNED, rival_gains, splits, summary_figures
from questions import binary_tables, numeric_tables
from random_tables import raises_alarm
from summary import causes_found
from trust import held_out_rate, repeated

import contrastmine as cm
from contrastmine.core.runtime import tuning

# The constants that switch a layer off.
LAYERS: dict[str, dict[str, float]] = {
    "nothing": {"LEADERS": tuning.LEADERS},
    "finding units and days": {"HARMFUL": math.inf},
    "the beam": {"BEAM_WIDTH": 1},
    "the complete search of pairs and triples": {"PAIRS_WORK": 0, "TRIPLES_WORK": 0},
    "a condition must be worthwhile": {"WORTHWHILE": 0},
    "the discount for a column that is significant alone": {"PROVEN_SHARE": 1},
    "moving cuts off round numbers": {"CUT_LEEWAY": math.inf},
    "marking treatments down": {"CAUTION": 0},
}
LOGS, NULL_TABLES = 8, 10


def scores(cases: list[tuple[pd.DataFrame, pd.DataFrame, float]]) -> dict[str, float]:
    """Each case has rows to mine, unseen rows, and the black box's gain on those."""
    figures = pd.DataFrame([summary_figures(train, test) | {"box": box} for train, test, box in cases])
    rates = [
        held_out_rate(cm.treatments(train, "wanted", best=True, cv=None, top=1), test)
        for train, test, _ in cases
    ]
    logs = pd.DataFrame(repeated(partial(causes_found, 5000), LOGS))
    alarms = [
        repeated(partial(raises_alarm, design, "rate", "summary"), NULL_TABLES)
        for design in ("units", "day shocks")
    ]
    return {
        "explained, %": 100 * (figures["summary"] / figures["box"]).mean(),
        "lines": figures["lines"].mean(),
        "top treatment, %": float(np.mean(rates)),
        "causes named, %": logs.drop(columns="other lines").mean(axis=None),
        "other lines in a log": logs["other lines"].mean(),
        "false alarms, %": 100 * float(np.mean(alarms)),
    }


def layers(args: argparse.Namespace) -> None:
    halves = [next(splits(data)) for _, data in binary_tables(args, TUNED[:8])]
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
