"""Graphex processes (eqs. 7.11 to 7.13)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.seeds import Seed
from netstore.models.contract import Fit
from netstore.models.graphs.expressions import function_of
from netstore.models.graphs.kernel import Kernel, KernelLike
from netstore.models.graphs.tables import square
from netstore.models.latent.graphexes.base import Atoms, GraphexModel
from netstore.models.latent.graphexes.caron_fox import CaronFox
from netstore.models.parameters import NON_NEGATIVE, POSITIVE, PROBABILITY, parameter
from netstore.networks import Graph
from netstore.networks.pairs import cell_pairs, check_ties, joined
from netstore.numerics import ragged

#: Positions are cut into bands that widen geometrically. A function is bounded on each from a few probes.
_EDGES = np.concatenate([[0], 2 ** np.arange(-8, 8, 0.5), 2 ** np.arange(8.0, 101)])
_WIDTHS = np.diff(_EDGES)
_PROBES = _EDGES[:-1, None] + _WIDTHS[:, None] * np.linspace(1e-9, 1, 5)
_MARGIN = 1.25
#: The most potential vertices that 64-bit numbers can tell apart.
_MOST_POINTS = 4e18


class Bounded(NamedTuple):
    """A function of positions, and its upper bound on each band or pair of bands."""

    function: Callable[..., np.ndarray]
    bounds: np.ndarray
    what: str

    def keeps(self, bands: tuple[np.ndarray, ...], positions: tuple[np.ndarray, ...], rng: Any) -> np.ndarray:
        """Rejection sampling: which of the points that were drawn under the bound lie under the function."""
        values, bounds = self.function(*positions), self.bounds[bands]
        if not (values <= bounds).all():
            raise InputError(
                f"{self.what} has a peak too narrow to bound, or is undefined. Make it smoother."
            )
        return rng.random(len(values)) * bounds < values


@dataclass(frozen=True)
class Graphex(GraphexModel):
    """Potential vertices are a unit Poisson process in time and position, on positions from 0 to infinity.

    Two are tied with probability `w` at their positions u and v. One at u gains leaves at the rate `stars`.
    Isolated ties number `isolated` times t squared, on average. `w` and `stars` are formulas or functions,
    and must be integrable; a number or grid holds on [0, 1] and is zero beyond.

    Points are counted by bands and placed only if a tie touches them, so heavy tails cost little. What lies
    beyond the last band is left out: `truncation_error` bounds it, and must not exceed `tolerance`.

    Args:
        w: The probability of a tie between positions u and v.
        stars: The rate at which a vertex at u gains leaves.
        isolated: The expected number of isolated ties at time 1.
        tolerance: The most ties that a draw may expect to lose by truncation.
        warp: The measure of the times up to t, as a formula or a function.

    Raises:
        InputError: If a parameter is outside its domain, or the parameters do not agree in shape.

    Examples:
        >>> Graphex("exp(-u - v)").truncation_error(10) < 1e-6
        True
    """

    name: ClassVar[str] = "graphex"

    w: KernelLike = 0.0
    stars: float | str | Callable[..., Any] = 0.0
    isolated: float = parameter(NON_NEGATIVE, 0.0)
    tolerance: float = parameter(POSITIVE, 0.01)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self._pairs.bounds.any() or self._stars.bounds.any() or self.isolated):
            raise InputError(
                "graphex needs w, stars or isolated, as in `w='exp(-u-v)'`, or else sigma and tau."
            )

    @classmethod
    def example(cls) -> Self:
        return cls("0.5 / ((1 + u) * (1 + v))^2", stars="0.01 * exp(-u)", isolated=0.005)

    @classmethod
    def from_parameters(cls, values: Mapping[str, Any]) -> Any:
        """`sigma` or `tau` asks for the Caron-Fox graphex."""
        if {"sigma", "tau"} & set(values):
            return CaronFox.from_parameters(values)
        return super().from_parameters(values)

    @classmethod
    def estimate(
        cls, network: Graph, *, draws: int | None = None, level: float = 0.95, seed: Seed = None
    ) -> Fit:
        """One graph cannot determine three functions, so this fits the Caron-Fox family."""
        fit = CaronFox.estimate(network, draws=draws, level=level, seed=seed)
        return replace(fit, name=cls.name, method=f"{fit.method}, in the Caron-Fox family")

    @cached_property
    def _pairs(self) -> Bounded:
        """The checked `w`, with its bounds."""
        what = f"The {self.name} parameter w"
        if isinstance(self.w, str) or callable(self.w):
            function = function_of(self.w, ("u", "v"), what)
            values = square(function(_PROBES.reshape(-1, 1), _PROBES.ravel()), what, False, PROBABILITY)
            highest = values.reshape(_PROBES.shape * 2).max((1, 3))
            return Bounded(function, np.minimum(1, _MARGIN * highest), what)
        kernel, inside = Kernel(self.w, what), _EDGES[:-1] < 1
        return Bounded(kernel, np.outer(inside, inside) * kernel.nodes(1)[1].max(), what)

    @cached_property
    def _stars(self) -> Bounded:
        """The checked `stars`, with its bounds."""
        what = f"The {self.name} parameter stars"
        if not (isinstance(self.stars, str | int | float) or callable(self.stars)):
            raise InputError(f"{what} is {self.stars!r}; give a number or a formula in u.")
        given = f"{self.stars} * (u <= 1)" if isinstance(self.stars, int | float) else self.stars
        function = function_of(given, ("u",), what)
        values = function(_PROBES)
        NON_NEGATIVE.check(values, what)
        return Bounded(function, _MARGIN * values.max(axis=1), what)

    @cached_property
    def _tails(self) -> np.ndarray:
        """For each band, a bound on the ties expected in unit time that touch it or a later one."""
        masses = self._pairs.bounds * np.outer(_WIDTHS, _WIDTHS)
        by_band = np.tril(masses).sum(axis=1) - masses.diagonal() / 2 + self._stars.bounds * _WIDTHS
        return np.append(np.cumsum(by_band[::-1])[::-1], 0)

    def _bands(self, measure: float) -> int:
        """How many bands to use: enough to lose a billionth of a tie, if their points can be numbered."""
        enough = np.count_nonzero(measure**2 * self._tails > 1e-9)
        return int(min(enough, np.count_nonzero(measure * _EDGES[1:-8] <= _MOST_POINTS)))

    def truncation_error(self, size: float) -> float:
        """Bound the expected number of ties that a draw of this size leaves out.

        Args:
            size: The length of time that is drawn.
        """
        measure = self.measure(size)
        return float(measure**2 * self._tails[self._bands(measure)])

    def atoms(self, measure: float, rng: np.random.Generator) -> Atoms:
        used = self._bands(measure)
        if (lost := measure**2 * self._tails[used]) > self.tolerance:
            raise InputError(
                f"A draw would leave out up to {lost:.3g} expected ties at very large positions, past the "
                f"tolerance of {self.tolerance:g}. w and stars must be integrable and fall off faster."
            )
        check_ties(measure**2 * (self._tails[0] + self.isolated))
        sizes = rng.poisson(measure * _WIDTHS[:used])
        starts = ragged.offsets_of(sizes)
        pairs = list(cell_pairs(sizes, self._pairs.bounds[:used, :used], rng, False))
        star_bands = np.repeat(np.arange(used), rng.poisson(measure * sizes * self._stars.bounds[:used]))
        hubs = starts[star_bands] + rng.integers(sizes[star_bands])
        ends = [pair[side] for side in (0, 1) for pair in pairs]
        points, numbers = np.unique(joined([*ends, hubs]), return_inverse=True)
        bands = np.searchsorted(starts, points, "right") - 1
        positions = _EDGES[bands] + _WIDTHS[bands] * rng.random(len(points))
        source, target, hubs = np.split(numbers, np.array([1, 2]) * (len(numbers) - len(star_bands)) // 2)
        source, target = ragged.key_pairs(ragged.distinct(ragged.pair_keys(source, target, False)))
        tied = self._pairs.keeps((bands[source], bands[target]), (positions[source], positions[target]), rng)
        hubs = hubs[self._stars.keeps((star_bands,), (positions[hubs],), rng)]
        alone = rng.poisson(self.isolated * measure**2)
        leaves = len(points) + np.arange(len(hubs) + 2 * alone)
        return Atoms(
            len(points) + len(leaves),
            np.concatenate([source[tied], hubs, leaves[:alone]]),
            np.concatenate([target[tied], leaves[alone:]]),
            {"position": np.append(positions, np.full(len(leaves), np.nan))},
        )
