"""Runs the manual's examples, on files and servers that stand for the reader's.

A page's blocks are taken in order, in one folder:

- A block whose paragraph ends with "as `PATH`:" is saved there.
- The `rewardsmith` commands of an `sh` block are run. Each must succeed, unless its comment says
  "exits with status N".
- A `python` block is run, with the names that earlier ones made. A comment that opens with a
  value, as in `len(rows)  # 3`, must be what that line gives or prints.
- A `text` block must be what the block above it printed. Three dots stand for any text.
"""

import ast
import io
import re
import shlex
import shutil
import sys
from contextlib import nullcontext, redirect_stdout
from pathlib import Path
from string import Template
from typing import NamedTuple, get_args

import openpyxl
import pytest
import typer
import yaml
from pydantic import BaseModel

import rewardsmith
from rewardsmith.cli.app import app
from rewardsmith.models import backends
from rewardsmith.recipes.recipe import Recipe
from tests.support import skill_world, tiny_rewards
from tests.support.corrections import Years
from tests.support.fakes import BagOfWords, ScriptedGenerator
from tests.support.files import EVAL, SAMPLE, read_parquet, sample_recipe, write_jsonl
from tests.unit import test_surface

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text() for name, path in PAGES.items()}
FENCED = re.compile(r"(?:as\s`([^`\s]+)`:\n\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)
SHOWN_VALUE = re.compile(r""" {2}# (True|False|None|-?[\d.]*\d|[\[({'"].*[\])}'"])(?:$|[,:;] )""")


class Block(NamedTuple):
    path: str
    language: str
    code: str


def blocks(page):
    return [Block(*found) for found in FENCED.findall(TEXTS[page])]


def examples(page, language):
    return [block.code for block in blocks(page) if block.language == language]


def prose(page):
    return re.sub(r"^```.*?^```", "", TEXTS[page], flags=re.DOTALL | re.MULTILINE)


def save(block):
    Path(block.path).parent.mkdir(parents=True, exist_ok=True)
    Path(block.path).write_text(block.code)


def fill_in(sheet):
    """Answers the first row of a review sheet."""
    book = openpyxl.load_workbook(sheet)
    page = book.worksheets[0]
    page.cell(2, [cell.value for cell in page[1]].index("right") + 1, "A")
    book.save(sheet)


def run_commands(script, variables, cli):
    """Returns what the commands print. Those for a cluster are left to test_cluster.py."""
    printed = ""
    for line in script.replace("\\\n", "").splitlines():
        words = shlex.split(Template(line).substitute(variables), comments=True)
        variables |= dict(word.split("=", 1) for word in words if re.match(r"[A-Z_]+=", word))
        if words[:1] != ["rewardsmith"] or "--runner" in line:
            continue
        if words[1:3] == ["review", "import"]:
            fill_in(words[3])
        done, status = cli(*words[1:]), re.search(r"# exits with status (\d)", line)
        assert done.status == (int(status[1]) if status else 0), f"{line}\n{done.out}{done.err}"
        printed += done.out + (done.err if status else "")
    return printed


def is_value(shown, given):
    """A decimal may be shown rounded."""
    if re.fullmatch(r"-?\d+\.\d+", shown):
        return f"{float(given):.{len(shown.partition('.')[2])}f}" == shown
    return given.replace('"', "'") == shown.replace('"', "'")


def run_program(program, names):
    """Returns what the program prints."""
    assert not re.search(r"Pipeline\(\)|DirectRunner", program), "That runner downloads Prism."
    lines, printed = program.splitlines(), ""
    for statement in ast.parse(program).body:
        line, value = lines[statement.end_lineno - 1], None
        with redirect_stdout(io.StringIO()) as out:
            if isinstance(statement, ast.Expr):
                value = eval(compile(ast.Expression(statement.value), "<manual>", "eval"), names)
            else:
                exec(compile(ast.Module([statement], []), "<manual>", "exec"), names)
        if isinstance(statement, ast.Expr) and (shown := SHOWN_VALUE.search(line)):
            given = out.getvalue().strip() or repr(value)
            assert is_value(shown[1], given), f"{line}\ngives {given}"
        printed += out.getvalue()
    return printed


def is_output(shown, printed):
    """Runs of white space count as one, since a table's widths depend on rows that are left out."""
    parts = (re.escape(" ".join(part.split())) for part in shown.split("..."))
    return bool(re.fullmatch(".*".join(parts), " ".join(printed.split())))


def follow(page_blocks, cli, variables):
    """Does what a reader of these blocks would do, and compares every output that they show."""
    names, printed = {"__name__": "__main__"}, ""
    for block in page_blocks:
        if block.path:
            save(block)
        elif block.language == "sh":
            printed = run_commands(block.code, variables, cli)
        elif block.language == "python":
            printed = run_program(block.code, names)
        elif block.language == "text":
            assert is_output(block.code, printed), f"Shown:\n{block.code}\nPrinted:\n{printed}"


@pytest.fixture(scope="module", params=["fake", pytest.param("real", marks=pytest.mark.thorough)])
def demo(request, tmp_path_factory):
    """What `make demo` leaves, but from a scripted model. Its encoders also serve the pages."""
    folder = tmp_path_factory.mktemp("demo")
    with BagOfWords().in_use() if request.param == "fake" else nullcontext():
        with ScriptedGenerator().in_use():
            rewardsmith.build(sample_recipe(folder / "their/sources"), folder / "releases")
        yield folder


@pytest.fixture
def desk(demo, tmp_path, monkeypatch):
    """The files that the pages suppose their reader to have."""
    monkeypatch.chdir(shutil.copytree(demo, tmp_path / "desk"))
    items = read_parquet(*Path().glob("releases/sample/1.0.0/data/test-*"))
    prompts, answers = SAMPLE / "prompts.jsonl", SAMPLE / "long_answers.jsonl"
    copies = {
        "train.jsonl": prompts, "train/a.jsonl": prompts, "evals/a.jsonl": EVAL,
        "my_eval.csv": SAMPLE / "trivia.csv", "logs.csv": SAMPLE / "trivia.csv",
        "answers.jsonl": answers,
    }  # fmt: skip
    for name, source in copies.items():
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(source, name)
    write_jsonl(Path("new_eval.jsonl"), [items[0]["base_prompt"]])
    write_jsonl(Path("mine.jsonl"), [{"id": item["id"], "scores": [1, 0, 2, 0]} for item in items])
    write_jsonl(Path("pairs/dev.jsonl"), skill_world.rows(40))
    write_jsonl(Path("pairs/test.jsonl"), skill_world.rows(10, first=500))
    tiny_rewards.save(Path("cross-encoder/ms-marco-MiniLM-L6-v2"))  # a folder goes before the Hub
    Path("pools.jsonl").write_text(examples("correlate", "json")[-1])
    Path("ppo.csv").write_text("model,mean\na,60\nb,55\nmine,40\n")
    for block in blocks("recipes"):  # other pages continue its example
        if block.path:
            save(block)


@pytest.mark.usefixtures("desk", "model", "hub")
@pytest.mark.parametrize(
    "page", [name for name in PAGES if examples(name, "sh") or examples(name, "python")]
)
def test_a_pages_examples_give_what_it_shows(page, cli, server, monkeypatch):
    world = skill_world.World(effect=3)
    if page == "training":  # other pages count tokens with the real model's tokenizer
        words = tiny_rewards.tokenizer(eos_token="</s>")
        tiny_rewards.save(Path("HuggingFaceTB/SmolLM2-135M-Instruct"), "LlamaForCausalLM", words)
        tiny_rewards.save(Path("sentence-transformers/all-MiniLM-L6-v2"), words=words)

    def play(seen):
        if page != "skills":
            return "[RESULT] A" if "[RESULT]" in seen.prompt else "[[A]]"
        return getattr(world, seen.body["model"])(seen.prompt, seen.body["seed"])

    server.script = play
    monkeypatch.setattr(sys, "path", [*sys.path])  # a recipe with code adds its folder

    with backends.using(entailment=Years):
        follow(blocks(page), cli, {"SERVER": server.url})


@pytest.mark.parametrize(
    ("language", "code", "shown"),
    [
        ("sh", "rewardsmith --version", "rewardsmith 0.0.0"),
        ("sh", "rewardsmith --version  # exits with status 1", "..."),
        ("sh", "rewardsmith inspect absent.csv", "..."),
        ("python", "print('kept 2 of 3')", "kept ... of 4"),
        ("python", "print('kept 2 of 3')", "kept 2"),
        ("python", "print(1 / 3)  # 0.34: one in three", "..."),
        ("python", "1 > 2  # True", "..."),
        ("python", "[1, 2]  # [1]", "..."),
    ],
)
def test_an_example_that_shows_a_wrong_result_fails(language, code, shown, cli):
    with pytest.raises(AssertionError):
        follow([Block("", language, code), Block("", "text", shown)], cli, {})


@pytest.mark.parametrize("page", [name for name in PAGES if examples(name, "yaml")])
def test_a_pages_recipe_keys_are_valid(page):
    whole = yaml.safe_load(examples("recipes", "yaml")[0]) | {"judges": ["hf:a/judge"]}
    for block in examples(page, "yaml"):
        given = yaml.safe_load(re.sub(r"\$\{\w*SERVER\}", "http://localhost/v1", block))

        assert Recipe.model_validate(whole | given)


def rows(page):
    """Lists the cells of each row of the page's tables."""
    lines = (line for line in prose(page).splitlines() if line.startswith("|"))
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in lines]


def described(page):
    """Finds the names that head a table's row, or stand as code in a sentence.

    A name that only appears in an example, or as a value, is not described.
    """
    heads = [cells[0] for cells in rows(page) if any(cells[1:])]
    texts = re.split(r"\n\n|(?<!\\)\|", prose(page))
    sentences = [text for text in texts if len(re.sub("`.*?`", "", text).split()) >= 5]
    in_heads = re.findall(r"[\w-]+", " ".join(re.findall("`(.*?)`", " ".join(heads))))
    spans = [span for text in sentences for span in re.findall("`([^`]+)`", text)]
    in_sentences = [re.findall(r"^(?:\w+\.)?(\w+)(?:$|[:=])|(--[\w-]+)", span) for span in spans]
    return {*in_heads, *(key or flag for found in in_sentences for key, flag in found)}


def settings_in(annotation):
    """Yields every class of settings that can stand in a value of this type."""
    parts = get_args(annotation)
    if not parts and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
        parts = [field.annotation for field in annotation.model_fields.values()]
        parts.append(annotation.__annotations__.get("__pydantic_extra__"))
    for part in parts:
        yield from settings_in(part)


def test_the_recipe_page_lists_the_schemas_keys_and_no_others():
    tables = re.findall(r"^\| Key \|.*?\n\n", TEXTS["recipes"], re.DOTALL | re.MULTILINE)
    listed = [set(re.findall(r"`(\w+)", " ".join(re.findall(r"\n\|(.*?)\|", t)))) for t in tables]
    curation = Recipe.model_fields["curation"].annotation

    assert listed == [set(Recipe.model_fields), set(curation.model_fields)]


def test_every_nested_key_is_described_where_the_recipe_page_sends_the_reader():
    pages_of = {}
    for key, field in Recipe.model_fields.items():
        row = next(cells for cells in rows("recipes") if f"`{key}`" in cells[0])
        for settings in settings_in(field.annotation):
            linked = re.findall(r"\]\((?:([\w-]+)\.md|#)", row[-1])
            pages_of.setdefault(settings, set()).update(page or "recipes" for page in linked)

    missing = set()
    for settings, pages in pages_of.items():
        keys = {field.alias or name for name, field in settings.model_fields.items()}
        keys = keys.difference(*map(described, pages))
        missing |= {f"{settings.__name__}.{key}" for key in keys if key.islower()}
    assert sorted(missing) == []


def test_every_option_is_described_on_a_page_about_its_command():
    missing = []
    for option in test_surface.options(typer.main.get_command(app)):
        command, _, flag = option.removeprefix("rewardsmith ").rpartition(" ")
        pages = (page for page in PAGES if re.search(f"(`|rewardsmith ){command}", TEXTS[page]))
        if flag.startswith("-") and not any(flag in described(page) for page in pages):
            missing.append(option)

    assert missing == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_one_place(page):
    for target, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", prose(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        assert not anchor or anchors(path.stem).count(anchor) == 1, f"{target}#{anchor}"
