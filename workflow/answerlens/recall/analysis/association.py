"""Cramér's V between two categorical variables, within strata and with an interval."""

import numpy as np
from scipy.optimize import brentq
from scipy.special import chndtr

from answerlens.analysis.intervals import ALPHA, Interval


def cramers_v(counts: np.ndarray) -> Interval:
    """From counts [strata, rows, columns] of independent cases. Differences between strata do not
    count: chi-squared is that of Cochran, Mantel and Haenszel, which for one stratum is Pearson's
    times (n − 1) / n. V is above 0 in any sample and more so in a resample, so the interval comes
    from the noncentral chi-squared distribution and not from a bootstrap."""
    counts = comparable_strata(counts)
    excess = np.zeros(counts.shape[1] * counts.shape[2])
    covariance = np.zeros((len(excess), len(excess)))
    for table in counts:
        n, rows, columns = table.sum(), table.sum(1) / table.sum(), table.sum(0) / table.sum()
        excess += (table - n * np.outer(rows, columns)).ravel()
        spreads = (np.diag(shares) - np.outer(shares, shares) for shares in (rows, columns))
        covariance += n * n / (n - 1) * np.kron(*spreads)
    if not (freedom := np.linalg.matrix_rank(covariance, rtol=1e-10)):
        return Interval(*np.full((3, 1), np.nan)[:, 0])
    chi_squared = excess @ np.linalg.pinv(covariance, rtol=1e-10) @ excess

    def noncentrality(share_below: float) -> float:
        def miss(shift: float) -> float:
            return chndtr(chi_squared, freedom, shift) - share_below

        return brentq(miss, 0, 4 * chi_squared + 100) if miss(0) > 0 else 0

    ends = [noncentrality(1 - ALPHA / 2), max(noncentrality(ALPHA / 2), chi_squared)]
    kinds = min(np.count_nonzero(counts.sum((0, axis))) for axis in (1, 2))
    most = (counts.sum() - len(counts)) * (kinds - 1)
    return Interval(*np.sqrt(np.array([chi_squared, *ends]) / most).clip(max=1))


def comparable_strata(counts: np.ndarray) -> np.ndarray:
    """The strata of `counts` [strata, rows, columns] with cases in two rows or more."""
    return counts[np.count_nonzero(counts.sum(2), axis=1) > 1]
