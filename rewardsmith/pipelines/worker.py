"""The entry point of an embedded worker process: Beam's own, but quiet and tied to its driver."""

import gc
import logging
import os
import signal
import sys
import threading
from multiprocessing.connection import Connection


def _serve(driver: Connection, variables: dict[str, str], path: list[str]) -> None:
    try:
        sys.path[:] = path
        from apache_beam.runners.worker import sdk_worker_main

        os.environ.update(variables)
        sdk_worker_main.main([])
        driver.send(None)
    except BaseException:
        os._exit(1)


def main(driver: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver answers Ctrl-C for everyone
    gc.set_threshold(50_000)  # as the command does
    logging.disable(logging.CRITICAL)  # a failure reaches the driver with its traceback anyway
    try:
        while True:  # this thread only listens, so that it learns at once of the driver's end
            threading.Thread(target=_serve, args=(driver, *driver.recv())).start()
    finally:
        os._exit(0)


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])))
