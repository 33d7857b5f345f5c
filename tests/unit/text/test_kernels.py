"""Compiled code does not outlive its source."""

import shutil
import subprocess
import sys
from pathlib import Path

from rewardsmith.text import kernels

CALLEE = "from pkg.text.kernels import inlined\n@inlined\ndef number(): return {}\n"
CALLER = """
from pkg.callee import number
from pkg.text.kernels import kernel
@kernel
def twice(): return 2 * number()
"""


def test_a_kernel_follows_a_change_in_another_files_kernel(tmp_path):
    package = tmp_path / "pkg"
    (package / "text").mkdir(parents=True)
    shutil.copy(Path(kernels.__file__), package / "text")
    (package / "text/folding.py").touch()
    (package / "caller.py").write_text(CALLER)

    def twice(number):
        (package / "callee.py").write_text(CALLEE.format(number))
        command = [sys.executable, "-c", "from pkg.caller import twice; print(twice())"]
        return int(subprocess.check_output(command, cwd=tmp_path))

    assert [twice(1), twice(20)] == [2, 40]
