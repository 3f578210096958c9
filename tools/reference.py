"""Write nbs/guide/reference.md from the public docstrings: `python -m tools.reference`.

nbdev's `show_doc` drops most numpydoc sections, and shows nothing to a reader of the repository.
"""

import inspect
import re
import textwrap
from collections.abc import Iterator
from typing import Any

import contrastmine as cm
from contrastmine.core.rules.conditions import Condition
from contrastmine.trees.evaluation.report import Evaluation
from contrastmine.views.explorer.explorer import Explorer
from tools.readme import ROOT

INTRODUCTION = """# API reference

<!-- Written from the docstrings by tools/reference.py. Do not edit. -->

After `import contrastmine as cm`. [Which method?](methods.md) says when to use each call."""
PARTS: dict[str, list[Any]] = {
    "Miners": [
        cm.contrast_sets,
        cm.treatments,
        cm.drivers,
        cm.changes,
        cm.association_rules,
        cm.frequent_itemsets,
    ],
    "Rules": [cm.RuleSet, cm.Rule, Condition, cm.DataWarning],
    "Models": [getattr(cm, name) for name in cm.__all__ if name.endswith(("Classifier", "Regressor"))],
    "Evaluating models": [cm.evaluate, Evaluation],
    "Views": [cm.plot, cm.report, cm.explore, Explorer, cm.explore_tree, cm.explore_boosting],
    "Data sets": [getattr(cm.datasets, name) for name in cm.datasets.__all__],
}
# The views call these. They keep working, but users have no need of them.
INTERNAL = {"branches", "listing", "node_text", "origin", "pruned"}
SECTION = re.compile(r"^(\w[\w ]*)\n-{3,}\n", re.MULTILINE)


def entry(text: str) -> str:
    """One parameter, attribute or result, as a list item."""
    head, *lines = text.strip().splitlines()
    name, _, kind = head.partition(" : ")
    words = " ".join(line.strip() for line in lines)
    item = f"- **`{name}`**" + f" ({kind})" * bool(kind) + f": {words}" * bool(words)
    # As code, a quoted value keeps its straight quotation marks and can be pasted.
    return re.sub(r'`[^`]*`|("\w+")', lambda found: f"`{found[1]}`" if found[1] else found[0], item)


def docstring(thing: Any) -> str:
    """A numpydoc docstring as Markdown."""
    summary, *rest = SECTION.split(inspect.getdoc(thing) or "")
    blocks = [summary.strip()]
    for title, body in zip(rest[::2], rest[1::2], strict=True):
        if title in ("Parameters", "Attributes", "Returns", "Yields", "Raises"):
            body = "\n".join(map(entry, re.split(r"\n(?=\S)", body.strip())))
        elif ">>>" in body:
            body = f"```python\n{body.strip()}\n```"
        blocks += [f"*{title}*", body.strip()]
    return "\n\n".join(blocks)


def call(name: str, thing: Any) -> str:
    """The signature without annotations, since the docstring gives the types in plainer words."""
    parameters = inspect.signature(thing).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"{name}{inspect.Signature(bare)}"


def members(kind: type) -> Iterator[str]:
    """The documented methods and properties that this package gives a class."""
    for name, member in inspect.getmembers(kind):
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        is_ours = inspect.isroutine(function) and str(getattr(function, "__module__", "")).startswith(
            "contrastmine"
        )
        if is_ours and not name.startswith("_") and name not in INTERNAL and inspect.getdoc(member):
            head = call(name, member) if function is member else name
            yield f"- **`{head}`**: {textwrap.indent(docstring(member), '  ').lstrip()}"


def article(thing: Any) -> Iterator[str]:
    name, is_class = thing.__name__, inspect.isclass(thing)
    yield f"### {name}"
    if not is_class or hasattr(thing, "fit"):  # Users are given the other classes, and do not make them.
        home = "cm" if name in cm.__all__ else "cm.datasets"
        signature = textwrap.fill(call(f"{home}.{name}", thing), 100, subsequent_indent="    ")
        yield f"```python\n{signature}\n```"
    yield docstring(thing)
    if is_class and (listed := list(members(thing))):
        yield from ["*Methods and properties*", *listed]


def page() -> str:
    listed = {thing.__name__ for things in PARTS.values() for thing in things}
    if missing := set(cm.__all__) - listed - {"datasets"}:
        raise ValueError(f"Add {sorted(missing)} to PARTS in tools/reference.py.")
    blocks = [INTRODUCTION]
    for title, things in PARTS.items():
        blocks += [f"## {title}", *(block for thing in things for block in article(thing))]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    (ROOT / "nbs" / "guide" / "reference.md").write_text(page(), encoding="utf-8")
