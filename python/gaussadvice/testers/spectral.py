"""Confidence bounds on a covariance's scale, which replace Lemma 1.7's preconditioner."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gaussadvice._base.laws import chi_square_lower_quantile, chi_square_quantile
from gaussadvice._base.options import fraction
from gaussadvice._base.types import Array, Rows
from gaussadvice._inputs.dask import summarise_in_place
from gaussadvice._inputs.rows import Table
from gaussadvice._model.moments import Moments
from gaussadvice.testers.search import check_matrices


def eigenvalue_floor(rows: Rows | Iterator[Rows] | Moments, *, delta: float = 0.05) -> float:
    """Bound a Gaussian's least variance in any direction from below.

    The sample's least eigenvalue is at most its variance along the truth's least direction, which
    is a scaled chi-square.

    Parameters
    ----------
    rows : table, iterator of chunks or Moments
        Independent Gaussian rows. The bound is 0 unless there are more rows than columns.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.

    Returns
    -------
    float
        At most the covariance's least eigenvalue, with probability 1 - delta.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.Gaussian([0, 0], [4, 9]).sample(5000, rng=0)
    >>> 3.5 < ga.testers.eigenvalue_floor(rows) < 4
    True
    """
    moments = _moments_of(rows)
    least = max(float(np.linalg.eigvalsh(moments.sample_covariance)[0]), 0.0)
    degrees = moments.n - 1
    return degrees * least / chi_square_quantile(degrees, fraction("delta", delta))


def preconditioner(rows: Rows | Iterator[Rows] | Moments, *, delta: float = 0.05) -> Array:
    """Find a scaling after which no direction has a variance below 1 (Lemma 1.7).

    Parameters
    ----------
    rows : table, iterator of chunks or Moments
        Independent Gaussian rows, of full rank.
    delta : float, default 0.05
        The most that the chance of a wrong answer may be.

    Returns
    -------
    ndarray, shape (d, d)
        A matrix A for which A Sigma A has no eigenvalue below 1, with probability 1 - delta.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.Gaussian([0, 0], [0.25, 9]).sample(50_000, rng=0)
    >>> ga.testers.preconditioner(rows).round(1).tolist()
    [[2.0, 0.0], [0.0, 2.0]]
    """
    moments = _moments_of(rows)
    d, rank = moments.dimension, moments.distribution.rank
    if rank < d:
        raise ValueError(
            f"the rows have rank {rank} of {d}; at least {d + 1} of full rank are needed"
        )
    return np.asarray(np.eye(d) / np.sqrt(eigenvalue_floor(moments, delta=delta)))


def variance_ceiling(moments: Moments, delta: float) -> float:
    """A number above the largest variance with probability 1 - delta."""
    largest_scatter = float(moments.full_scatter.diagonal().max())
    return largest_scatter / chi_square_lower_quantile(moments.n - 1, delta)


def _moments_of(rows: Rows | Iterator[Rows] | Moments) -> Moments:
    return rows if isinstance(rows, Moments) else summarise_in_place(rows, _read)


def _read(table: Table) -> Moments:
    check_matrices("finding the least eigenvalue", table.dimension)
    return Moments.from_table(table)
