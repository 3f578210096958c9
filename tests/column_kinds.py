"""A short column of each kind that a table may hold, and every sort of condition on it."""

import datetime as dt
from dataclasses import replace
from decimal import Decimal
from unicodedata import normalize
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from contrastmine.core.rules.calendar import PART_SIZES, Calendar, part_codes
from contrastmine.core.rules.conditions import Levels, Missing, Range
from contrastmine.core.rules.contains import Contains

PANDAS_3 = int(pd.__version__.split(".")[0]) >= 3


def cells(values, dtype=None):
    return pd.Series([*values, None], dtype=dtype)


def arrow(values, kind=None):
    return pd.Series(pd.arrays.ArrowExtensionArray(pa.array([*values, None], kind)))


def spelled(format, moments=None):
    return cells([moment.strftime(format) for moment in (MOMENTS if moments is None else moments)])


# A Sunday night, a time that Los Angeles skips, the last microsecond of a year, and a midnight.
MOMENTS = pd.DatetimeIndex(
    [
        "2024-02-25 23:30",
        "2024-03-10 02:30",
        "2024-12-31 23:59:59.999999",
        "2025-07-04",
        "2025-11-03 09:05:07.5",
    ]
)
SECONDS = MOMENTS.floor("s")
SPANS = pd.to_timedelta(["-1h", "0s", "1500ms", "25h", "40 days"])
CLOCKS = [dt.time(0), dt.time(9, 5), dt.time(10), dt.time(18, 30, 0, 500), dt.time(23, 59, 59)]
NUMBERS = [-2.5, 0.0, 0.1, 0.7, 1e20]
TEXTS = ["Lyon", "lyon x", "O'Hare", "서울", '50% \\ "off" `x` :y']
MESSAGES = [
    "Disk full on db-3",
    "disk \t FULL\n",
    "diskette full, disk. full",
    "ÉCHEC: c++ [x*] a?b",
    "결제 실패 (한도)",
    "5µm at 3×4",
    "결제가 실패했다 ΟΔΟΣ",
    "can't “disk” full_on 1.5 $5 a\\b",
]
TAGS = ["beta;dark mode", "dark  mode ; c++", "Beta;beta2;[x*]", "beta", ";c;베타;"]
LISTS = [["tea", "jam"], [], ["whole milk", "tea", "tea"], ["it's", "a,b"]]
OFFSETS = [dt.timezone(dt.timedelta(hours=hours)) for hours in (9, -5, 1, 0, 2)]

KINDS = {
    "floats": cells([-np.inf, *NUMBERS, 0.1 + 0.2, np.inf]),
    "float32": cells(NUMBERS, "float32"),
    "float16": cells(NUMBERS[:4], "float16"),
    "nullable floats": cells(NUMBERS, "Float64"),
    "arrow floats": arrow(NUMBERS),
    "arrow NaN": arrow([*NUMBERS, np.nan]),
    "arrow float32 NaN": arrow([*NUMBERS, np.nan], pa.float32()),
    "polars NaN": pl.Series([*NUMBERS, np.nan, None]),
    "sparse floats": cells(NUMBERS, float).astype("Sparse[float]"),
    "sparse integers": pd.Series([0, 0, 3, -1], dtype="Sparse[int]"),
    "sparse truths": pd.Series([False, True, False], dtype="Sparse[bool]"),
    "sparse text": pd.Series(["a", "b", np.nan], dtype=pd.SparseDtype(object)),
    "integers": pd.Series([-(2**62), 0, 7, 2**53, 2**53 + 1]),
    "small integers": pd.Series([0, 7, 255], dtype="uint8"),
    "unsigned": pd.Series([0, 7, 2**63 + 1, 2**63 + 2], dtype="uint64"),
    "nullable integers": cells([1, 2**53, 2**53 + 1], "Int64"),
    "arrow integers": arrow([1, 2**53, 2**53 + 1]),
    "number objects": cells([100, 9.5, 3], object),
    "decimals": cells(map(Decimal, ["-2.50", "0.10", "9.70", "100.00"])),
    "long decimals": cells([Decimal(2**53), Decimal(2**53 + 1), Decimal(7)]),
    "integer objects": cells([2**53, 2**53 + 1, 7], object),
    "arrow decimals": arrow(map(Decimal, ["-2.50", "0.10", "9.70", "100.00"]), pa.decimal128(9, 2)),
    "numbers in text": cells([" 29.85", "100", "9.5\t", " ", "n/a", "-3"]),
    "integers in text": cells(["9", "10", str(2**53 + 1), str(2**53), "?"]),
    "numbers with error cells": cells(["9.5", "10", "#DIV/0!", "#REF!", "3"]),
    "numbers and text of numbers": cells([2.0, "2", 10, "9.5"], object),
    "numbers and error cells": cells([9.5, 10, "#N/A", "#VALUE!", 3], object),
    "truths": pd.Series([True, False]),
    "nullable truths": cells([True, False], "boolean"),
    "truth objects": cells([True, False], object),
    "arrow truths": arrow([True, False]),
    "text": cells(TEXTS),
    "text objects": cells(TEXTS, object),
    "arrow text": arrow(TEXTS),
    "polars text": pl.Series([*TEXTS, None]),
    "padded text": cells([" Lyon", "Lyon\xa0", "Seoul\n", "", " "]),
    "text with error cells": cells(["Lyon", "#REF!", "Seoul", "#N/A"]),
    "codes": cells(["007", "010", "7"]),
    "versions": cells(["4.1", "4.10", "4.2"]),
    "two Unicode forms": cells(["café", normalize("NFD", "café"), normalize("NFD", "서울"), "tea"]),
    "bytes": cells([b"yes", b"no ", "café".encode()]),
    "arrow bytes": arrow([b"yes", b"no", "café".encode()]),
    "numbers in bytes": cells([b"9", b"10", b"2.5"]),
    "bytes that are no text": cells([b"\xff\x00", b"\xfe", b"ok"]),
    "text and bytes": cells([b"yes", "yes", "no"], object),
    "text and integers": cells(["one", 2, 30], object),
    "text and floats": cells(["one", 2.0, "2", 1e20, 0.1 + 0.2], object),
    "text and truths": cells([True, "unknown", False, "1"], object),
    "text and dates": cells([dt.date(2024, 3, 1), "never", dt.datetime(2024, 3, 2, 9)], object),
    "pairs": cells([(1, 2), (2, 1)]),
    "category of bytes": cells([b"a", b"b"], "category"),
    "category of decimals": cells(map(Decimal, ["1.1", "2.25"]), "category"),
    "UUIDs": cells([UUID(int=1), UUID(int=2**100)]),
    "category of text": cells(TEXTS, "category"),
    "category of padded text": cells([" a", "a", "b ", ""], "category"),
    "category of integers": pd.Series(pd.Categorical([1, 2, 10, None])),
    "category of floats": cells(NUMBERS, "category"),
    "category of long floats": cells([0.1 + 0.2, 0.5], "category"),
    "category of truths": cells([True, False], "category"),
    "category of dates": cells(SECONDS, "category"),
    "category of intervals": pd.Series(pd.cut([1, 3, 5, np.nan], [0, 2, 4, 6])),
    "ordered text": cells(["low", "high", "mid"], pd.CategoricalDtype(["low", "mid", "high", "top"], True)),
    "ordered integers": cells([3, 10, 1], pd.CategoricalDtype([10, 3, 1], True)),
    "arrow dictionary": pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(["a", "b", None]).dictionary_encode())
    ),
    "polars enum": pl.Series(["low", "high", None], dtype=pl.Enum(["low", "high"])),
    "timestamps": cells(MOMENTS),
    "timestamps in seconds": cells(SECONDS, "datetime64[s]"),
    "timestamps before 1970": cells(MOMENTS - pd.DateOffset(years=100)),
    "arrow timestamps": arrow(MOMENTS, pa.timestamp("us")),
    "datetime objects": cells(MOMENTS.to_pydatetime(), object),
    "date objects": cells(MOMENTS.date),
    "arrow dates": arrow(MOMENTS.date),
    "polars dates": pl.Series([*MOMENTS.date, None]),
    "zoned": cells(MOMENTS.tz_localize("Europe/Paris")),
    "zoned in CET": cells(MOMENTS.tz_localize("CET")),
    "zoned in UTC": cells(MOMENTS.tz_localize("UTC")),
    "zoned by an offset": cells(MOMENTS.tz_localize("-03:30")),
    "zoned before standard time": cells(
        (MOMENTS.floor("h") - pd.DateOffset(years=150, minutes=20)).tz_localize("America/New_York")
    ),
    "zoned as the clocks go back": cells(
        pd.date_range("2024-10-27", periods=6, freq="45min", tz="Europe/Paris")
    ),
    "arrow zoned": arrow(MOMENTS.tz_localize("Asia/Seoul"), pa.timestamp("us", "Asia/Seoul")),
    "polars zoned": pl.Series([*MOMENTS.to_pydatetime(), None]).dt.replace_time_zone("Asia/Seoul"),
    "zoned objects": cells(
        [at.replace(tzinfo=zone) for at, zone in zip(MOMENTS.to_pydatetime(), OFFSETS, strict=True)]
    ),
    "ISO days": spelled("%Y-%m-%d"),
    "ISO times": spelled("%Y-%m-%dT%H:%M:%S.%f"),
    "ISO minutes and blanks": cells([*MOMENTS.strftime(" %Y-%m-%d %H:%M"), "", "n/a"]),
    "ISO with an offset": spelled("%Y-%m-%dT%H:%M:%S+09:00"),
    "ISO with offsets": cells(
        [at.tz_localize(zone).isoformat() for at, zone in zip(SECONDS, OFFSETS, strict=True)]
    ),
    "ISO in UTC": spelled("%Y-%m-%dT%H:%M:%S.%fZ"),
    "dates with slashes": spelled("%Y/%m/%d"),
    "days first": spelled("%d.%m.%Y %H:%M"),
    "months first": cells(["2/25/2024", "3/10/2024", "12/31/2024", "7/4/2025"]),
    "months by name": spelled("%d %b %Y"),
    "long dates": spelled("%B %d, %Y %I:%M %p"),
    "Korean dates": cells(["2024년 2월 25일", "2024년 12월 1일", "2025년 7월 4일"]),
    "packed dates": spelled("%Y%m%dT%H%M%S"),
    "log dates": spelled("%d/%b/%Y %H:%M:%S %z", MOMENTS.tz_localize("Asia/Seoul")),
    "dates with weekdays": spelled("%a, %d %b %Y %H:%M:%S.%f"),
    "months by name alone": spelled("%b %Y"),
    "hours with AM and PM": cells(["12AM", "9am", "12PM", "11PM"]),
    "months in text": spelled("%Y-%m"),
    "quarters in text": cells(["2024Q4", "2025Q1", "2025Q3"]),
    "periods": cells(MOMENTS.to_period("M")),
    "durations": cells(SPANS),
    "durations in milliseconds": cells(SPANS, "timedelta64[ms]"),
    "arrow durations": arrow(SPANS, pa.duration("ms")),
    "polars durations": pl.Series([*SPANS.to_pytimedelta(), None]),
    "duration objects": cells(SPANS.to_pytimedelta(), object),
    "durations in text": cells(map(str, SPANS)),
    "Python's durations in text": cells(map(str, SPANS.to_pytimedelta())),
    "long hours in text": cells(["25:10:00", "09:00:00", "100:00:01"]),
    "times of day": cells(CLOCKS),
    "arrow times of day": arrow(CLOCKS),
    "polars times of day": pl.Series([*CLOCKS, None]),
    "times in text": cells(["0:00", "9:05", "10:00", "18:30", "23:59"]),
    "times with seconds in text": spelled("%H:%M:%S", CLOCKS),
    "times with AM and PM": spelled("%I:%M %p", CLOCKS),
    "padded hours": cells(["13/01/2024  9:30", "05/01/2024 23:30", "14/01/2024  8:00", "03/02/2024  6:15"]),
    "padded days": cells(["Jan  5 2024", "Feb 13 2024", "Mar  1 2025"]),
    "seven decimals": cells(
        ["2024-01-01 09:30:00.1234567", "2023-12-31 23:59:59.9999999", "2024-02-01 00:00"]
    ),
    "seven decimals, days first": cells(["13/01/2024 09:30:00.1234567", "31/12/2023 23:59:59.9999999"]),
    "seven decimals of a duration": cells(["25:00:00.1234567", "00:59:59.9999999", "01:00:00"]),
    "a narrow space before AM": cells(["9:30\u202fAM", "11:30\u202fPM", "1:00 PM"]),
    "a tab before the time": cells(["13/01/2024 09:30", "05/01/2024\t23:30", "14/02/2024 08:00"]),
    "signed integers in text": cells(["+2", " -3", "+10", "0", "?"]),
    "signed numbers in text": cells(["+2.5", "-3.", "+.5", "1e+3", "53.589893"]),
    "floats that round twice": cells([-53.589893, 1e-300, 53.589893, 60.0]),
    "messages": cells(MESSAGES),
    "message objects": cells(MESSAGES, object),
    "category of messages": cells(MESSAGES, "category"),
    "polars messages": pl.Series([*MESSAGES, None]),
    "tags": cells(TAGS),
    "tags with bars": cells([tags.replace(";", "|") for tags in TAGS]),
    "options": cells(
        ["Code (C, Go), Go", "Code (C,Go)", "Go,Code  (C, Go) ", "Any (C, Go, R)", "No Code (C, Go)"]
    ),
    "codes between spaces": cells(["E11 J14", "E11.9\tE11", "E11.9  A+", "A- E110"]),
    "lists": cells(LISTS),
    "lists of integers": cells([[1, 2], [], [10]]),
    "arrays": cells([np.array(items, object) for items in LISTS if items]),
    "untidy lists": cells([["tea ", "jam"], ["tea"]]),
    "lists with gaps": cells([["tea", None], ["jam"]]),
    "sets": cells(map(set, LISTS)),
    "arrow lists": arrow(LISTS),
    "polars lists": pl.Series([*LISTS, None]),
}
if PANDAS_3:  # Older ones fail on the zones of the newest dateutil.
    KINDS["zoned by dateutil"] = cells(MOMENTS.tz_localize("dateutil/Asia/Seoul"))

PHRASES = [
    "disk",
    "disk full",
    "db-3",
    "échec",
    "c++",
    "[x*]",
    "a?b",
    "실패",
    "결제 실패",
    "οδος",
    "can't",
    "m",
    "5µm",
    "4",
    "on",
    "a\\b",
]
TAG_NAMES = ["beta", "dark mode", "c", "c++", "[x*]", "베타"]


def _containing(kind, column):
    if column.reading.stored == "list":
        return [(item, "list") for item in dict.fromkeys(item for level in column.levels for item in level)]
    if "message" in kind:
        return [(phrase, "words") for phrase in PHRASES]
    if kind == "options":
        return [("Code (C, Go)", ","), ("Go", ",")]
    if kind == "codes between spaces":
        return [(code, " ") for code in ("E11", "E11.9", "A+")]
    if "tags" in kind:
        return [(tag, "|" if "bars" in kind else ";") for tag in TAG_NAMES]
    return (
        [(word, "words") for word in ("café", "lyon")]
        if kind in ("two Unicode forms", "bytes", "padded text")
        else []
    )


def conditions_on(kind, column):
    """Conditions of every sort that fits `column`, with bounds at its own values."""
    name, how = column.name, {"reading": column.reading}
    known = column.values if column.missing is None else column.values[~column.missing]
    values = [column.value_of(value) for value in np.unique(known)]
    found = [Missing(name, **how), Missing(name, True, **how)]
    for item, split in _containing(kind, column):
        found.append(Contains(name, item, split, len(found) % 3 == 0, **how))
    if column.reading.stored == "list":
        return found
    found += [
        Levels(name, (value,), **how) for value in (values if column.reading.has_levels else values[1:2])
    ]
    found += [Levels(name, tuple(values[:size]), True, **how) for size in (1, 2)]
    found += [Levels(name, tuple(values[-2:]), or_missing=True, **how)]
    if column.reading.kind != "category":
        found += [Range(name, value, **how) for value in values[1:]]
        found += [Range(name, None, values[-1], or_missing=True, **how), Range(name, *values[:2], **how)]
    if column.reading.kind == "date":
        for part, size in PART_SIZES.items():
            first, second = (codes := part_codes(column, part))[codes >= 0][:2]
            found += [
                Calendar(name, part, first, first, **how),
                Calendar(name, part, size - 1, second, **how),
            ]
        found.append(replace(found[-1], or_missing=True))
    return found
