"""Calls from unusual threads, and where progress is shown."""

import gc
import io
import itertools
import subprocess
import sys

import pytest

from contrastmine.core.runtime import threads

LATE = """
import threading
import contrastmine as cm

def work():
    threading.main_thread().join()
    people = cm.datasets.load_adult()
    X, y = people[["age", "sex"]][:20_000], people["income"][:20_000]
    print(len(cm.contrast_sets(people, "income", top=2)))
    print(len(cm.association_rules(cm.datasets.load_baskets() * 50)) > 0)
    forest = cm.RandomForestClassifier(4, n_jobs=2)
    print(len(forest.fit(X, y).predict(X)), len(cm.evaluate(forest, X, y, cv=2, n_jobs=2).confusion()))

threading.Thread(target=work).start()
"""


def test_a_call_from_a_thread_that_outlives_the_main_one():
    done = subprocess.run([sys.executable, "-c", LATE], capture_output=True, text=True)
    assert done.stdout.split() == ["2", "True", "20000", "2"], done.stderr[-3000:]


def test_the_collector_comes_back_when_one_pause_ends_as_another_starts(monkeypatch):
    first, was_enabled = threads.uncollected(), gc.isenabled
    first.__enter__()

    def ask_as_the_first_ends():
        answer = was_enabled()
        first.__exit__(None, None, None)
        return answer

    with monkeypatch.context() as patch:
        patch.setattr(gc, "isenabled", ask_as_the_first_ends)
        with threads.uncollected():
            pass
    assert gc.isenabled()


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_bar_is_drawn_on_a_terminal_but_not_in_a_log(is_terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(threads, "monotonic", itertools.count().__next__)
    with threads.progress("Searching") as report:
        for share in (0.1, 0.2, 0.3):
            report(share)
    assert "Searching" in stream.getvalue() if is_terminal else stream.getvalue() == ""
