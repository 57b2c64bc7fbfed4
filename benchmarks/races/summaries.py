"""Passes over rows: moments, counts and the probabilities of sparse rows."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

import gaussadvice as ga
from races.data import normals, rng
from timing import Race

MOMENTS, MEANS, COUNTS = (
    "`Moments.from_rows`",
    "`Moments.from_rows`, mean only",
    "`Counts.from_rows`",
)


def our_covariance(rows):
    return ga.Moments.from_rows(rows).covariance


def centred_product(rows):
    """What `np.cov` does, without its extra copy."""
    centred = rows - rows.mean(axis=0, dtype=float)
    product = centred.T @ centred
    product /= len(rows) - 1
    return product


def sparse_product(rows):
    n, mean = rows.shape[0], rows.mean(axis=0)
    return ((rows.T @ rows).toarray() - n * np.outer(mean, mean)) / (n - 1)


def running_mean(rows):
    total, count = next(rows).copy(), 1
    for row in rows:
        total += row
        count += 1
    return total / count


def tables():
    def race(rows, size, **options):
        ours, rival = partial(our_covariance, rows), partial(centred_product, rows)
        return Race(MOMENTS, size, ours, "centre, `syrk`", rival, **options)

    large = normals(20_000, 200)
    yield race(normals(100, 20), "100 × 20")
    yield race(large, "20,000 × 200")
    yield race(large, "20,000 × 200", threads=2)
    yield race(np.asfortranarray(large), "20,000 × 200, Fortran order")
    yield race(large.astype(np.float32), "20,000 × 200, float32")
    yield race(normals(4000, 2000), "4,000 × 2,000")
    yield race(normals(1_000_000, 3), "1,000,000 × 3")
    frame, polars = pd.DataFrame(large), pl.DataFrame(large)
    yield Race(
        MOMENTS,
        "pandas, 20,000 × 200",
        partial(our_covariance, frame),
        "`DataFrame.cov`",
        frame.cov,
    )
    yield Race(
        MOMENTS,
        "Polars, 20,000 × 200",
        partial(our_covariance, polars),
        "`to_numpy`, centre, `syrk`",
        lambda: centred_product(polars.to_numpy()),
    )
    for rows, order in ((large, ""), (np.asfortranarray(large), ", Fortran order")):
        ours = partial(ga.Moments.from_rows, rows, covariance=False)
        yield Race(MEANS, "20,000 × 200" + order, ours, "`np.mean`", partial(rows.mean, axis=0))


def streams():
    """The rivals hold every row at once, which ours do not."""

    def race(pieces, size, stack):
        return Race(
            MOMENTS,
            size,
            lambda: our_covariance(iter(pieces)),
            "stack, centre, `syrk`",
            lambda: centred_product(stack(list(iter(pieces)))),
        )

    wide = normals(4000, 1000)
    yield race(wide, "4,000 single rows of 1,000", np.array)
    yield race(normals(50_000, 10), "50,000 single rows of 10", np.array)
    yield race(np.split(normals(4000, 2000), 125), "125 chunks of 32 × 2,000", np.concatenate)
    yield Race(
        MEANS,
        "4,000 single rows of 1,000",
        lambda: ga.Moments.from_rows(iter(wide), covariance=False),
        "a running sum",
        lambda: running_mean(iter(wide)),
    )


def counts():
    bits = rng.integers(0, 2, (100_000, 1000), dtype=bool)
    forms = {
        "100,000 × 1,000 bool": bits,
        "100,000 × 1,000 bool, Fortran order": np.asfortranarray(bits),
        "10,000 × 1,000 int64": bits[:10_000].astype(int),
        "1,000 × 200 int64": bits[:1000, :200].astype(int),
        "200 × 50 bool": bits[:200, :50].copy(),
    }
    for size, rows in forms.items():
        ours = partial(ga.Counts.from_rows, rows)
        yield Race(COUNTS, size, ours, "`sum(axis=0)`", partial(rows.sum, axis=0))
    packed = np.packbits(bits, axis=1)
    yield Race(
        COUNTS,
        "packed, 100,000 × 1,000",
        lambda: ga.Counts.from_rows(ga.PackedBits(packed, 1000)),
        "`unpackbits`, `sum`",
        lambda: np.unpackbits(packed, axis=1).sum(axis=0),
    )


def sparse_rows():
    bits = sparse.random_array((100_000, 1000), density=0.01, format="csr", random_state=rng) > 0
    floats, size = bits.astype(float), "CSR, 100,000 × 1,000, 1% full"
    yield Race(
        COUNTS, size, partial(ga.Counts.from_rows, bits), "`sum(axis=0)`", partial(bits.sum, axis=0)
    )
    yield Race(
        MOMENTS, size, partial(our_covariance, floats), "`X.T @ X`", partial(sparse_product, floats)
    )
    p = rng.uniform(0.005, 0.02, 1000)
    for rows, kind in ((bits, "bool"), (floats, "float64")):
        yield Race(
            "`BinaryProduct.logpmf`",
            f"{size}, {kind}",
            partial(ga.BinaryProduct(p).logpmf, rows),
            "`X @ log_odds`",
            lambda rows=rows: rows @ (np.log(p) - np.log1p(-p)) + np.log1p(-p).sum(),
        )


def races():
    for group in (tables, streams, counts, sparse_rows):
        yield from group()
