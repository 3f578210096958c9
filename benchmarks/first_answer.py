"""The first answer after an install: a new process with an empty cache, and then with a full one.

Times are of the processor, on all threads, and include the imports.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from common import report

ROOT = Path(__file__).parent.parent
PROGRAM = """
import time, contrastmine as cm
from contrastmine.datasets import *
def predictions(model, table, target):
    X = table.drop(columns=target)
    return model.fit(X, table[target]).predict(X)
repr({call})
print(time.process_time())
"""
TEXTBOOK = {
    "weather, contrast sets": 'cm.contrast_sets(load_weather(), "play")',
    "weather, treatments": 'cm.treatments(load_weather(), "play", best="yes", alpha=None)',
    "five baskets, rules": 'cm.association_rules(load_baskets(), alpha=None, keep="all")',
    "weather, tree": 'predictions(cm.DecisionTreeClassifier(), load_weather(), "play")',
    "ten points, AdaBoost": 'predictions(cm.AdaBoostClassifier(n_estimators=3), load_ten_points(), "y")',
}
REAL = {
    "adult, contrast sets": 'cm.contrast_sets(load_adult(), "income")',
    "adult, rules": "cm.association_rules(load_adult().select_dtypes(exclude='number').astype(str).values.tolist())",
    "adult, tree": 'predictions(cm.DecisionTreeClassifier(), load_adult(), "income")',
    "adult, forest": 'predictions(cm.RandomForestClassifier(10), load_adult(), "income")',
    "adult, AdaBoost": 'predictions(cm.AdaBoostClassifier(), load_adult(), "income")',
}


def first_and_later(call: str, package: Path) -> tuple[float, float]:
    """The seconds that the package in the folder `package` takes, with an empty cache and again after that."""
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(package.resolve())}
        command = [sys.executable, "-c", PROGRAM.format(call=call)]
        first, later = (
            float(subprocess.run(command, cwd=cache, env=environment, check=True, capture_output=True).stdout)
            for _ in range(2)
        )
    return first, later


def compare(title: str, calls: dict[str, str], other: Path | None) -> None:
    rows = []
    for name, call in calls.items():
        first, later = first_and_later(call, ROOT)
        rows.append({"import, then": name, "first run, s": first, "later runs, s": later})
        if other:
            its_first, its_later = first_and_later(call, other)
            rows[-1] |= {
                "its first, s": its_first,
                "its later, s": its_later,
                "first ratio": its_first / first,
            }
    report(title, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", type=Path, help="a checkout of another release, to time side by side")
    parser.add_argument("--data", help="ignored, since only bundled tables are used")
    other = parser.parse_args().against
    compare("The first answer on a textbook table", TEXTBOOK, other)
    compare("The first answer on a real table", REAL, other)
