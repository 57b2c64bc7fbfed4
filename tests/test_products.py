import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse, special, stats

import gaussadvice as ga
from cases import REGIMES, chi_square_count, product_at_distance, regime
from gaussadvice import _core, testers
from gaussadvice._learners.exact.product import SHAPE, SHAPE_FROM
from helpers import assert_rate_at_most, mean_draws, misses, sampler


@given(st.integers(1, 600), st.integers(1, 90), st.sampled_from([0.01, 0.5, 1]))
def test_every_form_of_bits_counts_alike(n, d, rate):
    bits = np.random.default_rng(n).random((n, d)) < rate
    forms = [
        bits,
        np.asfortranarray(bits),
        bits[::-1].repeat(2, axis=1)[:, ::2],
        pd.DataFrame(bits),
        bits.tolist(),
    ]
    forms += [
        bits.astype(kind) for kind in ("i1", "i2", "u4", "i8", ">i4", "f2", "f4", "f8", object)
    ]
    forms += [
        sparse.csr_array(bits),
        sparse.csc_matrix(bits * 1.0),
        sparse.coo_array(bits * 1),
        iter(np.array_split(bits, 3)),
    ]
    forms += [
        ga.PackedBits(np.packbits(bits, axis=1, bitorder=order), d, order)
        for order in ("big", "little")
    ]
    for form in forms:
        counts = ga.Counts.from_rows(form)
        assert counts.n == n
        assert_array_equal(counts.ones, bits.sum(axis=0))


def test_large_inputs_are_counted_without_a_dense_copy(rng):
    bits = rng.integers(0, 2, (3000, 5000), dtype=np.uint8)
    forms = bits.view(bool), ga.PackedBits(np.packbits(bits, axis=1), 5000), sparse.csr_array(bits)
    tracemalloc.start()
    counted = [ga.Counts.from_rows(form).ones for form in forms]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < bits.size / 20
    assert_array_equal(counted, [bits.sum(axis=0)] * 3)


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(2, "u1"), (-1, "i1"), (256, "i2"), (2**32, "i8"), (0.5, "f4"), (np.nan, "f8")],
)
def test_a_value_that_is_no_bit_is_refused_by_position(value, dtype):
    rows, q = np.ones((300, 70), dtype), ga.BinaryProduct(np.full(70, 0.5))
    rows[260, 66] = value
    calls = (
        ga.Counts.from_rows,
        q.logpmf,
        lambda r: ga.learn_product(r, q, epsilon=0.1),
        lambda r: testers.product_identity_test(r, q),
        lambda r: testers.product_closeness_test(rows[:9], r),
    )
    for form in (rows, np.asfortranarray(rows), sparse.csr_array(rows)):
        for call in calls:
            with pytest.raises(ValueError, match="row 260, column 66 is not 0 or 1"):
                call(form)


def test_duplicate_sparse_entries_add_up():
    with pytest.raises(ValueError, match="2 at row 0, column 1"):
        ga.Counts.from_rows(sparse.csr_array(([1, 1], [1, 1], [0, 2]), shape=(1, 3)))


def deviances(n, p):
    k = np.arange(n + 1)
    return special.rel_entr(k, n * p) + special.rel_entr(n - k, n * (1 - p))


@pytest.mark.parametrize("n", [SHAPE_FROM, 21, 30, 100, 1000, 10_000])
def test_the_gamma_bound_behind_the_advice_free_count(n):
    tilts = np.array([1e-4, 0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    for p in np.geomspace(1e-3 / n, 0.5, 150):
        logs = stats.binom.logpmf(np.arange(n + 1), n, p) + tilts[:, None] * deviances(n, p)
        assert (special.logsumexp(logs, axis=1) <= -SHAPE * np.log1p(-tilts)).all()


@pytest.mark.parametrize(
    ("m", "q", "p"),
    [(2000, 0.5, 0.502), (2000, 0.005, 0.0047), (500, 0.9, 0.904), (100, 0.1, 0.097)],
)
def test_the_product_bound_holds_by_exact_chernoff(m, q, p):
    """At the largest statistic that would be accepted, the exact tail bound is within the share."""
    d, share = 1000, 0.01
    candidate, truth = np.full(d, q), ga.BinaryProduct(np.full(d, p))
    epsilon = ga.total_variation(truth, ga.BinaryProduct(candidate))
    cut = max(c for c in range(1, 3000) if _core.product_tv_bound(c, m, candidate, share) < epsilon)
    t = np.geomspace(1e-3, 1, 100)
    logs = stats.binom.logpmf(np.arange(m + 1), m, p) - 2 * t[:, None] * deviances(m, q)
    assert (t * cut + d * special.logsumexp(logs, axis=1)).min() <= np.log(share)
    assert cut > 0.7 * d


@pytest.mark.parametrize("kind", REGIMES)
@pytest.mark.parametrize("d", [2, 30, 400])
def test_learn_product_keeps_its_guarantee(rng, kind, d):
    advice = regime(kind, d)
    truth = product_at_distance(advice, 0.101, rng)
    for guess in (advice, None):
        assert_rate_at_most(misses(ga.learn_product, truth, guess, 40, 0.1), 0.05)
    result = ga.learn_product(ga.simulate(ga.BinaryProduct(rng.random(d)), 0), advice, epsilon=0.1)
    assert result.n_samples <= 1.05 * result.n_without_advice


def test_product_savings(rng):
    advice = ga.BinaryProduct(np.full(10_000, 0.5))
    shifted = ga.BinaryProduct(np.where(np.arange(10_000) < 100, 0.9, 0.5))
    for truth in (advice, shifted):
        assert chi_square_count(10_000, 0.1) / mean_draws(ga.learn_product, truth, advice, 10) > 5


def test_learn_product_from_labelled_packed_and_sparse_rows(rng):
    truth = ga.BinaryProduct(pd.Series([0.1, 0.8, 0.5], list("abc")))
    frame = truth.sample(3000, rng)
    learned = ga.learn_product(frame[list("cab")], truth, epsilon=0.1)
    assert list(learned.distribution.p.index) == list("abc")
    for rows in (
        sparse.csr_array(frame.to_numpy()),
        ga.PackedBits(np.packbits(frame.to_numpy(), axis=1), 3),
    ):
        assert_array_equal(
            ga.learn_product(rows, truth, epsilon=0.1).distribution.p, learned.distribution.p
        )


@pytest.mark.parametrize("kind", REGIMES)
@pytest.mark.parametrize("n", [1, 7, 5000])
def test_pvalues_are_valid_at_any_size(rng, kind, n):
    q = regime(kind, 40)
    source = ga.simulate(q, rng)
    identity = [
        testers.product_identity_test(source.counts(n), q, resamples=99, rng=rng).pvalue
        for _ in range(400)
    ]
    closeness = [
        testers.product_closeness_test(
            source.counts(n), source.counts(2 * n), resamples=99, rng=rng
        ).pvalue
        for _ in range(400)
    ]
    for pvalues in (np.array(identity), np.array(closeness)):
        for level in (0.05, 0.5):
            assert_rate_at_most(pvalues <= level, level)
        assert kind != "balanced" or n < 7 or stats.kstest(pvalues, "uniform").pvalue > 1e-3


@pytest.mark.parametrize("kind", REGIMES)
@pytest.mark.parametrize("wrong", [1, 100])
def test_power_at_epsilon(rng, kind, wrong):
    q = regime(kind, 100)
    p = product_at_distance(q, 0.1, rng, wrong)
    far, equal = ga.simulate(p, rng), ga.simulate(q, rng)
    options = {"epsilon": 0.1, "rng": rng}
    tests = [
        lambda s: testers.product_identity_decision(s, q, **options).accepted,
        lambda s: testers.product_closeness_decision(s, equal, **options).accepted,
        lambda s: (
            testers.product_identity_test(s.counts(3000), q, resamples=99, rng=rng).pvalue > 0.05
        ),
        lambda s: (
            testers.product_closeness_test(
                s.counts(6000), equal.counts(6000), resamples=99, rng=rng
            ).pvalue
            > 0.05
        ),
    ]
    for accepts in tests:
        assert_rate_at_most([accepts(far) for _ in range(60)], 0.05)
        assert_rate_at_most([not accepts(equal) for _ in range(60)], 0.05)


def test_decisions_draw_at_the_stated_orders_and_read_real_rows(rng):
    for d in (100, 100_000):
        q = regime("balanced", d)
        identity = testers.product_identity_decision(q.sample(1, 0), q, epsilon=0.1)
        closeness = testers.product_closeness_decision(q.sample(1, 0), q.sample(1, 1), epsilon=0.1)
        assert identity.outcome is closeness.outcome is testers.Outcome.TOO_FEW_SAMPLES
        assert 20 < identity.n_needed / ga.bounds.product_identity(d, 0.1).value < 50
        assert 20 < closeness.n_needed / ga.bounds.product_closeness(d, 0.1).value < 100
    q = regime("mixed", 20)
    assert testers.product_identity_decision(sampler(q), q, epsilon=0.3, rng=0).accepted
    assert testers.product_closeness_decision(
        sampler(q), sampler(q, 1), epsilon=0.3, rng=0
    ).accepted
    assert testers.product_identity_test([[1, 0]], ga.BinaryProduct([0, 0.5])).pvalue == 0
