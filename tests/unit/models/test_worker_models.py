"""How a model's folder reaches a worker that shares no disk with the driver."""

import shutil
from pathlib import Path

import pytest

from rewardsmith.models import hub, worker_models
from rewardsmith.storage import files


@pytest.fixture
def packed(tmp_path):
    """The path of a folder that is gone from this disk, its digest, and the URL of its copy."""
    folder, store = f"{tmp_path}/model", f"memory://{tmp_path.name}"
    for name in ("config.json", "parts/weights"):
        files.write_bytes(f"{folder}/{name}", f"{tmp_path}/{name}".encode())
    models = worker_models.pack([f"hf:{folder}"], store)
    shutil.rmtree(folder)
    worker_models.unpack(models)
    yield models.folders[0]
    worker_models.unpack(worker_models.WorkerModels(models.offline, (), ()))


def test_a_worker_fetches_a_folder_once_and_it_has_the_drivers_digest(packed):
    folder, content, url = packed

    copy = hub.location(f"hf:{folder}")
    files.remove(url)

    assert (hub.location(f"hf:{folder}"), hub.resolve_revision(copy)) == (copy, content)
    assert Path(copy).name == "model"


def test_a_fetch_that_fails_leaves_no_part_of_the_folder(packed):
    folder, content, url = packed
    files.remove(f"{url}/parts/weights")

    with pytest.raises(FileNotFoundError):
        hub.location(f"hf:{folder}")

    assert list(Path(files.user_cache(), "models", content).iterdir()) == []
