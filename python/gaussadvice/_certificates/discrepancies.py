"""Where the data contradict the advice."""

import operator
from functools import reduce
from typing import Any

import numpy as np

from gaussadvice._base.laws import special
from gaussadvice._base.options import fraction, one_of
from gaussadvice._base.types import Array, Data
from gaussadvice._inputs.covariance import correlation_of, inverse_or_zero
from gaussadvice._inputs.labels import name_of
from gaussadvice._inputs.rows import Table, as_table, summarise
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.results import Discrepancy


def find_discrepancies(
    rows: Data,
    advice: Any,
    *,
    alpha: float = 0.05,
    control: str = "familywise",
    covariance: bool = True,
) -> list[Discrepancy]:
    """The advice's means, variances and correlations that the rows contradict, the clearest first.

    For independent rows, "familywise" control (Holm) keeps the chance of any false finding
    to `alpha`, and "fdr" (Benjamini and Yekutieli) their expected proportion. Each number is tested
    whatever the truth of the others. `covariance=False` tests only the means, in O(n d), taking the
    advice's variances as known.
    """
    guess, alpha = as_gaussian(advice), fraction("alpha", alpha)
    one_of("control", control, ("familywise", "fdr"))
    with np.errstate(divide="ignore", invalid="ignore"):
        if covariance:
            table = as_table(rows, guess.dimension, guess.labels).require(4, "testing a covariance")
            moments = Moments.from_table(table)
            inflation = _tail_inflation(table, moments)
            tests = [
                _variances(moments, guess, inflation),
                _correlations(moments, guess, inflation),
            ]
        else:
            moments, tests = (
                summarise(rows, Moments.mean_from_table, guess.dimension, guess.labels),
                [],
            )
        tests.insert(0, _means(moments, guess))
    adjusted = _adjusted(np.concatenate([test[-1] for test in tests]), control)
    found, start = [], 0
    for kind, columns, advised, observed, pvalues in tests:
        own, start = adjusted[start : start + len(pvalues)], start + len(pvalues)
        for k in np.flatnonzero(own <= alpha):
            names = tuple(name_of(moments.labels, axis[k]) for axis in columns)
            found.append(
                Discrepancy(kind, names, float(advised[k]), float(observed[k]), float(own[k]))
            )
    return sorted(found, key=lambda discrepancy: discrepancy.pvalue)


_Tests = tuple[str, tuple[Array, ...], Array, Array, Array]
"""The kind; the columns of each test, its advised and observed values, and its p-value."""


def _tail_inflation(table: Table, moments: Moments) -> Array:
    """How many times noisier than for Gaussian rows each variance and correlation is: at least 1.

    A column's own tails often go unseen in a sample, so none counts as lighter than the average.
    """
    scale = inverse_or_zero(np.sqrt(moments.full_scatter.diagonal() / moments.n))

    def squares_of(chunk: Table) -> Moments:
        standard = np.subtract(chunk.dense(), moments.location, dtype=float, casting="unsafe")
        standard *= scale
        return Moments.from_table(Table(np.square(standard, out=standard)))

    squares = reduce(operator.add, map(squares_of, table.chunks()))
    fourth = squares.full_scatter / moments.n + np.outer(squares.location, squares.location)
    ratios = fourth / (1 + 2 * np.square(correlation_of(moments.full_scatter)))
    own = (3 * ratios.diagonal() - 1) / 2
    inflation = np.maximum(ratios, max(ratios.mean(), 1))
    np.fill_diagonal(inflation, np.maximum(own, max(own.mean(), 1)))
    return inflation


def _means(moments: Moments, advice: Gaussian) -> _Tests:
    gap = np.abs(moments.location - advice.location)
    gap[gap <= 1e-12 * np.abs(advice.location)] = 0
    if moments.scatter is None:
        tails = special().ndtr(-gap * np.sqrt(moments.n / advice.spread.variances))
    else:
        tails = special().stdtr(
            moments.n - 1, -gap * np.sqrt(moments.n / moments.sample_covariance.diagonal())
        )
    pvalues = np.where(gap > 0, 2 * tails, 1)
    return "mean", (np.arange(len(gap)),), advice.location, moments.location, pvalues


def _variances(moments: Moments, advice: Gaussian, inflation: Array) -> _Tests:
    sample, degrees = moments.distribution, (moments.n - 1) / inflation.diagonal()
    statistic = degrees * sample.spread.variances / advice.spread.variances
    tails = np.minimum(special().chdtr(degrees, statistic), special().chdtrc(degrees, statistic))
    pvalues = np.where(sample.varies | advice.varies, 2 * tails, 1)
    return (
        "variance",
        (np.arange(len(tails)),),
        advice.spread.variances,
        sample.spread.variances,
        pvalues,
    )


def _correlations(moments: Moments, advice: Gaussian, inflation: Array) -> _Tests:
    """Kraemer's t approximation: exact at zero, and unlike Fisher's z it holds far in the tails."""
    pairs = np.triu_indices(advice.dimension, 1)
    observed, advised = (
        correlation_of(matrix)[pairs].clip(-1 + 1e-12, 1 - 1e-12)
        for matrix in (moments.sample_covariance, advice.spread.matrix)
    )
    n = moments.n
    gap = np.arctanh(observed) - np.arctanh(advised) - advised / (2 * (n - 1))
    pvalues = 2 * special().stdtr(
        n - 2, -np.sqrt((n - 2) / inflation[pairs]) * np.sinh(np.abs(gap))
    )
    defined = advice.varies & moments.distribution.varies
    pvalues[~(defined[pairs[0]] & defined[pairs[1]])] = 1
    return "correlation", pairs, advised, observed, pvalues


def _adjusted(pvalues: Array, control: str) -> Array:
    order, ranks = np.argsort(pvalues), np.arange(1, len(pvalues) + 1)
    if control == "familywise":
        ascending = np.maximum.accumulate(pvalues[order] * ranks[::-1])
    else:
        stepped = pvalues[order] * len(ranks) * (1 / ranks).sum() / ranks
        ascending = np.minimum.accumulate(stepped[::-1])[::-1]
    adjusted = np.empty(len(pvalues))
    adjusted[order] = ascending.clip(max=1)
    return adjusted
