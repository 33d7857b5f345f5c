"""Keeps Dask's profiler from freezing a worker on Python 3.11.

It calls `sys._current_frames` a hundred times a second. A garbage collection that starts within
that call can wait for ever on a lock that the call holds (python/cpython#106883).
"""

import gc
import sys
import threading
from types import FrameType

_current_frames, _turn = sys._current_frames, threading.RLock()


def _frames_without_collecting() -> dict[int, FrameType]:
    with _turn:
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            frames = _current_frames()
        finally:
            if was_enabled:
                gc.enable()
    return frames | {threading.get_ident(): sys._getframe(1)}


def avoid_on_dask() -> None:
    if "distributed" in sys.modules and sys.version_info < (3, 12):
        sys._current_frames = _frames_without_collecting
