"""Takes values and their labels out of whatever users hold them in."""

import math
import sys
from collections.abc import Mapping, Sequence, Sized, ValuesView
from contextlib import suppress
from typing import Any

import numpy as np

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Data, Labels
from gaussadvice._inputs.cells import NUMERIC_KINDS, Cells, is_sparse, joined
from gaussadvice._inputs.frames import frame_cells
from gaussadvice._inputs.labels import alignment, either

_UNLABELLED = frozenset({list, tuple, np.ndarray})
"""Exactly these types: a subclass may carry names or a mask."""
_SCALARS = (float, int, str, bytes, np.number, np.bool_, type(None))


def cells_of(data: Data, what: str) -> Cells:
    """The values of an array, a frame, a record, or a list of rows or chunks of any of these."""
    if isinstance(data, np.ndarray | np.void):
        return _array_cells(data, what)
    if isinstance(data, _SCALARS):
        return Cells(np.asarray(data))
    if isinstance(data, tuple) and hasattr(data, "_fields"):
        # pandas' itertuples() puts the row's name first.
        first = int(type(data).__name__ == "Pandas" and data._fields[:1] == ("Index",))
        return _named_cells(data._fields[first:], data[first:], what)
    if isinstance(data, Sequence | ValuesView) and not isinstance(data, memoryview):
        return _list_cells(list(data), what)
    if is_sparse(data):
        # Iterating over a sparse array gives vectors, which are read as any others are.
        return Cells(data.toarray() if data.ndim == 1 else data.tocsr())
    if isinstance(data, Mapping):
        return _named_cells(tuple(data), list(data.values()), what)
    if is_dask_array(data):
        return Cells(_computed(data, what))
    if _is_instance(data, "xarray", "DataArray"):
        labels = data.indexes.get(data.dims[-1]) if data.ndim else None
        row_labels = data.indexes.get(data.dims[0]) if data.ndim == 2 else None
        return Cells(cells_of(data.data, what).values, labels, row_labels)
    if (cells := frame_cells(data, what)) is not None:
        values = cells.values
        column = values[:, 0] if values.shape[1:] == (1,) else values
        return _list_cells(list(column), what) if _holds_rows(column) else cells
    try:
        array = np.asanyarray(data)
    except ValueError as error:
        raise TypeError(f"{what}: a {type(data).__name__} does not convert to an array") from error
    return _array_cells(array, what)


def is_dask_array(data: Data) -> bool:
    """Whether it is a Dask array."""
    return _is_instance(data, "dask.array", "Array")


def _is_instance(data: Data, module: str, name: str) -> bool:
    """Nothing can have the type of a library that nobody has imported."""
    return isinstance(data, getattr(sys.modules.get(module), name, ()))


def _array_cells(array: Any, what: str) -> Cells:
    if names := array.dtype.names:
        return _named_cells(names, [array[name] for name in names], what)
    if _holds_rows(array):
        return _list_cells(list(array), what)
    if np.ma.is_masked(array):
        return Cells(array)
    return Cells(np.asarray(array))


def _holds_rows(values: Any) -> bool:
    """Whether it is a vector of objects that are rows, as a column of embeddings is."""
    if values.dtype.kind != "O" or values.ndim != 1 or not len(values):
        return False
    return isinstance(values[0], list | tuple | dict) or getattr(values[0], "ndim", 0) > 0


def _named_cells(names: tuple[Any, ...], entries: Sequence[Data], what: str) -> Cells:
    """A record, if the entries are numbers; a table, if they are columns."""
    shapes = [_shape_of(entry) for entry in entries]
    for name, shape in zip(names, shapes, strict=True):
        if shape != shapes[0] or len(shape) > 1:
            raise ValueError(
                f"{what}: named entries must all be numbers, or all be columns of one length, "
                f"but {names[0]!r} has shape {shapes[0]} and {name!r} has shape {shape}"
            )
    values, row_labels, _ = _list_cells(list(entries), what)
    if values.shape[0] != len(names):
        raise ValueError(f"{what}: each of the named entries must be a number or one column")
    return Cells(values.T, names, row_labels)


def _shape_of(entry: Data) -> tuple[int, ...]:
    if isinstance(entry, _SCALARS):
        return ()
    return tuple(getattr(entry, "shape", (len(entry),) if isinstance(entry, Sized) else ()))


def _list_cells(items: list[Data], what: str) -> Cells:
    kinds = set(map(type, items))
    if all(issubclass(kind, _SCALARS) for kind in kinds):
        return Cells(_scalars(items))
    if kinds <= _UNLABELLED:
        with suppress(ValueError):  # Uneven items are looked at one by one, below.
            values = np.asarray(items)
            if values.ndim <= 2 and values.dtype.kind in NUMERIC_KINDS:
                return Cells(values)
    parts = [cells_of(item, what) for item in items]
    if all(part.values.ndim == 0 for part in parts):
        return Cells(joined([part.values.reshape(1, 1) for part in parts], axis=0)[:, 0])
    return _stacked(parts, what)


def _scalars(items: list[Data]) -> Any:
    values = np.asarray(items)
    # NumPy turns every number to text if one entry is.
    return values if values.dtype.kind in NUMERIC_KINDS else np.array(items, dtype=object)


def _stacked(parts: list[Cells], what: str) -> Cells:
    """Rows and chunks as one table, in the order of the first labels among them."""
    labels: Labels = None
    blocks: list[Any] = []
    for at, (values, found, _) in enumerate(parts):
        if values.ndim > 2:
            raise ValueError(f"{what}: item {at} has shape {values.shape}, and is no row or chunk")
        block = values if values.ndim == 2 else values.reshape(1, -1)
        labels = either(labels, found)
        order = alignment(found, labels, f"{what}, item {at}")
        blocks.append(block if order is None else block[:, order])
        if block.shape[1] != blocks[0].shape[1]:
            raise ValueError(
                f"{what}: the rows differ in length: item 0 has {blocks[0].shape[1]} columns, "
                f"but item {at} has {block.shape[1]}"
            )
    return Cells(joined(blocks, axis=0), labels)


def _computed(array: Data, what: str) -> Any:
    """Dask's own assembly of chunks knows only some of the types that they can have."""
    import dask

    if not math.isnan(array.size):
        check_size(f"a copy of {what} in memory", array.nbytes / 8)
    if array.ndim != 2:
        return cells_of(array.compute(), what).values
    (grid,) = dask.compute(array.to_delayed().tolist())
    return joined([side_by_side(blocks, what) for blocks in grid], axis=0)


def side_by_side(blocks: Sequence[Data], what: str) -> Any:
    """Blocks of the same rows, as one."""
    return joined([cells_of(block, what).values for block in blocks], axis=1)
