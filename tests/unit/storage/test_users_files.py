"""Commands replace only what they wrote, and follow no link to do so."""

import json
import os
import shutil

import pytest

import rewardsmith
from rewardsmith import InputError
from rewardsmith.reviews import decisions
from rewardsmith.schemas.results import Benchmark
from rewardsmith.scoring import correlation_folder
from rewardsmith.scoring.comparison import compare
from rewardsmith.skills import folder as skill_folder
from rewardsmith.storage import files
from rewardsmith.storage.outputs import OutputFolder
from rewardsmith.storage.work import WorkFolder
from tests.support import evaluations
from tests.support.evaluations import RIGHT, WRONG, scored
from tests.support.files import EVAL, FERRY, FRESH, write_jsonl

MINE = "my own data\n"


@pytest.fixture(autouse=True)
def _no_pages(monkeypatch):
    evaluations.without_pages(monkeypatch)


def put(path, text=MINE):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def commands(tmp_path):
    """Each writes into `out`, with other results for another `n`."""
    rows = write_jsonl(tmp_path / "rows.jsonl", [FERRY, FRESH])
    folders = [tmp_path / f"model {n}" for n in range(3)]
    ppo = put(tmp_path / "ppo.csv", "model,score\nmodel 0,1\nmodel 1,2\nmodel 2,4\n")

    def evals():
        for n, place in enumerate(folders):
            if not place.exists():
                evaluations.write(place, *scored([RIGHT] * n + [WRONG] * (3 - n)), name=place.name)
        return folders

    return {
        "audit": lambda out, n: rewardsmith.audit(
            rows, EVAL, out, mode="lexical", threshold=0.8 + n / 100
        ),
        "eval": lambda out, n: evaluations.write(out, *scored([RIGHT, WRONG]), seed=n),
        "compare": lambda out, n: compare(evals(), out, seed=n),
        "correlate": lambda out, n: correlation_folder.write(
            correlation_folder.prepare(evals(), out, ppo=ppo), seed=n
        ),
    }


WRITTEN = {
    "audit": "clean/rows.jsonl",
    "eval": "scores.jsonl",
    "compare": "compare.json",
    "correlate": "correlation.json",
}


@pytest.mark.parametrize("command", WRITTEN)
def test_a_file_of_the_users_in_the_way_is_refused_before_and_after_a_run(
    commands, command, tmp_path
):
    run, out = commands[command], tmp_path / "out"
    mine = put(out / WRITTEN[command])
    with pytest.raises(InputError, match=f"no `{command}` wrote"):
        run(out, 0)
    mine.unlink()
    run(out, 0)
    put(mine)

    with pytest.raises(InputError, match="has changed since"):
        run(out, 1)

    assert mine.read_text() == MINE


@pytest.mark.parametrize("is_listed", [True, False], ids=["listed", "as first released"])
@pytest.mark.parametrize("command", WRITTEN)
def test_a_copied_folder_is_written_again_and_the_users_files_stay(
    commands, command, is_listed, tmp_path
):
    commands[command](tmp_path / "first", 0)
    out = shutil.copytree(tmp_path / "first", tmp_path / "out", copy_function=shutil.copyfile)
    if not is_listed:
        (out / f".{command}-files.json").unlink()
    mine = [put(out / name) for name in ("notes.txt", "clean/mine.txt", "pool-scores/mine.jsonl")]
    (summary,) = out.glob("[!.]*.json")
    before = summary.stat().st_ino
    os.link(summary, tmp_path / "kept")

    commands[command](out, 1)

    assert [path.read_text() for path in mine] == [MINE] * 3
    assert (tmp_path / "kept").stat().st_ino == before != summary.stat().st_ino


@pytest.mark.parametrize("command", WRITTEN)
def test_no_command_takes_the_report_of_another_for_its_own(commands, command, tmp_path):
    commands["compare" if command == "eval" else "eval"](tmp_path / "out", 0)

    with pytest.raises(InputError, match=r"'report\.html', which no"):
        commands[command](tmp_path / "out", 0)


def test_an_audit_removes_its_stale_copies_and_refuses_its_own_copy_by_any_path(tmp_path):
    out = tmp_path / "out"
    for name in ("a", "b"):
        write_jsonl(tmp_path / name / name / "rows.jsonl", [FRESH])
        rewardsmith.audit(tmp_path / name, EVAL, out, mode="lexical")
    (tmp_path / "link").symlink_to(out / "clean")

    assert os.listdir(out / "clean") == ["b"]
    with pytest.raises(InputError, match="would be replaced"):
        rewardsmith.audit(tmp_path / "link/b/rows.jsonl", EVAL, out, mode="lexical")


@pytest.fixture
def outputs(tmp_path):
    folder = made_in(tmp_path / "out")
    folder.replace({"inner/a": MINE.encode()})
    return folder


def made_in(place):
    return OutputFolder(str(place), "make", "summary.json", lambda *_: ())


@pytest.mark.parametrize("name", ["inner", "inner/a"])
def test_a_link_is_neither_followed_nor_removed(outputs, tmp_path, name):
    (tmp_path / "out" / name).rename(tmp_path / "moved")
    (tmp_path / "out" / name).symlink_to(tmp_path / "moved")

    with pytest.raises(InputError, match=f"'{name}', which is a link"):
        outputs.check(["inner/a"])
    outputs.clear()

    assert (tmp_path / "out/inner/a").read_text() == MINE


def test_a_list_cannot_name_a_folder_or_a_file_elsewhere(outputs, tmp_path):
    mine = put(tmp_path / "mine")
    names = ["../mine", str(mine), "inner"]
    put(tmp_path / "out/.make-files.json", json.dumps(dict.fromkeys(names)))

    outputs.clear()

    assert mine.exists()
    assert (tmp_path / "out/inner/a").exists()


def test_what_a_killed_run_left_is_its_own(outputs, tmp_path):
    def killed_while_writing(_):
        put(tmp_path / "out/b", "half")
        shutil.copytree(tmp_path / "out", tmp_path / "killed")

    outputs.replace({"b": killed_while_writing})
    made_in(tmp_path / "killed").clear()

    assert os.listdir(tmp_path / "killed") == []


@pytest.mark.parametrize("method", ["replace", "update"])
def test_a_folder_has_no_summary_until_all_else_is_written(outputs, tmp_path, method):
    outputs.update({"summary.json": b"old"})
    seen = []

    def look(_):
        seen.append((tmp_path / "out/summary.json").exists())

    getattr(outputs, method)({"summary.json": b"new", "b": look})

    assert (seen, (tmp_path / "out/summary.json").read_text()) == ([False], "new")


def test_an_edit_is_noticed_in_a_file_that_was_taken_over_without_a_list(tmp_path):
    put(tmp_path / "a", "as first written")
    folder = OutputFolder(str(tmp_path), "make", "summary.json", lambda *_: ["a"])
    folder.update({"b": b""})
    assert folder.may_write("a")

    put(tmp_path / "a")

    assert not folder.may_write("a")


@pytest.mark.parametrize("obstacle", ["link", "edit"])
def test_earlier_results_are_not_set_aside_through_a_link_or_over_an_edit(tmp_path, obstacle):
    rows = [{"prompt": "p", "chosen": "a", "rejected": "b"}]

    def run(score):
        rewardsmith.evaluate(rows, tmp_path / "out", scores=[{"id": 0, "scores": [score, 0]}])

    run(1), run(2), run(1)
    if obstacle == "link":
        (tmp_path / "out/earlier").rename(tmp_path / "elsewhere")
        (tmp_path / "out/earlier").symlink_to(tmp_path / "elsewhere")
    mine = [put(path) for path in tmp_path.glob("out/earlier/*/report.html")]

    with pytest.raises(InputError, match="is a link" if obstacle == "link" else "has changed"):
        run(3)

    assert [path.read_text() for path in mine] == [MINE] * 2


@pytest.mark.parametrize("name", ["work.json", "ledger.json"])
def test_a_folder_of_the_users_does_not_become_a_work_folder_over_their_files(tmp_path, name):
    put(tmp_path / name)

    with pytest.raises(InputError, match=f"has a {name} of its own"):
        WorkFolder.open(tmp_path)


def test_holding_a_work_folder_empties_and_removes_nothing(tmp_path):
    mine = [put(tmp_path / "leases/flat.txt"), put(tmp_path / "mine")]
    (tmp_path / "lock").symlink_to(mine[1])

    with WorkFolder.open(tmp_path).held(print):
        assert [path.read_text() for path in mine] == [MINE, MINE]


def test_a_link_is_not_written_over_and_removing_it_spares_its_target(tmp_path):
    mine, link = put(tmp_path / "mine/a"), tmp_path / "link"
    link.symlink_to(mine.parent)

    with pytest.raises(InputError, match="is a link"):
        files.write_bytes(str(link), b"")
    files.remove(str(link))

    assert (link.is_symlink(), mine.exists()) == (False, True)


def test_init_writes_through_no_link(tmp_path):
    (tmp_path / "recipe.yaml").symlink_to(tmp_path / "elsewhere")

    with pytest.raises(InputError, match="left alone"):
        rewardsmith.init(tmp_path)


def test_skill_clears_no_eval_folder_through_a_link(tmp_path):
    (tmp_path / "test").symlink_to(tmp_path / "my evals")
    about = Benchmark(name="bench", location="here", digest="1" * 64, items=1)

    with pytest.raises(InputError, match="'test', which is a link"):
        skill_folder.earlier(str(tmp_path), "judge", about)


def test_new_reviews_leave_a_link_and_the_users_own_keys_in_place(tmp_path):
    keys = {"subset": "Math", "key": "k", "verdict": "agree", "by": "A"}
    line = json.dumps(keys | {"item": "1", "ticket": 7})
    link = tmp_path / "reviews.jsonl"
    link.symlink_to(put(tmp_path / "shared.jsonl", f"{line}\n"))

    decisions.add(str(link), [decisions.Decision(item="2", **keys)])

    first, second = (tmp_path / "shared.jsonl").read_text().splitlines()
    assert (link.is_symlink(), first, json.loads(second)["item"]) == (True, line, "2")
