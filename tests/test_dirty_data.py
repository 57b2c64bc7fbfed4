"""`estimate_gaussian` on repeated, wild, missing, weighted and streamed rows."""

import pickle
import tracemalloc

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.covariance import OAS, LedoitWolf
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import gaussadvice as ga
from cases import random_advice
from gaussadvice import _core
from gaussadvice.sklearn import AdvisedCovariance
from helpers import standard

FLAWS = ["repeats", "twins", "wild cell", "wild row", "flat", "blanks", "empty row"]


def spoilt(rows, flaws, rng):
    n, d = rows.shape
    if "wild cell" in flaws:
        rows[rng.integers(n), rng.integers(d)] = -1e6
    if "wild row" in flaws:
        rows[rng.integers(n)] *= 1e5
    if "flat" in flaws:
        rows[: rng.integers(n + 1), rng.integers(d)] = 3
    if "blanks" in flaws:
        rows[3:][rng.random((n - 3, d)) < 0.3] = np.nan
    if "empty row" in flaws:
        rows = np.vstack([np.full(d, np.nan), rows])
    if "repeats" in flaws:
        rows = rng.permutation(rows.repeat(2, axis=0))
    if "twins" in flaws:
        rows = np.vstack([rows, rows + rng.normal(0, 0.01, rows.shape)])
    return rows


@given(
    st.integers(4, 30),
    st.sampled_from([1, 2, 5, 12, 260]),
    st.sets(st.sampled_from(FLAWS)),
    st.fixed_dictionaries({"ordered": st.booleans(), "robust": st.booleans()}),
    st.booleans(),
    st.integers(0, 2**30),
)
def test_the_estimate_is_finite_and_definite_whatever_the_flaws(
    n, d, flaws, options, advised, seed
):
    rng = np.random.default_rng(seed)
    rows = spoilt(rng.standard_normal((min(n, 12) if d > 200 else n, d)), flaws, rng)
    estimate = ga.estimate_gaussian(rows, standard(d) if advised else None, **options)
    fitted = estimate.distribution
    assert np.isfinite(fitted.mean).all()
    assert fitted.rank == d
    np.linalg.cholesky(fitted.covariance)
    assert sum(estimate.weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("d", [30, 400])
@pytest.mark.parametrize(("copies", "jitter"), [(2, 0), (3, 0.01), (3, 0.2), (12, 0.01), (200, 0)])
def test_repeats_count_as_the_rows_once(rng, d, copies, jitter):
    rows = rng.standard_normal((15, d))
    repeated = rng.permutation(rows.repeat(copies, axis=0))
    repeated += rng.normal(0, jitter, repeated.shape)
    once, again = (ga.kl_divergence(standard(d), ga.estimate_gaussian(x)) for x in (rows, repeated))
    assert again < 1.3 * once + 0.5


def test_a_stream_of_few_distinct_rows_is_not_taken_for_many(rng):
    rows = rng.standard_normal((15, 30))
    streamed = ga.estimate_gaussian(np.tile(row, (1000, 1)) for row in rows)
    assert ga.total_variation(streamed, ga.estimate_gaussian(rows)) < 1e-6


@pytest.mark.parametrize(("groups", "copies"), [(5, 3), (25, 30)])
def test_few_or_large_groups_of_twins_are_found(rng, groups, copies):
    rows = rng.standard_normal((groups, 30)).repeat(copies, axis=0)
    estimate = ga.estimate_gaussian(rows + rng.normal(0, 0.01, rows.shape))
    assert ga.kl_divergence(standard(30), estimate) < 8


def test_a_common_row_is_a_point_mass_and_no_repeat(rng):
    rainfall = rng.lognormal(0, 0.5, (1000, 20)) * (rng.random((1000, 1)) < 0.3)
    assert_allclose(
        ga.estimate_gaussian(rainfall).distribution.covariance, np.cov(rainfall.T), rtol=0.2
    )


def test_flags_beside_small_numbers_are_not_pixels(rng):
    rows = np.c_[rng.random((100, 10)) < 0.3, rng.normal(0.01, 0.001, (100, 10))]
    assert_allclose(ga.estimate_gaussian(rows).distribution.variances[10:], 1e-6, rtol=0.5)


def test_several_wild_cells_leave_the_other_columns_alone(rng):
    rows = rng.standard_normal((1000, 10))
    rows[[0, 7, 14, 21], [0, 1, 2, 3]] = -999
    assert_allclose(ga.estimate_gaussian(rows).distribution.variances[4:], 1, rtol=0.2)


@pytest.mark.parametrize("d", [30, 600])
def test_a_column_seen_twice_is_not_taken_for_a_narrow_one(rng, d):
    rows = rng.standard_normal((40, d))
    rows[2:, :20] = np.nan
    assert ga.estimate_gaussian(rows, units="mixed").distribution.variances.min() > 0.3


def test_values_that_coincide_by_chance_are_not_repeats(rng):
    bits = rng.random((2000, 3)) < [0.1, 0.5, 0.5]
    assert_allclose(ga.estimate_gaussian(bits).distribution.variances, bits.var(axis=0), rtol=0.01)


def test_groups_are_held_out_together_and_count_for_less(rng):
    subjects = rng.standard_normal((12, 30)).repeat(8, axis=0)
    rows = 0.8 * subjects + 0.6 * rng.standard_normal((96, 30))
    order, names = rng.permutation(96), np.array(list("abcdefghijkl")).repeat(8)
    blind = ga.estimate_gaussian(rows[order])
    told = ga.estimate_gaussian(rows[order], groups=names[order])
    assert ga.kl_divergence(standard(30), told) < 0.5 * ga.kl_divergence(standard(30), blind)


@pytest.mark.parametrize("advice", [None, standard(5), ga.Gaussian(np.zeros(5), [0.2, 1, 1, 1, 1])])
def test_one_bad_column_leaves_the_others_alone(rng, advice):
    wild, flat = rng.standard_normal((1000, 5)), rng.standard_normal((250, 5))
    wild[3, 0], flat[:200, 0] = -999, 0
    variances = ga.estimate_gaussian(wild, advice).distribution.variances
    assert_allclose(variances, [1000, 1, 1, 1, 1], rtol=0.15)
    variances = ga.estimate_gaussian(flat, advice, ordered=True).distribution.variances
    assert_allclose(variances[1:], 1, rtol=0.25)
    assert variances[0] < 0.5


def test_a_relation_that_few_skewed_rows_support_is_hedged(rng):
    def draw(n, broken):
        base = rng.lognormal(0, 0.6, (n, 15))
        sizes = np.where(rng.random((n, 1)) < broken, 0.5, 0.005)
        return np.c_[base, base + sizes * rng.standard_normal((n, 15))]

    rows, fresh = draw(20, 0), draw(2000, 0.05)
    assert (
        ga.estimate_gaussian(rows).distribution.logpdf(fresh).mean()
        > OAS().fit(rows).score(fresh) - 20
    )
    normal = rng.standard_normal((20, 15))
    tight = ga.estimate_gaussian(np.c_[normal, normal + rng.normal(0, 0.005, (20, 15))])
    assert np.linalg.eigvalsh(tight.distribution.covariance)[0] < 1e-4


def test_filling_cells_is_conditioning(rng):
    truth = ga.Gaussian(np.zeros(6), random_advice(6, rng).covariance)
    rows, weights, expected = truth.sample(4, rng), rng.random(4), np.zeros((6, 6))
    filled = rows.copy()
    for i, gaps in enumerate([[0, 3], [0, 3], [5], [1, 2, 4]]):
        rest = truth.conditional({j: rows[i, j] for j in range(6) if j not in gaps})
        filled[i, gaps], rows[i, gaps] = np.nan, rest.mean
        expected[np.ix_(gaps, gaps)] += weights[i] * rest.covariance
    uncertainty = _core.fill_missing_cells(filled, weights, np.linalg.inv(truth.covariance))
    assert_allclose(filled, rows, atol=1e-10)
    assert_allclose(uncertainty, expected, atol=1e-10)


def test_cells_missing_for_a_seen_reason_leave_no_bias(rng):
    truth = ga.Gaussian([0, 0], [[1, 0.8], [0.8, 1]])
    rows = truth.sample(10_000, rng)
    rows[rows[:, 0] > 0, 1] = rows[5] = np.nan
    estimate = ga.estimate_gaussian(rows)
    complete = rows[~np.isnan(rows[:, 1])]
    likeliest = np.polyval(np.polyfit(*complete.T, 1), np.nanmean(rows[:, 0]))
    assert estimate.distribution.mean[1] == pytest.approx(likeliest, abs=0.003)
    assert ga.total_variation(truth, estimate) < 0.025
    assert (estimate.n_samples, estimate.n_empty) == (9999, 1)
    assert f"estimated through: {np.isnan(rows).sum() - 2:,}" in repr(estimate)


@pytest.mark.parametrize(("n", "d"), [(40, 20), (30, 500)])
def test_blanks_cost_little(rng, n, d):
    truth = ga.Gaussian(np.zeros(d), ga.Covariance.low_rank(rng.standard_normal((d, 2)), 0.5))
    rows = truth.sample(n, rng)
    holed = np.where(rng.random(rows.shape) < 0.15, np.nan, rows)
    whole, through = (ga.kl_divergence(truth, ga.estimate_gaussian(x)) for x in (rows, holed))
    assert through < 1.5 * whole


def test_a_column_missing_throughout_needs_advice(rng):
    rows = pd.DataFrame({"a": rng.standard_normal(20), "b": np.nan})
    with pytest.raises(ValueError, match="'b' is missing in every row"):
        ga.estimate_gaussian(rows)
    fitted = ga.estimate_gaussian(rows, ga.Gaussian([0, 5], [1, 9])).distribution
    assert (fitted.mean["b"], fitted.variances["b"]) == pytest.approx((5, 9), rel=0.2)


def test_weights_act_as_repeats_and_only_by_their_ratios(rng):
    rows, weights = rng.standard_normal((30, 8)), rng.integers(0, 4, 30)
    repeated = ga.estimate_gaussian(rows.repeat(weights, axis=0))
    for scale in (1, 1e-200, 1e200):
        assert (
            ga.total_variation(ga.estimate_gaussian(rows, weights=scale * weights), repeated) < 1e-5
        )
    assert_allclose(repeated.distribution.mean, np.average(rows, 0, weights))
    frame, series = pd.DataFrame(rows), pd.Series(weights)
    assert ga.total_variation(ga.estimate_gaussian(frame, weights=series[::-1]), repeated) < 1e-5


@pytest.mark.parametrize("ordered", [False, True])
def test_exponential_weights_forget(rng, ordered):
    rows = np.r_[rng.normal(5, 3, (9000, 4)), rng.standard_normal((1500, 4))]
    estimate = ga.estimate_gaussian(rows, weights=0.99 ** np.arange(10_500)[::-1], ordered=ordered)
    assert ga.kl_divergence(standard(4), estimate) < 0.05


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"weights": np.ones(9)}, "weights has 9 entries"),
        ({"weights": np.ones(11)}, "weights has 11 entries"),
        ({"weights": -np.ones(10)}, "negative"),
        ({"weights": np.zeros(10)}, "all zero"),
        ({"weights": 0.01 ** np.arange(10)}, "count as 1"),
        ({"groups": np.zeros(10)}, "one group"),
        ({"groups": [*"abcdefghi", None]}, "row 9 has no label"),
        ({"units": "same"}, "units"),
    ],
)
def test_bad_options_are_refused_by_their_cause(rng, options, cause):
    with pytest.raises(ValueError, match=cause):
        ga.estimate_gaussian(rng.standard_normal((10, 3)), **options)


@pytest.mark.parametrize(("n", "d"), [(100, 2), (100, 20), (40, 600), (9000, 5)])
def test_robust_sets_aside_the_wild_rows_and_no_others(rng, n, d):
    rows = rng.standard_normal((n, d)) + rng.standard_normal((n, 1))
    assert ga.estimate_gaussian(rows, robust=True).set_aside == ()
    wild = [0, 7, 8, n - 1]
    rows[wild] += 30 * (-1) ** np.arange(d)  # Alike, so that they could vouch for one another.
    estimate = ga.estimate_gaussian(rows, robust=True)
    assert (estimate.set_aside, estimate.n_samples) == (tuple(wild), n - 4)
    assert "set aside: 4, at 0, 7, 8" in repr(estimate)
    assert ga.total_variation(estimate, ga.estimate_gaussian(np.delete(rows, wild, 0))) < 0.01


@pytest.mark.parametrize("n", [50, 15_000])
def test_any_cutting_of_the_rows_gives_the_same_bits(rng, n):
    rows, weights = random_advice(6, rng).sample(n, rng), rng.random(n)
    rows[rng.random(rows.shape) < 0.02] = np.nan
    options = {"weights": weights, "groups": np.arange(n) // 2, "robust": True}
    whole = ga.estimate_gaussian(rows, **options).distribution
    for form in (iter(np.array_split(rows, 13)), da.from_array(rows, (700, 4))):
        other = ga.estimate_gaussian(form, **options).distribution
        assert_allclose(other.covariance, whole.covariance, rtol=1e-9)


def test_a_stream_is_read_in_memory_that_does_not_grow(rng):
    def peak(chunks):
        tracemalloc.start()
        ga.estimate_gaussian(rng.random((20_000, 10)) for _ in range(chunks))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(140) < 1.2 * peak(70)


@pytest.mark.parametrize(("n", "d"), [(60, 10), (10_000, 4), (40, 300)])
def test_partial_fits_are_one_fit_even_across_a_pickle(rng, n, d):
    rows, weights, model = rng.standard_normal((n, d)), rng.random(n), AdvisedCovariance()
    for part in np.array_split(np.arange(n), 20):
        chunk = rows[part]
        model = pickle.loads(pickle.dumps(model)).partial_fit(chunk, sample_weight=weights[part])
        chunk[:] = 0
    whole = AdvisedCovariance().fit(rows, sample_weight=weights)
    assert_allclose(model.covariance_, whole.covariance_, atol=1e-6)


def test_a_known_mean_of_zero_gives_second_moments(rng):
    rows = 2 + rng.standard_normal((3000, 3))
    model = AdvisedCovariance(assume_centered=True).fit(rows)
    assert not model.location_.any()
    assert_allclose(model.covariance_, rows.T @ rows / 3000, rtol=0.02)


def test_a_bare_matrix_says_nothing_of_the_mean_and_serves_tiny_classes(rng):
    matrix, rows = random_advice(8, rng).covariance, rng.standard_normal((9, 8))
    for advice in (matrix, matrix.tolist(), ga.Covariance.from_precision(np.linalg.inv(matrix))):
        assert_allclose(AdvisedCovariance(advice).fit(rows).location_, rows.mean(axis=0))
        assert_allclose(AdvisedCovariance(advice).fit(rows[:2]).covariance_, matrix)
    model = LinearDiscriminantAnalysis("lsqr", covariance_estimator=AdvisedCovariance(matrix))
    assert model.fit(rows, [0, 1, 1, 2, 2, 2, 2, 2, 2]).coef_.shape == (3, 8)


def test_clones_keep_a_subclass_and_share_no_advice(rng):
    class Tagged(AdvisedCovariance):
        def __init__(self, advice=None, *, tag=0):
            super().__init__(advice)
            self.tag = tag

    original = Tagged(LedoitWolf().fit(rng.standard_normal((20, 3))), tag=7)
    twin = clone(original).set_params(advice__block_size=5)
    assert (twin.tag, original.advice.block_size) == (7, 1000)
    assert_allclose(twin.advice.covariance_, original.advice.covariance_)
