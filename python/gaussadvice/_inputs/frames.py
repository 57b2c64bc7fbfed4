"""Frames and series of any library, which narwhals recognises and reads.

narwhals is imported only when something that is not an array or a list comes in.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.cells import NUMERIC_KINDS, Cells, joined
from gaussadvice._inputs.labels import unique

if TYPE_CHECKING:
    import narwhals.stable.v2 as nw

_NEVER_FRAMES = (np.ndarray, np.generic, list, tuple, dict, float, int)


def is_pandas(data: Data) -> bool:
    """Whether it is a pandas DataFrame or Series."""
    if isinstance(data, _NEVER_FRAMES):
        return False
    from narwhals.dependencies import get_pandas

    pandas = get_pandas()
    return pandas is not None and isinstance(data, pandas.DataFrame | pandas.Series)


def labels_of(data: Data, what: str) -> Labels:
    """The columns of a frame or the index of a Series, without reading any value."""
    if is_pandas(data):
        return unique(data.axes[-1], what)
    frame = _wrapped(data, what)
    return tuple(frame.collect_schema()) if hasattr(frame, "collect_schema") else None


def frame_cells(data: Data, what: str) -> Cells | None:
    """The cells of a frame or a series; None for anything else. A lazy frame is computed."""
    if is_pandas(data):
        return _pandas_cells(data, what)
    if (frame := _wrapped(data, what)) is None:
        return None
    import narwhals.stable.v2 as nw

    if isinstance(frame, nw.LazyFrame):
        return frame_cells(frame.collect().to_native(), what)
    if isinstance(frame, nw.Series):
        return Cells(_column_values(frame, what))
    names = tuple(frame.columns)
    if all(map(_converts_exactly, set(frame.schema.dtypes()))):
        return Cells(frame.to_numpy() if names else np.empty((0, 0)), names)
    columns = [_column_values(column, what) for column in frame.iter_columns()]
    if len(columns) == 1 and columns[0].ndim == 2:  # Each cell holds a whole row.
        return Cells(columns[0])
    for name, column in zip(names, columns, strict=True):
        if column.ndim > 1:
            _refuse_column(name, frame.schema[name], what)
    return Cells(joined([column[:, None] for column in columns], axis=1), names)


def _wrapped(data: Data, what: str) -> Any:
    if isinstance(data, _NEVER_FRAMES):
        return None
    import narwhals.stable.v2 as nw
    from narwhals.dependencies import get_pyarrow

    arrow = get_pyarrow()
    if arrow is not None and isinstance(data, arrow.RecordBatch | arrow.Table):
        unique(tuple(data.column_names), what)
        data = arrow.table(data)
    elif arrow is not None and isinstance(data, arrow.Array):
        data = arrow.chunked_array([data])
    frame = nw.from_native(data, pass_through=True, allow_series=True)
    return frame if isinstance(frame, nw.DataFrame | nw.LazyFrame | nw.Series) else None


def _converts_exactly(dtype: nw.dtypes.DType) -> bool:
    """Whether NumPy has the same type."""
    import narwhals.stable.v2 as nw

    if dtype in (nw.Decimal, nw.Int128, nw.UInt128):
        return False
    return dtype.is_numeric() or dtype == nw.Boolean


def _column_values(column: nw.Series[Any], what: str) -> Array:
    import narwhals.stable.v2 as nw

    if column.dtype.is_temporal():
        _refuse_column(column.name, column.dtype, what)
    if column.dtype == nw.Struct:  # As records, which keep their fields' names.
        return np.array(column.to_list(), dtype=object)
    if column.dtype.is_numeric() and not _converts_exactly(column.dtype):
        column = column.cast(nw.Float64)
    return column.to_numpy()


def _pandas_cells(data: Data, what: str) -> Cells:
    """narwhals hides pandas' index and its labels that are not text, so pandas is asked itself."""
    if data.ndim == 1:
        return Cells(_pandas_values(data, {data.dtype}), data.index)
    dtypes = data.dtypes.tolist()
    distinct = set(dtypes)
    if any(dtype.kind in "mM" for dtype in distinct):
        at = next(i for i, dtype in enumerate(dtypes) if dtype.kind in "mM")
        _refuse_column(data.columns[at], dtypes[at], what)
    index = data.index
    is_a_count = type(index).__name__ == "RangeIndex" and (index.start, index.step) == (0, 1)
    return Cells(_pandas_values(data, distinct), data.columns, None if is_a_count else index)


def _pandas_values(data: Data, dtypes: set[Any]) -> Any:
    is_plain = len(dtypes) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes)
    if is_plain or not dtypes or any(dtype.kind not in NUMERIC_KINDS for dtype in dtypes):
        return data.to_numpy()
    # Left to itself, pandas would make objects of nullable numbers, and of bools among numbers.
    is_short = all(dtype.kind == "f" and getattr(dtype, "itemsize", 8) <= 4 for dtype in dtypes)
    return data.to_numpy(dtype=np.float32 if is_short else float, na_value=np.nan)


def _refuse_column(name: object, dtype: object, what: str) -> NoReturn:
    raise ValueError(
        f"{what}: column {name!r} has type {dtype}, and is not real numbers; "
        "drop it, or convert it to numbers in a unit of your choice"
    )
