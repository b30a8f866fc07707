"""The manual's commands run, and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from netstore.models.catalogue import catalogue

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), ROOT / "examples/README.md"]

#: For each page that is run from top to bottom, words that its output must hold.
RUN = {
    "tutorials/email.md": [
        "not exchangeable",
        "best model is markov",
        "misses the data's",
        "reciprocity",
        "drift",
    ],
    "tutorials/flights.md": ["Horvitz-Thompson", "coverage", "best model is markov"],
    "tutorials/school.md": ["360 waves", "form_probability[1A, 1B]", "finished"],
    "guides/networks.md": [],
    "guides/reading.md": ["'user': 2"],
    "models.md": [],
    "architecture.md": ["5 vertices, 4 ties"],
    "hollywood.md": ["100,000 undirected hyperedges", "power law"],
}


@pytest.mark.parametrize("page", RUN)
def test_a_pages_commands_run(page, cli, store, tmp_path, monkeypatch, capsys):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(sh|python)\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    said = ""
    for language, code in blocks:
        if language == "python":
            exec(code, {})
            said += capsys.readouterr().out
        else:
            for line in re.split(r"^netstore ", code.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
                said += cli(*shlex.split(line))
    assert blocks and [words for words in RUN[page] if words not in said] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    links = [link for link in re.findall(r"\]\(([^)#]+)", prose) if "://" not in link]
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_table_of_models_is_current():
    table = (ROOT / "docs/models.md").read_text()
    rows = re.findall(
        r"^\| \[`([\w-]+)`\]\S+ \|[^|]*\| (\w+) \| (\w+) \| yes \| (\w*) ?\| (\w*) ?\|$", table, re.MULTILINE
    )
    assert sorted(rows) == sorted(catalogue().table.rows())
