"""`estimate_gaussian` as a scikit-learn covariance estimator."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import check_is_fitted, validate_data

from gaussadvice._base.types import Array, Data
from gaussadvice._estimators.gaussian import estimate_gaussian
from gaussadvice._fits.fit import as_advices
from gaussadvice._inputs.arrays import real_array, require_finite
from gaussadvice._inputs.labels import alignment, is_pandas, labels_of
from gaussadvice._model.gaussian import as_gaussian


class AdvisedCovariance(EmpiricalCovariance):  # type: ignore[misc]
    """A covariance estimate that leans on `advice` as far as cross-validation supports.

    Parameters
    ----------
    advice : Gaussian, frozen SciPy normal, fitted covariance estimator or None
        Labelled advice is aligned with the columns of a frame.
    ordered : bool
        Whether the rows are in time order.

    Attributes
    ----------
    location_, covariance_, precision_ : ndarray
        In the order of the columns that `fit` saw.
    estimate_ : gaussadvice.results.Estimate
        The full result, with the weight that the advice earned.
    """

    store_precision = True

    def __init__(self, advice: Any = None, *, ordered: bool = False) -> None:
        self.advice, self.ordered = advice, ordered

    def __sklearn_clone__(self) -> Self:
        # scikit-learn's own would clone a fitted estimator given as advice, and so unfit it.
        return type(self)(self.advice, ordered=self.ordered)

    def fit(self, X: Data, y: Data = None) -> Self:
        labels = labels_of(X, "rows")
        advice = [piece.aligned(labels) for piece in as_advices(self.advice, as_gaussian)] or None
        estimate = estimate_gaussian(
            self._checked(X, reset=True, ensure_min_samples=3), advice, ordered=self.ordered
        )
        if labels is not None:
            estimate = replace(estimate, distribution=estimate.distribution.with_labels(labels))
        self.estimate_ = estimate
        fitted = self.estimate_.distribution
        self.location_, self.covariance_ = fitted.location.copy(), fitted.spread.matrix.copy()
        self.precision_ = fitted.whitening.precision()
        return self

    def score_samples(self, X: Data) -> Array:
        """The log density of each row."""
        check_is_fitted(self)
        fitted = self.estimate_.distribution
        if (order := alignment(labels_of(X, "rows"), fitted.labels, "rows")) is not None:
            X = X.iloc[:, order] if is_pandas(X) else X[:, order.tolist()]
        return fitted.logpdf(self._checked(X, reset=False))

    def score(self, X_test: Data, y: Data = None) -> float:
        """The mean log density of the rows."""
        return float(self.score_samples(X_test).mean())

    def mahalanobis(self, X: Data) -> Array:
        """The squared Mahalanobis distance of each row."""
        densities = self.score_samples(X)
        return np.asarray(
            2 * (self.estimate_.distribution.logpdf(self.location_[None]) - densities)
        )

    def _checked(self, X: Data, **options: Any) -> Array:
        # scikit-learn would read the values under a mask, and does not say where a NaN is.
        if np.ma.is_masked(X):
            real_array(X, "rows")
        rows: Array = validate_data(self, X, ensure_all_finite=False, **options)
        require_finite(rows, "rows", labels_of(X, "rows"))
        return rows
