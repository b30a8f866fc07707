"""GraphML and GEXF files to a network. Each edge is one row, in the file's own order.

The documents are walked here, not by NetworkX, which would lose the order of the edges and of their ends.
"""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from netstore.core.errors import InputError
from netstore.formats import graphs, manifest, rows
from netstore.formats.documents import collector_paused, frame_of, parse_xml
from netstore.formats.files import POLARS_ERRORS, File, blaming
from netstore.formats.graphs import Edge
from netstore.formats.options import Options
from netstore.networks import Network

#: An attribute's name, how to read its text, and its default.
_Key = tuple[str, Callable[[str], Any], str | None]

_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
    "boolean": lambda text: text.strip().lower() in ("true", "1"),
}


def _key(element: Element, name: str, kind: str, space: str) -> _Key:
    label = element.get(name) or element.get("id", "")
    return label, _READERS.get(element.get(kind, ""), str), element.findtext(f"{space}default")


def _record(keys: dict[str, _Key], texts: dict[str | None, str]) -> dict[str, Any]:
    found = ((name, read, texts.get(key, default)) for key, (name, read, default) in keys.items())
    return {name: read(text) for name, read, text in found if text or (text == "" and read is str)}


def _root(file: File, tag: str) -> tuple[Element, Element, str]:
    root = parse_xml(file)
    space = root.tag.removesuffix(tag)
    found = root.findall(f"{space}graph") if root.tag.endswith(tag) else []
    if len(found) != 1:
        raise InputError(f"{file.name} must hold one <graph> within <{tag}>, and it holds {len(found)}.")
    return root, found[0], space


@collector_paused()
def read_graphml(file: File, options: Options) -> Network | rows.Restored:
    """GraphML. Nested graphs are flattened."""
    root, graph, space = _root(file, "graphml")
    if graph.find(f".//{space}hyperedge") is not None:
        raise InputError(f"{file.name} has <hyperedge> elements, which are not read. Save it as HIF.")
    keys = {
        owner: {
            key.get("id", ""): _key(key, "attr.name", "attr.type", space)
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
        return _record(keys[owner], texts)

    default = "true" if graph.get("edgedefault") == "directed" else "false"
    with blaming(file.name, "GraphML", ValueError):
        nodes = {node.get("id"): record(node, "node") for node in graph.iter(f"{space}node")}
        found = [
            (
                (edge.get("source"), edge.get("target"), record(edge, "edge")),
                edge.get("directed", default) == "true",
            )
            for edge in graph.iter(f"{space}edge")
        ]
        embedded = record(graph, "graph").get(manifest.KEY)
    if own := _own(file, embedded, nodes, found, options):
        return own
    edges = graphs.mixed_edges(nodes, found, directed=default == "true")
    if edges.vertices.names.str.contains(r"^n[0-9]+$").all():  # As igraph numbers them.
        edges = graphs.labelled(edges, "name")
    return graphs.graph_or_log(edges, file.name, options)


@collector_paused()
def read_gexf(file: File, options: Options) -> Network | rows.Restored:
    """GEXF. Edges that last an instant are a log, and edges that last longer are a history."""
    root, graph, space = _root(file, "gexf")
    keys: dict[str | None, dict[str, _Key]] = {"node": {}, "edge": {}}
    for group in graph.findall(f"{space}attributes"):
        declared = {key.get("id", ""): _key(key, "title", "type", space) for key in group}
        keys.setdefault(group.get("class"), {}).update(declared)

    def record(element: Element, owner: str) -> dict[str, Any]:
        values = element.iterfind(f"{space}attvalues/{space}attvalue")
        return _record(keys[owner], {value.get("for"): value.get("value", "") for value in values})

    default = graph.get("defaultedgetype", "undirected")
    node_elements, edge_elements = list(graph.iter(f"{space}node")), list(graph.iter(f"{space}edge"))
    with blaming(file.name, "GEXF", ValueError):
        nodes = {node.get("id"): record(node, "node") for node in node_elements}
        found = [
            (
                (edge.get("source"), edge.get("target"), record(edge, "edge")),
                edge.get("type", default) == "directed",
            )
            for edge in edge_elements
        ]
        if own := _own(file, root.findtext(f"{space}meta/{space}description"), nodes, found, options):
            return own
        for node in node_elements:
            nodes[node.get("id")].setdefault("label", node.get("label"))
        timed = [
            ((source, target, {**values, **drawn}), arrow)
            for ((source, target, values), arrow), edge in zip(found, edge_elements, strict=True)
            for drawn in _spells(edge, space)
        ]
    edges = graphs.mixed_edges(nodes, timed, directed=default == "directed")
    dynamic = bool({"start", "time"} & set(edges.attributes.columns))
    return graphs.graph_or_log(graphs.labelled(edges, "label"), file.name, options, multiple=dynamic)


def _spells(edge: Element, space: str) -> Iterator[dict[str, Any]]:
    weight = {"weight": float(edge.attrib["weight"])} if "weight" in edge.attrib else {}
    for spell in edge.findall(f"{space}spells/{space}spell") or [edge]:
        start, end = spell.get("start", spell.get("timestamp")), spell.get("end", spell.get("endopen"))
        if start is None:
            yield weight
        elif start == end or "timestamp" in spell.attrib:
            yield weight | {"time": start}
        else:
            yield weight | {"start": start, "end": end}


def _own(
    file: File, text: Any, nodes: dict[Any, Any], found: Sequence[tuple[Edge, bool]], options: Options
) -> rows.Restored | None:
    if options.columns or not str(text).startswith(f'{{"{manifest.KEY}"'):
        return None
    with blaming(file.name, "netstore wrote it", *manifest.DAMAGE, *POLARS_ERRORS):
        record = json.loads(text)
        sources, targets = (graphs.names_of(edge[end] for edge, _ in found) for end in (0, 1))
        if record["checksum"] != rows.pairs_checksum(sources, targets):
            return None
        edges = [{**values, "source": source, "target": target} for (source, target, values), _ in found]
        vertices = [{**values, "vertex": name} for name, values in nodes.items()]
        return rows.restore_records(frame_of(edges), frame_of(vertices), record, file.name)
