"""The nbdev processors, named in settings.ini, that turn a notebook into a page of the site."""

import ast
import re
from typing import Any

from execnb.nbio import mk_cell
from nbdev.frontmatter import FrontmatterProc

HEADING = re.compile(r"# .*\n+(> .*\n*)?")
PASSING = re.compile(r"(?:\s|\x1b\[A|contrastmine is compiling.*+|[^\r\n]*%\|[^\r\n]*+)*+")


class Title(FrontmatterProc):
    """Take the title from the first cell. nbdev's own processor would drop the prose below it."""

    def begin(self) -> None:
        super().begin()
        first = self.nb.cells[0]
        if (heading := HEADING.match(first.source)) and (prose := first.source[heading.end() :]):
            first.source = heading[0]
            self.nb.cells.insert(1, mk_cell(prose, "markdown"))


def show_source(cell: Any) -> None:
    """Show exported code, which the prose is about, and fold the imports above it."""
    directives = cell.get("directives_", {})
    if "default_exp" in directives:
        del cell["source"]
    elif "export" in directives or "exporti" in directives:
        if all(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.parse(cell.source).body):
            cell.source = f"#| code-fold: true\n#| code-summary: Imports\n{cell.source}"
        cell.source = f"#| classes: exported\n{cell.source}"


def drop_live_outputs(cell: Any) -> None:
    """Drop what makes sense only beside a running kernel: widgets, progress bars and the notice of compiling."""
    if cell.cell_type == "code":
        cell.outputs = [
            output
            for output in cell.outputs
            if "application/vnd.jupyter.widget-view+json" not in output.get("data", {})
            and not ("name" in output and PASSING.fullmatch("".join(output["text"])))
        ]
