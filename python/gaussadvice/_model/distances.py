"""Distances between two distributions of one family."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from gaussadvice import _core
from gaussadvice._base.options import number
from gaussadvice._base.types import Advice
from gaussadvice._model import gaussian_distances, product_distances
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.product import BinaryProduct

Distribution: TypeAlias = Gaussian | BinaryProduct

_LARGE_SUM = 10
"""A chi-square sum this large bounds nothing, and a larger one could overflow."""


def as_distribution(advice: Advice) -> Distribution:
    given: Any = getattr(advice, "distribution", advice)
    return given if isinstance(given, BinaryProduct) else as_gaussian(given)


def comparable(first: Advice, second: Advice) -> tuple[Any, Any]:
    """Two distributions of one family, with their columns in the same order."""
    p, q = as_distribution(first), as_distribution(second)
    if type(p) is not type(q):
        raise TypeError(f"cannot compare a {type(p).__name__} with a {type(q).__name__}")
    p = p.aligned(q.labels)
    if p.dimension != q.dimension:
        raise ValueError(f"the dimensions differ: {p.dimension} and {q.dimension}")
    return p, q


def _family(p: Distribution) -> Any:
    return gaussian_distances if isinstance(p, Gaussian) else product_distances


def kl_divergence(p: Advice, q: Advice) -> float:
    """The Kullback-Leibler divergence KL(p || q).

    Parameters
    ----------
    p, q : Gaussian or BinaryProduct
        Two of one family, or results that hold them. Labelled columns are aligned.

    Returns
    -------
    float
        In nats. It is infinite if p gives a chance to something that q rules out.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> ga.kl_divergence(ga.Gaussian([1.0]), ga.Gaussian([0.0]))
    0.5
    """
    first, second = comparable(p, q)
    return float(_family(first).kl_divergence(first, second))


def hellinger(p: Advice, q: Advice) -> float:
    """The Hellinger distance: the root of one less the integral of sqrt(p q).

    Parameters
    ----------
    p, q : Gaussian or BinaryProduct
        Two of one family, or results that hold them. Labelled columns are aligned.

    Returns
    -------
    float
        From 0 to 1.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> round(ga.hellinger(ga.Gaussian([1.0]), ga.Gaussian([0.0])), 3)
    0.343
    """
    first, second = comparable(p, q)
    return math.sqrt(abs(math.expm1(-_family(first).bhattacharyya(first, second))))


@dataclass(frozen=True)
class Bounds:
    """Total variation is at least `lower` and at most `upper`."""

    lower: float
    upper: float


def total_variation_bounds(p: Advice, q: Advice) -> Bounds:
    """Closed-form bounds on total variation, from the Hellinger distance and Pinsker's inequality.

    For binary products they include the lecture's: the l1 distance and the chi-square sum.

    Parameters
    ----------
    p, q : Gaussian or BinaryProduct
        Two of one family, or results that hold them. Labelled columns are aligned.

    Returns
    -------
    Bounds
        With the fields `lower` and `upper`.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> bounds = ga.total_variation_bounds(ga.Gaussian([1.0]), ga.Gaussian([0.0]))
    >>> round(bounds.lower, 2), round(bounds.upper, 2)
    (0.12, 0.47)
    """
    first, second = comparable(p, q)
    lower = hellinger(first, second) ** 2
    uppers = [math.sqrt(lower * (2 - lower))]
    uppers += [math.sqrt(kl_divergence(a, b) / 2) for a, b in ((first, second), (second, first))]
    if isinstance(first, BinaryProduct):
        lower = max(lower, float(abs(first.probabilities - second.probabilities).max()))
        uppers.append(product_distances.l1_distance(first, second))
        sums = (
            product_distances.chi_square_sum(a, b) for a, b in ((first, second), (second, first))
        )
        uppers.append(math.sqrt(math.expm1(min(*sums, _LARGE_SUM))) / 2)
    return Bounds(lower, max(min(uppers), lower))


def total_variation(p: Advice, q: Advice, *, tolerance: float = 1e-4) -> float:
    """The total variation distance: the most that any event's probability differs.

    Parameters
    ----------
    p, q : Gaussian or BinaryProduct
        Two of one family, or results that hold them. Labelled columns are aligned.
    tolerance : float
        The most error for larger binary products. Time is inverse to it.

    Returns
    -------
    float
        From 0 to 1. It is exact to 1e-9 for Gaussians, and for binary products that differ in at
        most 36 coordinates. For Gaussians of low rank whose diagonals differ in over 1,000
        columns, it is a quadrature that is good to about 1e-4.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> round(ga.total_variation(ga.Gaussian([1.0]), ga.Gaussian([0.0])), 3)
    0.383
    """
    first, second = comparable(p, q)
    if isinstance(first, Gaussian):
        return gaussian_distances.total_variation(first, second)
    distance = _core.product_total_variation(
        first.probabilities, second.probabilities, number("tolerance", tolerance, 1e-8, 0.1)
    )
    if distance > 10 * tolerance:
        return distance
    bounds = total_variation_bounds(first, second)
    return min(max(distance, bounds.lower), bounds.upper)
