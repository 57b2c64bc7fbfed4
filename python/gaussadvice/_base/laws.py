"""The few probability laws that sample counts come from. SciPy is imported on first use."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any


@cache
def special() -> Any:
    import scipy.special

    return scipy.special


def normal_quantile(upper_tail: float) -> float:
    return -float(special().ndtri(upper_tail))


def chi_square_quantile(degrees: float, upper_tail: float) -> float:
    return float(special().chdtri(degrees, upper_tail))


def chi_square_lower_quantile(degrees: float, lower_tail: float) -> float:
    return 2 * float(special().gammaincinv(degrees / 2, lower_tail))


def squared_radius(epsilon: float) -> float:
    """The squared distance between the means of two unit Gaussians that are `epsilon` apart."""
    return 8 * float(special().erfinv(epsilon)) ** 2


def shift_total_variation(squared_distance: float) -> float:
    return math.erf(math.sqrt(squared_distance / 8))


def smallest_count(is_enough: Callable[[int], bool], least: int = 1) -> int:
    """The first count from `least` on that is enough, given that all larger ones are too."""
    low, high = least - 1, least
    while not is_enough(high):
        if high > 1e30:
            raise ValueError("no number of samples reaches this accuracy")
        low, high = high, 2 * high + 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high
