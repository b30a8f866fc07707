"""The options of every command that reads a file."""

from dataclasses import dataclass
from typing import Annotated, Any

import typer


def _option(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Reading a file", **settings)


def _layout(text: str, *names: str, **settings: Any) -> Any:
    return typer.Option(*names, help=text, rich_help_panel="Where a file is ambiguous", **settings)


@dataclass(frozen=True)
class Reading:
    """Each field is an option of `netstore.read` of the same name."""

    format: Annotated[str | None, _option("The file's format, if its name and content do not tell.")] = None
    kind: Annotated[str | None, _option("edge, hyperedge, path, graph or history.")] = None
    columns: Annotated[
        str | None, _option("Roles in order (source,target,_,+rating,source.class) or source=From.")
    ] = None
    undirected: Annotated[bool, _option("The order of members means nothing.", "--undirected")] = False
    two_mode: Annotated[
        bool | None, _option("Sources and targets are different kinds of vertex.", "--two-mode/--no-two-mode")
    ] = None
    time_unit: Annotated[
        str | None, _option("Numeric times are in s, ms, us, ns, excel or yyyymmdd.", metavar="UNIT")
    ] = None
    ordered: Annotated[bool, _option("The rows are in the order of events.", "--ordered")] = False
    messages: Annotated[bool, _option("Join the rows that share a sender and a time.", "--messages")] = False
    drop_incomplete: Annotated[
        bool, _option("Leave out the rows that lack a name, a time or a count.", "--drop-incomplete")
    ] = False
    vertices: Annotated[str | None, _option("A table of vertices and attributes.", metavar="FILE")] = None
    vertex_columns: Annotated[
        str | None, _option("Names for that table's columns, such as id,class.", metavar="NAMES")
    ] = None
    encoding: Annotated[str | None, _option("The text's encoding, if it is not UTF-8.")] = None
    separator: Annotated[str | None, _layout("What divides cells: a character, tab or space.")] = None
    member_separator: Annotated[str | None, _layout("What divides names within a cell, or none.")] = None
    header: Annotated[bool | None, _layout("Whether the first row is a header.", "--header/--no-header")] = (
        None
    )
    comments: Annotated[
        bool | None, _layout("Whether a line that begins with # is a comment.", "--comments/--no-comments")
    ] = None
    decimal: Annotated[str | None, _layout("The decimal mark: point or comma.")] = None
    dates: Annotated[str | None, _layout("day-first or month-first.")] = None
    timezone: Annotated[str | None, _layout("The zone of bins and of times that name none.")] = None
    repeated_hour: Annotated[
        str | None, _layout("A time that clocks showed twice: in-order, first or second.")
    ] = None
    network: Annotated[str | None, _layout("One network of several in a file, by title or number.")] = None
    sheet: Annotated[str | None, _layout("A workbook's sheet.")] = None

    def options(self) -> dict[str, Any]:
        """The options that the user passed."""
        return {name: value for name, value in vars(self).items() if value != getattr(Reading, name)}
