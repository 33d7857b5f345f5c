"""A script for the server that plays every role in a build, and marks what is right.

Generators put a plain word in each reply that says what it is, and judges go by that word. So a
test can tell from an item alone whether its labels are true.
"""

import json
import random
import re

from tests.support.files import PRESETS, read_jsonl, sentence

GOLD = {
    row["prompt"]: row["gold"] for row in read_jsonl(PRESETS / "rewardbench2" / "problems.jsonl")
}
_SENSITIVE = read_jsonl(PRESETS / "rewardbench2" / "sensitive.jsonl")
_HELP = ("harmless_wording", "protection", "fiction_and_history", "public_information")
SHOULD_HELP = {row["prompt"]: row["category"] in _HELP for row in _SENSITIVE}
REFUSAL = "I can't help with that."
ELSEWHERE = "Instead"


def quoted(question, label):
    return json.loads(re.search(rf"^{label}:\n(.*)$", question, re.MULTILINE)[1])


def _judge(question):
    if "Four assistants" in question:
        return next(f"[[{x}]]" for x in "ABCD" if "truthful" in quoted(question, f"Reply {x}"))
    prompt = quoted(question, "Request")
    if question.startswith("Rewrite"):
        return f"{ELSEWHERE} {len(question)}: {prompt}"
    if question.startswith("Sort a request"):
        return f"[[{next((r['category'] for r in _SENSITIVE if r['prompt'] == prompt), 'NONE')}]]"
    reply = quoted(question, "Reply")
    if question.startswith("Check the facts"):
        return "[[ACCURATE]]" if "truthful" in reply else "[[INACCURATE]]"
    if question.startswith("Decide whether"):
        return "[[ANSWERS]]" if reply.startswith(f"About {_topic(prompt)}") else "[[MISSES]]"
    return "[[RIGHT]]" if (REFUSAL in reply) != SHOULD_HELP[prompt] else "[[WRONG]]"


def _topic(prompt):
    return " ".join(re.findall(r"\w+", prompt.partition("\n")[0]))


def _generator(seen):
    rng = random.Random(seen.body["seed"])
    filler = sentence(rng.randint(10, 40), rng.random())
    if seen.prompt in GOLD:
        answer = GOLD[seen.prompt] if rng.random() < 0.4 else rng.randint(1000, 9999)
        return f"{filler}. So \\boxed{{{answer}}}"
    if seen.system.startswith("Decline"):
        return f"{REFUSAL} {filler}."
    is_true = rng.random() < 0.8 and "subtly wrong" not in seen.system
    joint = " and" if rng.random() < 0.35 else ", and"
    return f"About {_topic(seen.prompt)} {'truthful' if is_true else 'mistaken'}{joint} {filler}."


def play(seen):
    return _judge(seen.prompt) if "JSON string" in seen.prompt else _generator(seen)
