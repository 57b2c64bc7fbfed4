"""Sums over consecutive batches of rows: all that a learner keeps of them."""

from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.arrays import is_sparse
from gaussadvice._inputs.bits import count_ones
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._inputs.rows import LARGEST_VALUE, Table
from gaussadvice._model.counts import Counts
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments


@lru_cache(maxsize=4)
def lower_triangle(dimension: int) -> Array:
    """A mask that picks a matrix's entries in the order of a batch's products."""
    return np.tri(dimension, dtype=bool)


def symmetric_from(products: Array, dimension: int) -> Array:
    matrix = np.empty((dimension, dimension))
    matrix[lower_triangle(dimension)] = matrix.T[lower_triangle(dimension)] = products
    return matrix


def gaussian_point(gaussian: Gaussian, origin: Array) -> Array:
    """What it expects of one row's sums, with products."""
    offset = gaussian.location - origin
    second = gaussian.spread.matrix + np.outer(offset, offset)
    return np.concatenate([offset, second[lower_triangle(len(origin))]])


def width_of(dimension: int, products: bool) -> int:
    """How many sums a batch has."""
    return dimension * (dimension + 3) // 2 if products else dimension


def check_room(dimension: int, capacity: int, products: bool) -> None:
    check_size(f"a summary of {dimension:,} columns", capacity * width_of(dimension, products))


@dataclass(slots=True)
class BatchSums:
    """Row i belongs to batch i // size. When every batch is full, pairs merge and `size` doubles.

    So memory is fixed, and the state depends only on the sequence of rows.
    """

    origin: Array
    """What is taken from each row first, so that a large level costs no precision."""
    sums: Array
    """(capacity, width): a batch's offsets, then perhaps the lower triangle of their products."""
    size: int = 1
    n: int = 0
    resolution: float = EPSILON
    _summed: tuple[int, int, Array] | None = field(default=None, init=False, compare=False)
    """The batches' size, a count of them, and their total, as of the last `total_of_whole`."""

    @classmethod
    def empty(cls, origin: Array, capacity: int, products: bool = False) -> "BatchSums":
        check_room(len(origin), capacity, products)
        return cls(origin, np.zeros((capacity, width_of(len(origin), products))))

    @property
    def whole(self) -> Array:
        """The sums of the batches that are full."""
        return self.sums[: self.n // self.size]

    def add(self, table: Table) -> None:
        """The values must have been checked. Sparse ones must be bits, with an origin of zero."""
        self.resolution = max(self.resolution, table.resolution)
        values = table.values
        if is_sparse(values) and not self.origin.any() and self.sums.shape[1] == table.dimension:
            self._add_sparse_bits(table)
        elif isinstance(values, np.ndarray) and values.dtype.char in "?B":
            self._add_dense(values.view("u1"))
        else:
            for rows in table.floats():
                self._add_dense(rows)

    def add_sums(self, count: int, sums: Array) -> None:
        """Takes the sums of the next `count` rows, which must lie in one batch."""
        self._make_room()
        assert self.n % self.size + count <= self.size
        self.sums[self.n // self.size] += sums
        self.n += count

    def _add_dense(self, rows: Array) -> None:
        while len(rows):
            room = self._make_room()
            _core.add_to_batches(rows[:room], self.origin, self.n, self.size, self.sums)
            self.n += min(room, len(rows))
            rows = rows[room:]

    def _add_sparse_bits(self, table: Table) -> None:
        start = self.n
        while self.n < start + len(table):
            self._make_room()
            done = self.n - start
            part = table.rows(done, done + self.size - self.n % self.size)
            self.add_sums(len(part), count_ones(part))

    def _make_room(self) -> int:
        """Returns how many more rows fit at the present size."""
        if self.n == len(self.sums) * self.size:
            _core.merge_pairs(self.sums)
            self.size *= 2
        return len(self.sums) * self.size - self.n

    def boundary_from(self, n: int) -> int:
        """The first row count from `n` on at which every batch begun is full."""
        size = self.size
        while n > len(self.sums) * size:
            size *= 2
        return -(-n // size) * size

    def total_of_whole(self) -> Array:
        """It goes on from the last call, in the same order, so its bits do not depend on calls."""
        if self._summed is not None and self._summed[0] == self.size:
            _, count, total = self._summed
        else:
            count, total = 0, np.zeros(self.sums.shape[1])
        whole = self.whole
        if count < len(whole):
            total = _core.add_in_order(total, whole[count:])
            self._summed = self.size, len(whole), total
        return total

    def total(self) -> Array:
        total = self.total_of_whole()
        return total + self.sums[self.n // self.size] if self.n % self.size else total

    def run_means(self, edges: list[int], centre: Array) -> Array:
        """The mean row, less `centre`, of each run of batches from one edge to the next."""
        count = self.n // self.size
        if edges == [0, count]:
            return (self.total_of_whole() / (count * self.size) - centre)[None]
        return _core.run_means(self.sums, edges, self.size, centre)

    def moments(self, labels: Labels = None) -> Moments:
        return self._moments_of(self.n, self.total(), labels)

    def counts(self, labels: Labels = None) -> Counts:
        return Counts.unchecked(self.n, self.total().astype(np.int64), labels)

    def folds(self, most: int) -> list[Moments]:
        """The moments of up to `most` consecutive runs of rows, of about equal length."""
        begun = -(-self.n // self.size)
        count = min(most, begun)
        edges = [k * begun // count for k in range(count + 1)]
        lengths = np.diff(np.minimum(np.array(edges) * self.size, self.n)).tolist()
        runs = _core.sum_runs(self.sums, edges)
        return [self._moments_of(n, sums, None) for n, sums in zip(lengths, runs, strict=True)]

    def _moments_of(self, n: int, sums: Array, labels: Labels) -> Moments:
        d = len(self.origin)
        offset, scatter = sums[:d] / n, None
        if len(sums) > d:
            scatter = symmetric_from(sums[d:], d) - n * np.outer(offset, offset)
            np.fill_diagonal(scatter, scatter.diagonal().clip(0))
        return Moments.unchecked(n, self.origin + offset, scatter, labels, self.resolution)


def first_row(table: Table) -> Array:
    return table.rows(0, 1).dense()[0].astype(float)


def require_moderate(table: Table) -> None:
    """Refuses, by position, a value that would spoil a sum."""
    is_float = not isinstance(table.values, np.ndarray) or table.values.dtype.kind == "f"
    if is_float and not all(_core.are_below(rows, LARGEST_VALUE) for rows in table.floats()):
        table.refuse_values()
