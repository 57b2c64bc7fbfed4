"""The Poissonised testers: equal, or at least epsilon apart? docs/guarantees.md has the proofs."""

import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from gaussadvice._base.laws import smallest_count, special
from gaussadvice._base.options import fraction
from gaussadvice._base.types import Array, Seed
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import as_product
from gaussadvice._sampling.readers import ProductReader
from gaussadvice._sampling.stream import OutOfRowsError, Stream
from gaussadvice.testers.majority import Decision, Outcome, cantelli, cheapest_vote
from gaussadvice.testers.product_pvalues import is_impossible

_OVERFLOW = 0.01
"""The part of delta for a Poisson count that exceeds the rows drawn for it."""
_FLOOR = 0.1
"""The identity statistic divides by no variance below this over d."""

Separation = Callable[[int, float, int], tuple[float, float, float]]
"""From (d, epsilon, m): the statistic's deviation if equal; its least mean and deviation if far."""


def _identity_separation(d: int, epsilon: float, m: int) -> tuple[float, float, float]:
    """For the lecture's Z over m^2, whose mean is the floored chi-square sum X."""
    step = epsilon**2 / 1000
    x = step * (
        smallest_count(lambda k: math.expm1(k * step) / 4 + _FLOOR * k * step >= epsilon**2) - 1
    )
    spike = math.sqrt(x * d / _FLOOR)
    far = 2 * (2 * math.sqrt(d) + spike) ** 2 / m**2 + 4 * x * (2 + spike) / m
    return math.sqrt(8 * d) / m, x, math.sqrt(far)


def _closeness_separation(d: int, epsilon: float, m: int) -> tuple[float, float, float]:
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
    if counts.n >= 10**9:
        raise ValueError(
            f"a round of {counts.n:,} rows is over the limit of 1e9; use a larger epsilon"
        )
    sizes = rng.poisson(intensity, len(counts._ones)).clip(max=counts.n)
    ones = rng.hypergeometric(counts._ones, counts.n - counts._ones, sizes)
    return ones.astype(float), (sizes - ones).astype(float)


def product_identity_decision(
    source: Any, q: Any, *, epsilon: float, delta: float = 0.05, rng: Seed = None
) -> Decision:
    """With probability 1 - delta, accepts if the source is q and rejects if it is epsilon away.

    It draws on the order of sqrt(d) / epsilon^2 rows.
    """
    null, generator, reader = as_product(q), np.random.default_rng(rng), ProductReader()
    stream = Stream.like(null, source, reader)
    flipped, rare = null._p > 0.5, np.minimum(null._p, 1 - null._p)
    weights = 1 / np.maximum(rare * (1 - rare), _FLOOR / null.dimension)

    def statistic(design: _Design) -> float:
        ones, zeros = _poissonised(stream.take(design.rows), design.intensity, generator)
        if is_impossible(stream.pool, null._p):
            return math.inf
        seen, m = np.where(flipped, zeros, ones), design.intensity
        return float((((seen - m * rare) ** 2 - seen) * weights).sum()) / m**2

    return _decide(_identity_separation, statistic, {stream: reader}, epsilon, delta)


def product_closeness_decision(
    source_a: Any, source_b: Any, *, epsilon: float, delta: float = 0.05, rng: Seed = None
) -> Decision:
    """With probability 1 - delta, accepts equal sources and rejects ones that are epsilon apart.

    It draws on the order of max(sqrt(d) / epsilon^2, d^(3/4) / epsilon) rows from each.
    """
    generator, readers = np.random.default_rng(rng), (ProductReader(), ProductReader())
    first = Stream(source_a, readers[0])
    streams = first, Stream(source_b, readers[1], first.dimension, first.labels)

    def statistic(design: _Design) -> float:
        w, v = (
            np.concatenate(_poissonised(s.take(design.rows), design.intensity, generator))
            for s in streams
        )
        return float((((w - v) ** 2 - w - v) / np.maximum(w + v, 1)).sum())

    return _decide(
        _closeness_separation, statistic, dict(zip(streams, readers, strict=True)), epsilon, delta
    )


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
            separation, streams[0].dimension, fraction("epsilon", epsilon), fraction("delta", delta)
        )
        needed, votes, reason = len(streams) * design.rounds * design.rows, [0, 0], ""
        streams[0].expect(needed)
        try:
            while 2 * max(votes) < design.rounds:
                votes[statistic(design) > design.threshold] += 1
            problems = (reader.contradiction(stream.pool) for stream, reader in sources.items())
            reason = next(filter(None, problems), "")
            outcome = Outcome.ACCEPT if votes[0] > votes[1] and not reason else Outcome.REJECT
        except OutOfRowsError:
            outcome, reason = Outcome.TOO_FEW_SAMPLES, f"up to {needed:,} rows are needed"
    return Decision(outcome, sum(stream.n for stream in streams), needed, reason)
