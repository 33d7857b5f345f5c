import datasets

from tests.support.containers import WRITERS
from tests.support.files import FERRY, FRESH, read_parquet, texts_in, write_jsonl


def test_a_leak_is_taken_out_of_every_format(audit, tmp_path):
    rows = [{"id": f"r{i}", "prompt": text} for i, text in enumerate([FRESH, FERRY, "Why not?"])]
    (tmp_path / "in").mkdir()
    for extension, write in WRITERS.items():
        (tmp_path / "in" / f"a.{extension}").write_bytes(write(rows))

    summary, _ = audit(tmp_path / "in")

    assert summary.contaminated == len(WRITERS)
    assert texts_in(tmp_path / "out/clean") == [FRESH, "Why not?"] * len(WRITERS)


def test_the_clean_copy_of_a_spreadsheet_export_keeps_its_bytes(audit, tmp_path):
    head, kept = "Survey\r\n\r\nid;prompt\r\n", "2;Où est le café?\r\n"
    (tmp_path / "in.csv").write_bytes(f"{head}1;{FERRY}\r\n{kept}".encode("cp1252"))

    audit(tmp_path / "in.csv")

    assert (tmp_path / "out/clean/in.csv").read_bytes() == f"{head}{kept}".encode("cp1252")


def test_clean_copies_of_data_sets_load_again(audit, tmp_path):
    rows = datasets.Dataset.from_list([{"prompt": FERRY, "n": 1}, {"prompt": FRESH, "n": 2}])
    rows.save_to_disk(tmp_path / "saved")
    rows.to_parquet(tmp_path / "repo" / "test.parquet")

    audit(tmp_path / "saved")
    assert datasets.load_from_disk(tmp_path / "out/clean").to_list() == [{"prompt": FRESH, "n": 2}]
    audit(f"hf:{tmp_path}/repo")
    assert read_parquet(tmp_path / "out/clean/repo/test.parquet") == [{"prompt": FRESH, "n": 2}]


def test_files_of_one_name_keep_apart(audit, tmp_path):
    sources = tuple(write_jsonl(tmp_path / name / "test.jsonl", [name]) for name in "ab")
    evals = [write_jsonl(tmp_path / name / "test.jsonl", [FERRY]) for name in "cd"]

    summary, _ = audit(sources, evals)

    assert [texts_in(tmp_path / "out" / source.clean_copy) for source in summary.sources] == [
        ["a"],
        ["b"],
    ]
    assert [e.name for e in summary.evals] == ["test", "d/test"]
