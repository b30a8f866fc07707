"""The terms that are used when none are given, with time scales and attributes taken from the data."""

from __future__ import annotations

import math

import numpy as np

from netstore.models.clocks.combined import counts_seconds
from netstore.models.events import terms as vocabulary
from netstore.models.events.layout import Rules
from netstore.models.events.terms import Term
from netstore.models.interactions import event_times
from netstore.networks import Interactions, Vertices
from netstore.networks.vertices import MODE
from netstore.numerics.ragged import distinct

#: The most vertex attributes that are given a term by default.
MAX_ATTRIBUTES = 6
#: Decaying two-paths are slow to count, so a predictor uses them only up to this many vertices.
MAX_FOR_TWO_PATHS = 500
#: The vertex attributes that say how busy each vertex of a twin was in its original.
DEGREE, PARTNERS = "original_degree", "original_partners"
_DURATIONS = {"1s": 1, "3s": 3, "10s": 10, "30s": 30, "1min": 60, "3min": 180, "10min": 600, "30min": 1800}
_DURATIONS |= {f"{n}h": n * 3600 for n in (1, 3, 8)} | {f"{n}d": n * 86400 for n in (1, 3, 7, 30, 90, 365)}


def half_lives(log: Interactions) -> tuple[str, str]:
    """A short and a long time scale, in round numbers.

    The short one is the median gap between a vertex's events. The long one lies midway from there to the
    whole span on a logarithmic scale, and is at least 10 times as long.
    """
    times, rows = event_times(log), min(log.rows, 20_000)
    members = log.members[log.offsets[-rows - 1] :]
    at = np.repeat(times[-rows:], np.diff(log.offsets[-rows - 1 :]))
    order = np.argsort(members, kind="stable")
    gaps = np.diff(at[order])[np.diff(members[order]) == 0]
    short = float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0
    long = max(math.sqrt(short * (times[-1] - times[0])), 10 * short)
    if counts_seconds(log) and times[-1] - times[0] >= 86400 and 1 <= short <= 1e6:
        return _nearest_duration(short), _nearest_duration(long)
    return f"{float(f'{short:.1g}'):.12g}", f"{float(f'{long:.1g}'):.12g}"


def _nearest_duration(length: float) -> str:
    return min(_DURATIONS, key=lambda name: abs(math.log(_DURATIONS[name] / length)))


def attribute_terms(vertices: Vertices, rules: Rules) -> list[Term]:
    """Homophily on each complete attribute: `same` for categories, and `difference` for numbers."""
    terms = []
    for values in [] if rules.two_mode else vertices.attributes:
        levels, numeric = values.n_unique(), values.dtype.is_numeric()
        usable = not values.dtype.is_nested() and not values.has_nulls() and levels > 1
        if not usable or values.name in (MODE, DEGREE, PARTNERS):
            continue
        if numeric and levels > 12:
            terms += [Term("difference", values.name)] * bool(values.is_finite().all())
        elif levels <= len(values) / 2:
            terms.append(Term("same", values.name))
    return terms[:MAX_ATTRIBUTES]


def _with_standard_terms(formula: list[str], log: Interactions, rules: Rules) -> list[Term]:
    """Add terms for closure, loops, newcomers and homophily, as far as the data allow them."""
    formula += ["four_cycles(scale=log)" if rules.two_mode else "shared_partners(latest=32, scale=log)"]
    formula += ["subset_repetition(scale=log)"] * (log.kind == "hyperedge") + ["loop"] * rules.loops
    for end in ("sender", "receiver") if rules.open_population else ():
        formula += [f"newcomer_{end}", f"newcomer_{end}(by=vertices)", f"newcomer_{end}(by=recent)"]
    return vocabulary.parse(" + ".join(dict.fromkeys(formula))) + attribute_terms(log.vertices, rules)


def explaining_terms(log: Interactions, rules: Rules) -> list[Term]:
    """Repetition, reciprocity, popularity and activity, each lasting and recent; closure; and homophily."""
    short, _ = half_lives(log)
    counts = ["inertia", "reciprocity", "indegree_receiver", "outdegree_receiver"]
    counts += ["outdegree_sender", "indegree_sender"]
    if rules.two_mode or not rules.directed:
        counts = ["inertia", "degree_receiver", "degree_sender"]
    formula = [f"{name}({decay}scale=log)" for name in counts for decay in ("", f"half_life={short}, ")]
    return _with_standard_terms(["inertia(scale=binary)", *formula, "rrank_partner"], log, rules)


def simulating_terms(log: Interactions, rules: Rules, step: float) -> list[Term]:
    """Terms that follow a log closely and are bounded or logarithmic, so that a simulation does not run away.

    `step` is the grid on which the times lie, if many of them are tied.
    """
    short, long = half_lives(log)
    both = rules.directed and not rules.two_mode
    formula = ["inertia(scale=binary)", "inertia(scale=log)", f"inertia(half_life={long}, scale=log)"]
    formula += [f"recency_send(half_life={short})", "rrank_partner"]
    formula += ["reciprocity(scale=binary)", f"reciprocity(half_life={long}, scale=log)"] * both
    formula += [f"recency_receive(half_life={short})", f"recency_receive_sender(half_life={short})"] * both
    formula += ["outdegree_sender(scale=log)", "indegree_receiver(scale=log)"] * both
    for end in ("sender", "receiver"):
        formula += [f"degree_{end}(scale=log)", f"degree_{end}(half_life={long}, scale=log)"]
        formula += [f"recency_{end}(half_life={short})", f"recency_{end}(within=1e18)"]
        formula += [f"degree_{end}(half_life={long})", f"degree_{end}(scale=binary)"]
        formula += [
            f"{end}({name}, scale=log)" for name in (DEGREE, PARTNERS) if name in log.vertices.attributes
        ]
    for name in ("send", "sender", "receiver") if step else ():
        formula += [f"recency_{name}(within=0)", f"recency_{name}(within={step:.12g})"]
    return _with_standard_terms(formula, log, rules)


def predicting_terms(log: Interactions, rules: Rules) -> list[Term]:
    """Every kind of statistic at several time scales, for a predictor that combines them freely.

    The log holds the weights of `predictor.with_weights`.
    """
    times = event_times(log)
    span = max(float(times[-1] - times[0]), 1e-9)
    decay = ["", *(f"half_life={span / 4 / 18**k:.6e}, " for k in range(4))]
    unit = f"unit={span / 1e7:.6e}"
    formula = ["inertia(scale=binary)", "rrank_partner", "rrank_partner_of", f"age_send({unit})"]
    counts, recencies = ["inertia", "indegree_receiver"], ["send", "receive_receiver"]
    if rules.directed:
        counts += ["reciprocity", "outdegree_receiver"]
        recencies += ["receive", "send_receiver"]
        formula += ["reciprocity(scale=binary)"]
    formula += [f"{name}({scale}scale=log)" for name in counts for scale in decay]
    formula += [f"outdegree_sender({scale}scale=log)" for scale in decay[::2]]
    formula += [
        f"recency_{name}(scale=log, {unit})" for name in (*recencies, "send_sender", "receive_sender")
    ]
    formula += [f"{way}degree_{end}(scale=binary)" for way in ("in", "out") for end in ("sender", "receiver")]
    formula += [f"age_receiver({unit})", f"age_sender({unit})"]
    formula += [f"inertia(half_life={turns}, clock=sender, scale=log)" for turns in (1, 4, 30)]
    formula += ["recency_send(clock=sender, scale=log)"]
    formula += [f"indegree_receiver({scale}weight=first, scale=log)" for scale in decay[1:4]]
    formula += [f"outdegree_sender({decay[2]}weight=first, scale=log)"]
    if rules.directed and (log.attributes["share"] < 1).sum() > log.rows / 5:
        for weight in ("once", "share"):
            formula += [f"inertia({scale}weight={weight}, scale=log)" for scale in decay[:4]]
            formula += [
                f"inertia(half_life={turns}, clock=sender, weight={weight}, scale=log)" for turns in (4, 30)
            ]
            formula += [f"{name}({decay[2]}weight={weight}, scale=log)" for name in counts[1:3]]
        for name in ("isp", "itp", "otp") if len(distinct(log.members)) <= MAX_FOR_TWO_PATHS else ():
            formula += [f"{name}({scale}weight=once, scale=log)" for scale in decay[2:5:2]]
    elif rules.directed:
        formula += [f"inertia({scale}weight=visit, scale=log)" for scale in decay[:3:2]]
        formula += [
            "inertia(half_life=30, clock=sender, weight=visit, scale=log)",
            "outdegree_sender(weight=visit, scale=log)",
        ]
    formula += ["shared_partners(latest=4)", "four_cycles(latest=2)", "four_cycles(scale=log)"]
    return _with_standard_terms(formula, log, rules)
