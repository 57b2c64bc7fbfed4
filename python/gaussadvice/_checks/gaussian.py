"""Watches rows for signs that they are not independent draws from one Gaussian."""

import math
from dataclasses import dataclass

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import special
from gaussadvice._checks import gaussian_laws as laws
from gaussadvice._checks.first_rows import FirstRows
from gaussadvice._checks.independence import WATCHED_COLUMNS, Independence, check_independence
from gaussadvice._inputs.labels import name_of
from gaussadvice._inputs.rows import Table
from gaussadvice._model.batch_sums import first_row
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments

_FINGERPRINT_ROWS, _FINGERPRINT_COLUMNS = 8192, 4
"""Repeated rows are sought in so many of the first rows, by so many columns."""
_INDEPENDENCE_MARGIN = 1.1


@dataclass(slots=True)
class GaussianChecks:
    """With a `known` covariance, memory is O(d) unless that is a matrix."""

    known: Gaussian | None
    profile: _core.ColumnProfile
    first: FirstRows
    fingerprints: FirstRows
    independence: Independence

    @classmethod
    def starting_at(cls, table: Table, known: Gaussian | None) -> "GaussianChecks":
        """Ready to read rows, of which `table` has the first."""
        d = table.dimension
        step = -(-d // _FINGERPRINT_COLUMNS)
        is_diagonal = known is not None and known.spread.is_diagonal
        return cls(
            known,
            _core.ColumnProfile(d),
            FirstRows.for_noise(known, d),
            FirstRows(np.zeros((_FINGERPRINT_ROWS, -(-d // step))), step),
            Independence.watching(first_row(table)[: WATCHED_COLUMNS if is_diagonal else d]),
        )

    def read(self, table: Table) -> None:
        self.first.keep(table)
        self.fingerprints.keep(table)
        for rows in table.floats():
            self.profile.add(rows)
            self.independence.read(Table(rows))

    def contradiction(self, pool: Moments) -> str | None:
        """How the rows read, which `pool` summarises, contradict the model; None if they do not."""
        if pool.n < 2:
            return None
        model = self.known or pool.distribution
        reference, count = model.varying
        fields, stray = self.profile.describe(reference)
        ratios, skewness, kurtosis, serial = map(laws.Range._make, fields)
        if stray >= 0:
            return f"column {name_of(pool.labels, stray)!r} varies, but its known variance is zero"
        if not math.isfinite(kurtosis.mean):
            return "some values are so much larger than others that their powers overflow"
        if not count:
            return None if self.known else "every row is the same"
        columns = laws.Columns(pool.n, count, model.spread, pool.labels)
        return (
            laws.check_repeats(self.fingerprints.rows.T)
            or laws.check_serial(columns, serial)
            or (laws.check_noise(columns, ratios) if self.known else None)
            or laws.check_shape(columns, skewness, kurtosis)
            or self._check_whole_rows(model, pool)
            or self._check_batches(model, pool.n)
        )

    def _check_batches(self, model: Gaussian, n: int) -> str | None:
        scores = self.independence.scores
        if not self.known and n < laws.rows_to_whiten(model.rank):
            return None
        if scores.shape[1] == model.dimension:
            return check_independence(model.whitening.whiten(scores), _INDEPENDENCE_MARGIN)
        variances = model.varying[0][: scores.shape[1]]
        standard = scores[:, variances > 0] / np.sqrt(variances[variances > 0])
        return check_independence(standard, _INDEPENDENCE_MARGIN)

    def _check_whole_rows(self, model: Gaussian, pool: Moments) -> str | None:
        rows, whitening, rank, n = self.first.rows, model.whitening, model.rank, pool.n
        if self.known:
            standard = self.first.whitened(model)
            if laws.Roundness.of(standard) != laws.Roundness(1, 0):
                return "the noise does not have the correlations of the known covariance"
            if model.spread.is_diagonal:
                return None
            if model.is_left_by(rows - rows.mean(axis=0), pool.resolution):
                return f"the noise leaves the support of the known covariance, of rank {rank}"
            lengths = np.square(standard - standard.mean(axis=0)).sum(axis=1)
            return laws.check_radii(special().chdtr(rank, lengths * len(rows) / (len(rows) - 1)))
        if n < laws.rows_to_whiten(rank):
            return None
        # A row's distance by the sample's own moments has a beta law (Wilks).
        distances = (
            np.square(whitening.whiten(rows - model.location)).sum(axis=1) * n / (n - 1) ** 2
        )
        return laws.check_radii(
            special().betainc(rank / 2, (n - rank - 1) / 2, distances.clip(0, 1))
        )
