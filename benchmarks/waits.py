"""The default calls that people wait for, beside another checkout of this package (--against)."""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import contrastmine as cm

DEGREES = {"groups": ["Doctorate", "Bachelors"], "exclude": ["education-num"]}
CALLS: dict[str, list[tuple[str, str, dict[str, Any]]]] = {
    "contrast_sets": [
        ("adult", "income", {}),
        ("adult", "education", DEGREES),
        ("telco_churn", "Churn", {}),
        ("flights", "origin", {}),
        ("letter", "class", {}),
        ("5,000,000 rows", "y", {}),
        ("50,000 columns", "y", {}),
    ],
    "treatments": [
        ("adult", "income", {"best": ">50K"}),
        ("flights", "arr_delay", {"best": "low"}),
        ("segment", "class", {"best": "window"}),
        ("spambase", "class", {"best": "spam"}),
        ("waveform", "class", {"best": 1}),
        ("ames_housing", "SalePrice", {"best": "high"}),
    ],
}


def table(name: str, folder: Path) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    if name == "50,000 columns":
        data = pd.DataFrame(rng.normal(size=(200, 50_000))).add_prefix("x")
        return data.assign(y=data["x7"] + rng.normal(size=200) > 0)
    if name == "5,000,000 rows":
        levels = {
            f"c{i}": pd.Categorical.from_codes(rng.integers(0, 5, 5_000_000, np.int8), list("abcde"))
            for i in range(20)
        }
        data = pd.DataFrame(levels | {f"x{i}": (100 * rng.random(5_000_000)).round(3) for i in range(10)})
        return data.assign(
            y=rng.random(len(data)) < np.where((data["c3"] == "b") & (data["x7"] >= 50), 0.5, 0.05)
        )
    return pd.read_csv(folder / f"{name}.csv.gz")


def time_one(miner: str, index: int, folder: Path) -> None:
    """In a process of its own, after a small call that loads the kernels."""
    warnings.simplefilter("ignore")
    name, column, settings = CALLS[miner][index]
    data, call = table(name, folder), partial(getattr(cm, miner), **settings)
    call(
        data.sample(min(len(data), 20_000), random_state=0)[[*data.columns.drop(column)[:14], column]], column
    )
    times = list[float]()
    while len(times) < 3 and sum(times) < 4:
        start = time.perf_counter()
        call(data, column)
        times.append(time.perf_counter() - start)
    print(json.dumps([min(times), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024]))


def timed(checkout: Path, miner: str, index: int, folder: Path) -> list[float]:
    command = [sys.executable, __file__, "--data", str(folder), "--one", miner, str(index)]
    return json.loads(subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(checkout)}))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, required=True, help="a folder of the tables, such as flights.csv.gz"
    )
    parser.add_argument("--against", type=Path, help="a checkout of another version")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.one:
        time_one(args.one[0], int(args.one[1]), args.data)
        sys.exit()
    from common import report

    for miner, calls in CALLS.items():
        rows = []
        for index, (name, column, _) in enumerate(calls):
            seconds, peak = timed(Path(__file__).parent.parent, miner, index, args.data)
            rows.append({"table": name, "column": column, "seconds": seconds, "peak MB": peak})
            if args.against:
                seconds, peak = timed(args.against, miner, index, args.data)
                rows[-1] |= {
                    "its seconds": seconds,
                    "its peak MB": peak,
                    "ratio": seconds / rows[-1]["seconds"],
                }
        report(f"The default {miner}", rows)
