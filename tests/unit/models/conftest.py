import gc

import pytest


@pytest.fixture
def tiny_models(monkeypatch):
    """Runs models on the CPU, and spares each change of model a walk over every library."""
    monkeypatch.setattr("rewardsmith.models.hub.device", lambda: "cpu")
    gc.freeze()
    yield
    gc.unfreeze()
