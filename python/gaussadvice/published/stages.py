"""What Algorithms 1 and 6 share: test first, then take one of three routes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, TypedDict

from gaussadvice._base.types import Source
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import OutOfRowsError, Stream
from gaussadvice.results import Learned, Round
from gaussadvice.testers.search import Search

_ROUNDING_SLACK = 1e-12


@dataclass(frozen=True)
class Plan:
    """The samples that each stage of a published algorithm draws, and its settings.

    A run draws `n_test` rows, and then none, up to about `n_optimize`, or `n_empirical` more.

    Attributes
    ----------
    n_test : int
        The rows for bounding the advice's l1 error.
    n_optimize : int
        The rows for the constrained fit, at the largest l1 bound that leads there. For a
        covariance, it is the count if the truth's whitened eigenvalues are near 1.
    n_empirical : int
        The rows for the empirical estimate, if the advice is too far off.
    n_without_advice : int
        What the empirical estimate alone would need for the same guarantee.
    block_size, n_blocks : int
        The coordinates in the largest block, and the number of blocks.
    alpha, zeta : float
        The lowest and the highest level at which each block is tested.
    least_l1_bound : float
        The l1 bound that perfect advice gets.
    l1_limit : float
        Bounds from this up take the empirical route.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> plan = ga.plan_mean(ga.Gaussian([0.0] * 100), epsilon=0.1, block_size=10)
    >>> plan.n_blocks, plan.l1_limit
    (10, 1.0)
    """

    n_test: int
    n_optimize: int
    n_empirical: int
    n_without_advice: int
    block_size: int
    n_blocks: int
    alpha: float
    zeta: float
    least_l1_bound: float
    l1_limit: float


class Options(TypedDict, total=False):
    """The keyword options that both algorithms take."""

    epsilon: float
    delta: float
    eta: float
    constants: str
    block_size: int | None
    alpha: float | None
    early_stop: bool
    progress: bool


@dataclass(frozen=True)
class Answer:
    """Where a run ended. It is not `solved` if the solver or the source gave out."""

    route: str
    distribution: Gaussian
    reason: str
    solved: bool = True


class Algorithm(Protocol):
    epsilon: float
    delta: float
    search: Search
    plan: Plan

    def test(self, stream: Stream[Moments]) -> tuple[float, float]:
        """Bounds on the advice's error: in l1, and in the Euclidean or Frobenius norm."""

    def finish(self, stream: Stream[Moments], l1_bound: float, distance: float) -> Answer:
        """Takes the route that those bounds call for."""

    def best_so_far(self, pool: Moments) -> Gaussian:
        """The answer if the source runs out."""


def ceil_power(base: int, exponent: float) -> int:
    """Without the slack, 243 ** 0.4 would round up to 10."""
    return math.ceil(math.pow(base, exponent) * (1 - _ROUNDING_SLACK))


def run(
    algorithm: Algorithm, source: Source, advice: Gaussian, reader: GaussianReader, progress: bool
) -> Learned[Gaussian]:
    """Runs both stages on a source, and reports them."""
    plan, test_share = algorithm.plan, algorithm.search.delta
    rounds: list[Round] = []
    l1_bound, missing = math.inf, 0
    with Stream.like(advice, source, reader) as stream:
        stream.expect(plan.n_test + plan.n_empirical, progress)
        try:
            l1_bound, distance = algorithm.test(stream)
            rounds.append(Round("test", stream.n, f"l1 error <= {l1_bound:.3g}", share=test_share))
            answer = algorithm.finish(stream, l1_bound, distance)
            if answer.route != "advice":
                action = "optimize" if answer.route == "optimized" else "fallback"
                rest = algorithm.delta - test_share
                rounds.append(Round(action, stream.n, "returned", share=rest))
        except OutOfRowsError as shortage:
            longest_run = plan.n_test + max(plan.n_optimize, plan.n_empirical)
            is_route_known = bool(rounds)
            missing = (shortage.wanted if is_route_known else longest_run) - stream.n
            best = algorithm.best_so_far(stream.pool)
            answer = Answer("empirical", best, stream.shortfall(missing), solved=False)
        problem = reader.contradiction(stream.pool)
    certified = answer.solved and not problem
    return Learned(
        distribution=answer.distribution.with_labels(stream.labels),
        n_samples=stream.n,
        n_without_advice=plan.n_without_advice,
        certified=certified,
        tv_bound=algorithm.epsilon if certified else 1.0,
        route=answer.route,
        rounds=tuple(rounds),
        reason=problem or answer.reason,
        epsilon=algorithm.epsilon,
        delta=algorithm.delta,
        n_missing=missing,
        l1_bound=l1_bound,
    )


def with_defaults(function: Callable[..., object], options: Options) -> dict[str, Any]:
    """The options that a run of `function` would hand to its algorithm."""
    complete = (function.__kwdefaults__ or {}) | dict(options)
    del complete["progress"]
    return complete


def not_a_test(function: Callable[..., object]) -> None:
    """Keeps pytest from collecting a function that users import into their test modules."""
    vars(function)["__test__"] = False


def require_noise(advice: Gaussian) -> int:
    """The advice's rank, which is the dimension that the algorithms work in."""
    if advice.rank == 0:
        raise ValueError("the advice has rank 0: all of its variances are zero")
    return advice.rank
