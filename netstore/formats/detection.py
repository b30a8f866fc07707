"""Which format a source is in, by its content first and by its name second."""

import json
import re

from netstore.core.errors import InputError
from netstore.formats.files import PARQUET_MAGIC, File, suffix_of

_MAGIC = {PARQUET_MAGIC: "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_SUFFIXES = {
    **dict.fromkeys((".json", ".jsonl", ".ndjson", ".hif"), "json"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "excel"),
    ".paj": "pajek",
    **{f".{name}": name for name in ("parquet", "graphml", "gexf", "gml", "mtx", "mbox", "csv", "tsv")},
}
#: How each format's text begins.
_OPENINGS = {
    "mtx": r"\A%%?MatrixMarket",
    "konect": r"\A% *(sym|asym|bip)\b",
    "mbox": r"\AFrom [^\n]*[0-9]:[0-9][^\n]*\n[!-9;-~]+:",
    "graphml": r"(?s)\A(<.*)?<(\w+:)?graphml[\s>]",
    "gexf": r"(?s)\A(<.*)?<gexf[\s>]",
    "json": r'\A(\[\s*)?\{\s*"|\A\[\s*(\[|\]\s*\Z)|\A\["[^\n]*\]\s*(\n|\Z)',
    "pajek": r"(?i)\A((%[^\n]*|\*(network|partition|vector)[^\n]*)?\n)*\s*\*vertices[ \t]+[0-9]",
    "gml": r"\A(((#|Creator|Version)[^\n]*)?\n)*graph\s*\[",
    # A header, or a numbered line with stars or round-trip times.
    "traceroute": r"(?m)^(traceroute6?|Tracing route) to |"
    r"^ *[0-9]{1,2} +(\* +\* +\*|[^,;\t\n]{0,300}[0-9] ms\b)",
}
_OPENING_BYTES = 2**13
#: Files that would pass for delimited text, or be refused for the wrong reason.
_FOREIGN = {
    r"(?i)<(\?xml|!doctype|html)": "a web page or XML, but neither GraphML nor GEXF",
    r"version \S+git-lfs": "only a Git LFS pointer. Fetch the file itself with git lfs pull",
    r"(?i)(strict )?(di)?graph\b[^\n,;]*\{|nodedef>|"
    r"dl[\s,]+(n[rcm]?\s*[=\d]|format)": "DOT, GDF or DL. Save it as GraphML or CSV",
}
_FOREIGN_SUFFIXES = (".tgf", ".eml", ".msg", ".pst", ".rds", ".rda", ".rdata", ".dta", ".sav", ".mat", ".pkl")


def detect(file: File) -> str:
    """The name of a file's format. Text that is nothing else is delimited."""
    for magic, name in _MAGIC.items():
        if file.data.startswith(magic):
            return name
    start = file.data[:_OPENING_BYTES]
    opening = re.sub("\r\n?", "\n", start.decode(json.detect_encoding(start), "ignore")).lstrip()
    named = _SUFFIXES.get(suffix_of(file.name))
    for name, pattern in _OPENINGS.items():
        if re.search(pattern, opening) and not (name == "traceroute" and named):
            return name
    for pattern, what in _FOREIGN.items():
        if re.match(pattern, opening):
            raise InputError(f"{file.name} is {what}.")
    if suffix_of(file.name) in _FOREIGN_SUFFIXES:
        raise InputError(f"{file.name} is in a format that is not read. Save it as CSV, Parquet or GraphML.")
    return named or "csv"
