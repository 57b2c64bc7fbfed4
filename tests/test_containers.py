"""The same values, in every container and through every entry point, give the same answer."""

import array
from collections import deque, namedtuple
from decimal import Decimal
from importlib.util import find_spec

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import gaussadvice as ga
from gaussadvice import testers
from gaussadvice.sklearn import AdvisedCovariance

pytestmark = pytest.mark.filterwarnings("ignore:X does not have valid feature names")


def uneven(rows):
    return np.split(rows, [1, 1, 8, len(rows) - 3])


def strided_csr(rows):
    matrix = sparse.csr_array(rows)
    for name in ("indices", "data"):
        setattr(matrix, name, getattr(matrix, name).repeat(2)[::2])
    return matrix


def sparse_vectors(rows):
    """SciPy's older releases cannot iterate over a sparse array."""
    return iter(
        sparse.csr_array(rows) if hasattr(sparse, "expand_dims") else sparse.csr_matrix(rows)
    )


PLAIN = {
    "Fortran": np.asfortranarray,
    "backwards": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "big-endian": lambda x: x.astype(">f8"),
    "long double": lambda x: x.astype(np.longdouble),
    "objects": lambda x: x.astype(object),
    "lists": lambda x: x.tolist(),
    "tuples": lambda x: tuple(map(tuple, x)),
    "decimals": lambda x: [[Decimal(value) for value in row] for row in x],
    "memoryview": memoryview,
    "deque of buffers": lambda x: deque(array.array("d", row) for row in x),
    "unmasked": lambda x: np.ma.array(x, mask=False),
    "list of unmasked rows": lambda x: list(np.ma.array(x, mask=False)),
    "list of chunks": uneven,
    "list of sparse chunks": lambda x: [sparse.csr_array(chunk) for chunk in uneven(x)],
    "iterator of rows": iter,
    "iterator of lists": lambda x: iter(x.tolist()),
    "iterator of chunks": lambda x: iter(uneven(x)),
    "iterator of sparse rows": sparse_vectors,
    "strided CSR": strided_csr,
    "COO": sparse.coo_array,
    "CSC matrix": sparse.csc_matrix,
    "Dask": lambda x: da.from_array(x, (25, 2)),
    "Dask, sparse": lambda x: da.from_array(x, (25, 2)).map_blocks(sparse.csr_array),
    "Dask, unmasked": lambda x: da.ma.masked_array(da.from_array(x, 25), False),
    "Dask, unknown sizes": lambda x: da.from_array(x, 25)[da.ones(len(x), dtype=bool, chunks=25)],
    "Series of rows": lambda x: pd.Series(list(x)),
    "Polars column of rows": lambda x: pl.DataFrame({"row": x}),
    "Polars column of lists": lambda x: pl.DataFrame({"row": x.tolist()}),
    "Arrow column of rows": lambda x: pa.array(x.tolist()),
}


def each_in_its_own_order(frame):
    return [row.iloc[np.roll(range(len(row)), i)] for i, row in frame.iterrows()]


def polars(frame):
    return pl.DataFrame(frame.to_dict("list"))


LABELLED = {
    "pandas": lambda f: f,
    "pandas, nullable": lambda f: f.astype("Float64"),
    "pandas, Arrow": lambda f: f.astype("double[pyarrow]"),
    "pandas, objects": lambda f: f.astype(object),
    "list of Series": each_in_its_own_order,
    "iterator of Series": lambda f: iter(each_in_its_own_order(f)),
    "list of frames": lambda f: [f[:5], f[5:].iloc[:, ::-1]],
    "iterator of frames": lambda f: iter([f[:5], polars(f[5:].iloc[:, ::-1])]),
    "named tuples": lambda f: list(map(namedtuple("Row", f.columns)._make, f.to_numpy())),
    "itertuples": lambda f: f.itertuples(),
    "list of dicts": lambda f: f.to_dict("records"),
    "dict of columns": lambda f: f.to_dict("list"),
    "structured": lambda f: f.to_records(index=False),
    "Polars": polars,
    "Polars column of records": lambda f: polars(f).select(pl.struct(pl.all())),
    "Polars, lazy": lambda f: polars(f).lazy(),
    "Arrow": lambda f: pa.table(f.to_dict("list")),
    "Arrow batches": lambda f: pa.table(f.to_dict("list")).to_reader(17),
}
if find_spec("xarray"):
    LABELLED["xarray"] = lambda f: f.to_xarray().to_dataarray("column").T


def told(kind):
    def entry(rows, advice):
        learner = kind(advice, epsilon=0.5)
        learner.tell(rows)
        return learner.result()

    return entry


def sampler_of(rows):
    calls = iter([rows, []])
    return lambda n: next(calls, [])


def scored(rows, advice):
    return AdvisedCovariance().fit(advice.sample(10, 0)).score_samples(rows)


def findings(rows, advice):
    return [finding.pvalue for finding in ga.find_discrepancies(rows, advice, alpha=0.999)]


GAUSSIAN_ENTRIES = {
    "Moments": lambda rows, advice: ga.Moments.from_rows(rows),
    "logpdf": lambda rows, advice: advice.logpdf(rows),
    "estimate_mean": ga.estimate_mean,
    "estimate_gaussian": ga.estimate_gaussian,
    "learn_mean": lambda rows, advice: ga.learn_mean(rows, advice, epsilon=0.3),
    "learn_gaussian": lambda rows, advice: ga.learn_gaussian(rows, advice, epsilon=0.3, exact=True),
    "sampler": lambda rows, advice: ga.learn_mean(sampler_of(rows), advice, epsilon=0.3),
    "tell": told(ga.GaussianLearner),
    "certify_mean": lambda rows, advice: ga.certify_mean(rows, advice).tv_bound,
    "certify_gaussian": lambda rows, advice: ga.certify_gaussian(rows, advice, exact=True).tv_bound,
    "find_discrepancies": findings,
    "algorithm 1": lambda rows, advice: ga.test_and_optimize_mean(rows, advice, epsilon=0.1),
    "algorithm 6": lambda rows, advice: ga.test_and_optimize_covariance(rows, advice, epsilon=0.1),
    "scikit-learn": lambda rows, advice: AdvisedCovariance(advice).fit(rows).estimate_,
    "score_samples": scored,
    "statistic": lambda rows, advice: testers.covariance_statistic(rows),
}
BINARY_ENTRIES = {
    "Counts": lambda rows, advice: ga.Counts.from_rows(rows),
    "logpmf": lambda rows, advice: advice.logpmf(rows),
    "learn_product": lambda rows, advice: ga.learn_product(rows, advice, epsilon=0.3),
    "tell bits": told(ga.ProductLearner),
    "identity test": lambda rows, advice: testers.product_identity_test(rows, advice, rng=0).pvalue,
}
ENTRIES = GAUSSIAN_ENTRIES | BINARY_ENTRIES
TAKE_MISSING_CELLS = {"estimate_mean", "estimate_gaussian", "scikit-learn"}


def problem(entry, n, d, seed):
    """Rows as a frame, and labelled advice that tells each column from the others."""
    rng, names = np.random.default_rng(seed), [f"x{j}" for j in range(d)]
    if entry in BINARY_ENTRIES:
        advice = ga.BinaryProduct(pd.Series(np.linspace(0.2, 0.8, d), names))
    else:
        covariance = np.diag(np.arange(1.0, d + 1)) + 0.3
        advice = ga.Gaussian(pd.Series(np.arange(d), names), covariance)
    return advice.sample(n, rng).astype(float), advice


def containers(frame, order):
    for name, make in PLAIN.items():
        yield name, make(np.ascontiguousarray(frame))
    for name, make in LABELLED.items():
        yield name, make(frame.iloc[:, order])


def numbers(result, names):
    """In the order of the names, if the result has any."""
    if not hasattr(result, "distribution"):
        return np.asarray(result, float)
    fitted = result.distribution
    labels = list(names if fitted.labels is None else fitted.labels)
    order = [labels.index(name) for name in names]
    if isinstance(fitted, ga.BinaryProduct):
        return np.asarray(fitted.p)[order]
    return np.column_stack([fitted.mean, np.asarray(fitted.covariance)[:, order]])[order]


@pytest.mark.parametrize("entry", ENTRIES)
@settings(max_examples=2, derandomize=True, phases=[Phase.generate])
@given(st.integers(40, 70), st.integers(2, 5), st.integers(0, 999))
def test_every_container_gives_the_same_answer(entry, n, d, seed):
    frame, advice = problem(entry, n, d, seed)
    expected = numbers(ENTRIES[entry](frame.to_numpy(), advice), frame.columns)
    # The scikit-learn estimator works in the order of its input, which its answer depends on.
    order = np.roll(range(d), entry != "scikit-learn")
    for name, rows in containers(frame, order):
        found = numbers(ENTRIES[entry](rows, advice), frame.columns)
        assert_allclose(found, expected, rtol=1e-6, atol=1e-9, err_msg=name)


@pytest.mark.parametrize("entry", sorted(TAKE_MISSING_CELLS))
def test_every_container_gives_the_same_estimate_through_missing_cells(entry):
    frame, advice = problem(entry, 40, 3, 0)
    frame.iloc[33, 1] = frame.iloc[0, 2] = np.nan
    expected = numbers(ENTRIES[entry](frame.to_numpy(), advice), frame.columns)
    masked = np.ma.array(frame.fillna(-999), mask=frame.isna())
    others = [masked, masked.tolist(), list(masked), iter(masked), da.from_array(masked, 7)]
    for name, rows in [*containers(frame, [0, 1, 2]), *enumerate(others)]:
        found = numbers(ENTRIES[entry](rows, advice), frame.columns)
        assert_allclose(found, expected, rtol=1e-6, atol=1e-9, err_msg=str(name))


@pytest.mark.parametrize(
    ("entry", "value"),
    [(entry, np.inf) for entry in ENTRIES]
    + [(entry, np.nan) for entry in ENTRIES if entry not in TAKE_MISSING_CELLS],
)
def test_every_container_blames_the_same_cell(entry, value):
    frame, advice = problem(entry, 40, 3, 0)
    frame.iloc[33, 1] = value
    for name, rows in containers(frame, [2, 0, 1]):
        with pytest.raises(ValueError, match="rows") as caught:
            ENTRIES[entry](rows, advice)
        places = ("row 33, column 1", "row 33, column 'x1'")
        assert any(place in str(caught.value) for place in places), (name, caught.value)
