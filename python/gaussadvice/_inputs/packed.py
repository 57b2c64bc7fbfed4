"""Binary rows stored eight columns to a byte."""

from typing import Any, Literal

import numpy as np

from gaussadvice._base.options import one_of, whole_number
from gaussadvice._base.types import Array


class PackedBits:
    """Marks the result of `numpy.packbits(rows, axis=1)` as rows of `dimension` bits."""

    ndim = 2

    def __init__(
        self, data: Any, dimension: int, bitorder: Literal["big", "little"] = "big"
    ) -> None:
        self.bytes: Array = np.asarray(data)
        width = -(-whole_number("dimension", dimension) // 8)
        if self.bytes.dtype != np.uint8 or self.bytes.shape[1:] != (width,):
            raise ValueError(
                f"{dimension} packed columns need uint8 of shape (n, {width}), "
                f"not {self.bytes.dtype} of shape {self.bytes.shape}"
            )
        one_of("bitorder", bitorder, ("big", "little"))
        self.shape, self.bitorder = (len(self.bytes), int(dimension)), bitorder

    def __getitem__(self, rows: slice) -> "PackedBits":
        return PackedBits(self.bytes[rows], self.shape[1], self.bitorder)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.unpackbits(self.bytes, axis=1, count=self.shape[1], bitorder=self.bitorder)
