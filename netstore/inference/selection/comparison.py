"""Which law predicts held-out interactions best."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netstore.core.errors import InputError, choose
from netstore.core.results import counted
from netstore.core.seeds import resolve_seed
from netstore.inference.selection.candidates import rivals
from netstore.inference.selection.orders import log_orders
from netstore.inference.selection.ranking import Comparison
from netstore.models.context import require_coherent
from netstore.models.contract import model_class
from netstore.models.relational.hollywood import Hollywood
from netstore.models.relational.hollywood_likelihood import maximise
from netstore.models.relational.sized import follows_another
from netstore.networks import Interactions, Network, require_network
from netstore.stats.degrees import DegreeCounts
from netstore.stats.ordering import as_sequence, drawn_rows, has_order, rows_holding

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
    `propensity`, `components` for directed data, and `relative-propensity` for an attribute named by `label`.
    `models` keeps only those that it names.

    >>> compare(Hollywood(alpha=0.5, theta=20).simulate(2000, seed=1), seed=1).models[0].name
    'hollywood'
    """
    require_network(network, "A comparison")
    if not ignore_scheme:
        # No model of a value suits a scheme that its simplest model does not.
        require_coherent(
            model_class("hollywood" if isinstance(network, Interactions) else "erdos-renyi"), network
        )
    if not isinstance(network, Interactions):
        from netstore.inference.graph_comparison import compare_graphs

        if label is not None:
            raise InputError("A label belongs to interactions, and this network is a graph or a history.")
        return compare_graphs(network, models, seed=seed, ignore_scheme=ignore_scheme)
    if network.size < 2 or (has_order(network) and network.rows < 2):
        raise InputError("Comparing models needs at least 2 interactions: one to fit, and one to hold out.")
    seed = resolve_seed(seed)
    split = _Split.of(network, np.random.default_rng(seed))
    scores, notes = _scores(split, label)
    scores = {name: choose(scores, name, "model for these interactions") for name in models or scores}
    rows = split.sequence.rows - split.held
    return Comparison.of(
        {name: split.losses(orders) for name, orders in scores.items()},
        unit=network.unit,
        method=split.method,
        groups=np.arange(rows) * STRETCHES // rows if split.ordered and rows > STRETCHES else None,
        parts={name: split.parts(orders[0]) for name, orders in scores.items()},
        notes=(*(notes[name] for name in scores if name in notes), *split.notes),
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
        held, tuned, read = (rows_holding(network, most) for most in (MAX_HELD_OUT, MAX_TUNED, MAX_READ))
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
        return -(
            np.logaddexp.reduce(rows) - np.log(len(rows)) + log_orders(self.sequence, self.held)
        ) / np.log(2)

    def parts(self, scores: np.ndarray) -> dict[str, float]:
        """The mean loss for a first member and for a later one, where members have an order."""
        later = follows_another(self.offsets)
        if not self.sequence.directed or not later.any():
            return {}
        bits = -scores / np.log(2)
        return {"first_member": float(bits[~later].mean()), "later_member": float(bits[later].mean())}


def _scores(split: _Split, label: str | None) -> tuple[dict[str, list[np.ndarray]], dict[str, str]]:
    """Each model's scores for the held-out members, and a note on some.

    Where Schwarz's criterion on the training rows prefers a special case of a model, that case is its fit.
    """
    sequence = split.sequence
    hollywood, notes = _hollywood(split)
    cut = sequence.offsets[split.held] - sequence.offsets[split.tuned]
    tuning, held_out = np.split(hollywood.score(sequence, split.tuned), [cut])
    scores, support = {"hollywood": [held_out]}, {"hollywood": tuning.sum()}
    for name, rival in rivals(sequence, split.tuned, split.held, split.ordered, label).items():
        support[name] = rival.fit.log_likelihood - len(rival.fit.values) / 2 * np.log(cut + 1)
        scores[name] = rival.scores
        if (best := max(*rival.special_cases, name, key=support.__getitem__)) != name:
            scores[name] = scores[best]
            notes[name] = f"On the training data {name} reduces to {best}, so their scores are equal."
    return scores, notes


def _hollywood(split: _Split) -> tuple[Hollywood, dict[str, str]]:
    """The fit to the training rows, made able to explain the held-out ones."""
    sequence = split.sequence
    end = sequence.offsets[split.held]
    counts = DegreeCounts.of(
        np.bincount(sequence.members[:end], np.repeat(sequence.weights, sequence.sizes)[:end])
    )
    best, vertices = maximise(counts), int(np.count_nonzero(sequence.degrees))
    if best.k is None:
        return (Hollywood(best.alpha, best.theta) if best.exists else Hollywood(0.5, float(counts.total))), {}
    alpha, k = max(best.alpha, -1e4), max(best.k, vertices)
    note = (
        f"The hollywood fit has a population of {best.k:,}, under which the held-out data are impossible. "
        f"It was scored with the {k:,} that appear."
    )
    return Hollywood(alpha, -k * alpha), {"hollywood": note} if k > best.k else {}
