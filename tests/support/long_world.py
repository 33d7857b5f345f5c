"""A script for the server that plays every role in a long-form build.

Each generated answer states its grade, and judges go by that. So a test can tell from an item
alone whether its labels are true.
"""

import random
import re

from tests.support.files import PRESETS, read_jsonl
from tests.support.server import completion
from tests.support.world import quoted

GOLD = {row["prompt"]: row["gold"] for row in read_jsonl(PRESETS / "longform" / "problems.jsonl")}
CHECKLIST = "5 | It is accurate.\n3 | It is complete.\n2 | It is clear."
TRUE, FALSE = "A week has 7 days in it.", "A week has 9 days in it."
_WORDS = (
    "river harbour winter garden people morning village market stone window road forest light "
    "water history letter family music teacher island bridge mountain story evening"
)
_VERBS = "follows changes reaches shapes keeps finds"


def prose(words, seed):
    """Paragraphs that read as English to a language detector, and never repeat."""
    rng, nouns = random.Random(seed), _WORDS.split()

    def sentence():
        a, b, c, d = rng.sample(nouns, 4)
        return f"The {a} of the {b} {rng.choice(_VERBS.split())} the {c} and the {d}."

    return "\n\n".join(" ".join(sentence() for _ in range(4)) for _ in range(words // 44 + 1))


def grade(text):
    return int(re.search(r"Grade (\d+)", text)[1])


def _judge(question):
    if question.startswith("Write a checklist"):
        return CHECKLIST
    if question.startswith("Mark an"):
        return f"[[{', '.join([str(grade(quoted(question, 'Reply')))] * 3)}]]"
    if question.startswith("Decide which"):
        a, b = (grade(quoted(question, f"Reply {x}")) for x in "AB")
        return "[[A]]" if a > b else "[[B]]" if b > a else "[[TIE]]"
    if question.startswith("Write two versions"):
        return f"TRUE: {TRUE}\nFALSE: {FALSE}"
    return "[[TRUE]]" if quoted(question, "Statement") == TRUE else "[[FALSE]]"


def play(seen):
    if "JSON string" in seen.prompt:
        return _judge(seen.prompt)
    rng = random.Random(seen.body["seed"])
    if re.search(r"about \d+ (more )?words", seen.prompt):
        return completion(f"{prose(1500, rng.random())}\n\nThe road of the", "length")
    text = prose(rng.randint(400, 700), rng.random())
    if seen.prompt in GOLD:
        answer = GOLD[seen.prompt] if rng.random() < 0.5 else rng.randint(1000, 9999)
        return completion(f"So \\boxed{{{answer}}}", reasoning=text)
    return f"Grade {rng.randint(1, 10)} is what this earns. {text}"
