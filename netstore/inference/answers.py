"""What `analyze` returns, arranged as answers to a reader's questions."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import polars as pl

from netstore.core.results import (
    NOT_IN_JSON,
    Estimate,
    Result,
    TestResult,
    counted,
    estimates_frame,
    format_number,
    listed,
)
from netstore.models.contract import Fit, model_class
from netstore.networks import Network
from netstore.networks.vertices import MODE
from netstore.stats.degrees import DegreeDistribution
from netstore.stats.exploring.views import Calendar, row_noun
from netstore.stats.summary import Summary

if TYPE_CHECKING:
    from netstore.inference.anomalies.ranking import Anomalies
    from netstore.inference.checks.bands import FitCheck
    from netstore.inference.fitting.flattening import Flattening
    from netstore.inference.forecasting.result import Forecast
    from netstore.inference.hypotheses.power_law import PowerLawTest
    from netstore.inference.selection.ranking import Comparison
    from netstore.stats.exploring.activity import Timeline
    from netstore.stats.exploring.assortativity import Mixing
    from netstore.stats.exploring.communities import Groups
    from netstore.stats.exploring.ranking import Ranking
    from netstore.stats.exploring.rhythm import Rhythm

#: Groups are said to follow an attribute from this adjusted Rand index, or this assortativity, on.
_CLOSE_AGREEMENT = 0.5
#: The most attributes that are put into words.
_MOST_SAID = 5


class Answer(NamedTuple):
    """A question, its answer in plain sentences, and remarks for a statistician."""

    question: str
    plain: list[str]
    technical: list[str]


@dataclass(frozen=True, kw_only=True)
class Analysis(Result):
    """Everything that `analyze` found. A part that does not apply is None; `left_out` says why one failed.

    Attributes:
        rankings: The leading vertices by "degree", and by whichever other measures suit the network.
        mixing: The mixing by each vertex attribute, the strongest first.
        drivers: The relational event model's fit, for a log in the order of events.
        fit: The Hollywood model's fit to interactions, and otherwise that of the best model in `comparison`.
        notes: For a large scan, which parts rest on a sample or on the latest rows.
        overview: Five plain sentences.
        highlights: A sentence on the daily and weekly rhythm and one on the clearest incident, if any.
    """

    summary: Summary
    degrees: DegreeDistribution
    timeline: Timeline | None = None
    rhythm: Rhythm | None = None
    anomalies: Anomalies | None = None
    rankings: dict[str, Ranking] = field(default_factory=dict)
    groups: Groups | None = None
    mixing: dict[str, Mixing] = field(default_factory=dict)
    drivers: Fit | None = None
    fit: Fit | None = None
    exchangeability: TestResult | None = None
    levy: TestResult | None = None
    comparison: Comparison | None = None
    forecast: Forecast | None = None
    check: FitCheck | None = None
    power_law: PowerLawTest | None = None
    sparsity: TestResult | None = None
    flattening: Flattening | None = None
    left_out: dict[str, str]
    notes: tuple[str, ...] = ()
    seed: int
    network: Network = field(repr=False, metadata=NOT_IN_JSON)

    @property
    def overview(self) -> list[str]:
        ahead = self.forecast.sentences()[0] if self.forecast else self._concentration()
        return [self._extent(), self._busiest(), self._grouping(), self._driver(), ahead]

    @property
    def highlights(self) -> list[str]:
        return _said(self.rhythm) + self._incidents()[:1]

    @property
    def tests(self) -> dict[str, TestResult]:
        """The tests that were run, each under its assumption in everyday words."""
        labels = (
            "All vertices change their ties alike"
            if self.summary.kind == "history"
            else "The order does not matter"
        )
        tests = {
            f"{labels} (exchangeability)": self.exchangeability,
            "Changes do not depend on the ties present (a Lévy process)": self.levy,
            "The busiest vertices follow a power law": self.power_law,
            "Interactions keep pace with the possible ones as the network grows (it is dense)": self.sparsity,
        }
        return {assumption: test for assumption, test in tests.items() if test}

    def answers(self) -> dict[str, Answer]:
        """The questions that could be answered, in a reader's order, each under a short key."""
        groups, ahead = _said(self.groups), _said(self.forecast)
        mixing = [each.sentences() for each in self.mixing.values()]
        plain_ahead = 1 + len(self.forecast.modes or ()) if self.forecast else 0
        answers = {
            "data": Answer(
                "What was read?", [*self.summary.sentences(), *self._attributes(), *self.notes], []
            ),
            "activity": Answer(
                "How did activity change?",
                _said(self.timeline, self.rhythm) + (self._incidents() or _said(self.anomalies)[:1]),
                _said(self.anomalies)[1:2],
            ),
            "vertices": Answer(
                "Who matters?",
                [*_said(*self.rankings.values()), self._concentration()] if self.rankings else [],
                self.degrees.sentences(),
            ),
            "groups": Answer(
                "Which groups exist, and which attributes matter?",
                [*groups[:1], *(said[0] for said in mixing)],
                [
                    *groups[1:],
                    *(f"{by!r}: {' '.join(said[1:])}" for by, said in zip(self.mixing, mixing, strict=True)),
                ],
            ),
            "drivers": self._drivers(),
            "forecast": Answer("What comes next?", ahead[:plain_ahead], ahead[plain_ahead:]),
            "assumptions": Answer(
                "Which assumptions hold?",
                [],
                self._assumptions(),
            ),
        }
        return {key: answer for key, answer in answers.items() if answer.plain or answer.technical}

    def omissions(self) -> list[str]:
        """What was left out, and why."""
        return [f"{part.replace('_', ' ').capitalize()}: {why}" for part, why in self.left_out.items()]

    def sentences(self) -> list[str]:
        parts = {answer.question: answer.plain + answer.technical for answer in self.answers().values()}
        parts |= {"What was left out?": self.omissions()} if self.left_out else {}
        lines = (
            line
            for question, said in parts.items()
            for line in ("", question, *(f"  {each}" for each in said))
        )
        return [*self.overview, *self.highlights, *lines]

    def to_frame(self) -> pl.DataFrame:
        estimates: dict[str, Estimate] = dict(self.fit.parameters) if self.fit else {}
        if ahead := self.forecast:
            span = f"next {ahead.horizon:,} ({ahead.level:.0%})"
            estimates[f"new vertices, {span}"] = ahead.new_vertices
            estimates[f"new {ahead.ties_name}, {span}"] = ahead.new_ties
        return estimates_frame(estimates, "quantity")

    def to_dict(self) -> dict[str, Any]:
        return {"overview": self.overview, "highlights": self.highlights, **super().to_dict()}

    def _extent(self) -> str:
        summary, timeline = self.summary, self.timeline
        sampled = any(step.origin == "sample" for step in summary.provenance.steps())
        noun = "path" if summary.kind == "path" else row_noun(self.network)
        said = f"The {'sample holds' if sampled else 'data hold'} {counted(summary.interactions, noun)}"
        said += f" among {counted(summary.vertices, 'vertex')}"
        if summary.modes:
            said += f" of two kinds, {listed([repr(mode) for mode in summary.modes])}"
        if summary.first_time is not None:
            calendar = timeline.calendar if timeline else Calendar.of(self.network)
            first, last = calendar.spelled(pl.Series([summary.first_time, summary.last_time]))
            dated = first[:10] != last[:10] and not first.startswith("time")
            said += f", from {first[:10]} to {last[:10]}" if dated else f", from {first} to {last}"
        if timeline and timeline.periods.height > 1 and summary.kind != "history":
            peak = timeline.calendar.spelled(timeline.periods["start"])[
                timeline.periods["interactions"].arg_max() or 0
            ]
            when = "on" if timeline.period_name == "day" else f"in the {timeline.period_name} from"
            said += f", with most activity {when} {peak}"
        return f"{said}."

    def _incidents(self) -> list[str]:
        incidents = self.anomalies.in_words(self.anomalies.incidents) if self.anomalies else []
        return [
            f"{'Another' if k else 'An'} incident stands out: {each}." for k, each in enumerate(incidents)
        ]

    def _assumptions(self) -> list[str]:
        """The tests and the fit. Only the fit's own sentence spells out its misfit."""
        tests, misfit = _said(*self.tests.values()), f": {self.fit.misfit}" if self.fit else ""
        return [each.replace(misfit, "") for each in tests] + _said(self.fit, self.check, self.flattening)

    def _busiest(self) -> str:
        if "degree" not in self.rankings:
            return "No vertex has a tie."
        leaders = [
            f"{rows['vertex'][0]!r} ({counted(rows['value'][0], row_noun(self.network))})"
            for rows in self.rankings["degree"].leaders().values()
        ]
        who = "vertex is" if len(leaders) == 1 else "of each kind are"
        median = self.degrees.counts.quantile(0.5)
        return f"The busiest {who} {listed(leaders)}, while a typical one has {median:,}."

    def _concentration(self) -> str:
        counts = self.degrees.counts
        if counts.vertices < 10:
            return "There are too few active vertices to say how unequal they are."
        tenth = np.diff(np.minimum(np.cumsum(counts.number[::-1]), round(counts.vertices / 10)), prepend=0)
        share = tenth @ counts.degree[::-1] / counts.total
        return f"The busiest tenth of the vertices account for {share:.0%} of all activity."

    def _grouping(self) -> str:
        groups = self.groups
        if groups is None:
            why = self.left_out["groups"].partition(". ")[0].rstrip(".")
            return f"Groups were not sought: {_continued(why)}."
        if groups.count == 1:
            return "The vertices fall into no groups beyond what chance would give."
        close = [name for name, score in groups.agreement.items() if score >= _CLOSE_AGREEMENT]
        alike = [by for by, each in self.mixing.items() if (each.assortativity or 0) >= _CLOSE_AGREEMENT]
        follow = f", which follow {close[0]!r}" if close else ""
        joins = f"; most join vertices of the same {alike[0]!r}" if alike and not close else ""
        return (
            f"The vertices fall into {groups.count:,} groups{follow}, "
            f"and {groups.within:.0%} of the {groups.unit}s stay within one{joins}."
        )

    def _driver(self) -> str:
        if self.drivers and (effects := self.drivers.clearest_effects()):
            patterns = "patterns are" if len(effects) > 1 else "pattern is"
            return f"The clearest {patterns} that {listed(list(effects)[:3])}."
        if self.comparison:
            tried, best = counted(len(self.comparison.models), "model"), self.comparison.models[0].name
            rejected = self.fit and self.fit.name == best and self.fit.adequate is False
            caveat = ", though it too misses part of the pattern" if rejected else ""
            return f"Of {tried} tried, {best} is best at predicting data that it has not seen{caveat}."
        return "No model could be tried on these data, so what drives them is not known."

    def _drivers(self) -> Answer:
        question, technical = f"What drives the {row_noun(self.network)}s?", _said(self.comparison)
        if self.drivers and (effects := self.drivers.clearest_effects()):
            meaning = (
                "Each of these holds the others fixed. They describe these data, and do not prove a cause."
            )
            misfit = [f"The {self.drivers.name} model misses part of the pattern: {self.drivers.misfit}."]
            technical = [
                self.drivers.sentences()[0],
                *misfit * bool(self.drivers.misfit),
                *self.drivers.notes,
                *technical,
            ]
            said = [f"{name[0].upper()}{name[1:]}: {_continued(effect)}" for name, effect in effects.items()]
            return Answer(question, [*said, meaning], technical)
        if not self.comparison:
            return Answer(question, [], [])
        idea = (model_class(self.comparison.models[0].name).__doc__ or "").splitlines()[0]
        return Answer(question, [self._driver(), f"That model: {idea}"], technical)

    def _attributes(self) -> list[str]:
        tables = {
            f"{row_noun(self.network)}s": self.network.attributes,
            "vertices": self.network.vertices.attributes,
        }
        said = []
        for owners, table in tables.items():
            if attributes := [values for values in table if values.name != MODE]:
                more = [f"{len(attributes) - _MOST_SAID:,} more"] * (len(attributes) > _MOST_SAID)
                said.append(
                    f"The {owners} have {listed([*map(_described, attributes[:_MOST_SAID]), *more])}."
                )
        return said


def _said(*results: Result | None) -> list[str]:
    return [sentence for result in results if result for sentence in result.sentences()]


def _continued(sentence: str) -> str:
    """A sentence as the second part of another."""
    return sentence[0].lower() + sentence[1:]


def _described(values: pl.Series) -> str:
    """An attribute's name, with its range or its number of values."""
    if values.dtype.is_numeric() and values.count():
        low, high, mean = map(format_number, (values.min(), values.max(), values.mean()))
        return f"{values.name!r} (from {low} to {high}, with a mean of {mean})"
    return f"{values.name!r} ({counted(values.drop_nulls().n_unique(), 'value')})"
