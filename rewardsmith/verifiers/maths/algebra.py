"""Asks a child process whether two formulas are equal, and kills it if it takes too long.

math-verify's own timeout is a signal, which works in the main thread only.
"""

import atexit
import json
import os
import subprocess
import sys
import threading
from fractions import Fraction
from functools import lru_cache
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import NamedTuple

from rewardsmith.errors import RunInterrupted

TIMEOUT_SECONDS = 5.0
_START_SECONDS = 120.0
_SCRIPT = Path(__file__).with_name("algebra_child.py")


class FormulaVerdict(NamedTuple):
    same: bool | None
    # To 60 digits, when both formulas are real constants.
    values: tuple[Fraction, ...] = ()


class _Child:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: SimpleQueue[bytes] = SimpleQueue()
        # Linux kills the child when the thread that started it ends, so that is not the caller's.
        threading.Thread(target=self._run, name="rewardsmith-algebra", daemon=True).start()
        said = b"no message"
        try:
            while (line := self._next_line(_START_SECONDS)).strip() != b"ready":
                if not line:
                    raise RunInterrupted(
                        "The process that compares formulas did not start "
                        f"({said.decode(errors='replace').strip()[:200]}). "
                        f"Check that '{sys.executable}' can import math_verify."
                    )
                said = line
        except BaseException:
            self.kill()
            raise

    def _run(self) -> None:
        path = os.pathsep.join(str(folder) for folder in sys.path if folder)
        try:
            with subprocess.Popen(
                [sys.executable, "-P", str(_SCRIPT)],
                bufsize=0,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                # sympy's search order follows the hash seed.
                env=os.environ | {"PYTHONPATH": path, "PYTHONHASHSEED": "0"},
                start_new_session=True,  # Ctrl-C is for the parent to answer.
            ) as process:
                self._process = process
                for line in process.stdout or ():
                    self._lines.put(line)
        except OSError as error:
            self._lines.put(str(error).encode())
        finally:
            self._lines.put(b"")

    def _next_line(self, seconds: float) -> bytes:
        """Returns the child's next line, or nothing if the child has ended or is late."""
        try:
            return self._lines.get(timeout=seconds)
        except Empty:
            return b""

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def ask(self, a: str, b: str) -> bytes:
        assert self._process is not None
        assert self._process.stdin is not None
        try:
            self._process.stdin.write(json.dumps([a, b, TIMEOUT_SECONDS]).encode() + b"\n")
        except (OSError, ValueError):  # The child has just died, and its pipe is broken or closed.
            return b""
        return self._next_line(TIMEOUT_SECONDS)

    def kill(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.wait()


_lock = threading.Lock()
_child: _Child | None = None


@atexit.register
def stop() -> None:
    """Ends the child. The next comparison starts another."""
    global _child
    child, _child = _child, None
    if child is not None:
        child.kill()


def _forget_child() -> None:
    """Forgets the child after a fork, which must share neither its pipes nor a held lock."""
    global _child, _lock
    _child, _lock = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_child)


@lru_cache(maxsize=65536)
def compare_formulas(a: str, b: str) -> FormulaVerdict:
    """Compares two pieces of LaTeX. One that hangs or exhausts memory gives an unknown."""
    global _child
    with _lock:
        if _child is None or not _child.is_running():
            _child = _Child()
        line = b""
        try:
            line = _child.ask(a, b)
        finally:
            # After an interrupt too, or the late reply would answer the next question.
            if not line:
                stop()
    if not line:
        return FormulaVerdict(None)
    same, values = json.loads(line)
    return FormulaVerdict(same, tuple(map(Fraction, values)))
