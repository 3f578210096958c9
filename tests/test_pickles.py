"""What any release pickled opens, and what is pickled now does not depend on the layout."""

import copy
import importlib.util
import io
import json
import pickle
import subprocess
import sys
import typing
import zipfile
from collections import Counter
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
import saved_things
from sklearn.tree import DecisionTreeClassifier

import contrastmine as cm
from contrastmine.core.runtime import pickling

ARCHIVES = [zipfile.Path(path) for path in sorted((Path(__file__).parent / "saved").glob("pickles_*.zip"))]
SAVED = [file for archive in ARCHIVES for file in archive.iterdir() if file.suffix != ".json"]
pytestmark = pytest.mark.filterwarnings("ignore::contrastmine.DataWarning")


def assert_same_answers(given, expected):
    for name, values in expected.items():
        if any(isinstance(value, float) for value in values):
            np.testing.assert_allclose(np.array(given[name], float), values, rtol=1e-6, err_msg=name)
        else:
            assert list(given[name]) == values, name


def load(file):
    if file.suffix == ".rules":
        return cm.RuleSet.from_json(file.read_text())
    return {".pickle": pickle.load, ".joblib": joblib.load}[file.suffix](io.BytesIO(file.read_bytes()))


@pytest.mark.parametrize("file", SAVED, ids=lambda file: f"{Path(file.root.filename).stem} {file.name}")
def test_a_released_pickle_gives_the_answers_that_it_gave(file):
    """The archives never change. Beside each pickle is what its own release answered."""
    if pd.__version__ < "3" and b"StringDtype" in file.read_bytes():
        pytest.skip("It holds a Series of pandas 3, which earlier ones cannot open.")
    thing, expected = load(file), json.loads((file.parent / f"{file.stem}.json").read_text())
    again = pickle.loads(pickle.dumps(thing))
    for each in (thing, again):
        assert_same_answers(saved_things.answers(file.stem, each), expected)
    assert repr(thing) == repr(again)
    if isinstance(thing, cm.RuleSet):
        assert cm.RuleSet.from_json(thing.to_json()) == thing
    if hasattr(thing, "to_text"):
        assert thing.to_text() == again.to_text()


def test_the_table_of_moved_names_is_what_the_first_release_pickled():
    pickles = [file.read_bytes() for file in ARCHIVES[0].iterdir() if file.suffix == ".pickle"]
    assert set().union(*map(names_in, pickles)) == {
        f"contrastmine.{module}.{name}"
        for module, names in pickling.MODULES_OF_FIRST_RELEASE.items()
        for name in names
    }


def test_the_stand_in_modules_can_be_looked_up():
    for module in pickling.MODULES_OF_FIRST_RELEASE:
        assert importlib.util.find_spec(f"contrastmine.{module}").name == f"contrastmine.{module}"


@pytest.mark.parametrize("old", [True, False])
def test_a_model_opens_in_a_process_that_has_imported_nothing(old):
    saved = (ARCHIVES[0] / "rotation.pickle").read_bytes()
    code = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer).rotations_), 'matplotlib' in sys.modules)"
    given = saved if old else pickle.dumps(pickle.loads(saved))
    assert subprocess.check_output([sys.executable, "-c", code], input=given).split() == [b"3", b"False"]


def names_in(pickled):
    """This package's classes and functions that a pickle names."""
    names = set()

    class Listener(pickle.Unpickler):
        def find_class(self, module, name):
            names.add(f"{module}.{name}")
            return super().find_class(module, name)

    Listener(io.BytesIO(pickled)).load()
    return {name for name in names if name.startswith("contrastmine")}


def test_a_new_pickle_names_no_module():
    """If this fails, put `@pickled_by_name` on the class that it names."""
    things = saved_things.models() | saved_things.rule_sets()
    models = {getattr(cm, name) for name in cm.__all__ if hasattr(getattr(cm, name), "fit")}
    assert models <= set(map(type, things.values()))
    for name, thing in things.items():
        expected = saved_things.answers(name, thing)  # This also fills its caches.
        assert names_in(pickle.dumps(thing)) == {"contrastmine._restore"}, name
        for twin in (pickle.loads(pickle.dumps(thing, 0)), copy.deepcopy(thing)):
            assert_same_answers(saved_things.answers(name, twin), expected)


def classes_in(annotation):
    if isinstance(annotation, type) and annotation.__module__.startswith("contrastmine."):
        yield annotation
    for inner in typing.get_args(annotation):
        yield from classes_in(inner)


def test_whatever_a_pickled_class_may_hold_is_pickled_by_a_name_of_its_own():
    """This covers the fields that no example fills."""
    for name in cm.__all__:
        getattr(cm, name)
    kinds = set(pickling.pickled_classes())
    by_name = {kind.__name__: kind for kind in kinds}
    assert [name for name, uses in Counter(kind.__name__ for kind in kinds).items() if uses > 1] == []
    for kind in kinds:
        for field, annotation in typing.get_type_hints(kind, localns=by_name).items():
            if typing.get_origin(annotation) is not typing.ClassVar:
                assert set(classes_in(annotation)) <= kinds, f"{kind.__name__}.{field}"


def test_an_estimator_inside_a_model_may_have_gained_a_parameter():
    model = cm.AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), n_estimators=2)
    del model.estimator.ccp_alpha
    opened = pickle.loads(pickle.dumps(model))
    assert opened.fit([[0], [1]], [0, 1]).predict([[1]]) == [1] and opened.estimator.max_depth == 1


class Stump(cm.DecisionTreeClassifier):
    pass


def test_a_users_subclass_keeps_its_own_module():
    X, income, _ = saved_things.split(saved_things.people())
    opened = pickle.loads(pickle.dumps(stump := Stump(max_depth=1).fit(X, income)))
    assert type(opened) is Stump and np.array_equal(opened.predict(X), stump.predict(X))
