"""What a JSON file holds: rows, HIF, XGI's JSON, a node-link graph or RIPE Atlas results."""

import re
from typing import Any

from netstore.errors import InputError
from netstore.formats import documents, graphs, hif, traces
from netstore.formats.files import File, blaming
from netstore.formats.layout import names_roles
from netstore.formats.options import Options
from netstore.formats.rows import Restored
from netstore.formats.table import Table
from netstore.networks import Network

_HIF_KEYS = {"incidences", "network-type"}


def read_json(file: File, options: Options) -> Network | Table | Restored:
    """Choose a reader by the document's keys."""
    start = file.utf8[: 2**16].lstrip()
    if (
        options.format in (None, "json", "jsonl")
        and re.search(rb'"(msm_id|prb_id|hop)"', start)
        and b'"result"' in start
    ):
        return traces.read_atlas(file, options)
    whole = start.startswith(b"{") and not documents.is_json_lines(file)
    if options.format not in ("hif", "xgi") and not whole:
        return documents.json_table(file)
    documents.check_depth(file)
    document = documents.parse_json(file.utf8, file.name)
    keys = document.keys() if isinstance(document, dict) else set()
    if options.format == "xgi" or "edge-dict" in keys:
        return hif.from_xgi_json(document, file.name, options)
    named_hif = options.format == "hif" or ".hif" in file.name.lower()
    if named_hif or keys & _HIF_KEYS or not keys:
        return hif.from_hif(document, file.name, options)
    if "nodes" in keys and keys & {"links", "edges"}:
        return _node_link(document, file.name, options)
    wrapped = [
        value
        for value in document.values()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    ]
    if len(wrapped) == 1 and not names_roles(
        list(keys), options
    ):  # Rows under one key, as web services send them.
        return documents.records_table(wrapped[0], file.name)
    if names_roles(list(keys), options) and all(isinstance(cells, dict) for cells in document.values()):
        by_row: dict[str, dict[str, Any]] = {}  # Column by column, as pandas writes by default.
        for name, cells in document.items():
            for row, cell in cells.items():
                by_row.setdefault(row, {})[name] = cell
        return documents.records_table(list(by_row.values()), file.name)
    return documents.records_table([document], file.name)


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
