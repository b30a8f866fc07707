"""Damage sample inputs at random, and require that each is read or refused with an `InputError`.

    python -m tests.formats.fuzz --minutes 10 [--seed N] [PARSER ...]

The parsers run in turn, each in a process of its own and for that many minutes of CPU time. The first crash
of each kind is printed with its input. An input that passes a cap ends the process, and is left in a folder.
"""

import argparse
import faulthandler
import random
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import psutil

import netstore
from netstore.core.errors import InputError
from netstore.store import PrivateServer
from tests.formats import languages
from tests.formats.samples import BY_PARSER

SAMPLES = BY_PARSER | languages.SAMPLES
PARSERS = [*SAMPLES, "manifest"]

#: The CPU seconds of one input, and the bytes of the process.
SECONDS_CAP, MEMORY_CAP = 10, 2**30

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
        if rng.random() < 0.02 and len(data) < 5000:  # A very long number, line or list, or deep nesting.
            parts[at] = b"".join(parts[at : at + rng.randint(1, 3)]) * 5000
        data = b"".join(parts[: at + 1] if rng.random() < 0.03 else parts)
    return data


def shortened(data):
    return repr(re.sub(rb"(?s)(.{1,80}?)\1{100,}", rb"<\1 many times>", data[:100_000])[:900])


def samples(parser, folder):
    """Write a parser's samples into a folder. A manifest's samples are what netstore itself writes."""
    for name, text in SAMPLES.get(parser, {}).items():
        (folder / name).write_text(text, encoding="utf-8")
    if parser == "manifest":
        log = netstore.read({"source": ["a", "b"], "target": ["b", "c"], "time": [1, 2]}, vertices=["c", "d"])
        for suffix in ("csv", "jsonl", "hif", "graphml", "gexf"):
            netstore.write(log, folder / f"x.{suffix}")
    return {path: path.read_bytes() for path in sorted(folder.iterdir())}


def read_network(parser, path, rng):
    source = path.parent if parser == "benson" else Path(str(path).removesuffix(".netstore.json"))
    options = {}
    while rng.random() < 0.3:
        options |= rng.choice(OPTIONS)
    if parser == "delimited" and rng.random() < 0.1:
        source, options = path.parent / "paths.ngram", {"vertices": path}
    try:
        netstore.describe(netstore.read(source, **options)).sentences()
    except BaseException as error:
        error.add_note(f"Reading {source.name} with {options}")
        raise


def trials(parser, folder, seed, store=None):
    """Read one damaged sample after another, and yield whether each was accepted, or else its crash."""
    rng, originals = random.Random(seed), samples(parser, folder)
    readers = languages.READERS | {"where": partial(languages.read_condition, store=store)}
    read = readers.get(parser, partial(read_network, parser))
    while True:
        path = rng.choice(list(originals))
        path.write_bytes(damaged(originals[path], rng))
        try:
            read(path, rng)
            outcome = True
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # A panic in Polars is no Exception.
            error.add_note(f"{path.name} is {shortened(path.read_bytes())}")
            # The reader's last resort names no cause.
            refused = isinstance(error, InputError) and "cannot be read as a network" not in str(error)
            outcome = False if refused else error
        yield outcome
        path.write_bytes(originals[path])


def capped(outcomes):
    """End the process, and show where it was, when one input takes too much CPU time or memory."""
    faulthandler.enable()
    faulthandler.register(signal.SIGPROF, chain=True)
    threading.Thread(target=_watch_memory, daemon=True).start()
    # For a leap that is too quick for the watcher.
    resource.setrlimit(resource.RLIMIT_DATA, (4 * MEMORY_CAP, resource.RLIM_INFINITY))
    signal.setitimer(signal.ITIMER_PROF, 6 * SECONDS_CAP)  # The first input pays for imports.
    for outcome in outcomes:
        signal.setitimer(signal.ITIMER_PROF, 0)
        yield outcome
        signal.setitimer(signal.ITIMER_PROF, SECONDS_CAP)


def _watch_memory():
    while psutil.Process().memory_info().rss < MEMORY_CAP:
        time.sleep(0.1)
    print("Over the cap on memory.", flush=True)
    signal.raise_signal(signal.SIGPROF)


def _place(error):
    """A kind of crash: its type and netstore's last line before it."""
    frames = traceback.extract_tb((error := error.__cause__ or error).__traceback__)
    own = [(frame.filename, frame.lineno) for frame in frames if "site-packages" not in frame.filename]
    return type(error), *own[-1:]


def run(parser, minutes, seed):
    folder, counts, crashes = Path(tempfile.mkdtemp(prefix=f"fuzz-{parser}-")), Counter(), set()
    print(f"{parser}: the input is in {folder}", flush=True)
    with ExitStack() as stack:
        store = None
        if parser == "where":
            server = PrivateServer(
                Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
            )
            stack.callback(server.stop)
            store = stack.enter_context(netstore.Store(home=server.home))
            store.list()  # Started in this way, the server stops by itself if a cap ends the process.
        start = time.process_time()
        for outcome in capped(trials(parser, folder, seed, store)):
            counts[outcome if isinstance(outcome, bool) else "crash"] += 1
            if not isinstance(outcome, bool) and _place(outcome) not in crashes:
                crashes.add(_place(outcome))
                print(*traceback.format_exception(outcome, limit=-4), sep="", flush=True)
            if (spent := time.process_time() - start) > 60 * minutes:
                break
    shutil.rmtree(folder)
    print(
        f"{parser}: {counts.total():,} inputs, {counts[True]:,} accepted, {counts['crash']:,} crashes of "
        f"{len(crashes)} kinds ({spent:.0f} s of CPU)"
    )
    return bool(crashes)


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
