"""GML, by Himsolt's grammar: keys with numbers, quoted text or bracketed lists of further keys."""

import re
from html import unescape
from typing import Any

from netstore.core.errors import InputError
from netstore.formats import limits
from netstore.formats.codecs import graphs
from netstore.formats.documents import collector_paused
from netstore.formats.files import File, naming_errors
from netstore.formats.options import Options
from netstore.networks import Network

Items = list[tuple[str, Any]]

_TOKEN = re.compile(r'"[^"]*"|#[^\n]*|[\[\]]|[^\s\[\]]+')
#: Only a reference that ends in a semicolon is one, so that R&D stays as it is.
_REFERENCE = re.compile(r"&#?\w+;")


def unescaped(text: str) -> str:
    """Text with its character references, such as `&#233;` and `&amp;`, as characters."""
    return _REFERENCE.sub(lambda match: unescape(match[0]), text) if "&" in text else text


@collector_paused()
def read_gml(file: File, options: Options) -> Network:
    """Read a graph. Labels name its vertices if they are all different."""
    with naming_errors(file.name, "GML", ValueError, TypeError):
        found = [value for key, value in _parse(file.utf8.decode()) if key == "graph"]
        items = graphs.chosen([(str(dict(g).get("label", "")), g) for g in found], file.name, options)
        settings = {key: value for key, value in items if key not in ("node", "edge")}
        directed = settings.pop("directed", 0) in (1, "1")
        nodes, edges = {}, []
        for key, value in items:
            record = _record(value) if key in ("node", "edge") else {}
            if key == "node":
                if (id_ := record.pop("id", None)) is None or id_ in nodes:
                    raise ValueError("a node has no id" if id_ is None else f"two nodes have the id {id_!r}")
                nodes[id_] = record
            elif key == "edge":
                ends = record.pop("source", None), record.pop("target", None)
                if settings.get("multigraph"):
                    record.pop("key", None)  # NetworkX's number among parallel edges.
                edges.append((*ends, record, record.pop("directed", directed) in (1, "1")))
        if strays := [end for edge in edges for end in edge[:2] if end not in nodes]:
            raise InputError(f"An edge of {file.name} ends at {strays[0]!r}, which is no node's id.")
    unread = (f"graph's {key}" for key in settings if key != "multigraph")
    log = graphs.labelled(graphs.mixed_edges(nodes, edges, directed), "label", "name")
    return graphs.graph_or_log(log, file.name, options, unread=unread)


def _parse(text: str) -> Items:
    """The keys and values of a document. A bracketed list is a value with keys of its own."""
    stack: list[Items] = [[]]
    key = None
    for token in _TOKEN.findall(text):
        if token[0] == "#":
            continue
        if key is None and token == "]" and len(stack) > 1:
            stack.pop()
        elif key is None:
            if not (token[0].isalpha() or token[0] == "_"):
                raise ValueError(f"{token[:40]!r} stands where a key should")
            key = token
        else:
            stack[-1].append((key, value := _value(token)))
            key = None
            if token == "[":
                stack.append(value)
                if len(stack) > limits.JSON_DEPTH:
                    raise ValueError(f"its lists are nested past the limit of {limits.JSON_DEPTH}")
    if key or len(stack) > 1:
        raise ValueError("it ends within a list")
    return stack[0]


def _value(token: str) -> Any:
    """The number or text that follows a key, or an empty list for an opening bracket."""
    if token == "[":
        return []
    if token[0] == '"':
        return unescaped(token[1:-1])
    if token.lstrip("+-").isdecimal():
        return int(token)
    try:
        return None if token.lower() == "nan" else float(token)  # igraph writes NaN where there is no value.
    except ValueError:
        if token == "]":
            raise ValueError("a key has no value") from None
        return token


def _record(items: Items) -> dict[str, Any]:
    """A list's values by key. A key that is repeated has a list of them."""
    values: dict[str, list[Any]] = {}
    for key, value in items:
        values.setdefault(key, []).append(_record(value) if isinstance(value, list) else value)
    return {key: found[0] if len(found) == 1 else found for key, found in values.items()}
