"""The few probability laws that sample counts come from. SciPy is imported on first use."""

import math
from collections.abc import Callable
from functools import cache
from types import ModuleType

MOST_EXACT_DEGREES = 200_000
"""Beyond this, SciPy cuts short its series for a chi-square's lower tail, and undercounts."""
MOST_SAMPLES = 1e30


@cache
def special() -> ModuleType:
    import scipy.special

    return scipy.special


def normal_quantile(upper_tail: float) -> float:
    return -float(special().ndtri(upper_tail))


def chi_square_quantile(degrees: float, upper_tail: float) -> float:
    return float(special().chdtri(degrees, upper_tail))


def chi_square_lower_quantile(degrees: float, lower_tail: float) -> float:
    """A value that a chi-square falls below with probability at most `lower_tail`."""
    if degrees <= MOST_EXACT_DEGREES or lower_tail > 0.5:
        return 2 * float(special().gammaincinv(degrees / 2, lower_tail))
    # Half a chi-square has density x^m exp(-x) / m!, with its mode at m. By Stirling's bound and
    # log(1 - u) <= -u - u^2 / 2, below m that is under the normal density of mean and variance m.
    mode = degrees / 2 - 1
    return 2 * (mode - normal_quantile(lower_tail) * math.sqrt(mode))


def squared_radius(epsilon: float) -> float:
    """The squared distance between the means of two unit Gaussians that are `epsilon` apart."""
    return 8 * float(special().erfinv(epsilon)) ** 2


def shift_total_variation(squared_distance: float) -> float:
    return math.erf(math.sqrt(squared_distance / 8))


def smallest_count(is_enough: Callable[[int], bool], least: int = 1) -> int:
    """The first count from `least` on that is enough, given that all larger ones are too."""
    low, high = least - 1, least
    while not is_enough(high):
        if high > MOST_SAMPLES:
            raise ValueError("no number of samples reaches this accuracy; use a larger epsilon")
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        if is_enough(middle):
            high = middle
        else:
            low = middle
    return high
