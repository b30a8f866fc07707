"""A model for interactions, fitted through a sampling scheme that it is not coherent with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.core.options import whole_number
from netstore.core.results import Estimate, counted
from netstore.core.seeds import Seed, resolve_seed
from netstore.inference.fitting.indirect import match
from netstore.models.adequacy import Diagnostic
from netstore.models.contract import Model
from netstore.models.interactions import CHECK_REPLICATES, RelationalFit, compare_repetition
from netstore.models.protocols import SearchSpace
from netstore.networks import Interactions
from netstore.sampling import Design, Scheme, recorded_scheme


@dataclass(frozen=True, kw_only=True)
class CorrectedFit(RelationalFit):
    """A fit by indirect inference.

    Attributes:
        scheme: The schemes that were allowed for.
        naive: The estimates that ignore them.
        match_p_value: A test that the model can match all of the sample's statistics at once.
        replicates: The number of simulated populations.
    """

    scheme: str
    naive: Mapping[str, Estimate]
    match_p_value: float
    replicates: int
    seed: int

    def without_implications(self) -> Self:
        """Parameters that the model derives, such as the size of a population, are dropped too."""
        fit, own = super().without_implications(), self.model.parameters if self.model else {}
        parameters = {name: value for name, value in fit.parameters.items() if name in own}
        naive = {name: value for name, value in fit.naive.items() if name in own}
        return replace(fit, parameters=parameters, naive=naive)

    def to_frame(self) -> pl.DataFrame:
        naive = [self.naive.get(name, Estimate(None)).estimate for name in self.parameters]
        return super().to_frame().with_columns(pl.Series("naive", naive, pl.Float64, strict=False))


def _statistics(sample: Interactions, parent_vertices: int) -> np.ndarray:
    """What is matched: the sizes, the shape of the degrees, and the same for the vertices that were drawn."""
    degrees = sample.degrees[sample.degrees > 0].astype(float)
    found = [
        *np.log1p([parent_vertices, len(degrees), sample.size, degrees @ degrees / (degrees.sum() + 1)]),
        *_shape(degrees),
        np.count_nonzero(degrees == 2) / (len(degrees) + 1),
    ]
    design = Design.of(sample.provenance)
    if "wave" in design.vertex_columns:
        found += _shape(sample.degrees[design.column(sample, "wave").cast(pl.Float64).to_numpy() == 0])
    if "population_degree" in design.vertex_columns:
        found += _shape(design.column(sample, "population_degree").drop_nulls().cast(pl.Float64).to_numpy())
    return np.array(found)


def _shape(degrees: np.ndarray) -> list[float]:
    """Two summaries of a degree distribution: the share of degree 1, and the mean log degree."""
    return [np.count_nonzero(degrees == 1) / (len(degrees) + 1), np.log1p(degrees).sum() / (len(degrees) + 1)]


@dataclass(frozen=True)
class _Simulator:
    """Draws a population like the recorded one, and samples it as that one was."""

    space: SearchSpace
    design: Design
    schemes: Sequence[Scheme]

    def sample(self, point: np.ndarray, seed: int) -> tuple[Interactions, int] | None:
        """A sample and its population's number of vertices, or None if the scheme refuses the population."""
        parent = self.design.parent
        network = self.space.model_at(point).simulate(parent.interactions, seed=seed)
        vertices = len(network.vertices)
        if isolates := parent.declared_vertices - parent.vertices:
            network = replace(network, vertices=network.vertices.grown(vertices + isolates))
        try:
            for turn, scheme in enumerate(self.schemes, 1):
                network = scheme.sample(network, seed=seed ^ turn)
        except InputError:
            return None
        return network, vertices

    def __call__(self, point: np.ndarray, seed: int) -> np.ndarray | None:
        drawn = self.sample(point, seed)
        return drawn and _statistics(*drawn)

    def diagnose(self, sample: Interactions, point: np.ndarray) -> list[Diagnostic]:
        """Compare the sample with samples from the fitted model, in what they repeat."""
        drawn = filter(None, (self.sample(point, seed) for seed in range(CHECK_REPLICATES)))
        others = [network for network, _ in drawn if network.rows]
        unordered = replace(sample, time=None, ordered=False)
        return compare_repetition(unordered, others) if len(others) > 1 else []


def corrected_fit(
    family: type[Model],
    sample: Interactions,
    designs: Sequence[Design],
    *,
    level: float = 0.95,
    replicates: int = 160,
    seed: Seed = None,
) -> CorrectedFit:
    """Estimate the parameters of the population that these designs, earliest first, were applied to."""
    parent, seed = designs[0].parent, resolve_seed(seed)
    whole_number(replicates, "replicates", 40)
    space = family.search_space(sample, parent.vertices, parent.interactions, parent.total_degree)
    simulator = _Simulator(space, designs[0], [recorded_scheme(d) for d in designs])
    found = match(simulator, _statistics(sample, parent.vertices), space, replicates=replicates, seed=seed)
    scheme = " then ".join(design.scheme for design in designs)
    note = (
        f"The model is not coherent with {scheme} sampling, so these are the parameters under which "
        f"{found.replicates:,} simulated populations of {counted(parent.interactions, 'interaction')} "
        f"and about {counted(parent.vertices, 'vertex')}, sampled in the same way, best match this sample "
        f"(seed {seed})."
    )
    fit = CorrectedFit.of(
        family,
        sample,
        method="indirect inference",
        parameters=space.estimates(found.point, found.covariance, level),
        level=level,
        notes=(note,),
        model=space.model_at(found.point),
        network=sample,
        scheme=scheme,
        naive={name: Estimate(value.estimate) for name, value in family.estimate(sample).parameters.items()},
        match_p_value=found.p_value,
        replicates=found.replicates,
        seed=seed,
    )
    return fit.judged([found.diagnostic, *simulator.diagnose(sample, found.point)])
