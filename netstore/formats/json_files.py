"""What a JSON file holds: rows, HIF, XGI's JSON, a node-link graph or RIPE Atlas results."""

import re
from typing import Any

from netstore.core.errors import InputError
from netstore.formats import documents, graphs, hif, traces
from netstore.formats.files import File, blaming
from netstore.formats.layout import names_roles
from netstore.formats.options import Options
from netstore.formats.rows import Restored
from netstore.formats.table import Table
from netstore.networks import Network

_HIF_KEYS = {"incidences", "network-type"}


@documents.collector_paused()
def read_json(file: File, options: Options) -> Network | Table | Restored:
    """Choose a reader by the document's keys."""
    start, told = file.utf8[: 2**16].lstrip(), options.format in ("hif", "xgi")
    if not told and b'"result"' in start and re.search(rb'"(msm_id|prb_id|hop)"', start):
        return traces.read_atlas(file, options)
    if not told and (not start.startswith(b"{") or documents.is_json_lines(file)):
        return documents.json_table(file)
    documents.check_depth(file)
    document = documents.parse_json(file.utf8, file.name)
    keys = document.keys() if isinstance(document, dict) else set()
    if options.format == "xgi" or "edge-dict" in keys:
        return hif.from_xgi_json(document, file.name, options)
    if told or ".hif" in file.name.lower() or keys & _HIF_KEYS or not keys:
        return hif.from_hif(document, file.name, options)
    if "nodes" in keys and keys & {"links", "edges"}:
        return _node_link(document, file.name, options)
    return documents.records_table(_records(document, options), file.name)


def _records(document: dict[str, Any], options: Options) -> list[Any]:
    """The rows in an object: under one key as web services send them, by column as pandas does, or itself."""
    values = document.values()
    if not names_roles(list(document), options):
        lists = [
            value for value in values if isinstance(value, list) and value and isinstance(value[0], dict)
        ]
        return lists[0] if len(lists) == 1 else [document]
    if not all(isinstance(column, dict) for column in values):
        return [document]
    by_row: dict[str, dict[str, Any]] = {}
    for name, column in document.items():
        for row, cell in column.items():
            by_row.setdefault(row, {})[name] = cell
    return list(by_row.values())


def _node_link(document: dict[str, Any], name: str, options: Options) -> Network:
    """The JSON of NetworkX's `node_link_data` and of D3."""
    try:
        with blaming(name, "a node-link graph", TypeError, AttributeError, ValueError):
            nodes = {node.pop("id", index): node for index, node in enumerate(document["nodes"])}
            links = document["links" if "links" in document else "edges"]
            found = [(link.pop("source"), link.pop("target"), link) for link in links]
            edges = graphs.edges_of(nodes, found, bool(document.get("directed")))
    except KeyError as error:
        raise InputError(f"{name} has no 'incidences', as HIF would, and an edge has no {error}.") from None
    return graphs.graph_or_log(edges, name, options)
