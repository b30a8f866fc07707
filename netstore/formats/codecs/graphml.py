"""GraphML, and what GEXF shares with it. Each edge is one row, in the file's own order.

The documents are walked here, not by NetworkX, which would lose the order of the edges and of their ends.
"""

import json
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from netstore.core.errors import InputError
from netstore.formats import manifest, rows
from netstore.formats.codecs import graphs
from netstore.formats.codecs.graphs import Edge
from netstore.formats.documents import collector_paused, frame_of, parse_xml
from netstore.formats.files import POLARS_ERRORS, File, naming_errors
from netstore.formats.options import Options
from netstore.networks import Network

#: An attribute's name, how to read its text, and its default.
Key = tuple[str, Callable[[str], Any], str | None]


def _is_true(text: str) -> bool:
    return text.strip().lower() in ("true", "1")


def _whole(text: str) -> int | float:
    return int(text) if text.strip().lstrip("+-").isdecimal() else float(text)


_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("int", "integer", "long", "short", "byte", "biginteger"), _whole),
    **dict.fromkeys(("float", "double", "bigdecimal"), float),
    "boolean": _is_true,
}


def declared(element: Element, name: str, kind: str, space: str) -> Key:
    """The attribute that an element declares, given which of its XML attributes hold the name and type."""
    label = element.get(name) or element.get("id", "")
    return label, _READERS.get(element.get(kind, "").lower(), str), element.findtext(f"{space}default")


def typed_record(keys: dict[str, Key], texts: dict[Any, str]) -> dict[str, Any]:
    """Values by name. A blank or Gephi's `null` is no number, and a key that was not declared holds text."""
    found = ((name, read, texts.get(key, default)) for key, (name, read, default) in keys.items())
    record = {
        name: read(text)
        for name, read, text in found
        if text is not None and (read is str or text.strip() not in ("", "null", "NA"))
    }
    return record | {key: text for key, text in texts.items() if key not in keys}


def graph_element(file: File, tag: str, options: Options) -> tuple[Element, Element, str]:
    """A document's root, its graph and its namespace."""
    root = parse_xml(file)
    space = root.tag.removesuffix(tag)
    if not (found := root.findall(f"{space}graph") if root.tag.endswith(tag) else []):
        raise InputError(f"{file.name} has no <graph> within <{tag}>.")
    return root, graphs.chosen([(graph.get("id", ""), graph) for graph in found], file.name, options), space


@collector_paused()
def read_graphml(file: File, options: Options) -> Network | rows.Restored:
    """GraphML. Nested graphs are flattened."""
    root, graph, space = graph_element(file, "graphml", options)
    if graph.find(f".//{space}hyperedge") is not None:
        raise InputError(f"{file.name} has <hyperedge> elements, which are not read. Save it as HIF.")
    keys = {
        owner: {
            key.get("id", ""): declared(key, "attr.name", "attr.type", space)
            for key in root.findall(f"{space}key")
            if key.get("for", "all") in (owner, "all")
        }
        for owner in ("graph", "node", "edge")
    }

    def record(element: Element, owner: str) -> dict[str, Any]:
        texts = {
            data.get("key"): data.text or ""
            for data in element
            if data.tag == f"{space}data" and not len(data)
        }
        drawn = (
            element.iterfind("./*/*/{*}NodeLabel") if owner == "node" and len(texts) < len(element) else ()
        )
        labels = [("label", label.text) for label in drawn if label.text]  # As yEd writes them.
        return dict(labels) | typed_record(keys[owner], texts)

    default = "true" if graph.get("edgedefault") == "directed" else "false"
    with naming_errors(file.name, "GraphML", ValueError):
        nodes = {node.get("id"): record(node, "node") for node in graph.iter(f"{space}node")}
        found = [
            (
                (edge.get("source"), edge.get("target"), record(edge, "edge")),
                _is_true(edge.get("directed", default)),
            )
            for edge in graph.iter(f"{space}edge")
        ]
        settings = record(graph, "graph")
    embedded = settings.pop(manifest.KEY, None)
    if own := own_network(file, embedded, nodes, found, options):
        return own
    edges = graphs.mixed_edges(nodes, found, directed=default == "true")
    if edges.vertices.names.str.contains(r"^n[0-9]+$").all():  # As igraph numbers them.
        edges = graphs.labelled(edges, "name")
    unread = [f"graph's {name}" for name in settings]
    unread += ["drawing setting" for data in graph.iter(f"{space}data") if len(data)]
    return graphs.graph_or_log(edges, file.name, options, unread=unread)


def own_network(
    file: File, text: Any, nodes: dict[Any, Any], found: Sequence[tuple[Edge, bool]], options: Options
) -> rows.Restored | None:
    """The network that netstore wrote, or None if `text` is no manifest of these edges."""
    if options.columns or not str(text).startswith(f'{{"{manifest.KEY}"'):
        return None
    with naming_errors(file.name, "netstore wrote it", *manifest.DAMAGE, *POLARS_ERRORS):
        record = json.loads(text)
        sources, targets = (graphs.names_of(edge[end] for edge, _ in found) for end in (0, 1))
        if record["checksum"] != rows.pairs_checksum(sources, targets):
            return None
        edges = [{**values, "source": source, "target": target} for (source, target, values), _ in found]
        vertices = [{**values, "vertex": name} for name, values in nodes.items()]
        return rows.restore_records(frame_of(edges), frame_of(vertices), record, file.name)
