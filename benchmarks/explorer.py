"""How fast the explorer answers a click.

"rule" and "list" time the kernel: from a control's event until every widget has its new state. "browser" times the
same clicks in JupyterLab, from the click until the page's last change; it needs Chromium. Each figure is checked
against pandas. Without --data, the flights table is replaced by a generated one of the same length.
"""

import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
from common import options, report, table, wanted

import contrastmine as cm

Times = dict[str, list[float]]
ROWS, RULES = 336_776, 100_000
QUESTIONS: dict[str, dict[str, Any]] = {
    "3 groups": {"target": "origin", "columns": ["carrier", "dest", "distance", "air_time", "dep_time"]},
    "numeric target": {
        "target": "arr_delay",
        "best": "low",
        "columns": ["carrier", "origin", "month", "dep_time", "distance"],
        "cv": None,
    },
}


def generated(rows: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    origin, carrier, dest = (rng.integers(0, levels, rows) for levels in (3, 16, 100))
    dep_time, distance = (
        rng.integers(0, 2400, rows).astype(float),
        rng.integers(100, 2500, rows) + 300 * origin,
    )
    columns = {
        "origin": np.array(["EWR", "JFK", "LGA"])[origin],
        "carrier": np.char.add("C", np.minimum(carrier, 8 + 3 * origin).astype(str)),
        "dest": np.char.add("D", dest.astype(str)),
        "month": rng.integers(1, 13, rows),
        "dep_time": dep_time,
        "distance": distance,
        "air_time": distance / 8 + rng.normal(0, 10, rows),
        "arr_delay": (rng.exponential(10 + dep_time / 100) - distance / 300).round(),
    }
    return pd.DataFrame(columns)


def timed(times: Times, name: str, action: Callable[..., object], *args: Any) -> None:
    start = time.perf_counter()
    action(*args)
    times[name].append(1000 * (time.perf_counter() - start))


def summary(case: str, times: Times) -> list[dict[str, Any]]:
    return [
        {"case": case, "action": name, "times": len(each), "median ms": median(each), "worst ms": max(each)}
        for name, each in times.items()
    ]


def time_rules(data: pd.DataFrame, question: dict[str, Any]) -> Times:
    """Each rule of the first page is selected and edited once, so the first use of each column is included."""
    explorer, times = cm.explore(data, **question), defaultdict(list)
    detail, known = explorer.detail, data[data[question["target"]].notna()]
    for line in [line for line in explorer.list.lines if line.place]:
        timed(times, "select", line.button.click)
        for card in detail.cards[: len(explorer.selected.conditions)]:
            if (slider := getattr(card.editor, "slider", None)) and slider.layout.display is None:
                timed(times, "drag a bound", setattr, slider, "value", (1, slider.max * 2 // 3))
        unused = [name for name in question["columns"] if name not in explorer.selected.columns]
        timed(times, "add a condition", setattr, detail.add.choice, "chosen", unused[0])
        timed(times, "drop a condition", detail.cards[0].drop.click)
        assert explorer.edited and not detail.alert.value
        assert explorer.figures.to_frame()["rows"][0] == len(known.query(explorer.selected.to_query()))
    explorer.close()
    return times


def many_rules(count: int) -> tuple[pd.DataFrame, cm.RuleSet]:
    adult, columns = (
        cm.datasets.load_adult(),
        ["age", "hours-per-week", "education", "occupation", "relationship"],
    )
    rules = cm.contrast_sets(adult, "income", columns=columns, keep="all", top=count)
    assert len(rules) == count
    return adult, rules


def time_list(count: int) -> Times:
    (adult, rules), times, opened = many_rules(count), defaultdict(list), []
    cm.explore(adult, rules=rules[:1])  # Imports and compiled kernels are loaded once.
    timed(times, "open", lambda: opened.append(cm.explore(adult, rules=rules)))
    tools, frame = opened[0].list, rules.to_frame()
    for page in np.random.default_rng(0).integers(2, count // 10, 10).tolist():
        timed(times, "go to a page", setattr, tools.page, "value", page)
        timed(times, "next page", tools.next.click)
        assert tools.lines[0].place.position == 10 * page
    for heading, key in {"rows": "rows", "deviation": "deviation", "number of conditions": "length"}.items():
        timed(times, "sort", setattr, tools.sort, "chosen", heading)
        assert tools.lines[0].place.position == frame[key].idxmax()
    for text in ("h", "ho", "hours", "husband"):
        timed(times, "search", setattr, tools.search, "value", text)
        assert len(tools.positions) == frame["rule"].str.lower().str.contains(rf"\b{text}").sum()
    return times


# Milliseconds from a click to the last change in the widget, which is over once it has been still for a while.
_CLICK = """button => new Promise(resolve => {
    let last, timer;
    const watch = new MutationObserver(() => {
        last = performance.now();
        clearTimeout(timer);
        timer = setTimeout(() => { watch.disconnect(); resolve(last - start); }, 400);
    });
    watch.observe(button.closest('.cm'), {subtree: true, childList: true, attributes: true});
    const start = performance.now();
    button.click();
})"""


def time_browser(data: pd.DataFrame) -> list[dict[str, Any]]:
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from lab import jupyter_lab

    rows, cells = [], [f"cm.explore(flights, **{question})" for question in QUESTIONS.values()]
    cells += ["cm.explore(adult, rules=rules)"]
    setup = "import pandas as pd, contrastmine as cm; flights, adult, rules = pd.read_pickle('inputs')"
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder) as lab:
        pd.to_pickle((data, *many_rules(RULES)), Path(folder) / "inputs")
        lab.open("clicks", [setup, *cells])
        lab.run(0)
        for cell, name in enumerate(QUESTIONS, 1):
            app, times = lab.run(cell).locator(".cm"), defaultdict(list)
            app.locator(".cm-detail").wait_for()
            for line in range(1, min(8, app.locator(".cm-hit:visible").count())):
                times["select"].append(app.locator(".cm-hit:visible").nth(line).evaluate(_CLICK))
                times["drop a condition"].append(
                    app.get_by_role("button", name="Drop").first.evaluate(_CLICK)
                )
            rows += summary(name, times)
        button = lab.run(len(cells)).get_by_role("button", name="Next")
        return rows + summary(f"{RULES:,} rules", {"next page": [button.evaluate(_CLICK) for _ in range(10)]})


def main() -> None:
    args = options(__doc__, ["rule", "list", "browser"])
    flights = table(args, "flights") if args.data else None
    name, data = ("generated", generated(ROWS)) if flights is None else ("flights", flights)
    if "rule" in args.parts:
        tables = {name: data} | ({"ten times": generated(10 * ROWS)} if wanted(args, "ten_times") else {})
        rows = [
            row
            for label, each in tables.items()
            for kind, question in QUESTIONS.items()
            for row in summary(f"{label}, {len(each):,} rows, {kind}", time_rules(each, question))
        ]
        report("Selecting and editing a rule, in the kernel", rows)
    if "list" in args.parts:
        report("A long list, in the kernel", summary(f"{RULES:,} rules", time_list(RULES)))
    if "browser" in args.parts:
        report(f"From click to page, in JupyterLab ({name})", time_browser(data))


if __name__ == "__main__":
    main()
