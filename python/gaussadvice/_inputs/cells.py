"""What a container held, once it is out of the container."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from gaussadvice._base.types import Array, Labels

NUMERIC_KINDS = "fiub"
"""NumPy's codes for floats, integers with and without a sign, and bools."""


class Cells(NamedTuple):
    """Values and labels, of which nothing is checked yet."""

    values: Any
    """A NumPy array, which may be masked or hold objects; or a sparse matrix."""
    labels: Labels = None
    """Those of the last axis: a frame's columns, or a Series' index."""
    row_labels: Labels = None
    """A frame's index, unless it merely counts the rows."""


def is_sparse(data: object) -> bool:
    """Whether it is a sparse matrix. Asking SciPy would mean importing it."""
    return hasattr(type(data), "tocsr")


def joined(parts: Sequence[Any], axis: int) -> Any:
    """Two-dimensional parts as one, which is sparse or masked if any of them is."""
    if len(parts) == 1:
        return parts[0]
    if not all(part.dtype.kind in NUMERIC_KINDS for part in parts):
        # NumPy would turn every number to text if one part is.
        parts = [_dense(part).astype(object) for part in parts]
    if any(map(np.ma.isMaskedArray, parts)):
        return np.ma.concatenate([_dense(part) for part in parts], axis)  # type: ignore[no-untyped-call]
    if any(map(is_sparse, parts)):
        from scipy import sparse

        stack = sparse.hstack if axis else sparse.vstack
        return stack([sparse.csr_array(part) for part in parts], format="csr")
    return np.concatenate(parts, axis)


def _dense(part: Any) -> Array:
    dense: Array = part.toarray() if is_sparse(part) else part
    return dense
