"""Makes items from one prompt's labelled replies: one reply against some that it beats.

A prompt offers an item for each length rank that its chosen reply can take, and for each model
that can supply it. `shortcuts.balance` then picks among the offers of all prompts.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from rewardsmith.schemas.records import Candidate, Completion, Drop, Item, Label, Offer
from rewardsmith.shortcuts.rules import markdown_marks
from rewardsmith.text.hashing import Draws, text_id

REJECTED = 3
_MADE_WRONG = ("induced", "edited")


def make(prompt: Candidate, chosen: Sequence[Completion], rejected: Sequence[Completion]) -> Item:
    replies = (*chosen, *rejected)
    scores = tuple(reply.score for reply in replies)
    methods = chain.from_iterable(str(reply.labelled_by).split(" + ") for reply in replies)
    return Item(
        id=text_id(f"{prompt.subset} {prompt.posed}"),
        prompt=prompt.posed,
        subset=prompt.subset,
        chosen=tuple(reply.text for reply in chosen),
        rejected=tuple(reply.text for reply in rejected),
        models=tuple(reply.model for reply in replies),
        num_correct=len(chosen),
        num_incorrect=len(rejected),
        total_completions=len(replies),
        prompt_id=prompt.id,
        base_prompt=prompt.text,
        source=prompt.source,
        source_id=prompt.source_id,
        labelled_by=" + ".join(sorted(set(methods))),
        origins=tuple(reply.origin for reply in replies),
        instructions=prompt.instructions or (),
        gold=prompt.gold,
        category=prompt.category,
        scores=scores if any(score is not None for score in scores) else (),
    )


def _rank(item: Item) -> int:
    """Counts how many rejected replies are shorter than the chosen one."""
    return sum(len(text) < len(item.chosen[0]) for text in item.rejected)


def _drawn_rank(item: Item, seed: int) -> int:
    return Draws(seed, item.prompt_id, "length rank").between(0, item.num_incorrect)


def has_drawn_rank(item: Item, seed: int) -> bool:
    return _rank(item) == _drawn_rank(item, seed)


def by_label(reply: Completion, other: Completion) -> bool:
    return reply.label == "right" and other.label == "wrong"


def count(replies: Sequence[Completion] | None, label: Label) -> int:
    return sum(reply.label == label and not reply.drop for reply in replies or ())


def _distinct(wrong: Sequence[Completion]) -> list[Completion]:
    """Keeps one reply from each neighbour, as two on one topic would both be plainly wrong."""
    first: dict[object, Completion] = {}
    for reply in wrong:
        first.setdefault(reply.asked if reply.origin == "neighbour" else reply, reply)
    return list(first.values())


def _line_ups(
    chosen: Completion, wrong: Sequence[Completion], size: int
) -> Iterator[list[Completion]]:
    """Yields, for each rank, the wrong replies most like the chosen one, natural errors first."""
    length = len(chosen.text)
    nearest = sorted(
        wrong,
        key=lambda r: (r.model != chosen.model, r.origin in _MADE_WRONG, abs(len(r.text) - length)),
    )
    nearest = _distinct(nearest)
    shorter = [reply for reply in nearest if len(reply.text) < length]
    longer = [reply for reply in nearest if len(reply.text) >= length]
    for rank in range(size + 1):
        if len(rejected := [*shorter[:rank], *longer[: size - rank]]) == size:
            yield rejected


def _spread(item: Item) -> int:
    return max(map(len, item.replies)) - min(map(len, item.replies))


def _kind(item: Item) -> tuple[int, str, bool]:
    """Returns what the balance sees of an item. One offer of each kind is enough."""
    marks = [markdown_marks(text) for text in item.replies]
    return _rank(item), item.models[0], marks[0] > max(marks[1:])


def offers(
    prompt: Candidate,
    seed: int,
    mix_models: bool = True,
    rejected: int = REJECTED,
    beats: Callable[[Completion, Completion], bool] = by_label,
) -> list[Offer] | Drop:
    """Lists the prompt's offers, starting with the one nearest its drawn length rank."""
    draws = Draws(seed, prompt.id, "assemble")
    usable = [reply for reply in prompt.completions or () if not reply.drop]
    ordered = draws.shuffled(sorted(usable, key=lambda reply: (reply.model, reply.text)))
    beaten = [(reply, [other for other in ordered if beats(reply, other)]) for reply in ordered]
    items = [
        make(prompt, [chosen], draws.shuffled(line_up))
        for chosen, worse in beaten
        for line_up in _line_ups(
            chosen,
            [other for other in worse if mix_models or other.model == chosen.model],
            rejected,
        )
    ]
    if not items:
        return _why_not(usable, max((len(_distinct(w)) for _, w in beaten), default=0), rejected)
    unmixed_ranks = {_rank(item) for item in items if len(set(item.models)) == 1}
    best: dict[object, Item] = {}
    for item in sorted(items, key=_spread):
        if len(set(item.models)) == 1 or _rank(item) not in unmixed_ranks:
            best.setdefault(_kind(item), item)
    drawn = _drawn_rank(items[0], seed)
    kept = sorted(draws.shuffled(best.values()), key=lambda item: abs(_rank(item) - drawn))
    return [Offer((item,)) for item in kept]


def _why_not(usable: Sequence[Completion], most_beaten: int, rejected: int) -> Drop:
    right, wrong = count(usable, "right"), count(usable, "wrong")
    scores = sorted(reply.score for reply in usable if reply.score is not None)
    evidence = f"{right} right and {wrong} wrong" if right + wrong else f"scores {scores}"
    if len(usable) <= rejected:
        return Drop("too_few_replies", evidence)
    if most_beaten >= rejected:
        return Drop("not_from_one_model", f"{evidence}; `mix_models: true` would allow it")
    if scores and not right + wrong:
        return Drop("within_margin", evidence)
    return Drop("too_few_wrong" if right else "none_right", evidence)
