from .appending import Appender as Appender
from .objects import (
    to_igraph as to_igraph,
    to_networkx as to_networkx,
    to_pandas as to_pandas,
    to_polars as to_polars,
    to_scipy as to_scipy,
    to_xgi as to_xgi,
)
from .reading import read as read
from .scanning.scan import scan as scan
from .writing import check_destination as check_destination, write as write
