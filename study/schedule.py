"""Runs the study's jobs in their order, each in a process of its own on one core."""

import os
import time
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ProcessPoolExecutor, wait
from typing import Any, NamedTuple

from study import design, steps
from study.steps import Study

# glibc otherwise gives each large tensor's memory back, and much time goes to page faults.
_WORKER = {
    "OMP_NUM_THREADS": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**30),
    "MALLOC_TRIM_THRESHOLD_": str(2**31),
}


class Job(NamedTuple):
    function: Callable[..., None]
    arguments: tuple[Any, ...] = ()
    after: tuple[str, ...] = ()


def jobs() -> dict[str, Job]:
    """Lists the jobs by name. Of those that can start, the first goes first."""
    models = tuple(model.name for model in design.REWARD_MODELS)
    policies = {f"policy, {end}": Job(steps.policy, (end,), models) for end in ("best", "worst")}
    return {
        "benchmark": Job(steps.benchmark),
        "needles": Job(steps.needles),
        "generative": Job(steps.transfer, ("generative",), ("needles",)),
        "skill": Job(steps.skill, (), ("generative",)),
        **{m.name: Job(steps.reward_model, (m,), ("benchmark",)) for m in design.REWARD_MODELS},
        **policies,
        "classifier": Job(steps.transfer, ("classifier",), ("needles",)),
        steps.LONGEST: Job(steps.longest, (), ("benchmark",)),
        **{name: Job(steps.relate, (name,), tuple(policies)) for name in design.BENCHMARKS},
    }


def _timed(job: Job, study: Study) -> float:
    job.function(study, *job.arguments)
    return time.process_time()


def run(study: Study, waiting: dict[str, Job], workers: int) -> list[str]:
    """Runs every job that does not wait for a failed one, and returns those that failed."""
    os.environ |= _WORKER
    running: dict[Future[float], str] = {}
    failed: list[str] = []
    with ProcessPoolExecutor(workers, max_tasks_per_child=1) as pool:
        while True:
            unfinished = {*waiting, *running.values(), *failed}
            ready = [name for name, job in waiting.items() if not unfinished & set(job.after)]
            for name in ready[: workers - len(running)]:
                running[pool.submit(_timed, waiting.pop(name), study)] = name
            if not running:
                return failed
            for ended in wait(running, return_when=FIRST_COMPLETED).done:
                name, error = running.pop(ended), ended.exception()
                failed += [name] if error else []
                outcome = repr(error) if error else f"{ended.result() / 60:.1f} core-minutes"
                print(f"{name}: {outcome}. Jobs left: {len(waiting) + len(running)}", flush=True)
