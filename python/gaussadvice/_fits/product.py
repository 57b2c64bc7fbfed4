"""The frequencies of bits, shrunk toward the advice."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._fits.curves import Curves
from gaussadvice._fits.fit import Correction, Fit, prepared
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import BinaryProduct

_FEWEST_JUDGED = 3
"""With fewer of an outcome expected, its score is far from normal: only a gross error shows."""
_FEWEST_FOR_CURVES = 30
"""The same for all the bits together."""
_LEAST_VARIANCE = 1e-6
_FURTHEST_MOVE = 1e3
"""Curves change no probability by more than this factor, so none becomes impossible."""
_GROSS_SCORE = 4
"""Plus the root of the log of the dimension: such a score counts however rare its outcome is."""
_LARGEST_SCORE = 1e6
_PRIOR_COUNT = 0.25
"""Added to the ones and to the zeros, so that no fitted probability is 0 or 1."""


class _ShrunkBits(NamedTuple):
    p: Array
    risk: float
    changed: float
    evidence: float


def _deviations(advices: Sequence[BinaryProduct]) -> Array:
    average = np.mean([advice.probabilities for advice in advices], axis=0)
    return np.sqrt(np.maximum(average * (1 - average), _LEAST_VARIANCE))


def _curves_of(advices: Sequence[BinaryProduct]) -> tuple[Curves, Array]:
    deviations = _deviations(advices)
    vectors = [advice.probabilities for advice in advices]
    return Curves(vectors, lambda rows: rows / deviations), deviations


class ProductFitter:
    def __init__(self, advices: Sequence[BinaryProduct]) -> None:
        self._advices = advices
        self._curves, self._deviations = prepared(_curves_of, advices)

    def __call__(self, counts: Counts, noise: float = 1) -> Fit[BinaryProduct]:
        """`noise` is the variance of the counts over that of independent rows."""
        advice, n = self._advices[0], counts.n / noise
        frequencies, unit = counts.tallies / counts.n, 1 / math.sqrt(n)
        q = advice.probabilities
        along, found = self._curves.directions.fit((frequencies - q) / self._deviations / unit)
        best, used = _shrink_bits(frequencies, n, q), _core.Selection()
        if found.price and n * self._deviations @ self._deviations >= _FEWEST_FOR_CURVES:
            base = q + along * unit * self._deviations
            base = base.clip(q / _FURTHEST_MOVE, 1 - (1 - q) / _FURTHEST_MOVE)
            curved = _shrink_bits(frequencies, n, base)
            if curved.evidence - found.price / 2 > best.evidence:
                best, used = curved, found
        if not used.price and not best.risk:
            return Fit(advice, 0, Correction.none(len(self._advices)))
        correction = self._curves.describe(used, unit, best.changed, best.risk > 0)
        risk = max(best.risk, best.changed) + used.risk
        return Fit(BinaryProduct.unchecked(best.p, advice.labels), risk, correction)


def _shrink_bits(frequencies: Array, n: float, q: Array) -> _ShrunkBits:
    scores = _core.signed_root_deviances(n, n * frequencies, q).clip(
        -_LARGEST_SCORE, _LARGEST_SCORE
    )
    is_gross = np.abs(scores) > _GROSS_SCORE + math.sqrt(math.log(len(q)))
    judged = (n * q * (1 - q) >= _FEWEST_JUDGED) | is_gross
    shrunk, found = _core.shrink(scores[judged])
    evidence = found.evidence - float(np.square(scores[~judged]).sum()) / 2
    if found.risk == 0:
        return _ShrunkBits(q, 0, 0, evidence)
    # Scores are nearly linear in the arcsine of the root, where the noise is constant.
    smoothed = (n * frequencies + _PRIOR_COUNT) / (n + 2 * _PRIOR_COUNT)
    start, seen = (np.arcsin(np.sqrt(p[judged])) for p in (q, smoothed))
    agrees = shrunk * scores[judged] > 0
    kept = np.divide(shrunk, scores[judged], out=np.zeros_like(shrunk), where=agrees)
    p = q.copy()
    p[judged] = np.sin(start + kept.clip(max=1) * (seen - start)) ** 2
    return _ShrunkBits(p, found.risk, found.changed, evidence)
