"""Which law predicts held-out interactions best."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import gammaln

from netstore.errors import InputError, choose
from netstore.inference.ranking import Comparison
from netstore.models.context import require_coherent
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.hollywood_likelihood import maximise
from netstore.models.relational.markov import fit_rule
from netstore.models.relational.markov_evidence import Evidence, Past
from netstore.models.relational.ordering import as_sequence, drawn_rows, has_order, reversed_places
from netstore.models.relational.relative import label_column
from netstore.models.relational.sequential import SequentialFit, fit_sequence
from netstore.models.relational.sized import follows_another
from netstore.models.relational.tallies import Tally, UrnCounts, Urns
from netstore.networks import Interactions, Network
from netstore.networks.columns import pair_keys
from netstore.results import counted
from netstore.seeds import settle_seed
from netstore.stats.degrees import DegreeCounts

#: The share of the interactions that is held out.
HELD_OUT = 0.2
#: About the most members that are held out, that a fit is tuned on, and that are read at all.
MAX_HELD_OUT, MAX_TUNED, MAX_READ = 40_000, 16_000, 1_000_000
#: An ordered log's standard errors treat this many stretches as independent, and not its interactions.
STRETCHES = 20


def compare(
    network: Network,
    models: Sequence[str] | None = None,
    *,
    label: str | None = None,
    seed: int | None = None,
    ignore_scheme: bool = False,
) -> Comparison:
    """Rank the models that apply by their loss on held-out data, in bits.

    Interactions are split by time, or at random if their order is not known. Each model is fitted on the
    first part. It then predicts each held-out interaction's members, given its size and all earlier
    interactions, and a vertex not seen before counts as "a newcomer". The models are `hollywood`, `markov`,
    `components` for directed data, and `relative-propensity` for an attribute named by `label`.
    `models` keeps only those that it names.

    >>> compare(Hollywood(alpha=0.5, theta=20).simulate(2000, seed=1), seed=1).models[0].name
    'hollywood'
    """
    if not isinstance(network, Interactions):
        from netstore.inference.graph_comparison import compare_graphs

        if label is not None:
            raise InputError("A label belongs to interactions, and this network is a graph or a history.")
        return compare_graphs(network, models, seed=seed, ignore_scheme=ignore_scheme)
    if network.size < 2 or (has_order(network) and network.rows < 2):
        raise InputError("Comparing models needs at least 2 interactions: one to fit, and one to hold out.")
    if not ignore_scheme:
        require_coherent(Hollywood, network)
    seed = settle_seed(seed)
    split = _Split.of(network, np.random.default_rng(seed))
    hollywood, notes = _hollywood(split)
    baseline = hollywood.score(split.sequence, split.tuned)
    cut = split.sequence.offsets[split.held] - split.sequence.offsets[split.tuned]
    scores, plain = {"hollywood": [baseline[cut:]]}, []
    for name, (fit, held_out) in _rivals(split, label).items():
        # Schwarz's criterion, on the data that the fit saw.
        if fit.log_likelihood - baseline[:cut].sum() > len(fit.values) / 2 * np.log(cut + 1):
            scores[name] = [np.log(chances(**fit.values)) for chances in held_out]
        else:
            scores[name] = scores["hollywood"]
            plain.append(name)
    if plain := [name for name in plain if name in (models or plain)]:
        notes.append(
            f"The training data do not support what {' or '.join(plain)} adds to hollywood, so that was "
            "switched off and the scores are equal."
        )
    scores = {name: choose(scores, name, "model for these interactions") for name in models or scores}
    rows = split.sequence.rows - split.held
    return Comparison.of(
        {name: split.losses(orders) for name, orders in scores.items()},
        unit=network.unit,
        method=split.method,
        groups=np.arange(rows) * STRETCHES // rows if split.ordered and rows > STRETCHES else None,
        parts={name: split.parts(orders[0]) for name, orders in scores.items()},
        notes=(*notes, *split.notes),
        seed=seed,
    )


@dataclass(frozen=True)
class _Split:
    """A sequence whose rows from `held` on are held out. Those from `tuned` up to them tune the fits."""

    sequence: Interactions
    tuned: int
    held: int
    ordered: bool
    method: str
    notes: tuple[str, ...]

    @classmethod
    def of(cls, network: Interactions, rng: np.random.Generator) -> _Split:
        ordered, notes = has_order(network), []
        held, tuned, read = (
            max(most * network.rows // len(network.members), 2)
            for most in (MAX_HELD_OUT, MAX_TUNED, MAX_READ)
        )
        if network.rows > read:
            rows = np.arange(network.rows - read, network.rows) if ordered else drawn_rows(network, read, rng)
            network = network.take(rows, **({} if ordered else {"count": None})).without_isolates()
            notes.append(f"Only {'the last' if ordered else 'a random'} {counted(read, 'row')} were read.")
        if ordered and network.size > network.rows:
            notes.append("A counted row was scored once, as a block.")
        sequence = as_sequence(network, held + tuned, rng)
        held = sequence.rows - min(
            held, max(round(HELD_OUT * (network.rows if ordered else network.size)), 1)
        )
        which = "the last in the log" if ordered else "a random part of the data"
        orders = "" if network.directed else ", over every order of its members"
        method = f"{which}, each given its size and all before it{orders}"
        return cls(sequence, max(held - tuned, 0), held, ordered, method, tuple(notes))

    @property
    def offsets(self) -> np.ndarray:
        """The offsets of the held-out rows."""
        return self.sequence.offsets[self.held :] - self.sequence.offsets[self.held]

    def losses(self, orders: list[np.ndarray]) -> np.ndarray:
        """Each held-out row's loss, from its members' scores in one or two orders."""
        rows = [np.add.reduceat(scores, self.offsets[:-1]) for scores in orders]
        return -(np.logaddexp.reduce(rows) - np.log(len(rows)) + self._log_orders()) / np.log(2)

    def _log_orders(self) -> np.ndarray:
        """The log of the number of ordered rows that each held-out row stands for."""
        sequence, starts, sizes = self.sequence, self.offsets[:-1], np.diff(self.offsets)
        members = sequence.members[sequence.offsets[self.held] :]
        if sequence.directed:
            return np.zeros(len(starts))
        if sequence.kind == "path":
            return np.log(2) * np.logical_or.reduceat(
                members != members[reversed_places(self.offsets)], starts
            )
        keys = pair_keys(np.repeat(starts, sizes), members, True)
        first, here = Tally(keys).span(keys, np.arange(len(keys)))
        return gammaln(sizes + 1) - np.add.reduceat(np.log1p(here - first), starts)

    def parts(self, scores: np.ndarray) -> dict[str, float]:
        """The mean loss for a first member and for a later one, where members have an order."""
        later = follows_another(self.offsets)
        if not self.sequence.directed or not later.any():
            return {}
        bits = -scores / np.log(2)
        return {"first_member": float(bits[~later].mean()), "later_member": float(bits[later].mean())}


def _hollywood(split: _Split) -> tuple[Hollywood, list[str]]:
    """The fit to the training rows, made able to explain the held-out ones."""
    sequence = split.sequence
    end = sequence.offsets[split.held]
    counts = DegreeCounts.of(
        np.bincount(sequence.members[:end], np.repeat(sequence.weights, sequence.sizes)[:end])
    )
    best, vertices = maximise(counts), int(np.count_nonzero(sequence.degrees))
    if best.k is None:
        return (Hollywood(best.alpha, best.theta) if best.exists else Hollywood(0.5, float(counts.total))), []
    alpha, k = max(best.alpha, -1e4), max(best.k, vertices)
    note = (
        f"The hollywood fit has a population of {best.k:,}, under which the held-out data are impossible. "
        f"It was scored with the {k:,} that appear."
    )
    return Hollywood(alpha, -k * alpha), [note] if k > best.k else []


_Rival = tuple[SequentialFit, list[Callable[..., np.ndarray]]]


def _rivals(split: _Split, label: str | None) -> dict[str, _Rival]:
    """Each richer model's fit, and its chances for the held-out members in one or two orders."""
    sequence, past = split.sequence, Past(split.sequence)
    members, offsets, known = past.own_rows(split.held, sequence.rows)
    orders = [members] if sequence.directed else [members, members[reversed_places(offsets)]]
    tuning = past.evidence(*past.own_rows(split.tuned, split.held))
    held_out = [past.evidence(order, offsets, known) for order in orders]
    roles = follows_another(sequence.offsets) & sequence.directed
    rivals = {}
    if roles.any():
        rivals["components"] = _by_context(split, roles.astype(np.int32), tuning, held_out[0])
    if label is not None:
        labels = label_column(sequence, label).rank("dense").fill_null(0).to_numpy().astype(np.int32)
        rivals["relative-propensity"] = _by_context(
            split, 2 * labels[sequence.member_rows] + roles, tuning, held_out[0]
        )
    rivals["markov"] = fit_rule(tuning, sequence.directed, split.ordered), [e.chances for e in held_out]
    return rivals


def _by_context(split: _Split, contexts: np.ndarray, tuning: Evidence, held_out: Evidence) -> _Rival:
    """Weights of its own for each role or label, learnt as the data come and shrunk toward Hollywood's."""
    sequence = split.sequence
    start, rows = sequence.offsets[split.tuned], sequence.member_rows
    urns = Urns(contexts, sequence.members, sequence.weights[rows])
    counts = urns.counts(contexts[start:], sequence.members[start:], sequence.offsets[rows[start:]])
    before, after = (UrnCounts(*part) for part in np.split(np.array(counts), [len(tuning.later)], axis=1))

    def chances(
        shared: UrnCounts, own: UrnCounts, alpha: float, theta: float, concentration: float, discount: float
    ) -> np.ndarray:
        return own.weight(concentration, discount, shared.hollywood(alpha, theta)) / (
            own.total + concentration
        )

    guess = {"alpha": 0.3, "theta": 1 + tuning.shared.distinct.max(), "concentration": 100, "discount": 0.5}
    return fit_sequence(partial(chances, tuning.shared, before), guess), [
        partial(chances, held_out.shared, after)
    ]
