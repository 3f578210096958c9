"""Go past each stated limit, in a process capped in memory and time. Each must end in a clear error."""

import resource
import subprocess
import sys
import time

from common import options, report

MEMORY_CAP, TIME_CAP = 6 * 2**30, 60
PRELUDE = """
import resource, numpy as np, pandas as pd, contrastmine as cm
rng, adult = np.random.default_rng(0), cm.datasets.load_adult()
def noise(rows, columns): return pd.DataFrame(rng.random((rows, columns))).assign(g=np.arange(rows) % 2)
def levels(rows, count): return pd.DataFrame({"x": pd.Categorical(np.arange(rows) % count), "g": rng.random(rows) < .5})
try:
    CALL
except ValueError as error:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024, error)
"""
CASES = {
    "rules": 'cm.contrast_sets(adult, "income", keep="all", top=None, max_length=4)',
    "hours": 'cm.contrast_sets(noise(2000, 1000), "g", keep="all", correction="permutation")',
    "groups": 'cm.contrast_sets(levels(10_000, 5000), "x")',
    "bins": 'cm.contrast_sets(adult, "income", bins=10**6)',
    "bitsets": 'cm.contrast_sets(levels(2_000_000, 100_000), "g", keep="all", min_deviation=0)',
    "transform": 'cm.contrast_sets(adult, "income", keep="all", top=200_000).transform(adult)',
    "itemsets": "cm.frequent_itemsets([range(40)])",
    "association rules": 'cm.association_rules([range(40)], max_length=None, keep="all", alpha=None)',
    "boosting weights": "cm.AdaBoostClassifier(n_estimators=10_000, keep_weights=True).fit(adult, adult.sex)",
    "labelled rules": 'cm.plot(cm.contrast_sets(adult, "income", keep="all", top=500), top=500)',
}


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


if __name__ == "__main__":
    rows = []
    for name in options(__doc__, CASES).parts:
        start, command = time.perf_counter(), [sys.executable, "-c", PRELUDE.replace("CALL", CASES[name])]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=TIME_CAP, preexec_fn=cap_memory
        )
        assert done.returncode == 0 and done.stdout, f"{name} was not refused. {done.stderr[-1000:]}"
        megabytes, message = done.stdout.strip().split(" ", 1)
        seconds = time.perf_counter() - start
        rows.append(
            {"limit": name, "seconds": seconds, "peak MB": int(megabytes), "error": message.split(". ")[0]}
        )
    report("Past each limit, start-up included", rows)
