"""Confidence bounds on a covariance's scale, which replace Lemma 1.7's preconditioner."""

import numpy as np

from gaussadvice._base.laws import chi_square_lower_quantile, chi_square_quantile
from gaussadvice._base.options import fraction
from gaussadvice._base.types import Array, Data
from gaussadvice._model.moments import Moments


def eigenvalue_floor(rows: Data, *, delta: float = 0.05) -> float:
    """A number below the covariance's least eigenvalue with probability 1 - delta.

    The sample's least eigenvalue is at most its variance along the truth's least direction, which
    is a scaled chi-square. `rows` may also be `Moments`. It takes more rows than dimensions.
    """
    moments = rows if isinstance(rows, Moments) else Moments.from_rows(rows)
    least = max(float(np.linalg.eigvalsh(moments._covariance)[0]), 0.0)
    return (moments.n - 1) * least / chi_square_quantile(moments.n - 1, fraction("delta", delta))


def preconditioner(rows: Data, *, delta: float = 0.05) -> Array:
    """A matrix A for which A Sigma A >= I with probability 1 - delta."""
    moments = rows if isinstance(rows, Moments) else Moments.from_rows(rows)
    d, rank = moments.dimension, moments.distribution.rank
    if rank < d:
        raise ValueError(
            f"the rows have rank {rank} of {d}; at least {d + 1} of full rank are needed"
        )
    return np.asarray(np.eye(d) / np.sqrt(eigenvalue_floor(moments, delta=delta)))


def variance_ceiling(moments: Moments, delta: float) -> float:
    """A number above the largest variance with probability 1 - delta."""
    return float(moments._full_scatter.diagonal().max()) / chi_square_lower_quantile(
        moments.n - 1, delta
    )
