"""What the dense and the wide fit both return."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from gaussadvice._base.types import Array, Labels
from gaussadvice._fits.fit import Correction
from gaussadvice._inputs.labels import name_of
from gaussadvice._model.covariance.base import Covariance
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.validation import Validation

_IMAGINED_ROWS = 10
"""A constant column is taken to vary as the advice says in this many more rows."""
_FEWEST_CELLS = 5.5
_UNLIKE_UNITS = 30
"""Columns are not pooled if the quartiles of their deviations are further apart than this."""


class TooFewValuesError(ValueError):
    """More rows may put it right."""


@dataclass
class Fitted:
    mean: Array
    spread: Covariance
    weights: dict[str, float] = field(default_factory=lambda: {"variances": 1.0})
    gain: float = 0.0
    correction: Correction = field(default_factory=lambda: Correction(weights=()))
    validation: Validation | None = None
    pull: Array | float = 0.0
    """What shrinking toward the advice takes from `mean`, which is the rows'."""


def constant_variances(deviations: Array, live: Array, advice: Gaussian | None, n: Array) -> Array:
    """For columns that were constant in their n rows, since nothing there gives them a scale.

    They take the advice's variance, or else a typical column's.
    """
    if live.all():
        return np.zeros(len(live))
    usual = np.full(len(live), np.median(deviations[live]) ** 2 if live.any() else 1.0)
    if advice is not None:
        usual = np.where(advice.varies, advice.spread.variances, usual)
    return usual * _IMAGINED_ROWS / (n + _IMAGINED_ROWS)


def rarely_seen(observed: Array, count: float) -> Array:
    """Whether each column is mostly missing, and too few of its cells are left to fit."""
    return (observed * count < _FEWEST_CELLS) & (observed < 0.5)


def may_share_a_unit(deviations: Array) -> bool:
    ordered = np.sort(deviations)
    quarter = len(ordered) // 4
    return len(ordered) > 1 and bool(ordered[-1 - quarter] < _UNLIKE_UNITS * ordered[quarter])


def unobserved_means(mean: Array, advices: Sequence[Gaussian], labels: Labels) -> Array:
    """`mean` is NaN in the columns that are missing throughout, where only advice can say."""
    unobserved = np.isnan(mean)
    if not unobserved.any():
        return mean
    if not advices:
        raise TooFewValuesError(
            f"rows: column {name_of(labels, unobserved.argmax())!r} is missing in every row; "
            "drop it, or give advice"
        )
    return np.where(unobserved, advices[0].location, mean)
