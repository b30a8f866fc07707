"""The predictive rule of every model in this package: hierarchical Pitman-Yor urns with back-off.

From the most specific to the most general, the next member comes from

1. an urn for each of the `levels`, which holds the members that have come in the same context;
2. a return to the first member of the interaction, or to the last but one;
3. the urn of the vertices that have followed the member before, and that member's recent partners;
4. the recent members of any interaction, and last the Hollywood rule.

An urn is a Pitman-Yor urn. A vertex that is in it `n` times has weight `n - discount`, and the weight
`concentration + discount * distinct vertices` passes on to the next step. An interaction enters the urns of
steps 1 and 3 when it ends. `statistics` evaluates this rule, and `sampler` draws from it.
"""

import math
from typing import NamedTuple

#: A recent partner is a uniform one of a vertex's last 1, 4 or 16, and a recent member likewise of all.
PARTNER_WINDOWS = (1, 4, 16)
MEMBER_WINDOWS = (4, 16, 64, 256, 1024, 4096)
#: More members than any interaction has.
ALL = 2**30


class Context(NamedTuple):
    """What two members must have in common to share an urn.

    Attributes:
        lags: How many of the members just before them are the same. With 0, only whether there are any.
        first: The least position in an interaction, from 0, at which the urn is used.
        last: The greatest such position.
        whole_row: Whether their interactions must also have the same size and label.
    """

    lags: int
    first: int = 0
    last: int = ALL
    whole_row: bool = False


class Level(NamedTuple):
    """An urn for each value of a context."""

    context: Context
    concentration: float
    discount: float


class Rule(NamedTuple):
    """The rule's parameters, as `Markov` and `VariableOrderMarkov` explain them. The defaults skip a step."""

    alpha: float
    theta: float
    concentration: float = math.inf
    discount: float = 0.0
    reciprocity: float = 0.0
    recency: float = 0.0
    reply: float = 0.0
    burst: float = 0.0
    presence: float = 0.0
    return_previous: float = 0.0
    return_first: float = 0.0
    #: The most general first.
    levels: tuple[Level, ...] = ()
