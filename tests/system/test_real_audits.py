"""Audits with the real encoders, real evals, or a process of their own."""

import subprocess
import sys

import pytest

import rewardsmith
from tests.support.files import EVAL, SAMPLE


def test_modes_differ_in_how_many_prompts_are_embedded(audit):
    found = {
        mode: audit(SAMPLE / "prompts.jsonl", mode=mode)[0]
        for mode in ("lexical", "full", "exhaustive")
    }

    assert [summary.contaminated for summary in found.values()] == [3, 5, 5]
    assert 2 <= found["full"].prompts_seen["embedding"] <= 6
    assert found["exhaustive"].prompts_seen["embedding"] == 43


@pytest.mark.parametrize(
    ("arguments", "absent"),
    [
        (["--help"], {"apache_beam", "torch", "pyarrow", "numpy", "pydantic"}),
        (
            ["audit", str(EVAL), "--against", str(EVAL), "--out", "out", "--mode", "lexical"],
            {"torch", "spacy", "datasets"},
        ),
    ],
)
def test_commands_load_only_what_they_need(tmp_path, arguments, absent):
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from "
        "rewardsmith.cli.app import main; main()"
    )

    done = subprocess.run(
        [sys.executable, "-c", code, *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=True,
    )

    assert absent & set(done.stdout.splitlines()[-1].split()) == set()


def test_the_lexical_check_meets_its_bar_on_cases_from_real_evals(data, tmp_path):
    from benchmarks import leak_exam

    evals = leak_exam.load_evals()
    leak_exam.make(
        tmp_path, 5, evals, leak_exam.load_rewrites(evals), leak_exam.load_real_prompts()
    )

    rewardsmith.audit(
        tmp_path / "prompts.jsonl", tmp_path / "evals", tmp_path / "out", mode="lexical"
    )

    figures = leak_exam.score(tmp_path, leak_exam.read_flags(tmp_path / "out" / "matches.parquet"))
    assert figures["copies"] >= 0.985
    assert figures["lookalikes_flagged"] <= 0.015
    assert figures["real_flagged"] <= 0.002


def test_the_detector_needs_neither_beam_nor_torch_in_lexical_mode():
    code = (
        "import rewardsmith, sys; rewardsmith.Detector(['a b c d'], mode='lexical').match(['a b c "
        "d']); print(*sys.modules)"
    )

    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()

    assert "numba" in loaded
    assert not {"apache_beam", "torch"} & set(loaded)


def test_reading_imports_neither_pandas_nor_datasets():
    code = (
        "import sys, rewardsmith.sources.inputs;"
        "assert not {'pandas', 'datasets'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
