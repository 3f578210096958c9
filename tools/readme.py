"""The README's examples, for the checks that run them."""

import re
from pathlib import Path

ROOT = Path(__file__).parent.parent


def example() -> tuple[str, str]:
    """The README's Python blocks as one script, and the text that it shows them to print."""
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    blocks = re.findall(r"``` ?python\n((?:[^`]|`(?!``))*)```\n\n((?:    .*\n)*)", readme)
    shown = "".join(shown for _, shown in blocks)
    if not shown:
        raise ValueError("The README has no Python block with its printed text.")
    return "\n".join(code for code, _ in blocks), shown
