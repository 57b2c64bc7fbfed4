import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats
from scipy.signal import lfilter
from sklearn.covariance import OAS, LedoitWolf
from sklearn.datasets import load_breast_cancer, load_digits

import gaussadvice as ga
from cases import random_advice
from gaussadvice import study
from gaussadvice.sklearn import AdvisedCovariance
from helpers import standard


@pytest.mark.parametrize("n", [10, 30, 100])
def test_the_mean_keeps_up_with_cross_validated_lasso(n):
    scenarios = study.grid(study.sparse_shift, s=100, q=[0.1, 20, 30, 50, 1000], n=n)
    scenarios += study.grid(study.sparse_shift, s=[200, 300], q=50, n=n)
    table = study.run(scenarios, [study.Advised(), study.CrossValidatedLasso()], replicates=500)
    ours, lasso = table.summary()["l2_error"].reshape(-1, 2).T
    assert (ours <= 1.02 * lasso).all()
    assert ours[4] <= 0.3 * lasso[4]
    assert n < 100 or ours[3] <= 0.6 * lasso[3]


@pytest.mark.parametrize("d", [1, 3, 8, 20, 500])
@pytest.mark.parametrize("size", [1, 3, 1e7])
def test_useless_advice_costs_the_mean_nothing(rng, d, size):
    scenarios = [
        study.Scenario(ga.Gaussian(size * rng.standard_normal(d)), standard(d), 30)
        for _ in range(40)
    ]
    table = study.run(scenarios, [study.Advised(), study.Empirical()], replicates=50)
    ours, plain = table.summary()["l2_error"].reshape(-1, 2).mean(axis=0)
    assert ours <= 1.02 * plain


def test_the_mean_reports_its_weights(rng):
    mean = 10 * rng.standard_normal(300)
    rows = mean + rng.standard_normal((20, 300))
    good, bad = (ga.estimate_mean(rows, ga.Gaussian(m)) for m in (mean, rng.permutation(mean)))
    assert good.weights["advice"] > 0.95 > 0.05 > bad.advice_weight
    assert good.gain > 5 > 0.1 > bad.gain
    assert ga.estimate_mean([[1, 7]], ga.Gaussian([0, 0], [1, 0])).distribution.mean[1] == 7


@given(
    st.integers(3, 40),
    st.integers(1, 25),
    st.sampled_from(["plain", "constant", "collinear", "outlier", "spike"]),
    st.integers(0, 99),
)
def test_the_covariance_is_always_positive_definite(n, d, kind, seed):
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n, d))
    if kind == "constant":
        rows[:, 0] = 0.1
    elif kind == "collinear":
        rows[:, -1] = rows[:, : d // 2].sum(axis=1)
    elif kind == "outlier":
        rows[0] *= 1e6
    elif kind == "spike":
        rows[1:, 0] = 0
    for advice in (
        None,
        standard(d),
        ga.Moments.from_rows(rows[:3]).distribution,
        ga.Gaussian(np.zeros(d), 0),
    ):
        estimate = ga.estimate_gaussian(rows, advice)
        np.linalg.cholesky(estimate.distribution.covariance)
        assert np.isfinite(estimate.distribution.logpdf(rows)).all()
        assert sum(estimate.weights.values()) == pytest.approx(1)


@pytest.mark.parametrize("n", [8, 60])
def test_units_origin_and_column_order_do_not_matter(rng, n):
    truth, advice = random_advice(15, rng), random_advice(15, rng)
    advice = ga.Gaussian(truth.mean + 0.1, (3 * truth.covariance + advice.covariance) / 4)
    rows, units, order = truth.sample(n, rng), np.geomspace(1e-6, 1e6, 15), rng.permutation(15)
    plain = ga.estimate_gaussian(rows, advice, units="mixed").distribution

    def moved(g):
        return ga.Gaussian(
            ((g.mean + 100) * units)[order],
            (g.covariance * np.outer(units, units))[np.ix_(order, order)],
        )

    other = ga.estimate_gaussian(((rows + 100) * units)[:, order], moved(advice), units="mixed")
    assert ga.total_variation(other, moved(plain)) < 1e-6


def test_good_advice_earns_weight_and_bad_advice_costs_little(rng):
    truth = random_advice(40, rng)
    rows = truth.sample(60, rng)
    good, bad, none = (ga.estimate_gaussian(rows, a) for a in (truth, random_advice(40, rng), None))
    losses = [ga.kl_divergence(truth, e) for e in (good, bad, none)]
    assert good.advice_weight > 0.8
    assert none.advice_weight == none.gain == 0
    assert good.gain == pytest.approx(losses[2] - losses[0], rel=0.4)
    assert losses[0] < 0.1 * losses[2]
    assert losses[1] < losses[2] + 0.1
    assert "weight" in repr(good)


@pytest.mark.parametrize("n", [15, 29, 31, 60])
def test_real_data_beats_ledoit_wolf(rng, n):
    data, benign = load_breast_cancer(return_X_y=True)
    advice, gains = ga.Moments.from_rows(data[benign == 0]).distribution, []
    for _ in range(8):
        train, test = np.split(rng.permutation(data[benign == 1]), [n])
        scale = train.std(axis=0)
        rival = LedoitWolf().fit(train / scale).score(test / scale) - np.log(scale).sum()
        gains.append(ga.estimate_gaussian(train, advice).distribution.logpdf(test).mean() - rival)
    assert np.mean(gains) > 2


@pytest.mark.parametrize("n", [10, 29, 31, 100])
@pytest.mark.parametrize("error", [0, 1e-3, 0.03, 1])
def test_the_mean_is_not_worse_than_the_sample_mean(rng, n, error):
    """The variances span six orders of magnitude, in directions that the advice does not know."""
    root = np.linalg.qr(rng.standard_normal((30, 30)))[0] * np.geomspace(1e-3, 1, 30)
    truth, losses = ga.Gaussian(np.zeros(30), root @ root.T), np.zeros(2)
    for _ in range(40):
        rows = truth.sample(n, rng)
        mean = ga.estimate_gaussian(
            rows, ga.Gaussian(error * rng.standard_normal(30))
        ).distribution.mean
        losses += [np.square(np.linalg.solve(root, m)).sum() for m in (mean, rows.mean(axis=0))]
    assert losses[0] <= (0.3 if error == 0 and n == 100 else 1.02) * losses[1]


def test_contiguous_folds_are_not_fooled_by_autocorrelation(rng):
    rows = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], rng.standard_normal((200, 20)), axis=0)[50:]
    dealt, ordered = (
        ga.kl_divergence(standard(20), ga.estimate_gaussian(rows, ordered=o)) for o in (False, True)
    )
    assert ordered < dealt / 3


def test_threads_change_no_bit_of_the_estimate(rng):
    rows, advice = rng.standard_normal((100, 70)), random_advice(70, rng)
    with ga.thread_limit(1):
        alone = ga.estimate_gaussian(rows, advice).distribution.covariance
    assert_allclose(ga.estimate_gaussian(rows, advice).distribution.covariance, alone, rtol=0)


def test_rare_values_that_coincide_are_not_taken_for_a_law(rng):
    rows = rng.standard_normal((100, 5))
    rows[:, 3:] = np.eye(100, 1)
    assert np.linalg.eigvalsh(ga.estimate_gaussian(rows).distribution.covariance)[0] > 1e-3
    pixels, digit = load_digits(return_X_y=True)
    for _ in range(20):
        train, test = np.split(rng.permutation(pixels[digit == 3]), [100])
        assert (
            ga.estimate_gaussian(train).distribution.logpdf(test).mean()
            > LedoitWolf().fit(train).score(test) - 25
        )


def test_a_column_that_happens_to_be_constant_keeps_good_advice(rng):
    counts, advice = rng.poisson(0.1, (5000, 30)), ga.Gaussian(np.full(30, 0.1), 0.1)
    assert not counts[:20].any(axis=0).all()
    assert (
        ga.estimate_gaussian(counts[:20], advice).distribution.logpdf(counts).mean()
        > advice.logpdf(counts).mean() - 4
    )


def test_the_mean_survives_a_wrong_known_covariance(rng):
    data, benign = load_breast_cancer(return_X_y=True)
    advice, truth = (ga.Moments.from_rows(data[benign == k]).distribution for k in (0, 1))
    errors = np.zeros(2)
    for rows in truth.sample(3000, rng).reshape(100, 30, 30):
        means = ga.estimate_mean(rows, advice).distribution.mean, rows.mean(axis=0)
        errors += (np.square(means - truth.mean) / truth.variances).sum(axis=1)
    assert errors[0] < 1.02 * errors[1]
    shift = np.arange(500) < 10
    for scale in (0.1, 10):
        assert ga.estimate_mean(
            scale * (shift + rng.standard_normal((50, 500))), standard(500)
        ).changed in (10, 11)


def test_good_advice_for_the_mean_counts_though_the_noise_is_correlated(rng):
    errors = np.zeros(2)
    for _ in range(10):
        rows = rng.normal(0, 0.05**0.5, (10, 1)) + rng.normal(0, 0.95**0.5, (10, 2000))
        means = ga.estimate_mean(rows, standard(2000)).distribution.mean, rows.mean(axis=0)
        errors += np.square(means).sum(axis=1)
    assert errors[0] < 0.1 * errors[1]


def test_the_mean_is_no_worse_in_the_columns_own_units(rng):
    def payoffs(spot, n):
        return np.maximum(spot * rng.lognormal(-0.02, 0.2, (n, 1)) - np.linspace(70, 130, 30), 0)

    advice, truth = ga.Moments.from_rows(payoffs(100, 200_000)), payoffs(101, 200_000).mean(axis=0)
    errors, advice = np.zeros(2), ga.Gaussian(advice.mean, advice.covariance)
    for _ in range(60):
        rows = advice.sample(1000, rng) - advice.mean + truth
        means = ga.estimate_mean(rows, advice).distribution.mean, rows.mean(axis=0)
        errors += np.square(means - truth).sum(axis=1)
    assert errors[0] < 1.01 * errors[1]


def test_the_mean_leaves_out_missing_cells(rng):
    truth = 100 * rng.standard_normal(40)
    rows = truth + rng.standard_normal((50, 40))
    rows[rng.random(rows.shape) < 0.3] = rows[0] = rows[:, 0] = np.nan
    estimate = ga.estimate_mean(rows, standard(40))
    assert_allclose(estimate.distribution.mean[1:], np.nanmean(rows[:, 1:], axis=0), atol=0.02)
    assert estimate.distribution.mean[0] == 0
    assert (estimate.n_samples, estimate.n_empty) == (49, 1)
    assert estimate.n_missing == np.isnan(rows[1:]).sum()


def test_ill_conditioned_rows_keep_perfect_advice(rng):
    axes = np.linalg.qr(rng.standard_normal((30, 30)))[0]
    truth = ga.Gaussian(np.zeros(30), axes * np.geomspace(1e-13, 1, 30) @ axes.T)
    rows = truth.sample(3000, rng)
    plain = ga.kl_divergence(truth, ga.Moments.from_rows(rows))
    assert ga.kl_divergence(truth, ga.estimate_gaussian(rows, truth)) < plain / 3


def test_columns_of_one_unit_are_pooled_only_if_allowed(rng):
    rows = rng.standard_normal((12, 60))
    auto, mixed = (ga.estimate_gaussian(rows, units=units) for units in ("auto", "mixed"))
    assert auto.weights["pooled"] > 0.5
    assert "pooled" not in mixed.weights
    assert ga.kl_divergence(standard(60), auto) < 0.7 * ga.kl_divergence(standard(60), mixed)


def test_pixels_are_classified_as_well_as_by_oas(rng):
    pixels, digit = load_digits(return_X_y=True)
    classes = [rng.permutation(pixels[digit == k])[:12] for k in range(10)]
    pooled = ga.estimate_gaussian(np.vstack([rows - rows.mean(axis=0) for rows in classes]))
    ours = [AdvisedCovariance(pooled.distribution.covariance).fit(rows) for rows in classes]
    theirs = [stats.multivariate_normal(r.mean(axis=0), OAS().fit(r).covariance_) for r in classes]
    scores = [fit.score_samples(pixels) for fit in ours], [fit.logpdf(pixels) for fit in theirs]
    right = (np.argmax(scores, axis=1) == digit).mean(axis=1)
    assert right[0] >= right[1]


@pytest.mark.parametrize("n", [40, 200])
@pytest.mark.parametrize("skewed", [False, True])
def test_regions_for_parameters_cover_and_beat_the_corrected_sample(rng, n, skewed):
    d, p, k = 20, 3, np.arange(20)
    logs = ga.Gaussian(np.zeros(d), 0.05 * (0.5 ** np.abs(k[:, None] - k) + 0.2))
    jacobian = np.c_[np.ones(d), k / d, np.cos(k / 3)]

    def draw(n):
        rows = logs.sample(n, rng)
        return np.exp(rows) - np.exp(logs.variances / 2) if skewed else rows

    fresh, coverage, sizes = draw(2000), [], []
    correction = (n - 1) / (n - d - 2) + (n - 1) * (d - p) / ((n - d - 1) * (n - d - 4))
    for _ in range(80):
        estimate = ga.estimate_gaussian(mocks := draw(n))
        duals = estimate.distribution.solve(jacobian.T)
        errors = np.linalg.solve(duals @ jacobian, duals @ fresh.T)
        ours = estimate.parameter_covariance(jacobian)
        coverage.append(np.mean((errors * np.linalg.solve(ours, errors)).sum(axis=0) < 7.8147))
        information = jacobian.T @ np.linalg.solve(np.cov(mocks.T), jacobian) / correction
        sizes.append(np.linalg.slogdet(ours @ information)[1])
    assert 0.935 < np.mean(coverage) < 0.965
    assert np.mean(sizes) < 0


def test_a_jacobian_is_aligned_by_label_and_checked(rng):
    estimate = ga.estimate_gaussian(pd.DataFrame(rng.standard_normal((30, 3)), columns=list("abc")))
    jacobian = pd.DataFrame({"level": 1.0, "slope": [0.0, 1.0, 3.0]}, index=list("abc"))
    errors = estimate.parameter_covariance(jacobian[::-1])
    assert list(errors.index) == ["level", "slope"]
    assert_allclose(errors, estimate.parameter_covariance(jacobian.to_numpy()))
    for bad, cause in [
        (np.ones((3, 2)), "told apart"),
        (np.eye(2), "shape"),
        ([0, 0, 0], "nothing"),
    ]:
        with pytest.raises(ValueError, match=cause):
            estimate.parameter_covariance(bad)


def test_a_common_factor_keeps_its_variance(rng):
    rows = ga.Gaussian(np.zeros(100), 0.1 * np.eye(100) + 0.9).sample(300, rng)
    assert_allclose(ga.estimate_gaussian(rows).distribution.variances, rows.var(axis=0), rtol=0.15)


def test_the_mean_through_blanks_is_generalised_least_squares(rng):
    noise = ga.Gaussian(np.zeros(12), 0.95 ** np.abs(np.subtract.outer(range(12), range(12))))
    rows, information, pull = noise.sample(40, rng), np.zeros((12, 12)), np.zeros(12)
    rows[rng.random(rows.shape) < 0.2] = np.nan
    for row in rows:
        seen = np.flatnonzero(~np.isnan(row))
        precision = np.linalg.inv(noise.covariance[np.ix_(seen, seen)])
        information[np.ix_(seen, seen)] += precision
        pull[seen] += precision @ row[seen]
    useless = ga.Gaussian(1000 * rng.standard_normal(12), noise.spread)
    found = ga.estimate_mean(rows, useless).distribution.mean
    assert_allclose(found, np.linalg.solve(information, pull), atol=1e-3)


def test_many_rows_leave_no_bias(rng):
    rows = ga.Gaussian([0, 0], [[1, 0.8], [0.8, 1]]).sample(500_000, rng) * [1, 100]
    assert_allclose(ga.estimate_gaussian(rows).distribution.covariance, np.cov(rows.T), rtol=1e-3)
