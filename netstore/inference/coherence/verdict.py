"""`coherence`: whether a model is consistent under a sampling scheme."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import polars as pl

from netstore.core.errors import InputError, choose
from netstore.core.options import keyword_options
from netstore.core.results import Result, counted, format_number
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.coherence import exact, simulated
from netstore.inference.examples import with_example
from netstore.inference.replicates import replicate
from netstore.models.contract import Model
from netstore.networks import History
from netstore.numerics.monte_carlo import checked_replicates
from netstore.sampling import SCHEMES, Scheme, build_scheme
from netstore.sampling.times import HistoryWindow

#: Not a sampling scheme but its dual: a small draw is grown, and compared with a large one.
GROWTH = "growth"

#: A Monte Carlo p-value below this rejects. Real inconsistencies reach it easily, and false alarms are rare.
SIGNIFICANCE = 0.001

#: For each unit of a model, the usual size and the size that it is sampled from.
_USUAL = {"interaction": (50, 200), "vertex": (15, 30), "time": (15, 30)}
#: The same for the exact comparison, in the order in which they are tried.
_TINY = {"interaction": ((2, 3),), "vertex": ((3, 4), (2, 3)), "time": ()}

#: The default number of times that `vertices-times` draws.
_TIMES = 3

#: Units that no model counts. Their samples are compared with direct draws of whatever size they came to.
_DERIVED = ("seed", "step")


@dataclass(frozen=True, kw_only=True)
class Coherence(Result):
    """Whether a sample of a model's large draw is distributed as a small draw.

    Attributes:
        verdict: "consistent" (shown exactly, at these sizes), "not_rejected", "not_consistent" or
            "units_differ".
        method: "exact", "monte_carlo" or "units".
        statistic: The outcome or statistic that differs most, if the two are not consistent.
        distance: The exact total variation distance.
        conclusion: The verdict in words.
        from_example: The parameters that the model's example supplied.
        statistics: For the Monte Carlo test, each statistic's two means and its adjusted p-value.

    Examples:
        >>> found = coherence("erdos-renyi", "selection", parameters={"p": 0.3}, size=2, from_size=3)
        >>> found.verdict, found.method
        ('consistent', 'exact')
    """

    verdict: str
    method: str
    p_value: float | None = None
    statistic: str | None = None
    distance: float | None = None
    conclusion: str
    model: Mapping[str, Any] = field(default_factory=dict)
    from_example: tuple[str, ...] = ()
    scheme: str = ""
    unit: str = ""
    size: float | None = None
    from_size: float | None = None
    statistics: pl.DataFrame = field(default_factory=pl.DataFrame)
    seed: int | None = None
    notes: tuple[str, ...] = ()

    def sentences(self) -> list[str]:
        return [self.conclusion, *self.notes]

    def to_frame(self) -> pl.DataFrame:
        return self.statistics


def _scheme_name(model: Model, scheme: str) -> str:
    """The scheme that a name stands for: selection is of the model's own unit.

    In an enumeration it also stands for growth, since a draw can be grown from its marginal distribution.
    """
    selections = {"interaction": "edge-selection", "vertex": "vertex-selection", "time": "t-selection"}
    return selections[model.unit] if scheme in ("selection", GROWTH) else scheme


@dataclass(frozen=True)
class _Comparison:
    """A model under the scheme of this `name`, at one pair of sizes."""

    model: Model
    name: str
    settings: Mapping[str, Any]
    size: float
    from_size: float

    @property
    def scheme(self) -> Scheme:
        size = {} if "p" in self.settings or "names" in self.settings else {"size": self.size}
        scheme = build_scheme(_scheme_name(self.model, self.name), **size, **self.settings)
        return scheme.suited(self.model.value)

    def _answer(self, **found: Any) -> Coherence:
        return Coherence(**found, size=self.size, from_size=self.from_size)

    def __str__(self) -> str:
        large = counted(self.from_size, self.model.unit)
        if self.name == GROWTH:
            return f"growing {format_number(self.size)} to {large}"
        return f"sampling by {self.name} at size {format_number(self.size)} from {large}"

    def enumerate(self) -> Coherence | None:
        """The exact verdict, or None if the outcomes cannot be listed."""
        found = exact.enumerated(self.model, self.scheme, int(self.from_size))
        if found is None:
            return None
        same = found.distance <= exact.TOLERANCE
        if self.name == GROWTH and not same:
            # Growth may also add ties among earlier vertices, which selection does not undo.
            return None
        over = f"Over all {counted(found.outcomes, 'outcome')}, {self}"
        conclusion = (
            f"Consistent. {over} is distributed exactly as a direct draw."
            if same
            else f"Not consistent. {over} gives {found.outcome} the probability "
            f"{format_number(found.sampled)}, where a direct draw gives {format_number(found.direct)}."
        )
        return self._answer(
            verdict="consistent" if same else "not_consistent",
            method="exact",
            statistic=None if same else f"the probability of {found.outcome}",
            distance=0.0 if same else found.distance,
            conclusion=conclusion,
        )

    def simulate(self, options: Mapping[str, Any], replicates: int, seed: int, **where: Any) -> Coherence:
        """The verdict of the Monte Carlo test. `where` says where its replicates run."""
        trial: Callable[[int], simulated.Pair | InputError]
        sizes = self.size, self.from_size
        if self.name == GROWTH:
            trial = partial(simulated.growth_trial, self.model, *sizes)
        else:
            trial = partial(simulated.sampling_trial, self.model, self.scheme, *sizes, options)
        pairs, notes = simulated.usable(replicate(trial, replicates, seed, description="Simulating", **where))
        table = simulated.compare(pairs, seed)
        name, sampled, direct, _, p_value = table.row(0)
        differs = p_value < SIGNIFICANCE
        over = f"Over {counted(len(pairs), 'replicate')} (seed {seed}), {self}"
        conclusion = (
            f"Not consistent. {over} changes the statistic {name!r}: its mean is {format_number(sampled)}, "
            f"and {format_number(direct)} in direct draws of the same size (p = {format_number(p_value)})."
            if differs
            else f"Not rejected. {over} could not be told from a direct draw (p = {format_number(p_value)})."
        )
        return self._answer(
            verdict="not_consistent" if differs else "not_rejected",
            method="monte_carlo",
            p_value=p_value,
            statistic=name if differs else None,
            conclusion=conclusion,
            statistics=table,
            seed=seed,
            notes=tuple(notes),
        )


def _sizes(
    model: Model, unit: str, settings: Mapping[str, Any], size: float | None, from_size: float | None
) -> tuple[float, float]:
    """The sizes of the sample and of the draw that is sampled, with defaults for those not given."""
    small, large = _USUAL[model.unit]
    if "names" in settings and unit != "step":
        size = len(settings["names"])
    if unit == "seed":
        return 2 if size is None else size, large if from_size is None else from_size
    if from_size is None:
        from_size = large if size is None else size + 1 if size <= 3 else size * large // small
    if "p" in settings:
        if size is not None and abs(size - settings["p"] * from_size) > 1e-9 * size:
            raise InputError(
                f"With `p={settings['p']}`, {from_size:g} is not thinned to {size:g}. Give `p` or `size`."
            )
        size = settings["p"] * from_size
    elif size is None:
        size = from_size - 1 if from_size <= 5 else from_size * small // large
    if not 0 < size <= from_size and unit != "step":
        raise InputError(f"`size` is {size:g}; it must be positive, and at most `from_size`, {from_size:g}.")
    return size, from_size


def _unit_mismatch(model: Model, scheme: Scheme) -> str | None:
    """Why no size of the model corresponds to a size of the scheme, if none does (section 5.6.3)."""
    if scheme.unit != model.unit and (scheme.unit not in _DERIVED or model.unit == "time"):
        ours, theirs = (counted(2, unit).removeprefix("2 ") for unit in (model.unit, scheme.unit))
        return (
            f"A size of the {model.name} model counts {ours}, and one of the {scheme.name} scheme counts "
            f"{theirs}, so there is no direct draw to compare a sample with (section 5.6.3)."
        )
    if not issubclass(model.value, scheme.values):
        sampled = " or ".join(value.__name__ for value in scheme.values)
        return f"The {model.name} model draws {model.value.__name__}, and {scheme.name} samples {sampled}."
    return None


def coherence(
    model: Model | str,
    scheme: str,
    *,
    size: float | None = None,
    from_size: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    until: float | None = None,
    replicates: int = 400,
    seed: Seed = None,
    workers: int | None = None,
    cluster: str | None = None,
    **settings: Any,
) -> Coherence:
    """Test whether sampling `size` units from a draw of `from_size` is the same as drawing `size` directly.

    This is consistency under subsampling (section 3.9). The answer is exact where the model has `log_prob`
    and the outcomes are few enough to list, and is otherwise a Monte Carlo test. With no sizes given, the
    exact comparison is made at tiny sizes, and if that finds nothing the test is run at larger ones too.

    Args:
        model: A model, or its name.
        scheme: A sampling scheme's name, or "growth" to compare a grown draw with a direct one (5.4.2).
        size: The size of the sample.
        from_size: The size of the draw that is sampled.
        parameters: The model's parameters. Its example supplies any that are missing.
        until: How long a dynamic model runs.
        replicates: The number of pairs of draws in the Monte Carlo test.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        workers: The number of local processes. By default one for each core, if the job is long.
        cluster: The address of a Dask scheduler to run the replicates on.
        **settings: The scheme's own, such as `waves`.

    Returns:
        The verdict, and what differs most.

    Raises:
        InputError: If the model, the scheme, a setting or a size is not valid.

    Examples:
        >>> coherence("erdos-renyi", "selection", parameters={"theta": 1}, size=2, from_size=4).verdict
        'not_consistent'
    """
    choose({**SCHEMES, GROWTH: None}, scheme, "sampling scheme")
    checked_replicates(replicates)
    chosen, seed = with_example(model, parameters or {}, [scheme]), resolve_seed(seed)
    model = chosen.model
    if scheme == GROWTH and "past" not in keyword_options(model.draw):
        raise InputError(f"The {model.name} model has no rule for growing a smaller draw. Try selection.")
    if scheme == "vertices-times" and not settings.keys() & {"times", "at"}:
        settings["times"] = _TIMES
    unsized = build_scheme(_scheme_name(model, scheme), **settings)
    if issubclass(model.value, unsized.values):
        unsized = unsized.suited(model.value)
    if isinstance(unsized, HistoryWindow):
        raise InputError("A window on a history keeps every vertex, so there is no smaller draw to compare.")
    if reason := _unit_mismatch(model, unsized):
        found = Coherence(verdict="units_differ", method="units", conclusion=f"The units differ. {reason}")
    else:
        sizes = _sizes(model, unsized.unit, settings, size, from_size)
        comparison = _Comparison(model, scheme, settings, *sizes)
        options = {} if until is None else {"until": until}
        if options and model.value is not History:
            raise InputError(f"`until` is for a dynamic model, and {model.name} is not one.")
        simulate = partial(comparison.simulate, options, replicates, seed, workers=workers, cluster=cluster)
        if size is from_size is None and not settings and unsized.unit == model.unit:
            found = _at_tiny_sizes_first(comparison, simulate)
        else:
            found = comparison.enumerate() or simulate()
    return replace(
        found,
        model=model.to_dict(),
        from_example=chosen.from_example,
        scheme=scheme,
        unit=model.unit,
        notes=(*found.notes, f"The model is {chosen}."),
    )


def _at_tiny_sizes_first(comparison: _Comparison, simulate: Callable[[], Coherence]) -> Coherence:
    """An exact answer if there is one. Dependence that tiny networks have no room for is then looked for."""
    sizes = _TINY[comparison.model.unit]
    tiny = (replace(comparison, size=small, from_size=large).enumerate() for small, large in sizes)
    found = next(filter(None, tiny), None)
    if found is None:
        return simulate()
    if found.verdict != "consistent":
        return found
    try:
        comparison.model.simulate(comparison.from_size, seed=0)
    except InputError:
        # This model is defined only on a few vertices.
        return found
    larger = simulate()
    if larger.verdict == "not_consistent":
        return larger
    also = larger.conclusion.replace("Not rejected. Over", "Also, over")
    return replace(found, notes=(also, *larger.notes), seed=larger.seed)
