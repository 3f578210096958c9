import os

import numpy as np
import pytest

import contrastmine as cm
from contrastmine.core.runtime import cpython
from contrastmine.core.runtime.jit import head_start

# The oracles check the machine code, however small their tables.
head_start.end()
cpython.FEW_OBJECTS = 0


@pytest.fixture(autouse=True)
def seeded():
    """A model without a `random_state` draws from NumPy's global generator."""
    np.random.seed(0)


@pytest.fixture(scope="session")
def adult():
    return cm.datasets.load_adult()


@pytest.fixture(scope="session")
def workers():
    """Two worker processes on loopback."""
    from dask.distributed import LocalCluster

    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as local:
        yield local


@pytest.fixture
def cluster(workers):
    """A client of those workers, which is Dask's default scheduler for this test only."""
    from dask.distributed import Client

    with Client(workers) as client:
        yield client


@pytest.fixture
def needs():
    """Skips a test that cannot run on this machine. In CI, which installs everything, it fails instead."""

    def check(present, what):
        if not present:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"This test needs {what}.")

    return check
