"""The pages link to files that exist, and their stored outputs hold nothing of the machine that ran them."""

import json
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
PAGES = [
    path
    for path in [*ROOT.glob("*.md"), *ROOT.glob("nbs/**/*.md"), *ROOT.glob("nbs/**/*.ipynb")]
    if ".ipynb_checkpoints" not in path.parts
]
CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
RELATIVE_LINK = re.compile(r"\]\((?!\w+:)([^)#\s]+)")
NOISE = re.compile(r"/(home|root|tmp|work|Users)/|site-packages")


def cells(notebook):
    return json.loads(notebook.read_bytes())["cells"]


def prose(page):
    if page.suffix == ".md":
        return page.read_text(encoding="utf-8")
    return "\n".join("".join(cell["source"]) for cell in cells(page) if cell["cell_type"] == "markdown")


def test_relative_links_lead_to_files():
    links = [(page, link) for page in PAGES for link in RELATIVE_LINK.findall(CODE.sub("", prose(page)))]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not (page.parent / link).exists()] == []


def test_stored_outputs_hold_no_error_or_machine_path():
    noisy = set()
    for page in (page for page in PAGES if page.suffix == ".ipynb"):
        for cell in cells(page):
            for output in cell.get("outputs", []):
                text = output.get("text") or output.get("data", {}).get("text/plain", "")
                if output["output_type"] == "error" or NOISE.search("".join(text)):
                    noisy.add(str(page.relative_to(ROOT)))
    assert not noisy, "Execute these notebooks again."
