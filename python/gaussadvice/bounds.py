"""Sample-complexity bounds from the two sources.

These are orders of growth. The sources give no constants, so a value compares settings and is never
a sample size. For those, see `plan_mean`, `plan_covariance` and a result's `n_without_advice`.
"""

import math
from dataclasses import dataclass

from gaussadvice._base.options import accuracy, number, whole_number

__all__ = [
    "Order",
    "covariance_lower",
    "covariance_upper",
    "gaussian_learning",
    "mean_lower",
    "mean_upper",
    "product_closeness",
    "product_identity",
    "product_learning",
]

_CONSTANT = "up to an unknown constant"
_LOGARITHMS = "up to an unknown constant and logarithmic factors"


@dataclass(frozen=True)
class Order:
    """An order of growth, evaluated at one setting. ``float`` gives its value.

    Attributes
    ----------
    value : float
        The formula, with every unknown factor taken as 1.
    caveat : str
        Which factors those are.

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> bounds.product_learning(100, 0.5)
    Order(value=400.0, caveat='up to an unknown constant')
    """

    value: float
    caveat: str

    def __float__(self) -> float:
        return self.value


def _checked(d: int, epsilon: float) -> tuple[int, float]:
    return whole_number("d", d), accuracy("epsilon", epsilon)


def _squared_error(l1_error: float) -> float:
    return number("l1_error", l1_error, 0) ** 2


def mean_upper(d: int, epsilon: float, l1_error: float, eta: float = 0.25) -> Order:
    """The order of the samples that Algorithm 1 draws (Theorem 1.1).

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.
    l1_error : float
        The sum of the absolute errors of the advice's mean, after whitening.
    eta : float, default 0.25
        From 0 to 1/4. A larger one makes the test cheaper and its bound looser.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.mean_upper(10_000, 0.1, l1_error=0).value)
    100000
    """
    d, epsilon = _checked(d, epsilon)
    eta = number("eta", eta, 0, 0.25)
    fitting = _squared_error(l1_error) / (d ** (1 - 4 * eta) * epsilon**2)
    return Order(d / epsilon**2 * (d**-eta + min(1, fitting)), _LOGARITHMS)


def covariance_upper(d: int, epsilon: float, l1_error: float, eta: float = 1.0) -> Order:
    """The order of the samples that Algorithm 6 draws, as Theorem 1.2 states it.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.
    l1_error : float
        The sum of the absolute errors of the advice's covariance, after whitening.
    eta : float, default 1
        From 0 to 1. A larger one makes the test cheaper and its bound looser.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.covariance_upper(100, 0.1, l1_error=0).value)
    10000
    """
    d, epsilon = _checked(d, epsilon)
    eta = number("eta", eta, 0, 1)
    fitting = _squared_error(l1_error) / (d ** (2 - eta) * epsilon**2)
    caveat = f"{_LOGARITHMS}; unproved, as Lemma D.4 omits the overlap of the blocks"
    return Order(d**2 / epsilon**2 * (d**-eta + min(1, fitting)), caveat)


def mean_lower(d: int, epsilon: float, l1_error: float) -> Order:
    """The order that any learner of a mean needs, knowing only the advice's error (Theorem 1.3).

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.
    l1_error : float
        The sum of the absolute errors of the advice's mean, after whitening.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.mean_lower(10_000, 0.1, l1_error=1).value)
    4343
    """
    d, epsilon = _checked(d, epsilon)
    free_parameters = min(d, _squared_error(l1_error) / epsilon**2)
    return Order(free_parameters / (epsilon**2 * -math.log(epsilon)), _CONSTANT)


def covariance_lower(d: int, epsilon: float, l1_error: float) -> Order:
    """The order needed to learn a covariance, knowing only the advice's error (Theorem 1.4).

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.
    l1_error : float
        The sum of the absolute errors of the advice's covariance, after whitening.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.covariance_lower(100, 0.1, l1_error=50).value)
    434294
    """
    return mean_lower(whole_number("d", d) ** 2, epsilon, l1_error)


def gaussian_learning(d: int, epsilon: float) -> Order:
    """The lecture's tight order for learning a covariance with no advice: d^2 / epsilon^2.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.gaussian_learning(100, 0.1).value)
    1000000
    """
    return product_learning(whole_number("d", d) ** 2, epsilon)


def product_learning(d: int, epsilon: float) -> Order:
    """The lecture's tight order for learning a binary product or a mean: d / epsilon^2.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.product_learning(100, 0.1).value)
    10000
    """
    d, epsilon = _checked(d, epsilon)
    return Order(d / epsilon**2, _CONSTANT)


def product_identity(d: int, epsilon: float) -> Order:
    """The lecture's tight order for testing against a known binary product: sqrt(d) / epsilon^2.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.product_identity(100, 0.1).value)
    1000
    """
    d, epsilon = _checked(d, epsilon)
    return Order(math.sqrt(d) / epsilon**2, _CONSTANT)


def product_closeness(d: int, epsilon: float) -> Order:
    """The lecture's tight order for testing two unknown binary products against each other.

    It is the larger of sqrt(d) / epsilon^2 and d^(3/4) / epsilon.

    Parameters
    ----------
    d : int
        The dimension.
    epsilon : float
        The total variation that is to be reached or detected.

    Returns
    -------
    Order

    Examples
    --------
    >>> from gaussadvice import bounds
    >>> round(bounds.product_closeness(10_000, 0.5).value)
    2000
    """
    return Order(max(product_identity(d, epsilon).value, d**0.75 / epsilon), _CONSTANT)
