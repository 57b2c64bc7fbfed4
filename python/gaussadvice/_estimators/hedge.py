"""Doubt about a tight relation between columns that few, non-Gaussian rows support.

Such data often keep a relation in most rows and break it in a few. If the sample has none of
those, cross-validation cannot know, and the estimate would call them impossible.
"""

import math

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Block

_MOST_ROWS = 200
_FLOOR = 2.0
"""Over n squared: an unseen kind of row has a chance near 1 / n, and breaks a relation in part."""
_FIRST_SIGN, _CLEAR_SIGN = 2.5, 4.0
"""The hedge grows from nothing to its full size between these z-scores of non-normality."""


def hedge_for(block: Block) -> float:
    """The least variance to allow in any direction, on the scale of correlations."""
    n = block.effective_count
    if n > _MOST_ROWS:
        return 0.0
    sign = (_non_normality(block) - _FIRST_SIGN) / (_CLEAR_SIGN - _FIRST_SIGN)
    return min(max(sign, 0), 1) * _FLOOR / n**2


def hedged(covariance: Array, advice: Array | None, floor: float) -> Array:
    """Raises the small eigenvalues to the floor, except so far as the advice agrees with them."""
    values, vectors = np.linalg.eigh(covariance)
    tight = vectors[:, values < floor]
    least = np.full(tight.shape[1], floor)
    if advice is not None:
        least = np.minimum(least, np.einsum("ij,ij->j", tight, advice @ tight))
    lifts = tight * np.sqrt((least - values[values < floor]).clip(0))
    return covariance + lifts @ lifts.T


def _non_normality(block: Block) -> float:
    """The columns' mean squared skewness, and their mean kurtosis, as the larger z-score."""
    scores = block.standardised()[0]
    scores = scores[:, scores.any(axis=0)]
    n, d = scores.shape
    if n < 5 or not d:
        return 0.0
    squares = scores**2
    skewness, kurtosis = (squares * scores).mean(axis=0), (squares**2).mean(axis=0)
    # The statistics of two columns with correlation r have correlation r^4 or less.
    some = scores[:, :: max(d // 64, 1)]
    columns = some.shape[1] ** 2 / ((some.T @ some / n) ** 4).sum()
    skew_variance = 6 * (n - 2) / ((n + 1) * (n + 3))
    kurtosis_variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    by_skew = (np.cbrt(np.mean(skewness**2) / skew_variance) - 1) * math.sqrt(4.5 * columns)
    by_tails = np.log(kurtosis.mean() * (n + 1) / (3 * (n - 1))) * 3
    return float(max(by_skew, by_tails * math.sqrt(columns / kurtosis_variance)))
