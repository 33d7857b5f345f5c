"""A process that is killed while it calls a server."""

import os
import signal
import subprocess
import sys
from pathlib import Path

MANY = [f"prompt {n}" for n in range(40)]


def test_a_kill_loses_only_the_requests_in_flight(ask, server, tmp_path):
    program = (
        "import sys; from tests.support.asking import asked;"
        f"asked(sys.argv[1], sys.argv[2], {MANY}, endpoint={{'concurrency': 4}})"
    )
    command = [sys.executable, "-c", program, tmp_path, f"openai:m@{server.url}"]
    child = subprocess.Popen(command, cwd=Path(__file__).parents[2])

    def script(seen):
        if len(server.seen) > 20 and seen is server.seen[20]:
            os.kill(child.pid, signal.SIGKILL)
        return "ok"

    server.script, server.latency = script, 0.01
    assert child.wait(60) == -signal.SIGKILL
    ask(MANY)

    assert len(MANY) < len(server.seen) <= len(MANY) + 4
