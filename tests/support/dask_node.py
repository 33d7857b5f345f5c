"""One process of the test cluster: `scheduler FILE`, `worker FILE`, or `driver ARGUMENTS...`."""

import asyncio
import sys

import distributed
import distributed.utils

LOOPBACK = "127.0.0.1"
# Dask finds its own address by opening a socket towards a public one. Here it must not.
distributed.utils._get_ip = lambda *_, **__: LOOPBACK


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


if __name__ == "__main__":
    if sys.argv[1] == "driver":
        from rewardsmith.cli.app import main

        main(sys.argv[2:])
    asyncio.run(serve(*sys.argv[1:]))
