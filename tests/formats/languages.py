"""Samples of the text that netstore parses besides files of networks, and what reads each.

A reader takes the damaged file and a `random.Random`. It may raise `InputError`, and nothing else.
"""

from datetime import UTC, datetime

import polars as pl

import netstore
from dynamics.scenarios.building import build
from dynamics.scenarios.scenario import Scenario
from dynamics.sources.lines import Sample, records
from netstore import sources
from netstore.core.errors import InputError
from netstore.models.events import terms as event_terms
from netstore.models.terms import formula, statistics
from netstore.models.terms.setting import Setting
from netstore.networks import times

SCENARIO = """\
name = "daily"
seed = 11
start = 2025-03-03T00:00:00Z
until = "7d"

[[process]]
network = "messages"
model = "hollywood"
rate = 0.2
clock = { kind = "cycle", period = "1d", amplitude = 0.9, peak = "14h" }
alpha = 0.5
theta = 100.0
sizes = { 2 = 0.7, 3 = 0.3 }
monitors = ["estimates", { kind = "alarm", every = "1h", threshold = 5.0 }]

[[change]]
at = "5d"
network = "messages"
rate = 0.08
"""

TIES = """\
until = 120.0
pace = 2.0
output = "out.jsonl"
[[process]]
model = "rewiring"
continuous = true
size = 20
initial = { model = "erdos-renyi", p = 0.1 }
form = 0.002
dissolve = 0.2
monitors = ["density", "rates"]
[[change]]
at = 60.0
dissolve = 0.1
"""

REPLAY = """\
[[process]]
replay = { source = "log.csv", kind = "edge", where = "time > 1", since = 1, undirected = true }
clock = { kind = "bursts", rate = 2, branching = 0.8, decay = "2min" }
size = 2
"""

SAMPLES = {
    "formula": {
        "ergm": 'y ~ edges + nodematch("class", diff=TRUE, levels=-c(1)) + gwesp(0.5, fixed=T) + kstar(2:3)',
        "more.ergm": "nodemix(class, levels2=c(1, 2)) + absdiff(age, pow=2) + degree(1) + esp(0:1)",
        "events": "inertia(half_life=1.5d, scale=log) + same(class) + recency_send(within=2h) + otp",
    },
    "spans": {
        **{f"{text}.span": text for text in ("90s", "1.5 hours", "1mo", "2w", "3600", "1e3")},
        **{f"{at}.time": text for at, text in enumerate(("2024-03-01T09:30:00.5+01:00", "2024-03", "17e8"))},
    },
    "where": {
        "numbers": "(rating < 0 or rating between 2 and 4) and x >= 1.5",
        "text": "source in ('a', 'it''s') and \"the kind\" != 'x' or seen = true",
        "count": "count = 2 OR (x <> -1 AND rating IN (1, 2.0))",
    },
    "scenario": {"daily.toml": SCENARIO, "ties.toml": TIES, "replay.toml": REPLAY},
    "feed": {
        "feed.csv": '# log\nsource,target,time,note\na,b,1,"x\ny"\nb,c,2,z\n\nc,a,3,"q""r"\na,c,4,\n',
        "feed.jsonl": "".join(f'{{"source":"a","target":{k},"time":"2024-03-0{k}"}}\n' for k in (1, 2, 3)),
        "feed.txt": "1 2 10\n2 3 11\n% note\n3 1 12\n",
    },
}

RATED = netstore.read(
    {
        "source": ["a", "it's", "b", "c"],
        "target": ["b", "a", "c", "a"],
        "count": [1, 2, 1, 3],
        "rating": [-1, 2, None, 255],
        "x": [1.5, float("nan"), -1.0, None],
        "the kind": ["x", "", None, "é中"],
        "seen": [True, False, None, True],
    }
)
_CLOCKS = [
    pl.Series([3, 4, 2500]),
    pl.Series([0.5, 1e6]),
    pl.Series([1_700_000_000, 1_720_000_000]),
    pl.Series([datetime(2024, 1, 31, tzinfo=UTC), datetime(2024, 11, 3, 6, tzinfo=UTC)]),
]


def _typed(path):
    """Text as Python receives it from a command line."""
    return path.read_bytes().decode(errors="surrogateescape")


def read_formula(path, rng):
    if path.name == "events":
        terms = event_terms.parse(_typed(path))
        assert event_terms.parse(event_terms.written(terms)) == terms
    else:
        setting = Setting.described({"class": [*"aabbc"], "age": [1, 2, 3, 5, 8]}, directed=False)
        statistics.statistics(formula.parse(_typed(path), statistics.OPERATORS), setting)


def read_span(path, rng):
    clock, zone = rng.choice(_CLOCKS), rng.choice([None, "America/New_York"])
    if path.suffix == ".span":
        times.periods(clock, _typed(path), zone)
    else:
        log = netstore.Interactions.from_lists(["ab"] * len(clock), time=clock)
        log.between(times.time_in(_typed(path), *log.time_range, zone))


def read_condition(path, rng, store):
    """The store, which holds `RATED` under the name of the file's folder, must keep what memory keeps."""
    if path.parent.name not in store:
        store.save(path.parent.name, RATED)
    expected = sources.load(RATED, where=_typed(path)).to_frame()
    try:
        found = sources.load(path.parent.name, store=store, where=_typed(path)).to_frame()
    except InputError as error:
        raise AssertionError("Only the store refused it.") from error
    assert found.equals(expected)


def read_scenario(path, rng):
    """A scenario is built and not run, and only if it reads nothing but its own folder's log."""
    (path.parent / "log.csv").write_text("source,target,time\na,b,1\nb,c,2\nc,a,4\n")
    scenario = Scenario.read(path)
    named = [each for spec in scenario.process for each in (spec.replay, spec.continues, spec.like) if each]
    if all(each.source == "log.csv" for each in named):
        Scenario.of(build(scenario).scenario.to_dict())


def read_feed(path, rng):
    data = path.read_bytes()
    lines = records(data, quiet=rng.random() < 0.5, ended=rng.random() < 0.5)
    assert data.startswith(b"".join(lines))
    if found := Sample.of(lines[: rng.randint(1, 6)], path.name, {}):
        sample, header = found
        # Each bad line costs a reading, so only so many fit under the cap on time.
        sample.read(lines[header : header + 100], path.name, {}, lambda log: None)


READERS = {"formula": read_formula, "spans": read_span, "scenario": read_scenario, "feed": read_feed}
