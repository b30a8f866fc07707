"""A plot for each result that has one."""

from functools import partial, singledispatch
from os import PathLike

import numpy as np
import polars as pl
from matplotlib.axes import Axes

from netstore.core.errors import InputError
from netstore.core.outputs import forcing, replacing
from netstore.core.results import TestResult, format_number
from netstore.inference.anomalies.ranking import Anomalies
from netstore.inference.answers import Analysis
from netstore.inference.checks.bands import FitCheck
from netstore.inference.estimates import Estimates
from netstore.inference.forecasting.result import Forecast
from netstore.inference.hypotheses.power_law import PowerLawTest
from netstore.inference.selection.ranking import Comparison
from netstore.inference.study import Study
from netstore.models.contract import Fit
from netstore.models.events.fit import EventFit
from netstore.networks import Graph, History, Interactions
from netstore.report import exploring_plots
from netstore.report.destinations import check_plot
from netstore.report.drawing import draw_busiest
from netstore.report.event_plots import event_panels
from netstore.report.fit_plots import fit_panels
from netstore.report.sampling_plots import estimate_panels, study_panels
from netstore.report.style import (
    FAINT,
    INK,
    MODEL,
    OTHER,
    Panel,
    Plot,
    arrange,
    plain_ticks,
    styled,
    time_ticks,
)
from netstore.stats.degrees import DegreeCounts, DegreeDistribution
from netstore.stats.exploring.activity import Timeline
from netstore.stats.exploring.assortativity import Mixing
from netstore.stats.exploring.communities import Groups
from netstore.stats.exploring.differences import Difference
from netstore.stats.exploring.ranking import Ranking
from netstore.stats.exploring.reachability import Reach
from netstore.stats.exploring.rhythm import Rhythm
from netstore.stats.exploring.views import Calendar

DRAWING_HEIGHT = 5.5

#: For each curve of a check: what its values are, what it counts, and whether both axes are logarithmic.
_CURVES = {
    "degrees": ("degree", "vertices with at least that degree", True),
    "vertex growth": ("interactions", "vertices seen", False),
    "multiplicities": ("times repeated", "distinct interactions, at least that often", True),
    "sizes": ("members", "interactions with at least that many", True),
    "shared partners": ("shared partners", "ties with at least that many", False),
    "distances": ("distance", "pairs within that distance", False),
    "reciprocity": ("", "share of ties that are returned", False),
}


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
    drawing = isinstance(result, Interactions | Graph | History)
    drawn = arrange(panels(result), DRAWING_HEIGHT if drawing else 3.5, stacked=drawing)
    if path is not None:
        with styled(), replacing(path) as (draft,):
            drawn.savefig(draft, format=path.suffix[1:].lower(), dpi=130)
    return drawn


@singledispatch
def panels(result: object) -> list[Panel]:
    """The panels that show a result."""
    raise InputError(f"There is no plot for this {type(result).__name__}.")


panels.register(Fit, fit_panels)
panels.register(EventFit, event_panels)
panels.register(Estimates, estimate_panels)
panels.register(Study, study_panels)
panels.register(Ranking, exploring_plots.ranking_panels)
panels.register(Timeline, exploring_plots.timeline_panels)
panels.register(Rhythm, exploring_plots.rhythm_panels)
panels.register(Anomalies, exploring_plots.anomaly_panels)
panels.register(Mixing, exploring_plots.mixing_panels)
panels.register(Groups, exploring_plots.group_panels)
panels.register(Reach, exploring_plots.reach_panels)
panels.register(Difference, exploring_plots.difference_panels)


@panels.register
def _network(network: Interactions | Graph) -> list[Panel]:
    return [partial(draw_busiest, network)]


@panels.register
def _history(history: History) -> list[Panel]:
    return [partial(_ties_over_time, history), partial(draw_busiest, history)]


@panels.register
def _degrees(distribution: DegreeDistribution) -> list[Panel]:
    return [partial(_tail, distribution.counts)]


@panels.register
def _check(check: FitCheck) -> list[Panel]:
    return [partial(_band, check, statistic) for statistic in check.tests["statistic"]]


@panels.register
def _forecast(forecast: Forecast) -> list[Panel]:
    return [partial(_fan, forecast), *([partial(_backtest, forecast)] if forecast.backtest.height else [])]


@panels.register
def _comparison(comparison: Comparison) -> list[Panel]:
    return [partial(_ranking, comparison)]


@panels.register
def _test(test: TestResult) -> list[Panel]:
    if isinstance(test, PowerLawTest):
        return [partial(_power_law, test)]
    if test.null is None or test.observed is None:
        raise InputError(f"This test has no null sample to plot. {test.conclusion}")
    return [partial(_null_sample, test.null, test.observed, test.p_value)]


@panels.register
def _analysis(analysis: Analysis) -> list[Panel]:
    """Four panels: activity, the daily rhythm, the groups and the leaders, or others in their place."""
    rhythm, groups = analysis.rhythm, analysis.groups
    activity = panels(analysis.timeline)[:1] if analysis.timeline else []
    if activity and analysis.anomalies:
        activity = [exploring_plots.with_incidents(activity[0], analysis.anomalies)]
    hours = panels(rhythm) if rhythm and rhythm.busy_from is not None else []
    membership = groups.membership if groups and groups.count > 1 else None
    drawing: Panel = partial(draw_busiest, analysis.network, membership=membership)
    rest = (analysis.rankings.get("degree"), analysis.forecast, analysis.degrees)
    return [*activity, *hours, drawing, *(panels(part)[0] for part in rest if part)][:4]


def _tail(counts: DegreeCounts, axes: Axes) -> None:
    axes.plot(counts.degree, counts.at_least(counts.degree), "o", color=INK, markersize=2.5, label="observed")
    scale = "log" if counts.vertices else "linear"
    axes.set(title="Degrees", xlabel="degree", ylabel=_CURVES["degrees"][1], xscale=scale, yscale=scale)
    plain_ticks(axes)


def _power_law(test: PowerLawTest, axes: Axes) -> None:
    _tail(test.counts, axes)
    degrees = np.unique(np.geomspace(test.tail_from, test.counts.degree[-1], 50).round())
    label = "the nearest power law" if test.exponent.low is None else f"exponent {test.exponent.estimate:.2f}"
    axes.plot(degrees, test.tail_vertices * test.law.at_least(degrees), color=OTHER, label=label)
    axes.set(title="A power law for the tail", ylim=(0.7, None))
    axes.legend(loc="lower left")


def _band(check: FitCheck, statistic: str, axes: Axes) -> None:
    """One curve of a check, over the range of the simulations."""
    curve = check.bands.filter(statistic=statistic)
    value, observed, low, median, high = curve.select("value", "observed", "low", "median", "high")
    xlabel, ylabel, logarithmic = _CURVES.get(statistic, ("", "count", False))
    label = f"{check.model}, 95% of simulations"
    if curve.height == 1:
        axes.vlines(value, low, high, color=MODEL, alpha=0.3, linewidth=24, label=label)
        axes.set(xticks=[], ylim=(0, 1.4 * max(high[0], observed[0], 1e-9)))
    else:
        axes.fill_between(value, low, high, color=MODEL, alpha=0.2, linewidth=0, label=label)
        axes.plot(value, median, color=MODEL, linewidth=1.2)
    axes.plot(value, observed, "o", color=INK, markersize=3, label="observed")
    if logarithmic and curve.height > 1 and (value > 0).all():
        axes.set(xscale="log", yscale="log", ylim=(0.7, None))
    axes.set(title=statistic.capitalize(), xlabel=xlabel, ylabel=ylabel)
    plain_ticks(axes)
    if statistic == check.tests["statistic"][0]:
        axes.legend(loc="lower left" if logarithmic else "best")


def _fan(forecast: Forecast, axes: Axes) -> None:
    if forecast.growth.height:
        axes.plot(*forecast.growth.select("interactions", "vertices"), color=INK, label="observed")
    else:
        axes.plot(forecast.size, forecast.vertices, "o", color=INK, label="observed")
    ahead = forecast.path["interactions"] + forecast.size
    estimate, low, high = forecast.path.select(pl.col("estimate", "low", "high") + forecast.vertices)
    axes.fill_between(
        ahead, low, high, color=MODEL, alpha=0.2, linewidth=0, label=f"{forecast.level:.0%} interval"
    )
    axes.plot(ahead, estimate, color=MODEL, label=f"forecast ({forecast.method})")
    axes.set(title="Vertex growth", xlabel="interactions", ylabel="vertices seen")
    plain_ticks(axes)
    axes.legend(loc="lower right" if forecast.growth.height else "upper left")


def _backtest(forecast: Forecast, axes: Axes) -> None:
    past = forecast.backtest
    origin = past["origin"]
    label = f"forecast and {forecast.level:.0%} interval"
    axes.vlines(origin, past["low"], past["high"], color=MODEL, alpha=0.3, linewidth=5, label=label)
    axes.plot(origin, past["estimate"], "_", color=MODEL, markersize=7, markeredgewidth=2)
    axes.plot(origin, past["actual"], "o", color=INK, markersize=3.5, label="what happened")
    axes.set(title="Backtest", xlabel="interactions seen at the time", ylabel="new vertices that followed")
    axes.set_ylim(0, 1.35 * axes.get_ylim()[1])
    plain_ticks(axes)
    axes.legend(loc="upper left")


def _ranking(comparison: Comparison, axes: Axes) -> None:
    scores = comparison.models[::-1]
    errors = [2 * (score.behind_se or 0) for score in scores]
    axes.barh(
        [score.name for score in scores], [score.behind for score in scores], 0.5, color=MODEL, alpha=0.3
    )
    axes.errorbar([score.behind for score in scores], range(len(scores)), xerr=errors, fmt="o", color=MODEL)
    axes.set(
        title="Held-out loss beyond the best",
        xlabel=f"bits for each {comparison.unit}, with 2 standard errors",
    )
    axes.grid(False, axis="y")


def _null_sample(null: np.ndarray, observed: float, p_value: float | None, axes: Axes) -> None:
    axes.hist(null, bins=30, color=FAINT, label="under the hypothesis")
    axes.axvline(observed, color=OTHER, label="observed")
    axes.set(title=f"The test statistic (p = {format_number(p_value)})", ylabel="replicates")
    axes.legend()


def _ties_over_time(history: History, axes: Axes) -> None:
    times = history.times
    if history.continuous:
        times = pl.concat([times, history.start.gather_every(history.rows // 500 + 1)]).sort()
    ended = history.end.drop_nulls().sort().search_sorted(times, "right")
    live = history.start.search_sorted(times, "right") - ended
    times = Calendar.of(history).shown(times.alias("time"))
    axes.plot(times.to_list(), live, color=MODEL, marker="o" if len(times) < 40 else None)
    axes.set(title="Ties over time", ylabel="ties", ylim=(0, None))
    time_ticks(axes, times)
