"""What each of the runtime's shortcuts buys: the same call with that one alone switched off.

Each is timed in a new process with an empty cache. Times are of the processor, on one thread.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from common import report

PROGRAM = """
import time, timeit, numpy as np, contrastmine as cm
from contrastmine.core.runtime import cpython, item_codes, jit
adult, weather = cm.datasets.load_adult(), cm.datasets.load_weather()
X, y = adult.drop(columns="income"), adult["income"]
{setup}
def call(): return {call}
print(min(timeit.repeat(call, timer=time.process_time, number=1, repeat={runs})))
"""
SPARSE = "baskets = (np.random.default_rng(0).zipf(1.2, (100_000, 10)) % 10_000).astype(str).tolist()"
DENSE = (
    "baskets = [np.flatnonzero(row).tolist() for row in np.random.default_rng(0).random((3000, 18)) < 0.95]"
)
ITEMSETS = "cm.frequent_itemsets(baskets, min_support={}, max_length=None, n_jobs=1)"


class Shortcut(NamedTuple):
    off: str
    call: str
    runs: int = 1  # More than one leaves out compiling.
    setup: str = ""


SHORTCUTS = {
    "callees get no machine code": Shortcut(
        "del jit._Shortcuts._numba_type_", "cm.DecisionTreeClassifier().fit(X, y).predict(X)"
    ),
    "a head start in plain Python": Shortcut(
        "jit.head_start.end()", 'cm.DecisionTreeClassifier().fit(weather.iloc[:, :-1], weather["play"])'
    ),
    "a kernel numbers the items": Shortcut(
        "item_codes.is_plain = lambda objects: True", ITEMSETS.format(0.01), 5, SPARSE
    ),
    "a kernel makes the tuples": Shortcut(
        "cpython.is_plain = lambda objects: True", ITEMSETS.format(0.3), 5, DENSE
    ),
}


def seconds(shortcut: Shortcut, off: str) -> float:
    program = PROGRAM.format(setup=f"{shortcut.setup}\n{off}", call=shortcut.call, runs=shortcut.runs)
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(Path(__file__).parent.parent)}
        return float(subprocess.check_output([sys.executable, "-c", program], env=environment))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="ignored, since only bundled and generated tables are used")
    parser.parse_args()
    rows = []
    for name, shortcut in SHORTCUTS.items():
        on, off = seconds(shortcut, ""), seconds(shortcut, shortcut.off)
        rows.append({"shortcut": name, "with it, s": on, "without, s": off, "ratio": off / on})
    report("What the runtime's shortcuts buy", rows)
