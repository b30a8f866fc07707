"""The bias, spread and coverage of a study's records."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, field
from typing import Any

import polars as pl

from netstore.core.results import NOT_IN_JSON, Estimate, Result, counted, format_number
from netstore.inference.study.trial import Record

#: Matches the name of a class of a degree distribution, and captures its measure.
_CLASS = r"^(degree|neighbours|memberships) \d"

_SHOWN = ("naive", "estimate", "bias", "bias_se", "sd", "coverage", "answered")


@dataclass(frozen=True, kw_only=True)
class Study(Result):
    """The bias, spread and coverage of estimates over many samples of one population.

    Attributes:
        bias: A row for each scheme, size and statistic. `naive` is the mean of the sample's own value, and
            `estimate` that of the estimate, whose `bias`, `sd` and `rmse` are over the share of samples that
            gave one (`answered`). `bias_se` is the Monte Carlo error of the bias. `coverage` is over the
            share that gave an interval or bounds (`with_interval`).
        samples: A row for each scheme, size, statistic and replicate.
        model: The model that the population was drawn from, if it was.
        from_example: The parameters that the model's example supplied.

    Examples:
        >>> import netstore
        >>> found = netstore.study("edges", "hollywood", 50, from_size=500, statistics="ties", replicates=3)
        >>> found.bias.height, found.samples.height
        (1, 3)
    """

    bias: pl.DataFrame
    samples: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)
    replicates: int
    level: float
    seed: int
    model: Mapping[str, Any] | None = None
    from_example: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        sentences = [
            f"{counted(self.replicates, 'sample')} of each scheme and size (seed {self.seed}). The naive "
            "value is a sample's own; the estimate allows for the scheme, with "
            f"{format_number(100 * self.level)}% intervals.",
            *self.notes,
        ]
        for row in self.bias.filter(pl.col("with_interval") * self.replicates >= 20).iter_rows(named=True):
            error = (self.level * (1 - self.level) / (row["with_interval"] * self.replicates)) ** 0.5
            if row["coverage"] is not None and row["coverage"] < self.level - max(3 * error, 0.05):
                sentences.append(
                    f"Under {row['scheme']} at size {format_number(row['size'])}, the interval for "
                    f"{row['statistic']} held the truth only {row['coverage']:.0%} of the time."
                )
        return sentences

    def to_frame(self) -> pl.DataFrame:
        return self.bias.select("scheme", "size", "statistic", "truth", *_SHOWN)


def _with_empty_classes(records: pl.DataFrame) -> pl.DataFrame:
    """Add a share of 0 for each class of degree in which a sample's distribution has no vertex.

    Such a share has no interval, so it does not count towards the coverage.
    """
    measure = pl.col("statistic").str.extract(_CLASS)
    shares = records.select("replicate", "statistic", measure=measure).drop_nulls()
    trials, classes = (shares.drop(name).unique(maintain_order=True) for name in ("statistic", "replicate"))
    every = trials.join(classes, on="measure", maintain_order="left_right").drop("measure")
    missing = every.join(shares, on=["replicate", "statistic"], how="anti", maintain_order="left")
    return pl.concat([records, missing.with_columns(naive=0.0, estimate=0.0)], how="diagonal")


def tabulate(trials: Sequence[list[Record]], truth: Mapping[str, float]) -> pl.DataFrame:
    """A row for each replicate and each statistic that has a truth."""
    numbers = dict.fromkeys(("naive", "estimate", "se", "low", "high"), pl.Float64)
    rows = [
        (replicate, name, naive, *astuple(estimate or Estimate(None))[:4])
        for replicate, records in enumerate(trials)
        for name, naive, estimate in records
        if name in truth
    ]
    table = pl.DataFrame(rows, {"replicate": pl.Int64, "statistic": pl.String, **numbers}, orient="row")
    table = _with_empty_classes(table)
    true = pl.Series([truth[name] for name in table["statistic"]], dtype=pl.Float64)
    return table.with_columns(truth=true).fill_nan(None)


def summarise(samples: pl.DataFrame, replicates: int) -> pl.DataFrame:
    """A row for each scheme, size and statistic."""
    true, naive, found = pl.col("truth"), pl.col("naive"), pl.col("estimate")
    rounding = 1e-9 * true.abs()
    summaries = {
        "truth": true.first(),
        "naive": naive.mean(),
        "naive_bias": (naive - true).mean(),
        "naive_sd": naive.std(),
        "naive_rmse": ((naive - true) ** 2).mean().sqrt(),
        "estimate": found.mean(),
        "bias": (found - true).mean(),
        "bias_se": found.std() / found.count().sqrt(),
        "sd": found.std(),
        "rmse": ((found - true) ** 2).mean().sqrt(),
        "mean_se": pl.col("se").mean(),
        "coverage": true.is_between(pl.col("low") - rounding, pl.col("high") + rounding).mean(),
        "answered": found.count() / replicates,
        "with_interval": pl.col("low").count() / replicates,
    }
    # One statistic at a time, so that sums are taken in one order and a seed gives one result exactly.
    keys = ["scheme", "size", "unit", "statistic"]
    return pl.concat(
        part.select(pl.col(keys).first(), **summaries)
        for part in samples.partition_by(keys, maintain_order=True)
    )
