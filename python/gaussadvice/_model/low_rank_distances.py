"""Distances between Gaussians of low rank plus diagonal, with no d by d array."""

import math

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._model.covariance.base import Covariance
from gaussadvice._model.covariance.diagonal import Diagonal
from gaussadvice._model.covariance.low_rank import LowRank
from gaussadvice._model.gaussian import Gaussian

_LARGEST_DENSE = 200
"""Up to this dimension whole matrices are as quick, and keep the accuracy of tiny distances."""
_MOST_UNLIKE_COLUMNS = 1000
"""Up to so many columns may have a ratio of diagonals of their own in the exact reduction."""
_SAME_RATIO = 1e-12
_FAR = 25
"""Beyond this Bhattacharyya distance, total variation is within exp(-25) of 1."""
_STEP, _LAST_NODE, _NEGLIGIBLE = 0.1, 18.0, 1e-9
"""Of the trapezoid rule in u, where t = sinh(u) / 2."""


def applies_to(p: Gaussian, q: Gaussian) -> bool:
    """Whether one has low rank, the other has too or is diagonal, and they are large."""
    forms = {p.spread.form, q.spread.form}
    return p.rank > _LARGEST_DENSE and LowRank.form in forms and "full" not in forms


def covariance_divergence(p: Gaussian, q: Gaussian) -> float:
    """KL(p || q) if their means were equal."""
    factors, diagonal = _parts(p.spread)
    trace = diagonal @ q.whitening.precision_diagonal()
    trace += np.square(q.whitening.whiten(factors)).sum()
    log_ratio = q.whitening.log_determinant - p.whitening.log_determinant
    return max(float(trace - q.rank + log_ratio) / 2, 0.0)


class Pair:
    """Two Gaussians, in units of q's diagonal: P = diag(ratios) + A'A, and Q = I + B'B."""

    def __init__(self, p: Gaussian, q: Gaussian) -> None:
        (first, own), (second, unit) = _parts(p.spread), _parts(q.spread)
        whiten = Diagonal(unit * q.varies).whitening.whiten
        self._ratios = whiten(np.sqrt(own)) ** 2
        # The rows of A, then those of B, then the difference of the means.
        self._rows = whiten(np.vstack([first, second, p.location - q.location]))
        self._is_first = np.arange(len(self._rows) - 1) < len(first)
        self._log_p = p.whitening.log_determinant - float(np.log(unit[q.varies]).sum())
        self._log_q = q.whitening.log_determinant - float(np.log(unit[q.varies]).sum())

    def bhattacharyya(self) -> float:
        return max(-self._log_affinity(0.5).real, 0.0)

    def canonical_axes(self) -> tuple[Array, Array] | None:
        """p's log variances and mean where q is standard, if most columns share one ratio.

        Among those columns, any rotation keeps both diagonals, so all but a few can be turned to
        have no part in the factors or the mean.
        """
        common = float(np.median(self._ratios))
        alike = np.abs(self._ratios / common - 1) <= _SAME_RATIO
        if np.count_nonzero(~alike) > _MOST_UNLIKE_COLUMNS:
            return None
        turned = np.linalg.qr(self._rows[:, alike].T).R.T
        rows = np.hstack([self._rows[:, ~alike], turned])
        ratios = np.r_[self._ratios[~alike], np.full(turned.shape[1], common)]
        first, second = rows[:-1][self._is_first], rows[:-1][~self._is_first]
        root = np.linalg.cholesky(np.eye(len(ratios)) + second.T @ second)
        whitened = np.linalg.solve(root, np.c_[np.diag(np.sqrt(ratios)), first.T, rows[-1]])
        axes, deviations, _ = np.linalg.svd(whitened[:, :-1], full_matrices=False)
        untouched = len(self._ratios) - len(ratios)
        log_variances = np.r_[2 * np.log(deviations), np.full(untouched, math.log(common))]
        return log_variances, np.r_[whitened[:, -1] @ axes, np.zeros(untouched)]

    def total_variation(self) -> float:
        """One less the integral of min(p, q), by inverting the Mellin transform of p / q.

        With M(z) the integral of p^z q^(1 - z), TV is the integral over t > 0 of
        (1 - Re M(1/2 + i t)) / (pi (1/4 + t^2)). Since many columns differ, M soon dies away.
        """
        if self.bhattacharyya() > _FAR:
            return 1.0
        overlap = math.exp(-self.bhattacharyya()) / 2
        for u in np.arange(_STEP, _LAST_NODE, _STEP):
            term = np.exp(self._log_affinity(complex(0.5, math.sinh(u) / 2))) / math.cosh(u)
            overlap += term.real
            if abs(term) < _NEGLIGIBLE:
                break
        return min(max(1 - overlap * _STEP * 2 / math.pi, 0.0), 1.0)

    def _log_affinity(self, z: complex) -> complex:
        """log M(z), from the determinant and the inverse of (1 - z) P + z Q by Woodbury's identity.

        Every number whose logarithm is taken has a positive real part, so no branch is crossed.
        """
        diagonal = (1 - z) * self._ratios + z
        inverse = 1 / diagonal
        gram = (self._rows * inverse.real) @ self._rows.T
        if z.imag:
            gram = gram + 1j * ((self._rows * inverse.imag) @ self._rows.T)
        shares = np.where(self._is_first, 1 - z, z)
        core, link = gram[:-1, :-1] + np.diag(1 / shares), gram[-1, :-1]
        spectrum = np.linalg.eigvals(core) if z.imag else np.linalg.eigvalsh(core)
        log_mixed = sum(np.log(values).sum() for values in (diagonal, shares, spectrum))
        energy = gram[-1, -1] - link @ np.linalg.solve(core, link)
        outer = (1 - z) * self._log_p + z * self._log_q
        return complex(outer - log_mixed - z * (1 - z) * energy) / 2


def _parts(covariance: Covariance) -> tuple[Array, Array]:
    """The factors, one to a row, and the diagonal."""
    if isinstance(covariance, LowRank):
        return covariance.factors.T, covariance.diagonal
    return np.zeros((0, covariance.dimension)), covariance.variances
