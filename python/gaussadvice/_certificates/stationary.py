"""Large-sample bounds for rows from any stationary source. docs/any-sampler.md has the method."""

import math
from collections.abc import Iterator

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import normal_quantile
from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._certificates import few_rows
from gaussadvice._certificates.finding import Finding
from gaussadvice._inputs.rows import Table, as_tables
from gaussadvice._model.batch_sums import (
    BatchSums,
    first_row,
    gaussian_point,
    require_moderate,
    width_of,
)
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.support import rank_shortfall, support_mismatch
from gaussadvice._noise.capacity import batch_capacity
from gaussadvice._noise.metrics import GaussianMetric, MeanMetric, Metric
from gaussadvice._noise.noise import FEWEST_ROWS
from gaussadvice._noise.support import stray_noise
from gaussadvice._noise.survey import Survey

_MATRICES_HELD = 75


def examine_mean(rows: Data, advice: Gaussian, delta: float) -> Finding:
    batches, labels = _read(
        as_tables(rows, advice.dimension, advice.labels), advice, products=False
    )
    mismatch = support_mismatch(batches.moments(labels), advice) or stray_noise(batches, advice)
    if mismatch:
        return Finding(batches.n, 0.0, problem=mismatch)
    return _examine(batches, MeanMetric(advice), advice.location - batches.origin, delta)


def examine_gaussian(rows: Data, advice: Gaussian, delta: float) -> Finding:
    tables = as_tables(rows, advice.dimension, advice.labels)
    if advice.rank >= FEWEST_ROWS:
        few, tables = few_rows.split_if_few(tables, advice.rank)
        if few is not None:
            return few_rows.examine(few, advice, exact=False)
    check_size(f"a bound in {advice.dimension:,} dimensions", _MATRICES_HELD * advice.dimension**2)
    batches, labels = _read(tables, advice, products=True)
    moments = batches.moments(labels)
    if mismatch := support_mismatch(moments, advice) or rank_shortfall(moments, advice.rank):
        return Finding(batches.n, 0.0, problem=mismatch)
    point = gaussian_point(advice, batches.origin)
    return _examine(batches, GaussianMetric(advice, batches.origin), point, delta)


def _read(tables: Iterator[Table], advice: Gaussian, products: bool) -> tuple[BatchSums, Labels]:
    batches, labels = None, None
    capacity = batch_capacity(width_of(advice.dimension, products), is_mean=not products)
    for table in tables:
        require_moderate(table)
        batches = batches or BatchSums.empty(first_row(table), capacity, products)
        batches.add(table)
        labels = table.labels
    if batches is None:
        raise ValueError("a certificate needs at least 1 row, but got none")
    return batches, labels


def _examine(batches: BatchSums, metric: Metric, point: Array, delta: float) -> Finding:
    """`point` is what the advice expects of one row's sums."""
    if not metric.features:
        return Finding(batches.n, 1.0, 0.0)
    if batches.n < FEWEST_ROWS:
        problem = (
            f"measuring the noise takes at least {FEWEST_ROWS} rows, and there are {batches.n}; "
            "for independent Gaussian rows, pass exact=True"
        )
        return Finding(batches.n, 1.0, problem=problem)
    survey = Survey(metric, batches)
    noise, count = survey.noise, len(batches.whole)
    if noise.trouble:
        return Finding(batches.n, 1.0, problem=noise.trouble)
    n = noise.n
    offset = metric.whiten(_core.run_means(batches.sums, [0, count], batches.size, point))[0]
    along = float(offset @ metric.axis) if noise.axis else 0.0
    with np.errstate(over="ignore", invalid="ignore"):
        estimate = float(offset @ offset) - along * along - survey.variance_of_mean()
    if not math.isfinite(estimate):
        return Finding(batches.n, 0.0)
    near = (2 * noise.lags + 1) / count
    error_noise = noise.of_error_estimate(n, near, 0, along, survey.error_direction(offset))
    # An estimate below zero is luck, and earns no lower bound than zero does.
    squared = _core.fixed_error_bound(max(estimate, 0), error_noise, normal_quantile(delta))
    pvalue = noise.pvalue(n * (estimate + along * along) - noise.axis)
    return Finding(batches.n, pvalue, metric.total_variation(squared))
