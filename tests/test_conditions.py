"""Calendar parts, items, tags and words, against plain Python."""

import re
from collections import Counter
from dataclasses import replace

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import contrastmine as cm
from contrastmine.core.reading.coded import Reading
from contrastmine.core.reading.columns import read_column
from contrastmine.core.rules.calendar import PART_SIZES, Calendar, part_codes
from contrastmine.core.rules.contains import Contains, split_of
from contrastmine.core.runtime.partitions import Parts
from contrastmine.core.survey import agreement
from contrastmine.core.survey.table import read_table
from contrastmine.core.survey.vocabulary import LONGEST_PHRASE, vocabularies

pytestmark = pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")
TEXT = Reading("category", "text")


@pytest.mark.parametrize("zone", [None, "UTC", "Europe/Paris", "Asia/Kathmandu", "-03:30"])
def test_parts_are_those_of_pandas(zone):
    rng = np.random.default_rng(0)
    moments = pd.Series(pd.to_datetime(rng.integers(-3 * 10**15, 4 * 10**15, 70_000), unit="us"))
    moments = moments.mask(rng.random(len(moments)) < 0.1)
    moments = moments.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else moments
    expected = {"hour": moments.dt.hour, "weekday": moments.dt.day_of_week, "month": moments.dt.month - 1}
    column = read_column(moments.rename("at"))
    for part, size in PART_SIZES.items():
        assert np.array_equal(part_codes(column, part), expected[part].fillna(-1))
        assert len(part_codes(column.take(slice(0)), part)) == 0
        assert set(part_codes(column.take(column.missing), part)) == {-1}
        round_the_end = Calendar("at", part, size - 2, 1, reading=column.reading)
        assert np.array_equal(
            round_the_end.mask(moments.to_frame("at")), expected[part].isin([size - 2, size - 1, 0, 1])
        )


def test_a_rule_keeps_the_clock_that_it_was_mined_by():
    seoul = pd.DataFrame(
        {"at": pd.to_datetime(["2024-03-01 23:00", "2024-03-01 12:00"]).tz_localize("Asia/Seoul")}
    )
    night, utc = (
        cm.Rule.parse("hour(at) in 22:00..05:59", seoul),
        seoul.assign(at=seoul["at"].dt.tz_convert("UTC")),
    )
    assert night.mask(utc).tolist() == [True, False]
    again = eval(night.to_python("utc"))
    assert again == night and str(again) == "hour(at, 'Asia/Seoul') in 22:00..05:59"
    assert utc.query(again.to_query()).index.tolist() == [0]
    with pytest.raises(ValueError, match="SQLite: it knows no time zones"):
        again.to_sql()


@pytest.mark.parametrize(
    ("phrase", "yes", "no"),
    [
        (
            "disk full",
            ["DISK  Full!", "(disk\nfull)"],
            ["diskfull", "disk, full", "ramdisk full", "disk fully"],
        ),
        ("db-3", ["on db-3.", "DB-3"], ["db-30", "db 3"]),
        ("échec", ["ÉCHEC total", "l’échec"], ["échecs", "echec"]),
        ("실패", ["결제 실패", "실패: 한도"], ["실패했다", "결제실패"]),
        ("time", ["time🙂", "“time”"], ["time_out", "timé"]),
    ],
)
def test_words_are_whole_and_have_no_case(phrase, yes, no):
    table = pd.DataFrame({"x": [*yes, *no, None, ""]})
    expected = np.arange(len(table)) < len(yes)
    for data in (table, pl.from_pandas(table)):
        assert np.array_equal(Contains("x", phrase, reading=TEXT).mask(data), expected)
        assert np.array_equal(Contains("x", phrase, negated=True, reading=TEXT).mask(data), ~expected)
    assert len({Contains("x", phrase.upper(), reading=TEXT), Contains("x", phrase, reading=TEXT)}) == 1


def test_lists_and_text_are_not_taken_for_each_other():
    lists, texts = pd.DataFrame({"x": [["tea"], ["jam"]]}), pd.DataFrame({"x": ["tea", "jam"]})
    for mined, other in [(lists, texts), (texts, lists)]:
        with pytest.raises(ValueError, match="Column 'x' h"):
            cm.Rule.parse("x contains 'tea'", mined).mask(other)


SENTENCES = [f"Payment of order {number} was declined by the bank" for number in range(15)]


@pytest.mark.parametrize(
    ("cells", "split"),
    [
        (["DSL", "Fiber optic", "No"], None),
        (["Bank transfer (automatic)", "Credit card (automatic)", "Electronic check", "Mailed check"], None),
        (["Married-civ-spouse", "Married-spouse-absent", "Never-married", "Divorced"], None),
        (["Yes, always", "Yes, sometimes", "No, never", "No"], None),
        (["1,200", "200,001", "1,200,001", "200"], None),
        ([f"{day} Mar 2024 or so"[:10] for day in range(10, 30)], None),
        ([f"{number:08x}-{number * 7:04x}-{number}" for number in range(10**6, 10**6 + 300)], None),
        (["a;b;c", "b;c", "c"], ";"),
        (["a", "b", "a|b"], "|"),
        (["whole milk, jam", "jam, tea", "tea", "whole milk"], ","),
        (["Yes, at work;Online", "Online", "Online;Books", "Books"], ";"),
        (["Code (C, Go)", "Code (Go, C)", "Code (R, Go)"], None),
        ([f"{a} {b} {c}" for a in (1, 200) for b in range(198, 203) for c in range(198, 203)], None),
        (SENTENCES, "words"),
        ([f"{sentence}, will retry, attempt 2" for sentence in SENTENCES], "words"),
        ([f"주문 {number} 결제 승인 거절 한도 초과" for number in range(20)], "words"),
        ([["tea"], ["tea", "jam"]], "list"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_a_column_holds(cells, split):
    assert split_of(read_column(pd.Series(cells))) == split


def test_ordinary_tables_have_no_vocabulary(adult):
    assert vocabularies(read_table(adult, "income"), 10) == {}


WORDS = ["disk", "Full", "up", "DB", "3", "échec", "ÉCHEC", "실패", "full", "x_y"]


def log(seed, rows=400):
    rng = np.random.default_rng(seed)
    gaps = [" ", " ", " ", " ", "  ", "-", ", ", "\n", "--"]
    messages = [
        "".join(rng.choice(WORDS) + rng.choice(gaps) for _ in range(rng.integers(1, 9))) for _ in range(rows)
    ]
    lists = [rng.choice(["a", "b b", "c", "d", "e"], rng.integers(0, 4)).tolist() for _ in range(rows)]
    table = pd.DataFrame({"message": messages, "tags": ["; ".join(items) for items in lists], "items": lists})
    table = table.sample(rows, replace=True, random_state=seed, ignore_index=True)
    return table.assign(message=table["message"].mask(rng.random(rows) < 0.1), y=rng.integers(0, 2, rows))


def phrases_in(message):
    text = " ".join(message.lower().split())
    starts = [word.start() for word in re.finditer(r"\w+", text)]
    runs = [re.compile(rf"\w+(?:[ -]\w+){{{more}}}") for more in range(LONGEST_PHRASE)]
    return {found[0] for start in starts for run in runs if (found := run.match(text, start))}


PIECES = {"message": phrases_in, "tags": lambda tags: set(tags.split("; ")) - {""}, "items": set}


@pytest.mark.parametrize("seed", range(3))
def test_a_vocabulary_has_each_common_set_of_rows_once(seed):
    data = log(seed)
    table = read_table(data, "y", columns=list(PIECES))
    found = vocabularies(table, least=4)
    for place, (name, pieces) in enumerate(PIECES.items()):
        held = [set() if cell is None or cell != cell else pieces(cell) for cell in data[name]]
        counts = Counter(piece for cell in held for piece in cell)
        expected = {tuple(piece in cell for cell in held) for piece, rows in counts.items() if rows >= 4}
        conditions, column = found[place].conditions, table.columns[place]
        masks = np.array([condition.mask(data) for condition in conditions])
        assert sorted(map(tuple, masks.tolist())) == sorted(expected)
        assert (np.diff(masks.sum(axis=1)) <= 0).all()
        matrix = np.vstack([found[place].held(column).toarray(), np.zeros(len(conditions), bool)])
        assert np.array_equal(matrix[column.values].T, masks)


@pytest.mark.parametrize("parts", [1, 5])
def test_a_full_vocabulary_keeps_the_commonest(parts, monkeypatch):
    data = log(2)[["message", "y"]]
    table = read_table(data if parts == 1 else dd.from_pandas(data, parts), "y")
    everything = vocabularies(table, 2)[0].items
    monkeypatch.setattr("contrastmine.core.survey.vocabulary.MOST_CONDITIONS", 20)
    assert len(everything) > 100 and vocabularies(table, 2)[0].items == everything[:20]


def listed(table, least=4):
    return {place: list(map(str, each.conditions)) for place, each in vocabularies(table, least).items()}


def test_a_vocabulary_counts_labelled_rows_times_their_counts():
    data = log(0)
    counts = np.arange(len(data)) % 4
    table = read_table(data, "y")
    [sheet] = table.sheets.parts
    sheet = replace(sheet, counts=np.maximum(counts, 1), labels=np.where(counts > 0, data["y"], -1))
    expanded = read_table(data.loc[data.index.repeat(counts)], "y")
    assert listed(replace(table, sheets=Parts([sheet]))) == listed(expanded) != listed(table)


def test_a_vocabulary_depends_on_neither_order_nor_partitions(monkeypatch):
    data = log(1).drop(columns="items")
    expected = listed(read_table(data, "y"))
    assert listed(read_table(data.sample(frac=1, random_state=0), "y")) == expected
    monkeypatch.setattr(
        agreement, "MOST_LEVELS", 100
    )  # The partitions then hold texts that the table does not list.
    table = read_table(dd.from_pandas(data, 11), "y")
    assert listed(table) == expected
    vocabulary = vocabularies(table, 4)[0]
    commonest = vocabulary.conditions[0]
    assert (
        table.sheets.total(lambda sheet: commonest.matches(sheet.cells).sum()) == commonest.mask(data).sum()
    )


def crashes(rows=4000):
    rng = np.random.default_rng(0)
    at = pd.to_datetime(rng.integers(17 * 10**8, 173 * 10**7, rows), unit="s", utc=True).tz_convert(
        "Asia/Seoul"
    )
    items = [rng.choice(["sync", "beta", "dark mode", "ads", "vpn"], 2).tolist() for _ in range(rows)]
    openings = rng.choice(["Disk full", "Disk slow", "Cache full", "Cache cold", "Login done"], rows)
    table = pd.DataFrame(
        {
            "at": at,
            "flags": list(map(";".join, items)),
            "message": [f"{opening} for user number {user}" for user, opening in enumerate(openings)],
        }
    )
    night = (at.hour >= 22) | (at.hour < 2)
    causes = [night, np.array(["beta" in each for each in items]), openings == "Disk full"]
    return table.assign(crashed=rng.random(rows) < 0.03 + 0.3 * sum(cause.astype(int) for cause in causes))


def test_mined_conditions_are_the_same_on_every_table_and_after_saving():
    table = crashes()
    rules = cm.contrast_sets(table, "crashed")
    planted = {"hour(at) in 22:00..01:59", "flags contains 'beta'", "message contains 'Disk full for user'"}
    assert planted <= set(map(str, rules))
    spread = dd.from_pandas(table, 3)
    opened, rows = cm.RuleSet.from_json(rules.to_json()), rules.to_frame()["rows"].tolist()
    for data in (pl.from_pandas(table), spread):
        assert list(cm.contrast_sets(data, "crashed")) == list(rules)
        assert opened.evaluate(data).to_frame()["rows"].tolist() == rows
    assert [len(spread.query(rule.to_query())) for rule in opened] == rows
    assert [len(spread[rule.mask(spread)]) for rule in opened] == rows


def ticked(options, separator, name):
    """Rows that each have some of the `options`, of which the first raises `y`."""
    rng = np.random.default_rng(0)
    picked = rng.random((1500, len(options))) < min(0.35, 6 / len(options))
    cells = [separator.join(rng.permutation(np.array(options)[row])) or None for row in picked]
    return pd.DataFrame({name: cells, "y": rng.random(1500) < 0.1 + 0.7 * picked[:, 0]})


@pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")
@pytest.mark.parametrize("name", ["found", "product_id"])
@pytest.mark.parametrize("spelling", ["E{}", "{}", "2{}", "E11.{}", "{}.9", "#{}+", "{}-7"])
def test_codes_between_spaces_are_mined(spelling, name):
    codes = [spelling.format(number) for number in range(10, 50)]
    data = ticked(codes, " ", name)
    [condition] = cm.contrast_sets(data, "y")[0].conditions
    assert (condition.item, condition.split) == (codes[0], " ")
    assert cm.Rule.parse(str(condition), data).conditions == (condition,)


def test_a_separator_in_brackets_does_not_cut_an_option():
    options = ["Scripts (Python, Go)", "Vendor [C, Go, R]", "Own (old (v1), new)", "Go", "By hand"]
    data = ticked(options, ", ", "tools")
    assert cm.contrast_sets(data, "y")[0].conditions[0].item == options[0]
    table = read_table(data, "y")
    [column], [vocabulary] = table.columns, vocabularies(table, 5).values()
    assert {condition.item for condition in vocabulary.conditions} == set(options)
    held = np.vstack([vocabulary.held(column).toarray(), np.zeros(len(options), bool)])[column.values]
    assert np.array_equal(held.T, [condition.mask(data) for condition in vocabulary.conditions])


@pytest.mark.parametrize(
    ("word", "found"), [("5µm", True), ("m", False), ("4", True), ("2", True), ("n", False)]
)
def test_signs_part_words_and_letters_do_not(word, found):
    data = pd.DataFrame({"x": ["5µm at 3×4÷2, nº"]})
    assert cm.Rule.parse(f"words(x) contains {word!r}", data).mask(data).tolist() == [found]
