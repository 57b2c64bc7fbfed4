import numpy as np
import pytest
from scipy import signal

import gaussadvice as ga
from cases import random_advice, symmetric_root
from helpers import Exact, sampler, standard

FAULTS = {
    "repeated": lambda rng, shape: np.random.default_rng(1).standard_normal(shape),
    "doubled": lambda rng, shape: rng.standard_normal(shape).repeat(2, axis=0)[: shape[0]],
    "resampled": lambda rng, shape: rng.choice(
        np.random.default_rng(1).standard_normal((3000, shape[1])), shape[0]
    ),
    "autocorrelated": lambda rng, shape: signal.lfilter(
        [0.98], [1, -0.2], rng.standard_normal(shape), axis=0
    ),
    "heavy": lambda rng, shape: rng.standard_t(5, shape) * np.sqrt(0.6),
    "light": lambda rng, shape: rng.uniform(-(3**0.5), 3**0.5, shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape) - 1,
}


def assert_refused(result):
    assert (result.certified, result.tv_bound) == (False, 1), result.reason


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("dense", [False, True])
@pytest.mark.parametrize(("learn", "d"), [(Exact.learn_mean, 200), (Exact.learn_gaussian, 30)])
def test_rows_that_contradict_the_model_are_not_certified(rng, fault, dense, learn, d):
    advice = random_advice(d, rng, dense)
    root = symmetric_root(advice.covariance)
    assert_refused(
        learn(lambda n: advice.mean + FAULTS[fault](rng, (n, d)) @ root, advice, epsilon=0.1)
    )


@pytest.mark.parametrize("factor", [0.9, 1.1])
@pytest.mark.parametrize("dense", [False, True])
def test_noise_unlike_the_known_covariance_is_not_certified(rng, factor, dense):
    advice = random_advice(100, rng, dense)
    truth = ga.Gaussian(advice.mean, factor * advice.covariance)
    for source in (sampler(truth), ga.simulate(truth, rng)):
        assert_refused(Exact.learn_mean(source, advice, epsilon=0.1))
        assert_refused(ga.test_and_optimize_mean(source, advice, epsilon=0.1))
    assert "times the variance" in Exact.certify_mean(truth.sample(1000, rng), advice).reason


def test_wrong_correlations_and_single_columns_are_seen(rng):
    advice = random_advice(20, rng)
    assert (
        "correlations"
        in Exact.certify_mean(
            ga.Gaussian(advice.mean, advice.variances).sample(500, rng), advice
        ).reason
    )
    rows = rng.standard_normal((2000, 300))
    rows[:, 7] *= 0.8
    assert "column 7" in Exact.certify_mean(rows, standard(300)).reason


def test_tails_hidden_by_a_rotation_are_seen(rng):
    rotation = np.linalg.qr(rng.standard_normal((100, 100)))[0]
    rows = FAULTS["light"](rng, (2000, 100)) @ rotation
    assert "lighter" in Exact.certify_gaussian(rows, standard(100)).reason


@pytest.mark.parametrize(
    ("n", "d"), [(2, 1), (3, 400), (8, 200), (40, 3), (600, 30), (300_000, 1), (300_000, 3)]
)
def test_gaussian_rows_raise_no_alarm(rng, n, d):
    tight = ga.Gaussian(np.zeros(d), 0.999 + 0.001 * np.eye(d))
    for advice in (standard(d), random_advice(d, rng), tight):
        for _ in range(1 if n > 1000 else 25):
            rows = advice.sample(n, rng)
            for held in (rows, rows.astype(np.float32), rows.round(3)):
                assert Exact.certify_mean(held, advice).certified
                assert n <= d or Exact.certify_gaussian(held, advice).certified


def test_dependent_bits_are_not_certified(rng):
    advice = ga.BinaryProduct(np.full(100, 0.5))
    faults = {
        "correlated": lambda n: advice.sample(n, rng)[:, [1, *range(1, 100)]],
        "successive": lambda n: advice.sample(n, rng).repeat(2, axis=0)[:n],
        "sums": lambda n: rng.random((n, 100)) < rng.uniform(0.4, 0.6, (n, 1)),
        "repeated": lambda n: advice.sample(n, 0),
    }
    for word, source in faults.items():
        result = Exact.learn_product(source, advice, epsilon=0.1)
        assert_refused(result)
        assert word in result.reason


@pytest.mark.parametrize(
    "p", [[0.5], [0.5] * 12, [0.02] * 300, [0, 1, 1e-9, 0.3] * 20, [0.12] * 40]
)
def test_independent_bits_raise_no_alarm(p):
    truth = ga.BinaryProduct(p)
    for seed in range(15):
        assert Exact.learn_product(sampler(truth, seed), truth, epsilon=0.15).certified


def test_subtler_dependence_is_seen(rng):
    def normals(n, d=200):
        return rng.standard_normal((n, d))

    samplers = {
        "common factor": lambda n: 0.8**0.5 * normals(n) + 0.2**0.5 * normals(n, 1),
        "paired columns": lambda n: (
            0.95**0.5 * normals(n, 100).repeat(2, axis=1) + 0.05**0.5 * normals(n)
        ),
        "antithetic": lambda n: np.vstack([x := normals(n // 2 + 1), -x])[:n] + 0.04,
        "lag two": lambda n: ((x := normals(n + 2))[2:] + x[:-2]) / 2**0.5,
        "offset in each call": lambda n: normals(n) + 0.06 * normals(1),
    }
    for name, source in samplers.items():
        assert not Exact.learn_mean(source, standard(200), epsilon=0.1).certified, name
    assert_refused(Exact.learn_gaussian(lambda n: rng.random(n) < 0.5, epsilon=0.1))
    assert_refused(Exact.learn_gaussian(lambda n: np.ones((n, 3)), standard(3), epsilon=0.1))


def test_dependence_among_rare_or_late_bits_is_seen(rng):
    samplers = [
        lambda n: np.eye(100, dtype=bool)[rng.integers(100, size=n)],
        lambda n: (rng.random((n, 1)) < 0.003).repeat(200, axis=1),
        lambda n: (rng.random((n, 300)) < 0.5)[:, np.arange(400).clip(max=299)],
    ]
    for source in samplers:
        assert "sums" in Exact.learn_product(source, epsilon=0.1).reason


@pytest.mark.parametrize(
    ("learn", "d"),
    [
        (Exact.learn_mean, 3),
        (Exact.learn_mean, 60),
        (Exact.learn_mean, 300),
        (Exact.learn_gaussian, 15),
    ],
)
def test_adaptive_sampling_raises_no_alarm(learn, d):
    assert all(
        learn(sampler(standard(d), seed), standard(d), epsilon=0.2).certified for seed in range(150)
    )


def test_wide_bits_that_start_with_a_single_row_raise_no_alarm():
    """Without advice, the learner first draws one row to find the dimension."""
    assert Exact.learn_product(sampler(ga.BinaryProduct(np.full(2000, 0.5))), epsilon=0.3).certified


def test_repeated_rows_and_late_copies_of_rare_bits_are_seen(rng):
    repeated = (rng.random((5000, 200)) < 0.05).repeat(4, axis=0)
    assert "independent" in Exact.learn_product(repeated, epsilon=0.1).reason
    copies = rng.random((40_000, 1000)) < 0.3
    copies[:, 700:710] = copies[:, 699:700]
    assert "group of columns" in Exact.learn_product(copies, epsilon=0.1).reason


@pytest.mark.parametrize("fault", ["autocorrelated", "heavy", None])
def test_the_verdict_does_not_depend_on_chunks_or_progress(rng, fault):
    rows = FAULTS[fault](rng, (5000, 30)) if fault else rng.standard_normal((5000, 30))
    for learn in (Exact.learn_gaussian, ga.learn_gaussian):
        whole = learn(rows, standard(30), epsilon=0.1)
        for source, options in (iter(np.split(rows, 1250)), {}), (rows, {"progress": True}):
            other = learn(source, standard(30), epsilon=0.1, **options)
            assert (other.reason, other.rounds) == (whole.reason, whole.rounds)
    for certify in (Exact.certify_mean, ga.certify_mean):
        whole, cut = (
            certify(source, standard(30)) for source in (rows, iter(np.split(rows, 1250)))
        )
        assert (cut.reason, cut.tv_bound) == (whole.reason, pytest.approx(whole.tv_bound))


def test_a_failed_check_ends_the_run_with_the_best_estimate(rng):
    losses = np.zeros(2)  # Summed, as the two cut their folds differently.
    for _ in range(12):
        rows = FAULTS["skewed"](rng, (9000, 30))
        result = Exact.learn_gaussian(rows, epsilon=0.1)
        assert_refused(result)
        assert result.n_samples <= 1024
        best = ga.estimate_gaussian(rows[: result.n_samples])
        losses += [ga.kl_divergence(standard(30), estimate) for estimate in (result, best)]
    assert losses[0] < 1.1 * losses[1]
