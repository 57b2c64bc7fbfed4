"""One container of rows as a `Table`: its shape checked, and its columns in the wanted order."""

import os

import numpy as np

from gaussadvice._base.types import Data, Labels
from gaussadvice._inputs.arrays import real_values
from gaussadvice._inputs.cells import NUMERIC_KINDS, Cells, is_sparse
from gaussadvice._inputs.containers import cells_of
from gaussadvice._inputs.labels import alignment, either, require_sound_header, unique
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._inputs.table import Table


def laid_out(
    data: Data,
    dimension: int | None,
    labels: Labels,
    first_row: int,
    *,
    missing: bool = False,
    is_piece: bool = False,
) -> Table:
    """A vector is one row if it is `dimension` long, and otherwise one column.

    With no `dimension`, it is a row if it is a record, or if it is one piece of a stream.
    """
    if type(data) is np.ndarray and data.dtype.kind in NUMERIC_KINDS:  # The usual case, at once.
        shape = data.shape
        if shape == (dimension,):
            return Table(data[None], labels, first_row)
        if len(shape) == 2 and shape[1] > 0 and dimension in (None, shape[1]):
            return Table(data, labels, first_row)
    if isinstance(data, str | os.PathLike):
        raise TypeError(
            f"rows must be numbers, not text or a file's name such as {str(data)[:80]!r}"
        )
    cells = Cells(data) if isinstance(data, PackedBits) else cells_of(data, "rows")
    values, found = _with_two_axes(cells, dimension, is_piece)
    order = alignment(unique(found, "rows"), labels, "rows")
    if labels is None:
        require_sound_header(found, "rows")
    is_compact = is_sparse(values) and values.dtype.kind in NUMERIC_KINDS
    if not (is_compact or isinstance(values, PackedBits)):
        values = real_values(values, "rows", found, first_row, missing=missing)
    if values.ndim != 2 or values.shape[1] == 0 or dimension not in (None, values.shape[1]):
        raise ValueError(_wrong_shape(cells.values.shape, dimension))
    if order is not None:
        values = values[:, order]
    return Table(values, _labels_for_results(labels, found, order), first_row)


def _with_two_axes(cells: Cells, dimension: int | None, is_piece: bool) -> tuple[Data, Labels]:
    values, labels, _ = cells
    if values.ndim == 0 and (dimension == 1 or is_piece):
        return real_values(values, "rows").reshape(1, 1), None
    if values.ndim != 1:
        return values, labels
    if isinstance(labels, tuple) or (is_piece and dimension is None):
        return values[None], labels
    if dimension in (None, 1):  # A Series' index then names rows.
        return values[:, None], None
    return values[None], labels


def _wrong_shape(shape: tuple[int, ...], dimension: int | None) -> str:
    message = (
        f"rows must have shape (n, {dimension or 'd'}), one sample a row, but have shape {shape}"
    )
    if len(shape) == 3:
        return message + "; if these are chunks, pass iter(chunks)"
    if len(shape) == 2 and shape[0] == dimension:
        return message + "; if each column is a sample, transpose them"
    return message


def _labels_for_results(wanted: Labels, found: Labels, order: Data) -> Labels:
    """Those of pandas win over plain names, so that results come back as pandas too."""
    if isinstance(wanted, tuple) and found is not None and not isinstance(found, tuple):
        return found if order is None else found[order]
    return either(wanted, found)


def is_empty(piece: Data) -> bool:
    """An empty list, or the array made from one, has no width to check."""
    if type(piece) is np.ndarray:
        return piece.shape == (0,)
    return (isinstance(piece, list | tuple) and not piece) or getattr(piece, "shape", 0) == (0,)


def width_of_row(piece: Data) -> int | None:
    """The length of a piece that is one row; None for a chunk of rows."""
    if isinstance(piece, list | tuple):
        is_row = bool(piece) and cells_of(piece[0], "rows").values.ndim == 0
        return len(piece) if is_row else None
    shape = getattr(piece, "shape", None)
    if shape is None:
        return 1 if isinstance(piece, float | int) else None
    has_fields = getattr(getattr(piece, "dtype", None), "names", None)
    if len(shape) > 1 or has_fields:
        return None
    return (shape[0] or None) if shape else 1
