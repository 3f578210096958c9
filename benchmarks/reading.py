"""Reading, summarising and screening: the cost of a column and of a row, and how often the unit is found."""

import time
from collections.abc import Callable, Hashable

import numpy as np
import pandas as pd
from common import options

from contrastmine.core.survey.screening import surveyed
from contrastmine.core.survey.table import read_table, survey_table

RUNS = 100


def survey_time(data: pd.DataFrame) -> float:
    """Seconds of one core."""
    start = time.process_time()
    surveyed(read_table(data, "y", unit="auto"))
    return time.process_time() - start


def wide() -> None:
    rng, shape = np.random.default_rng(0), (200, 50_000)
    kinds: dict[str, Callable[[], np.ndarray]] = {
        "floats": lambda: rng.normal(size=shape),
        "whole numbers": lambda: rng.poisson(50, shape),
        "three words": lambda: np.array(["AA", "AB", "BB"], object)[rng.integers(0, 3, shape)],
    }
    for kind, cells in kinds.items():
        data = pd.concat(
            [pd.DataFrame(cells()).add_prefix("g"), pd.Series(rng.random(200) < 0.5, name="y")], axis=1
        )
        print(f"200 rows by 50,000 columns of {kind}: {survey_time(data):.2f} s")


def long() -> None:
    rng, rows = np.random.default_rng(0), 5_000_000
    data = pd.DataFrame(
        {
            "id": np.arange(rows),
            "fine": rng.normal(size=rows),
            "price": rng.normal(size=rows).round(2),
            "age": rng.integers(0, 90, rows),
            "views": rng.integers(0, 10**6, rows),
            "level": pd.Categorical.from_codes(rng.integers(0, 5, rows), list("abcde")),
            "word": pd.Series(list("abcde")).take(rng.integers(0, 5, rows)).array,
            "flag": rng.random(rows) < 0.5,
            "y": rng.random(rows) < 0.3,
        }
    )
    print(f"5 million rows by 9 mixed columns: {survey_time(data):.2f} s")


def panel(seed: int, people: int, likeness: float, name: str) -> pd.DataFrame:
    """People with uneven numbers of rows. The label's latent score owes `likeness` of its variance to the person."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(people), 1 + rng.geometric(0.1, people))
    latent = likeness**0.5 * rng.normal(size=people)[who] + (1 - likeness) ** 0.5 * rng.normal(size=len(who))
    return pd.DataFrame({name: who, "height": rng.normal(170, 9, people)[who], "y": latent > 0})


def one_bad_device(seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    device = rng.integers(0, 3000, 60_000)
    failed = rng.random(60_000) < np.where(device == 0, 0.8, 0.05)
    return pd.DataFrame({"device_id": device, "slot": device % 3, "y": failed})


def unit_of(data: pd.DataFrame) -> Hashable:
    return survey_table(read_table(data, "y", unit="auto"), seek=True).unit


def units() -> None:
    for name, likeness in [("who", 1.0), ("user_id", 1.0), ("user_id", 0.3), ("user_id", 0.05)]:
        for people in (50, 500, 5000):
            tables = (panel(seed, people, likeness, name) for seed in range(RUNS))
            found = sum(unit_of(data) == name for data in tables)
            print(f"{people:,} units named {name!r}, likeness {likeness}: found in {found} of {RUNS}")
    left = sum(unit_of(one_bad_device(seed)) is None for seed in range(RUNS))
    print(f"One bad device among 3,000: left to the search in {left} of {RUNS}")


PARTS = {"wide": wide, "long": long, "units": units}

if __name__ == "__main__":
    arguments = options(__doc__, PARTS)
    survey_time(pd.DataFrame({"x": ["a", "b"], "y": [0, 1]}))
    for part in arguments.parts:
        PARTS[part]()
