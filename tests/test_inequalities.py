"""The two inequalities for total variation whose last step is a computation."""

import numpy as np
import pytest
from hypothesis import given, settings, target
from hypothesis import strategies as st
from scipy import integrate, optimize, special

import gaussadvice as ga
from gaussadvice import _core
from gaussadvice._noise.metrics import gaussian_total_variation
from helpers import standard

# Step 5 of "Total variation between Gaussians" in docs/guarantees.md, in its notation.
FLOOR, SLOPE, CEILING = 1.001, 0.78, 4.0
LAST_DIVERGENCE = (CEILING - FLOOR) / SLOPE  # Beyond this, T <= 4 is enough.
FIRST_STEP, GROWTH = 5e-4, 2e-3  # The cells of D have width FIRST_STEP + GROWTH * D.
LOG_VARIANCE_CELLS = 4000
ROUNDING_MARGIN = 1e-6


def stretch(divergence):
    return np.minimum(FLOOR + SLOPE * divergence, CEILING)


def variance_cost(log_variance):
    """c(l): the least that a change of variance by exp(l) or exp(-l) adds to D."""
    return (log_variance + np.expm1(-log_variance)) / 2


def mean_kernel(scale):
    """The mean of k(scale |Z|) for a standard normal Z. It falls from 1 as the scale grows."""
    h = 1 / np.maximum(scale, 1e-12)
    near = np.sqrt(np.pi / 2) * special.erfcx(h / np.sqrt(2)) * special.ndtr(h)
    far = special.exp1(h * h / 2) / np.sqrt(8 * np.pi)
    return h * (near + far)


def worst_mean_ratio(divergence):
    """A bound on the mean of T over any one coordinate, for every D up to this one."""
    largest = optimize.brentq(lambda x: variance_cost(x) - divergence, 0, 2 * divergence + 2)
    edges = np.linspace(0, largest * (1 + ROUNDING_MARGIN), LOG_VARIANCE_CELLS + 1)
    beta, cost = np.tanh(edges / 4), variance_cost(edges)
    spread = np.sqrt(2 / (divergence * stretch(divergence)))
    ratio = (1 + beta[1:]) ** 2 * mean_kernel(beta[:-1] * spread)  # At least T, in each cell.
    below = np.concatenate([[0], np.cumsum(ratio * np.diff(cost))])
    # A coordinate that ends in a cell has a mean between that of the cells below it alone, and
    # that with all the rest of D spent in the cell.
    with_none = below[1:] / cost[1:]
    with_all = (below[:-1] + (divergence - cost[:-1]) * ratio) / divergence
    return max(with_none.max(), with_all.max())


def divergence_cells():
    low = 0.0
    while low < LAST_DIVERGENCE:
        high = low + FIRST_STEP + GROWTH * low
        yield low, high
        low = high


def least_margin():
    return min(stretch(low) - worst_mean_ratio(high) for low, high in divergence_cells())


def mean_kernel_by_quadrature(scale):
    def density(z):
        return np.sqrt(2 / np.pi) * np.exp(-z * z / 2)

    near = integrate.quad(lambda z: density(z) / (1 + (scale * z) ** 2), 0, 1 / scale)[0]
    far = integrate.quad(lambda z: density(z) / (2 * scale * z), 1 / scale, np.inf)[0]
    return near + far


def test_the_computed_step_holds_in_every_cell():
    for scale in np.geomspace(0.02, 50, 12):
        assert mean_kernel(scale) == pytest.approx(mean_kernel_by_quadrature(scale), abs=1e-8)
    assert least_margin() > ROUNDING_MARGIN


def test_the_core_uses_the_inequality_that_was_checked():
    for divergence in np.geomspace(1e-6, 50, 40):
        expected = special.erf(np.sqrt(divergence * stretch(divergence)) / 2)
        assert _core.gaussian_tv_from_renyi(divergence) == pytest.approx(expected, rel=1e-12)
    assert _core.gaussian_tv_from_renyi(1.54 * 2 * 0.1**2) < 0.1


changes = st.lists(
    st.tuples(st.floats(-1, 1), st.floats(-1, 1), st.integers(1, 6)), min_size=1, max_size=3
)
sizes = st.floats(0.01, 2)


def spread_out(groups):
    """A change of variance and a shift for each coordinate; each group has several alike."""
    *values, counts = zip(*groups, strict=True)
    return (np.repeat(own, counts) for own in values)


@settings(max_examples=400)
@given(changes, sizes, st.floats(0.3, 0.999))
def test_no_gaussians_break_the_sharper_inequality(groups, size, order):
    logs, shifts = (size * values for values in spread_out(groups))
    mixed = order + (1 - order) * np.exp(logs)
    divergence = (shifts**2 / mixed + (np.log(mixed) / (1 - order) - logs) / order).sum() / 2
    if divergence > 1e-6:
        ratio = _core.gaussian_total_variation(logs, shifts) / _core.gaussian_tv_from_renyi(
            divergence
        )
        target(ratio)
        assert ratio <= 1


def distance_at(direction, length):
    """Of the Gaussian whose features have this mean, from the standard one."""
    changes, shifts = np.split(direction * length / np.linalg.norm(direction), 2)
    covariance = np.diag(1 + np.sqrt(2) * changes) - np.outer(shifts, shifts)
    if np.linalg.eigvalsh(covariance)[0] <= 1e-9:
        return 1
    return ga.total_variation(ga.Gaussian(shifts, covariance), standard(len(shifts)))


@settings(max_examples=400)
@given(changes, st.floats(0.01, 0.69))
def test_no_gaussian_is_further_than_the_length_of_its_features_allows(groups, length):
    direction = np.concatenate(list(spread_out(groups)))
    if np.linalg.norm(direction) > 1e-3:
        ratio = distance_at(direction, length) / gaussian_total_variation(length**2)
        target(ratio)
        assert ratio <= 1 + 1e-7


@pytest.mark.parametrize("length", [0.05, 0.15, 0.2, 0.24, 0.26, 0.3, 0.45])
def test_the_worst_gaussian_that_a_search_finds_is_just_within_that_bound(length):
    def closeness(x, d):
        return -distance_at(np.r_[x[0], np.full(d - 1, x[1]), x[2], np.zeros(d - 1)], length)

    starts = [([-1, -1, 1], 2), ([-1, -1, 1], 3), ([-1, -0.5, 2], 6), ([-1, 0, 0.1], 2)]
    worst = -min(
        optimize.minimize(closeness, x, (d,), "Nelder-Mead", tol=1e-4).fun for x, d in starts
    )
    assert 0.99 < worst / gaussian_total_variation(length**2) <= 1 + 1e-7
