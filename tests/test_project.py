"""The notebooks run, the package is their export, the README is right, and the layers hold."""

import ast
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path

import notebooks
import pytest

import contrastmine as cm
from tools import readme

ROOT = Path(__file__).parent.parent
NOTEBOOKS = sorted(path for path in (ROOT / "nbs").rglob("*.ipynb") if ".ipynb_checkpoints" not in path.parts)


def python(code, cwd=ROOT, **environment):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "MPLBACKEND": "agg"} | environment
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-4000:]
    return done


def modules(package):
    return {path.relative_to(package).as_posix(): path.read_text() for path in package.rglob("*.py")}


@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda path: str(path.relative_to(ROOT / "nbs")))
def test_the_notebook_runs(notebook):
    passed, printed = notebooks.run(notebook, ROOT)
    assert passed, printed[-6000:]


def test_the_package_is_the_export_of_the_notebooks(tmp_path):
    shutil.copytree(ROOT / "nbs", tmp_path / "nbs")
    for name in ("settings.ini", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    python("from nbdev.doclinks import nbdev_export; nbdev_export.__wrapped__()", cwd=tmp_path)
    assert modules(tmp_path / "contrastmine") == modules(ROOT / "contrastmine")


def test_the_readme_example_prints_what_the_readme_shows():
    code, shown = readme.example()
    assert python(code).stdout.split() == shown.split()


def imports(path):
    """The modules that a module imports, if only for type checkers."""
    package, waiting = ".".join(path.relative_to(ROOT).parent.parts), [ast.parse(path.read_text("utf-8"))]
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield resolve_name("." * node.level + (node.module or ""), package)
        else:
            waiting += ast.iter_child_nodes(node)


IMPORTS = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): set(imports(path))
    for path in (ROOT / "contrastmine").glob("*/*/*.py")
}
# A folder may import from those that come before it in one of these lines.
CORE = ["core.runtime", "core.reading", "core.rules", "core.survey"]
MINING = [
    "mining.table",
    "mining.search",
    "mining.summary",
    "mining.tar3",
    "mining.stucco",
    "mining.metrics",
    "mining.drivers",
]
TREES = ["trees.grower", "trees.estimator", "trees.single", "trees.ensembles", "trees.evaluation"]
ORDERS = [CORE + MINING, [*CORE, "mining.baskets"], CORE + TREES]


def folder_of(module):
    return ".".join(module.split(".")[1:3])


def test_imports_go_one_way():
    for module, imported in IMPORTS.items():
        libraries, folder = {name.partition(".")[0] for name in imported}, folder_of(module)
        assert not libraries & {"nbdev", "fastcore"}, module
        if not folder.startswith("views."):
            assert not libraries & {"matplotlib", "ipywidgets"}, module
            allowed = {
                each for order in ORDERS if folder in order for each in order[: order.index(folder) + 1]
            }
            assert {folder_of(name) for name in imported if name.startswith("contrastmine")} <= allowed, (
                module
            )


def test_no_modules_import_each_other_in_a_circle():
    assert len(list(TopologicalSorter(IMPORTS).static_order())) > 100


def test_no_notebook_stores_the_state_of_its_widgets():
    """It runs to thousands of lines, and changes on every run."""
    assert [path for path in NOTEBOOKS if "widgets" in json.loads(path.read_text("utf-8"))["metadata"]] == []


def test_no_exported_cell_passes_100_lines():
    lengths = {
        f"{notebook.relative_to(ROOT)}, cell {position}": len(cell["source"]) - 1
        for notebook in NOTEBOOKS
        for position, cell in enumerate(json.loads(notebook.read_text("utf-8"))["cells"])
        if re.match(r"# ?\| export", "".join(cell["source"]))
    }
    assert lengths
    assert {cell: lines for cell, lines in lengths.items() if lines > 100} == {}


def test_mining_loads_no_heavy_library():
    code = """
import sys, contrastmine as cm
cm.contrast_sets(cm.datasets.load_weather(), "play")
print([name for name in ("sklearn", "matplotlib", "ipywidgets", "scipy.stats", "dask", "nbdev") if name in sys.modules])
"""
    assert python(code).stdout.strip() == "[]"


def test_editors_see_every_public_name():
    tree = ast.parse((ROOT / "contrastmine" / "__init__.py").read_text())
    imported = {
        alias.name for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) for alias in node.names
    }
    assert set(cm.__all__) <= imported and all(getattr(cm, name).__doc__ for name in cm.__all__)
    assert (ROOT / "contrastmine" / "py.typed").exists()


def test_calls_from_several_threads_at_once(adult):
    people, forest = adult[:3000], partial(cm.RandomForestClassifier, 20, random_state=0)
    calls = [
        lambda: cm.contrast_sets(people, "income").to_json(),
        lambda: cm.treatments(people, "income", best=">50K", max_length=2).to_json(),
        lambda: cm.association_rules(cm.datasets.load_baskets() * 50).to_json(),
        lambda: (
            forest()
            .fit(people.drop(columns="sex"), people["sex"])
            .predict_proba(people.drop(columns="sex"))
            .tolist()
        ),
    ] * 2
    with ThreadPoolExecutor(len(calls)) as pool:
        assert list(pool.map(lambda call: call(), calls)) == [call() for call in calls]
