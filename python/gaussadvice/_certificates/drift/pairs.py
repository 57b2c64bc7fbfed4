"""Tests of every correlation, a band of the matrix at a time.

Single precision finds the few pairs that could matter, and only those are tested.
"""

import math

import numpy as np

from gaussadvice._base.laws import special
from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array
from gaussadvice._certificates.drift.control import Control, Tests
from gaussadvice._certificates.drift.profile import Profile
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.whitening import varies

_BAND_ENTRIES, _FEWEST_BAND_ROWS = 1 << 18, 128
_SCREENING_SLACK = 1e-4
"""More than single precision can err by in a correlation."""
_LARGEST_CORRELATION = 1 - 1e-12
_FEW_ROWS = 50
"""With more, a pair's own rows come to show how noisy its correlation is."""
_MOST_CHANCE = 0.8
_ENTRIES_A_FINDING = 60
"""The memory of one result, in doubles."""


class Pairs:
    """Kraemer's t approximation: exact at zero, and unlike Fisher's z it holds far in the tails."""

    def __init__(self, rows: Profile, advice: Gaussian, advice_n: float, tails: Array) -> None:
        self._rows, self._advice, self._tails = rows, advice, tails
        self._defined = advice.varies & varies(np.sqrt(rows.variances), rows.mean)
        self._inverse = inverse_or_zero(np.sqrt(advice.spread.variances)) * self._defined
        self._degrees = 1 / (1 / (rows.n - 2) + 1 / max(advice_n - 2, 1))
        self._least_tails = 1 + (rows.least_tails - 1) * min(math.sqrt(_FEW_ROWS / rows.n), 1)
        self._shorter = min(advice_n / rows.n, 1)
        self._bias = (1 / (rows.n - 1) - 1 / max(advice_n - 1, 1)) / 2
        self._units = rows.scores.astype(np.float32)
        self._units *= (self._defined / math.sqrt(rows.scores.shape[1]))[:, None].astype(np.float32)

    def tests(self, control: Control, others: int) -> Tests:
        """All that could be findings, beside so many `others` tests."""
        if not control.familywise:
            return self._below(control.largest_pvalue(control.count))
        found = self._below(control.largest_pvalue(max(control.count // 8, 2 * others)))
        if len(found.pvalues) + others > max(control.count // 8, 2 * others):
            return self._below(control.alpha)  # Holm's threshold has risen past the screen.
        return found

    def _below(self, pvalue: float) -> Tests:
        d, degrees = self._advice.dimension, self._degrees / self._least_tails
        statistic = -special().stdtrit(degrees, pvalue / 2) / math.sqrt(degrees)
        gap = math.tanh(max(math.asinh(statistic) - abs(self._bias) * self._has_correlations, 0))
        step, parts, count = max(_BAND_ENTRIES // d, _FEWEST_BAND_ROWS), [], 0
        for begin in range(0, d, step):
            first, second, advised = self._screened(slice(begin, min(begin + step, d)), gap)
            observed, pvalues = self._tested(first, second, advised)
            kept = pvalues <= pvalue
            parts.append([values[kept] for values in (first, second, advised, observed, pvalues)])
            count += int(kept.sum())
            check_size(f"listing {count:,} correlations that differ", _ENTRIES_A_FINDING * count)
        first, second, advised, observed, pvalues = map(np.concatenate, zip(*parts, strict=True))
        return Tests("correlation", (first, second), advised, observed, pvalues)

    @property
    def _has_correlations(self) -> bool:
        return not self._advice.spread.is_diagonal

    def _screened(self, band: slice, gap: float) -> tuple[Array, Array, Array]:
        """The pairs with |tanh(atanh r - atanh advised)| over `gap`, and their advised values."""
        later, known = slice(band.start, None), self._rows.correlation
        observed = self._units[band] @ self._units[later].T if known is None else known[band, later]
        if self._has_correlations:
            advised = self._advice.spread.block(band, later) * self._inverse[later]
            advised *= self._inverse[band, None]
            short = advised.astype(observed.dtype)
            far = np.abs(observed - short) > gap * (1 - observed * short) - _SCREENING_SLACK
        else:
            far = np.abs(observed) > gap - _SCREENING_SLACK
        first, second = np.divmod(np.flatnonzero(far), far.shape[1])
        kept = (first < second) & self._defined[band][first] & self._defined[later][second]
        first, second = first[kept], second[kept]
        values = advised[first, second] if self._has_correlations else np.zeros(len(first))
        return first + band.start, second + band.start, values

    def _tested(self, first: Array, second: Array, advised: Array) -> tuple[Array, Array]:
        rows, (seen, fourth) = self._rows, self._products(first, second)
        observed = seen if rows.correlation is None else rows.correlation[first, second]
        observed, advised = (
            values.clip(-_LARGEST_CORRELATION, _LARGEST_CORRELATION)
            for values in (observed, advised)
        )
        own = (
            fourth / (1 + 2 * seen**2) * np.sqrt(rows.later_tails[first] * rows.later_tails[second])
        )
        # Columns that the advice ties together share their tails, whether or not those were seen.
        shared = 1 + np.abs(advised) * (np.sqrt(self._tails[first] * self._tails[second]) - 1)
        degrees = self._degrees / np.maximum(np.maximum(own, shared), self._least_tails)
        gap = np.arctanh(observed) - np.arctanh(advised) - advised * self._bias
        pvalues = 2 * special().stdtr(degrees, -np.sqrt(degrees) * np.sinh(np.abs(gap)))
        return observed, np.maximum(pvalues, self._coincidence(first, second, advised))

    def _coincidence(self, first: Array, second: Array, advised: Array) -> Array:
        """About the chance that a sparse column's few moves all fall where the other's do."""
        n, moves = self._rows.n, (self._rows.moves[first], self._rows.moves[second])
        fewer, more = np.minimum(*moves), np.maximum(*moves)
        chance = np.minimum(np.abs(advised) + np.where(more < n, more, fewer) / n, _MOST_CHANCE)
        return np.where(fewer < n, chance ** (fewer * self._shorter), 0)

    def _products(self, first: Array, second: Array) -> tuple[Array, Array]:
        """The mean product of each pair's scores, and its mean square."""
        scores, means = self._rows.scores, np.empty((2, len(first)))
        step = max(_BAND_ENTRIES // scores.shape[1], 1)
        for begin in range(0, len(first), step):
            some = slice(begin, begin + step)
            products = scores[first[some]] * scores[second[some]]
            means[:, some] = products.sum(axis=1), np.einsum("ki,ki->k", products, products)
        means /= scores.shape[1]
        return means[0], means[1]
