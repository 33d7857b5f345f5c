"""Picks the items whose labels deserve a second look, and writes their review sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from rewardsmith.reviews import decisions, sheet
from rewardsmith.schemas.comparison import NEARLY_ALL, SUSPECT, ItemRecord
from rewardsmith.schemas.evaluation import Case
from rewardsmith.scoring.reports import browser
from rewardsmith.scoring.statistics.item_statistics import Analysis
from rewardsmith.storage import files
from rewardsmith.text.hashing import digest


@dataclass(frozen=True)
class Suspect:
    case: Case
    record: ItemRecord
    favoured: Sequence[int]
    """By rejected reply, how many scorers put it above the label."""

    @property
    def has_texts(self) -> bool:
        """False for an item that is known only from a table of scores."""
        return any(self.case.replies)

    @property
    def fits_a_sheet(self) -> bool:
        return len(self.case.replies) <= len(ascii_uppercase)

    @property
    def card(self) -> browser.Card:
        record = self.record
        notes = [f"the label, with suspicion {record.suspicion:.2f}"] * len(self.case.chosen)
        notes += [f"favoured by {count} of {record.scorers}" for count in self.favoured]
        reason = "suspect label" if record.suspicion >= SUSPECT else "nearly all miss it"
        return browser.card(self.case, reason, notes)


def find(analysis: Analysis, scorers: int) -> list[Suspect]:
    """Lists the suspects, the most suspect first.

    Items that nearly all scorers miss are among them, as few or weak scorers cannot clear one.
    """
    found = [
        Suspect(case, record, favoured)
        for case, record, favoured in zip(
            analysis.cases, analysis.records, analysis.favoured, strict=True
        )
        if record.suspicion >= SUSPECT or record.wrong / scorers >= NEARLY_ALL
    ]
    return sorted(found, key=lambda suspect: -suspect.record.suspicion)


def write_sheet(folder: str, suspects: Sequence[Suspect]) -> str | None:
    """Writes a review sheet, named by its rows so that a filled-in one is never replaced."""
    items = [one.case.as_item() for one in suspects if one.has_texts and one.fits_a_sheet]
    if not items:
        return None
    name = f"review-{digest([decisions.key_of(item) for item in items])[:8]}.csv"
    if not files.exists(url := files.join(folder, name)):
        sheet.write(url, items, are_suspect=True)
    return name
