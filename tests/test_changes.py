"""`changes`: its figures against pandas, its tests against generated data, and everything else of a RuleSet."""

import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

import contrastmine as cm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def orders(rows=4000, seed=0):
    """Prices that depend on the plan and on age, and have not changed."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame(
        {
            "period": rng.choice(["before", "after"], rows),
            "region": rng.choice(list("ABCDE"), rows),
            "plan": rng.choice(["free", "plus", "pro"], rows, p=[0.5, 0.3, 0.2]),
            "age": rng.integers(18, 80, rows),
            "visits": rng.integers(1, 30, rows),
        }
    )
    level = data["plan"].map({"free": 30, "plus": 40, "pro": 55}) + data["age"] / 5
    return data.assign(price=level + rng.normal(0, 4, rows))


def raised(data, segment, by):
    return data.assign(price=data["price"] + by * (data.eval(segment) & (data["period"] == "after")))


def halved(data, segment):
    leaves = data.eval(segment) & (data["period"] == "after") & (np.arange(len(data)) % 2 == 0)
    return data[~leaves]


@pytest.fixture(scope="module")
def moved():
    return halved(raised(raised(orders(), "region == 'B'", 25), "age >= 60", -12), "plan == 'pro'")


def mine(data, **settings):
    return cm.changes(data, "price", "period", **settings)


def test_each_cause_is_a_line_and_no_more(moved):
    rules = mine(moved)
    assert rules.texts()[0] == "region == 'B'"
    assert sorted(rules.texts()) == ["age >= 60", "plan == 'pro'", "region == 'B'"]


@pytest.mark.parametrize("settings", [{}, {"agg": "sum"}, {"per": "visits"}, {"weights": "visits"}])
def test_figures_are_those_of_pandas(moved, settings):
    rules = mine(moved, **settings)
    weight = moved["visits"] if "weights" in settings else 1
    table = moved.assign(y=moved["price"] * weight, d=moved["visits"] if "per" in settings else weight)

    def sums(rows):
        return table[rows].groupby("period")[["y", "d"]].sum().loc[["before", "after"]]

    everything, is_sum = sums(table["d"] > 0), "agg" in settings
    overall = everything["y"] if is_sum else everything["y"] / everything["d"]
    lines_matched = rules.transform(table).sum(axis=1).clip(1)
    assert len(rules) > 1 and lines_matched.max() > 1
    for rule, line in zip(rules, rules.to_frame().itertuples(), strict=True):
        matched = np.asarray(rule.mask(table))
        divided = table[["y", "d"]].div(lines_matched, axis=0)[matched]
        inside, own = sums(matched), divided.groupby(table["period"]).sum().loc[["before", "after"]]
        values = inside["y"] if is_sum else inside["y"] / inside["d"]
        shares, means = own["d"] / (1 if is_sum else everything["d"]), own["y"] / own["d"]
        mix = shares.diff().iloc[1] * (means.mean() - (0 if is_sum else overall["before"]))
        expected = matched.sum(), *values, values.diff().iloc[1], mix, shares.mean() * means.diff().iloc[1]
        assert (line.rows, line.before, line.after, line.change, line.mix, line.rate) == pytest.approx(
            expected
        )
        assert line.contribution == pytest.approx(line.mix + line.rate)
        assert line.low < line.change < line.high
    for some in (rules, rules[1:]):
        total = some.to_frame()["contribution"].sum() + some.question.others(some)["contribution"]
        assert total == pytest.approx(overall.diff().iloc[1])


def test_the_overall_interval_is_close_to_welchs(moved):
    after, before = (moved.loc[moved["period"] == each, "price"] for each in ("after", "before"))
    overall, welch = mine(moved).question.overall(), stats.ttest_ind(after, before, equal_var=False)
    low, high = welch.confidence_interval()
    assert 0.999 <= (overall["high"] - overall["low"]) / (high - low) < 1.15


def test_an_even_change_gives_no_lines_and_says_so():
    rules = mine(raised(orders(), "age > 0", 5))
    assert len(rules) == 0
    assert "The change is even" in repr(rules) and "is beyond chance" in repr(rules)
    assert list(rules.to_frame()) == list(mine(raised(orders(), "age > 50", 20)).to_frame())


def test_a_segment_that_nearly_passes_is_named_as_a_lead():
    leads = 0
    for by in np.linspace(0, 4, 21):
        data = raised(orders(), "region == 'B'", by)
        rules, inside = mine(data), data.query("region == 'B'").groupby("period")["price"].mean()
        for note in (note for note in rules.notes if "may well be chance: region == 'B'" in note):
            before, after = map(float, note.removesuffix(".").split(" went from ")[1].split(" to "))
            assert not rules and [before, after] == pytest.approx(
                inside[["before", "after"]].tolist(), abs=0.06
            )
            leads += 1
    assert leads


def test_for_a_sum_even_is_in_proportion():
    data = orders()
    grown = pd.concat([data, orders(seed=1).query("period == 'after'")], ignore_index=True)
    grown["price"] *= np.where(grown["period"] == "after", 1.3, 1)
    assert len(mine(grown, agg="sum")) == 0
    (line,) = mine(halved(grown, "region == 'C'"), agg="sum").to_frame().itertuples()
    assert line.rule == "region == 'C'"


def test_the_row_for_all_rows_adds_up_the_others_whichever_are_shown(moved):
    for rules in (mine(moved), mine(moved)[1:]):
        (contributions,) = (each.values for each in rules.listing().figures if each.heading == "contribution")
        assert contributions[0] == pytest.approx(contributions[1:].sum()) == rules.overall["change"]


def test_a_change_of_mix_alone_is_mix():
    (line,) = mine(halved(orders(20_000), "plan == 'pro'")).to_frame().itertuples()
    assert line.rule == "plan == 'pro'" and line.mix < 0 and abs(line.rate) < abs(line.mix) / 10


@pytest.mark.parametrize("agg", ["mean", "sum"])
@pytest.mark.parametrize("absent", ["before", "after"])
def test_a_segment_of_ordinary_rows_that_appears_or_vanishes(agg, absent):
    rules = mine(orders().query("region != 'D' or period != @absent"), agg=agg)
    (line,) = rules.to_frame().itertuples()
    assert line.rule == "region == 'D'" and line.rate == 0 and "only in" in repr(rules)
    assert getattr(line, absent) == 0 if agg == "sum" else np.isnan(getattr(line, absent))


def test_columns_that_restate_the_period_are_set_aside():
    data = orders()
    days = np.random.default_rng(0).integers(0, 23, len(data)) + 23 * (data["period"] == "after")
    data = data.assign(
        date=pd.Timestamp("2025-01-01") + pd.to_timedelta(days, "D"), tag=data["period"].str.upper()
    )
    rules = mine(raised(data, "date.dt.day_of_week >= 5", 15))
    assert rules.texts() == ["weekday(date) in Sat..Sun"]
    assert "Set aside as restating 'period': 'date', 'tag'" in " ".join(rules.notes)


def test_a_number_that_is_nearly_always_zero_does_not_restate_the_period():
    data = orders().sort_values("period", ascending=False).assign(pool=0)
    data.iloc[:6, -1] = range(100, 700, 100)
    assert "restating" not in repr(mine(data))


def test_a_cut_moves_to_where_the_change_steps():
    assert mine(raised(orders(8000), "age >= 57", 30)).texts() == ["age >= 57"]


def test_two_steps_on_one_column_add_up():
    rules = mine(raised(raised(orders(8000), "age >= 70", 30), "age >= 50", 12))
    effects = rules.to_frame().set_index("rule")["effect"]
    assert effects.to_dict() == pytest.approx({"age >= 50": 12, "age >= 70": 30}, abs=1)


@pytest.mark.parametrize(
    "segment", ["region in ['A', 'D']", "region == 'B' and plan == 'free'", "30 <= age < 50"]
)
def test_sets_pairs_and_ranges_are_found_whole(segment):
    assert mine(raised(orders(), segment, 20)).texts() == [segment]


def test_a_small_segment_that_the_change_passed_by_is_named():
    assert mine(raised(orders(), "region != 'C'", 15)).texts() == ["region == 'C'"]


@pytest.mark.parametrize("settings", [{}, {"agg": "sum"}, {"per": "visits"}])
def test_counts_give_the_expanded_table(moved, settings):
    counted = moved[:1200].assign(n=np.arange(1200) % 4)
    expanded = counted.loc[counted.index.repeat(counted["n"])].drop(columns="n")
    rules = mine(counted, counts="n", **settings)
    assert len(rules) and rules == mine(expanded, **settings) == mine(expanded[::-1], **settings)
    assert rules.evaluate(counted) == rules.evaluate(expanded.assign(n=1))


def totals(seed=0, drop=1.0):
    """Revenue with one row for each region, product and year."""
    rng = np.random.default_rng(seed)
    cells = pd.MultiIndex.from_product([list("ABCDEF"), list("pqrst")], names=["region", "product"])
    cells = cells.to_frame(index=False).assign(price=rng.lognormal(8, 1, 30))
    data = pd.concat([cells.assign(period="before"), cells.assign(period="after")], ignore_index=True)
    factor = np.where(data["period"] == "after", np.where(data["region"] == "C", drop, 1.1), 1)
    return data.assign(price=data["price"] * factor * rng.lognormal(0, 0.05, 60))


def test_a_table_of_totals_is_compared_row_by_row():
    rules = mine(totals(drop=0.7), agg="sum")
    assert rules.texts() == ["region == 'C'"] and rules.to_frame()["high"][0] < 0
    assert rules.evaluate(totals(1, drop=0.7)).to_frame()["adjusted_p"][0] < 1e-4
    assert rules.evaluate(totals(1, drop=1.1)).to_frame()["adjusted_p"][0] > 0.05
    assert sum(len(mine(totals(seed, drop=1.1), agg="sum", top=1)) for seed in range(40)) <= 3


def test_in_a_table_of_totals_a_shift_of_the_denominators_is_mix():
    data = totals(drop=0.4).rename(columns={"price": "visits"})
    data["price"] = data["visits"] * np.where(data["region"] == "C", 0.2, 0.05)
    (line,) = mine(data, per="visits").to_frame().itertuples()
    assert line.rule == "region == 'C'" and line.mix < 0 and line.rate == pytest.approx(0, abs=1e-12)


def people(seed, in_both):
    """Many rows from each of a few people, each with a level of their own."""
    rng, data = np.random.default_rng(seed), orders(150, seed).drop(columns="visits")
    data = data.assign(user_id=np.arange(150), price=rng.normal(50, 20, 150))
    data = data.loc[data.index.repeat(rng.integers(4, 20, 150))].reset_index(drop=True)
    if in_both:
        data["period"] = rng.choice(["before", "after"], len(data))
    return data.assign(price=data["price"] + rng.normal(size=len(data)))


def test_units_are_found_and_counted():
    assert sum(len(mine(people(seed, False), top=1)) for seed in range(20)) <= 2
    assert len(mine(people(0, False), unit=None, exclude="user_id"))
    assert repr(mine(people(0, False))).count("'user_id' was taken as the unit") == 1


def test_a_unit_in_both_periods_is_compared_with_itself():
    data = people(0, True).groupby(["user_id", "period"], as_index=False).first()
    data = raised(data, "region == 'B'", 4)
    assert mine(data).texts() == ["region == 'B'"]
    (line,) = mine(data).to_frame().itertuples()
    assert 2 < line.effect_low < 4 < line.effect_high < 6  # People differ by 20.


def test_a_column_within_which_the_period_never_varies_is_the_unit():
    data = orders()
    data["batch"] = np.random.default_rng(0).permutation(200)[
        np.arange(len(data)) % 100 * 2 + (data["period"] == "after")
    ]
    data["shift"] = data["batch"] % 3
    assert "dealt by 'batch'" in repr(mine(data))


@pytest.mark.parametrize("kind", ["heavy tail", "rare events", "overdispersed", "weights"])
def test_chance_seldom_gives_a_line(kind):
    alarms = 0
    for seed in range(30):
        rng, data = np.random.default_rng(seed), orders(1500, seed)
        data["period"] = np.where(rng.random(1500) < 0.15, "after", "before")
        data["visits"], level = np.ceil(rng.lognormal(4, 1.5, 1500)).astype(int), data["price"] / 50
        data["price"], settings = {
            "heavy tail": (level * rng.pareto(1.5, 1500), {}),
            "rare events": (rng.random(1500) < level / 50, {}),
            "overdispersed": (rng.binomial(data["visits"], level * rng.beta(2, 40, 1500)), {"per": "visits"}),
            "weights": (level, {"weights": "visits"}),
        }[kind]
        alarms += len(mine(data, top=1, **settings))
    assert alarms <= 2


@pytest.mark.parametrize("case", ["rows", "units", "totals"])
def test_polars_and_dask_agree_with_pandas(moved, case):
    data, settings = {
        "rows": (moved, {"weights": "visits", "given": "age < 75", "top": 2}),
        "units": (raised(people(0, True), "region == 'B'", 20), {"top": 1}),
        "totals": (totals(drop=0.7), {"agg": "sum"}),
    }[case]
    rules, pieces = (
        mine(data, **settings),
        dd.from_pandas(data.sample(frac=1, random_state=0).reset_index(drop=True), 3),
    )
    assert len(rules) and rules == mine(pl.from_pandas(data), n_jobs=1, **settings) == mine(
        pieces, **settings
    )
    assert rules.evaluate(data) == rules.evaluate(pieces)


def test_it_is_a_whole_rule_set(moved):
    moved = moved.assign(coast=moved["region"].isin(["A", "B"]))
    rules = mine(moved)
    for copy in (cm.RuleSet.from_json(rules.to_json()), pickle.loads(pickle.dumps(rules))):
        assert copy == rules and repr(copy) == repr(rules) and copy.evaluate(moved) == rules.evaluate(moved)
    again, mined = rules.evaluate(moved).to_frame(), rules.to_frame()
    assert again["contribution"].equals(mined["contribution"]) and (again["low"] > mined["low"]).all()
    assert (rules.evaluate(orders(seed=5)).to_frame()["adjusted_p"] > 0.05).all()
    assert "(all other rows)" in rules._repr_html_()
    assert any(len(rules.folded(place)) for place in range(len(rules)))
    assert all(repr(rules.folded(place)) for place in range(len(rules)))


def test_any_rule_can_be_measured(moved):
    question = mine(moved).question
    everything = cm.RuleSet.of([cm.Rule()], question, moved).to_frame().iloc[0]
    assert everything["change"] == pytest.approx(question.overall()["change"])
    rules = cm.RuleSet.of(
        [cm.Rule.parse("age > 500", moved), cm.Rule(), cm.Rule.parse("price > 50", moved)], question, moved
    )
    assert rules.to_frame()["rows"].tolist() == [0, len(moved), (moved["price"] > 50).sum()] and repr(rules)
    assert len(cm.RuleSet.of([], question, moved).to_frame()) == 0


@pytest.mark.parametrize(("factor", "offset"), [(1e-12, 0), (1e12, 0), (1, 1e9), (-1, 0)])
def test_the_scale_of_the_metric_does_not_matter(moved, factor, offset):
    assert list(mine(moved.assign(price=moved["price"] * factor + offset))) == list(mine(moved))


@pytest.mark.parametrize("agg", ["mean", "sum"])
def test_metrics_without_noise(agg):
    data = pd.concat([orders(500).assign(period=each) for each in ("before", "after")], ignore_index=True)
    for constant in (0, 0.1):
        assert len(mine(data.assign(price=constant), agg=agg)) == 0
        assert mine(raised(data.assign(price=constant), "region == 'B'", 0.3), agg=agg).texts() == [
            "region == 'B'"
        ]
    assert (
        len(mine(data.assign(price=data["price"] * np.where(data["period"] == "after", 1.1, 1)), agg=agg))
        == 0
    )


def test_two_rare_events_in_two_rows_are_no_surer_than_the_exact_test():
    data = orders().assign(
        price=np.arange(4000) % 80 == 0, period=np.where(np.arange(4000) % 11, "before", "after")
    )
    data["kiosk"] = (data["period"] == "before") & (np.arange(4000) < 45) & ~data["price"]
    data.loc[[0, 880], "kiosk"] = True
    kiosk, line = (
        data[data["kiosk"]],
        mine(data, alpha=None, top=1).to_frame().set_index("rule").loc["kiosk == True"],
    )
    assert line["p_value"] >= stats.fisher_exact(pd.crosstab(kiosk["period"], kiosk["price"])).pvalue


def test_tiny_tables():
    data = pd.DataFrame({"period": ["before", "after"] * 2, "shop": list("aabb"), "price": [1, 5, 2, 2]})
    assert "alpha=None" in repr(mine(data)) and repr(mine(data[:2]))
    assert mine(data, alpha=None).texts() == ["shop == 'a'"]


def test_true_and_false_however_spelled(moved):
    high = moved["price"] > 50
    rules = mine(moved.assign(price=high))
    assert len(rules) and "points" in repr(rules)
    for cells in (high.astype(int), high.map({True: "Yes", False: "No"}), high.astype("boolean")):
        assert mine(moved.assign(price=cells)) == rules


def test_missing_metrics_are_left_out_and_counted(moved):
    holes = moved.assign(price=moved["price"].mask(np.arange(len(moved)) < 7))
    rules = mine(holes)
    assert rules == mine(moved[7:]) and "7 rows were left out, because 'price' is missing." in rules.notes


def test_groups_choose_and_order_the_periods(moved):
    forward = mine(moved).to_frame().iloc[0]
    three = pd.concat([moved, orders(seed=3).assign(period="long ago")])
    backward = mine(three, groups=["after", "before"]).to_frame().iloc[0]
    assert (backward["rule"], backward["change"]) == (forward["rule"], -forward["change"])


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        ({}, {"metric": "prize"}, "Did you mean 'price'"),
        ({}, {"metric": "plan"}, "must be numbers"),
        ({}, {"metric": "period"}, "the same column"),
        ({}, {"between": "region"}, "which has 5 values"),
        ({"age": np.arange(50) % 4}, {"between": "age"}, ">= start"),
        ({"period": "after"}, {}, "It needs two"),
        ({}, {"groups": ["before"]}, "must list two or more"),
        ({}, {"groups": ["before", "later"]}, "no value 'later'"),
        ({}, {"agg": "median"}, "agg must be one of"),
        ({}, {"agg": "sum", "per": "visits"}, "does not go with"),
        ({}, {"per": "visits", "counts": "visits"}, "cannot also be"),
        ({"visits": -1}, {"per": "visits"}, "from 0 up"),
        ({"visits": 0}, {"per": "visits"}, "0 in every row"),
        ({"price": np.inf}, {}, "cannot be added up"),
        ({"price": np.nan}, {}, "missing in every row"),
        ({"price": pd.Timedelta("1s")}, {}, "holds durations"),
        ({}, {"given": "age > 500"}, "matches no rows"),
    ],
)
def test_errors_name_the_cause(change, settings, message):
    with pytest.raises(ValueError, match=message):
        cm.changes(orders(50).assign(**change), **{"metric": "price", "between": "period"} | settings)


def test_a_later_line_names_the_side_that_moved_beside_the_earlier_ones():
    rng = np.random.default_rng(0)
    site, arm = rng.choice(list("abcd"), 8000, p=[0.33, 0.27, 0.2, 0.2]), rng.random(8000) < 0.5
    fall = np.select([site == "a", site == "b"], [0.8, 0.35], 0.1)
    data = pd.DataFrame({"site": site, "arm": arm, "y": rng.normal(-fall * arm, 0.4)})
    assert list(cm.changes(data, "y", "arm").texts()) == ["site == 'a'", "site == 'b'"]
