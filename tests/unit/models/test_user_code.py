"""Importing the user's code, in a process that outlives edits to it."""

import sys

import pytest

from rewardsmith.models.user_code import imported


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))

    def save(folder, value):
        (tmp_path / folder).mkdir(exist_ok=True)
        (tmp_path / folder / "limits_of_mine.py").write_text(f"MOST = {value}")
        (tmp_path / folder / "rules_of_mine.py").write_text("from limits_of_mine import MOST")
        return str(tmp_path / folder)

    return save


def test_an_edit_to_any_module_of_the_folder_takes_effect(saved):
    assert [imported("rules_of_mine:MOST", saved("a", value)) for value in (1, 2)] == [1, 2]


def test_two_recipes_may_each_have_a_module_of_one_name(saved):
    first, second = saved("a", 1), saved("b", 2)

    found = [imported("rules_of_mine:MOST", folder) for folder in (first, second, first)]

    assert found == [1, 2, 1]
