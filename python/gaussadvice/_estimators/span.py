"""A base covariance plus factors in the span of some vectors, weighted by held-out likelihood.

After one Gram matrix for each base, all the work is among the vectors' coefficients.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Block, degrees_of
from gaussadvice._model.covariance.base import Covariance

_SMALLEST_SHARE = 1e-12
"""An eigenvalue of a Gram matrix below this share of the largest is rounding error."""
_FIRST_WEIGHT = 0.2
_ENTRIES_AT_ONCE = 1 << 18


@dataclass(frozen=True)
class Design:
    """One fold, as coefficients of the vectors. The last design trains on all the rows."""

    training: Array
    """Its rows, centred and scaled so that their Gram matrix is the sample covariance."""
    held: Array
    """The same for the held-out rows' second moments about the training mean."""
    weights: Array
    """Of each row in training; they sum to 1."""
    degrees: float
    share: float


def designs_of(block: Block, edges: Array, width: int) -> list[Design]:
    """For the folds, which lie between `edges`, and then for no fold."""
    n, designs = len(block), []
    for begin, end in [*pairwise(edges), (0, 0)]:
        is_held = (begin <= np.arange(n)) & (np.arange(n) < end)
        weights, held_weights = block.weights * ~is_held, block.weights[is_held]
        degrees = degrees_of(weights.sum() ** 2 / block.squares[~is_held].sum())
        weights = weights / weights.sum()
        centred = np.eye(n, width)
        centred[:, :n] -= weights
        training = centred * np.sqrt(weights * (degrees + 1) / degrees)[:, None]
        held = centred[is_held] * np.sqrt(held_weights / held_weights.sum())[:, None]
        share = float(held_weights.sum() / block.weights.sum())
        designs.append(Design(training[~is_held], held, weights, degrees, share))
    return designs


@dataclass(frozen=True)
class SpanFit:
    """For each design, the covariance is `base.rescaled(gains)` plus `vectors.T @ factors`."""

    loss: float
    base: Covariance
    gains: list[Array]
    factors: list[Array]
    contributions: Array
    """Of the base, the rows, their spikes and, if there are any, the prior's two members."""


def fit_span(
    vectors: Array, designs: list[Design], base: Covariance, gains: list[Array], n: int
) -> SpanFit:
    """The first n vectors are rows. Any others are a prior's factors, times the root of n."""
    d, spaces, gram = vectors.shape[1], [], None
    for k, design in enumerate(designs):
        if gram is None or gains[k] is not gains[k - 1]:
            gram = _whitened_gram(vectors, base, gains[k])
        spaces.append(_Space(gram, design, n))
    folds = [space.fold(d) for space in spaces[:-1]]
    start = np.full(len(spaces[0].members), _FIRST_WEIGHT)
    start[0] = max(sum(space.outside_level(d) for space in spaces[:-1]), _SMALLEST_SHARE)
    weights, loss = _core.best_weights(folds, start)
    for design, gain in zip(designs[:-1], gains, strict=False):
        loss += design.share * (base.log_pdet / 2 + float(np.log(gain).sum()))
    return SpanFit(
        loss,
        base,
        [gain * np.sqrt(weights[0]) for gain in gains],
        [space.factors(weights) for space in spaces],
        spaces[-1].contributions(weights, d),
    )


def _whitened_gram(vectors: Array, base: Covariance, gains: Array) -> Array:
    if not base.is_diagonal:
        standard = base.whitening.whiten(vectors / gains)
        return standard @ standard.T
    inverse, gram = 1 / (gains * np.sqrt(base.variances)), np.zeros((len(vectors),) * 2)
    step = max(_ENTRIES_AT_ONCE // len(vectors), len(vectors))  # A piece stays in the cache.
    for first in range(0, len(inverse), step):
        piece = vectors[:, first : first + step] * inverse[first : first + step]
        gram += piece @ piece.T
    return gram


class _Space:
    """An orthonormal basis, under the base, for the training rows and the prior's factors."""

    def __init__(self, gram: Array, design: Design, n: int) -> None:
        prior = np.eye(len(gram))[n:] / np.sqrt(n)
        spanning = np.vstack([design.training, prior])
        values, axes = _spectrum(spanning @ gram @ spanning.T)
        self._basis = spanning.T @ (axes / np.sqrt(values))
        coordinates, count = axes * np.sqrt(values), len(design.training)
        rows, advised = coordinates[:count], coordinates[count:]
        self._held = design.held @ gram @ self._basis
        energy = float(np.einsum("ij,ij->", design.held @ gram, design.held))
        self._outside = max(energy - float(np.square(self._held).sum()), _SMALLEST_SHARE * energy)
        self._share = design.share

        # Noise alone puts the rows' eigenvalues near their median. What exceeds it is signal, of
        # which the sample's eigenvector has caught only the share (excess / eigenvalue).
        sample = rows.T @ rows
        sizes, directions = _spectrum(sample)
        excess = (sizes - np.median(sizes[-int(design.degrees) :])).clip(0) if len(sizes) else sizes
        self.members = [
            np.eye(len(values)),
            sample,
            directions * (excess**2 / sizes) @ directions.T,
        ]
        if len(prior):
            advice = advised.T @ advised
            within = _spectrum(advice)[1]
            projected = rows @ within @ within.T
            self.members += [advice, projected.T @ projected]

    def fold(self, d: int) -> tuple[list[Array], Array, float, float, float]:
        rest = d - self._basis.shape[1]
        return self.members, self._held.T @ self._held, self._share, rest, self._outside

    def outside_level(self, d: int) -> float:
        return self._share * self._outside / max(d - self._basis.shape[1], 1)

    def factors(self, weights: Array) -> Array:
        values, axes = _spectrum(np.tensordot(weights[1:], self.members[1:], 1))
        return self._basis @ (axes * np.sqrt(values))

    def contributions(self, weights: Array, d: int) -> Array:
        inverse = np.linalg.inv(np.tensordot(weights, self.members, 1))
        parts = (weights * np.tensordot(self.members, inverse, 2)).clip(0)
        parts[0] += d - len(inverse)
        return parts / parts.sum()


def _spectrum(matrix: Array) -> tuple[Array, Array]:
    """The eigenvalues that are more than rounding error, and their vectors."""
    values, vectors = np.linalg.eigh(matrix)
    kept = values > _SMALLEST_SHARE * values.max(initial=0)
    return values[kept], vectors[:, kept]
