from .core.errors import (
    FitError as FitError,
    InputError as InputError,
    NetstoreError as NetstoreError,
    StoreError as StoreError,
)
from .formats import (
    read as read,
    scan as scan,
    to_igraph as to_igraph,
    to_networkx as to_networkx,
    to_pandas as to_pandas,
    to_polars as to_polars,
    to_scipy as to_scipy,
    to_xgi as to_xgi,
    write as write,
)
from .inference.analysis import analyze as analyze
from .inference.anomalies.ranking import anomalies as anomalies
from .inference.checks.check import check as check
from .inference.coherence import coherence as coherence
from .inference.comparison import compare as compare
from .inference.estimates import estimate as estimate
from .inference.fitting.fit import fit as fit
from .inference.fitting.flattening import flattening as flattening
from .inference.forecasting.forecast import forecast as forecast
from .inference.hypotheses.registry import test as test
from .inference.prediction.predict import predict as predict
from .inference.study import study as study
from .inference.twins import simulate as simulate
from .networks import (
    Graph as Graph,
    History as History,
    Interactions as Interactions,
    Vertices as Vertices,
    concat as concat,
)
from .networks.conversions import (
    as_edges as as_edges,
    bin_waves as bin_waves,
    project as project,
    project_mode as project_mode,
    threshold as threshold,
    with_time_unit as with_time_unit,
)
from .report.page import write_report as write_report
from .report.plots import plot as plot
from .sampling import sample as sample
from .scans import Scan as Scan
from .stats.degrees import degree_distribution as degree_distribution
from .stats.exploring.activity import timeline as timeline
from .stats.exploring.assortativity import mixing as mixing
from .stats.exploring.communities import groups as groups
from .stats.exploring.differences import diff as diff
from .stats.exploring.ranking import rank as rank
from .stats.exploring.reachability import reach as reach
from .stats.summary import describe as describe
from .store import Store as Store
