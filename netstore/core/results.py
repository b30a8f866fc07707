"""Results that can print themselves, become a Polars frame or become JSON."""

from __future__ import annotations

import dataclasses
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, time, timedelta
from decimal import Decimal
from html import escape
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np
import polars as pl

#: Field metadata for what is too bulky for `to_dict`, such as a null sample or a chain.
NOT_IN_JSON = MappingProxyType({"not_in_json": True})
#: A longer table is cut when a result is shown.
MAX_ROWS = 100


def plain(value: Any) -> Any:
    """Turn a value into what strict JSON can hold. Infinite and undefined numbers become null."""
    if isinstance(value, np.generic | np.ndarray):
        if value.dtype.kind in "biuf" and np.isfinite(value).all():
            return value.tolist()
        value = value.tolist()
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, pl.DataFrame):
        return plain(value.to_dicts())
    if hasattr(value, "to_dict"):
        return plain(value.to_dict())
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | pl.Series):
        return [plain(item) for item in value]
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Decimal):
        return float(value)
    if dataclasses.is_dataclass(value):
        return _shown_fields(value)
    return str(value)


def _shown_fields(value: Any) -> dict[str, Any]:
    shown = (f.name for f in dataclasses.fields(value) if not f.metadata.get("not_in_json"))
    return {name: plain(getattr(value, name)) for name in shown}


def format_number(value: Any) -> str:
    """A value as people read it: thousands separated, about four significant digits."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None:
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if math.isnan(value):
        return ""
    if math.isinf(value):
        return "infinity" if value > 0 else "-infinity"
    if isinstance(value, int):
        return f"{value:,}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def counted(number: float, noun: str) -> str:
    """`counted(3, "vertex")` is "3 vertices"."""
    if noun == "time":
        return f"{counted(number, 'unit')} of time"
    return f"{format_number(number)} {noun if number == 1 else (noun + 's').replace('vertexs', 'vertices')}"


def listed(words: Sequence[str]) -> str:
    """Words as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _shown_rows(frame: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """The first rows of a table, and a remark if there are more."""
    remark = f"The first {MAX_ROWS} of {frame.height:,} rows are shown. `to_frame()` gives them all."
    return frame.head(MAX_ROWS), [remark] * (frame.height > MAX_ROWS)


def _paragraphs(lines: Sequence[str]) -> Iterator[str]:
    """Lines as HTML. They keep their indents, and one that heads deeper lines is bold."""
    indents = [len(line) - len(line.lstrip(" ")) for line in lines]
    for line, indent, following in zip(lines, indents, [*indents[1:], 0], strict=False):
        text = f"<b>{escape(line.strip())}</b>" if following > indent else escape(line.strip())
        if text:
            yield f'<p style="margin: 0 0 .2em {indent}em">{text}</p>' if indent else f"<p>{text}</p>"


class Result:
    """The base of every answer: a frozen dataclass that prints as a few sentences and one table.

    Examples:
        >>> import netstore
        >>> summary = netstore.describe(netstore.Interactions.from_lists(["ab", "bc"]))
        >>> summary.to_dict()["vertices"]
        3
    """

    def sentences(self) -> list[str]:
        """Return the conclusions in plain words."""
        return []

    def to_frame(self) -> pl.DataFrame:
        """Return the numbers as one Polars frame."""
        return pl.DataFrame()

    def to_dict(self) -> dict[str, Any]:
        """Return the result as JSON values, without bulky fields such as a null sample."""
        return _shown_fields(self)

    def __str__(self) -> str:
        frame, rest = _shown_rows(self.to_frame())
        rows = [frame.columns, *([format_number(cell) for cell in row] for row in frame.iter_rows())]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        return "\n".join([*self.sentences(), *(["", *lines] if frame.height else []), *rest])

    def _repr_html_(self) -> str:
        frame, rest = _shown_rows(self.to_frame())
        words = "".join(_paragraphs([*self.sentences(), *rest]))
        if not frame.height:
            return words
        head = "".join(f"<th>{escape(name)}</th>" for name in frame.columns)
        body = "".join(
            "<tr>" + "".join(f"<td>{escape(format_number(cell))}</td>" for cell in row) + "</tr>"
            for row in frame.iter_rows()
        )
        return f"{words}<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


@dataclass(frozen=True)
class Estimate:
    """A point estimate, its standard error and its interval.

    An open end of the interval is infinite. Whatever is unknown or withheld is None.

    Examples:
        >>> print(Estimate.wald(10, se=1))
        10 (8.04 to 11.96)
    """

    estimate: float | None
    se: float | None = None
    low: float | None = None
    high: float | None = None

    @classmethod
    def wald(cls, estimate: float, se: float, level: float = 0.95) -> Estimate:
        """The normal interval around an estimate."""
        from statistics import NormalDist

        half = NormalDist().inv_cdf((1 + level) / 2) * se
        return cls(float(estimate), float(se), float(estimate - half), float(estimate + half))

    def covers(self, value: float) -> bool:
        """Whether the interval holds the value."""
        return self.low is not None and self.high is not None and self.low <= value <= self.high

    def __str__(self) -> str:
        if self.low is None or self.high is None:
            return format_number(self.estimate)
        return f"{format_number(self.estimate)} ({format_number(self.low)} to {format_number(self.high)})"


def estimates_frame(estimates: Mapping[str, Estimate], label: str = "parameter") -> pl.DataFrame:
    """One row for each named estimate."""
    schema = {label: pl.String, **dict.fromkeys(("estimate", "se", "low", "high"), pl.Float64)}
    rows = [(name, each.estimate, each.se, each.low, each.high) for name, each in estimates.items()]
    return pl.DataFrame(rows, schema=schema, orient="row")


@dataclass(frozen=True)
class TestResult(Result):
    """The result of a hypothesis test.

    Attributes:
        hypothesis: The null hypothesis, in words.
        p_value: None where the data cannot decide.
        conclusion: What the test shows, in words, or why it cannot decide.
        method: How the p-value was computed.
        statistics: The statistics behind it.
        null: The test statistic's simulated values under the hypothesis.
        observed: Its value on the data.
    """

    __test__: ClassVar[bool] = False  # Not a pytest class.

    hypothesis: str
    p_value: float | None
    conclusion: str
    method: str
    statistics: pl.DataFrame = field(default_factory=pl.DataFrame)
    seed: int | None = None
    null: np.ndarray | None = field(default=None, repr=False, metadata=NOT_IN_JSON)
    observed: float | None = field(default=None, repr=False, metadata=NOT_IN_JSON)

    @property
    def finding(self) -> str:
        """The `conclusion`, under the name that release 0.2.0 gave it."""
        return self.conclusion

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "finding": self.conclusion}

    def sentences(self) -> list[str]:
        return [self.conclusion]

    def to_frame(self) -> pl.DataFrame:
        return self.statistics
