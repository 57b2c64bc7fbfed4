"""Covariances from what users and files give."""

import numpy as np

from gaussadvice._base.types import Data, Labels
from gaussadvice._inputs.arrays import as_vector, refuse_entry
from gaussadvice._inputs.containers import cells_of
from gaussadvice._inputs.covariance import as_covariance, as_symmetric
from gaussadvice._inputs.labels import alignment, either
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._model.columns import read_matrix
from gaussadvice._model.covariance.base import Covariance, Stored
from gaussadvice._model.covariance.dense import Dense, Factored
from gaussadvice._model.covariance.diagonal import Diagonal
from gaussadvice._model.covariance.low_rank import LowRank, low_rank
from gaussadvice._model.factorisation import cholesky


def from_stored(stored: Stored, rounding: float = EPSILON) -> Covariance:
    """Takes over arrays that are known to be valid."""
    if isinstance(stored, tuple):
        return {"low rank": LowRank, "cholesky": Factored}[stored[0]](*stored[1:])
    return Diagonal(stored) if stored.ndim == 1 else Dense(stored, rounding)


def read_covariance(given: Data, dimension: int, labels: Labels) -> tuple[Covariance, Labels]:
    """Whatever `Gaussian` takes, in the order of `labels`, which are the mean's."""
    if given is None:
        return Diagonal(np.ones(dimension)), labels
    if not isinstance(given, Covariance):
        if hasattr(given, "log_pdet"):  # One of SciPy's.
            given = given.covariance
        values, labels, rounding = as_covariance(given, dimension, labels)
        return from_stored(values, rounding), labels
    if given.dimension != dimension:
        raise ValueError(
            f"covariance has {given.dimension} variables, but the mean has {dimension} entries"
        )
    order = alignment(given.labels, labels, "covariance")
    return given if order is None else given.select(order), either(labels, given.labels)


def read_low_rank(factors: Data, diagonal: Data) -> Covariance:
    loadings, labels = read_matrix(factors, "factors")
    if loadings.ndim != 2 or not len(loadings):
        raise ValueError(f"factors must have shape (d, k), but have shape {loadings.shape}")
    alone, labels = as_vector(diagonal, "diagonal", labels)
    alone = np.full(len(loadings), alone) if np.isscalar(diagonal) else alone.copy()
    if len(alone) != len(loadings):
        raise ValueError(
            f"diagonal has {len(alone)} entries, so factors must have shape ({len(alone)}, k), "
            f"but have shape {loadings.shape}"
        )
    if alone.min() < 0:
        refuse_entry(alone, alone < 0, "diagonal", "is a negative variance", labels)
    return _labelled(low_rank(loadings, alone), labels)


def read_precision(precision: Data) -> Covariance:
    if cells_of(precision, "precision").values.ndim < 2:
        values, labels = as_vector(precision, "precision")
        if values.min() <= 0:
            refuse_entry(values, values <= 0, "precision", "is not positive", labels)
        return _labelled(Diagonal(1 / values), labels)
    values, labels, _ = as_symmetric(precision, "precision")
    # Factored in reverse order, the precision is U U' with U upper, and so the root is lower.
    factors = cholesky(np.ascontiguousarray(values[::-1, ::-1]))
    if factors is None:
        raise ValueError("precision is not positive definite, so it is no covariance's inverse")
    inverse, root = (np.ascontiguousarray(factor.T[::-1, ::-1]) for factor in factors)
    return _labelled(Factored(root, inverse), labels)


def read_cholesky(lower: Data) -> Covariance:
    root, labels = read_matrix(lower, "lower")
    if root.ndim != 2 or not root.size or root.shape[0] != root.shape[1]:
        raise ValueError(f"lower must have shape (d, d), but has shape {root.shape}")
    above = np.triu(root, 1) != 0
    if above.any():
        problem = "is above the diagonal; for an upper factor, as SciPy returns, pass its transpose"
        refuse_entry(root, above, "lower", problem)
    signs = np.sign(root.diagonal())
    return _labelled(Factored(root * signs) if signs.all() else Dense(root @ root.T), labels)


def _labelled(covariance: Covariance, labels: Labels) -> Covariance:
    covariance.labels = labels
    return covariance
