"""Markovian vertex components (section 10.6 and Problem 9.1)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from netstore.core.errors import InputError
from netstore.core.results import counted, format_number
from netstore.core.seeds import resolve_seed
from netstore.models.context import FIRST_INTERACTIONS, WINDOW
from netstore.models.contract import Fit
from netstore.models.parameters import NON_NEGATIVE, POSITIVE, PROBABILITY, Domain, parameter
from netstore.models.relational.markov_evidence import Evidence, Past
from netstore.models.relational.sequential import SequentialFit, fit_sequence
from netstore.models.relational.sized import SizedModel
from netstore.models.streams import InteractionStream
from netstore.networks import Interactions
from netstore.stats.ordering import as_sequence, has_order, rows_holding

#: A fit scores at most this many of the latest members, given all before them.
MAX_FITTED = 200_000
#: It also scores this many of the first, which say the most about newcomers and first meetings.
MAX_OPENING = 20_000

_BELOW_ONE = Domain(0, 1, "[)")


@dataclass(frozen=True)
class Markov(SizedModel):
    """Interactions in which each member depends on the one before it.

    A first member is drawn by the Hollywood rule with `alpha` and `theta`, from the appearances of all
    members. After member `i`, vertex `j` has weight `n_ij - discount` if it has followed `i` before, plus
    `reciprocity` for each time that `i` has followed it. The weight `concentration + discount t_i`, for
    `t_i` distinct followers, goes to the Hollywood rule. A huge concentration gives the Hollywood model.

    Four chances make the recent past count more. The member after `i` is one of its recent followers with
    chance `recency`, and otherwise one that it recently followed with chance `reply`. The Hollywood rule
    gives way to a recent member of any interaction with chance `burst` for a first member, and `presence`
    for a later one. If interactions are not `directed`, each hop counts in both directions.

    Hops enter the urns when their interaction ends. The law is this rule, so its likelihood is exact, but
    it is not exactly edge exchangeable even without recency. A member costs logarithmic time to draw.

    >>> chat = Markov(alpha=0.4, theta=20, concentration=2, recency=0.3).simulate(5000, seed=1)
    >>> Markov.fit(chat, seed=1).parameters["recency"].covers(0.3)
    True
    """

    name: ClassVar[str] = "markov"

    alpha: float = parameter(_BELOW_ONE)
    theta: float = parameter(POSITIVE)
    concentration: float = parameter(POSITIVE, 1.0)
    discount: float = parameter(_BELOW_ONE, 0.5)
    reciprocity: float = parameter(NON_NEGATIVE, 0.0)
    recency: float = parameter(PROBABILITY, 0.0)
    reply: float = parameter(PROBABILITY, 0.0)
    burst: float = parameter(PROBABILITY, 0.0)
    presence: float = parameter(PROBABILITY, 0.0)
    sizes: Mapping[int, float] = field(default_factory=lambda: {2: 1.0})
    kind: str | None = None
    directed: bool | None = None

    @classmethod
    def example(cls) -> Self:
        return cls(alpha=0.5, theta=5.0, reciprocity=0.5)

    @classmethod
    def contexts(cls, options: Mapping[str, Any]) -> frozenset[str]:
        return frozenset({FIRST_INTERACTIONS, WINDOW})

    @property
    def rule(self) -> dict[str, float]:
        """The parameters that set the members' chances."""
        return {name: v for name, v in self.parameters.items() if name not in ("sizes", "kind", "directed")}

    def arrivals(self, rng: np.random.Generator, past: Interactions | None = None) -> InteractionStream:
        from netstore.models.relational.markov_stream import MarkovStream

        return MarkovStream(self, rng, past)

    def score(self, network: Interactions, first: int) -> np.ndarray:
        """A counted row is scored once, and then enters the urns with its whole count."""
        with np.errstate(divide="ignore"):
            return np.log(Past(network, first).own_evidence.chances(**self.rule))

    def log_prob(self, network: Interactions) -> float:
        """The probability of this sequence of ordered members, up to the vertices' names."""
        if network.size != network.rows:
            raise InputError(
                "The markov probability depends on the order of events, which counted rows hide."
            )
        return float(self.score(network, 0).sum()) + self.size_law.log_prob(network)

    @classmethod
    def estimate(
        cls,
        network: Interactions,
        *,
        recency: bool | None = None,
        level: float = 0.95,
        seed: int | None = None,
    ) -> MarkovFit:
        """Maximum likelihood. The four chances of recency are fitted if the order of events is known."""
        seed = resolve_seed(seed)
        return fit_markov(network, recency, level, seed)[0]


@dataclass(frozen=True, kw_only=True)
class MarkovFit(Fit):
    """`log_likelihood` covers the members given the sizes. The seed ordered what had no order."""

    seed: int


def fit_rule(evidence: Sequence[Evidence], directed: bool, recency: bool) -> SequentialFit:
    """The parameters that best explain some members, of those that the members can tell anything about."""
    start = {
        "alpha": 0.3,
        "theta": 1 + evidence[-1].shared.distinct.max() / 5,
        "concentration": 3,
        "discount": 0.5,
    }
    if directed:
        start["reciprocity"] = 0.3
    if recency:
        start |= dict.fromkeys(("recency", *(["reply"] if directed else []), "burst", "presence"), 0.3)
    return fit_sequence(lambda **rule: np.concatenate([part.chances(**rule) for part in evidence]), start)


def fit_markov(
    network: Interactions, recency: bool | None, level: float, seed: int, also: Sequence[int] = ()
) -> tuple[MarkovFit, Past]:
    """The fit, and the sequence that it was made on, of which these vertices may `also` be asked."""
    if not network.rows:
        raise InputError("The network has no interactions, so there is nothing to fit.")
    if not isinstance(recency, bool | None):
        raise InputError(f"The option recency is {recency!r}; it must be true or false.")
    if recency and not has_order(network):
        raise InputError("Recency needs the order of events: give times, or pass --ordered.")
    recency = has_order(network) if recency is None else recency
    singles = rows_holding(network, MAX_FITTED)
    sequence = as_sequence(network, singles, np.random.default_rng(seed))
    past = Past(sequence, max(sequence.rows - singles, 0), also)
    # Counted rows in no order stand first in the sequence as blocks, which are no draws from the law.
    blocks = network.size > network.rows and not has_order(network)
    opening = 0 if blocks else min(rows_holding(network, MAX_OPENING), past.first)
    parts = [Past(sequence.take(np.arange(opening)), 0), past] if opening else [past]
    best = fit_rule([part.own_evidence for part in parts], network.directed, recency)
    scored = opening + sequence.rows - past.first
    whole = scored == network.size
    fit = MarkovFit(
        name=Markov.name,
        unit=Markov.unit,
        size=network.size,
        method="maximum likelihood" + ("" if whole else f" on {counted(scored, 'row')} given the rest"),
        parameters=best.estimates(level),
        log_likelihood=best.log_likelihood if whole else None,
        level=level,
        notes=_notes(network, best.values),
        model=Markov.from_parameters(best.values | Markov.shape_of(network)),
        seed=seed,
    )
    return fit, past


def _notes(network: Interactions, values: Mapping[str, float]) -> tuple[str, ...]:
    concentration, discount = values["concentration"], values["discount"]
    notes = [
        f"{'Recency and replies aside, a' if 'recency' in values else 'A'} vertex with one earlier partner "
        f"chooses it again from memory with chance {format_number((1 - discount) / (1 + concentration))}."
    ]
    if "recency" in values:
        notes.append(
            f"{values['recency']:.0%} of later members repeat a recent partner of the member before."
        )
    if not has_order(network):
        notes.append("The order of events is not known, so the rows were read in a random order.")
    if not network.directed:
        notes.append("Members have no order here, so each interaction was given one at random.")
    return tuple(notes)
