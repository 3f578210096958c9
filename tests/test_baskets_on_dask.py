import pickle
from itertools import pairwise

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from basket_oracle import random_baskets

import contrastmine as cm
from contrastmine.core.reading.baskets import Baskets
from contrastmine.core.runtime.partitions import DaskParts
from contrastmine.core.runtime.threads import watching

# Uneven partitions, two of them empty. Caviar and toast are only in the last, and one basket is very long.
CUTS = [0, 0, 1, 40, 40, 420, 500]
BASKETS = random_baskets(3, 470) + [["caviar", "toast"]] * 30
BASKETS[0] = [f"rare {number}" for number in range(40)]
TABLE = pd.Series(BASKETS).str.join("|").str.get_dummies().astype(bool)


def partitioned(data):
    pieces = [dask.delayed(data.iloc[start:stop]) for start, stop in pairwise(CUTS)]
    with dask.config.set({"dataframe.convert-string": False}):
        return dd.from_delayed(pieces, meta=data.iloc[:0])


FORMS = {
    "one-hot": lambda: partitioned(TABLE),
    "series of lists": lambda: partitioned(pd.Series(BASKETS)),
    "column of Arrow lists": lambda: partitioned(
        pd.DataFrame({"items": pd.Series(BASKETS, dtype=pd.ArrowDtype(pa.list_(pa.string())))})
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_results_equal_those_in_memory(cluster, form):
    data, expected = FORMS[form](), cm.association_rules(BASKETS)
    assert cm.frequent_itemsets(data, max_length=3).equals(cm.frequent_itemsets(BASKETS, max_length=3))
    assert cm.association_rules(data).to_json() == expected.to_json()
    assert expected.evaluate(data) == expected.evaluate(BASKETS)
    assert "caviar => toast" in expected.texts() and len(expected.wordings)


@pytest.mark.parametrize("consequent", ["toast", BASKETS[1][0]])
def test_weights_and_a_fixed_consequent(cluster, consequent):
    weights = {item: 1 + ord(item[0]) % 3 for item in TABLE}
    options = {
        "consequent": consequent,
        "item_weights": weights,
        "min_support": 0.1,
        "max_length": 3,
        "alpha": None,
    }
    found = cm.association_rules(FORMS["series of lists"](), **options)
    assert len(found) and found == cm.association_rules(BASKETS, **options)


def test_sparse_baskets_from_parquet(cluster, tmp_path):
    rng = np.random.default_rng(0)
    baskets = [(rng.zipf(1.1, rng.integers(5)) % 900).tolist() for _ in range(6000)]
    for part, (start, stop) in enumerate([(0, 10), (10, 5000), (5000, 6000)]):
        pd.DataFrame({"items": baskets[start:stop]}).to_parquet(tmp_path / f"{part}.parquet")
    expected = cm.frequent_itemsets(baskets, min_support=2)
    assert cm.frequent_itemsets(dd.read_parquet(tmp_path), min_support=2).equals(expected)


def test_the_client_gets_nothing_that_grows_with_the_baskets(cluster, monkeypatch):
    sizes, merge = [], DaskParts.merge

    def measured(parts, *args):
        result = merge(parts, *args)
        assert not isinstance(result, Baskets | pd.DataFrame)
        sizes.append(len(pickle.dumps(result)))
        return result

    monkeypatch.setattr(DaskParts, "merge", measured)
    monkeypatch.delattr(DaskParts, "gather")
    monkeypatch.setattr("contrastmine.core.runtime.partitions.Parts.gather", None)
    table = pd.concat([TABLE[1:].loc[:, TABLE[1:].any()]] * 400, ignore_index=True)
    assert len(cm.association_rules(dd.from_pandas(table, npartitions=3), min_support=0.01))
    assert sum(sizes) < len(table) / 8 and len(sizes) < 15


def test_a_worker_that_is_restarted_in_mid_search_changes_nothing(cluster):
    restarted = []

    def restart_one(label, share):
        if not restarted:
            restarted.extend(cluster.restart_workers([next(iter(cluster.scheduler_info()["workers"]))]))

    with watching(restart_one):
        found = cm.frequent_itemsets(partitioned(TABLE))
    assert restarted and found.equals(cm.frequent_itemsets(BASKETS))


def test_an_error_in_a_partition_names_its_cause(cluster):
    with pytest.raises(ValueError, match="column 'order' holds"):
        cm.frequent_itemsets(partitioned(TABLE.assign(order=range(500))))
    with pytest.raises(TypeError, match="convert-string"):
        cm.frequent_itemsets(dd.from_pandas(pd.Series(BASKETS), npartitions=2))
