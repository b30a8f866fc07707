"""What every model gives, and what some can do besides."""

from __future__ import annotations

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.results import (
    EVIDENCE,
    Estimate,
    Result,
    counted,
    estimates_frame,
    format_number,
    listed,
    plain,
)
from netstore.core.seeds import resolve_seed
from netstore.models.adequacy import DIAGNOSTIC_SEED, Diagnostic, misfits
from netstore.models.context import require_coherent, usual_contexts
from netstore.models.parameters import check_domains, coerce
from netstore.models.streams import InteractionStream, TieStream
from netstore.networks import Graph, Interactions, Network, Provenance, require

#: The most units that `simulate` draws at once. A vertex takes several times an interaction's memory.
MAX_SIZE = 1_000_000_000
MAX_VERTICES = 100_000_000

#: The method that a model overrides to declare each ability.
ABILITIES = {
    "fit": "estimate",
    "log_prob": "log_prob",
    "arrivals": "arrivals",
    "evolve": "evolve",
    "score": "score",
    "tie_probability": "tie_probability",
}


def check_options(function: Callable[..., Any], options: Mapping[str, Any], who: str) -> None:
    """Refuse options that are not keyword-only parameters of the function, and ask for missing ones."""
    parameters = inspect.signature(function).parameters.values()
    known = {p.name: p for p in parameters if p.kind is p.KEYWORD_ONLY}
    if not any(p.kind is p.VAR_KEYWORD for p in parameters):
        for name in options.keys() - known.keys():
            raise InputError(f"{who} has no option {name!r}. It takes: {', '.join(known) or 'none'}.")
    for name, parameter in known.items():
        if parameter.default is parameter.empty and name not in options:
            raise InputError(f"{who} needs the option {name!r}.")


@dataclass(frozen=True, kw_only=True)
class Fit(Result):
    """Estimates of a model's parameters, and whether the model describes the data.

    Attributes:
        name: The model's name.
        unit: What `size` counts, such as "vertex" or "interaction".
        size: The size of the data.
        method: The estimator, in words.
        parameters: Each parameter's estimate, standard error and interval.
        log_likelihood: The maximised log-likelihood, where it is known.
        level: The confidence level of the intervals.
        adequate: False if a diagnostic shows a misfit that is both large and significant, and None if the
            model has no diagnostics for these data.
        checks: The statistics on which `adequate` rests.
        implications: What follows if the model is true, in words. Empty when the fit is inadequate, and
            every field that is marked `IMPLICATION` is then None.
        notes: Remarks on the data and the estimator, which hold whether or not the model does.
        model: The fitted model, or None where the likelihood has no maximum.
    """

    name: str
    unit: str
    size: int | float
    method: str
    parameters: Mapping[str, Estimate]
    log_likelihood: float | None = None
    level: float = 0.95
    adequate: bool | None = None
    checks: tuple[Diagnostic, ...] = ()
    implications: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    model: Model | None = field(default=None, repr=False, metadata=EVIDENCE)

    def judged(self, diagnostics: Sequence[Diagnostic]) -> Self:
        """Return this fit with its verdict, and without its implications if the verdict is against it."""
        if not diagnostics:
            return self
        fit = replace(self, checks=tuple(diagnostics), adequate=not misfits(diagnostics))
        return fit if fit.adequate else fit.without_implications()

    def without_implications(self) -> Self:
        """Return the fit as a description alone. A subclass also drops parameters that are conclusions."""
        implied: dict[str, Any] = {
            each.name: None for each in dataclasses.fields(self) if each.metadata.get("implication")
        }
        return replace(self, implications=(), **implied)

    def sentences(self) -> list[str]:
        size = counted(self.size, self.unit)
        found = self.log_likelihood is not None
        likelihood = f"; log-likelihood {self.log_likelihood:,.2f}" if found else ""
        opening = f"Fitted {self.name} to {size} by {self.method}{likelihood}."
        if any(each.low is not None for each in self.parameters.values()):
            opening += f" Intervals are {format_number(100 * self.level)}%."
        if self.adequate is False:
            reasons = "; ".join(map(str, misfits(self.checks)))
            verdict = f"The {self.name} model does not fit these data: {reasons}."
            return [verdict, opening, "The parameters only describe these data.", *self.notes]
        checked = listed([each.statistic for each in self.checks])
        passed = [f"No large misfit was found in {checked}."] if checked else []
        return [opening, *passed, *self.implications, *self.notes]

    def to_frame(self) -> pl.DataFrame:
        return estimates_frame(self.parameters)


class Model(ABC):
    """A law: a frozen dataclass of its parameters.

    A model gives its `name`, the `unit` that its size counts, the `value` that it draws, an `example`
    and `draw`. It declares each further ability by overriding the method in `ABILITIES`.
    """

    name: ClassVar[str]
    unit: ClassVar[str]
    value: ClassVar[type]
    #: Further values that `fit` accepts.
    also_fits: ClassVar[tuple[type, ...]] = ()

    def __post_init__(self) -> None:
        check_domains(self)

    @classmethod
    @abstractmethod
    def example(cls) -> Self:
        """A law of this family that shows its character at a size of about 30."""

    @abstractmethod
    def draw(self, size: Any, rng: np.random.Generator) -> Network:
        """One network of this size. Keyword-only parameters of an override are options of `simulate`."""

    def simulate(self, size: float, *, seed: int | None = None, **options: Any) -> Any:
        """Draw a network whose provenance records this law and the seed."""
        most = MAX_VERTICES if self.unit == "vertex" else MAX_SIZE
        if not 0 <= size <= most or (self.unit != "time" and size != int(size)):
            raise InputError(f"The size is {size}; give a number of units ({self.unit}) from 0 to {most:,}.")
        size = size if self.unit == "time" else int(size)
        check_options(self.draw, options, f"Simulating {self.name}")
        seed = resolve_seed(seed)
        network = self.draw(size, np.random.default_rng(seed), **options)
        starts = {name: value for name, value in options.items() if isinstance(value, Network)}
        settings = {name: value for name, value in options.items() if name not in starts}
        details = {"parameters": self.to_dict(), "size": size, "unit": self.unit, **settings}
        parent = next((start.provenance for start in starts.values()), None)
        # The network is new and not yet shared, so it need not be rebuilt and checked again.
        vars(network)["provenance"] = Provenance("model", self.name, details, seed, parent)
        return network

    @classmethod
    def can(cls, ability: str) -> bool:
        """Whether this model declares one of the `ABILITIES`."""
        method = ABILITIES[ability]
        return inspect.getattr_static(cls, method) is not inspect.getattr_static(Model, method)

    @classmethod
    def fit(cls, network: Network, *, ignore_scheme: bool = False, **options: Any) -> Any:
        """Estimate the parameters. A sample whose scheme would bias them is refused: see `netstore.fit`."""
        if not cls.can("fit"):
            raise cls._unable("be fitted")
        require(network, (cls.value, *cls.also_fits), f"Fitting {cls.name}")
        if not ignore_scheme:
            require_coherent(cls, network, options)
        fit = cls.estimate(network, **cls.fit_options(options))
        return fit.judged(cls.diagnose(fit, network, np.random.default_rng(DIAGNOSTIC_SEED)))

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        """The sampling contexts under which a direct fit with these options is valid."""
        return usual_contexts(cls.unit)

    @classmethod
    def fit_options(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Check the options of a fit. An estimator that draws nothing has no use for a seed."""
        seeded = "seed" in inspect.signature(cls.estimate).parameters
        kept = {name: value for name, value in options.items() if name != "seed" or seeded}
        check_options(cls.estimate, kept, f"Fitting {cls.name}")
        if not 0 < kept.get("level", 0.95) < 1:
            raise InputError(f"The level is {kept['level']}; it must lie between 0 and 1, such as 0.95.")
        return kept

    @classmethod
    def estimate(cls, network: Any) -> Fit:
        """The estimator behind `fit`, which takes the network as a direct draw from the law.

        Keyword-only parameters of an override are the options of `fit`.
        """
        raise cls._unable("be fitted")

    @classmethod
    def diagnose(cls, fit: Any, network: Any, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Compare statistics that the fit did not match with what it predicts. `fit` calls this every time.

        It should cost no more than the estimate. With no diagnostics, the fit's `adequate` is None.
        """
        return ()

    def log_prob(self, network: Any) -> float:
        """The exact log-probability of a network, given its size."""
        raise self._unable("give an exact probability")

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> InteractionStream:
        """An endless stream of interactions, from nothing or continuing the past on its vertex table."""
        raise self._unable("stream interactions")

    def evolve(self, initial: Graph, rng: np.random.Generator) -> TieStream:
        """A stream of tie changes from an initial graph."""
        raise self._unable("stream tie changes")

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """The log-probability of each entry of `members` from row `first` on, given all before it.

        A vertex that has not appeared yet is scored as "a newcomer". Sizes are taken as given.
        """
        raise self._unable("score held-out interactions")

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The chance of each pair's tie under a law fitted on this graph's vertices.

        For a static law it is given the rest of the graph. For a dynamic one it is one step later.
        """
        raise self._unable("predict ties")

    def replicates(self, graph: Graph, count: int, rng: np.random.Generator) -> Iterator[Network]:
        """Independent draws on as many vertices as a graph has, to hold that graph against."""
        return (self.draw(graph.size, rng) for _ in range(count))

    @classmethod
    def compared_by_default(cls, network: Any) -> bool:
        """Whether `compare` tries this model on this network without being asked."""
        return True

    @classmethod
    def prediction_options(cls, network: Any) -> dict[str, Any]:
        """The options of the fit whose predictions `compare` scores on this network."""
        return {}

    @classmethod
    def quick(cls, network: Any, options: Mapping[str, Any]) -> bool:
        """Whether a fit with these options takes a few seconds at most. Slow fits are run only by name."""
        return True

    @classmethod
    def example_values(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Example values for the parameters that the `given` ones make necessary and leave out."""
        return {}

    @classmethod
    def _unable(cls, what: str) -> InputError:
        return InputError(f"The {cls.name} model cannot {what}.")

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters by name."""
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}  # type: ignore[arg-type]

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """Build the law from values as a command line, a scenario or a provenance gives them."""
        return cls(**coerce(cls, values, cls.name))

    def changed(self, **values: Any) -> Self:
        """The same law with some parameters replaced."""
        return replace(self, **coerce(type(self), values, self.name, partial=True))  # type: ignore[type-var]

    def to_dict(self) -> dict[str, Any]:
        """The name and parameters as JSON values, which `netstore.models.build` accepts."""
        return {"model": self.name, **plain(self.parameters)}


class RelationalModel(Model):
    """A law for interactions, which is drawn by running its stream of arrivals."""

    unit: ClassVar[str] = "interaction"
    value: ClassVar[type] = Interactions

    def draw(self, size: int, rng: np.random.Generator, *, past: Interactions | None = None) -> Interactions:
        """`size` interactions. With a `past`, they are the ones that follow it, on its vertex table."""
        stream = self.arrivals(rng, past)
        block = stream.draw(size)
        return Interactions(
            stream.vertex_table(past),
            block.members,
            block.offsets,
            kind=stream.kind,
            directed=stream.directed,
            ordered=True,
            attributes=pl.DataFrame() if block.attributes is None else block.attributes,
        )
