"""What a fit of the relational event model returns, and its effects in words."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import astuple, dataclass, field

import polars as pl

from netstore.core.errors import choose
from netstore.core.results import NOT_IN_JSON, Estimate, counted, estimates_frame, format_number
from netstore.models.contract import Fit
from netstore.models.events.terms import Term

#: A smaller rate ratio than this can come from the form of the other terms alone.
_NOTABLE_RATIO = 1.25
#: The least robust z of a tendency. It allows for there being a dozen or more terms to choose from.
_NOTABLE_Z = 3.5
#: What a positive effect of a term shows, in everyday words. The first pattern that matches the term applies.
_TENDENCIES = {
    r"(out)?degree_sender\(half_life": "activity comes in bursts",
    r"(out)?degree_sender": "the active stay active",
    r"(in)?degree_receiver": "the popular attract more",
    r"rrank_": "recent partners are preferred",
    r"inertia|subset_repetition": "the same pairs interact again",
    r"reciprocity": "interactions are returned",
    r"shared_partners|four_cycles": "partners of partners meet",
    r"same|difference": "those alike in {!r} meet more",
}
#: What the literature calls the effect of a term. The first pattern that matches the term applies.
_TOPICS = {
    r"reciprocity|recency_receive(\(|$)|rrank_receive|ps_abba": "Reciprocity",
    r"shared_partners|four_cycles|[io][ts]p": "Closure",
    r"same|difference": "Homophily",
    r"inertia|subset_repetition|recency_send(\(|$)|rrank_send|ps_abab": "Repetition",
    r"rrank_": "Recency",
    r"\w*degree_receiver": "Popularity",
    r"\w*degree_sender": "Activity",
}


@dataclass(frozen=True)
class Coefficient(Estimate):
    """An estimate whose `se` and interval are robust. `model_se` is right only if the model is."""

    model_se: float | None = None


@dataclass(frozen=True)
class Effect:
    """How a change in one statistic multiplies the rate of an event, with all the others held fixed.

    Attributes:
        term: The term, as in the fit's `parameters`.
        contrast: The change, in words. To double a count is to double one more than it.
        rate_ratio: The factor, with its robust interval.
        z: The coefficient over its robust standard error. None if the estimate is not finite.
    """

    term: str
    contrast: str
    rate_ratio: Estimate
    z: float | None

    @classmethod
    def of(cls, term: Term, coefficient: Coefficient) -> Effect:
        contrast, size = term.contrast()
        estimate, se, low, high, _ = astuple(coefficient)
        ratio, low, high = (
            None if value is None else math.exp(size * value) if size * value < 700 else math.inf
            for value in (estimate, low, high)
        )
        return cls(term.label, contrast, Estimate(ratio, None, low, high), estimate / se if se else None)

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out a ratio of 1."""
        return not self.rate_ratio.covers(1)

    @property
    def topic(self) -> str:
        """The kind of effect, such as "Reciprocity"."""
        return next((name for terms, name in _TOPICS.items() if re.match(terms, self.term)), "Other")

    def in_round_numbers(self) -> str:
        """The effect for a reader who is not a statistician."""
        ratio = self.rate_ratio
        ratio = Estimate(
            *(part and float(f"{part:.{3 if 0.8 < part < 2 else 2}g}") for part in astuple(ratio))
        )
        return f"{self.contrast} makes an interaction {ratio} times as likely."

    def __str__(self) -> str:
        if self.z is None:
            verb = "decides" if self.rate_ratio.estimate else "rules out"
            return f"{self.contrast} {verb} an event in these data."
        if not self.clear:
            return f"{self.contrast} has no clear effect: the rate ratio is {self.rate_ratio}."
        return f"{self.contrast} multiplies the rate by {self.rate_ratio}."


@dataclass(frozen=True, kw_only=True)
class EventFit(Fit):
    """A fit of the relational event model. Its robust intervals stand even where it is not `adequate`.

    Attributes:
        terms: The formula that was fitted.
        effects: Each term's effect as a rate ratio, in the terms' order. They describe the data.
        log_likelihoods: The log-likelihood of each part, which add up to `log_likelihood`.
        events: The number of rows whose likelihood was used. Each saw the whole past.
        controls: The controls drawn for each choice, or None if whole risk sets were used.
        seed: The seed of the controls.
        simultaneous: Whether rows with one time did not see one another.
        frames: For each part, a function that computes its `statistics_frame`.
    """

    parameters: Mapping[str, Coefficient]
    terms: str
    effects: tuple[Effect, ...]
    log_likelihoods: Mapping[str, float]
    events: int
    controls: int | None
    seed: int | None
    simultaneous: bool
    frames: Mapping[str, Callable[[], pl.DataFrame]] = field(repr=False, compare=False, metadata=NOT_IN_JSON)

    def statistics_frame(self, part: str | None = None) -> pl.DataFrame:
        """Return the table that was fitted, for use in other software.

        Args:
            part: "sender", "receiver" or "dyad". By default the part that chooses the receiver.

        Returns:
            A row for each candidate: its `choice` (the stratum), the log's `row`, `source`, `target` (null
            for a newcomer), whether it was `chosen`, the `count` of its choice, the `offset` (the logarithm
            of its sampling weight), and a column for each term.

        Raises:
            InputError: If the fit has no such part.

        Examples:
            >>> from netstore.models import RelationalEvent
            >>> fit = RelationalEvent.fit(RelationalEvent.example().simulate(200, seed=1), terms="inertia")
            >>> fit.statistics_frame()["chosen"].sum()
            200
        """
        return choose(self.frames, part or list(self.frames)[-1], "part of this fit")()

    def clearest_effects(self) -> dict[str, str]:
        found: dict[str, str] = {}
        for each in sorted(self.effects, key=lambda each: -abs(each.z or 0)):
            # A difference lowers the rate, by a ratio that depends on its unit.
            low, high = each.rate_ratio.low or 0, each.rate_ratio.high or 1
            if abs(each.z or 0) > _NOTABLE_Z and (
                high < 1 if each.term.startswith("difference") else low > _NOTABLE_RATIO
            ):
                for name in [name for terms, name in _TENDENCIES.items() if re.match(terms, each.term)][:1]:
                    found.setdefault(name.format(each.term.partition("(")[2][:-1]), each.in_round_numbers())
        return found

    def sentences(self) -> list[str]:
        opening = (
            f"Fitted {self.name} to {counted(self.size, self.unit)} by {self.method}; log-likelihood "
            f"{self.log_likelihood:,.2f}. Intervals are {format_number(100 * self.level)}%, and robust to "
            "differences between vertices and between periods."
        )
        verdict = [f"No large misfit was found in {counted(len(self.checks), 'check')}."] * bool(self.checks)
        if self.adequate is False:
            verdict = [
                f"The {self.name} model with these terms does not fit: {self.misfit}. The rate ratios only "
                "describe these data, and may change when terms are added."
            ]
        effects = []
        for topic in [*_TOPICS.values(), "Other"]:
            said = [f"    {each}" for each in self.effects if each.topic == topic]
            effects += [f"  {topic}", *said] if said else []
        doubled = any(each.contrast.startswith("Doubling") for each in self.effects)
        aside = " (a count is doubled after adding 1, as from 0 to 1 or from 1 to 3)" * doubled
        effects.insert(0, f"With the other terms held fixed{aside}:")
        return [opening, *verdict, *effects * bool(self.effects), *self.notes]

    def to_frame(self) -> pl.DataFrame:
        model_errors = pl.Series([each.model_se for each in self.parameters.values()], dtype=pl.Float64)
        return estimates_frame(self.parameters, "term").with_columns(model_se=model_errors)
