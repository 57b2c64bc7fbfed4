"""Algorithm 1, TestAndOptimizeMean."""

import math
from typing import Any

import numpy as np

from gaussadvice._base.laws import normal_quantile, squared_radius
from gaussadvice._base.options import fraction, number, one_of
from gaussadvice._base.types import Array
from gaussadvice._learners.exact.mean import mean_count
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import support_mismatch
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import Stream
from gaussadvice.published.coordinates import OriginalCoordinates, WhitenedCoordinates
from gaussadvice.published.stages import (
    Answer,
    Plan,
    ceil_power,
    not_a_test,
    require_noise,
    run,
    with_defaults,
)
from gaussadvice.results import Learned
from gaussadvice.testers.designs import MeanQuestion
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import Search, doubling_levels
from gaussadvice.testers.tolerant import covering

_COORDINATES = {"whitened": WhitenedCoordinates, "original": OriginalCoordinates}


class MeanAlgorithm:
    """Half of delta goes to the test, and a quarter to each estimate that can follow it."""

    def __init__(
        self,
        advice: Gaussian,
        *,
        epsilon: float,
        delta: float,
        eta: float,
        constants: str,
        block_size: int | None,
        alpha: float | None,
        scheme: Partition | None,
        early_stop: bool,
        coordinates: str,
    ) -> None:
        self.advice, self.early_stop, self.printed = advice, early_stop, constants == "printed"
        self.epsilon, self.delta = fraction("epsilon", epsilon), fraction("delta", delta)
        d, eta = require_noise(advice), number("eta", eta, 0, 0.25)
        k = ceil_power(d, 4 * eta) if block_size is None else block_size
        alpha = epsilon * d ** (-(1 - 3 * eta) / 2) if alpha is None else alpha
        zeta = 4 * epsilon * math.sqrt(d)
        partition = Partition.contiguous(d, k) if scheme is None else covering(scheme, d, 1)
        self.search = Search(
            MeanQuestion, partition, doubling_levels(alpha, zeta), delta / 2, constants
        )
        self.axes = _COORDINATES[one_of("coordinates", coordinates, _COORDINATES)](
            advice, partition
        )
        self._n_empirical = mean_count(d, epsilon, delta / 4)
        limit = epsilon * math.sqrt(d) / self.axes.sensitivity
        self.plan = Plan(
            n_test=self.search.vote.n_samples,
            n_optimize=self._optimize_count(limit),
            n_empirical=self._n_empirical,
            n_without_advice=mean_count(d, epsilon, delta),
            block_size=int(partition.sizes.max()),
            n_blocks=len(partition),
            alpha=alpha,
            zeta=zeta,
            least_l1_bound=2 * alpha * float(self.axes.l1_weights.sum()),
            l1_limit=limit,
        )

    def _optimize_count(self, l1_bound: float) -> int:
        """Lemma 2.3. The squared error is at most 2 l1_bound times the largest noise coordinate."""
        d, reach = self.advice.rank, l1_bound * self.axes.sensitivity
        if self.printed:
            return math.ceil(2 * reach**2 * math.log(8 * d / self.delta) / self.epsilon**4)
        largest = normal_quantile(self.delta / 8 / d)
        count = math.ceil((2 * reach * largest / squared_radius(self.epsilon)) ** 2)
        # Projecting on a convex set that holds the truth never adds error.
        return min(count, self._n_empirical)

    def test(self, stream: Stream[Moments]) -> tuple[float, float]:
        def statistics(batch: Moments) -> Array:
            return self.axes.statistics(batch.n, batch._mean - self.advice._mean)

        distances = self.search.run(stream, statistics)
        if support_mismatch(stream.pool, self.advice):
            return math.inf, math.inf
        return float(distances @ self.axes.l1_weights), self.axes.stretch * float(
            np.linalg.norm(distances)
        )

    def finish(self, stream: Stream[Moments], l1_bound: float, distance: float) -> Answer:
        enough = self.epsilon if self.printed else math.sqrt(squared_radius(self.epsilon))
        if self.early_stop and distance <= enough:
            return Answer("advice", self.advice, "the test put the advice within epsilon")
        if l1_bound < self.plan.l1_limit:
            fresh = stream.take(self._optimize_count(l1_bound))
            correction, solved = self.axes.project(fresh._mean - self.advice._mean, l1_bound)
            reason = (
                "the nearest mean within the l1 bound" if solved else "the solver did not converge"
            )
            return Answer(
                "optimized", self.advice._moved_to(self.advice._mean + correction), reason, solved
            )
        stream.take(self.plan.n_empirical)
        return Answer(
            "empirical", self.best_so_far(stream.pool), "the l1 bound is too large to help"
        )

    def best_so_far(self, pool: Moments) -> Gaussian:
        return self.advice._moved_to(pool._mean)


def plan_mean(advice: Any, **options: Any) -> Plan:
    """The sample counts of `test_and_optimize_mean` with the same options. It draws nothing."""
    return MeanAlgorithm(as_gaussian(advice), **with_defaults(test_and_optimize_mean, options)).plan


def test_and_optimize_mean(
    source: Any,
    advice: Any,
    *,
    epsilon: float,
    delta: float = 0.05,
    eta: float = 0.25,
    constants: str = "tight",
    block_size: int | None = None,
    alpha: float | None = None,
    scheme: Partition | None = None,
    early_stop: bool = True,
    coordinates: str = "whitened",
    progress: bool = False,
) -> Learned[Gaussian]:
    """Algorithm 1: bounds the advice's l1 error, and then fits the mean inside that ball.

    The guarantee is that of `learn_mean`, which needs far fewer samples. `eta`, from 0 to 1/4, sets
    the default `block_size` and `alpha`. `constants` is "tight" or "printed". `coordinates` is
    where l1 is measured: "whitened" by the known covariance's symmetric root, or "original".
    """
    guess = as_gaussian(advice)
    algorithm = MeanAlgorithm(
        guess,
        epsilon=epsilon,
        delta=delta,
        eta=eta,
        constants=constants,
        block_size=block_size,
        alpha=alpha,
        scheme=scheme,
        early_stop=early_stop,
        coordinates=coordinates,
    )
    return run(algorithm, source, guess, GaussianReader(guess), progress)


not_a_test(test_and_optimize_mean)
