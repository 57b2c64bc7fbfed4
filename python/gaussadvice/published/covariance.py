"""Algorithm 6, TestAndOptimizeCovariance."""

import math
from typing import Any

import numpy as np

from gaussadvice._base.laws import chi_square_quantile, smallest_count
from gaussadvice._base.limits import check_square
from gaussadvice._base.options import fraction, number, one_of
from gaussadvice._base.types import Seed
from gaussadvice._fits.gaussian import GaussianFitter
from gaussadvice._learners.exact.gaussian import gaussian_count
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import rank_shortfall, support_mismatch
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import Stream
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
from gaussadvice.solvers.covariance import SOLVERS, nearest_covariance
from gaussadvice.testers.designs import CovarianceQuestion
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import Search, doubling_levels
from gaussadvice.testers.spectral import eigenvalue_floor, variance_ceiling
from gaussadvice.testers.tolerant import matrix_cover

_MEAN_PART = 0.1
"""Of the KL divergence that Pinsker's inequality allows; the covariance gets the rest."""
_LEAST_FLOOR = 0.1
"""The optimisation's count grows as floor^-4, so below this the empirical route is taken."""


def frobenius_allowance(divergence: float) -> float:
    """The F at which (-F - log(1 - F)) / 2, the most KL at that Frobenius distance, is reached."""
    step = 2.0**-40
    beyond = smallest_count(
        lambda k: k * step >= 1 or -k * step - math.log1p(-k * step) > 2 * divergence
    )
    return (beyond - 1) * step


class CovarianceAlgorithm:
    """Delta is cut in eighths: three for the test, and one each for the mean, the floor, the
    largest variance, the optimisation and the empirical estimate."""

    def __init__(
        self,
        advice: Gaussian,
        *,
        epsilon: float,
        delta: float,
        eta: float,
        constants: str,
        solver: str,
        block_size: int | None,
        alpha: float | None,
        scheme: str | Partition,
        early_stop: bool,
        rng: Seed,
    ) -> None:
        self.advice, self.early_stop = advice, early_stop
        self.solver = one_of("solver", solver, SOLVERS)
        self.epsilon, self.delta = fraction("epsilon", epsilon), fraction("delta", delta)
        check_square(advice.dimension)
        d, eta, self._share = require_noise(advice), number("eta", eta, 0, 1), delta / 8
        k = max(2, ceil_power(d, eta)) if block_size is None else block_size
        partition = matrix_cover(scheme, d, k, rng)
        limit, zeta, cells = epsilon * d, 4 * epsilon * d, int(partition.sizes.sum())
        # Perfect advice then gets 0.45 of the limit: the cheapest test with two levels below it.
        alpha = 0.225 * limit / cells if alpha is None else alpha
        self.search = Search(
            CovarianceQuestion, partition, doubling_levels(alpha, zeta), 3 * self._share, constants
        )
        # A hundredth is left for the solver's error.
        self._allowance = 0.99 * frobenius_allowance((1 - _MEAN_PART) * 2 * epsilon**2)
        mean_error = chi_square_quantile(d, self._share) * (1 + self._allowance)
        n_mean = math.ceil(mean_error / (4 * _MEAN_PART * epsilon**2))
        self._n_tested = self.search.vote.n_samples
        self.plan = Plan(
            n_test=max(self._n_tested, n_mean),
            n_optimize=self._optimize_count(limit, 1, 1),
            n_empirical=gaussian_count(d, epsilon, self._share),
            n_without_advice=gaussian_count(d, epsilon, delta),
            block_size=int(partition.sizes.max()),
            n_blocks=len(partition),
            alpha=alpha,
            zeta=zeta,
            least_l1_bound=2 * alpha * cells,
            l1_limit=limit,
        )

    def _optimize_count(self, l1_bound: float, floor: float, ceiling: float) -> int:
        """Lemma D.5, repaired: |A - Sigma|_F^2 <= 2 l1_bound max|S - Sigma|, and with u as below,
        that maximum is at most 2 ceiling (sqrt(u / n) + u / n)."""
        d = self.advice.rank
        allowed = (floor * self._allowance) ** 2 / (4 * l1_bound * ceiling)
        root = 2 * allowed / (1 + math.sqrt(1 + 4 * allowed))
        return math.ceil(math.log(d * (d + 1) / self._share) / root**2) + 1

    def _whitened(self, moments: Moments) -> Moments:
        whitening = self.advice._whitening.symmetric
        mean = whitening.whiten(moments._mean - self.advice._mean)
        return Moments(moments.n, mean, whitening.whiten_matrix(moments._full_scatter))

    def test(self, stream: Stream[Moments]) -> tuple[float, float]:
        distances = self.search.run(
            stream, lambda batch: self.search.statistics(self._whitened(batch))
        )
        if support_mismatch(stream.fill(self.plan.n_test), self.advice):
            return math.inf, math.inf
        return self.search.l1_bound(distances), float(np.linalg.norm(distances))

    def finish(self, stream: Stream[Moments], l1_bound: float, distance: float) -> Answer:
        advice, tested = self.advice, stream.pool
        if self.early_stop and distance <= self._allowance:
            kept = advice._moved_to(tested._mean)
            return Answer("advice", kept, "the test accepted the advice's covariance")
        if l1_bound < self.plan.l1_limit:
            pilot = self._whitened(tested)
            floor = eigenvalue_floor(pilot, delta=self._share)
            if _LEAST_FLOOR <= floor <= 1 + l1_bound / advice.rank:
                count = self._optimize_count(l1_bound, floor, variance_ceiling(pilot, self._share))
                stream.expect(stream.n + count)
                sample = self._whitened(stream.take(count))._covariance
                solution = nearest_covariance(
                    (sample + sample.T) / 2, l1_bound, floor=floor, solver=self.solver
                )
                covariance = advice._whitening.symmetric.colour_matrix(solution.x)
                fitted = Gaussian._of(tested._mean, covariance, advice.labels)
                return Answer(
                    "optimized", fitted, f"Equation 10 is {solution.status}", solution.converged
                )
        mismatch = support_mismatch(tested, advice)
        count = gaussian_count(
            advice.dimension if mismatch else advice.rank, self.epsilon, self._share
        )
        stream.expect(stream.n + count)
        stream.take(count)
        reason = (
            mismatch or rank_shortfall(tested, advice.rank) or "the advice is too far off to help"
        )
        return Answer("empirical", stream.pool.distribution, reason)

    def best_so_far(self, pool: Moments) -> Gaussian:
        variances = pool._full_scatter.diagonal() / max(pool.n - 1, 1)
        return GaussianFitter([Gaussian._of(pool._mean, variances, pool.labels)])(pool).candidate


def plan_covariance(advice: Any, **options: Any) -> Plan:
    """The sample counts of `test_and_optimize_covariance` with the same options."""
    return CovarianceAlgorithm(
        as_gaussian(advice), **with_defaults(test_and_optimize_covariance, options)
    ).plan


def test_and_optimize_covariance(
    source: Any,
    advice: Any,
    *,
    epsilon: float,
    delta: float = 0.05,
    eta: float = 1.0,
    constants: str = "tight",
    solver: str = "scs",
    block_size: int | None = None,
    alpha: float | None = None,
    scheme: str | Partition = "pairs",
    early_stop: bool = True,
    rng: Seed = None,
    progress: bool = False,
) -> Learned[Gaussian]:
    """Algorithm 6: bounds the l1 error of the advice's covariance, and then solves Equation 10.

    The mean is learnt from the samples. The guarantee is that of `learn_gaussian`, which needs far
    fewer. `eta`, from 0 to 1, sets the default `block_size`. `scheme` is "pairs", Lemma 1.9's
    "random" (drawn from `rng`) or a `Partition`. `solver` is "scs" or "native".
    """
    guess = as_gaussian(advice)
    algorithm = CovarianceAlgorithm(
        guess,
        epsilon=epsilon,
        delta=delta,
        eta=eta,
        constants=constants,
        solver=solver,
        block_size=block_size,
        alpha=alpha,
        scheme=scheme,
        early_stop=early_stop,
        rng=rng,
    )
    return run(algorithm, source, guess, GaussianReader(), progress)


not_a_test(test_and_optimize_covariance)
