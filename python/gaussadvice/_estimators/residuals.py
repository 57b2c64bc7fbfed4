"""What is left of wide rows once the others have predicted them."""

import numpy as np

from gaussadvice import _core
from gaussadvice._base.laws import special
from gaussadvice._base.types import Array

_FILLING_ROUNDS = 3
_PROBES = 128
_DISTANT_LINK = 4
"""A column's strongest correlation is compared with the one of this rank, which is chance."""
_STANDARD_ERRORS = 3
_MOST_KURTOSIS = 6


def held_out_residuals(vectors: Array, edges: Array) -> Array:
    """Each fold's rows, less their ridge regression on a constant and all the other vectors.

    The first `edges[-1]` vectors are rows, in folds between the `edges`. With P the inverse of the
    Gram matrix, the residuals of a fold F are P[F, F]^-1 (P vectors)[F].
    """
    n = edges[-1]
    gram = vectors @ vectors.T
    gram[np.diag_indices_from(gram)] += n  # A noise of variance 1 beside n rows' worth of factors.
    inverse = np.linalg.inv(gram)
    constant = inverse[:, :n].sum(axis=1)
    inverse -= np.outer(constant, constant) / constant[:n].sum()
    folds = map(slice, edges[:-1], edges[1:])
    return np.vstack([np.linalg.solve(inverse[f, f], inverse[f]) for f in folds]) @ vectors


def filled(scores: Array, missing: Array, edges: Array) -> Array:
    """Predicts the missing cells from the other rows' factors.

    A prediction has no noise of its own, so the rest of its column carries that noise for it.
    """
    residuals = np.zeros_like(scores)
    for _ in range(_FILLING_ROUNDS):
        scores = scores - residuals * missing
        residuals = held_out_residuals(scores, edges)
    stretch = 1 / np.sqrt(1 - missing.mean(axis=0))
    return scores + residuals * (~missing * stretch - 1)


def shrunk_variances(variances: Array, degrees: Array | float, trends: list[Array]) -> Array:
    """Shrinks the logarithms toward their regression on a constant and the `trends`."""
    halves, which = np.unique(np.ravel(degrees) / 2, return_inverse=True)
    noise = np.sqrt(special().polygamma(1, halves))[which]
    # The log of a chi-square falls short the more, the fewer its degrees.
    shortfall = (np.log(halves) - special().digamma(halves))[which]
    logs = np.log(variances) + shortfall - shortfall.min()
    design = np.array([np.ones_like(logs), *(trend - trend.mean() for trend in trends)])
    fit = np.linalg.lstsq(design @ design.T, design @ logs, rcond=1e-9)[0] @ design
    fit += np.median(logs - fit)
    return np.exp(fit + noise * _core.shrink((logs - fit) / noise)[0])


def gain_from_links(residuals: Array) -> float:
    """What a column would gain, in nats a row, from a regression on its one best partner.

    Low rank cannot express such links, but the dense fit can. The figure errs on the low side.
    """
    lengths = np.linalg.norm(residuals, axis=0)
    units = residuals / lengths.clip(1e-300)
    # Columns of a few large values coincide by chance, and so are no guide.
    calm = np.flatnonzero(np.square(np.square(units)).sum(axis=0) * len(units) < _MOST_KURTOSIS)
    if len(calm) < _DISTANT_LINK:
        return 0.0
    probes = calm[:: max(len(calm) // _PROBES, 1)]
    squares = np.square(units[:, probes].T @ units)
    squares[np.arange(len(probes)), probes] = 0
    strongest = np.partition(squares, (-_DISTANT_LINK, -1), axis=1)[:, [-_DISTANT_LINK, -1]]
    distant, best = -np.log1p(-strongest.clip(max=0.999)).T / 2
    # By chance alone, these gains are spaced as the largest of exponentials are.
    by_chance = sum(1 / k for k in range(1, _DISTANT_LINK)) / max(len(residuals) - 2, 1)
    gains = best - distant - by_chance
    least = gains.mean() - _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
    return float(least * len(calm) / len(lengths))
