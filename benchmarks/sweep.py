"""Time every command on interactions, and its Python call, at several sizes and on awkward shapes.

    python -m benchmarks.sweep [--stored] [--shapes S ...] [--sizes N ...] [--jobs J ...]

A cell is a whole command's seconds and peak gigabytes, and in brackets the seconds of the warm Python call on
a network that is already read. Growth is from the last size but one to the last.
"""

import argparse
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any, NamedTuple

import netstore
from benchmarks.harness import Run, command, seconds
from benchmarks.logs import SHAPES
from netstore import Interactions
from netstore.store import PrivateServer


class Job(NamedTuple):
    """A command's words around its source, and the call that does the same."""

    before: str
    after: str
    call: Callable[[Interactions], Any]


def _sample(scheme: str, size: int) -> Job:
    call = partial(netstore.sample, scheme, size=size, seed=1)
    return Job(f"sample {scheme}", f"--size {size} --seed 1", call)


def _fit(model: str) -> Job:
    return Job(f"fit {model}", "--seed 1", partial(netstore.fit, model, seed=1))


def _test(hypothesis: str) -> Job:
    return Job(f"test {hypothesis}", "--seed 1", partial(netstore.test, hypothesis, seed=1))


def _check(network: Interactions) -> None:
    netstore.check(netstore.fit("hollywood", network), network, seed=1)


def _report(network: Interactions) -> None:
    netstore.write_report(netstore.analyze(network, checks=True, seed=1), "report.html")


def _study(network: Interactions) -> None:
    netstore.study("edges", network, 1000, replicates=20, seed=1)


JOBS = {
    "describe": Job("describe", "", netstore.describe),
    "analyze": Job("analyze", "--seed 1", partial(netstore.analyze, seed=1)),
    "analyze --report": Job("analyze", "--report report.html --seed 1", _report),
    "fit hollywood": _fit("hollywood"),
    "fit markov": _fit("markov"),
    "check": Job("check hollywood", "--seed 1", _check),
    "forecast": Job("forecast", "--seed 1", partial(netstore.forecast, seed=1)),
    "compare": Job("compare", "--seed 1", partial(netstore.compare, seed=1)),
    "predict": Job("predict", "--seed 1", partial(netstore.predict, seed=1)),
    "test exchangeability": _test("exchangeability"),
    "test power-law": _test("power-law"),
    "flattening": Job("flattening", "", netstore.flattening),
    "sample edges": _sample("edges", 1000),
    "sample snowball": _sample("snowball", 10),
    "sample random-walk": _sample("random-walk", 1000),
    "study": Job("study edges", "--size 1000 --replicates 20 --seed 1", _study),
    "export": Job("export", "out.parquet", partial(netstore.write, path="out.parquet")),
}


class Reading(NamedTuple):
    """A command's run, or None if it refused the log, and the seconds of its Python call."""

    run: Run | None
    call: float | None = None

    def __str__(self) -> str:
        if self.run is None:
            return "refused"
        call = "" if self.call is None else f" ({self.call:.2f})"
        return f"{self.run.seconds:.1f} s, {self.run.gigabytes:.1f} GB{call}"


def measure(shape: str, size: int, jobs: list[str], stored: bool) -> Iterator[tuple[str, Reading]]:
    """Each job's command and call on one log, in the present folder."""
    network, source = SHAPES[shape](size), "log.csv"
    netstore.write(network.to_frame(), source)  # As another program would write it, with no manifest.
    reading = ["--kind", network.kind]
    if stored:
        name = f"{shape}-{size}"
        yield "import", Reading(command("import", source, *reading, "--name", name))
        source, reading = name, []
    for label in jobs:
        before, after, call = JOBS[label]
        try:
            run = command(*before.split(), source, *reading, *after.split())
        except CalledProcessError:
            yield label, Reading(None)
        else:
            yield label, Reading(run, None if stored else seconds(partial(call, network)))


def table(shape: str, sizes: list[int], jobs: list[str], stored: bool) -> Iterator[str]:
    found: dict[str, list[Reading]] = {}
    for size in sizes:
        for label, reading in measure(shape, size, jobs, stored):
            found.setdefault(label, []).append(reading)
    for label, readings in found.items():
        smaller, larger, growth = readings[-2:][0].run, readings[-1].run, ""
        if smaller and larger:
            growth = f"{larger.seconds / smaller.seconds:.1f}x, {larger.gigabytes / smaller.gigabytes:.1f}x"
        yield f"| {' | '.join([shape, label, *map(str, readings), growth])} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stored", action="store_true", help="Import each log, and use the stored network.")
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    parser.add_argument("--sizes", nargs="+", type=int, default=[10**4, 10**6, 10**7])
    parser.add_argument("--jobs", nargs="+", choices=JOBS, default=list(JOBS))
    given = parser.parse_args()
    heads = ["Shape", "Command", *(f"{size:,} rows" for size in given.sizes), "Growth"]
    print(f"| {' | '.join(heads)} |\n{'|---' * len(heads)}|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(NETSTORE_HOME=str(Path(folder, "home")), NETSTORE_URI="")
        for label in given.jobs:  # Nothing is timed before it has been imported and compiled.
            JOBS[label].call(SHAPES[given.shapes[0]](2000))
        try:
            if given.stored:
                PrivateServer().start()
            for shape in given.shapes:
                print(*table(shape, given.sizes, given.jobs, given.stored), sep="\n", flush=True)
        finally:
            PrivateServer().stop()


if __name__ == "__main__":
    main()
