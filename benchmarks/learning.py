"""The tables that the benchmarks of models share."""

import argparse
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from common import table, wanted
from sklearn.datasets import make_classification, make_friedman1

TARGETS = {
    "adult": "income",
    "ames_housing": "SalePrice",
    "boston": "MEDV",
    "diamonds": "price",
    "glass": "Type",
    "lending_club": "interest_rate",
    "satimage": "classes",
    "shuttle": "Class",
    "sonar": "Class",
    "telco_churn": "Churn",
    "titanic": "survived",
    "vehicle": "Class",
    "vote": "Class",
    "vowel": "Class",
}
LEAKS = {"titanic": ["boat", "body"], "lending_club": ["grade", "sub_grade"]}


class Task(NamedTuple):
    name: str
    raw: pd.DataFrame  # as a user has it
    X: Any  # floats, with levels numbered and -1 for a missing cell, which every peer takes
    y: Any


def _generated(name: str) -> Task:
    """Tables named like "floats_100000", of 2 classes; "sixty_2500", with 60 columns for 30; or "friedman_100000"."""
    kind, size = name.split("_")
    if kind != "friedman":
        X, y = make_classification(int(size), 60 if kind == "sixty" else 30, n_informative=10, random_state=0)
    else:
        X, y = make_friedman1(int(size), 30, noise=1.0, random_state=0)
    X = np.ascontiguousarray(X)
    return Task(name, pd.DataFrame(X).add_prefix("x"), X, y)


def tasks(args: argparse.Namespace, names: Iterable[str]) -> Iterator[Task]:
    for name in names:
        if name.startswith(("floats_", "sixty_", "friedman_")):
            if wanted(args, name):
                yield _generated(name)
        elif (raw := table(args, name)) is not None:
            raw = raw.drop(columns=LEAKS.get(name, []))
            y = raw.pop(TARGETS.get(name, "class"))
            coded = raw.apply(
                lambda cells: cells if cells.dtype.kind in "iuf" else pd.factorize(cells, sort=True)[0]
            )
            is_amount = name in ("ames_housing", "boston", "diamonds", "lending_club")
            y = y.to_numpy(float) if is_amount else pd.factorize(y, sort=True)[0]
            yield Task(name, raw, np.ascontiguousarray(coded.fillna(-1), float), y)
