"""Contrast sets and treatments on a real cluster equal those in memory."""

import os
import signal
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import contrastmine as cm
from contrastmine.core.runtime import tuning
from contrastmine.core.runtime.partitions import DaskParts
from contrastmine.core.runtime.threads import watching


@pytest.fixture(scope="module")
def events():
    """The last 200 rows alone have the city "Oslo" and the group "hung"."""
    rng, rows = np.random.default_rng(0), 20_000
    data = pd.DataFrame(
        {"city": rng.choice(["Lyon", "Lyon ", "Seoul", None], rows), "memory": rng.integers(1, 65, rows)}
    )
    data["load"] = np.where(rng.random(rows) < 0.1, " ", rng.random(rows).round(2).astype(str))
    data["day"] = pd.Timestamp("2024-01-01", tz="Asia/Seoul") + pd.to_timedelta(
        rng.integers(0, 5, rows), unit="D"
    )
    data["row"], data["beta"] = np.arange(rows), rng.random(rows) < 0.3
    risky = (data["memory"] < 20) & (data["city"] == "Seoul")
    data["end"] = np.where(rng.random(rows) < np.where(risky, 0.7, 0.1), "crash", "fine")
    data.loc[rows - 200 :, ["city", "end"]] = ["Oslo", "hung"]
    return data.assign(seconds=rng.exponential(1 + 3 * risky))


def partitioned(data, ends=(0, 0, 7, 12_000, 12_000, 19_800, 20_000)):
    pieces = [dask.delayed(data[start:stop]) for start, stop in pairwise(ends)]
    return dd.from_delayed(pieces, meta=data[:0])


@pytest.mark.parametrize(
    "mine",
    [
        lambda data: cm.contrast_sets(data, "end", exclude="seconds"),
        lambda data: cm.contrast_sets(data, "end", bins=3, correction="stucco", keep="surprising", top=5),
        lambda data: cm.treatments(data, "end", best="crash", given="beta", max_length=2, cv=2),
        lambda data: cm.treatments(
            data, "seconds", best="high", columns=["city", "memory"], min_support=0.05, cv=None
        ),
    ],
)
def test_rules_and_counts_equal_those_in_memory(cluster, events, mine):
    expected, found = mine(events), mine(partitioned(events))
    assert len(expected) > 0 and found == expected and found.notes == expected.notes
    assert found.evaluate(partitioned(events)) == expected.evaluate(events)


def test_permutations_do_not_depend_on_partitions(events):
    settings = {"columns": ["beta", "memory"], "correction": "permutation", "max_length": 1}
    with dask.config.set({"dataframe.convert-string": False}, scheduler="synchronous"):
        found = cm.contrast_sets(partitioned(events, (0, 300, 1000)), "end", **settings)
    assert found.to_json() == cm.contrast_sets(events[:1000], "end", **settings).to_json()


def test_parquet_with_categories_and_long_columns(cluster, tmp_path):
    rng, rows = np.random.default_rng(0), 240_000
    data = pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "kind": np.repeat(list("abcd"), rows // 4),
            "id": np.arange(rows).astype(str).astype(object) + "z",
        }
    )
    data["g"] = rng.random(rows) < np.where((data["x"] > 1) & (data["kind"] == "c"), 0.9, 0.1)
    for part in range(2):
        data[part * rows // 2 :][: rows // 2].astype({"kind": "category"}).to_parquet(
            tmp_path / f"{part}.parquet"
        )
    rules = cm.contrast_sets(dd.read_parquet(tmp_path), "g")
    assert str(rules[0]) == "x >= 1 and kind == 'c'" and "'id'" in rules.notes[-1]
    assert rules.to_frame()["rows"].tolist() == rules.transform(data).sum().tolist()
    assert cm.contrast_sets(dd.read_parquet(tmp_path), "g", bins=7) == cm.contrast_sets(data, "g", bins=7)


def test_the_client_gets_no_rows(cluster, events, monkeypatch):
    import cloudpickle

    received, bins = [], []
    for name, original in [("gather", DaskParts.gather), ("merge", DaskParts.merge)]:

        def spy(self, *args, method=original):
            result = method(self, *args)
            if getattr(result, "ndim", 0) == 3:  # Sums by rule and bin, however many rows there are.
                bins.append(result.shape[1])
            else:
                received.append(len(cloudpickle.dumps(result)))
            return result

        monkeypatch.setattr(DaskParts, name, spy)
    long = pd.concat([events[["city", "beta", "load", "end"]]] * 30, ignore_index=True)
    cm.treatments(partitioned(long, (0, 150_000, 600_000)), "end", best="crash", cv=2, top=1, max_length=2)
    long = long.assign(
        load=np.random.default_rng(0).integers(0, 500, len(long)), minute=np.arange(len(long)) % 360
    )
    monkeypatch.setattr(tuning, "PAIRS_WORK", 1e6)
    assert cm.contrast_sets(partitioned(long, (0, 150_000, 600_000)), "end") == cm.contrast_sets(long, "end")
    assert 0 < max(received) < len(long) / 8  # Less than one bit a row.
    assert 0 < max(bins) < 1000


def test_a_killed_worker_changes_nothing(cluster, events):
    killed = []

    def kill_once(label, share):
        if not killed:
            holder = next(
                address for address, keys in cluster.has_what().items() if any("_run" in str(k) for k in keys)
            )
            killed.append(cluster.run(os.getpid)[holder])
            os.kill(killed[0], signal.SIGKILL)

    with watching(kill_once):
        found = cm.contrast_sets(partitioned(events), "end", exclude="seconds")
    cluster.wait_for_workers(2)
    assert killed and killed[0] not in cluster.run(os.getpid).values()
    assert found == cm.contrast_sets(events, "end", exclude="seconds")
