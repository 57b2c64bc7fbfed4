"""The paper's two test statistics, on rows that are already whitened by the advice."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_square
from gaussadvice._base.types import Array, Data
from gaussadvice._inputs.rows import as_table, as_tables, summarise
from gaussadvice._model.moments import Moments
from gaussadvice.testers.partitions import Partition


def mean_statistic(rows: Data) -> float:
    """y_n = n |mean|^2 (Algorithm 2), which is noncentral chi-square."""
    moments = Moments.from_rows(rows, covariance=False)
    return _core.mean_statistic(moments.n, moments._mean)


def block_mean_statistics(rows: Data, partition: Partition) -> Array:
    """y_n for the projection of the rows on each block."""
    moments = summarise(rows, Moments._mean_of, partition.dimension)
    return partition._native.mean_statistics(moments.n, moments._mean)


def covariance_statistic(rows: Data) -> float:
    """Cai and Ma's T_n (Definition B.5): unbiased for |Sigma - I|_F^2, given zero-mean rows."""
    table = as_table(rows).require(2, "T_n")
    check_square(min(len(table), table.dimension))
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


def block_covariance_statistics(rows: Data, partition: Partition) -> Array:
    """T_n for the projection of the rows on each block, all from one pass."""
    d, n = partition.dimension, 0
    check_square(d)
    gram, fourth = np.zeros((d, d)), np.zeros((d, d))
    for table in as_tables(rows, d):
        for values in table.floats():
            _core.add_raw_moments(values, gram, fourth)
        if not math.isfinite(fourth.trace()):
            table.refuse_values()
        n += len(table)
    if n < 2:
        raise ValueError(f"T_n needs at least 2 rows, but got {n}")
    return partition._native.covariance_statistics(n, gram, fourth)
