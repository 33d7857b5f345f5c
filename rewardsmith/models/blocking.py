"""Runs a coroutine from synchronous code, even where an event loop is running already."""

import asyncio
import atexit
import os
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")
_MOST_THREADS = 1024  # an endpoint's highest concurrency; each starts only when it is needed
_SECONDS_TO_STOP = 1  # after which a model that is still computing ends in the background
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
        loop.set_default_executor(ThreadPoolExecutor(_MOST_THREADS))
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
        while not outcome.done():
            wait([outcome], 0.1)  # a wait with no limit can miss Ctrl-C
    except BaseException:
        loop.call_soon_threadsafe(task.cancel)
        wait([outcome], _SECONDS_TO_STOP)
        raise
    return outcome.result()


def _is_in_a_loop() -> bool:
    with suppress(RuntimeError):
        return asyncio.get_running_loop().is_running()
    return False


def _finish(task: asyncio.Task[T]) -> T:
    # Not `asyncio.run`, whose Ctrl-C waits for the next `await`, however long a model computes.
    loop = task.get_loop()
    try:
        return loop.run_until_complete(task)
    except BaseException:
        while left := asyncio.all_tasks(loop):
            for other in left:
                other.cancel()
            with suppress(KeyboardInterrupt, RuntimeError):  # a task may pass the interrupt on
                loop.run_until_complete(asyncio.gather(*left, return_exceptions=True))
        loop.stop()
        loop.run_forever()  # one turn, which uses up any order to stop that the interrupt left
        raise
    finally:
        _spare_loops.append(loop)


@atexit.register
def _close_spare_loops() -> None:
    while _spare_loops:
        _spare_loops.pop().close()


if hasattr(os, "register_at_fork"):  # a child would share each loop's selector with its parent
    os.register_at_fork(after_in_child=_spare_loops.clear)
