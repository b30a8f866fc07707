"""Deciding how a large table is read from a sample of it, so that all its blocks are read alike."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting
from netstore.formats.files import POLARS_ERRORS, naming_errors
from netstore.formats.options import Options
from netstore.formats.tables import building, layout, times
from netstore.formats.tables.reader import from_table
from netstore.formats.tables.schema import Schema, infer_schema
from netstore.formats.tables.table import Table
from netstore.networks import Interactions, Network, Provenance
from netstore.networks.columns import set_fields

#: The options that a reader otherwise settles by looking at a whole column.
_BY_COLUMN = {
    "dates": ("day-first", "month-first"),
    "decimal": ("point", "comma"),
    "member_separator": (";", "|", "->", "→", " > ", ",", " "),
}


class NotScannableError(InputError):
    """A source cannot be read block by block."""

    @classmethod
    def of(cls, name: str, why: str) -> NotScannableError:
        return cls(f"{name} cannot be read block by block, because {why}. `netstore.read` takes it whole.")


def as_log(network: Network, name: str, options: Options) -> Interactions:
    """Apply the options that every source shares, and refuse what is then not a log of interactions."""
    if not isinstance(log := adjusting.adjusted(network, options), Interactions):
        raise NotScannableError.of(name, f"it holds a {log.kind}, not a log of interactions")
    return log


def in_format(log: Interactions, format: str) -> Interactions:
    """A log that was read from a sample of a file, with the file's format in its `reading`."""
    reading = {"format": format, **(log.provenance.reading or {"shape": "netstore"})}
    set_fields(log, provenance=replace(log.provenance, reading=reading))
    return log


@dataclass(frozen=True)
class Plan:
    """How each block of a table with this `header` is read. `types` are those of the sample's attributes."""

    schema: Schema
    options: Options
    header: list[str] | None
    types: pl.Schema

    @classmethod
    def of(cls, sample: Table, options: Options) -> tuple[Plan, Interactions]:
        """The plan that a sample of the rows suggests, and the log that it holds."""
        log = as_log(from_table(sample, options), sample.name, options)
        options = replace(options, **sample.stated)
        schema = infer_schema(_rows(sample), options)
        if schema.shape != "rows" or options.messages:
            raise NotScannableError.of(sample.name, "one interaction takes up several of its rows")
        plan = cls(schema, options, sample.header, log.attributes.schema)
        for name, values in _BY_COLUMN.items():
            if getattr(options, name) or (name == "member_separator" and log.kind == "edge"):
                continue
            same = [value for value in values if plan._with(name, value)._gives(log, sample)]
            plan = plan._with(name, same[0]) if len(same) == 1 else plan
        return plan, log

    def _with(self, option: str, value: Any) -> Plan:
        return replace(self, options=replace(self.options, **{option: value}))

    def _gives(self, log: Interactions, sample: Table) -> bool:
        with suppress(InputError, *POLARS_ERRORS):
            return self.read(sample) == log
        return False

    def read(self, block: Table) -> Interactions:
        """The log in a block. One whose columns differ, as in JSON lines they may, is judged afresh."""
        if block.header != self.header:
            return as_log(from_table(block, self.options), block.name, self.options)
        log, table = building.build(_rows(block), self.schema, self.options)
        skipped = Provenance(reading={"skipped": table.skipped})
        # A column that is blank throughout the block shows no type.
        blank = {
            name: dtype
            for name, dtype in self.types.items()
            if name in log.attributes and not log.attributes[name].count()
        }
        set_fields(log, provenance=skipped, attributes=log.attributes.cast(blank))  # type: ignore[arg-type]
        return as_log(log, block.name, self.options)


def _rows(table: Table) -> Table:
    return times.with_time_sets(layout.data_rows(table))


@contextmanager
def counting_from(name: str, offset: int) -> Iterator[None]:
    """Make an error about a block name the line or row in its whole file, which is `offset` later."""

    def shifted(match: re.Match[str]) -> str:
        return f"{match[1]} {int(match[2].replace(',', '')) + offset:,}"

    try:
        with naming_errors(name, "a network", *POLARS_ERRORS, UnicodeError):
            yield
    except InputError as error:
        error.args = (re.sub(r"^(Line|Row) ([\d,]*\d)", shifted, str(error)),)
        raise
