"""What every model provides, the abilities that it may declare, and what a fit returns."""

from __future__ import annotations

import dataclasses
import inspect
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from pkgutil import resolve_name
from typing import Any, ClassVar, Protocol, Self, TypeVar, cast

import numpy as np
import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.options import check_options, keyword_options
from netstore.core.results import (
    NOT_IN_JSON,
    Estimate,
    Result,
    TestResult,
    counted,
    estimates_frame,
    format_number,
    plain,
)
from netstore.core.seeds import Seed, resolve_seed
from netstore.models.adequacy import DIAGNOSTIC_SEED, Diagnostic, misfits
from netstore.models.context import require_coherent, usual_contexts
from netstore.models.parameters import check_domains, coerce
from netstore.models.protocols import Predictor, SearchSpace, VertexForecast
from netstore.models.registry import BASELINES, MODELS
from netstore.models.streams import InteractionStream, TieStream
from netstore.networks import Graph, Interactions, Network, Provenance, require
from netstore.scans import Scan, scanned
from netstore.scans.rows import loaded_if_small
from netstore.stats.occurrences import Occurrences

#: The most units that `simulate` draws at once. A vertex takes several times an interaction's memory.
MAX_SIZE = 1_000_000_000
MAX_VERTICES = 100_000_000

#: For each ability, the method that a model overrides to declare it.
ABILITIES = {
    "fit": "estimate",
    "log_prob": "log_prob",
    "arrivals": "arrivals",
    "evolve": "evolve",
    "score": "score",
    "tie_probability": "tie_probability",
    "predict": "next_member",
    "predict_in_time": "predictor",
    "forecast": "vertex_forecast",
    "correct": "search_space",
    "given_degrees": "replicates_given_degrees",
}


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
        adequate: False if one of the `checks` shows a misfit that is both large and significant, and None if
            the model has no checks for these data.
        checks: The statistics on which `adequate` rests.
        implications: What follows if the model is true, in words. Empty when the fit is inadequate, and
            every field that is marked `IMPLICATION` is then None.
        notes: Remarks on the data and the estimator, which hold whether or not the model does.
        model: The fitted model, or None where the likelihood has no maximum.
        network: The data, so that `check`, `predict` and `forecast` can be given the fit alone.

    Examples:
        >>> from netstore.models import Hollywood
        >>> fit = Hollywood.fit(Hollywood(alpha=0.6, theta=50).simulate(5000, seed=1))
        >>> fit.adequate, fit.parameters["alpha"].covers(0.6)
        (True, True)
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
    model: Model | None = field(default=None, repr=False, metadata=NOT_IN_JSON)
    network: Network | None = field(default=None, repr=False, compare=False, metadata=NOT_IN_JSON)

    @classmethod
    def of(cls, family: Model | type[Model], network: Network, /, **fields: Any) -> Self:
        """Build the fit of a model to a network. Its `size` is the network's unless given."""
        return cls(name=family.name, unit=family.unit, **{"size": network.size, **fields})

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

    def without_topics(self, topics: Collection[str]) -> Self:
        """Return the fit without what it implies about some of "newcomer", "power law" and "sparse"."""
        kept = (each for each in self.implications if not any(topic in each for topic in topics))
        return replace(self, implications=tuple(kept))

    def sparsity_test(self) -> TestResult:
        """Test that the network is dense, against sparse, if this model's family holds both cases."""
        raise InputError(f"The {self.name} model cannot tell a sparse network from a dense one.")

    def clearest_effects(self) -> dict[str, str]:
        """Name the tendencies that this fit shows, clearest first, each with its size in a sentence."""
        return {}

    def statistics_frame(self, part: str | None = None) -> pl.DataFrame:
        """Return the table of candidates that was fitted, if the model is a choice among candidates."""
        raise InputError(f"The {self.name} model has no table of statistics.")

    @property
    def misfit(self) -> str:
        """In what respects the model misses the data, in words. Empty unless the fit is inadequate."""
        found = sorted(misfits(self.checks)[:3], key=lambda each: each.excerpt or 0)
        return "; ".join(
            (f"in an excerpt of {size:,} interactions, " if size else "") + "; ".join(map(str, group))
            for size, group in groupby(found, lambda each: each.excerpt)
        )

    def sentences(self) -> list[str]:
        size = counted(self.size, self.unit)
        found = self.log_likelihood is not None
        likelihood = f"; log-likelihood {self.log_likelihood:,.2f}" if found else ""
        opening = f"Fitted {self.name} to {size} by {self.method}{likelihood}."
        if any(each.low is not None for each in self.parameters.values()):
            opening += f" Intervals are {format_number(100 * self.level)}%."
        if self.adequate is False:
            verdict = f"The {self.name} model does not fit these data: {self.misfit}."
            return [verdict, f"{opening} The parameters only describe these data.", *self.notes]
        passed = (
            [f"No large misfit was found in {counted(len(self.checks), 'check')}."] if self.checks else []
        )
        return [opening, *passed, *self.implications, *self.notes]

    def to_frame(self) -> pl.DataFrame:
        return estimates_frame(self.parameters)


_Drawn = TypeVar("_Drawn", covariant=True)
_Fitted = TypeVar("_Fitted", covariant=True)


class _Draws(Protocol[_Drawn]):
    """Gives `simulate` the return type of each model's own `draw`."""

    def draw(self, size: Any, rng: np.random.Generator) -> _Drawn: ...


class _Estimates(Protocol[_Fitted]):
    """Gives `fit` the return type of each model's own `estimate`."""

    @classmethod
    def estimate(cls, network: Any) -> _Fitted: ...


class Model(ABC):
    """A probability model for networks: a frozen dataclass of its parameters.

    A model provides the class attributes below, `example` and `draw`. It declares each further ability by
    overriding the method that `ABILITIES` names.

    Attributes:
        name: Its name in the registry and on the command line.
        unit: What its size counts: "vertex", "interaction" or "time".
        value: The type of network that it draws.
        also_fits: Further types of network that `fit` accepts.
        special_cases: The names of the simpler models that it contains.
        two_mode_version: The name of the model that is fitted in its place to two-mode data, which is its
            own name if it keeps modes apart. With None such data are refused.
        labelled: Whether its fit needs the option `label`, an attribute of the interactions.
        fits_scans: Whether `estimate` and `diagnose` take a `Scan`. If not, a scan is loaded for them.
    """

    name: ClassVar[str]
    unit: ClassVar[str]
    value: ClassVar[type]
    also_fits: ClassVar[tuple[type, ...]] = ()
    special_cases: ClassVar[tuple[str, ...]] = ()
    two_mode_version: ClassVar[str | None] = None
    labelled: ClassVar[bool] = False
    fits_scans: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_domains(self)

    # What users call.

    def simulate(self: _Draws[_Drawn], size: float, *, seed: Seed = None, **options: Any) -> _Drawn:
        """Draw a network, whose provenance records this model and the seed.

        Args:
            size: How many of the model's units to draw.
            seed: A whole number or a NumPy generator. Drawn and recorded unless given.
            **options: Keyword arguments of the model's `draw`, such as `past`, a network to continue.

        Returns:
            A network of the model's `value` type.

        Raises:
            InputError: If the size is negative or past the limit, or an option is unknown.

        Examples:
            >>> from netstore.models import Hollywood
            >>> Hollywood(alpha=0.6, theta=50).simulate(100, seed=1).size
            100
        """
        model = cast(Model, self)
        most = MAX_VERTICES if model.unit == "vertex" else MAX_SIZE
        if not 0 <= size <= most or (model.unit != "time" and size != int(size)):
            raise InputError(f"The size is {size}; give a number of units ({model.unit}) from 0 to {most:,}.")
        size = size if model.unit == "time" else int(size)
        check_options(self.draw, options, f"Simulating {model.name}")
        seed = resolve_seed(seed)
        network = self.draw(size, np.random.default_rng(seed), **options)
        starts = {name: value for name, value in options.items() if isinstance(value, Network)}
        settings = {name: value for name, value in options.items() if name not in starts}
        details = {"parameters": model.to_dict(), "size": size, "unit": model.unit, **settings}
        parent = next((start.provenance for start in starts.values()), None)
        # The network is new and not yet shared, so it need not be rebuilt and checked again.
        vars(network)["provenance"] = Provenance("model", model.name, details, seed, parent)
        return network

    @classmethod
    def fit(
        cls: type[_Estimates[_Fitted]], network: Network, *, ignore_scheme: bool = False, **options: Any
    ) -> _Fitted:
        """Estimate the parameters, and check that the model describes the data.

        Args:
            network: The data.
            ignore_scheme: Take a sample as a direct draw from the model. Otherwise a sample whose scheme
                would bias the fit is refused; `netstore.fit` corrects for the scheme where it can.
            **options: The keyword-only arguments of the model's `estimate`, such as `level`.

        Returns:
            The estimates, with the verdict in `adequate`.

        Raises:
            InputError: If the model cannot be fitted, or not to this network, or an option is unknown.
            FitError: If the estimator fails.

        Examples:
            >>> from netstore.models import ErdosRenyi
            >>> ErdosRenyi.fit(ErdosRenyi(p=0.1).simulate(100, seed=1)).parameters["p"].covers(0.1)
            True
        """
        model = cast(type[Model], cls)
        if not model.can("fit"):
            raise model._unable("be fitted")
        if not isinstance(network := model.in_usable_form(network), Scan):
            require(network, (model.value, *model.also_fits), f"Fitting {model.name}")
        model = model.for_network(network)
        if not ignore_scheme:
            require_coherent(model, network, options)
        fit = replace(model.estimate(network, **model.fit_options(options)), network=network)
        return cast(_Fitted, fit.judged(model.diagnose(fit, network, np.random.default_rng(DIAGNOSTIC_SEED))))

    @property
    def parameters(self) -> dict[str, Any]:
        """The parameters by name."""
        return {f.name: getattr(self, f.name) for f in dataclasses.fields(self) if f.init}  # type: ignore[arg-type]

    @property
    def named_coefficients(self) -> dict[str, float]:
        """The coefficients that `changed` accepts under the names of their terms."""
        return {}

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Self:
        """Build the model from values as a command line, a scenario or a provenance gives them."""
        return cls(**coerce(cls, _with_nested_models(values), cls.name))

    def changed(self, **values: Any) -> Self:
        """Return the same model with some parameters replaced."""
        checked = coerce(type(self), _with_nested_models(values), self.name, partial=True)
        return replace(self, **checked)  # type: ignore[type-var]

    def to_dict(self) -> dict[str, Any]:
        """Return the name and parameters as JSON values, which `netstore.models.build` accepts."""
        return {"model": self.name, **plain(self.parameters)}

    @classmethod
    def can(cls, ability: str) -> bool:
        """Say whether this model declares one of the `ABILITIES`."""
        method = ABILITIES[ability]
        return inspect.getattr_static(cls, method) is not inspect.getattr_static(Model, method)

    @classmethod
    def keeps_modes_of(cls, network: Network) -> bool:
        """Say whether this model keeps the network's two modes apart. Any model does if it has one mode."""
        return not network.vertices.modes or cls.two_mode_version == cls.name

    @classmethod
    def in_usable_form(cls, data: Any) -> Any:
        """Return a scan or a lazy frame in memory, unless it is large and this model can do without that."""
        data = scanned(data)
        return data.load() if isinstance(data, Scan) and not cls.fits_scans else loaded_if_small(data)

    @classmethod
    def for_network(cls, network: Network) -> type[Model]:
        """Return this model, or for two-mode data the version of it that keeps the modes apart."""
        if cls.keeps_modes_of(network):
            return cls
        if cls.two_mode_version is None:
            raise InputError(
                f"The {cls.name} model would join vertices of one mode, which two-mode data cannot do. Use a "
                "model that keeps modes apart, or project the data with `onto=MODE`."
            )
        return model_class(cls.two_mode_version)

    @classmethod
    def fit_options(cls, options: Mapping[str, Any]) -> dict[str, Any]:
        """Check the options of a fit. A seed is dropped if the estimator draws no random numbers."""
        seeded = "seed" in keyword_options(cls.estimate)
        kept = {name: value for name, value in options.items() if name != "seed" or seeded}
        check_options(cls.estimate, kept, f"Fitting {cls.name}")
        if not 0 < kept.get("level", 0.95) < 1:
            raise InputError(f"`level` is {kept['level']}; it must lie between 0 and 1, such as 0.95.")
        return kept

    # What every model provides.

    @classmethod
    @abstractmethod
    def example(cls) -> Self:
        """Return a model of this family that shows its character at a size of about 30."""

    @abstractmethod
    def draw(self, size: Any, rng: np.random.Generator) -> Network:
        """Draw one network. The keyword-only parameters of an override are the options of `simulate`."""

    # The abilities.

    @classmethod
    def estimate(cls, network: Any) -> Fit:
        """Estimate the parameters from a direct draw. Keyword-only parameters are the options of `fit`."""
        raise cls._unable("be fitted")

    def log_prob(self, network: Any) -> float:
        """Return the exact log-probability of a network, given its size."""
        raise self._unable("give an exact probability")

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> InteractionStream:
        """Start an endless stream of interactions, from nothing or continuing a past on its vertex table."""
        raise self._unable("stream interactions")

    def evolve(self, initial: Graph, rng: np.random.Generator) -> TieStream:
        """Start a stream of tie changes from an initial graph."""
        raise self._unable("stream tie changes")

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """Return the log-probability of each entry of `members` from row `first` on, given all before it.

        A vertex that has not appeared yet is scored as "a newcomer". Sizes and times are taken as given.
        """
        raise self._unable("score held-out interactions")

    def tie_probability(self, graph: Graph, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the probability of each pair's tie, under a model that was fitted on this graph's vertices.

        For a static model it is given the rest of the graph. For a dynamic one it is one step later.
        """
        raise self._unable("predict ties")

    def next_member(self, past: Interactions, given: np.ndarray) -> np.ndarray:
        """Return each vertex's probability of following the `given` ones in the interaction after `past`.

        A last entry holds the probability of any newcomer.
        """
        raise self._unable("predict the next member")

    def predictor(self, seed: int) -> Predictor:
        """Return what answers many queries about the next member, each at its own time, in one pass."""
        raise self._unable("predict in time")

    @classmethod
    def fit_predictor(cls, network: Interactions, seed: int) -> Predictor:
        """Fit the model's best such predictor. A model that overrides `predictor` overrides this."""
        raise cls._unable("predict in time")

    @classmethod
    def vertex_forecast(cls, past: Occurrences, replicates: int, rng: np.random.Generator) -> VertexForecast:
        """Return the predictive distribution of new vertices, allowing for uncertain parameters."""
        raise cls._unable("forecast new vertices")

    @classmethod
    def search_space(cls, sample: Interactions, vertices: int, size: int, total_degree: int) -> SearchSpace:
        """Return the models that could have drawn a population with these totals, for indirect inference."""
        raise cls._unable("be corrected for a sampling scheme")

    def replicates_given_degrees(self, network: Any, count: int, rng: np.random.Generator) -> Iterator[Any]:
        """Draw networks given the degrees of the one that was fitted, if each vertex has a parameter."""
        raise self._unable("draw networks with given degrees")

    # Defaults that a model may refine.

    @classmethod
    def diagnose(cls, fit: Any, network: Any, rng: np.random.Generator) -> Sequence[Diagnostic]:
        """Compare statistics that the fit did not match with what it predicts. `fit` calls this every time.

        It should cost about as much as the estimate. With no diagnostics, the fit's `adequate` is None.
        """
        return ()

    def replicates(self, network: Any, count: int, rng: np.random.Generator) -> Iterator[Any]:
        """Draw networks to compare with the one that this model was fitted to."""
        return (self.draw(network.size, rng) for _ in range(count))

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        """Return the sampling contexts under which a direct fit with these options is valid."""
        return usual_contexts(cls.unit)

    @classmethod
    def compared_by_default(cls, network: Any) -> bool:
        """Say whether `compare` tries this model on this network without being asked to."""
        return True

    @classmethod
    def prediction_options(cls, network: Any) -> dict[str, Any]:
        """Return the options of a fit that is made only to predict part of this network."""
        return {}

    @classmethod
    def fit_to_simulate(cls, network: Any, fresh: bool, **options: Any) -> Fit:
        """Fit the model in the way that suits drawing a `fresh` twin of this network, or continuing it."""
        return cls.fit(network, **options)

    @classmethod
    def quick(cls, network: Any, options: Mapping[str, Any]) -> bool:
        """Say whether a fit with these options takes a few seconds at most."""
        return True

    @classmethod
    def example_values(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Return example values for the parameters that the `given` ones make necessary and leave out."""
        return {}

    @classmethod
    def _unable(cls, what: str) -> InputError:
        return InputError(f"The {cls.name} model cannot {what}.")


def model_class(model: str | type[Model]) -> type[Model]:
    """Look a model up in the registry.

    Args:
        model: A model's name, as `netstore models` lists it. A class is returned as it is.

    Returns:
        The model's class.

    Raises:
        InputError: If there is no such model.

    Examples:
        >>> model_class("hollywood").unit
        'interaction'
    """
    if isinstance(model, type) and issubclass(model, Model):
        return model
    return resolve_name(choose(MODELS, str(model), "model"))


def baseline_model(network: Network | Scan) -> type[Model]:
    """Return the simplest model for this type of network."""
    return model_class(BASELINES[type(network).__name__])


def build(record: Mapping[str, Any]) -> Model:
    """Build a model from its name and parameters, as `Model.to_dict` gives them.

    Args:
        record: The model's name under "model", and its parameters under their own names.

    Returns:
        The model.

    Raises:
        InputError: If there is no such model, or a parameter is unknown, missing or out of range.

    Examples:
        >>> build({"model": "erdos-renyi", "p": 0.1}).p
        0.1
    """
    parameters = dict(record)
    return model_class(str(parameters.pop("model"))).from_parameters(parameters)


def _with_nested_models(values: Mapping[str, Any]) -> dict[str, Any]:
    """Turn each value that is a table with a "model" key into that model."""
    return {
        name: build(value) if isinstance(value, Mapping) and "model" in value else value
        for name, value in values.items()
    }
