"""Running on Beam's embedded runner, with the workarounds that its worker processes need."""

import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, InvalidStateError
from contextlib import contextmanager, suppress
from typing import Any
from unittest.mock import patch

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.runners.portability.fn_api_runner.worker_handlers import (
    GrpcWorkerHandler,
    WorkerHandler,
)
from apache_beam.transforms.environments import Environment, python_sdk_capabilities
from google.protobuf.json_format import MessageToJson

from rewardsmith.pipelines.pool import Worker

Graph = Callable[[beam.Pipeline], object]
_POOLED, _SERVING = "rewardsmith:env:pooled:v1", "serving a pipeline"
_waiting: dict[bytes, list[Worker]] = {}
"""For each running pipeline, the workers that Beam has yet to ask for."""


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


class _Pooled(Environment):
    """Names a pipeline's own workers to the runner."""

    def __init__(self, key: bytes) -> None:
        super().__init__(python_sdk_capabilities())
        self._key = key

    def to_runner_api_parameter(self, context: Any) -> tuple[str, bytes]:
        return _POOLED, self._key


@WorkerHandler.register_environment(_POOLED, bytes)
class _Handler(GrpcWorkerHandler):
    """Connects one of those workers to the runner."""

    def __init__(self, key: bytes, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._worker = _waiting[key].pop()

    def start_worker(self) -> None:
        variables = {
            "CONTROL_API_SERVICE_DESCRIPTOR": f'url: "{self.control_address}"',
            "PIPELINE_OPTIONS": MessageToJson(self.provision_info.provision_info.pipeline_options),
            "WORKER_ID": self.worker_id,
        }
        self._thread = threading.Thread(target=self._worker.serve, args=(variables,), daemon=True)
        self._thread.name = _SERVING
        self._thread.start()

    def stop_worker(self) -> None:
        self._thread.join()


def run(graph: Graph, flags: list[str], workers: Sequence[Worker] = ()) -> None:
    """Runs a graph on FnApiRunner. Beam's default runner would download a binary first."""
    with loopback_only():
        if not workers:
            _execute(graph, FnApiRunner(), flags)
            return
        _waiting[key := uuid.uuid4().bytes] = [*workers]
        runner = FnApiRunner(default_environment=_Pooled(key))
        try:
            _watching_workers(
                lambda: _execute(graph, runner, [*flags, f"--direct_num_workers={len(workers)}"])
            )
        finally:
            del _waiting[key]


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
        if failure.thread and failure.thread.name == _SERVING:
            settle(failure.exc_value)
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
