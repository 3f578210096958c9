"""Runs a notebook in a process of its own, since a notebook defines its classes afresh."""

import io
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout

# Importing these takes longer than most notebooks do, so each process is forked from one that has them.
LIBRARIES = [
    *("nbdev.test", "pytest", "pandas", "numba.np.arraymath", "scipy.stats"),
    *("sklearn.ensemble", "matplotlib.pyplot", "ipywidgets"),
]


def _run(notebook, root):
    import matplotlib
    from nbdev.test import test_nb

    os.chdir(notebook.parent)
    os.environ.update(PYTHONPATH=str(root), MPLBACKEND="agg")
    matplotlib.use("agg")
    with redirect_stdout(io.StringIO()) as printed, redirect_stderr(printed):
        return test_nb(notebook, ["notest"])[0], printed.getvalue()


def run(notebook, root):
    """Whether it passed, and what it printed."""
    context = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
    context.set_forkserver_preload(LIBRARIES)
    with ProcessPoolExecutor(1, context) as process:
        return process.submit(_run, notebook, root).result()
