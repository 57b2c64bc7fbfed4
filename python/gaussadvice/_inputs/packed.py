"""Binary rows stored eight columns to a byte."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from gaussadvice._base.options import one_of, whole_number
from gaussadvice._base.types import Array

BITS_IN_A_BYTE = 8


class PackedBits:
    """Marks an array of bytes as binary rows, eight columns to a byte.

    It can be given wherever rows can. Counting reads the bytes as they are, with no unpacked copy.

    Parameters
    ----------
    data : array of uint8, shape (n, ceil(dimension / 8))
        As ``numpy.packbits(rows, axis=1)`` gives. Spare bits in a row's last byte are ignored.
    dimension : int
        The number of columns.
    bitorder : {"big", "little"}
        Whether a byte's first column is its most significant bit, as NumPy has it by default, or
        its least, as stim and Arrow have it.

    Attributes
    ----------
    bytes : ndarray
        The data, which are not copied.
    shape : tuple of int
        The numbers of rows and of columns.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> data = np.array([[0b001], [0b011]], np.uint8)
    >>> ga.Counts.from_rows(ga.PackedBits(data, 3, bitorder="little")).ones
    array([2, 1, 0])
    """

    ndim = 2

    def __init__(
        self, data: ArrayLike, dimension: int, bitorder: Literal["big", "little"] = "big"
    ) -> None:
        if np.ma.is_masked(data):
            raise ValueError("packed bits cannot be masked; drop the rows that are")
        self.bytes: Array = np.asarray(data)
        dimension = whole_number("dimension", dimension)
        width = math.ceil(dimension / BITS_IN_A_BYTE)
        if self.bytes.dtype != np.uint8 or self.bytes.shape[1:] != (width,):
            raise ValueError(
                f"{dimension} packed columns need uint8 of shape (n, {width}), "
                f"not {self.bytes.dtype} of shape {self.bytes.shape}"
            )
        one_of("bitorder", bitorder, ("big", "little"))
        self.shape, self.bitorder = (len(self.bytes), dimension), bitorder

    def __getitem__(self, rows: slice) -> PackedBits:
        return PackedBits(self.bytes[rows], self.shape[1], self.bitorder)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.unpackbits(self.bytes, axis=1, count=self.shape[1], bitorder=self.bitorder)
