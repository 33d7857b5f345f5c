"""Running on Beam's embedded runner, with the workarounds that its worker processes need."""

import os
import shlex
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms.environments import SubprocessSDKEnvironment

from rewardsmith.errors import RunInterrupted

Graph = Callable[[beam.Pipeline], object]


class Options(PipelineOptions):
    """Pipeline options that make each view once.

    Beam builds a parser for every view, some eighty times a pipeline, which would be a third of a
    small build's time. All views share one store of values, so one that is kept stays current.
    """

    def view_as(self, cls: type) -> Any:
        views = self.__dict__.setdefault("_views", {})
        if cls not in views:
            views[cls] = super().view_as(cls)
        return views[cls]


def run(graph: Graph, flags: list[str], processes: int) -> None:
    """Runs a graph on FnApiRunner. Beam's default runner would download a binary first."""
    with loopback_only():
        if processes == 1:
            _execute(graph, FnApiRunner(), flags)
            return
        # Workers leave when this file does, so that none outlives a failed or cancelled run.
        with tempfile.NamedTemporaryFile(prefix="rewardsmith-") as lifeline:
            # Beam's own command line does not quote the interpreter's path.
            worker = [
                sys.executable,
                "-P",
                "-m",
                "rewardsmith.pipelines.worker",
                lifeline.name,
                str(os.getpid()),
            ]
            # Workers import from where the driver does. The current folder may be someone else's.
            path = shlex.quote(os.pathsep.join(map(os.path.abspath, sys.path)))
            command = f"export PYTHONPATH={path}; exec {shlex.join(worker)}"
            environment = SubprocessSDKEnvironment.from_command_string(command)
            runner = FnApiRunner(default_environment=environment)
            _watching_workers(
                lambda: _execute(graph, runner, [*flags, f"--direct_num_workers={processes}"])
            )


def _execute(graph: Graph, runner: Any, flags: list[str]) -> None:
    pipeline = beam.Pipeline(runner=runner, options=Options(flags))
    graph(pipeline)
    pipeline.run().wait_until_finish()


@contextmanager
def loopback_only() -> Iterator[None]:
    """Binds Beam's unauthenticated gRPC servers to loopback, for which it has no option."""
    from grpc._server import _Server

    bind = _Server.add_insecure_port

    def on_loopback(server: Any, address: str) -> Any:
        return bind(server, address.replace("[::]:", "127.0.0.1:"))

    with patch.object(_Server, "add_insecure_port", on_loopback):
        yield


def _watching_workers(job: Callable[[], None]) -> None:
    """Runs a job, and stops it if a worker dies. Beam itself would wait for ever."""
    outcome: Future[None] = Future()
    usual_hook = threading.excepthook

    def settle(error: BaseException | None) -> None:
        with suppress(InvalidStateError):  # the first outcome stands
            outcome.set_exception(error) if error else outcome.set_result(None)

    def hook(failure: threading.ExceptHookArgs) -> None:
        if failure.thread and failure.thread.name == "run_worker":
            settle(
                RunInterrupted(
                    "A worker process died, perhaps for lack of memory. "
                    "Run the command again to resume, with fewer --workers if it recurs."
                )
            )
        elif not outcome.done():
            usual_hook(failure)

    def work() -> None:
        try:
            job()
            settle(None)
        except BaseException as error:
            settle(error)

    threading.excepthook = hook
    try:
        threading.Thread(target=work, daemon=True).start()
        outcome.result()
    finally:
        # After a failure Beam's threads go on failing, and the hook has to stay to keep them quiet.
        if outcome.done() and not outcome.exception():
            threading.excepthook = usual_hook
        settle(None)
