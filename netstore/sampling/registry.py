"""Every scheme by its name on the command line."""

from __future__ import annotations

from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

from netstore.core.errors import choose
from netstore.core.seeds import Seed
from netstore.models.parameters import coerce
from netstore.networks import Network
from netstore.sampling import interactions, snowball, times, traceroute, vertices, walk
from netstore.sampling.design import Design
from netstore.sampling.population import Population
from netstore.sampling.scheme import Scheme
from netstore.scans import Scan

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
    vertices.PSampling,
    vertices.TSelection,
    times.Window,
    times.VerticesAndTimes,
)
SCHEMES = {scheme.name: scheme for scheme in _CLASSES}


def scheme_class(name: str) -> type[Scheme]:
    """Look a sampling scheme up by name.

    Args:
        name: One of `SCHEMES`.

    Returns:
        The scheme's class.

    Raises:
        InputError: If there is no such scheme.

    Examples:
        >>> scheme_class("snowball").unit
        'seed'
    """
    return choose(SCHEMES, name, "sampling scheme")


def build_scheme(name: str, /, **settings: Any) -> Scheme:
    """Build a scheme from its name and the settings that a user gives.

    Args:
        name: One of `SCHEMES`.
        **settings: Its fields, such as `size`. Values may be given as text.

    Returns:
        The scheme, whose `sample` method draws from a network.

    Raises:
        InputError: If there is no such scheme, or a setting is unknown or out of range.

    Examples:
        >>> build_scheme("snowball", size=5, waves=2).settings
        {'size': 5, 'waves': 2}
    """
    scheme = scheme_class(name)
    return scheme(**coerce(scheme, scheme.with_defaults(settings), name))


def recorded_scheme(design: Design) -> Scheme:
    """Rebuild the scheme that drew a sample.

    Args:
        design: The sample's design.

    Returns:
        The scheme, with the settings that it had.

    Raises:
        InputError: If the design names an unknown scheme or setting.

    Examples:
        >>> from netstore import Interactions
        >>> drawn = sample("edges", Interactions.from_lists(["ab", "bc"]), 1)
        >>> recorded_scheme(Design.of(drawn.provenance))
        UniformInteractions(size=1, replace=False)
    """
    scheme = scheme_class(design.scheme)
    return scheme(**coerce(scheme, design.settings, design.scheme))


def sample(
    scheme: str,
    source: Network | Scan | Population | str,
    size: float | None = None,
    *,
    seed: Seed = None,
    store: Store | None = None,
    **settings: Any,
) -> Network:
    """Draw a sample that records how it was drawn, so that estimates and fits can allow for that.

    A stored network is sampled by Cypher, without being loaded. One seed gives one sample either way.

    Args:
        scheme: The scheme's name, such as "edges", "vertices", "snowball" or "random-walk".
        source: A network, a scan, or the name of a stored network.
        size: How many of the scheme's units to draw: interactions, vertices, seeds, steps or paths.
        seed: A whole number or a NumPy generator. Drawn and recorded unless given.
        store: The store that holds a named source. The default store unless given.
        **settings: The scheme's own, such as `replace`, `incident`, `waves`, `follow` or `names`.

    Returns:
        A network. Its provenance holds the design, and its attributes any known inclusion probabilities.

    Raises:
        InputError: If the scheme does not suit the network, or the size or a setting is not valid.

    Examples:
        >>> from netstore import Interactions
        >>> log = Interactions.from_lists(["ab", "bc", "da"])
        >>> sample("snowball", log, names=["a"], follow="out").vertices.names.to_list()
        ['a', 'b']
    """
    chosen = build_scheme(scheme, size=size, **settings)
    if not isinstance(source, str):
        return chosen.sample(source, seed=seed)
    from netstore.sampling.stored import stored_population
    from netstore.store import Store

    with Store() if store is None else nullcontext(store) as opened:
        return chosen.sample(stored_population(opened.open(source)), seed=seed)
