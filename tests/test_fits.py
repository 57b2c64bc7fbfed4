"""Corrections for the errors that advice really has; several advices; the user's own fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gaussadvice as ga
from cases import chi_square_count, covariance_errors, mean_errors, random_advice
from gaussadvice import _core
from gaussadvice.sklearn import AdvisedCovariance
from helpers import mean_draws, sampler, standard

MEAN_WORDS = {
    "a gain": "a gain of 1.05",
    "a baseline": "a baseline of 0.",
    "a smooth offset": "a smooth offset",
    "a smooth gain": "a gain that varies",
    "a shift": "a shift of 0.",
    "a smooth offset and ten spikes": "a smooth offset, and 10 single coordinates",
}
COVARIANCE_WORDS = {
    "a scale": "a variance 1.",
    "a longer correlation": "power 0.",
    "white noise": "more white noise",
    "smooth gains": "deviations that vary smoothly",
    "a gain for each column": "the deviations of",
    "a power of the eigenvalues": "eigenvalues",
}


@pytest.mark.parametrize("name", MEAN_WORDS)
def test_a_means_error_is_found_and_named(rng, name):
    advice, truth = mean_errors(600, rng)[name]
    estimate = ga.estimate_mean(truth.sample(2000, rng), advice)
    assert MEAN_WORDS[name] in estimate.corrected
    assert 2 * 2000 * ga.kl_divergence(truth, estimate) < 60  # The sample mean's is 600.
    learned = ga.learn_mean(sampler(truth), advice, epsilon=0.1)
    assert (learned.route, learned.savings > 2) == ("optimized", True)
    assert MEAN_WORDS[name][:9] in learned.corrected
    assert learned.corrected in str(learned)


@pytest.mark.parametrize("name", COVARIANCE_WORDS)
def test_a_covariances_error_is_found_and_named(rng, name):
    advice, truth = covariance_errors(40, rng)[name]
    learned = ga.learn_gaussian(ga.simulate(truth, 0), advice, epsilon=0.05)
    assert COVARIANCE_WORDS[name] in learned.corrected
    assert chi_square_count(860, 0.1) / mean_draws(ga.learn_gaussian, truth, advice, 10) > 2
    estimate = ga.estimate_gaussian(rows := truth.sample(2000, rng), advice)
    unpooled = ga.estimate_gaussian(rows, advice, units="mixed")
    assert unpooled.weights["advice parameters"] > 0.1 or name == "a scale"
    assert estimate.corrected or name == "a scale"
    assert 2 * 2000 * ga.kl_divergence(truth, estimate) < 150  # The sample's is 860.


def test_a_gain_is_found_under_correlated_noise_in_unequal_units(rng):
    advice = random_advice(200, rng)
    estimate = ga.estimate_mean(
        ga.Gaussian(1.05 * advice.mean, advice.covariance).sample(400, rng), advice
    )
    assert estimate.corrected.startswith("a gain of 1.05")


def test_shuffled_columns_lose_only_what_depends_on_their_order(rng):
    order = rng.permutation(600)

    def drawn(name, columns):
        advice, truth = (
            ga.Gaussian(g.mean[columns]) for g in mean_errors(600, np.random.default_rng(0))[name]
        )
        return mean_draws(ga.learn_mean, truth, advice, 200)

    assert drawn("a gain", order) == pytest.approx(drawn("a gain", np.arange(600)), rel=0.12)
    assert drawn("a smooth offset", order) > 1.5 * drawn("a smooth offset", np.arange(600))


def test_right_advice_is_seldom_disturbed(rng):
    advice = mean_errors(600, rng)["a gain"][0]
    words = [ga.estimate_mean(advice.sample(20, rng), advice).corrected for _ in range(400)]
    assert sum("a " in own or "features" in own for own in words) <= 6


@given(st.integers(0, 999), st.lists(st.integers(1, 5), min_size=1, max_size=4))
def test_chosen_directions_get_their_least_squares_coefficients(seed, sizes):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((sum(sizes), 300)) + 1
    z = 1e4 * rng.standard_normal(len(rows)) @ rows + rng.uniform(-1, 1, 300)
    fitted, found = _core.Directions(rows, sizes).fit(z)
    assert_allclose(fitted, found.coefficients @ rows, atol=1e-6 * np.abs(z).max())
    if found.used == sizes:
        assert_allclose(found.coefficients, np.linalg.lstsq(rows.T, z)[0], atol=0.3)
    else:
        assert np.linalg.norm(fitted - z) < 0.3 * np.linalg.norm(z)


@pytest.mark.parametrize("exact", [False, True])
def test_several_means_are_mixed(rng, exact):
    first, second, third = rng.normal(size=(3, 400))
    advices = [ga.Gaussian(first), ga.Gaussian(second, 9), ga.Gaussian(third)]
    truth = ga.Gaussian(0.6 * first + 0.4 * second)
    learned = ga.learn_mean(sampler(truth), advices, epsilon=0.1, exact=exact)
    for result in (learned, ga.estimate_mean(truth.sample(300, rng), advices)):
        assert_allclose(result.advice_weights, [0.6, 0.4, 0], atol=0.02)
        assert_allclose(result.distribution.variances, 1)
    assert learned.savings > 2


def test_the_right_covariance_is_picked_from_a_list(rng):
    advices = [random_advice(30, rng) for _ in range(4)]
    rows = advices[2].sample(6000, rng)
    learned, estimate = (
        ga.learn_gaussian(rows, advices, epsilon=0.1),
        ga.estimate_gaussian(rows[:60], advices),
    )
    assert learned.savings > 2
    for result in (learned, estimate, AdvisedCovariance(advices).fit(rows[:60]).estimate_):
        assert_allclose(result.advice_weights, [0, 0, 1, 0], atol=0.05)
    assert estimate.advice_weight > 0.7


def test_bits_take_a_gain_and_a_list(rng):
    p, other = rng.uniform(0.05, 0.3, (2, 800))
    scaled = ga.learn_product(sampler(ga.BinaryProduct(1.2 * p)), ga.BinaryProduct(p), epsilon=0.1)
    assert "a gain of 1.2" in scaled.corrected
    advices = [ga.BinaryProduct(other), ga.BinaryProduct(p)]
    mixed = ga.learn_product(sampler(advices[1]), advices, epsilon=0.1)
    assert_allclose(mixed.advice_weights, [0, 1], atol=0.03)
    assert min(scaled.savings, mixed.savings) > 2


def test_a_list_is_aligned_by_label_and_checked(rng):
    mean = pd.Series(rng.normal(size=50)).rename(str)
    advices = [ga.Gaussian(0 * mean), ga.Gaussian(mean[::-1])]
    assert_allclose(
        ga.estimate_mean(ga.Gaussian(mean).sample(900, rng), advices).advice_weights,
        [0, 1],
        atol=0.03,
    )
    with pytest.raises(ValueError, match="advice 1 has 4 columns"):
        ga.MeanLearner([standard(3), standard(4)], epsilon=0.1)
    with pytest.raises(ValueError, match="empty"):
        ga.MeanLearner([], epsilon=0.1)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("advised", [False, True])
def test_a_model_with_two_parameters_is_certified_as_it_was_returned(rng, exact, advised):
    shapes, returned = rng.normal(size=(2, 800)), []

    def fit(statistics, advice):
        assert (advice is not None) == advised
        returned.append(np.linalg.lstsq(shapes.T, statistics.mean)[0] @ shapes)
        return ga.Gaussian(returned[-1])

    truth = ga.Gaussian([0.5, -2] @ shapes)
    results = [
        ga.learn_mean(
            sampler(truth, seed),
            standard(800) if advised else None,
            epsilon=0.1,
            exact=exact,
            fit=fit,
        )
        for seed in range(6)
    ]
    for result in results:
        assert result.route == "optimized"
        assert any(np.array_equal(result.distribution.mean, mean) for mean in returned)
    assert np.mean([result.savings for result in results]) > 4


@pytest.mark.parametrize("exact", [False, True])
def test_own_fits_of_a_covariance_and_of_bits(exact):
    def one_scale(statistics, advice):
        return ga.Gaussian(advice.mean, np.trace(statistics.covariance) / 40)

    scaled = ga.learn_gaussian(
        sampler(ga.Gaussian(np.zeros(40), 3)), standard(40), epsilon=0.1, exact=exact, fit=one_scale
    )
    coins = sampler(ga.BinaryProduct(np.full(900, 0.3)))
    pooled = ga.learn_product(
        coins, epsilon=0.1, exact=exact, fit=lambda c, _: np.full(900, c.ones.mean() / c.n)
    )
    assert min(scaled.savings, pooled.savings) > 2


@pytest.mark.parametrize(
    ("returned", "message"),
    [(None, "NoneType"), (np.ones(7), "7 columns"), (np.full(300, np.nan), "NaN")],
)
def test_a_fit_that_returns_no_distribution_is_named(returned, message):
    with pytest.raises((TypeError, ValueError), match=message) as caught:
        ga.learn_mean(sampler(standard(300)), standard(300), epsilon=0.1, fit=lambda *_: returned)
    assert caught.value.learner.n_samples > 0


@pytest.mark.parametrize("d", [12, 60])
def test_under_correlated_noise_the_order_of_the_columns_does_not_matter(rng, d):
    """Smooth curves along the columns depend on their order by design, but are seldom chosen."""
    compared = 0
    for _ in range(30):
        covariance = np.cov(rng.standard_normal((d, d + 3)))
        shift = np.where(rng.random(d) < 0.1, rng.standard_normal(d), 0)
        rows, order = ga.Gaussian(shift, covariance).sample(40, rng), rng.permutation(d)
        first = ga.estimate_mean(rows, ga.Gaussian(np.zeros(d), covariance))
        shuffled = ga.Gaussian(np.zeros(d), covariance[np.ix_(order, order)])
        second = ga.estimate_mean(rows[:, order], shuffled)
        if "smooth" not in first.corrected + second.corrected:
            compared += 1
            expected = first.distribution.mean[order]
            np.testing.assert_allclose(second.distribution.mean, expected, atol=1e-6)
    assert compared >= 20


def test_a_costly_fit_is_not_repeated_on_advice_that_is_wrong_everywhere(rng):
    truth, unrelated = random_advice(100, rng), random_advice(100, rng)
    result = ga.learn_gaussian(ga.simulate(truth, rng), unrelated, epsilon=0.1)
    assert [step.action for step in result.rounds] == ["fit", "fallback"]
    assert ga.total_variation(result.distribution, truth) <= 0.1


def test_advice_that_is_far_off_in_many_directions_is_still_repaired(rng):
    factors = rng.standard_normal((100, 10))
    truth = ga.Gaussian(np.zeros(100), np.eye(100) + factors @ factors.T)
    result = ga.learn_gaussian(ga.simulate(truth, rng), ga.Gaussian(np.zeros(100)), epsilon=0.1)
    assert result.route == "optimized"
    assert result.savings > 2
