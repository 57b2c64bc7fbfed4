"""Runs the tolerant testers on every block and level at once, from one set of rounds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaussadvice._base.limits import check_size
from gaussadvice._base.options import number
from gaussadvice._base.types import Array
from gaussadvice._model.moments import Moments
from gaussadvice._sampling.stream import Stream
from gaussadvice.testers.designs import (
    LEAST_LEVEL,
    MOST_LEVEL,
    CovarianceQuestion,
    MeanQuestion,
    Question,
    design,
)
from gaussadvice.testers.majority import Vote
from gaussadvice.testers.partitions import Partition

_ENTRIES_FOR_A_BLOCK = 6
"""What a search holds for each block, besides two bytes for each of its levels."""
_MATRICES_HELD = 8
"""The d by d arrays that a covariance's test holds at once, the checks of its rows included."""


def check_matrices(what: str, dimension: int, count: int = _MATRICES_HELD) -> None:
    """Refuses work on a covariance whose arrays would together pass the limit on memory."""
    check_size(f"{what} in dimension {dimension:,}", count * dimension**2)


def doubling_levels(alpha: float, zeta: float) -> list[tuple[float, float]]:
    """(l, 2 l) for l = alpha, 2 alpha, ..., until 2 l reaches zeta."""
    number("alpha", alpha, LEAST_LEVEL, MOST_LEVEL)
    number("zeta", zeta, LEAST_LEVEL, MOST_LEVEL)
    count = max(1, math.ceil(math.log2(zeta / alpha)))
    return [(alpha * 2**i, alpha * 2 ** (i + 1)) for i in range(count)]


@dataclass(frozen=True)
class Search:
    """With probability 1 - delta, every block's test is right at every (near, far) level."""

    question: type[Question]
    partition: Partition
    levels: list[tuple[float, float]]
    delta: float
    constants: str

    def __post_init__(self) -> None:
        blocks, levels = len(self.partition), len(self.levels)
        entries = blocks * (_ENTRIES_FOR_A_BLOCK + levels / 4)
        check_size(f"testing {blocks:,} blocks at {levels} levels", entries)

    @cached_property
    def _distinct_sizes(self) -> list[int]:
        """The largest first."""
        return np.unique(self.partition.sizes)[::-1].tolist()

    @cached_property
    def vote(self) -> Vote:
        questions = tuple(
            self.question(size, *level) for level in self.levels for size in self._distinct_sizes
        )
        share = self.delta / len(self.partition) / len(self.levels)
        return design(questions, share, self.constants)

    def statistics(self, whitened: Moments) -> Array:
        """Each block's statistic for one round."""
        native = self.partition.native
        if self.question is CovarianceQuestion:
            return native.covariance_statistics(whitened.n - 1, whitened.full_scatter, None)
        return native.mean_statistics(whitened.n, whitened.location)

    def run(self, stream: Stream[Moments], statistics: Callable[[Moments], Array]) -> Array:
        """For each block, `far` of the first level that accepts it; infinity if none does."""
        tallies = [self._tally(size) for size in self._distinct_sizes]
        for _ in range(self.vote.rounds):
            seen = statistics(stream.take(self.vote.batch))
            for blocks, thresholds, accepts in tallies:
                accepts += seen[blocks] <= thresholds
        distances = np.empty(len(self.partition))
        fars = np.array([far for _, far in self.levels])
        for blocks, _, accepts in tallies:
            is_accepted = accepts > self.vote.rounds // 2
            first_far = fars[is_accepted.argmax(axis=0)]
            distances[blocks] = np.where(is_accepted.any(axis=0), first_far, np.inf)
        return distances

    def _tally(self, size: int) -> tuple[Array, Array, Array]:
        """The blocks of one size, their thresholds (levels by 1) and votes (levels by blocks)."""
        blocks = np.flatnonzero(self.partition.sizes == size)
        printed = self.constants == "printed"
        thresholds = [
            [self.question(size, *level).threshold(self.vote.batch, printed)]
            for level in self.levels
        ]
        accepts = np.zeros((len(self.levels), len(blocks)), np.min_scalar_type(self.vote.rounds))
        return blocks, np.array(thresholds), accepts

    def l1_bound(self, distances: Array) -> float:
        """By Cauchy-Schwarz: a block of size B has B cells in a vector, and B^2 in a matrix."""
        sizes = self.partition.sizes
        root_of_cells = np.sqrt(sizes) if self.question is MeanQuestion else sizes
        return float(distances @ root_of_cells)
