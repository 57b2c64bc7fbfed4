"""Covariances: labels, symmetry, definiteness and rank, all judged free of the columns' units."""

import numpy as np

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import real_array, refuse_entry, require_finite
from gaussadvice._inputs.labels import alignment, either, is_pandas, labels_of, name_of, unique

EPSILON = float(np.finfo(float).eps)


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
    found = labels_of(data, "covariance")
    labels = either(labels, found)
    values = real_array(data, "covariance", found)
    rounding = max(float(np.finfo(values.dtype).eps), EPSILON) if values.dtype.kind == "f" else EPSILON
    if values.ndim == 0:
        values = np.full(dimension, values)
    columns = alignment(found, labels, "covariance")
    if values.shape not in ((dimension,), (dimension, dimension)):
        raise ValueError(
            f"covariance must have shape ({dimension},) or ({dimension}, {dimension}) to match "
            f"the mean, but has shape {values.shape}"
        )
    if values.ndim == 2:
        rows = columns
        if is_pandas(data) and not data.index.equals(data.columns) and not _is_positional(data):
            rows = alignment(unique(data.index, "covariance"), labels, "covariance index")
        values = values if rows is None else values[rows]
    values = np.array(values if columns is None else values[..., columns], float, order="C")
    require_finite(values, "covariance", labels)
    variances = values if values.ndim == 1 else values.diagonal()
    if variances.min() < 0:
        refuse_entry(variances, variances < 0, "covariance", "is a negative variance", labels)
    if values.ndim == 2:
        if np.count_nonzero(values) == np.count_nonzero(variances):
            return variances.copy(), labels, rounding
        values = symmetrised(values, "covariance", np.sqrt(variances), rounding, labels)
        _require_no_covariance_with_a_constant(values, labels)
    return values, labels, rounding


def symmetrised(
    matrix: Array, what: str, scale: Array, rounding: float = EPSILON, labels: Labels = None
) -> Array:
    """Averages away asymmetry that is rounding error relative to `scale`; refuses any other."""
    if (matrix == matrix.T).all():
        return matrix
    bad = np.abs(matrix - matrix.T) > np.sqrt(rounding) * np.outer(scale, scale)
    if bad.any():
        i, j = np.argwhere(bad)[0]
        raise ValueError(
            f"{what} is not symmetric: entry ({name_of(labels, i)!r}, {name_of(labels, j)!r}) is "
            f"{matrix[i, j]:g}, but its mirror image is {matrix[j, i]:g}"
        )
    return (matrix + matrix.T) / 2


def indefinite(least: float) -> ValueError:
    return ValueError(
        f"covariance is not positive semidefinite: the least eigenvalue of its correlation matrix "
        f"is {least:.3g}. Pairwise deletion of missing values does this. Compute it from complete "
        "rows, or clip its eigenvalues at zero"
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
