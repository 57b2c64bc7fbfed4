"""Majority votes over independent rounds: how many rounds, of how many samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from gaussadvice._base.laws import smallest_count, special

LEAST_BATCH = 3
"""Centring a batch costs one row, and T_n needs two more."""

# Tuning: these only guide the search for a cheap vote, and any vote that it finds is valid.
_BEST_ROUND_ERROR = 0.125
_NEARBY_ROUNDS = (-4, -2, 0, 2, 4)


class Outcome(Enum):
    """What a tester concluded.

    Attributes
    ----------
    ACCEPT
        The source is near what it was compared with.
    REJECT
        It is far, or its rows do not fit the model.
    TOO_FEW_SAMPLES
        The source ended first. This says nothing about the distance.

    Examples
    --------
    >>> from gaussadvice import testers
    >>> testers.tolerant_mean_test([[0.3, -1.2]], 0.1, 0.2).outcome
    <Outcome.TOO_FEW_SAMPLES: 'too few samples'>
    """

    ACCEPT = "accept"
    REJECT = "reject"
    TOO_FEW_SAMPLES = "too few samples"


@dataclass(frozen=True)
class Decision:
    """A tester's answer. It is true just when the tester accepted.

    Attributes
    ----------
    outcome : Outcome
        What the tester concluded.
    n_samples : int
        The rows that it drew, from all of its sources.
    n_needed : int
        The most rows that it could need.
    reason : str
        Why it had too few rows, or how they did not fit the model. Otherwise it is empty.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([1.0, 0.0]), rng=0)
    >>> decision = ga.testers.tolerant_mean_test(source, 0.1, 0.2)
    >>> decision.accepted, decision.n_samples == decision.n_needed
    (False, True)
    """

    outcome: Outcome
    n_samples: int
    n_needed: int
    reason: str = ""

    @property
    def accepted(self) -> bool:
        """Whether the outcome is `Outcome.ACCEPT`."""
        return self.outcome is Outcome.ACCEPT

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Vote:
    """An odd number of `rounds`, each of `batch` new rows."""

    rounds: int
    batch: int

    @property
    def n_samples(self) -> int:
        return self.rounds * self.batch


def majority_error(rounds: int, round_error: float) -> float:
    """The exact binomial chance that most of an odd number of rounds are wrong."""
    return float(special().betainc((rounds + 1) / 2, (rounds + 1) / 2, round_error))


def rounds_needed(round_error: float, delta: float, least: int) -> int:
    """The first odd number from `least` on at which the majority errs with chance at most delta."""
    if round_error >= 0.5:
        raise ValueError("a round errs half of the time, so no majority helps")
    pairs = smallest_count(lambda k: majority_error(2 * k + 1, round_error) <= delta, least // 2)
    return 2 * pairs + 1


def cheapest_vote(round_error: Callable[[int], float], delta: float) -> Vote:
    """`round_error(batch)` bounds the chance that a round is wrong; it falls as batches grow."""

    def vote(rounds: int) -> Vote:
        allowed = special().betaincinv((rounds + 1) / 2, (rounds + 1) / 2, delta)
        return Vote(rounds, smallest_count(lambda n: round_error(n) <= allowed, LEAST_BATCH))

    likely = rounds_needed(_BEST_ROUND_ERROR, delta, 1)
    options = {max(likely + step, 1) for step in _NEARBY_ROUNDS}
    return min(map(vote, sorted(options)), key=lambda option: option.n_samples)


def cantelli(deviation: float, margin: float) -> float:
    """Bounds the chance of straying `margin` from the mean in a given direction."""
    return 1 / (1 + (margin / deviation) ** 2) if margin > 0 else 1.0


def printed_rounds(delta: float) -> int:
    """The paper's log(12 / delta), rounded up to an odd number."""
    rounds = math.ceil(math.log(12 / delta))
    return rounds if rounds % 2 else rounds + 1
