"""Traceroute's text from Linux, macOS, BSD and Windows, and RIPE Atlas results.

Each trace is a path of the routers that answered. A silent hop is a vertex of its own, marked `silent`, so
it never joins the routers beside it and is never shared with another trace.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats.codecs import graphs
from netstore.formats.documents import frame_of, json_values
from netstore.formats.files import File, naming_errors
from netstore.formats.options import Options
from netstore.networks import Interactions, Vertices
from netstore.networks.columns import INSTANT
from netstore.numerics.ragged import offsets_of

_HEADER = re.compile(r"(?:traceroute6?|Tracing route) to (\S+)(?: +[(\[](\S+)[)\]])?")
_HOP = re.compile(r"\s*([0-9]{1,3})\s+(\S.*)")
_ROUND_TRIP = re.compile(r"(?<![\w.:-])<?([0-9]+(?:[.,][0-9]+)?) ?ms\b")
_ADDRESS = re.compile(r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}|[0-9a-fA-F]{0,4}(?::[0-9a-fA-F.]{0,15}){2,7}(?:%\w+)?")
#: What begins a word that is no router: a lost probe, an error code, an AS number or an MPLS label.
_ANNOTATIONS = ("*", "!", "[AS", "[*", "<")
_LAST_HOP = 255


@dataclass
class _Hop:
    """The routers that answered at one hop, with the first one's host name and round-trip time."""

    answers: list[str] = field(default_factory=list)
    host: str | None = None
    rtt: float | None = None

    @property
    def others(self) -> str | None:
        """The routers that answered besides the first."""
        return " ".join(list(dict.fromkeys(self.answers))[1:]) or None


@dataclass
class _Trace:
    facts: dict[str, Any]
    hops: dict[int, _Hop] = field(default_factory=dict)


def read_traceroute(file: File, options: Options) -> Interactions:
    """The traces in one file."""
    return from_traceroutes([file])


def from_traceroutes(files: Sequence[File]) -> Interactions:
    """The traces in several files."""
    traces = []
    for file in files:
        found = [trace for trace in _traces(file.utf8.decode()) if trace.hops]
        if not found:
            raise InputError(f"{file.name} has no numbered hops, so it is not the output of traceroute.")
        traces += found
    return _paths(traces, files)


def _traces(text: str) -> list[_Trace]:
    """Cut traceroute's output into traces, at each header and wherever the hops' numbers start again."""
    traces, last = [_Trace({})], 0
    for line in text.split("\n"):
        line = line[:2000]
        if header := _HEADER.match(line.strip()):
            traces.append(_Trace({"destination": header[2] or header[1].rstrip(",")}))
            last = 0
            continue
        numbered = _HOP.fullmatch(line)
        if numbered and ("*" in line or _ROUND_TRIP.search(line)) and 0 < int(numbered[1]) <= _LAST_HOP:
            if int(numbered[1]) <= last:  # Another trace, whose header is missing or in another language.
                traces.append(_Trace({}))
            last, line = int(numbered[1]), numbered[2]
            traces[-1].hops[last] = _Hop()
        elif not (last and line[:1].isspace()):  # BSD gives a hop's other routers indented lines.
            continue
        _note(traces[-1].hops[last], line)
    return traces


def _note(hop: _Hop, line: str) -> None:
    """Add a line's routers to its hop. A line with no round-trip time is silent, whatever else it says."""
    trip = _ROUND_TRIP.search(line)
    if not trip:
        return
    words = [word for word in _ROUND_TRIP.sub(" ", line).split() if not word.startswith(_ANNOTATIONS)]
    answers: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if following[:1] in ("(", "[") and word[0] not in "([":
            if not hop.answers and not answers and word != following[1:-1]:
                hop.host = word
        elif word[0] in "([" or _ADDRESS.fullmatch(word):
            answers.append(word.strip("()[]"))
    if hop.rtt is None:
        hop.rtt = float(trip[1].replace(",", "."))
    hop.answers += filter(None, answers or words[:1])


def read_atlas(file: File, options: Options) -> Interactions:
    """RIPE Atlas traceroute results, one a line or in one list."""
    results = json_values(file)
    faults = (KeyError, TypeError, AttributeError, ValueError, OverflowError)
    with naming_errors(file.name, "RIPE Atlas traceroutes", *faults):
        traces = [_result(result) for result in results]
        _separate_private(traces)
        stamps = [result.get("timestamp") for result in results]
        time = None if None in stamps else (pl.Series(stamps, dtype=pl.Int64) * 10**6).cast(INSTANT)
    return _paths(traces, [file], time)


def _result(result: dict[str, Any]) -> _Trace:
    """The trace in one Atlas result."""
    keys = {"probe": "prb_id", "origin": "from", "destination": "dst_addr", "measurement": "msm_id"}
    trace = _Trace({name: result.get(key) for name, key in keys.items()})
    for entry in result["result"]:
        if "hop" not in entry and "error" not in entry:
            raise ValueError("a result has no 'hop', so this is another kind of measurement")
        if "hop" in entry:
            if not 0 < entry["hop"] <= _LAST_HOP:
                raise ValueError(f"there is a hop {entry['hop']}")
            # A late reply answers an earlier hop's packet.
            replies = [each for each in entry.get("result", ()) if each.get("from") and "late" not in each]
            rtt = next((float(reply["rtt"]) for reply in replies if "rtt" in reply), None)
            trace.hops[int(entry["hop"])] = _Hop([str(reply["from"]) for reply in replies], rtt=rtt)
    return trace


def _separate_private(traces: list[_Trace]) -> None:
    """Many homes have a 192.168.1.1. A private address that several probes saw is a router for each."""
    answered = [(trace.facts["probe"], hop) for trace in traces for hop in trace.hops.values() if hop.answers]
    probes = defaultdict(set)
    for probe, hop in answered:
        probes[hop.answers[0]].add(probe)
    shared = {name for name, seen in probes.items() if len(seen) > 1 and not ip_address(name).is_global}
    for probe, hop in answered:
        if (first := hop.answers[0]) in shared:
            hop.answers = [f"{first} (probe {probe})", *(other for other in hop.answers if other != first)]


def _steps(trace: _Trace) -> list[tuple[int, _Hop]]:
    """The numbered hops up to the last that answered. Stars after it are not known to be routers at all."""
    last = max((number for number, hop in trace.hops.items() if hop.answers), default=0)
    if not last:
        return [(1, _Hop())]
    # Atlas gives up and tries hop 255, which says nothing of how many hops lie between. One stands for them.
    before = max((number for number in trace.hops if number < last), default=last)
    stop = min(before + 2, last) if last == _LAST_HOP else last
    return [(number, trace.hops.get(number) or _Hop()) for number in (*range(min(trace.hops), stop), last)]


def _paths(traces: list[_Trace], files: Sequence[File], time: pl.Series | None = None) -> Interactions:
    """One path for each trace, with each hop's number, round-trip time and other routers."""
    # Silent hops stay apart even when several files are appended to one stored network.
    content = b"".join(file.name.encode(errors="replace") + file.data for file in files)
    batch = hashlib.sha256(content).hexdigest()[:8]
    steps = [(row, number, hop) for row, trace in enumerate(traces) for number, hop in _steps(trace)]
    names = (hop.answers[0] if hop.answers else f"* {batch}.{row + 1}.{number}" for row, number, hop in steps)
    vertices, members = Vertices.encode(graphs.names_of(names))
    hosts = {hop.answers[0]: hop.host for _, _, hop in steps if hop.host and hop.answers}
    described = {"silent": vertices.names.str.starts_with("* ")}
    if hosts:
        described["host"] = pl.Series([hosts.get(name) for name in vertices.names], dtype=pl.String)
    by_hop = [
        pl.Series("hop", [number for _, number, _ in steps], pl.Int64),
        pl.Series("rtt", [hop.rtt for _, _, hop in steps], pl.Float64),
        pl.Series("others", [hop.others for _, _, hop in steps], pl.String),
    ]
    return Interactions(
        Vertices.unchecked(vertices.names, pl.DataFrame(described)),
        members,
        offsets_of(np.bincount(np.array([row for row, _, _ in steps], np.int64), minlength=len(traces))),
        kind="path",
        time=time,
        attributes=frame_of([trace.facts for trace in traces]),
        member_attributes=pl.DataFrame(by_hop),
    )
