"""Frequent itemsets and association rules against pyfim, rusket and mlxtend, with equal results checked.

The folder may hold groceries.txt.gz (items separated by commas) and the FIMI files retail.dat.gz,
T10I4D100K.dat.gz and chess.dat.gz. The tables "adult" and "generated" need no folder.
For one comparison, pass such as `--parts rusket --tables chess`.
"""

import argparse
import multiprocessing
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator
from functools import partial
from itertools import zip_longest
from typing import Any

import fim
import numpy as np
import pandas as pd
from common import baskets_in, best_time, options, report, wanted
from scipy import sparse

import contrastmine as cm
from contrastmine.core.runtime.checks import least_count
from contrastmine.core.runtime.cpython import tuples_of

Baskets = list[list[Any]]
SUPPORTS = {"groceries": 0.001, "retail": 0.001, "T10I4D100K": 0.001, "chess": 0.6}
CLASSIC: dict[str, Any] = {"alpha": None, "keep": "all"}
MLXTEND_SECONDS = 25


def generated(size: int, seed: int = 0) -> sparse.csr_array:
    """Baskets of about ten of 5,000 items: two of 2,000 fixed bundles, and four items by popularity."""
    bundles = np.random.default_rng(0).integers(5000, size=(2000, 3))
    rng = np.random.default_rng(seed + 1)
    picked = bundles[(2000 * rng.random((size, 2)) ** 2).astype(int)].reshape(size, -1)
    items = np.hstack([picked, (5000 * rng.random((size, 4)) ** 5).astype(int)]).astype(np.int32)
    matrix = sparse.csr_array(
        (np.ones(items.size, bool), items.ravel(), np.arange(size + 1) * 10), (size, 5000)
    )
    matrix.sum_duplicates()
    return matrix


def as_lists(matrix: sparse.csr_array, names: Any) -> Baskets:
    return [row.tolist() for row in np.split(np.asarray(names)[matrix.indices], matrix.indptr[1:-1])]


def tables(args: argparse.Namespace) -> Iterator[tuple[str, Baskets, float]]:
    """Each table as lists of text, with its minimum support."""
    for name, support in SUPPORTS.items():
        if baskets := baskets_in(args, name):
            yield name, baskets, support
    if wanted(args, "adult"):
        people = pd.get_dummies(cm.datasets.load_adult().select_dtypes(exclude="number"))
        yield "adult", as_lists(sparse.csr_array(people.to_numpy()), people.columns), 0.001
    if wanted(args, "generated"):
        yield "generated", as_lists(generated(200_000), [f"SKU-{item:05}" for item in range(5000)]), 0.0005


def counts_of(found: pd.DataFrame, size: int) -> dict[frozenset[Any], int]:
    return dict(
        zip(map(frozenset, found["itemsets"]), (found["support"] * size).round().astype(int), strict=True)
    )


def side_by_side(calls: dict[str, Callable[[], Any]], rounds: int) -> dict[str, float]:
    """Each call's least time. They take turns, so that a slow spell of the machine falls on all alike."""
    times = [{name: best_time(call, repeats=1)[0] for name, call in calls.items()} for _ in range(rounds)]
    return {name: min(each[name] for each in times) for name in calls}


def framed(call: Callable[[], list[tuple[Any, ...]]]) -> pd.DataFrame:
    return pd.DataFrame(call())


def framed_time(times: dict[str, float]) -> float:
    """The time of pyfim's faster algorithm, and of putting its list in a DataFrame."""
    framing = max(0, times["fpgrowth to a frame, s"] - times["fpgrowth, s"])
    return min(times["eclat, s"], times["fpgrowth, s"]) + framing


def reference(args: argparse.Namespace) -> None:
    """Groceries' counts as R's arules finds them, and how often shuffled items give a rule."""
    for name, baskets, _ in tables(argparse.Namespace(data=args.data, tables=["groceries"])):
        itemsets = [len(cm.frequent_itemsets(baskets, min_support=support)) for support in (0.001, 0.01)]
        rules = cm.association_rules(baskets, min_support=0.001, max_length=None, **CLASSIC)
        assert (*itemsets, len(rules)) == (13_492, 333, 5_668)
        row = {
            "table": name,
            "itemsets at 0.001": itemsets[0],
            "at 0.01": itemsets[1],
            "classic rules": len(rules),
        }
        rng, table = np.random.default_rng(0), one_hot(baskets)[0].toarray()
        runs = (
            cm.association_rules(rng.permuted(table, axis=0), min_support=0.001, min_confidence=0.1)
            for _ in range(400)
        )
        row["distinct rules"] = len(cm.association_rules(baskets, min_support=0.001))
        report("Reference values", [row | {"shuffles of 400 with a rule": sum(len(run) > 0 for run in runs)}])


def itemsets(args: argparse.Namespace, numbered: bool = False) -> None:
    """From lists to the result."""
    rows = []
    for name, baskets, support in tables(args):
        if numbered:
            matrix = one_hot(baskets)[0]
            baskets = as_lists(matrix, range(matrix.shape[1]))
        least = least_count(support, len(baskets))
        calls = {
            "eclat, s": partial(fim.eclat, baskets, supp=-least),
            "fpgrowth, s": partial(fim.fpgrowth, baskets, supp=-least),
            "fpgrowth to a frame, s": partial(framed, partial(fim.fpgrowth, baskets, supp=-least)),
            "contrastmine, s": partial(cm.frequent_itemsets, baskets, min_support=support),
            "one thread, s": partial(cm.frequent_itemsets, baskets, min_support=support, n_jobs=1),
        }
        found = counts_of(calls["contrastmine, s"](), len(baskets))
        assert found == {frozenset(itemset): count for itemset, count in calls["fpgrowth, s"]()}
        size, found = len(found), {}
        times = side_by_side(calls, rounds=9)
        ratio = min(times["eclat, s"], times["fpgrowth, s"]) / times["contrastmine, s"]
        ratios = {"pyfim ratio": ratio, "both as frames ratio": framed_time(times) / times["contrastmine, s"]}
        rows.append({"table": name, "support": support, "itemsets": size, **times, **ratios})
    report(f"Itemsets from lists of {'integers' if numbered else 'text'}", rows)


def _run_mlxtend(baskets: Baskets, support: float, method: str, results: Any) -> None:
    from mlxtend import frequent_patterns
    from mlxtend.preprocessing import TransactionEncoder

    start, encoder = time.perf_counter(), TransactionEncoder().fit(baskets)
    table = pd.DataFrame(encoder.transform(baskets), columns=encoder.columns_, copy=False)
    extra = {"low_memory": True} if method == "apriori" else {}  # Without it, apriori asks for gigabytes.
    found = getattr(frequent_patterns, method)(table, min_support=support, use_colnames=True, **extra)
    results.send((time.perf_counter() - start, counts_of(found, len(baskets))))


def mlxtend(args: argparse.Namespace) -> None:
    """From lists to the result. mlxtend runs once, in a process that is stopped if it takes too long."""
    rows = []
    for name, baskets, support in tables(args):
        ours, found = best_time(partial(cm.frequent_itemsets, baskets, min_support=support))
        times: dict[str, Any] = {}
        for method in ("fpgrowth", "apriori"):
            receiver, sender = multiprocessing.Pipe(duplex=False)
            process = multiprocessing.Process(target=_run_mlxtend, args=(baskets, support, method, sender))
            process.start()
            times[f"{method}, s"] = f"over {MLXTEND_SECONDS}"
            if receiver.poll(MLXTEND_SECONDS + 2):
                times[f"{method}, s"], theirs = receiver.recv()
                assert theirs == counts_of(found, len(baskets))
            process.terminate()
        finished = [seconds for seconds in times.values() if isinstance(seconds, float)]
        ratio = {"mlxtend ratio": min(finished) / ours} if finished else {}
        rows.append({"table": name, **times, "contrastmine, s": ours, **ratio})
    report("Itemsets against mlxtend", rows)


def rules(args: argparse.Namespace) -> None:
    """The classic list at confidence 0.5, as a RuleSet and as a frame; the distinct rules; and the default call."""
    rows = []
    for name, baskets, support in tables(args):
        mine = partial(cm.association_rules, baskets, min_support=support)
        # Mode "o" makes pyfim apply the support to the whole rule.
        peer = {
            "target": "r",
            "supp": -least_count(support, len(baskets)),
            "conf": 50,
            "zmin": 2,
            "zmax": 4,
            "mode": "o",
        }
        calls = {
            "eclat, s": partial(fim.eclat, baskets, report="acl", **peer),
            "fpgrowth, s": partial(fim.fpgrowth, baskets, report="acl", **peer),
            "fpgrowth to a frame, s": partial(framed, partial(fim.fpgrowth, baskets, report="acl", **peer)),
            "classic, s": partial(mine, **CLASSIC),
            "with to_frame, s": lambda mine=mine: mine(**CLASSIC).to_frame(),
            "distinct, s": mine,
            "default call, s": partial(cm.association_rules, baskets),
        }
        frame = calls["with to_frame, s"]()
        ours = set(zip(frame["consequent"], map(frozenset, frame["antecedent"]), frame["count"], strict=True))
        assert ours == {(head, frozenset(body), count) for head, body, count, *_ in calls["fpgrowth, s"]()}
        sizes, ours = {"classic rules": len(frame), "distinct rules": len(mine())}, set()
        times = side_by_side(calls, rounds=5)
        peers = min(times["eclat, s"], times["fpgrowth, s"])
        ratios = {
            "pyfim ratio": peers / times["classic, s"],
            "frame ratio": peers / times["with to_frame, s"],
            "both as frames ratio": framed_time(times) / times["with to_frame, s"],
        }
        rows.append({"table": name, **sizes, **times, **ratios})
    report("Rules from lists", rows)


def one_hot(baskets: Baskets) -> tuple[sparse.csr_array, Any]:
    cells = pd.Series(baskets).explode().dropna()
    codes, names = pd.factorize(cells, sort=True)
    return sparse.csr_array(
        (np.ones(len(codes), bool), (cells.index, codes)), (len(baskets), len(names))
    ), names


def rusket(args: argparse.Namespace) -> None:
    """From a sparse matrix, on all cores.

    rusket returns Arrow lists, and we return tuples. For equal work it is also charged the least that we know those
    tuples to cost: the time of our own kernel, on a matrix of items that is ready.
    """
    from rusket import fpgrowth

    rows = []
    for name, baskets, support in tables(args):
        matrix = sparse.csr_matrix(one_hot(baskets)[0])
        peer = partial(
            fpgrowth, matrix, min_support=(least_count(support, len(baskets)) - 0.5) / len(baskets)
        )
        ours, theirs = partial(cm.frequent_itemsets, matrix, min_support=support), peer()
        lists = [list(map(int, each)) for each in theirs["itemsets"].array.__arrow_array__().to_pylist()]
        assert counts_of(theirs.assign(itemsets=lists), len(baskets)) == counts_of(ours(), len(baskets))
        picks, lists = np.array(list(zip_longest(*lists, fillvalue=-1)), np.int32).T.copy(), []
        tuples = partial(tuples_of, np.arange(matrix.shape[1]).astype(object), picks)
        times = side_by_side(
            {"rusket, s": peer, "tuples alone, s": tuples, "contrastmine, s": ours}, rounds=9
        )
        ratios = {
            "rusket ratio": times["rusket, s"] / times["contrastmine, s"],
            "both as tuples ratio": (times["rusket, s"] + times["tuples alone, s"])
            / times["contrastmine, s"],
        }
        rows.append({"table": name, "itemsets": len(picks), **times, **ratios})
    report("Itemsets from a sparse matrix, against rusket", rows)


def recommend(args: argparse.Namespace) -> None:
    """One call of `recommend`, as the rules grow tenfold. The first call also sorts and files them."""
    rows, matrix = [], generated(200_000)
    baskets = as_lists(generated(300, seed=1), range(5000))
    classic = partial(cm.association_rules, matrix, min_confidence=0, **CLASSIC)
    cm.association_rules(matrix).recommend(baskets[0])  # Compile.
    for name, found in [
        ("default", cm.association_rules(matrix)),
        *((f"classic, from {least} baskets", classic(min_support=least)) for least in (100, 10)),
    ]:
        first = best_time(partial(found.recommend, baskets[0]), repeats=1)[0]
        each = best_time(lambda found=found: [found.recommend(basket) for basket in baskets])[0] / len(
            baskets
        )
        rows.append(
            {
                "list": name,
                "rules to use": len(found.reserve or found),
                "first call, ms": 1000 * first,
                "later calls, ms": 1000 * each,
            }
        )
    report("Recommending for a basket of ten items", rows)


def forms(args: argparse.Namespace) -> None:
    """Itemsets from each form of input."""
    import polars as pl

    rows = []
    for name, baskets, support in tables(args):
        matrix, names = one_hot(baskets)
        inputs = {
            "lists, s": baskets,
            "one-hot DataFrame, s": pd.DataFrame(matrix.toarray(), columns=names, copy=False),
            "sparse matrix, s": matrix,
            "Polars lists, s": pl.Series(baskets),
        }
        row, expected = {"table": name}, cm.frequent_itemsets(baskets, min_support=support)
        for form, data in inputs.items():
            row[form], found = best_time(partial(cm.frequent_itemsets, data, min_support=support))
            assert found["support"].equals(expected["support"])
        lines = pd.Series(baskets, name="item").explode().astype(str).rename_axis("order").reset_index()
        for form, data in {
            "order lines, s": lines,
            "shuffled lines, s": lines.sample(frac=1, random_state=0),
        }.items():
            row[form], found = best_time(
                partial(cm.frequent_itemsets, data, basket="order", item="item", min_support=support)
            )
            assert found.equals(expected)
        rows.append(row)
    report("Itemsets from each form", rows)


def scaling(args: argparse.Namespace) -> None:
    """Time and memory as the baskets grow tenfold. The memory is what NumPy and Numba allocate during the call."""
    rows = []
    for size in (100_000, 1_000_000, 10_000_000):
        matrix = generated(size)
        seconds, found = best_time(partial(cm.association_rules, matrix, min_support=0.0005), repeats=3)
        tracemalloc.start()
        cm.association_rules(matrix, min_support=0.0005)
        extra = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        megabytes = {
            "input, MB": (matrix.indices.nbytes + matrix.data.nbytes) / 1e6,
            "extra, MB": extra / 1e6,
        }
        default = {"default call, s": best_time(partial(cm.association_rules, matrix), repeats=2)[0]}
        rows.append(
            {"baskets": size, "distinct rules": len(found), "seconds": seconds, **megabytes, **default}
        )
    report("Generated baskets as a sparse matrix", rows)


def dask(args: argparse.Namespace) -> None:
    """Ten million baskets in a Parquet column of lists, on two worker processes and in memory."""
    import dask.dataframe as dd
    import pyarrow as pa
    import pyarrow.parquet as pq
    from dask.distributed import Client

    with tempfile.TemporaryDirectory() as folder:
        for part in range(10):
            matrix = generated(1_000_000, part)
            lists = pa.ListArray.from_arrays(matrix.indptr.astype(np.int32), matrix.indices.astype(np.int32))
            pq.write_table(pa.table({"items": lists}), f"{folder}/{part}.parquet")
        mine = partial(cm.association_rules, min_support=0.0005)
        in_memory, expected = best_time(lambda: mine(pq.read_table(folder)), repeats=2, patience=20)
        with Client(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit="4GB"
        ):
            table = dd.read_parquet(folder, dtype_backend="pyarrow")
            on_dask, found = best_time(partial(mine, table), repeats=2, patience=20)
    assert found == expected
    row = {"baskets": 10_000_000, "distinct rules": len(found), "in memory, s": in_memory, "Dask, s": on_dask}
    report("From Parquet to rules", [row])


PARTS: dict[str, Callable[[argparse.Namespace], None]] = {
    "reference": reference,
    "itemsets": itemsets,
    "integers": partial(itemsets, numbered=True),
    "rusket": rusket,
    "mlxtend": mlxtend,
    "rules": rules,
    "recommend": recommend,
    "forms": forms,
    "scaling": scaling,
    "dask": dask,
}

if __name__ == "__main__":
    arguments = options(__doc__, PARTS)
    for part in arguments.parts:
        PARTS[part](arguments)
