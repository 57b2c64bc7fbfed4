"""What a study compares: the base class, the fixed-n estimators and the user's own functions."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from inspect import signature
from typing import TypeAlias

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import number, whole_number
from gaussadvice._base.types import Array, Data
from gaussadvice._estimators.gaussian import estimate_gaussian
from gaussadvice._estimators.mean import mean_estimate
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.results import Estimate
from gaussadvice.solvers import project_l1
from gaussadvice.study.draw import Draw, check_rows
from gaussadvice.study.names import call_name
from gaussadvice.study.scenarios import Scenario


class Method:
    """The base of every method. A subclass gives a `name`, and defines `__call__(draw)`.

    That returns a distribution, a result, a vector for the mean, or a tester's decision. `Custom`
    makes a method of a function, with no subclass. To read `draw.rows`, also define
    `needs_rows(scenario)` to return True.

    Attributes
    ----------
    name : str
        What tables and checkpoints call it.
    least_n : int
        The fewest rows that it works with. 0 for a method that draws its own samples.
    gaussian_only : bool
        Whether binary scenarios are refused.
    version : str or None
        If set, a checkpoint goes by this and not by the method's code.

    Examples
    --------
    >>> from gaussadvice import study
    >>> class Trusting(study.Method):
    ...     name = "the advice"
    ...     def __call__(self, draw):
    ...         return draw.advice
    >>> scenario = study.sparse_shift(d=10, s=1, q=3, n=5)
    >>> study.run(scenario, Trusting(), replicates=2)["l2_error"]
    array([3., 3.])
    """

    name: str
    least_n = 1
    gaussian_only = False
    version: str | None = None

    def __call__(self, draw: Draw) -> Data:
        raise NotImplementedError

    def needs_rows(self, scenario: Scenario) -> bool:
        """Whether the method reads `draw.rows`. If none does, a study draws only moments.

        :meta private:
        """
        return False

    def uses_spread(self, scenario: Scenario) -> bool:
        """Whether it may read more of a Gaussian sample than its mean.

        :meta private:
        """
        return isinstance(scenario.truth, Gaussian)

    def check(self, scenarios: Sequence[Scenario]) -> None:
        """Refuses what would make every replicate fail.

        :meta private:
        """
        for index, scenario in enumerate(scenarios):
            if (scenario.n or 0) < self.least_n:
                raise ValueError(
                    f"{self} needs n >= {self.least_n}, but scenario {index} has n={scenario.n}"
                )
            if self.gaussian_only and not isinstance(scenario.truth, Gaussian):
                raise TypeError(f"{self} is for Gaussians, and scenario {index} is binary")
            if self.needs_rows(scenario):
                check_rows(scenario)

    @property
    def is_built_in(self) -> bool:
        """Whether it runs only this package's code, so that its name says all about it."""
        return type(self) in (Empirical, L1Ball, CrossValidatedLasso, Advised)

    def __repr__(self) -> str:
        return self.name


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

    A scenario's rows are ideal, so `estimate_mean` runs without its check of the noise.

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


class Custom(Method):
    """Your own function of a `Draw`. Unlike one of `(rows, advice)`, it can avoid drawing rows.

    Parameters
    ----------
    function : callable
        `function(draw)` returns a distribution, a result, a vector for the mean, or a tester's
        decision. It must take any randomness from `draw.rng`.
    name : str, optional
        By default, the function's.
    needs_rows : bool
        Whether it reads `draw.rows`.
    version : str, optional
        If given, a checkpoint keeps its results until this changes, whatever happens to its code.

    Examples
    --------
    >>> from gaussadvice import study
    >>> def threshold(draw):
    ...     return draw.mean * (abs(draw.mean) > 3 / draw.n**0.5)
    >>> scenario = study.sparse_shift(d=100, s=2, q=6, n=50)
    >>> table = study.run(scenario, [study.Empirical(), study.Custom(threshold)], replicates=100)
    >>> table.summary()["l2_error"].round(1)
    array([1.4, 0.3])
    """

    least_n = 0

    def __init__(
        self,
        function: Callable[[Draw], Data],
        *,
        name: str | None = None,
        needs_rows: bool = False,
        version: str | None = None,
    ) -> None:
        _require_arguments(function, "Custom's function", "draw")
        self.function = function
        self.name = name or call_name(function, {})
        self.version = version
        self._needs_rows = needs_rows

    def __call__(self, draw: Draw) -> Data:
        return self.function(draw)

    def needs_rows(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return self._needs_rows


class _OfRows(Method):
    """A plain function, which is given (rows, advice) as `estimate_mean` is."""

    def __init__(self, function: Callable[[Data, Data], Data]) -> None:
        _require_arguments(function, "a function used as a method", "rows", "advice")
        self.function = function
        self.name = call_name(function, {})

    def __call__(self, draw: Draw) -> Data:
        return self.function(draw.rows, draw.advice)

    def needs_rows(self, scenario: Scenario) -> bool:
        return True


MethodLike: TypeAlias = Method | Callable[[Data, Data], Data]


def as_method(given: MethodLike) -> Method:
    if isinstance(given, Method):
        return given
    if not callable(given) or isinstance(given, type):
        raise TypeError(
            f"a method is an instance such as Empirical(), or a function; not {given!r}"
        )
    return _OfRows(given)


def _require_arguments(function: Callable[..., object], what: str, *names: str) -> None:
    try:
        signature(function).bind(*names)
    except TypeError as error:
        raise TypeError(f"{what} takes ({', '.join(names)}): {error}") from None
    except ValueError:  # Some compiled functions do not say what they take.
        pass
