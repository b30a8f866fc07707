"""GML and Pajek."""

import re

from netstore.core.errors import InputError
from netstore.formats import graphs, limits
from netstore.formats.files import File, blaming
from netstore.formats.graphs import Edge
from netstore.formats.options import Options
from netstore.networks import Network

_TOKEN = re.compile(r'"([^"]*)"|(\S+)')


def read_gml(file: File, options: Options) -> Network:
    """GML, by NetworkX. Many files repeat edges without declaring it, so every file is taken to."""
    import networkx as nx

    text = re.sub(r"(?m)(^|\s)graph\s*\[", r"\g<0> multigraph 1 ", file.utf8.decode(), count=1)
    faults = (nx.NetworkXError, ValueError, TypeError, AttributeError, LookupError, RecursionError)
    with blaming(file.name, "GML", *faults):
        graph = nx.parse_gml(text, label=None)
    edges = graphs.from_networkx(graph)
    return graphs.graph_or_log(graphs.labelled(edges, "label", "name"), file.name, options)


def read_pajek(file: File, options: Options) -> Network:
    """Pajek's vertices, arcs, edges, lists and matrix.

    NetworkX is not used here: it merges vertices that share a label, and reads no lists.
    """
    nodes: dict[int, dict[str, object]] = {}
    found: list[tuple[Edge, bool]] = []
    section, size, row = "", 0, 0
    for number, line in enumerate(file.utf8.decode().split("\n"), 1):
        words = [quoted or bare for quoted, bare in _TOKEN.findall(line)] if '"' in line else line.split()
        if not words or words[0].startswith("%"):
            continue
        try:
            if words[0].startswith("*"):
                section, row = words[0].lower(), 0
                if section in ("*partition", "*vector") or (section == "*vertices" and size):
                    break  # The rest of a project file is not the network.
                if section == "*vertices":
                    size = int(words[1])
                    limits.check_declared(size, file.name)
            elif section == "*vertices":
                nodes[_vertex(words[0], size)] = _described(words[1:])
            else:
                row += 1
                directed = not section.startswith("*edges")
                found += [(edge, directed) for edge in _ties(section, words, size, row)]
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"Line {number:,} of {file.name} is not Pajek: {line[:60]!r} ({error})."
            ) from None
    if not section:
        raise InputError(f"{file.name} has no *Vertices line, so it is not Pajek.")
    edges = graphs.mixed_edges({i: nodes.get(i, {}) for i in range(1, size + 1)}, found, directed=False)
    return graphs.graph_or_log(graphs.labelled(edges, "label"), file.name, options)


def _vertex(word: str, size: int) -> int:
    if not 1 <= int(word) <= size:
        raise ValueError(f"the vertices are numbered 1 to {size}")
    return int(word)


def _described(words: list[str]) -> dict[str, object]:
    record: dict[str, object] = {"label": words[0]} if words else {}
    for axis, word in zip("xyz", words[1:], strict=False):
        if not re.fullmatch(r"-?\d*\.?\d+", word):
            break
        record[axis] = float(word)
    return record


def _ties(section: str, words: list[str], size: int, row: int) -> list[Edge]:
    if section in ("*arcs", "*edges"):
        weighted = len(words) > 2 and words[2][:1] in "+-.0123456789"
        source, target = _vertex(words[0], size), _vertex(words[1], size)
        return [(source, target, {"weight": float(words[2])} if weighted else {})]
    if section in ("*arcslist", "*edgeslist"):
        return [(_vertex(words[0], size), _vertex(word, size), {}) for word in words[1:]]
    if section == "*matrix" and len(words) == size >= row:
        return [(row, i, {"weight": float(word)}) for i, word in enumerate(words, 1) if float(word)]
    raise ValueError(f"it does not fit the section {section or '*Vertices'}")
