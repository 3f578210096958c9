"""What a long call and a first call leave behind in a real JupyterLab."""

from lab import CHROMIUM, jupyter_lab
from playwright.sync_api import expect

CELL = """
import os, time
os.environ["NUMBA_CACHE_DIR"] = os.path.abspath("empty cache")
from contrastmine.core.runtime import jit
from contrastmine.core.runtime.threads import progress

def triple(x): return 3 * x
with progress("Searching") as report:
    for step in range(25):
        time.sleep(0.1)
        report(0.4)
    jit.head_start.end()
    jit.FEW_KERNELS = 0
    triple.__module__ = "contrastmine.example"
    answer = jit.kernel(triple)(14)
print("The answer is", answer)
"""


def test_a_call_that_ends_early_leaves_no_bar_and_nothing_red(tmp_path, needs):
    needs(CHROMIUM, "Chromium")
    with jupyter_lab(tmp_path) as lab:
        lab.open("first", [CELL])
        output = lab.run(0)
        expect(output).to_contain_text("The answer is 42")
        expect(output).to_contain_text("is compiling")
        expect(output.locator(".progress-bar")).to_have_count(0, timeout=10_000)
        expect(output.locator("[data-mime-type='application/vnd.jupyter.stderr']")).to_have_count(0)
