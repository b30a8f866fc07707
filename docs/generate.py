"""The pages of the site that are generated: the reference, and copies of files from outside this folder."""

import importlib
import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import typer
from mkdocs.structure.files import File, Files

import dynamics
import netstore
from cli.app import app
from netstore.core.results import Estimate, Result
from netstore.models import MODELS, Model, model_class

ROOT = Path(__file__).parents[1]
#: Files that pages link to with `../`, which works in the repository.
OUTSIDE = [ROOT / "CHANGELOG.md", *ROOT.glob("examples/*.md"), *ROOT.glob("examples/*.py")]
OUTSIDE += ROOT.glob("examples/scenarios/*")


def python_page(title: str, objects: Iterable[Any]) -> str:
    """A page with the docstring of each object."""
    entries = [f"::: {each.__module__}.{each.__qualname__}\n{_inherited(each)}\n" for each in objects]
    return f"# {title}\n\n" + "".join(entries)


def _inherited(documented: Any) -> str:
    """The option that lists what a network inherits, and the options of a fit that a model inherits."""
    if documented in (netstore.Interactions, netstore.Graph, netstore.History):
        return "    options: {inherited_members: true}\n"
    if documented in map(model_class, MODELS) and documented.can("fit"):
        return "    options: {inherited_members: [estimate]}\n"
    return ""


def results(base: type = Result) -> Iterator[type]:
    """Every kind of result, each before its own subclasses."""
    for result in sorted(base.__subclasses__(), key=lambda each: each.__name__):
        yield from [result, *results(result)] if result.__module__.startswith("netstore") else ()


def commands(group: Any, words: str = "netstore") -> Iterator[tuple[str, Any]]:
    """Each command with the words that run it."""
    for name, command in group.commands.items():
        nested = hasattr(command, "commands")
        yield from commands(command, f"{words} {name}") if nested else [(f"{words} {name}", command)]


def command_page() -> str:
    """Each command's help. The panels of options that several commands share are listed once, at the end."""
    lines, shared = ["# Commands", "", "Every command also has `--help`.", ""], {}
    for words, command in commands(typer.main.get_command(app)):
        panels: dict[str | None, list[str]] = {}
        for option in (each for each in command.params if not each.hidden):
            names = ", ".join(f"`{name}`" for name in option.opts + option.secondary_opts)
            text = (option.help or "").replace("|", "\\|")
            panels.setdefault(option.rich_help_panel, []).append(f"| {names} | {text} |")
        about = re.sub(r"Example: (.*)", r"```sh\n\1\n```", inspect.cleandoc(command.help), flags=re.DOTALL)
        lines += [f"## {words}", "", about, "", "| Option | Meaning |", "|---|---|", *panels.pop(None), ""]
        links = [f"[{panel.lower()}](#{panel.lower().replace(' ', '-')})" for panel in panels if panel]
        lines += [f"It also takes the options for {', '.join(links)}.", ""] * bool(links)
        shared = panels | shared
    for panel, rows in shared.items():
        lines += [f"## {panel}", "", "| Option | Meaning |", "|---|---|", *rows, ""]
    return "\n".join(lines)


def on_files(files: Files, config: Any) -> Files:
    for package in (netstore, dynamics):
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            if not module.name.endswith("__main__"):
                importlib.import_module(module.name)
    pages = {
        "reference/commands.md": command_page(),
        "reference/python.md": python_page("Python", (getattr(netstore, name) for name in netstore.__all__)),
        "reference/results.md": python_page("Results", [Result, Estimate, *dict.fromkeys(results())]),
        "reference/models.md": python_page("Model classes", [Model, *map(model_class, MODELS)]),
        "reference/sessions.md": python_page("Sessions", (getattr(dynamics, n) for n in dynamics.__all__)),
    }
    pages |= {
        path.relative_to(ROOT).as_posix(): path.read_text().replace("](docs/", "](") for path in OUTSIDE
    }
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """On the site, the files from outside sit one folder lower than in the repository."""
    return re.sub(r"\]\(((?:\.\./)*)\.\./(examples/|CHANGELOG)", r"](\1\2", markdown)
