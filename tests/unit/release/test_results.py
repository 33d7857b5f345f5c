"""What the release commands take and give in a notebook."""

import pandas as pd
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


def test_a_review_takes_a_result_and_a_recipe_as_objects(ties, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recipe = {"name": "ties", "version": "1.0.1", "evals": [], "extends": "1.0.0"}
    rewardsmith.review_export(Built(ties[0]), "sheet.csv", per_subset=1)
    sheet = pd.read_csv("sheet.csv").assign(right="none")
    sheet.to_csv("sheet.csv", index=False)

    result = rewardsmith.review_import("sheet.csv", Built(ties[0]), recipe, by="us")

    assert "0 agreed, 1 disputed" in repr(result)
    assert f">{result.disputed_items[0]}<" in result._repr_html_()


def test_a_problem_is_shown_as_text(ties, tmp_path):
    release = altered(ties[0], tmp_path / "r")
    (release / "<img>").touch()

    result = rewardsmith.verify(release)

    assert "1 problem in" in repr(result)
    assert "&lt;img&gt; is not in the manifest" in result._repr_html_()
