"""How a run reports on itself while it goes."""


class Progress:
    """Says nothing. The command line overrides both methods."""

    def update(self, stage: str, done: int, total: int, detail: str = "") -> None:
        """`done` of `total` shards are finished. Called from a side thread, with repeats."""

    def note(self, message: str) -> None:
        """Something the user should know that does not stop the run."""
