"""Install the last commit as a user would, outside the checkout, and run the README's example.

    python -m tools.installs [--pythons 3.11 3.13] [--pandas 2.2 3] [--parts wheel git read-only types]

It needs git, uv and a package index. A Python is a version or the path of an interpreter.
"""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from tools.readme import ROOT, example

PARTS = ["wheel", "git", "read-only", "types"]
NOBODY = 65534
USER_SCRIPT = """
from typing import assert_type
import contrastmine as cm

rules = cm.contrast_sets(cm.datasets.load_weather(), "play")
assert_type(rules, cm.RuleSet)
assert_type(rules[0].to_sql(), str)
assert_type(cm.DecisionTreeClassifier().to_rules(), cm.RuleSet)
cm.treatments(rules, "play", max_length="3")  # type: ignore[arg-type]
"""


def run(*command: str | Path, **options: Any) -> str:
    done = subprocess.run(command, capture_output=True, text=True, **options)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return str(done.stdout)


def build_wheel(folder: Path) -> Path:
    """From a clone, by way of the source archive, so that a file missing from either is noticed."""
    run("git", "clone", ROOT, folder / "clone")
    run("uv", "build", "--out-dir", folder, folder / "clone")
    return next(folder.glob("*.whl"))


@contextmanager
def environment(python: str, *requirements: str | Path) -> Iterator[Path]:
    """The folder of a new virtual environment."""
    with tempfile.TemporaryDirectory() as folder:
        run("uv", "venv", "--python", python, folder, cwd=folder)
        run("uv", "pip", "install", "--python", folder, *requirements, cwd=folder)
        yield Path(folder)


def python_in(folder: Path, *arguments: str, **options: Any) -> str:
    """With none of the caller's variables, so that nothing is found in the checkout or in a cache."""
    return run(folder / "bin" / "python", *arguments, cwd=folder, env={"HOME": str(folder)}, **options)


def check_example(folder: Path, **options: Any) -> str:
    """Run the README's example, and say what it ran on."""
    code, shown = example()
    printed = python_in(folder, "-c", code, **options)
    if printed.split() != shown.split():
        raise SystemExit(f"The README shows:\n{shown}\nbut the example prints:\n{printed}")
    versions = (
        "import platform, pandas; print('Python', platform.python_version(), 'pandas', pandas.__version__)"
    )
    return python_in(folder, "-c", versions, **options).strip()


def check_read_only(folder: Path) -> str:
    """Neither the install nor the home folder can take Numba's cache. Root can write anywhere, so it steps down."""
    for inner, _, _ in os.walk(folder):
        os.chmod(inner, 0o555)
    user = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    versions = check_example(folder, **user)
    if any(folder.rglob("*.nbi")):
        raise SystemExit("The install was written to, so it was not read-only.")
    return versions


def check_types(folder: Path) -> str:
    """mypy must see the real type of each public name, and not the `Any` of the package's `__getattr__`."""
    names = python_in(folder, "-c", "import contrastmine; print(*contrastmine.__all__)").split()
    (folder / "user.py").write_text(USER_SCRIPT + "".join(f"reveal_type(cm.{name})\n" for name in names))
    report = python_in(folder, "-m", "mypy", "--strict", "user.py")
    if 'Revealed type is "Any"' in report or report.count("Revealed type") != len(names):
        raise SystemExit(report)
    return f"mypy sees {len(names)} public names"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pythons", nargs="+", default=["3.11", "3.13"])
    parser.add_argument("--pandas", nargs="+", default=["2.2", "3"])
    parser.add_argument("--parts", nargs="+", default=PARTS, choices=PARTS)
    asked = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        wheel = build_wheel(Path(scratch))
        sources = {"wheel": str(wheel), "git": f"git+{Path(scratch, 'clone').as_uri()}"}
        for part, python, pandas in product(sources, asked.pythons, asked.pandas):
            if part in asked.parts:
                with environment(python, sources[part], f"pandas=={pandas}.*") as folder:
                    print(f"{part}: {check_example(folder)}", flush=True)
        if "read-only" in asked.parts:
            with environment(asked.pythons[0], wheel) as folder:
                print(f"read-only: {check_read_only(folder)}", flush=True)
        if "types" in asked.parts:
            with environment(asked.pythons[0], wheel, "mypy") as folder:
                print(f"types: {check_types(folder)}")


if __name__ == "__main__":
    main()
