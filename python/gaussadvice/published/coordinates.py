"""The two bases in which Algorithm 1 can measure the advice's l1 error."""

import math

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._model.gaussian import Gaussian
from gaussadvice.solvers import constrained_lasso, project_l1
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import check_matrices

_TINY = 1e-300
"""Stands in for an eigenvalue that rounding has made zero or negative."""


class WhitenedCoordinates:
    """The paper's: the noise is standard, so Equation 1 is a projection."""

    l1_weights: Array
    """The most l1 error that each block can have for a unit of its Mahalanobis distance."""
    stretch = 1.0
    """The most that the whole Mahalanobis distance can be, over the norm of the blocks'."""
    sensitivity = 1.0
    """The most Mahalanobis distance that a unit of l1 error can be."""

    def __init__(self, advice: Gaussian, partition: Partition) -> None:
        self._whitening, self._partition = advice.whitening.symmetric, partition
        self.l1_weights = np.sqrt(partition.sizes)

    def statistics(self, n: int, offset: Array) -> Array:
        """Each block's y_n, for n rows whose mean is `offset` from the advice's."""
        return self._partition.native.mean_statistics(n, self._whitening.whiten(offset))

    def project(self, offset: Array, radius: float) -> tuple[Array, bool]:
        """The nearest offset within the l1 radius, and whether the solver converged."""
        nearest = project_l1(self._whitening.whiten(offset), radius)
        return self._whitening.colour(nearest), True


class OriginalCoordinates(WhitenedCoordinates):
    """Each block is whitened by its own covariance, and the fit is a constrained lasso."""

    def __init__(self, advice: Gaussian, partition: Partition) -> None:
        check_matrices("coordinates='original'", advice.dimension)
        if advice.rank < advice.dimension:
            raise ValueError(
                f"coordinates='original' needs a full-rank covariance, not rank {advice.rank}"
            )
        covariance, self._precision = advice.spread.matrix, advice.whitening.precision()
        self.sensitivity = math.sqrt(self._precision.diagonal().max())
        self._blocks = [
            (
                block,
                Gaussian.from_arrays(
                    advice.location[block], covariance[np.ix_(block, block)], None
                ),
            )
            for block in partition
        ]
        self.l1_weights = np.sqrt([np.abs(part.spread.matrix).sum() for _, part in self._blocks])
        # The blocks' squared distances add up to a quadratic form; compare it with the whole one.
        form = np.zeros_like(covariance)
        for block, part in self._blocks:
            seen = part.whitening.whiten(advice.whitening.root[block].T)
            form += seen @ seen.T
        self.stretch = 1 / math.sqrt(max(np.linalg.eigvalsh(form)[0], _TINY))

    def statistics(self, n: int, offset: Array) -> Array:
        return n * np.array(
            [part.whitening.squared_norm(offset[block]) for block, part in self._blocks]
        )

    def project(self, offset: Array, radius: float) -> tuple[Array, bool]:
        solution = constrained_lasso(self._precision, self._precision @ offset, radius)
        return solution.x, solution.converged
