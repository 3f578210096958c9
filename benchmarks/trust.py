"""Can the miners be believed? False alarms on shuffled labels, planted rules, and held-out quality."""

import argparse
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import options, report, wanted
from questions import WANTED, binary_tables

import contrastmine as cm
from contrastmine.core.runtime.threads import in_threads, watching

SHUFFLES = 200
PLANTINGS = 50

Miner = Callable[[pd.DataFrame], cm.RuleSet]
MINERS: dict[str, Miner] = {
    **{
        name: partial(cm.contrast_sets, group="label", correction=name, n_jobs=1)
        for name in ("layered", "stucco", "permutation")
    },
    "treatments": partial(cm.treatments, target="label", best=1, cv=None, n_jobs=1),
}


def repeated(trial: Callable[[np.random.Generator], Any], times: int, first_seed: int = 0) -> list[Any]:
    def quietly(seed: int) -> Any:
        with watching(lambda label, share: None):
            return trial(np.random.default_rng(seed))

    return in_threads(quietly, range(first_seed, first_seed + times), n_jobs=-1)


def null_tables() -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    adult = cm.datasets.load_adult()
    rich, people = (adult.pop("income") == ">50K").to_numpy(int), adult.sample(frac=1, random_state=0)
    yield "large", adult, rich
    yield "300 rows", people[:300], rich[:300]
    yield "2% group", people[:5000], (np.arange(5000) < 100).astype(int)
    yield "5 groups", people[:5000], np.repeat(range(5), [2000, 1500, 800, 500, 200])


def false_alarms(args: argparse.Namespace, miners: dict[str, Miner]) -> None:
    rows = []
    for name, people, labels in null_tables():
        if not wanted(args, name):
            continue
        rows.append({"table": f"{name} (Adult, {len(people):,} rows)"})
        for miner_name, miner in miners.items():
            # Each permutation call is a hundred searches, so it gets fewer columns.
            narrow = (
                ["hours-per-week", "workclass", "race", "sex"]
                if miner_name == "permutation"
                else people.columns
            )

            def alarm(
                rng: np.random.Generator,
                miner: Miner = miner,
                data: Any = people[narrow],
                labels: Any = labels,
            ) -> bool:
                return len(miner(data.assign(label=rng.permutation(labels)))) > 0

            rows[-1][miner_name] = sum(repeated(alarm, SHUFFLES))
    report(f"Shuffles out of {SHUFFLES} in which anything is reported", rows)


def planted_table(rng: np.random.Generator, rows: int, length: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Noise, in which the label is 1 for 80% of the rows that match a rule and for 10% of the others."""
    data = pd.DataFrame({f"level{i}": rng.choice(list("abc"), rows) for i in range(8)})
    data["flag"], data["size"], data["age"] = (
        rng.random(rows) < 0.5,
        rng.random(rows),
        rng.integers(20, 30, rows),
    )
    matches = np.logical_and.reduce([data["level3"] == "a", data["size"] >= 0.5, data["flag"]][:length])
    return data.assign(label=(rng.random(rows) < np.where(matches, 0.8, 0.1)).astype(int)), matches


def planted(args: argparse.Namespace, miners: dict[str, Miner]) -> None:
    rows = []
    for size, length in [(500, 2), (2000, 2), (1000, 3), (4000, 3)]:
        rows.append({"rows": size, "conditions": length})
        for name, miner in miners.items():

            def comes_first(
                rng: np.random.Generator, miner: Miner = miner, size: int = size, length: int = length
            ) -> bool:
                data, matches = planted_table(rng, size, length)
                rules = miner(data)
                same_columns = len(rules) > 0 and set(rules[0].columns) == set(
                    ["level3", "size", "flag"][:length]
                )
                return same_columns and np.corrcoef(rules[0].mask(data), matches)[0, 1] >= 0.7

            rows[-1][name] = sum(repeated(comes_first, PLANTINGS))
    report(f"Tables out of {PLANTINGS} in which the planted rule comes first", rows)


def held_out_rate(rules: cm.RuleSet, test: pd.DataFrame) -> float:
    """The share of wanted rows under the top rule; the base rate if there is no rule, or it matches nothing."""
    matches = rules[0].mask(test) if len(rules) else np.zeros(len(test), bool)
    return 100 * float(test["wanted"][matches].mean() if matches.any() else test["wanted"].mean())


def one_split(data: pd.DataFrame, rng: np.random.Generator) -> dict[str, float]:
    shuffled = data.sample(frac=1, random_state=rng)
    train, test = shuffled[::2], shuffled[1::2]
    find = partial(cm.treatments, train, "wanted", best=True, cv=None, top=1, n_jobs=1)
    five_bins, default = find(bins=5, keep="all", alpha=None, search="exact"), find()
    return {
        "base rate": 100 * test["wanted"].mean(),
        "five bins": held_out_rate(five_bins, test),
        "default": held_out_rate(default, test),
        "empty": 100.0 * (len(default) == 0),
    }


def quality(args: argparse.Namespace) -> None:
    rows = []
    for name, data in binary_tables(args, [name for name in WANTED if name != "flights"]):
        # One split of a small table says little.
        splits = pd.DataFrame(repeated(partial(one_split, data), 40 if len(data) < 10_000 else 10))
        gains = splits["default"] - splits["five bins"]
        rows.append({"table": name, "rows": len(data), "splits": len(splits)} | splits.mean().to_dict())
        rows[-1] |= {"gain": gains.mean(), "standard error": gains.sem()}
    gains = pd.Series([row["gain"] for row in rows])
    rows += [{"table": "mean", "gain": gains.mean()}, {"table": "median", "gain": gains.median()}]
    report("Held-out rate of the top treatment, in percent, over half splits", rows)


if __name__ == "__main__":
    args = options(__doc__, ["shuffled", "planted", "permutation", "quality"])
    quick = {name: miner for name, miner in MINERS.items() if name != "permutation"}
    if "shuffled" in args.parts:
        false_alarms(args, quick)
    if "planted" in args.parts:
        planted(args, quick)
    if "permutation" in args.parts:
        false_alarms(args, {"permutation": MINERS["permutation"]})
        planted(args, {"permutation": MINERS["permutation"]})
    if "quality" in args.parts:
        quality(args)
