"""Learners and testers as the methods of a study."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from inspect import signature
from typing import NoReturn

from gaussadvice import testers
from gaussadvice._base.options import fraction, optional_flag, whole_number
from gaussadvice._base.types import Data
from gaussadvice._certificates.certify import certify_gaussian, certify_mean
from gaussadvice._learners.learn import learn_gaussian, learn_mean, learn_product
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.product import BinaryProduct
from gaussadvice._sampling.simulate import Simulation
from gaussadvice.published import test_and_optimize_covariance, test_and_optimize_mean
from gaussadvice.study.draw import Draw, Sampling
from gaussadvice.study.methods.base import Method
from gaussadvice.study.names import call_name
from gaussadvice.study.scenarios import Scenario
from gaussadvice.testers import Decision, Outcome

_LEARNERS = (learn_mean, learn_gaussian, learn_product)
_PUBLISHED = (test_and_optimize_mean, test_and_optimize_covariance)


class Learner(Method):
    """A learner or a published algorithm, run on a simulated source of the truth.

    It draws as many samples as it needs, so the scenario needs no `n`.

    Parameters
    ----------
    function : callable
        Called as `function(source, advice, **options)`: `learn_mean`, for example, or your own.
    **options
        Passed on. Those of the package's own functions are checked before the study starts.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> scenarios = study.grid(study.sparse_shift, d=500, s=500, q=[0, 500])
    >>> table = study.run(scenarios, study.Learner(ga.learn_mean, epsilon=0.1), replicates=10)
    >>> right, wrong = table["n_samples"].reshape(2, 10)
    >>> bool(right.mean() < wrong.mean())
    True
    """

    least_n = 0

    def __init__(self, function: Callable[..., Data], **options: object) -> None:
        signature(function).bind("source", "advice", **options)
        has_goal = options.get("epsilon") is not None or options.get("budget") is not None
        if function in _LEARNERS and not has_goal:
            raise TypeError(f"{function.__name__} needs epsilon or a budget")
        if function in _LEARNERS and options.get("checkpoint") is not None:
            raise TypeError("replicates cannot share a learner's checkpoint; give one to study.run")
        self.function = function
        self.options = options
        self.name = call_name(function, options)

    def __call__(self, draw: Draw) -> Data:
        seeded = {"rng": draw.rng} if self.function is test_and_optimize_covariance else {}
        return self.function(draw.source, draw.advice, **seeded | self.options)

    def check(self, scenarios: Sequence[Scenario]) -> None:
        """:meta private:"""
        super().check(scenarios)
        if self.function in _LEARNERS + _PUBLISHED:
            _rehearse(self, scenarios)

    def uses_spread(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return False

    @property
    def is_built_in(self) -> bool:
        """Whether it runs only this package's code, so that its name says all about it."""
        is_ours = type(self) is Learner and self.function in _LEARNERS + _PUBLISHED
        return is_ours and not any(map(callable, self.options.values()))


@dataclass(frozen=True)
class _Use:
    """How a study calls one tester."""

    family: type[Distribution]
    arguments: Callable[[Draw], tuple[Data, ...]]
    has_fixed_n: bool = False
    needs_rows: bool = False


def _whitened_source(draw: Draw) -> tuple[Simulation]:
    """The tolerant testers compare a source with the standard Gaussian."""
    truth, advice = as_gaussian(draw.scenario.truth), as_gaussian(draw.advice)
    whitening = advice.whitening.symmetric
    is_shared = truth.spread.equals(advice.spread)
    covariance = None if is_shared else whitening.whiten_matrix(truth.spread.matrix)
    return (
        draw.source_of(Gaussian(whitening.whiten(truth.location - advice.location), covariance)),
    )


def _advice_source(draw: Draw) -> Simulation:
    """Closeness testers compare samples of the truth with samples of the advice."""
    return draw.source_of(draw.advice, second=True)


_CERTIFICATE = _Use(
    Gaussian, lambda draw: (draw.rows, draw.advice), has_fixed_n=True, needs_rows=True
)
_USES: dict[Callable[..., Data], _Use] = {
    testers.tolerant_mean_test: _Use(Gaussian, _whitened_source),
    testers.tolerant_covariance_test: _Use(Gaussian, _whitened_source),
    testers.product_identity_decision: _Use(BinaryProduct, lambda draw: (draw.source, draw.advice)),
    testers.product_closeness_decision: _Use(
        BinaryProduct, lambda draw: (draw.source, _advice_source(draw))
    ),
    certify_mean: _CERTIFICATE,
    certify_gaussian: _CERTIFICATE,
    testers.product_identity_test: _Use(
        BinaryProduct, lambda draw: (draw.counts, draw.advice), has_fixed_n=True
    ),
    testers.product_closeness_test: _Use(
        BinaryProduct,
        lambda draw: (draw.counts, _advice_source(draw).counts(draw.n)),
        has_fixed_n=True,
    ),
}
_FIXED_N_OPTIONS: dict[str, Callable[[str, Data], object]] = {
    "delta": fraction,
    "exact": optional_flag,
    "resamples": whole_number,
}
"""A tester of fixed data cannot be rehearsed, so its options are checked by name."""


class Tester(Method):
    """A tester or a certificate, asked whether the advice is right.

    The summary's `rejection_rate` is its size if the advice is right, and otherwise its power.

    Parameters
    ----------
    function : callable
        `certify_mean`, `certify_gaussian`, or one of the tolerant or product tests of `testers`.
    level : float
        A function that returns a p-value rejects if that is at most this.
    **options
        Passed on, and checked before the study starts.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> from gaussadvice import study
    >>> scenarios = study.grid(study.sparse_shift, d=10, s=1, q=[0, 1], n=100)
    >>> table = study.run(scenarios, study.Tester(ga.certify_mean), replicates=50)
    >>> size, power = table.summary()["rejection_rate"]
    >>> bool(size < 0.2 and power > 0.9)
    True
    """

    __test__ = False  # Or pytest would collect it from a user's test module.

    def __init__(
        self, function: Callable[..., Data], *, level: float = 0.05, **options: object
    ) -> None:
        if function not in _USES:
            known = ", ".join(tester.__name__ for tester in _USES)
            raise ValueError(f"Tester takes one of {known}; wrap anything else in Custom")
        self.function = function
        self.level = fraction("level", level)
        self.options = options
        if _USES[function].has_fixed_n:
            signature(function).bind("rows", "advice", **options)
            for name in options.keys() & _FIXED_N_OPTIONS.keys():
                _FIXED_N_OPTIONS[name](name, options[name])
            self.name = call_name(function, options | {"level": level})
        else:
            self.least_n = 0
            self.name = call_name(function, options)

    def __call__(self, draw: Draw) -> Decision:
        use = _USES[self.function]
        defaults: dict[str, object] = {}
        if use.family is BinaryProduct:
            defaults["rng"] = draw.rng
        if use is _CERTIFICATE:
            defaults["exact"] = True  # A scenario's rows are ideal.
        result = self.function(*use.arguments(draw), **defaults | self.options)
        if isinstance(result, Decision):
            return result
        outcome = Outcome.REJECT if result.pvalue <= self.level else Outcome.ACCEPT
        return Decision(outcome, draw.n, draw.n)

    def needs_rows(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return _USES[self.function].needs_rows

    def uses_spread(self, scenario: Scenario) -> bool:
        """:meta private:"""
        return self.needs_rows(scenario)

    def check(self, scenarios: Sequence[Scenario]) -> None:
        """:meta private:"""
        use = _USES[self.function]
        for index, scenario in enumerate(scenarios):
            if not isinstance(scenario.truth, use.family):
                raise TypeError(f"{self} needs a {use.family.__name__}, unlike scenario {index}")
        super().check(scenarios)
        if not use.has_fixed_n:
            _rehearse(self, scenarios)

    @property
    def is_built_in(self) -> bool:
        """Whether it runs only this package's code, so that its name says all about it."""
        return type(self) is Tester


class _FirstDraw(BaseException):
    """Ends a rehearsal. It is no `Exception`, so that nothing takes it for a source's failure."""


class _SilentSource(Simulation):
    def next_key(self) -> NoReturn:
        raise _FirstDraw


class _Rehearsal(Draw):
    def source_of(self, distribution: Distribution, *, second: bool = False) -> Simulation:
        return _SilentSource(distribution, (0, 0, 0, 0))


def _rehearse(method: Method, scenarios: Sequence[Scenario]) -> None:
    """Runs the method as far as its first sample, so that it checks its own options."""
    kinds = {(type(each.truth), each.truth.dimension): each for each in scenarios}
    for scenario in kinds.values():
        with suppress(_FirstDraw):
            method(_Rehearsal(Sampling(scenario, with_rows=False), (0, 0, 0)))
