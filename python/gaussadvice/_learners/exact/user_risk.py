"""A user's estimator does not say how good it is, so the schedule has to guess."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from gaussadvice._fits.fit import Fit
from gaussadvice._learners.targets import Target

_SIGNIFICANT = 3
"""A misfit counts from this many deviations."""


def with_estimated_risk(
    fit: Fit[Any], target: Target, pool: Any, previous: tuple[int, Any] | None
) -> Fit[Any]:
    """Its variance shows in how far it moved since the last fit, and its bias in its misfit."""
    if previous is None:
        return replace(fit, risk=math.inf)
    origin = getattr(fit.candidate, "_mean", np.zeros(target.dimension))
    metric = target.metric(fit.candidate, origin, pool.n, 1)
    others = [target.point(other, origin) for other in (previous[1], target.empirical(pool))]
    offsets = metric.whiten(np.array(others) - target.point(fit.candidate, origin))
    moved, misfit = np.square(offsets.clip(-1e100, 1e100)).sum(axis=1)
    variance = moved * pool.n * previous[0] / max(pool.n - previous[0], 1)
    excess = pool.n * misfit - metric.features
    bias = excess if excess > _SIGNIFICANT * math.sqrt(2 * metric.features) else 0
    return replace(fit, risk=float(variance + bias))
