"""Sample-complexity bounds from the two sources.

These are orders of growth. The sources give no constants, so a value compares settings and is never
a sample size. For those, see `plan_mean`, `plan_covariance` and a result's `n_without_advice`.
"""

import math
from dataclasses import dataclass

from gaussadvice._base.options import fraction, number, whole_number

_CONSTANT = "up to an unknown constant"
_LOGARITHMS = "up to an unknown constant and logarithmic factors"


@dataclass(frozen=True)
class Order:
    value: float
    caveat: str

    def __float__(self) -> float:
        return self.value


def _checked(d: int, epsilon: float) -> tuple[int, float]:
    return whole_number("d", d), fraction("epsilon", epsilon) ** 2


def mean_upper(d: int, epsilon: float, l1_error: float, eta: float = 0.25) -> Order:
    """Theorem 1.1: what Algorithm 1 draws."""
    d, square = _checked(d, epsilon)
    f = number("l1_error", l1_error, 0) ** 2 / (d ** (1 - 4 * number("eta", eta, 0, 0.25)) * square)
    return Order(d / square * (d**-eta + min(1, f)), _LOGARITHMS)


def covariance_upper(d: int, epsilon: float, l1_error: float, eta: float = 1.0) -> Order:
    """Theorem 1.2, as the paper states it."""
    d, square = _checked(d, epsilon)
    f = number("l1_error", l1_error, 0) ** 2 / (d ** (2 - number("eta", eta, 0, 1)) * square)
    caveat = f"{_LOGARITHMS}; unproved, as Lemma D.4 omits the overlap of the blocks"
    return Order(d**2 / square * (d**-eta + min(1, f)), caveat)


def mean_lower(d: int, epsilon: float, l1_error: float) -> Order:
    """Theorem 1.3: what any algorithm needs, given only that the advice is within `l1_error`."""
    d, square = _checked(d, epsilon)
    free = min(d, number("l1_error", l1_error, 0) ** 2 / square)
    return Order(free / (square * -math.log(epsilon)), _CONSTANT)


def covariance_lower(d: int, epsilon: float, l1_error: float) -> Order:
    """Theorem 1.4: the same for a covariance."""
    return mean_lower(whole_number("d", d) ** 2, epsilon, l1_error)


def gaussian_learning(d: int, epsilon: float) -> Order:
    """The lecture's tight bound for a covariance, with no advice."""
    return product_learning(whole_number("d", d) ** 2, epsilon)


def product_learning(d: int, epsilon: float) -> Order:
    """The lecture's tight bound for a binary product, and for a Gaussian's mean."""
    d, square = _checked(d, epsilon)
    return Order(d / square, _CONSTANT)


def product_identity(d: int, epsilon: float) -> Order:
    """The lecture's tight bound for testing against a known binary product."""
    d, square = _checked(d, epsilon)
    return Order(math.sqrt(d) / square, _CONSTANT)


def product_closeness(d: int, epsilon: float) -> Order:
    """The lecture's tight bound for testing two unknown binary products against each other."""
    return Order(max(product_identity(d, epsilon).value, d**0.75 / epsilon), _CONSTANT)
