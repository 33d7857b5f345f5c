"""Running on a runner that the user names, whose workers are on other machines."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from rewardsmith.errors import InputError, first_line

if TYPE_CHECKING:
    from rewardsmith.pipelines.embedded import Graph

_DASK = "apache_beam.runners.dask.dask_runner.DaskRunner"
_EMBEDDED = {"", "direct", "fnapi", "switchingdirect"}


@dataclass(frozen=True)
class Cluster:
    runner: str
    flags: tuple[str, ...]

    @classmethod
    def named(cls, runner: str, flags: list[str]) -> Self | None:
        """Makes the cluster that `--runner` names, or None for Beam's embedded runner."""
        short = runner.rpartition(".")[2].lower().removesuffix("runner")
        if short != "dask":
            return None if short in _EMBEDDED else cls(runner, tuple(flags))
        given = {flag.partition("=")[0] for flag in flags}
        # Dask would start a cluster of its own for each stage, with a page open to the network.
        if not given & {"--dask_client_address", "--dask_scheduler_file"}:
            raise InputError(
                "Name Dask's scheduler, as in --dask_client_address=tcp://HOST:8786. On one "
                "machine, use --workers instead."
            )
        is_cut = given & {"--dask_npartitions", "--dask_partition_size"}
        return cls(_DASK, (*flags, *(() if is_cut else ["--dask_partition_size=1"])))

    def run(self, graph: "Graph") -> None:
        import apache_beam as beam
        from apache_beam.options.pipeline_options import PipelineOptions

        from rewardsmith.pipelines.embedded import loopback_only

        try:
            pipeline = beam.Pipeline(self.runner, PipelineOptions(list(self.flags)))
        except (ValueError, ImportError) as error:
            raise InputError(
                f"Cannot use the runner {self.runner}: {first_line(error)}. "
                "Check its name and options."
            ) from error
        graph(pipeline)
        with loopback_only():  # for the worker pool of --environment_type=LOOPBACK
            result = pipeline.run()
        try:
            result.wait_until_finish()
        finally:
            if client := getattr(result, "client", None):
                client.close()
