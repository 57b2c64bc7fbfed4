"""Distances between Gaussians whose columns are in the same order."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import shift_total_variation
from gaussadvice._base.types import Array
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.whitening import CholeskyWhitening


def share_support(p: Gaussian, q: Gaussian) -> bool:
    if p.rank != q.rank or q.rank == q.dimension:
        return p.rank == q.rank
    spread = np.sqrt(p._spread) if p._spread.ndim == q._spread.ndim == 1 else p._whitening.root.T
    if q._is_left_by(p._mean - q._mean, p._resolution):
        return False
    # Either matrix may be the one whose rounding tilts the support.
    return not q._is_left_by(spread, p._resolution) or (
        p._spread.ndim == 2 and not p._is_left_by(q._whitening.root.T, q._resolution)
    )


def _in_canonical_axes(p: Gaussian, q: Gaussian) -> tuple[Array, Array]:
    """p's log variances and mean, in axes that make q standard and p diagonal."""
    whitening = q._whitening
    shift = whitening.whiten(p._mean - q._mean)
    if p._spread.ndim == q._spread.ndim == 1:
        return 2 * np.log(whitening.whiten(np.sqrt(p._spread))), shift
    # Decomposing the difference keeps the relative accuracy of tiny changes.
    changes, axes = np.linalg.eigh(whitening.whiten_matrix(p._covariance - q._covariance))
    if changes[0] > -0.999:
        return np.log1p(changes), shift @ axes
    _, deviations, axes = np.linalg.svd(whitening.whiten(p._whitening.root.T))
    return 2 * np.log(np.maximum(deviations, 1e-150)), axes @ shift


def total_variation(p: Gaussian, q: Gaussian) -> float:
    if not share_support(p, q):
        return 1.0
    if p._shares_covariance(q):
        return shift_total_variation(q._whitening.squared_norm(p._mean - q._mean))
    return _core.gaussian_total_variation(*_in_canonical_axes(p, q))


def kl_divergence(p: Gaussian, q: Gaussian) -> float:
    if not share_support(p, q):
        return math.inf
    energy = q._whitening.squared_norm(p._mean - q._mean)
    if p._shares_covariance(q):
        return energy / 2
    if p.rank == p.dimension and CholeskyWhitening in (type(p._whitening), type(q._whitening)):
        # Both roots are triangular, so their ratio is too.
        ratio = q._whitening.whiten(p._whitening.root.T)
        # On a strided view, NumPy 1 picks its logarithm by where in memory the result falls.
        log_variances = 2 * np.log(ratio.diagonal().copy())
        energy += float(np.square(ratio - np.diag(ratio.diagonal())).sum())
    else:
        log_variances = _in_canonical_axes(p, q)[0]
    return (energy + float((np.expm1(log_variances) - log_variances).sum())) / 2


def bhattacharyya(p: Gaussian, q: Gaussian) -> float:
    """Minus the log of the integral of sqrt(p q)."""
    if not share_support(p, q):
        return math.inf
    if p.rank == p.dimension and 2 in (p._spread.ndim, q._spread.ndim):
        middle = Gaussian._of(q._mean, (p._covariance + q._covariance) / 2, None)._whitening
        outer = p._whitening.log_determinant + q._whitening.log_determinant
        distance = (2 * middle.log_determinant - outer) / 4 + middle.squared_norm(
            p._mean - q._mean
        ) / 8
        if distance > 1e-6:  # Below that, the determinants cancel to rounding error.
            return distance
    log_variances, shift = _in_canonical_axes(p, q)
    spreads = np.log1p(2 * np.sinh(log_variances / 4) ** 2) / 2
    return float((spreads + shift**2 / (4 + 4 * np.exp(log_variances))).sum())
