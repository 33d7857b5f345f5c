"""Taking single prompts through a subset, with no pipeline."""

from rewardsmith.models.client import Client
from rewardsmith.schemas.haystacks import Haystack
from rewardsmith.schemas.models import ChatModel
from rewardsmith.schemas.records import Candidate, Completion, Drop
from rewardsmith.subsets import sampling
from rewardsmith.subsets.base import Context
from rewardsmith.text.hashing import text_id

GAS = {
    "prompt": "Name any one noble gas.",
    "correct": ["Neon", "Argon"],
    "wrong": ["Tin", "Iron", "Boron"],
    "ref_prompt": "Name the noble gas whose symbol is Ne.",
    "ref_correct": "Neon",
}


def context(name, server=None, generators=(), judges=(), **others):
    def models(names):
        return tuple(ChatModel(model=f"openai:{one}@{server.url}") for one in names)

    judging = tuple(model.as_judge() for model in models(judges))
    return Context(name, 0, models(generators), judging, **others)


def recorded(text, label=None, model="m", **others):
    method = label and "recorded labels"
    return Completion(
        text=text, model=model, origin="recorded", label=label, labelled_by=method, **others
    )


def prompt(text, *replies, subset="Math", **others):
    made = tuple(recorded(reply) if isinstance(reply, str) else reply for reply in replies)
    place = {"source": "s", "file": "f", "row": 0}
    given = {"posed": text, "subset": subset, "completions": made} | others
    return Candidate(id=text_id(text), text=text, **place, **given)


def haystack(text, *replies, **others):
    cells = vars(prompt(text, *replies, subset=None, **others))
    return Haystack(**{name: cell for name, cell in cells.items() if name != "variants"})


def completed(subset, cache, text, *replies, **others):
    """The prompt with its replies labelled, and its first item or the reason for having none."""

    async def script():
        posed = subset.pose(prompt(text, *replies, subset=subset.context.name, **others))
        done = posed if posed.drop else (await sampling.complete(posed, subset))
        offers = done.drop or subset.offers(done)
        if not isinstance(offers, Drop):
            offers = await subset.confirm(offers)
        return done, offers.reason if isinstance(offers, Drop) else offers[0].items[0]

    return Client(str(cache)).run([script()])[0][0]


def outcomes(done):
    return [reply.drop.reason if reply.drop else reply.label for reply in done.completions]
