"""Which methods run whole batches in the core, and what the core needs to know for that.

Each kernel gives the same results as calling its method on a `Draw`, up to rounding.
"""

from collections.abc import Callable
from typing import Protocol, TypeAlias

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_square
from gaussadvice._base.types import Array, Key
from gaussadvice._fits.fit import prepared
from gaussadvice._fits.mean import curves_of, is_correlated
from gaussadvice._model.distances import kl_divergence
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.whitening import CholeskyWhitening
from gaussadvice.study.draw import Sampling
from gaussadvice.study.measure import l2_error
from gaussadvice.study.methods import Advised, CrossValidatedLasso, Empirical, L1Ball, Method
from gaussadvice.study.scenarios import Scenario


class Kernel(Protocol):
    def run(self, key: Key, l2: Array, kl: Array, tv: Array, /) -> None:
        """Fills in the errors of the replicates from `key` on. `tv` is empty if not wanted."""


Builder: TypeAlias = Callable[[Method, Sampling], Kernel]

# The work of one replicate is in units of very roughly a nanosecond. It only sizes tasks.
_WORK_OF_A_REPLICATE = 100
_WORK_OF_A_COLUMN = {Empirical: 2, L1Ball: 2, CrossValidatedLasso: 30, Advised: 30}
_WORK_OF_A_MULTIPLICATION = 0.1
_WORK_OF_A_BINARY_TV = 200_000
_WIDEST_LOW_RANK = 1000
"""The core takes a low-rank covariance as a matrix. For a wider one, Python's O(d k) is quicker."""


def builder(method: Method, scenario: Scenario, with_rows: bool) -> Builder | None:
    """None if the method must be called in Python."""
    kind, truth, advice = type(method), scenario.truth, scenario.advice
    if kind not in _WORK_OF_A_COLUMN or (with_rows and method.uses_spread(scenario)):
        return None
    if not (isinstance(truth, Gaussian) and isinstance(advice, Gaussian)):
        return _product_kernel
    if not _suits_the_core(truth):
        return None
    if kind is Empirical and not scenario.known_covariance:
        return _covariance_kernel if scenario.n != 1 else None
    return _mean_kernel if _suits_the_core(advice) else None


def work(method: Method, scenario: Scenario, tv: bool) -> float:
    d, truth, advice = scenario.truth.dimension, scenario.truth, scenario.advice
    total: float = _WORK_OF_A_REPLICATE + _WORK_OF_A_COLUMN[type(method)] * d
    if not (isinstance(truth, Gaussian) and isinstance(advice, Gaussian)):
        return total + (_WORK_OF_A_BINARY_TV if tv else 0)
    if type(method) is Empirical and not scenario.known_covariance:
        return total + _WORK_OF_A_MULTIPLICATION * d**3
    is_dense = not (truth.spread.is_diagonal and advice.spread.is_diagonal)
    return total + (_WORK_OF_A_MULTIPLICATION * d**2 if is_dense else 0)


def _product_kernel(method: Method, sampling: Sampling) -> Kernel:
    return _core.ProductStudy(sampling.binomials)


def _covariance_kernel(method: Method, sampling: Sampling) -> Kernel:
    truth = as_gaussian(sampling.scenario.truth)
    check_square(truth.dimension)
    whitening = truth.whitening
    turn = whitening.whiten(whitening.symmetric.root.T).T
    return _core.CovarianceStudy(whitening.root, turn, sampling.n)


def _mean_kernel(method: Method, sampling: Sampling) -> Kernel:
    truth, advice = as_gaussian(sampling.scenario.truth), as_gaussian(sampling.scenario.advice)
    shift = advice.whitening.symmetric.whiten(truth.location - advice.location)
    mismatch = None if truth.spread.equals(advice.spread) else _mismatch(truth, advice)
    return _core.MeanStudy(_estimator(method, advice), sampling.n, shift, _ruler(advice), mismatch)


def _ruler(advice: Gaussian) -> Array:
    """A whitened error times this has its original length. One row stands for a diagonal."""
    if advice.spread.is_diagonal:
        return np.sqrt(advice.spread.variances)[None]
    if isinstance(advice.whitening, CholeskyWhitening):  # A triangle takes half the work.
        return advice.whitening.root
    return advice.whitening.symmetric.root.T


def _estimator(method: Method, advice: Gaussian) -> _core.MeanEstimator:
    if isinstance(method, L1Ball):
        return _core.MeanEstimator.l1_ball(method.radius)
    if isinstance(method, CrossValidatedLasso):
        return _core.MeanEstimator.cross_validated_lasso(method.folds)
    if not isinstance(method, Advised):
        return _core.MeanEstimator.empirical()
    directions = prepared(curves_of, [advice]).directions
    if not is_correlated(advice):
        return _core.MeanEstimator.advised(directions)
    return _core.MeanEstimator.advised_correlated(
        directions, *advice.whitening.symmetric.original_axes
    )


def _mismatch(truth: Gaussian, advice: Gaussian) -> _core.Mismatch:
    """An estimate of the mean alone keeps the advice's covariance, which is not the truth's."""
    best = advice.moved_to(truth.location)
    if truth.spread.is_diagonal and advice.spread.is_diagonal:
        deviations = np.sqrt(truth.spread.variances / advice.spread.variances)
        noise, axes = deviations[None], np.ones((1, truth.dimension))
    else:
        check_square(truth.dimension)
        noise = advice.whitening.symmetric.whiten(truth.whitening.symmetric.root.T)
        _, deviations, rotation = np.linalg.svd(noise)
        axes = rotation.T
    floors = l2_error(best, truth), kl_divergence(truth, best)
    return _core.Mismatch(noise, axes, 2 * np.log(deviations), *floors)


def _suits_the_core(gaussian: Gaussian) -> bool:
    is_low_rank = not (gaussian.spread.is_diagonal or gaussian.spread.is_dense)
    is_too_wide = is_low_rank and gaussian.dimension > _WIDEST_LOW_RANK
    return not is_too_wide and gaussian.rank == gaussian.dimension
