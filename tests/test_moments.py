import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import gaussadvice as ga


@given(st.integers(2, 700), st.integers(1, 60), st.integers(0, 99))
def test_moments_match_numpy(n, d, seed):
    rows = np.random.default_rng(seed).normal(3, 2, (n, d))
    moments = ga.Moments.from_rows(rows)
    assert moments.n == n
    assert_allclose(moments.mean, rows.mean(axis=0))
    assert_allclose(moments.covariance, np.atleast_2d(np.cov(rows.T)), atol=1e-12)
    assert_allclose(ga.Moments.from_rows(rows, covariance=False).mean, rows.mean(axis=0))


@given(st.lists(st.integers(0, 200), max_size=6))
def test_any_chunking_merges_to_the_whole(cuts):
    rows = np.random.default_rng(0).standard_normal((200, 5))
    chunks = np.split(rows, sorted(cuts))
    for merged in (
        ga.Moments.from_rows(iter(chunks)),
        sum(ga.Moments.from_rows(c) for c in chunks if len(c)),
    ):
        assert_allclose(merged.covariance, np.cov(rows.T), atol=1e-13)
        assert_allclose(merged.mean, rows.mean(axis=0), atol=1e-13)


def test_a_large_level_costs_only_input_rounding(rng):
    rows = rng.standard_normal((5000, 4))
    for shifted in (rows + 3e9, iter(np.array_split(rows + 3e9, 37))):
        moments = ga.Moments.from_rows(shifted)
        assert_allclose(moments.covariance, np.cov(rows.T), atol=1e-6)
        assert_allclose(moments.mean - 3e9, rows.mean(axis=0), atol=3e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, bool])
def test_narrow_types_accumulate_in_double_without_a_copy(rng, dtype):
    rows = rng.integers(0, 200, (2_000_000, 8), dtype=np.uint8).astype(dtype)
    tracemalloc.start()
    moments = ga.Moments.from_rows(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * rows.size * 0.6
    assert_allclose(moments.covariance, np.cov(rows.T.astype(float)), rtol=1e-7, atol=1e-10)


def test_the_number_of_threads_changes_no_bit(rng):
    rows = rng.standard_normal((20_000, 150))
    results = []
    for threads in (1, 2, 5):
        with ga.thread_limit(threads):
            results.append(
                (ga.Moments.from_rows(rows), ga.Moments.from_rows(rows, covariance=False))
            )
    for full, means in results[1:]:
        assert_array_equal(full.covariance, results[0][0].covariance)
        assert_array_equal(means.mean, results[0][1].mean)
    assert_allclose(results[0][0].covariance, np.cov(rows.T), atol=1e-12)
    assert_allclose(results[0][1].mean, rows.mean(axis=0), atol=1e-12)


def test_mismatched_moments_do_not_merge(rng):
    with pytest.raises(ValueError, match="3 and 1 columns"):
        ga.Moments.from_rows(rng.random((4, 3))) + ga.Moments.from_rows(rng.random((4, 1)))
