"""The report: one HTML page that needs no other file and runs no script."""

from base64 import b64encode
from dataclasses import dataclass, field
from functools import partial
from importlib.metadata import version
from os import PathLike

import polars as pl
from jinja2 import Environment, PackageLoader, StrictUndefined

from netstore.core.outputs import forcing, replacing
from netstore.core.results import Result, format_number
from netstore.core.text import printable
from netstore.inference.analysis import Analysis
from netstore.inference.checks.bands import FitCheck
from netstore.inference.forecasting.result import Forecast
from netstore.inference.selection.ranking import Comparison
from netstore.models.contract import Fit
from netstore.report.destinations import check_report
from netstore.report.plots import DRAWING_HEIGHT, band, panels
from netstore.report.style import Panel, arrange

#: A longer table is cut, and the page says so.
MAX_ROWS = 40


@dataclass(frozen=True)
class Section:
    """A heading, how to read what follows, a picture and tables."""

    heading: str
    guide: str
    panels: list[Panel] = field(default_factory=list)
    tables: list[pl.DataFrame] = field(default_factory=list)
    height: float = 3.5
    stacked: bool = False

    @property
    def picture(self) -> str:
        """The panels as an image address. As an image, an SVG can hold nothing active."""
        svg = (
            arrange(self.panels, self.height, stacked=self.stacked)
            ._repr_svg_()
            .replace("'DejaVu Sans'", "'Helvetica Neue', 'Arial'")
        )
        return "data:image/svg+xml;base64," + b64encode(svg.encode()).decode()


def write_report(
    analysis: Analysis, file: str | PathLike[str], *, command: str | None = None, force: bool = False
) -> None:
    """Write an analysis as a page. `analyze(network, checks=True)` gives it everything to show."""
    with forcing(force), replacing(check_report(file)) as (draft,):
        draft.write_text(render(analysis, command), encoding="utf-8")


def render(analysis: Analysis, command: str | None = None) -> str:
    """The page as text. `command` is what reproduces it, by default the Python call."""
    pages = Environment(
        loader=PackageLoader("netstore.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"number": format_number, "printable": printable}
    origin = list(analysis.summary.provenance.steps())[-1]
    return pages.get_template("page.html").render(
        title=analysis.summary.name or origin.name or "A network",
        tiles=_tiles(analysis),
        findings=_findings(analysis),
        sections=_sections(analysis),
        command=command or f"netstore.analyze(network, checks=True, seed={analysis.seed})",
        provenance=str(analysis.summary.provenance),
        version=version("netstore"),
        max_rows=MAX_ROWS,
    )


def _tiles(analysis: Analysis) -> list[tuple[str, str]]:
    summary, ahead = analysis.summary, analysis.forecast
    tiles = [
        (format_number(summary.interactions), f"{summary.noun}s"),
        (format_number(summary.vertices), "vertices"),
    ]
    if analysis.comparison:
        tiles.append((analysis.comparison.models[0].name, "predicts held-out data best"))
    if ahead:
        new = format_number(round(ahead.new_vertices.estimate or 0))
        tiles.append((new, f"new vertices in the next {ahead.horizon:,}"))
    return tiles


def _split(result: Result) -> tuple[list[str], list[str]]:
    """A result's findings, which open the page, and its remarks on method, which go beside its plot."""
    said = result.sentences()
    if isinstance(result, Fit):
        return (said[1:], said[:1]) if len(said) > 1 else (said, [])
    return (said[:1], said[1:]) if isinstance(result, Comparison | FitCheck | Forecast) else (said, [])


def _findings(analysis: Analysis) -> dict[str, list[str]]:
    found = {
        heading: [" ".join(_split(part)[0]) for part in parts]
        for heading, parts in analysis.findings().items()
    }
    return found | ({"Left out": analysis.omissions()} if analysis.left_out else {})


def _guide(guide: str, result: Result | None) -> str:
    return " ".join([guide, *(_split(result)[1] if result else [])])


def _tables(*results: Result | None) -> list[pl.DataFrame]:
    return [frame for result in results if result and (frame := result.to_frame()).height]


def _sections(analysis: Analysis) -> list[Section]:
    check, ahead = analysis.check, analysis.forecast
    curves = check.tests["statistic"].to_list() if check else []
    degrees: list[Panel] = [partial(band, check, curves.pop(0))] if check else panels(analysis.degrees)
    guide = "A degree counts a vertex's appearances."
    if check:
        guide += " Where the points leave the band, the fitted model does not reproduce the data."
        guide = " ".join([guide, *check.notes])
    tail = panels(analysis.power_law) if analysis.power_law else []
    sections = [
        Section("Degrees and the fit", _guide(guide, analysis.fit), degrees + tail, _tables(analysis.fit))
    ]
    if ahead:
        guide = "The fan holds the number of vertices to expect."
        if ahead.backtest.height:
            guide += (
                " In the backtest the same method was run from earlier points, on only what was known then."
            )
        sections.append(Section("Forecast", _guide(guide, ahead), panels(ahead), _tables(ahead)))
    if ranking := analysis.comparison:
        guide = "Each model was fitted without the data that it was scored on. Fewer bits is better."
        height = 1.2 + 0.3 * len(ranking.models)
        sections.append(
            Section(
                "Which model to believe", _guide(guide, ranking), panels(ranking), _tables(ranking), height
            )
        )
    tests = [t for t in (analysis.exchangeability, analysis.levy, analysis.power_law, analysis.sparsity) if t]
    rows = [(test.hypothesis, test.p_value, test.method) for test in tests if test.p_value is not None]
    if check:
        simulated = f"{check.replicates} simulations of the fit"
        rows += [
            (f"{check.model} reproduces the {name}", p, simulated) for name, p in check.tests.iter_rows()
        ]
    if rows:
        table = pl.DataFrame(rows, schema=["hypothesis", "p_value", "method"], orient="row")
        guide = (
            "A small p-value is evidence against the hypothesis. In a large network, slight misfit gives one."
        )
        drawn: list[Panel] = [partial(band, check, name) for name in curves] if check else []
        sections.append(Section("Checks", guide, drawn, [table], 3.2))
    if analysis.flattening:
        guide = "The same figures for the whole data, its pairs, and the simple graph that most tools keep."
        sections.append(Section("What flattening would cost", guide, tables=_tables(analysis.flattening)))
    guide = "Larger points have higher degrees, and thicker lines more meetings. Weak ties are left out."
    drawing, busiest = panels(analysis.network), [analysis.degrees.busiest]
    return [*sections, Section("The busiest part", guide, drawing, busiest, DRAWING_HEIGHT, stacked=True)]
