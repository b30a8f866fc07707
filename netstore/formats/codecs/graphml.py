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
from netstore.formats.files import File, naming_errors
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
    record = {}
    for key, (name, read, default) in keys.items():
        text = texts.get(key, default)
        if text is not None and (read is str or text.strip() not in ("", "null", "NA")):
            record[name] = read(text)
    return record | {key: text for key, text in texts.items() if key not in keys}


def ends_of(edge: Element) -> tuple[str | None, str | None]:
    """The ids of an edge's source and target."""
    return edge.get("source"), edge.get("target")


def graph_element(file: File, tag: str, options: Options) -> tuple[Element, Element, str]:
    """A document's root, its graph and its namespace."""
    root = parse_xml(file)
    space = root.tag.removesuffix(tag)
    if not (found := root.findall(f"{space}graph") if root.tag.endswith(tag) else []):
        raise InputError(f"{file.name} has no <graph> within <{tag}>.")
    return root, graphs.chosen([(graph.get("id", ""), graph) for graph in found], file.name, options), space


@collector_paused()
def read_graphml(file: File, options: Options) -> Network:
    """GraphML. Nested graphs are flattened."""
    root, graph, space = graph_element(file, "graphml", options)
    if graph.find(f".//{space}hyperedge") is not None:
        raise InputError(f"{file.name} has <hyperedge> elements, which are not read. Save it as HIF.")
    keys: dict[str, dict[str, Key]] = {"graph": {}, "node": {}, "edge": {}}
    for key in root.findall(f"{space}key"):
        for owner in keys:
            if key.get("for", "all") in (owner, "all"):
                keys[owner][key.get("id", "")] = declared(key, "attr.name", "attr.type", space)

    def record(element: Element, owner: str) -> dict[str, Any]:
        plain = (data for data in element if data.tag == f"{space}data" and not len(data))
        texts = {data.get("key"): data.text or "" for data in plain}
        drawn = owner == "node" and len(texts) < len(element)  # yEd puts a label among its drawing settings.
        labels = element.iterfind("./*/*/{*}NodeLabel") if drawn else ()
        labelled = [("label", label.text) for label in labels if label.text]
        return dict(labelled) | typed_record(keys[owner], texts)

    default = "true" if graph.get("edgedefault") == "directed" else "false"
    with naming_errors(file.name, "GraphML", ValueError):
        nodes = {node.get("id"): record(node, "node") for node in graph.iter(f"{space}node")}
        found = [
            (*ends_of(edge), record(edge, "edge"), _is_true(edge.get("directed", default)))
            for edge in graph.iter(f"{space}edge")
        ]
        settings = record(graph, "graph")
    if own := own_network(file, settings.pop(manifest.KEY, None), nodes, found, options):
        return own
    edges = graphs.mixed_edges(nodes, found, directed=default == "true")
    if edges.vertices.names.str.contains(r"^n[0-9]+$").all():  # As igraph numbers them.
        edges = graphs.labelled(edges, "name")
    unread = [f"graph's {name}" for name in settings]
    unread += ["drawing setting" for data in graph.iter(f"{space}data") if len(data)]
    return graphs.graph_or_log(edges, file.name, options, unread=unread)


def own_network(
    file: File, text: Any, nodes: dict, found: Sequence[Edge], options: Options
) -> Network | None:
    """The network that netstore wrote, or None if `text` is no manifest of these edges."""
    if options.columns or not str(text).startswith(f'{{"{manifest.KEY}"'):
        return None
    with naming_errors(file.name, "netstore wrote it", *manifest.DAMAGE):
        record = json.loads(text)
        sources, targets = (graphs.names_of(edge[end] for edge in found) for end in (0, 1))
        if record["checksum"] != rows.pairs_checksum(sources, targets):
            return None
        edges = [{**values, "source": source, "target": target} for source, target, values, _ in found]
        vertices = [{**values, "vertex": name} for name, values in nodes.items()]
        return manifest.restore_document(frame_of(edges), frame_of(vertices), record, file.name)
