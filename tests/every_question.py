"""A table with planted answers, and a result of every kind for the views to draw."""

from functools import cache

import numpy as np
import pandas as pd

import contrastmine as cm

MONTHS, COLUMNS = ["2025-02", "2025-03"], ["city", "device", "age"]


@cache
def orders():
    rng, n = np.random.default_rng(0), 12000
    day = pd.Timestamp("2025-01-01") + pd.to_timedelta(rng.integers(0, 120, n), "D")
    city, device = rng.choice(["Lyon", "Seoul", "<i>$5 or $9"], n), rng.choice(["phone", "desk"], n)
    age, arm, noise = rng.integers(18, 80, n), rng.choice(["control", "a", "b"], n), rng.normal(50, 5, n)
    in_march = day >= "2025-03-01"
    return pd.DataFrame(
        {
            "day": day,
            "city": city,
            "device": device,
            "age": age,
            "arm": arm,
            "flat": noise,
            "even": noise + 3 * in_march,
            "spend": noise + in_march * (6 * (device == "phone") - 9 * (city == "Lyon")),
            "price": 1000 * (noise + 8 * (age < 50) + 6 * (age < 30) + 4 * (city == "Seoul")),
            "bought": rng.random(n) < 0.1 + 0.2 * (age < 30) + 0.3 * (arm == "b") * (device == "phone"),
            "plan": np.where(rng.random(n) < 0.5, np.where(age < 40, "free", "pro"), "basic"),
        }
    )


def _leaves(table):
    return cm.DecisionTreeRegressor(max_depth=2).fit(table[COLUMNS], table["price"]).to_rules()


def _changes(metric, between="day", **options):
    return lambda table: cm.changes(table, metric, between, **{"columns": COLUMNS} | options)


KINDS = {
    "contrast": lambda table: cm.contrast_sets(table, "bought", columns=COLUMNS),
    "adjusted contrast": lambda table: cm.contrast_sets(table, "bought", columns=COLUMNS, adjust="arm"),
    "complete list": lambda table: cm.contrast_sets(table, "bought", columns=COLUMNS, keep="all", top=5),
    "adjusted complete list": lambda table: cm.treatments(
        table, "plan", order=["free", "basic", "pro"], columns=COLUMNS, adjust="arm", keep="all", top=3
    ),
    "profiles": lambda table: cm.contrast_sets(table, "plan", columns=COLUMNS),
    "treatments": lambda table: cm.treatments(table, "price", best="high", columns=COLUMNS),
    "drivers": lambda table: cm.drivers(table, "price", columns=COLUMNS),
    "drivers of a chance": lambda table: cm.drivers(table, "bought", columns=COLUMNS),
    "change": _changes("spend", groups=MONTHS),
    "adjusted change": _changes("spend", groups=MONTHS, columns=COLUMNS[:2], adjust="age"),
    "even change": _changes("even", groups=MONTHS),
    "arms": _changes("bought", "arm", groups=["control", "a", "b"]),
    "timeline": _changes("spend"),
    "move of all rows": _changes("even"),
    "still timeline": _changes("flat"),
    "breakdown": lambda table: answer_of("drivers")[0].breakdown(table, "city"),
    "breakdown of a change": lambda table: answer_of("change")[0].breakdown(table, "city"),
    "baskets": cm.association_rules,
    "leaves": _leaves,
}


@cache
def answer_of(kind):
    """The rules, and the data that they are about."""
    data = orders()
    if kind == "baskets":
        data = pd.get_dummies(data[["device", "arm"]]).assign(bought=data["bought"], young=data["age"] < 30)
    return KINDS[kind](data), data
