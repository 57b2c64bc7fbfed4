"""Tests of each column's mean and variance."""

import math

import numpy as np

from gaussadvice._base.laws import special
from gaussadvice._base.types import Array
from gaussadvice._certificates.drift.control import Tests
from gaussadvice._certificates.drift.profile import Profile
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._inputs.rounding import EPSILON
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.whitening import varies

_ARITHMETIC = 16 * EPSILON
"""How far summing can move a mean, as a share of it."""
_UNSEEN_VARIANCE = 8
"""Skewed rows can miss their variance by this many standard errors, on the scale of logarithms."""
_RAREST = 0.01
"""A count is taken to leave its usual value at least this often, if its variance allows."""
_UNSEEN_WHEN_LOW = 4.5
_A_FEW = 10
"""Tails of n over this many mean that a few rows hold the variance."""
_LARGEST_JUMP = 10
_MOST_DEGREES = 1e9


def means_with_known_variances(moments: Moments, advice: Gaussian, advice_n: float) -> Tests:
    errors = advice.spread.variances * (1 / moments.n + 1 / advice_n)
    tests = _means(moments.location, moments.resolution, advice, errors, advice_n - 1)
    # Sums that are whole are counts, and a rare count has Poisson's long upper tail.
    sums, mean = moments.location * moments.n, advice.location
    counted = (np.abs(sums - np.rint(sums)) < 1e-6) & (mean > 0) & (mean < moments.location)
    jumps = np.clip(advice.spread.variances / mean, 1, _LARGEST_JUMP)[counted] / moments.n
    expected, excess = errors[counted] / jumps**2, (moments.location - mean)[counted] / jumps
    tails = np.nan_to_num(special().gammainc(expected + excess, expected))
    tests.pvalues[counted] = np.maximum(tests.pvalues[counted], 2 * tails)
    return tests


def means(rows: Profile, advice: Gaussian, advice_n: float) -> Tests:
    """Student's and Welch's test.

    Skewed rows that miss their rare values have a low mean and a low variance together, so for them
    the advice's variance is a floor.
    """
    advised = advice.spread.variances
    reach = math.exp(min(_UNSEEN_VARIANCE * math.sqrt(2 * (rows.least_tails - 1) / rows.n), 50))
    floor = np.where(
        _is_usually_one_count(rows), advised, np.minimum(advised, reach * rows.variances)
    )
    own, other = np.maximum(rows.variances, floor) / rows.n, advised / advice_n
    if math.isfinite(advice_n):
        most = np.where(_is_usually_one_count(rows), np.inf, reach * advised)
        other = np.maximum(advised, np.minimum(rows.variances, most)) / advice_n
    share = own * inverse_or_zero(own + other)
    degrees = 1 / (share**2 / (rows.n - 1) + (1 - share) ** 2 / min(advice_n - 1, _MOST_DEGREES))
    return _means(rows.mean, rows.resolution, advice, own + other, degrees)


def column_tails(rows: Profile, advice: Gaussian) -> Array:
    """For a column that mostly holds one count, the advice itself implies heavy tails.

    The law with two values, one of which is z deviations from the mean, has kurtosis z² - 1 + 1/z².
    """
    tails, tied = np.maximum(rows.tails, rows.least_tails), _is_usually_one_count(rows)
    if tied.any():
        odds = _odds_against_the_usual(rows, advice)[tied]
        tails[tied] = np.maximum(tails[tied], (1 / odds.clip(max=1) - 1) / 2)
    return tails


def variances(rows: Profile, advice: Gaussian, advice_n: float, tails: Array) -> Tests:
    """A chi-square or an F test, with the degrees of freedom cut by the weight of the tails."""
    advised, ratios = advice.spread.variances, rows.variances / advice.spread.variances
    # A variance comes out low just when the largest values are missed, and with them the tails.
    clear_excess = rows.tails - 1 - 2 * math.sqrt(6 / rows.n)
    low_tails = np.maximum(tails, 1 + _UNSEEN_WHEN_LOW * clear_excess)
    own, other = rows.n - 1, advice_n - 1
    if math.isfinite(advice_n):
        below = special().fdtr(own / low_tails, other / low_tails, ratios)
        above = special().fdtrc(own / low_tails, other / low_tails, ratios)
    else:
        below = special().chdtr(own / low_tails, own / low_tails * ratios)
        above = special().chdtrc(own / tails, own / tails * ratios)
    # A few large values have only the power law of Chebyshev's inequality against them.
    by_a_few = rows.tails > 1.5 + rows.n / _A_FEW
    above[by_a_few] = np.maximum(above, 1 / (rows.n * (ratios - 1) ** 2))[by_a_few]
    observed = varies(np.sqrt(rows.variances), rows.mean)
    # A count may never leave its usual value, with a chance that Cantelli's inequality bounds.
    unmoved = _is_usually_one_count(rows) & ~observed
    below[unmoved] = (1 + _odds_against_the_usual(rows, advice)[unmoved]) ** -float(rows.n)
    if math.isfinite(advice_n):  # The advice's own rows may have missed a rare value.
        missed = observed & ~advice.varies
        above[missed] = (1 - rows.moves[missed] / (rows.n + advice_n)) ** advice_n
    pvalues = np.where(observed | advice.varies, 2 * np.minimum(below, above), 1)
    return Tests("variance", (np.arange(len(ratios)),), advised, rows.variances, pvalues)


def _means(
    mean: Array, resolution: float, advice: Gaussian, errors: Array, degrees: Array | float
) -> Tests:
    rounding = max(resolution / 2, advice.resolution / 2, _ARITHMETIC) * np.abs(advice.location)
    gap = np.abs(mean - advice.location)
    tails = special().stdtr(np.minimum(degrees, _MOST_DEGREES), -gap / np.sqrt(errors))
    pvalues = np.where(gap > rounding, 2 * tails, 1)
    return Tests("mean", (np.arange(len(gap)),), advice.location, mean, pvalues)


def _is_usually_one_count(rows: Profile) -> Array:
    return ~np.isnan(rows.usual_counts)


def _odds_against_the_usual(rows: Profile, advice: Gaussian) -> Array:
    gaps = np.square(rows.usual_counts - advice.location)
    variances = advice.spread.variances
    return np.maximum(gaps * inverse_or_zero(variances), variances.clip(EPSILON, _RAREST))
