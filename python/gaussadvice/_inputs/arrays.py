"""Whatever users hold, as a real NumPy array; anything else is refused by position."""

from decimal import Decimal
from numbers import Real
from typing import Any, NoReturn

import numpy as np

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.labels import alignment, either, is_pandas, labels_of, name_of

_NUMBERS = (Real, Decimal, np.bool_)


def is_sparse(data: Data) -> bool:
    return hasattr(data, "tocsr")


def real_array(data: Data, what: str, labels: Labels = None, first_row: int = 0) -> Array:
    """A bool, integer or float array: a view where possible. NaN and infinity pass."""
    values = data if type(data) is np.ndarray else _convert(data, what, labels, first_row)
    if values.dtype.kind in "fiub":
        return values
    if values.dtype.names and values.ndim == 1:
        raise ValueError(f"{what}: a structured array is not a table; wrap it in a DataFrame")
    if values.dtype.kind == "O" and all(
        issubclass(t, _NUMBERS) for t in set(map(type, values.flat))
    ):
        return values.astype(float)
    if values.ndim == 0 and values.dtype.kind == "O":
        raise TypeError(
            f"{what} must be an array, a frame or nested lists, not {type(data).__name__}"
        )
    if values.dtype.kind == "c" and values.imag.any():
        bad = values.imag != 0
    else:
        # NumPy turns every number in a list to text if one entry is.
        entries = np.array(data, dtype=object) if isinstance(data, list | tuple) else values
        values = entries
        bad = np.reshape([not isinstance(x, _NUMBERS) for x in entries.flat], entries.shape)
    if not bad.any():
        raise ValueError(f"{what}: real numbers are needed, not {values.dtype}")
    refuse_entry(values, bad, what, "is not a real number", labels, first_row)


def fill_missing(data: Data) -> Data:
    """The data with NaN in each cell that is masked, None or pandas' NA."""
    if isinstance(data, list | tuple) and any(map(np.ma.isMaskedArray, data)):
        data = np.ma.stack(data)
    if is_sparse(data) or (is_pandas(data) and all(dtype.kind in "fiub" for dtype in data.dtypes)):
        return data
    try:
        values = np.asanyarray(data.compute() if hasattr(data, "compute") else data)
    except ValueError:
        return data
    if np.ma.is_masked(values):
        values = np.where(values.mask, np.nan, values.data)
    if values.dtype.kind == "O" and values.ndim:
        absent = [x is None or type(x).__name__ == "NAType" for x in values.flat]
        values = np.where(np.reshape(absent, values.shape), np.nan, values)
    return values if values.dtype.kind in "fiubO" and values.ndim else data


def _convert(data: Data, what: str, labels: Labels, first_row: int) -> Array:
    if (
        isinstance(data, list | tuple)
        and data
        and hasattr(data[0], "mask")
        and not is_pandas(data[0])
    ):
        data = np.ma.stack(data)
    if is_pandas(data):
        dtypes = set(data.dtypes) if data.ndim == 2 else {data.dtype}
        plain = len(dtypes) == 1 and all(isinstance(dtype, np.dtype) for dtype in dtypes)
        if not plain and all(dtype.kind in "fiub" for dtype in dtypes):
            data = data.to_numpy(dtype=float, na_value=np.nan)
        else:
            data = data.to_numpy()
    elif is_sparse(data):
        check_size(f"a dense copy of {what}", np.prod(data.shape, dtype=float))
        data = data.toarray()
    elif hasattr(data, "mask") and np.ma.is_masked(data):
        refuse_entry(data.data, data.mask, what, "is masked", labels, first_row)
    try:
        return np.asarray(data)
    except ValueError as error:
        raise ValueError(f"{what}: the rows differ in length") from error


def refuse_entry(
    values: Array, bad: Array, what: str, problem: str, labels: Labels = None, first_row: int = 0
) -> NoReturn:
    """Names the first entry at which `bad` holds."""
    at = np.unravel_index(np.argmax(bad), bad.shape)
    value: Any = values[at]
    shown = repr(value.item() if isinstance(value, np.generic) else value)
    if len(at) == 2:
        shown += f" at row {first_row + at[0]}, column {name_of(labels, at[1])!r}"
    elif len(at) == 1:
        shown += f" at entry {name_of(labels, at[0])!r}"
    raise ValueError(f"{what}: the value {shown[-200:]} {problem}")


def require_finite(values: Array, what: str, labels: Labels = None, first_row: int = 0) -> None:
    finite = np.isfinite(values)
    if not finite.all():
        refuse_entry(values, ~finite, what, "is NaN or infinite", labels, first_row)


def as_vector(data: Data, what: str, wanted: Labels = None) -> tuple[Array, Labels]:
    """A finite float64 vector, which may share the caller's memory, in the order of `wanted`."""
    if is_pandas(data) and data.ndim == 2 and data.shape[1] == 1 < len(data):
        data = data.iloc[:, 0]
    labels = labels_of(data, what)
    values = real_array(data, what, labels)
    if values.size == 0 or values.size != max(values.shape, default=1):
        raise ValueError(f"{what} must be a vector, but has shape {values.shape}")
    values = values.reshape(-1).astype(float, copy=False)
    require_finite(values, what, labels)
    order = alignment(labels, wanted, what)
    return values if order is None else values[order], either(wanted, labels)


def frozen(values: Array) -> Array:
    values.setflags(write=False)
    return values
