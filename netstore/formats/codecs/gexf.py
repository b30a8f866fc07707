"""GEXF 1.1 to 1.3. Edges that last an instant are a log, and edges that last longer are a history."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

from netstore.core.errors import InputError
from netstore.formats.codecs import graphs
from netstore.formats.codecs.graphml import Key, declared, ends_of, graph_element, own_network, typed_record
from netstore.formats.documents import collector_paused
from netstore.formats.files import File, naming_errors
from netstore.formats.options import Options
from netstore.networks import Network
from netstore.networks.times import parse_time, time_zone

#: A start and an end, which are equal for an instant. None is an open end.
Interval = tuple[Any, Any]

_TIMES = {"timestamp", "timestamps", "intervals", "start", "startopen", "end", "endopen"}


@collector_paused()
def read_gexf(file: File, options: Options) -> Network:
    """Read a graph with its times. An attribute that changes has its value at each time or in each spell."""
    root, graph, space = graph_element(file, "gexf", options)
    reader, default = _Reader(graph, space, options), graph.get("defaultedgetype", "undirected")
    node_elements, edge_elements = list(graph.iter(f"{space}node")), list(graph.iter(f"{space}edge"))
    with naming_errors(file.name, "GEXF", ValueError, TypeError):
        nodes = {node.get("id"): reader.record(node, "node") for node in node_elements}
        found = [
            (*ends_of(edge), reader.record(edge, "edge"), edge.get("type", default) == "directed")
            for edge in edge_elements
        ]
        if own := own_network(file, root.findtext(f"{space}meta/{space}description"), nodes, found, options):
            return own
        for node in node_elements:
            nodes[node.get("id")].setdefault("label", node.get("label"))
            nodes[node.get("id")] |= {"parent": node.get("pid")} if "pid" in node.attrib else {}
        spells = [
            (source, target, values, arrow, when)
            for (source, target, record, arrow), edge in zip(found, edge_elements, strict=True)
            for when, values in reader.spells(edge, record)
        ]
        unread = [name for node in node_elements for name in reader.unread(node)]
        times = {when for *_, when in spells}
        instants = sorted(start for start, end in times if start is not None and start == end)
    unread += ["drawing setting" for element in graph.iter() if "viz}" in element.tag]
    lasting = bool(times - {(time, time) for time in (None, *instants)})

    def stamps(start: Any, end: Any) -> list[dict[str, Any]]:
        """The attributes that give a time or an interval, for each row that it becomes."""
        if lasting:
            return [{"start": start, "end": end}]
        if (None, None) not in times:
            return [{"time": start}]
        # Among instants, an edge with no time is present at every one, which makes them waves.
        return [{"wave": time} for time in (instants if start is None else [start])] or [{}]

    edges = [(a, b, values | stamp, arrow) for a, b, values, arrow, when in spells for stamp in stamps(*when)]
    log = graphs.labelled(graphs.mixed_edges(nodes, edges, default == "directed"), "label")
    return graphs.graph_or_log(log, file.name, options, lasting or bool(instants), unread)


def _zone(name: str) -> tzinfo:
    """A time zone from its IANA name, or from an offset such as GMT+02."""
    try:
        return time_zone(name)
    except InputError:
        offset = re.sub(r"^(?:GMT|UTC)?([-+]\d\d)(?::?(\d\d))?$", lambda m: m[1] + (m[2] or "00"), name)
        with suppress(ValueError):
            return datetime.strptime(offset, "%z").tzinfo or UTC
        raise


class _Reader:
    """The attributes that a graph declares, and its way of giving times."""

    def __init__(self, graph: Element, space: str, options: Options) -> None:
        zone = graph.get("timezone") or options.timezone
        self.zone, self.space = _zone(zone) if zone else UTC, space
        self.keys: dict[str | None, dict[str, Key]] = {"node": {}, "edge": {}}
        for group in graph.findall(f"{space}attributes"):
            keys = self.keys.setdefault(group.get("class"), {})
            for key in group:  # A weight that changes is declared as an attribute with that id.
                title = "id" if key.get("id") == "weight" else "title"
                keys[key.get("id", "")] = declared(key, title, "type", space)
        self.slice = graph if graph.get("mode") == "slice" else None

    def values(self, element: Element) -> list[Element]:
        return element.findall(f"{self.space}attvalues/{self.space}attvalue") if len(element) else []

    def record(self, element: Element, owner: str, values: list[Element] | None = None) -> dict[str, Any]:
        values = self.values(element) if values is None else values
        return typed_record(self.keys[owner], {v.get("for", v.get("id")): v.get("value", "") for v in values})

    def time(self, text: str | None) -> Any:
        if text is None or text.strip().lstrip("+-").lower() in ("", "inf", "infinity"):
            return None
        if isinstance(time := parse_time(text), datetime):
            return time.replace(tzinfo=time.tzinfo or self.zone).astimezone(UTC)
        return time

    def intervals(self, element: Element) -> list[Interval]:
        """When an element exists, in any of GEXF's spellings. It is empty if the element does not say."""
        found: list[Interval] = []
        for name in ("spell", "slice") if len(element) else ():
            for spell in element.iterfind(f"{self.space}{name}s/{self.space}{name}"):
                found += self.intervals(spell)
        if found or _TIMES.isdisjoint(element.attrib):
            return found
        get = element.get
        listed = get("timestamps", get("timestamp", "")).replace("<empty>", "")
        stamps = map(self.time, re.findall(r"[^<>\[\],;\s]+", listed))
        pairs = re.findall(r"[\[(]([^,]*),([^\])]*)[\])]", get("intervals", ""))
        ends = [(get("start", get("startopen")), get("end", get("endopen")))]
        return [(time, time) for time in stamps] or [(self.time(a), self.time(b)) for a, b in pairs or ends]

    def spells(self, edge: Element, record: dict[str, Any]) -> Iterator[tuple[Interval, dict[str, Any]]]:
        """Each time or interval of an edge, with its attributes then. A change to them cuts an interval."""
        own: dict[str, Any] = {name: edge.get(name) for name in ("label", "kind") if edge.get(name)}
        if edge.get("weight", "").strip() not in ("", "null"):
            own["weight"] = float(edge.attrib["weight"])
        values = [(value, self.intervals(value)) for value in self.values(edge)]
        changes = list(dict.fromkeys(when for _, times in values for when in times))
        inherited = self.intervals(self.slice) if self.slice is not None else []
        moments = {time for when in changes for time in when if time is not None}
        present = self.intervals(edge) or inherited
        if not present and changes:  # The edge exists whenever one of its attributes has a value.
            between = pairwise([None, *sorted(moments), None])
            spans = [(a, b) for a, b in between if any(_covers(when, a, b) for when in changes)]
            present = changes if all(a == b for a, b in changes) else spans
        for start, end in present or [(None, None)]:
            cuts = sorted(t for t in moments if (start is None or start < t) and (end is None or t < end))
            for a, b in pairwise([start, *cuts, end]):
                now = [value for value, times in values if not times or any(_covers(w, a, b) for w in times)]
                yield (a, b), own | (self.record(edge, "edge", now) if changes else record)

    def unread(self, node: Element) -> list[str]:
        """What a network cannot hold of a node: vertices and their attributes do not change."""
        timed = filter(self.intervals, self.values(node))
        lost = ["time of a vertex attribute (the last value is kept)" for _ in timed]
        return ["vertex's lifetime", *lost] if self.intervals(node) else lost


def _covers(interval: Interval, start: Any, end: Any) -> bool:
    """Whether an interval holds all of the time from `start` to `end`."""
    first, last = interval
    begun = first is None or (start is not None and first <= start)
    return begun and (last is None or (end is not None and end <= last))
