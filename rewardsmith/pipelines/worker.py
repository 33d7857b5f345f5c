"""The entry point of an embedded worker process: Beam's own, but quiet and tied to its driver."""

import gc
import logging
import os
import signal
import sys
import threading
import time


def _follow(lifeline: str, driver: int) -> None:
    while os.path.exists(lifeline) and os.getppid() == driver:
        time.sleep(0.2)
    os._exit(0)


def main(lifeline: str, driver: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the driver answers Ctrl-C for everyone
    threading.Thread(target=_follow, args=(lifeline, driver), daemon=True).start()
    gc.set_threshold(50_000)  # as the command does
    logging.disable(logging.CRITICAL)  # a failure reaches the driver with its traceback anyway
    from apache_beam.runners.worker import sdk_worker_main

    sdk_worker_main.main([])


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
