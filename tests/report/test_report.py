import re
from base64 import b64decode
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from defusedxml import ElementTree

import netstore
from netstore import InputError, Vertices
from netstore.models import SBM, Hollywood, Rewiring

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

    def picture_text(self):
        pictures = (ElementTree.fromstring(b64decode(address.split(",")[1])) for address in self.addresses)
        return "".join(text for picture in pictures for text in picture.itertext())


def test_the_page_stands_alone_and_shows_names_as_text(analysis, tmp_path):
    netstore.write_report(analysis, tmp_path / "report.html")
    page = Page((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert analysis.left_out == {} and "script" not in page.tags
    assert NAMES[0] in page.text and "[bold]" in page.text
    assert page.addresses and all(address.startswith("data:image/svg") for address in page.addresses)
    drawing = page.picture_text()
    assert all(name in drawing for name in ("<script>alert(1)", "[bold]", "$\\frac{$", "中文\\x07"))
    headings = [
        *map(re.escape, analysis.overview),
        "What was read",
        "Who matters",
        "Which groups exist",
        "What drives",
        "What comes next",
        "Which assumptions hold",
        "How to reproduce",
    ]
    assert re.search(".*".join(headings), page.text, re.DOTALL)


def everything_said(analysis, folder):
    """The printed text; and the page's text, with that of its pictures."""
    netstore.write_report(analysis, folder / "report.html")
    page = Page((folder / "report.html").read_text(encoding="utf-8"))
    return str(analysis), page.text + page.picture_text()


def exponents(text):
    return {round(float(number), 1) for number in re.findall(r"exponent (\d\.\d+)", text)}


def test_an_adequate_fit_does_not_repeat_what_other_parts_estimate(tmp_path):
    log = Hollywood(0.7, 20).simulate(3000, seed=1)
    alone, found = netstore.fit("hollywood", log), netstore.analyze(log, checks=True, seed=1)
    assert all(words in str(alone) for words in ("exponent", "is sparse", "newcomer with probability"))
    assert found.fit.adequate and found.fit.parameters == alone.parameters and found.fit.sparse
    assert found.to_dict()["fit"]["new_vertex_chance"] is None and found.forecast.newcomer_chance.estimate
    for text in everything_said(found, tmp_path):
        assert len(exponents(text)) <= 1 and "fit implies an unbounded" not in text
        assert text.count("network is sparse") == 1 and "newcomer with probability" not in text
    assert len(exponents(str(netstore.analyze(log, seed=1)))) == 1


def test_nothing_is_concluded_from_a_rejected_fit_and_times_are_dates(data, tmp_path):
    log = netstore.read(data / "edges/soc-sign-bitcoinotc.csv.gz", columns="source,target,+rating,time")
    found = netstore.analyze(log, checks=True, seed=1)
    fit, sparsity = (found.to_dict()[part] for part in ("fit", "sparsity"))
    assert fit["adequate"] is False and fit["implications"] == []
    assert {
        fit["regime"],
        fit["sparse"],
        fit["new_vertex_chance"],
        sparsity["index"],
        sparsity["p_value"],
    } == {None}
    assert (
        "on 2013-07-19" in str(found)
        and len(found.overview) == 5
        and "from 2010-11-08 to 2016-01-25" in found.overview[0]
    )
    for text in everything_said(found, tmp_path):
        assert (
            exponents(text) == {2.7}
            and "Lowest sum of 'rating'" in text
            and "Interactions are returned" in text
        )
        assert not re.search(r"implies|network is sparse|newcomer with|\b1,?[234]\d\d,?\d{3},?\d{3}\b", text)


def test_a_rejected_power_law_has_no_exponent_and_an_attribute_is_named(tmp_path):
    rng, people = np.random.default_rng(1), {"id": range(2000), "team": [0, 1] * 1000}
    source, target = rng.integers(1000, size=(2, 1500)) * 2 + rng.integers(2, size=1500)
    log = netstore.read({"source": source, "target": target}, vertices=people)
    found = netstore.analyze(log, checks=True, seed=1)
    assert found.power_law.exponent.estimate is None and found.mixing["team"].assortativity == 1
    assert not any(map(exponents, everything_said(found, tmp_path)))


def test_no_tendency_is_named_in_a_uniform_log():
    # Among the many terms, one has an interval that leaves out 1 here.
    names, ends = np.unique(np.random.default_rng(3).integers(2000, size=10_000), return_inverse=True)
    log = netstore.Interactions.from_pairs(Vertices.numbered(len(names)), ends[::2], ends[1::2], ordered=True)
    found = netstore.analyze(log, seed=3)
    assert any(effect.clear for effect in found.drivers.effects) and "models tried" in found.overview[3]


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


@pytest.mark.parametrize(
    ("model", "title"),
    [("sbm", "Between blocks"), ("graphon", "The smoothed graphon"), ("latent-space", "Latent positions")],
)
def test_a_fit_to_a_graph_shows_what_is_particular_to_its_family(model, title):
    fit = netstore.fit(model, SBM.example().simulate(20, seed=1))
    assert title in [axes.get_title("left") for axes in netstore.plot(fit).axes]


def test_a_plot_promises_intervals_only_where_the_fit_gives_them():
    log = Hollywood(0.5, 20).simulate(2000, seed=1)
    for data, title in ((log, "Estimates and 95% intervals"), (netstore.concat([log] * 5), "Estimates")):
        assert netstore.plot(netstore.fit("hollywood", data)).axes[0].get_title("left") == title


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
