"""A kernel's cached machine code is used again, unless it is stale or damaged; small jobs are not compiled."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from contrastmine.core.runtime import jit

MODULES = {
    "__init__": "",
    "constant": "STEP = 1",
    "callee": "from . import constant\nfrom .jit import kernel\n@kernel\ndef inner(x): return x + constant.STEP",
    "caller": "from .callee import inner\nfrom .jit import kernel\n@kernel\ndef outer(x): return inner(x)",
}
COMPILE = "from sample.jit import head_start; head_start.end()\n"
CALL = "from sample.caller import outer; print(outer(10), 'cached' * bool(outer.stats.cache_hits))"


@pytest.fixture
def sample(tmp_path):
    """Runs code beside a small package with its own copy of `jit`, after writing any `modules` given."""
    (package := tmp_path / "sample").mkdir()
    for name in ("compiler.py", "jit.py", "threads.py", "uncompiled.py"):
        shutil.copy(Path(jit.__file__).with_name(name), package)

    def run(code=COMPILE + CALL, checked="0", **modules):
        for name, source in modules.items():
            (package / f"{name}.py").write_text(source)
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "NUMBA_BOUNDSCHECK": checked}
        command = [sys.executable, "-B", "-c", code]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    for name, source in MODULES.items():
        (package / f"{name}.py").write_text(source)
    return run


def test_a_change_to_a_callee_or_its_constant_reaches_the_caller(sample):
    assert sample() == "11"
    assert sample(CALL) == "11 cached"
    assert sample(callee=MODULES["callee"].replace("+", "-")) == "9"
    assert sample(constant="STEP = 2") == "8"


def test_an_upgrade_may_rename_a_class_that_the_cached_signature_names(sample):
    caller = "from typing import NamedTuple\nfrom .jit import kernel\nclass Old(NamedTuple): x: int\n"
    caller += "@kernel\ndef outer(x): return x[0]\nprint(outer(Old(1)))"
    for source in (caller, caller.replace("Old", "New")):
        assert sample(COMPILE + "import sample.caller", caller=source) == "1"


def test_a_truncated_file_is_compiled_again_and_replaced(sample, tmp_path):
    sample()
    for suffix, kept in (("nbi", 0), ("nbc", 100)):
        files = list(tmp_path.rglob(f"*.{suffix}"))
        assert len(files) == 1
        for file in files:
            os.truncate(file, kept)
        assert sample() == "11"
    assert sample() == "11 cached"


FULL_DISK = """
from numba.core import caching
def refuse(*_): raise OSError(28, "No space left on device")
caching.IndexDataCacheFile._save_data = refuse
"""


def test_an_index_without_its_data_never_names_an_older_releases_code(sample, tmp_path):
    assert sample() == "11"
    (old,) = tmp_path.rglob("*.nbc")
    machine_code = old.read_bytes()
    assert sample(FULL_DISK + COMPILE + CALL, constant="STEP = 2") == "12" and not old.exists()
    old.write_bytes(machine_code)  # A process of the old release may still be running.
    assert [sample(), sample()] == ["12", "12 cached"]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_an_index_without_its_data_never_names_the_code_for_other_types(sample, tmp_path):
    sample()
    next(tmp_path.rglob("*.nbi")).unlink()
    call = COMPILE + CALL.replace("10", "0.5")
    assert [sample(FULL_DISK + call), sample(call)] == ["1.5", "1.5"]


def test_an_extension_that_compiles_as_numba_loads_it_is_left_alone(sample, tmp_path):
    (info := tmp_path / "halving-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: halving\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[numba_extensions]\ninit = halving:load\n")
    (tmp_path / "halving.py").write_text(
        "import numba\ndef load(): print(numba.njit('f8(f8)')(lambda x: x / 2)(3))"
    )
    assert sample(CALL + "; print(len(outer.signatures))").split() == ["1.5", "11", "0"]


def test_code_without_bounds_checks_never_stands_in_for_code_with_them(sample):
    caller = "from .jit import bare\n@bare\ndef outer(x): return x[2]"
    code = COMPILE + "import numpy, sample.caller as c\n"
    code += "try: print(c.outer(numpy.arange(5)[:2]))\nexcept IndexError: print('refused')"
    assert [sample(code, checked, caller=caller) for checked in "01"] == ["2", "refused"]


def test_when_numba_renames_its_field_only_the_cache_is_lost(sample, tmp_path):
    rename = """
from numba.core import caching
class Renamed(caching.IndexDataCacheFile):
    def __init__(self, **given):
        super().__init__(**given)
        self._release = vars(self).pop("_version")
caching.IndexDataCacheFile = Renamed
"""
    assert sample(rename + COMPILE + CALL) == "11" and not list(tmp_path.rglob("*.nbi"))


@pytest.mark.parametrize(("cells", "divisor", "inverse"), [(10**6, 2, "0.5"), (3, 0, "inf")])
def test_a_call_that_plain_python_cannot_finish_is_undone_and_compiled(sample, cells, divisor, inverse):
    caller = "from .jit import kernel\n@kernel\ndef outer(x, d):\n for i in range(len(x)): x[i] += 1\n return 1 / d"
    code = f"""
import numpy
from sample.caller import outer
for x, d in ((numpy.zeros(3), 4), (numpy.zeros({cells}), {divisor})):
    print(outer(x, d), x.min(), x.max(), len(outer.signatures))
"""
    assert sample(code, caller=caller).splitlines() == ["0.25 1.0 1.0 0", f"{inverse} 1.0 1.0 1"]


SHORTENED = """
import numpy
from numba.core import codegen
from sample.caller import outer
from sample.callee import inner
{change}
total = outer(numpy.arange(101))
(callee,) = inner._callee.overloads.values()
print(total, "machine code" * bool(callee.library.get_pointer_to_function(callee.fndesc.mangled_name)))
"""
# The method goes on under a new name, which is the only one that Numba itself uses.
RENAME = """
import inspect, textwrap
library, base = codegen.JITCodeLibrary, codegen.CPUCodeLibrary
library._renamed = base._optimize_final_module
del base._optimize_final_module
exec(textwrap.dedent(inspect.getsource(base.finalize)).replace("_optimize_final_module", "_renamed"), vars(codegen))
base.finalize = codegen.finalize
"""


NO_PASS = "from numba.core import untyped_passes; del untyped_passes.DeadBranchPrune"


@pytest.mark.parametrize(
    ("change", "shown"),
    [("", "5151"), (RENAME, "5151 machine code"), (NO_PASS, "5151 machine code")],
    ids=["as is", "a renamed method", "a moved pass"],
)
def test_a_callee_gets_machine_code_only_if_numba_has_changed(sample, change, shown):
    caller = "from .callee import inner\nfrom .jit import bare\n@bare\n"
    caller += "def outer(x):\n total = 0\n for each in x: total += inner(each)\n return total"
    assert sample(COMPILE + SHORTENED.format(change=change), caller=caller) == shown


# Each change leaves Numba working, as a new release would.
RENAMED_MODULE = """
import sys, numba
numba.njit(lambda: 0)()
del numba.core.registry.CPUDispatcher
"""
CLOSED_CLASS = """
from numba.core.registry import CPUDispatcher
def refuse(kind): raise TypeError("not an acceptable base type")
CPUDispatcher.__init_subclass__ = classmethod(refuse)
"""
HIDDEN_OPTIONS = """
import sys
from numba.core.registry import CPUDispatcher
def get(self):
    if sys._getframe(1).f_globals["__name__"].startswith("sample"): raise AttributeError("targetoptions")
    return self._options
CPUDispatcher.targetoptions = property(get, lambda self, options: setattr(self, "_options", options))
"""


@pytest.mark.parametrize(
    "change", [RENAMED_MODULE, CLOSED_CLASS, HIDDEN_OPTIONS], ids=["moved", "closed", "without its options"]
)
def test_kernels_still_run_when_numbas_dispatcher_is(sample, change):
    assert [sample(change + CALL), sample(change + COMPILE + CALL).split()[0]] == ["11", "11"]


def test_only_a_long_wait_for_our_own_kernels_is_announced(sample):
    def times_told(calls):
        code = "import sys; sys.stderr = sys.stdout\nimport numba, sample.jit; sample.jit.FEW_KERNELS = 2\n"
        code += "from sample.callee import inner\nfrom sample.caller import outer\n"
        return sample(COMPILE + code + calls).count("compiling")

    assert times_told("inner(1); [numba.njit(lambda: 0)() for _ in range(3)]") == 0
    assert [times_told("outer(1); outer(1.0); outer(1j)") for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(("first", "compiled"), [("", "0"), ("inner(1)", "1")])
def test_a_busy_kernel_is_compiled_sooner_beside_a_cached_one(sample, first, compiled):
    caller = "from .jit import kernel\n@kernel\ndef outer(x):\n for i in range(len(x)): x[i] += 1"
    sample(COMPILE + "from sample.callee import inner; inner(1)", caller=caller)
    code = f"""
import numpy
from sample.callee import inner
from sample.caller import outer
{first}
for _ in range(5): outer(numpy.zeros(10_000))
print(len(outer.signatures))
"""
    assert sample(code) == compiled
