"""Contrast sets and treatments beside pyfim and pysubgroup."""

import argparse
import contextlib
import io
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from common import back_to_back, best_time, options, report
from questions import as_categories, binary_tables, binned, pysubgroup_task

import contrastmine as cm

TABLES = ["adult", "flights", "spambase", "ames_housing"]


def check_against_pyfim(rules: cm.RuleSet, names: list[str], by_group: list[Any], sizes: list[int]) -> None:
    """Both ways. A rule with over 1% support in a group is an itemset there, with the same count; and each
    itemset whose supports differ by over 1% is a rule, unless its test fails.
    """
    items = np.array([128 * names.index(each.column) + each.levels[0] for each in rules.conditions])
    ours = {
        frozenset(items[members[members >= 0]].tolist()): counts
        for members, counts in zip(rules.members, rules.tallies.tolist(), strict=True)
    }
    theirs = [{frozenset(itemset): count for itemset, count in itemsets} for itemsets in by_group]
    for group, counts in enumerate(theirs):
        assert all(
            counts[rule] == own[group] for rule, own in ours.items() if 100 * own[group] > sizes[group]
        )
    # pyfim gives no count below 1% of a group, so the other way is checked where it gives both.
    others = list((theirs[0].keys() & theirs[1].keys()) - ours.keys())
    counts, wholes = (
        np.array([[each[rule] for each in theirs] for rule in others], np.int32),
        np.array([sizes], np.int32),
    )
    adjusted = (
        rules.question.tested(counts, wholes)[1] * np.array(rules.question.factors)[list(map(len, others))]
    )
    assert ((np.ptp(counts / wholes, axis=1) < 0.01) | (adjusted > 0.05)).all()


def fastest_pyfim(groups: list[Any]) -> tuple[float, Any, str]:
    """The time, itemsets and name of pyfim's fastest algorithm, run once for each group."""
    import fim

    runs = (
        (
            *best_time(lambda miner=miner: [miner(group, supp=1, zmax=3) for group in groups], 5, 1.5),
            miner.__name__,
        )
        for miner in (fim.eclat, fim.fpgrowth, fim.apriori)
    )
    return min(runs, key=lambda run: run[0])


def against_pyfim(args: argparse.Namespace) -> None:
    rows = []
    for name, data in binary_tables(args, TABLES):
        codes = binned(data)
        names = list(codes.columns.drop("wanted"))
        items = codes[names].to_numpy(int) + 128 * np.arange(len(names))
        groups = [items[codes["wanted"] == group].tolist() for group in (False, True)]
        seconds, itemsets, fastest = fastest_pyfim(groups)
        ours, rules = best_time(
            partial(cm.contrast_sets, as_categories(codes), "wanted", keep="all", top=None), 15
        )
        check_against_pyfim(rules, names, itemsets, [len(group) for group in groups])
        rows.append(
            {
                "table": name,
                "rules": len(rules),
                "contrastmine, s": ours,
                "pyfim, s": seconds,
                "its algorithm": fastest,
            }
            | {
                "ratio": seconds / ours,
                "with to_frame ratio": seconds / (ours + best_time(rules.to_frame)[0]),
            }
        )
    report('All contrast sets to length 3 (keep="all", top=None)', rows)


def pysubgroup_time(
    codes: pd.DataFrame, searches: list[Any], *task: Any
) -> tuple[float, list[float], Callable[[], Any]]:
    """The time of the fastest of `searches`, its scores, and a call that repeats it."""

    def search(kind: Any) -> Any:
        with (
            contextlib.redirect_stdout(io.StringIO()),
            np.errstate(invalid="ignore"),
        ):  # It prints, and warns.
            return kind().execute(pysubgroup_task(codes, *task))

    calls = [partial(search, kind) for kind in searches]
    seconds, result, call = min(((*best_time(call, 5, 1.0), call) for call in calls), key=lambda run: run[0])
    return seconds, [quality for quality, *_ in result.results], call


def chi_square(args: argparse.Namespace) -> None:
    import pysubgroup as ps

    rows = []
    for name, data in binary_tables(args, TABLES):
        codes = binned(data)
        # It has no bound for chi-square, so it tries every rule; length 3 would take hours on the wide tables.
        seconds, best, _ = pysubgroup_time(codes, [ps.SimpleDFS], ps.ChiSquaredQF(), 2, 10)
        find = partial(cm.contrast_sets, as_categories(codes), "wanted", keep="all", top=None, max_length=2)
        ours, rules = best_time(find, 15)
        assert np.allclose(rules.to_frame()["chi2"].nlargest(10), best)
        rows.append(
            {"table": name, "contrastmine, s": ours, "pysubgroup, s": seconds, "ratio": seconds / ours}
        )
    report("Chi-square search to length 2", rows)


def wracc(args: argparse.Namespace) -> None:
    import pysubgroup as ps

    rows = []
    for name, data in binary_tables(args, TABLES):
        codes = binned(data)
        settings = {"measure": "wracc", "keep": "all", "alpha": None, "cv": None, "min_support": 1}
        find = partial(cm.treatments, as_categories(codes), "wanted", best=True, **settings)
        forms = codes, as_categories(codes).astype({"wanted": bool})
        runs = (pysubgroup_time(form, [ps.Apriori, ps.DFS], ps.WRAccQF(), 4, 10) for form in forms)
        (theirs_cold, best, peer), (cold, rules) = min(runs, key=lambda run: run[0]), best_time(find, 30)
        assert rules.exact and np.allclose(rules.to_frame()["score"], best)
        ours, theirs = back_to_back(find), min(back_to_back(peer), theirs_cold)
        rows.append(
            {
                "table": name,
                "contrastmine, ms": 1000 * ours,
                "pysubgroup, ms": 1000 * theirs,
                "ratio": theirs / ours,
            }
            | {"contrastmine from cold caches, ms": 1000 * cold, "cold ratio": theirs_cold / cold}
        )
    report("Top 10 treatments by WRAcc to length 4", rows)


if __name__ == "__main__":
    parts = {
        "pyfim": against_pyfim,
        "chi-square": chi_square,
        "wracc": wracc,
    }
    args = options(__doc__, parts)
    for part in args.parts:
        parts[part](args)
