"""What a study compares."""

from collections.abc import Callable
from inspect import signature
from typing import Any

from gaussadvice import _core, testers
from gaussadvice._base.options import fraction, number, whole_number
from gaussadvice._certificates.certify import certify_gaussian, certify_mean
from gaussadvice._estimators.gaussian import estimate_gaussian
from gaussadvice._estimators.mean import mean_estimate
from gaussadvice._learners.learn import learn_gaussian, learn_mean, learn_product
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.published import test_and_optimize_covariance
from gaussadvice.solvers import project_l1
from gaussadvice.study.draw import Draw
from gaussadvice.study.scenarios import Scenario
from gaussadvice.testers import Decision, Outcome

_EMPIRICAL, _L1_BALL, _CROSS_VALIDATED_LASSO, _SHRINKAGE = range(4)
"""The core's MeanEstimator::Kind."""


class Method:
    """Calling one on a `Draw` gives a distribution, a mean, a result or a tester's decision."""

    name: str
    least_n = 1
    """0 for a method that draws its own samples."""
    gaussian_only = False

    def __call__(self, draw: Draw) -> Any:
        raise NotImplementedError

    def needs_rows(self, scenario: Scenario) -> bool:
        return False

    def _native(self, scenario: Scenario, with_rows: bool) -> tuple[int, float] | None:
        """The core's estimator that equals this one when the covariance is known, if any."""
        return None

    def __repr__(self) -> str:
        return self.name


class Empirical(Method):
    """The sample mean, with the covariance unless that is known; or the frequencies."""

    name = "Empirical"

    def __call__(self, draw: Draw) -> Any:
        if not isinstance(draw.advice, Gaussian):
            return draw.counts.distribution
        return draw.mean if draw.scenario.known_covariance else draw.moments.distribution

    def _native(self, scenario: Scenario, with_rows: bool) -> tuple[int, float]:
        return _EMPIRICAL, 0


class L1Ball(Method):
    """Equation 1: the mean nearest the sample's within `radius` of the advice, once whitened."""

    gaussian_only = True

    def __init__(self, radius: float) -> None:
        self.radius = number("radius", radius, 0)
        self.name = f"L1Ball(radius={self.radius:.15g})"

    def __call__(self, draw: Draw) -> Any:
        whitening, centre = draw.advice._whitening.symmetric, draw.advice._mean
        return centre + whitening.colour(
            project_l1(whitening.whiten(draw.mean - centre), self.radius)
        )

    def _native(self, scenario: Scenario, with_rows: bool) -> tuple[int, float]:
        return _L1_BALL, self.radius


class CrossValidatedLasso(Method):
    """The estimator in the paper's experiments, at the exactly best penalty."""

    gaussian_only = True

    def __init__(self, folds: int = 5) -> None:
        self.folds = self.least_n = whole_number("folds", folds, 2)
        self.name = f"CrossValidatedLasso(folds={self.folds})"

    def __call__(self, draw: Draw) -> Any:
        estimate, _ = _core.cross_validated_lasso(draw._whitened_fold_means(self.folds), draw.n)
        return draw.advice._mean + draw.advice._whitening.symmetric.colour(estimate)

    def _native(self, scenario: Scenario, with_rows: bool) -> tuple[int, float] | None:
        return None if with_rows else (_CROSS_VALIDATED_LASSO, self.folds)


class Advised(Method):
    """`estimate_mean` if the scenario's covariance is known, and otherwise `estimate_gaussian`."""

    name = "Advised"
    gaussian_only = True

    def __call__(self, draw: Draw) -> Any:
        if draw.scenario.known_covariance:
            moments = Moments(draw.n, draw.mean, None, draw.advice.labels)
            return mean_estimate(moments, [draw.advice])
        return estimate_gaussian(draw.rows, draw.advice)

    def needs_rows(self, scenario: Scenario) -> bool:
        return not scenario.known_covariance

    def _native(self, scenario: Scenario, with_rows: bool) -> tuple[int, float] | None:
        return (_SHRINKAGE, 0) if scenario.advice._spread.ndim == 1 else None


def _call_name(function: Callable[..., Any], options: dict[str, Any]) -> str:
    name = getattr(function, "__name__", None) or getattr(
        getattr(function, "func", None), "__name__", type(function).__name__
    )
    settings = ", ".join(f"{key}={value!r}" for key, value in sorted(options.items()))
    return f"{name}({settings})" if settings else name


class Learner(Method):
    """`function(source, advice, **options)`: any learner or published algorithm."""

    least_n = 0

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        signature(function).bind("source", "advice", **options)
        needs_a_goal = function in (learn_mean, learn_gaussian, learn_product)
        if needs_a_goal and options.get("epsilon") is None and options.get("budget") is None:
            raise TypeError(f"{function.__name__} needs epsilon or a budget")
        self.function, self.options, self.name = function, options, _call_name(function, options)

    def __call__(self, draw: Draw) -> Any:
        seeded = {"rng": draw.rng} if self.function is test_and_optimize_covariance else {}
        return self.function(draw.source, draw.advice, **seeded | self.options)


def _whitened_source(draw: Draw) -> Any:
    truth, advice = draw.scenario.truth, draw.advice
    whitening = advice._whitening.symmetric
    spread = (
        None if truth._shares_covariance(advice) else whitening.whiten_matrix(truth._covariance)
    )
    return draw._source_of(Gaussian(whitening.whiten(truth._mean - advice._mean), spread))


# For each tester, its arguments from a draw. Closeness testers compare the truth with the advice.
_DECISIONS: dict[Any, Callable[[Draw], tuple[Any, ...]]] = {
    testers.tolerant_mean_test: lambda draw: (_whitened_source(draw),),
    testers.tolerant_covariance_test: lambda draw: (_whitened_source(draw),),
    testers.product_identity_decision: lambda draw: (draw.source, draw.advice),
    testers.product_closeness_decision: lambda draw: (
        draw.source,
        draw._source_of(draw.advice, other=True),
    ),
}
_PVALUES: dict[Any, Callable[[Draw], tuple[Any, ...]]] = {
    certify_mean: lambda draw: (draw.rows, draw.advice),
    certify_gaussian: lambda draw: (draw.rows, draw.advice),
    testers.product_identity_test: lambda draw: (draw.counts, draw.advice),
    testers.product_closeness_test: lambda draw: (
        draw.counts,
        draw._source_of(draw.advice, other=True).counts(draw.n),
    ),
}


class Tester(Method):
    """A tester or a certificate, asked whether the advice is right. P-values reject at `level`.

    The summary's `rejection_rate` is its size if the advice is right, and otherwise its power.
    """

    __test__ = False

    def __init__(
        self, function: Callable[..., Any], *, level: float = 0.05, **options: Any
    ) -> None:
        if function not in _DECISIONS and function not in _PVALUES:
            known = ", ".join(tester.__name__ for tester in (*_DECISIONS, *_PVALUES))
            raise ValueError(f"Tester takes one of {known}; wrap anything else in Custom")
        self.function, self.level, self.options = function, fraction("level", level), options
        self.least_n = int(function in _PVALUES)
        self.name = _call_name(function, options | ({"level": level} if self.least_n else {}))

    def __call__(self, draw: Draw) -> Decision:
        arguments = (_DECISIONS | _PVALUES)[self.function](draw)
        defaults: dict[str, Any] = {} if isinstance(draw.advice, Gaussian) else {"rng": draw.rng}
        if self.function in (certify_mean, certify_gaussian):
            defaults["exact"] = True  # A scenario's rows are ideal.
        result = self.function(*arguments, **defaults | self.options)
        if isinstance(result, Decision):
            return result
        return Decision(
            Outcome.REJECT if result.pvalue <= self.level else Outcome.ACCEPT, draw.n, draw.n
        )

    def needs_rows(self, scenario: Scenario) -> bool:
        return self.function in (certify_mean, certify_gaussian)


class Custom(Method):
    """`function(draw)`, which can use the draw's moments, source and generator, and avoid rows."""

    least_n = 0

    def __init__(
        self, function: Callable[[Draw], Any], *, name: str | None = None, needs_rows: bool = False
    ) -> None:
        self.function, self._needs_rows = function, needs_rows
        self.name = name or _call_name(function, {})

    def __call__(self, draw: Draw) -> Any:
        return self.function(draw)

    def needs_rows(self, scenario: Scenario) -> bool:
        return self._needs_rows


def as_method(given: Any) -> Method:
    """A plain callable is given (rows, advice), as `estimate_mean` is."""
    if isinstance(given, Method):
        return given
    if not callable(given) or isinstance(given, type):
        raise TypeError(
            f"a method is an instance such as Empirical(), or a function; not {given!r}"
        )
    try:
        signature(given).bind("rows", "advice")
    except TypeError as error:
        raise TypeError(f"a function used as a method takes (rows, advice): {error}") from None
    method = Custom(
        lambda draw: given(draw.rows, draw.advice), name=_call_name(given, {}), needs_rows=True
    )
    method.least_n = 1
    return method
