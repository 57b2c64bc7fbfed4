"""Algorithms 2 to 5, for sources that are already whitened by the advice."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gaussadvice._base.options import fraction, number, one_of
from gaussadvice._base.types import Array, Seed, Source
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._sampling.readers import GaussianReader
from gaussadvice._sampling.stream import OutOfRowsError, Stream
from gaussadvice.testers.designs import (
    LEAST_LEVEL,
    MOST_LEVEL,
    CovarianceQuestion,
    MeanQuestion,
    Question,
)
from gaussadvice.testers.majority import Decision, Outcome
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import Search, check_matrices, doubling_levels


@dataclass(frozen=True)
class L1Bound:
    """An upper confidence bound on the sum of the advice's absolute errors.

    Attributes
    ----------
    outcome : Outcome
        ``ACCEPT`` if a bound was found. ``REJECT`` is the paper's Fail: some block is farther than
        zeta / 2, or the rows do not fit the model.
    bound : float
        At least the l1 norm, with probability 1 - delta. Infinite unless the outcome is ``ACCEPT``.
    block_bounds : ndarray
        The same for each block's Euclidean or Frobenius norm.
    n_samples, n_needed : int
        The rows that were drawn, and that the test takes.
    reason : str
        Why there were too few rows, or how they did not fit the model. Otherwise it is empty.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([0.35, 0.0]), rng=0)
    >>> found = ga.testers.approx_l1(source, block_size=1, alpha=0.1, zeta=4)
    >>> found.block_bounds.tolist(), found.bound
    ([0.8, 0.2], 1.0)
    """

    outcome: Outcome
    bound: float
    block_bounds: Array
    n_samples: int
    n_needed: int
    reason: str = ""


def tolerant_mean_test(
    source: Source,
    epsilon1: float,
    epsilon2: float,
    *,
    delta: float = 0.05,
    constants: str = "tight",
) -> Decision:
    """Decide whether the mean of N(mu, I) is near zero or far from it (Algorithm 2).

    Parameters
    ----------
    source : callable, iterator or table
        Independent Gaussian rows, already whitened by the advice.
    epsilon1, epsilon2 : float
        It accepts if the length of mu is at most `epsilon1`, and rejects if it is at least
        `epsilon2`. In between, it may do either.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    constants : {"tight", "printed"}, default "tight"
        "tight" takes the sample count from exact laws or Cantelli's inequality. "printed" takes
        the paper's, which is so large that in practice it needs `simulate`.

    Returns
    -------
    Decision

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([0.03, 0.04]), rng=0)
    >>> ga.testers.tolerant_mean_test(source, 0.1, 0.2).accepted
    True
    """
    return _decide(MeanQuestion, source, epsilon1, epsilon2, delta, constants)


def tolerant_covariance_test(
    source: Source,
    epsilon1: float,
    epsilon2: float,
    *,
    delta: float = 0.05,
    constants: str = "tight",
) -> Decision:
    """Decide whether a covariance is near the identity or far from it (Algorithm 3).

    Parameters
    ----------
    source : callable, iterator or table
        Independent Gaussian rows, already whitened by the advice. Their mean does not matter.
    epsilon1, epsilon2 : float
        It accepts if the Frobenius norm of Sigma - I is at most `epsilon1`, and rejects if it is at
        least `epsilon2`. In between, it may do either.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    constants : {"tight", "printed"}, default "tight"
        "tight" takes the sample count from exact laws or Cantelli's inequality. "printed" takes
        the paper's, which is so large that in practice it needs `simulate`.

    Returns
    -------
    Decision

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([0, 0], [1.0, 1.5]), rng=0)
    >>> ga.testers.tolerant_covariance_test(source, 0.1, 0.3).accepted
    False
    """
    return _decide(CovarianceQuestion, source, epsilon1, epsilon2, delta, constants)


def approx_l1(
    source: Source,
    *,
    block_size: int,
    alpha: float,
    zeta: float,
    delta: float = 0.05,
    constants: str = "tight",
) -> L1Bound:
    """Bound the l1 norm of the mean of N(mu, I), block by block (Algorithm 4).

    Parameters
    ----------
    source : callable, iterator or table
        Independent Gaussian rows, already whitened by the advice.
    block_size : int
        The coordinates in a block. Smaller blocks give a closer bound on a sparse mean.
    alpha, zeta : float
        The lowest and the highest level at which each block's norm is tested. Levels double.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    constants : {"tight", "printed"}, default "tight"
        "tight" takes the sample count from exact laws or Cantelli's inequality. "printed" takes
        the paper's, which is so large that in practice it needs `simulate`.

    Returns
    -------
    L1Bound

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([0.3, 0, 0, -0.2]), rng=0)
    >>> 0.5 <= ga.testers.approx_l1(source, block_size=2, alpha=0.05, zeta=4).bound < 2
    True
    """

    def partition(d: int) -> Partition:
        return Partition.contiguous(d, block_size)

    return _run(MeanQuestion, source, partition, doubling_levels(alpha, zeta), delta, constants)


def vectorized_approx_l1(
    source: Source,
    *,
    alpha: float,
    zeta: float,
    block_size: int | None = None,
    scheme: str | Partition = "pairs",
    delta: float = 0.05,
    constants: str = "tight",
    rng: Seed = None,
) -> L1Bound:
    """Bound the sum of the absolute entries of Sigma - I, block by block (Algorithm 5).

    Parameters
    ----------
    source : callable, iterator or table
        Independent Gaussian rows, already whitened by the advice.
    alpha, zeta : float
        The lowest and the highest level at which each block's norm is tested. Levels double.
    block_size : int, optional
        The coordinates in a block. By default one block holds them all.
    scheme : {"pairs", "random"} or Partition, default "pairs"
        The blocks: `Partition.pair_cover`, `Partition.random`, or any that cover every pair.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    constants : {"tight", "printed"}, default "tight"
        "tight" takes the sample count from exact laws or Cantelli's inequality. "printed" takes
        the paper's, which is so large that in practice it needs `simulate`.
    rng : int or numpy.random.Generator, optional
        The source of randomness for the "random" scheme.

    Returns
    -------
    L1Bound

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([0, 0], [[1, 0.2], [0.2, 1]]), rng=0)
    >>> 0.4 <= ga.testers.vectorized_approx_l1(source, alpha=0.05, zeta=4).bound < 2
    True
    """

    def partition(d: int) -> Partition:
        return matrix_cover(scheme, d, d if block_size is None else block_size, rng)

    levels = doubling_levels(alpha, zeta)
    return _run(CovarianceQuestion, source, partition, levels, delta, constants)


def matrix_cover(scheme: str | Partition, dimension: int, block_size: int, rng: Seed) -> Partition:
    """The blocks that a user's `scheme` option stands for."""
    if isinstance(scheme, Partition):
        return covering(scheme, dimension, 2)
    if one_of("scheme", scheme, ("pairs", "random")) == "pairs":
        return Partition.pair_cover(dimension, block_size)
    return Partition.random(dimension, block_size, rng)


def covering(partition: Partition, dimension: int, order: int) -> Partition:
    """A user's partition, once it is known to leave out no cell."""
    if partition.dimension != dimension or partition.coverage(order)[0] == 0:
        cells = "coordinate" if order == 1 else "pair of coordinates"
        raise ValueError(f"the scheme must cover every {cells} in dimension {dimension}")
    return partition


def _decide(
    question: type[Question], source: Source, near: float, far: float, delta: float, constants: str
) -> Decision:
    if not number("epsilon1", near, 0) < number("epsilon2", far, LEAST_LEVEL, MOST_LEVEL):
        raise ValueError(f"epsilon1 must be below epsilon2, but they are {near} and {far}")

    def one_block(d: int) -> Partition:
        return Partition.contiguous(d, d)

    found = _run(question, source, one_block, [(near, far)], delta, constants)
    return Decision(found.outcome, found.n_samples, found.n_needed, found.reason)


def _run(
    question: type[Question],
    source: Source,
    partition: Callable[[int], Partition],
    levels: list[tuple[float, float]],
    delta: float,
    constants: str,
) -> L1Bound:
    reader = GaussianReader()
    with Stream(source, reader) as stream:
        if question is MeanQuestion:
            reader.known = Gaussian(np.zeros(stream.dimension))
        else:
            check_matrices("testing a covariance", stream.dimension)
        search = Search(
            question, partition(stream.dimension), levels, fraction("delta", delta), constants
        )
        needed = search.vote.n_samples
        unbounded = np.full(len(search.partition), np.inf)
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
