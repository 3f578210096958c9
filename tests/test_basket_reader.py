import copy
import gc
import sys
import weakref
from itertools import groupby

import numba
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from basket_oracle import random_baskets
from scipy import sparse

import contrastmine as cm
from contrastmine.core.reading.baskets import read_baskets
from contrastmine.core.runtime import item_codes as words
from contrastmine.core.runtime.partitions import Parts
from contrastmine.mining.baskets.counting import BasketCounter, take_census

BASKETS = [*random_baskets(3, 120), [], []]
ITEMS = sorted({item for basket in BASKETS for item in basket})
TABLE = pd.DataFrame([[item in basket for item in ITEMS] for basket in BASKETS], columns=ITEMS)
OPTIONS = {"min_support": 2, "alpha": None, "keep": "all", "min_confidence": 0.1}

LINES = [(order, item) for order, basket in enumerate(BASKETS) for item in basket or [None]]


def refilled():
    buffer = []
    for basket in BASKETS:
        buffer[:] = basket
        yield buffer


FORMS = {
    "tuples": lambda: tuple(map(tuple, BASKETS)),
    "sets": lambda: list(map(set, BASKETS)),
    "arrays": lambda: [np.array(basket) for basket in BASKETS],
    "generators": lambda: (iter(basket) for basket in BASKETS),
    "itertools.groupby": lambda: (
        (item for _, item in group) for _, group in groupby(LINES, lambda line: line[0])
    ),
    "one list, refilled": refilled,
    "padding as text": lambda: [[*basket, *map(str, (np.nan, None, pd.NA))] for basket in BASKETS],
    "spreadsheet errors": lambda: [[*basket, "#N/A"] for basket in BASKETS],
    "coded padding": lambda: TABLE.assign(nan=True),
    "bytes": lambda: [[item.encode() for item in basket] for basket in BASKETS],
    "mapping": lambda: dict(enumerate(BASKETS)),
    "repeated items": lambda: [basket + basket[::-1] for basket in BASKETS],
    "padded text": lambda: [
        [" " * (row % 2) + item for item in basket] + [""] for row, basket in enumerate(BASKETS)
    ],
    "missing items": lambda: [[*basket, None, np.nan, pd.NA] for basket in BASKETS],
    "missing baskets": lambda: pd.Series([basket or np.nan for basket in BASKETS]),
    "rows of names": lambda: np.array([basket + [None] * (9 - len(basket)) for basket in BASKETS]),
    "series": lambda: pd.Series(BASKETS, index=[7] * len(BASKETS)),
    "column of lists": lambda: pd.DataFrame({"items": BASKETS}),
    "arrow-backed series": lambda: pd.Series(BASKETS, dtype=pd.ArrowDtype(pa.list_(pa.string()))),
    "arrow array": lambda: pa.array([["zz"], *([*basket, None] if basket else None for basket in BASKETS)])[
        1:
    ],
    "arrow chunks": lambda: pa.chunked_array([BASKETS[:50], BASKETS[50:]]),
    "arrow column": lambda: pa.table({"items": BASKETS}),
    "polars series": lambda: pl.Series(BASKETS),
    "polars categories": lambda: pl.Series(BASKETS, dtype=pl.List(pl.Categorical)),
    "polars column": lambda: pl.DataFrame({"items": BASKETS}),
    "booleans": lambda: TABLE,
    "booleans by row": lambda: pd.DataFrame(np.ascontiguousarray(TABLE), columns=ITEMS, copy=False),
    "integers": lambda: TABLE.astype(int),
    "pivot with gaps": lambda: TABLE.astype(float).where(TABLE),
    "nullable": lambda: TABLE.astype("boolean").where(TABLE),
    "objects": lambda: TABLE.astype(object).where(TABLE),
    "text": lambda: TABLE.astype(str),
    "categories": lambda: TABLE.astype(int).astype("category"),
    "mixed dtypes": lambda: TABLE.astype({ITEMS[0]: "int8", ITEMS[1]: "bool[pyarrow]"}),
    "sparse columns": lambda: TABLE.astype(pd.SparseDtype(bool, False)),
    "sparse columns filled with 1": lambda: TABLE.astype(int).astype(pd.SparseDtype(int, 1)),
    "polars table": lambda: pl.from_pandas(TABLE),
    "arrow table": lambda: pa.Table.from_pandas(TABLE),
}


@pytest.fixture(scope="module")
def rules():
    return cm.association_rules(BASKETS, **OPTIONS)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_is_mined_and_matched_alike(form, rules):
    make = FORMS[form]
    pd.testing.assert_frame_equal(cm.frequent_itemsets(make()), cm.frequent_itemsets(BASKETS))
    assert cm.association_rules(make(), **OPTIONS) == rules
    assert (rules.evaluate(make()).tallies == rules.tallies).all()
    expected = [[set(rule.columns) <= set(basket) for rule in rules[:9]] for basket in BASKETS]
    assert rules[:9].transform(make()).to_numpy().tolist() == expected
    assert rules[0].mask(make()).tolist() == [row[0] for row in expected]


def doubled_entries(matrix):
    rows, columns = np.tile(matrix.nonzero(), 2)
    return sparse.coo_array((np.ones(len(rows)), (rows, columns)), matrix.shape)


def stored_zeros(matrix):
    stored = sparse.csc_array(np.ones(matrix.shape))
    stored.data[:] = matrix.ravel("F")
    return stored


@pytest.mark.parametrize(
    "make",
    [
        np.asarray,
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.lil_array,
        sparse.dok_array,
        sparse.bsr_array,
        doubled_entries,
        stored_zeros,
    ],
)
def test_the_items_of_a_matrix_are_its_column_numbers(make):
    numbered = [[ITEMS.index(item) for item in basket] for basket in BASKETS]
    expected, matrix = cm.association_rules(numbered, **OPTIONS), make(TABLE.to_numpy())
    assert cm.association_rules(matrix, **OPTIONS) == expected
    assert expected[:9].transform(matrix).equals(expected[:9].transform(numbered))
    with pytest.raises(ValueError, match="no column"):
        expected.evaluate(make(TABLE.to_numpy()[:, :2]))


@pytest.mark.parametrize("by_row", [False, True])
def test_a_table_of_several_slabs(by_row):
    matrix = sparse.random_array((270_000, 70), density=0.002, random_state=0, format="csr") > 0
    table = pd.DataFrame(matrix.toarray(order="C" if by_row else "F"), copy=False)
    assert cm.frequent_itemsets(table, min_support=2).equals(cm.frequent_itemsets(matrix, min_support=2))


@pytest.mark.parametrize("seed", range(6))
def test_the_fast_numbering_of_text_agrees_with_a_dictionary(seed):
    rng = np.random.default_rng(seed)
    letters = ["a", "b", "\x01", "é", "우", "\x7f", "\0"][: 2 + seed]
    vocabulary = [
        "".join(letters[at] for at in rng.integers(len(letters), size=rng.integers(26))) for _ in range(300)
    ]
    vocabulary += [word[:length] for word in vocabulary[:30] for length in range(len(word))]
    baskets = [
        [vocabulary[at] for at in rng.integers(len(vocabulary), size=rng.integers(9))] for _ in range(600)
    ]
    baskets += baskets[:50] + [
        ["".join(list(word)) for word in basket] for basket in baskets
    ]  # Equal copies.
    items, codes, _ = words.number_quickly(baskets)
    expected_items, expected_codes, _ = words.number_objects(baskets)
    assert items == expected_items and (codes == expected_codes).all()


def test_long_texts_that_share_a_key_are_kept_apart(monkeypatch):
    monkeypatch.setattr(words, "SCRAMBLE", np.uint64(0))  # Then a key is only the last whole word.
    monkeypatch.setattr(words, "_number_items", numba.njit(words._number_items.py_func))
    texts = ["one word the same", "two word the same", "two word the samE", "two word the sam", " the sam"]
    items, codes, _ = words.number_quickly([texts, [each[:3] + each[3:] for each in texts]])
    assert items == texts and codes.tolist() == [0, 1, 2, 3, 4] * 2


@pytest.mark.parametrize("usual", ["tea", 7])
@pytest.mark.parametrize("odd", [[None], [2.5], ["\ud800", 2**70], {"jam"}])
def test_an_odd_basket_far_down_is_left_to_the_dictionary(usual, odd):
    assert words.number_quickly([[usual]] * 2000) and words.number_quickly([[usual]] * 2000 + [odd]) is None


def test_the_table_of_words_grows():
    names = [f"product {number}" for number in range(70_000)]
    items, codes, _ = words.number_quickly([names, names[::-1]])
    assert items == names and codes.tolist() == [*range(70_000), *range(69_999, -1, -1)]


@pytest.mark.parametrize("kind", [list, tuple])
def test_the_fast_numbering_of_integers_agrees_with_a_dictionary(kind):
    baskets = [kind(basket) for basket in ([], [-1, 0, 2**63 - 1], [-(2**63), -1], range(-300, 300))]
    for fast, plain in zip(words.number_quickly(baskets), words.number_objects(baskets), strict=True):
        assert list(fast) == list(plain)


def test_text_longer_than_one_call_of_the_kernel():
    baskets = [[letter * 300_000, "tea"] for letter in "abc" * 25]
    items, codes, _ = words.number_quickly(baskets)
    assert items == words.number_objects(baskets)[0] and codes.tolist() == [0, 1, 2, 1, 3, 1] * 25


def test_no_reference_is_leaked_or_lost():
    class Product:
        pass

    for items in (
        [Product(), Product(), Product()],
        [f"item {number}" for number in range(3)],
        [10**10, 10**11, 10**12],
    ):
        baskets = [items, tuple(items), items[:2]]
        before = [sys.getrefcount(each) for each in (*items, *baskets)]
        found = cm.frequent_itemsets(baskets)
        references = sys.getrefcount(found["itemsets"].to_numpy()[6])
        assert len(found) == 7 and references == 2
        found = cm.association_rules(baskets, alpha=None, keep="all").to_frame()
        references = sys.getrefcount(found["antecedent"].to_numpy()[0])
        assert len(found) == 9 and references == 2
        del found
        gc.collect()
        assert [sys.getrefcount(each) for each in (*items, *baskets)] == before


def test_a_cycle_through_an_itemset_is_collected():
    class Product:
        pass

    product = Product()
    product.pair = cm.frequent_itemsets([[product, "tea"]])["itemsets"][2]
    alive = weakref.ref(product)
    del product
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(
    "items",
    [
        ["a\0b", "a"],
        ["\ud800", "b"],
        [1, 2**70],
        [1, 2.5],
        [3, "x"],
        ["x", frozenset("y")],
        [("size", 3), ("size", 4)],
        [pd.Timestamp("2024-01-01"), pd.Timestamp("2024-01-02")],
        ["<b>$5", "우유"],
    ],
)
def test_any_hashable_value_is_an_item(items):
    found = cm.frequent_itemsets([items, items[::-1], items[:1]])
    assert [(set(itemset), round(3 * share)) for share, itemset in found.to_numpy()] == [
        ({items[0]}, 3),
        ({items[1]}, 2),
        (set(items), 2),
    ]


def test_numbers_padded_with_nan_are_whole_again():
    found = cm.frequent_itemsets([[10.0, 20.0], [10.0, np.nan]])
    assert repr(found["itemsets"].tolist()) == "[(10,), (20,), (10, 20)]"


@pytest.mark.parametrize(
    "baskets", [[["Milk"], ["milk"]], pd.DataFrame({"caf\xe9": [1, 0], "cafe\u0301": [0, 1]})]
)
def test_items_that_look_alike_stay_apart_with_a_warning(baskets):
    with pytest.warns(cm.DataWarning, match="differ only"):
        assert len(cm.frequent_itemsets(baskets)) == 2


@pytest.mark.parametrize(
    "spellings", [["caf\xe9", "cafe\u0301", "caf\xe9 ".encode()], ["7", 7, 7.0], ["2.5", 2.5]]
)
def test_the_spellings_of_an_item_are_one_item(spellings):
    baskets = [[spelling, "tea"] for spelling in spellings[::-1]]
    assert cm.frequent_itemsets(baskets, min_support=1.0)["itemsets"].iloc[-1] == (spellings[0], "tea")
    parts = Parts([[basket] for basket in baskets]).map(read_baskets)
    assert take_census(parts).items == [spellings[0], "tea"]
    assert BasketCounter(parts, [spellings[0]], 1).singles == take_census(parts).counts[0] == len(baskets)
    for spelling in spellings:
        weights = {spelling: 1, "tea": 1}
        rules = cm.association_rules(baskets, consequent=spelling, item_weights=weights, **OPTIONS)
        assert rules.evaluate([[spelling, "tea"]]).tallies.tolist() == [[1, 1, 1]]
        assert rules.evaluate(pd.DataFrame({spelling: [1], "tea": [1]})).tallies.tolist() == [[1, 1, 1]]


def test_different_texts_stay_different_items():
    assert len(cm.frequent_itemsets([[7], ["07"], ["4.1"], ["4.10"], ["NA"], ["none"]])) == 6


def broken(kind, **parts):
    matrix = kind(np.array([[1, 1], [1, 1]]))
    for name, values in parts.items():
        setattr(matrix, name, np.array(values, object if kind is sparse.lil_array else None))
    return matrix


@pytest.mark.parametrize(
    "matrix",
    [
        *(
            broken(kind, **parts)
            for kind in (sparse.csr_matrix, sparse.csc_array)
            for parts in [
                {"indices": [0, 1, 0, -1]},
                {"indices": [0, 1, 0, 2]},
                {"indices": [0, 1, 0, 2**32]},
                {"indices": [0, 1, 0, 0.5]},
                {"indices": [0, 1]},
                {"data": [1]},
                {"indptr": [0, 9, 4]},
                {"indptr": [0, 9, 0]},
                {"indptr": [0, 2, 9]},
                {"indptr": [1, 2, 4]},
                {"indptr": [0, 4]},
            ]
        ),
        broken(sparse.coo_array, row=[0, 0, 1, 10**6]),
        broken(sparse.coo_array, col=[0, -5, 1, 1]),
        broken(sparse.coo_array, data=[1]),
        broken(sparse.bsr_array, indices=[7]),
        broken(sparse.dia_array, offsets=[0]),
        broken(sparse.lil_array, rows=[[0, 1], [0]]),
        broken(sparse.lil_array, rows=[[0, 1], [9]], data=[[1, 1], [1]]),
    ],
)
def test_a_malformed_sparse_matrix_is_refused(matrix, rules):
    for call in (cm.frequent_itemsets, rules.evaluate, rules[0].mask):
        with pytest.raises(ValueError, match="malformed"):
            call(matrix)


def test_sparse_entries_that_are_unsorted_or_repeated_count_once():
    stale = sparse.csc_array(np.ones((3, 2)))
    assert stale.has_canonical_format
    stale.indices[:] = [2, 0, 2, 2, 1, 0]
    assert cm.frequent_itemsets(stale).equals(cm.frequent_itemsets([[0, 1], [1], [0, 1]]))
    wrapping = sparse.coo_array((np.ones(256, np.int8), np.zeros((2, 256), int)))
    assert cm.frequent_itemsets(wrapping)["support"].tolist() == [1]


@pytest.mark.parametrize(
    ("baskets", "error", "words"),
    [
        (["milk", "bread"], TypeError, "the string 'milk'"),
        (pd.Series(["milk,bread", "beer"]), TypeError, "Split it"),
        (pl.Series(["milk,bread"]), TypeError, "Split it"),
        ("baskets.csv", TypeError, "Load a file"),
        (None, TypeError, "not NoneType"),
        ([1, 2, 3], TypeError, "basket 0"),
        ([{"milk": True, "beer": False}], TypeError, "dict"),
        ([[["milk"], ["beer"]]], TypeError, "hashable"),
        (pd.DataFrame({"order": [1, 1], "item": ["a", "b"]}).groupby("order")["item"], TypeError, "basket="),
        ([[1, 0, 1], [0, 0, 1]], ValueError, "zeros and ones"),
        ([[True, False], [False, True]], ValueError, "zeros and ones"),
        (groupby(LINES, lambda line: line[0]), TypeError, "itertools.groupby"),
        ([], ValueError, "no baskets"),
        (TABLE[:0], ValueError, "no baskets"),
        (TABLE.assign(order=range(len(TABLE))), ValueError, "column 'order' holds 2"),
        (TABLE.assign(purpose="party"), ValueError, "column 'purpose' holds 'party'"),
        (TABLE.assign(items=BASKETS), ValueError, "item='items'"),
        (pd.concat([TABLE, TABLE], axis=1), ValueError, "More than one column"),
        (sparse.csr_array([[1, -1]]), ValueError, "negative"),
        (pl.DataFrame({"a": [True]}).lazy(), TypeError, "[Cc]ollect"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_what_is_not_baskets_is_refused(baskets, error, words):
    with pytest.raises(error, match=words):
        cm.frequent_itemsets(baskets)


def test_the_callers_data_is_not_changed():
    lists = [["b ", "a", "a"], [None]]
    before = copy.deepcopy(lists)
    cm.frequent_itemsets(lists)
    assert lists == before
    for kind in (sparse.csr_array, sparse.csc_array):
        unsorted = kind((np.array([1, 1, 0]), np.array([1, 1, 0]), np.array([0, 3, 3])), (2, 2))
        cm.frequent_itemsets(unsorted)
        assert unsorted.indices.tolist() == [1, 1, 0] and unsorted.data.tolist() == [1, 1, 0]


def test_applying_rules_to_other_baskets(rules):
    assert (rules.evaluate(TABLE.assign(note="text", price=2.5)).tallies == rules.tallies).all()
    assert not rules.transform([["caviar"], []]).to_numpy().any()
    assert rules.evaluate([["caviar"]]).to_frame()["confidence"].isna().all()
    assert rules.transform(pd.Series(BASKETS[:2], index=["x", "y"])).index.tolist() == ["x", "y"]
    with pytest.raises(ValueError, match=f"no column '{ITEMS[0]}'"):
        rules.evaluate(TABLE.drop(columns=ITEMS[0]))
    with pytest.raises(ValueError, match="column 'item' seems to hold items"):
        rules.evaluate(pd.DataFrame({"order": 1, "item": ITEMS}))
