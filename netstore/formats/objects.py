"""Other libraries' objects, in and out. None of those libraries is imported until it is asked for."""

import json
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from netstore.core.errors import InputError
from netstore.formats import manifest
from netstore.formats.codecs import graphs, hif, hif_writing
from netstore.formats.documents import column_of, records_table
from netstore.formats.options import Options
from netstore.formats.tables import matrices
from netstore.formats.tables.table import Table
from netstore.networks import Graph, History, Interactions, Network, require_network

if TYPE_CHECKING:
    from scipy.sparse import csr_array


def _library(name: str) -> Any:
    try:
        return import_module(name)
    except ImportError:
        raise InputError(f"This conversion needs {name}. Install it with: pip install {name}") from None


def from_object(source: Any, options: Options) -> Network | Table:
    """A network, or the table of a frame. An object is known by the package that defines its class."""
    packages = {cls.__module__.partition(".")[0] for cls in type(source).__mro__}
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return frame_table(source.lazy().collect())
    if "pandas" in packages and hasattr(source, "columns"):
        return frame_table(_from_pandas(source))
    if "networkx" in packages:
        nodes = dict(source.nodes(data=True))
        edges = graphs.edges_of(nodes, list(source.edges(data=True)), source.is_directed())
        return graphs.graph_or_log(edges, "the NetworkX graph", options, multiple=source.is_multigraph())
    if "igraph" in packages:
        return _from_igraph(source, options)
    if "xgi" in packages:
        return _from_xgi(source, options)
    if "scipy" in packages and hasattr(source, "tocoo"):
        square = source.ndim == 2 and source.shape[0] == source.shape[1]
        symmetric = square and not (source != source.T).nnz
        return matrices.from_matrix(source, "the matrix", options, first=0, directed=not symmetric)
    if isinstance(source, dict):
        found = [column_of(str(name), list(values)) for name, values in source.items()]
        return frame_table(pl.DataFrame(found))
    if isinstance(source, list | tuple):
        return records_table(source, "the list")
    raise InputError(
        f"A {type(source).__name__} cannot be read. Give a path, a Polars or pandas frame, a list of rows, a "
        "NetworkX, igraph or XGI object, or a SciPy sparse matrix."
    )


def _from_igraph(graph: Any, options: Options) -> Network:
    nodes = {vertex.index: vertex.attributes() for vertex in graph.vs}
    records = [(*edge.tuple, edge.attributes()) for edge in graph.es]
    edges = graphs.labelled(graphs.edges_of(nodes, records, graph.is_directed()), "name")
    names = set(graph.es.attributes())
    multiple = "time" in names or "count" in names or {"start", "end"} <= names
    return graphs.graph_or_log(edges, "the igraph graph", options, multiple)


def _from_xgi(hypergraph: Any, options: Options) -> Network:
    document = _library("xgi").to_hif_dict(hypergraph)
    for part in ("incidences", "nodes", "edges"):
        for record in document.get(part, ()):
            record.update({key: str(record[key]) for key in ("edge", "node") if key in record})
    return hif.from_hif({"incidences": [], **document}, "the XGI hypergraph", options)


def frame_table(frame: pl.DataFrame) -> Table:
    """A frame as a table. Columns that are only numbered have no header."""
    unnamed = all(name in (str(i), f"column_{i}", f"column_{i + 1}") for i, name in enumerate(frame.columns))
    return Table("the frame", frame, None if unnamed else frame.columns)


def _from_pandas(frame: Any) -> pl.DataFrame:
    """Column by column, because Polars' own conversion needs PyArrow."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    if not frame.columns.is_unique:
        raise InputError(f"The frame has two columns named {frame.columns[frame.columns.duplicated()][0]!r}.")
    found = []
    for name, column in frame.items():
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(None)
            found.append(pl.Series(str(name), column.dt.as_unit("us").to_numpy()).dt.replace_time_zone("UTC"))
        elif isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
            values = (column.dt.as_unit("us") if column.dtype.kind in "mM" else column).to_numpy()
            found.append(pl.Series(str(name), values, nan_to_null=True))
        else:
            values = column.astype(object).where(column.notna(), None).tolist()
            found.append(column_of(str(name), values))
    return pl.DataFrame(found)


def to_polars(network: Network) -> pl.DataFrame:
    """Give a frame with one row for each interaction, tie or spell, and its vertices by name.

    Args:
        network: The network to convert.

    Returns:
        The frame of `network.to_frame()`.

    Raises:
        InputError: If it is not a network.

    Examples:
        >>> to_polars(Interactions.from_lists(["ab", "bc"])).rows()
        [('a', 'b'), ('b', 'c')]
    """
    return manifest.rows_of(require_network(network, "Conversion to a frame"))


def to_pandas(network: Network) -> Any:
    """Give the table of `to_polars` as a pandas frame. PyArrow is not needed.

    Args:
        network: The network to convert.

    Returns:
        A `pandas.DataFrame`.

    Raises:
        InputError: If pandas is not installed.

    Examples:
        >>> to_pandas(Interactions.from_lists(["ab", "bc"])).shape
        (2, 2)
    """
    pandas = _library("pandas")

    def converted(column: pl.Series) -> Any:
        if column.dtype.is_nested():
            return pandas.Series(column.to_list(), dtype=object)
        if column.has_nulls() and (column.dtype.is_integer() or column.dtype == pl.Boolean):
            return pandas.array(column.to_list(), "Int64" if column.dtype.is_integer() else "boolean")
        values, zone = pandas.Series(column.to_numpy()), getattr(column.dtype, "time_zone", None)
        return values.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values

    return pandas.DataFrame({column.name: converted(column) for column in to_polars(network)})


def _records(frame: pl.DataFrame, height: int) -> list[dict[str, Any]]:
    """Each row of an attribute table as a dict, without its nulls."""
    rows = frame.iter_rows(named=True) if frame.width else [{}] * height
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


def to_networkx(network: Network) -> Any:
    """Give a NetworkX graph, or for a log or a history a multigraph with an edge for each row.

    Times, counts and spells are edge attributes. Two modes are marked by the node attribute `bipartite`.

    Args:
        network: The network to convert.

    Returns:
        A `Graph`, `DiGraph`, `MultiGraph` or `MultiDiGraph` of NetworkX.

    Raises:
        InputError: If it holds hyperedges or paths, which must be projected first.

    Examples:
        >>> to_networkx(Interactions.from_lists(["ab", "bc"])).number_of_edges()
        2
    """
    graphs.require_pairs(require_network(network, "to_networkx"), "NetworkX")
    nx, edges = _library("networkx"), to_polars(network)
    name = ("" if isinstance(network, Graph) else "Multi") + ("DiGraph" if network.directed else "Graph")
    graph, names = getattr(nx, name)(), network.vertices.names
    graph.add_nodes_from(zip(names, _records(network.vertices.attributes, len(names)), strict=True))
    if second := graphs.second_mode(network):
        nx.set_node_attributes(graph, dict(zip(names, map(int, second), strict=True)), "bipartite")
    values = _records(edges.drop("source", "target"), edges.height)
    for row in values if isinstance(network, History) else ():
        row.setdefault("end", None)
    graph.add_edges_from(zip(edges["source"], edges["target"], values, strict=True))
    return graph


def to_igraph(network: Network) -> Any:
    """Give an igraph graph with an edge for each row. Vertices have their `name`, and two modes a `type`.

    Args:
        network: The network to convert.

    Returns:
        An `igraph.Graph`.

    Raises:
        InputError: If it holds hyperedges or paths, which must be projected first.

    Examples:
        >>> to_igraph(Interactions.from_lists(["ab", "bc"])).vs["name"]
        ['a', 'b', 'c']
    """
    graphs.require_pairs(require_network(network, "to_igraph"), "igraph")
    vertices = network.vertices.attributes.rename({"name": "name_"}, strict=False).to_dict(as_series=False)
    if second := graphs.second_mode(network):
        vertices.setdefault("type", second)
    return _library("igraph").Graph(
        n=len(network.vertices),
        edges=np.column_stack([network.source, network.target]).tolist(),
        directed=network.directed,
        vertex_attrs={"name": network.vertices.names.to_list(), **vertices},
        edge_attrs=to_polars(network).drop("source", "target").to_dict(as_series=False),
    )


def to_xgi(network: Network, as_sets: bool = False) -> Any:
    """Give an XGI hypergraph, directed from each first member to the rest if the network is directed.

    Args:
        network: The network to convert.
        as_sets: Accept the loss of the members' order, repeats and attributes.

    Returns:
        An `xgi.Hypergraph` or `xgi.DiHypergraph`.

    Raises:
        InputError: If XGI's sets would lose something, and `as_sets` is false.

    Examples:
        >>> to_xgi(Interactions.from_lists(["ab", "bc"])).num_edges
        2
    """
    document = json.loads(b"".join(hif_writing.hif(require_network(network, "to_xgi"))))
    del document["metadata"][manifest.KEY]
    lossy = any(record.get("attrs", {}).keys() - {"direction"} for record in document["incidences"])
    if lossy and not as_sets:
        raise InputError(
            "XGI keeps an edge as a set, so it would lose the order, repeats or attributes of these members. "
            "Pass `as_sets=True` to accept that."
        )
    return _library("xgi").from_hif_dict(document)


def to_scipy(network: Network) -> "csr_array":
    """Give the adjacency matrix of a graph or of edges, or the incidence matrix of hyperedges or paths.

    Rows follow `network.vertices.names`. Entries add up repeats and counts, or are a graph's weights.

    Args:
        network: The network to convert.

    Returns:
        A `scipy.sparse.csr_array`.

    Raises:
        InputError: If it is a history, which has a matrix for each time.

    Examples:
        >>> to_scipy(Interactions.from_lists(["ab", "bc"])).toarray().tolist()
        [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    """
    from scipy.sparse import csr_array, triu

    require_network(network, "to_scipy")
    if isinstance(network, History):
        raise InputError(
            "A matrix holds one time. Convert history.snapshot(time), or each of history.waves()."
        )
    size = len(network.vertices)
    if isinstance(network, Interactions) and network.kind != "edge":
        rows = network.member_rows
        return csr_array((network.weights[rows], (network.members, rows)), shape=(size, network.rows))
    if isinstance(network, Interactions):
        weights = network.weights
    elif "weight" in network.attributes.columns and network.attributes["weight"].dtype.is_numeric():
        weights = network.attributes["weight"].fill_null(1).to_numpy()
    else:
        return network.adjacency()
    if network.directed:
        return csr_array((weights, (network.source, network.target)), shape=(size, size))
    ends = np.minimum(network.source, network.target), np.maximum(network.source, network.target)
    upper = csr_array((weights, ends), shape=(size, size))
    return csr_array(upper + triu(upper, 1).T)
