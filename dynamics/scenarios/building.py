"""From a scenario to a session: reading its sources, fitting its models and adding its monitors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import numpy as np

from dynamics.monitors.alarms import HollywoodAlarm, TieAlarm
from dynamics.monitors.anomalies import AnomalyAlarm
from dynamics.monitors.estimates import Density, HollywoodEstimates, TieRates
from dynamics.monitors.monitor import Monitor
from dynamics.processes.interactions import Arrivals, Replay, mean_rate
from dynamics.processes.process import Process
from dynamics.processes.ties import Evolution, TieProcess
from dynamics.scenarios.scenario import MonitorSpec, ProcessSpec, Scenario, SourceSpec
from dynamics.session import Session
from netstore import sources
from netstore.core.errors import FitError, InputError, choose
from netstore.core.results import format_number
from netstore.models.clocks import Clock, build_clock, fit_clock
from netstore.models.clocks.combined import spans_time
from netstore.models.contract import Fit, Model, model_class
from netstore.models.dynamic.estimation import DynamicFit
from netstore.models.graphs.process import DynamicModel
from netstore.models.registry import MODELS
from netstore.models.sizes import allows_loops
from netstore.networks import History, Interactions, require
from netstore.networks.columns import seconds, time_column
from netstore.stats.transitions import evenly_spaced

if TYPE_CHECKING:
    from netstore.store import Store

INTERACTION_MONITORS: dict[str, Callable[..., Monitor]] = {
    "estimates": HollywoodEstimates,
    "alarm": HollywoodAlarm,
    "anomalies": AnomalyAlarm,
}
TIE_MONITORS: dict[str, Callable[..., Monitor]] = {"density": Density, "rates": TieRates, "alarm": TieAlarm}

FOLLOWS_ALONE = (
    "A followed source keeps its own time and is written to the store. So it must be its scenario's only "
    "process, with no until, start, pace, output or change, and be run rather than prepared."
)


@dataclass
class Built:
    """A session that is ready to run.

    `scenario` is resolved: its seed, fitted parameters and stored inputs are pinned, so that it builds the
    same session again. `in_place` names the stored networks that it continues under their own names.
    """

    session: Session
    scenario: Scenario
    store: Store | None
    resuming: bool
    in_place: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def build(scenario: Scenario, store: Store | None = None, *, resuming: bool = False) -> Built:
    """Check all that can be checked before a run, and build the session: anew, or from a stored scenario."""
    built = Built(Session(scenario.name, seed=scenario.seed, start=scenario.start), scenario, store, resuming)
    resolved = []
    for number, spec in enumerate(scenario.process, 1):
        try:
            resolved.append(_ProcessBuilder(built, spec).add())
        except InputError as error:
            raise InputError(f"In process {number} of {scenario.name!r}: {error}") from None
    names = list(built.session.processes)
    for change in scenario.change:
        what = f"The change at {format_number(change.at)}"
        if change.network is None and len(names) > 1:
            raise InputError(f"{what} must name its network: {', '.join(names)}.")
        if not change.extra:
            raise InputError(f"{what} changes nothing. Give it a parameter or a rate.")
        built.session.change(change.at, change.network or names[0], **change.extra)
    built.scenario = scenario.model_copy(update={"seed": built.session.seed, "process": resolved})
    return built


class _ProcessBuilder:
    """Adds one process to a session, and pins what it reads and fits."""

    def __init__(self, built: Built, spec: ProcessSpec) -> None:
        self._built, self._spec = built, spec
        self._session, self._scenario = built.session, built.scenario
        self._network = spec.network or self._scenario.name
        self._parameters = spec.extra | spec.parameters
        self._pinned: dict[str, Any] = {}

    def add(self) -> ProcessSpec:
        """Add the process and its monitors. Returns its table, with what was read and fitted pinned."""
        spec = self._spec
        if spec.follow:
            raise InputError(FOLLOWS_ALONE)
        process = self._replay() if spec.model is None else self._simulation(model_class(spec.model))
        # The usual monitors estimate another model's parameters, which say nothing about a twin.
        usual = [] if spec.like else _default_monitors(process)
        for monitor in usual if spec.monitors is None else spec.monitors:
            self._session.monitor(_monitor(monitor, process))
        return spec.model_copy(update=self._pinned)

    def _simulation(self, family: type[Model]) -> Process:
        """A model that can run in both ways draws interactions if it is given a clock or a log to imitate."""
        timed = self._spec.rate is not None or self._spec.clock or self._spec.like
        if family.can("arrivals") and (timed or not family.can("evolve")):
            return self._arrivals(family)
        if family.can("evolve"):
            return self._evolution(family)
        able = [name for name in MODELS if any(map(model_class(name).can, ("arrivals", "evolve")))]
        raise InputError(f"The {family.name} model does not run in time. These do: {', '.join(able)}.")

    def _replay(self) -> Process:
        self._refuse("A replay", "continues", "like", "initial", "vertices", "step")
        for name in self._parameters:
            raise InputError(f"A replay has no key {name!r}.")
        log = self._load("replay")
        return self._session.replay(self._network, log, self._clock(None), size=self._spec.size)

    def _arrivals(self, family: type[Model]) -> Arrivals:
        """Add interactions from a model: from nothing, continuing a log (`from`), or as its twin (`like`)."""
        spec, own = self._spec, {each.name: each.default for each in fields(family)}  # type: ignore[arg-type]
        unused = ["initial", "step", *([] if "vertices" in own else ["vertices"])]
        self._refuse(f"The {family.name} model, which draws interactions,", *unused)
        self._parameters |= {} if spec.vertices is None else {"vertices": spec.vertices}
        source, past, like = spec.continues, self._load("continues"), self._load("like")
        log = past or like
        if log is not None:
            require(log, (Interactions,), f"Drawing interactions with {family.name}")
        if past and spec.fit is False and own.get("loops", False) is None and "loops" not in self._parameters:
            # A stored scenario that lacks this parameter was drawn with loops, whatever its past.
            self._parameters["loops"] = self._built.resuming or allows_loops(past)
            self._pinned["parameters"] = self._parameters
        model = self._model(family, log)
        if source and source.source == self._network:
            if source.extra or self._scenario.start is not None:
                raise InputError(
                    f"To be continued in place, {self._network!r} cannot be converted or given a start."
                )
            self._built.in_place.append(self._network)
        fitted_by_default = spec.clock is None and log and spans_time(log) and (like or "clock" in own)
        if fitted_by_default or (spec.clock or {}).get("kind") == "fitted":
            self._pinned["clock"] = self._fitted_clock(log)
            self._spec = spec.model_copy(update={"clock": self._pinned["clock"]})
        clock = self._clock(log and mean_rate(log)) or (like and 1.0)
        size = like.size if like and spec.size is None and self._scenario.until is None else spec.size
        self._pinned |= {} if size == spec.size else {"size": size}
        origin = like and like.time_range[0]
        return self._session.arrivals(self._network, model, clock, past=past, size=size, origin=origin)

    def _fitted_clock(self, log: Interactions | None) -> dict[str, Any]:
        """The clock of a log, from its start for a twin and otherwise from its end, with any changes."""
        if log is None:
            raise InputError("A fitted clock needs a log with times, in `from` or `like`.")
        clock, spec, start = fit_clock(log), self._spec, self._scenario.start
        clock = clock if spec.like else clock.after(clock.span)
        given = {} if start is None else {"origin": float(seconds(time_column([start]))[0])}
        given |= {} if spec.rate is None else {"rate": spec.rate}
        return clock.to_dict() | given | (spec.clock or {}) | {"kind": clock.name}

    def _evolution(self, family: type[Model]) -> Evolution:
        """Add a graph that changes under a model."""
        spec = self._spec
        unused = ["rate", "clock", "like", *([] if issubclass(family, DynamicModel) else ["size"])]
        self._refuse(f"The {family.name} model, which keeps its own time (see `step` and `until`),", *unused)
        past = self._load("continues")
        initial: Any = past or spec.initial
        if spec.initial is not None and "model" not in spec.initial:
            if "source" not in spec.initial:
                raise InputError("`initial` is a table, so it needs a `model` or a `source`.")
            initial = spec.initial["source"]
            if initial not in ("empty", "stationary"):
                initial = self._read(SourceSpec(**{**spec.initial, "source": str(initial)}))
        vertices = spec.size if spec.vertices is None else spec.vertices
        model, step = self._model(family, past), spec.step
        if step is None and spec.fit is not False and _uneven_steps(model, past):
            step = self._pinned["step"] = float(past.gaps.mean())
        process = self._session.evolve(self._network, model, initial, vertices=vertices, step=step)
        until = self._scenario.until
        if not process.continuous and until is not None and 0 < until < process.step:
            raise InputError(
                f"A step takes {format_number(process.step)} units of time and the session ends at "
                f"{format_number(until)}, before the first. Give `until` in the network's time, "
                "or set step = 1 to count steps."
            )
        return process

    def _refuse(self, who: str, *keys: str) -> None:
        """Refuse keys of the process's table that mean nothing for its kind."""
        for key in keys:
            if getattr(self._spec, key) is not None:
                raise InputError(f"{who} takes no `{ProcessSpec.model_fields[key].alias or key}`.")

    def _clock(self, usual: float | None) -> Clock | None:
        """The clock that the table gives, if any, at its own `rate` or else the `usual` one."""
        spec = self._spec
        if spec.rate is None and spec.clock is None:
            return None
        rate = usual if spec.rate is None else spec.rate
        return build_clock({**({} if rate is None else {"rate": rate}), **(spec.clock or {})})

    def _model(self, family: type[Model], past: Any) -> Model:
        """The model with the table's parameters, and the others from a fit to any `past`."""
        options = self._spec.fit
        if past is None or options is False:
            return family.from_parameters(self._parameters)
        family = family.for_network(past)
        options = {"seed": self._session.seed} | ({} if options is True else options)
        if family.can("arrivals") and "terms" in self._parameters:
            options["terms"] = self._parameters.pop("terms")
        fit = family.fit_to_simulate(past, self._spec.like is not None, **options)
        if fit.model is None:
            raise FitError(
                f"{family.name} has no fit to go on with for {self._network!r}. {' '.join(fit.notes)}"
            )
        self._built.notes.append(f"{self._network!r} starts from a fit of {family.name}{_fit_in_words(fit)}")
        values = fit.model.changed(**self._parameters).to_dict()
        del values["model"]
        self._pinned |= {"fit": False, "model": family.name, "parameters": values}
        return family.from_parameters(values)

    def _load(self, key: str) -> Any:
        """The network under a key of the table. A stored log is pinned at its present length."""
        source: SourceSpec | None = getattr(self._spec, key)
        if source is None:
            return None
        network = self._read(source)
        if isinstance(network, Interactions) and sources.is_stored(source.source) and not source.extra:
            self._pinned[key] = source.model_copy(update={"prefix": (network.rows, len(network.vertices))})
        return network

    def _read(self, source: SourceSpec) -> Any:
        """Read a file or a stored network, cut back to any pinned length."""
        options, path = source.extra, self._scenario.path
        if "vertices" in options:
            options["vertices"] = str(path(str(options["vertices"])))
        where = source.source if sources.is_stored(source.source) else str(path(source.source))
        output = self._scenario.output
        if output is not None and path(output).resolve() == path(where).resolve():
            raise InputError(f"{source.source!r} is both read and the output. Write to another file.")
        # A session resumes by reading its sources again, so where their bins start is part of its format.
        network = sources.load(where, store=self._built.store, **{"aligned": False, **options})
        self._scenario.check_unit(*network.time_range)
        if source.prefix is None or not isinstance(network, Interactions):
            return network
        rows, vertices = source.prefix
        if rows > network.rows or vertices > len(network.vertices):
            raise InputError(
                f"{where!r} had {rows:,} rows when the session began, and now has {network.rows:,}."
            )
        return network.take(np.arange(rows), vertices=network.vertices.take(np.arange(vertices)))


def _uneven_steps(model: Model, past: Any) -> bool:
    """Whether a chain was fitted to uneven waves, such as calendar months, with each gap as one step."""
    waves = isinstance(past, History) and not past.continuous
    return waves and not model.parameters.get("continuous") and not evenly_spaced(past.gaps)


def _fit_in_words(fit: Fit) -> str:
    """The end of a sentence that says what was fitted."""
    if isinstance(fit, DynamicFit) and fit.summary:
        return f". {fit.summary}"
    if len(fit.parameters) > 12:
        return f", with {len(fit.parameters)} parameters."
    shown = [f"{name} {value}" for name, value in fit.parameters.items()]
    more = f", and {len(shown) - 4} more" if len(shown) > 4 else ""
    return f": {', '.join(shown[:4])}{more}."


def _default_monitors(process: Process) -> list[MonitorSpec]:
    """The change alarm watches only a process that draws from its null model. Real events get `anomalies`."""
    if isinstance(process, Evolution) and isinstance(process.model, DynamicModel):
        kinds = ["density", "rates"]
    elif isinstance(process, TieProcess):
        kinds = ["density"]
    elif isinstance(process, Arrivals) and process.model.name == "hollywood":
        kinds = ["estimates", "alarm"]
    elif isinstance(process, Replay) and process.has_own_times and process.log.rows:
        kinds = ["estimates", "anomalies"]
    else:
        kinds = ["estimates"]
    return [MonitorSpec(kind=kind) for kind in kinds]


def _monitor(spec: MonitorSpec, process: Process) -> Monitor:
    """Build a monitor by the name that it has for this kind of process."""
    table = TIE_MONITORS if isinstance(process, TieProcess) else INTERACTION_MONITORS
    monitor = choose(table, spec.kind, "monitor")
    if spec.threshold is None:
        return monitor(process, spec.every)
    if spec.kind != "alarm":
        raise InputError(f"The {spec.kind} monitor has no threshold; only the alarm does.")
    return monitor(process, spec.every, threshold=spec.threshold)
