"""Distances between binary products whose columns are in the same order."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._model.product import BinaryProduct


def kl_divergence(p: BinaryProduct, q: BinaryProduct) -> float:
    roots = _core.signed_root_deviances(1, p._p, q._p)
    return float(np.square(roots).sum()) / 2


def bhattacharyya(p: BinaryProduct, q: BinaryProduct) -> float:
    gaps = (np.sqrt(p._p) - np.sqrt(q._p)) ** 2 + (np.sqrt(1 - p._p) - np.sqrt(1 - q._p)) ** 2
    return math.inf if gaps.max() >= 2 else -float(np.log1p(-gaps / 2).sum())


def l1_distance(p: BinaryProduct, q: BinaryProduct) -> float:
    return float(np.abs(p._p - q._p).sum())


def chi_square_sum(p: BinaryProduct, q: BinaryProduct) -> float:
    """The lecture's sum of (p - q)^2 / (q (1 - q))."""
    differ = p._p != q._p
    variances = (q._p * (1 - q._p))[differ]
    return float(((p._p - q._p)[differ] ** 2 / variances).sum()) if variances.all() else math.inf
