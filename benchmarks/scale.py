"""Long tables: time and memory from 1 to 10 million rows in memory, and 100 million on Dask."""

import argparse
import tempfile
import time
import tracemalloc
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import options, report

import contrastmine as cm

PLANTED = "level3 == 'b' and number7 >= 50"
MINERS = {
    "contrast_sets": lambda data: cm.contrast_sets(data, "crashed"),
    "treatments": lambda data: cm.treatments(data, "crashed", best=True, cv=None),
}


def telemetry(rows: int, seed: int = 0) -> pd.DataFrame:
    """30 columns of noise, 10 numeric and 20 of five levels, in which one rule raises the crash rate."""
    rng = np.random.default_rng(seed)
    columns: dict[str, Any] = {
        f"level{i}": pd.Categorical.from_codes(rng.integers(0, 5, rows, np.int8), list("abcde"))
        for i in range(20)
    }
    columns |= {f"number{i}": (100 * rng.random(rows)).round(3) for i in range(10)}
    data = pd.DataFrame(columns, copy=False)
    risky = (data["level3"] == "b") & (data["number7"] >= 50)
    return data.assign(crashed=rng.random(rows) < np.where(risky, 0.5, 0.05))


def timed(miner: str, data: Any) -> tuple[float, cm.RuleSet]:
    start = time.perf_counter()
    rules = MINERS[miner](data)
    assert {"level3", "number7"} == set(rules[0].columns) and (
        miner == "treatments" or str(rules[0]) == PLANTED
    )
    return time.perf_counter() - start, rules


def in_memory(args: argparse.Namespace) -> None:
    rows = []
    for miner in MINERS:
        timed(miner, telemetry(50_000))
        for length in (1_000_000, 10_000_000):
            data = telemetry(length)
            seconds, rules = timed(miner, data)
            tracemalloc.start()
            timed(miner, data)
            extra = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
            sizes = {"table, MB": data.memory_usage(deep=True).sum() / 1e6, "extra memory, MB": extra / 1e6}
            rows.append({"call": miner, "rows": length, "seconds": seconds, "exact": rules.exact} | sizes)
    report("In memory, 30 columns", rows)


def write_part(folder: str, part: int) -> None:
    telemetry(1_000_000, part).to_parquet(Path(folder) / f"{part:03}.parquet")


def on_dask(args: argparse.Namespace, millions: int = 100) -> None:
    import dask.dataframe as dd
    from dask.distributed import Client

    timed("contrast_sets", telemetry(50_000))
    local_seconds, _ = timed("contrast_sets", telemetry(10_000_000))
    cluster = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "4GB", "dashboard_address": None}
    with tempfile.TemporaryDirectory() as folder, Client(**cluster) as client:
        client.gather(client.map(write_part, [folder] * millions, range(millions)))
        seconds, rules = timed("contrast_sets", dd.read_parquet(folder))
    assert sum(rules.question.classes.sizes) == millions * 1_000_000
    rows = [
        {"where": "in memory", "rows": 10_000_000, "seconds": local_seconds, "ns a row": local_seconds * 100},
        {
            "where": "Dask",
            "rows": millions * 10**6,
            "seconds": seconds,
            "ns a row": seconds * 1000 / millions,
        },
    ]
    report("contrast_sets from Parquet, on two workers of 4 GB", rows)


if __name__ == "__main__":
    parts = {"memory": in_memory, "dask": on_dask}
    args = options(__doc__, parts)
    for part in args.parts:
        parts[part](args)
