"""The report: one HTML page that needs no other file and runs no script."""

from base64 import b64encode
from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from os import PathLike

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from netstore.core.errors import InputError
from netstore.core.outputs import forcing, replacing
from netstore.core.results import Result, format_number
from netstore.core.text import printable
from netstore.inference.answers import Analysis
from netstore.inference.hypotheses.power_law import PowerLawTest
from netstore.networks import History
from netstore.report.destinations import check_report
from netstore.report.plots import drawing_panel, rhythm_panels, timeline_panels
from netstore.report.style import Panel, arrange, panels
from netstore.stats.exploring.views import row_noun

#: A longer table is cut, and the page says so.
MAX_ROWS = 40
#: Each picture is drawn alone at this width in inches, so that it can be read on a phone.
WIDTH = 4.4


@dataclass(frozen=True)
class Exhibits:
    """Pictures and tables, after a guide to reading them."""

    guide: str = ""
    panels: list[Panel] = field(default_factory=list)
    tables: list[pl.DataFrame] = field(default_factory=list)


def write_report(
    analysis: Analysis, file: str | PathLike[str], *, command: str | None = None, force: bool = False
) -> None:
    """Write an analysis as one page that works offline, with the technical parts folded away.

    Args:
        analysis: What `analyze` returned. With `checks=True` it has everything that the page can show.
        file: A name that ends in `.html`.
        command: What the page gives as the way to reproduce it. The default is the Python call.
        force: Replace a file that netstore did not write.

    Raises:
        InputError: If the file has another suffix, or would replace someone's data.

    Examples:
        >>> import netstore
        >>> write_report(netstore.analyze(netstore.read([("a", "b"), ("b", "c")]), seed=1), "report.html")
    """
    with forcing(force), replacing(check_report(file)) as (draft,):
        draft.write_text(_render(analysis, command), encoding="utf-8")


def _render(analysis: Analysis, command: str | None) -> str:
    pages = Environment(
        loader=PackageLoader("netstore.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": format_number, "printable": printable, "picture": _picture}
    origin = list(analysis.summary.provenance.steps())[-1]
    return pages.get_template("page.html").render(
        title=analysis.summary.name or origin.name or "A network",
        overview=analysis.overview + analysis.highlights,
        tiles=_tiles(analysis),
        answers=analysis.answers(),
        shown=_shown(analysis),
        folded=_folded(analysis),
        omissions=analysis.omissions(),
        command=command or f"netstore.analyze(network, checks=True, seed={analysis.seed})",
        provenance=str(analysis.summary.provenance),
        version=version("netstore"),
        max_rows=MAX_ROWS,
    )


def _picture(panel: Panel) -> dict[str, str]:
    """A panel's title, and its SVG as a data URL. Shown as an image, an SVG can run no script."""
    plot = arrange([panel], 3.3, width=WIDTH)
    title = plot.axes[0].get_title("left")
    plot.axes[0].set_title("", loc="left")  # The page shows it, and can wrap it.
    svg = plot._repr_svg_().replace("'DejaVu Sans'", "'Helvetica Neue', 'Arial'")
    address = "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()
    return {"title": title, "address": address}


def _tiles(analysis: Analysis) -> list[tuple[str, str]]:
    """The headline numbers, each with its caption."""
    summary, groups, ahead = analysis.summary, analysis.clear_groups, analysis.forecast
    tiles = [(summary.interactions, f"{row_noun(analysis.network)}s"), (summary.vertices, "vertices")]
    if groups:
        tiles.append((groups.count, "groups"))
    if ahead:
        expected = round(ahead.new_vertices.estimate or 0)
        tiles.append((expected, f"new vertices expected in {ahead.horizon:,} more"))
    return [(format_number(value), label) for value, label in tiles]


def _panels(*results: object) -> list[Panel]:
    """The panels of those results that exist and can be plotted."""
    drawn: list[Panel] = []
    for result in filter(None, results):
        with suppress(InputError):  # Such as a fit with no finite estimate.
            drawn += panels(result)
    return drawn


def _tables(*results: Result | None) -> list[pl.DataFrame]:
    return [result.to_frame() for result in results if result]


def _shown(analysis: Analysis) -> dict[str, Exhibits]:
    """The pictures and tables that are always visible under each answer."""
    groups, history = analysis.clear_groups, isinstance(analysis.network, History)
    incidents = bool(analysis.anomalies and analysis.anomalies.incidents.height)
    ties_over_time = panels(analysis.network)[:1] if history else []
    mixing = "A blue square marks values that meet more often than chance would give, and a red one less."
    return {
        "data": Exhibits(
            "A vertex is one of the things that interact, such as a person, an account or a place."
            + " A spell is one stretch of time for which two of them are tied." * history
        ),
        "activity": Exhibits(
            "The first and last periods may be incomplete." + " Dotted lines mark incidents." * incidents,
            [*ties_over_time, *timeline_panels(analysis), *rhythm_panels(analysis)],
        ),
        "vertices": Exhibits(
            "PageRank is high for a vertex that is often chosen by others who are often chosen."
            * ("pagerank" in analysis.rankings),
            _panels(*analysis.rankings.values()),
        ),
        "groups": Exhibits(
            "In the drawing, larger points are busier, only the strongest ties are shown"
            + (", and colours are groups. " if groups else ". ")
            + mixing * bool(analysis.mixing),
            [drawing_panel(analysis), *_panels(groups, *analysis.mixing.values())],
        ),
        "forecast": Exhibits(
            "The band holds the number of vertices to expect. A backtest runs the same method from earlier "
            "points, on only what was known then.",
            _panels(analysis.forecast),
        ),
        "assumptions": Exhibits(
            "Standard models of networks rest on these. Nothing above relies on one that is rejected.",
            tables=[_verdicts(analysis)],
        ),
    }


def _verdicts(analysis: Analysis) -> pl.DataFrame:
    """A table that says of each assumption whether it was rejected."""
    holds = {}
    for assumption, test in analysis.tests.items():
        # A power law that another distribution beats has no exponent.
        beaten = isinstance(test, PowerLawTest) and test.exponent.estimate is None
        holds[assumption] = None if test.p_value is None else test.p_value > 0.05 and not beaten
    if analysis.fit:
        holds[f"The {analysis.fit.name} model describes the data"] = analysis.fit.adequate
    words = {True: "not rejected", False: "rejected", None: "no verdict"}
    return pl.DataFrame({"assumption": list(holds), "verdict": [words[each] for each in holds.values()]})


def _folded(analysis: Analysis) -> dict[str, Exhibits]:
    """The pictures and tables under each answer's "Technical details"."""
    rows = [(test.hypothesis, test.p_value, test.method) for test in analysis.tests.values()]
    tests = pl.DataFrame(rows, ["hypothesis", "p_value", "method"], orient="row").drop_nulls("p_value")
    return {
        "data": Exhibits(tables=_tables(analysis.summary)),
        "activity": Exhibits(tables=_tables(analysis.anomalies, analysis.timeline)),
        "vertices": Exhibits(panels=_panels(analysis.degrees)),
        "groups": Exhibits(tables=_tables(analysis.groups, *analysis.mixing.values())),
        "drivers": Exhibits(
            "Each model was fitted without the data that it was scored on. Fewer bits is better.",
            _panels(analysis.drivers, analysis.comparison),
            _tables(analysis.drivers, analysis.comparison),
        ),
        "forecast": Exhibits(tables=_tables(analysis.forecast)),
        "assumptions": Exhibits(
            "A small p-value is evidence against a hypothesis; in a large network, slight misfit gives one. "
            "Where points leave a band, the fitted model does not reproduce the data.",
            _panels(analysis.check, analysis.power_law),
            [tests, *_tables(analysis.fit, analysis.check, analysis.flattening)],
        ),
    }
