"""Benson's folders: the sizes of hyperedges in one file, and their members in another."""

import re
from pathlib import Path

import polars as pl

from netstore.core.errors import InputError
from netstore.formats import adjusting, limits
from netstore.formats.files import File
from netstore.formats.options import Options
from netstore.formats.tables import cells, delimited, members
from netstore.formats.tables.table import Table
from netstore.formats.tables.times import read_times
from netstore.networks import Interactions, Network, Vertices
from netstore.numerics.ragged import offsets_of

#: A file's name: that of the data set, and then which part it holds.
PART = re.compile(r"(.*?)-?(nverts|simplices|times|node-labels|simplex-labels)\.txt(\.gz)?")


def read_benson(file: File, options: Options) -> Network:
    """The set of files that this one belongs to."""
    if file.path is None:
        raise InputError("Benson's format is several files, so name their folder.")
    return from_folder(file.path, options)


def from_folder(path: Path, options: Options) -> Network:
    """A folder of `nverts`, `simplices` and perhaps `times` and labels, or any one of those files."""
    parts = _parts(path, options)
    lines = {part: table.column(0) for part, table in parts.items()}
    sizes = cells.counts(lines["nverts"], parts["nverts"], options)
    parts["nverts"].refuse(
        ~sizes.is_between(1, limits.MEMBERS), sizes, f"has the size {{}}, outside 1 to {limits.MEMBERS:,}."
    )
    for part, needed in (("simplices", int(sizes.sum())), ("times", len(sizes))):
        if part in parts and len(lines[part]) != needed:
            raise InputError(
                f"{parts[part].name} has {len(lines[part]):,} lines, and the sizes call for {needed:,}."
            )
    labelled = "simplex-labels" in parts and len(lines["simplex-labels"]) == len(sizes)
    network = Interactions(
        *Vertices.encode(members.required(lines["simplices"], parts["simplices"], "vertex")),
        offsets_of(sizes.to_numpy()),
        kind="hyperedge",
        directed=False,
        time=read_times(lines["times"], parts["times"], options) if "times" in parts else None,
        attributes=lines["simplex-labels"].to_frame("label") if labelled else pl.DataFrame(),
    )
    if "node-labels" not in parts:
        return network
    labels = lines["node-labels"].str.extract_groups(r"^(?<id>\S+)\s*(?<label>.+)?$").struct.unnest()
    return adjusting.on_vertices(network, Vertices(labels["id"], labels.select("label")))


def _parts(path: Path, options: Options) -> dict[str, Table]:
    """The lines of each file of one data set, by the part that it holds."""
    folder, own = (path, None) if path.is_dir() else (path.parent, PART.fullmatch(path.name))
    matches = [match for entry in sorted(folder.iterdir()) if (match := PART.fullmatch(entry.name))]
    stems = {own[1]} if own else {match[1] for match in matches if match[2] == "nverts"}
    paths = {match[2]: folder / match[0] for match in matches if match[1] in stems}
    if len(stems) != 1 or not {"nverts", "simplices"} <= paths.keys():
        raise InputError(f"{folder} must hold one NAME-nverts.txt and its NAME-simplices.txt.")
    return {part: delimited.read_lines(File.load(path, options.encoding)) for part, path in paths.items()}
