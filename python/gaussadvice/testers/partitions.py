"""Partitioning schemes (Definition 1.8)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Array, Seed

_OVERSAMPLING = 10
"""Lemma 1.9's random blocks cover the average pair this many times log(d)."""
_MOST_COORDINATES = 2**31 - 1
"""The core numbers them with 32 bits."""


class Partition:
    """Blocks of coordinates, which may overlap. Iterating gives each as an array of indices.

    The paper bounds the advice's error on each block separately, and adds up the bounds.

    Parameters
    ----------
    dimension : int
        The number of coordinates.
    blocks : iterable of iterables of int
        Each block's coordinates, counted from 0.

    Examples
    --------
    >>> from gaussadvice.testers import Partition
    >>> scheme = Partition(5, [(0, 1, 2), (0, 3, 4), (1, 3, 4), (2, 3, 4)])
    >>> len(scheme), scheme.coverage(2), scheme.verify(q=2, d=5, k=3, a=1, b=3)
    (4, (1, 3), True)
    >>> [block.tolist() for block in Partition.contiguous(5, 2)]
    [[0, 1], [2, 3], [4]]
    >>> len(Partition.pair_cover(100, 10)), len(Partition.random(100, 10, rng=0))
    (190, 5066)
    """

    def __init__(self, dimension: int, blocks: Iterable[Iterable[int]]) -> None:
        d = _checked_dimension(dimension)
        offsets, members = [0], list[int]()
        for block in blocks:
            members.extend(whole_number("a coordinate", i, 0) for i in block)
            offsets.append(len(members))
        if max(members, default=0) >= d:
            raise ValueError("each block must hold some coordinates, all from 0 to dimension - 1")
        self.native = _core.Partition(d, np.array(offsets), np.array(members, np.int32))

    @classmethod
    def _of(cls, native: _core.Partition) -> Partition:
        partition = cls.__new__(cls)
        partition.native = native
        return partition

    @classmethod
    def contiguous(cls, dimension: int, block_size: int) -> Partition:
        """Cover every coordinate once, with runs of neighbours, as Algorithm 4 does.

        Parameters
        ----------
        dimension : int
            The number of coordinates.
        block_size : int
            The length of each run but the last.

        Returns
        -------
        Partition
        """
        d, k = _checked_sizes(dimension, block_size, least=1)
        return cls._of(_core.contiguous_partition(d, k))

    @classmethod
    def pair_cover(cls, dimension: int, block_size: int) -> Partition:
        """Cover every pair of coordinates with few blocks, each joining two half-sized groups.

        Parameters
        ----------
        dimension : int
            The number of coordinates.
        block_size : int
            The most coordinates in a block; at least 2.

        Returns
        -------
        Partition
        """
        d, k = _checked_sizes(dimension, block_size, least=2)
        groups = math.ceil(d / max(k // 2, 1))
        _check_members(d * (groups - 1))
        return cls._of(_core.pair_cover(d, k))

    @classmethod
    def random(cls, dimension: int, block_size: int, rng: Seed = None) -> Partition:
        """Cover every pair of coordinates with Lemma 1.9's uniform subsets.

        There are about 10 log(d) (d / k)^2 of them, for blocks of size k, and each coordinate in
        each takes 4 bytes. They are redrawn in the rare case that they miss a pair.

        Parameters
        ----------
        dimension : int
            The number of coordinates, d.
        block_size : int
            The size of every block, k; at least 2.
        rng : int or numpy.random.Generator, optional
            The source of randomness.

        Returns
        -------
        Partition
        """
        d, k = _checked_sizes(dimension, block_size, least=2)
        count = 1
        if d > 1:
            count = math.ceil(_OVERSAMPLING * d * (d - 1) * math.log(d) / (k * (k - 1)))
        _check_members(count * k)
        generator = np.random.default_rng(rng)
        while True:
            partition = cls._of(_core.random_partition(d, k, count, random_key(generator)))
            least, _ = partition.coverage(2)
            if least > 0:
                return partition

    @property
    def dimension(self) -> int:
        """The number of coordinates."""
        return self.native.dimension

    @cached_property
    def sizes(self) -> Array:
        """The number of coordinates in each block."""
        sizes = np.diff(self.native.offsets)
        sizes.flags.writeable = False
        return sizes

    def coverage(self, order: int) -> tuple[int, int]:
        """Count the blocks that hold each cell of a vector, a matrix or a higher tensor.

        Parameters
        ----------
        order : int
            The number of indices of a cell: 1 for a vector, and 2 for a matrix.

        Returns
        -------
        least, most : int
            The extremes of that count over all the cells.
        """
        return self.native.coverage(min(whole_number("order", order), self.dimension))

    def verify(self, q: int, d: int, k: int, a: int, b: int) -> bool:
        """Check that this is a (q, d, k, a, b)-partitioning, in the sense of Definition 1.8.

        Parameters
        ----------
        q : int
            The order of the cells, as in `coverage`.
        d : int
            The dimension.
        k : int
            The most coordinates that a block may have.
        a, b : int
            The least and the most blocks that may hold a cell.

        Returns
        -------
        bool
        """
        least, most = self.coverage(q)
        largest_block = int(self.sizes.max(initial=0))
        return bool(d == self.dimension and largest_block <= k and a <= least and most <= b)

    def __len__(self) -> int:
        return len(self.native.offsets) - 1

    def __iter__(self) -> Iterator[Array]:
        members = self.native.members
        for begin, end in itertools.pairwise(self.native.offsets):
            yield members[begin:end].astype(np.intp)

    def __getstate__(self) -> tuple[int, Array, Array]:
        return self.dimension, self.native.offsets, self.native.members

    def __setstate__(self, state: tuple[int, Array, Array]) -> None:
        self.native = _core.Partition(*state)

    def __repr__(self) -> str:
        return f"Partition(d={self.dimension}, {len(self)} blocks)"


def _check_members(count: int) -> None:
    """A member takes half of an entry. The rest is for the blocks' offsets and statistics."""
    check_size("this partition", 2 * count)


def _checked_dimension(dimension: int) -> int:
    _check_members(whole_number("dimension", dimension))
    return whole_number("dimension", dimension, most=_MOST_COORDINATES)


def _checked_sizes(dimension: int, block_size: int, least: int) -> tuple[int, int]:
    d = _checked_dimension(dimension)
    k = whole_number("block_size", block_size, min(least, d))
    return d, min(k, d)
