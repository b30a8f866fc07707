"""What a forecast says."""

from dataclasses import dataclass, field

import polars as pl

from netstore.core.results import EVIDENCE, Estimate, Result, counted, format_number


@dataclass(frozen=True, kw_only=True)
class Forecast(Result):
    """What the next `horizon` interactions will bring, after `size` of them among `vertices` vertices.

    `hollywood` is the textbook forecast of new vertices, whatever the `method`. `path` follows the new
    vertices and their interval from now to the horizon. `backtest` has a row for each earlier origin from
    which the same method was run on what was known then.
    """

    unit: str = "interaction"
    kind: str
    size: int
    vertices: int
    ties: int
    horizon: int
    #: The horizon in units of time, where it was given so. `horizon` is then the number expected in it.
    duration: float | None = None
    level: float
    method: str
    reason: str
    interactions: Estimate
    new_vertices: Estimate
    new_ties: Estimate
    newcomer_chance: Estimate
    hollywood: Estimate
    notes: tuple[str, ...] = ()
    seed: int
    path: pl.DataFrame = field(repr=False)
    backtest: pl.DataFrame = field(repr=False)
    growth: pl.DataFrame = field(repr=False, metadata=EVIDENCE)

    @property
    def ties_name(self) -> str:
        """What `ties` and `new_ties` count. Only of edges is a distinct interaction a tie."""
        return "ties" if self.kind == "edge" else f"distinct {self.kind}s"

    def sentences(self) -> list[str]:
        ahead = counted(self.horizon, self.unit)
        span = f"The next {ahead}" if self.duration is None else f"That time, with about {ahead},"
        new = self.new_vertices
        noun = "vertex" if new.estimate == 1 else "vertices"
        return [
            f"{span} should bring about {format_number(new.estimate)} new {noun} "
            f"({format_number(100 * self.level)}% interval {format_number(new.low)} to {format_number(new.high)}), "
            f"on top of the {format_number(self.vertices)} seen.",
            self.reason,
            *self.notes,
        ]

    def to_frame(self) -> pl.DataFrame:
        figures = {
            **({} if self.duration is None else {"interactions": self.interactions}),
            "new vertices": self.new_vertices,
            f"new {self.ties_name}": self.new_ties,
            "chance of a newcomer in the next one": self.newcomer_chance,
        }
        rows = [(name, value.estimate, value.low, value.high) for name, value in figures.items()]
        schema = {"figure": pl.String, **dict.fromkeys(("estimate", "low", "high"), pl.Float64)}
        table = pl.DataFrame(rows, schema=schema, orient="row")
        if not self.backtest.height:
            return table
        stretches = self.backtest.select("horizon", "origin").rows()
        names = [f"backtest: new vertices in {ahead:,} after {origin:,}" for ahead, origin in stretches]
        tests = self.backtest.drop("origin", "horizon").cast(pl.Float64).with_columns(figure=pl.Series(names))
        return pl.concat([table, tests], how="diagonal")
