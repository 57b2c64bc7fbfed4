"""Distances between binary products whose columns are in the same order."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._model.product import BinaryProduct


def kl_divergence(p: BinaryProduct, q: BinaryProduct) -> float:
    return _core.product_kl_divergence(p.probabilities, q.probabilities)


def bhattacharyya(p: BinaryProduct, q: BinaryProduct) -> float:
    """Minus the log of the sum of sqrt(p q) over all outcomes."""
    ones = np.sqrt(p.probabilities) - np.sqrt(q.probabilities)
    zeros = np.sqrt(1 - p.probabilities) - np.sqrt(1 - q.probabilities)
    squared_hellinger = (ones**2 + zeros**2) / 2  # Of each coordinate.
    if squared_hellinger.max() >= 1:
        return math.inf
    return -float(np.log1p(-squared_hellinger).sum())


def l1_distance(p: BinaryProduct, q: BinaryProduct) -> float:
    return float(np.abs(p.probabilities - q.probabilities).sum())


def chi_square_sum(p: BinaryProduct, q: BinaryProduct) -> float:
    """The lecture's sum of (p - q)^2 / (q (1 - q))."""
    gaps = p.probabilities - q.probabilities
    differs = gaps != 0
    variances = (q.probabilities * (1 - q.probabilities))[differs]
    return float((gaps[differs] ** 2 / variances).sum()) if variances.all() else math.inf
