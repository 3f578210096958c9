"""A kernel's cached machine code is used again, unless something that it was compiled from has changed."""

import subprocess
import sys
from pathlib import Path

from contrastmine.core.runtime import jit

MODULES = {
    "__init__": "",
    "jit": Path(jit.__file__).read_text(),
    "constant": "STEP = 1",
    "callee": "from sample.constant import STEP\nfrom .jit import kernel\n@kernel\ndef inner(x): return x + STEP",
    "caller": "from .callee import inner\nfrom .jit import kernel\n@kernel\ndef outer(x): return inner(x)",
    "stranger": "",
}


def test_a_change_to_a_callee_or_its_constant_reaches_the_caller(tmp_path):
    (package := tmp_path / "sample").mkdir()
    for name, source in MODULES.items():
        (package / f"{name}.py").write_text(source)

    def after_writing(name, source):
        (package / f"{name}.py").write_text(source)
        code = "from sample.caller import outer; print(outer(10), 'cached' * bool(outer.stats.cache_hits))"
        return subprocess.check_output([sys.executable, "-B", "-c", code], cwd=tmp_path, text=True).strip()

    assert after_writing("stranger", "") == "11"
    assert after_writing("stranger", "STEP = 5") == "11 cached"
    assert after_writing("callee", MODULES["callee"].replace("+", "-")) == "9"
    assert after_writing("constant", "STEP = 2") == "8"

    # An upgrade may rename a class that the cached signature names.
    caller = "from typing import NamedTuple\nfrom .jit import kernel\nclass Old(NamedTuple): x: int\n"
    caller += "@kernel\ndef outer(x): return x[0]\nouter(Old(1))"
    for source in (caller, caller.replace("Old", "New")):
        (package / "caller.py").write_text(source)
        subprocess.run([sys.executable, "-B", "-c", "import sample.caller"], cwd=tmp_path, check=True)
