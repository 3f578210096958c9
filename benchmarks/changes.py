"""How often `changes` finds the segment that moved, how often it reports one that did not, and how long it takes.

The parts "incidents" and "flights" need --data, with incidents.csv.gz, incident_causes.csv and flights.csv.gz.
"""

import argparse
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import best_time, options, report, table

import contrastmine as cm

LABELS = ["cdn", "bitrate", "device", "p2p", "isp"]
RUNS = 100


def held_out(incidents: pd.DataFrame) -> set[int]:
    """The half that was set aside while the method was tuned."""
    numbers = sorted(incidents["incident"].unique())
    return set(np.random.default_rng(0).permutation(numbers)[: len(numbers) // 2].tolist())


def is_a_cause(selected: Any, case: pd.DataFrame, causes: pd.Series) -> bool:
    """Whether the rows that are `selected` are exactly those of one of the `causes`."""
    for cause in causes:
        tests = [
            case[name].astype(str) == value for name, value in (x.split("=") for x in cause.split(" and "))
        ]
        if np.array_equal(np.all(tests, axis=0), selected):
            return True
    return False


def incident_cases(incidents: pd.DataFrame, as_text: bool) -> dict[int, pd.DataFrame]:
    cases = {}
    for number, case in incidents.groupby("incident"):
        case = (
            case.dropna(axis=1, how="all")
            .assign(now=case["minute"] == 0)
            .drop(columns=["incident", "minute"])
        )
        cases[number] = case.astype({name: str for name in LABELS if name in case and as_text})
    return cases


def incidents(args: argparse.Namespace) -> None:
    if (data := table(args, "incidents")) is None:
        return
    causes, aside, rows = pd.read_csv(args.data / "incident_causes.csv"), held_out(data), []
    for as_text in (True, False):
        results = []
        for number, case in incident_cases(data, as_text).items():
            seconds, rules = best_time(
                lambda case=case: cm.changes(case, "bad", "now", per="total"), repeats=2
            )
            known = causes.loc[causes["incident"] == number, "cause"]
            hit = len(rules) > 0 and is_a_cause(rules[0].mask(case), case, known)
            results.append({"aside": number in aside, "hit": hit, "seconds": seconds, "lines": len(rules)})
        found = pd.DataFrame(results)
        for name, part in [
            ("tuned on", found[~found["aside"]]),
            ("set aside", found[found["aside"]]),
            ("all", found),
        ]:
            rows.append(
                {
                    "labels read as": "text" if as_text else "numbers",
                    "incidents": name,
                    "first line is a cause": f"{part['hit'].sum()} of {len(part)} ({part['hit'].mean():.0%})",
                    "lines": part["lines"].mean(),
                    "mean s": part["seconds"].mean(),
                    "longest s": part["seconds"].max(),
                }
            )
    report("Incidents of a video service", rows)


def people(rng: np.random.Generator, rows: int, treated: float = 0.5) -> tuple[pd.DataFrame, Any]:
    """People in a trial, and a score with variance near 1 that three of their columns give."""
    data = pd.DataFrame(
        {
            "arm": np.where(rng.random(rows) < treated, "treatment", "control"),
            "age": rng.integers(18, 80, rows),
            "visits": rng.poisson(4, rows),
            "plan": rng.choice(["free", "plus", "pro"], rows, p=[0.6, 0.3, 0.1]),
            "device": rng.choice(["phone", "desktop", "tablet"], rows, p=[0.5, 0.35, 0.15]),
            "region": rng.choice(list("ABCDEFGH"), rows),
            "new": rng.random(rows) < 0.4,
        }
    )
    plan = data["plan"].map({"free": -0.5, "plus": 0.5, "pro": 1.5})
    return data, ((data["age"] - 48) / 36 + (data["visits"] - 4) / 4 + plan).to_numpy()


Generated = tuple[pd.DataFrame, dict[str, Any]]
Outcome = Callable[[np.random.Generator, Any, Any], Any]
EVEN: dict[str, tuple[Outcome, dict[str, Any]]] = {
    "normal, +0.5": (lambda rng, score, arm: 2 * score + 0.5 * arm + rng.normal(size=len(arm)), {}),
    "true or false, odds × 1.5": (
        lambda rng, score, arm: rng.logistic(size=len(arm)) < score + 0.4 * arm - 1,
        {},
    ),
    "rare events, no effect": (lambda rng, score, arm: rng.logistic(size=len(arm)) < score - 5, {}),
    "log-normal, × 1.2": (lambda rng, score, arm: rng.lognormal(score, 1.5) * (1 + 0.2 * arm), {}),
    "Pareto (1.5), +1": (lambda rng, score, arm: rng.pareto(1.5, len(arm)) * np.exp(score) + arm, {}),
    "sum of log-normal, × 1.2": (
        lambda rng, score, arm: rng.lognormal(score, 1) * (1 + 0.2 * arm),
        {"agg": "sum"},
    ),
}


def even_trial(name: str, treated: float) -> Callable[[np.random.Generator], Generated]:
    def make(rng: np.random.Generator) -> Generated:
        (data, score), (outcome, settings) = people(rng, 4000, treated), EVEN[name]
        return data.assign(y=outcome(rng, score, (data["arm"] == "treatment").to_numpy())), settings

    return make


def overdispersed(rows: int) -> Callable[[np.random.Generator], Generated]:
    def make(rng: np.random.Generator) -> Generated:
        data, score = people(rng, rows, 0.3)
        views = np.ceil(rng.lognormal(6, 1.5, rows)).astype(int)
        rates = np.minimum(0.02 * np.exp(score / 2) * rng.gamma(3, 1 / 3, rows), 1)
        return data.assign(y=rng.binomial(views, rates), views=views), {"per": "views"}

    return make


def grid(kind: str, days: int) -> Callable[[np.random.Generator], Generated]:
    """Totals by region, product and channel, each of which has its own level, and its own good and bad days."""

    def make(rng: np.random.Generator) -> Generated:
        cells = pd.MultiIndex.from_product(
            [list("ABCDEF"), list("pqrst"), ["web", "shop"]], names=["region", "product", "channel"]
        )
        cells = cells.to_frame(index=False).assign(
            size=rng.lognormal(6, 1.5, 60), level=rng.lognormal(-3.5, 0.7, 60)
        )
        data = pd.concat([cells.assign(arm="before")] * days + [cells.assign(arm="after")], ignore_index=True)
        size, level, rows = (
            data.pop("size"),
            data.pop("level") * np.where(data["arm"] == "after", 1.2, 1),
            len(data),
        )
        if kind == "sum":
            return data.assign(y=size * level * rng.lognormal(0, 1, rows)), {"agg": "sum"}
        views = rng.poisson(size) + 1
        wobble = rng.gamma(3, 1 / 3, rows) if kind == "ratio" else np.exp(0.15 * rng.standard_t(3, rows))
        return data.assign(y=rng.binomial(views, np.minimum(level * wobble, 1)), views=views), {
            "per": "views"
        }

    return make


def weighted(rng: np.random.Generator) -> Generated:
    data, settings = even_trial("normal, +0.5", 0.5)(rng)
    return data.assign(weight=rng.lognormal(0, 1, len(data))), settings | {"weights": "weight"}


def repeated(units: int, in_both: bool) -> Callable[[np.random.Generator], Generated]:
    def make(rng: np.random.Generator) -> Generated:
        data, score = people(rng, units)
        data = data.assign(user_id=np.arange(units), y=2 * score + rng.normal(size=units))
        data = data.loc[data.index.repeat(np.ceil(rng.lognormal(1.5, 0.8, units)).astype(int))]
        if in_both:
            data["arm"] = rng.choice(["control", "treatment"], len(data))
        return data.assign(y=data["y"] + 0.5 * (data["arm"] == "treatment") + rng.normal(size=len(data))), {}

    return make


def even(args: argparse.Namespace) -> None:
    makers = {
        f"{name}, {share:.0%} treated": even_trial(name, share) for name in EVEN for share in (0.5, 0.1)
    }
    makers |= {f"overdispersed ratio, {rows:,} rows": overdispersed(rows) for rows in (100, 2000)}
    makers |= {
        f"totals, {kind}, {days} to 1 rows": grid(kind, days)
        for kind in ("sum", "ratio", "spiky ratio")
        for days in (1, 4)
    }
    makers |= {"uneven weights": weighted}
    makers |= {f"{units:,} units in one arm each": repeated(units, False) for units in (50, 1000)}
    makers |= {f"{units:,} units in both": repeated(units, True) for units in (50, 1000)}
    rows = []
    for name, make in makers.items():
        generated = (make(np.random.default_rng(seed)) for seed in range(RUNS))
        alarms = sum(len(cm.changes(data, "y", "arm", top=1, **settings)) for data, settings in generated)
        rows.append({"outcome": name, f"runs of {RUNS} with a line": alarms})
    report("Even effects", rows)


SEGMENTS = ["device == 'tablet'", "plan == 'plus'", "age >= 60", "device == 'phone' and new == True"]


def trials(args: argparse.Namespace) -> None:
    rows = []
    for outcome, size in [("number", 10_000), ("true or false", 40_000)]:
        for segment in SEGMENTS:
            first = covered = 0
            for seed in range(RUNS // 2):
                data, score = people(rng := np.random.default_rng(seed), size)
                inside, arm = data.eval(segment).to_numpy(), (data["arm"] == "treatment").to_numpy()
                if outcome == "number":  # The predictors give four fifths of the variance.
                    data["y"], effect = 2 * score + arm * (0.3 + inside) + rng.normal(size=size), 1.3
                else:
                    chance, effect = 0.6 / (1 + np.exp(-2 * score)) + arm * (0.02 + 0.1 * inside), 0.12
                    data["y"] = rng.random(size) < chance
                if rules := cm.changes(data, "y", "arm", top=3):
                    selected, line = np.asarray(rules[0].mask(data)), rules.to_frame().iloc[0]
                    is_it = (selected & inside).sum() >= 0.9 * (selected | inside).sum()
                    first, covered = (
                        first + is_it,
                        covered + (is_it and line["low"] <= effect <= line["high"]),
                    )
            rows.append(
                {
                    "outcome": outcome,
                    "segment": segment,
                    f"first, of {RUNS // 2}": int(first),
                    "interval covers": int(covered),
                }
            )
    report("Trials with an extra effect in one segment", rows)


def covariate(args: argparse.Namespace) -> None:
    rows = []
    for size, adjust in [(2000, None), (1000, None), (1000, ["earlier"])]:
        found = []
        for seed in range(4 * RUNS):
            earlier, noise = (rng := np.random.default_rng(seed)).normal(size=(2, size)) / np.sqrt(2)
            data = people(rng, size)[0][["arm", "plan"]].assign(earlier=earlier)
            data["y"] = earlier + noise + 0.125 * (data["arm"] == "treatment")
            found.append(cm.changes(data, "y", "arm", columns=["plan"], adjust=adjust).overall)
        low, high = pd.DataFrame(found)[["effect_low", "effect_high"]].to_numpy(float).T
        rows.append(
            {
                "rows": size,
                "adjusted": bool(adjust),
                "width of the interval": float(np.mean(high - low)),
                "percent that show the effect": 100 * float(np.mean(low > 0)),
                "percent that cover it": 100 * float(np.mean((low < 0.125) & (high > 0.125))),
            }
        )
    report("A trial with a covariate that explains half the variance", rows)


def mix(args: argparse.Namespace) -> None:
    first = alone = 0
    parts, gaps = [], []
    for seed in range(RUNS // 2):
        data, score = people(rng := np.random.default_rng(seed), 20_000)
        data["y"] = 2 * score + rng.normal(size=len(data))
        data = data[(data["arm"] == "control") | (data["plan"] != "pro") | (rng.random(len(data)) < 0.5)]
        rules = cm.changes(data, "y", "arm")
        is_it = str(rules[0]) == "plan == 'pro'"
        first, alone, line = first + is_it, alone + (is_it and len(rules) == 1), rules.to_frame().iloc[0]
        parts.append(abs(line["mix"]) / (abs(line["mix"]) + abs(line["rate"])))
        total = rules.to_frame()["contribution"].sum() + rules.question.others(rules)["contribution"]
        gaps.append(abs(total - data.groupby("arm")["y"].mean().diff().iloc[1]))
    row = {
        f"first, of {RUNS // 2}": first,
        "and alone": alone,
        "median share that is mix": float(np.median(parts)),
    }
    report("Half of one plan's people leave", [row | {"most that the total is off from pandas": max(gaps)}])


def flights(args: argparse.Namespace) -> None:
    if (data := table(args, "flights")) is None:
        return
    columns = ["carrier", "origin", "dest", "hour", "distance"]
    seconds, rules = best_time(lambda: cm.changes(data, "arr_delay", "month", groups=[5, 6], columns=columns))
    print(f"\n### Flights, June against May: {seconds:.2f} s\n\n{rules}")


PARTS = {part.__name__: part for part in (incidents, even, trials, covariate, mix, flights)}

if __name__ == "__main__":
    arguments = options(__doc__, PARTS)
    for part in arguments.parts:
        PARTS[part](arguments)
