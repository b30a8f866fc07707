"""Forecasts for exchangeable interactions from the items seen once, twice and so on (Good and Toulmin)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from netstore.numerics.grid import grid_draws
from netstore.numerics.overdispersion import overdispersion
from netstore.numerics.ragged import distinct
from netstore.stats.occurrences import Occurrences

#: The highest frequencies through which a curve is tried. Through three, it fits any counts.
CUT_OFFS = (10, 6, 4, 3)
#: The curve's form may be wrong far ahead, with a log error of this times `log(1 + ratio) ** 2`, up to 1.
FORM_ERROR = 0.03


@dataclass(frozen=True, eq=False)
class Frequencies:
    """`seen[k - 1]` items were in exactly `k` of the `size` interactions.

    `with_singleton` interactions hold an item that no other does. Where such items come together, counts vary
    `dispersion` times as much as Poisson counts.
    """

    seen: np.ndarray
    size: int
    with_singleton: int
    dispersion: float

    @classmethod
    def of(cls, log: Occurrences) -> Frequencies:
        """The frequencies of frequencies in an occurrence sequence."""
        times, alone = log.rare(max(CUT_OFFS))
        seen = np.bincount(times, minlength=max(CUT_OFFS) + 1)[1 : max(CUT_OFFS) + 1]
        return cls(seen, log.size, len(distinct(alone)), overdispersion(alone))

    def good_toulmin(self, ratio: float) -> tuple[float, float]:
        """The unbiased estimate of the new items in `ratio` times as many interactions, and its error.

        It assumes nothing but exchangeability. Its terms alternate, so it needs a ratio well below 1.
        """
        terms = -((-ratio) ** np.arange(1, len(self.seen) + 1))
        return float(terms @ self.seen), float(np.sqrt(self.dispersion * (terms**2 @ (self.seen + 1))))

    def newcomer_probabilities(self, replicates: int, rng: np.random.Generator) -> np.ndarray:
        """Draws around Turing's estimate: the share of interactions that hold an item of their own."""
        probability = (self.with_singleton + 0.5) / (self.size + 1)
        variance = (1 - probability) * (probability + 2 * self.seen[1] / self.size) / (self.size + 2)
        strength = max(probability * (1 - probability) / variance - 1, 1)
        return rng.beta(probability * strength, (1 - probability) * strength, replicates)


def _log_shares(log_gap: np.ndarray, log_tilt: np.ndarray, cut_off: int) -> np.ndarray:
    """The log shares of frequencies 1 to `cut_off`, proportional to `gamma(k - alpha) tilt ** k / k!`."""
    k = np.arange(1, cut_off + 1)
    logs = gammaln(k - 1 + np.exp(log_gap)[..., None]) - gammaln(k + 1) + k * log_tilt[..., None]
    logs -= logs.max(axis=-1, keepdims=True)
    return logs - np.log(np.exp(logs).sum(axis=-1, keepdims=True))


@dataclass(frozen=True, eq=False)
class GoodToulmin:
    """The Good-Toulmin series, summed in closed form over a curve through the lowest frequencies.

    The curve is a negative binomial whose shape may be negative, so that it spans closed populations and
    power laws. Unlike the Hollywood likelihood it ignores the busy items. Fields are columns of draws.
    """

    frequencies: Frequencies
    alpha: np.ndarray
    tilt: np.ndarray
    singletons: np.ndarray

    @classmethod
    def fit(cls, frequencies: Frequencies, replicates: int, rng: np.random.Generator) -> GoodToulmin:
        """Use as many frequencies as the curve fits."""
        for cut_off in CUT_OFFS:
            seen = frequencies.seen[:cut_off]
            log_gap, log_tilt = _curve_draws(seen, replicates, rng)
            shares = np.exp(_log_shares(log_gap, log_tilt, cut_off))[:, 0]
            deviance = 2 * xlogy(seen, seen / (shares.mean(axis=0) * seen.sum() + 1e-300)).sum()
            if deviance <= frequencies.dispersion * (cut_off - 3 + np.sqrt(2 * (cut_off - 3))):
                break
        singletons = rng.gamma(seen.sum() + 0.5, size=(replicates, 1)) * shares[:, :1]
        return cls(frequencies, 1e-12 - np.expm1(log_gap), np.exp(log_tilt), singletons)

    def expected(self, ahead: np.ndarray) -> np.ndarray:
        """Each draw's mean number of new items in so many interactions."""
        stretch = np.log1p(self.tilt * ahead / self.frequencies.size)
        return self.singletons * np.expm1(self.alpha * stretch) / (self.alpha * self.tilt)

    def draw(self, ahead: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws of the number of new items. `ahead` has a row for each draw."""
        size, counts = self.frequencies.size, rng.poisson(np.minimum(self.expected(ahead), 1e18))
        # Clusters add to the Poisson variance, and a fixed number of interactions takes from it.
        rate = np.median(self.singletons * (1 + self.tilt * ahead / size) ** (self.alpha - 1), axis=0) / size
        factor = np.sqrt(np.maximum(self.frequencies.dispersion - rate, 1 / size))
        centre = np.median(counts, axis=0)
        # The form matters less as nearly every interaction brings something new.
        form_sd = np.minimum(FORM_ERROR * np.log1p(ahead / size) ** 2, 1)
        form_error = form_sd * rng.normal(size=(len(ahead), 1))
        form_error *= np.maximum(1 - rate / self.frequencies.dispersion, 1 / 3)
        return np.maximum(np.round((centre + factor * (counts - centre)) * np.exp(form_error)), 0)


def _curve_draws(
    seen: np.ndarray, replicates: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Posterior draws of `log(1 - alpha)` and of the log tilt, given the lowest frequencies."""

    def log_density(log_gap: np.ndarray, log_tilt: np.ndarray) -> np.ndarray:
        return _log_shares(log_gap, log_tilt, len(seen)) @ seen - np.abs(log_gap) - np.abs(log_tilt)

    return grid_draws(log_density, ((-20.0, 8.0), (-12.0, 3.0)), replicates, rng)
