"""From the options of a fit to its population, terms, rows and controls."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.core.results import listed
from netstore.models.events import defaults, estimation, terms as vocabulary
from netstore.models.events.estimation import WHOLE, Design, with_controls
from netstore.models.events.layout import DYAD, Rules, Sampling
from netstore.models.events.terms import Term
from netstore.models.terms.setting import vertex_table
from netstore.networks import Graph, Interactions
from netstore.networks.times import check_seconds
from netstore.networks.vertices import MODE
from netstore.stats.ordering import rows_holding


def vertices_declared(network: Interactions) -> bool:
    """Whether the vertex table was given, and not just gathered from the rows."""
    provenance = network.provenance
    if provenance.origin in ("model", "session"):
        return provenance.details.get("parameters", {}).get("vertices") is not None
    described = set(network.vertices.attributes.columns) - {MODE}
    return bool(described) or (provenance.parent is None and not network.degrees.all())


def population_table(
    network: Interactions, terms: Sequence[Term], modes: Sequence[str] | None
) -> pl.DataFrame:
    """A closed population's names, with the attributes that a model with these terms and modes reads."""
    read = [term.subject for term in terms if vocabulary.names_attribute(term)] + ([MODE] if modes else [])
    attributes = [column for column in network.vertices.attributes if column.name in read]
    return pl.DataFrame([network.vertices.names, *attributes])


def tie_tables(covariates: Any) -> dict[str, dict[str, list[Any]]] | None:
    """The networks of `tie` terms as plain columns, with an undirected tie listed both ways."""
    if not covariates:
        return None
    if not isinstance(covariates, Mapping):
        raise InputError('The covariates must be a table by name, such as {"friends": a network}.')
    tables = {}
    for name, given in covariates.items():
        network = isinstance(given, Graph | Interactions)
        frame = given.to_frame() if network else pl.DataFrame(vertex_table(given))
        if not {"source", "target"} <= set(frame.columns):
            raise InputError(
                f"The covariate {name!r} must be a graph, edges, or a table of source and target."
            )
        frame = frame.select("source", "target", pl.selectors.numeric().exclude("source", "target"))
        if network and not given.directed:
            frame = pl.concat([frame, frame.with_columns(source="target", target="source")])
        tables[name] = frame.to_dict(as_series=False)
    return tables


def chosen_terms(
    log: Interactions, rules: Rules, formula: str | None, parts: Sequence[int], exact: bool, step: float
) -> tuple[list[Term], list[Term]]:
    """The terms that were asked for, and all that are to be fitted."""
    asked: list[Term] = []
    if formula is None:
        wanted = defaults.explaining_terms(log, rules)
    elif formula == "simulation":
        wanted = defaults.simulating_terms(log, rules, step)
    else:
        wanted = asked = list(vocabulary.by_level(vocabulary.parse(formula), log.vertices))
    for term in asked:
        _check_term(term, log, parts)
    added = [Term(f"newcomer_{end}") for end in ("sender", "receiver") if rules.open_population]
    if exact and Term("baseline") not in wanted:
        wanted = [Term("baseline"), *wanted]
    return asked, wanted + [term for term in added if term not in wanted]


def _check_term(term: Term, log: Interactions, parts: Sequence[int]) -> None:
    if DYAD not in parts and term.part not in parts:
        raise InputError(
            f"The term {term.label} is the same for every receiver. Remove it, or `risk='receiver'`."
        )
    if any(isinstance(term.options.get(key), str) for key in vocabulary.SPANS):
        if log.time is None:
            raise InputError(
                f"The term {term.label} has a duration, and the log has no times. Count events instead."
            )
        check_seconds(*log.time_range, f"The term {term.label}")
    if vocabulary.names_attribute(term):
        missing = vocabulary.attribute(term, log.vertices).is_null()
        if log.vertices.modes and term.name in ("sender", "receiver"):
            ends = log.source if term.name == "sender" else log.target
            missing &= pl.Series(np.bincount(ends, minlength=len(missing)) > 0)
        for name in log.vertices.names.filter(missing).head(1):
            raise InputError(
                f"The term {term.label} needs a value for every vertex, and {name!r} has none. "
                "Give it one, or leave such vertices out with `where_vertex`."
            )


def chosen_rows(log: Interactions, events: int | None, latest: int | None, risk: str) -> np.ndarray:
    """The rows whose likelihood is used."""
    whole_number(events, "events", 1, optional=True)
    whole_number(latest, "latest", 1, optional=True)
    first = max(log.rows - (latest or log.rows), 0)
    most = events or rows_holding(log, 2 * estimation.CHOICES) // (1 + (risk == "dyad" or not log.directed))
    if log.rows - first <= most:
        return np.arange(first, log.rows)
    # One at random from each of equal runs, since every k-th row could keep step with a pattern in the log.
    edges = np.linspace(first, log.rows, most + 1).astype(np.int64)
    return np.random.default_rng(0).integers(edges[:-1], edges[1:])


def chosen_sampling(design: Design, part: int, terms: int, controls: int | str | None) -> Sampling:
    """Whole risk sets where they are cheap or asked for, and otherwise controls."""
    cells: float = design.cells(part, terms)
    if controls == "all" or (controls is None and cells <= estimation.CHEAP_CELLS):
        sampling = WHOLE
    elif controls is None or (type(controls) is int and controls >= 1):
        sampling = with_controls(int(controls or estimation.CONTROLS), part)
        cells = cells * min(2 * sampling.draws / len(design.log.vertices), 1) ** (2 if part == DYAD else 1)
    else:
        raise InputError(f"`controls` is {controls!r}; give a whole number from 1, or 'all'.")
    if cells > estimation.MAX_CELLS:
        raise InputError(
            f"The risk sets would hold {cells:,.0f} statistics, past the limit of {estimation.MAX_CELLS:,}. "
            "Use fewer `controls` or `events`."
        )
    return sampling


def fit_notes(terms: Sequence[Term], found: Mapping[str, Any], rules: Rules, vertices: int) -> Iterator[str]:
    """Remarks on separation and on the population."""
    estimates = {term.label: found[term.label].estimate for term in terms}
    if infinite := [label for label, value in estimates.items() if value is not None and math.isinf(value)]:
        yield (
            f"The data are separated by {listed(infinite)}: the likelihood keeps rising as a coefficient "
            "goes to infinity. The other estimates are for that limit."
        )
    if unknown := [label for label, value in estimates.items() if value is None]:
        yield f"The data do not determine the coefficient of {listed(unknown)}, because of separation."
    if not rules.open_population:
        yield f"All {vertices:,} vertices are at risk from the start. `population='open'` lets them arrive."
