"""A way to run each scheme on any small network."""

from hypothesis import strategies as st

from netstore.core.errors import InputError
from netstore.networks import History, Interactions
from netstore.sampling import SCHEMES, sample


@st.composite
def settings_for(draw, name, network):
    """Settings for a scheme. Some do not suit the network, and must then be refused."""
    names = st.lists(st.sampled_from(network.vertices.names.to_list()), min_size=1, max_size=3, unique=True)
    times = network.times if isinstance(network, History) else getattr(network, "time", None)
    time = st.sampled_from([0] if times is None or not len(times) else times.to_list())
    size = st.integers(0, 4)
    if name in ("edges", "edge-selection") and isinstance(network, Interactions):
        size |= st.integers(0, network.size)
    choices = {
        "replace": st.booleans(),
        "incident": st.booleans(),
        "waves": st.integers(0, 3),
        "max_vertices": st.integers(1, 5),
        "follow": st.sampled_from(["both", "out"]),
        "walks": st.integers(1, 3),
        "sources": names,
        "targets": names,
    }
    optional = {key: choice for key, choice in choices.items() if key in SCHEMES[name].__dataclass_fields__}
    needed = {
        "psi-selection": [{"names": names}],
        "snowball": [{"size": size}, {"size": size}, {"names": names}, {"radii": st.lists(size, min_size=1)}],
        "p-sampling": [{"p": st.sampled_from([0.0, 0.5, 1.0])}],
        "t-selection": [{"size": size, "label": st.just("x")}],
        "window": [
            {"start": time},
            {"end": time},
            {"start": time, "end": time},
            {"size": size, "start": time},
        ],
        "vertices-times": [{"size": size, "times": st.integers(1, 3)}, {"size": size, "at": st.tuples(time)}],
    }.get(name, [{"size": size}])
    return draw(st.fixed_dictionaries(draw(st.sampled_from(needed)), optional=optional))


def outcome(name, source, **options):
    """The sample, or the message with which it was refused."""
    try:
        return sample(name, source, **options)
    except InputError as error:
        return str(error)
