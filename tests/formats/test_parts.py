"""Large files are read a part at a time, and where the parts are cut makes no difference."""

import json

import pytest

import netstore
from netstore.core.errors import InputError
from netstore.formats import documents
from netstore.formats.codecs import hif
from netstore.formats.options import Options
from netstore.formats.tables import members
from tests.formats.samples import HIF

AWKWARD = {
    "incidences": [
        {"edge": 1, "node": 'a"}, {"b'},
        {"edge": 1, "node": "\U0001f600", "attrs": {"rows": [{"x": 1}, {"x": 2}]}},
        {"edge": 2, "node": "}, {", "weight": 2},
        {"edge": 2, "node": 7, "attrs": {"weight": 3, "late": None}},
    ],
    "nodes": [],
    "edges": [{"edge": 3, "attrs": {"only": None}}, {"edge": 2, "attrs": {"k": 1}}, {"edge": 1}],
    "metadata": {"edges": [{}, {}]},
}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(documents, "_PART_LENGTH", 1)
    monkeypatch.setattr(members, "_PART_ROWS", 2)


@pytest.mark.parametrize("text", [HIF, json.dumps(AWKWARD), json.dumps(AWKWARD, indent=1)])
def test_hif_in_parts_is_the_whole_document(tmp_path, text):
    (tmp_path / "x.json").write_text(text)
    found, whole = netstore.read(tmp_path / "x.json"), hif.from_hif(json.loads(text), "x", Options())
    assert found == whole
    assert found.provenance.details["empty_edges"] == whole.provenance.details["empty_edges"]


def test_a_fault_in_a_later_part_of_hif_is_placed(read):
    records = '{"incidences": [{"edge": 1, "node": 1}, {"edge": 1, "node": 2},\n{"edge": 1%s}]}'
    with pytest.raises(InputError, match="entry 3 of 'incidences' has no 'node'"):
        read(records % "", "x.hif")
    with pytest.raises(InputError, match=r"Line 2 of .* is not JSON"):
        read(records % ",", "x.hif")


def test_members_are_numbered_across_parts(read):
    text = "path\nc;a\nb\na;d;c\ne;b;\nd\n"
    paths = read(text, "x.csv")
    assert paths.vertices.names.to_list() == [*"cabde"]
    assert list(map("".join, paths.to_frame()["members"])) == ["ca", "b", "adc", "eb", "d"]
    with pytest.raises(InputError, match=r"Line 7 of .* has a blank member"):
        read(text + "a;;b\n", "x.csv")
