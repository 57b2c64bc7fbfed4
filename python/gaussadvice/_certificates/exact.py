"""Bounds that are exact for independent Gaussian rows. docs/guarantees.md has the proofs."""

import math

from gaussadvice import _core
from gaussadvice._base.laws import normal_quantile, shift_total_variation, special
from gaussadvice._base.types import Data
from gaussadvice._certificates import few_rows
from gaussadvice._certificates.finding import Finding
from gaussadvice._inputs.rows import as_tables, summarise
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.support import rank_shortfall, support_mismatch
from gaussadvice._sampling.readers import GaussianReader


def mean_statistic(moments: Moments, candidate: Gaussian) -> float:
    """The count times the squared distance of the means: a noncentral chi-square."""
    return moments.n * candidate.whitening.squared_norm(moments.location - candidate.location)


def mean_bound(y: float, rank: int, n: int, delta: float) -> float:
    """A statistic below its mean is luck, and earns no lower bound than the mean does."""
    return shift_total_variation(_largest_noncentrality(max(y, rank), rank, delta) / n)


def likelihood_ratio(moments: Moments, candidate: Gaussian) -> float:
    """Twice the count times the KL divergence of the empirical Gaussian from the candidate."""
    whitening = candidate.whitening
    mean = whitening.whiten(moments.location - candidate.location)
    return _core.likelihood_ratio(moments.n, mean, whitening.whiten_matrix(moments.full_scatter))


def null_moments(dimension: int, count: int) -> tuple[float, float]:
    """The mean and the variance of the likelihood ratio of a perfect candidate."""
    step = 1e-3 * (1 - dimension / count)
    up, down = (_core.null_log_transform(dimension, count, t) for t in (step, -step))
    return (down - up) / (2 * step), (up + down) / step**2


def examine_mean(rows: Data, advice: Gaussian, delta: float) -> Finding:
    reader = GaussianReader(advice)
    moments = summarise(rows, reader.read, advice.dimension, advice.labels)
    if mismatch := support_mismatch(moments, advice):
        return Finding(moments.n, 0.0, problem=mismatch)
    y = mean_statistic(moments, advice)
    pvalue = float(special().chdtrc(advice.rank, y)) if advice.rank else 1.0
    bound = mean_bound(y, advice.rank, moments.n, delta)
    return Finding(moments.n, pvalue, bound, reader.contradiction(moments))


def examine_gaussian(rows: Data, advice: Gaussian, delta: float) -> Finding:
    tables = as_tables(rows, advice.dimension, advice.labels, for_products=True)
    few, tables = few_rows.split_if_few(tables, max(advice.rank, 1))
    if few is not None:
        return few_rows.examine(few.require(2, "certify_gaussian"), advice, exact=True)
    reader, rank = GaussianReader(), advice.rank
    moments = sum(map(reader.read, tables))
    if not isinstance(moments, Moments):
        raise ValueError("certify_gaussian needs at least 2 row(s), but got 0")
    n = moments.n
    if mismatch := support_mismatch(moments, advice) or rank_shortfall(moments, rank):
        return Finding(n, 0.0, problem=mismatch)
    if rank == 0:
        return Finding(n, 1.0, 0.0)
    statistic = likelihood_ratio(moments, advice)
    bound = _core.gaussian_tv_bound(max(statistic, null_moments(rank, n)[0]), rank, n, delta)
    return Finding(
        n, _core.gaussian_pvalue(statistic, rank, n), bound, reader.contradiction(moments)
    )


def _largest_noncentrality(y: float, degrees: int, delta: float) -> float:
    """The noncentrality at which a chi-square is as small as y with probability delta."""
    if degrees == 0 or special().chdtr(degrees, y) <= delta:
        return 0.0
    # The length of the vector is at least its component along the mean.
    ceiling = (math.sqrt(y) + max(normal_quantile(delta), 0)) ** 2
    if y > 1e5 * degrees + 1e6 or delta < 1e-30:  # Beyond where SciPy computes the law well.
        return ceiling
    exact = float(special().chndtrinc(y, degrees, delta))
    return exact if special().chndtr(y, degrees, exact) <= delta * (1 + 1e-6) else ceiling
