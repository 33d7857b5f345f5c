"""Seeded pools that are full of copies, and deduplication as plainly as it can be written."""

import random
import zlib
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

from rewardsmith.curation.duplicates import Rules
from rewardsmith.curation.templates import template_keys
from rewardsmith.pipelines.checkpoint import checkpoint
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Drop, Instruction, Message, Prompt, transcript
from rewardsmith.storage.runs import Limits
from rewardsmith.storage.tables import Inline
from rewardsmith.text import tokens as tk
from rewardsmith.text.hashing import text_id
from rewardsmith.text.minhash import Banding, band_keys
from rewardsmith.transforms.deduplicate import DeduplicatePrompts
from tests.support.files import sentence

RULES = Rules(0.8, 4, keeps_near_copies={"t"}, keeps_templates={"u"}, has_replies={"u", "v"})
SMALL = Limits(task_bytes=40_000, fan_in=3)


def numbered(rows):
    """Gives each row its id, and a `source_id` by which a test can follow it."""
    return [
        replace(row, id=text_id(transcript(row.history, row.text)), source_id=str(number))
        for number, row in enumerate(rows)
    ]


def prompt(text, source="s", **fields):
    return Prompt(text=text, source=source, file="f", row=0, **fields)


def mixed(seed, count):
    """Windows on a few texts, with every field that deduplication looks at."""
    rng = random.Random(seed)
    texts = [sentence(70, number).split() for number in range(1, 5)]
    histories = [(Message("system", "Be brief."),)]
    histories += [
        (Message("user", sentence(n, 9)), Message("assistant", "Yes.")) for n in (9, 40, 41)
    ]

    def sometimes(options):
        return rng.choice(options) if rng.random() < 0.25 else None

    def row():
        start, length = rng.choice([0, 0, 1, 3, 6, 12]), rng.choice([2, 30, 31, 34, 40, 50])
        return prompt(
            " ".join(rng.choice(texts)[start : start + length]),
            rng.choice("sstuv"),
            date=rng.choice([None, "soon", "2020-01-02", "2020-10-01", "2026-01-01"]),
            gold=sometimes("aAb"),
            history=sometimes(histories),
            passages=sometimes([("One.",), ("Two.",)]),
            instructions=sometimes([(Instruction(id="punctuation:no_comma"),)]),
        )

    return numbered(row() for _ in range(count))


def chain(count):
    """Each prompt is a near-copy of the one before, and a year younger."""
    text = sentence(4 * count + 50, 3).split()
    return numbered(
        prompt(" ".join(text[4 * n : 4 * n + 50]), date=f"{1000 + n}-01-01") for n in range(count)
    )


def family(count):
    """One template whose keys fill up with kept prompts, as their answers differ."""
    rng = random.Random(count)
    return numbered(
        prompt(
            f"{sentence(40, 5)} {sentence(rng.choice([1, 4]), n + 9)}",
            gold=str(rng.randrange(count)),
        )
        for n in range(count)
    )


def copies(count):
    """One text, so often and with so many passages that its id is a crowded key."""
    rng = random.Random(count)
    return numbered(
        prompt(sentence(30, 6), rng.choice("stu"), passages=(str(rng.randrange(count)),))
        for _ in range(count)
    )


def tables(rows, size):
    return [arrow.to_table(Prompt, rows[at : at + size]) for at in range(0, len(rows), size)]


def drops_in(made):
    rows = (row for table in made for row in table.select(["source_id", "drop"]).to_pylist())
    return {row["source_id"]: Drop(**row["drop"]) for row in rows if row["drop"]}


@dataclass
class Pool:
    shards: list

    def fingerprint(self):
        return [len(shard) for shard in self.shards]

    def batches(self, rows=None):
        return [*map(Inline, self.shards)]


def as_stage(runner, rows, used=(), size=40, limits=SMALL):
    step, context = DeduplicatePrompts(RULES, limits=limits), [Pool(tables(used, 7))]
    output = checkpoint(runner, "deduplicate", Pool(tables(rows, size)), step, context=context)
    return drops_in(output.tables())


class _Seen:
    def __init__(self, row, is_new, rules):
        self.row, self.is_new, tokens = row, is_new, tk.tokenize([row.text])
        turns = row.history or ()
        self.earlier = transcript([turn for turn in turns if turn.role != "system"], "")
        self.setting = row.passages, [turn.content for turn in turns if turn.role == "system"]
        self.answer = row.gold and row.gold.casefold()
        self.shingles = set(tk.shingle_sets(tokens)[0].tolist())
        self.exchanges = set(tk.shingle_sets(tk.tokenize([self.earlier]))[0].tolist())
        self.opening = template_keys(tokens)[0].tolist()
        self.keys = [row.id]
        if rules.threshold and not (is_new and row.source in rules.keeps_near_copies):
            self.keys += band_keys(tokens, Banding.for_threshold(rules.threshold))[0].tolist()
        day = row.date if row.date and row.date[0].isdigit() else "never"
        spelling = zlib.crc32(f"{row.text}\0{row.source}\0{row.source_id}".encode())
        self.rank = is_new, day, row.instructions is None, row.id, spelling

    def similarity(self, kept):
        if kept.is_new and self.setting != kept.setting:
            return 0
        if self.row.id == kept.row.id:
            return 1
        if self.answer and kept.answer and self.answer != kept.answer:
            return 0
        pairs = [(self.shingles, kept.shingles)]
        pairs += [(self.exchanges, kept.exchanges)] if self.exchanges or kept.exchanges else []
        return min(len(a & b) / max(len(a | b), 1) for a, b in pairs)


def expected_drops(rows, rules, used=(), comparisons=256):
    """Takes the prompts one by one, oldest first, with everything in memory."""
    seen = [_Seen(row, True, rules) for row in rows] + [_Seen(row, False, rules) for row in used]
    kept, drops, answered, families = defaultdict(list), {}, [], defaultdict(list)
    for new in sorted(seen, key=lambda one: one.rank):
        row, least = new.row, rules.threshold or 1
        rivals = {old for key in new.keys for old in kept[key][:comparisons]}
        close = [old for old in rivals if new.is_new and new.similarity(old) >= least]
        is_further = (asked := (row.id, new.setting, row.source)) in answered
        answered += [asked] * (new.is_new and row.source in rules.has_replies)
        if not close:
            for key in new.keys:
                kept[key].append(new)
            if new.is_new and new.opening and row.source not in rules.keeps_templates:
                families[new.opening[0], new.earlier].append(new)
            continue
        old = min(close, key=lambda one: one.rank)
        drop = Drop("near_duplicate", f"Jaccard {new.similarity(old):.2f} with {old.row.id}")
        if old.row.id == row.id:
            drop = Drop("duplicate", f"the same text as {row.id}")
        if is_further:
            drop = Drop("further_reply", "another row stands for this prompt and its replies")
        drops[row.source_id] = (
            drop if old.is_new or is_further else replace(drop, reason="used_before")
        )
    for members in families.values() if rules.max_per_template else ():
        has_puzzles = len(Counter(one.answer for one in members if one.answer)) > 1
        counted = [one.row.source_id for one in members if not (has_puzzles and one.answer)]
        if len(counted) > rules.max_per_template:
            evidence = f"{len(counted)} prompts open with the same 12 tokens"
            drops |= dict.fromkeys(counted, Drop("template", evidence))
    return drops
