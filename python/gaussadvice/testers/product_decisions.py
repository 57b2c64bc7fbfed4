"""The Poissonised testers: equal, or at least epsilon apart? docs/guarantees.md has the proofs."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gaussadvice._base.laws import smallest_count, special
from gaussadvice._base.options import accuracy, fraction
from gaussadvice._base.types import Advice, Array, Seed, Source
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import as_product
from gaussadvice._sampling.readers import ProductReader
from gaussadvice._sampling.stream import OutOfRowsError, Stream
from gaussadvice.testers.majority import Decision, Outcome, cantelli, cheapest_vote
from gaussadvice.testers.product_pvalues import is_impossible

# Tuning: the proofs hold for any values, and the counts follow from them.
_OVERFLOW = 0.01
"""The part of delta for a Poisson count that exceeds the rows drawn for it."""
_FLOOR = 0.1
"""The identity statistic divides by no variance below this over d."""
_GRID = 1000
"""The least mean of the identity statistic is rounded down to a multiple of epsilon^2 over this."""

_MOST_ROWS = 10**9
"""NumPy's hypergeometric sampler takes no more."""

Separation = Callable[[int, float, int], tuple[float, float, float]]
"""From (d, epsilon, m): the statistic's deviation if equal; its least mean and deviation if far."""


def _identity_separation(d: int, epsilon: float, m: int) -> tuple[float, float, float]:
    """For the lecture's Z over m^2, whose mean is the floored chi-square sum X."""
    step = epsilon**2 / _GRID

    def could_be_far(steps: int) -> bool:
        """TV^2 <= (exp(X) - 1) / 4 + floor X."""
        return math.expm1(steps * step) / 4 + _FLOOR * steps * step >= epsilon**2

    x = step * (smallest_count(could_be_far) - 1)
    spike = math.sqrt(x * d / _FLOOR)
    far = 2 * (2 * math.sqrt(d) + spike) ** 2 / m**2 + 4 * x * (2 + spike) / m
    return math.sqrt(8 * d) / m, x, math.sqrt(far)


def _closeness_separation(d: int, epsilon: float, m: int) -> tuple[float, float, float]:
    """For the sum of ((W - V)^2 - W - V) / (W + V) over the counts of ones and of zeros."""
    mean = (epsilon * m / (math.sqrt(m) + math.sqrt(2 * d))) ** 2
    return math.sqrt(4 * d), mean, math.sqrt(4 * d + 6 * mean)


@dataclass(frozen=True)
class _Design:
    rounds: int
    intensity: int
    """The mean of each coordinate's Poisson number of rows."""
    rows: int
    """Drawn in each round: enough for the largest of those numbers."""
    threshold: float


@lru_cache(maxsize=256)
def _design(separation: Separation, d: int, epsilon: float, delta: float) -> _Design:
    def round_error(m: int) -> float:
        null, mean, far = separation(d, epsilon, m)
        return cantelli(null + far, mean)

    vote = cheapest_vote(round_error, (1 - _OVERFLOW) * delta)
    null, mean, far = separation(d, epsilon, vote.batch)
    overflow = _OVERFLOW * delta / (2 * d * vote.rounds)
    rows = smallest_count(lambda k: special().pdtrc(k, vote.batch) <= overflow, vote.batch)
    return _Design(vote.rounds, vote.batch, rows, mean * null / (null + far))


def _poissonised(counts: Counts, intensity: int, rng: np.random.Generator) -> tuple[Array, Array]:
    """The ones and the zeros among each coordinate's own Poisson number of the rows."""
    if counts.n >= _MOST_ROWS:
        raise ValueError(
            f"a round of {counts.n:,} rows is over the limit of 1e9; use a larger epsilon"
        )
    sizes = rng.poisson(intensity, counts.dimension).clip(max=counts.n)
    ones = rng.hypergeometric(counts.tallies, counts.n - counts.tallies, sizes)
    return ones.astype(float), (sizes - ones).astype(float)


def product_identity_decision(
    source: Source, q: Advice, *, epsilon: float, delta: float = 0.05, rng: Seed = None
) -> Decision:
    """Decide whether independent bits have given probabilities, or are far from them.

    It draws on the order of sqrt(d) / epsilon^2 rows of d bits.

    Parameters
    ----------
    source : callable, iterator or table
        Independent rows of independent bits.
    q : BinaryProduct
        The distribution that it must accept.
    epsilon : float
        The total variation from which it must reject. Closer than that, it may do either.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    rng : int or numpy.random.Generator, optional
        The source of the tester's own randomness.

    Returns
    -------
    Decision

    Examples
    --------
    >>> import gaussadvice as ga
    >>> fair, bent = ga.BinaryProduct([0.5, 0.5]), ga.BinaryProduct([0.5, 0.7])
    >>> ga.testers.product_identity_decision(ga.simulate(bent, 0), fair, epsilon=0.1, rng=1).outcome
    <Outcome.REJECT: 'reject'>
    """
    null = as_product(q)
    generator = np.random.default_rng(rng)
    reader = ProductReader()
    stream = Stream.like(null, source, reader)
    flipped = null.probabilities > 0.5
    rare = np.minimum(null.probabilities, 1 - null.probabilities)
    weights = 1 / np.maximum(rare * (1 - rare), _FLOOR / null.dimension)

    def statistic(design: _Design) -> float:
        ones, zeros = _poissonised(stream.take(design.rows), design.intensity, generator)
        if is_impossible(stream.pool, null.probabilities):
            return math.inf
        seen = np.where(flipped, zeros, ones)
        excess = (seen - design.intensity * rare) ** 2 - seen
        return float((excess * weights).sum()) / design.intensity**2

    return _decide(_identity_separation, statistic, {stream: reader}, epsilon, delta)


def product_closeness_decision(
    source_a: Source, source_b: Source, *, epsilon: float, delta: float = 0.05, rng: Seed = None
) -> Decision:
    """Decide whether two sources of independent bits are the same, or far apart.

    It draws on the order of max(sqrt(d) / epsilon^2, d^(3/4) / epsilon) rows of d bits from each.

    Parameters
    ----------
    source_a, source_b : callable, iterator or table
        Independent rows of independent bits.
    epsilon : float
        The total variation from which it must reject. Closer than that, it may do either.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.
    rng : int or numpy.random.Generator, optional
        The source of the tester's own randomness.

    Returns
    -------
    Decision
        Its counts are over both sources.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> bits = ga.BinaryProduct([0.5, 0.1, 0.9])
    >>> sources = ga.simulate(bits, 0), ga.simulate(bits, 1)
    >>> ga.testers.product_closeness_decision(*sources, epsilon=0.1, rng=2).accepted
    True
    """
    generator = np.random.default_rng(rng)
    reader_a, reader_b = ProductReader(), ProductReader()
    stream_a = Stream(source_a, reader_a)
    stream_b = Stream(source_b, reader_b, stream_a.dimension, stream_a.labels)

    def cells(stream: Stream[Counts], design: _Design) -> Array:
        return np.concatenate(_poissonised(stream.take(design.rows), design.intensity, generator))

    def statistic(design: _Design) -> float:
        w, v = cells(stream_a, design), cells(stream_b, design)
        excess = (w - v) ** 2 - w - v
        return float((excess / np.maximum(w + v, 1)).sum())

    sources = {stream_a: reader_a, stream_b: reader_b}
    return _decide(_closeness_separation, statistic, sources, epsilon, delta)


def _decide(
    separation: Separation,
    statistic: Callable[[_Design], float],
    sources: dict[Stream[Counts], ProductReader],
    epsilon: float,
    delta: float,
) -> Decision:
    """Counts in the result are over all the sources. Voting stops once the majority is certain."""
    with ExitStack() as stack:
        streams = [stack.enter_context(stream) for stream in sources]
        design = _design(
            separation, streams[0].dimension, accuracy("epsilon", epsilon), fraction("delta", delta)
        )
        needed = len(streams) * design.rounds * design.rows
        streams[0].expect(needed)
        accepts = rejects = 0
        try:
            while 2 * max(accepts, rejects) < design.rounds:
                if statistic(design) > design.threshold:
                    rejects += 1
                else:
                    accepts += 1
            problems = (reader.contradiction(stream.pool) for stream, reader in sources.items())
            reason = next((problem for problem in problems if problem), "")
            outcome = Outcome.ACCEPT if accepts > rejects and not reason else Outcome.REJECT
        except OutOfRowsError:
            outcome, reason = Outcome.TOO_FEW_SAMPLES, f"up to {needed:,} rows are needed"
    return Decision(outcome, sum(stream.n for stream in streams), needed, reason)
