import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.covariance import LedoitWolf
from sklearn.datasets import load_breast_cancer, load_digits

import gaussadvice as ga
from cases import correlated_pairs, random_advice
from gaussadvice import study
from helpers import assert_rate_at_most, standard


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
    plain = ga.estimate_gaussian(rows, advice).distribution

    def moved(g):
        return ga.Gaussian(
            ((g.mean + 100) * units)[order],
            (g.covariance * np.outer(units, units))[np.ix_(order, order)],
        )

    other = ga.estimate_gaussian(((rows + 100) * units)[:, order], moved(advice)).distribution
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
    rows = rng.standard_normal((30, 20)).repeat(5, axis=0) + 0.05 * rng.standard_normal((150, 20))
    dealt, ordered = (
        ga.kl_divergence(standard(20), ga.estimate_gaussian(rows, ordered=o)) for o in (False, True)
    )
    assert ordered < dealt / 3


def test_threads_change_no_bit_of_the_estimate(rng):
    rows, advice = rng.standard_normal((100, 70)), random_advice(70, rng)
    with ga.thread_limit(1):
        alone = ga.estimate_gaussian(rows, advice).distribution.covariance
    assert_allclose(ga.estimate_gaussian(rows, advice).distribution.covariance, alone, rtol=0)


def test_discrepancies_are_found_where_they_are(rng):
    covariance, mean = correlated_pairs(10, rng), np.eye(10)[4] / 2
    pair = tuple(np.argwhere(covariance == 0.3)[0])
    other = min(set(range(10)) - set(pair))
    covariance[other, other] = 2
    found = ga.find_discrepancies(ga.Gaussian(mean, covariance).sample(1000, rng), standard(10))
    assert {(f.kind, f.columns) for f in found} == {
        ("mean", (4,)),
        ("variance", (other,)),
        ("correlation", pair),
    }
    assert [
        f.columns
        for f in ga.find_discrepancies(
            ga.Gaussian(mean).sample(99, rng), standard(10), covariance=False
        )
    ] == [(4,)]


@pytest.mark.parametrize("control", ["familywise", "fdr"])
@pytest.mark.parametrize(
    ("n", "d", "correlation"), [(4, 6, 0.6), (6, 25, 0), (10, 25, 0.9), (300, 8, 0.3)]
)
def test_false_discrepancies_are_controlled(rng, n, d, correlation, control):
    advice = ga.Gaussian(np.ones(d), correlation + (1 - correlation) * np.eye(d))
    assert_rate_at_most(
        [
            bool(ga.find_discrepancies(advice.sample(n, rng), advice, control=control))
            for _ in range(600)
        ],
        0.05,
    )


def test_heavy_tails_do_not_pass_for_discrepancies(rng):
    def rows():
        return rng.standard_normal((250, 15)) * np.sqrt(4 / rng.chisquare(6, (250, 1)))

    assert_rate_at_most(
        [bool(ga.find_discrepancies(rows(), standard(15))) for _ in range(300)], 0.05
    )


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
    rows = truth.sample(30, rng)
    assert_allclose(ga.estimate_mean(rows, advice).distribution.mean, rows.mean(axis=0))
    shift = np.arange(500) < 10
    for scale in (0.1, 10):
        assert ga.estimate_mean(
            scale * (shift + rng.standard_normal((50, 500))), standard(500)
        ).changed in (10, 11)
