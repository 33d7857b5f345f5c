"""Plants disguised copies of the user's evals among their prompts, to see if they are found."""

import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

from rewardsmith.decontam.detector import Scanner
from rewardsmith.schemas.policy import Mode, Policy
from rewardsmith.schemas.records import Reference
from rewardsmith.schemas.summary import SelfTest
from rewardsmith.sources.inputs import Inputs
from rewardsmith.text.hashing import Draws, draw
from rewardsmith.text.interleave import interleave

_PER_KIND = 100
_FILLERS, _LONGEST_FILLER = 1000, 2000


def _embedded(text: str, fillers: Sequence[str], draws: Draws) -> str:
    before, after = (draws.pick(fillers)[:_LONGEST_FILLER] for _ in range(2))
    return f"{before}\n\n{text}\n\n{after}"


def _reformatted(text: str, _: Sequence[str], draws: Draws) -> str:
    lines = textwrap.wrap(text.swapcase(), draws.between(30, 60), break_long_words=False)
    return "\r\n".join(f"> {line}" for line in lines)


def _renumbered(text: str, _: Sequence[str], draws: Draws) -> str | None:
    """Changes the numbers, except in a bare sum, which would become another problem."""
    numbers, words = len(re.findall(r"\d+", text)), len(re.findall(r"[^\W\d]{2,}", text))
    changed = re.sub(r"\d{1,9}", lambda found: str(int(found[0]) + draws.between(1, 9)), text)
    return changed if 0 < 3 * numbers <= words else None


def _edited(text: str, _: Sequence[str], draws: Draws) -> str | None:
    words = text.split()
    for i in draws.shuffled(range(len(words)))[: len(words) // 10]:
        words[i] = draws.pick(["", words[i][1::-1] + words[i][2:], f"{words[i]} really"])
    return " ".join(words) if len(words) >= 15 else None


_DISGUISES: dict[str, Callable[[str, Sequence[str], Draws], str | None]] = {
    "verbatim": lambda text, _fillers, _draws: text,
    "reformatted": _reformatted,
    "embedded": _embedded,
    "numbers": _renumbered,
    "edited": _edited,
}


def _evenly(references: Sequence[Reference]) -> list[int]:
    """Orders the references' positions so as to take from each eval in turn."""
    by_eval: dict[str, list[int]] = {}
    drawn = ((draw(0, one.text, "self-test"), i, one.eval) for i, one in enumerate(references))
    for _, i, name in sorted(drawn):
        by_eval.setdefault(name, []).append(i)
    return interleave(by_eval.values())


def run(
    scanner: Scanner, references: Sequence[Reference], inputs: Inputs, mode: Mode, policy: Policy
) -> Iterator[SelfTest]:
    """Yields, for each disguise, how many copies were planted and how many were found."""
    texts = (text for piece in inputs.batches() for text in piece.read()["text"].to_pylist())
    prompts, order = list(islice(filter(None, texts), _FILLERS)) or [""], _evenly(references)
    for kind, disguise in _DISGUISES.items():
        made = (
            (i, disguise(references[i].text, prompts, Draws(0, references[i].text, kind)))
            for i in order
        )
        planted = list(islice(((i, text) for i, text in made if text), _PER_KIND))
        if not planted:
            continue
        evidence = scanner.scan([text for _, text in planted], mode).evidence
        found = sum(
            any(
                references[m.reference].text == references[i].text and m.verdict == "contaminated"
                for m in policy.apply(evidence.get(k, ()))
            )
            for k, (i, _) in enumerate(planted)
        )
        yield SelfTest(kind=kind, planted=len(planted), found=found)
