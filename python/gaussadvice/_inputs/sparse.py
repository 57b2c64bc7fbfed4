"""A CSR matrix as the arrays that the core reads."""

from typing import Any, Final, NamedTuple

import numpy as np

from gaussadvice._base.types import Array

_PLAIN: Final = ("C_CONTIGUOUS", "ALIGNED")


class SparseArrays(NamedTuple):
    """Contiguous, with each row's columns in rising order and none twice."""

    starts: Array
    columns: Array
    values: Array
    """Bytes or doubles."""


def sparse_arrays(matrix: Any) -> SparseArrays:
    """The matrix's own arrays where they will do. The matrix is never changed."""
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    stored = matrix.indptr[-1]
    values = matrix.data[:stored]
    is_bytes = values.dtype in (np.bool_, np.uint8)
    values = values.view(np.uint8) if is_bytes else values.astype(float, copy=False)
    position = np.promote_types(matrix.indptr.dtype, matrix.indices.dtype)
    return SparseArrays(
        np.require(matrix.indptr, position, _PLAIN),
        np.require(matrix.indices[:stored], position, _PLAIN),
        np.require(values, None, _PLAIN),
    )
