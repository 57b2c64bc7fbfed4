"""Choosing some of a distribution's columns."""

from collections.abc import Iterable

import numpy as np

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.arrays import real_values
from gaussadvice._inputs.containers import cells_of
from gaussadvice._inputs.frames import is_pandas
from gaussadvice._inputs.labels import alignment, unique
from gaussadvice._inputs.refusals import require_finite


def positions_of(columns: Data, labels: Labels, dimension: int) -> Array:
    """Takes a slice, a mask, or one or more labels; with no labels, positions."""
    if isinstance(columns, slice):
        positions = np.arange(dimension)[columns]
    else:
        is_one = isinstance(columns, str) or not isinstance(columns, Iterable)
        positions = _look_up([columns] if is_one else list(columns), labels, dimension)
    if not len(positions):
        raise ValueError("columns: at least one is needed")
    if len(np.unique(positions)) < len(positions):
        raise ValueError("columns: one of them is given twice")
    return positions


def labels_at(labels: Labels, positions: Array) -> Labels:
    if isinstance(labels, tuple):
        return tuple(labels[position] for position in positions)
    return None if labels is None else labels[positions]


def read_matrix(data: Data, what: str) -> tuple[Array, Labels]:
    """A finite copy whose rows are the variables, and their labels. A vector is one column."""
    cells = cells_of(data, what)
    labels = cells.labels if cells.values.ndim == 1 else cells.row_labels
    labels = None if type(labels).__name__ == "RangeIndex" else unique(labels, what)
    values = np.array(real_values(cells.values, what), float, order="C")
    require_finite(values, what)
    return values[:, None] if values.ndim == 1 else values, labels


def read_by_variable(data: Data, what: str, labels: Labels, dimension: int) -> tuple[Array, Labels]:
    """A matrix with a row for each variable, in their order; and the labels of its columns."""
    values, found = read_matrix(data, what)
    if (order := alignment(found, labels, what)) is not None:
        values = values[order]
    if values.ndim != 2 or len(values) != dimension or not values.size:
        raise ValueError(f"{what} must have shape ({dimension}, p), but has shape {values.shape}")
    return values, data.columns if is_pandas(data) and data.ndim == 2 else None


def _look_up(wanted: list[Data], labels: Labels, dimension: int) -> Array:
    if len(wanted) == dimension and all(isinstance(x, bool | np.bool_) for x in wanted):
        return np.flatnonzero(wanted)
    if labels is not None:
        position = {label: i for i, label in enumerate(labels)}
        for label in wanted:
            if label not in position:
                raise ValueError(f"columns: there is no label {label!r}")
        return np.array([position[label] for label in wanted], int)
    given = np.array(wanted)
    if given.dtype.kind not in "iu" or ((given < -dimension) | (given >= dimension)).any():
        for at in wanted:
            is_whole = isinstance(at, int | np.integer) and not isinstance(at, bool)
            if not (is_whole and -dimension <= at < dimension):
                raise ValueError(
                    f"columns: {at!r} is not a position among {dimension} unlabelled columns"
                )
    return np.array(wanted, int) % dimension
