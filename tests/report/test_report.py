import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import polars as pl
import pytest
from defusedxml import ElementTree

import netstore
from netstore import InputError, Vertices
from netstore.models import Hollywood, Rewiring

NAMES = ["<script>alert(1)</script>", "[bold]", "$\\frac{$", "中文\x07", '"><img src=x>']


@pytest.fixture(scope="module")
def analysis():
    network = Hollywood(0.5, 3, {2: 0.5, 3: 0.5}).simulate(600, seed=1)
    order = (-network.degrees).argsort(kind="stable")[: len(NAMES)]
    names = network.vertices.names.clone().scatter(pl.Series(order), NAMES)
    return netstore.analyze(replace(network, vertices=Vertices(names)), checks=True, seed=1)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_page_stands_alone_and_shows_names_as_text(analysis, tmp_path):
    netstore.write_report(analysis, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert analysis.left_out == {} and "script" not in page.tags
    assert NAMES[0] in page.text and "[bold]" in page.text
    assert len(page.addresses) == 5 and all(
        address.startswith("data:image/svg") for address in page.addresses
    )
    drawing = "".join(ElementTree.fromstring(b64decode(page.addresses[-1].split(",")[1])).itertext())
    assert all(name in drawing for name in ("<script>alert(1)", "[bold]", "$\\frac{$", "中文\\x07"))
    headings = [
        "What comes next",
        "Degrees and the fit",
        "Forecast",
        "Checks",
        "The busiest part",
        "How to reproduce",
    ]
    assert re.search(".*".join(headings), page.text, re.DOTALL)


def test_a_report_does_not_give_away_the_senders_folders(cli, tmp_path):
    (folder := tmp_path / "private").mkdir()
    netstore.write(Hollywood(0.5, 3).simulate(100, seed=1).to_frame(), folder / "log.csv")
    cli("analyze", folder / "log.csv", "--ordered", "--seed", 4, "--report", folder / "out.html")
    page = (folder / "out.html").read_text(encoding="utf-8")
    assert (
        "netstore analyze log.csv --ordered --seed 4 --report report.html" in page and "private" not in page
    )


def test_results_show_in_a_notebook_as_text(analysis):
    assert "&lt;script&gt;" in analysis._repr_html_() and "<script>" not in analysis._repr_html_()


@pytest.mark.parametrize(
    "part", ["degrees", "fit", "check", "forecast", "comparison", "power_law", "network"]
)
def test_each_plot_is_available_alone(analysis, part):
    figure = netstore.plot(getattr(analysis, part))
    assert figure.axes[0].has_data() and "<svg" in figure._repr_svg_()


def test_a_tests_plot_marks_the_observed_statistic(analysis):
    test = analysis.exchangeability
    (marked,) = netstore.plot(test).axes[0].lines
    assert (1 + (test.null >= marked.get_xdata()[0]).sum()) / (1 + len(test.null)) == test.p_value


def test_a_history_is_drawn_to_a_file(tmp_path):
    history = Rewiring(0.02, 0.3).simulate(20, until=5, seed=1)
    figure = netstore.plot(history, tmp_path / "history.png")
    assert figure.axes[0].lines[0].get_ydata().tolist() == [wave.rows for wave in history.waves()]
    assert (tmp_path / "history.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(InputError, match=r"\.png"):
        netstore.plot(history, tmp_path / "history.csv")


def test_estimates_and_studies_are_drawn_against_the_naive_figures():
    network = Hollywood(0.5, 20).simulate(2000, seed=1)
    found = netstore.estimate(netstore.sample("edges", network, 500, seed=1))
    estimates, naive = netstore.plot(found).axes[0].lines
    assert estimates.get_xdata()[0] == found.estimates["vertices"].estimate
    assert naive.get_xdata()[0] == found.naive["vertices"]
    study = netstore.study(
        "edges", network, [200, 500], statistics=["vertices"], replicates=20, workers=1, seed=1
    )
    means, _, truth = netstore.plot(study).axes[0].lines
    assert means.get_xdata() == pytest.approx(study.to_frame()["estimate"].to_list())
    assert truth.get_xdata()[0] == len(network.vertices)
