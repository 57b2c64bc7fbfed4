"""What an estimate keeps of its cross-validation, and the error bars that follow from it."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gaussadvice._base.laws import chi_square_quantile, special
from gaussadvice._base.types import Array
from gaussadvice._model.covariance.base import Covariance

_UNSEEN_SCATTERS = 10
"""Five folds scatter by a fifth of the error of a fit, which both adds to the true errors and
hides as much from the fit itself."""
_WORST_CONDITION = 1e13


@dataclass(frozen=True)
class HeldOut:
    """The estimate that was made without one fold, and that fold's second moments.

    For wide rows, `moments` and `factors` are coefficients of `Validation.vectors`, and the
    estimate is `covariance`, rescaled by `gains`, plus those factors.
    """

    __module__ = "gaussadvice.stored"

    covariance: Covariance
    moments: Array
    share: float
    gains: Array | None = None
    factors: Array | None = None


class _Fit(NamedTuple):
    """Generalised least squares with one fold's covariance."""

    covariance: Covariance
    map: Array
    """From a row to the parameters."""
    errors: Array
    """Their covariance over the held-out rows."""


@dataclass(frozen=True)
class Validation:
    """The folds, in the columns that vary (`live`), each divided by its `scale`."""

    __module__ = "gaussadvice.stored"

    folds: tuple[HeldOut, ...]
    count: float
    """How many independent rows were held out."""
    live: Array
    scale: Array
    constant_variances: Array
    vectors: Array | None = None
    observed: Array | float = 1.0
    """The share of each column that was not missing."""

    def parameter_covariance(self, jacobian: Array, level: float) -> Array:
        """Fits the parameters to each held-out row, and takes the covariance of their errors.

        That is an estimate from `count` rows, so a region from it follows Hotelling's law. It is
        widened until the usual chi-square region at `level` has that coverage.
        """
        p, seen = jacobian.shape[1], float(np.mean(self.observed)) ** 2  # Of the pairs of cells.
        count = self.count * seen
        if count < p + 2:
            raise ValueError(
                f"errors for {p} parameters need at least {p + 2} independent rows, "
                f"and the estimate has {count:.3g}"
            )
        slopes = jacobian[self.live].T / self.scale
        fixed = jacobian[~self.live].T / np.sqrt(self.constant_variances)
        fits = [self._fit(fold, slopes, fixed @ fixed.T) for fold in self.folds]
        shares = [fold.share for fold in self.folds]
        errors = np.average([fit.errors for fit in fits], 0, shares)
        # A fold's fit has fewer rows than the real one, and errs more by its scatter among folds.
        average = np.average([fit.map for fit in fits], 0, shares)
        scatters = [fit.covariance.times(fit.map - average) @ (fit.map - average).T for fit in fits]
        scatter = np.average(scatters, 0, shares)
        errors = errors @ np.linalg.solve(errors + scatter, errors)
        # Where a held-out cell was filled in by the fit, it could not show the fit's error.
        errors += _UNSEEN_SCATTERS * (1 - seen) * scatter
        degrees = count - 1
        hotelling = p * degrees / (degrees - p + 1) * special().fdtri(p, degrees - p + 1, level)
        widened = errors * hotelling / chi_square_quantile(p, 1 - level)
        return (widened + widened.T) / 2

    def _fit(self, fold: HeldOut, slopes: Array, fixed_information: Array) -> _Fit:
        covariance = fold.covariance
        if self.vectors is not None:
            assert fold.gains is not None
            assert fold.factors is not None
            covariance = covariance.rescaled(fold.gains).plus_factors(self.vectors.T @ fold.factors)
        standard = covariance.whitening.whiten(slopes)
        inverse = _inverse_information(standard @ standard.T + fixed_information)
        fit = inverse @ covariance.whitening.adjoint(standard)
        held = fit if self.vectors is None else fit @ self.vectors.T
        errors = held @ fold.moments @ held.T + inverse @ fixed_information @ inverse
        return _Fit(covariance, fit, errors)


def _inverse_information(information: Array) -> Array:
    sizes = np.sqrt(information.diagonal())
    if not sizes.all():
        raise ValueError(
            f"jacobian: parameter {sizes.argmin()} changes nothing, so it has no error"
        )
    units = np.outer(sizes, sizes)
    if np.linalg.cond(information / units) > _WORST_CONDITION:
        raise ValueError(
            "jacobian: its columns are dependent, so the parameters cannot be told apart"
        )
    return np.linalg.inv(information / units) / units
