"""The kernels behind the guarantee for any source, against brute force."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse, stats

import gaussadvice as ga
import samplers
from cases import random_advice
from gaussadvice import _core
from gaussadvice._inputs.rows import Table
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._noise.metrics import GaussianMetric, MeanMetric
from gaussadvice._noise.noise import Noise
from gaussadvice._noise.survey import Survey
from helpers import standard


def batches_of(rows, capacity=256, products=False, cuts=()):
    batches = BatchSums.empty(np.asarray(rows[0], float), capacity, products)
    for chunk in np.split(rows, cuts):
        batches.add(Table(chunk))
    return batches


def survey_of(rows):
    return Survey(MeanMetric(standard(rows.shape[1])), batches_of(rows))


@given(st.integers(1, 700), st.integers(1, 30), st.booleans(), st.integers(0, 99))
def test_batch_sums_are_right_and_do_not_depend_on_chunks_or_layout(n, d, products, seed):
    rng = np.random.default_rng(seed)
    rows = (100 + rng.standard_normal((n, d))).astype(rng.choice(["f4", "f8"]))
    whole = batches_of(rows, 8, products)
    cut = batches_of(np.asfortranarray(rows), 8, products, np.sort(rng.integers(n, size=9)))
    assert_array_equal(cut.sums, whole.sums)
    for k, sums in enumerate(whole.sums):
        own = rows[k * whole.size : (k + 1) * whole.size] - whole.origin
        expected = [own.sum(axis=0), (own.T @ own)[np.tril_indices(d)]][: 1 + products]
        assert_allclose(sums, np.concatenate(expected), atol=1e-9)
    assert_allclose(sum(whole.folds(5)).mean, rows.mean(axis=0, dtype=float))


def test_wide_and_threaded_batch_sums_have_the_same_bits(rng):
    for n, d in (20_000, 60), (300, 530):
        rows = rng.standard_normal((n, d))
        with ga.thread_limit(1):
            alone = batches_of(rows, 16, True, [7, 200])
        assert_array_equal(batches_of(rows, 16, True).sums, alone.sums)
        assert_allclose(alone.moments().covariance, np.cov(rows.T), atol=1e-12)


def test_bits_are_summed_alike_in_every_form(rng):
    bits = rng.random((1000, 21)) < 0.2
    for form in (bits, bits * 1.0, sparse.csr_array(bits), ga.PackedBits(np.packbits(bits, 1), 21)):
        batches = BatchSums.empty(np.zeros(21), 8)
        batches.add(Table(form))
        assert_array_equal(batches.whole, bits[:896].reshape(7, 128, 21).sum(axis=1))


@pytest.mark.parametrize("form", ["diagonal", "dense", "singular"])
@pytest.mark.parametrize("d", [3, 37])
def test_a_gaussians_features_have_the_length_of_its_error(rng, form, d):
    root = rng.standard_normal((d, d - 1))
    candidate = random_advice(d, rng, form == "dense")
    if form == "singular":
        candidate = ga.Gaussian(candidate.mean, root @ root.T)
    rows = candidate.sample(40, rng)
    batches, z = batches_of(rows, 64, True), candidate.whitening.whiten(rows - candidate.mean)
    features = GaussianMetric(candidate, batches.origin).whiten(batches.whole)
    products = z[:, :, None] * z[:, None]
    expected = (
        np.square(z - z[0]).sum(axis=1) + np.square(products - products[0]).sum(axis=(1, 2)) / 2
    )
    assert_allclose(np.square(features - features[0]).sum(axis=1), expected, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(("count", "width"), [(17, 1), (40, 300), (130, 9000)])
def test_the_variance_of_the_mean_leaves_out_near_pairs(rng, count, width):
    batches, scale = rng.standard_normal((count, width)) + 5, rng.random(width)
    gram = _core.batch_gram(batches, scale)
    centred = (batches - batches.mean(axis=0)) * scale
    assert_allclose(gram, centred @ centred.T, atol=1e-9)
    window = centred[3:] - centred[3:].mean(axis=0)
    apart = np.abs(np.subtract.outer(*[np.arange(count - 3)] * 2))
    for lags in (0, 1, 4):
        expected = -(window @ window.T)[apart > lags].mean()
        assert _core.variance_of_mean(gram[3:, 3:], lags) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("source", "inflation"),
    [
        (samplers.independent(samplers.exponential), 1),
        (samplers.chain(0.8), 9),
        (samplers.chain(-0.5), 1 / 3),
        (samplers.chain(0.6, walkers=50), 4),
        (samplers.sticky(0.9), 19),
    ],
)
def test_a_survey_finds_the_long_run_noise(rng, source, inflation):
    noise = survey_of(source(rng, 100)(16_384)).noise
    assert noise.trouble is None
    assert noise.inflation == pytest.approx(inflation, rel=0.15)
    assert noise.dimension == pytest.approx(100, rel=0.3)


@pytest.mark.parametrize("variance", [1, 6, 50])
def test_a_survey_finds_the_loudest_direction_and_allows_for_a_hidden_one(rng, variance):
    rows = rng.standard_normal((256, 1000))
    rows[:, 0] *= np.sqrt(variance) / rows[:, 0].std()
    least_seen = 1 + np.sqrt(1000 / 256)
    assert 0.85 < survey_of(rows).noise.loudest / max(variance, least_seen) < 1.3


def test_one_wild_row_is_not_taken_for_a_direction(rng):
    rows = rng.standard_normal((256, 1000))
    rows[5] *= 4
    assert survey_of(rows).noise.loudest < 4


def test_centring_is_not_taken_for_a_slow_direction_in_very_wide_rows(rng):
    noise = survey_of(rng.standard_normal((64, 200_000), dtype="f4")).noise
    assert noise.lags == 1
    assert noise.loudest < 1.5 * np.sqrt(200_000 / 64)


def test_a_slow_direction_among_fast_ones_gets_its_long_run_variance(rng):
    found = [survey_of(samplers.chain(0.9, columns=1)(rng, 200)(1024)).noise for _ in range(20)]
    assert np.median([noise.loudest for noise in found]) > 12


def test_walkers_that_have_taken_few_steps_are_not_trusted(rng):
    for _ in range(20):
        assert "not mixed" in survey_of(samplers.chain(0.9, walkers=32)(rng, 3)(160)).noise.trouble


def test_a_common_factor_is_split_off(rng):
    rows = rng.standard_normal((1024, 400)) + 0.3 * rng.standard_normal((1024, 1))
    noise = survey_of(rows).noise
    assert noise.axis == pytest.approx(1 + 400 * 0.09, rel=0.35)
    assert noise.loudest_off_axis < 3


def test_an_error_along_a_hidden_direction_is_seen_to_be_noisy(rng):
    def variance_along(column):
        rows = rng.standard_normal((256, 1000)) * np.where(np.arange(1000) == 0, np.sqrt(2.8), 1)
        rows[:, column] += 1
        usual, hidden, excess = survey_of(rows).error_direction(rows.mean(axis=0))
        return usual + hidden + excess

    loud, quiet = (np.mean([variance_along(column) for _ in range(30)]) for column in (0, 1))
    assert loud > 2.7 > 1.7 > quiet


@pytest.mark.parametrize("spectrum", [[1], [1] * 7, [30] + [1] * 50, 0.9 ** np.arange(60)])
def test_the_quantile_is_that_of_a_weighted_chi_square(rng, spectrum):
    spectrum = np.array(spectrum, float)
    noise = Noise(len(spectrum), spectrum.sum(), spectrum @ spectrum, spectrum[0])
    errors = rng.chisquare(1, (100_000, len(spectrum))) @ spectrum
    for share in (0.05, 0.005):
        assert 0.6 * share < np.mean(errors > noise.quantile(share)) < 1.2 * share


def test_an_estimated_noise_level_costs_students_correction():
    unsure = Noise(1, 1, 1, 1, degrees=40)
    assert unsure.quantile(0.05) == pytest.approx(stats.t.isf(0.025, 20) ** 2)


def error_noise(loudest, rest, axis=0, along=0):
    return _core.ErrorNoise(loudest, rest, 0, 0, np.inf, axis, along, np.inf, 0, 0)


@given(st.floats(-3, 9), st.floats(0.01, 3), st.floats(0.01, 9), st.sampled_from([0, 0.5, 4]))
def test_the_fixed_bound_is_the_furthest_error_within_reach(estimate, loudest, rest, axis):
    """Over every way of sharing two deviations among the three sources of noise."""
    turn, tilt = np.meshgrid(*[np.linspace(0, np.pi / 2, 300)] * 2)
    tilt = tilt * (axis > 0)
    on_pairs, on_length = 2 * np.cos(tilt) * [np.cos(turn), np.sin(turn)]
    seen = estimate + loudest + on_pairs * np.sqrt(rest)
    length = np.sqrt(seen.clip(0)) + on_length * np.sqrt(loudest)
    errors = length**2 + (0.3 * (axis > 0) + 2 * np.sin(tilt) * np.sqrt(axis)) ** 2
    if (seen >= 0).all():
        bound = _core.fixed_error_bound(
            estimate, error_noise(loudest, rest, axis, 0.3 * (axis > 0)), 2
        )
        assert bound == pytest.approx(errors.max(), rel=0.01)


@pytest.mark.parametrize("share", [0.2, 0.02])
def test_the_running_bound_spends_its_share_and_no_more(rng, share):
    """The estimate's noise is a Brownian motion in n^2, over n^2. Looks are at their closest."""
    counts = 0.3 * (1 + _core.LEAST_LOOK_SPACING) ** np.arange(90)
    steps = rng.standard_normal((40_000, len(counts))) * np.sqrt(np.diff(counts**2, prepend=0))
    estimates = 1 + steps.cumsum(axis=1) / counts**2

    def threshold(n):
        noise = error_noise(0, 1 / n**2)
        return optimize.brentq(
            lambda r: _core.error_evidence(r, 0, 1, noise) + np.log(share), -200, 1
        )

    wrong = (estimates <= [threshold(n) for n in counts]).any(axis=1).mean()
    assert 0.75 * share < wrong < 1.05 * share
    noise = error_noise(0, 0.04)
    assert _core.running_error_bound(threshold(5), 0, noise, share) == pytest.approx(1, rel=1e-3)


def test_a_windows_estimate_is_unbiased_even_for_a_fit_that_follows_the_noise(rng):
    truth, gaps = rng.standard_normal(30) / 4, []
    for _ in range(3000):
        batches = truth + rng.exponential(size=(12, 30)) - 1
        moves = (batches.cumsum(axis=0) / np.arange(1, 13)[:, None])[3:-1]  # The mean so far.
        window = _core.Window(np.ones(8), moves, batches[4:])
        noise = _core.variance_of_mean(_core.batch_gram(batches[4:], np.ones(30)), 0)
        gaps.append(
            window.distance - window.gain(1) - noise - np.square(window.average - truth).sum()
        )
    assert abs(np.mean(gaps)) < 3 * stats.sem(gaps) < 0.15


def test_the_fixed_bound_is_nearly_exact_for_a_noncentral_chi_square():
    """With unit noise in 500 directions, n times the estimate is that law less 500."""
    for share in (0.05, 0.005):
        estimate = stats.ncx2.ppf(share, 500, 90) - 500
        noise = Noise.ideal(500).of_error_estimate(1)
        assert 90 <= _core.fixed_error_bound(estimate, noise, stats.norm.isf(share)) < 93


def test_alternating_correlations_are_not_cut_short(rng):
    found = [survey_of(samplers.chain(-0.5)(rng, 10)(250)).noise.inflation for _ in range(40)]
    assert np.mean(found) > 0.32  # The truth is 1/3.


def test_the_total_of_batches_does_not_depend_on_when_it_was_last_asked_for(rng):
    rows = rng.standard_normal((700, 5)) * 1e3
    often, once = (BatchSums.empty(rows[0], 16, products=True) for _ in range(2))
    for chunk in np.array_split(rows, 90):
        often.add(Table(chunk))
        offsets = rows[: often.n] - rows[0]
        np.testing.assert_allclose(often.total()[:5], offsets.sum(axis=0), atol=1e-7)
    once.add(Table(rows))
    np.testing.assert_array_equal(often.total(), once.total())
