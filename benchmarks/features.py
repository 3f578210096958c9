"""The wait and the memory of each feature, on a small table, a usual one and ten times that.

The table "generated" has 1,000, 100,000 and 1,000,000 rows. With --data, a hundredth, a tenth and all of flights.csv.gz
are timed too. The memory is the most that Python, NumPy and Numba hold for the call at any one time.
"""

import argparse
import io
import tracemalloc
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import best_time, options, report, table, wanted

import contrastmine as cm

PLAIN = ["amount", "count", "kind", "place", "source", "wanted"]


def _picks(rng: np.random.Generator, rows: int, prefix: str, kinds: int, most: int) -> list[list[str]]:
    """For each row, from one to `most` names, of which a few are common and most are rare."""
    letters = str.maketrans("0123456789", "abcdefghij")
    names = np.array([f"{prefix}{number}".translate(letters) for number in range(kinds)], object)
    picked = names[(kinds * rng.random((rows, most)) ** 3).astype(int)].tolist()
    return [row[:length] for row, length in zip(picked, rng.integers(1, most + 1, rows), strict=True)]


@cache
def generated(rows: int) -> pd.DataFrame:
    """Support tickets, ten to a customer. The outcome depends on a kind, an amount, a tag, a word and the customer."""
    rng = np.random.default_rng(0)
    who, items, words = (
        rng.integers(0, rows // 10, rows),
        *(_picks(rng, rows, *each) for each in [("tag", 300, 6), ("word", 5000, 16)]),
    )
    data = pd.DataFrame(
        {
            "amount": rng.lognormal(4, 1, rows).round(2),
            "count": rng.poisson(4, rows),
            "kind": rng.choice(["billing", "login", "delivery", "other"], rows),
            "place": np.char.add("region ", (who % 20).astype(str)),
            "source": rng.choice(["mail", "phone", "chat"], rows),
            "items": items,
            "tags": map(";".join, items),
            "text": map(" ".join, words),
            "customer_id": who,
            "weight": rng.lognormal(0, 0.5, rows),
            "later": rng.random(rows) < 0.5,
        }
    )
    risk = (data["kind"] == "login") + 1.0 * (data["amount"] > 100) + rng.normal(0, 0.5, rows // 10)[who]
    risk += [
        1.5 * ("tagb" in tags) + 1.5 * ("wordb" in text) for tags, text in zip(items, words, strict=True)
    ]
    moved = data["later"] & (data["source"] == "chat") & (data["count"] >= 5)
    data = data.assign(
        wanted=rng.logistic(size=rows) < risk - 2, metric=rng.gamma(2, 5, rows) + 3 * risk + 6 * moved
    )
    days = rng.integers(0, 180, rows) + 180 * data["later"]
    return data.assign(when=pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D"))


def flights(raw: pd.DataFrame) -> pd.DataFrame:
    """The flights in the same columns. Lists, tags and text are put together from their labels."""
    raw = raw.dropna(subset=["arr_delay", "tailnum"])
    labels = raw[["carrier", "origin", "dest", "tailnum"]].to_numpy().tolist()
    names = {
        "distance": "amount",
        "sched_dep_time": "count",
        "carrier": "kind",
        "dest": "place",
        "origin": "source",
    }
    return raw.rename(columns=names | {"tailnum": "customer_id", "arr_delay": "metric"}).assign(
        items=labels,
        tags=list(map(";".join, labels)),
        text=["{} flight from {} to {} with plane {}".format(*each) for each in labels],
        weight=raw["air_time"],
        later=raw["month"] > 6,
        when=pd.to_datetime(raw[["year", "month", "day"]]),
        wanted=raw["arr_delay"] > 15,
    )


Call = Callable[[], Any]


def contrast(data: pd.DataFrame, *more: str, **settings: Any) -> Call:
    return partial(cm.contrast_sets, data[[*PLAIN, *more]], "wanted", **settings)


def changes(data: pd.DataFrame, *more: str, **settings: Any) -> Call:
    return partial(cm.changes, data[[*PLAIN[:-1], "metric", "later", *more]], "metric", "later", **settings)


def drivers(data: pd.DataFrame) -> Call:
    return partial(cm.drivers, data[[*PLAIN[:-1], "metric"]], "metric")


def timeline(data: pd.DataFrame) -> Call:
    return partial(cm.changes, data[[*PLAIN[:-1], "metric", "when"]], "metric", "when")


def recommend(data: pd.DataFrame) -> Call:
    """The first call on a set of rules, which files them, and 99 more."""
    baskets = data["items"].tolist()
    rules = cm.association_rules(baskets, min_support=3, min_confidence=0, alpha=None, keep="all")
    return lambda: list(map(rules[:].recommend, baskets[:100]))


def page(search: Any) -> Call:
    return partial(cm.report, search(), search.args[0])


def explorer(search: Any) -> Call:
    rules = search()
    return lambda: cm.explore(search.args[0], rules=rules).close()


def picture(search: Any) -> Call:
    rules = search()

    def draw() -> None:
        cm.plot(rules).figure.savefig(io.BytesIO())
        plt.close()

    return draw


FEATURES: dict[str, Callable[[pd.DataFrame], Call]] = {
    "plain": contrast,
    "lists": lambda data: contrast(data, "items"),
    "tags": lambda data: contrast(data, "tags"),
    "text": lambda data: contrast(data, "text"),
    "unit": lambda data: contrast(data, "customer_id", unit="customer_id"),
    "weights": lambda data: contrast(data, "weight", weights="weight"),
    "changes": changes,
    "changes_by_unit": lambda data: changes(data, "customer_id", unit="customer_id"),
    "drivers": drivers,
    "timeline": timeline,
    "breakdown": lambda data: partial(drivers(data)().breakdown, data, "place"),
    "predict": lambda data: partial(drivers(data)().predict, data),
    "recommend": recommend,
    "report": lambda data: page(contrast(data, "tags", "text")),
    "report_of_changes": lambda data: page(changes(data)),
    "report_of_drivers": lambda data: page(drivers(data)),
    "report_of_timeline": lambda data: page(timeline(data)),
    "explorer_of_drivers": lambda data: explorer(drivers(data)),
    "explorer_of_timeline": lambda data: explorer(timeline(data)),
    "plot_of_drivers": lambda data: picture(drivers(data)),
    "plot_of_timeline": lambda data: picture(timeline(data)),
    "report_of_baskets": lambda data: page(partial(cm.association_rules, data["items"].tolist(), alpha=None)),
}


def tables(args: argparse.Namespace) -> Iterator[tuple[str, list[pd.DataFrame]]]:
    if wanted(args, "generated"):
        yield "generated", [generated(rows) for rows in (1000, 100_000, 1_000_000)]
    if (raw := table(args, "flights")) is not None:
        yield "flights", [flights(raw.iloc[::step]) for step in (100, 10, 1)]


def peak_megabytes(call: Call) -> float:
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measured(feature: str, sizes: list[pd.DataFrame]) -> dict[str, Any]:
    calls = [FEATURES[feature](data) for data in sizes]
    small, usual, large = (best_time(call, repeats=3, patience=2)[0] for call in calls)
    memory, large_memory = map(peak_megabytes, calls[1:])
    times = {"small, s": small, "usual, s": usual, "ten times, s": large, "growth": large / usual}
    return {"feature": feature, **times, "usual, MB": memory, "ten times, MB": large_memory}


if __name__ == "__main__":
    arguments = options(__doc__, FEATURES)
    for name, sizes in tables(arguments):
        title = f"{name}: {', '.join(f'{len(data):,}' for data in sizes)} rows"
        report(title, [measured(feature, sizes) for feature in arguments.parts])
