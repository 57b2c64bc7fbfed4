"""The paper's two test statistics, on rows that are already whitened by the advice."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Rows
from gaussadvice._inputs.rows import as_table, as_tables, summarise
from gaussadvice._model.moments import Moments
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.search import check_matrices


def mean_statistic(rows: Rows | Iterator[Rows]) -> float:
    """Compute Algorithm 2's y_n: the number of rows times the squared length of their mean.

    For rows from N(mu, I) it is a noncentral chi-square.

    Parameters
    ----------
    rows : table or iterator of chunks
        Samples, already whitened by the advice.

    Returns
    -------
    float

    Examples
    --------
    >>> from gaussadvice import testers
    >>> testers.mean_statistic([[1, 0], [3, 2]])
    10.0
    """
    moments = Moments.from_rows(rows, covariance=False)
    return _core.mean_statistic(moments.n, moments.location)


def block_mean_statistics(rows: Rows | Iterator[Rows], partition: Partition) -> Array:
    """Compute `mean_statistic` on each block of columns, all from one pass.

    Parameters
    ----------
    rows : table or iterator of chunks
        Samples, already whitened by the advice.
    partition : Partition
        The blocks of columns.

    Returns
    -------
    ndarray
        One statistic for each block.

    Examples
    --------
    >>> from gaussadvice import testers
    >>> testers.block_mean_statistics([[1, 0], [3, 2]], testers.Partition.contiguous(2, 1))
    array([8., 2.])
    """
    moments = summarise(rows, Moments.mean_from_table, partition.dimension)
    return partition.native.mean_statistics(moments.n, moments.location)


def covariance_statistic(rows: Rows) -> float:
    """Compute Cai and Ma's T_n (Definition B.5).

    It is an unbiased estimate of the squared Frobenius norm of Sigma - I, so it can be negative.

    Parameters
    ----------
    rows : table
        At least two samples with a true mean of zero, already whitened by the advice.

    Returns
    -------
    float

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.Gaussian([0, 0], [1, 3]).sample(100_000, rng=0)
    >>> round(ga.testers.covariance_statistic(rows))
    4
    """
    table = as_table(rows).require(2, "T_n")
    check_matrices("T_n", min(len(table), table.dimension))
    first = next(iter(table.floats()))
    if len(first) == len(table):
        statistic = _core.covariance_statistic(first)
    elif len(table) < table.dimension:
        statistic = _core.covariance_statistic(table.dense().astype(float))
    else:
        whole = Partition.contiguous(table.dimension, table.dimension)
        statistic = float(block_covariance_statistics(table.values, whole)[0])
    if not math.isfinite(statistic):
        table.refuse_values()
    return statistic


def block_covariance_statistics(rows: Rows | Iterator[Rows], partition: Partition) -> Array:
    """Compute `covariance_statistic` on each block of columns, all from one pass.

    Parameters
    ----------
    rows : table or iterator of chunks
        At least two samples with a true mean of zero, already whitened by the advice.
    partition : Partition
        The blocks of columns.

    Returns
    -------
    ndarray
        One statistic for each block.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.Gaussian([0, 0], [2, 3]).sample(100_000, rng=0)
    >>> blocks = ga.testers.Partition.contiguous(2, 1)
    >>> ga.testers.block_covariance_statistics(rows, blocks).round()
    array([1., 4.])
    """
    d, n = partition.dimension, 0
    check_matrices("T_n on blocks", d)
    gram, fourth = np.zeros((d, d)), np.zeros((d, d))
    for table in as_tables(rows, d):
        for values in table.floats():
            _core.add_raw_moments(values, gram, fourth)
        if not math.isfinite(fourth.trace()):
            table.refuse_values()
        n += len(table)
    if n < 2:
        raise ValueError(f"T_n needs at least 2 rows, but got {n}")
    return partition.native.covariance_statistics(n, gram, fourth)
