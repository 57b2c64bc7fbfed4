"""The built-in estimators for a fixed number of rows."""

from __future__ import annotations

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import number, whole_number
from gaussadvice._base.types import Array
from gaussadvice._estimators.gaussian import estimate_gaussian
from gaussadvice._estimators.mean import mean_estimate
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.results import Estimate
from gaussadvice.solvers import project_l1
from gaussadvice.study.draw import Draw
from gaussadvice.study.methods.base import Method
from gaussadvice.study.scenarios import Scenario


class Empirical(Method):
    """The sample mean, with the sample covariance unless that is known; or the frequencies of bits.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=100, s=1, q=1, n=50)
    >>> table = study.run(scenario, study.Empirical(), replicates=1000)
    >>> print(table["kl"].mean().round(1))  # d / (2 n)
    1.0
    """

    name = "Empirical"

    def __call__(self, draw: Draw) -> Distribution | Array:
        if not isinstance(draw.advice, Gaussian):
            return draw.counts.distribution
        return draw.mean if draw.scenario.known_covariance else draw.moments.distribution

    def uses_spread(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return isinstance(scenario.truth, Gaussian) and not scenario.known_covariance


class L1Ball(Method):
    """The mean nearest the sample's among those close to the advice: the paper's Equation 1.

    Parameters
    ----------
    radius : float
        The largest l1 distance from the advice's mean, after whitening by its covariance.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=100, s=1, q=3, n=50)
    >>> estimate = study.replay(scenario, study.L1Ball(2), replicate=0)
    >>> print(abs(estimate).sum().round(6))
    2.0
    """

    gaussian_only = True

    def __init__(self, radius: float) -> None:
        self.radius = number("radius", radius, 0)
        self.name = f"L1Ball(radius={self.radius:.15g})"

    def __call__(self, draw: Draw) -> Array:
        advice = as_gaussian(draw.advice)
        whitening = advice.whitening.symmetric
        shift = project_l1(whitening.whiten(draw.mean - advice.location), self.radius)
        return advice.location + whitening.colour(shift)

    def uses_spread(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return False


class CrossValidatedLasso(Method):
    """The estimator in the paper's experiments: soft thresholding toward the advice.

    The threshold is exactly the one with the least cross-validated error.

    Parameters
    ----------
    folds : int
        The number of consecutive runs of rows, each of which is held out in turn.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=100, s=1, q=3, n=50)
    >>> estimate = study.replay(scenario, study.CrossValidatedLasso(), replicate=0)
    >>> bool((estimate == 0).sum() > 50)
    True
    """

    gaussian_only = True

    def __init__(self, folds: int = 5) -> None:
        self.folds = whole_number("folds", folds, 2)
        self.least_n = self.folds
        self.name = f"CrossValidatedLasso(folds={self.folds})"

    def __call__(self, draw: Draw) -> Array:
        advice = as_gaussian(draw.advice)
        whitening = advice.whitening.symmetric
        means = whitening.whiten(draw.fold_means(self.folds) - advice.location)
        shift, _ = _core.cross_validated_lasso(np.ascontiguousarray(means), draw.n)
        return advice.location + whitening.colour(shift)


class Advised(Method):
    """`estimate_mean` if the scenario's covariance is known, and otherwise `estimate_gaussian`.

    A scenario's rows are ideal, so `estimate_mean` runs without its guards against a wrong
    covariance. For a covariance that is not diagonal, the two can therefore differ a little.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=100, s=2, q=6, n=50)
    >>> study.replay(scenario, study.Advised(), replicate=0).changed
    2
    """

    name = "Advised"
    gaussian_only = True

    def __call__(self, draw: Draw) -> Estimate:
        if not draw.scenario.known_covariance:
            return estimate_gaussian(draw.rows, draw.advice)
        moments = Moments.unchecked(draw.n, draw.mean, None, draw.advice.labels)
        return mean_estimate(moments, [as_gaussian(draw.advice)])

    def needs_rows(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return not scenario.known_covariance

    def uses_spread(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return not scenario.known_covariance
