"""Importing the user's code, in a process that outlives edits to it."""

import importlib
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


def test_a_module_that_the_caller_imported_before_an_edit_is_read_again(saved, monkeypatch):
    folder = saved("a", 1)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.delitem(sys.modules, "limits_of_mine", raising=False)
    assert importlib.import_module("limits_of_mine").MOST == 1

    assert imported("limits_of_mine:MOST", saved("a", 2)) == 2


def test_a_folder_of_the_modules_name_does_not_hide_it(saved, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)

    assert imported("rules_of_mine:MOST", saved("rules_of_mine", 3)) == 3


def test_subfolders_without_an_init_file_are_told_apart(saved, tmp_path):
    for folder, value in (("a", 1), ("b", 2)):
        (tmp_path / folder).mkdir()
        saved(f"{folder}/checks_of_mine", value)

    found = [imported("checks_of_mine.limits_of_mine:MOST", str(tmp_path / at)) for at in "ab"]

    assert found == [1, 2]
