"""The manual's links and commands, and the model cards."""

import ast
import doctest
import inspect
import re
import shlex
import textwrap

import pytest
from huggingface_hub import ModelCard

import roomread
from roomread.cli.arguments import parse
from roomread.io.bundled import import_file
from roomread.tasks.registry import all_tasks

from support.manual import commands_in
from support.paths import ROOT

CARDS = sorted(ROOT.glob("model_cards/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")), *CARDS]
SHOWING_NAMES = [
    *(page for page in PAGES if page.name != "CHANGELOG.md"),
    *sorted(ROOT.glob("dataset_scripts/*/README.md")),
    *sorted(ROOT.glob("metrics/*/README.md")),
    ROOT / "examples" / "own_loop.ipynb",
]


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.+)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_are_understood(page):
    text = page.read_text(encoding="utf-8")
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for words in (shlex.split(line, comments=True) for line in commands_in(page)):
        assert parse(words).command == words[0]


def test_every_baseline_has_a_card_in_the_hubs_format():
    cards = [ModelCard.load(path).data for path in CARDS]
    assert all(card.eval_results for card in cards)
    baselines = {f"baseline:{name}" for task in all_tasks().values() for name in task.baselines()}
    assert baselines <= {card.model_name for card in cards}


@pytest.mark.parametrize("card", sorted(ROOT.glob("dataset_scripts/*/README.md")), ids=lambda card: card.parent.name)
def test_a_dataset_card_has_a_citation(card):
    assert re.search(r"(?s)```bibtex\n@\w+\{.*title = .*author = .*year = ", card.read_text(encoding="utf-8"))


def test_packages_import_in_the_order_that_the_architecture_page_gives():
    order = re.findall(r"(?m)^\| `([a-z]+)` \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"))
    source = ROOT / "src" / "roomread"
    assert set(order) == {path.parent.name for path in source.glob("*/__init__.py")}
    for at, package in enumerate(order):
        for path in (source / package).rglob("*.py"):
            imported = re.findall(r"from roomread(?:\.| import )(\w+)", path.read_text(encoding="utf-8"))
            assert not set(imported) & set(order[at + 1 :]), path


PUBLIC = {
    name: thing
    for module in (roomread, roomread.tasks)
    for name in module.__all__
    if inspect.isfunction(thing := getattr(module, name))
}


@pytest.mark.parametrize("name", PUBLIC)
def test_a_public_function_explains_its_arguments_and_its_example_fits(name):
    text, signature = inspect.getdoc(PUBLIC[name]), inspect.signature(PUBLIC[name])
    arguments, example = text.split("Args:\n")[1].split("Example:\n")
    explained = {word for names in re.findall(r"(?m)^    (\w[\w, ]*):", arguments) for word in names.split(", ")}
    assert explained == set(signature.parameters)
    if ">>>" in example:
        test = doctest.DocTestParser().get_doctest(example, dict(PUBLIC), name, None, 0)
        assert not doctest.DocTestRunner().run(test).failed
        return
    calls = (node for node in ast.walk(ast.parse(textwrap.dedent(example))) if isinstance(node, ast.Call))
    call = next(each for each in calls if ast.unparse(each.func).endswith(name))
    signature.bind(*call.args, **{keyword.arg: None for keyword in call.keywords})


def test_the_reference_is_made_from_todays_docstrings():
    reference = import_file(ROOT / "scripts" / "reference.py")
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page(), "Run `make reference`."


@pytest.mark.parametrize("path", SHOWING_NAMES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_the_names_that_users_are_shown_are_public(path):
    modules = import_file(ROOT / "scripts" / "reference.py").MODULES
    public = {module.name for module in modules}
    public |= {f"{module.name}.{name}" for module in modules for name in module.public_names}
    text = path.read_text(encoding="utf-8")
    shown = set(re.findall(r"(?<![\w/-])roomread\.(?!json\b)[\w.]*\w", text))
    for module, names in re.findall(r"from (roomread[\w.]*) import ([\w, ]+)", text):
        shown |= {f"{module}.{name}" for name in names.split(", ")}
    assert shown - public == set()
