"""Covariances: labels, symmetry, definiteness and rank, all judged free of the columns' units."""

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import as_vector, real_array, refuse_entry, require_finite
from gaussadvice._inputs.labels import alignment, either, is_pandas, labels_of, name_of, unique
from gaussadvice._inputs.rounding import EPSILON, resolution_of


def rank_tolerance(dimension: int, rounding: float) -> float:
    """Eigenvalues of a correlation matrix up to this size are rounding error."""
    return float(2 * rounding * np.sqrt(dimension) + 8 * EPSILON * dimension)


def inverse_or_zero(scale: Array) -> Array:
    return np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)


def correlation_of(covariance: Array) -> Array:
    """A constant column gets a row of zeros."""
    inverse = inverse_or_zero(np.sqrt(covariance.diagonal()))
    return covariance * inverse * inverse[:, None]


def as_covariance(data: Data, dimension: int, labels: Labels) -> tuple[Array, Labels, float]:
    """New variances or a new symmetric matrix, its labels, and the rounding unit it came with."""
    if np.ndim(data) == 2 if hasattr(data, "shape") else _is_nested(data):
        values, labels, rounding = as_symmetric(data, "covariance", dimension, labels)
        variances = values.diagonal()
        values = variances if np.count_nonzero(values) == np.count_nonzero(variances) else values
    else:
        variances, labels = as_vector(data, "covariance", labels)
        values, rounding = (
            np.full(dimension, variances) if np.ndim(data) == 0 else variances,
            EPSILON,
        )
        if len(values) != dimension:
            raise ValueError(
                f"covariance has {len(values)} variances, but the mean has {dimension} entries"
            )
    if variances.min() < 0:
        refuse_entry(variances, variances < 0, "covariance", "is a negative variance", labels)
    if values.ndim == 2 and not variances.all():
        _require_no_covariance_with_a_constant(values, labels)
    return values.copy(), labels, rounding


def as_symmetric(
    data: Data, what: str, dimension: int | None = None, labels: Labels = None
) -> tuple[Array, Labels, float]:
    """A finite symmetric matrix, which may share the caller's memory, in the order of `labels`."""
    found = labels_of(data, what)
    labels, values = either(labels, found), real_array(data, what, found)
    rounding = resolution_of(values.dtype)
    rows = columns = alignment(found, labels, what)
    if values.ndim != 2 or not values.size or values.shape != (dimension or len(values),) * 2:
        size = dimension or "d"
        raise ValueError(f"{what} must have shape ({size}, {size}), but has shape {values.shape}")
    if is_pandas(data) and not data.index.equals(data.columns) and not _is_positional(data):
        rows = alignment(unique(data.index, what), labels, f"{what} index")
    values = values if rows is None else values[rows]
    values = np.ascontiguousarray(values if columns is None else values[:, columns], float)
    if _core.is_finite_and_symmetric(values):
        return values, labels, rounding
    require_finite(values, what, labels)
    scale = np.sqrt(np.abs(values.diagonal()))
    allowed = np.sqrt(rounding) * np.maximum(np.outer(scale, scale), np.abs(values))
    if (bad := np.abs(values - values.T) > allowed).any():
        i, j = np.argwhere(bad)[0]
        raise ValueError(
            f"{what} is not symmetric: entry ({name_of(labels, i)!r}, {name_of(labels, j)!r}) is "
            f"{values[i, j]:g}, but its mirror image is {values[j, i]:g}"
        )
    return (values + values.T) / 2, labels, rounding


def _is_nested(data: Data) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and np.ndim(data[0]) > 0


def indefinite(least: float) -> ValueError:
    return ValueError(
        f"covariance is not positive semidefinite: the least eigenvalue of its correlation matrix "
        f"is {least:.3g}. Coarse rounding or pairwise deletion of missing values does this. "
        "Compute it from complete rows, or clip its eigenvalues at zero"
    )


def _is_positional(frame: Data) -> bool:
    """Whether a frame's rows merely count up from zero, as after `read_csv`."""
    counted = list(range(len(frame)))
    return bool(frame.index.tolist() == counted and set(frame.columns) != set(counted))


def _require_no_covariance_with_a_constant(matrix: Array, labels: Labels) -> None:
    for column in np.flatnonzero(matrix.diagonal() == 0):
        if matrix[column].any():
            raise ValueError(
                f"covariance is not positive semidefinite: column {name_of(labels, column)!r} has "
                "no variance, yet covaries with another"
            )
