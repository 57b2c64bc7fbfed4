"""A user's estimator does not say how good it is, so the schedule has to guess."""

import math
from dataclasses import replace

import numpy as np

from gaussadvice._fits.fit import Fit
from gaussadvice._learners.problem import Statistics
from gaussadvice._learners.targets import AnyTarget
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian

_SIGNIFICANT = 3
"""A misfit counts from this many deviations."""
_FURTHEST = 1e100
"""Keeps squares finite."""


def with_estimated_risk(
    fit: Fit[Distribution],
    target: AnyTarget,
    pool: Statistics,
    previous: tuple[int, Distribution] | None,
) -> Fit[Distribution]:
    """Its variance shows in how far it moved since the last fit, and its bias in its misfit."""
    if previous is None:
        return replace(fit, risk=math.inf)
    origin = (
        fit.candidate.location
        if isinstance(fit.candidate, Gaussian)
        else np.zeros(target.dimension)
    )
    metric = target.metric(fit.candidate, origin, pool.n, 1)
    others = [target.point(other, origin) for other in (previous[1], target.empirical(pool))]
    offsets = metric.whiten(np.array(others) - target.point(fit.candidate, origin))
    moved, misfit = np.square(offsets.clip(-_FURTHEST, _FURTHEST)).sum(axis=1)
    variance = moved * pool.n * previous[0] / max(pool.n - previous[0], 1)
    excess = pool.n * misfit - metric.features
    bias = excess if excess > _SIGNIFICANT * math.sqrt(2 * metric.features) else 0
    return replace(fit, risk=float(variance + bias))
