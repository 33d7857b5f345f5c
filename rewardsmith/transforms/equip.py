"""Making a cluster's worker, which outlives runs, load models as the present run's driver does."""

import threading

from rewardsmith.decontam import rows
from rewardsmith.models import worker_models
from rewardsmith.models.worker_models import WorkerModels

_LOCK = threading.Lock()
_latest: WorkerModels | None = None


def equip(given: WorkerModels | None) -> None:
    global _latest
    with _LOCK:
        if given and given != _latest:
            worker_models.unpack(given)
            rows.scanner_for.cache_clear()
            _latest = given
