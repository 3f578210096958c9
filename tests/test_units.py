"""Rows that move together are found from the data, whatever their columns are called."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import contrastmine as cm

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
best_high = partial(cm.treatments, best="high", cv=None)
SPELLINGS = {
    "account": lambda numbers: [f"AC-{each}" for each in numbers],
    "Kundennr": lambda numbers: 70_000 + numbers,
    "x7": lambda numbers: numbers * 13.0,
    "household size": lambda numbers: pd.Categorical([f"h{each:x}" for each in numbers]),
}
SPELLED = pytest.mark.parametrize("name", SPELLINGS)


def traits(rng, rows):
    """Columns that tell nothing."""
    return pd.DataFrame(
        {
            "region": rng.choice(list("NESWC"), rows, p=[0.35, 0.3, 0.2, 0.1, 0.05]),
            "channel": rng.choice(["shop", "phone", "app"], rows),
            "years": rng.integers(1, 50, rows),
        }
    )


def members(rng, name, sizes):
    """Several rows for each unit, which share its traits, in no order; and the unit of each row."""
    unit = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    data = traits(rng, len(sizes)).iloc[unit].reset_index(drop=True)
    return data.assign(**{name: SPELLINGS[name](unit)}), unit


def alarms(mine):
    """In how many of ten runs there is a line. At the default alpha, more than two has a chance of 1%."""
    return sum(len(mine(np.random.default_rng(seed))) > 0 for seed in range(10))


def took_as_unit(rules, name):
    return any(f"{name!r} was taken as the unit" in note for note in rules.notes)


def uses(rules, name):
    return any(name in rule.columns for rule in rules)


@pytest.mark.parametrize(
    ("name", "accounts", "size"),
    [("account", 900, 5), ("Kundennr", 120, 20), ("x7", 300, 12), ("household size", 2000, 3)],
)
def test_a_trial_that_was_dealt_by_account(name, accounts, size):
    def mine(rng):
        data, unit = members(rng, name, rng.geometric(1 / size, accounts))
        data["treated"], data["renewed"] = (rng.random(accounts) < 0.5)[unit], rng.random(len(data)) < 0.15
        return cm.changes(data, "renewed", "treated")

    assert took_as_unit(mine(np.random.default_rng(0)), name)
    assert alarms(mine) <= 2


@pytest.mark.parametrize("mine", [cm.drivers, best_high], ids=["drivers", "treatments"])
@pytest.mark.parametrize(
    ("name", "units", "size"),
    [("account", 45, 8), ("Kundennr", 500, 10), ("x7", 45, 20), ("household size", 150, 8)],
)
def test_repeated_measures_are_not_new_evidence(mine, name, units, size):
    def run(rng, **settings):
        data, unit = members(rng, name, np.full(units, size))
        data["reading"] = rng.normal(rng.normal(50, 10, units)[unit], 3)
        return mine(data, "reading", columns=["region", "channel", "years"], **settings)

    assert alarms(run) <= 2 < alarms(partial(run, unit=None))


@SPELLED
def test_a_unit_that_is_found_gives_the_answer_of_one_that_is_named(name):
    rng = np.random.default_rng(0)
    data, unit = members(rng, name, 1 + rng.poisson(6, 400))
    data["spend"] = rng.normal(rng.normal(20, 3, 400)[unit] + 4 * (data["channel"] == "app"), 2)
    found, named = cm.drivers(data, "spend"), cm.drivers(data, "spend", unit=name)
    assert took_as_unit(found, name) and list(found.texts()) == list(named.texts()) == ["channel == 'app'"]
    figures = ["effect", "effect_low", "effect_high", "p_value"]
    assert np.allclose(*(each.evaluate(data).to_frame()[figures] for each in (found, named)))


@SPELLED
def test_the_lines_of_an_order_count_once_in_a_total(name):
    def mine(rng):
        data, order = members(rng, name, 1 + rng.poisson(9, 1200))
        data["period"] = rng.choice(["before", "after"], 1200)[order]
        data["amount"] = rng.lognormal(0, 0.9, 1200)[order] * rng.gamma(4, 3, len(data))
        return cm.changes(data, "amount", "period", agg="sum")

    assert alarms(mine) <= 2


@SPELLED
def test_a_code_whose_rows_do_not_move_together_is_no_unit(name):
    rng = np.random.default_rng(0)
    data = traits(rng, 4000).assign(**{name: SPELLINGS[name](rng.integers(0, 200, 4000))})
    rules = cm.drivers(data.assign(spend=rng.normal(0.3 * (data["channel"] == "app"))), "spend")
    assert list(rules.texts()) == ["channel == 'app'"] and not took_as_unit(rules, name)


@pytest.mark.parametrize(("name", "as_text"), [("date", False), ("wann", False), ("c3", True)])
@pytest.mark.parametrize(("days", "rows"), [(20, 6000), (60, 9000)])
def test_shocks_to_whole_days_widen_the_interval(name, as_text, days, rows):
    def mine(rng):
        day = rng.integers(0, days, rows)
        times = pd.Timestamp("2024-09-02") + pd.to_timedelta(day * 24 + rng.integers(0, 24, rows), "h")
        data = traits(rng, rows).assign(**{name: times.astype(str) if as_text else times})
        data["wait"] = rng.normal(rng.normal(8, 0.3, days)[day])
        return cm.changes(data.assign(period=np.where(day < days / 2, "before", "after")), "wait", "period")

    results = [mine(np.random.default_rng(seed)) for seed in range(10)]
    assert sum(len(rules) > 0 for rules in results) <= 2
    reach = np.mean([rules.overall["high"] - rules.overall["change"] for rules in results])
    assert reach == pytest.approx(2 * np.sqrt(4 * 0.3**2 / days + 4 / rows), rel=0.25)


@pytest.mark.parametrize("days", [200, 700])
def test_series_that_wander_do_not_explain_each_other(days):
    def mine(rng, **settings):
        series = rng.normal(size=(days, 4))
        for day in range(1, days):
            series[day] += 0.8 * series[day - 1]
        data = pd.DataFrame(series, columns=["rain", "posts", "rate", "visits"])
        return cm.drivers(data.assign(t=pd.date_range("2022-02-01", periods=days)), "visits", **settings)

    assert alarms(mine) <= 2 < alarms(partial(mine, unit=None))


def classes_in_schools(rng, schools, classes, pupils):
    """Each school numbers its classes from 0, so only the two columns together name a class."""
    room = np.arange(schools * classes).repeat(pupils)
    tablets, passed = (rng.random(len(room)) < rng.beta(0.7, 0.7, schools * classes)[room] for _ in range(2))
    return pd.DataFrame(
        {"school": room // classes, "form": room % classes, "tablets": tablets, "passed": passed}
    )


@pytest.mark.parametrize("shape", [(25, 2, 60), (12, 9, 90)], ids=str)
@pytest.mark.parametrize("mine", [cm.contrast_sets, cm.drivers], ids=["groups", "drivers"])
def test_several_columns_may_name_the_unit(mine, shape):
    def run(rng, unit):
        return mine(classes_in_schools(rng, *shape), "passed", columns=["tablets"], unit=unit)

    assert alarms(partial(run, unit=["school", "form"])) <= 2 < alarms(partial(run, unit=None))
    data = classes_in_schools(np.random.default_rng(0), *shape)
    data["room"] = data["school"] * 100 + data["form"]
    by_two, by_one = (
        mine(data, "passed", columns=["tablets"], unit=unit, alpha=None)
        for unit in (["school", "form"], "room")
    )
    assert len(by_two) == 1
    pd.testing.assert_frame_equal(by_two.to_frame(), by_one.to_frame())
    reopened = cm.RuleSet.from_json(by_two.to_json())
    pd.testing.assert_frame_equal(reopened.evaluate(data).to_frame(), by_one.evaluate(data).to_frame())


@pytest.mark.parametrize("name", ["machine_id", "Linie"])
@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize(("machines", "faulty", "spread"), [(40, 1, 0.2), (150, 3, 0.0)])
def test_a_unit_far_from_the_other_units_is_a_finding(name, as_text, machines, faulty, spread):
    rng = np.random.default_rng(0)
    machine, rates = rng.integers(0, machines, 15_000), 0.04 * rng.lognormal(0, spread, machines)
    rates[culprits := rng.choice(machines, faulty, replace=False)] = 0.45
    data = traits(rng, 15_000).assign(scrap=rng.random(15_000) < rates[machine])
    data[name] = [f"M{each}" for each in machine] if as_text else machine + 300
    flagged = cm.contrast_sets(data, "scrap").transform(data).any(axis=1)
    assert flagged.tolist() == np.isin(machine, culprits).tolist()


@pytest.mark.parametrize("name", ["branch_id", "Filiale"])
@pytest.mark.parametrize("branches", [30, 120])
def test_so_is_a_unit_whose_metric_fell(name, branches):
    rng = np.random.default_rng(0)
    branch, is_later = rng.integers(0, branches, 18_000), rng.random(18_000) < 0.5
    data = traits(rng, 18_000).assign(**{name: branch}, period=np.where(is_later, "after", "before"))
    usual = rng.gamma(5, 8, 18_000) * rng.lognormal(0, 0.25, branches)[branch]
    rules = cm.changes(
        data.assign(takings=usual * np.where((branch == 11) & is_later, 0.25, 1)), "takings", "period"
    )
    assert list(rules.texts()) == [f"{name} == 11"]


@pytest.mark.parametrize("visits", [150, 600])
def test_one_heavy_user_does_not_make_a_segment_win(visits):
    rng = np.random.default_rng(0)
    data, user = members(rng, "Kundennr", np.append(visits, 1 + rng.poisson(2, 4999)))
    data["treated"] = (rng.random(5000) < 0.5)[user]
    data["clicked"] = rng.random(len(data)) < np.where(user == 0, 0.95, 0.1)
    assert all("Kundennr" in rule.columns for rule in cm.changes(data, "clicked", "treated"))


@pytest.mark.parametrize("name", ["lines_per_order", "visits_by_user", "days_as_customer", "n", "session"])
@pytest.mark.parametrize(("largest", "rows"), [(40, 3000), (200, 12_000)])
def test_a_count_is_not_taken_for_an_id(name, largest, rows):
    rng = np.random.default_rng(0)
    data = traits(rng, rows).assign(**{name: rng.integers(1, largest + 1, rows)})
    is_large = data[name] >= largest // 2
    rules = cm.contrast_sets(data.assign(late=rng.random(rows) < np.where(is_large, 0.4, 0.12)), "late")
    assert len(rules) == 1 and uses(rules, name) and not took_as_unit(rules, name)
    assert (rules[0].mask(data) == is_large).mean() > 0.97


@pytest.mark.parametrize("seed", range(6))
def test_the_unit_is_not_its_age_nor_a_leak(seed):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame({"age": rng.integers(20, 80, 60), "well": rng.random(60) < 0.5})
    data = people.assign(who=[f"{each}x" for each in rng.permutation(60)]).loc[people.index.repeat(12)]
    notes = " ".join(cm.contrast_sets(data.assign(dose=rng.random(720)), "well").notes)
    assert "'who' was taken as the unit" in notes
    assert "leak" not in notes


@pytest.mark.parametrize("rows", [2000, 20_000])
def test_a_size_that_has_a_few_common_values_is_no_unit(rows):
    rng = np.random.default_rng(0)
    place = rng.choice(60, rows, p=rng.dirichlet(np.full(60, 0.4)))
    data = pd.DataFrame({"disk": 40 * place + 80, "fast": (rng.random(60) < 0.5)[place]})
    data["price"] = rng.normal(place / 20 + rng.normal(0, 0.3, 60)[place])
    assert not any("as the unit" in note for note in cm.drivers(data, "price").notes)


@pytest.mark.parametrize("rows", [2000, 20_000])
@pytest.mark.parametrize("heaped_on", ["round numbers", "zero"])
def test_a_heaped_amount_is_no_unit(rows, heaped_on):
    """People who apply by themselves ask for round sums, or for none, and pay more."""
    rng = np.random.default_rng(rows)
    is_direct, amounts = rng.random(rows) < 0.3, rng.lognormal(12, 1, rows).round()
    heaps = amounts.round(-4) if heaped_on == "round numbers" else 0
    data = pd.DataFrame({"v1": np.where(is_direct, heaps, amounts), "direct": is_direct})
    rules = cm.drivers(data.assign(y=rng.normal(is_direct)), "y")
    assert not any("as the unit" in note for note in rules.notes)


@pytest.mark.parametrize("rows", [3000, 30_000])
@pytest.mark.parametrize("kinds", [36, 80])
def test_a_column_of_a_few_large_kinds_is_no_unit(rows, kinds):
    """Most of the codes were renamed between two samples, and a field is no longer filled."""
    rng = np.random.default_rng(kinds)
    shares = 0.8 ** np.arange(kinds) + 0.004
    code = rng.choice(kinds, rows, p=shares / shares.sum())
    is_new = rng.random(rows) < np.where(code % 2, 0.95, 0.05)
    data = pd.DataFrame({"action": [f"code {each}" for each in code], "family": code % 3 == 0})
    data["injury"] = pd.Series(rng.choice(["yes", "no"], rows)).mask(is_new | (rng.random(rows) < 0.4))
    rules = cm.contrast_sets(data.assign(is_new=is_new), "is_new")
    assert not took_as_unit(rules, "action") and uses(rules, "injury")


def test_a_unit_that_every_row_has_is_taken_before_one_that_many_lack():
    rng = np.random.default_rng(0)
    data, school = members(rng, "account", np.full(80, 60))
    data["district"] = pd.Series([f"d{each // 2}" for each in school]).mask(rng.random(len(data)) < 0.4)
    data["score"] = rng.normal(rng.normal(0, 0.5, 40)[school // 2] + rng.normal(0, 0.4, 80)[school])
    assert took_as_unit(cm.drivers(data, "score"), "account")


def test_an_amount_that_most_rows_lack_is_no_unit(adult):
    rules = cm.contrast_sets(
        adult, "education", groups=["Doctorate", "Bachelors"], columns=["occupation", "income"]
    )
    assert not any("as the unit" in note for note in rules.notes)
