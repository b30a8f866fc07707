"""Every example in the manual and in `--help` runs, and every link leads somewhere."""

import inspect
import re
import shlex
from pathlib import Path

import pytest
import typer

import dynamics
import netstore
from cli.app import app
from docs.draw import blocks, pictures
from docs.generate import commands
from netstore.models import MODELS, model_class
from netstore.models.catalogue import catalogue

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]
COMMANDS = dict(commands(typer.main.get_command(app)))

#: Words that the output of a page must hold. A block marked `console` is not run.
EXPECTED = {
    "tutorials/trust.md": ["'t700' (5)", "likeliest next new tie", "mean reciprocal rank"],
    "tutorials/marketplace.md": ["new items for each of", "for popularity"],
    "tutorials/routes.md": ["Horvitz-Thompson", "coverage", "best model is markov"],
    "tutorials/what-if.md": ["'ward-halved' (seed 1) finished", "role_assortativity", "median pair gap"],
    "guides/sessions.md": ["360 waves", "finished"],
    "architecture.md": ["5 vertices, 4 ties"],
    "models/relational.md": ["100,000 undirected hyperedges", "power law", "a memory of 1 member"],
}


def quoted_output(page):
    """The lines that the README or a tutorial shows as output."""
    quoted = re.findall(r"^```text\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    shown = page == ROOT / "README.md" or page.parent.name == "tutorials"
    return [line.strip() for line in "".join(quoted).splitlines()] if shown else []


@pytest.fixture
def run(cli, store, tmp_path, monkeypatch):
    """Run commands from a folder that holds `examples`. The networks that they store are dropped after."""
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    before = {summary.name for summary in store.list()}

    def each_command(text):
        first, *lines = re.split(r"^netstore ", text.replace("\\\n", ""), flags=re.MULTILINE)
        assert not first.strip()
        return "".join(cli(*shlex.split(line, comments=True)) for line in lines)

    yield each_command
    for name in {summary.name for summary in store.list()} - before:
        store.drop(name)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: str(page.relative_to(ROOT)))
def test_a_pages_examples_run(page, run, capsys):
    said, names = "", {}
    for language, code in blocks(page):
        if language == "python":
            exec(code, names)
            said += capsys.readouterr().out
        else:
            said += run(code)
    expected = EXPECTED.get(page.relative_to(ROOT).as_posix().removeprefix("docs/"), [])
    assert [words for words in expected + quoted_output(page) if words not in said] == []
    drawn = pictures(page) if page.parent.name == "tutorials" else []
    assert [name for name in drawn if not Path(name).exists()] == []


def test_every_picture_and_example_file_is_used():
    shown = {name for page in PAGES for name in pictures(page)}
    assert {file.name for file in ROOT.glob("docs/pictures/*")} == shown
    words = "".join(page.read_text() for page in PAGES[:-1]) + "".join(
        each.help for each in COMMANDS.values()
    )
    assert [file.name for file in ROOT.glob("examples/simulated-*") if file.name not in words] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = [link for link in re.findall(r"\]\(([^)#]+)", prose) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_table_of_models_is_current():
    table = (ROOT / "docs/models/index.md").read_text()
    rows = re.findall(
        r"^\| \[`([\w-]+)`\]\S+ \|[^|]*\| (\w+) \| (\w+) \| yes \| (\w*) ?\| (\w*) ?\|$", table, re.MULTILINE
    )
    assert sorted(rows) == sorted(catalogue().table.rows())


def test_every_public_function_and_model_has_an_example():
    public = [getattr(package, name) for package in (netstore, dynamics) for name in package.__all__]
    public = [each for each in public if not (isinstance(each, type) and issubclass(each, Exception))]
    assert [each.__name__ for each in [*public, *map(model_class, MODELS)] if ">>>" not in each.__doc__] == []


def test_every_public_function_documents_its_arguments_and_result():
    """A method counts as public once it has a section; the others serve netstore's own packages."""
    public = [getattr(package, name) for package in (netstore, dynamics) for name in package.__all__]
    functions = list(filter(inspect.isfunction, public))
    for cls in filter(inspect.isclass, public):
        methods = (each for name, each in inspect.getmembers(cls, inspect.isroutine) if name[0] != "_")
        functions += [each for each in methods if re.search(r"\n *(Args|Examples):", each.__doc__ or "")]
    gaps = []
    for function in (each for each in functions if each.__module__.startswith(("netstore", "dynamics"))):
        signature = inspect.signature(function)
        wanted = [rf"\b{name}\b" for name in signature.parameters if name != "self"] + [">>>"]
        wanted += [] if signature.return_annotation in (None, "None") else ["(Returns|Yields):"]
        gaps += [(function.__qualname__, each) for each in wanted if not re.search(each, function.__doc__)]
    assert gaps == []


def test_every_command_has_an_example_and_those_on_example_files_run(run):
    examples = {
        words: inspect.cleandoc(each.help).partition("Example: ")[2] for words, each in COMMANDS.items()
    }
    assert [words for words, example in examples.items() if words not in example] == []
    for words, example in examples.items():
        # Following a feed does not end, and the tests' own server must keep running.
        if "examples/" in example and not words.startswith(("netstore stream follow", "netstore server")):
            assert run(example)


def test_help_shows_no_type_beside_a_switch(cli):
    assert "<bool>" not in cli("--help") + cli("fit", "--help") + cli("server", "--help")
