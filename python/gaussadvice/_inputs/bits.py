"""Binary rows: dense, bit-packed or sparse."""

from typing import NoReturn

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._inputs.cells import is_sparse
from gaussadvice._inputs.packed import BITS_IN_A_BYTE, PackedBits
from gaussadvice._inputs.refusals import refuse_entry
from gaussadvice._inputs.sparse import sparse_arrays
from gaussadvice._inputs.table import Table


def require_bits(table: Table) -> Array:
    """A small table as dense bools."""
    values = table.dense()
    if values.dtype.kind == "b":
        return values
    ones: Array = values == 1
    if np.count_nonzero(ones) != np.count_nonzero(values != 0):
        bad = ~ones & (values != 0)
        refuse_entry(values, bad, "rows", "is not 0 or 1", table.labels, table.first_row)
    return ones


def count_ones(table: Table) -> Array:
    """The ones in each column, without a dense copy."""
    values = table.values
    if isinstance(values, PackedBits):
        by_byte = _core.count_packed(values.bytes).reshape(-1, BITS_IN_A_BYTE)
        if values.bitorder == "little":
            by_byte = by_byte[:, ::-1]
        return by_byte.ravel()[: table.dimension]
    if is_sparse(values):
        _, columns, stored = sparse_arrays(values)
        counted = _core.count_sparse(columns, stored, table.dimension)
    else:
        counted = _core.count_ones(_unsigned(values)) if values.flags.aligned else None
    if counted is not None:
        return counted
    # A type with no kernel, or a bad value to find.
    total = np.zeros(table.dimension, np.int64)
    for chunk in table.chunks():
        total += require_bits(chunk).sum(axis=0)
    return total


def weigh_ones(table: Table, weights: Array) -> Array:
    """Each row's sum of the weights of its ones."""
    if is_sparse(table.values):
        sums = _core.weigh_sparse_ones(*sparse_arrays(table.values), weights)
        return _refuse_sparse(table) if sums is None else sums
    sums = np.empty(len(table))
    for chunk in table.chunks():
        bits = np.ascontiguousarray(require_bits(chunk)).view(np.uint8)
        first = chunk.first_row - table.first_row
        sums[first : first + len(chunk)] = _core.weigh_ones(bits, weights)
    return sums


def _refuse_sparse(table: Table) -> NoReturn:
    for chunk in table.chunks():
        require_bits(chunk)
    raise ValueError("rows: the sparse matrix is damaged: a column number is out of range")


def _unsigned(values: Array) -> Array:
    """Whether an integer is 0 or 1 does not depend on its signedness, so one kernel serves both."""
    is_plain = values.dtype.kind in "bi" and values.dtype.isnative
    return values.view(f"u{values.itemsize}") if is_plain else values
