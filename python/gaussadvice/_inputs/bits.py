"""Binary rows: dense, bit-packed or sparse."""

from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._inputs.arrays import is_sparse, refuse_entry
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._inputs.rows import Table


def require_bits(table: Table) -> Array:
    """A small table as dense bools."""
    values = table.dense()
    if values.dtype.kind == "b":
        return values
    if (bad := (values != 0) & (values != 1)).any():
        refuse_entry(values, bad, "rows", "is not 0 or 1", table.labels, table.first_row)
    return values.astype(bool)


def count_ones(table: Table) -> Array:
    """The ones in each column, without a dense copy."""
    values: Any = table.values
    if isinstance(values, PackedBits):
        counts = _core.count_packed(values.bytes).reshape(-1, 8)
        return (counts[:, ::-1] if values.bitorder == "little" else counts).ravel()[
            : table.dimension
        ]
    if is_sparse(values):
        if not values.has_canonical_format:
            values = values.copy()
            values.sum_duplicates()
        counted = _core.count_sparse(values.indices, _unsigned(values.data), table.dimension)
    else:
        counted = _core.count_ones(_unsigned(values)) if values.flags.aligned else None
    if counted is not None:
        return counted
    return np.sum([require_bits(chunk).sum(axis=0) for chunk in table.chunks()], axis=0)


def _unsigned(values: Array) -> Array:
    """Whether an integer is 0 or 1 does not depend on its signedness, so one kernel serves both."""
    plain = values.dtype.kind in "bi" and values.dtype.isnative
    return values.view(f"u{values.itemsize}") if plain else values
