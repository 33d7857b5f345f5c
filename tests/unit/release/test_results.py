"""What the release commands take and give in a notebook."""

import pytest

import rewardsmith
from tests.support.releases_to_push import altered


class Built:
    """Stands for any result that names a release through `os.PathLike`."""

    def __init__(self, release):
        self.release = release

    def __fspath__(self):
        return str(self.release)


@pytest.mark.parametrize(
    ("command", "headline", "cell"),
    [
        (lambda old, new, out: rewardsmith.verify(old), "no problems", "content digest"),
        (lambda old, new, out: rewardsmith.diff(old, new), "a major change", "not_recorded"),
        (
            lambda old, new, out: rewardsmith.export(old, out, format="rewardbench2", split="dev"),
            "split dev",
            "These are dev items",
        ),
        (lambda old, new, out: rewardsmith.push(old, "lab/ties"), "1.0.0 of lab/ties", "README.md"),
    ],
    ids=["verify", "diff", "export", "push"],
)
def test_a_command_takes_a_result_and_shows_as_a_table(
    hub, ties, tmp_path, command, headline, cell
):
    result = command(*map(Built, ties), tmp_path / "out")

    assert headline in repr(result)
    assert cell in result._repr_html_().partition("<table>")[2]


def test_a_problem_is_shown_as_text(ties, tmp_path):
    release = altered(ties[0], tmp_path / "r")
    (release / "<img>").touch()

    result = rewardsmith.verify(release)

    assert "1 problem in" in repr(result)
    assert "&lt;img&gt; is not in the manifest" in result._repr_html_()
