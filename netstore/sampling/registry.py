"""Every scheme by its name on the command line."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from netstore.core.errors import choose
from netstore.models.parameters import coerce
from netstore.networks import Network
from netstore.sampling import interactions, snowball, thinning, times, traceroute, vertices, walk
from netstore.sampling.population import Population
from netstore.sampling.scheme import Scheme

if TYPE_CHECKING:
    from netstore.store import Store

_CLASSES: tuple[type[Scheme], ...] = (
    interactions.UniformInteractions,
    interactions.UniformHyperedges,
    interactions.UniformPaths,
    vertices.UniformVertices,
    vertices.Selection,
    interactions.EdgeSelection,
    vertices.VertexSelection,
    vertices.PsiSelection,
    snowball.Snowball,
    snowball.Ego,
    vertices.DegreeBiased,
    walk.RandomWalk,
    traceroute.Traceroute,
    thinning.PSampling,
    thinning.TSelection,
    times.Window,
    times.VerticesAndTimes,
)
SCHEMES = {scheme.name: scheme for scheme in _CLASSES}


def scheme_class(name: str) -> type[Scheme]:
    """The scheme of this name."""
    return choose(SCHEMES, name, "sampling scheme")


def build_scheme(name: str, /, **settings: Any) -> Scheme:
    """A scheme from its name and settings, as a command line or a provenance gives them."""
    scheme = scheme_class(name)
    return scheme(**coerce(scheme, settings, name))


def sample(
    scheme: str,
    source: Network | Population | str,
    size: float | None = None,
    *,
    seed: int | None = None,
    store: Store | None = None,
    **settings: Any,
) -> Any:
    """Draw a sample from a network, or by Cypher from the stored network of this name.

    One seed gives one sample either way. Its provenance records the design, and its attributes the
    inclusion probabilities where they are known.

    >>> sample("snowball", network, 10, waves=2, seed=1)  # doctest: +SKIP
    """
    chosen = build_scheme(scheme, size=size, **settings)
    if not isinstance(source, str):
        return chosen.sample(source, seed=seed)
    from netstore.sampling.stored import stored_population
    from netstore.store import Store

    if store is not None:
        return chosen.sample(stored_population(store.open(source)), seed=seed)
    with Store() as own:
        return chosen.sample(stored_population(own.open(source)), seed=seed)
