"""When to fit, when to look and when to give up. Only the fewest rows bear on the guarantee."""

import math

from gaussadvice import _core
from gaussadvice._checks.gaussian_laws import rows_to_whiten
from gaussadvice._learners.exact.gaussian import pilot_rows
from gaussadvice._learners.stationary.plan import Plan
from gaussadvice._learners.targets import AnyTarget
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._noise.noise import CONSTANT, DOMINATED, DRIFTING, FEWEST_ROWS, SAFE_DEGREES, Noise

QUIETEST = 1e-6
"""Fits take the noise to be at least this part of the ideal model's."""

# The large-sample guarantee rests on these three.
_FIRST_LOOK = 96
_LEAST_GROWTH = 1 + _core.LEAST_LOOK_SPACING
"""The advice's bound allows for looks that are no closer together than this."""
_FEWEST_IF_QUIET = 300
"""Rows that are quieter than the yardstick are believed from here on: an event that happens in one
row of a hundred has then been seen, 19 times in 20."""

# Tuning.
_FIRST_FIT = 32
_EARLY = 0.12
"""Up to this part of the expected count, fits are too early to matter much."""
_EARLY_FIT_GROWTH, _FIT_GROWTH = 1.7, 1.18
"""From one fit to the next, the count grows so many times."""
_MOST_CANDIDATES, _FEWEST_CANDIDATES, _CANDIDATE_VALUES = 20, 5, 4_000_000
"""As many candidates are kept as fit in so many numbers, within these limits."""

_STALE, _STALE_IF_UNSURE, _STALE_IF_RARE = 40, 4, 1.5
"""The noise is surveyed again when the rows have grown so many times, even if no bound is near."""
_UNSURE = 0.05
"""A noise level with a larger relative error than this goes stale sooner."""
_LONGEST_LEAP, _TROUBLED_GROWTH = 4, 1.25
"""The most that the count grows between looks: usually, and while the noise is in doubt."""
_PACE, _MOST_GROWTH = 0.17, 1.7
"""Looks are further apart by this power of how far the advice's bound still has to go."""
_LUCKIEST = 0.55
"""Advice is hardly ever accepted before this part of what it usually takes."""
_HOPEFUL_ERRORS, _EARLIEST = 1.5, 0.3
"""The plain bound is tried so many standard errors early, but not before this part of its count."""
_MARGIN, _WARY_ERRORS = 1.02, 2
"""The most rows that a forecast allows: this multiple, and so many standard errors more."""

# How long to wait for trouble to pass: (times the ideal model's count, least rows, most rows).
_PATIENCE = {
    DRIFTING: (1, 1 << 10, 1 << 17),
    CONSTANT: (1, 1 << 13, 1 << 17),
    DOMINATED: (4, 1 << 14, 1 << 17),
}
_PATIENCE_WITH_CHAINS = (100, 1 << 16, 1 << 17)


def fewest_rows(target: AnyTarget) -> int:
    """For any bound. A covariance must whiten its own rows without making them look tame."""
    return max(FEWEST_ROWS, rows_to_whiten(target.rank)) if target.products else FEWEST_ROWS


def fewest_to_stop(ideal_rows: int) -> int:
    """So few rows would often hold no sign of a rare event, or of a slow chain."""
    least = min(ideal_rows + _FIRST_LOOK, 2 * _FIRST_LOOK)
    return max(least, min(ideal_rows, _FEWEST_IF_QUIET))


def first_look(target: AnyTarget) -> int:
    if not target.products:
        return _FIRST_LOOK
    n, size = max(_FIRST_LOOK, pilot_rows(target.rank)), 1
    while n > size * target.capacity:
        size *= 2
    return -(-n // size) * size


def first_fit(target: AnyTarget) -> int:
    return first_look(target) if target.products else _FIRST_FIT


def next_fit(n: int, expected: float, has_moved: bool) -> int:
    is_urgent = has_moved and n >= _EARLY * expected
    return math.ceil(n * (_FIT_GROWTH if is_urgent else _EARLY_FIT_GROWTH))


def most_candidates(batches: BatchSums) -> int:
    affordable = _CANDIDATE_VALUES // batches.sums.shape[1]
    return min(max(affordable, _FEWEST_CANDIDATES), _MOST_CANDIDATES)


def is_plain_due(n: int, noise: Noise, plan: Plan) -> bool:
    """Whether its bound might pass, or the survey that it would make is needed anyway."""
    is_sure = noise.uncertainty < _UNSURE and noise.lags == 1
    growth = _STALE_IF_RARE if noise.rare else _STALE if is_sure else _STALE_IF_UNSURE
    is_stale = bool(noise.trouble) or n >= growth * noise.n
    return is_stale or n >= _earliest_part(noise) * plan.plain_rows


def _earliest_part(noise: Noise) -> float:
    """The plain estimate might need only this part of the count that the noise suggests."""
    from_rare_bits = noise.rare / max(noise.features, 1) / 2
    return max(1 - _HOPEFUL_ERRORS * noise.uncertainty - from_rare_bits, _EARLIEST)


def most_rows(noise: Noise, plain_rows: int) -> int:
    return math.ceil(plain_rows * (_MARGIN + _WARY_ERRORS * noise.uncertainty))


def next_look(n: int, noise: Noise, plan: Plan, advised_rows: float, fitting: float) -> int:
    """`fitting` is the count at which the latest fit expects its own error to be epsilon."""
    if noise.trouble:
        return math.ceil(_TROUBLED_GROWTH * n)
    wanted = max(_earliest_part(noise) * plan.plain_rows, (n + plan.plain_rows) / 2)
    if math.isfinite(plan.test_rows):
        # A bound can fall suddenly: by luck, or when the fit finds what is wrong.
        growth = min(max((advised_rows / n) ** _PACE, _LEAST_GROWTH), _MOST_GROWTH)
        soonest_if_perfect = max(_LUCKIEST * plan.test_rows, _MOST_GROWTH * n)
        soonest = min(_LUCKIEST * (plan.test_rows + fitting), soonest_if_perfect)
        wanted = min(wanted, max(growth * n, soonest))
    leap = _LONGEST_LEAP if noise.degrees >= SAFE_DEGREES else _TROUBLED_GROWTH  # Outliers fade.
    return max(math.ceil(min(wanted, leap * n)), n + 1)


def is_hopeless(trouble: str, n: int, ideal_rows: int, budget: int | None) -> bool:
    """A budget says how long the user will wait, for anything but a drift."""
    if budget is not None and trouble != DRIFTING:
        return False
    times, least, most = _PATIENCE.get(trouble, _PATIENCE_WITH_CHAINS)
    return n >= max(min(times * ideal_rows, max(most, ideal_rows)), least)
