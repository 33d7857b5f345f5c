"""Someone else's release, recipe or work folder is data: it runs no code and sends no key."""

import json
import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import rewardsmith
from rewardsmith import InputError, rebuild
from rewardsmith.builds import published_recipes
from rewardsmith.models import encoders, vector_cache
from rewardsmith.pipelines import correlate
from rewardsmith.storage import trust
from tests.support import tiny_rewards
from tests.support.files import edit_recipe, write_jsonl
from tests.support.forgery import vouch_for
from tests.support.recorded_project import PROMPTS, build, replies

RIGHT = [one["response"] for one in replies(PROMPTS) if one["ok"]]
MODULE = f"class Rule:\n    def verify(self, prompt, reply):\n        return reply in {RIGHT}\n"
MINE = {"prompts": 1, "use": "rules:Rule"}
THEIRS, OURS = "http://theirs.invalid", "http://ours.invalid/v1"


@pytest.fixture(autouse=True)
def _environment(monkeypatch):
    monkeypatch.setenv("KEY", "made-up")


@pytest.fixture
def author(tmp_path, monkeypatch):
    """The release of a project with code of its own, which this user built."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("REWARDSMITH_CACHE", str(tmp_path / "cache"))
    (tmp_path / "author").mkdir()
    (tmp_path / "author" / "rules.py").write_text(MODULE)
    release = build(tmp_path / "author", subsets={"Mine": MINE | {"prompts": 4, "max_trim": 0}})
    del sys.modules["rules"]
    yield release
    sys.modules.pop("rules", None)


def test_only_the_one_who_built_it_there_needs_no_flag(author, tmp_path, monkeypatch, server):
    def refused(release, **options):
        with pytest.raises(InputError, match="--trust-recipe"):
            rebuild(release, tmp_path / "out", **options)
        return "rules" not in sys.modules

    copy = shutil.copytree(tmp_path / "author", tmp_path / "got" / "author")
    shipped = copy / "releases/t/1.0.0"
    assert refused(shipped)
    assert refused(author, inputs=copy)
    with monkeypatch.context() as other_user:
        other_user.setenv("REWARDSMITH_CACHE", str(tmp_path / "other"))
        assert refused(author)
    with pytest.raises(InputError, match="recipe of a release, and it imports"):
        rewardsmith.build(shipped, tmp_path / "out", dry_run=True)

    published_recipes.require_unpublished(copy / "recipe.yaml")
    assert rebuild(author, tmp_path / "out").release
    assert rebuild(shipped, tmp_path / "out", trust_recipe=True).release


def test_a_key_goes_to_a_strangers_server_only_with_trust(tmp_path, server):
    release = build(tmp_path)
    edit_recipe(
        release / "recipe.yaml",
        curation={"quality": {"judge": f"openai:j@{server.url}"}},
        endpoints=[{"url": server.url, "key_variable": "KEY"}],
    )
    vouch_for(release, "recipe.yaml")
    options = {"out": tmp_path / "out", "inputs": tmp_path, "allow_changed": True}

    with pytest.raises(InputError, match="sends the key in KEY"):
        rebuild(release, allow_calls=True, **options)
    with pytest.raises(rewardsmith.CheckFailed, match="No call was made"):
        rebuild(release, **options)
    assert server.seen == []
    with pytest.raises(rewardsmith.RewardsmithError):  # the judge's answers give no rating
        rebuild(release, allow_calls=True, trust_recipe=True, **options)
    assert server.seen[0].headers["Authorization"] == "Bearer made-up"


def test_a_worker_imports_nothing_from_the_current_folder(tmp_path, monkeypatch, audit):
    (tmp_path / "apache_beam.py").write_text("open('ran', 'w')")
    monkeypatch.chdir(tmp_path)
    for number, prompt in enumerate(PROMPTS[:2]):
        write_jsonl(tmp_path / "in" / f"{number}.jsonl", [prompt])

    audit(tmp_path / "in", workers=2)

    assert not (tmp_path / "ran").exists()


def test_a_classifier_is_never_offered_to_run_its_own_code(tmp_path, monkeypatch):
    tiny_rewards.tokenizer().save_pretrained(tmp_path)
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = {"model_type": "theirs", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    asked = []
    monkeypatch.setattr("builtins.input", lambda question: asked.append(question) or "n")

    with pytest.raises(InputError, match="custom code"):
        encoders.encoder(str(tmp_path), logits=True).encode(["Any text"])
    assert asked == []


def test_a_work_folders_vectors_stay_out_of_the_shared_cache(tmp_path):
    def encoded(value, *caches):
        async def embed(texts):
            return np.full((len(texts), 2), value)

        model = SimpleNamespace(embed=embed, revision=lambda: "1")
        cached = vector_cache.CachedEncoder(model, str(tmp_path / "model"), [*map(str, caches)])
        return cached.encode(["An eval's item"])[0, 0]

    (tmp_path / "model").mkdir()
    theirs, shared, ours = (tmp_path / name for name in ("theirs", "shared", "ours"))

    assert [encoded(0, theirs), encoded(1, theirs, shared), encoded(1, ours, shared)] == [0, 0, 1]


def test_a_link_among_the_vectors_is_not_copied(tmp_path):
    folder = tmp_path / "theirs" / "vectors-v1" / "model"
    folder.mkdir(parents=True)
    (folder / "ab-1.parquet").write_text("vectors")
    (folder / "cd-1.parquet").symlink_to(write_jsonl(tmp_path / "notes.jsonl", ["Ours."]))

    vector_cache.copy(str(tmp_path / "theirs"), str(tmp_path / "bundle"))

    assert [path.name for path in tmp_path.glob("bundle/*/*/*")] == ["ab-1.parquet"]


def test_one_key_is_not_shared_with_another_folders_server(tmp_path, monkeypatch):
    def entry(url):
        keys = {"model": f"openai:m@{url}", "key_variable": "KEY", "trust_remote_code": True}
        scorer = SimpleNamespace(settings=keys)
        return SimpleNamespace(folder=url, results=SimpleNamespace(scorer=scorer))

    monkeypatch.setenv("REWARDSMITH_CACHE", str(tmp_path))
    trust.record("KEY", f"openai:m@{OURS}")
    runs = {"ours": entry(OURS), "theirs": entry(THEIRS)}

    with pytest.raises(InputError, match=f"would send KEY to openai:m@{THEIRS}"):
        correlate._models(runs, "KEY", trust_remote_code=False)
    trust.record("KEY", f"openai:m@{THEIRS}")
    with pytest.raises(InputError, match="runs its own code"):  # the next guard, before any call
        correlate._models(runs, "KEY", trust_remote_code=False)
