"""Whatever users hold, as a real NumPy array; anything else is refused by position."""

import math
import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.cells import NUMERIC_KINDS, Cells, is_sparse
from gaussadvice._inputs.containers import cells_of
from gaussadvice._inputs.labels import ROW_NAME_COLUMNS, alignment, either, unique
from gaussadvice._inputs.refusals import refuse_entry, require_finite, spells_a_number

__all__ = [
    "as_vector",
    "frozen",
    "is_sparse",
    "real_array",
    "real_values",
    "refuse_entry",
    "require_finite",
    "vector_of",
]


def real_array(data: Data, what: str, labels: Labels = None, first_row: int = 0) -> Array:
    """A bool, integer or float array: a view where possible. NaN and infinity pass."""
    if type(data) is np.ndarray and data.dtype.kind in NUMERIC_KINDS:
        return data
    cells = cells_of(data, what)
    return real_values(cells.values, what, either(labels, cells.labels), first_row)


def real_values(
    values: Any, what: str, labels: Labels = None, first_row: int = 0, *, missing: bool = False
) -> Array:
    """`real_array`, for the values of `Cells`.

    None and pandas' NA become NaN. So does a masked cell with `missing`; otherwise it is refused.
    """
    if is_sparse(values):
        check_size(f"a dense copy of {what}", math.prod(values.shape))
        values = values.toarray()
    if values.dtype.kind in "mM":
        raise ValueError(f"{what}: real numbers are needed, not dates or times ({values.dtype})")
    if isinstance(values, np.ma.MaskedArray):
        mask = np.ma.getmaskarray(values)
        if mask.any() and not missing:
            refuse_entry(values.data, mask, what, "is masked", labels, first_row)
        is_numeric = values.dtype.kind in NUMERIC_KINDS
        values = np.where(mask, np.nan, values.data if is_numeric else values.astype(object))
    if values.dtype.kind == "O":
        values = _from_objects(values, what)
    if values.dtype.kind not in NUMERIC_KINDS:
        _refuse_what_is_not_real(values, what, labels, first_row)
    return np.asarray(values)


def _from_objects(objects: Array, what: str) -> Array:
    """Floats, if every object is a number or stands for a missing one."""
    kinds, absent = set(map(type, objects.flat)), _absent_kinds()
    if objects.ndim == 0 and not all(map(_is_number, kinds)):
        kind = kinds.pop()
        hint = (
            "; if it gives rows or chunks, wrap it in iter()" if issubclass(kind, Iterable) else ""
        )
        raise TypeError(
            f"{what} must be an array, a frame or nested lists, not {kind.__name__}{hint}"
        )
    if kinds & absent:
        is_absent = np.array([type(entry) in absent for entry in objects.flat])
        objects = np.where(is_absent.reshape(objects.shape), np.nan, objects)
    if not all(map(_is_number, kinds - absent)):
        return objects
    try:
        return objects.astype(float)
    except OverflowError as error:
        raise ValueError(f"{what}: a value is too large for double precision") from error


def _absent_kinds() -> set[type]:
    not_available = getattr(sys.modules.get("pandas"), "NA", None)
    return {type(None), type(not_available), type(np.ma.masked)}


def _is_number(kind: type) -> bool:
    """NumPy's durations count themselves as integers."""
    return issubclass(kind, Real | Decimal | np.bool_) and not issubclass(kind, np.timedelta64)


def _refuse_what_is_not_real(values: Array, what: str, labels: Labels, first_row: int) -> NoReturn:
    if values.dtype.kind == "c":
        bad = values.imag != 0
    else:
        bad = np.array([not _is_number(type(entry)) for entry in values.flat], bool)
        # One word turns a file's whole column to text. That word is to blame, not the first cell.
        words = bad & ~np.array([spells_a_number(entry) for entry in values.flat], bool)
        bad = (words if words.any() else bad).reshape(values.shape)
    if not bad.any():
        raise ValueError(f"{what}: real numbers are needed, not {values.dtype}")
    refuse_entry(values, bad, what, "is not a real number", labels, first_row)


def as_vector(data: Data, what: str, wanted: Labels = None) -> tuple[Array, Labels]:
    """A finite float64 vector, which may share the caller's memory, in the order of `wanted`."""
    return vector_of(cells_of(data, what), what, wanted)


def vector_of(cells: Cells, what: str, wanted: Labels = None) -> tuple[Array, Labels]:
    """`as_vector`, for cells that are out of their container."""
    values, labels = cells.values, cells.labels
    if values.ndim == 2 and labels is not None:
        values, labels = _vector_in_frame(cells)
    values = real_values(values, what, unique(labels, what))
    if values.size == 0 or values.size != max(values.shape, default=1):
        raise ValueError(f"{what} must be a vector, but has shape {values.shape}")
    values = values.reshape(-1).astype(float, copy=False)
    require_finite(values, what, labels)
    order = alignment(labels, wanted, what)
    return values if order is None else values[order], either(wanted, labels)


def _vector_in_frame(cells: Cells) -> tuple[Any, Labels]:
    """A frame holds a vector as one row, as one column, or as a column beside one of names."""
    values, labels, row_labels = cells
    count, width = values.shape
    if width == 1:  # The column's name says what the numbers are, and not which.
        return values[:, 0], row_labels if count > 1 else None
    if width == 2 and count > 1 and not is_sparse(values):
        names = tuple(values[:, 0].tolist())
        are_words = all(isinstance(name, str) for name in names)
        if are_words or labels[0] in ROW_NAME_COLUMNS:
            return values[:, 1], names
    if count == 1 and labels[0] in ROW_NAME_COLUMNS:
        return values[:, 1:], labels[1:]
    return values, labels


def frozen(values: Array) -> Array:
    """The array, which can no longer be written to."""
    values.setflags(write=False)
    return values
