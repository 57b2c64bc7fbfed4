"""Runs the tolerant testers on every block and level at once, from one set of rounds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gaussadvice._base.options import number
from gaussadvice._base.types import Array
from gaussadvice._model.moments import Moments
from gaussadvice._sampling.stream import Stream
from gaussadvice.testers.designs import CovarianceQuestion, MeanQuestion, design
from gaussadvice.testers.majority import Vote
from gaussadvice.testers.partitions import Partition


def doubling_levels(alpha: float, zeta: float) -> list[tuple[float, float]]:
    """(l, 2 l) for l = alpha, 2 alpha, ..., until 2 l reaches zeta."""
    number("alpha", alpha, 1e-100, 1e100), number("zeta", zeta, 1e-100, 1e100)
    return [
        (alpha * 2**i, alpha * 2 ** (i + 1))
        for i in range(max(1, math.ceil(math.log2(zeta / alpha))))
    ]


@dataclass(frozen=True)
class Search:
    """With probability 1 - delta, every block's test is right at every (near, far) level."""

    question: type[MeanQuestion] | type[CovarianceQuestion]
    partition: Partition
    levels: list[tuple[float, float]]
    delta: float
    constants: str

    @cached_property
    def vote(self) -> Vote:
        sizes = np.unique(self.partition.sizes)[::-1].tolist()
        questions = tuple(self.question(size, *level) for level in self.levels for size in sizes)
        return design(
            questions, self.delta / len(self.partition) / len(self.levels), self.constants
        )

    def statistics(self, whitened: Moments) -> Array:
        native = self.partition._native
        if self.question is MeanQuestion:
            return native.mean_statistics(whitened.n, whitened._mean)
        return native.covariance_statistics(whitened.n - 1, whitened._full_scatter, None)

    def run(self, stream: Stream[Moments], statistics: Callable[[Moments], Array]) -> Array:
        """For each block, `far` of the first level that accepts it; infinity if none does."""
        vote, printed = self.vote, self.constants == "printed"
        sizes, size_of_block = np.unique(self.partition.sizes, return_inverse=True)
        thresholds = np.array(
            [
                [
                    self.question(size, *level).threshold(vote.batch, printed)
                    for size in sizes.tolist()
                ]
                for level in self.levels
            ]
        )[:, size_of_block]
        accepts = np.zeros(thresholds.shape, int)
        for _ in range(vote.rounds):
            accepts += statistics(stream.take(vote.batch)) <= thresholds
        fars = np.array([far for _, far in self.levels])[:, None]
        return np.asarray(np.where(2 * accepts > vote.rounds, fars, np.inf).min(axis=0))

    def l1_bound(self, distances: Array) -> float:
        """By Cauchy-Schwarz: a block of size B has B cells in a vector, and B^2 in a matrix."""
        sizes = self.partition.sizes
        return float(distances @ (np.sqrt(sizes) if self.question is MeanQuestion else sizes))
