"""No command writes into a release, and no release is written over other files."""

import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.storage import files
from tests.support.files import SAMPLE
from tests.support.releases_to_push import contents

ANSWERS = SAMPLE / "long_answers.jsonl"
GRID = {"lengths": [300], "positions": 2, "kinds": ["date"]}


def test_reviews_and_needles_stay_out_of_a_release(small, cli, tmp_path):
    release, sheet = small.release(), tmp_path / "sheet.csv"
    before = contents(release)
    cli("review", "export", release, "--out", sheet)

    refused = [
        cli("review", "export", release, "--out", release / "sheet.csv"),
        cli("review", "import", sheet, release, "--recipe", release, "--by", "us"),
        cli("inject", ANSWERS, "--out", release / "needles"),
        cli("inject", ANSWERS, "--out", tmp_path / "needles", "--work", release / "work"),
        cli("init", release / "new"),
    ]

    assert [(one.status, "is within the release" in one.err) for one in refused] == [(2, True)] * 5
    assert contents(release) == before


def test_other_files_on_a_store_are_not_written_over(store, tmp_path):
    theirs = {"bench/x/README.md": b"Ours", "bench/x/data/test-00000-of-00001.parquet": b"rows"}
    store.files.pipe(theirs)

    with pytest.raises(InputError, match="exists and is not a release"):
        rewardsmith.inject(ANSWERS, "s3://bench/x", work=tmp_path, **GRID)

    assert store.files.cat("bench/x", recursive=True, on_error="omit") == theirs


def test_an_interrupted_upload_is_finished(store, tmp_path, monkeypatch):
    write_table = files.write_table

    def fail(url, *arguments, **options):
        if not url.startswith("s3:"):
            return write_table(url, *arguments, **options)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(files, "write_table", fail)
        rewardsmith.inject(ANSWERS, "s3://bench/y", work=tmp_path, **GRID)

    assert store.files.ls("bench/y")
    assert rewardsmith.inject(ANSWERS, "s3://bench/y", work=tmp_path, **GRID).is_new
