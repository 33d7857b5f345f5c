"""Screens a prompt by its date, length, language, self-containment and private data."""

import re
from typing import NamedTuple

from rewardsmith.curation import dependence, privacy
from rewardsmith.errors import InputError
from rewardsmith.schemas.curation import Curation
from rewardsmith.schemas.records import Drop
from rewardsmith.text.language import UNKNOWN, prompt_language

ISO_DATE = r"^\d{4}-\d\d-\d\d$"


class Screened(NamedTuple):
    drop: Drop | None = None
    language: str | None = None


def freshness(rules: Curation) -> str:
    """Describes the date rule in words, for the card."""
    limits = [
        f"{name} {day}" for name, day in (("after", rules.after), ("before", rules.before)) if day
    ]
    if not limits:
        return "No date window was applied, so nothing shows that the prompts are fresh."
    undated = "dropped" if rules.undated == "drop" else "kept, and their freshness is unknown"
    return f"Dated prompts are from {' and '.join(limits)}. Undated ones were {undated}."


def check_date(date: str | None, rules: Curation, place: str) -> Drop | None:
    if not (rules.after or rules.before):
        return None
    if date is None:
        return Drop("undated") if rules.undated == "drop" else None
    if not re.match(ISO_DATE, date):
        raise InputError(
            f"{place}: the date '{date}' could be either of two days. Set `day_first: true` or "
            "`day_first: false` on this source, or write its dates as YYYY-MM-DD."
        )
    if rules.after and date <= rules.after.isoformat():
        return Drop("too_old", f"dated {date}, and not after {rules.after}")
    if rules.before and date >= rules.before.isoformat():
        return Drop("too_new", f"dated {date}, and not before {rules.before}")
    return None


def check_text(text: str, needs: str | None, rules: Curation) -> Screened:
    length = len(text.strip())
    if length > rules.max_characters:
        return Screened(Drop("too_long", f"{length} characters"))
    # A Chinese or Japanese character says about as much as three letters, and takes three bytes.
    if length < rules.min_characters and len(text.strip().encode()) < rules.min_characters:
        return Screened(Drop("too_short", f"{length} characters"))
    if needs:
        return Screened(Drop(f"needs_{needs}", "its source says so"))
    language = prompt_language(text)
    if rules.languages and language and language not in rules.languages:
        return Screened(Drop("language", language), language)
    language = language or UNKNOWN
    if missing := dependence.missing_part(text):
        return Screened(Drop(f"needs_{missing[0]}", missing[1]), language)
    return Screened(private_data(text), language)


def private_data(text: str) -> Drop | None:
    kinds = sorted({found.kind for found in privacy.find(text)})
    return Drop("private_data", ", ".join(kinds)) if kinds else None
