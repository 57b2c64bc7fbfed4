"""The root of a full covariance matrix, and how many of its directions are more than rounding."""

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._inputs.covariance import (
    correlation_of,
    indefinite,
    inverse_or_zero,
    rank_tolerance,
)
from gaussadvice._inputs.rounding import printed_units
from gaussadvice._model.whitening import CholeskyWhitening, SingularWhitening, Whitening, varies

_PRINTED = 1e-5
"""How far below zero writing a singular matrix to a few decimals can push an eigenvalue."""
_STORED = 1e-4
"""No way of storing a singular correlation matrix raises an eigenvalue above this."""
_GAP = 100
"""Eigenvalues within printing error count as zero only if the others are this many times larger."""
_SMALLEST_PROBED, _PROBES, _PROBE_MARGIN = 1000, 8, 10
_SMALLEST_FOR_LAPACK = 200
"""Below this dimension the core's kernel is faster, as it has less to set up."""


def cholesky(matrix: Array) -> tuple[Array, Array] | None:
    """The lower factor and its inverse, or None unless the matrix is positive definite."""
    if len(matrix) < _SMALLEST_FOR_LAPACK:
        return _core.cholesky(matrix)
    from scipy.linalg import lapack

    # LAPACK's upper triangle is the lower one of a C array, so nothing is transposed.
    upper, failed = lapack.dpotrf(matrix.T, lower=False, clean=True)
    return None if failed else (upper.T, invert_lower(upper.T))


def invert_lower(lower: Array) -> Array:
    from scipy.linalg import lapack

    return lapack.dtrtri(lower.T, lower=False)[0].T


def whitening_of(covariance: Array, mean: Array, rounding: float) -> Whitening:
    """Takes a symmetric matrix, and refuses one that is indefinite."""
    deviations = np.sqrt(covariance.diagonal())
    constant = ~varies(deviations, mean)
    factors = None if constant.any() else cholesky(covariance)
    bound = _inverse_bound(factors[1], deviations) if factors else np.inf
    if factors and bound * max(_STORED, rank_tolerance(len(mean), rounding)) < 1:
        return CholeskyWhitening(*factors)
    correlation = correlation_of(covariance)
    deviations[constant] = correlation[constant] = correlation[:, constant] = 0
    tolerance = _rounding_tolerance(correlation, rounding)
    printing = _printing_tolerance(covariance, deviations)
    if factors and bound * max(tolerance, printing) < 1:
        return CholeskyWhitening(*factors)
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -max(100 * rank_tolerance(len(mean), rounding), printing, _PRINTED):
        raise indefinite(values[0])
    if not ((printing < values) & (values < _GAP * printing)).any():
        tolerance = max(tolerance, printing)
    if factors and values[0] > tolerance:
        return CholeskyWhitening(*factors)
    return SingularWhitening(values, vectors, deviations, max(tolerance, -2 * values[0]))


def _inverse_bound(inverse_root: Array, deviations: Array) -> float:
    """At least the reciprocal of the correlation's least eigenvalue.

    The trace of its inverse is. For a large one, the root of the trace of the inverse's square is
    closer, and a few fixed normal vectors estimate that to well within the margin.
    """
    d = len(deviations)
    trace = float(np.einsum("ij,ij->j", inverse_root, inverse_root) @ deviations**2)
    if d < _SMALLEST_PROBED or trace * _STORED < 1:
        return trace
    probes = _core.normals((0, 0, 0, 0), _PROBES * d).reshape(_PROBES, d) * deviations
    images = probes @ inverse_root.T @ inverse_root * deviations
    return _PROBE_MARGIN * float(np.sqrt(np.square(images).sum() / _PROBES))


def _rounding_tolerance(correlation: Array, rounding: float) -> float:
    """Arithmetic errs in every entry alike, but a short type by a fraction of each entry."""
    longest_row = float(np.linalg.norm(correlation, axis=1).max())
    return rank_tolerance(len(correlation), min(rounding, 1e-12)) + 1.6 * rounding * longest_row


def _printing_tolerance(covariance: Array, deviations: Array) -> float:
    units = printed_units(covariance)
    if units is None:
        return 0.0
    inverse = inverse_or_zero(deviations)
    return min(float(np.linalg.norm(units * inverse * inverse[:, None], axis=1).max()), _STORED)
