import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Set before the clients are imported. Only model downloads may leave the machine.
os.environ |= {
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_UPDATE_DOWNLOAD_COUNTS": "0",
    "AWS_EC2_METADATA_DISABLED": "true",
}
os.environ["REWARDSMITH_RETRY_WAIT"] = "0.001"
# A background job inherits "ignore", and the tests of Ctrl-C would then wait for ever.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=60,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_caches(tmp_path_factory):
    os.environ["REWARDSMITH_CACHE"] = str(tmp_path_factory.mktemp("user-cache"))


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("REWARDSMITH_DATA", "absent"))
    if not folder.is_dir():
        pytest.skip("REWARDSMITH_DATA does not name the public corpora; see docs/public-data.md")
    return folder.resolve()


@pytest.fixture
def model():
    """Every `hf:` chat model, replaced by one scripted generator."""
    from tests.support.fakes import ScriptedGenerator

    with ScriptedGenerator().in_use() as generator:
        yield generator


@pytest.fixture
def encoders():
    """Every sentence encoder, replaced by a bag of words. Its `texts` are those it has embedded."""
    from tests.support.fakes import BagOfWords

    with BagOfWords().in_use() as encoder:
        yield encoder


@pytest.fixture
def server():
    from tests.support.server import ScriptedServer

    with ScriptedServer() as running:
        yield running


@pytest.fixture
def hub(tmp_path_factory):
    """A Hub on loopback, which is the only one that the real clients can reach meanwhile."""
    from tests.support.hub import Hub

    with Hub(tmp_path_factory.mktemp("hub-home")) as running:
        yield running


@pytest.fixture(scope="module")
def store():
    """An S3 server on loopback, which this process and its children use meanwhile."""
    from tests.support.object_store import ObjectStore

    with pytest.MonkeyPatch.context() as patch, ObjectStore(patch) as running:
        yield running


@pytest.fixture
def ask(server, tmp_path, monkeypatch):
    """Puts prompts to the scripted server."""
    from tests.support.asking import KEY, asked

    monkeypatch.setenv("OUR_KEY", KEY)
    model = f"openai:m@{server.url}"
    return lambda prompts=("p",), **options: asked(tmp_path, model, prompts, **options)


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process."""
    from types import SimpleNamespace

    from rewardsmith.cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as leaving:
            main([str(argument) for argument in arguments])
        captured = capsys.readouterr()
        return SimpleNamespace(status=leaving.value.code or 0, out=captured.out, err=captured.err)

    return run


@pytest.fixture
def audit(tmp_path):
    """Audits prompts into tmp_path/out, and gives the summary and the matches."""
    import rewardsmith
    from tests.support.files import EVAL, read_parquet, write_jsonl

    def run(prompts, against=EVAL, **options):
        if isinstance(prompts, list):
            prompts = write_jsonl(tmp_path / "prompts.jsonl", prompts)
        summary = rewardsmith.audit(
            prompts, against, tmp_path / "out", **({"mode": "lexical"} | options)
        )
        return summary, read_parquet(tmp_path / "out" / "matches.parquet")

    return run


@pytest.fixture(scope="session")
def ties(tmp_path_factory):
    """Versions 1.0.0, with both splits, and 2.0.0, with fewer items and no dev split."""
    from tests.support.releases_to_push import build_second, build_ties

    folder = tmp_path_factory.mktemp("ties, to push [和]")
    return build_ties(folder / "a", "1.0.0", 12), build_second(folder / "b")


@pytest.fixture
def project(tmp_path_factory, tmp_path, model):
    """A recipe with its built 1.0.0 and work folder, which the test may change."""
    from tests.support.lineages import copy_of_first

    return copy_of_first(tmp_path_factory, tmp_path)


@pytest.fixture
def small(tmp_path_factory, tmp_path, model):
    """Like `project`, but with no needles, whose stages take about half of a build's time."""
    from tests.support.lineages import copy_of_first

    return copy_of_first(tmp_path_factory, tmp_path, has_needles=False)
