"""Each term against a loop over the earlier events that is short enough to check by eye."""

import math

import numpy as np
import polars as pl
import pytest

from netstore import Interactions, Vertices
from netstore.models.events import terms as vocabulary
from netstore.models.events.estimation import WHOLE, Design, rules_of, with_controls
from netstore.models.events.layout import DYAD, RECEIVER

N = 7
AGE, GROUP = [3, 9, 4, 4, 20, 1, 7], list("aabbbcc")
FRIENDS = {"friends": {"source": ["0", "2", "stranger"], "target": ["1", "5", "0"], "years": [2, 7, 1]}}


def log_of(directed, size=45, width=2):
    rng = np.random.default_rng(3)
    members = np.concatenate([rng.choice(N, width, replace=False) for _ in range(size)])
    return Interactions(
        Vertices.numbered(N, pl.DataFrame({"age": AGE, "group": GROUP})),
        members,
        np.arange(0, width * size + 1, width),
        kind="edge" if width == 2 else "hyperedge",
        directed=directed,
        time=np.sort(rng.integers(0, 60, size)),
        attributes=pl.DataFrame({"w": rng.uniform(0.5, 3, size)}),
    )


def by_hand(past, i, j, now):
    """`past` holds (source, target, time, weight)."""
    everyone = range(N)

    def count(a=None, b=None, half_life=math.inf, weighted=False):
        chosen = [(t, w) for s, r, t, w in past if a in (None, s) and b in (None, r)]
        return sum((w if weighted else 1) * 0.5 ** ((now - t) / half_life) for t, w in chosen)

    def last(a=None, b=None):
        return max((t for s, r, t, _ in past if a in (None, s) and b in (None, r)), default=-math.inf)

    def rank(times):
        return 1 / (1 + sum(t > times[j] for t in times)) if times[j] > -math.inf else 0

    def partners(v):
        return {h for h in everyone if count(v, h) + count(h, v)}

    previous = [(s, r) for s, r, t, _ in past if t == last()]
    senders, receivers = ({pair[end] for pair in previous} for end in (0, 1))
    third = {h for h in everyone if previous and h not in senders | receivers}
    turns = sorted({t for s, _, t, _ in past if s == i})
    return {
        "inertia": count(i, j),
        "inertia(scale=binary)": count(i, j) > 0,
        "inertia(above=1)": max(count(i, j) - 1, 0),
        "inertia(half_life=5, scale=log, weight=w)": math.log1p(count(i, j, 5, True)),
        "inertia(half_life=2, clock=sender)": sum(
            0.5 ** ((len(turns) - 1 - turns.index(t)) / 2) for s, r, t, _ in past if (s, r) == (i, j)
        ),
        "reciprocity(half_life=9)": count(j, i, 9),
        "indegree_receiver(half_life=9)": count(None, j, 9),
        "indegree_receiver(scale=binary)": sum(count(h, j) > 0 for h in everyone),
        "outdegree_receiver": count(j),
        "indegree_sender(weight=w)": count(None, i, weighted=True),
        "outdegree_sender(scale=log)": math.log1p(count(i)),
        "degree_sender(scale=binary)": len(partners(i)),
        "otp": sum(min(count(i, h), count(h, j)) for h in everyone),
        "otp(half_life=9)": sum(min(count(i, h, 9), count(h, j, 9)) for h in everyone),
        "itp(scale=log)": math.log1p(sum(min(count(h, i), count(j, h)) for h in everyone)),
        "osp(scale=binary)": sum(min(count(i, h), count(j, h), 1) for h in everyone),
        "isp": sum(min(count(h, i), count(h, j)) for h in everyone),
        "shared_partners": len(partners(i) & partners(j)),
        "shared_partners(latest=32)": len(partners(i) & partners(j)),
        "four_cycles": sum(len(partners(h) & partners(j) - {i}) for h in partners(i)),
        "rrank_send": rank([last(i, h) for h in everyone]),
        "rrank_receive": rank([last(h, i) for h in everyone]),
        "recency_send": 1 / (1 + now - last(i, j)),
        "recency_receive(half_life=4)": 0.5 ** ((now - last(j, i)) / 4),
        "recency_receiver(within=3)": now - max(last(j), last(None, j)) <= 3,
        "age_sender": math.log1p(now - min((t for *ends, t, _ in past if i in ends), default=now)),
        "ps_abba": (j, i) in previous,
        "ps_abab": (i, j) in previous,
        "ps_abby": i in receivers and j in third,
        "ps_abay": i in senders and j in third,
        "ps_abxa": i in third and j in senders,
        "ps_abxb": i in third and j in receivers,
        "ps_abxy": i in third and j in third,
        "same(group)": GROUP[i] == GROUP[j],
        "difference(age)": abs(AGE[i] - AGE[j]),
        "sender(age)": AGE[i],
        "receiver(group, level=b)": GROUP[j] == "b",
        "tie(friends)": (i, j) in {(0, 1), (2, 5)},
        "tie(friends, weight=years)": {(0, 1): 2, (2, 5): 7}.get((i, j), 0),
    }


def listed(log, formula, part, sampling):
    rules = rules_of(log.kind, log.directed, False, False, None)
    design = Design(log, rules, None, FRIENDS, np.arange(log.rows), True, 1)
    return design.statistics(part, vocabulary.parse(formula), sampling)


@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("part", "sampling"), [(RECEIVER, WHOLE), (DYAD, with_controls(1, DYAD))])
def test_every_term_is_what_a_loop_over_the_past_gives(directed, part, sampling):
    log, formula = log_of(directed), " + ".join(by_hand([], 0, 1, 0))
    events = list(zip(log.source.tolist(), log.target.tolist(), log.time, log.attributes["w"], strict=True))
    events += [] if directed else [(r, s, t, w) for s, r, t, w in events]
    for row in listed(log, formula, part, sampling).sample(120, seed=1).iter_rows(named=True):
        now = log.time[row["row"]]
        expected = by_hand([e for e in events if e[2] < now], int(row["source"]), int(row["target"]), now)
        assert {name: row[name] for name in expected} == pytest.approx(
            {k: float(v) for k, v in expected.items()}
        )


def test_subset_repetition_is_the_mean_count_with_the_members_so_far():
    log = log_of(True, 20, 3)
    rows = log.members.reshape(-1, 3).tolist()
    for row in listed(log, "subset_repetition + inertia", RECEIVER, WHOLE).iter_rows(named=True):
        past = [members for members, time in zip(rows, log.time, strict=True) if time < log.time[row["row"]]]
        given, j = rows[row["row"]][: 1 + row["choice"] % 2], int(row["target"])
        assert j not in given
        assert row["subset_repetition"] == np.mean([sum({i, j} <= {*each} for each in past) for i in given])
        assert row["inertia"] == sum(each[0] == given[0] and j in each for each in past)
