"""The three things that can be learnt. Both procedures see them through `Target`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import numpy as np

from gaussadvice._base.limits import BYTES_PER_ENTRY, check_square, has_room_for
from gaussadvice._base.types import Advice, Array, Data, Labels
from gaussadvice._checks.gaussian import GaussianChecks
from gaussadvice._checks.product import ProductChecks
from gaussadvice._estimators.dense import entries_held
from gaussadvice._estimators.folds import FOLDS
from gaussadvice._estimators.gaussian import estimate_from_folds
from gaussadvice._fits.fit import Correction, Fit
from gaussadvice._fits.gaussian import GaussianFitter
from gaussadvice._fits.mean import MeanFitter
from gaussadvice._fits.product import ProductFitter
from gaussadvice._inputs.arrays import as_vector
from gaussadvice._inputs.bits import count_ones
from gaussadvice._inputs.rows import LARGEST_VALUE, Table
from gaussadvice._learners.problem import Kind, Statistics
from gaussadvice._model.batch_sums import (
    BatchSums,
    first_row,
    gaussian_point,
    require_moderate,
    symmetric_from,
    width_of,
)
from gaussadvice._model.counts import Counts
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import BinaryProduct, as_product
from gaussadvice._model.support import rank_shortfall, support_mismatch
from gaussadvice._noise.capacity import batch_capacity
from gaussadvice._noise.metrics import RARE_COUNT, BitMetric, GaussianMetric, MeanMetric, Metric
from gaussadvice._noise.support import stray_noise
from gaussadvice._sampling.simulate import Simulation

D = TypeVar("D", Gaussian, BinaryProduct)
S = TypeVar("S", bound=Statistics)

UserFit: TypeAlias = Callable[[Data, Data], Advice | Array]
"""fit(statistics, advice) gives a distribution, or for a mean or bits a vector."""

_ESTIMATE_BYTES = 2**29
"""A last estimate is the stack of `estimate_gaussian` only if that fits in so much."""
_AVERAGING_ERROR = 1e-14
"""The relative rounding error of a covariance that was averaged as a point."""


class Target(Generic[D, S]):
    """A family of distributions D, whose rows are summarised by S.

    A *point* is a distribution's expected sums for one row, laid out as `BatchSums` has them.
    """

    products: ClassVar[bool] = False

    def __init__(self, advices: Sequence[D], dimension: int, user_fit: UserFit | None) -> None:
        self.advices: Sequence[D] = advices
        self.advice: D | None = advices[0] if advices else None
        self.dimension, self.user_fit = dimension, user_fit
        self._fit: Callable[[S, float], Fit[D]] | None = None

    @property
    def can_fit(self) -> bool:
        return bool(self.advices or self.user_fit)

    @property
    def capacity(self) -> int:
        """How many batches to keep, to measure the noise."""
        return batch_capacity(width_of(self.dimension, self.products), isinstance(self, MeanTarget))

    @property
    def rank(self) -> int:
        """The dimension in which the advice expects the rows to vary."""
        return self.dimension

    def fit(self, pool: S, noise: float = 1) -> Fit[D]:
        """`noise` is the variance of the statistics over the ideal model's."""
        if self.user_fit is None:
            self._fit = self._fit or self._fitter()
            return self._fit(pool, noise)
        advice = list(self.advices) if len(self.advices) > 1 else self.advice
        candidate = self._from_user(self.user_fit(pool, advice), pool.labels)
        if candidate.dimension != self.dimension:
            raise ValueError(f"fit= gave {candidate.dimension} columns, not {self.dimension}")
        if self.advice is not None and self._is_same(candidate, self.advice):
            return Fit(self.advice, 0, Correction.none(len(self.advices)))
        return Fit(candidate, np.inf, Correction(("what fit= found",), weights=()))

    def best_estimate(self, pool: S, batches: BatchSums | None, noise: float) -> Fit[D] | None:
        """For when no useful bound can be given. None means the empirical estimate."""
        return self.fit(pool, noise) if self.advices and not self.obstacle(pool) else None

    def _is_same(self, first: D, second: D) -> bool:
        if first is second:
            return True
        origin = np.zeros(self.dimension)
        return np.array_equal(self.point(first, origin), self.point(second, origin))

    def obstacle(self, pool: S) -> str | None:
        """Why no correction of the advice could be right, such as a different support."""
        return None

    def fault(self, batches: BatchSums) -> str | None:
        """Why no estimate at all can have a bound."""
        return None

    def is_flat(self, pool: S) -> bool:
        """Whether something has not varied that a rare event or a slow chain may yet move."""
        return False

    def leaves_support(self, pool: S, answer: D) -> bool:
        """Tests say nothing of the directions that a singular answer lacks."""
        return False

    def is_singular(self, answer: D) -> bool:
        return False

    @staticmethod
    def convert(advice: Advice) -> D:
        raise NotImplementedError

    def _fitter(self) -> Callable[[S, float], Fit[D]]:
        raise NotImplementedError

    def _from_user(self, returned: Data, labels: Labels) -> D:
        """What `user_fit` returned, as a distribution with its columns in this order."""
        raise NotImplementedError

    @staticmethod
    def check(table: Table) -> None:
        """Refuses a bad value by its position."""
        raise NotImplementedError

    @staticmethod
    def good_rows(table: Table) -> Array:
        """Those that `check` would take."""
        raise NotImplementedError

    def origin(self, table: Table) -> Array:
        """What to take from every row before summing, given the first rows."""
        raise NotImplementedError

    def checks(self, table: Table) -> GaussianChecks | ProductChecks:
        """Of the ideal model, for rows of which `table` has the first."""
        raise NotImplementedError

    def summarise(self, table: Table) -> S:
        raise NotImplementedError

    def statistics(self, batches: BatchSums, labels: Labels) -> S:
        raise NotImplementedError

    def simulate(self, simulation: Simulation, n: int) -> S:
        raise NotImplementedError

    def empirical(self, pool: S) -> D:
        raise NotImplementedError

    def point(self, distribution: D, origin: Array) -> Array:
        raise NotImplementedError

    def at(self, point: Array, origin: Array) -> D:
        """The distribution at a point."""
        raise NotImplementedError

    def metric(self, candidate: D, origin: Array, n: int, inflation: float) -> Metric:
        """In which the candidate's error is measured, from n rows that are so much noisier."""
        raise NotImplementedError


AnyTarget: TypeAlias = Target[Any, Any]
"""One of the three, as the procedures see it: they only pass its values back to it."""


class _RealTarget(Target[Gaussian, Moments]):
    """What a mean and a whole Gaussian have in common."""

    convert = staticmethod(as_gaussian)
    check = staticmethod(require_moderate)

    @property
    def rank(self) -> int:
        return self.advice.rank if self.advice else self.dimension

    def _from_user(self, returned: Data, labels: Labels) -> Gaussian:
        return as_gaussian(returned).aligned(labels)

    @staticmethod
    def good_rows(table: Table) -> Array:
        values = table.dense()
        return values[(np.abs(values.astype(float)) < LARGEST_VALUE).all(axis=1)]

    def origin(self, table: Table) -> Array:
        return first_row(table)

    def summarise(self, table: Table) -> Moments:
        return Moments.from_table(table, self.products)

    def statistics(self, batches: BatchSums, labels: Labels) -> Moments:
        return batches.moments(labels)

    def simulate(self, simulation: Simulation, n: int) -> Moments:
        return simulation.draw_moments(n, self.products)

    def is_singular(self, answer: Gaussian) -> bool:
        return answer.rank < answer.dimension

    def leaves_support(self, pool: Moments, answer: Gaussian) -> bool:
        return bool(support_mismatch(pool, answer))


def _is_vector(returned: Data) -> bool:
    return isinstance(returned, list | tuple) or hasattr(returned, "shape")


class MeanTarget(_RealTarget):
    def __init__(
        self, advices: Sequence[Gaussian], dimension: int, user_fit: UserFit | None
    ) -> None:
        super().__init__(advices, dimension, user_fit)
        self.yardstick: Gaussian = self.advice or Gaussian(np.zeros(dimension))
        self._metric = MeanMetric(self.yardstick)

    def _fitter(self) -> MeanFitter:
        return MeanFitter(self.advices)

    def _from_user(self, returned: Data, labels: Labels) -> Gaussian:
        if _is_vector(returned):
            mean = as_vector(returned, "the mean from fit=", labels)[0].copy()
        else:
            mean = super()._from_user(returned, labels).location
        return self.yardstick.moved_to(mean)

    def checks(self, table: Table) -> GaussianChecks:
        return GaussianChecks.starting_at(table, self.yardstick)

    def empirical(self, pool: Moments) -> Gaussian:
        return self.yardstick.moved_to(pool.location, pool.resolution)

    def obstacle(self, pool: Moments) -> str | None:
        return support_mismatch(pool, self.yardstick) if self.advice else None

    def fault(self, batches: BatchSums) -> str | None:
        return stray_noise(batches, self.yardstick)

    def point(self, distribution: Gaussian, origin: Array) -> Array:
        return distribution.location - origin

    def at(self, point: Array, origin: Array) -> Gaussian:
        return self.yardstick.moved_to(origin + point)

    def metric(self, candidate: Gaussian, origin: Array, n: int, inflation: float) -> Metric:
        return self._metric


class GaussianTarget(_RealTarget):
    products = True

    def __init__(
        self, advices: Sequence[Gaussian], dimension: int, user_fit: UserFit | None
    ) -> None:
        check_square(dimension)
        super().__init__(advices, dimension, user_fit)

    def _fitter(self) -> GaussianFitter:
        return GaussianFitter(self.advices)

    def checks(self, table: Table) -> GaussianChecks:
        return GaussianChecks.starting_at(table, None)

    def empirical(self, pool: Moments) -> Gaussian:
        return pool.distribution

    def best_estimate(self, pool: Moments, batches: BatchSums | None, noise: float) -> Fit[Any]:
        """What `estimate_gaussian` gives, if the rows and the memory allow it."""
        entries = entries_held(self.dimension)
        has_room = has_room_for(entries) and BYTES_PER_ENTRY * entries <= _ESTIMATE_BYTES
        if batches is not None and batches.n == pool.n >= 3 and has_room:
            found = estimate_from_folds(batches.folds(FOLDS), self.advices)
            correction = Correction((found.corrected,), weights=found.advice_weights)
            return Fit(found.distribution, np.inf, correction)
        if self.advices and not self.obstacle(pool):
            return self.fit(pool, noise)
        # With no advice, the sample's variances are the natural thing to shrink toward.
        variances = pool.full_scatter.diagonal() / max(pool.n - 1, 1)
        diagonal = Gaussian.from_arrays(pool.location, variances, pool.labels)
        shrunk = GaussianFitter([diagonal])(pool, noise)
        return Fit(shrunk.candidate, np.inf, Correction(weights=()))

    def obstacle(self, pool: Moments) -> str | None:
        if self.advice is None:
            return None
        return support_mismatch(pool, self.advice) or rank_shortfall(pool, self.rank)

    def is_flat(self, pool: Moments) -> bool:
        if self.advice is None:
            return not pool.full_scatter.diagonal().all()
        return bool(rank_shortfall(pool, self.rank))

    def point(self, distribution: Gaussian, origin: Array) -> Array:
        return gaussian_point(distribution, origin)

    def at(self, point: Array, origin: Array) -> Gaussian:
        offset = point[: self.dimension]
        covariance = symmetric_from(point[self.dimension :], self.dimension)
        covariance -= np.outer(offset, offset)
        np.fill_diagonal(covariance, covariance.diagonal().clip(0))
        rounding = max(self.advice.rounding if self.advice else 0, _AVERAGING_ERROR)
        return Gaussian.from_arrays(origin + offset, covariance, None, rounding)

    def metric(self, candidate: Gaussian, origin: Array, n: int, inflation: float) -> Metric:
        return GaussianMetric(candidate, origin)


class ProductTarget(Target[BinaryProduct, Counts]):
    convert = staticmethod(as_product)

    def _fitter(self) -> ProductFitter:
        return ProductFitter(self.advices)

    def _from_user(self, returned: Data, labels: Labels) -> BinaryProduct:
        product = BinaryProduct(returned) if _is_vector(returned) else as_product(returned)
        return product.aligned(labels)

    def empirical(self, pool: Counts) -> BinaryProduct:
        return pool.distribution

    @staticmethod
    def check(table: Table) -> None:
        if not isinstance(table.values, np.ndarray) or table.values.dtype.kind != "b":
            count_ones(table)

    @staticmethod
    def good_rows(table: Table) -> Array:
        values = table.dense()
        return values[((values == 0) | (values == 1)).all(axis=1)]

    def origin(self, table: Table) -> Array:
        return np.zeros(table.dimension)

    def checks(self, table: Table) -> ProductChecks:
        return ProductChecks.starting_at(table)

    def summarise(self, table: Table) -> Counts:
        return Counts.from_table(table)

    def statistics(self, batches: BatchSums, labels: Labels) -> Counts:
        return batches.counts(labels)

    def simulate(self, simulation: Simulation, n: int) -> Counts:
        return simulation.counts(n)

    def is_flat(self, pool: Counts) -> bool:
        if self.advice is None:
            return False
        p = self.advice.probabilities
        unseen = np.where(pool.tallies == 0, p, (pool.tallies == pool.n) * (1 - p))
        return bool(pool.n * unseen.max() > RARE_COUNT + math.log(self.dimension))

    def point(self, distribution: BinaryProduct, origin: Array) -> Array:
        return distribution.probabilities

    def at(self, point: Array, origin: Array) -> BinaryProduct:
        return BinaryProduct.unchecked(point.clip(0, 1), None)

    def metric(self, candidate: BinaryProduct, origin: Array, n: int, inflation: float) -> Metric:
        return BitMetric(candidate.probabilities, n, inflation)


TARGETS: dict[Kind, type[AnyTarget]] = {
    "mean": MeanTarget,
    "gaussian": GaussianTarget,
    "product": ProductTarget,
}
