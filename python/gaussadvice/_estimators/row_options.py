"""Options that hold one value for each row."""

import numpy as np

from gaussadvice._base.types import Array, Data
from gaussadvice._inputs.arrays import real_array
from gaussadvice._inputs.frames import is_pandas
from gaussadvice._inputs.refusals import refuse_entry, require_finite


def read_weights(weights: Data, rows: Data, may_be_zero: bool = False) -> Array | None:
    if weights is None:
        return None
    values = _flat(real_array(_in_row_order(weights, rows, "weights"), "weights"), "weights")
    values = values.astype(float)
    require_finite(values, "weights")
    if (values < 0).any():
        refuse_entry(values, values < 0, "weights", "is negative")
    if not (values.any() or may_be_zero):
        raise ValueError("weights: they are all zero, so no row counts")
    return values


def read_groups(groups: Data, rows: Data) -> Array | None:
    """Numbers the groups in order of appearance."""
    if groups is None:
        return None
    labels = _flat(np.asarray(_in_row_order(groups, rows, "groups")), "groups")
    if labels.dtype.kind == "O":
        numbers: dict[object, int] = {}
        blank = [x is None or x != x if type(x).__name__ != "NAType" else True for x in labels]
        codes = np.array([numbers.setdefault(label, len(numbers)) for label in labels])
    else:
        blank = (labels != labels).tolist()
        _, firsts, which = np.unique(labels, return_index=True, return_inverse=True)
        codes = np.argsort(np.argsort(firsts))[which]
    if any(blank):
        raise ValueError(f"groups: row {blank.index(True)} has no label")
    return codes


def require_length(
    name: str, values: Array | None, count: int, fact: str, at_least: bool = False
) -> None:
    if values is not None and (len(values) < count if at_least else len(values) != count):
        raise ValueError(f"{name} has {len(values):,} entries, but {fact.format(count)}")


def _flat(values: Array, name: str) -> Array:
    if not values.size or values.shape not in ((values.size,), (values.size, 1)):
        raise ValueError(f"{name} must have one entry for each row, but has shape {values.shape}")
    return values.reshape(-1)


def _in_row_order(values: Data, rows: Data, name: str) -> Data:
    """A Series is matched to a frame by index, if it has the same rows in another order."""
    if not (is_pandas(values) and is_pandas(rows)) or values.index.equals(rows.index):
        return values
    if values.index.is_unique and rows.index.isin(values.index).all():
        return values.loc[rows.index]
    if type(values.index).__name__ == "RangeIndex":
        return values
    raise ValueError(f"{name}: its index does not match that of the rows; pass {name}.to_numpy()")
