"""How good the default list of association rules is: mined from half of the baskets, judged on the other half.

The folder may hold groceries.txt.gz and the FIMI files retail.dat.gz and T10I4D100K.dat.gz. The table "shop" is
generated. The default list was designed on groceries and T10I4D100K; retail and the shop were set aside.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from common import baskets_in, options, report, wanted

import contrastmine as cm

Baskets = list[list[Any]]
SET_ASIDE = ("retail", "shop")
SEEDS = range(100, 110)


def shop(size: int = 30_000, items: int = 1500, seed: int = 0) -> Baskets:
    """Trips of uneven length, with items by popularity. A third of them also buy part of one of 120 recipes."""
    rng = np.random.default_rng(seed)
    popularity, liking = 1 / np.arange(3, items + 3), 1 / np.arange(8, 128)
    recipes = [rng.choice(items, rng.integers(2, 5), replace=False) for _ in liking]
    lengths = 1 + rng.negative_binomial(2, 0.3, size)
    trips = np.split(rng.choice(items, lengths.sum(), p=popularity / popularity.sum()), lengths.cumsum()[:-1])
    for trip, pick in enumerate(rng.choice(len(liking), size // 3, p=liking / liking.sum())):
        trips[trip] = np.append(trips[trip], recipes[pick][rng.random(len(recipes[pick])) < 0.6])
    return [np.unique(trip).tolist() for trip in trips]


def tables(args: argparse.Namespace) -> Iterator[tuple[dict[str, Any], Baskets]]:
    """The first cells of each table's row in a report, and its baskets."""
    for name in ("groceries", "T10I4D100K", "retail"):
        if baskets := baskets_in(args, name):
            yield {"table": name, "set aside": name in SET_ASIDE}, baskets
    if wanted(args, "shop"):
        yield {"table": "shop", "set aside": True}, shop()


def halves(baskets: Baskets, seed: int) -> tuple[Baskets, Baskets]:
    order = np.random.default_rng(seed).permutation(len(baskets))
    return [baskets[at] for at in order[::2]], [baskets[at] for at in order[1::2]]


def holding(args: argparse.Namespace) -> None:
    """A rule holds if, on the other half, both Fisher's test and that by size give it a p-value under 0.05."""
    rows = []
    for row, baskets in tables(args):
        runs = []
        for seed in SEEDS:
            mined, other = halves(baskets, seed)
            rules = cm.association_rules(mined)
            there = rules[:20].evaluate(other).to_frame()
            runs.append(
                {
                    "rules": len(rules),
                    "of the first 20, % that hold": 100 * (there["p_value"] < 0.05).mean(),
                    "median same-size lift": rules[:20].to_frame()["same_size_lift"].median(),
                    "on the other half": there["same_size_lift"].median(),
                }
            )
        row["splits where 90% hold"] = sum(int(run["of the first 20, % that hold"] >= 90) for run in runs)
        rows.append(
            row | {name: f"{each.mean():.1f} ({each.min():.1f})" for name, each in pd.DataFrame(runs).items()}
        )
    report(f"The default list: mean (least) over {len(SEEDS)} splits", rows)


def independent(baskets: Baskets, rng: np.random.Generator) -> pd.DataFrame:
    """Order lines in which each item is as common as before, and in baskets drawn at random."""
    counts = Counter(chain.from_iterable(baskets)).values()
    orders = [rng.choice(len(baskets), count, replace=False) for count in counts]
    lines = pd.DataFrame(
        {"order": np.concatenate(orders), "item": np.repeat(np.arange(len(counts)), list(counts))}
    )
    # Baskets that are left empty still count: without them, the items would no longer be independent.
    return pd.concat([lines, pd.DataFrame({"order": np.arange(len(baskets)), "item": np.nan})])


def shuffled(baskets: Baskets, rng: np.random.Generator) -> pd.DataFrame:
    """Order lines with the items shuffled between them, so that large orders stay large."""
    orders = np.repeat(np.arange(len(baskets)), [len(basket) for basket in baskets])
    return pd.DataFrame({"order": orders, "item": rng.permutation(list(chain.from_iterable(baskets)))})


def false_alarms(args: argparse.Namespace, runs: int = 200) -> None:
    """How often unrelated items give a rule. The first 10,000 baskets of each table are used."""
    rows = []
    for row, baskets in tables(args):
        for deal in (independent, shuffled):
            rng = np.random.default_rng(0)
            tries = (deal(baskets[:10_000], rng) for _ in range(runs))
            found = (cm.association_rules(lines, basket="order", item="item") for lines in tries)
            row[deal.__name__] = sum(len(rules) > 0 for rules in found)
        rows.append(row)
    report(f"Runs of {runs} with a rule", rows)


def recommending(args: argparse.Namespace, trials: int = 4000) -> None:
    """One item of a held-out basket is hidden. How often is it among five that are recommended for the rest?"""
    rows = []
    for row, baskets in tables(args):
        (mined, other), rng = halves(baskets, SEEDS[0]), np.random.default_rng(0)
        rules = cm.association_rules(mined)
        popular = [item for item, _ in Counter(chain.from_iterable(mined)).most_common(200)]
        hits = []
        for basket in [basket for basket in other if len(basket) > 1][:trials]:
            hidden, *seen = rng.permutation(basket).tolist()
            by_popularity = [item for item in popular if item not in seen][:5]
            hits.append([hidden in rules.recommend(seen)["item"].tolist(), hidden in by_popularity])
        ours, theirs = 100 * np.array(hits, float).T
        error = np.std(ours - theirs) / np.sqrt(len(hits))
        gain = f"{np.mean(ours - theirs):.1f} ± {1.96 * error:.1f}"
        rows.append(
            row
            | {
                "baskets": len(hits),
                "recommend, %": ours.mean(),
                "most popular, %": theirs.mean(),
                "gain": gain,
            }
        )
    report("A hidden item among five recommendations", rows)


PARTS = {"holding": holding, "false_alarms": false_alarms, "recommending": recommending}

if __name__ == "__main__":
    arguments = options(__doc__, PARTS)
    for part in arguments.parts:
        PARTS[part](arguments)
