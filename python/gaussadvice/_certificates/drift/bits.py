"""Exact tests of each bit's rate."""

import numpy as np

from gaussadvice._base.laws import special
from gaussadvice._certificates.drift.control import Tests
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import BinaryProduct


def rates(counts: Counts, advice: BinaryProduct, advice_n: float) -> Tests:
    """Binomial tests; or Fisher's, if the advice is the rates of `advice_n` rows."""
    n, ones, advised = counts.n, counts.tallies, advice.probabilities
    if np.isfinite(advice_n):
        from scipy.stats import hypergeom

        law = hypergeom(n + int(advice_n), ones + np.rint(advised * advice_n).astype(int), n)
        below, above = law.cdf(ones), law.sf(ones - 1)
    else:
        below = np.where(ones < n, special().betainc(n - ones, ones + 1, 1 - advised), 1)
        above = np.where(ones > 0, special().betainc(ones, n - ones + 1, advised), 1)
    return Tests("mean", (np.arange(len(ones)),), advised, ones / n, 2 * np.minimum(below, above))
