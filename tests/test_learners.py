import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import gaussadvice as ga
from any_sampler import nonsense, overfit
from cases import (
    chi_square_count,
    correlated_pairs,
    just_outside,
    random_advice,
    rank_two,
    sparse_shift,
    symmetric_root,
)
from helpers import Exact, assert_rate_at_most, linux_only, mean_draws, misses, sampler, standard
from memory import peak_megabytes


@pytest.mark.parametrize("kind", ["dense", "one coordinate"])
@pytest.mark.parametrize(("d", "epsilon"), [(1, 0.5), (2, 0.02), (5, 0.1), (50, 0.5), (500, 0.1)])
def test_the_mean_guarantee_holds_just_outside_epsilon(d, epsilon, kind):
    assert_rate_at_most(
        misses(ga.learn_mean, just_outside(kind, d, epsilon), standard(d), 1500, epsilon), 0.05
    )


@pytest.mark.parametrize("kind", ["dense", "variance up", "variance down"])
@pytest.mark.parametrize(("d", "epsilon"), [(1, 0.5), (2, 0.5), (5, 0.5), (20, 0.02), (50, 0.1)])
def test_the_gaussian_guarantee_holds_just_outside_epsilon(d, epsilon, kind):
    runs = 1000 if d < 10 else 120
    assert_rate_at_most(
        misses(ga.learn_gaussian, just_outside(kind, d, epsilon), standard(d), runs, epsilon), 0.05
    )


def test_tests_spend_their_share_but_no_more():
    """With a large delta, false acceptance at the boundary is common enough to measure."""
    for learn, d in ((ga.learn_mean, 3000), (ga.learn_gaussian, 40)):
        truth = just_outside("dense", d, 0.1)
        results = [
            learn(ga.simulate(truth, seed), standard(d), epsilon=0.1, delta=0.4)
            for seed in range(300)
        ]
        accepted = [result.route == "advice" for result in results]
        assert any(accepted)
        assert_rate_at_most(accepted, 0.4)
        assert all(sum(step.share for step in result.rounds) <= 0.4 + 1e-12 for result in results)


@pytest.mark.parametrize(("wrong", "savings"), [(0, 5), (0.01, 3), (0.05, 2)])
@pytest.mark.parametrize("dense", [False, True])
def test_mean_savings(rng, wrong, savings, dense):
    advice = random_advice(500, rng, dense)
    shift = symmetric_root(advice.covariance) @ sparse_shift(500, wrong, rng)
    truth = ga.Gaussian(advice.mean + shift, advice.covariance)
    assert chi_square_count(500, 0.1) / mean_draws(ga.learn_mean, truth, advice, 100) > savings


def test_errors_in_few_original_coordinates_save_samples(rng):
    advice = random_advice(300, rng)
    truth = ga.Gaussian(
        advice.mean + sparse_shift(300, 0.02, rng) * np.sqrt(advice.variances), advice.covariance
    )
    assert chi_square_count(300, 0.1) / mean_draws(ga.learn_mean, truth, advice, 40) > 2
    assert ga.estimate_mean(truth.sample(100, rng), advice).changed == 6


@pytest.mark.parametrize(
    ("change", "savings"), [(lambda d, _: np.eye(d), 7.5), (correlated_pairs, 5), (rank_two, 3)]
)
def test_gaussian_savings(rng, change, savings):
    advice = random_advice(100, rng)
    root = symmetric_root(advice.covariance)
    truth = ga.Gaussian(advice.mean, root @ change(100, rng) @ root)
    assert chi_square_count(5150, 0.1) / mean_draws(ga.learn_gaussian, truth, advice, 60) > savings


@given(
    st.integers(1, 45),
    st.floats(0.01, 0.95),
    st.floats(1e-9, 0.9),
    st.sampled_from([0, 0.02, 1, 1e8]),
)
def test_no_run_costs_over_five_percent_more(d, epsilon, delta, error):
    truth = ga.Gaussian(error * np.random.default_rng(d).standard_normal(d))
    for learn in (ga.learn_mean, ga.learn_gaussian):
        result = learn(ga.simulate(truth, d), standard(d), epsilon=epsilon, delta=delta)
        assert result.certified
        assert result.n_samples <= 1.05 * result.n_without_advice


def test_advice_free_counts():
    for d in (1, 500):
        result = Exact.learn_mean(sampler(standard(d)), None, epsilon=0.1)
        assert result.n_samples == result.n_without_advice == np.ceil(chi_square_count(d, 0.1))
    result = ga.learn_gaussian(ga.simulate(standard(100), 0), None, epsilon=0.1)
    assert (result.route, result.n_samples) == ("empirical", result.n_without_advice)
    assert 1 < result.n_samples / chi_square_count(5150, 0.1) < 1.02


@pytest.mark.parametrize(
    ("d", "epsilon", "delta"), [(1, 0.9, 0.01), (2, 0.3, 0.5), (5, 0.5, 0.05), (30, 0.9, 0.05)]
)
def test_the_empirical_gaussian_count_is_safe(d, epsilon, delta):
    assert_rate_at_most(
        misses(ga.learn_gaussian, standard(d), None, 2000, epsilon, delta=delta), delta
    )


def test_every_kind_of_source_gives_the_same_answer(rng):
    rows = ga.Gaussian(sparse_shift(300, 0.02, rng)).sample(6000, rng)
    buffer, used = np.empty_like(rows), 0

    def reusing(n):
        nonlocal used
        buffer[:n], used = rows[used : used + n], used + n
        return buffer[:n]

    first, *others = (
        ga.learn_mean(s, standard(300), epsilon=0.1)
        for s in (rows, reusing, iter(np.array_split(rows, 41)), iter(rows))
    )
    assert (first.route, first.certified, first.n_samples) == ("optimized", True, used)
    assert first.rounds[-1].outcome == "accepted"
    assert f"{used:,}" in str(first)
    for other in others:
        assert (other.n_samples, other.certified) == (first.n_samples, True)
        assert_allclose(other.distribution.mean, first.distribution.mean, atol=1e-9)


@pytest.mark.parametrize("exact", [False, True])
def test_a_source_that_runs_out_gives_its_best(rng, exact):
    truth = ga.Gaussian(sparse_shift(500, 0.01, rng))
    rows = truth.sample(10_000, rng)
    result = ga.learn_mean(rows[:200], standard(500), epsilon=0.1, exact=exact)
    assert (result.certified, result.n_samples) == (False, 200)
    assert result.tv_bound > ga.total_variation(result.distribution, truth)
    assert "ran out" in result.reason
    assert f"{result.n_missing:,} more" in result.reason
    assert ga.total_variation(result.distribution, truth) < 0.15
    assert ga.learn_mean(
        rows[: 200 + result.n_missing], standard(500), epsilon=0.1, exact=exact
    ).certified
    for n in (1, 2, 30):
        for advice in (standard(60), None):
            short = ga.learn_gaussian(rows[:n, :60], advice, epsilon=0.1, exact=exact)
            assert not short.certified
            assert n < 30 or ga.kl_divergence(ga.Gaussian(truth.mean[:60]), short) < 4


def test_a_failing_sampler_keeps_what_was_paid_for(rng):
    drawn = []

    def failing(n):
        if len(drawn) == 2:
            raise OSError("the instrument is offline")
        drawn.append(rng.standard_normal((n, 200)))
        return drawn[-1]

    with pytest.raises(OSError, match="offline") as caught:
        ga.learn_mean(failing, standard(200), epsilon=0.1)
    assert caught.value.samples.n == sum(map(len, drawn))
    assert_allclose(caught.value.samples.mean, np.concatenate(drawn).mean(axis=0))


def test_a_wrong_shape_is_named():
    with pytest.raises(ValueError, match=r"\(n, 3\).*\(\d+, 4\)"):
        ga.learn_mean(lambda n: np.ones((n, 4)), standard(3), epsilon=0.1)


@pytest.mark.parametrize("learn", [ga.learn_mean, ga.learn_gaussian])
def test_a_shared_subspace_is_learnt_in_its_own_dimension(rng, learn):
    root = rng.standard_normal((64, 40))
    truth = ga.Gaussian(rng.standard_normal(64), root @ root.T)
    result = learn(sampler(truth), truth, epsilon=0.2)
    assert (result.certified, result.route) == (True, "advice")
    result = learn(sampler(truth), truth, epsilon=0.2, exact=True)
    assert (result.certified, result.route) == (True, "advice")
    assert result.n_without_advice == learn(ga.simulate(standard(40)), epsilon=0.2).n_samples


@pytest.mark.parametrize("exact", [False, True])
def test_different_supports_fall_back_and_say_why(rng, exact):
    constant = ga.Gaussian(np.zeros(30), np.arange(30) != 3)
    singular = ga.Moments.from_rows(rng.standard_normal((20, 30))).distribution
    for truth, advice, reason in [
        (standard(30), singular, "rank 19"),
        (standard(30), constant, "column 3"),
        (constant, standard(30), "column 3"),
    ]:
        result = ga.learn_gaussian(sampler(truth), advice, epsilon=0.2, exact=exact)
        assert (result.route, result.certified) == ("empirical", True)
        assert reason in result.reason
        assert ga.total_variation(result.distribution, truth) < 0.21
    rows = standard(30).sample(5000, rng)
    enough = 100 + ga.learn_gaussian(rows[:100], singular, epsilon=0.2, exact=exact).n_missing
    assert ga.learn_gaussian(rows[:enough], singular, epsilon=0.2, exact=exact).certified
    for noise in (singular, constant):
        assert not ga.learn_mean(sampler(standard(30)), noise, epsilon=0.2, exact=exact).certified


def test_progress_shows_and_changes_nothing(rng, capsys):
    rows = rng.standard_normal((4000, 200))
    shown = ga.learn_mean(rows, standard(200), epsilon=0.1, progress=True)
    assert "rows" in capsys.readouterr().err
    assert shown.rounds == ga.learn_mean(rows, standard(200), epsilon=0.1).rounds


@linux_only
def test_a_million_dimensions_fit_in_500_megabytes():
    script = """
import numpy as np, gaussadvice as ga
mean = np.zeros(10**6); advice = ga.Gaussian(mean); mean[::100] = 1
assert ga.learn_mean(ga.simulate(ga.Gaussian(mean), 0), advice, epsilon=0.1).savings > 50
chunks = (advice.sample(4, seed) for seed in range(6))
assert ga.learn_mean(chunks, advice, epsilon=0.1).n_samples == 24
"""
    assert peak_megabytes(script) < 500


@pytest.mark.parametrize("fit", [overfit, nonsense])
@pytest.mark.parametrize(("learn", "d"), [(ga.learn_mean, 300), (ga.learn_gaussian, 20)])
def test_a_bad_fit_cannot_break_the_exact_guarantee(learn, d, fit):
    truth = just_outside("dense", d, 0.1)
    assert_rate_at_most(misses(learn, truth, standard(d), 200, 0.1, fit=fit), 0.05)


@pytest.mark.parametrize("learn", [ga.learn_mean, ga.learn_gaussian, ga.learn_product])
@pytest.mark.parametrize("exact", [True, False])
def test_an_epsilon_that_cannot_be_computed_with_is_refused(learn, exact):
    truth = ga.BinaryProduct([0.4] * 5) if learn is ga.learn_product else ga.Gaussian(np.zeros(5))
    with pytest.raises(ValueError, match="epsilon must be at least"):
        learn(ga.simulate(truth, 0), truth, epsilon=1e-200, exact=exact)


def test_more_bits_than_can_be_counted_are_refused():
    truth = ga.BinaryProduct([0.4] * 5)
    with pytest.raises(ValueError, match=r"too many to count.*larger epsilon"):
        ga.learn_product(ga.simulate(truth, 0), truth, epsilon=1e-12)


@pytest.mark.parametrize("learn", [ga.learn_mean, ga.learn_gaussian])
@pytest.mark.parametrize("source", ["simulated", "exact rows", "rows"])
def test_a_low_rank_covariance_serves_as_truth_and_as_advice(rng, tmp_path, learn, source):
    spread = ga.Covariance.low_rank(rng.standard_normal((30, 2)), rng.uniform(0.5, 2, 30))
    truth, advice = ga.Gaussian(np.eye(30)[0], spread), ga.Gaussian(np.zeros(30), spread)
    draw = ga.simulate(truth, rng) if source == "simulated" else lambda n: truth.sample(n, rng)
    options = {"epsilon": 0.15, "exact": source != "rows", "checkpoint": tmp_path / "learner"}
    result = learn(draw, advice, **options)
    assert result.certified
    assert ga.total_variation(result.distribution, truth) <= 0.15
    assert learn(draw, advice, **options).n_samples == result.n_samples


@pytest.mark.parametrize("exact", [True, False])
def test_batches_that_would_not_fit_are_refused_before_a_row_is_drawn(monkeypatch, exact):
    monkeypatch.setattr(ga.limits, "max_bytes", 8 * 2 * 100**2)
    with pytest.raises(MemoryError, match="a summary of 100 columns"):
        ga.learn_gaussian(pytest.fail, ga.Gaussian(np.zeros(100)), epsilon=0.1, exact=exact)
