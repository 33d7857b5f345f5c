"""One process of the test cluster.

It takes `driver ARGUMENTS...`, or `user FILE OPTIONS...` for a pipeline of a user's own, or else
`scheduler` or `worker`, the scheduler's file, and a folder that stands for the driver's own disk.
"""

import asyncio
import json
import sys
from pathlib import Path

import distributed
import distributed.utils

LOOPBACK = "127.0.0.1"
# Dask finds its own address by opening a socket towards a public one. Here it must not.
distributed.utils._get_ip = lambda *_, **__: LOOPBACK


def forbid(folder):
    def hook(event, arguments):
        if event in ("open", "os.listdir", "os.scandir") and str(arguments[0]).startswith(folder):
            raise RuntimeError(f"A worker reached for the driver's {arguments[0]}")

    sys.addaudithook(hook)


async def serve(role, scheduler_file):
    options = {
        "host": LOOPBACK,
        "dashboard_address": f"{LOOPBACK}:0",
        "scheduler_file": scheduler_file,
    }
    node = (
        distributed.Scheduler(port=0, **options)
        if role == "scheduler"
        else distributed.Worker(nthreads=1, **options)
    )
    async with node:
        await node.finished()


def run_as_user(file, *flags):
    import apache_beam as beam
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.dask.dask_runner import DaskRunner

    from tests.support import user_pipeline

    flags = [flag for flag in flags if flag.startswith("--dask")] + ["--dask_npartitions=3"]
    given = json.loads(Path(file).read_text())
    user_pipeline.run(lambda: beam.Pipeline(DaskRunner(), PipelineOptions(flags)), given)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).parents[2]))
    if sys.argv[1] == "user":
        sys.exit(run_as_user(*sys.argv[2:]))
    if sys.argv[1] == "driver":
        from rewardsmith.cli.app import main

        main(sys.argv[2:])
    forbid(sys.argv[3])
    asyncio.run(serve(*sys.argv[1:3]))
