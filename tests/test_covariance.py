"""Each form of covariance against plain dense algebra."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import gaussadvice as ga

FORMS = ["diagonal", "matrix", "low rank", "precision", "cholesky", "scipy"]


def in_form(form, rng, d):
    factors, diagonal = rng.standard_normal((d, 3)), rng.uniform(0.5, 2, d)
    matrix = np.diag(diagonal) + (form != "diagonal") * factors @ factors.T
    return matrix, {
        "diagonal": lambda: diagonal,
        "matrix": lambda: matrix,
        "low rank": lambda: ga.Covariance.low_rank(factors, diagonal),
        "precision": lambda: ga.Covariance.from_precision(np.linalg.inv(matrix)),
        "cholesky": lambda: ga.Covariance.from_cholesky(np.linalg.cholesky(matrix)),
        "scipy": lambda: stats.Covariance.from_cholesky(np.linalg.cholesky(matrix)),
    }[form]()


@given(st.sampled_from(FORMS), st.integers(2, 9), st.integers(0, 2**30))
def test_every_form_does_what_its_matrix_does(form, d, seed):
    rng = np.random.default_rng(seed)
    (matrix, spread), mean = in_form(form, rng, d), rng.standard_normal(d)
    gaussian = pickle.loads(pickle.dumps(ga.Gaussian(mean, spread)))
    rows = rng.standard_normal((4, d))
    assert_allclose(gaussian.covariance, matrix, atol=1e-10)
    assert_allclose(gaussian.logpdf(rows), stats.multivariate_normal(mean, matrix).logpdf(rows))
    assert_allclose(gaussian.solve(rows) @ matrix, rows, atol=1e-10)
    assert_allclose(gaussian.solve(rows[0]) @ matrix, rows[0], atol=1e-10)

    own = pickle.loads(pickle.dumps(gaussian.spread))
    assert_allclose(own.log_pdet, np.linalg.slogdet(matrix)[1], atol=1e-10)
    assert_allclose(own.colorize(own.whiten(rows)), rows, atol=1e-10)
    root = own.colorize(np.eye(d))
    assert_allclose(root.T @ root, matrix, atol=1e-10)

    seen = rng.permutation(d)[: d // 2]
    kept = np.setdiff1d(np.arange(d), seen)
    assert_allclose(gaussian.marginal(seen).covariance, matrix[np.ix_(seen, seen)], atol=1e-10)
    rest = gaussian.conditional(dict(zip(seen, rows[0, seen], strict=True)))
    slopes = np.linalg.solve(matrix[np.ix_(seen, seen)], matrix[np.ix_(seen, kept)])
    assert_allclose(rest.mean, mean[kept] + (rows[0] - mean)[seen] @ slopes, atol=1e-10)
    expected = matrix[np.ix_(kept, kept)] - matrix[np.ix_(kept, seen)] @ slopes
    assert_allclose(rest.covariance, expected, atol=1e-10)
    assert rest.spread.form == gaussian.spread.form


@pytest.mark.parametrize("d", [199, 430, 1000])
def test_large_matrices_are_factored_alike(d, rng):
    matrix, _ = in_form("matrix", rng, d)
    rows = rng.standard_normal((3, d))
    expected = stats.multivariate_normal(cov=matrix).logpdf(rows)
    assert_allclose(ga.Gaussian(np.zeros(d), matrix).logpdf(rows), expected)
    whitening = ga.Gaussian(np.zeros(d), matrix).whitening
    assert_allclose(whitening.whiten_matrix(matrix), np.eye(d), atol=1e-10)
    with pytest.raises(ValueError, match="semidefinite"):
        ga.Gaussian(np.zeros(d), matrix - 1.5 * np.eye(d) * (matrix.diagonal() > 1.6))


@pytest.mark.parametrize(
    ("d", "noise", "change"),
    [(300, 0, 0.01), (300, 0.01, 0.01), (1100, 0.01, 0.003), (1100, 1e-4, 0.02), (1100, 1, 0)],
)
def test_distances_of_low_rank_are_those_of_the_matrices(d, noise, change, rng):
    factors, diagonal = rng.standard_normal((d, 3)) / 10, rng.uniform(0.5, 2, d)
    other = ga.Covariance.low_rank(
        factors + change * rng.standard_normal((d, 3)), diagonal * rng.lognormal(0.002, noise, d)
    )
    p = ga.Gaussian(np.zeros(d), ga.Covariance.low_rank(factors, diagonal))
    q = ga.Gaussian(rng.normal(0, change, d), other)
    for pair in [(p, q), (ga.Gaussian(q.mean, diagonal), p)][: 1 + (d < 1000)]:
        dense = [ga.Gaussian(g.mean, g.covariance) for g in pair]
        for distance in (ga.kl_divergence, ga.hellinger, ga.total_variation):
            assert_allclose(distance(*pair), distance(*dense), rtol=1e-6)


@pytest.mark.parametrize("rank", [1, 2, 7])
def test_low_rank_densities_in_any_layout(rng, rank):
    spread = ga.Covariance.low_rank(rng.standard_normal((1043, rank)), rng.uniform(0.5, 2, 1043))
    gaussian = ga.Gaussian(rng.standard_normal(1043), spread)
    rows = gaussian.sample(70, rng).astype(np.float32)
    expected = ga.Gaussian(gaussian.mean, spread.matrix).logpdf(rows)
    for layout in (
        rows,
        np.asfortranarray(rows, float),
        rows.astype(float)[:, ::-1].copy()[:, ::-1],
    ):
        assert_allclose(gaussian.logpdf(layout), expected, rtol=1e-10)
    rows[69, 1040] = np.inf
    for call in (gaussian.logpdf, gaussian.solve):
        with pytest.raises(ValueError, match="row 69, column 1040"):
            call(rows)


def test_a_large_matrix_with_one_derived_column_is_singular(rng):
    root = np.eye(1000) + rng.standard_normal((1000, 1000)) / 200
    root[0] = root[1] - root[2]
    assert ga.Gaussian(np.zeros(1000), root @ root.T + 2e-13 * np.eye(1000)).rank == 999


def test_two_point_masses():
    point = ga.Gaussian([1, 2], 0)
    assert ga.total_variation(point, ga.Gaussian([1, 2], np.zeros((2, 2)))) == 0
    assert ga.total_variation(point, ga.Gaussian([1, 3], 0)) == 1


def test_low_rank_never_builds_the_matrix(rng):
    d = 20_000
    tracemalloc.start()
    factors = rng.standard_normal((d, 2))
    p = ga.Gaussian(np.zeros(d), ga.Covariance.low_rank(factors, 1.0))
    q = ga.Gaussian(np.zeros(d), ga.Covariance.low_rank(1.1 * factors, rng.normal(1, 0.002, d)))
    rows = p.sample(20, 0)
    assert_allclose((p.solve(rows) * rows).mean(), 1, rtol=0.01)
    assert p.conditional({0: 1.0}).marginal(slice(5, None)).dimension == d - 6
    assert ga.hellinger(p, q) ** 2 < ga.total_variation(p, q) < np.sqrt(ga.kl_divergence(p, q) / 2)
    assert tracemalloc.get_traced_memory()[1] < 100e6
    tracemalloc.stop()


def test_factors_of_very_different_strength_keep_their_accuracy(rng):
    axes = np.linalg.qr(rng.standard_normal((50, 2)))[0]
    turn = np.linalg.qr(rng.standard_normal((2, 2)))[0]
    spread = ga.Covariance.low_rank(axes * [1e8, 1] @ turn, 1)
    assert_allclose(spread.log_pdet, np.log(1e16) + np.log(2), rtol=1e-8)
    assert_allclose(np.square(spread.whiten(axes[:, 1])).sum(), 0.5, rtol=1e-6)


def test_a_given_root_stays_definite_however_ill_conditioned():
    spread = ga.Covariance.from_cholesky([[1, 0], [1, 1e-10]])
    gaussian = pickle.loads(pickle.dumps(ga.Gaussian([0, 0], spread)))
    assert gaussian.rank == gaussian.marginal([1, 0]).rank == 2
    assert_allclose(gaussian.conditional({0: 3}).variances, 1e-20)


def test_singular_covariances():
    twins = ga.Gaussian(np.zeros(3), ga.Covariance.low_rank([1, 1, 1], [0, 0, 1]))
    assert twins.rank == 2
    assert_allclose(twins.conditional({0: 2}).mean, [2, 2])
    assert_allclose(twins.conditional({0: 2}).variances, [0, 1])
    assert_allclose(twins.covariance @ twins.solve([1, 1, 5]), [1, 1, 5])
    with pytest.raises(ValueError, match="impossible"):
        twins.conditional({0: 1, 1: 2})
    with pytest.raises(ValueError, match="outside its range"):
        twins.solve([1, 2, 3])
    constant = ga.Gaussian(np.zeros(3), ga.Covariance.low_rank([1, 0, 1], [1, 0, 1]))
    assert (constant.spread.form, constant.rank) == ("low rank", 2)
    assert np.isfinite(constant.logpdf([[1, 0, 1], [1, 1, 1]])).tolist() == [True, False]


def test_labels_align_factors_and_choose_columns():
    factors = pd.DataFrame({"f": [1.0, 2.0, 3.0]}, index=["c", "a", "b"])
    spread = ga.Covariance.low_rank(factors, pd.Series({"a": 10.0, "b": 20.0, "c": 30.0}))
    gaussian = ga.Gaussian(pd.Series({"b": 2.0, "c": 3.0, "a": 1.0}), spread)
    assert gaussian.variances.to_dict() == {"b": 29, "c": 31, "a": 14}
    assert gaussian.marginal("a").mean.to_dict() == {"a": 1}
    assert gaussian.conditional(pd.Series({"c": 3.0})).mean.to_dict() == {"b": 2, "a": 1}
    solved = gaussian.solve(pd.Series({"a": 14.0, "b": 6.0, "c": 2.0}))
    assert_allclose(solved[["a", "b", "c"]], [1, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: ga.Covariance.low_rank(np.ones((2, 5)), np.ones(5)), r"shape \(5, k\)"),
        (lambda: ga.Covariance.low_rank([1, 1], [1, -1]), "negative variance"),
        (lambda: ga.Covariance.low_rank([1, np.nan], 1), "NaN"),
        (lambda: ga.Covariance.from_precision([[1, 2], [2, 1]]), "not positive definite"),
        (lambda: ga.Covariance.from_cholesky([[1, 2], [0, 1]]), "transpose"),
        (lambda: ga.Gaussian([0], ga.Covariance.low_rank([1, 1], 1)), "2 variables"),
        (lambda: ga.Gaussian([0, 0]).marginal([0, 0]), "twice"),
        (lambda: ga.Gaussian([0, 0]).marginal([2]), "not a position"),
        (lambda: ga.Gaussian([0]).conditional({0: 1}), "every column"),
    ],
)
def test_bad_input_is_refused_by_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize("exact", [False, True])
def test_low_rank_is_a_yardstick_for_a_mean(exact, rng, tmp_path):
    d = 3000
    advice = ga.Gaussian(np.zeros(d), ga.Covariance.low_rank(rng.standard_normal((d, 2)), 1))
    truth = ga.Gaussian(1.0 * (np.arange(d) < 3), advice.spread)
    learner = ga.MeanLearner(advice, epsilon=0.3, exact=exact)
    tracemalloc.start()
    learner.tell(truth.sample(20, rng))
    learner.save(tmp_path / "learner")
    learner = ga.load_learner(tmp_path / "learner")
    while not learner.done:
        learner.tell(truth.sample(min(learner.ask(), 100), rng))
    result = learner.result()
    assert tracemalloc.get_traced_memory()[1] < 8 * d * d
    tracemalloc.stop()
    assert result.certified
    assert result.savings > 2
    assert result.distribution.spread.form == "low rank"
    assert ga.total_variation(result, truth) < 0.3
