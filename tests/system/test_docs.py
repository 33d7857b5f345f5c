"""The manual's commands are run as written, on files and servers that stand for the reader's."""

import re
import shlex
import shutil
from pathlib import Path
from string import Template

import datasets
import openpyxl
import pytest
import typer
import yaml

import rewardsmith
from rewardsmith.cli.app import app
from rewardsmith.recipes.recipe import Recipe
from tests.support import skill_world, tiny_rewards
from tests.support.fakes import ScriptedGenerator
from tests.support.files import EVAL, SAMPLE, read_parquet, sample_recipe, write_jsonl
from tests.unit import test_surface

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
TEXTS = {name: path.read_text() for name, path in PAGES.items()}
# test_cluster.py has a cluster to run that page's command on.
RUN_HERE = [name for name in PAGES if "```sh" in TEXTS[name] and name != "clusters"]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", TEXTS[page], re.DOTALL | re.MULTILINE)


def prose(page):
    return re.sub(r"^```.*?^```", "", TEXTS[page], flags=re.DOTALL | re.MULTILINE)


def commands(page, variables):
    for line in "".join(blocks(page, "sh")).replace("\\\n", "").splitlines():
        words = shlex.split(Template(line).substitute(variables), comments=True)
        variables |= dict(word.split("=") for word in words if re.match(r"[A-Z]+=", word))
        if words[:1] == ["rewardsmith"]:
            yield words[1:]


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """What `make demo` leaves, but from a scripted model."""
    folder = tmp_path_factory.mktemp("demo")
    with ScriptedGenerator().in_use():
        rewardsmith.build(sample_recipe(folder / "their/sources"), folder / "releases")
    return folder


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
    Path("pools.jsonl").write_text(blocks("evaluation", "json")[1])
    Path("ppo.csv").write_text("model,mean\na,60\nb,55\nmine,40\n")


def fill_in(sheet):
    book = openpyxl.load_workbook(sheet)
    page = book.worksheets[0]
    page.cell(2, [cell.value for cell in page[1]].index("right") + 1, "A")
    book.save(sheet)


@pytest.mark.usefixtures("desk", "model", "hub")
@pytest.mark.parametrize("page", RUN_HERE)
def test_a_pages_commands_and_programs_run(page, cli, server):
    world = skill_world.World(effect=3)

    def play(seen):
        role = getattr(world, seen.body["model"])
        return role(seen.prompt, seen.body["seed"]) if page == "skills" else "[[A]]"

    server.script = play
    if page == "recipes":
        shutil.rmtree("releases")
    if page == "subsets":
        shutil.copytree("their/sources", "mybench")
    for words in commands(page, {"SERVER": server.url}):
        if words[:2] == ["review", "import"]:
            fill_in(words[2])
        done = cli(*words)
        assert done.status == 0, f"{shlex.join(words)}\n{done.out}{done.err}"
    for program in blocks(page, "python"):
        exec(program, {"rewardsmith": rewardsmith, "load_dataset": datasets.load_dataset})


def test_the_verifiers_examples_give_what_they_say():
    lines = [line for block in blocks("verifiers", "python") for line in block.splitlines()]
    examples = [found for line in lines if (found := re.match(r"(check_.*)  # (\w+)", line))]
    names = {}
    exec("from rewardsmith import check_answer, check_instruction", names)

    assert examples
    assert [str(eval(one[1], names)) for one in examples] == [one[2] for one in examples]


@pytest.mark.parametrize("page", [name for name in PAGES if blocks(name, "yaml")])
def test_a_pages_recipe_keys_are_valid(page):
    for block in blocks(page, "yaml"):
        given = yaml.safe_load(block.replace("${LOCAL_SERVER}", "http://localhost/v1"))
        if "rubrics" in given:
            given = {"subsets": {"Safety": given | {"prompts": 1}}}
        whole = yaml.safe_load(blocks("recipes", "yaml")[0]) | {"judges": ["hf:a/judge"]}

        assert Recipe.model_validate(whole | given)


def test_the_recipe_page_lists_the_schemas_keys_and_no_others():
    tables = re.findall(r"^\| Key \|.*?\n\n", TEXTS["recipes"], re.DOTALL | re.MULTILINE)
    listed = [set(re.findall(r"`(\w+)", " ".join(re.findall(r"\n\|(.*?)\|", t)))) for t in tables]
    curation = Recipe.model_fields["curation"].annotation

    assert listed == [set(Recipe.model_fields), set(curation.model_fields) - {"domain"}]


def test_every_recipe_key_and_option_is_in_the_manual():
    manual = " ".join(TEXTS.values())
    inline = re.findall(r"`([^`]+)`", " ".join(map(prose, PAGES)))
    examples = [block for page in PAGES for block in blocks(page, "yaml")]
    code = set(re.findall(r"\w+", " ".join([*inline, *examples])))
    keys = {key.rpartition(".")[2] for key in test_surface.keys(Recipe, "", set())}
    flags = {one.split()[-1] for one in test_surface.options(typer.main.get_command(app))}

    assert {key for key in keys if key.islower()} - code == set()
    assert {f for f in flags if f[0] == "-"} - set(re.findall(r"--[\w-]+", manual)) == set()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_one_place(page):
    for target, anchor in re.findall(r"\]\((?!http)([^#)]*)#?([^)]*)\)", prose(page)):
        path = PAGES[page].parent / target if target else PAGES[page]
        assert path.exists(), target
        assert not anchor or anchors(path.stem).count(anchor) == 1, f"{target}#{anchor}"
