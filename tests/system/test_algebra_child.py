"""The process that compares formulas is shared, confined, replaced and ended."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from rewardsmith.errors import RunInterrupted
from rewardsmith.verifiers.maths import algebra
from rewardsmith.verifiers.maths.answers import check_answer

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's process controls")
IMPORT = "from rewardsmith.verifiers.maths.answers import check_answer\n"


def root(n):
    """A comparison that needs the child and, for a new n, is not yet memoised."""
    return check_answer(rf"{n}\sqrt{{2}}", rf"\boxed{{\sqrt{{{2 * n * n}}}}}")


def children(parent=None):
    found = psutil.Process(parent).children()
    return [child for child in found if any("algebra_child" in word for word in child.cmdline())]


def test_threads_share_one_child_that_outlives_them():
    algebra.stop()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(root, range(101, 109))) == [True] * 8
    (child,) = children()
    assert root(109) is True
    assert children() == [child]


@linux_only
def test_the_child_has_a_memory_limit_and_ignores_ctrl_c():
    assert root(110) is True
    (child,) = children()
    assert child.rlimit(psutil.RLIMIT_AS)[0] == 1 << 30
    child.send_signal(signal.SIGINT)
    assert root(111) is True
    assert children() == [child]


def test_a_hang_is_unknown_and_the_next_call_works(monkeypatch, tmp_path):
    assert root(112) is True
    (child,) = children()
    with monkeypatch.context() as patch:
        patch.setattr(algebra, "TIMEOUT_SECONDS", 0.2)
        assert check_answer("2", r"\boxed{9^{9^{9^9}}}") is None
    assert not child.is_running()
    spaced = tmp_path / "my python"
    spaced.symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(spaced))
    assert root(113) is True


def test_a_child_that_cannot_start_is_an_error(monkeypatch, tmp_path):
    algebra.stop()
    (tmp_path / "sympy.py").write_text("raise ImportError('broken install')")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(RunInterrupted, match="broken install"):
        root(114)
    monkeypatch.setattr(sys, "executable", str(tmp_path / "absent"))
    with pytest.raises(RunInterrupted, match="No such file"):
        root(114)


@linux_only
def test_a_busy_child_of_a_daemonic_process_dies_with_it():
    script = IMPORT + (
        "import multiprocessing, os\n"
        "from rewardsmith.verifiers.maths import algebra\n"
        "def work():\n"
        "    algebra.TIMEOUT_SECONDS = 120\n"
        "    print(os.getpid(), check_answer('2^3', '8'), flush=True)\n"
        "    check_answer('2', '9^{9^{9^9}}')\n"
        "worker = multiprocessing.get_context('fork').Process(target=work, daemon=True)\n"
        "worker.start()\n"
        "worker.join()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as parent:
        worker, verdict = parent.stdout.readline().split()
        (child,) = children(int(worker))
        os.kill(int(worker), signal.SIGKILL)
    assert verdict == b"True"
    for _ in range(600):
        try:
            if child.status() == psutil.STATUS_ZOMBIE:
                return
            child.wait(0.05)
        except psutil.NoSuchProcess:
            return
        except psutil.TimeoutExpired:
            continue
    child.kill()
    pytest.fail("the child outlived its parent")
