"""`plot`, and the figure that sums up an analysis."""

from functools import partial
from os import PathLike

from netstore.core.outputs import forcing, replacing
from netstore.inference.answers import Analysis
from netstore.networks import Network
from netstore.report import fit_plots, inference_plots  # noqa: F401  They register their panels.
from netstore.report.destinations import check_plot
from netstore.report.drawing import draw_busiest
from netstore.report.exploring_plots import with_incidents
from netstore.report.style import (
    Panel,
    Plot,
    arrange,
    panels,
    styled,
)

DRAWING_HEIGHT = 5.5


def plot(result: object, file: str | PathLike[str] | None = None, *, force: bool = False) -> Plot:
    """Draw a network or a result.

    Args:
        result: A network, or what a function such as `rank`, `fit`, `check` or `forecast` returned.
        file: A name that ends in `.png`, `.svg` or `.pdf`, to save the plot to.
        force: Replace a file that netstore did not write.

    Returns:
        A Matplotlib figure, which shows itself in a notebook.

    Raises:
        InputError: If the result has no plot, or the file has another suffix or would replace someone's data.

    Examples:
        >>> import netstore
        >>> plot(netstore.rank(netstore.read([("a", "b"), ("b", "c")])), "busiest.png")
        <Plot size 900x350 with 1 Axes>
    """
    with forcing(force):
        path = None if file is None else check_plot(file)
    drawing = isinstance(result, Network)
    drawn = arrange(panels(result), DRAWING_HEIGHT if drawing else 3.5, stacked=drawing)
    if path is not None:
        with styled(), replacing(path) as (draft,):
            drawn.savefig(draft, format=path.suffix[1:].lower(), dpi=130)
    return drawn


@panels.register
def analysis_panels(analysis: Analysis) -> list[Panel]:
    """Four panels: activity, the daily rhythm, the groups and the leaders, or others in their place."""
    rest = (analysis.rankings.get("degree"), analysis.forecast, analysis.degrees)
    first = [*timeline_panels(analysis)[:1], *rhythm_panels(analysis), drawing_panel(analysis)]
    return [*first, *(panels(part)[0] for part in rest if part)][:4]


def timeline_panels(analysis: Analysis) -> list[Panel]:
    """The panels of the timeline, if there is one. The first marks any incidents."""
    drawn = panels(analysis.timeline) if analysis.timeline else []
    if drawn and analysis.anomalies:
        drawn[0] = with_incidents(drawn[0], analysis.anomalies)
    return drawn


def rhythm_panels(analysis: Analysis) -> list[Panel]:
    """The hours of the day, if activity has a daily rhythm."""
    return panels(analysis.rhythm) if analysis.rhythm and analysis.rhythm.busy_from is not None else []


def drawing_panel(analysis: Analysis) -> Panel:
    """The drawing of the busiest vertices, coloured by group if there are groups."""
    groups = analysis.clear_groups
    return partial(draw_busiest, analysis.network, membership=groups.membership if groups else None)
