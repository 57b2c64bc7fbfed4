"""Partitioning schemes (Definition 1.8)."""

import math
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Array, Seed


class Partition:
    """Blocks of coordinates, which may overlap. Iterating gives each as an array of indices."""

    def __init__(self, dimension: int, blocks: Iterable[Iterable[int]]) -> None:
        listed = [[whole_number("a coordinate", i, 0) for i in block] for block in blocks]
        self._native = _core.Partition(whole_number("dimension", dimension), listed)

    @classmethod
    def _of(cls, native: _core.Partition) -> "Partition":
        partition = cls.__new__(cls)
        partition._native = native
        return partition

    @classmethod
    def contiguous(cls, dimension: int, block_size: int) -> "Partition":
        """Algorithm 4's: every coordinate once."""
        return cls._of(_core.contiguous_partition(*_checked(dimension, block_size, 1)))

    @classmethod
    def pair_cover(cls, dimension: int, block_size: int) -> "Partition":
        """Every pair of coordinates, in few blocks: groups of half the size, joined two by two."""
        d, k = _checked(dimension, block_size, 2)
        check_size("this partition", k * (d / max(k // 2, 1)) ** 2 / 2)
        return cls._of(_core.pair_cover(d, k))

    @classmethod
    def random(cls, dimension: int, block_size: int, rng: Seed = None) -> "Partition":
        """Lemma 1.9's uniform subsets, redrawn in the rare case that they miss a pair."""
        d, k = _checked(dimension, block_size, 2)
        count = math.ceil(10 * d * (d - 1) * math.log(d) / (k * (k - 1))) if d > 1 else 1
        check_size("this partition", 2 * count * k)
        generator = np.random.default_rng(rng)
        while True:
            partition = cls._of(_core.random_partition(d, k, count, random_key(generator)))
            if partition.coverage(2)[0] > 0:
                return partition

    @property
    def dimension(self) -> int:
        return self._native.dimension

    @cached_property
    def sizes(self) -> Array:
        return np.diff(self._native.offsets)

    def coverage(self, order: int) -> tuple[int, int]:
        """The least and the most blocks that hold a cell; order 1 is a vector, 2 a matrix."""
        return self._native.coverage(whole_number("order", order))

    def verify(self, q: int, d: int, k: int, a: int, b: int) -> bool:
        """Whether this is a (q, d, k, a, b)-partitioning."""
        least, most = self.coverage(q)
        return bool(
            d == self.dimension and self.sizes.max(initial=0) <= k and a <= least and most <= b
        )

    def __len__(self) -> int:
        return len(self.sizes)

    def __iter__(self) -> Iterator[Array]:
        return iter(np.split(self._native.members, self._native.offsets[1:])[:-1])

    def __reduce__(self) -> tuple[Any, ...]:
        return Partition, (self.dimension, [block.tolist() for block in self])

    def __repr__(self) -> str:
        return f"Partition(d={self.dimension}, {len(self)} blocks)"


def _checked(dimension: int, block_size: int, least: int) -> tuple[int, int]:
    d = whole_number("dimension", dimension)
    return d, min(whole_number("block_size", block_size, min(least, d)), d)
