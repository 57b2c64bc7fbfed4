"""Passes over rows: moments and counts."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

import gaussadvice as ga
from races.data import normals, rng
from timing import Race, arithmetic, reading


def races():
    def covariance(rows, size, **options):
        limit = (
            arithmetic(rows.size * rows.shape[1])
            if rows.shape[1] > 100 and "threads" not in options
            else None
        )
        return Race(
            "`Moments.from_rows`",
            size,
            lambda: ga.Moments.from_rows(rows).covariance,
            "`np.cov`",
            lambda: np.cov(rows.T),
            limit=limit,
            **options,
        )

    large = normals(20_000, 200)
    yield covariance(normals(100, 20), "100 × 20")
    yield covariance(large, "20,000 × 200")
    yield covariance(large, "20,000 × 200", threads=2)
    yield covariance(np.asfortranarray(large), "same, Fortran order")
    yield covariance(large.astype(np.float32), "same, float32")
    yield covariance(normals(200_000, 200), "200,000 × 200")
    yield covariance(normals(4000, 2000), "4,000 × 2,000")
    yield covariance(normals(1_000_000, 3), "1,000,000 × 3")
    frame = pd.DataFrame(large)
    yield Race(
        "`Moments.from_rows`",
        "frame, 20,000 × 200",
        lambda: ga.Moments.from_rows(frame).covariance,
        "`DataFrame.cov`",
        frame.cov,
    )
    for rows, size in ((large, "20,000 × 200"), (np.asfortranarray(large), "same, Fortran order")):
        yield Race(
            "`Moments.from_rows`, mean only",
            size,
            partial(ga.Moments.from_rows, rows, covariance=False),
            "`np.mean`",
            partial(rows.mean, axis=0),
            limit=reading(rows),
        )

    bits = rng.integers(0, 2, (100_000, 1000), dtype=bool)
    forms = {
        "100,000 × 1,000 bool": bits,
        "same, Fortran order": np.asfortranarray(bits),
        "10,000 × 1,000 int64": bits[:10_000].astype(int),
        "200 × 50 bool": bits[:200, :50].copy(),
    }
    for size, rows in forms.items():
        yield Race(
            "`Counts.from_rows`",
            size,
            partial(ga.Counts.from_rows, rows),
            "`sum(axis=0)`",
            partial(rows.sum, axis=0),
            limit=reading(rows) if rows.size > 1e6 else None,
        )
    packed, thin = (
        np.packbits(bits, axis=1),
        sparse.random(100_000, 1000, 0.01, "csr", bool, rng, np.ones),
    )
    yield Race(
        "`Counts.from_rows`",
        "packed, 100,000 × 1,000",
        lambda: ga.Counts.from_rows(ga.PackedBits(packed, 1000)),
        "`unpackbits`, `sum`",
        lambda: np.unpackbits(packed, axis=1).sum(axis=0),
    )
    yield Race(
        "`Counts.from_rows`",
        "CSR, 1% full",
        partial(ga.Counts.from_rows, thin),
        "`sum(axis=0)`",
        partial(thin.sum, axis=0),
    )
