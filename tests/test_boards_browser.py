"""A board in JupyterLab, in Chromium."""

import nbformat
from lab import CHROMIUM, jupyter_lab
from playwright.sync_api import expect

CELLS = [
    """
import contrastmine as cm
board, moves = cm.explore_boosting(cm.datasets.load_ten_points(), "y"), []
board.round.observe(lambda change: moves.append(change.new), "value")
board
""",
    "print(moves)",
]


def test_a_board_run_twice_dragged_and_saved(tmp_path, needs):
    needs(CHROMIUM, "chromium on the PATH, or its location in CHROMIUM")
    with jupyter_lab(tmp_path, height=1200) as lab:
        lab.open("board", CELLS)
        lab.run(0)
        output = lab.run(0)
        expect(output.locator(".cm table")).to_contain_text("0.4236")
        lab.drag(output.locator(".noUi-handle"), 1)
        expect(output.locator(".cm table")).to_contain_text("0.7520")
        expect(output.locator("img")).to_have_count(2)
        expect(output.locator("[class^=cm-static]")).to_be_hidden()
        expect(lab.run(1)).to_contain_text("[3]")

        lab.command("docmanager:save")
        nbformat.write(nbformat.read(tmp_path / "board.ipynb", 4), tmp_path / "saved.ipynb")
        lab.open("saved")
        expect(lab.page.locator("[class^=cm-static]")).to_be_visible()
        expect(lab.page.locator("[class^=cm-static]")).to_contain_text("0.7520")
        assert lab.outside == []
