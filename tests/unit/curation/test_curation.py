import random

import datasketch
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith.curation import annotate, dependence, privacy, screen
from rewardsmith.models.client import Client
from rewardsmith.schemas import arrow
from rewardsmith.schemas.curation import Curation
from rewardsmith.schemas.records import Prompt
from rewardsmith.text.hashing import text_id
from rewardsmith.text.minhash import Banding, lean_minhash
from rewardsmith.transforms import Deduplicate
from rewardsmith.transforms.base import Batch
from tests.support.files import sentence, words


def dropped(texts, dates=None, shard_rows=100, near_duplicate=0.8, max_per_template=20):
    """(text, reason) for each prompt that deduplication drops."""
    place, days = {"source": "s", "file": "f", "row": 0}, dates or {}
    rows = [Prompt(id=text_id(text), text=text, date=days.get(text), **place) for text in texts]
    batches = [
        Batch(arrow.to_table(Prompt, rows[at : at + shard_rows]), at // shard_rows)
        for at in range(0, len(rows), shard_rows)
    ]
    made = Deduplicate(threshold=near_duplicate, max_per_template=max_per_template).run(batches)
    gone = (row for batch in made for row in batch.table.to_pylist() if row["drop"])
    return sorted((row["text"], row["drop"]["reason"]) for row in gone)


def test_near_duplicates_do_not_chain():
    """Neighbours have Jaccard 0.82, and the outer two 0.67."""
    first, middle, last = (" ".join(words(130)[at : at + 102]) for at in (0, 10, 20))

    assert dropped([first, middle, last], {first: "2026-01-01"}) == [(middle, "near_duplicate")]


def test_the_threshold_is_an_exact_jaccard():
    vocabulary = words(130)
    first, at_80, at_75 = (" ".join(vocabulary[at : at + 92]) for at in (0, 10, 13))

    assert len(dropped([first, at_80])) == 1
    assert dropped([first, at_75]) == []


def test_texts_too_short_for_a_shingle_match_only_their_equals():
    assert dropped(["tea", "coffee", "tea", "你好", "再见", "?", "!"]) == [("tea", "duplicate")]


def test_the_oldest_copy_survives_so_that_a_repost_is_not_fresh():
    old, new = sentence(50), sentence(51)

    assert dropped([new, old], {old: "2020-01-01", new: "2026-01-01"}) == [(new, "near_duplicate")]
    assert dropped([new, old], {new: "2020-01-01", old: "2026-01-01"}) == [(old, "near_duplicate")]


def test_a_template_goes_only_when_many_prompts_fill_it():
    filled = [f"Job {i}: {sentence(12)} {sentence(20, i + 1)}" for i in range(6)]

    assert dropped(filled, max_per_template=6) == []
    assert dropped([*filled, "Another prompt"], max_per_template=5) == sorted(
        (text, "template") for text in filled
    )


def test_a_template_is_counted_across_shards_and_without_its_copies():
    filled = [f"Job {i}: {sentence(12)} {sentence(20, i + 1)}" for i in range(6)]
    texts = ["Another prompt", *filled, filled[0]]

    assert dropped(texts, shard_rows=3, max_per_template=6) == [(filled[0], "duplicate")]
    assert dropped(texts, shard_rows=3, max_per_template=5) == sorted(
        [(filled[0], "duplicate"), *((text, "template") for text in filled)]
    )


@given(
    st.lists(st.tuples(st.integers(0, 12), st.integers(30, 40)), min_size=2, max_size=25),
    st.integers(1, 9),
)
def test_survivors_depend_neither_on_order_nor_on_sharding(cuts, shard_rows):
    texts = [" ".join(words(60)[at : at + length]) for at, length in cuts]

    assert dropped(texts) == dropped(
        random.Random(0).sample(texts, len(texts)), shard_rows=shard_rows
    )
    assert len({text_id(text) for text in texts}) >= len(texts) - len(dropped(texts)) >= 1


def test_signatures_are_those_of_datasketch():
    shingles = np.random.default_rng(0).integers(0, 2**32, 50, np.uint32)
    theirs = datasketch.MinHash(num_perm=128, hashfunc=int)
    theirs.update_batch(shingles.tolist())

    assert lean_minhash(shingles) == datasketch.LeanMinHash(theirs)
    assert lean_minhash(shingles[:0]).is_empty()


@pytest.mark.parametrize("threshold", [0.5, 0.8, 0.95, 1.0])
def test_bands_are_tuned_for_recall(threshold):
    banding = Banding.for_threshold(threshold)

    assert banding.bands * banding.rows <= 128
    assert banding.recall(threshold) >= 0.98
    assert Banding(14, 8).recall(0.8) == pytest.approx(0.92, abs=0.005)


@pytest.mark.parametrize(
    ("text", "masked"),
    [
        ("Mail a.b+c@example.org, please", "Mail [EMAIL], please"),
        ("Ring (202) 555-0143 or +44 20 7946 0958.", "Ring [PHONE] or [PHONE]."),
        ("my phone number is 020 7946 0958", "my phone number is [PHONE]"),
        ("Card 4111 1111 1111 1111 was declined", "Card [CARD] was declined"),
        ("Card 4111 1111 1111 1111 12/27", "Card [CARD] 12/27"),
        ("Card no.4111111111111111 123", "Card no.[CARD] 123"),
        ("key = 'sk-" + "a1" * 16 + "'", "key = '[CREDENTIAL]'"),
        ("my password is hunter22 ok", "my password is [CREDENTIAL] ok"),
        ("postgres://admin:s3cret@db.example.org/x", "postgres://[CREDENTIAL]/x"),
    ],
)
def test_private_data_is_masked(text, masked):
    assert privacy.mask(text, privacy.find(text)) == masked
    assert screen.check_text(text, None, Curation(languages=())).drop.reason == "private_data"
    assert privacy.find(masked) == []


@pytest.mark.parametrize(
    "text",
    [
        "What is 2025550143 times 4111111111111112?",
        "From 2020-01-15 to 2021-03-20 we sold 1 250 000 units at 3.14159265358979.",
        "password = input('Password: ') and api_key = os.environ['KEY']",
        "The secret is patience. Use @app.route and pip install a@1.2.3",
        "a" * 10**6,
    ],
    ids=lambda text: text[:20],
)
def test_ordinary_numbers_and_code_are_not_private(text):
    assert privacy.find(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Summarise the attached PDF", "attachment"),
        ("What breed is the dog in this photo?", "attachment"),
        ("Summarize https://example.org/post", "attachment"),
        ("Translate the following text into German:", "attachment"),
        ("Please continue", "earlier_turn"),
        ("Can you make it shorter?", "earlier_turn"),
        ("In your previous answer you named three rivers. Which is longest?", "earlier_turn"),
        ("Translate the following text into German: The weather is lovely this morning.", None),
        ("How do I send an email with an attached file in Python?", None),
        ("Now that winter is here, what can I plant?", None),
        ("Continue this story: the door opened slowly and", None),
    ],
)
def test_prompts_that_lean_on_something_missing(text, expected):
    assert (dependence.missing_part(text) or [None])[0] == expected


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("hi", "too_short"),
        ("word " * 2000, "too_long"),
        ("Warum ist der Himmel tagsüber blau?", "language"),
        ("用三句话解释潮汐", "language"),
        ("tips for tacos", None),
    ],
    ids=lambda value: str(value)[:20],
)
def test_length_and_language(text, reason):
    drop = screen.check_text(text, None, Curation()).drop

    assert (drop and drop.reason) == reason


def test_the_date_window_excludes_its_ends_and_has_a_policy_for_undated_rows():
    rules = Curation(after="2026-01-01", before="2026-01-03")
    drops = [
        screen.check_date(day, rules, "")
        for day in ("2026-01-01", "2026-01-02", "2026-01-03", None)
    ]

    assert [drop and drop.reason for drop in drops] == ["too_old", None, "too_new", "undated"]
    assert screen.check_date(None, Curation(after="2026-01-01", undated="keep"), "") is None


def test_chinese_after_a_latin_word_is_not_one_long_word():
    assert annotate.plain_quality("Python如何读取文件并按行排序") == 1


def test_a_judge_that_does_not_answer_gives_no_label(tmp_path, model):
    replies = {
        "one": "7",
        "two": "Rating: 9/10",
        "three": "From 1 to 10, hard to say",
        "four": "Coding.",
        "five": "math or coding",
    }
    model.script = lambda request: next(
        reply for text, reply in replies.items() if f'"{text}"' in request.prompt
    )
    judged = {"judge": "hf:scripted/judge"}
    annotators = annotate.Annotators(Curation(quality=judged, domain=judged), Client(str(tmp_path)))

    assert annotators.quality(["one", "two", "three"]) == [0.7, 0.9, None]
    assert annotators.domains(["four", "five"]) == ["coding", None]
    assert {request.temperature for request in model.requests} == {0}
