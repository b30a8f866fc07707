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
from netstore.stats.summary import Summary, is_sample

if TYPE_CHECKING:
    from netstore.inference.anomalies.ranking import Anomalies
    from netstore.inference.checks.check import FitCheck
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
_MOST_DESCRIBED = 5
_NOT_CAUSAL = "Each of these holds the others fixed. They describe these data, and do not prove a cause."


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

    Examples:
        >>> import netstore
        >>> found = netstore.analyze(netstore.read([("a", "b"), ("b", "c")]), seed=1)
        >>> found.summary.vertices, found.timeline
        (3, None)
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
        """Five plain sentences: the size, the busiest vertex, the groups, the drivers and the forecast."""
        ahead = self.forecast.sentences()[0] if self.forecast else self._inequality_sentence()
        return [
            self._size_sentence(),
            self._busiest_sentence(),
            self._groups_sentence(),
            self._driver_sentence(),
            ahead,
        ]

    @property
    def highlights(self) -> list[str]:
        """A sentence on the rhythm and one on the clearest incident, where there are any."""
        return _sentences(self.rhythm) + self._incidents()[:1]

    @property
    def clear_groups(self) -> Groups | None:
        """The `groups`, if more than one was found."""
        return self.groups if self.groups and self.groups.count > 1 else None

    @property
    def tests(self) -> dict[str, TestResult]:
        """The tests that were run, each under its assumption in everyday words."""
        history = self.summary.kind == "history"
        exchangeable = "All vertices change their ties alike" if history else "The order does not matter"
        tests = {
            f"{exchangeable} (exchangeability)": self.exchangeability,
            "Changes do not depend on the ties present (a Lévy process)": self.levy,
            "The busiest vertices follow a power law": self.power_law,
            "Interactions keep pace with the possible ones as the network grows (it is dense)": self.sparsity,
        }
        return {assumption: test for assumption, test in tests.items() if test}

    def answers(self) -> dict[str, Answer]:
        """The questions that could be answered, in a reader's order, each under a short key."""
        data = [*self.summary.sentences(), *self._attributes(), *self.notes]
        anomalies, ahead = _sentences(self.anomalies), _sentences(self.forecast)
        activity = _sentences(self.timeline, self.rhythm) + (self._incidents() or anomalies[:1])
        leaders = [*_sentences(*self.rankings.values()), self._inequality_sentence()] if self.rankings else []
        plain_ahead = 1 + len(self.forecast.modes or ()) if self.forecast else 0
        answers = {
            "data": Answer("What was read?", data, []),
            "activity": Answer("How did activity change?", activity, anomalies[1:2]),
            "vertices": Answer("Who matters?", leaders, self.degrees.sentences()),
            "groups": self._groups_answer(),
            "drivers": self._drivers_answer(),
            "forecast": Answer("What comes next?", ahead[:plain_ahead], ahead[plain_ahead:]),
            "assumptions": Answer("Which assumptions hold?", [], self._assumptions()),
        }
        return {key: answer for key, answer in answers.items() if answer.plain or answer.technical}

    def omissions(self) -> list[str]:
        """What was left out, and why."""
        return [f"{part.replace('_', ' ').capitalize()}: {why}" for part, why in self.left_out.items()]

    def sentences(self) -> list[str]:
        parts = {answer.question: answer.plain + answer.technical for answer in self.answers().values()}
        parts |= {"What was left out?": self.omissions()} if self.left_out else {}
        lines = [*self.overview, *self.highlights]
        for question, sentences in parts.items():
            lines += ["", question, *(f"  {each}" for each in sentences)]
        return lines

    def to_frame(self) -> pl.DataFrame:
        estimates: dict[str, Estimate] = dict(self.fit.parameters) if self.fit else {}
        if ahead := self.forecast:
            span = f"next {ahead.horizon:,} ({ahead.level:.0%})"
            estimates[f"new vertices, {span}"] = ahead.new_vertices
            estimates[f"new {ahead.ties_name}, {span}"] = ahead.new_ties
        return estimates_frame(estimates, "quantity")

    def to_dict(self) -> dict[str, Any]:
        return {"overview": self.overview, "highlights": self.highlights, **super().to_dict()}

    def _size_sentence(self) -> str:
        summary, timeline = self.summary, self.timeline
        subject = "sample holds" if is_sample(summary.provenance) else "data hold"
        noun = "path" if summary.kind == "path" else row_noun(self.network)
        said = f"The {subject} {counted(summary.interactions, noun)}"
        said += f" among {counted(summary.vertices, 'vertex')}"
        if summary.modes:
            said += f" of two kinds, {listed([repr(mode) for mode in summary.modes])}"
        if summary.first_time is not None:
            calendar = timeline.calendar if timeline else Calendar.of(self.network)
            first, last = calendar.as_text(pl.Series([summary.first_time, summary.last_time]))
            dated = first[:10] != last[:10] and not first.startswith("time")
            said += f", from {first[:10]} to {last[:10]}" if dated else f", from {first} to {last}"
        if timeline and timeline.periods.height > 1 and summary.kind != "history":
            starts = timeline.calendar.as_text(timeline.periods["start"])
            peak = starts[timeline.periods["interactions"].arg_max() or 0]
            when = "on" if timeline.period_name == "day" else f"in the {timeline.period_name} from"
            said += f", with most activity {when} {peak}"
        return f"{said}."

    def _incidents(self) -> list[str]:
        incidents = self.anomalies.in_words(self.anomalies.incidents) if self.anomalies else []
        return [f"{'Another' if k else 'An'} incident stands out: {one}." for k, one in enumerate(incidents)]

    def _assumptions(self) -> list[str]:
        """The tests and the fit. Only the fit's own sentence spells out its misfit."""
        tests, misfit = _sentences(*self.tests.values()), f": {self.fit.misfit}" if self.fit else ""
        of_the_fit = _sentences(self.fit, self.check, self.flattening)
        return [each.replace(misfit, "") for each in tests] + of_the_fit

    def _busiest_sentence(self) -> str:
        if "degree" not in self.rankings:
            return "No vertex has a tie."
        leaders = [
            f"{rows['vertex'][0]!r} ({counted(rows['value'][0], row_noun(self.network))})"
            for rows in self.rankings["degree"].leaders().values()
        ]
        who = "vertex is" if len(leaders) == 1 else "of each kind are"
        median = self.degrees.counts.quantile(0.5)
        return f"The busiest {who} {listed(leaders)}, while a typical one has {median:,}."

    def _inequality_sentence(self) -> str:
        counts = self.degrees.counts
        if counts.vertices < 10:
            return "There are too few active vertices to say how unequal they are."
        tenth = np.diff(np.minimum(np.cumsum(counts.number[::-1]), round(counts.vertices / 10)), prepend=0)
        share = tenth @ counts.degree[::-1] / counts.total
        return f"The busiest tenth of the vertices account for {share:.0%} of all activity."

    def _groups_sentence(self) -> str:
        groups = self.groups
        if groups is None:
            why = self.left_out["groups"].partition(". ")[0].rstrip(".")
            return f"Groups were not sought: {_uncapitalised(why)}."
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

    def _groups_answer(self) -> Answer:
        groups = _sentences(self.groups)
        plain, technical = groups[:1], groups[1:]
        for attribute, mixing in self.mixing.items():
            first, *rest = mixing.sentences()
            plain.append(first)
            technical.append(f"{attribute!r}: {' '.join(rest)}")
        return Answer("Which groups exist, and which attributes matter?", plain, technical)

    def _driver_sentence(self) -> str:
        if self.drivers and (effects := self.drivers.clearest_effects()):
            patterns = "patterns are" if len(effects) > 1 else "pattern is"
            return f"The clearest {patterns} that {listed(list(effects)[:3])}."
        if self.comparison:
            tried, best = counted(len(self.comparison.models), "model"), self.comparison.models[0].name
            rejected = self.fit and self.fit.name == best and self.fit.adequate is False
            caveat = ", though it too misses part of the pattern" if rejected else ""
            return f"Of {tried} tried, {best} is best at predicting data that it has not seen{caveat}."
        return "No model could be tried on these data, so what drives them is not known."

    def _drivers_answer(self) -> Answer:
        question, technical = f"What drives the {row_noun(self.network)}s?", _sentences(self.comparison)
        if self.drivers and (effects := self.drivers.clearest_effects()):
            fit = self.drivers
            misfit = [f"The {fit.name} model misses part of the pattern: {fit.misfit}."] if fit.misfit else []
            technical = [fit.sentences()[0], *misfit, *fit.notes, *technical]
            said = [
                f"{name[0].upper()}{name[1:]}: {_uncapitalised(effect)}" for name, effect in effects.items()
            ]
            return Answer(question, [*said, _NOT_CAUSAL], technical)
        if not self.comparison:
            return Answer(question, [], [])
        idea = (model_class(self.comparison.models[0].name).__doc__ or "").splitlines()[0]
        return Answer(question, [self._driver_sentence(), f"That model: {idea}"], technical)

    def _attributes(self) -> list[str]:
        """A sentence on the rows' attributes, and one on the vertices'."""
        network, said = self.network, []
        tables = {f"{row_noun(network)}s": network.attributes, "vertices": network.vertices.attributes}
        for owners, table in tables.items():
            if attributes := [values for values in table if values.name != MODE]:
                more = [f"{len(attributes) - _MOST_DESCRIBED:,} more"] * (len(attributes) > _MOST_DESCRIBED)
                described = [*map(_described, attributes[:_MOST_DESCRIBED]), *more]
                said.append(f"The {owners} have {listed(described)}.")
        return said


def _sentences(*results: Result | None) -> list[str]:
    """The sentences of those results that exist."""
    return [sentence for result in results if result for sentence in result.sentences()]


def _uncapitalised(sentence: str) -> str:
    """A sentence with its first letter in lower case, so that it can follow a colon."""
    return sentence[0].lower() + sentence[1:]


def _described(values: pl.Series) -> str:
    """An attribute's name, with its range or its number of values."""
    if values.dtype.is_numeric() and values.count():
        low, high, mean = map(format_number, (values.min(), values.max(), values.mean()))
        return f"{values.name!r} (from {low} to {high}, with a mean of {mean})"
    return f"{values.name!r} ({counted(values.drop_nulls().n_unique(), 'value')})"
