"""The time that embedding has left."""

from rewardsmith.models import backlog


def test_the_time_left_follows_the_texts_lengths_and_not_the_models_loading():
    short, long = ["a" * 80] * 10, ["a" * 380] * 10
    times = iter([100, 101])  # the first ten wait 99 seconds for the model

    with backlog.of([*short, *short, *long], lambda: next(times)) as finished:
        finished(short)
        assert backlog.left(100) == (0, 0)
        finished(short)
        assert backlog.left(102) == (10, 3)

    assert backlog.left(102) == (0, 0)
