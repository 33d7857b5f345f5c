"""Tables and text files as people save them."""

import functools
import http.server
import threading

import openpyxl
import pytest

from rewardsmith import InputError
from tests.support.files import texts_in

A, B, C = "Why is the sky blue?", "Name three rivers, in order of length.", "Write a haiku"


def read(tmp_path, name, content):
    (tmp_path / name.partition("#")[0]).write_bytes(content.encode())
    return texts_in(f"{tmp_path}/{name}")


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp1250", ["Jak działa silnik? Proszę o krótką odpowiedź.", "Napisz wiersz o źródle."]),
        ("cp1251", ["Почему небо голубое?"]),
        ("cp1252", ["Write a menu for a café in the city.", "Écris un poème sur l’été."]),
        ("cp1252", ["Is a naïve Bayes model good?"]),
        ("cp1252", ["What is 3 × 4 ÷ 2, at £3 each?"]),
        ("cp1253", ["Γιατί ο ουρανός είναι μπλε;"]),
        ("gbk", ["用三句话解释潮汐。"]),
        ("cp932", ["空はなぜ青いのですか。"]),
    ],
)
@pytest.mark.parametrize("ascii_rows", [0, 9000])
def test_a_windows_code_page_gives_the_same_text(tmp_path, encoding, texts, ascii_rows):
    texts = [A] * ascii_rows + texts
    rows = "".join(f"{n}\t{text}\r\n" for n, text in enumerate(texts))
    (tmp_path / "a.csv").write_bytes(f"sep=\t\r\nid\tprompt\r\n{rows}".encode(encoding))

    assert texts_in(tmp_path / "a.csv")[-3:] == texts[-3:]


def test_one_damaged_byte_costs_a_utf_8_file_one_row(tmp_path):
    (tmp_path / "a.txt").write_bytes("Où est le café ?\n".encode() + b"Caf\xe9\n")

    assert texts_in(tmp_path / "a.txt") == ["Où est le café ?"]


@pytest.mark.parametrize(
    "lines",
    [
        [C, A, "Improve the grammar, content, and tone", "Hello, how do I boil an egg?"],
        ["Grammar, content, tone", "Apples, pears, plums", "Salt, oil, bread"],
        ["question", A],
        ['{"a": 1}', A, C],
        ["[3, 1, 2] sorted gives what?", '"Hamlet" is by whom?', "\x1b[32mGreen\x1b[0m"],
        ["Yes; or no?", "Left; or right?"],
    ],
)
@pytest.mark.parametrize("options", ["", "#field=content"])
def test_a_text_file_is_a_prompt_a_line(tmp_path, lines, options):
    assert read(tmp_path, f"a.txt{options}", "\n".join(lines) + "\n") == lines


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", f"id\tprompt\n1\t{A}\n2\t{B}\n"),
        ("a.csv", f'id, prompt, answer\n1, {A}, x\n2, "{B}", "y"\n'),
        ("a.csv", f'id,prompt,answer\n1,{A},x\n2, "{B}"\n'),
        ("a.csv", f"sep=;\nprompt\n{A}\n{B}\n"),
        ("a.csv", f"Spring export\n\nprompt\n{A}\n{B}\n"),
        ("a.csv", f"Made by;Ann\n\nid;prompt\n1;{A}\n2;{B}\n"),
        ("a.csv", f"Row;The text\nid;prompt\n1;{A}\n2;{B}\n"),
        ("a.csv", f"# Made in spring\nprompt\n{A}\n{B}\n"),
        ("a.csv#skip_rows=1", f"Made in spring by;Ann\nid;prompt\n1;{A}\n2;{B}\n"),
        ("a.csv#delimiter=^", f"id^prompt\n1^{A}\n2^{B}\n"),
        ("a.csv#field=1", f"id;prompt\n1;{A}\n2;{B}\n"),
        ("a.csv", f'"{A}",bit,message,word,A\n"{B}",bit,byte,word,B\n'),
        ("a.csv", f'prompt,response\n{A},Dust.\nresponse,prompt\nNile.,"{B}"\n'),
        ("a.csv#format=text", f"{A}\n{B}\n"),
    ],
)
def test_a_table_gives_its_prompts(tmp_path, name, content):
    assert read(tmp_path, name, content) == [A, B]


UNQUOTED = 'id\tprompt\n1\t"To be or not\n2\tHow tall is 6 feet 2"\n'


@pytest.mark.parametrize(
    ("name", "content", "option"),
    [
        ("a.tsv", UNQUOTED, "#quotes=no"),
        ("a.csv", f"1;{A}\nid;prompt\n2;{C}\n", "#skip_rows=1"),
        ("a.csv", f"{C}\nmessage\n{A}\n", "#header=no"),
        ("a.csv", "Hello, why is the sky so very blue?\nPlease, name three rivers.\n", "#format="),
        ("a.csv", f"1,5;{A}\n2,5;{C}\n", "#delimiter="),
        ("a.csv", "What is 1,000 plus the number seven?\nWhat is 2,000 less one?\n", "#field=0"),
        ("a.csv", "math,question,Two plus two\nart theory,question,Blue or red\n", "#header=no"),
        ("a.csv#gold_field=gold", f"prompt,gold,gold\n{A},1,2\n", "two columns named 'gold'"),
    ],
)
def test_a_table_with_two_readings_is_refused(tmp_path, name, content, option):
    with pytest.raises(InputError, match=option):
        read(tmp_path, name, content)


def test_the_option_settles_what_quotes_mean(tmp_path):
    assert read(tmp_path, "a.tsv#quotes=no", UNQUOTED) == ['"To be or not', 'How tall is 6 feet 2"']
    assert read(tmp_path, "a.tsv#quotes=yes", UNQUOTED) == ["To be or not\n2\tHow tall is 6 feet 2"]


def test_a_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in ["prompt", "response"], [A, "Dust."], [None, "Air."], [C, "No."]:
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")

    assert texts_in(tmp_path / "a.xlsx") == [A, A, C]


def test_a_file_is_read_over_http(tmp_path):
    (tmp_path / "a.txt").write_text(f"{A}\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            assert texts_in(f"http://127.0.0.1:{server.server_port}/a.txt") == [A]
        finally:
            server.shutdown()
