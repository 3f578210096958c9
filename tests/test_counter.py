"""The bit counter on a table of counts, against the expanded table."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from contrastmine.core.rules.rules import Rule
from contrastmine.core.runtime.partitions import Parts
from contrastmine.core.survey.table import read_table
from contrastmine.mining.table import bitsets, counting
from contrastmine.mining.table.candidates import code_table
from contrastmine.mining.table.classes import class_sizes
from contrastmine.mining.table.counting import MOST_ROWS, Counter


def counted(rng, rows, groups, most):
    """A table, its candidate conditions, and its sheet with labels, worths and counts of very different sizes."""
    frame = pd.DataFrame(
        {
            "x": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(0, 9, rows)),
            "y": rng.integers(0, 7, rows) / 2,
            "shop": rng.choice(list("abcd"), rows),
            "target": rng.integers(0, 2, rows),
        }
    )
    table = read_table(frame, "target")
    sheet = replace(
        table.sheets.parts[0],
        labels=rng.integers(-1, groups, rows).astype(np.int32),
        worths=rng.integers(-1000, 1000, rows),
        counts=((most + 1) ** rng.random(rows)).astype(np.int64) * (rng.random(rows) < 0.9),
    )
    return frame, code_table(table, "auto", least=1), sheet


@pytest.mark.parametrize("corners", [False, True])
@pytest.mark.parametrize(
    ("rows", "groups", "most"), [(30, 2, 1), (200, 3, 9), (1500, 2, 10**6), (900, 150, 5000), (40, 1, 10**8)]
)
def test_counts_give_the_numbers_of_the_expanded_table(rows, groups, most, corners, monkeypatch):
    monkeypatch.setattr(counting, "LONG_TABLE", 0 if corners else 10**9)
    rng = np.random.default_rng(rows)
    frame, coding, sheet = counted(rng, rows, groups, most)
    stands_for = (sheet.labels[:, None] == np.arange(groups)) * sheet.counts[:, None]
    sizes = class_sizes(sheet, groups)
    assert sizes.tolist() == stands_for.sum(axis=0).tolist()

    masks = np.array([*(Rule([each]).mask(frame) for each in coding.conditions), np.ones(rows, bool)])
    members = rng.integers(-1, len(coding.conditions), (2000, 2)).astype(np.int32)
    covers, in_play = masks[members].all(axis=1), stands_for.sum(axis=1)
    for counter in (
        Counter.of_coding(Parts([sheet]), coding, sizes, 2),
        Counter.of_conditions(Parts([sheet]), coding.conditions, sizes),
    ):
        assert counter.rows == in_play.sum()
        assert np.array_equal(counter.count(members), covers @ stands_for)
        assert np.array_equal(counter.sums(members), covers @ (in_play * sheet.worths))

    # In the second counter, condition i is the atom 2 + i.
    picks = np.tile(np.array([2, 3, 5], np.int32), 20)
    extended = (covers[:20, None] & masks[[0, 1, 3]]).reshape(60, rows)
    assert np.array_equal(counter.extensions(members[:20], 3 * np.arange(21), picks), extended @ stands_for)


def test_partitions_with_counts_of_different_sizes_add_up():
    _, coding, sheet = counted(np.random.default_rng(0), 100, 2, 7)
    sheets = Parts(
        [sheet, replace(sheet, counts=1000 * sheet.counts), replace(sheet, counts=0 * sheet.counts)]
    )
    members = np.arange(len(coding.conditions), dtype=np.int32)[:, None]
    alone = Counter.of_coding(Parts([sheet]), coding, class_sizes(sheet, 2), 1).count(members)
    assert np.array_equal(
        Counter.of_coding(sheets, coding, sheets.total(class_sizes, 2), 1).count(members), 1001 * alone
    )


def test_work_and_memory_follow_the_rows_given(monkeypatch):
    monkeypatch.setattr(bitsets, "MOST_BITSET_BYTES", 10**5)
    _, coding, sheet = counted(np.random.default_rng(0), 100, 2, 10**7)
    counter = Counter.of_coding(Parts([sheet]), coding, class_sizes(sheet, 2), 1)
    counter.count(np.zeros((1, 1), np.int32))
    assert counter.rows > 10**7 and counter.work < 100
    monkeypatch.setattr(bitsets, "MOST_BITSET_BYTES", 10**3)
    with pytest.raises(ValueError, match="fewer columns"):
        Counter.of_coding(Parts([sheet]), coding, class_sizes(sheet, 2), 1)


def test_the_largest_total_is_counted_and_a_larger_one_refused():
    _, coding, sheet = counted(np.random.default_rng(0), 20, 1, 1)
    sheet = replace(sheet, labels=np.zeros(20, np.int32), counts=np.full(20, MOST_ROWS // 20))
    counter = Counter.of_coding(Parts([sheet]), coding, class_sizes(sheet, 1), 1)
    assert counter.count(np.full((1, 1), -1, np.int32)).tolist() == [[MOST_ROWS]]
    sheet = replace(sheet, counts=sheet.counts + 1)
    with pytest.raises(ValueError, match="counts add up to"):
        Counter.of_coding(Parts([sheet]), coding, class_sizes(sheet, 1), 1)
