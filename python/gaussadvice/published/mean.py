"""Algorithm 1, TestAndOptimizeMean."""

from __future__ import annotations

import math
from typing import Unpack

import numpy as np

from gaussadvice._base.laws import normal_quantile, squared_radius
from gaussadvice._base.options import accuracy, fraction, number, one_of
from gaussadvice._base.types import Advice, Array, Source
from gaussadvice._learners.exact.mean import mean_count
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import support_mismatch
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import Stream
from gaussadvice.published.coordinates import OriginalCoordinates, WhitenedCoordinates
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
from gaussadvice.testers.designs import MeanQuestion
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import Search, doubling_levels
from gaussadvice.testers.tolerant import covering

_COORDINATES = {"whitened": WhitenedCoordinates, "original": OriginalCoordinates}

# The proof rests on these parts of delta: one for the test, and one for each of the two estimates
# that can follow it.
_TEST_PART = 1 / 2
_ESTIMATE_PART = 1 / 4

# The paper's settings, which affect only the cost.
_MOST_ETA = 0.25
_ZETA_OVER_LIMIT = 4


class MeanAlgorithm:
    """The stages of Algorithm 1, planned for one piece of advice."""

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
        self.advice = advice
        self.early_stop = early_stop
        self.printed = constants == "printed"
        self.epsilon, self.delta = accuracy("epsilon", epsilon), fraction("delta", delta)
        d = require_noise(advice)
        eta = number("eta", eta, 0, _MOST_ETA)
        k = ceil_power(d, 4 * eta) if block_size is None else block_size
        if alpha is None:
            alpha = epsilon * d ** (-(1 - 3 * eta) / 2)
        zeta = _ZETA_OVER_LIMIT * epsilon * math.sqrt(d)
        partition = Partition.contiguous(d, k) if scheme is None else covering(scheme, d, 1)
        levels = doubling_levels(alpha, zeta)
        self.search = Search(MeanQuestion, partition, levels, _TEST_PART * delta, constants)
        make_axes = _COORDINATES[one_of("coordinates", coordinates, _COORDINATES)]
        self.axes = make_axes(advice, partition)
        self._n_empirical = mean_count(d, epsilon, _ESTIMATE_PART * delta)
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
        reach = l1_bound * self.axes.sensitivity
        # Each coordinate of the noise has two tails.
        tail = _ESTIMATE_PART * self.delta / (2 * self.advice.rank)
        if self.printed:
            return math.ceil(2 * reach**2 * -math.log(tail) / self.epsilon**4)
        largest = normal_quantile(tail)
        count = math.ceil((2 * reach * largest / squared_radius(self.epsilon)) ** 2)
        # Projecting on a convex set that holds the truth never adds error.
        return min(count, self._n_empirical)

    def test(self, stream: Stream[Moments]) -> tuple[float, float]:
        def statistics(batch: Moments) -> Array:
            return self.axes.statistics(batch.n, batch.location - self.advice.location)

        distances = self.search.run(stream, statistics)
        if support_mismatch(stream.pool, self.advice):
            return math.inf, math.inf
        l1_bound = float(distances @ self.axes.l1_weights)
        distance = self.axes.stretch * float(np.linalg.norm(distances))
        return l1_bound, distance

    def finish(self, stream: Stream[Moments], l1_bound: float, distance: float) -> Answer:
        enough = self.epsilon if self.printed else math.sqrt(squared_radius(self.epsilon))
        if self.early_stop and distance <= enough:
            return Answer("advice", self.advice, "the test put the advice within epsilon")
        if l1_bound < self.plan.l1_limit:
            fresh = stream.take(self._optimize_count(l1_bound))
            correction, solved = self.axes.project(fresh.location - self.advice.location, l1_bound)
            fitted = self.advice.moved_to(self.advice.location + correction)
            if not solved:
                return Answer("optimized", fitted, "the solver did not converge", solved=False)
            return Answer("optimized", fitted, "the nearest mean within the l1 bound")
        stream.take(self.plan.n_empirical)
        fitted = self.best_so_far(stream.pool)
        return Answer("empirical", fitted, "the l1 bound is too large to help")

    def best_so_far(self, pool: Moments) -> Gaussian:
        return self.advice.moved_to(pool.location)


class MeanOptions(Options, total=False):
    """The keyword options of `test_and_optimize_mean`."""

    scheme: Partition | None
    coordinates: str


def plan_mean(advice: Advice, **options: Unpack[MeanOptions]) -> Plan:
    """Count the samples that `test_and_optimize_mean` would draw, without drawing any.

    Parameters
    ----------
    advice : Gaussian
        The advice that the run would get.
    **options
        The keyword options of `test_and_optimize_mean`, of which ``epsilon`` is required.

    Returns
    -------
    Plan

    Examples
    --------
    >>> import gaussadvice as ga
    >>> plan = ga.plan_mean(ga.Gaussian([0.0] * 500), epsilon=0.1)
    >>> plan.n_test, plan.n_without_advice
    (36207, 8758)
    """
    complete = with_defaults(test_and_optimize_mean, options)
    return MeanAlgorithm(as_gaussian(advice), **complete).plan


def test_and_optimize_mean(
    source: Source,
    advice: Advice,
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
    """Learn a mean by the paper's Algorithm 1.

    It bounds the advice's l1 error, and then fits the mean inside that ball. The guarantee is that
    of ``learn_mean(..., exact=True)``, which needs far fewer samples.

    Parameters
    ----------
    source : callable, iterator or table
        Independent Gaussian rows.
    advice : Gaussian
        A guess at the mean, with the true covariance.
    epsilon : float
        The most total variation that the answer may be from the truth.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    eta : float, default 0.25
        From 0 to 1/4. It sets the default `block_size` and `alpha`; 1/4 gives a single block,
        which is cheapest.
    constants : {"tight", "printed"}, default "tight"
        "tight" takes the sample count from exact laws or Cantelli's inequality. "printed" takes
        the paper's, which is so large that in practice it needs `simulate`.
    block_size : int, optional
        The coordinates in each block that is tested. The default is d^(4 eta).
    alpha : float, optional
        The lowest level at which a block is tested. The default is epsilon / d^((1 - 3 eta) / 2).
    scheme : Partition, optional
        Blocks of your own, which must cover every coordinate.
    early_stop : bool, default True
        Whether to return the advice if the test alone puts it within `epsilon`.
    coordinates : {"whitened", "original"}, default "whitened"
        Where the l1 error is measured: after whitening by the covariance's symmetric root, or in
        the columns as they are.
    progress : bool, default False
        Whether to show a progress bar, which needs the ``progress`` extra.

    Returns
    -------
    Learned
        Its ``l1_bound`` is the test's bound on the advice's error.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice, truth = ga.Gaussian([0.0] * 200), ga.Gaussian([0.3] + [0.0] * 199)
    >>> result = ga.test_and_optimize_mean(
    ...     ga.simulate(truth, rng=0), advice, epsilon=0.1, block_size=2, alpha=5e-4
    ... )
    >>> result.route, ga.total_variation(result, truth) < 0.1
    ('optimized', True)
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
