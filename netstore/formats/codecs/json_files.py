"""What a JSON file holds: rows, HIF, XGI's JSON, a node-link graph or RIPE Atlas results."""

import re
from typing import Any

from netstore.core.errors import InputError
from netstore.formats import documents
from netstore.formats.codecs import graphs, hif, hif_schema, traces
from netstore.formats.documents import text_of
from netstore.formats.files import File, naming_errors
from netstore.formats.options import Options
from netstore.formats.tables.layout import names_roles
from netstore.formats.tables.table import Table
from netstore.networks import Network

_HIF_KEYS = {"incidences", "network-type"}


@documents.collector_paused()
def read_json(file: File, options: Options) -> Network | Table:
    """Choose a reader by the document's keys."""
    start, named = file.utf8[: 2**16].lstrip(), options.format in ("hif", "xgi")
    if not named and b'"result"' in start and re.search(rb'"(msm_id|prb_id|hop)"', start):
        return traces.read_atlas(file, options)
    if not named and (not start.startswith(b"{") or documents.is_json_lines(file)):
        return documents.json_table(file)
    documents.check_depth(file)
    if b'"incidences"' in file.utf8 and options.format != "xgi":
        document = documents.parse_in_parts(file, hif_schema.record_lists()) or {}
        if "incidences" in document and "edge-dict" not in document:
            return hif.from_hif(document, file.name, options)
    document = documents.parse_json(file.utf8, file.name)
    keys = document.keys() if isinstance(document, dict) else set()
    if options.format == "xgi" or "edge-dict" in keys:
        return hif.from_xgi_json(document, file.name, options)
    if named or ".hif" in file.name.lower() or keys & _HIF_KEYS or not keys:
        return hif.from_hif(document, file.name, options)
    for graph in (document, document.get("elements"), document.get("graph")):
        if isinstance(graph, dict) and "nodes" in graph and graph.keys() & {"links", "edges"}:
            return _node_link(graph, file.name, options)
    return documents.records_table(_records(document, options), file.name)


def _records(document: dict[str, Any], options: Options) -> list[Any]:
    """The rows in an object: under one key as web services send them, by column as pandas does, or itself."""
    values = document.values()
    if not names_roles(list(document), options):
        lists = [each for each in values if isinstance(each, list) and each and isinstance(each[0], dict)]
        return lists[0] if len(lists) == 1 else [document]
    if not all(isinstance(column, dict) for column in values):
        return [document]
    by_row: dict[str, dict[str, Any]] = {}
    for name, column in document.items():
        for row, cell in column.items():
            by_row.setdefault(row, {})[name] = cell
    return list(by_row.values())


def _node_link(document: dict[str, Any], name: str, options: Options) -> Network:
    """The node-link JSON of NetworkX, D3, Gephi, Graphology, Cytoscape, vis.js and the JSON Graph Format."""
    with naming_errors(name, "a node-link graph", TypeError, AttributeError, ValueError, KeyError):
        listed = document["nodes"]
        listed = [{"id": key, **node} for key, node in listed.items()] if isinstance(listed, dict) else listed
        nodes = [_flattened(node if isinstance(node, dict) else {"id": node}) for node in listed]
        links = list(map(_flattened, document["links" if "links" in document else "edges"]))
        keys = ("from", "to") if links and "source" not in links[0] else ("source", "target")
        if not all(keys[0] in link and keys[1] in link for link in links):
            fault = "has no 'incidences', as HIF would, and an edge has no source or target"
            raise InputError(f"{name} {fault}.")
        ends = [link.pop(key) for link in links for key in keys]
        names, ends = _node_names(nodes, ends, name)
        stated = document.get("options", {}).get("type", "undirected") != "undirected"
        directed = document.get("directed", stated) in (True, "true", "1")
        arrows = [link.pop("directed", directed) and not link.pop("undirected", False) for link in links]
        found = list(zip(ends[::2], ends[1::2], links, map(bool, arrows), strict=True))
        edges = graphs.mixed_edges(dict(zip(names, nodes, strict=True)), found, directed)
    known = ("nodes", "links", "edges", "directed", "multigraph", "options")
    unread = (f"graph's {key}" for key, value in document.items() if value and key not in known)
    return graphs.graph_or_log(edges, name, options, unread=unread)


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    """A node or a link, with the values that some tools nest under one key beside its own."""
    for key in ("data", "attributes", "metadata"):
        if isinstance(record.get(key), dict):
            record = record.pop(key) | record
    return record


def _node_names(nodes: list[dict[str, Any]], ends: list[Any], name: str) -> tuple[list[str], list[str]]:
    """The nodes' names and those of the links' ends, which may give a node's id, its name or its place."""
    keys = [key for key in ("id", "key", "name", "label") if nodes and all(key in node for node in nodes)]
    columns = {key: [text_of(node[key]) for node in nodes] for key in keys}
    columns = {key: names for key, names in columns.items() if len(set(names)) == len(nodes)}
    if "id" in keys and "id" not in columns:
        raise InputError(f"Two nodes of {name} have the same id.")
    # After a layout, D3 has put the nodes themselves in the links.
    ends = [end[keys[0] if keys else "index"] if isinstance(end, dict) else end for end in ends]
    texts = list(map(text_of, ends))
    key = next((key for key, names in columns.items() if set(texts) <= set(names)), None)
    by_place = key is None and all(type(end) is int and 0 <= end < len(nodes) for end in ends)
    key = key or next((key for key in columns if not by_place or key in ("id", "key")), None)
    names = columns[key] if key else list(map(str, range(len(nodes))))
    if nodes and not by_place and (strays := set(texts) - set(names)):
        raise InputError(f"A link of {name} ends at {min(strays)!r}, which is not among its nodes.")
    for node in nodes:
        node.pop(key or "", None)
    return names, [names[end] for end in ends] if by_place else texts
