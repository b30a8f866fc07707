"""The relational event model (Butts 2008), with an open population."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.core.results import Estimate, counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.adequacy import Diagnostic
from netstore.models.clocks import build_clock, fit_clock
from netstore.models.clocks.combined import resolution, spans_time
from netstore.models.clocks.ticks import ticks_like
from netstore.models.context import FIRST_INTERACTIONS, WINDOW
from netstore.models.contract import Fit
from netstore.models.events import estimation, specification, terms as vocabulary
from netstore.models.events.estimation import PARTS, WHOLE, Design
from netstore.models.events.fit import Effect, EventFit
from netstore.models.events.history import for_each_part, pair_updates
from netstore.models.events.layout import DYAD, RECEIVER, SENDER, Rules
from netstore.models.events.predictor import EventPredictor, fitted_predictor
from netstore.models.events.scoring import member_scores
from netstore.models.events.stream import EventStream
from netstore.models.events.terms import Term
from netstore.models.interactions import RelationalModel, event_times, require_rows
from netstore.models.parameters import NON_NEGATIVE, REAL, Domain, parameter
from netstore.models.sizes import SizeDistribution
from netstore.models.terms.setting import vertex_table
from netstore.networks import Interactions
from netstore.networks.columns import set_fields
from netstore.stats.ordering import has_order, in_event_order, rows_holding

#: The parts that each kind of risk set fits.
RISKS = {"actor": (SENDER, RECEIVER), "receiver": (RECEIVER,), "dyad": (DYAD,)}
#: A fit is checked on this many rows, which are spread over the first `CHECKED_AMONG`.
CHECKED_ROWS, CHECKED_AMONG = 1500, 200_000
#: The ridge penalty of a fit that is made to predict or to simulate.
RIDGE = 0.1


@dataclass(frozen=True)
class RelationalEvent(RelationalModel):
    """Each member of the next interaction is chosen by a conditional logit in statistics of the past.

    A clock says when an interaction happens, a first logit who sends it, and a second who receives it. Unless
    `vertices` are given, "a newcomer" is always one of the alternatives. The statistics are `terms`, such as
    inertia, reciprocity, otp, rrank_send, ps_abba, indegree_receiver and same(class). Counts take
    `half_life`, `scale` and `weight`. Raw counts with positive coefficients make a simulation collapse onto a
    few pairs; `scale=log` is the usual cure.

    Args:
        terms: The formula.
        coefficients: A number for each term, as a list or by term.
        vertices: A closed population: its size, or a table of columns with the names under "vertex".
        risk: "actor" chooses a sender and then a receiver. "receiver" has no terms for the sender. "dyad"
            chooses among all ordered pairs at once.
        sizes: The probability of each number of members.
        kind: "edge", "hyperedge" or "path". By default edges if every size is 2.
        directed: Whether the first member sends to the others.
        loops: Whether a vertex can be in an interaction twice.
        modes: For two-mode edges, the names of the senders' and the receivers' mode.
        covariates: For each `tie` term, a network or a table with the columns source and target.
        clock: The clock that times a simulation, as in a scenario. Without one, time counts events.
        resolution: The terms see times rounded down to this step, unless it is 0.
        controls: A simulation is exact up to 128 vertices or this many. Beyond, this many controls stand for
            the vertices that were not recently involved. The default is 10.

    Raises:
        InputError: If a term is unknown, or the coefficients do not match the terms.

    Examples:
        >>> model = RelationalEvent("inertia(scale=log) + ps_abba", [0.8, 2.0], vertices=20)
        >>> fit = RelationalEvent.fit(model.simulate(2000, seed=1), terms=model.terms)
        >>> fit.parameters["ps_abba"].covers(2.0)
        True
    """

    name: ClassVar[str] = "relational-event"
    two_mode_version: ClassVar[str | None] = name

    terms: str
    coefficients: Any
    vertices: Any = None
    risk: str = "actor"
    sizes: Any = 2
    kind: str | None = None
    directed: bool = True
    loops: bool = False
    modes: Any = None
    covariates: Any = None
    clock: Any = None
    resolution: float = parameter(NON_NEGATIVE, 0.0)
    controls: int | None = parameter(Domain(1, 100_000), None)

    def __post_init__(self) -> None:
        super().__post_init__()
        choose(RISKS, self.risk, "risk set")
        if (self.risk == "dyad" or self.modes) and self.interaction_kind != "edge":
            raise InputError("A choice among pairs, and two modes, are for edges only.")
        if self.modes is not None and not (
            isinstance(self.modes, list | tuple) and len(set(self.modes)) == 2
        ):
            raise InputError(f'The modes are {self.modes!r}; give two names, such as ["user", "item"].')
        if self.clock is not None:
            build_clock(self.clock if isinstance(self.clock, Mapping) else {"kind": self.clock})
        vertices = self.vertices if type(self.vertices) is int else vertex_table(self.vertices)
        covariates = specification.tie_tables(self.covariates)
        coefficients = self._by_label(self.coefficients)
        set_fields(self, coefficients=coefficients, vertices=vertices, covariates=covariates)

    def _by_label(self, given: Any) -> dict[str, float]:
        """Check a list or a table of coefficients, and put them under the terms' labels."""
        if not isinstance(given, Mapping):
            values = np.atleast_1d(given).tolist()
            if len(values) != len(self._terms):
                raise InputError(
                    f"There are {counted(len(self._terms), 'term')} and {len(values)} coefficients."
                )
            given = dict(zip(self._labels, values, strict=True))
        given = {self._label(name): value for name, value in given.items()}
        for label in self._labels:
            REAL.check(given.get(label, "missing"), f"The coefficient of {label}")
        return {label: float(given[label]) for label in self._labels}

    @cached_property
    def _terms(self) -> list[Term]:
        return vocabulary.parse(self.terms)

    def _label(self, name: str) -> str:
        """The label of one of the model's terms, however it was spaced or quoted."""
        label = name if name in self._labels else vocabulary.to_formula(vocabulary.parse(name))
        return choose(self._labels, label, "term in the model")

    @cached_property
    def _labels(self) -> dict[str, str]:
        return {label: label for label in (term.label for term in self._terms)}

    @property
    def interaction_kind(self) -> str:
        return SizeDistribution.of(self.sizes).kind(self.kind)

    @property
    def rules(self) -> Rules:
        return estimation.rules_of(
            self.interaction_kind, self.directed, self.loops, self.vertices is None, self.modes
        )

    def part(self, part: int) -> tuple[list[Term], np.ndarray]:
        """Return the terms of one part, and their coefficients."""
        terms = [term for term in self._terms if part in (DYAD, term.part)]
        return terms, np.array([self.coefficients[term.label] for term in terms])

    @classmethod
    def example(cls) -> Self:
        terms = "inertia(scale=log) + reciprocity(scale=log) + outdegree_sender(scale=log) + newcomer_sender"
        return cls(terms, [0.8, 0.8, 0.5, 0.5])

    @property
    def named_coefficients(self) -> dict[str, float]:
        return self.coefficients

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """Build the model. A term's coefficient may be given under its name, and `coefficients` then wins."""
        own = {name: value for name, value in values.items() if _is_term(name)}
        rest = {name: value for name, value in values.items() if name not in own}
        if own and isinstance(given := rest.get("coefficients", {}), Mapping):
            rest["coefficients"] = own | dict(given)
        return super().from_parameters(rest)

    def changed(self, **values: Any) -> Self:
        """Return the model with some parameters replaced. A coefficient may go under its term's name."""
        own = {name: values.pop(name) for name in list(values) if _is_term(name)}
        given = values.get("coefficients", {})
        if isinstance(given, Mapping) and "terms" not in values:
            named = {self._label(name): value for name, value in {**given, **own}.items()}
            values["coefficients"] = self.coefficients | named
        return super().changed(**values)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({FIRST_INTERACTIONS, WINDOW})

    # Simulation.

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> EventStream:
        return EventStream(self, rng, past)

    def draw(self, size: int, rng: np.random.Generator, *, past: Interactions | None = None) -> Interactions:
        """Draw `size` interactions at the ticks of the clock. With a `past`, they follow it."""
        if self.clock is None:
            return super().draw(size, rng, past=past)
        times = ticks_like(build_clock(self.clock), size, rng, past, self.resolution)
        return self.draw_at(times, rng, past)

    # Scoring.

    def score(self, network: Interactions, first: int) -> np.ndarray:
        return member_scores(self, network, first)

    def predictor(self, seed: int) -> EventPredictor:
        return EventPredictor(self, seed)

    @classmethod
    def fit_predictor(cls, network: Interactions, seed: int) -> EventPredictor:
        return fitted_predictor(cls, network, seed)

    @classmethod
    def compared_by_default(cls, network: Interactions) -> bool:
        return has_order(network) and network.kind != "path" and network.rows >= 100

    @classmethod
    def quick(cls, network: Interactions, options: Mapping[str, Any]) -> bool:
        return pair_updates(network) <= 2_000_000 + network.rows

    @classmethod
    def prediction_options(cls, network: Interactions) -> dict[str, Any]:
        return {
            "terms": "simulation",
            "population": "open",
            "loops": network.has_loops,
            "simultaneous": False,
            "latest": rows_holding(network, 8_000),
            "controls": estimation.CONTROLS,
            "ridge": RIDGE,
            "clock": False,
        }

    @classmethod
    def fit_to_simulate(cls, network: Interactions, fresh: bool, **options: Any) -> Fit:
        """Unless `terms` are given, fit the terms for simulation, cap them, and calibrate them to the log."""
        usual = {"simultaneous": False, "ridge": RIDGE} | ({"population": "closed"} if fresh else {})
        seed = options["seed"] = resolve_seed(options.get("seed", 0))
        # Contacts of one time are often listed by name. Directed ones may be one message to many.
        network = network if network.directed else in_event_order(network, np.random.default_rng(seed))
        if "terms" in options:
            return super().fit_to_simulate(network, fresh, **usual | options)
        from netstore.models.events import calibration

        usual |= {"terms": "simulation", "events": rows_holding(network, 60_000)}
        fit = super().fit_to_simulate(
            calibration.with_activity(network) if fresh else network, fresh, **usual | options
        )
        model = calibration.calibrated(calibration.with_ceilings(fit.model, network, fresh), network, seed)
        adjusted = {label: Estimate(value) for label, value in model.coefficients.items()}
        return Fit.of(cls, network, method="simulated moments", parameters=adjusted, model=model)

    # Fitting.

    @classmethod
    def estimate(
        cls,
        network: Interactions,
        *,
        terms: str | None = None,
        risk: str = "actor",
        timing: str = "order",
        population: str | None = None,
        controls: int | str | None = None,
        events: int | None = None,
        latest: int | None = None,
        covariates: Mapping[str, Any] | None = None,
        loops: bool | None = None,
        simultaneous: bool = True,
        start: float | None = None,
        ridge: float = 0.0,
        clock: bool = True,
        level: float = 0.95,
        seed: Seed = 0,
    ) -> EventFit:
        """Maximise the likelihood of each part by Newton's method.

        Args:
            network: Interactions in a known order.
            terms: The formula. By default one is made for the data; "simulation" makes a closer, larger one.
            risk: "actor", "receiver" or "dyad", as for the model.
            timing: "exact" adds the waiting times to a "dyad" fit, with a piecewise-constant hazard.
            population: "closed" puts every vertex at risk from the start, and "open" has a newcomer. By
                default it is closed if the vertices were declared, as their attributes or isolates show.
            controls: The controls for each choice, or "all". By default all where that is cheap, and else 16.
            events: The most rows whose likelihood is used, evenly spread. Each sees the whole past.
            latest: Use the likelihood of only this many of the last rows.
            covariates: For each `tie` term, a network or a table with the columns source and target.
            loops: Whether a vertex can be in an interaction twice. By default only if one is.
            simultaneous: Whether rows with one time do not see one another. If False they are read in order.
            start: When observation began, for exact timing. By default 0 if the first time is nearer to 0
                than to the last, and otherwise the first time.
            ridge: A quadratic penalty that keeps every estimate finite. The intervals are then not robust.
            clock: Whether to fit a clock to the times as well. Only a simulation needs one.
            level: The intervals' level.
            seed: The seed of the controls.
        """
        require_rows(network)
        if not has_order(network):
            raise InputError(
                f"The {cls.name} model needs the order of events: give times, or read with `ordered=True`."
            )
        parts, seed = choose(RISKS, risk, "risk set"), resolve_seed(seed)
        exact = choose({"order": False, "exact": True}, timing, "timing")
        if risk == "dyad" and network.kind != "edge":
            raise InputError(f"`risk='dyad'` is for edges, and these are {network.kind}s.")
        if exact and (risk != "dyad" or network.time is None):
            raise InputError("`timing='exact'` needs times, and `risk='dyad'`.")
        NON_NEGATIVE.check(ridge, "`ridge`")
        if population is None:
            population = "closed" if specification.vertices_declared(network) else "open"
        is_open = choose({"open": True, "closed": False}, population, "population")
        modes, covariates = estimation.two_modes(network), specification.tie_tables(covariates)
        loops = network.has_loops if loops is None else bool(loops)
        rules = estimation.rules_of(network.kind, network.directed, loops, is_open, modes)
        times, step = event_times(network), 0.0
        if not simultaneous and np.count_nonzero(np.diff(times) == 0) > network.rows / 20:
            step = resolution(times)
        asked, wanted = specification.chosen_terms(network, rules, terms, parts, exact, step)
        if exact:
            start = float(start if start is not None else 0 if 0 <= 2 * times[0] <= times[-1] else times[0])
            Domain(high=times[0]).check(start, "`start`")
        rows = specification.chosen_rows(network, events, latest, risk)
        log = estimation.in_standard_order(network, modes, seed)
        design = Design(log, rules, modes, covariates, rows, simultaneous, seed, start if exact else None)
        by_part = {part: [term for term in wanted if part in (DYAD, term.part)] for part in parts}
        sampling = {
            part: specification.chosen_sampling(design, part, len(own), controls)
            for part, own in by_part.items()
        }

        def fit_part(part: int) -> estimation.PartFit:
            return design.fit(part, by_part[part], asked, sampling[part], ridge, level)

        fits = dict(zip(parts, for_each_part(fit_part, parts, log), strict=True))
        found = {label: each for fit in fits.values() for label, each in fit.coefficients.items()}
        values = {label: each for fit in fits.values() for label, each in fit.values.items()}
        kept = [term for term in wanted if term.label in found]
        if not kept:
            raise InputError("No term varies in these interactions, so there is nothing to fit.")
        model = cls(
            vocabulary.to_formula(kept),
            values,
            vertices=None if is_open else specification.population_table(network, kept, modes),
            risk=risk,
            sizes=SizeDistribution.fit(network).to_dict(),
            kind=network.kind,
            directed=network.directed,
            loops=loops,
            modes=modes,
            covariates=covariates,
            clock=fit_clock(network).to_dict() if clock and spans_time(network) else None,
            resolution=step,
        )
        drawn = None if set(sampling.values()) == {WHOLE} else controls or estimation.CONTROLS
        method = "maximum likelihood" + ("" if drawn is None else f" with {drawn} controls for each choice")
        if len(rows) < log.rows:
            method += f", on {counted(len(rows), 'row')} given all before"
        frames = {
            name: partial(design.statistics, part, [t for t in by_part[part] if t in kept], sampling[part])
            for name, part in PARTS.items()
            if part in parts
        }
        return EventFit.of(
            cls,
            network,
            method=method,
            parameters={term.label: found[term.label] for term in kept},
            log_likelihood=sum(fit.log_likelihood for fit in fits.values()),
            level=level,
            notes=tuple(specification.fit_notes(kept, found, rules, len(network.vertices))),
            model=model,
            terms=model.terms,
            effects=tuple(
                Effect.of(term, found[term.label])
                for term in kept
                if term.contrast()[0] and found[term.label].estimate is not None
            ),
            log_likelihoods={name: fits[part].log_likelihood for name, part in PARTS.items() if part in fits},
            events=len(rows),
            controls=None if drawn is None else int(drawn),
            seed=None if drawn is None else seed,
            frames=frames,
            simultaneous=simultaneous,
        )

    @classmethod
    def diagnose(cls, fit: EventFit, network: Interactions, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Compare how often events repeat, answer and close with the sum of their fitted probabilities."""
        model = fit.model
        assert isinstance(model, cls)
        log = network if network.rows <= CHECKED_AMONG else network.take(np.arange(CHECKED_AMONG))
        rows = specification.chosen_rows(log, CHECKED_ROWS, None, model.risk)
        log = estimation.in_standard_order(log, model.modes, 0)
        design = Design(log, model.rules, model.modes, model.covariates, rows, fit.simultaneous, 1)
        return [
            check for part in RISKS[model.risk] for check in design.residual_checks(part, *model.part(part))
        ]


def _is_term(name: str) -> bool:
    return name.partition("(")[0].strip() in vocabulary.TERMS
