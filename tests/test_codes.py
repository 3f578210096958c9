"""The vector kernels over level codes, against NumPy."""

import numpy as np
import pandas as pd
import pytest

from contrastmine.core.reading.coded import code_type, recoded
from contrastmine.core.reading.columns import read_column
from contrastmine.core.rules.conditions import Range
from contrastmine.core.survey.level_counts import count_codes, mark_codes
from contrastmine.mining.table.divisions import bin_numbers

CASES = [(rows, levels) for rows in (0, 1, 63, 64, 65, 9000) for levels in (1, 5, 126, 127, 128, 300)]


def random_codes(rows, levels):
    return np.random.default_rng(rows + levels).integers(-1, levels, rows).astype(code_type(levels))


@pytest.mark.parametrize(("rows", "levels"), CASES)
def test_codes_are_counted(rows, levels):
    codes = random_codes(2 * rows, levels)[::2]
    assert count_codes(codes, levels - 1).tolist() == [(codes == code).sum() for code in range(-1, levels)]


@pytest.mark.parametrize(("rows", "levels"), CASES)
def test_each_wanted_code_gets_the_bits_of_its_places(rows, levels):
    rng, codes, words = np.random.default_rng(0), random_codes(rows, levels), rows // 64 + 2
    places = np.where(rng.random(rows) < 0.2, 64 * words, rng.permutation(64 * words)[:rows]).astype(
        np.uint32
    )
    targets = (rng.permutation(levels + 1) + 1) * (rng.random(levels + 1) < 0.8)
    bits = np.zeros((levels + 2, words), np.uint64)
    mark_codes(codes, places, targets.tolist(), bits)

    expected = np.zeros((levels + 2, 64 * words + 1), bool)
    expected[targets[codes.astype(int) + 1], places] = True
    expected[0] = False
    assert (np.unpackbits(bits.view(np.uint8), axis=1, bitorder="little") == expected[:, :-1]).all()


def test_recoding_keeps_missing_cells_apart():
    codes = np.array([1, -1, 0, 2], np.int8)
    assert recoded(codes, [2, 0, -1], np.int32).tolist() == [0, -1, 2, -1]
    assert recoded(codes, [0, 1, 2], np.int8, missing=7).tolist() == [1, 7, 0, 2]


@pytest.mark.parametrize("rows", [300, 5000])
@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64", "float32", "float64"])
def test_a_bin_is_the_number_of_ranges_that_a_value_reaches(dtype, rows):
    rng = np.random.default_rng(0)
    if dtype.startswith("f"):
        values = rng.choice([-np.inf, -0.0, 0.1, 0.7, 3.5, 1e30, np.inf], rows).astype(dtype)
    else:
        limits = np.iinfo(dtype)
        values = rng.choice(np.array([limits.min, 0, 1, 3, 4, limits.max - 1, limits.max], dtype), rows)
    column = read_column(pd.Series(values, name="x"))
    cuts = [-1e25, -200, -0.5, 0, 0.1, 0.7, 3.5, 127, 255, 2**63 - 1, 2**64 - 1, 1e30]
    ranges = [Range("x", cut, reading=column.reading) for cut in cuts]
    expected = sum(each.mask(pd.DataFrame({"x": values})).astype(int) for each in ranges)
    assert np.array_equal(bin_numbers(column, cuts), expected)
