"""Pajek's networks and projects: arcs, edges, lists, matrices, relations, two modes and time sets."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import limits
from netstore.formats.codecs import graphs
from netstore.formats.codecs.gml import unescaped
from netstore.formats.codecs.graphs import Edge
from netstore.formats.files import File
from netstore.formats.options import Options
from netstore.networks import History, Network
from netstore.networks.times import MAX_PERIODS
from netstore.networks.vertices import MODE

#: The first and last time points of each stretch in which a vertex or a line is present.
TimeSet = list[tuple[float, float]]

_TOKEN = re.compile(r'"([^"]*)"|(\[[-\d*,\s]*\]|\S+)')
_TIME_SET = re.compile(r"\[[-\d*,\s]*\d[-\d*,\s]*\]")
_OBJECTS = ("*network", "*partition", "*vector", "*permutation", "*cluster", "*hierarchy")
_ALWAYS: TimeSet = [(-math.inf, math.inf)]


@dataclass
class _Object:
    """One network, partition, vector or other object of a project, with its numbered lines."""

    kind: str
    title: str
    lines: list[tuple[int, str]] = field(default_factory=list)


def read_pajek(file: File, options: Options) -> Network:
    """Read one network. The project's partitions and vectors of its size become vertex attributes."""
    objects = [_Object("*network", "")]
    for number, line in enumerate(map(str.strip, file.utf8.decode().split("\n")), 1):
        if line[:1] == "*" and (kind := line.split()[0].lower()) in _OBJECTS:
            objects.append(_Object(kind, line[len(kind) :].strip(' \t"')))
        elif line and line[0] != "%":
            objects[-1].lines.append((number, line))
    networks = [(each.title, each) for each in objects if each.kind == "*network" and each.lines]
    if not networks:
        raise InputError(f"{file.name} has no network with a *Vertices line.")
    reader = _Reader()
    for number, line in graphs.chosen(networks, file.name, options).lines:
        try:
            reader.read(line)
        except InputError:
            raise
        except (ValueError, IndexError) as error:
            place = f"Line {number:,} of {file.name}"
            raise InputError(f"{place} is not Pajek: {line[:60]!r} ({error}).") from None
    nodes = {number: reader.nodes.get(number, {}) for number in range(1, reader.size + 1)}
    for number, record in nodes.items() if reader.first_mode else ():
        record[MODE] = graphs.SIDES[number > reader.first_mode]
    for each in (each for each in objects if each.kind != "*network"):
        values = [word for _, line in each.lines if line[0] != "*" for word in line.split()]
        with suppress(ValueError):
            if each.kind in ("*partition", "*vector") and len(values) == reader.size:
                numbers = list(map(int if each.kind == "*partition" else float, values))
                for record, value in zip(nodes.values(), numbers, strict=True):
                    record[each.title or each.kind[1:]] = value
                continue
        reader.unread.append(f"{each.kind} {each.title}".strip())
    points = [end for times in reader.time_sets for span in times for end in span if math.isfinite(end)]
    lines = reader.spells(min(points), max(points)) if points else [edge for edge, _ in reader.lines]
    edges = graphs.labelled(graphs.mixed_edges(nodes, lines, reader.arcs), "label")
    multiple = bool(points) or len(reader.relations) > 1
    network = graphs.graph_or_log(edges, file.name, options, multiple, reader.unread)
    if isinstance(network, History) and max(points) - min(points) < MAX_PERIODS:
        waves = pl.int_range(int(min(points)), int(max(points)) + 1, eager=True)
        return replace(network, times=waves, continuous=False)
    return network


class _Reader:
    """The vertices and lines of one network, gathered line by line."""

    def __init__(self) -> None:
        self.section, self.size, self.first_mode, self.cell, self.arcs = "", 0, 0, 0, False
        self.nodes: dict[int, dict[str, Any]] = {}
        self.lines: list[tuple[Edge, TimeSet]] = []
        self.present: dict[int, TimeSet] = {}
        self.time_sets: list[TimeSet] = []
        self.relations: dict[str, str] = {}
        self.relation: dict[str, str] = {}
        self.unread: list[str] = []

    def read(self, line: str) -> None:
        """Take in one line: the start of a section, a vertex, or some edges."""
        plain = '"' not in line and "[" not in line
        words = line.split() if plain else [quoted or bare for quoted, bare in _TOKEN.findall(line)]
        if line[0] == "*":
            self._begin(words)
            return
        times = _ALWAYS
        for word in words[1:] if not plain else ():
            if _TIME_SET.fullmatch(word) and f'"{word}"' not in line:
                spans = (span.split("-") for span in word[1:-1].replace(" ", "").split(","))
                times = [(int(span[0]), math.inf if span[-1] == "*" else int(span[-1])) for span in spans]
                self.time_sets.append(times)
                words.remove(word)
                if self.section == "*vertices":
                    self.nodes[self._vertex(words[0])] = {"time_set": word}
        if self.section == "*vertices":
            self._describe(self._vertex(words[0]), words[1:], times)
            return
        relation = self.relation
        if words[0].endswith(":"):
            key = words.pop(0)[:-1]
            relation = {"relation": self.relations.setdefault(key, key)}
        directed = not (self.section.startswith("*edges") or (self.section == "*matrix" and self.first_mode))
        self.lines += [((a, b, record | relation, directed), times) for a, b, record in self._edges(words)]

    def _begin(self, words: list[str]) -> None:
        """Start a section, such as `*Vertices 10` or `*Arcs :2 "advice"`."""
        self.section, self.cell, self.relation = words[0].lower(), 0, {}
        self.arcs |= self.section.startswith("*arcs")
        if self.section == "*vertices":
            if self.size:
                raise ValueError("a second network must begin with *Network")
            self.size = int(words[1])
            self.first_mode = int(words[2]) if words[2:] and words[2].isdigit() else 0
            limits.check_declared(self.size, "The file")
        elif len(words) > 1 and words[1].startswith(":"):
            key, *title = words[2:] if words[1] == ":" else [words[1][1:], *words[2:]]
            self.relation = {"relation": self.relations.setdefault(key, " ".join(title) or key)}

    def _vertex(self, word: str) -> int:
        if not 1 <= int(word) <= self.size:
            raise ValueError(f"the vertices are numbered 1 to {self.size}")
        return int(word)

    def _describe(self, vertex: int, words: list[str], times: TimeSet) -> None:
        """Note a vertex's label, its coordinates and when it is present."""
        record = self.nodes.setdefault(vertex, {})
        self.present[vertex] = times
        if words:
            record["label"] = unescaped(words.pop(0))
        for axis in "xyz":
            if words and re.fullmatch(r"-?\d*\.?\d+([eE][-+]?\d+)?", words[0]):
                record[axis] = float(words.pop(0))
        self.unread += ["drawing settings of a vertex"] * bool(words)

    def _edges(self, words: list[str]) -> list[tuple[int, int, dict[str, Any]]]:
        """The two ends and the attributes of each edge that one line of the current section gives."""
        if self.section in ("*arcs", "*edges"):
            rest = words[2:]
            weighted = rest and rest[0][:1] in "+-.0123456789"
            record: dict[str, Any] = {"weight": float(rest.pop(0))} if weighted else {}
            if "l" in rest[:-1]:
                record["label"] = unescaped(rest[rest.index("l") + 1])
            self.unread += ["drawing settings of a line"] * (len(rest) > 2 * ("label" in record))
            return [(self._vertex(words[0]), self._vertex(words[1]), record)]
        if self.section in ("*arcslist", "*edgeslist"):
            return [(self._vertex(words[0]), self._vertex(word), {}) for word in words[1:]]
        width = self.size - self.first_mode
        if self.section != "*matrix" or self.cell + len(words) > (self.first_mode or self.size) * width:
            raise ValueError(f"it does not fit the section {self.section or '*Vertices'}")
        cells = [(divmod(cell, width), float(word)) for cell, word in enumerate(words, self.cell)]
        self.cell += len(words)
        return [(i + 1, self.first_mode + j + 1, {"weight": value}) for (i, j), value in cells if value]

    def spells(self, first: float, last: float) -> list[Edge]:
        """A spell for each stretch in which a line and both its vertices are present."""
        found: list[Edge] = []
        for (source, target, record, directed), times in self.lines:
            for end in (source, target):
                spans = ((max(a, c), min(b, d)) for a, b in times for c, d in self.present.get(end, _ALWAYS))
                times = [(start, stop) for start, stop in spans if start <= stop]
            self.unread += ["line whose vertices are never present with it"] * (not times)
            for start, stop in times:
                spell = {"start": max(start, first), "end": stop + 1 if stop < last else None}
                found.append((source, target, {**record, **spell}, directed))
        return found
