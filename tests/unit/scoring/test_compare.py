"""The eval folder, and `compare` over several."""

import csv
import io
import json
from dataclasses import replace

import pytest
import typer
from typer.testing import CliRunner

from rewardsmith import InputError
from rewardsmith.cli import evaluation as command
from rewardsmith.cli import evaluation_printing
from rewardsmith.reviews import decisions, sheet
from rewardsmith.scoring import folder
from rewardsmith.scoring.comparison import compare
from rewardsmith.subsets import assembly
from tests.support import evaluations
from tests.support.evaluations import RIGHT, WRONG, case, judged, needle, outcome, scored, write
from tests.support.files import read_jsonl
from tests.support.subsets import prompt, recorded


@pytest.fixture(autouse=True)
def _no_pages(monkeypatch):
    evaluations.without_pages(monkeypatch)


@pytest.fixture
def run(tmp_path):
    """Writes the folder of one scorer."""

    def made(place, rows, **options):
        both = scored(rows) if isinstance(rows, list) else rows
        write(tmp_path / place, *both, **({"name": place} | options))
        return tmp_path / place

    return made


def read(place):
    results = folder.read_results(place)
    return results, *folder.read_scores(place, results)


def test_a_folder_holds_all_that_its_figures_came_from(tmp_path):
    cases = [case(0), case(1), case(2, prompt="a\u2028b\x00"), needle(0, 100, 0.5)]
    outcomes = [
        outcome(cases[0], (0.1 + 0.2, 1e-300, -1e300, 0)),
        judged(cases[1], lambda order: "parse" if order[0] == 0 else 1),
        outcome(cases[2], (1, None, 0, 0), failures=(None, "too_long", None, None)),
        outcome(cases[3], (1, 1), read=(20, 20)),
    ]
    out = tmp_path / "a, b [和]"

    results = write(out, cases, outcomes)

    assert read(out) == (results, cases, outcomes)
    assert list(read_jsonl(out / "scores.jsonl")[0]) == ["subset", "id", "scores"]
    stored = json.loads((out / "results.json").read_text())
    assert {"score", "low", "high", "items"} <= stored["subsets"]["Math"].keys()
    assert (stored["format_version"], stored["rule"]) == (1, "rewardbench2")
    assert (out / "needles.png").exists()
    write(out, cases[:1], outcomes[:1])
    assert not (out / "needles.png").exists()


def test_a_folder_can_be_a_url(tmp_path):
    (cases, outcomes), url = scored([RIGHT]), f"memory://{tmp_path.name}"

    results = write(url, cases, outcomes)

    assert read(url) == (results, cases, outcomes)


def test_scores_are_kept_and_the_folder_is_unfinished_if_the_report_fails(run, monkeypatch):
    out = run("a", [RIGHT])
    monkeypatch.setattr("rewardsmith.scoring.reports.pages.evaluation", None)

    with pytest.raises(TypeError):
        run("a", [WRONG])

    assert read_jsonl(out / "scores.jsonl")[0]["scores"] == list(WRONG)
    with pytest.raises(InputError, match=r"has no results\.json"):
        read(out)


def test_other_files_are_never_replaced(run, tmp_path):
    (tmp_path / "scores.jsonl").write_text("mine")
    a, b = run("a", [RIGHT]), run("b", [RIGHT])

    with pytest.raises(InputError, match="choose another --out"):
        write(tmp_path, *scored([RIGHT]))
    with pytest.raises(InputError, match="no `compare` wrote"):
        compare([a, b], a)
    assert (tmp_path / "scores.jsonl").read_text() == "mine"


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("results.json", lambda text: text[:50], r"results\.json is damaged"),
        ("results.json", lambda text: b"[]", "format_version None"),
        ("results.json", lambda text: text.replace(b'n": 1', b'n": 2', 1), "Upgrade"),
        ("results.json", lambda text: text.replace(b'"rule"', b'"x"'), "rule: this key"),
        ("scores.jsonl", lambda text: text.replace(b"1.0", b"0.5"), "has changed since"),
        ("scores.jsonl", lambda text: text[:-9], "line 2 is damaged"),
        ("cases.parquet", lambda text: text[:-9], r"cases\.parquet is damaged"),
        ("cases.parquet", lambda text: None, r"cases\.parquet is missing"),
    ],
)
def test_a_damaged_folder_is_named(run, name, change, words):
    path = run("a", [RIGHT, WRONG]) / name
    changed = change(path.read_bytes())
    path.write_bytes(changed) if changed else path.unlink()

    with pytest.raises(InputError, match=words):
        read(path.parent)


def test_only_a_real_gap_changes_the_rank(run, tmp_path):
    folders = [
        run("weak", [WRONG] * 30 + [RIGHT] * 10, kind="rating"),
        run("b", [RIGHT] * 2 + [WRONG] * 3 + [RIGHT] * 35),
        run("a", [WRONG] * 2 + [RIGHT] * 38),
    ]

    found = compare(folders, tmp_path / "out")

    assert [(one.name, one.rank) for one in found.standings] == [("a", 1), ("b", 1), ("weak", 3)]
    assert [test.winner for test in found.tests if test.subset is None] == [None, "a", "b"]
    assert (found.separability[0].apart, found.separability[0].decided) == (2 / 3, 2 / 3)
    assert [(one.kind, one.overall) for one in found.families] == [
        ("classifier", 75 / 80),
        ("rating", 0.25),
    ]
    assert found.standings[0].overall == folder.read_results(folders[2]).overall
    assert json.loads((tmp_path / "out/compare.json").read_text()) == found.model_dump(mode="json")


def test_leading_on_one_subset_of_many_is_no_win(run):
    cases = [case(n, subset) for subset in "ABCDEF" for n in range(10)]
    best = [outcome(one, RIGHT) for one in cases]
    other = [outcome(one, WRONG) for one in cases[:6]] + best[6:]

    found = compare([run("a", (cases, best)), run("b", (cases, other))])

    (test,) = (test for test in found.tests if test.subset == "A")
    assert (test.p, test.p_adjusted, test.winner) == pytest.approx((1 / 32, 6 / 32, None))


def test_a_small_lead_on_few_source_answers_is_no_win(run):
    cases = [needle(answer, 100, n / 9) for answer in range(8) for n in range(10)]
    best = [outcome(one, (1, 0)) for one in cases]
    other = [outcome(one, (one.site.position > 0, 0.5)) for one in cases]

    test = compare([run("a", (cases, best)), run("b", (cases, other))]).tests[0]

    assert (test.score, test.p_adjusted, test.winner) == pytest.approx((0.1, 2 / 2**8, None))
    assert test.low < 0


def test_folders_must_share_their_items_and_their_rule(run):
    cases, outcomes = scored([RIGHT, (1, 1, 0, 0), WRONG])
    whole, strict = run("whole", (cases, outcomes)), run("strict", (cases, outcomes), rule="strict")
    edited = run("edited", ([*cases[:2], replace(cases[2], prompt="?")], outcomes))
    sample, other = run("sample", [RIGHT]), run("other", scored([RIGHT], "Chat"))

    for folders, options, words in [
        ([whole], {}, "at least two"),
        ([whole, whole], {}, "named twice"),
        ([whole, strict], {}, "Name one with --rule"),
        ([whole, strict], {"rule": "strikt"}, "Did you mean 'strict'"),
        ([whole, edited], {}, "Only 2 have the same"),
        ([sample, whole], {}, "Only 1 have the same"),
        ([whole, other], {"common": True}, "No item is common to all"),
    ]:
        with pytest.raises(InputError, match=words):
            compare(folders, **options)
    assert {s.overall.score for s in compare([whole, strict], rule="strict").standings} == {1 / 3}
    common = compare([whole, edited], common=True)
    assert (common.items, common.standings[0].overall.score) == (2, 0.75)
    assert "1 items that another scorer lacks" in common.warnings[0]


def test_a_tie_or_an_outage_casts_no_doubt_on_a_label(run):
    first = [WRONG, WRONG, (1, 1, 0, 0), (None, 1, 0, 0), RIGHT]
    second = [(0, 0, 1, 0), WRONG, WRONG, WRONG, WRONG]

    found = compare([run("x", first, name="same"), run("y", second, name="same")])

    assert {one.id: one.wrong for one in found.suspects if one.wrong > 1} == {"0": 2, "1": 2}
    assert [one.name for one in found.standings] == ["same (x)", "same (y)"]
    assert "1 of 5 items lack a verdict" in found.warnings[0]


def test_the_sheet_of_suspects_can_be_imported_and_is_never_replaced(run, tmp_path):
    item = assembly.make(prompt("q", posed="q"), [recorded("=1+1")], [recorded("3")])
    hard = case(item.id, item.subset, prompt="q", chosen=item.chosen, rejected=item.rejected)
    cases = [hard, case("crowded", replies=30)]
    outcomes = [outcome(one, range(len(one.replies))) for one in cases]
    folders = [run(name, (cases, outcomes)) for name in "ab"]
    path = tmp_path / "out" / compare(folders, tmp_path / "out").review_sheet
    (row,) = csv.DictReader(io.StringIO(path.read_text("utf-8-sig")))
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([row, (row | {"right": "none"}).values()])

    again = compare(folders, tmp_path / "out")

    (decision,) = sheet.read(str(path), {decisions.key_of(item): item}, "a model")
    assert (decision.item, decision.verdict) == (item.id, "dispute")
    assert decisions.measure([decision], [item]) is None
    assert "'=1+1" in row.values()
    assert "too many replies" in again.warnings[-1]


def test_the_terminal_shows_figures_and_no_control_characters(run, tmp_path, capsys):
    cases = [case(0, "\x1b[2JMath"), needle(0, 100, 0.0), needle(0, 100, 1.0)]
    outcomes = [judged(one, lambda _: 0) for one in cases]
    folders = [str(run(place, (cases, outcomes), name="\x1b[31m")) for place in "ab"]
    app = typer.Typer()
    app.command()(command.compare)

    evaluation_printing.evaluation(folder.read_results(folders[0]), said=set())
    shown = capsys.readouterr().out
    compared = CliRunner().invoke(app, [*folders, "--out", str(tmp_path / "out")]).output

    assert "fact Position: last third minus first third +0.0" in " ".join(shown.split())
    assert "no winner" in compared
    assert all("25.0%" in text and "\x1b" not in text for text in (shown, compared))
