"""The result of `forecast`."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import polars as pl

from netstore.core.results import NOT_IN_JSON, Estimate, Result, counted, estimates_frame, format_number


@dataclass(frozen=True, kw_only=True)
class Forecast(Result):
    """What further interactions will bring.

    Attributes:
        size: The interactions so far. They hold `vertices` vertices and `ties` distinct interactions.
        horizon: The number of further interactions, or the number that is expected in the `duration`.
        duration: The horizon in units of time, where it was given so.
        span: The same as it was written, such as "30d".
        method: "drift", "good-toulmin" or a model's name. `reason` says why.
        random_sampling: Whether this is about further random sampling, and not about the future.
        interactions: The number of further interactions, which is uncertain only for a duration.
        new_vertices: The number of vertices that have not been seen before.
        modes: For two-mode data, the new vertices of each mode. `new_vertices` is their sum.
        new_ties: The number of distinct interactions that have not been seen before.
        newcomer_chance: The probability that the very next interaction has a new vertex.
        hollywood: The same as `new_vertices` where the Hollywood model made the forecast, and otherwise None.
        path: The new vertices and their interval at steps from now to the horizon.
        backtest: A row for each earlier origin from which the same method was run on what was known then.

    Examples:
        >>> import netstore
        >>> from netstore.models import Hollywood
        >>> log = Hollywood(0.6, 20).simulate(500, seed=1)
        >>> found = netstore.forecast(log, 100, seed=1)
        >>> found.size, found.horizon, found.path["interactions"][-1]
        (500, 100, 100)
    """

    unit: str = "interaction"
    kind: str
    size: int
    vertices: int
    ties: int
    horizon: int
    duration: float | None = None
    span: str | None = field(default=None, metadata=NOT_IN_JSON)
    level: float
    method: str
    reason: str
    random_sampling: bool
    interactions: Estimate
    new_vertices: Estimate
    modes: Mapping[str, Estimate] | None = None
    new_ties: Estimate
    newcomer_chance: Estimate
    hollywood: Estimate | None
    notes: tuple[str, ...] = ()
    seed: int
    path: pl.DataFrame = field(repr=False)
    backtest: pl.DataFrame = field(repr=False)
    growth: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)

    @property
    def ties_name(self) -> str:
        """What `ties` and `new_ties` count. Only of edges is a distinct interaction a tie."""
        return "ties" if self.kind == "edge" else f"distinct {self.kind}s"

    def sentences(self) -> list[str]:
        ahead, modes = counted(self.horizon, self.unit), self.modes or {}
        length = self.span or counted(self.duration or 0, "time")
        span = f"The next {ahead}" if self.duration is None else f"The next {length}, with about {ahead},"
        span = f"Further random sampling of {ahead}" if self.random_sampling else span
        new, low, high = self.new_vertices.estimate, self.new_vertices.low, self.new_vertices.high
        return [
            f"{span} should bring about {new:,} new {'vertex' if new == 1 else 'vertices'} "
            f"({format_number(100 * self.level)}% interval {low:,} to {high:,}), "
            f"on top of the {self.vertices:,} seen.",
            *(f"Of the newcomers, {own} should be of the kind {mode!r}." for mode, own in modes.items()),
            self.reason,
            *self.notes,
        ]

    def to_frame(self) -> pl.DataFrame:
        quantities = {
            **({} if self.duration is None else {"interactions": self.interactions}),
            "new vertices": self.new_vertices,
            **{f"new vertices of mode {mode}": own for mode, own in (self.modes or {}).items()},
            f"new {self.ties_name}": self.new_ties,
            "probability of a newcomer in the next one": self.newcomer_chance,
        }
        table = estimates_frame(quantities, "quantity").drop("se")
        if not self.backtest.height:
            return table
        periods = self.backtest.select("horizon", "origin").rows()
        names = [f"backtest: new vertices in {ahead:,} after {origin:,}" for ahead, origin in periods]
        tests = self.backtest.drop("origin", "horizon").cast(pl.Float64)
        return pl.concat([table, tests.with_columns(quantity=pl.Series(names))], how="diagonal")
