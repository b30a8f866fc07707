"""Damage sample files at random, and require that each is read or refused with an `InputError`.

    python -m tests.formats.fuzz --minutes 10 [--seed N] [PARSER ...]

The parsers run in turn, each in a process of its own and for that many minutes of CPU time.
The input that broke one is left in a folder.
"""

import argparse
import faulthandler
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

import netstore
from netstore.core.errors import InputError
from tests.formats.samples import BY_PARSER

PARSERS = [*BY_PARSER, "manifest"]

PIECES = [
    *(bytes([byte]) for byte in b"\"',;|\t\r\n #%*-+.:/\\[]{}<>&=@()0\x00\xff"),
    *b'null true [] {} "" NaN inf -1 0 1e999 99999999999999999999 1.5 255 \\ud800 &#0; time end'.split(),
    *map(str.encode, ("\ufeff", "\u00a0", "é中", "٣", "²", "31/02/2024", "25:61")),
]
OPTIONS = [
    *({"kind": kind} for kind in ("edge", "hyperedge", "path", "graph", "history")),
    *(
        {"columns": roles}
        for roles in ("source,target,time", "_,members,count", "count=weight", "vertex,count")
    ),
    *({name: True} for name in ("undirected", "two_mode", "messages", "header", "drop_incomplete")),
    {"header": False},
    {"time_unit": "excel"},
    {"comments": False},
    {"separator": "space"},
    {"member_separator": ";"},
    {"decimal": "comma"},
    {"timezone": "Europe/Paris"},
    {"encoding": "latin-1"},
]


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 3, 6])):
        parts = re.findall(
            rng.choice([rb'(?s)"[^"\n]*"|[\w.]+|.', rb"(?s)\w+|.", rb"[^\n]*\n|[^\n]+"]), data
        ) or [b""]
        at, other = rng.randrange(len(parts)), rng.choice(parts)
        piece = rng.choice(PIECES)
        parts[at] = rng.choice(
            [b"", piece, piece, other, parts[at] + piece, parts[at] + other, parts[at] * 3]
        )
        data = b"".join(parts[: at + 1] if rng.random() < 0.03 else parts)
    return data


def samples(parser, folder):
    """Write a parser's samples into a folder. A manifest's samples are what netstore itself writes."""
    for name, text in BY_PARSER.get(parser, {}).items():
        (folder / name).write_text(text, encoding="utf-8")
    if parser == "manifest":
        log = netstore.read({"source": ["a", "b"], "target": ["b", "c"], "time": [1, 2]}, vertices=["c", "d"])
        for suffix in ("csv", "jsonl", "hif", "graphml", "gexf"):
            netstore.write(log, folder / f"x.{suffix}")
    return {path: path.read_bytes() for path in sorted(folder.iterdir())}


def _accepted(source, options):
    try:
        netstore.describe(netstore.read(source, **options)).sentences()
    except InputError as error:
        if "cannot be read as a network" in str(error):  # The last resort, which names no cause.
            raise error.__cause__ from None
        return False
    return True


def trials(parser, folder, seed):
    """Read one damaged file after another, and yield whether each was accepted."""
    rng, originals = random.Random(seed), samples(parser, folder)
    while True:
        path = rng.choice(list(originals))
        path.write_bytes(damaged(originals[path], rng))
        source = folder if parser == "benson" else Path(str(path).removesuffix(".netstore.json"))
        options = {}
        while rng.random() < 0.3:
            options |= rng.choice(OPTIONS)
        if parser == "delimited" and rng.random() < 0.1:
            source, options = folder / "paths.ngram", {"vertices": path}
        try:
            accepted = _accepted(source, options)
        except BaseException as error:
            error.add_note(
                f"Reading {source.name} with {options}; {path.name} is {path.read_bytes()[:600]!r}"
            )
            raise
        yield accepted
        path.write_bytes(originals[path])


def run(parser, minutes, seed):
    folder, start, outcomes = Path(tempfile.mkdtemp(prefix=f"fuzz-{parser}-")), time.process_time(), []
    faulthandler.enable()
    try:
        for accepted in trials(parser, folder, seed):
            outcomes.append(accepted)
            if time.process_time() - start > 60 * minutes:
                break
    except BaseException:
        print(f"{parser}: FAILED after {len(outcomes):,} inputs; see {folder}\n{traceback.format_exc(-4)}")
        return 1
    shutil.rmtree(folder)
    spent = f"{time.process_time() - start:.0f} s of CPU"
    print(f"{parser}: {len(outcomes):,} inputs, {sum(outcomes):,} accepted, no crash ({spent})")
    return 0


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("parsers", nargs="*", default=PARSERS)
    arguments.add_argument("--minutes", type=float, default=10, help="CPU time for each parser")
    arguments.add_argument("--seed", type=int, default=0)
    given = arguments.parse_args()
    if len(given.parsers) == 1:
        return run(given.parsers[0], given.minutes, given.seed)
    command = [sys.executable, "-m", __spec__.name, f"--minutes={given.minutes}", f"--seed={given.seed}"]
    failed = [parser for parser in given.parsers if subprocess.call([*command, parser])]
    return f"Failed: {', '.join(failed)}" if failed else 0


if __name__ == "__main__":
    sys.exit(main())
