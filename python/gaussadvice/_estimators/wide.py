"""A covariance from far fewer rows than columns, in O(n² d).

Two kinds of model compete. One is a diagonal of residual variances, plus factors from the rows and
the advice. The other is the advice itself, with a gain for each column, plus the rows' factors.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaussadvice._base.types import Array, Labels
from gaussadvice._estimators.block import Block
from gaussadvice._estimators.fitted import (
    Fitted,
    constant_variances,
    may_share_a_unit,
    rarely_seen,
    unobserved_means,
)
from gaussadvice._estimators.residuals import (
    filled,
    gain_from_links,
    held_out_residuals,
    shrunk_variances,
)
from gaussadvice._estimators.span import Design, SpanFit, designs_of, fit_span
from gaussadvice._fits.fit import Correction, mixture_phrases
from gaussadvice._model.covariance.base import Covariance
from gaussadvice._model.covariance.diagonal import Diagonal
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.validation import HeldOut, Validation
from gaussadvice._model.whitening import varies

_COPIES_OF_THE_ROWS, _SMALL_SQUARES = 10, 100
_FEWEST_PRIOR_FACTORS = 64
"""The advice lends this many factors, or as many as there are rows."""
_LEAST_SHARE = 1e-10
"""Of a column's variance that is its own."""
_LEAST_TRAINING_SHARE = 0.1
"""A column that varies only in the held-out rows must not make the whole fold impossible."""
_WILD = 25
"""A row with this many times the usual energy is kept out of the fit, and becomes a factor."""
_GAINS_WORTH_TRYING = 0.01
"""The least deviation of the log gains."""


@dataclass(frozen=True)
class _Candidate:
    fit: SpanFit
    vectors: Array
    names: tuple[str, ...]
    advice: int | None = None
    is_advice_itself: bool = False


class WideRows:
    """Standardised rows, fold after fold, in the columns that vary."""

    def __init__(
        self, block: Block, fold_sizes: list[int], advices: Sequence[Gaussian], labels: Labels
    ) -> None:
        folds = np.repeat(np.arange(len(fold_sizes)), fold_sizes)
        scores, mean, deviations = block.standardised()
        self._advices, self._all, self._wild = advices, block, None
        self._mean = unobserved_means(mean, advices, labels)
        energies = np.einsum("ij,ij->i", scores, scores)
        wild = energies > _WILD * np.median(energies)
        if wild.any() and len(np.unique(folds[~wild])) > 2:
            self._wild, block, folds = block[wild], block[~wild], folds[~wild]
            scores, mean, deviations = block.standardised()
        self._centre = np.where(np.isnan(mean), self._mean, mean)
        self._block, self._deviations = block, deviations
        missing = np.isnan(block.rows) if block.incomplete else None
        self._observed = np.ones(len(mean)) if missing is None else 1 - missing.mean(axis=0)
        self.live = varies(deviations, self._centre) & ~rarely_seen(self._observed, len(block))
        self._scale = deviations[self.live]
        self._edges = np.r_[0, np.flatnonzero(np.diff(folds)) + 1, len(block)]
        self._scores = scores if self.live.all() else scores[:, self.live]
        if missing is not None and self.live.any():
            self._scores = filled(self._scores, missing[:, self.live], self._edges)

    @staticmethod
    def entries_held(n: int, d: int) -> int:
        return _COPIES_OF_THE_ROWS * n * d + _SMALL_SQUARES * n * n

    def fit(self, pooled: bool, worthwhile: float | None) -> Fitted | None:
        """None if links between single columns promise a gain above `worthwhile`."""
        pooled = pooled and may_share_a_unit(self._scale)
        best = unadvised = self._with_diagonal(None, pooled)
        for k, advice in enumerate(self._advices):
            for candidate in [self._with_diagonal(k, pooled), *self._with_advice(k, advice)]:
                best = candidate if candidate.fit.loss < best.fit.loss else best
        if worthwhile is not None and self._gain_from_links(best) > worthwhile:
            return None
        return self._assembled(best, unadvised.fit.loss - best.fit.loss)

    def _designs(self, width: int) -> list[Design]:
        return designs_of(self._block, self._edges, width)

    def _degrees(self, design: Design, tails: float) -> Array | float:
        """Of each column's variance."""
        if not self._block.incomplete:
            return design.degrees / tails
        return np.maximum((design.degrees + 1) * self._observed[self.live] - 1, 1) / tails

    def _with_diagonal(self, k: int | None, pooled: bool) -> _Candidate:
        n, vectors, prior = len(self._scores), self._scores, None
        names: tuple[str, ...] = ("variances", "rows", "leading rows")
        if k is not None:
            factors, prior = self._factors_of(self._advices[k])
            names = ("advice variances", *names[1:])
            if len(factors):
                vectors = np.vstack([vectors, factors * np.sqrt(n)])
                names += ("advice factors", "advice directions")
        designs = self._designs(len(vectors))
        squares = np.square(held_out_residuals(vectors, self._edges))
        all_variances = np.array([design.weights for design in designs]) @ squares
        floor = np.maximum(_LEAST_TRAINING_SHARE * all_variances[-1], _LEAST_SHARE)
        # Pooling compares variances in their own units; otherwise only their ratios to the prior.
        units = self._scale**2 if pooled else None if prior is None else 1 / prior
        trends = [np.log(prior * self._scale**2)] if pooled and prior is not None else []
        tails, gains = _tail_weight(squares), []
        for design, variances in zip(designs, np.maximum(all_variances, floor), strict=True):
            if units is not None:
                degrees = self._degrees(design, tails)
                variances = shrunk_variances(variances * units, degrees, trends) / units
            gains.append(np.sqrt(variances))
        base = Diagonal(np.ones(len(self._scale)))
        return _Candidate(fit_span(vectors, designs, base, gains, n), vectors, names, k)

    def _factors_of(self, advice: Gaussian) -> tuple[Array, Array]:
        """The advice's leading factors, one to a row, and the variances that they leave."""
        spread = self._among_live(advice)
        count = min(max(len(self._scores), _FEWEST_PRIOR_FACTORS), len(self._scale) // 4)
        factors = spread.leading_factors(count).T / self._scale
        variances = spread.variances / self._scale**2
        left = variances - np.einsum("ij,ij->j", factors, factors)
        # Singular advice leaves nothing, and then its variances are the better guide.
        is_spent = np.median(left / variances.clip(1e-300)) < np.sqrt(_LEAST_SHARE)
        left = variances if is_spent else np.maximum(left, _LEAST_SHARE * variances)
        return factors, np.where(advice.varies[self.live], left, 1)

    def _with_advice(self, k: int, advice: Gaussian) -> list[_Candidate]:
        base = self._among_live(advice)
        if base.rank < base.dimension:
            return []
        n, plain = len(self._scores), 1 / self._scale
        designs, squares = self._designs(n), np.square(self._scores)
        weights = np.array([design.weights for design in designs])
        all_variances = (weights @ squares - np.square(weights @ self._scores)).clip(
            _LEAST_TRAINING_SHARE
        )
        tails, advised, moved = _tail_weight(squares), base.variances * plain**2, []
        for design, variances in zip(designs, all_variances, strict=True):
            ratios = shrunk_variances(variances / advised, self._degrees(design, tails), [])
            moved.append(plain * np.sqrt(ratios))
        choices = {"advice": [plain] * len(designs)}
        if np.log(moved[-1] / plain).std() > _GAINS_WORTH_TRYING:
            choices["advice correlations"] = moved
        return [
            _Candidate(
                fit_span(self._scores, designs, base, gains, n),
                self._scores,
                (name, "rows", "leading rows"),
                k,
                is_advice_itself=True,
            )
            for name, gains in choices.items()
        ]

    def _among_live(self, advice: Gaussian) -> Covariance:
        return advice.spread if self.live.all() else advice.spread.select(np.flatnonzero(self.live))

    def _gain_from_links(self, best: _Candidate) -> float:
        standard = best.fit.base.whitening.whiten(self._scores / best.fit.gains[-1])
        return gain_from_links(held_out_residuals(standard, self._edges))

    def _assembled(self, best: _Candidate, gain: float) -> Fitted:
        fit, live, count = best.fit, self.live, self._block.effective_count
        advice = self._advices[best.advice or 0] if self._advices else None
        constant = constant_variances(self._deviations, live, advice, count * self._observed)
        constant += ~live * self._deviations**2
        base: Covariance = Diagonal(np.ones(len(live)))
        if advice is not None and best.is_advice_itself:
            # A column that the advice holds constant gets a variance of its own, to be rescaled.
            base = advice.spread.plus_diagonal(~advice.varies * 1.0)
        gains = np.sqrt(constant / base.variances)
        gains[live] = fit.gains[-1] * self._scale
        factors = np.zeros((len(live), fit.factors[-1].shape[1]))
        factors[live] = best.vectors.T @ fit.factors[-1] * self._scale[:, None]
        spread = base.rescaled(gains).plus_factors(factors)

        mean, pull = self._mean.copy(), np.zeros(len(live))
        if self._block.incomplete:
            mean[live] += self._block.weights / self._all.weights.sum() @ self._scores * self._scale
        if self._wild is not None:
            spread = self._with_wild_rows(spread, self._wild)
        elif advice is not None:
            offset = (mean - advice.location)[live] / self._scale
            pull[live] = self._pull(best, offset) * self._scale
        held = [
            HeldOut(fit.base, design.held.T @ design.held, design.share, *parts)
            for design, *parts in zip(
                self._designs(len(best.vectors))[:-1], fit.gains, fit.factors, strict=False
            )
        ]
        validation = Validation(
            tuple(held), count, live, self._scale, constant[~live], best.vectors, self._observed
        )
        weights = dict(zip(best.names, fit.contributions.tolist(), strict=True))
        chosen = tuple(float(k == (best.advice or 0)) for k in range(len(self._advices)))
        correction = Correction(mixture_phrases(chosen) if chosen else (), weights=chosen)
        return Fitted(mean, spread, weights, gain, correction, validation, pull)

    def _pull(self, best: _Candidate, offset: Array) -> Array:
        """James and Stein's rule, under the fitted covariance, which the folds have calibrated."""
        fit = best.fit
        standard = fit.base.whitening.whiten(np.vstack([offset, best.vectors]) / fit.gains[-1])
        loadings = fit.factors[-1].T @ standard[1:]
        along = loadings @ standard[0]
        shared = along @ np.linalg.solve(np.eye(len(along)) + loadings @ loadings.T, along)
        noise = (len(offset) - 2) / self._block.effective_count
        return offset * noise / max(standard[0] @ standard[0] - shared, noise)

    def _with_wild_rows(self, spread: Covariance, wild: Block) -> Covariance:
        shares = wild.weights / self._all.weights.sum()
        factors = np.nan_to_num(wild.rows - self._centre).T * np.sqrt(shares * (1 - shares))
        floor = _LEAST_SHARE * np.einsum("ij,ij->i", factors, factors)
        return spread.plus_diagonal(floor).plus_factors(factors)


def _tail_weight(squares: Array) -> float:
    """How many times noisier than a Gaussian's the typical column's variance is."""
    some = squares[:, :: max(squares.shape[1] // 2000, 1)]
    n = len(some)
    kurtosis = np.einsum("ij,ij->j", some, some) * n / np.square(some.sum(axis=0)).clip(1e-300)
    return max((float(kurtosis.mean()) * (n + 2) / n - 1) / 2, 1.0)
