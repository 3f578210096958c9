"""Every public call, on tables of awkward shapes. There is no peer: this looks for what is slow."""

import argparse
import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from common import best_time, options, report, wanted

import contrastmine as cm
from contrastmine.core.runtime.threads import watching

Calls = Iterator[tuple[str, Callable[[], Any]]]
# Rows, columns, the levels of one column, and groups.
SHAPES = {
    "100 rows": (100, 10, 5, 2),
    "100,000 rows": (100_000, 10, 5, 2),
    "1,000 columns": (2_000, 1_000, 5, 2),
    "10,000 levels": (100_000, 10, 10_000, 2),
    "50 groups": (20_000, 10, 5, 50),
}


def generated(rows: int, columns: int, levels: int, groups: int) -> pd.DataFrame:
    """Half numbers and half text. `amount` and `group` depend on three of the columns."""
    rng = np.random.default_rng(0)
    cells: dict[str, Any] = {f"x{i}": rng.normal(size=rows).round(3) for i in range(columns // 2)}
    cells |= {f"c{i}": rng.choice(list("abcde"), rows) for i in range(columns // 2 - 1)}
    data = pd.DataFrame(cells | {"code": [f"k{code}" for code in rng.integers(0, levels, rows)]})
    amount = 2 * data["x0"] + 3 * (data["x1"] > 0) * (data["c0"] == "a") + rng.normal(size=rows)
    return data.assign(amount=amount, group=pd.qcut(amount, groups, labels=False))


def drawn(thing: Any, **settings: Any) -> None:
    figure = cm.plot(thing, **settings).figure
    figure.savefig(io.BytesIO(), format="png")
    plt.close("all")


def mining(data: pd.DataFrame) -> Calls:
    contrasts = partial(cm.contrast_sets, data, "group", exclude="amount")
    treatments = partial(cm.treatments, data, "group", best=0, exclude="amount")
    yield "contrast_sets", contrasts
    yield 'keep="surprising"', partial(contrasts, keep="surprising")
    yield 'correction="stucco", length 2', partial(contrasts, correction="stucco", max_length=2)
    yield 'correction="permutation", length 1', partial(contrasts, correction="permutation", max_length=1)
    yield "treatments", treatments
    yield 'search="tar3", cv=None', partial(treatments, search="tar3", cv=None)
    yield "numeric target", partial(cm.treatments, data, "amount", best="high", exclude="group")


def rule_sets(data: pd.DataFrame) -> Calls:
    rules = cm.contrast_sets(
        data, "group", exclude="amount", keep="all", alpha=None, top=10_000, max_length=2
    )
    text, few = rules.to_json(), rules[:100]
    yield "to_frame", rules.to_frame
    yield "text and HTML display", lambda: (repr(rules), rules._repr_html_())
    yield "to_json", rules.to_json
    yield "from_json", partial(cm.RuleSet.from_json, text)
    yield "evaluate", partial(rules.evaluate, data)
    yield "transform, 100 rules", partial(few.transform, data)
    yield "mask, one rule", partial(rules[0].mask, data)
    yield "to_query and to_sql, one rule", lambda: (rules[0].to_query(), rules[0].to_sql())
    yield "plot", partial(drawn, rules)
    yield "explore", partial(cm.explore, data, rules=rules)


def models(data: pd.DataFrame) -> Calls:
    X, y = data.drop(columns=["amount", "group"]), data["group"]
    tree, forest = (
        cm.DecisionTreeClassifier().fit(X, y),
        cm.RandomForestClassifier(20, random_state=0).fit(X, y),
    )
    yield "tree fit", partial(cm.DecisionTreeClassifier().fit, X, y)
    yield "tree fit, error-based pruning", partial(cm.DecisionTreeClassifier(pruning="error_based").fit, X, y)
    yield "tree fit, cost-complexity pruning", partial(cm.DecisionTreeClassifier(ccp_alpha=0.001).fit, X, y)
    yield "tree to_rules", tree.to_rules
    yield "tree plot", partial(drawn, tree)
    yield "forest fit, 20 trees", partial(cm.RandomForestClassifier(20).fit, X, y)
    yield "the same with importance", partial(cm.RandomForestClassifier(20, oob_importance=True).fit, X, y)
    yield "forest predict", partial(forest.predict, X)
    yield "AdaBoost fit", partial(cm.AdaBoostClassifier().fit, X, y)
    yield "rotation forest fit, 10 trees", partial(cm.RotationForestClassifier(10).fit, X, y)
    yield "evaluate, one tree", partial(cm.evaluate, cm.DecisionTreeClassifier(), X, y)


def time_calls(args: argparse.Namespace, title: str, calls: Callable[[pd.DataFrame], Calls]) -> None:
    rows: dict[str, dict[str, Any]] = {}
    for _, call in calls(generated(20_000, 4, 5, 2)):  # Compile first.
        call()
    for shape, sizes in SHAPES.items():
        for name, call in calls(generated(*sizes)) if wanted(args, shape) else ():
            rows.setdefault(name, {"seconds for": name})[shape] = best_time(call, 3, patience=1)[0]
    report(title, list(rows.values()))


if __name__ == "__main__":
    parts = {
        "mining": ("Mining", mining),
        "rules": ("Up to 10,000 rules", rule_sets),
        "models": ("Models", models),
    }
    args = options(__doc__, parts)
    plt.switch_backend("agg")
    with watching(lambda label, share: None):
        for part in args.parts:
            time_calls(args, *parts[part])
