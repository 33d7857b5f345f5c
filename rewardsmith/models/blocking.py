"""Runs a coroutine from synchronous code, even where an event loop is running already."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
# Loops are used again, because a user's asynchronous client stays bound to the first one it meets.
_spare_loops: list[asyncio.AbstractEventLoop] = []


def run(coroutine: Coroutine[Any, Any, T]) -> T:
    """Returns the coroutine's result. Ctrl-C cancels it.

    A thread can run one loop at a time, so in a notebook or a coroutine it gets another thread.
    """
    try:
        loop = _spare_loops.pop()
    except IndexError:
        loop = asyncio.new_event_loop()
    task = loop.create_task(coroutine)
    if not _is_in_a_loop():
        return _finish(task)
    outcome = Future[T]()

    def finish() -> None:
        try:
            outcome.set_result(_finish(task))
        except BaseException as error:
            outcome.set_exception(error)

    try:
        threading.Thread(target=finish, daemon=True).start()
        return outcome.result()
    finally:
        if not task.done():
            loop.call_soon_threadsafe(task.cancel)


def _is_in_a_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def _finish(task: asyncio.Task[T]) -> T:
    # Not `asyncio.run`, whose Ctrl-C waits for the next `await`, however long a model computes.
    loop = task.get_loop()
    try:
        result = loop.run_until_complete(task)
    except BaseException:
        while left := asyncio.all_tasks(loop):
            for other in left:
                other.cancel()
            with suppress(KeyboardInterrupt, RuntimeError):  # a task may pass the interrupt on
                loop.run_until_complete(asyncio.gather(*left, return_exceptions=True))
        loop.close()
        raise
    _spare_loops.append(loop)
    return result


@atexit.register
def _close_spare_loops() -> None:
    while _spare_loops:
        _spare_loops.pop().close()


if hasattr(os, "register_at_fork"):  # a child would share each loop's selector with its parent
    os.register_at_fork(after_in_child=_spare_loops.clear)
