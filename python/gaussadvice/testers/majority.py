"""Majority votes over independent rounds: how many rounds, of how many samples."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from gaussadvice._base.laws import smallest_count, special


class Outcome(Enum):
    ACCEPT = "accept"
    REJECT = "reject"
    TOO_FEW_SAMPLES = "too few samples"


@dataclass(frozen=True)
class Decision:
    outcome: Outcome
    n_samples: int
    n_needed: int
    reason: str = ""

    @property
    def accepted(self) -> bool:
        return self.outcome is Outcome.ACCEPT

    def __bool__(self) -> bool:
        return self.accepted


@dataclass(frozen=True)
class Vote:
    rounds: int
    batch: int

    @property
    def n_samples(self) -> int:
        return self.rounds * self.batch


def majority_error(rounds: int, round_error: float) -> float:
    """The exact binomial chance that most of an odd number of rounds are wrong."""
    return float(special().betainc((rounds + 1) / 2, (rounds + 1) / 2, round_error))


def rounds_needed(round_error: float, delta: float, least: int) -> int:
    if round_error >= 0.5:
        raise ValueError("a round errs half of the time, so no majority helps")
    return (
        2 * smallest_count(lambda k: majority_error(2 * k + 1, round_error) <= delta, least // 2)
        + 1
    )


def cheapest_vote(round_error: Callable[[int], float], delta: float) -> Vote:
    """`round_error(batch)` bounds the chance that a round is wrong; it falls as batches grow."""

    def vote(rounds: int) -> Vote:
        allowed = special().betaincinv((rounds + 1) / 2, (rounds + 1) / 2, delta)
        return Vote(rounds, smallest_count(lambda batch: round_error(batch) <= allowed, 3))

    # The best majority lets each round err about one time in eight.
    likely = rounds_needed(0.125, delta, 1)
    options = {max(likely + step, 1) for step in (-4, -2, 0, 2, 4)}
    return min(map(vote, sorted(options)), key=lambda option: option.n_samples)


def cantelli(deviation: float, margin: float) -> float:
    """Bounds the chance of straying `margin` from the mean in a given direction."""
    return 1 / (1 + (margin / deviation) ** 2) if margin > 0 else 1.0


def printed_rounds(delta: float) -> int:
    return math.ceil(math.log(12 / delta)) | 1
