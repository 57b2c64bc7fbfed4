"""The batches that run in the core, against the same methods called one replicate at a time."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import gaussadvice as ga
from cases import random_advice
from gaussadvice import _core, study
from races import studies
from study_cases import assert_same

MEAN_METHODS = [study.Empirical(), study.L1Ball(2), study.CrossValidatedLasso(3), study.Advised()]


def in_the_core(scenario, methods, **options):
    """Fails if any method is called in Python."""
    with pytest.MonkeyPatch.context() as patch:
        for method in methods:
            patch.setattr(type(method), "__call__", None)
        table = study.run(scenario, methods, tv=True, **options)
    assert table.failures == []
    return table


def assert_agrees_with_python(scenario, methods, replicates=5, rtol=1e-7):
    core = in_the_core(scenario, methods, replicates=replicates)
    python = study.run(scenario, list(map(study.Custom, methods)), replicates=replicates, tv=True)
    for name in ("l2_error", "kl", "tv", "n_samples"):
        assert_allclose(core[name], python[name], rtol=rtol, atol=1e-12, err_msg=name)
    assert_same(in_the_core(scenario, methods, replicates=replicates, batch_size=2), core)


def covariance_of(form, d, rng):
    if form == "low rank":
        return ga.Covariance.low_rank(rng.standard_normal((d, 2)), rng.uniform(0.5, 2, d))
    return {
        "unit": None,
        "diagonal": rng.uniform(0.5, 2, d),
        "dense": random_advice(d, rng).covariance,
    }[form]


FORMS = ["unit", "diagonal", "dense", "low rank"]


@pytest.mark.parametrize("d", [1, 5, 27])
@pytest.mark.parametrize("truths_form", ["shared", "diagonal", "dense"])
@pytest.mark.parametrize("form", FORMS)
def test_estimators_of_the_mean(form, truths_form, d, rng):
    covariance = covariance_of(form, d, rng)
    advice = ga.Gaussian(rng.standard_normal(d), covariance)
    if truths_form != "shared":
        covariance = covariance_of(truths_form, d, rng)
    truth = ga.Gaussian(advice.mean + (np.arange(d) < 3), covariance)
    assert_agrees_with_python(
        study.Scenario(truth, advice, 23, known_covariance=True), MEAN_METHODS
    )


def test_a_dense_block_gives_each_replicate_the_same_bits_wherever_it_is_cut(rng):
    scenario = study.Scenario(
        random_advice(19, rng), random_advice(19, rng), 9, known_covariance=True
    )
    one, two = (
        in_the_core(scenario, MEAN_METHODS, replicates=200, batch_size=k) for k in (200, 53)
    )
    assert_same(one, two)
    other_seed = in_the_core(scenario, MEAN_METHODS, replicates=200, seed=1)
    assert not np.isin(other_seed["kl"][:200], one["kl"]).any()


@pytest.mark.parametrize(
    ("d", "n"),
    [(1, 2), (1, 50), (2, 3), (3, 10**6), (7, 8), (8, 20), (9, 5), (20, 100), (70, 75), (70, 5000)],
)
@pytest.mark.parametrize("form", FORMS[1:])
def test_the_empirical_gaussian(form, d, n, rng):
    truth = ga.Gaussian(rng.standard_normal(d), covariance_of(form, d, rng))
    scenario = study.Scenario(truth, truth, n, known_covariance=False)
    assert_agrees_with_python(scenario, [study.Empirical()], replicates=10, rtol=1e-6)


@pytest.mark.parametrize(("d", "n"), [(1, 1), (9, 4), (26, 300), (36, 1000), (300, 10**10)])
def test_the_frequencies_of_bits(d, n, rng):
    chances = rng.uniform(0, 1, d)
    chances[1:3] = [0, 1][: d - 1]
    truth = ga.BinaryProduct(chances)
    scenario = study.Scenario(truth, truth, n)
    assert_agrees_with_python(scenario, [study.Empirical()])
    estimate = study.replay(scenario, study.Empirical(), replicate=0)
    (tv,) = in_the_core(scenario, [study.Empirical()], replicates=1)["tv"]
    assert tv == pytest.approx(ga.total_variation(truth, estimate), abs=1e-4 if d > 26 else 1e-12)


@pytest.mark.parametrize("copies", [1, 100_000], ids=["from tables", "without"])
@pytest.mark.parametrize(
    ("n", "p"),
    [
        (1, 0.5),
        (7, 0.9),
        (21, 0.5),
        (100, 0.099),
        (100, 0.101),
        (1000, 0.7),
        (10**9, 3e-9),
        (10**13, 0.2),
    ],
)
def test_counts_are_binomial(n, p, copies):
    columns = max(copies, 1000 if n < 10**13 else 100_000)
    sampler = _core.Binomials(n, np.full(columns, p))
    counts = np.concatenate([sampler.draw((0, 0, k, 0)) for k in range(200_000 // columns)])
    law = stats.binom(n, p)
    edges = np.unique(law.ppf(np.r_[1e-4, np.linspace(0.01, 0.99, 50), 1 - 1e-4]))
    edges = edges[edges < n]
    seen = np.bincount(np.searchsorted(edges, counts), minlength=len(edges) + 1)
    expected = np.diff(np.r_[0, law.cdf(edges), 1]) * len(counts)
    assert stats.chisquare(seen, expected).pvalue > 1e-4


@given(st.integers(1, 2**53), st.lists(st.floats(0, 1), min_size=1, max_size=9))
def test_counts_are_whole_and_near_their_mean(n, chances):
    p = np.array(chances)
    counts = _core.Binomials(n, p).draw((1, 2, 3, 4))
    assert_array_equal(counts, counts.round().clip(0, n))
    assert (abs(counts - n * p) <= 7 * np.sqrt(n * p * (1 - p)) + 7 * (p > 0) * (p < 1)).all()


@given(
    st.lists(
        st.tuples(*[st.sampled_from([0, 0.1, 0.5, 0.5001, 0.9, 1])] * 2), min_size=1, max_size=11
    )
)
def test_exact_binary_total_variation_is_the_sum_over_all_outcomes(pairs):
    p, q = np.array(pairs, float).T.copy()
    outcomes = np.indices([2] * len(p)).reshape(len(p), -1).T
    first, second = (np.where(outcomes, x, 1 - x).prod(axis=1) for x in (p, q))
    assert _core.product_total_variation(p, q, 1e-4) == pytest.approx(
        abs(first - second).sum() / 2, abs=1e-13
    )


@given(
    st.lists(
        st.tuples(*[st.sampled_from([0, 1e-200, 1e-9, 0.3, 0.3 + 1e-9, 1 - 1e-9, 1])] * 2),
        min_size=1,
        max_size=19,
    )
)
def test_binary_kl_divergence_is_accurate_at_every_size(pairs):
    def term(seen, expected):
        return (
            0 if seen == 0 else mpmath.inf if expected == 0 else seen * mpmath.log(seen / expected)
        )

    with mpmath.workdps(250):
        chances = [(mpmath.mpf(p), mpmath.mpf(q)) for p, q in pairs]
        exact = float(sum(term(p, q) + term(1 - p, 1 - q) for p, q in chances))
    ours = ga.kl_divergence(*map(ga.BinaryProduct, np.array(pairs).T))
    assert ours == pytest.approx(exact, rel=1e-6, abs=0)


@given(st.integers(0, 10**6), st.integers(1, 150), st.sampled_from([0, 1, 1e4]), st.booleans())
def test_the_cross_validated_threshold_beats_every_other(seed, d, size, has_ties):
    rng = np.random.default_rng(seed)
    folds = size * (rng.random(d) < 0.2) + rng.standard_normal((4, d))
    folds = folds.round() if has_ties else folds
    trained = (folds.sum(axis=0) - folds) / 3
    _, threshold = _core.cross_validated_lasso(folds, 8)
    knots = np.sort(np.r_[0, abs(trained).ravel()])
    others = np.r_[
        threshold, knots, (knots[1:] + knots[:-1]) / 2, threshold * 0.999, threshold + 1e-3
    ]
    limits = others[:, None, None]
    errors = np.square(trained - trained.clip(-limits, limits) - folds).sum(axis=(1, 2))
    assert errors[0] <= errors.min() + 1e-13 * np.square(folds).sum()


def test_each_race_computes_the_same_errors_on_both_sides():
    """The rivals share no code with the core. The advised mean's is another estimator, as good."""
    for race in studies.races():
        table = race.ours.func(*race.ours.args, **race.ours.keywords | {"replicates": 200})
        theirs = race.rival.func(
            *race.rival.args[:-2], 100, np.random.default_rng(0), **race.rival.keywords
        )
        for name, values in zip(("l2_error", "kl", "tv"), theirs, strict=False):
            assert stats.ttest_ind(table[name], values).pvalue > 1e-4, (race.job, name)
