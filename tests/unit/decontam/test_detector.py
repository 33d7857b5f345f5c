"""What counts as a leak, and what must not. The texts are model-written."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardsmith import Detector, InputError, Reference
from tests.support.files import SAMPLE, read_jsonl, sentence

PROBLEMS = [row["question"] for row in read_jsonl(SAMPLE / "word_problems.jsonl")]
FERRY = PROBLEMS[0]
FILLER = " ".join(row["response"] for row in read_jsonl(SAMPLE / "long_answers.jsonl")[1:]).replace(
    "\n", " "
)
HEADER = (
    "Read the question below with care, think about it step by step, and then give your final "
    "answer on one line."
)
CHINESE = (
    "一个水池有两根进水管，单开甲管六小时可以注满，单开乙管四小时可以注满，两管同时打开需要几小时？"
)


def best(references, text):
    (matches,) = Detector(references, mode="lexical").match([text])
    return matches[0] if matches else None


def outcome(references, text):
    match = best(references, text)
    return (match.verdict, match.kind) if match else "clean"


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        (FERRY, "exact"),
        (FERRY.upper().replace(" ", "\u00a0"), "exact"),
        ("".join(chr(ord(c) + 0xFEE0) if "!" <= c <= "~" else c for c in FERRY), "exact"),
        (
            FERRY.replace("ss", "s\u00ads")
            .replace("ferry", "**fer\u200bry**")
            .replace("c", "\u0441"),
            "exact",
        ),
        (f"Please help. {FERRY} Thanks!", "contained"),
        (FERRY.replace("48", "1,200").replace("7", "3.5"), "number_variant"),
        (
            FERRY.replace("carries", "carreis").replace("each ", "").replace("many", "very many"),
            "near_duplicate",
        ),
        ("\n".join(FERRY[i : i + 31] for i in range(0, len(FERRY), 31)), "near_duplicate"),
        (". ".join(FERRY.split(". ")[::-1]), "near_duplicate"),
    ],
)
def test_a_disguised_copy_is_found_and_named(text, kind):
    assert outcome(PROBLEMS, text) == ("contaminated", kind)


def test_short_items_are_found_whole_and_not_by_chance():
    references = ["Who painted the Night Watch?", "Why?", "🙂 + 🙂"]

    assert outcome(references, "who painted the night watch") == ("contaminated", "exact")
    assert outcome(references, "why") == outcome(references, "🙂+🙂") == ("contaminated", "exact")
    assert outcome(references, "My bread is flat. Why? I used yeast.") == "clean"
    assert outcome(references, "Who painted the Sistine Chapel?") == "clean"
    assert outcome(references, "") == outcome(references, "?!") == "clean"


def test_filler_and_line_breaks_do_not_dilute_a_copy():
    wrapped = "\n".join(textwrap.wrap(FERRY, 30))
    text = f"é😀 {FILLER} {wrapped} {FILLER}"

    match = best(PROBLEMS, text)

    assert match.score == 1
    assert text[match.prompt_start : match.prompt_end] == wrapped.rstrip("?")
    assert FERRY[match.reference_start : match.reference_end] == FERRY.rstrip("?")


def test_a_copy_at_the_end_of_a_megabyte_is_found():
    assert outcome(PROBLEMS, f"{FILLER} " * 200 + FERRY) == ("contaminated", "contained")


def test_a_shared_header_is_discounted():
    questions = [
        "Which river runs through Vienna?",
        "How many moons does Mars have?",
        "Who wrote the novel Middlemarch?",
    ]
    references = [f"{HEADER} {question}" for question in questions]

    assert outcome(references, f"{HEADER} What is the boiling point of ethanol?") == "clean"
    many = [f"{HEADER} Where does the river {name}a rise?" for name in "BCDFGHKLMNPRS"]
    assert outcome(many, HEADER) == "clean"
    assert outcome([*references, *many], questions[2])[0] == "contaminated"


def test_an_excerpt_of_a_long_item_is_a_leak():
    assert outcome([FILLER], " ".join(FILLER.split()[200:260])) == ("contaminated", "contained")


def test_scripts_without_spaces():
    assert outcome([CHINESE], f"请帮我做这道题{CHINESE}谢谢") == ("contaminated", "contained")
    assert outcome([CHINESE], "请介绍一下北京有哪些值得参观的博物馆，需要几小时？") == "clean"


def test_new_numbers_make_a_bare_sum_another_sum():
    references = ["((3 + 14 * 15) - (92 + 65 * 35)) ="]

    assert outcome(references, "((3 + 14 * 15) - (92 + 65 * 35)) =") == ("contaminated", "exact")
    assert outcome(references, "((27 + 18 * 28) - (18 + 45 * 90)) =") == "clean"


def test_every_hit_is_kept_and_none_is_capped():
    references = [
        Reference(eval=f"eval{i}", id=str(i), text=f"{FERRY} {'!' * i}") for i in range(150)
    ]

    (matches,) = Detector(references, mode="lexical").match([FERRY])

    assert {(match.eval, match.reference_id) for match in matches} == {
        (r.eval, r.id) for r in references
    }


@given(st.integers(0, 999), st.integers(8, 60), st.text(), st.text())
def test_a_copy_is_found_between_any_two_texts(seed, length, before, after):
    item = sentence(length, seed)

    match = best([sentence(20, -seed - 1000), item], f"{before}\n{item}\n{after}")

    assert (match.reference_id, match.verdict) == ("1", "contaminated")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda: Detector([]), "no references"),
        (lambda: Detector("one text"), "list of strings"),
        (lambda: Detector(["a"], mode="fast"), "lexical, full, exhaustive"),
        (lambda: Detector(["a"], threshold=80), "threshold"),
        (lambda: Detector(["a"]).match([None]), "Entry 0"),
    ],
)
def test_misuse_is_refused(call, expected):
    with pytest.raises(InputError, match=expected):
        call()


QUESTIONS = [
    "Which river runs through Vienna?",
    "Who wrote the novel Middlemarch?",
    "What is 4817 times 392?",
    "6120 + 7734 =",
    *PROBLEMS[:2],
]


def test_matches_do_not_multiply_where_items_and_texts_both_repeat():
    items = [Reference(eval="ab"[n % 2], id=str(n), text=PROBLEMS[0]) for n in range(100)]

    first, *later = Detector(items, mode="lexical").match([PROBLEMS[0]] * 50)

    assert len(first) == 100
    assert {tuple(match.reference_id for match in matches) for matches in later} == {("0", "1")}


@pytest.mark.parametrize(
    "given",
    [
        ["my eval"],
        [QUESTIONS[0], "my eval"],
        ["missing.jsonl#field=question"],
        ["hf:openai/gsm8k", "tulu3", "."],
        {"question": QUESTIONS},
    ],
)
def test_the_name_of_an_eval_is_not_taken_for_its_text(given, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my eval").write_text(QUESTIONS[0])

    with pytest.raises(InputError, match=r"Pass th"):
        Detector(given, mode="lexical")


def test_the_name_of_a_file_is_not_called_clean_and_an_address_among_texts_is_a_text():
    detector = Detector([QUESTIONS[0], "https://example.com/a"], mode="lexical")

    assert all(detector.match(["https://example.com/a", QUESTIONS[0]]))
    with pytest.raises(InputError, match="names a file"):
        detector.match(["train.jsonl"])
