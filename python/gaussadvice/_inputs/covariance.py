"""Covariances: labels, symmetry, definiteness and rank, all judged free of the columns' units."""

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import real_values, vector_of
from gaussadvice._inputs.cells import Cells, is_sparse
from gaussadvice._inputs.containers import cells_of
from gaussadvice._inputs.labels import (
    ROW_NAME_COLUMNS,
    alignment,
    are_the_same,
    as_list,
    either,
    name_of,
    require_sound_header,
    unique,
)
from gaussadvice._inputs.refusals import refuse_entry, require_finite, spells_a_number
from gaussadvice._inputs.rounding import EPSILON, resolution_of

_MOST_ASYMMETRY = 5e-4
"""On the scale of correlations. Printing a matrix, or inverting a poor one, gives less."""


def rank_tolerance(dimension: int, rounding: float) -> float:
    """Eigenvalues of a correlation matrix up to this size are rounding error."""
    return float(2 * rounding * np.sqrt(dimension) + 8 * EPSILON * dimension)


def inverse_or_zero(scale: Array) -> Array:
    """The reciprocals, with 0 for that of 0."""
    return np.divide(1, scale, out=np.zeros_like(scale), where=scale > 0)


def correlation_of(covariance: Array) -> Array:
    """A constant column gets a row of zeros."""
    inverse = inverse_or_zero(np.sqrt(covariance.diagonal()))
    return covariance * inverse * inverse[:, None]


def as_covariance(data: Data, dimension: int, labels: Labels) -> tuple[Array, Labels, float]:
    """New variances or a new symmetric matrix, its labels, and the rounding unit it came with."""
    cells = cells_of(data, "covariance")
    if _is_a_matrix(cells, dimension):
        values, labels, rounding = _symmetric(cells, "covariance", dimension, labels)
        variances = values.diagonal()
        may_be_diagonal = not values[0, 1:].any()  # One row settles most cases.
        if may_be_diagonal and np.count_nonzero(values) == np.count_nonzero(variances):
            values = variances
    else:
        variances, labels = vector_of(cells, "covariance", labels)
        values = np.full(dimension, variances) if cells.values.ndim == 0 else variances
        rounding = EPSILON
        if len(values) != dimension:
            raise ValueError(
                f"covariance has {len(values)} variances, but the mean has {dimension} entries"
            )
    if variances.min() < 0:
        refuse_entry(variances, variances < 0, "covariance", "is a negative variance", labels)
    if values.ndim == 2 and not variances.all():
        _require_no_covariance_with_a_constant(values, labels)
    return values.copy(), labels, rounding


def _is_a_matrix(cells: Cells, dimension: int) -> bool:
    """A frame can also hold variances: as a row, as a column, or as one beside their names."""
    shape = cells.values.shape
    if cells.labels is None or shape == (dimension, dimension) or dimension == 1:
        return len(shape) == 2
    return len(shape) == 2 and shape not in [(1, dimension), (dimension, 1), (dimension, 2)]


def as_symmetric(
    data: Data, what: str, dimension: int | None = None, labels: Labels = None
) -> tuple[Array, Labels, float]:
    """A finite symmetric matrix, its labels, and the rounding unit it came with.

    It may share the caller's memory, and is in the order of `labels`. One triangle may be blank.
    """
    return _symmetric(cells_of(data, what), what, dimension, labels)


def _symmetric(
    cells: Cells, what: str, dimension: int | None, labels: Labels
) -> tuple[Array, Labels, float]:
    values, found, row_labels = _with_row_names_apart(cells)
    require_sound_header(found, what)
    order = alignment(unique(found, what), labels, what)
    row_order = None
    if row_labels is not None and not _merely_count(row_labels, found):
        row_order = alignment(row_labels, found, f"{what}, comparing its rows with its columns")
    values = real_values(values, what, found, missing=True)
    rounding = resolution_of(values.dtype)
    if values.ndim != 2 or not values.size or values.shape != (dimension or len(values),) * 2:
        size = dimension or "d"
        raise ValueError(f"{what} must have shape ({size}, {size}), but has shape {values.shape}")
    if row_order is not None:
        values = values[row_order]
    values = np.ascontiguousarray(values, float)
    if not _core.is_finite_and_symmetric(values):
        values = _symmetrised(_with_blanks_mirrored(values), what, found, rounding)
    if order is not None:
        values = values[np.ix_(order, order)]
    return values, either(labels, found), rounding


def _with_row_names_apart(cells: Cells) -> Cells:
    """A frame without an index, such as Polars makes, has the rows' names as its first column."""
    values, labels, _ = cells
    if labels is None or values.ndim != 2 or values.shape[1] < 2 or is_sparse(values):
        return cells
    names = tuple(values[:, 0].tolist())
    if labels[0] in ROW_NAME_COLUMNS or are_the_same(names, labels[1:]) or _are_words(names):
        return Cells(values[:, 1:], labels[1:], names)
    return cells


def _are_words(names: tuple[object, ...]) -> bool:
    """One word among numbers turns them all to text, and they are not names for that."""
    is_text = all(isinstance(name, str) for name in names)
    return bool(names) and is_text and not any(map(spells_a_number, names))


def _merely_count(row_labels: Labels, labels: Labels) -> bool:
    """Whether the rows are numbered from zero, and the columns are not."""
    if labels is None:
        return True
    is_a_count = as_list(row_labels) == list(range(len(row_labels)))
    return is_a_count and not are_the_same(row_labels, labels)


def _with_blanks_mirrored(matrix: Array) -> Array:
    """Fills the blanks of a matrix that was given as one triangle, in any order of its columns."""
    blank = np.isnan(matrix)
    is_a_triangle = np.count_nonzero(blank != blank.T) == matrix.size - len(matrix)
    return np.where(blank, matrix.T, matrix) if is_a_triangle else matrix


def _symmetrised(matrix: Array, what: str, labels: Labels, rounding: float) -> Array:
    require_finite(matrix, what, labels)
    scale = np.sqrt(np.abs(matrix.diagonal()))
    sizes = np.maximum(np.outer(scale, scale), np.abs(matrix))
    bad = np.abs(matrix - matrix.T) > max(_MOST_ASYMMETRY, np.sqrt(rounding)) * sizes
    if not bad.any():
        return matrix / 2 + matrix.T / 2
    i, j = np.argwhere(bad)[0]
    message = (
        f"{what} is not symmetric: entry ({name_of(labels, i)!r}, {name_of(labels, j)!r}) is "
        f"{matrix[i, j]}, but its mirror image is {matrix[j, i]}"
    )
    if not (np.triu(matrix, 1).any() and np.tril(matrix, -1).any()):
        message += "; if this is one triangle, leave the other blank (NaN) and not zero"
    raise ValueError(message)


def indefinite(least: float) -> ValueError:
    """The error for a covariance whose correlation matrix has this least eigenvalue."""
    return ValueError(
        f"covariance is not positive semidefinite: the least eigenvalue of its correlation matrix "
        f"is {least:.3g}. Coarse rounding or pairwise deletion of missing values does this. "
        "Compute it from complete rows, or clip its eigenvalues at zero"
    )


def _require_no_covariance_with_a_constant(matrix: Array, labels: Labels) -> None:
    for column in np.flatnonzero(matrix.diagonal() == 0):
        if matrix[column].any():
            raise ValueError(
                f"covariance is not positive semidefinite: column {name_of(labels, column)!r} has "
                "no variance, yet covaries with another"
            )
