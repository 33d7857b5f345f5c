"""Where calls, scores and vectors are stored. Earlier versions wrote each key here.

If one of these fails, users would pay again for what they have stored. Do not update the key.
"""

import json

import pytest

from rewardsmith.models import rewards
from rewardsmith.models.asking import Ask, ask
from rewardsmith.models.call_cache import CallCache
from rewardsmith.models.chat_identity import identified
from rewardsmith.models.client import Client
from rewardsmith.models.encoders import ENGLISH, encoder
from rewardsmith.models.protocols import Exchange, Reply
from rewardsmith.models.score_cache import ScoreCache
from rewardsmith.models.vector_cache import CachedEncoder
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Message
from rewardsmith.schemas.rewards import PinnedReward, RewardSpec
from tests.support.asking import asked
from tests.support.fakes import BagOfWords
from tests.support.judged import classifier

SERVED, COMMIT = "openai:m@http://127.0.0.1:1/v1", "c" * 40
HISTORY = (Message("system", "Be kind."), Message("user", "Hi"), Message("assistant", "Hello"))


def stored_in(folder):
    return {str(path.relative_to(folder)): path for path in folder.rglob("*.*")}


@pytest.mark.parametrize(
    ("settings", "sample", "key", "seed"),
    [
        (
            {},
            0,
            "caed94914bae50fe8a99011cdd3ce7bc2f2d551e 09a842c71534c0ea822505b55ccebc94a8e1fe1e",
            389202482,
        ),
        (
            {"system": "Be brief.", "top_p": 0.9, "max_tokens": 64, "revision": "r2"},
            3,
            "ba329789a75f1bbb541521e17ad1188e847e8a19 15b977c3685376e2e064d7ce5150649762bef116",
            1073866305,
        ),
        (
            {"temperature": 0},
            3,
            "7a80b1b92bf3771ec4c18c3f9bc5dd329cb057d2 33d13c7a89425bef880aa03c455b50fd0cefc608",
            389202482,
        ),
        (
            {"temperature": 0, "omit": ["temperature", "seed"], "extra_body": {"effort": "low"}},
            3,
            "74dabda8244c1cd915478b918a21a68b5ddb87a3 ad2bfc5f147ffecbf650ca296e37b5e0e48cc189",
            1073866305,
        ),
        (
            {"model": "hf:a/b", "revision": COMMIT},
            1,
            "44e1f9b21823cb3aa3aa04fa1fcb5ff508714c57 d426a199c0cc9b0411e918310783599504ff4f70",
            800339149,
        ),
    ],
)
def test_a_chat_call_keeps_its_key_and_seed(tmp_path, settings, sample, key, seed):
    model = ChatModel(**{"model": SERVED} | settings)

    call = CallCache(str(tmp_path), 7).call(Ask(model, "Où est π?", "test", sample))

    assert (call.key(), call.request.seed) == (key, seed)


def test_a_later_attempt_and_a_branchs_commit_keep_their_places(tmp_path):
    cache = CallCache(str(tmp_path), 7)
    call = cache.call(Ask(ChatModel(model=SERVED), "Où est π?", "test"))

    call.store(Reply("", "overflow", 9, 0, "", attempt=2))
    cache.pin(ChatModel(model="hf:a/b"), COMMIT)

    assert call.key(1) == "fffec5f3e00e1192cb7c94d3e017b8ace37422af"
    assert set(stored_in(tmp_path / "calls-v1")) == {
        "bb/7d7fa3f56e49b8580507fec453ff64af326af5.json",
        "commits/a6f864d6ff7b62808a7707de.json",
    }


def test_the_records_of_servers_keep_their_places(server, tmp_path):
    name, root = f"openai:m@{server.url}", str(tmp_path)
    identified(ChatModel(model=name), Client(root), print)
    asked(tmp_path, name, ["p"])
    server.script, scorer = (
        classifier(1),
        rewards.backend(rewards.pin(RewardSpec(model=name)), root),
    )
    scorer.identified(print)
    scorer.score_all([("p", "r")])

    assert set(stored_in(tmp_path / "servers-v1")) == {
        f"{kind}-{key}.json"
        for kind in ("sample", "visits")
        for key in ("0683a50f0d2adbe6df7d35c0", "d54ea7476c8979a985c76b63")
    }


@pytest.mark.parametrize(
    ("spec", "pinned", "pairs", "inputs"),
    [
        ({"model": SERVED}, {}, "48451baadd3a78eea29ddbc9", "cf6fcaf79f11138a08089b68"),
        (
            {"model": "hf:a/b", "label": "0", "max_tokens": 512, "dtype": "float32"},
            {"revision": COMMIT, "attention": "sdpa", "versions": {"torch": "2.9.0"}},
            "5d1024c804604da195a6eb0c",
            "12e92bca46a3851781b493c8",
        ),
    ],
)
def test_a_score_keeps_its_place_and_checksum(tmp_path, spec, pinned, pairs, inputs):
    spec = RewardSpec(text_format="chat", **spec)
    cache = ScoreCache(
        str(tmp_path), PinnedReward(spec=spec, kind="classifier", name="m", **pinned)
    )

    cache.link(Exchange("Où?", "Ici."), "f" * 64)
    cache.store("f" * 64, 1.5, 3)

    stored = stored_in(tmp_path / "scores-v1")
    assert {name: json.loads(path.read_text())["check"] for name, path in stored.items()} == {
        f"pairs-{pairs}/66/9bd0ea157745a44a2bbd6d44b0666012e8b8ab.json": "9b5fee18993ae306",
        f"inputs-{inputs}/ff/{'f' * 38}.json": "0b6b9ebd04091e91",
    }


def test_a_vector_keeps_its_place(tmp_path):
    backend = BagOfWords()
    backend.revision = lambda: encoder(ENGLISH).revision

    CachedEncoder(backend, ENGLISH, [str(tmp_path)]).encode(["Où  est π?"])

    assert list(stored_in(tmp_path)) == [
        "vectors-v1/all-MiniLM-L6-v2-1110a243fdf4/9f37e0a8c1db594f732c0995-1.parquet"
    ]


def test_a_history_reaches_the_server_and_is_stored_only_when_there_is_one(server, tmp_path):
    model = ChatModel(model=f"openai:m@{server.url}", system="Be brief.")
    asks = [Ask(model, "p", "test", history=turns) for turns in (HISTORY, HISTORY[1:], ())]

    paid = [Client(str(tmp_path)).run(map(ask, asks))[1].paid.total() for _ in range(2)]

    assert paid == [3, 0]
    assert [tuple(turn.values()) for turn in server.seen[0].body["messages"]] == [
        ("system", "Be brief.\n\nBe kind."),
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", "p"),
    ]
    records = [json.loads(path.read_text()) for path in stored_in(tmp_path / "calls-v1").values()]
    assert sorted("history" in record["request"] for record in records) == [False, True, True]
