"""Distances between Gaussians whose columns are in the same order."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import shift_total_variation
from gaussadvice._base.types import Array
from gaussadvice._model import low_rank_distances
from gaussadvice._model.factorisation import cholesky
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.whitening import CholeskyWhitening

_LEAST_FROM_DETERMINANTS = 1e-6
"""A smaller Bhattacharyya distance would be lost in the rounding of the determinants."""
_LARGEST_SAFE_FALL = -0.999
"""A variance that falls further than this is too small to be found from a difference."""


def share_support(p: Gaussian, q: Gaussian) -> bool:
    if p.rank != q.rank or q.rank == q.dimension:
        return p.rank == q.rank
    if q.is_left_by(p.location - q.location, p.resolution):
        return False
    if not (p.spread.is_dense or q.spread.is_dense):  # Only whole columns are then constant.
        return not q.is_left_by(np.sqrt(p.spread.variances), p.resolution)
    if not q.is_left_by(p.whitening.root.T, p.resolution):
        return True
    # Either matrix may be the one whose rounding tilts the support.
    return p.spread.is_dense and not p.is_left_by(q.whitening.root.T, q.resolution)


def total_variation(p: Gaussian, q: Gaussian) -> float:
    if not share_support(p, q):
        return 1.0
    if p.spread.equals(q.spread):
        return shift_total_variation(q.whitening.squared_norm(p.location - q.location))
    if low_rank_distances.applies_to(p, q):
        pair = low_rank_distances.Pair(p, q)
        axes = pair.canonical_axes()
        return pair.total_variation() if axes is None else _core.gaussian_total_variation(*axes)
    return _core.gaussian_total_variation(*_in_canonical_axes(p, q))


def kl_divergence(p: Gaussian, q: Gaussian) -> float:
    if not share_support(p, q):
        return math.inf
    energy = q.whitening.squared_norm(p.location - q.location)
    if p.spread.equals(q.spread):
        return energy / 2
    if low_rank_distances.applies_to(p, q):
        return energy / 2 + low_rank_distances.covariance_divergence(p, q)
    is_dense = p.spread.is_dense or q.spread.is_dense
    if is_dense and _has_triangular_root(p) and _has_triangular_root(q):
        ratio = q.whitening.whiten(p.whitening.root.T)  # It is triangular too.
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
    if low_rank_distances.applies_to(p, q):
        return low_rank_distances.Pair(p, q).bhattacharyya()
    if p.rank == p.dimension and (p.spread.is_dense or q.spread.is_dense):
        distance = _by_determinants(p, q)
        if distance > _LEAST_FROM_DETERMINANTS:
            return distance
    log_variances, shift = _in_canonical_axes(p, q)
    spreads = np.log1p(2 * np.sinh(log_variances / 4) ** 2) / 2
    return float((spreads + shift**2 / (4 + 4 * np.exp(log_variances))).sum())


def _by_determinants(p: Gaussian, q: Gaussian) -> float:
    """The Bhattacharyya distance; 0 if rounding leaves the sum of the covariances singular."""
    factors = cholesky(p.spread.matrix + q.spread.matrix)
    if factors is None:
        return 0.0
    middle = 2 * float(np.log(factors[0].diagonal()).sum()) - p.dimension * math.log(2)
    outer = p.whitening.log_determinant + q.whitening.log_determinant
    shift = factors[1] @ (p.location - q.location)
    return (2 * middle - outer + float(shift @ shift)) / 4


def _has_triangular_root(p: Gaussian) -> bool:
    if p.spread.is_diagonal:
        return p.rank == p.dimension
    return isinstance(p.whitening, CholeskyWhitening)


def _in_canonical_axes(p: Gaussian, q: Gaussian) -> tuple[Array, Array]:
    """p's log variances and mean, in axes that make q standard and p diagonal."""
    whitening = q.whitening
    shift = whitening.whiten(p.location - q.location)
    if p.spread.is_diagonal and q.spread.is_diagonal:
        return 2 * np.log(whitening.whiten(np.sqrt(p.spread.variances))), shift
    # Decomposing the difference keeps the relative accuracy of tiny changes.
    changes, axes = np.linalg.eigh(whitening.whiten_matrix(p.spread.matrix - q.spread.matrix))
    if changes[0] > _LARGEST_SAFE_FALL:
        return np.log1p(changes), shift @ axes
    _, deviations, axes = np.linalg.svd(whitening.whiten(p.whitening.root.T))
    return 2 * np.log(np.maximum(deviations, 1e-150)), axes @ shift
