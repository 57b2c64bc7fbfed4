import itertools
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import gaussadvice as ga
from gaussadvice import testers
from gaussadvice.testers import Outcome, Partition
from gaussadvice.testers.spectral import variance_ceiling
from helpers import assert_rate_at_most, linux_only, sampler, standard
from memory import peak_megabytes


def brute_force_t(rows):
    kernels = [(x @ y) ** 2 - x @ x - y @ y + len(x) for x, y in itertools.combinations(rows, 2)]
    return np.mean(kernels)


@given(st.integers(2, 25), st.integers(1, 30), st.integers(0, 99))
def test_statistics_match_their_definitions(n, d, seed):
    rows = np.random.default_rng(seed).standard_normal((n, d))
    assert testers.covariance_statistic(rows) == pytest.approx(brute_force_t(rows))
    assert testers.mean_statistic(rows) == pytest.approx(np.square(rows.sum(axis=0)).sum() / n)
    scheme = Partition.pair_cover(d, 12)
    assert_allclose(
        testers.block_covariance_statistics(rows, scheme),
        [brute_force_t(rows[:, b]) for b in scheme],
        atol=1e-9,
    )
    assert_allclose(
        testers.block_mean_statistics(rows, scheme),
        [testers.mean_statistic(rows[:, b]) for b in scheme],
    )


def test_t_needs_no_square_array_of_the_long_side(rng):
    assert abs(testers.covariance_statistic(rng.standard_normal((300_000, 3)))) < 1e-3
    wide = rng.standard_normal((4, 300_000))
    assert testers.covariance_statistic(wide) == pytest.approx(brute_force_t(wide))


def test_the_statistic_from_moments_is_unbiased_with_less_variance(rng):
    whole, variances = Partition.contiguous(3, 3), np.array([0.5, 1, 2])
    batches = ga.Gaussian(np.zeros(3), variances).sample(6 * 20_000, rng).reshape(-1, 6, 3)
    exact = np.array([testers.covariance_statistic(rows) for rows in batches])
    smooth = np.array(
        [whole.native.covariance_statistics(6, rows.T @ rows, None)[0] for rows in batches]
    )
    assert stats.ttest_1samp(smooth, np.square(variances - 1).sum()).pvalue > 1e-3
    assert smooth.var() < exact.var()


@given(st.integers(2, 12), st.integers(2, 12), st.integers(1, 4))
def test_the_verifier_matches_brute_force(d, k, order):
    for scheme in (
        Partition.contiguous(d, k),
        Partition.pair_cover(d, k),
        Partition.random(d, max(k, d // 2), 0),
    ):
        blocks = [set(block) for block in scheme]
        counts = [
            sum(block >= set(cell) for block in blocks)
            for cell in itertools.combinations_with_replacement(range(d), order)
        ]
        assert scheme.coverage(order) == (min(counts), max(counts))
    assert Partition.contiguous(d, k).verify(1, d, k, 1, 1)
    assert Partition.pair_cover(d, k).verify(2, d, k, 1, d)


def test_the_papers_schemes():
    figure_1 = Partition(5, [(0, 1, 2), (0, 3, 4), (1, 3, 4), (2, 3, 4)])
    assert figure_1.verify(2, 5, 3, 1, 3)
    assert not any(
        figure_1.verify(*wrong)
        for wrong in [(2, 5, 3, 1, 2), (2, 5, 2, 1, 3), (2, 5, 3, 2, 3), (3, 5, 3, 1, 3)]
    )
    lemma = Partition.random(100, 10, 0)
    assert len(lemma) == 5066
    assert lemma.verify(2, 100, 10, 1, 30 * 99 * np.log(100) / 9)
    assert len(Partition.pair_cover(100, 10)) == 190
    with pytest.raises(ValueError, match="from 0 to dimension"):
        Partition(3, [[0, 3]])


def test_coverage_finds_the_one_missing_pair_in_any_band():
    d = 2500  # Its table of pairs takes two bands.
    for a, b in [(0, 1), (5, d - 1), (d - 2, d - 1)]:
        most = [np.delete(np.arange(d), a), np.delete(np.arange(d), b)]
        assert Partition(d, most).coverage(2) == (0, 2)
        assert Partition(d, [*most, (b, a)]).coverage(2) == (1, 2)


def test_a_partition_pickles_and_cannot_be_changed():
    scheme = Partition(5, [(2, 0), (4, 1, 3)])
    next(iter(scheme))[0] = 4
    for copy in (scheme, pickle.loads(pickle.dumps(scheme))):
        assert [block.tolist() for block in copy] == [[0, 2], [1, 3, 4]]
        assert not copy.sizes.flags.writeable


@linux_only
@pytest.mark.parametrize(
    "call",
    [
        # 1.8 million blocks, whose members take 70 MB.
        "blocks = testers.Partition.random(1500, 10, rng=0); next(iter(blocks))",
        # Half a million blocks, at 40 levels.
        "source = ga.simulate(ga.Gaussian(np.zeros(500_000)), 0)\n"
        "testers.approx_l1(source, block_size=1, alpha=1e-3, zeta=1e9)",
    ],
)
def test_many_blocks_take_little_memory(call):
    start = "import numpy as np, scipy.stats, gaussadvice as ga; from gaussadvice import testers\n"
    assert peak_megabytes(start + call) - peak_megabytes(start) < 150


WIDE = np.zeros((3, 12_000))


@pytest.mark.parametrize(
    "call",
    [
        lambda: Partition.random(10_000, 10),
        lambda: Partition.pair_cover(20_000, 2),
        lambda: Partition.contiguous(10**9, 1),
        lambda: Partition(10**10, [[0]]),
        lambda: testers.eigenvalue_floor(WIDE),
        lambda: testers.preconditioner(iter([WIDE])),
        lambda: testers.tolerant_covariance_test(WIDE, 0.1, 0.2),
        lambda: testers.block_covariance_statistics(WIDE, Partition.contiguous(12_000, 2)),
        lambda: testers.vectorized_approx_l1(WIDE[:, :4000], block_size=2, alpha=1e-90, zeta=1e90),
        lambda: ga.test_and_optimize_covariance(WIDE, standard(12_000), epsilon=0.1),
        lambda: ga.plan_mean(standard(12_000), epsilon=0.1, coordinates="original"),
        lambda: ga.plot.covariances(standard(12_000), standard(12_000)),
    ],
)
def test_what_would_take_gigabytes_is_refused(call):
    with pytest.raises(MemoryError, match=r"limits\.max_bytes"):
        call()


def wrong_decisions(tester, truths, runs, *levels, **options):
    for truth, should_accept in truths:
        yield [
            tester(ga.simulate(truth, seed), *levels, **options).accepted != should_accept
            for seed in range(runs)
        ]


@pytest.mark.parametrize("constants", ["tight", "printed"])
@pytest.mark.parametrize(("d", "near"), [(1, 0.1), (1, 0), (40, 0.15)])
def test_the_mean_tester_at_both_boundaries(d, near, constants):
    truths = [(ga.Gaussian(np.full(d, r / np.sqrt(d))), r == near) for r in (near, 0.2)]
    for wrong in wrong_decisions(
        testers.tolerant_mean_test, truths, 1000, near, 0.2, constants=constants
    ):
        assert_rate_at_most(wrong, 0.05)
        assert constants == "printed" or near == 0 or np.mean(wrong) > 0.02


def test_printed_rounds_follow_the_true_error_of_a_round():
    """The paper's 11 rounds err 0.012 of the time here."""
    decision = testers.tolerant_mean_test(
        ga.simulate(standard(1), 0), 0.1, 0.2, delta=1e-3, constants="printed"
    )
    rounds, rest = divmod(decision.n_needed, 534)
    error = stats.ncx2.cdf(1 + 534 * 0.025, 1, 534 * 0.04)
    assert rest == 0
    assert stats.binom.sf(rounds // 2, rounds, error) <= 1e-3 < stats.binom.sf(5, 11, error)


@pytest.mark.parametrize("constants", ["tight", "printed"])
@pytest.mark.parametrize(
    ("d", "sign", "spread"), [(1, 1, False), (1, -1, False), (8, 1, True), (8, 1, False)]
)
def test_the_covariance_tester_at_both_boundaries(d, sign, spread, constants):
    direction = np.full(d, d**-0.5) if spread else np.eye(d)[0]
    truths = [(ga.Gaussian(np.full(d, 3), 1 + sign * f * direction), f == 0.2) for f in (0.2, 0.4)]
    for wrong in wrong_decisions(
        testers.tolerant_covariance_test, truths, 200, 0.2, 0.4, delta=0.2, constants=constants
    ):
        assert_rate_at_most(wrong, 0.2)


def test_too_few_samples_is_not_a_rejection(rng):
    rows = rng.standard_normal((20_000, 4))
    for tester in (testers.tolerant_mean_test, testers.tolerant_covariance_test):
        short = tester(rows[:10], 0, 0.3)
        assert (short.outcome, short.n_samples) == (Outcome.TOO_FEW_SAMPLES, 10)
        assert not short
        assert tester(rows[: short.n_needed], 0, 0.3).outcome is Outcome.ACCEPT
        assert tester(1.5 * rows + 1, 0, 0.3).outcome is Outcome.REJECT
    for near in (0, 1e-200):
        with pytest.raises(ValueError, match="divides by epsilon1"):
            testers.tolerant_covariance_test(rows, near, 0.3, constants="printed")
    with pytest.raises(ValueError, match="epsilon2 must be"):
        testers.tolerant_mean_test(rows, 0, 1e-200, constants="printed")


@pytest.mark.parametrize("block_size", [1, 4, 10])
def test_approx_l1_covers_the_truth_and_obeys_lemma_2_2(block_size):
    mean = np.full(10, 0.201 / np.sqrt(block_size))  # Each full block is just past a level.
    options = {"block_size": block_size, "alpha": 0.05, "zeta": 4}
    bounds = np.array(
        [testers.approx_l1(ga.simulate(ga.Gaussian(mean), s), **options).bound for s in range(300)]
    )
    assert_rate_at_most(bounds < mean.sum(), 0.05)
    assert bounds.max() <= 2 * np.sqrt(block_size) * (
        np.ceil(10 / block_size) * 0.05 + 2 * mean.sum()
    )
    assert testers.approx_l1(sampler(ga.Gaussian(100 * mean)), **options).outcome is Outcome.REJECT


@pytest.mark.parametrize(("block_size", "scheme"), [(4, "pairs"), (2, "pairs"), (3, "random")])
def test_vectorized_approx_l1_covers_the_truth(block_size, scheme):
    """The paper's weight of sqrt(B) gives 0.4 for one block, where the l1 error is 0.6."""
    truth = ga.Gaussian(np.zeros(4), np.eye(4) + 0.0375)
    options = {"alpha": 0.1, "zeta": 2, "block_size": block_size, "scheme": scheme, "rng": 0}
    bounds = np.array(
        [testers.vectorized_approx_l1(ga.simulate(truth, s), **options).bound for s in range(60)]
    )
    assert np.isfinite(bounds).all()
    assert_rate_at_most(bounds < 0.6, 0.05)


@pytest.mark.parametrize(("variances", "n"), [([0.5], 3), ([0.5] * 10, 11), ([0.01, 9, 9], 200)])
def test_the_preconditioner_is_sound(rng, variances, n):
    truth = ga.Gaussian(np.ones(len(variances)), variances)
    maps = [testers.preconditioner(truth.sample(n, rng), delta=0.2) for _ in range(500)]
    least = np.array([np.linalg.eigvalsh(a @ truth.covariance @ a)[0] for a in maps])
    assert_rate_at_most(least < 1, 0.2)
    assert n < 200 or np.median(least) < 1.2


def test_the_variance_ceiling_has_exact_coverage(rng):
    source = ga.simulate(ga.Gaussian([0, 0], [3, 0.01]), rng)
    missed = [variance_ceiling(source.moments(6), 0.2) < 3 for _ in range(3000)]
    assert stats.binomtest(sum(missed), 3000, 0.2).pvalue > 1e-3
