"""Retake the widgets' pictures in nbs/images: `python tests/screenshots.py`. It needs Chromium."""

import io
import tempfile

from lab import ROOT, jupyter_lab
from PIL import Image

CELLS = [
    """
import contrastmine as cm
adult = cm.datasets.load_adult()
cm.explore(adult, "education", groups=["Doctorate", "Bachelors"], exclude=["education-num"])
""",
    'board = cm.explore_tree(adult, "income")\nboard.depth.value, board.pruning.chosen = 12, "error-based"\nboard',
    'board = cm.explore_boosting(cm.datasets.load_ten_points(), "y")\nboard.round.value = 2\nboard',
]


def save(lab, app, name):
    lab.page.evaluate("document.activeElement.blur()")
    lab.page.mouse.move(0, 0)
    lab.page.wait_for_timeout(500)
    picture = Image.open(io.BytesIO(app.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(ROOT / "nbs" / "images" / name, optimize=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, jupyter_lab(folder, width=1440, height=1800) as lab:
        lab.open("start", CELLS)
        app = lab.run(0).locator(".cm")
        app.locator(".cm-hit").nth(1).click()
        app.get_by_role("button", name="Pin", exact=True).click()
        app.get_by_role("button", name="SQL").click()
        app.locator("pre").wait_for()
        save(lab, app, "explorer.png")
        for position, name in enumerate(["tree_board.png", "boosting_board.png"], 1):
            app = lab.run(position).locator(".cm")
            app.locator("table").wait_for()
            save(lab, app, name)
