"""Keeps a shrunk mean safe in the columns' own units.

Shrinking is tuned to Mahalanobis loss, in which every direction counts alike. Where one direction
holds most of the variance, as a common price does, it alone decides the error that a user sees in
the columns, and in one direction nothing beats the sample mean.
"""

from collections.abc import Sequence

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._fits.fit import prepared
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._model.gaussian import Gaussian

_MOST_DIRECTIONS = 8
_LOUD = 0.25
"""A direction is loud if it has this share of the variance that louder ones leave..."""
_NEGLIGIBLE = 0.003
"""...and they leave more than this share of it all."""


def with_loud_directions_kept(fitted: Array, sample: Array, advice: Gaussian) -> tuple[Array, int]:
    """The mean nearest `fitted` that is the `sample`'s in the loud directions, and their count."""
    probes, images = prepared(_loud_directions, [advice])
    return fitted + (probes @ (sample - fitted)) @ images, len(probes)


def _loud_directions(advices: Sequence[Gaussian]) -> tuple[Array, Array]:
    """Functionals, one to a row, and the cheapest change of the mean that adds 1 to each."""
    spread, (variances, left) = advices[0].spread, advices[0].varying
    inverse, whole = inverse_or_zero(np.sqrt(variances)), left
    loadings = spread.leading_factors(_MOST_DIRECTIONS).T * inverse
    axes = np.linalg.svd(loadings, full_matrices=False)[2] * inverse
    sizes, turn = np.linalg.eigh(spread.times(axes) @ axes.T)
    sizes, probes, count = sizes[::-1], turn.T[::-1] @ axes, 0
    while count < len(sizes) and left > _NEGLIGIBLE * whole and sizes[count] > _LOUD * left:
        left, count = left - sizes[count], count + 1
    return probes[:count], spread.times(probes[:count]) / sizes[:count, None]
