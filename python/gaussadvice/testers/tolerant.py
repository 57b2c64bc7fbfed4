"""Algorithms 2 to 5, for sources that are already whitened by the advice."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gaussadvice._base.options import fraction, number, one_of
from gaussadvice._base.types import Array, Seed
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import OutOfRowsError, Stream
from gaussadvice.testers.designs import CovarianceQuestion, MeanQuestion
from gaussadvice.testers.majority import Decision, Outcome
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import Search, doubling_levels


@dataclass(frozen=True)
class L1Bound:
    outcome: Outcome
    """REJECT is the paper's Fail: some block is farther than zeta / 2."""
    bound: float
    """Covers the l1 norm with probability 1 - delta. Infinite unless the outcome is ACCEPT."""
    block_bounds: Array
    """The same for each block's Euclidean or Frobenius norm."""
    n_samples: int
    n_needed: int
    reason: str = ""


def tolerant_mean_test(
    source: Any, epsilon1: float, epsilon2: float, *, delta: float = 0.05, constants: str = "tight"
) -> Decision:
    """Algorithm 2. For N(mu, I): accepts if |mu| <= epsilon1, and rejects if |mu| >= epsilon2."""
    return _decide(MeanQuestion, source, epsilon1, epsilon2, delta, constants)


def tolerant_covariance_test(
    source: Any, epsilon1: float, epsilon2: float, *, delta: float = 0.05, constants: str = "tight"
) -> Decision:
    """Algorithm 3. The same for |Sigma - I|_F, whatever the mean."""
    return _decide(CovarianceQuestion, source, epsilon1, epsilon2, delta, constants)


def approx_l1(
    source: Any,
    *,
    block_size: int,
    alpha: float,
    zeta: float,
    delta: float = 0.05,
    constants: str = "tight",
) -> L1Bound:
    """Algorithm 4. Bounds |mu|_1 by locating each block's norm between alpha and zeta."""
    levels = doubling_levels(alpha, zeta)
    return _run(
        MeanQuestion,
        source,
        lambda d: Partition.contiguous(d, block_size),
        levels,
        delta,
        constants,
    )


def vectorized_approx_l1(
    source: Any,
    *,
    alpha: float,
    zeta: float,
    block_size: int | None = None,
    scheme: str | Partition = "pairs",
    delta: float = 0.05,
    constants: str = "tight",
    rng: Seed = None,
) -> L1Bound:
    """Algorithm 5. Bounds |vec(Sigma - I)|_1. `scheme` is "pairs", "random" or a `Partition`."""

    def partition(d: int) -> Partition:
        return matrix_cover(scheme, d, d if block_size is None else block_size, rng)

    return _run(
        CovarianceQuestion, source, partition, doubling_levels(alpha, zeta), delta, constants
    )


def matrix_cover(scheme: str | Partition, dimension: int, block_size: int, rng: Seed) -> Partition:
    if isinstance(scheme, Partition):
        return covering(scheme, dimension, 2)
    if one_of("scheme", scheme, ("pairs", "random")) == "pairs":
        return Partition.pair_cover(dimension, block_size)
    return Partition.random(dimension, block_size, rng)


def covering(partition: Partition, dimension: int, order: int) -> Partition:
    if partition.dimension != dimension or partition.coverage(order)[0] == 0:
        cells = "coordinate" if order == 1 else "pair of coordinates"
        raise ValueError(f"the scheme must cover every {cells} in dimension {dimension}")
    return partition


def _decide(
    question: Any, source: Any, near: float, far: float, delta: float, constants: str
) -> Decision:
    if not number("epsilon1", near, 0) < number("epsilon2", far, 0, 1e100):
        raise ValueError(f"epsilon1 must be below epsilon2, but they are {near} and {far}")
    found = _run(
        question, source, lambda d: Partition.contiguous(d, d), [(near, far)], delta, constants
    )
    return Decision(found.outcome, found.n_samples, found.n_needed, found.reason)


def _run(
    question: Any,
    source: Any,
    partition: Callable[[int], Partition],
    levels: list[tuple[float, float]],
    delta: float,
    constants: str,
) -> L1Bound:
    reader = GaussianReader()
    with Stream(source, reader) as stream:
        if question is MeanQuestion:
            reader.known = Gaussian(np.zeros(stream.dimension))
        search = Search(
            question, partition(stream.dimension), levels, fraction("delta", delta), constants
        )
        needed, unbounded = search.vote.n_samples, np.full(len(search.partition), np.inf)
        stream.expect(needed)
        try:
            distances = search.run(stream, search.statistics)
        except OutOfRowsError:
            reason = f"{needed:,} rows are needed, and there are {stream.n:,}"
            return L1Bound(Outcome.TOO_FEW_SAMPLES, math.inf, unbounded, stream.n, needed, reason)
        if problem := reader.contradiction(stream.pool):
            return L1Bound(Outcome.REJECT, math.inf, unbounded, stream.n, needed, problem)
    bound = search.l1_bound(distances)
    outcome = Outcome.ACCEPT if math.isfinite(bound) else Outcome.REJECT
    return L1Bound(outcome, bound, distances, stream.n, needed)
