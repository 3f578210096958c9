"""The summary's counting and pruning against brute force, and the sample that drafts a long table's."""

from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from test_summary import log, space_of, texts, with_label

import contrastmine as cm
from contrastmine.mining.summary import beam, groups, sample
from contrastmine.mining.summary.beam import Candidate
from contrastmine.mining.summary.evidence import Evidence, Worths
from contrastmine.mining.summary.features import MOST_LISTED, Nominal
from contrastmine.mining.summary.lines import Findings
from contrastmine.mining.summary.rows import Rows, ones
from contrastmine.mining.summary.ways import Seeker, Sought
from contrastmine.mining.table.folds import Folds


def some_terms(space, rng, count):
    return [
        space.term(each, int(rng.integers(*space.offers[each])))
        for each in rng.integers(len(space.features), size=count).tolist()
    ]


def labelled_rows(seed, classes=2, counted=False):
    data, rng = log(seed, 900), np.random.default_rng(seed)
    table, space = space_of(data)
    labels = rng.integers(classes, size=len(data)) * (
        rng.random(len(data)) < np.where(data["code"] > 200, 1, 0.4)
    )
    labels = np.where(rng.random(len(data)) < 0.1, -1, labels).astype(np.int32)
    counts = rng.integers(1, 40, len(data)) if counted else None
    sheets = table.sheets.map(lambda sheet: replace(sheet, labels=labels, counts=counts))
    return data, space, sheets, rng


@pytest.mark.parametrize("counted", [False, True])
def test_shared_rows_and_folds_equal_the_masks(counted):
    data, space, sheets, rng = labelled_rows(0, counted=counted)
    terms, whole = some_terms(space, rng, 12), Rows(sheets, space.features)
    masks = np.array([space.features[term.feature].condition(term).mask(data) for term in terms])
    rules, fold = [(term,) for term in terms], Folds.of(sheets, 0, 3, seed=0).side(0, held_out=False)
    for rows, (sheet,) in [(whole, sheets.parts), (whole.among(fold), fold.parts)]:
        sizes = (sheet.labels >= 0) * (sheet.counts if counted else 1)
        assert rows.count == sizes.sum()
        assert np.array_equal(rows.shared(rules, rules), masks * sizes @ masks.T)
        assert np.array_equal(rows.shared(rules, [(1,)])[:, 0], masks @ (sizes * (sheet.labels == 1)))
        assert np.array_equal(rows.totals(rules, [ones])[0, :, 0], masks @ sizes)
    assert np.array_equal(
        whole.among(fold).sums(rules, [ones]), Rows(fold, space.features).sums(rules, [ones])
    )


def scan_of(question, space, sheets):
    rows = Rows(sheets, space.features)
    if question == "treatments":
        sought = Sought(None, 0.05, np.array([0.0, 1]), 0.02)
        scan = Seeker(space, Evidence(rows, 2, worths=Worths(np.array([0.0, 1]))), sought, Findings()).scan
        scan.standard.matters[::2] = True
        return scan
    evidence, is_open = Evidence(rows, question), np.ones(len(space.features), bool)
    return groups._scan(
        space, evidence, groups.Asked(0.05, 0.01, None), groups._blank(evidence, None).model, is_open
    )


@pytest.mark.parametrize("question", [2, 3, "treatments"])
@pytest.mark.parametrize("seed", range(3))
def test_the_room_between_bins_rules_out_no_condition_that_qualifies(seed, question, monkeypatch):
    _, space, sheets, rng = labelled_rows(seed, 3 if question == 3 else 2)
    scan, parents = (
        scan_of(question, space, sheets),
        [Candidate(0.0, (each,)) for each in some_terms(space, rng, 30)],
    )
    pruned, accumulate = scan.children(parents), beam.accumulate

    def without_bound(menu, described, effects):
        accumulate(menu, described, effects)
        assert np.count_nonzero(described.room[described.is_open] < 5) > 10
        described.room[:] = np.inf

    monkeypatch.setattr(beam, "accumulate", without_bound)
    assert np.count_nonzero(pruned.merits > -np.inf) > 10
    assert np.array_equal(pruned.merits, scan.children(parents).merits)


@pytest.mark.parametrize("seed", range(3))
def test_the_levels_at_either_end_are_those_of_a_full_sort(seed):
    _, space, sheets, _ = labelled_rows(seed)
    scan = scan_of(2, space, sheets)
    (sums,), (order,) = scan.rows.sums([()], scan.figures)[0], scan.children([beam.ROOT]).orders
    effects = (sums[:, 1] - sums[:, 0] * (sums[-1, 1] / sums[-1, 0])) / (sums[:, 0] + sums[-1, 0] * 0.02)
    named = [
        (start, len(each.codes))
        for start, each in zip(space.starts, space.features, strict=True)
        if isinstance(each, Nominal) and each.bins > 3
    ]
    assert max(count for _, count in named) > 256
    for start, count in named:
        expected, found = (
            start + 1 + effects[start + 1 :][:count].argsort(kind="stable"),
            order[start + 1 :][:count],
        )
        assert sorted(found) == sorted(expected)
        for end in (slice(MOST_LISTED), slice(-MOST_LISTED, None)):
            assert found[end].tolist() == expected[end].tolist()


@pytest.fixture
def samples(monkeypatch):
    """Sample from 20,000 rows up, and collect the sizes."""
    sizes = []

    def spy(function, evidence, features):
        sizes.append(sample.on_sample(lambda drawn: drawn.rows.count, evidence, features))
        return sample.on_sample(function, evidence, features)

    monkeypatch.setattr(sample, "SAMPLED_FROM", 20_000)
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 2000)
    monkeypatch.setattr(groups, "on_sample", spy)
    return sizes


@pytest.fixture(scope="module")
def long_table():
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.random((60_000, 4)) < 0.5, columns=list("abcd"))
    data = data.assign(
        load=rng.integers(0, 1000, 60_000),
        site=rng.choice(list("pqrs"), 60_000, p=[0.33, 0.33, 0.334, 0.006]),
    )
    chances = 0.1 + 0.25 * (data["a"] ^ data["b"]) + 0.4 * (data["load"] >= 637)
    return with_label(data.assign(noise=rng.random(60_000)), np.where(data["site"] == "s", 0.99, chances))


def test_a_drafted_summary_has_the_causes_and_the_counts_of_all_rows(long_table, samples):
    rules = cm.contrast_sets(long_table, "label")
    assert 1800 < samples[0] < 2200
    assert sorted(texts(rules)) == [
        "a == False and b == True",
        "a == True and b == False",
        "load >= 637",
        "site == 's'",
    ]
    assert rules.to_frame()["count_True"].tolist() == [
        long_table["label"][rule.mask(long_table)].sum() for rule in rules
    ]


def test_a_drafted_summary_depends_on_neither_order_nor_partitions_nor_counts(long_table, samples):
    doubled = long_table.assign(times=1 + (np.arange(len(long_table)) % 9 == 0))
    expanded = (
        doubled.loc[doubled.index.repeat(doubled["times"])].drop(columns="times").reset_index(drop=True)
    )
    expected = cm.contrast_sets(expanded, "label").to_frame()
    for data in (expanded.sample(frac=1, random_state=0), dd.from_pandas(expanded, npartitions=3)):
        pd.testing.assert_frame_equal(cm.contrast_sets(data, "label").to_frame(), expected)
    pd.testing.assert_frame_equal(cm.contrast_sets(doubled, "label", counts="times").to_frame(), expected)
    assert len(set(samples)) == 1 and samples[0]


def test_a_table_of_repeats_is_searched_whole(long_table, samples):
    rules = cm.contrast_sets(long_table[[*"abcd", "label"]], "label")
    assert samples == [None] and [rule.columns for rule in rules] == [("a", "b")] * 2


def test_a_draft_from_shuffled_labels_reports_nothing(long_table, samples):
    labels = [np.random.default_rng(seed).permutation(long_table["label"].to_numpy()) for seed in range(10)]
    assert sum(len(cm.contrast_sets(long_table.assign(label=each), "label")) > 0 for each in labels) <= 1
    assert all(samples)
