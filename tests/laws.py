"""Verdicts for statistical tests, with tolerances taken from standard errors."""

from collections import Counter

import numpy as np
from scipy import stats

#: A correct law fails a seeded check about this rarely when its seed is changed.
FALSE_ALARM = 1e-4


def assert_frequencies(outcomes, law):
    """Outcomes (or a Counter of them) follow `law`, a table of exact probabilities, by a chi-square test."""
    seen = Counter(outcomes)
    assert abs(sum(law.values()) - 1) < 1e-9
    assert all(law.get(outcome, 0) > 0 for outcome in seen), "an impossible outcome was drawn"
    observed = np.array([seen[outcome] for outcome in law], float)
    expected = np.array(list(law.values())) * observed.sum()
    rare = expected < 5
    observed = np.append(observed[~rare], observed[rare].sum())
    expected = np.append(expected[~rare], expected[rare].sum())
    kept = expected > 0
    statistic = ((observed[kept] - expected[kept]) ** 2 / expected[kept]).sum()
    assert kept.sum() == 1 or stats.chi2.sf(statistic, kept.sum() - 1) > FALSE_ALARM


def assert_mean(values, expected):
    """The mean of independent values is within four standard errors of what is expected."""
    values = np.asarray(values, float)
    assert abs(values.mean() - expected) <= 4 * values.std(ddof=1) / np.sqrt(len(values)) + 1e-12, (
        values.mean()
    )


def assert_rate(hits, rate, *, side="two-sided"):
    """A list of booleans is consistent with this rate. `side="greater"` only objects to a higher one."""
    hits = np.asarray(hits, bool)
    assert stats.binomtest(int(hits.sum()), len(hits), rate, alternative=side).pvalue > FALSE_ALARM, (
        hits.mean()
    )
