"""Reads Gaussian rows into moments, and keeps the little that checking the model needs."""

import math

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import special
from gaussadvice._base.types import Array
from gaussadvice._inputs.labels import name_of
from gaussadvice._inputs.rows import Table
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._sampling import gaussian_checks as checks
from gaussadvice._sampling.first_rows import FirstRows
from gaussadvice._sampling.simulate import Simulation

_FINGERPRINT_ROWS, _FINGERPRINT_COLUMNS = 1 << 20, 4


class GaussianReader:
    """With a `known` covariance it reads means alone, in O(d) memory unless that is a matrix."""

    def __init__(self, known: Gaussian | None = None) -> None:
        self.known = known
        self._simulated: Gaussian | None = None
        self._profile: _core.ColumnProfile | None = None
        self._first: FirstRows | None = None
        self._fingerprints: list[Array] = []
        self._n = 0

    def simulate(self, simulation: Simulation, n: int) -> Moments:
        self._simulated = self._simulated or as_gaussian(simulation.distribution)
        return simulation._moments(self._simulated, n, self.known is None)

    def read(self, table: Table) -> Moments:
        moments = Moments._of(table, self.known is None)
        self._profile = self._profile or _core.ColumnProfile(table.dimension)
        self._first = self._first or FirstRows(self.known)
        self._first.keep(table)
        step = -(-table.dimension // _FINGERPRINT_COLUMNS)
        for rows in table.floats():
            self._profile.add(rows)
            if self._n < _FINGERPRINT_ROWS:
                self._fingerprints.append(rows[: _FINGERPRINT_ROWS - self._n, ::step].astype(float))
            self._n += len(rows)
        return moments

    def contradiction(self, pool: Moments) -> str | None:
        """How the rows read, which `pool` summarises, contradict the model; None if they do not."""
        if self._profile is None:
            truth, known = self._simulated, self.known
            if truth and known and not truth._shares_covariance(known, 1e-6):
                return "the simulated noise does not have the known covariance"
            return None
        if pool.n < 2:
            return None
        model = self.known or pool.distribution
        reference, count = model._varying
        fields, between, batches, stray = self._profile.describe(reference)
        ratios, skewness, kurtosis, serial = map(checks.Range._make, fields)
        if stray >= 0:
            return f"column {name_of(pool.labels, stray)!r} varies, but its known variance is zero"
        if not math.isfinite(kurtosis.mean):
            return "the values are too large to check; rescale them"
        if not count:
            return None if self.known else "every row is the same"
        columns = checks.Columns(pool.n, count, model._spread, pool.labels)
        return (
            checks.check_repeats(np.concatenate(self._fingerprints).T)
            or checks.check_serial(columns, serial)
            or (checks.check_noise(columns, ratios) if self.known else None)
            or checks.check_shape(columns, skewness, kurtosis)
            or checks.check_batches(columns, between, batches)
            or self._check_whole_rows(model, pool.n)
        )

    def _check_whole_rows(self, model: Gaussian, n: int) -> str | None:
        assert self._first is not None
        rows, whitening, rank = self._first.rows, model._whitening, model.rank
        if self.known:
            standard = self._first.whitened()
            if checks.Roundness.of(standard) != checks.Roundness(1, 0):
                return "the noise does not have the correlations of the known covariance"
            if model._spread.ndim == 1:
                return None
            # Offsets from the mean reach several deviations; the slack is meant for one.
            if whitening.off_support((rows - rows.mean(axis=0)) / 8, model._mean).any():
                return f"the noise leaves the support of the known covariance, of rank {rank}"
            lengths = np.square(standard - standard.mean(axis=0)).sum(axis=1)
            return checks.check_radii(special().chdtr(rank, lengths * len(rows) / (len(rows) - 1)))
        if n < 2 * rank + 20:
            return None
        # A row's distance by the sample's own moments has a beta law (Wilks).
        distances = np.square(whitening.whiten(rows - model._mean)).sum(axis=1) * n / (n - 1) ** 2
        return checks.check_radii(
            special().betainc(rank / 2, (n - rank - 1) / 2, distances.clip(0, 1))
        )
