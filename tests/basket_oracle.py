"""Basket mining by brute force, straight from the definitions."""

import math
from collections import Counter
from fractions import Fraction
from itertools import combinations

import numpy as np
from scipy import stats


def random_baskets(seed, size=None):
    """Baskets of up to nine letters, in which some letters follow others closely."""
    rng = np.random.default_rng(seed)
    size, width = size or int(rng.integers(1, 160)), int(rng.integers(2, 10))
    held = rng.random((size, width)) < rng.uniform(0.05, 0.8, width)
    for column in range(1, width):
        if rng.random() < 0.6:
            source = held[:, rng.integers(column, size=rng.integers(1, 3))].all(axis=1)
            held[:, column] = source ^ (rng.random(size) < rng.choice([0, 0.03, 0.2]))
    letters = rng.permutation(list("abcdefghi"))[:width]
    return [letters[row].tolist() for row in held]


def covers(baskets):
    """Every itemset that occurs, the empty one too, with the positions of its baskets."""
    found = {}
    for position, basket in enumerate(baskets):
        for length in range(len(set(basket)) + 1):
            for itemset in combinations(sorted(set(basket)), length):
                found.setdefault(itemset, set()).add(position)
    return found


def itemsets(baskets, min_support, max_length=None, item_weights=None, weighting="sum", keep="all"):
    """The count of each itemset that reaches the threshold."""

    def weight(itemset):
        if item_weights is None:
            return 1
        total = sum(Fraction(str(item_weights[item])) for item in itemset)
        return total / len(itemset) if weighting == "mean" else total

    least = Fraction(str(min_support)) * (1 if isinstance(min_support, int) else len(baskets))
    large = {
        itemset: len(cover)
        for itemset, cover in covers(baskets).items()
        if 0 < len(itemset) <= (max_length or math.inf) and weight(itemset) * len(cover) >= least
    }
    return {
        itemset: count
        for itemset, count in large.items()
        if keep == "all"
        or not any(
            set(itemset) < set(other) and (keep == "maximal" or large[other] == count) for other in large
        )
    }


def against_size(baskets, antecedent, item, wider=()):
    """The hits that size alone gives a rule among the baskets with `wider`, and its p-value. Sizes are under 17."""
    baskets = [set(basket) for basket in baskets if set(wider) <= set(basket)]
    expected, draws = 0, []
    for size in {len(basket) for basket in baskets if len(basket) > len(antecedent)}:
        own, alike, smaller = (
            [
                item in basket
                for basket in baskets
                if len(basket) == wanted and (set(antecedent) <= basket) == holds
            ]
            for wanted, holds in [(size, True), (size, False), (size - 1, False)]
        )
        odds = Fraction(size - len(antecedent), size - len(antecedent) + 1)
        alike_hits = len(alike) * odds * sum(alike) / (odds * sum(alike) + alike.count(False) or 1)
        chance = (sum(own + smaller) + alike_hits) / (len(own + alike + smaller) or 1)
        if size == len(antecedent) + 1 and all(own) and not alike + smaller:
            chance = Fraction(sum(item in basket for basket in baskets), len(baskets))
        expected += chance * len(own)
        draws += [(hit, chance) for hit in own if 0 < chance < 1]
    if not draws:
        return expected, 1.0
    hits, mean = map(sum, zip(*draws, strict=True))
    return expected, stats.binom.sf(hits - 1, len(draws), float(mean / len(draws)))


def rules(
    baskets, min_support, min_confidence, max_length, alpha, keep, consequent=None, strict=False, **weights
):
    """The listed `(antecedent, consequent)` pairs in order, each with those folded under it."""
    cover, size = covers(baskets), len(baskets)
    items = len(itemsets(baskets, 1 if weights else min_support, 1))

    def level(length):
        lengths = range(2, min(max_length or items, items) + 1)
        possible = math.comb(items, length) * (1 if length == 2 else length)
        possible = possible if consequent is None else math.comb(items - 1, length - 1)
        return alpha * 2.0**-length / sum(2.0**-each for each in lengths) / possible

    def beats(rows, wider, buyers, level):
        table = len(rows & buyers), len(wider), len(wider & buyers), len(rows)
        return stats.hypergeom.sf(table[0] - 1, *table[1:]) <= level

    def confidence(rows, buyers):
        return Fraction(len(rows & buyers), len(rows))

    supported = [
        (tuple(other for other in itemset if other != item), item, hits)
        for itemset, hits in itemsets(baskets, min_support, max_length, **weights).items()
        for item in itemset
        if len(itemset) > 1 and consequent in (None, item)
    ]

    def stands_out(antecedent, item, hits):
        """Whether size explains neither the rule, nor what any one item adds to it."""
        tests = [((), alpha and level(len(antecedent) + 1))]
        if len(antecedent) > 1:
            tests += [
                (part, alpha and alpha / len(supported))
                for part in combinations(antecedent, len(antecedent) - 1)
            ]
        found = [(*against_size(baskets, antecedent, item, wider), most) for wider, most in tests]
        return all(hits > expected and p_value <= (most or 1) for expected, p_value, most in found)

    of_length, ranked = Counter(len(antecedent) for antecedent, *_ in supported), []
    for antecedent, item, hits in sorted(supported, key=lambda rule: len(rule[0])):
        rows, buyers, length = cover[antecedent], cover[item,], len(antecedent) + 1
        rivals = [rule[:2] for rule in supported] if strict else [rule[-2:] for rule in ranked]
        shorter = [cover[part] for part, same in rivals if same == item and set(part) < set(antecedent)]
        significant = alpha is None or beats(rows, cover[()], buyers, level(length))
        productive = all(
            confidence(rows, buyers) > confidence(wider, buyers) for wider in [cover[()], *shorter]
        ) and (
            alpha is None
            or all(beats(rows, wider, buyers, alpha / of_length[length - 1]) for wider in shorter)
        )
        if (
            confidence(rows, buyers) >= Fraction(str(min_confidence))
            and significant
            and (productive or keep == "all")
            and (not strict or stands_out(antecedent, item, hits))
        ):
            ranked.append((-confidence(rows, buyers) / len(buyers), length, -hits, antecedent, item))

    def correlated(one, other):
        excess = len(one & other) * size - len(one) * len(other)
        spreads = len(one) * (size - len(one)) * len(other) * (size - len(other))
        return excess > 0 and 100 * excess**2 >= 49 * spreads

    listed = {}
    for *_, antecedent, item in sorted(ranked):
        leaders = (
            rule for rule in listed if rule[1] == item and correlated(cover[rule[0]], cover[antecedent])
        )
        if keep == "distinct" and (leader := next(leaders, None)):
            listed[leader].append((antecedent, item))
        else:
            listed[antecedent, item] = []
    return listed
