"""The default guarantee, end to end. benchmarks/any_sampler.py has the wider grid."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import gaussadvice as ga
import samplers
from any_sampler import (
    BIT_SOURCES,
    MISJUDGED,
    SOURCES,
    bit_outcomes,
    nonsense,
    outcomes,
    overfit,
    unchanged,
)
from cases import chi_square_count
from helpers import assert_rate_at_most, linux_only, sampler, standard
from memory import peak_megabytes


def rows_drawn(learn, source, d, advice, runs=12, **options):
    results = [
        learn(source(np.random.default_rng(s), d), advice, epsilon=0.1, **options)
        for s in range(runs)
    ]
    assert all(result.certified and not result.exact for result in results)
    return np.mean([result.n_samples for result in results])


@pytest.mark.parametrize("name", SOURCES | MISJUDGED)
def test_the_guarantee_holds_just_outside_epsilon(name):
    jobs = [(ga.learn_mean, 2, 0.05, 80), (ga.learn_mean, 150, 0.25, 60)]
    for job in jobs + [(ga.learn_gaussian, 3, 0.1, 50)] * (name in SOURCES):
        certified, wrong, _ = outcomes((name, *job, (None, unchanged))).T
        assert certified.mean() > 0.95
        assert_rate_at_most(wrong, 0.05)


@pytest.mark.parametrize("fit", [overfit, nonsense])
def test_a_bad_fit_costs_samples_but_not_the_guarantee(fit):
    for learn, d in (ga.learn_mean, 150), (ga.learn_gaussian, 12):
        certified, wrong, _ = outcomes(("exponential", learn, d, 0.2, 60, (fit,))).T
        assert certified.all()
        assert_rate_at_most(wrong, 0.05)


@pytest.mark.parametrize("name", BIT_SOURCES)
def test_the_guarantee_holds_for_dependent_bits(name):
    for d, p in (1, 0.5), (60, 0.1), (60, 1e-4):
        assert_rate_at_most(bit_outcomes((name, d, p, 50)), 0.05)


@pytest.mark.parametrize(
    ("name", "inflation"),
    [("uniform", 1), ("joint t, 8 degrees", 1), ("AR(0.5)", 3), ("AR(-0.5)", 1 / 3)],
)
def test_good_advice_saves_rows_in_proportion_to_the_noise(name, inflation):
    needed = inflation * chi_square_count(400, 0.1)
    assert 3 < needed / rows_drawn(ga.learn_mean, SOURCES[name], 400, standard(400)) < 9


@pytest.mark.parametrize("scale", [0.4, 2])
def test_the_count_follows_the_noise_and_not_the_yardstick(scale):
    source = samplers.scaled(SOURCES["uniform"], lambda d: scale)
    drawn = rows_drawn(ga.learn_mean, source, 100, None)
    assert drawn == pytest.approx(scale**2 * chi_square_count(100, 0.1), rel=0.06)


@pytest.mark.parametrize(
    ("learn", "d"),
    [
        (ga.learn_mean, 1),
        (ga.learn_mean, 12),
        (ga.learn_mean, 150),
        (ga.learn_gaussian, 1),
        (ga.learn_gaussian, 6),
        (ga.learn_gaussian, 20),
    ],
)
def test_gaussian_rows_cost_little_more_than_the_exact_count(rng, learn, d):
    exact = learn(ga.simulate(standard(d), 0), epsilon=0.1).n_samples
    alone = rows_drawn(learn, SOURCES["Gaussian"], d, None, 30)
    assert alone <= max(1.1 * exact, exact + 100)
    useless = ga.Gaussian(
        rng.normal(0, 9, d), np.exp(rng.normal(size=d)) if learn is ga.learn_gaussian else 1
    )
    if d > 1 and learn is ga.learn_mean:
        useless = ga.Gaussian(useless.mean)
    assert rows_drawn(learn, SOURCES["Gaussian"], d, useless, 30) <= 1.05 * alone


@pytest.mark.parametrize(("d", "p"), [(20, 0.5), (100, 0.1), (600, 0.02)])
def test_bits_that_are_not_rare_need_about_the_chi_square_count(d, p):
    source = lambda rng, d: lambda n: rng.random((n, d)) < p  # noqa: E731
    assert rows_drawn(ga.learn_product, source, d, None) < 1.15 * chi_square_count(d, 0.1)


@pytest.mark.parametrize(
    ("source", "word", "most"),
    [
        (samplers.drifting(0.01), "drift", 2000),
        (samplers.chain(0.99999), "not mixed", 90_000),
        (lambda rng, d: lambda n: rng.standard_cauchy((n, d)), "tails", 22_000),
        (lambda rng, d: lambda n: np.ones((n, d)), "same", 11_000),
        (lambda rng, d: lambda n: np.random.default_rng(0).random((n, d)) * 9, "generator", 400),
    ],
)
@pytest.mark.parametrize("learn", [ga.learn_mean, ga.learn_gaussian])
def test_it_stops_paying_where_no_bound_can_be_trusted(rng, learn, source, word, most):
    result = learn(source(rng, 4), standard(4), epsilon=0.1)
    assert (result.certified, result.tv_bound, result.n_missing) == (False, 1, 0)
    assert word in result.reason or (word == "not mixed" and "drift" in result.reason)
    assert result.n_samples < most


def test_a_column_that_seldom_moves_is_waited_for():
    rates = np.array([5, 5, 0.002])
    for seed, advice in enumerate([ga.Gaussian(rates, rates), None] * 4):
        draw = lambda n, rng=np.random.default_rng(seed): rng.poisson(rates, (n, 3))  # noqa: E731, B008
        assert (
            ga.total_variation(
                ga.learn_gaussian(draw, advice, epsilon=0.1), ga.Gaussian(rates, rates)
            )
            < 0.15
        )


def test_a_stuck_bit_that_the_advice_calls_fair_is_waited_for(rng):
    rows = rng.random((3000, 20)) < 0.5
    rows[:, 0] = False
    assert (
        "has not moved" in ga.learn_product(rows, ga.BinaryProduct([0.5] * 20), epsilon=0.1).reason
    )


@pytest.mark.parametrize("name", ["exponential", "AR(0.5)", "16 interleaved AR(0.6) walkers"])
@pytest.mark.parametrize(("certify", "d"), [(ga.certify_mean, 40), (ga.certify_gaussian, 6)])
def test_certificates_cover_and_their_pvalues_are_valid(rng, name, certify, d):
    off = ga.Gaussian(np.full(d, 0.3 / np.sqrt(d)))
    tables = [SOURCES[name](rng, d)(3000) for _ in range(80)]
    bounds = np.array([certify(rows, off, delta=0.1).tv_bound for rows in tables])
    assert_rate_at_most(bounds < ga.total_variation(off, standard(d)), 0.1)
    assert np.median(bounds) < 0.22
    pvalues = np.array([certify(rows, standard(d)).pvalue for rows in tables])
    assert_rate_at_most(pvalues < 0.1, 0.1)
    assert stats.kstest(pvalues, "uniform").statistic < 0.25


def test_too_few_rows_for_the_noise_are_told_of_the_exact_bound(rng):
    assert "exact=True" in ga.certify_mean(rng.standard_normal((9, 3)), standard(3)).reason


@given(
    st.integers(1, 12),
    st.floats(0.15, 0.95),
    st.floats(1e-6, 0.9),
    st.sampled_from([0, 0.05, 1, 1e9]),
)
def test_any_settings_end_with_a_sound_result(d, epsilon, delta, error):
    truth = ga.Gaussian(error * np.random.default_rng(d).standard_normal(d))
    for learn in (ga.learn_mean, ga.learn_gaussian):
        result = learn(sampler(truth, d), standard(d), epsilon=epsilon, delta=delta)
        assert (result.certified, result.tv_bound) == (True, epsilon)
        assert sum(step.share for step in result.rounds) == pytest.approx(delta)


def test_which_guarantee_is_given():
    truth = standard(3)
    assert ga.learn_mean(ga.simulate(truth, 0), epsilon=0.1).exact
    assert not ga.learn_mean(ga.simulate(truth, 0), epsilon=0.1, exact=False).exact
    assert "large-sample" in str(ga.learn_mean(sampler(truth), epsilon=0.1))
    with pytest.raises(TypeError, match="exact must be"):
        ga.learn_mean(sampler(truth), epsilon=0.1, exact="yes")


@linux_only
def test_memory_does_not_grow_with_the_rows():
    script = """
import numpy as np, gaussadvice as ga
rng = np.random.default_rng(0)
assert ga.learn_gaussian(lambda n: rng.random((n, 4)), budget={}).n_samples
"""
    # Chunks reach their full size by six million rows. The further rows are 1,280 MB.
    assert peak_megabytes(script.format(46 * 10**6)) < peak_megabytes(script.format(6 * 10**6)) + 30
