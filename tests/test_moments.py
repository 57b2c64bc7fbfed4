import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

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


@pytest.mark.parametrize("shape", [(1, 513), (7, 529), (257, 520), (600, 615)])
@pytest.mark.parametrize(
    "form", [np.array, np.asfortranarray, np.float32, np.int16, lambda x: x[::-1, ::-1]]
)
def test_wide_rows_match_numpy(rng, shape, form):
    rows = form(rng.normal(1000, 30, shape))
    rows[:, 5] = 7.1
    centred = rows - rows.mean(axis=0, dtype=float)
    scatter = ga.Moments.from_rows(rows).scatter
    assert_allclose(scatter, centred.T @ centred, atol=1e-7)
    assert_array_equal(scatter, scatter.T)
    assert not scatter[5].any()
    with ga.thread_limit(3):
        assert_array_equal(ga.Moments.from_rows(rows).scatter, scatter)


def test_merged_scatters_are_exactly_symmetric(rng):
    scatter = sum(map(ga.Moments.from_rows, rng.standard_normal((3, 5, 37)))).scatter
    assert_array_equal(scatter, scatter.T)


@pytest.mark.parametrize("value", [np.nan, np.inf, 1e200])
def test_bad_values_are_found_in_wide_and_in_sparse_rows(value):
    rows = np.zeros((300, 600))
    rows[299, 599] = value
    for form in (rows, sparse.csr_array(rows)):
        with pytest.raises(ValueError, match="row 299, column 599"):
            ga.Moments.from_rows(form)


@given(st.integers(2, 300), st.integers(1, 40), st.floats(0, 0.2), st.integers(0, 99))
def test_sparse_rows_match_dense_ones(n, d, density, seed):
    rng = np.random.default_rng(seed)
    rows = rng.normal(5, 2, (n, d)) * (rng.random((n, d)) < density)
    if seed % 2:  # A full column at a high level would cancel in the sparse formula.
        rows[:, 0] = 1e8 + rng.standard_normal(n)
    moments = ga.Moments.from_rows(sparse.csr_array(rows))
    assert_allclose(moments.mean, rows.mean(axis=0))
    assert_allclose(moments.covariance, np.atleast_2d(np.cov(rows.T)), atol=1e-7)


@given(st.integers(0, 3000), st.integers(1, 70), st.floats(0, 1), st.integers(0, 99))
def test_sparse_log_probabilities_match_the_definition(n, d, density, seed):
    rng = np.random.default_rng(seed)
    p, bits = rng.random(d), rng.random((n, d)) < density
    p[: seed % 3] = rng.integers(0, 2, d)[: seed % 3]
    with np.errstate(divide="ignore"):
        expected = np.log(np.where(bits, p, 1 - p)).sum(axis=1)
    for dtype in (bool, float, np.int32):
        rows = sparse.csr_array(bits.astype(dtype))
        assert_allclose(ga.BinaryProduct(p).logpmf(rows), expected, atol=1e-12)


def test_sparse_entries_count_as_their_sums():
    product, at = ga.BinaryProduct([0.5, 0.1]), ([1, 1, 0], [0, 2, 3])
    halves = sparse.csr_array(([0.5, 0.5, 0], *at), (2, 2))
    assert_allclose(np.exp(product.logpmf(halves)), [0.05, 0.45])
    assert halves.nnz == 3
    with pytest.raises(ValueError, match="2 at row 0, column 1 is not 0 or 1"):
        product.logpmf(sparse.csr_array(([1, 1, 0], *at), (2, 2)))


def test_sparse_rows_are_never_made_dense():
    rows = sparse.eye(100_000, 200_000, format="csr")
    assert_allclose(ga.Moments.from_rows(rows, covariance=False).mean[:3], 1e-5)
    assert_allclose(ga.BinaryProduct(np.full(200_000, 0.5)).logpmf(rows), 200_000 * np.log(0.5))
