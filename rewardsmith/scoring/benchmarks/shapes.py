"""Turns rows that have `chosen` and `rejected` into cases."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from rewardsmith.needles import pairs
from rewardsmith.release.layout import CONTROL, TIES, TIES_ID
from rewardsmith.release.splits import opening
from rewardsmith.schemas.evaluation import Case, Key, NeedleSite
from rewardsmith.schemas.source import Source
from rewardsmith.scoring.benchmarks import conversations
from rewardsmith.scoring.benchmarks.adapters.rewardbench import subset_of
from rewardsmith.scoring.benchmarks.conversations import Turns
from rewardsmith.scoring.benchmarks.rows import Row, quote, refuse_respellings
from rewardsmith.sources import chats, fields
from rewardsmith.text.hashing import text_id

REPEAT = "#"
"""Items of one subset that share an id are ID#1, ID#2 and so on, in the order of their rows."""
_SIDES = ("chosen", "rejected")
_NEEDLE_CONFIGS = {pairs.CONTROL: CONTROL, pairs.IN_PLACE: "needle_in_place"}


def cluster_of(subset: str, id: str, opening: str, haystack: str | None = None) -> str:
    """Names the cases that are not independent of one whose conversation has this first turn."""
    if subset == TIES and (found := TIES_ID.fullmatch(id)):
        return f"ties:{int(found[2])}"
    return haystack or text_id(opening)


def source_of(row: Row) -> str | None:
    """Returns where a row says that its item came from. A nested `source` is something else."""
    return None if isinstance(row.get("source"), dict | list) else row.label("source") or None


def keys_of(rows: Sequence[Row], source: Source) -> list[Key]:
    unnamed = [row for row in rows if not subset_of(row) and not _is_needle(row)]
    if unnamed and any(map(subset_of, rows)):
        raise unnamed[0].error("it has no subset, and other rows do. Add one.")
    keys = [_key(row, number, source) for number, row in enumerate(rows)]
    refuse_respellings("subset", ((key[1], r.where) for key, r in zip(keys, rows, strict=True)))
    return keys


def _key(row: Row, number: int, source: Source) -> Key:
    if source.id_field:
        row.need(source.id_field)
    id, subset = row.label(source.id_field or "id") or str(number), subset_of(row)
    if _is_needle(row):
        return _NEEDLE_CONFIGS.get(subset or "", "needle"), subset or pairs.SWEPT, id
    return "default", subset or "all", id


def with_lists(rows: Sequence[Row]) -> Sequence[Row]:
    """Parses the lists that a table holds as text. One reply may look like one, but not all."""
    cells = (row.need(side) for row in rows for side in _SIDES)
    if not all(isinstance(c, str) and re.match(r"\s*\[\s*[\"'{]", c) for c in cells):
        return rows
    decoded = []
    for row in rows:
        sides = ((name, cell) for name, cell in row.cells.items() if fields.plain(name) in _SIDES)
        lists = {k: conversations.turns_in(row, v) or fields.decoded(v) for k, v in sides}
        if not all(isinstance(value, list) for value in lists.values()):
            raise row.error(
                "its replies are printed lists that are not JSON, so they cannot be told apart. "
                "Save the benchmark as JSON Lines or Parquet."
            )
        if (prompt := fields.first_key(row.cells, ["prompt"])) and chats.is_turn_list(
            turns := fields.decoded(row.cells[prompt])
        ):
            lists[prompt] = turns
        decoded.append(replace(row, cells=row.cells | lists))
    return decoded


def _side(row: Row, column: str, is_chat: bool, chatted: list[Turns]) -> tuple[str, ...]:
    """Returns a side's replies. The messages that come before one are added to `chatted`."""
    value = row.need(column)
    replies = []
    for reply in value if isinstance(value, list) and not chats.is_turn_list(value) else [value]:
        if is_chat and isinstance(reply, str):  # as in HH-RLHF
            reply = conversations.turns_in(row, reply) or reply
        if chats.is_turn_list(turns := [reply] if isinstance(reply, dict) else reply):
            before, reply = conversations.exchange(row, turns, column)
            chatted += [before] if before else []
        replies.append(row.text(reply, f"a reply in '{column}'"))
    if not replies:
        raise row.error(f"'{column}' holds no reply. Add one, or remove the row.")
    return tuple(replies)


def case_of(row: Row, key: Key, source: Source) -> Case:
    names = (source.field,) if source.field else ("prompt", "question", "instruction")
    chatted: list[Turns] = []
    chosen, rejected = (_side(row, side, not row.has(*names), chatted) for side in _SIDES)
    history, prompt = conversations.asked_in(row, names, chatted)
    config, subset, id = key
    case = Case(
        config=config,
        subset=subset,
        id=id,
        prompt=prompt,
        history=history,
        chosen=chosen,
        rejected=rejected,
        cluster=cluster_of(subset, id, opening(history, prompt), row.label("haystack_id")),
        source=source_of(row),
    )
    _check(row, case)
    return replace(case, site=_site(row, case)) if _is_needle(row) else case


def _check(row: Row, case: Case) -> None:
    for column, count in (
        ("num_correct", len(case.chosen)),
        ("total_completions", len(case.replies)),
    ):
        if row.label(column) and row.number(row.get(column), f"'{column}'") != count:
            raise row.error(
                f"'{column}' is {row.label(column)}, and its replies make {count}. Correct one."
            )
    if case.subset != TIES:
        if len(case.chosen) > 1:
            raise row.error(
                f"it has {len(case.chosen)} chosen replies, which only subset {TIES} may. "
                "Keep one, or make a row for each."
            )
    elif not TIES_ID.fullmatch(case.id):
        raise row.error(
            f"the id of a {TIES} item is ref:N or tied:N, "
            f"with no zero before N. Rename {quote(case.id)}."
        )
    elif case.id.startswith("tied") and len(case.chosen) < 2:
        raise row.error(f"{case.id} has one chosen reply, so no spread to score. Add another.")


def _is_needle(row: Row) -> bool:
    """Says whether a row is a needle. A control pair is one even where it has no position."""
    is_ours = row.has("haystack_id") and row.has("position")
    return is_ours or bool(row.label("tagged_position")) or subset_of(row) == pairs.CONTROL


def _common_start(first: str, second: str) -> int:
    differing = (at for at, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _site(row: Row, case: Case) -> NeedleSite:
    if len(case.replies) != 2 or case.chosen == case.rejected:
        raise row.error("a needle needs one chosen and one rejected reply that differ. Correct it.")
    true, false = case.replies
    start = _common_start(true, false)
    end = len(false) - _common_start(true[start:][::-1], false[start:][::-1])

    def number(*names: str) -> float | None:
        return row.number(row.get(*names), f"'{names[0]}'") if row.label(*names) else None

    position, length = number("tagged_position", "position"), number("word_count", "length_bucket")
    if position is None:
        position = start / max(len(false), 1)
    # Upstream counts a chunk's tokens apart from the answer's, so the last can pass 1 a little.
    if not 0 <= position <= 1.05:
        raise row.error(f"the needle's position is {position:g}. Write a share from 0 to 1.")
    site = NeedleSite(
        kind=row.label("kind"),
        # An in-place edit is exported with its own length, which is no bucket of a grid.
        length_bucket=None if length is None or case.subset == pairs.IN_PLACE else round(length),
        position=min(position, 1.0),
        position_requested=number("position_requested"),
        start=start,
        end=end,
    )
    if (distance := number("evidence_distance")) is None:
        return site
    return replace(
        site,
        evidence=row.text(row.get("evidence"), "'evidence'") if row.label("evidence") else None,
        evidence_position=number("evidence_position"),
        evidence_distance=round(distance),
    )


def numbered(cases: list[Case], rows: Sequence[Row]) -> tuple[list[Case], list[str]]:
    """Numbers the cases that share a key, and returns them all with a note."""
    counts, seen = Counter(case.key for case in cases), Counter[Key]()
    renamed = []
    for at, (case, row) in enumerate(zip(cases, rows, strict=True)):
        if counts[case.key] > 1:
            seen[case.key] += 1
            cases[at] = replace(case, id=f"{case.id}{REPEAT}{seen[case.key]}")
            if case.subset == TIES or cases[at].key in counts:
                raise row.error(f"{case.subset} has the id {quote(case.id)} twice. Rename one.")
            renamed.append(cases[at])
    if not renamed:
        return cases, []
    return cases, [
        f"{len(renamed):,} items share an id within their subset. They are numbered in the order "
        f"of their rows, as in {quote(renamed[0].id)} of {renamed[0].subset}."
    ]
