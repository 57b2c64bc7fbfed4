"""Algorithm 6, TestAndOptimizeCovariance."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from gaussadvice._base.laws import chi_square_quantile, smallest_count
from gaussadvice._base.limits import check_square
from gaussadvice._base.options import accuracy, fraction, number, one_of
from gaussadvice._base.types import Advice, Seed, Source
from gaussadvice._fits.gaussian import GaussianFitter
from gaussadvice._learners.exact.gaussian import gaussian_count
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import rank_shortfall, support_mismatch
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import Stream
from gaussadvice.published.stages import (
    Answer,
    Options,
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
from gaussadvice.testers.search import Search, check_matrices, doubling_levels
from gaussadvice.testers.spectral import eigenvalue_floor, variance_ceiling
from gaussadvice.testers.tolerant import matrix_cover

# The proof rests on these.
_TEST_SHARES = 3
"""Delta is cut in eighths. The test gets this many, and the mean, the floor, the largest variance,
the optimisation and the empirical estimate get one each."""
_BEFORE_SOLVER_ERROR = 0.99
"""The part of the allowed error that sampling may use; the rest is left for the solver."""

# Tuning: the proof holds for any values, which affect only the cost.
_MEAN_PART = 0.1
"""Of the KL divergence that Pinsker's inequality allows; the covariance gets the rest."""
_LEAST_FLOOR = 0.1
"""The optimisation's count grows as floor^-4, so below this the empirical route is taken."""
_PERFECT_OVER_LIMIT = 0.45
"""Perfect advice gets this part of the l1 limit: the cheapest test with two levels below it."""
_ZETA_OVER_LIMIT = 4

_ALLOWANCE_STEP = 2.0**-40
_MATRICES_HELD = 22
"""The d by d arrays that a run holds at its peak. The solver has a guard of its own."""


def frobenius_allowance(divergence: float) -> float:
    """The F at which (-F - log(1 - F)) / 2, the most KL at that Frobenius distance, is reached."""

    def is_beyond(steps: int) -> bool:
        f = steps * _ALLOWANCE_STEP
        return f >= 1 or -f - math.log1p(-f) > 2 * divergence

    return (smallest_count(is_beyond) - 1) * _ALLOWANCE_STEP


class CovarianceAlgorithm:
    """The stages of Algorithm 6, planned for one piece of advice."""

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
        self.epsilon, self.delta = accuracy("epsilon", epsilon), fraction("delta", delta)
        check_square(advice.dimension)
        d = require_noise(advice)
        eta = number("eta", eta, 0, 1)
        self._share = delta / 8

        k = max(2, ceil_power(d, eta)) if block_size is None else block_size
        partition = matrix_cover(scheme, d, k, rng)
        total_size = int(partition.sizes.sum())
        limit = epsilon * d
        zeta = _ZETA_OVER_LIMIT * limit
        if alpha is None:
            alpha = _PERFECT_OVER_LIMIT * limit / (2 * total_size)
        levels = doubling_levels(alpha, zeta)
        test_share = _TEST_SHARES * self._share
        self.search = Search(CovarianceQuestion, partition, levels, test_share, constants)

        covariance_divergence = (1 - _MEAN_PART) * 2 * epsilon**2
        self._allowance = _BEFORE_SOLVER_ERROR * frobenius_allowance(covariance_divergence)
        if self._allowance == 0:
            raise ValueError(
                f"epsilon = {epsilon:g} is too small to plan for; use a larger epsilon"
            )
        mean_error = chi_square_quantile(d, self._share) * (1 + self._allowance)
        n_mean = math.ceil(mean_error / (4 * _MEAN_PART * epsilon**2))
        self.plan = Plan(
            n_test=max(self.search.vote.n_samples, n_mean),
            n_optimize=self._optimize_count(limit, floor=1, ceiling=1),
            n_empirical=gaussian_count(d, epsilon, self._share),
            n_without_advice=gaussian_count(d, epsilon, delta),
            block_size=int(partition.sizes.max()),
            n_blocks=len(partition),
            alpha=alpha,
            zeta=zeta,
            least_l1_bound=2 * alpha * total_size,
            l1_limit=limit,
        )

    def _optimize_count(self, l1_bound: float, floor: float, ceiling: float) -> int:
        """Lemma D.5, repaired: |A - Sigma|_F^2 <= 2 l1_bound max|S - Sigma|, and with u as below,
        that maximum is at most 2 ceiling (sqrt(u / n) + u / n)."""
        d = self.advice.rank
        allowed = (floor * self._allowance) ** 2 / (4 * l1_bound * ceiling)
        root = 2 * allowed / (1 + math.sqrt(1 + 4 * allowed))  # Of root + root^2 = allowed.
        u = math.log(d * (d + 1) / self._share)
        return math.ceil(u / root**2) + 1

    def _whitened(self, moments: Moments) -> Moments:
        whitening = self.advice.whitening.symmetric
        mean = whitening.whiten(moments.location - self.advice.location)
        return Moments.unchecked(moments.n, mean, whitening.whiten_matrix(moments.full_scatter))

    def test(self, stream: Stream[Moments]) -> tuple[float, float]:
        distances = self.search.run(
            stream, lambda batch: self.search.statistics(self._whitened(batch))
        )
        if support_mismatch(stream.fill(self.plan.n_test), self.advice):
            return math.inf, math.inf
        return self.search.l1_bound(distances), float(np.linalg.norm(distances))

    def finish(self, stream: Stream[Moments], l1_bound: float, distance: float) -> Answer:
        tested = stream.pool
        if self.early_stop and distance <= self._allowance:
            kept = self.advice.moved_to(tested.location)
            return Answer("advice", kept, "the test accepted the advice's covariance")
        if l1_bound < self.plan.l1_limit:
            pilot = self._whitened(tested)
            floor = eigenvalue_floor(pilot, delta=self._share)
            if _LEAST_FLOOR <= floor <= 1 + l1_bound / self.advice.rank:
                return self._optimize(stream, l1_bound, floor, variance_ceiling(pilot, self._share))
        return self._fall_back(stream)

    def _optimize(
        self, stream: Stream[Moments], l1_bound: float, floor: float, ceiling: float
    ) -> Answer:
        mean = stream.pool.location  # Of the test's rows, whose number is fixed.
        count = self._optimize_count(l1_bound, floor, ceiling)
        stream.expect(stream.n + count)
        sample = self._whitened(stream.take(count)).sample_covariance
        symmetric = (sample + sample.T) / 2
        solution = nearest_covariance(symmetric, l1_bound, floor=floor, solver=self.solver)
        covariance = self.advice.whitening.symmetric.colour_matrix(solution.x)
        fitted = Gaussian.from_arrays(mean, covariance, self.advice.labels)
        return Answer("optimized", fitted, f"Equation 10 is {solution.status}", solution.converged)

    def _fall_back(self, stream: Stream[Moments]) -> Answer:
        advice, tested = self.advice, stream.pool
        mismatch = support_mismatch(tested, advice)
        rank = advice.dimension if mismatch else advice.rank
        count = gaussian_count(rank, self.epsilon, self._share)
        stream.expect(stream.n + count)
        stream.take(count)
        cause = mismatch or rank_shortfall(tested, advice.rank)
        reason = cause or "the advice is too far off to help"
        return Answer("empirical", stream.pool.distribution, reason)

    def best_so_far(self, pool: Moments) -> Gaussian:
        variances = pool.full_scatter.diagonal() / max(pool.n - 1, 1)
        independent = Gaussian.from_arrays(pool.location, variances, pool.labels)
        return GaussianFitter([independent])(pool).candidate


class CovarianceOptions(Options, total=False):
    """The keyword options of `test_and_optimize_covariance`."""

    scheme: str | Partition
    solver: str
    rng: Seed


def plan_covariance(advice: Advice, **options: Unpack[CovarianceOptions]) -> Plan:
    """Count the samples that `test_and_optimize_covariance` would draw, without drawing any.

    Parameters
    ----------
    advice : Gaussian
        The advice that the run would get.
    **options
        The keyword options of `test_and_optimize_covariance`, of which ``epsilon`` is required.

    Returns
    -------
    Plan

    Examples
    --------
    >>> import gaussadvice as ga
    >>> plan = ga.plan_covariance(ga.Gaussian([0.0] * 20), epsilon=0.1)
    >>> plan.n_test, plan.n_without_advice
    (1949528, 4242)
    """
    complete = with_defaults(test_and_optimize_covariance, options)
    return CovarianceAlgorithm(as_gaussian(advice), **complete).plan


def test_and_optimize_covariance(
    source: Source,
    advice: Advice,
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
    """Learn a mean and a covariance by the paper's Algorithm 6.

    It bounds the l1 error of the advice's covariance, and then fits the covariance inside that ball
    (Equation 10). The guarantee is that of ``learn_gaussian(..., exact=True)``, which needs far
    fewer samples.

    Parameters
    ----------
    source : callable, iterator or table
        Independent Gaussian rows.
    advice : Gaussian
        A guess at the covariance. The mean is learnt from the samples alone.
    epsilon : float
        The most total variation that the answer may be from the truth.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    eta : float, default 1
        From 0 to 1. It sets the default `block_size`; 1 gives a single block, which is cheapest.
    constants : {"tight", "printed"}, default "tight"
        "tight" takes the sample count from exact laws or Cantelli's inequality. "printed" takes
        the paper's, which is so large that in practice it needs `simulate`.
    solver : {"scs", "native"}, default "scs"
        "scs" solves the program of Appendix D.3, and "native" is much faster.
    block_size : int, optional
        The coordinates in each block that is tested. The default is d^eta, and at least 2.
    alpha : float, optional
        The lowest level at which a block is tested. By default, perfect advice gets an l1 bound of
        0.45 epsilon d.
    scheme : {"pairs", "random"} or Partition, default "pairs"
        The blocks: `Partition.pair_cover`, `Partition.random`, or any that cover every pair.
    early_stop : bool, default True
        Whether to keep the advice's covariance if the test alone puts it close enough.
    rng : int or numpy.random.Generator, optional
        The source of randomness for the "random" scheme.
    progress : bool, default False
        Whether to show a progress bar, which needs the ``progress`` extra.

    Returns
    -------
    Learned
        Its ``l1_bound`` is the test's bound on the advice's error.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice, truth = ga.Gaussian([0, 0, 0]), ga.Gaussian([5, 5, 5], [1, 1, 4])
    >>> result = ga.test_and_optimize_covariance(ga.simulate(truth, rng=0), advice, epsilon=0.1)
    >>> result.route, ga.total_variation(result, truth) < 0.1
    ('empirical', True)
    """
    guess = as_gaussian(advice)
    check_matrices("Algorithm 6", guess.dimension, _MATRICES_HELD)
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
