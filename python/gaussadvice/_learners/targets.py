"""The three things that can be learnt. Both procedures see them through `Target`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np

from gaussadvice._base.limits import check_square, limits
from gaussadvice._base.types import Array, Labels
from gaussadvice._checks.gaussian import GaussianChecks
from gaussadvice._checks.product import ProductChecks
from gaussadvice._estimators.gaussian import FOLDS, entries_held, estimate_from_folds
from gaussadvice._fits.fit import Correction, Fit
from gaussadvice._fits.gaussian import GaussianFitter
from gaussadvice._fits.mean import MeanFitter
from gaussadvice._fits.product import ProductFitter
from gaussadvice._inputs.arrays import as_vector
from gaussadvice._inputs.bits import count_ones
from gaussadvice._inputs.rows import LARGEST_VALUE, Table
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

UserFit = Callable[[Any, Any], Any]
"""fit(statistics, advice) gives a distribution."""

_ESTIMATE_BYTES = 2**29
"""A last estimate is the stack of `estimate_gaussian` only if that fits in so much."""


class Target:
    """A *point* is a distribution's expected sums for one row, laid out as `BatchSums` has them."""

    convert: ClassVar[Callable[[Any], Any]]
    fitter: ClassVar[Any]
    products: ClassVar[bool] = False

    def __init__(self, advices: Sequence[Any], dimension: int, user_fit: UserFit | None) -> None:
        self.advices, self.dimension, self.user_fit = advices, dimension, user_fit
        self.advice = advices[0] if advices else None
        self._fit: Callable[[Any, float], Fit[Any]] | None = None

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
        return self.advice.rank if self.advice else self.dimension

    def fit(self, pool: Any, noise: float = 1) -> Fit[Any]:
        """`noise` is the variance of the statistics over the ideal model's."""
        if self.user_fit is None:
            self._fit = self._fit or type(self).fitter(self.advices)
            return self._fit(pool, noise)
        advice = list(self.advices) if len(self.advices) > 1 else self.advice
        candidate = self._from_user(self.user_fit(pool, advice), pool.labels)
        if candidate.dimension != self.dimension:
            raise ValueError(f"fit= gave {candidate.dimension} columns, not {self.dimension}")
        if self.advice is not None and self._is_the_advice(candidate):
            return Fit(self.advice, 0, Correction.none(len(self.advices)))
        return Fit(candidate, np.inf, Correction(("what fit= found",), weights=()))

    def best_estimate(self, pool: Any, batches: BatchSums | None, noise: float) -> Fit[Any] | None:
        """For when no useful bound can be given. None means the empirical estimate."""
        return self.fit(pool, noise) if self.advices and not self.obstacle(pool) else None

    def _from_user(self, returned: Any, labels: Labels) -> Any:
        return type(self).convert(returned).aligned(labels)

    def _is_the_advice(self, candidate: Any) -> bool:
        origin = np.zeros(self.dimension)
        return candidate is self.advice or np.array_equal(
            self.point(candidate, origin), self.point(self.advice, origin)
        )

    @staticmethod
    def check(table: Table) -> None:
        """Refuses a bad value by its position."""
        require_moderate(table)

    @staticmethod
    def good_rows(table: Table) -> Array:
        """Those that `check` would take."""
        values = table.dense()
        return values[(np.abs(values.astype(float)) < LARGEST_VALUE).all(axis=1)]

    def origin(self, table: Table) -> Array:
        return first_row(table)

    def checks(self, table: Table) -> GaussianChecks | ProductChecks:
        """Of the ideal model, for rows of which `table` has the first."""
        return GaussianChecks.starting_at(table, None)

    def summarise(self, table: Table) -> Any:
        return Moments.from_table(table, self.products)

    def statistics(self, batches: BatchSums, labels: Labels) -> Any:
        return batches.moments(labels)

    def simulate(self, simulation: Simulation, n: int) -> Any:
        return simulation._moments(as_gaussian(simulation.distribution), n, self.products)

    def empirical(self, pool: Any) -> Any:
        return pool.distribution

    def obstacle(self, pool: Any) -> str | None:
        """Why no correction of the advice could be right, such as a different support."""
        return None

    def fault(self, batches: BatchSums) -> str | None:
        """Why no estimate at all can have a bound."""
        return None

    def is_flat(self, pool: Any) -> bool:
        """Whether something has not varied that a rare event or a slow chain may yet move."""
        return False

    def leaves_support(self, batches: BatchSums, answer: Any) -> bool:
        """Features say nothing of the directions that a singular answer lacks."""
        return answer.rank < answer.dimension and bool(support_mismatch(batches.moments(), answer))

    def point(self, distribution: Any, origin: Array) -> Array:
        raise NotImplementedError

    def at(self, point: Array, origin: Array) -> Any:
        """The distribution at a point."""
        raise NotImplementedError

    def metric(self, candidate: Any, origin: Array, n: int, inflation: float) -> Metric:
        """In which the candidate's error is measured, from n rows that are so much noisier."""
        raise NotImplementedError


class MeanTarget(Target):
    convert = as_gaussian
    fitter = MeanFitter

    def __init__(self, advices: Sequence[Any], dimension: int, user_fit: UserFit | None) -> None:
        super().__init__(advices, dimension, user_fit)
        self.yardstick: Gaussian = self.advice or Gaussian(np.zeros(dimension))
        self._metric = MeanMetric(self.yardstick)

    def _from_user(self, returned: Any, labels: Labels) -> Gaussian:
        if isinstance(returned, list | tuple) or hasattr(returned, "shape"):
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

    def metric(self, candidate: Any, origin: Array, n: int, inflation: float) -> Metric:
        return self._metric


class GaussianTarget(Target):
    convert = as_gaussian
    fitter = GaussianFitter
    products = True

    def __init__(self, advices: Sequence[Any], dimension: int, user_fit: UserFit | None) -> None:
        check_square(dimension)
        super().__init__(advices, dimension, user_fit)

    def best_estimate(self, pool: Moments, batches: BatchSums | None, noise: float) -> Fit[Any]:
        """What `estimate_gaussian` gives, if the rows and the memory allow it."""
        has_room = 8 * entries_held(self.dimension) <= min(limits.max_bytes, _ESTIMATE_BYTES)
        if batches is not None and batches.n == pool.n >= 3 and has_room:
            found = estimate_from_folds(batches.folds(FOLDS), self.advices, np.ones(self.dimension))
            correction = Correction((found.corrected,), weights=found.advice_weights)
            return Fit(found.distribution, np.inf, correction)
        if self.advices and not self.obstacle(pool):
            return self.fit(pool, noise)
        # With no advice, the sample's variances are the natural thing to shrink toward.
        variances = pool.full_scatter.diagonal() / max(pool.n - 1, 1)
        shrunk = GaussianFitter([Gaussian.from_arrays(pool.location, variances, pool.labels)])(
            pool, noise
        )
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


_AVERAGING_ERROR = 1e-14
"""The relative rounding error of a covariance that was averaged as a point."""


class ProductTarget(Target):
    convert = as_product
    fitter = ProductFitter

    @property
    def rank(self) -> int:
        return self.dimension

    def _from_user(self, returned: Any, labels: Labels) -> BinaryProduct:
        is_vector = isinstance(returned, list | tuple) or hasattr(returned, "shape")
        return super()._from_user(BinaryProduct(returned) if is_vector else returned, labels)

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
        unseen = np.where(
            pool.tallies == 0,
            self.advice.probabilities,
            (pool.tallies == pool.n) * (1 - self.advice.probabilities),
        )
        return bool(pool.n * unseen.max() > RARE_COUNT + math.log(self.dimension))

    def leaves_support(self, batches: BatchSums, answer: Any) -> bool:
        return False

    def point(self, distribution: BinaryProduct, origin: Array) -> Array:
        return distribution.probabilities

    def at(self, point: Array, origin: Array) -> BinaryProduct:
        return BinaryProduct.unchecked(point.clip(0, 1), None)

    def metric(self, candidate: BinaryProduct, origin: Array, n: int, inflation: float) -> Metric:
        return BitMetric(candidate.probabilities, n, inflation)


TARGETS: dict[str, type[Target]] = {
    "mean": MeanTarget,
    "gaussian": GaussianTarget,
    "product": ProductTarget,
}
