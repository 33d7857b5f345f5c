"""Which subset each prompt goes to."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from rewardsmith.curation import selection
from rewardsmith.curation.decisions import MEMBER
from rewardsmith.curation.selection import Need
from rewardsmith.schemas import arrow
from rewardsmith.schemas.records import Prompt

# A prompt's topic is its first letter.
ENCODER = SimpleNamespace(encode=lambda texts: np.array([[ord(text[0])] for text in texts]))


def prompts(topic, count, domain="factual", **fields):
    place = {"source": "s", "file": "f", "row": 0, "domain": domain}
    return [Prompt(id=f"{topic}{n}", text=f"{topic}{n}", **place, **fields) for n in range(count)]


def need(count, domains=(), claims_rows_with=None):
    return Need(count, None, domains, claims_rows_with, takes_plain=True)


def keys(rows, needs):
    table = arrow.to_table(Prompt, rows).append_column(MEMBER, pa.array(range(len(rows))))
    return selection.keys_of(table, needs, 0)


def selected(rows, **needs):
    """Counts the prompts by topic, and by their subset or the reason for having none."""
    decided = selection.select(keys(rows, needs), needs, ENCODER, 0).to_pylist()
    return Counter((rows[d[MEMBER]].text[0], d["subset"] or d["drop"]["reason"]) for d in decided)


def test_a_popular_topic_does_not_fill_a_subset():
    assert selected(prompts("a", 40) + prompts("b", 3), X=need(6))["b", "X"] == 3


def test_a_scarce_pool_is_shared_in_proportion():
    assert selected(prompts("a", 8), X=need(30), Y=need(10)) == {("a", "X"): 6, ("a", "Y"): 2}


def test_any_field_can_claim_a_row_whatever_its_domain():
    rows = prompts("a", 2, date="2026-01-01") + prompts("b", 2) + prompts("c", 1, "chat")

    made = selected(rows, X=need(9, ("math",), "date"), Y=need(9, ("factual",)))

    assert made == {("a", "X"): 2, ("b", "Y"): 2, ("c", "other_domain"): 1}


def test_the_shortlist_keeps_rare_claimed_rows_however_the_pool_is_batched():
    needs = {"X": need(2, claims_rows_with="gold")}
    pool = keys(prompts("a", 200) + prompts("b", 3, gold="1"), needs)
    by_batch = [selection.shortlisted(pool.slice(at, 50), needs, 2) for at in range(0, 203, 50)]

    listed = selection.shortlisted(pool, needs, 2)

    assert {"b0", "b1", "b2"} <= set(listed["id"].to_pylist())
    assert len(listed) <= 3 + 4
    assert selection.shortlisted(pa.concat_tables(by_batch), needs, 2) == listed
