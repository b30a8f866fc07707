"""Joining networks, with their vertices matched by name."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.networks import ties
from netstore.networks.graph import Graph
from netstore.networks.history import History
from netstore.networks.interactions import Interactions
from netstore.networks.kinds import Network, require_network
from netstore.networks.provenance import Provenance
from netstore.networks.vertices import Vertices
from netstore.numerics import ragged

N = TypeVar("N", bound=Network)


def concat(networks: Iterable[N]) -> N:
    """Join the rows of several networks of one kind. Vertices with the same name are one vertex.

    Timed rows are put in time order, and others follow one another. Graphs give the union of their ties, and
    histories that of their waves or spells. A tie that lasts from one part into the next is one spell,
    unless spells have attributes. An attribute that a part lacks is null there. Where parts disagree about a
    vertex attribute, the last one that has a value wins.

    Args:
        networks: One or more networks.

    Returns:
        A network of the same kind.

    Raises:
        InputError: If the parts differ in kind, in direction, in their modes or in their type of time.

    Examples:
        >>> concat([Interactions.from_lists(["ab"]), Interactions.from_lists(["bc", "ca"])])
        <Interactions: 3 edges, 3 vertices>
    """
    parts: list[Any] = [require_network(network, "Joining") for network in networks]
    if not parts:
        raise InputError("There are no networks to join.")
    if len(parts) == 1:
        return parts[0]
    filled = [part for part in parts if part.rows or isinstance(part, History)] or parts[:1]
    for part in filled:
        if _layout(part) != _layout(filled[0]):
            raise InputError(
                f"Only networks of one layout can be joined, but the {filled[0].provenance} has "
                f"{_layout(filled[0])}, and the {part.provenance} has {_layout(part)}."
            )
    tables = [part.vertices for part in parts]
    attributes = _stacked([table.attributes for table in tables], map(len, tables))
    vertices, _ = Vertices.merged(pl.concat([table.names for table in tables]), attributes)
    join: Any = {"history": _histories, "graph": _graphs}.get(filled[0].kind, _logs)
    return join(filled, vertices, joint_provenance([part.provenance for part in parts]))


def joint_provenance(parts: Sequence[Provenance]) -> Provenance:
    """The provenance of joined parts. A sampled one stays, so the whole is not taken for a direct draw."""
    sampled = (part for part in parts if any(step.origin == "sample" for step in part.steps()))
    joint = next(sampled, parts[0]).converted("concat", parts=list(map(str, parts)))
    return joint if len(parts) > 1 else parts[0]


def _layout(network: Network) -> str:
    """What must agree between the parts, in words. Edges are hyperedges of two members."""
    first = network.time_range[0]
    rows = {"graph": "ties", "path": "paths", "history": "spells"}.get(network.kind, "interactions")
    rows = "waves" if isinstance(network, History) and not network.continuous else rows
    times = "no times" if first is None else "numeric times" if isinstance(first, int | float) else "dates"
    modes = f" between {' and '.join(sorted(network.modes))}" if network.modes else ""
    return f"{'directed' if network.directed else 'undirected'} {rows}{modes} with {times}"


def _stacked(frames: Sequence[pl.DataFrame], heights: Iterable[int]) -> pl.DataFrame:
    """Attribute tables one above another. A table with no columns has no height of its own."""
    if not any(frame.width for frame in frames):
        return pl.DataFrame()
    # A column that is blank throughout one part must not turn another part's numbers into text.
    filled = {column.name for frame in frames for column in frame if column.count()}
    frames = [
        pl.DataFrame([c.cast(pl.Null) if c.name in filled and not c.count() else c for c in frame])
        for frame in frames
    ]
    padded = [
        frame if frame.width else pl.Series("\0").clear(height).to_frame()
        for frame, height in zip(frames, heights, strict=True)
    ]
    try:
        return pl.concat(padded, how="diagonal_relaxed", rechunk=True).drop("\0", strict=False)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"The attributes cannot be joined: {str(error).splitlines()[0]}") from None


def _column(parts: Iterable[pl.Series]) -> pl.Series:
    """Columns end to end, in a type that holds them all."""
    frames = [part.to_frame("value") for part in parts]
    return pl.concat(frames, how="vertical_relaxed", rechunk=True).to_series()


def _logs(parts: Sequence[Interactions], vertices: Vertices, provenance: Provenance) -> Interactions:
    """The rows of several logs, on a table that holds all their vertices."""
    numbers = vertices.numbers(pl.concat([part.vertices.names for part in parts]))
    starts = ragged.offsets_of(np.array([len(part.vertices) for part in parts]))
    members = [numbers[start:][part.members] for part, start in zip(parts, starts[:-1], strict=True)]
    times = [part.time for part in parts if part.time is not None]
    counted = any(part.count is not None for part in parts)
    return Interactions(
        vertices,
        np.concatenate(members),
        ragged.offsets_of(np.concatenate([part.sizes for part in parts])),
        kind=max(part.kind for part in parts),  # Hyperedges, if some parts hold edges.
        directed=parts[0].directed,
        ordered=all(part.ordered for part in parts),
        time=_column(times) if times else None,
        count=pl.Series(np.concatenate([part.weights for part in parts])) if counted else None,
        attributes=_stacked([part.attributes for part in parts], (part.rows for part in parts)),
        member_attributes=_stacked([part.member_attributes for part in parts], map(len, members)),
        provenance=provenance,
    )


def _graphs(parts: Sequence[Graph], vertices: Vertices, provenance: Provenance) -> Graph:
    """The union of several graphs' ties."""
    return ties.simple_graph(_logs(list(map(ties.to_edges, parts)), vertices, provenance))


def _histories(parts: Sequence[History], vertices: Vertices, provenance: Provenance) -> History:
    """The union of several histories' waves, or of their spells if they were observed without a break."""
    times = _column(part.times for part in parts)
    if not parts[0].continuous:
        waves = [ties.to_edges(wave) for part in parts for wave in part.waves()]
        wave = times.gather(np.repeat(np.arange(len(waves)), [edges.rows for edges in waves]))
        history = ties.from_waves(_logs(waves, vertices, provenance), wave, times)
        return replace(history, provenance=provenance)
    # A spell that was open when its part ended is known to last only until then.
    last = times.max()
    ends = (part.end if part.times[-1] == last else part.end.fill_null(part.times[-1]) for part in parts)
    start, end = _column(part.start for part in parts), _column(ends)
    lasting = (end > start).fill_null(True)
    edges = _logs(list(map(ties.to_edges, parts)), vertices, provenance).take(lasting)
    fields: dict[str, Any] = {"times": times.sort()[[0, -1]], "continuous": True, "provenance": provenance}
    history = ties.from_spells(edges, start.filter(lasting), end.filter(lasting), **fields)
    return history if history.attributes.width else history.merged
