"""Convergence diagnostics of Markov chains. A trace is an array by chain, draw and quantity."""

import numpy as np
import polars as pl

from netstore.core.options import whole_number


def _halves(trace: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each chain cut in two and centred, the variance within halves, and that of all together."""
    length = trace.shape[1] // 2
    halves = np.concatenate([trace[:, :length], trace[:, -length:]])
    within = halves.var(axis=1).mean(axis=0)
    return (
        halves - halves.mean(axis=1, keepdims=True),
        within,
        within + halves.mean(axis=1).var(axis=0, ddof=1),
    )


def varying(trace: np.ndarray) -> np.ndarray:
    """Which quantities change by more than rounding."""
    return np.ptp(trace, axis=(0, 1)) > 1e-9 * np.abs(trace).max(axis=(0, 1))


def effective_sizes(trace: np.ndarray) -> np.ndarray:
    """How many independent draws would give each mean as precisely.

    Autocorrelations are pooled over half-chains, so that drift and disagreement lower it, and are
    summed while their pairs stay positive (Geyer's rule). A constant quantity counts every draw.
    """
    centred, within, total = _halves(trace)
    length, draws, moves = centred.shape[1], trace.shape[0] * trace.shape[1], varying(trace)
    power = (np.abs(np.fft.rfft(centred, 2 * length, axis=1)) ** 2).mean(axis=0)
    covariance = np.fft.irfft(power, axis=0)[: length // 2 * 2] / length
    correlation = 1 - (within - covariance) / np.where(moves, total, 1)
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2]).clip(0)
    return np.where(moves, draws / np.maximum(2 * pairs.sum(axis=0) - 1, 1), draws)


def scale_reductions(trace: np.ndarray) -> np.ndarray:
    """Split R-hat: the spread of all draws over the spread within half-chains. It tends to 1."""
    _, within, total = _halves(trace)
    return np.where(varying(trace), np.sqrt(total / within.clip(1e-300)), 1.0)


def diagnostics(labels: list[str], trace: np.ndarray, **more: np.ndarray) -> pl.DataFrame:
    """Tabulate each quantity's effective sample size and R-hat."""
    return pl.DataFrame(
        {
            "parameter": labels,
            "effective_size": effective_sizes(trace),
            "r_hat": scale_reductions(trace),
            **more,
        }
    )


def check_effective_size(effective_size: int | None) -> None:
    """Refuse a number of effective draws that is too small to judge convergence by, or beyond reach."""
    whole_number(effective_size, "effective_size", 100, 100_000, optional=True)
