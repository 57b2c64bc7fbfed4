"""What each guarantee rests on, tested exactly: simulation cannot see a small leak of delta.

`make mutations` breaks each of these mechanisms on purpose, and checks that a test here fails.
"""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

import gaussadvice as ga
from cases import just_outside
from gaussadvice import _core
from gaussadvice._learners.exact.attempts import SequentialAttempt
from gaussadvice._learners.exact.gaussian import GaussianFamily
from gaussadvice._learners.exact.mean import MeanFamily
from gaussadvice._learners.exact.product import ProductFamily
from gaussadvice._learners.ledger import Ledger
from gaussadvice._learners.stationary.look import Look
from gaussadvice._learners.stationary.plain import PlainBound
from gaussadvice._noise.noise import Noise
from gaussadvice.published import covariance as algorithm_6
from helpers import standard

DELTA = 0.05
RADIUS = 2 * stats.norm.ppf(0.55)


def spy(monkeypatch, owner, name, answer=None):
    """Records (arguments, result) of each call; `answer(result)` may replace the result."""
    calls, original = [], getattr(owner, name)

    def recording(*arguments, **options):
        result = original(*arguments, **options)
        result = answer(result) if answer else result
        calls.append(((*arguments, *options.values()), result))
        return result

    monkeypatch.setattr(owner, name, recording)
    return calls


def run(learner, rows):
    learner.tell(rows)
    assert learner.done
    return learner.result(), learner.engine.campaign.state.ledger


def unchanged(_, advice):
    return advice


def test_the_ledger_cannot_be_overdrawn():
    ledger = Ledger(0.05).spend("a", 0.03).spend("b", 0.02)
    with pytest.raises(RuntimeError, match="is left"):
        ledger.spend("c", 1e-9)


# The exact procedure


def exact_case(kind, rng):
    """Rows on which the advice is tested in vain, at several looks, until the fallback."""
    if kind == "product":
        advice = ga.BinaryProduct(np.full(400, 0.5))
        rows = ga.BinaryProduct(np.full(400, 0.5055)).sample(20_000, rng)
        return ga.ProductLearner(advice, epsilon=0.1, exact=True, fit=unchanged), rows
    d = 300 if kind == "mean" else 24
    cls = ga.MeanLearner if kind == "mean" else ga.GaussianLearner
    rows = just_outside("dense", d, 0.105 if kind == "mean" else 0.085).sample(9000, rng)
    return cls(standard(d), epsilon=0.1, exact=True, fit=unchanged), rows


@pytest.mark.parametrize("kind", ["mean", "gaussian", "product"])
def test_a_test_sees_only_rows_that_came_after_its_fit(monkeypatch, rng, kind):
    family = {"mean": SequentialAttempt, "gaussian": GaussianFamily, "product": ProductFamily}[kind]
    calls = spy(monkeypatch, family, "look")
    learner, rows = exact_case(kind, rng)
    steps, frozen_at = iter(run(learner, rows)[0].rounds), 0
    assert len(calls) >= 2
    for arguments, _ in calls:
        while (step := next(steps)).action == "fit":
            frozen_at = step.n_samples
        fresh, own = arguments[2 if kind == "mean" else 1], rows[frozen_at : step.n_samples]
        assert fresh.n == len(own) < step.n_samples
        assert_allclose(
            fresh.ones / fresh.n if kind == "product" else fresh.mean, own.mean(axis=0), atol=1e-12
        )
        if kind == "gaussian":
            assert_allclose(fresh.covariance, np.cov(own.T), atol=1e-10)


@pytest.mark.parametrize(
    ("kind", "kernel"), [("gaussian", "gaussian_tv_bound"), ("product", "product_tv_bound")]
)
def test_scheduled_looks_divide_their_share(monkeypatch, rng, kind, kernel):
    looks = spy(monkeypatch, GaussianFamily if kind == "gaussian" else ProductFamily, "look")
    bounds = spy(monkeypatch, _core, kernel)
    learner, rows = exact_case(kind, rng)
    for chunk in np.array_split(rows, 100):
        learner.tell(chunk)
        state = learner.engine.campaign.state
        to_come = sum(share for _, share in state.trial.attempt.looks) if state.trial else 0
        used = sum(arguments[3] for arguments, _ in looks)
        assert used + to_come <= sum(share for _, share in state.ledger.entries[1:]) * (1 + 1e-12)
    real = [(arguments[3], look.bound) for arguments, look in looks if arguments[3]]
    assert len(real) >= 2
    assert set(real) <= {(arguments[-1], bound) for arguments, bound in bounds}


def test_a_sequential_test_gets_the_share_in_the_ledger(monkeypatch, rng):
    calls = spy(monkeypatch, SequentialAttempt, "look")
    _, ledger = run(*exact_case("mean", rng))
    assert {arguments[0].share for arguments, _ in calls} == {
        share for _, share in ledger.entries[1:]
    }


def test_a_sequential_test_flips_where_its_likelihood_ratio_is_one_over_its_share():
    d, m, share, boundary = 200, 1500, 0.03, 1500 * RADIUS**2

    def ratio(y):
        near, far, null = stats.ncx2.pdf(y, d, np.array([0.05, 0.6, 1]) * boundary)
        return (0.9 * near + 0.1 * far) / null

    flip, attempt = (
        optimize.brentq(lambda y: ratio(y) - 1 / share, 100, 400),
        SequentialAttempt(share, 0, m, m),
    )
    for factor, bound in (0.9999, 0.1), (1.0001, 1):
        fresh = ga.Moments(m, np.full(d, math.sqrt(factor * flip / m / d)), None)
        assert attempt.look(MeanFamily(d, 0.1), fresh, standard(d))[0].bound == bound
        closing = attempt.closing_bound(MeanFamily(d, 0.1), fresh, standard(d))
        assert closing == pytest.approx(0.1, rel=2e-3)


@pytest.mark.parametrize(
    ("kind", "family"), [("gaussian", GaussianFamily), ("product", ProductFamily)]
)
@pytest.mark.parametrize("factor", [1, 1.000001])
def test_a_candidate_is_accepted_at_epsilon_and_not_beyond(monkeypatch, rng, kind, family, factor):
    spy(monkeypatch, family, "look", lambda look: type(look)(0.1 * factor, 0, 1))
    assert (run(*exact_case(kind, rng))[0].route == "advice") == (factor == 1)


@pytest.mark.parametrize("kind", ["mean", "gaussian", "product"])
def test_the_fallback_has_only_the_delta_that_the_tests_left(rng, kind):
    learner, rows = exact_case(kind, rng)
    result, ledger = run(learner, rows)
    d, (_, share), *tests = rows.shape[1], *ledger.entries
    assert result.route == "empirical"
    assert 0 < share <= DELTA - sum(part for _, part in tests) < DELTA
    if kind == "product":
        excess = optimize.brentq(lambda x: 0.6 * d * (x - math.log1p(x)) + math.log(share), 0, 9)
        needed = 0.6 * d * (1 + excess) / (2 * 0.1**2)
    else:
        needed = stats.chi2.isf(share, d if kind == "mean" else d * (d + 3) / 2) / RADIUS**2
        needed += 0 if kind == "mean" else d + 1 - math.log(share)
    assert result.n_samples == math.ceil(needed)


def test_algorithm_6_gives_an_eighth_of_delta_to_each_of_its_five_steps(monkeypatch):
    calls = [spy(monkeypatch, algorithm_6, name) for name in ("eigenvalue_floor", "gaussian_count")]
    for truth in (
        ga.Gaussian(np.zeros(40), np.r_[1.05, np.ones(39)]),
        ga.Gaussian(np.zeros(40), 9),
    ):
        result = ga.test_and_optimize_covariance(
            ga.simulate(truth, 0), standard(40), epsilon=0.1, rng=0
        )
        assert result.rounds[0].share == pytest.approx(3 * DELTA / 8)
    assert {arguments[-1] for own in calls for arguments, _ in own} - {DELTA} == {DELTA / 8}


# Certificates


def test_an_exact_certificate_uses_delta(rng):
    rows = 0.2 + rng.standard_normal((300, 6))
    bound = ga.certify_mean(rows, standard(6), delta=0.07, exact=True).tv_bound
    noncentrality = 300 * (2 * stats.norm.ppf((1 + bound) / 2)) ** 2
    assert stats.ncx2.cdf(300 * np.square(rows.mean(0)).sum(), 6, noncentrality) == pytest.approx(
        0.07
    )
    statistic = _core.likelihood_ratio(300, rows.mean(0), 299 * np.cov(rows.T))
    bound = ga.certify_gaussian(rows, standard(6), delta=0.07, exact=True).tv_bound
    assert bound == pytest.approx(_core.gaussian_tv_bound(statistic, 6, 300, 0.07))


@pytest.mark.parametrize("certify", [ga.certify_mean, ga.certify_gaussian])
def test_a_certificate_for_any_source_uses_delta_and_the_mean_over_far_pairs(
    monkeypatch, rng, certify
):
    calls = spy(monkeypatch, _core, "fixed_error_bound")
    rows = features = 0.3 + rng.random((200, 4))
    certify(rows, standard(4), delta=0.07)
    if certify is ga.certify_gaussian:
        products = (rows[:, :, None] * rows[:, None] - np.eye(4)).reshape(200, -1)
        features = np.c_[rows, products / np.sqrt(2)]
    centred = features - features.mean(axis=0)
    far = np.abs(np.subtract.outer(*[np.arange(200)] * 2)) > 1
    estimate, _, deviations = calls[0][0]
    assert estimate == pytest.approx(
        np.square(features.mean(0)).sum() + (centred @ centred.T)[far].mean()
    )
    assert deviations == pytest.approx(stats.norm.isf(0.07))


# The procedure for any source


def stationary_case(rng, shift):
    rows = rng.exponential(size=(9000, 300)) - 1 + shift
    return ga.MeanLearner(standard(300), epsilon=0.1), rows


def test_the_two_bounds_share_delta(monkeypatch, rng):
    running = spy(monkeypatch, _core, "running_error_bound")
    learner, rows = stationary_case(rng, rng.standard_normal(300))
    result, ledger = run(learner, rows)
    (_, plain), (_, advice) = ledger.entries
    assert plain + advice == pytest.approx(DELTA)
    assert 0 < plain < DELTA
    assert [arguments[-1] for arguments, _ in running[-4:]] == [advice] * 4
    noise, last = learner.engine.campaign.state.noise, result.rounds[-1]
    assert (result.route, noise.n) == ("empirical", result.n_samples)
    assert last.bound == pytest.approx(
        2 * stats.norm.cdf(math.sqrt(noise.quantile(plain) / noise.n) / 2) - 1
    )
    assert last.bound <= 0.1 < result.rounds[-2].bound


def test_each_batch_is_compared_with_a_fit_to_earlier_rows_alone(monkeypatch, rng):
    """The estimate is worked out again from the rows and from what the user's fit returned."""
    fits = {}

    def fit(statistics, _):
        assert_allclose(statistics.mean, rows[: statistics.n].mean(axis=0), atol=1e-12)
        fits[statistics.n] = np.where(np.arange(300) < 3, statistics.mean, 0)
        return fits[statistics.n]

    claims, bounds = (
        spy(monkeypatch, Look, "_claim"),
        spy(monkeypatch, _core, "running_error_bound"),
    )
    rows = stationary_case(rng, np.arange(300) < 3)[1]
    learner = ga.MeanLearner(standard(300), epsilon=0.1, fit=fit)
    result, _ = run(learner, rows)
    assert any(np.array_equal(result.distribution.mean, mean) for mean in fits.values())
    contender, size = claims[-1][0][1], learner.engine.campaign.batches.size
    starts = np.arange(contender.first_batch * size, result.n_samples, size)
    means = np.array([rows[start : start + size].mean(axis=0) for start in starts])
    earlier = np.array([fits[max(n for n in fits if n <= start - size)] for start in starts])
    average, centred = earlier.mean(axis=0), means - means.mean(axis=0)
    far = np.abs(np.subtract.outer(starts, starts)) > size
    estimate = np.square(means.mean(axis=0) - average).sum() + (centred @ centred.T)[far].mean()
    estimate -= 2 * ((means - average) * (earlier - average)).sum(axis=1).mean()
    (seen, *_), squared = bounds[-1]
    assert seen == pytest.approx(estimate, abs=1e-9)
    distance = math.sqrt(squared) + np.linalg.norm(result.distribution.mean - average)
    assert result.rounds[-1].bound == pytest.approx(2 * stats.norm.cdf(distance / 2) - 1)


@pytest.mark.parametrize(("factor", "route"), [(0.999999, "advice"), (1.000001, "empirical")])
def test_advice_from_any_source_is_accepted_at_epsilon_and_not_beyond(
    monkeypatch, rng, factor, route
):
    original = _core.running_error_bound

    def fixed(estimate, *others):
        return factor * RADIUS**2 if estimate else original(estimate, *others)

    monkeypatch.setattr(_core, "running_error_bound", fixed)
    learner = ga.MeanLearner(standard(300), epsilon=0.1, fit=unchanged)
    assert run(learner, stationary_case(rng, 0)[1])[0].route == route


def test_looks_at_the_advice_are_as_far_apart_as_its_bound_assumes(rng):
    counts = [s.n_samples for s in run(*stationary_case(rng, 0.01))[0].rounds if s.action == "test"]
    early = np.array([n for n in counts if n < 4000])
    assert len(early) > 8
    assert (early[1:] >= (1 + _core.LEAST_LOOK_SPACING) * early[:-1]).all()


def test_rare_bits_get_the_exact_procedures_count():
    silent = Noise(500, 0, 0, 0, rare=500, inflation=3)
    exact = ProductFamily(500, 0.1).advice_free_count(DELTA)
    assert PlainBound.of("product", silent, DELTA).rows_for(0.1) == pytest.approx(
        3 * exact, rel=1e-3
    )
