import tracemalloc
from itertools import combinations

import basket_oracle as oracle
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import contrastmine as cm
from contrastmine.core.runtime.partitions import Parts
from contrastmine.core.runtime.threads import watching
from contrastmine.mining.baskets import bit_counts as tiles
from contrastmine.mining.baskets import counting as basket_counts
from contrastmine.mining.baskets import itemsets, pairs


def counts(baskets, **options):
    found = cm.frequent_itemsets(baskets, **options)
    assert found["itemsets"].is_unique
    size = baskets.shape[0] if hasattr(baskets, "shape") else len(baskets)
    return dict(zip(found["itemsets"], (found["support"] * size).round().astype(int), strict=True))


@pytest.mark.parametrize("seed", range(60))
def test_itemsets_equal_brute_force(seed):
    baskets = oracle.random_baskets(seed)
    options = {
        "min_support": [1, 0.05, 0.2, 7, 0.5][seed % 5],
        "max_length": [None, None, 1, 3][seed % 4],
        "keep": ["all", "closed", "maximal"][seed % 3],
    }
    assert counts(baskets, **options) == oracle.itemsets(baskets, **options)


@pytest.mark.parametrize("seed", range(40))
def test_closed_and_maximal_sets_from_generators_are_the_same(seed, monkeypatch):
    baskets = [["everywhere"] * (seed % 4 == 0) + basket for basket in oracle.random_baskets(seed, 120)]
    options = {"min_support": [1, 4, 20][seed % 3], "keep": ["closed", "maximal"][seed % 5 % 2]}
    expected = cm.frequent_itemsets(baskets, **options)

    def past_the_limit(*args):
        raise pairs.TooManyItemsets

    monkeypatch.setattr(itemsets, "search", past_the_limit)
    assert cm.frequent_itemsets(baskets, **options).equals(expected)


def test_closed_sets_are_found_where_all_sets_are_too_many():
    expected = {tuple(range(40)): 1, tuple(range(30, 50)): 1, tuple(range(30, 40)): 2}
    assert counts([range(40), range(30, 50)], keep="closed") == expected


@pytest.mark.parametrize("seed", range(120))
def test_weighted_itemsets_equal_brute_force(seed):
    baskets, rng = oracle.random_baskets(seed), np.random.default_rng(seed)
    lowest = -5 if seed % 7 == 0 else 0
    options = {
        "item_weights": dict(zip("abcdefghi", (rng.integers(lowest, 20, 9) / 10).tolist(), strict=True)),
        "weighting": ["sum", "mean"][seed % 2],
        "min_support": [0.1, 0.3, 0.6, 1.1, 12][seed % 5],
        "max_length": [None, None, 2, 4][rng.integers(4)],
        "keep": ["all", "closed", "maximal"][seed % 3],
    }
    assert counts(baskets, **options) == oracle.itemsets(baskets, **options)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_sparse_baskets_over_several_tiles(n_jobs, monkeypatch):
    monkeypatch.setattr(tiles, "_WORDS_PER_CALL", 2**12)
    rng = np.random.default_rng(0)
    patterns = [rng.choice(3000, rng.integers(2, 5), replace=False).tolist() for _ in range(900)]
    baskets = [[*patterns[pick % 900], int(extra)] for pick, extra in rng.zipf(1.2, (40_000, 2)) % 3000]
    assert counts(baskets, min_support=3, n_jobs=n_jobs) == oracle.itemsets(baskets, 3)


@pytest.mark.parametrize("seed", range(10))
def test_pairs_proposed_by_uneven_partitions_miss_none(seed):
    rng = np.random.default_rng(seed)
    baskets = [(rng.zipf(1.1, rng.integers(5)) % 500).tolist() for _ in range(2000)]
    parts = Parts([baskets[:1], [], baskets[1:90], baskets[90:]]).map(basket_counts.read_baskets)
    first, second, found = basket_counts.BasketCounter(parts, list(range(500)), 1).pairs(3)
    expected = {pair: count for pair, count in oracle.itemsets(baskets, 3).items() if len(pair) == 2}
    assert dict(zip(zip(first, second, strict=True), found, strict=True)) == expected


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_pairs_over_several_blocks_of_baskets(n_jobs):
    rng = np.random.default_rng(0)
    table = rng.random((100_001, 40)) < rng.random(40) ** 2
    keys, found = pairs.propose_pairs(basket_counts.read_baskets(table), 1, len(table), n_jobs)
    expected = np.triu(table.T.astype(float) @ table, 1).ravel()
    assert np.array_equal(keys, np.flatnonzero(expected)) and np.array_equal(found, expected[keys])


@pytest.mark.parametrize("rarest", [0.001, 0.03, 0.6])
def test_counts_of_given_sets_whether_their_covers_are_sparse_or_dense(rarest):
    rng = np.random.default_rng(0)
    table = rng.random((20_000, 50)) < np.geomspace(rarest, 0.9, 50)
    counter = basket_counts.BasketCounter(basket_counts.basket_parts(table, 1), list(range(50)), 2)
    prefixes = np.sort(rng.integers(20, size=(3, 30), dtype=np.int32), axis=0)
    rows = np.repeat(np.arange(30, dtype=np.int32), rng.choice([0, 2, 50], 30))
    items = rng.integers(50, size=len(rows), dtype=np.int32)
    expected = (table[:, prefixes].all(axis=1)[:, rows] & table[:, items]).sum(axis=0)
    assert expected.any() and (counter.extended(prefixes, rows, items) == expected).all()


@pytest.mark.parametrize("n_jobs", [2, 3, 7])
def test_threads_that_share_out_the_sets(n_jobs):
    table = np.random.default_rng(0).random((700, 60)) < 0.5
    found = cm.frequent_itemsets(table, min_support=80, max_length=3, n_jobs=n_jobs)
    assert len(found) > 20_000 and found.equals(
        cm.frequent_itemsets(table, min_support=80, max_length=3, n_jobs=1)
    )


def test_levels_that_need_several_batches():
    found = counts([range(19), range(17)], min_support=1)
    assert len(found) == 2**19 - 1 and sum(found.values()) == 2**19 + 2**17 - 2
    assert set(combinations(range(19), 3)) <= found.keys()


def test_the_order_depends_on_neither_the_baskets_order_nor_the_threads():
    baskets = oracle.random_baskets(3, 500)
    found = cm.frequent_itemsets(baskets, n_jobs=1)
    assert found.equals(cm.frequent_itemsets([basket[::-1] for basket in baskets[::-1]], n_jobs=4))
    keys = [(len(itemset), -share) for share, itemset in found.to_numpy()]
    assert keys == sorted(keys)


def test_the_threshold_is_inclusive_whatever_floats_do():
    assert 0.28 * 25 > 7
    baskets = [["a", "b"]] * 7 + [[]] * 18
    assert counts(baskets, min_support=0.28)["a", "b"] == 7
    assert counts(baskets, min_support=0.084, item_weights={"a": 0.1, "b": 0.2}) == {("a", "b"): 7}


def test_nothing_frequent_gives_an_empty_frame():
    for options in ({}, {"keep": "maximal"}, {"item_weights": {"a": 0.1, "b": 0.1}}):
        for baskets in ([["a"], ["b"]], [[], []]):
            found = cm.frequent_itemsets(baskets, min_support=0.9, **options)
            assert found.empty and found.columns[:2].tolist() == ["support", "itemsets"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"min_support": 0}, "min_support"),
        ({"min_support": 1.5}, "min_support"),
        ({"min_support": 0.0, "item_weights": {"a": 1, "b": 1}}, "min_support"),
        ({"max_length": 0}, "max_length"),
        ({"keep": "distinct"}, "keep"),
        ({"weighting": "max"}, "weighting"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"item_weights": {"a": 1}}, "no weight for 'b'"),
        ({"item_weights": pd.Series({"a": 1, "b": None})}, "no weight for 'b'"),
        ({"item_weights": {"a": 1, "b": "high"}}, "'b' has 'high'"),
        ({"item_weights": {"a": 1, "b": np.inf}}, "finite"),
        ({"item_weights": pd.Series([1, 2, 3], ["a", "b", "a"])}, "more than one weight"),
        ({"item_weights": [1, 2]}, "dict or a Series"),
    ],
)
def test_bad_arguments_are_named(options, words):
    with pytest.raises((ValueError, TypeError), match=words):
        cm.frequent_itemsets([["a", "b"]], **options)


@pytest.mark.parametrize("length", [40, 6000])
def test_one_long_basket_meets_the_limit(length):
    with pytest.raises(ValueError, match="limit of 10,000,000 itemsets"):
        cm.frequent_itemsets([range(length)])


def test_memory_follows_the_data_and_not_items_times_baskets():
    items = np.arange(400_000) % 20_000
    matrix = sparse.csr_array(
        (np.ones(3 * len(items), bool), (items[:, None] + [0, 1, 2]).ravel(), np.arange(0, 1_200_001, 3))
    )
    tracemalloc.start()
    found = cm.frequent_itemsets(matrix, min_support=20)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found["itemsets"].map(len) == 3).sum() == 20_000
    assert peak < 400_000 * 20_000 / 8 / 10


def test_progress_rises_and_a_watcher_can_stop_the_search():
    shares = []

    def watcher(label, share):
        shares.append(share)
        if len(shares) == 5:
            raise KeyboardInterrupt

    with watching(watcher), pytest.raises(KeyboardInterrupt):
        cm.frequent_itemsets([range(20)])
    assert shares == sorted(shares) and 0 < shares[0] < shares[-1] < 1
