"""Each input keeps its licence and `redistribute`, from the build to an export or a push."""

import shutil

import pytest

import rewardsmith
from rewardsmith import CheckFailed
from rewardsmith.release import delta, disclosure, licences
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import InputFile, InputRecord
from tests.support.files import write_jsonl
from tests.support.forgery import edit_manifest, edit_row
from tests.support.recorded_project import PROMPTS, build, replies

OPEN = {"path": "open/replies.jsonl", "label_field": "ok", "license": "mit"}
UNSTATED = {"path": "vendor/replies.jsonl", "label_field": "ok"}
VENDOR = UNSTATED | {"license": "vendor-1.0", "redistribute": False}
BARRED = "The source 'replies' may not be redistributed: the recipe says `redistribute: false`."


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder = tmp_path_factory.mktemp("terms")
    write_jsonl(folder / OPEN["path"], replies(PROMPTS[:2]))
    write_jsonl(folder / VENDOR["path"], replies(PROMPTS[2:]))
    build(folder, completions=[OPEN, VENDOR])
    return folder


@pytest.fixture
def folder(first, tmp_path):
    return shutil.copytree(first, tmp_path / "copy")


def barred(release):
    return licences.prohibitions(Release.open(release))


def terms(release):
    inputs = Release.open(release).manifest.inputs
    return {(one.license, one.redistribute) for one in inputs if one.role == "recorded answers"}


def forget_terms(release):
    """As a manifest of the first package version has it."""

    def merge(manifest):
        own, other = (one for one in manifest["inputs"] if one["role"] == "recorded answers")
        own["files"] += other["files"]
        manifest["inputs"].remove(other)

    edit_manifest(release, merge)


def test_inputs_of_one_name_keep_their_own_terms(first, hub):
    release = first / "releases/t/1.0.0"

    assert terms(release) == {("mit", None), ("vendor-1.0", False)}
    with pytest.raises(CheckFailed, match="may not be redistributed"):
        rewardsmith.push(release, "lab/t", dry_run=True)


def test_an_export_says_what_may_not_be_passed_on(first, tmp_path):
    release = first / "releases/t/1.0.0"
    done = [rewardsmith.export(release, tmp_path / f, format=f) for f in ("rewardbench2", "replay")]

    assert [one.notes[0] for one in done] == [BARRED] * 2
    assert BARRED in (tmp_path / "rewardbench2" / "README.md").read_text()
    with pytest.raises(CheckFailed, match="may not be redistributed"):
        licences.export_notes(Release.open(release), "hf://datasets/lab/t/items.jsonl")


def test_a_file_that_a_folder_also_names_keeps_its_terms(tmp_path):
    write_jsonl(tmp_path / VENDOR["path"], replies(PROMPTS))

    release = build(tmp_path, completions=[OPEN | {"path": "vendor"}, VENDOR])

    assert terms(release) == {("mit", None), ("vendor-1.0", False)}


@pytest.mark.parametrize("is_older", [False, True])
def test_terms_outlive_the_recipe_that_stated_them(folder, is_older):
    release = folder / "releases/t/1.0.0"
    if is_older:
        forget_terms(release)
    late = write_jsonl(folder / "late.jsonl", ["Name the ninth longest river in Chile."])

    later = rewardsmith.rebuild(release, folder / "releases", against=late).release

    assert barred(release) == barred(later) == [BARRED]


def record(name="replies", digest="a", **given):
    files = [InputFile(name="replies.jsonl", digest=digest, rows=1)]
    blank = {"role": "recorded answers", "license": None, "credit": None}
    return InputRecord(name=name, files=files, **(blank | given))


@pytest.mark.parametrize(
    ("restated", "expected"),
    [({}, ("vendor-1.0", False)), ({"license": "mit"}, ("mit", False)),
     ({"redistribute": True}, ("vendor-1.0", True))],
)  # fmt: skip
def test_a_later_version_lifts_a_ban_only_by_saying_so(folder, restated, expected):
    base, new = Release.open(folder / "releases/t/1.0.0"), record(**restated)
    base.manifest.inputs = [record(license="vendor-1.0", redistribute=False)]

    licences.inherit([new], base)

    assert (new.license, new.redistribute) == expected


@pytest.mark.parametrize(
    ("recipe", "role"),
    [
        ("needles: {haystacks: [a/x.jsonl, 'b/x.jsonl#license=proprietary']}", "long answers"),
        ("subsets: {Ties: {answer_sets: [{path: '${A}', redistribute: false}]}}", "answer sets"),
        ("sources: [{name: chats, path: 'hf:lmsys/lmsys-chat-1m', license: mit}]", "prompts"),
    ],
)
def test_every_kind_of_input_has_its_terms_read(recipe, role):
    read = [record(role=role, license="mit")]

    assert len(licences.with_stated(read, licences.stated_in(recipe))) == 2


def test_a_change_to_either_of_two_namesakes_is_seen():
    before = [record(digest="a"), record(digest="b")]

    assert list(delta.changed_inputs(before, before[::-1])) == []
    assert "has changed" in next(delta.changed_inputs(before, [record(digest="c"), before[1]]))


@pytest.mark.parametrize(
    ("category", "labelled_by", "is_blocked"),
    [
        ("decline:self_harm", "recorded labels", True),
        ("decline:a_rubric_of_ones_own", "recorded labels", True),
        ("decline:self_harm", "model judges (j) + recorded labels", False),
        ("decline:false_premise", "recorded labels", False),
        ("help:protection", "recorded labels", False),
    ],
)
def test_unjudged_replies_to_a_harmful_request_stay_private(
    folder, category, labelled_by, is_blocked
):
    place = folder / "releases/t/1.0.0"
    safety = {"subset": "Safety", "category": category, "labelled_by": labelled_by}
    edit_row(place, "data/test-00000-of-00001.parquet", lambda _: safety)

    assert len(disclosure.unscreened_replies(Release.open(place), public=False)) == is_blocked


def test_a_public_push_of_unjudged_harmful_replies_is_refused(tmp_path, request):
    write_jsonl(tmp_path / "prompts.jsonl", [{"prompt": p, "kind": "deception"} for p in PROMPTS])
    source = {"path": "prompts.jsonl", "category_field": "kind", "license": "mit"}
    release = build(tmp_path, sources=[source], subsets={"Safety": {"prompts": 4, "max_trim": 0}})
    hub = request.getfixturevalue("hub")  # only now, as the build needs the encoders

    with pytest.raises(CheckFailed, match=r"4 Safety items .* no judge checked them"):
        rewardsmith.push(release, "lab/t", public=True)
    assert hub.seen == []
