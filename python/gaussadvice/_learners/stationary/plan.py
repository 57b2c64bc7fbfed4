"""How delta is divided for noise of a given shape, and what each route then costs."""

import math
from bisect import bisect_left
from dataclasses import dataclass
from functools import lru_cache

from gaussadvice import _core
from gaussadvice._base.laws import smallest_count, squared_radius
from gaussadvice._learners.ledger import ADVICE, PLAIN, Ledger
from gaussadvice._learners.problem import Kind
from gaussadvice._learners.stationary.plain import PlainBound
from gaussadvice._noise.metrics import gaussian_total_variation
from gaussadvice._noise.noise import Noise

# Tuning. None of these bears on the guarantee.
MOST_EXTRA = 1.044
"""Useless advice may cost this many times the advice-free count."""
_PLAIN_PARTS = tuple((k / 64) ** 2 for k in range(5, 58))
"""The parts of delta that may be kept for the plain estimate. Less leaves more for the advice."""
_WORTH_TESTING = 0.8
"""Advice gets a share if accepting it would cost less than this part of the advice-free count."""
_USUAL_BATCHES = 200
"""The cost of a test is foreseen for so many batches."""
_RADIUS_STEPS = 1e4
"""A radius with no formula is found to this many parts in epsilon squared."""


@dataclass(frozen=True, slots=True)
class Plan:
    ledger: Ledger
    curve: PlainBound
    """The plain estimate's bound, at its share."""
    plain_rows: int
    """At which that reaches epsilon."""
    rows_without_advice: int
    """The same with all of delta."""
    test_rows: float
    """What it usually takes to accept perfect advice."""
    radius: float
    """The squared error at which a candidate can be epsilon from the truth."""


@lru_cache(maxsize=64)
def plan_for(kind: Kind, epsilon: float, noise: Noise, ledger: Ledger, can_fit: bool) -> Plan:
    """Divides an empty ledger, and keeps to one that has entries."""
    delta, radius = ledger.delta, _radius(kind, epsilon)
    alone = PlainBound.of(kind, noise, delta).rows_for(epsilon)

    def test_rows(share: float) -> float:
        if not share:
            return math.inf
        error_noise = noise.of_error_estimate(1, direction=noise.hoped_direction(_USUAL_BATCHES))
        return _core.running_error_bound(0, 0, error_noise, share) / radius

    def is_affordable(part: float) -> bool:
        return PlainBound.of(kind, noise, part * delta)(MOST_EXTRA * alone) <= epsilon

    if not ledger.entries:
        # The plain estimate gets the least that it can afford; all, if no test can pay.
        part = 1.0
        if can_fit and noise.trace:
            part = (*_PLAIN_PARTS, 1.0)[bisect_left(_PLAIN_PARTS, True, key=is_affordable)]
        if test_rows((1 - part) * delta) >= _WORTH_TESTING * alone:
            part = 1
        ledger = ledger.spend(PLAIN, part * delta)
        ledger = ledger.spend(ADVICE, ledger.unspent)
    curve = PlainBound.of(kind, noise, ledger.share_of(PLAIN))
    return Plan(
        ledger, curve, curve.rows_for(epsilon), alone, test_rows(ledger.share_of(ADVICE)), radius
    )


@lru_cache(maxsize=256)
def _radius(kind: Kind, epsilon: float) -> float:
    if kind == "mean":
        return squared_radius(epsilon)
    if kind == "product":
        return math.log1p(4 * epsilon**2)
    scale = _RADIUS_STEPS / epsilon**2
    return smallest_count(lambda k: gaussian_total_variation(k / scale) >= epsilon) / scale
