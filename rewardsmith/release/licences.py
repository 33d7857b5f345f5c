"""Decides whether the licences of a release's inputs let their text be passed on."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from rewardsmith.errors import CheckFailed, InputError
from rewardsmith.recipes.load import keys_of
from rewardsmith.release.layout import RECIPE
from rewardsmith.release.reader import Release
from rewardsmith.schemas.manifest import SKILL_ROLE, InputRecord
from rewardsmith.schemas.source import Source

UNPUBLISHED_ROLES = ("eval", "excluded prompts", SKILL_ROLE)
_TERMS = ("license", "credit", "redistribute")
_PLACES_IN_RECIPE = {
    "prompts": ["sources"],
    "recorded answers": ["completions"],
    "answer sets": ["subsets", "*", "answer_sets"],
    "long answers": ["needles", "haystacks"],
}
# Its agreement forbids transfer to third parties, whatever licence a recipe gives it.
_CLOSED_SOURCE = re.compile(r"lmsys[\W_]*chat[\W_]*1m", re.IGNORECASE)
# The patterns below see a licence in lower case, with a space for each run of punctuation.
_FORBIDDING = re.compile(
    r"\b(proprietary|all rights reserved|internal|confidential|private|nda|unlicensed"
    r"|non ?disclosure|nd|no ?deriv\w*|non ?(re)?distribut\w+"
    r"|(no|not|never|cannot)( \w+){0,3} ((re)?distribut\w+|shar(e|ed|ing)|publish\w*)"
    r"|(re)?distribution( \w+){0,2} (prohibited|forbidden|not (allowed|permitted)))\b"
)
_OPEN = re.compile(
    r"(mit|apache|bsd( \d clause)?( clear)?|0bsd|isc|zlib|unlicense|wtfpl|[al]?gpl|mpl|gfdl|afl"
    r"|cc0|cc zero|public domain|pddl|odc by|odbl|cdla (permissive|sharing)|c uda|o uda"
    r"|(cc by|creative commons attribution)( nc| non ?commercial)?( sa| share ?alike)?)"
    r"( licen[cs]e)?( version)?( ?v?\d+( \d+)?)?( international| universal| only)?( licen[cs]e)?"
)


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def _sources(settings: object, keys: Sequence[str]) -> Iterator[Source]:
    """Yields the sources under a path of keys, in which `*` stands for any key.

    They are read from the YAML alone, as a published recipe's variables need not be set.
    """
    if keys and isinstance(settings, dict):
        for inner in settings.values() if keys[0] == "*" else [settings.get(keys[0])]:
            yield from _sources(inner, keys[1:])
    elif not keys and isinstance(settings, list):
        for given in settings:
            with suppress(ValueError):
                yield Source.model_validate(given)


def stated_in(recipe: str) -> list[InputRecord]:
    """Returns the terms that a recipe gives each input whose text is published, with no files."""
    found, settings = [], None
    with suppress(InputError):  # a push says so, and an export needs no recipe
        settings = keys_of(recipe, "The recipe")
    for role, keys in _PLACES_IN_RECIPE.items():
        for source in _sources(settings, keys):
            terms = source.model_dump(include=set(_TERMS))
            known_as = f"{source.label} {source.credit} {source.license}"
            if _CLOSED_SOURCE.search(source.path) and not _CLOSED_SOURCE.search(known_as):
                terms["credit"] = "LMSYS-Chat-1M"
            found.append(InputRecord(name=source.label, role=role, files=[], **terms))
    return found


def _holds(record: InputRecord, stated: InputRecord) -> bool:
    return all(getattr(stated, term) in (None, getattr(record, term)) for term in _TERMS)


def with_stated(records: list[InputRecord], stated: Iterable[InputRecord]) -> list[InputRecord]:
    """Adds the terms that the records lack, as a file that two inputs name is read only once."""
    found = [*records]
    for terms in stated:
        peers = [record for record in found if record.role == terms.role]
        if peers and not any(_holds(record, terms) for record in peers):
            found.append(terms)
    return found


def _inputs(release: Release) -> list[InputRecord]:
    """Returns all inputs. An older manifest has the terms of only the first of each name."""
    return with_stated(release.manifest.inputs, stated_in(release.text(RECIPE)))


def inherit(inputs: list[InputRecord], base: Release) -> None:
    """Gives `inputs` the terms of the release that they extend, where they state no others."""
    for old in _inputs(base):
        heirs = [
            new
            for new in inputs
            if (new.role, new.name) == (old.role, old.name)
            and (new.files == old.files if old.files else new.license == old.license)
        ]
        for new in heirs:
            new.license, new.credit = new.license or old.license, new.credit or old.credit
            if new.redistribute is None and old.redistribute is False:
                new.redistribute = False
        if not (heirs or old.files):
            inputs.append(old.model_copy(update={"is_inherited": True}))


def _prohibition(record: InputRecord) -> str | None:
    if record.redistribute is not None:
        return None if record.redistribute else "the recipe says `redistribute: false`"
    names = [record.name, record.license, record.credit, *(file.name for file in record.files)]
    if any(_CLOSED_SOURCE.search(name or "") for name in names):
        return "LMSYS-Chat-1M's agreement forbids that"
    if _FORBIDDING.search(_words(record.license or "")):
        return f"its licence is '{record.license}'"
    return None


def _doubt(record: InputRecord) -> str | None:
    """Says why a licence is not known to be open. Words beside a known name may restrict it."""
    if record.redistribute:
        return None
    if not record.license:
        return "states no licence"
    parts = re.split(r"[;/+&]|,(?! version)| and | or (?!later)", record.license.lower())
    if all(_OPEN.fullmatch(_words(part).removesuffix(" or later")) for part in parts):
        return None
    return f"has the licence '{record.license}', which is not known to allow redistribution"


def _published(release: Release) -> Iterator[InputRecord]:
    return (record for record in _inputs(release) if record.role not in UNPUBLISHED_ROLES)


def prohibitions(release: Release) -> list[str]:
    """Returns a sentence for each input whose text the release holds, and nobody may pass on."""
    found = dict.fromkeys((record.name, _prohibition(record)) for record in _published(release))
    return [f"The source '{name}' may not be redistributed: {why}." for name, why in found if why]


def require_redistributable(release: Release, *, public: bool) -> list[str]:
    """Refuses a closed input, and returns a warning for each that must stay private."""
    if barred := prohibitions(release):
        raise CheckFailed(
            f"{barred[0]} Build without it or, if you have permission, with `redistribute: true` "
            "on it."
        )
    found = dict.fromkeys((record.name, _doubt(record)) for record in _published(release))
    remedy = "Give it an open `license` or `redistribute: true`, and build again"
    doubts = [f"The source '{name}' {doubt}. {remedy}" for name, doubt in found if doubt]
    if doubts and public:
        raise CheckFailed(f"{doubts[0]}; or push without --public.")
    return [f"{doubt} before making it public." for doubt in doubts]


def export_notes(release: Release, out: str) -> list[str]:
    """Returns an export's warnings about licences, or refuses one that would land on the Hub."""
    if out.startswith("hf://"):
        return require_redistributable(release, public=False)
    return prohibitions(release)
