"""Status 3 is only for what running the command again can finish."""

import errno
import os
from functools import partial

import pytest

from rewardsmith import InputError, RewardsmithError
from rewardsmith.recipes import load
from rewardsmith.storage import files
from tests.support.counting import run
from tests.support.files import SAMPLE


def os_error(code):
    return OSError(code, os.strerror(code), "/some/place")


LASTING = [
    *map(os_error, (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG)),
    os_error(errno.ENOENT),
    ValueError("the connection of two ideas"),
    RecursionError("too deep"),
    ModuleNotFoundError("No module named 's3fs'"),
]
PASSING = [
    *map(os_error, (errno.ENOSPC, errno.EIO, errno.ESTALE, errno.ECONNRESET)),
    TimeoutError(),
    MemoryError(),
    RuntimeError("CUDA out of memory"),
]


@pytest.mark.parametrize("error", LASTING + PASSING, ids=repr)
def test_an_unforeseen_fault_is_named_and_gets_its_status(cli, monkeypatch, error):
    def fail(*_, **__):
        raise error

    monkeypatch.setattr("rewardsmith.init", fail)

    done = cli("init", "anywhere")

    assert (done.status, str(error) in done.err) == (2 if error in LASTING else 3, True)
    assert ("un the command again" in done.err) == (done.status == 3)


def fail_with(error, batch):
    raise error


@pytest.mark.parametrize(
    ("error", "workers", "status"),
    [
        (TypeError("no gold"), 1, 2),
        (os_error(errno.EACCES), 1, 2),
        (ConnectionError("reset\nby the peer"), 1, 3),
        (ValueError("two\nlines"), 2, 2),
        (TimeoutError("slow"), 2, 3),
    ],
    ids=repr,
)
def test_a_fault_in_a_worker_is_named_and_gets_its_status(tmp_path, error, workers, status):
    with pytest.raises(RewardsmithError) as caught:
        run(tmp_path, partial(fail_with, error), workers=workers)

    assert caught.value.exit_status == status
    assert f"'count' failed: {type(error).__name__}: {str(error).split()[0]}" in str(caught.value)


def test_a_full_disk_is_no_bad_address():
    with (
        pytest.raises(RewardsmithError, match="Free some disk") as caught,
        files.checking_address("out"),
    ):
        raise os_error(errno.ENOSPC)

    assert caught.value.exit_status == 3


def test_a_write_that_fails_names_the_users_path(tmp_path):
    (tmp_path / "sheet.csv").mkdir()

    with pytest.raises(IsADirectoryError) as caught:
        files.write_bytes(str(tmp_path / "sheet.csv"), b"")

    assert (caught.value.filename, os.listdir(tmp_path)) == (f"{tmp_path}/sheet.csv", ["sheet.csv"])


def bomb(level):
    return "a0: &a0 {k: v}\n" + "".join(
        f"a{n}: &a{n} {level.replace('X', ', '.join([f'*a{n - 1}'] * 9))}\n" for n in range(1, 12)
    )


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"name: t\nauthors: &a [*a]", "line 2: an alias refers to itself"),
        (b"&a {name: t, <<: *a}", "refers to itself"),
        (bomb("[X]").encode(), "aliases repeat too much"),
        (bomb("{<<: [X]}").encode(), "aliases repeat too much"),
        (b"name: " + b"[" * 5000, "nested too deeply"),
        (b"name: !!bool maybe", "Correct the YAML"),
        (b"name: !!timestamp soon", "Correct the YAML"),
        ("name: café".encode("cp1252"), "Save it as UTF-8"),
        (b"PK\x03\x04\x00", "Save it as UTF-8"),
    ],
    ids=range(9),
)
def test_a_recipe_that_cannot_be_read_is_bad_input(tmp_path, content, expected):
    (tmp_path / "recipe.yaml").write_bytes(content)

    with pytest.raises(InputError, match=expected):
        load.load(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_recipe_is_read_in_each_encoding_of_yaml(tmp_path, encoding):
    text = (SAMPLE / "recipe.yaml").read_text() + "authors: [&a Zoë, *a]\n"
    for name, content in (("recipe.yaml", text), ("card.md", "Für Zoë")):
        mark = "\ufeff" if encoding == "utf-16-be" else ""
        (tmp_path / name).write_bytes(f"{mark}{content}".encode(encoding))

    loaded = load.load(tmp_path)

    assert (loaded.text, loaded.card, loaded.recipe.authors) == (text, "Für Zoë", ("Zoë", "Zoë"))
