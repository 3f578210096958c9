"""`changes` over dates, tables of totals, several arms and timelines."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

import contrastmine as cm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::contrastmine.DataWarning")


def visitors(rng, rows):
    return pd.DataFrame(
        {
            "market": rng.choice(["DE", "FR", "JP", "US", "ZA"], rows),
            "device": rng.choice(["phone", "tablet", "desktop"], rows),
            "spend": rng.gamma(9, 5, rows),
        }
    )


def sales(first, last, a_day=100, seed=0, weekend=1.0):
    """Orders with timestamps. Nothing changes, but a day of the `weekend` may have so many times as many."""
    rng, days = np.random.default_rng(seed), pd.date_range(first, last)
    days = days.repeat(rng.poisson(a_day * np.where(days.day_of_week >= 5, weekend, 1)))
    return visitors(rng, len(days)).assign(at=days + pd.to_timedelta(rng.integers(0, 86_400, len(days)), "s"))


def scaled(data, where, factor):
    return data.assign(spend=data["spend"] * np.where(data.eval(where), factor, 1))


def assert_survives_saving(rules, data):
    for copy in (cm.RuleSet.from_json(rules.to_json()), pickle.loads(pickle.dumps(rules))):
        assert len(copy) and copy == rules and repr(copy) == repr(rules)
        pd.testing.assert_frame_equal(copy.to_frame(), rules.to_frame())
        assert copy.evaluate(data) == rules.evaluate(data)


@pytest.mark.parametrize(
    "groups",
    [["2025-03", "2025-04"], ["2025Q1", "2025Q2"], ["2024", "2025"], ["2025-03-31", "2025-04-07"]],
    ids=str,
)
@pytest.mark.parametrize("stored", ["plain", "text", "zoned"])
def test_named_periods_are_cut_from_timestamps(groups, stored):
    start = pd.Period(groups[1]).start_time
    data = scaled(sales("2024-12-01", "2025-05-31", 120), f"market == 'JP' and at >= '{start}'", 3)
    means = [
        data["spend"][data["at"].dt.to_period(each.freq) == each].mean() for each in map(pd.Period, groups)
    ]
    times = {
        "plain": data["at"],
        "text": data["at"].astype(str),
        "zoned": data["at"].dt.tz_localize("Asia/Tokyo"),
    }
    rules = cm.changes(data.assign(at=times[stored]), "spend", "at", groups=groups)
    assert np.allclose([rules.overall["before"], rules.overall["after"]], means)
    assert rules.texts()[0] == "market == 'JP'"


def test_periods_from_dates_survive_saving_and_polars():
    data = scaled(sales("2025-02-01", "2025-05-31"), "device == 'phone' and at >= '2025-04-01'", 0.7)
    settings = {"groups": ["2025-03", "2025-04"], "agg": "sum"}
    rules = cm.changes(data, "spend", "at", **settings)
    assert list(rules.texts()) == ["device == 'phone'"]
    assert rules == cm.changes(pl.from_pandas(data), "spend", "at", **settings)
    assert_survives_saving(rules, data)


@pytest.mark.parametrize(
    ("first", "last"),
    [("2025-02-01", "2025-03-31"), ("2025-05-01", "2025-06-30"), ("2025-10-01", "2025-11-10")],
)
@pytest.mark.parametrize(("a_day", "weekend"), [(60, 1.0), (400, 0.4)])
@pytest.mark.parametrize("between", ["at", "month"])
def test_the_calendar_alone_moves_no_total(first, last, a_day, weekend, between):
    """The months differ in their days and weekends, and one is unfinished."""
    data = sales(first, last, a_day, weekend=weekend)
    data = data.assign(month=data["at"].dt.to_period("M")) if between == "month" else data
    rules = cm.changes(
        data, "spend", between, groups=[first[:7], last[:7]] if between == "at" else None, agg="sum"
    )
    totals = data.groupby(data["at"].dt.month)["spend"].sum()
    assert len(rules) == 0 and rules.overall["change"] == pytest.approx(np.diff(totals)[0])
    assert abs(rules.overall["effect"]) < rules.overall["effect_high"] - rules.overall["effect_low"]


def test_an_unfinished_month_is_compared_by_like_days():
    data = scaled(sales("2025-10-01", "2025-11-10", 400, weekend=0.5), "at >= '2025-11-01'", 1.2)
    rules = cm.changes(data, "spend", "at", groups=["2025-10", "2025-11"], agg="sum")
    assert rules.overall["change"] < 0 and "31 days against 10" in repr(rules)
    assert rules.overall["effect"] / rules.overall["before"] == pytest.approx(0.2, abs=0.06)


@pytest.mark.parametrize("day", ["2025-06-17", "2025-06-22", "2025-06-29"])
def test_one_bad_day_is_named_as_that_day(day):
    data = sales("2025-06-02", "2025-06-29", 150)
    is_bad = data["at"].dt.normalize() == day
    data = data.assign(spend=data["spend"] * np.where(is_bad, 0.3, 1), late=data["at"] >= "2025-06-16")
    rules = cm.changes(data, "spend", "late")
    assert len(rules) == 1 and rules[0].mask(data).tolist() == is_bad.tolist()


def two_labels(base, other):
    """The base has the lower mean."""
    data = visitors(np.random.default_rng(0), 240).assign(label=np.repeat([base, other], 120))
    return data.assign(spend=data["spend"] + 50 * (data["label"] == other))


@pytest.mark.parametrize(
    "labels",
    [
        ("before", "after"),
        ("control", "b"),
        ("Q3 2023", "Q2 2024"),
        ("sprint 8", "sprint 12"),
        ("2.9.1", "2.10.0"),
        ("March", "April"),
        ("Nov 2024", "Feb 2025"),
        ("Dec", "Jan"),
    ],
    ids=str,
)
@pytest.mark.parametrize("step", [1, -1], ids=["in order", "reversed"])
def test_the_base_is_read_from_the_labels(labels, step):
    assert cm.changes(two_labels(*labels)[::step], "spend", "label").overall["change"] > 0


@pytest.mark.parametrize("labels", [("winter", "spring"), ("apple", "pear")], ids=str)
def test_labels_with_no_order_need_dates_or_groups(labels):
    data = two_labels(*labels)
    with pytest.warns(cm.DataWarning, match="groups="):
        cm.changes(data, "spend", "label")
    assert cm.changes(data, "spend", "label", groups=list(labels)).overall["change"] > 0
    dated = data.assign(seen=pd.date_range("2025-03-15", periods=240, freq="h"))
    assert cm.changes(dated, "spend", "label").overall["change"] > 0


def cube(sizes, usual, factor, seed=0):
    """A total for each cell and period. The cells differ widely, and one slice is multiplied by `factor`."""
    rng, names = np.random.default_rng(seed), ["host", "route", "zone", "client"][: len(sizes)]
    levels = [[f"{name[0]}{each}" for each in range(size)] for name, size in zip(names, sizes, strict=True)]
    cells = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)
    means, is_hit = usual * rng.lognormal(-1, 1.7, len(cells)), cells.eval("host == 'h2' and zone == 'z1'")
    before = cells.assign(period="before", calls=rng.poisson(means))
    after = cells.assign(period="after", calls=rng.poisson(means * np.where(is_hit, factor, 1)))
    return pd.concat([before, after], ignore_index=True)


FORMS = {
    "whole": lambda data: data,
    "a few keys repeated": lambda data: pd.concat([data, data.sample(3, random_state=0).assign(calls=1)]),
    "every key repeated": lambda data: pd.concat([data.assign(calls=data["calls"] // 2)] * 2),
    "zeros absent": lambda data: data[data["calls"] > 0],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("sizes", [(6, 12, 5), (8, 9, 5, 6), (12, 25, 8, 9)], ids=str)
def test_a_slice_of_a_table_of_totals_is_found(form, sizes):
    data = FORMS[form](cube(sizes, 8 if form == "zeros absent" else 200, 0.1))
    rules = cm.changes(data, "calls", "period", agg="sum")
    assert list(rules.texts()) == ["host == 'h2' and zone == 'z1'"]
    totals = data[rules[0].mask(data)].groupby("period")["calls"].sum()
    assert rules.to_frame()["change"][0] == totals["after"] - totals["before"]


@pytest.mark.parametrize("form", FORMS)
def test_a_steady_table_of_totals_seldom_gives_a_line(form):
    tables = [
        FORMS[form](cube((8, 9, 5, 4), 8 if form == "zeros absent" else 200, 1, seed)) for seed in range(10)
    ]
    assert sum(len(cm.changes(data, "calls", "period", agg="sum")) > 0 for data in tables) <= 2


@pytest.mark.parametrize(("column", "label"), [("host", "All"), ("zone", "Summe"), ("route", "~")])
def test_subtotals_are_warned_of_whatever_they_are_called(column, label):
    data = cube((6, 5, 4), 200, 1)
    subtotals = (
        data.assign(**{column: label}).groupby(["host", "route", "zone", "period"], as_index=False).sum()
    )
    with pytest.warns(cm.DataWarning, match=f"{column!r} is {label!r}"):
        cm.changes(pd.concat([data, subtotals]), "calls", "period", agg="sum")


def test_a_numerator_that_is_blank_for_zero_is_warned_of():
    rng = np.random.default_rng(0)
    data = visitors(rng, 8000).assign(treated=rng.random(8000) < 0.5, views=rng.integers(1, 6, 8000))
    data["spend"] = data["spend"].where(rng.random(8000) < 0.12 + 0.06 * data["treated"])
    with pytest.warns(cm.DataWarning, match="spend"):
        cm.changes(data, "spend", "treated", per="views")


@pytest.mark.parametrize(("early", "late"), [(0.05, 0.5), (0.5, 0.1)])
def test_a_trial_whose_share_was_ramped_is_compared_day_by_day(early, late):
    data, rng = sales("2025-09-01", "2025-09-16", 2500), np.random.default_rng(1)
    is_early = data["at"] < "2025-09-09"
    data["treated"] = rng.random(len(data)) < np.where(is_early, early, late)
    data["spend"] += 20 * is_early + 2 * data["treated"]
    overall = cm.changes(data, "spend", "treated").overall
    assert abs(overall["change"] - 2) > 5 and overall["effect"] == pytest.approx(2, abs=0.6)


def experiment(arms, rows, seed=0):
    """The last arm adds 3 for everyone, and the second adds 12 on tablets."""
    rng = np.random.default_rng(seed)
    data = visitors(rng, rows).assign(arm=rng.choice(arms, rows))
    data["spend"] += 3 * (data["arm"] == arms[-1]) + 12 * (data["arm"] == arms[1]) * (
        data["device"] == "tablet"
    )
    return data


@pytest.mark.parametrize("arms", [["old", "blue", "green"], [0, 30, 10, 20], list("zabcde")], ids=str)
def test_each_arm_is_compared_with_the_first(arms):
    data = experiment(arms, 2000 * len(arms))
    rules = cm.changes(data, "spend", "arm", groups=arms)
    frame, means = rules.to_frame(), data.groupby("arm")["spend"].mean()
    whole, segments = frame[frame["length"] == 0], frame[frame["length"] > 0]
    assert whole["arm"].tolist() == arms[1:] and rules.overall["before"] == pytest.approx(means[arms[0]])
    assert np.allclose(whole["change"], means[arms[1:]] - means[arms[0]])
    assert segments[["arm", "rule"]].to_numpy().tolist() == [[arms[1], "device == 'tablet'"]]
    assert segments["effect_low"].item() < 12 < segments["effect_high"].item()
    pair, last = cm.changes(data, "spend", "arm", groups=[arms[0], arms[-1]]).overall, whole.iloc[-1]
    assert last["effect"] == pytest.approx(pair["effect"]) and 0 < last["effect_low"] < pair["effect_low"]
    assert rules == cm.changes(pl.from_pandas(data), "spend", "arm", groups=arms)
    assert_survives_saving(rules, data)


def test_many_idle_arms_share_one_alpha():
    def finds_a_segment(rng):
        data = visitors(rng, 2400).assign(arm=rng.integers(0, 6, 2400))
        return (cm.changes(data, "spend", "arm", groups=list(range(6))).to_frame()["length"] > 0).any()

    assert sum(map(finds_a_segment, map(np.random.default_rng, range(20)))) <= 3


@pytest.mark.parametrize("agg", ["mean", "sum"])
@pytest.mark.parametrize(
    ("last", "start", "a_day"), [("2025-02-15", "2025-01-28", 800), ("2025-08-31", "2025-06-11", 300)]
)
@pytest.mark.parametrize("segment", ["market == 'FR'", "market == 'US' and device == 'phone'"])
def test_a_step_is_dated_and_placed(segment, last, start, a_day, agg):
    data = scaled(sales("2025-01-01", last, a_day), f"{segment} and at >= '{start}'", 0.3)
    (line,) = cm.changes(data, "spend", "at", agg=agg).to_frame().to_dict("records")
    assert line["rule"] == segment and pd.isna(line["end"]) and line["effect_high"] < 0
    assert abs(line["start"] - pd.Timestamp(start)) <= pd.Timedelta(days=int(agg == "sum"))


@pytest.mark.parametrize("days", [1, 4, 15])
@pytest.mark.parametrize("segment", ["device == 'tablet'", "spend > 0"], ids=["a segment", "all rows"])
def test_an_episode_has_its_first_and_last_day(segment, days):
    data, episode = sales("2025-01-01", "2025-04-30"), pd.date_range("2025-03-05", periods=days)
    data = scaled(data, f"{segment} and '{episode[0]}' <= at < '{episode[-1] + episode.freq}'", 1.8)
    rules = cm.changes(data, "spend", "at")
    (line,) = rules.to_frame().to_dict("records")
    assert (line["start"], line["end"]) == (episode[0], episode[-1])
    assert rules[0].mask(data).tolist() == data.eval(segment).tolist()
    during = data[data.eval(segment) & data["at"].dt.normalize().isin(episode)]
    assert line["after"] == pytest.approx(during["spend"].mean())


PATTERNS = {
    "nothing": lambda rng, day: 1.0,
    "a weekly cycle": lambda rng, day: 1 + 0.4 * (day % 7 >= 5),
    "a trend": lambda rng, day: 1 + day / 200,
    "both, and shocks": lambda rng, day: (
        (1 + day / 300) * (1 + 0.3 * (day % 7 == 2)) * rng.normal(1, 0.05, 999)[day]
    ),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("last", "agg"), [("2025-02-11", "mean"), ("2025-06-30", "mean"), ("2025-03-31", "sum")]
)
def test_cycles_and_trends_are_no_moves(pattern, last, agg):
    def moves(seed):
        data = sales("2025-01-01", last, 60, seed)
        data["spend"] *= PATTERNS[pattern](np.random.default_rng(seed), data["at"].dt.day_of_year.to_numpy())
        return cm.changes(data, "spend", "at", agg=agg)

    assert sum(len(moves(seed)) > 0 for seed in range(10)) <= 2


@pytest.mark.parametrize("label", [int, "week {}".format], ids=["numbers", "labels"])
def test_numbered_periods_make_a_timeline(label):
    rng = np.random.default_rng(0)
    data = scaled(
        visitors(rng, 6000).assign(week=rng.integers(1, 31, 6000)), "market == 'ZA' and week >= 19", 1.5
    )
    frame = cm.changes(data.assign(week=data["week"].map(label)), "spend", "week").to_frame()
    assert frame[["rule", "start"]].to_numpy().tolist() == [["market == 'ZA'", label(19)]]


@pytest.mark.parametrize("agg", ["mean", "sum"])
def test_a_timeline_survives_saving_polars_and_shuffling(agg):
    data = scaled(sales("2025-01-01", "2025-03-31", 200), "market == 'DE' and at >= '2025-03-01'", 0.4)
    data = scaled(data, "device == 'phone' and '2025-01-20' <= at < '2025-01-27'", 2)
    rules = cm.changes(data, "spend", "at", agg=agg)
    assert sorted(rules.texts()) == ["device == 'phone'", "market == 'DE'"]
    assert rules.overall["rows"] == len(data) and rules.overall["periods"] == 90
    assert rules == cm.changes(pl.from_pandas(data.sample(frac=1, random_state=0)), "spend", "at", agg=agg)
    assert_survives_saving(rules, data)


def test_weeks_are_read_as_pandas_prints_them():
    days = pd.date_range("2025-04-14", "2025-05-11").repeat(30)
    data = pd.DataFrame({"on": days, "shop": list("abc") * 280, "y": days.day.to_numpy(float)})
    weeks = ["2025-04-21/2025-04-27", "2025-04-28/2025-05-04"]
    overall = cm.changes(data, "y", "on", groups=weeks).overall
    assert overall["before"] == 24
    assert overall["after"] == pytest.approx(np.mean([28, 29, 30, 1, 2, 3, 4]))


def test_a_few_events_that_add_up_by_chance_are_not_subtotals(recwarn):
    data = pd.DataFrame({"later": np.arange(600) >= 300, "land": list("abcde") * 120, "error": False})
    data.loc[[1, 2, 3, 300, 305, 310], "error"] = True  # Half of them in land a.
    assert not any("subtotals" in note for note in cm.changes(data, "error", "later").notes)


@pytest.mark.parametrize("seed", range(4))
def test_a_panel_is_paired_by_its_unit_though_its_other_columns_drift(seed):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"state": [f"s{each}" for each in range(48)] * 2, "later": np.arange(96) >= 48})
    data["law"] = rng.random(96) < np.where(data["later"], 0.9, 0.4)
    data["growth"] = rng.normal(2.5 * data["later"])
    data["coast"] = np.tile(rng.random(48) < 0.4, 2)
    data["deaths"] = np.tile(rng.normal(20, 5, 48), 2) + rng.normal(size=96)
    rules = cm.changes(data, "deaths", "later")
    assert "by 'state', so each" in " ".join(rules.notes)
    assert not any("growth" in rule.columns for rule in rules)
    assert rules.overall["low"] < 0 < rules.overall["high"]


def test_a_move_of_the_few_rows_outside_a_line_is_not_a_move_of_all_rows():
    rng = np.random.default_rng(0)
    day = np.arange(120).repeat(400)
    data = pd.DataFrame({"day": day, "kind": rng.choice(list("abc"), len(day), p=[0.45, 0.45, 0.1])})
    steps = data["kind"].map({"a": -2.0, "b": 1.0, "c": 4.5})  # They cancel.
    rules = cm.changes(data.assign(y=rng.normal(steps * (day >= 60))), "y", "day")
    assert rules and all(rule.conditions for rule in rules)


def test_a_steady_trend_is_told_in_a_note():
    data = pd.DataFrame({"year": np.arange(2000, 2012).repeat(50), "kind": list("ab") * 300})
    rules = cm.changes(data.assign(wage=data["year"] - 1990 + np.tile([-1, -1, 1, 1], 150)), "wage", "year")
    assert not rules
    assert "11.0 in the first 3 periods, and 20.0 in the last 3" in " ".join(rules.notes)


@pytest.mark.parametrize("seed", range(8))
def test_one_wild_row_moves_no_segment(seed):
    rng = np.random.default_rng(seed)
    day, shop, y = rng.integers(0, 120, 9600), rng.choice(list("abcd"), 9600), rng.normal(50, 5, 9600)
    y[((shop == "a") & (day == 60)).argmax()] += 300
    assert not cm.changes(pd.DataFrame({"day": day, "shop": shop, "y": y}), "y", "day")


def test_notes_and_errors_are_about_the_rows_compared():
    data = pd.DataFrame({"arm": list("abc") * 200, "kind": list("xy") * 300, "y": np.arange(600) % 7})
    data["who"] = np.arange(600) % 50 + 100 * (data["arm"] == "c")
    notes = cm.changes(data, "y", "arm", groups=["a", "b"], unit="who").notes
    assert "Of the 50 units, 50 are in both a and b. Each of those was compared with itself." in notes
    with pytest.raises(ValueError, match="weights names 'w', whose value 1e"):
        cm.changes(data.assign(w=[1e200] + [1.0] * 599), "y", "arm", groups=["a", "b"], weights="w")


@pytest.mark.parametrize("seed", range(8))
def test_one_wild_row_moves_nothing_though_each_day_has_as_many_rows(seed):
    data = pd.DataFrame({"day": np.arange(120).repeat(80), "shop": list("abcd") * 2400})
    data["y"] = np.random.default_rng(seed).normal(50, 5, 9600) + 300 * (data.index == 4800)
    assert not cm.changes(data, "y", "day")


def test_one_day_of_one_cell_is_a_move_in_a_table_of_totals():
    data = pd.DataFrame({"day": np.arange(120).repeat(8), "shop": list("abcdefgh") * 120})
    data["y"] = np.random.default_rng(0).poisson(np.where(data.index == 480, 20, 200))
    frame = cm.changes(data, "y", "day", agg="sum").to_frame()
    assert frame[["rule", "start", "end"]].to_numpy().tolist() == [["shop == 'a'", 60, 60]]


def test_a_small_step_in_two_months_is_found_whole_and_measured():
    """Half a standard deviation, in a tenth of 300 rows a day."""
    found = []
    for rng in map(np.random.default_rng, range(20)):
        data = visitors(rng, 18_000).assign(
            day=np.arange(60).repeat(300), shop=rng.choice(list("abcdefghij"), 18_000)
        )
        data["spend"] += 7.5 * data.eval("shop == 'c' and day >= 33")
        found += cm.changes(data, "spend", "day", top=1).to_frame().to_dict("records")
    lines = pd.DataFrame(found).query("rule == \"shop == 'c'\" and 30 <= start <= 36")
    assert len(lines) >= 17 and len(lines.query("effect_low < 7.5 < effect_high")) >= len(lines) - 1
    assert (lines["effect_high"] - lines["effect_low"]).median() < 9


def test_a_column_that_only_tells_the_time_is_no_segment_of_a_timeline():
    data = scaled(
        sales("2025-01-01", "2025-04-30"), "market == 'DE' and '2025-03-05' <= at < '2025-03-20'", 2
    )
    rules = cm.changes(data.assign(day=data["at"].dt.day, month=data["at"].dt.month), "spend", "at")
    assert list(rules.texts()) == ["market == 'DE'"]


def test_a_bad_day_is_a_change_of_rate_and_not_of_mix():
    data = scaled(sales("2025-05-01", "2025-06-30", 150), "'2025-06-17' <= at < '2025-06-18'", 0.3)
    (line,) = cm.changes(data, "spend", "at", groups=["2025-05", "2025-06"]).to_frame().itertuples()
    assert line.mix == 0 and line.rate == line.contribution < 0


def wobbling_cube(seed, *causes):
    """Four columns of six levels. Beside the noise of counting, each cell moves by some 3%."""
    rng = np.random.default_rng(seed)
    cells = pd.MultiIndex.from_product([list("uvwxyz")] * 4, names=list("abcd")).to_frame(index=False)
    usual, factors = rng.lognormal(5, 2, len(cells)), rng.lognormal(0, 0.03, len(cells))
    for cause in causes:
        factors *= np.where(cells.eval(cause), 2, 1)
    return cells.assign(late=False, calls=rng.poisson(usual)), cells.assign(
        late=True, calls=rng.poisson(usual * factors)
    )


@pytest.mark.parametrize("seed", range(5))
def test_a_cause_of_six_cells_is_found_beside_a_large_one(seed):
    causes = "a == 'u'", "b == 'v' and c == 'w' and d == 'x'"
    before, after = wobbling_cube(seed, *causes)
    rules = cm.changes(pd.concat([before, after]), "calls", "late", agg="sum")
    assert [rule.mask(before).tolist() for rule in rules] == [before.eval(each).tolist() for each in causes]
    for line, cause in zip(rules.to_frame().itertuples(), causes, strict=True):
        assert (
            0 < line.effect_low < line.effect == pytest.approx(after.query(cause)["calls"].sum() / 2, rel=0.2)
        )


@pytest.mark.parametrize("times", [0, 2], ids=["vanished", "duplicated"])
@pytest.mark.parametrize("seed", range(3))
def test_one_large_cell_is_named_as_that_cell(seed, times):
    before, after = wobbling_cube(seed)
    is_hit = before.index == before["calls"].idxmax()
    data = pd.concat([before, after[~is_hit], *[after[is_hit]] * times])
    (rule,) = cm.changes(data, "calls", "late", agg="sum")
    assert rule.mask(before).tolist() == is_hit.tolist()
    assert all(len(each.columns) <= 2 for each in cm.changes(data, "calls", "late", agg="sum", max_length=2))


def test_totals_give_the_overall_change_much_the_same_interval_as_their_rows():
    data = sales("2025-03-01", "2025-03-30", 1000).eval("late = at >= '2025-03-16'")
    data = scaled(data.assign(hour=data.pop("at").dt.hour // 6), "market == 'DE' and late", 0.5)
    totals = data.groupby(["late", "market", "device", "hour"], as_index=False).sum()
    of_rows, of_totals = (cm.changes(each, "spend", "late", agg="sum").overall for each in (data, totals))
    assert of_totals["high"] - of_totals["low"] == pytest.approx(of_rows["high"] - of_rows["low"], rel=0.3)


def test_a_covariate_that_explains_half_the_variance_saves_half_the_rows():
    rng = np.random.default_rng(0)
    data = visitors(rng, 8000).assign(treated=rng.random(8000) < 0.5, earlier=rng.normal(0, 15, 8000))
    data["spend"] += data["earlier"] + 2 * data["treated"]
    whole = cm.changes(data, "spend", "treated", columns=["market"]).overall
    half = cm.changes(data[:4000], "spend", "treated", columns=["market"], adjust=["earlier"]).overall
    assert half["effect_high"] - half["effect_low"] == pytest.approx(whole["high"] - whole["low"], rel=0.05)
    assert half["effect_low"] < 2 < half["effect_high"]


def test_what_is_held_and_how_rows_are_shared_are_each_said_once():
    data = sales("2025-03-01", "2025-03-30", 200).eval("late = at >= '2025-03-16'").drop(columns="at")
    data = scaled(scaled(data, "market == 'DE' and late", 2), "device == 'phone' and late", 0.5)
    held = dict(zip("abc", np.random.default_rng(1).random((3, len(data))) < 0.5, strict=True))
    text = repr(cm.changes(data.assign(**held), "spend", "late", adjust=list(held)))
    assert "holding a, b and c equal" in text and text.count("divides its contribution") == 1


def test_a_trial_with_a_few_matched_pairs_keeps_all_its_rows():
    rng = np.random.default_rng(0)
    traits = pd.DataFrame(rng.integers(0, 4, (3500, 10)), columns=list("abcdefghij")).astype(str) + "x"
    data = pd.concat(
        [
            traits.assign(treated=traits.index % 2 == 0),
            traits[:600].assign(treated=traits.index[:600] % 2 == 1),
        ]
    )
    overall = cm.changes(data.assign(y=rng.normal(0.2 * data["treated"])), "y", "treated").overall
    assert overall["effect_high"] - overall["effect_low"] == pytest.approx(
        4 * 1.96 / len(data) ** 0.5, rel=0.1
    )


def test_a_segment_that_one_arm_lacks_says_so():
    data = experiment(["old", "blue", "green"], 6000)
    data.loc[(data["arm"] == "green") & (data.index < 900), ["market", "spend"]] = "new", 90.0
    assert "only in green" in repr(cm.changes(data, "spend", "arm", groups=["old", "blue", "green"]))
