"""The Hollywood model, fitted through a sampling scheme that it is not coherent with."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from scipy.special import softmax

from netstore.core.errors import FitError, InputError
from netstore.core.results import Estimate, counted, format_number
from netstore.core.seeds import resolve_seed
from netstore.inference.fitting.indirect import match
from netstore.models.contract import Fit
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.sizes import SizeLaw
from netstore.networks import Interactions
from netstore.numerics.intervals import critical_value
from netstore.numerics.univariate import find_root
from netstore.sampling import Design, Scheme, build_scheme


@dataclass(frozen=True, kw_only=True)
class CorrectedFit(Fit):
    """A fit by indirect inference. `naive` holds the estimates that ignore the scheme."""

    scheme: str
    naive: Mapping[str, Estimate]
    #: A test that the model can match all of the sample's statistics at once.
    match_p_value: float
    simulations: int
    seed: int

    def to_frame(self) -> pl.DataFrame:
        naive = [self.naive.get(name, Estimate(None)).estimate for name in self.parameters]
        return super().to_frame().with_columns(pl.Series("naive", naive, pl.Float64, strict=False))


def _statistics(sample: Interactions, parent_vertices: int) -> np.ndarray:
    """What is matched: the sizes, the shape of the degrees, and the same for the vertices that were drawn."""
    degrees = sample.degrees[sample.degrees > 0].astype(float)
    total = degrees.sum() + 1
    found = [
        *np.log1p([parent_vertices, len(degrees), sample.size, degrees @ degrees / total]),
        *_shape(degrees),
        np.count_nonzero(degrees == 2) / (len(degrees) + 1),
    ]
    design = Design.of(sample.provenance)
    if "wave" in design.vertex_columns:
        found += _shape(sample.degrees[design.vertex_column(sample, "wave").cast(pl.Float64).to_numpy() == 0])
    if "population_degree" in design.vertex_columns:
        found += _shape(
            design.vertex_column(sample, "population_degree").drop_nulls().cast(pl.Float64).to_numpy()
        )
    return np.array(found)


def _shape(degrees: np.ndarray) -> list[float]:
    return [np.count_nonzero(degrees == 1) / (len(degrees) + 1), np.log1p(degrees).sum() / (len(degrees) + 1)]


@dataclass(frozen=True)
class _Replay:
    """Draws a population like the recorded one, and samples it as that one was.

    A point is `-log(1 - alpha)` and the log of the expected number of vertices. That spans both regimes, and
    keeps the search among populations of about the recorded size.
    """

    design: Design
    schemes: Sequence[Scheme]
    shape: Mapping[str, Any]

    def law(self, point: np.ndarray) -> Hollywood:
        alpha, appearances = -math.expm1(-point[0]), self.design.parent.total_degree

        def at(scale: float) -> Hollywood:
            theta = (
                math.exp(scale) - alpha if alpha >= 0 else -alpha * max(round(math.exp(scale) / -alpha), 1)
            )
            return Hollywood(alpha, theta, **self.shape)

        def lacking(scale: float) -> float:
            return point[1] - math.log(at(scale).expected_vertices(appearances))

        low, high = -12.0, math.log(appearances) + 5
        return at(low if lacking(low) <= 0 else find_root(lacking, low, high, 4.0) or high)

    def __call__(self, point: np.ndarray, seed: int) -> np.ndarray | None:
        parent = self.design.parent
        network = self.law(point).simulate(parent.interactions, seed=seed)
        vertices = len(network.vertices)
        if isolates := parent.declared_vertices - parent.vertices:
            network = replace(network, vertices=network.vertices.grown(vertices + isolates))
        try:
            for turn, scheme in enumerate(self.schemes, 1):
                network = scheme.sample(network, seed=seed ^ turn)
        except InputError:
            return None
        return _statistics(network, vertices)


def _population_sizes(sample: Interactions, mean: float) -> dict[int, float]:
    """The sample's law of sizes, tilted exponentially to have the population's recorded mean."""
    law = SizeLaw.fit(sample)
    if math.isclose(law.mean, mean):
        return law.to_dict()
    if not law.size[0] < mean < law.size[-1]:
        raise FitError(
            f"The population's interactions have {format_number(mean)} members on average, and the sample's have "
            f"{law.size[0]} to {law.size[-1]}, so the law of sizes cannot be recovered."
        )

    def tilted(slope: float) -> SizeLaw:
        return SizeLaw(law.size, softmax(np.log(law.chance) + slope * law.size))

    side = math.copysign(1, mean - law.mean)
    return tilted(
        find_root(lambda slope: side * (mean - tilted(slope).mean), 0.0, 50 * side, 0.1) or 0.0
    ).to_dict()


def corrected_fit(
    sample: Interactions,
    designs: Sequence[Design],
    *,
    level: float = 0.95,
    simulations: int = 160,
    seed: int | None = None,
) -> CorrectedFit:
    """Estimate alpha and theta for the population that these designs, earliest first, were applied to."""
    parent, seed = designs[0].parent, resolve_seed(seed)
    if not isinstance(simulations, int) or simulations < 40:
        raise InputError(f"The number of simulations is {simulations!r}; it must be a whole number from 40.")
    naive = Hollywood.fit(sample, ignore_scheme=True, level=level)
    sizes = _population_sizes(sample, parent.total_degree / parent.interactions)
    shape = {"sizes": sizes, "kind": sample.kind, "directed": sample.directed}
    replay = _Replay(designs[0], [build_scheme(d.scheme, **d.settings) for d in designs], shape)
    found = match(
        replay,
        _statistics(sample, parent.vertices),
        start=np.array([0.4, math.log(parent.vertices)]),
        reach=np.array([0.9, 0.3]),
        bounds=(np.array([-6.0, 0.1]), np.array([5.0, math.log(parent.total_degree) - 0.01])),
        simulations=simulations,
        seed=seed,
    )
    model = replay.law(found.point)
    scheme = " then ".join(design.scheme for design in designs)
    notes = [
        f"The model is not coherent with {scheme} sampling, so these are the parameters under which "
        f"{found.simulations:,} simulated populations of {counted(parent.interactions, 'interaction')} "
        f"and about {counted(parent.vertices, 'vertex')}, sampled in the same way, best match this sample "
        f"(seed {seed})."
    ]
    if found.p_value < 0.01:
        notes.append(
            f"No parameters match all of the sample's statistics (p = {format_number(found.p_value)}): the "
            "population is not much like a Hollywood network. The intervals are widened to suit."
        )
    return CorrectedFit(
        name=Hollywood.name,
        unit=Hollywood.unit,
        size=sample.size,
        method="indirect inference",
        parameters=_parameters(replay, found.point, found.covariance, level),
        level=level,
        notes=tuple(notes),
        model=model,
        scheme=scheme,
        naive=naive.parameters,
        match_p_value=found.p_value,
        simulations=found.simulations,
        seed=seed,
    )


def _parameters(
    replay: _Replay, point: np.ndarray, covariance: np.ndarray, level: float
) -> dict[str, Estimate]:
    """Each parameter's range over the ellipse whose shadows are the intervals of this level."""
    z, angles = critical_value(level), np.linspace(0, 2 * math.pi, 72, endpoint=False)
    values, vectors = np.linalg.eigh(covariance)
    rim = (
        point + z * np.column_stack([np.cos(angles), np.sin(angles)]) @ (vectors * np.sqrt(values.clip(0))).T
    )
    model, laws = replay.law(point), [replay.law(edge.clip(-20, 20)) for edge in rim]
    found = {}
    for name in ("alpha", "theta") if model.k is None else ("alpha", "theta", "k"):
        value = getattr(model, name)
        reached = [value, *(math.inf if getattr(law, name) is None else getattr(law, name) for law in laws)]
        low, high = min(reached), max(reached)
        if name == "k":
            low = min(max(low, replay.design.parent.vertices), value)
        found[name] = Estimate(value, None if name == "k" else (high - low) / (2 * z), low, high)
    return found
