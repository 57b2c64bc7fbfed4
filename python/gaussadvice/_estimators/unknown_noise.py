"""Shrinking a mean column by column, when the rows' noise is not the advice's covariance."""

from typing import NamedTuple

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Block
from gaussadvice._estimators.residuals import shrunk_variances
from gaussadvice._model.gaussian import Gaussian

_FEWEST_DIRECTIONS = 4
"""Shrinkage gains nothing on noise that fills so few directions (Bock)."""


class Pull(NamedTuple):
    shift: Array
    """To take from the sample mean."""
    weight: float
    changed: int


def pull_toward_advice(offset: Array, counts: Array | int, rows: Array, advice: Gaussian) -> Pull:
    """`offset` is the sample mean less the advice's, from `counts` cells, and `rows` are some."""
    n, ones = len(rows), np.ones(len(rows))
    scores, _, deviations = Block(rows, ones, ones, ones, bool(np.isnan(rows).any())).standardised()
    live, shift = advice.varies & (np.asarray(counts) > 0), np.zeros(len(offset))
    variances, shown = advice.spread.variances[live], deviations[live] > 0
    if not live.any():
        return Pull(shift, 0.0, 0)
    if shown.any():
        ratios = deviations[live][shown] ** 2 * n / (n - 1) / variances[shown]
        shrunk = shrunk_variances(ratios, n - 1, [])
        variances[shown] *= shrunk * ratios.mean() / shrunk.mean()
    errors = np.sqrt(variances / np.broadcast_to(counts, len(offset))[live])
    z = offset[live] / errors
    estimate, found = _core.shrink(z)
    safe = max(1 - _FEWEST_DIRECTIONS / _directions_filled(scores[:, live]), 0)
    shift[live] = safe * (z - estimate) * errors
    return Pull(shift, safe * max(1 - found.freedom / len(z), 0), int(found.changed))


def _directions_filled(scores: Array) -> float:
    """tr(R)² / tr(R²) for the true correlation R, with Srivastava's unbiased denominator."""
    degrees, d = len(scores) - 1, scores.shape[1]
    trace, trace_of_square = _core.scatter_traces(np.ascontiguousarray(scores))
    if degrees < 2 or not trace:
        return max(d, 1)
    excess = (trace_of_square - trace**2 / degrees) * degrees**2 / ((degrees - 1) * (degrees + 2))
    return trace**2 / max(excess, trace**2 / d)
