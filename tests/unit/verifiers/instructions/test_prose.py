"""Splitting a reply into sentences."""

from rewardsmith.verifiers.instructions import prose


def test_a_sentence_runs_on_after_a_quoted_question():
    assert prose.split_at_stops('"Why?" she asked. Nobody knew.') == [
        '"Why?" she asked. ',
        "Nobody knew.",
    ]
