"""A mean and a covariance, shrunk toward the advice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._fits.fit import Correction, Fit, counted, mixture_phrases, prepared
from gaussadvice._fits.mean import MeanFitter
from gaussadvice._model.covariance.base import Stored
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments

_PLAINER = 4
"""In a near tie, a few parameters are the plainer account."""
_ROUNDS = 5
"""The most moves, such as a change of scale, that one fit makes."""
_RISK_WORTH_A_RETRY = 0.25
"""For each column. If moves leave more than this, the fit is also tried without them."""
_LEAST_NOISE = 1e-12


def _moves_of(advices: Sequence[Gaussian]) -> _core.CovarianceMoves:
    return _core.CovarianceMoves(advices[0].spread.matrix, [a.spread.matrix for a in advices[1:]])


@dataclass(slots=True)
class _CovarianceFit:
    covariance: Stored
    risk: float
    score: float
    """Stein's estimate of the loss, up to a constant."""
    changed: float
    noise: float
    """Its average variance, in the coordinates that the advice whitens."""
    moved: _core.MovedCovariance | None


class GaussianFitter:
    """Starts from the likeliest advice, moves it in a few parameters, then fits what is left."""

    def __init__(self, advices: Sequence[Gaussian]) -> None:
        self._advices = advices
        self._started: dict[int, tuple[MeanFitter, _core.CovarianceMoves | None]] = {}

    def __call__(self, moments: Moments, noise: float = 1) -> Fit[Gaussian]:
        """`noise` is the statistics' variance over that for independent Gaussian rows."""
        count = len(self._advices)
        if moments.n < 3 or not self._advices[0].rank:
            return Fit(self._advices[0], math.inf, Correction.none(count))
        sample, degrees = moments.sample_covariance, max((moments.n - 1) / noise, 2)
        start = likeliest(self._advices, sample)
        order = [start, *(k for k in range(count) if k != start)]
        advice = self._advices[start]
        fit_mean, moves = self._tools([self._advices[k] for k in order], start)
        spread = _fit_covariance(advice, moves, sample, degrees)
        centre = fit_mean(moments, noise * max(spread.noise, _LEAST_NOISE))
        weights = np.empty(count)
        weights[order] = _weights(spread, centre, by_mean=self._share_a_covariance())
        if spread.risk + centre.risk == 0:
            return Fit(advice, 0, Correction(mixture_phrases(weights), 0, tuple(weights.tolist())))
        phrases = [*mixture_phrases(weights), *covariance_phrases(spread.moved, spread.changed)]
        phrases += [f"in the mean, {p}" for p in centre.correction.phrases if "advice" not in p]
        return Fit(
            Gaussian.from_arrays(
                centre.candidate.location, spread.covariance, advice.labels, *advice.precisions
            ),
            spread.risk + centre.risk,
            Correction(
                tuple(phrases) or ("small changes throughout",),
                int(spread.changed) + centre.correction.changed,
                tuple(weights.tolist()),
            ),
        )

    def _tools(
        self, advices: Sequence[Gaussian], start: int
    ) -> tuple[MeanFitter, _core.CovarianceMoves | None]:
        if start not in self._started:
            is_definite = advices[0].rank == advices[0].dimension
            moves = prepared(_moves_of, advices) if is_definite else None
            self._started[start] = MeanFitter(advices), moves
        return self._started[start]

    def _share_a_covariance(self) -> bool:
        return all(advice.spread.equals(self._advices[0].spread) for advice in self._advices)


def mixed_advice(advices: Sequence[Gaussian], moments: Moments) -> tuple[Gaussian, Correction]:
    """The one advice that a list amounts to: the mix of them that a fit would make."""
    if len(advices) == 1:
        return advices[0], Correction()
    weights = np.clip(GaussianFitter(advices)(moments).correction.weights, 0, None)
    weights /= weights.sum()
    mean = weights @ [advice.location for advice in advices]
    covariance = np.tensordot(weights, [advice.spread.matrix for advice in advices], 1)
    correction = Correction(mixture_phrases(weights), 0, tuple(weights.tolist()))
    mixed = Gaussian.from_arrays(mean, covariance, advices[0].labels, *advices[0].precisions)
    return mixed, correction


def likeliest(advices: Sequence[Gaussian], sample: Array) -> int:
    """Which advice's covariance explains the sample's best, each at its best scale."""
    if len(advices) == 1:
        return 0

    def deviance(advice: Gaussian) -> float:
        if advice.rank < advice.dimension:
            return math.inf
        whitening = advice.whitening
        scale = max(np.trace(whitening.whiten_matrix(sample)) / advice.rank, 1e-300)
        return advice.rank * math.log(scale) + whitening.log_determinant

    return int(np.argmin([deviance(advice) for advice in advices]))


def _fit_covariance(
    advice: Gaussian, moves: _core.CovarianceMoves | None, sample: Array, degrees: float
) -> _CovarianceFit:
    """A change of low rank can pass for one of parameters, so the fit is tried both ways."""
    moved = moves.fit(sample, degrees, _ROUNDS) if moves else None
    fits = []
    if moved and moved.multiple:
        fits.append(_fit_entries(advice, advice, sample, degrees, moved))
    elif moved:
        base = Gaussian.from_arrays(advice.location, moved.covariance, None)
        if base.rank == advice.rank:
            fits.append(_fit_entries(base, advice, sample, degrees, moved))
    if not fits or fits[0].changed or fits[0].risk > _RISK_WORTH_A_RETRY * advice.rank:
        fits.append(_fit_entries(advice, advice, sample, degrees, None))
    return min(fits, key=lambda fit: fit.score)


def _fit_entries(
    base: Gaussian,
    advice: Gaussian,
    sample: Array,
    degrees: float,
    moved: _core.MovedCovariance | None,
) -> _CovarianceFit:
    """Fits what `base` leaves. A multiple of the advice is fitted in the advice's own whitening."""
    multiple = moved.multiple if moved and moved.multiple else 1.0
    whitening = base.whitening.symmetric
    whitened = whitening.whiten_matrix(sample) / multiple
    found = _core.fit_covariance(whitened, degrees)
    log_determinant = base.whitening.log_determinant + base.rank * math.log(multiple)
    risk, score = found.risk, found.score + degrees * log_determinant
    covariance: Stored
    if found.risk:
        covariance = whitening.colour_matrix(multiple * found.covariance)
    else:
        covariance = moved.covariance if moved else base.stored_spread
    if not moved:
        total_variance = found.covariance.trace()
    elif base is advice:
        total_variance = multiple * whitened.trace()
    else:
        total_variance = advice.whitening.whiten_matrix(sample).trace()
    if moved:
        risk += moved.risk
        score += 2 * moved.risk - _PLAINER
    noise = float(total_variance) / base.rank
    return _CovarianceFit(covariance, risk, score, found.changed, noise, moved)


def _weights(spread: _CovarianceFit, centre: Fit[Gaussian], by_mean: bool) -> Sequence[float]:
    if by_mean:
        return centre.correction.weights
    if spread.moved is None:
        return Correction.none(len(centre.correction.weights)).weights
    return [1 - spread.moved.weights.sum(), *spread.moved.weights]


def covariance_phrases(moved: _core.MovedCovariance | None, changed: float = 0) -> list[str]:
    phrases = []
    if moved and moved.scale != 1:
        phrases.append(f"a variance {moved.scale:.3g} times as large")
    if moved and moved.white_noise:
        phrases.append(f"{'more' if moved.white_noise > 0 else 'less'} white noise")
    if moved and moved.power != 1:
        phrases.append(f"correlations raised to the power {moved.power:.3g}")
    if moved and moved.spectrum:
        phrases.append("the sizes of the eigenvalues")
    if moved and moved.smooth_gains:
        phrases.append("deviations that vary smoothly along the columns")
    if moved and moved.single_gains:
        phrases.append(f"the deviations of {counted(moved.single_gains, 'column', 'columns')}")
    if changed:
        phrases.append(counted(changed, "entry or direction", "entries or directions"))
    return phrases
