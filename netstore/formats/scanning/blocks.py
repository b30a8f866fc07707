"""Deciding how a large table is read from a sample of it, so that all its blocks are read alike."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting, manifest
from netstore.formats.files import POLARS_ERRORS, naming_errors
from netstore.formats.options import Options
from netstore.formats.tables import building
from netstore.formats.tables.reader import from_table, prepared
from netstore.formats.tables.schema import Schema, infer_schema
from netstore.formats.tables.table import Table
from netstore.networks import Interactions, Network, Provenance
from netstore.networks.columns import set_fields

#: The options that are otherwise inferred from a whole column, and so might differ from block to block.
_BY_COLUMN: dict[str, tuple] = {
    "dates": ("day-first", "month-first"),
    "decimal": ("point", "comma"),
    "member_separator": (";", "|", "->", "→", " > ", ",", " "),
}


class NotScannableError(InputError):
    """A source cannot be read block by block."""

    @classmethod
    def of(cls, name: str, why: str) -> NotScannableError:
        """The error for a named source. `why` continues the sentence after "because"."""
        return cls(f"{name} cannot be read block by block, because {why}. `netstore.read` takes it whole.")


def adjusted_log(network: Network, name: str, options: Options) -> Interactions:
    """Apply the options that every source shares, and refuse what is then not a log of interactions."""
    if not isinstance(log := adjusting.adjusted(network, options), Interactions):
        raise NotScannableError.of(name, f"it holds a {log.kind}, not a log of interactions")
    return log


def restored_log(record: manifest.Manifest, options: Options, name: str, frame: pl.DataFrame) -> Interactions:
    """The log in some rows of a file that netstore wrote, given the file's manifest."""
    return adjusted_log(manifest.restore(frame, record, name), name, options)


@dataclass(frozen=True)
class BlockReader:
    """Reads each block of a table with this `header` as a sample was read. `types` are its attributes'."""

    schema: Schema
    options: Options
    header: list[str] | None
    types: pl.Schema

    @classmethod
    def from_sample(cls, sample: Table, options: Options) -> tuple[BlockReader, Interactions]:
        """The reader that a sample of the rows suggests, and the log that the sample holds."""
        log = adjusted_log(from_table(sample, options), sample.name, options)
        options = replace(options, **sample.stated)
        schema = infer_schema(prepared(sample), options)
        if schema.shape != "rows" or options.messages:
            raise NotScannableError.of(sample.name, "one interaction takes up several of its rows")
        reader = cls(schema, options, sample.header, log.attributes.schema)
        for name, values in _BY_COLUMN.items():
            if getattr(options, name) or (name == "member_separator" and log.kind == "edge"):
                continue
            # The option is fixed if only one of its values reads the sample as it was read.
            tried = (replace(reader, options=replace(reader.options, **{name: value})) for value in values)
            agreeing = [other for other in tried if other._gives(log, sample)]
            reader = agreeing[0] if len(agreeing) == 1 else reader
        return reader, log

    def _gives(self, log: Interactions, sample: Table) -> bool:
        with suppress(InputError, *POLARS_ERRORS):
            return self.read(sample) == log
        return False

    def read(self, block: Table) -> Interactions:
        """The log in a block. One whose columns differ, as in JSON lines they may, is judged afresh."""
        if block.header != self.header:
            return adjusted_log(from_table(block, self.options), block.name, self.options)
        log, table = building.build(prepared(block), self.schema, self.options)
        # A column that is blank throughout the block shows no type.
        blank = (column for column in log.attributes if column.name in self.types and not column.count())
        attributes = log.attributes.with_columns(column.cast(self.types[column.name]) for column in blank)
        set_fields(log, provenance=Provenance(reading={"skipped": table.skipped}), attributes=attributes)
        return adjusted_log(log, block.name, self.options)

    def read_frame(self, name: str, frame: pl.DataFrame) -> Interactions:
        """The log in a block of typed columns."""
        return self.read(Table(name, frame, self.header))


@contextmanager
def renumbering_errors(name: str, offset: int) -> Iterator[None]:
    """Make an error about a block name the line or row in its whole file, which is `offset` later."""

    def shifted(match: re.Match[str]) -> str:
        return f"{match[1]} {int(match[2].replace(',', '')) + offset:,}"

    try:
        with naming_errors(name, "a network", *POLARS_ERRORS, UnicodeError):
            yield
    except InputError as error:
        error.args = (re.sub(r"^(Line|Row) ([\d,]*\d)", shifted, str(error)),)
        raise
