"""The coefficient plot of a relational event model."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes

from netstore.core.errors import InputError
from netstore.models.events.fit import Effect, EventFit
from netstore.report.style import FAINT, MODEL, Panel, label, plain_ticks

#: The most effects that are drawn. The clearest are kept.
MAX_EFFECTS = 20


def event_panels(fit: EventFit) -> list[Panel]:
    """Each term's rate ratio with its robust interval, on a logarithmic axis."""
    finite = [
        each for each in fit.effects if each.z is not None and 0 < (each.rate_ratio.estimate or 0) < np.inf
    ]
    if not finite:
        raise InputError(f"This {fit.name} fit has no finite effects to plot.")
    clearest = sorted(finite, key=lambda each: -abs(each.z or 0))[:MAX_EFFECTS]
    return [partial(_rate_ratios, [each for each in finite if each in clearest], fit.level)]


def _rate_ratios(effects: list[Effect], level: float, axes: Axes) -> None:
    places = np.arange(len(effects))[::-1]
    ratio, low, high = np.array(
        [(e.rate_ratio.estimate, e.rate_ratio.low, e.rate_ratio.high) for e in effects]
    ).T
    axes.axvline(1, color=FAINT)
    axes.hlines(
        places, low.clip(ratio / 1e4), high.clip(None, ratio * 1e4), color=MODEL, alpha=0.4, linewidth=4
    )
    axes.scatter(
        ratio, places, c=[MODEL if each.clear else "white" for each in effects], edgecolors=MODEL, zorder=3
    )
    axes.set_yticks(places, [label(each.term, 48) for each in effects], fontsize=7)
    axes.set(title=f"Rate ratios and {level:.0%} intervals", xscale="log", ylim=(-0.7, len(effects) - 0.3))
    plain_ticks(axes, "x")
