"""What Algorithms 1 and 6 share: test first, then take one of three routes."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import OutOfRowsError, Stream
from gaussadvice.results import Learned, Round
from gaussadvice.testers.search import Search


@dataclass(frozen=True)
class Plan:
    """The samples that each stage draws. A run draws `n_test`, and then one of the others."""

    n_test: int
    n_optimize: int
    """At the largest l1 bound that leads there; for a covariance, if its spectrum is near 1."""
    n_empirical: int
    n_without_advice: int
    block_size: int
    n_blocks: int
    alpha: float
    zeta: float
    least_l1_bound: float
    """What perfect advice gets."""
    l1_limit: float
    """Bounds from this up take the empirical route."""


@dataclass(frozen=True)
class Answer:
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

    def finish(self, stream: Stream[Moments], l1_bound: float, distance: float) -> Answer: ...

    def best_so_far(self, pool: Moments) -> Gaussian:
        """The answer if the source runs out."""


def ceil_power(base: int, exponent: float) -> int:
    """Without the slack, 243 ** 0.4 would round up to 10."""
    return math.ceil(math.pow(base, exponent) * (1 - 1e-12))


def run(
    algorithm: Algorithm, source: Any, advice: Gaussian, reader: GaussianReader, progress: bool
) -> Learned[Gaussian]:
    plan, rounds, l1_bound, missing = algorithm.plan, [], math.inf, 0
    with Stream.like(advice, source, reader) as stream:
        stream.expect(plan.n_test + plan.n_empirical, progress)
        try:
            l1_bound, distance = algorithm.test(stream)
            rounds.append(
                Round("test", stream.n, f"l1 error <= {l1_bound:.3g}", None, algorithm.search.delta)
            )
            answer = algorithm.finish(stream, l1_bound, distance)
            if answer.route != "advice":
                action = "optimize" if answer.route == "optimized" else "fallback"
                rounds.append(
                    Round(
                        action, stream.n, "returned", None, algorithm.delta - algorithm.search.delta
                    )
                )
        except OutOfRowsError as shortage:
            most = (
                shortage.wanted if rounds else plan.n_test + max(plan.n_optimize, plan.n_empirical)
            )
            missing = most - stream.n
            answer = Answer(
                "empirical", algorithm.best_so_far(stream.pool), stream.shortfall(missing), False
            )
        problem = reader.contradiction(stream.pool)
    certified = answer.solved and not problem
    return Learned(
        distribution=answer.distribution._with_labels(stream.labels),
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


def with_defaults(function: Callable[..., Any], options: dict[str, Any]) -> dict[str, Any]:
    """The options that a run of `function` would hand to its algorithm."""
    complete = (function.__kwdefaults__ or {}) | options
    del complete["progress"]
    return complete


def not_a_test(function: Callable[..., Any]) -> None:
    """Keeps pytest from collecting a function that users import into their test modules."""
    vars(function)["__test__"] = False


def require_noise(advice: Gaussian) -> int:
    if advice.rank == 0:
        raise ValueError("the advice has rank 0: all of its variances are zero")
    return advice.rank
