"""Away from the checkout: as a wheel, from a git URL, and as the package of a portable job."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
from pathlib import Path

import psutil
import pytest
from apache_beam.runners.portability.local_job_service import LocalJobServicer
from apache_beam.runners.worker.worker_pool_main import BeamFnExternalWorkerPoolServicer

import rewardsmith
from rewardsmith.pipelines.embedded import loopback_only
from tests.support.jobs import Audit

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    for name in ("rewardsmith", "dataset_cards"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "setup.py", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ("git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    for step in (["init"], ["add", "."], ["commit", "--message", "All"]):
        call(*git, *step)
    return folder


def tracked(clone, folder):
    return set(call("git", "-C", clone, "ls-files", folder).splitlines())


@pytest.fixture(scope="module", params=["wheel", pytest.param("git", marks=pytest.mark.thorough)])
def installed(request, clone, tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("installed"), f"git+{clone.as_uri()}"
    if request.param == "wheel":
        call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, clone)
        (source,) = folder.glob("*.whl")
    alone = ("--no-index", "--no-deps", "--no-build-isolation", "--no-compile")
    call(sys.executable, "-m", "pip", "install", *alone, "--target", folder / "site", source)
    return folder / "site"


def run(installed, folder, *arguments):
    """With -S, Python skips the file that points it to the checkout."""
    paths = {"PYTHONPATH": os.pathsep.join([str(installed), sysconfig.get_path("purelib")])}
    command = (sys.executable, "-S", installed / "bin" / "rewardsmith", *arguments)
    return call(*command, cwd=folder, env=os.environ | paths)


def test_one_package_holds_every_module_template_and_preset(installed, clone):
    held = {str(path.relative_to(installed)) for path in installed.glob("rewardsmith/**/*")}
    presets = {f"rewardsmith/{name}" for name in tracked(clone, "dataset_cards")}

    assert (tracked(clone, "rewardsmith") | presets) - held == set()
    assert {path.name.partition("-")[0] for path in installed.iterdir()} == {"bin", "rewardsmith"}


def test_the_sample_is_written_and_read(installed, tmp_path):
    run(installed, tmp_path, "init", "bench", "--preset", "sample")

    assert "ingest" in run(
        installed, tmp_path, "build", "bench/recipe.yaml", "--out", "out", "--until", "ingest"
    )


@pytest.mark.thorough
def test_the_sample_builds_with_its_real_models(installed, tmp_path):
    run(installed, tmp_path, "init", "bench", "--preset", "sample")
    run(installed, tmp_path, "build", "bench/recipe.yaml", "--out", "out")

    assert rewardsmith.verify(tmp_path / "out/sample/1.0.0").problems == ()


def test_a_portable_job_gets_the_package_and_gives_the_same_audit(clone, tmp_path, cli):
    job, staging = Audit.make(tmp_path / "prompts"), tmp_path / "staging"
    service = LocalJobServicer(str(staging))
    with loopback_only():
        port = service.start_grpc_server()
        address, pool = BeamFnExternalWorkerPoolServicer.start()
        try:
            done = cli(
                *job.arguments(tmp_path / "portable"),
                "--",
                "--runner=PortableRunner",
                f"--job_endpoint=localhost:{port}",
                "--environment_type=EXTERNAL",
                f"--environment_config={address}",
                f"--setup_file={clone}/setup.py",
            )
            sockets = psutil.Process().net_connections()
        finally:
            pool.stop(0)
            service.stop(0)
    cli(*job.arguments(tmp_path / "embedded"))

    assert done.status == 0, done.err
    assert job.outcome(tmp_path / "portable") == job.outcome(tmp_path / "embedded")
    listening = {one.laddr.ip.removeprefix("::ffff:") for one in sockets if one.status == "LISTEN"}
    assert listening <= {"127.0.0.1", "::1"}
    (package,) = staging.rglob("*workflow.tar.gz")
    with tarfile.open(package) as archive:
        held = {name.partition("/")[2] for name in archive.getnames()}
    assert (tracked(clone, "rewardsmith") | tracked(clone, "dataset_cards")) - held == set()
