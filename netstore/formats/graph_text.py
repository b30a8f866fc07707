"""GML, Pajek and Matrix Market."""

import io
import re
from dataclasses import replace

from netstore.errors import InputError
from netstore.formats import graphs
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
    edges = graphs.edges_of(dict(graph.nodes(data=True)), list(graph.edges(data=True)), graph.is_directed())
    edges = replace(edges, vertices=graphs.labelled(edges.vertices, "label", "name"))
    return graphs.graph_or_log(edges, file.name, options)


def read_matrix_market(file: File, options: Options) -> Network:
    """Matrix Market, by SciPy. Vertices are named from 1, as the file numbers them."""
    from scipy import io as scipy_io

    data = file.utf8.lstrip()
    data += b"" if data.endswith(b"\n") else b"\n"
    data = b"%" + data if data.startswith(b"%Matrix") else data  # As the Network Repository writes it.
    with blaming(file.name, "Matrix Market", ValueError, OverflowError, RuntimeError, TypeError):
        rows, across, entries, _, _, symmetry = scipy_io.mminfo(io.BytesIO(data))
        graphs.check_declared(max(rows, across), file.name)
        if entries > 2 * len(data):
            raise InputError(f"{file.name} declares {entries:,} entries, and is too short to hold them.")
        matrix = scipy_io.mmread(io.BytesIO(data))
    return graphs.from_matrix(matrix, file.name, options, first=1, directed=symmetry != "symmetric")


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
                    graphs.check_declared(size, file.name)
            elif section == "*vertices":
                nodes[_vertex(words[0], size)] = _described(words[1:])
            else:
                row += 1
                found += [
                    (edge, not section.startswith("*edges")) for edge in _ties(section, words, size, row)
                ]
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            raise InputError(
                f"Line {number:,} of {file.name} is not Pajek: {line[:60]!r} ({error})."
            ) from None
    if not section:
        raise InputError(f"{file.name} has no *Vertices line, so it is not Pajek.")
    edges = graphs.edges_of({i: nodes.get(i, {}) for i in range(1, size + 1)}, *graphs.both_ways(found))
    return graphs.graph_or_log(
        replace(edges, vertices=graphs.labelled(edges.vertices, "label")), file.name, options
    )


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
        return [
            (
                _vertex(words[0], size),
                _vertex(words[1], size),
                {"weight": float(words[2])} if weighted else {},
            )
        ]
    if section in ("*arcslist", "*edgeslist"):
        return [(_vertex(words[0], size), _vertex(word, size), {}) for word in words[1:]]
    if section == "*matrix" and len(words) == size >= row:
        return [(row, i, {"weight": float(word)}) for i, word in enumerate(words, 1) if float(word)]
    raise ValueError(f"it does not fit the section {section or '*Vertices'}")
