"""The miners written the slow and obvious way: every rule is tried, on boolean masks."""

import math
from itertools import combinations, product

import numpy as np
import pandas as pd
from scipy import stats

from contrastmine import Rule
from contrastmine.core.reading.columns import read_column
from contrastmine.core.rules.conditions import Levels, Missing, Range


def random_table(seed, rows=240, groups=2):
    """Levels, numbers and missing cells, with a label that depends on a few of them."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "colour": rng.choice(["red", "green", "blue", None], rows, p=[0.4, 0.3, 0.2, 0.1]),
            "size": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(0, 4, rows)),
            "flag": rng.random(rows) < 0.5,
            "age": rng.integers(1, 5, rows),
        }
    )
    data["twin"] = data["flag"] ^ (rng.random(rows) < 0.05)
    pulls = [
        (data["colour"] == "red") & data["flag"],
        data["size"].isin([1, 2]),
        (data["age"] > 2) ^ data["flag"],
    ]
    pull = sum(weight * each for weight, each in zip(rng.uniform(0, 4, 3), pulls, strict=True)) + rng.normal(
        size=rows
    )
    return data.assign(label=pd.qcut(pull, groups, labels=False))


def conditions_of(series):
    """For a column of a few whole numbers or levels, what `bins="auto"` must offer, in order."""
    name, reading, values = (
        series.name,
        read_column(series).reading,
        sorted(series.dropna().unique().tolist()),
    )
    if reading.has_levels or len(values) <= 2:
        conditions = [Levels(name, (value,), reading=reading) for value in values]
    else:
        cuts = [int(value) for value in values[1:]]
        ends = [pair for cut in cuts for pair in [(None, cut), (cut, None)]] + list(combinations(cuts, 2))
        conditions = [Range(name, *pair, reading=reading) for pair in ends]
    return conditions + [Missing(name, reading=reading)] * bool(series.isna().any())


class Space:
    """All the rules of a table. A rule is a tuple of conditions."""

    def __init__(self, data, max_length, least=1):
        self.rows = len(data)
        offered = [conditions_of(data[name]) for name in data.columns.drop("label")]
        # Ties go to the earlier column, with the columns of thresholds last, fewest first.
        offered.sort(key=lambda column: sum(isinstance(each, Range) for each in column))
        self.masks = {each: each.mask(data) for column in offered for each in column}
        self.columns = [
            [c for c in column if isinstance(c, Range) or self.masks[c].sum() >= least] for column in offered
        ]
        self.conditions = [each for column in self.columns for each in column]
        self.by_length = {
            length: [rule for columns in combinations(self.columns, length) for rule in product(*columns)]
            for length in range(1, max_length + 1)
        }
        self.rules = [rule for rules in self.by_length.values() for rule in rules]

    def mask(self, rule):
        return np.logical_and.reduce([np.ones(self.rows, bool), *(self.masks[each] for each in rule)])

    def layered(self, alpha, length):
        return alpha / len(self.by_length) / max(len(self.by_length[each]) for each in range(1, length + 1))

    def ranked(self, rules, score, larger_first, strength=lambda rule: 0):
        def key(rule):
            rows = self.mask(rule).sum()
            return (
                -round(score(rule), 11),
                len(rule),
                -round(strength(rule), 6),
                -rows if larger_first else rows,
                [*map(self.conditions.index, rule)],
            )

        return sorted(rules, key=key)


def chi_square(inside, whole):
    """Pearson's statistic, the likelihood ratio, and the least expected count."""
    table = np.array([inside, whole - inside], float)[:, whole > 0]
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    if expected.min() == 0:
        return 0, 0, 0
    seen = table > 0
    ratio = 2 * (table[seen] * np.log(table[seen] / expected[seen])).sum()
    return ((table - expected) ** 2 / expected).sum(), ratio, expected.min()


def guarded_passes(inside, whole, level):
    pearson, ratio, least = chi_square(inside, whole)
    if stats.chi2.sf(pearson if least < 5 else min(pearson, ratio), len(whole) - 1) > level:
        return False
    if least >= 5:
        return True
    outside = whole - inside
    tables = [[[a, inside.sum() - a], [b, outside.sum() - b]] for a, b in zip(inside, outside, strict=True)]
    return (
        min(stats.fisher_exact(table).pvalue for table in tables) * (len(whole) if len(whole) > 2 else 1)
        <= level
    )


def proportional_fit(cells):
    """Iterative proportional fitting to all the margins that leave out one axis."""
    fit = np.ones_like(cells, float)
    for _ in range(300):
        for axis in range(cells.ndim):
            fit *= cells.sum(axis, keepdims=True) / np.maximum(fit.sum(axis, keepdims=True), 1e-300)
    return fit


def stucco_levels(space, counts, sizes, alpha, min_deviation):
    """The paper's schedule, by its own breadth-first search."""
    levels, candidates = {0: alpha}, [(each,) for each in space.masks]
    for length in space.by_length:
        levels[length] = min(alpha / (2**length * max(len(candidates), 1)), levels[length - 1])
        cutoff, survivors = stats.chi2.isf(levels[length], len(sizes) - 1), []
        for rule in candidates:
            corners = (counts(rule) * np.array(kept) for kept in product((0, 1), repeat=len(sizes)))
            if (
                (counts(rule) / sizes).max() >= min_deviation - 1e-12
                and counts(rule).sum() * sizes.min() >= 3 * sizes.sum()
                and max(chi_square(corner, sizes)[0] for corner in corners) >= cutoff
            ):
                survivors.append(rule)
        names = list(dict.fromkeys(each.column for each in space.masks))
        candidates = [
            (*rule, each)
            for rule in survivors
            for each in space.masks
            if names.index(each.column) > names.index(rule[-1].column)
        ]
    return levels


def contrast_sets(data, keep, alpha=0.05, min_deviation=0.05, max_length=3, correction="layered"):
    labels = data["label"].to_numpy()
    sizes = np.bincount(labels)
    space = Space(data, max_length, math.ceil(min_deviation * sizes.min() - 1e-9))

    def counts(rule):
        return np.bincount(labels[space.mask(rule)], minlength=len(sizes))

    def deviation(rule):
        return np.ptp(counts(rule) / sizes)

    levels = alpha and {length: space.layered(alpha, length) for length in space.by_length}
    if correction == "stucco":
        levels = stucco_levels(space, counts, sizes, alpha, min_deviation)

    def significant(rule):
        if correction == "layered":
            return guarded_passes(counts(rule), sizes, levels[len(rule)])
        pearson, _, least = chi_square(counts(rule), sizes)
        return least >= 3 and stats.chi2.sf(pearson, len(sizes) - 1) <= levels[len(rule)]

    def surprising(rule):
        cells = np.zeros((len(sizes), *[2] * len(rule)))
        np.add.at(cells, (labels, *(space.masks[each].astype(int) for each in rule)), 1)
        fit, matches, seen = (
            np.array([proportional_fit(each) for each in cells]),
            (slice(None), *[1] * len(rule)),
            cells > 0,
        )
        ratio = 2 * (cells[seen] * np.log(cells[seen] / fit[seen])).sum()
        large = (abs(cells - fit)[matches] / sizes).max() >= min_deviation - 1e-10
        return large and (not alpha or stats.chi2.sf(ratio, len(sizes)) <= levels[len(rule)])

    rules = [rule for rule in space.rules if deviation(rule) >= min_deviation - 1e-12]
    rules = space.ranked(
        [rule for rule in rules if not alpha or significant(rule)],
        deviation,
        larger_first=False,
        strength=lambda rule: chi_square(counts(rule), sizes)[0] * (len(sizes) > 2),
    )
    if keep == "surprising":
        rules = sorted((rule for rule in rules if len(rule) == 1 or surprising(rule)), key=len)
    return [Rule(rule) for rule in rules]


def treatments(data, worths, counted, measure, alpha=None, min_support=0.1, max_length=3):
    """`worths` scores each row, and `counted` marks those that give support. Testing needs two outcomes."""
    least = math.ceil(min_support * counted.sum() - 1e-9)
    space = Space(data, max_length, least)

    def score(rule):
        matched = worths[space.mask(rule)]
        return (
            matched.mean() / worths.mean() - 1
            if measure == "lift"
            else (matched - worths.mean()).sum() / len(worths)
        )

    def significant(rule):
        inside = space.mask(rule)
        p_value = stats.hypergeom.sf(counted[inside].sum() - 1, len(data), counted.sum(), inside.sum())
        return p_value <= space.layered(alpha, len(rule))

    rules = [rule for rule in space.rules if counted[space.mask(rule)].sum() >= least and score(rule) > 1e-10]
    rules = [rule for rule in rules if not alpha or significant(rule)]
    return [Rule(rule) for rule in space.ranked(rules, score, larger_first=True)]
