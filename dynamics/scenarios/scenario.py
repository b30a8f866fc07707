"""Scenario files: their keys, checked. `dynamics.scenarios.building` turns a scenario into a session."""

from __future__ import annotations

import math
import tomllib
from collections.abc import Mapping
from datetime import date, datetime
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PrivateAttr,
    StrictInt,
    ValidationError,
    ValidationInfo,
    model_validator,
)

from netstore.core.errors import InputError
from netstore.models.clocks import span
from netstore.networks.columns import time_column
from netstore.networks.times import check_seconds, parse_time


def _duration(value: Any, info: ValidationInfo) -> float:
    return span(value, str(info.field_name))


def _start(value: Any) -> float | datetime:
    """The key `start`, as a number or an instant."""
    parsed = parse_time(value) if isinstance(value, str) else value
    if isinstance(parsed, date):
        return time_column([parsed])[0]
    if type(parsed) not in (int, float) or not math.isfinite(parsed):
        raise InputError(f"start is {value!r}; give a number, or a time such as 2024-03-01T09:30:00Z.")
    return float(parsed)


def _fit(value: Any) -> Any:
    if not isinstance(value, bool | dict):
        raise InputError(f"fit is {value!r}; give true, false, or a table of the fit's options.")
    return value


Duration = Annotated[float, BeforeValidator(_duration)]


def _shorthand(key: str) -> BeforeValidator:
    """Let a bare word stand for a table with one key."""
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, populate_by_name=True)


class _OpenTable(_Table):
    """A table whose further keys are handed on, and checked by what receives them."""

    model_config = ConfigDict(extra="allow")

    @property
    def extra(self) -> dict[str, Any]:
        return dict(self.model_extra or {})


class SourceSpec(_OpenTable):
    """A file or a stored name. Further keys are the options of reading and converting it.

    `prefix` is the rows and vertices that a stored log had when the session began.
    """

    source: str
    prefix: tuple[int, int] | None = None


Source = Annotated[SourceSpec, _shorthand("source")]


class MonitorSpec(_Table):
    """A monitor by its name, how often it reads and, for an alarm, its threshold."""

    kind: str
    every: Duration | None = None
    threshold: float | None = None


class ProcessSpec(_OpenTable):
    """One network: a `model`, a `replay` or a `follow`. Other keys are the model's parameters."""

    network: str | None = None
    model: str | None = None
    replay: Source | None = None
    follow: Source | None = None
    idle: Duration | None = None
    continues: Source | None = Field(None, alias="from")
    like: Source | None = None
    fit: Annotated[bool | dict[str, Any], BeforeValidator(_fit)] = True
    rate: float | None = None
    clock: Annotated[dict[str, Any], _shorthand("kind")] | None = None
    size: StrictInt | None = None
    vertices: StrictInt | None = None
    initial: Annotated[dict[str, Any], _shorthand("source")] | None = None
    step: Duration | None = None
    monitors: list[Annotated[MonitorSpec, _shorthand("kind")]] | None = None
    parameters: dict[str, Any] = {}

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        """Refuse keys that contradict one another."""
        if [self.model, self.replay, self.follow].count(None) != 2:
            raise ValueError(
                'Give either a model, as in model = "hollywood", a log to replay or one to follow.'
            )
        if self.follow and (extra := self.model_fields_set - {"follow", "idle", "network", "monitors"}):
            raise ValueError(
                f"A followed source takes no `{min(extra)}`. Reading options go in its own table."
            )
        if self.idle is not None and not self.follow:
            raise ValueError("Only a followed source takes `idle`.")
        if self.fit is not False and "fit" in self.model_fields_set and not (self.continues or self.like):
            raise ValueError('A fit needs the network to fit, as in from = "mail".')
        if self.continues and self.like:
            raise ValueError("Give `from` to go on from a log's end, or `like` to start afresh, not both.")
        if self.continues and self.initial:
            raise ValueError("Give `from` or `initial`, not both: `from` starts at that network's end.")
        return self


class ChangeSpec(_OpenTable):
    """New values for the events after `at`. Further keys are parameters, `rate` or `clock`."""

    at: Duration
    network: str | None = None


class Scenario(_Table):
    """A whole session. See docs/guides/sessions.md for every key.

    Examples:
        >>> calls = {"model": "hollywood", "alpha": 0.5, "theta": 10, "rate": 100}
        >>> Scenario.of({"until": "1h", "process": [calls]}).until
        3600.0
    """

    name: str = Field("session", min_length=1)
    seed: StrictInt | None = None
    until: Duration | None = None
    start: Annotated[float | datetime, BeforeValidator(_start)] | None = None
    pace: float | None = None
    output: str | None = None
    store: bool | None = None
    process: list[ProcessSpec] = Field(min_length=1)
    change: list[ChangeSpec] = []
    #: The folder that relative paths start from.
    folder: Path = Field(default_factory=Path.cwd)
    _duration: str | None = PrivateAttr(None)

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Scenario:
        """Read a scenario from a TOML file. Unless it has a name, it takes the file's.

        Args:
            path: The file. Relative paths within it start from its folder.

        Returns:
            The scenario, checked but not run.

        Raises:
            InputError: If the file cannot be read, or a key is unknown or has a wrong value.

        Examples:
            >>> _ = Path("again.toml").write_text('process = [{ replay = "log.csv" }]')
            >>> Scenario.read("again.toml").name
            'again'
        """
        file = Path(path)
        try:
            table = tomllib.loads(file.read_text(encoding="utf-8-sig"))
        except OSError as error:
            raise InputError(f"The scenario {str(file)!r} cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise InputError(f"The scenario {str(file)!r} is not TOML in UTF-8: {error}.") from None
        except RecursionError:
            raise InputError(f"The scenario {str(file)!r} is nested too deeply.") from None
        folder = file.absolute().parent / str(table.get("folder", ""))
        return cls.of({"name": file.stem, **table, "folder": folder}, str(file))

    @classmethod
    def of(cls, table: Mapping[str, Any], where: str = "the scenario") -> Scenario:
        """Build a scenario from the tables and values that a file would hold.

        Args:
            table: The top-level keys and their values.
            where: What messages call the table.

        Returns:
            The scenario, checked but not run.

        Raises:
            InputError: If a key is unknown or has a wrong value.

        Examples:
            >>> Scenario.of({"until": 5, "process": [{"replay": "log.csv"}]}).until
            5.0
        """
        try:
            scenario = cls.model_validate(table)
            scenario._duration = _first_duration(table)
        except RecursionError:
            raise InputError(f"In {where}, tables are nested too deeply.") from None
        except ValidationError as error:
            raise InputError(" ".join(_explain(fault, where) for fault in error.errors()[:3])) from None
        return scenario

    def changed(self, **values: Any) -> Scenario:
        """Replace some top-level keys.

        Args:
            **values: Their new values. None leaves a key as it is.

        Returns:
            A new scenario.

        Raises:
            InputError: If a key is unknown or has a wrong value.

        Examples:
            >>> Scenario.of({"until": 5, "process": [{"replay": "log.csv"}]}).changed(until="1min").until
            60.0
        """
        given = {key: value for key, value in values.items() if value is not None}
        scenario = self.of(self.to_dict() | given, "the options")
        scenario._duration = scenario._duration or self._duration
        return scenario

    def __eq__(self, other: object) -> bool:
        """Scenarios are equal if their keys are, however their durations were spelt."""
        return isinstance(other, Scenario) and vars(self) == vars(other)

    def check_unit(self, first: Any, last: Any) -> None:
        """Refuse a source whose times may not be seconds, if the scenario holds a duration such as "1d"."""
        if self._duration:
            check_seconds(first, last, f"The duration {self._duration}")

    @property
    def stored(self) -> bool:
        """Whether the session is written to the store."""
        return self.output is None if self.store is None else self.store

    def path(self, given: str) -> Path:
        """A path that the scenario names, which is taken from its folder."""
        return self.folder / Path(given).expanduser()

    def to_dict(self) -> dict[str, Any]:
        """The scenario as JSON values, which `of` accepts."""
        return {**self.model_dump(mode="json", by_alias=True, exclude_unset=True), "folder": str(self.folder)}


def _first_duration(value: Any, key: str = "") -> str | None:
    """The first span of session time in a scenario's tables that is written with a unit."""
    if isinstance(value, Mapping | list):
        items = value.items() if isinstance(value, Mapping) else ((key, item) for item in value)
        return next(filter(None, (_first_duration(item, name) for name, item in items)), None)
    is_span = key in ("until", "at", "every", "step", "period", "peak", "decay", "span")
    return str(value) if is_span and isinstance(value, str) and value.strip()[-1:].isalpha() else None


def _explain(fault: Mapping[str, Any], where: str) -> str:
    """One of Pydantic's validation errors as a sentence."""
    place = " ".join(str(part + 1) if isinstance(part, int) else part for part in fault["loc"])
    if fault["type"] == "missing":
        return f"In {where}, {place} is missing."
    if fault["type"] == "extra_forbidden":
        known = Scenario if len(fault["loc"]) == 1 else MonitorSpec
        return f"In {where}, {place} is not a known key. The keys are: {', '.join(known.model_fields)}."
    if fault["type"] == "value_error":
        table = place if isinstance(fault["loc"][-1], int) else place.rpartition(" ")[0]
        return f"In {where}{table and ', '}{table}: {fault['ctx']['error']}"
    if fault["type"] == "list_type" and len(fault["loc"]) == 1:
        return f"In {where}, {place} must be a list of tables: write [[{place}]], in double brackets."
    return f"In {where}, {place} is {fault['input']!r}. {fault['msg']}."
