"""Distances between two distributions of one family."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

from gaussadvice import _core
from gaussadvice._base.options import number
from gaussadvice._model import gaussian_distances, product_distances
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.product import BinaryProduct

Distribution: TypeAlias = Gaussian | BinaryProduct


def as_distribution(given: Any) -> Distribution:
    given = getattr(given, "distribution", given)
    return given if isinstance(given, BinaryProduct) else as_gaussian(given)


def comparable(first: Any, second: Any) -> tuple[Any, Any]:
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


def kl_divergence(p: Any, q: Any) -> float:
    """KL(p || q), in nats."""
    p, q = comparable(p, q)
    return float(_family(p).kl_divergence(p, q))


def hellinger(p: Any, q: Any) -> float:
    """The Hellinger distance, sqrt(1 - the integral of sqrt(p q)), from 0 to 1."""
    p, q = comparable(p, q)
    return math.sqrt(abs(math.expm1(-_family(p).bhattacharyya(p, q))))


@dataclass(frozen=True)
class Bounds:
    lower: float
    upper: float


def total_variation_bounds(p: Any, q: Any) -> Bounds:
    """Closed-form bounds, from the Hellinger distance and Pinsker's inequality.

    For binary products they include the lecture's: the l1 distance and the chi-square sum.
    """
    p, q = comparable(p, q)
    lower = hellinger(p, q) ** 2
    uppers = [math.sqrt(lower * (2 - lower))]
    uppers += [math.sqrt(kl_divergence(a, b) / 2) for a, b in ((p, q), (q, p))]
    if isinstance(p, BinaryProduct):
        lower = max(lower, float(abs(p.probabilities - q.probabilities).max()))
        uppers.append(product_distances.l1_distance(p, q))
        sums = (product_distances.chi_square_sum(a, b) for a, b in ((p, q), (q, p)))
        uppers.append(math.sqrt(math.expm1(min(*sums, 10))) / 2)
    return Bounds(lower, max(min(uppers), lower))


def total_variation(p: Any, q: Any, *, tolerance: float = 1e-4) -> float:
    """The total variation distance.

    It is exact, to within 1e-9, for Gaussians and for binary products that differ in at most 36
    coordinates. For other products the error is at most `tolerance`, and time is inverse to it.
    """
    p, q = comparable(p, q)
    if isinstance(p, Gaussian):
        return gaussian_distances.total_variation(p, q)
    distance = _core.product_total_variation(
        p.probabilities, q.probabilities, number("tolerance", tolerance, 1e-8, 0.1)
    )
    if distance > 10 * tolerance:
        return distance
    bounds = total_variation_bounds(p, q)
    return min(max(distance, bounds.lower), bounds.upper)
