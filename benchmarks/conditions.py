"""Finding and applying conditions on words, tags and calendar parts, at a usual size and at ten times that."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import best_time, options, report, wanted

import contrastmine as cm
from contrastmine.core.rules.calendar import PART_SIZES, part_codes
from contrastmine.core.survey.table import read_table
from contrastmine.core.survey.vocabulary import vocabularies

SIZES = {"30,000 rows": 30_000, "300,000 rows": 300_000, "3,000,000 rows": 3_000_000}


def log(rows: int) -> pd.DataFrame:
    """No two messages are alike: each has a number of its own and eight words out of 5,000, by Zipf's law."""
    rng = np.random.default_rng(0)
    words = np.array(
        ["".join(letters) for letters in rng.choice(list("abcdefghijklmnop"), (5000, 6))], object
    )
    shares = 1 / np.arange(1, len(words) + 1)
    picks = words[rng.choice(len(words), (rows, 8), p=shares / shares.sum())].tolist()
    return pd.DataFrame(
        {
            "message": [f"{' '.join(row)} {number}" for number, row in enumerate(picks)],
            "tags": [";".join(row[: 1 + number % 4]) for number, row in enumerate(picks)],
            "at": pd.to_datetime(rng.integers(17 * 10**8, 18 * 10**8, rows), unit="s", utc=True).tz_convert(
                "CET"
            ),
            "failed": rng.integers(0, 2, rows),
        }
    )


def calls(data: pd.DataFrame) -> Iterator[tuple[str, Callable[[], Any]]]:
    for name in ("message", "tags"):
        table = read_table(data, "failed", columns=[name])
        count = partial(vocabularies, table, len(data) // 1000)
        yield f"{name}: read the column", partial(read_table, data, "failed", columns=[name])
        yield f"{name}: count its vocabulary", count
        vocabulary = count()[0]
        yield f"{name}: find all of that in each cell", partial(vocabulary.held, table.columns[0])
        yield f"{name}: mask of one rule", partial(cm.Rule(vocabulary.conditions[:1]).mask, data)
    [dates] = read_table(data, "failed", columns=["at"]).columns
    yield "hour, weekday and month of zoned dates", lambda: [part_codes(dates, part) for part in PART_SIZES]


if __name__ == "__main__":
    args = options(__doc__)
    seconds: dict[str, dict[str, Any]] = {}
    for size, rows in SIZES.items():
        if wanted(args, size):
            for name, call in calls(log(rows)):
                seconds.setdefault(name, {"call": name})[size] = best_time(call)[0]
    report("Conditions, in seconds", list(seconds.values()))
