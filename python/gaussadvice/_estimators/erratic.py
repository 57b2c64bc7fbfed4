"""Columns whose variance differs grossly between folds, from one wild cell or a flat stretch.

The mix has one scale for all its columns, so such a column would inflate every other. It has no
say in the weights, and afterwards gets whatever variance the mix leaves unexplained.
"""

from dataclasses import dataclass

import numpy as np

from gaussadvice._base.laws import chi_square_lower_quantile, chi_square_quantile
from gaussadvice._base.types import Array

_FALSE_ALARM = 1e-3
_LEAST_RATIO = 2.5
_MOST_COLUMNS, _MOST_SHARE = 2, 0.2
"""If more are erratic than both of these, it is the nature of the data, and the mix must cope."""
_WILD_RATIO = 15
"""Even then, a column that is not sparse is erratic if it passes this."""
_TRUST_IN_ADVICE = 10
"""As rare values go unseen, advice may raise an erratic variance this many times."""


@dataclass(frozen=True, slots=True)
class Split:
    """One fold, in units where all the rows have variance 1."""

    training: Array
    degrees: float
    held: Array
    """The held-out rows' second moments about the training mean."""
    count: float
    share: float


def gross_ratios(held: Array, training: Array, counts: Array, degrees: Array) -> Array:
    """Of each fold and column, the variance over that in training if far above 1; else 0."""
    gross = held > _LEAST_RATIO * training
    if gross.any():
        tail = _FALSE_ALARM / held.size
        for k in np.flatnonzero(gross.any(axis=1)):
            high = chi_square_quantile(counts[k], tail) / counts[k]
            low = chi_square_lower_quantile(degrees[k], tail) / degrees[k]
            gross[k] &= held[k] * np.sqrt(low) > high * training[k]
    return gross * held / np.maximum(training, 1e-30 * held + 1e-300)


def erratic_parts(ratios: Array, is_sparse: Array) -> tuple[Array, Array]:
    """The folds that a wild row spoils in most columns, and the columns erratic in other folds."""
    d, gross = ratios.shape[1], ratios > 0
    spoilt = 2 * gross.sum(axis=1) > max(d, 2 * _MOST_COLUMNS)
    if 2 * spoilt.sum() > len(gross):
        spoilt[:] = False
    columns = gross[~spoilt].any(axis=0)
    if columns.sum() > max(_MOST_COLUMNS, _MOST_SHARE * d):
        columns = (ratios[~spoilt] > _WILD_RATIO).any(axis=0) & ~is_sparse
    if columns.all():
        columns[:] = False
    return spoilt, columns


def repaired(
    erratic: Array, splits: list[Split], mixes: list[Array], prior: Array | None
) -> list[Array]:
    """The folds' mixes and then the whole's, with the erratic columns' variances put right."""
    ceiling = 1 if prior is None else prior.diagonal().clip(1, _TRUST_IN_ADVICE)
    gains = np.where(erratic, np.sqrt(ceiling / mixes[-1].diagonal()).clip(max=1), 1)
    mixes = [mixed * np.outer(gains, gains) for mixed in mixes]
    extra = _unexplained(erratic, splits, mixes[:-1])
    extra[np.diag_indices_from(extra)] *= 1 + 1 / splits[0].degrees  # It may rest on one row.
    for mixed in mixes:
        mixed[np.ix_(erratic, erratic)] += extra
    return mixes


def _unexplained(erratic: Array, splits: list[Split], mixes: list[Array]) -> Array:
    """The covariance of the erratic columns, given the others, that the folds' mixes missed."""
    excess = np.zeros((erratic.sum(),) * 2)
    for split, mixed in zip(splits, mixes, strict=True):
        precision = np.linalg.solve(mixed, np.eye(len(mixed))[:, erratic])
        expected = np.linalg.inv(precision[erratic])
        residuals = precision @ expected
        excess += split.share * (residuals.T @ split.held @ residuals - expected)
    values, axes = np.linalg.eigh(excess)
    root = axes * np.sqrt(values.clip(0))
    return root @ root.T
