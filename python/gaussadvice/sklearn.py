"""`estimate_gaussian` as a scikit-learn covariance estimator."""

from __future__ import annotations

import copy
from contextlib import suppress
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import check_is_fitted, validate_data

from gaussadvice._base.options import one_of
from gaussadvice._base.types import Advices, Array, Data, Rows
from gaussadvice._estimators.fitted import TooFewValuesError
from gaussadvice._estimators.folds import Dealer
from gaussadvice._estimators.gaussian import FEWEST_ROWS, estimate_of
from gaussadvice._estimators.intake import Intake
from gaussadvice._estimators.row_options import read_weights, require_length
from gaussadvice._fits.fit import as_advices
from gaussadvice._inputs.rows import Table, as_table, width_of_row
from gaussadvice._model.covariance.base import Covariance
from gaussadvice._model.gaussian import Gaussian, as_gaussian

__all__ = ["AdvisedCovariance"]


class AdvisedCovariance(EmpiricalCovariance):  # type: ignore[misc]
    """A covariance estimate that leans on `advice` as far as cross-validation supports.

    Parameters
    ----------
    advice : Gaussian, matrix, Covariance, fitted covariance estimator, or a list of them
        Labelled advice is aligned with the columns of a frame. A bare matrix or a `Covariance`
        says nothing about the mean. With advice, one row is enough to fit.
    ordered : bool
        Whether the rows are in time order.
    assume_centered : bool
        Whether the mean is known to be zero.
    robust : bool
        Whether to leave out rows that lie far from the rest.
    units : {"auto", "mixed"}
        Whether variances may be pooled across columns, as in `estimate_gaussian`.

    Attributes
    ----------
    location_ : ndarray of shape (d,)
        In the order of the columns that `fit` saw.
    covariance_, precision_ : ndarray of shape (d, d)
        Built when first read, so that wide data never need them.
    estimate_ : gaussadvice.results.Estimate
        The full result, with the weight that the advice earned.

    Examples
    --------
    >>> import numpy as np
    >>> from gaussadvice.sklearn import AdvisedCovariance
    >>> rows = np.random.default_rng(0).standard_normal((40, 8))
    >>> model = AdvisedCovariance(np.eye(8)).fit(rows[:20]).partial_fit(rows[20:])
    >>> model.estimate_.n_samples, model.mahalanobis(rows).shape, model.score_samples(rows).shape
    (40, (40,), (40,))
    >>> model.score(rows) > -12
    True
    """

    store_precision = True
    # Estimators that were pickled before these options existed have their defaults.
    assume_centered, robust = False, False
    units: Literal["auto", "mixed"] = "auto"

    def __init__(
        self,
        advice: Advices | ArrayLike | Covariance = None,
        *,
        ordered: bool = False,
        assume_centered: bool = False,
        robust: bool = False,
        units: Literal["auto", "mixed"] = "auto",
    ) -> None:
        self.advice, self.ordered, self.assume_centered = advice, ordered, assume_centered
        self.robust, self.units = robust, units

    def fit(self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Estimate the mean and the covariance.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            Missing cells are estimated through.
        y : ignored
            It is there for pipelines.
        sample_weight : array of shape (n,), optional
            How much each row counts beside the others.

        Returns
        -------
        AdvisedCovariance
            This estimator.
        """
        self._take(X, sample_weight, restart=True, least=FEWEST_ROWS if self.advice is None else 1)
        return self._refit()

    def partial_fit(
        self, X: Rows, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Add rows. The estimate is that of one `fit` to all the rows so far.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            Any number of rows. Without advice, there is no estimate until there are three in
            all, and a value in every column.
        y : ignored
            It is there for pipelines.
        sample_weight : array of shape (n,), optional
            On the same scale in every call, where None means 1.

        Returns
        -------
        AdvisedCovariance
            This estimator.
        """
        if hasattr(self, "estimate_") and not hasattr(self, "_intake"):
            raise ValueError("this estimator was pickled without its rows' sums; call fit instead")
        self._take(X, sample_weight, restart=not hasattr(self, "_intake"), least=1)
        with suppress(TooFewValuesError):  # The rows are kept for the next call.
            self._refit()
        return self

    @cached_property
    def covariance_(self) -> Array:
        """The covariance matrix."""
        check_is_fitted(self)
        return self.estimate_.distribution.spread.matrix.copy()

    @cached_property
    def precision_(self) -> Array:
        """Its inverse."""
        check_is_fitted(self)
        return self.estimate_.distribution.whitening.precision()

    def score_samples(self, X: Rows) -> Array:
        """The log density of each row.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            A frame's columns may be in any order.

        Returns
        -------
        ndarray of shape (n,)
            Under the fitted Gaussian.
        """
        check_is_fitted(self)
        rows = self._checked(X, reset=False) if _is_plain(X) else X
        return self.estimate_.distribution.logpdf(rows)

    def score(self, X_test: Rows, y: object = None) -> float:
        """The mean log density of the rows.

        Parameters
        ----------
        X_test : array or frame of shape (n, d)
            Rows that were not fitted.
        y : ignored
            It is there for pipelines.

        Returns
        -------
        float
            Higher is better.
        """
        return float(self.score_samples(X_test).mean())

    def mahalanobis(self, X: Rows) -> Array:
        """The squared Mahalanobis distance of each row.

        Parameters
        ----------
        X : array or frame of shape (n, d)
            A frame's columns may be in any order.

        Returns
        -------
        ndarray of shape (n,)
            From the fitted mean.
        """
        densities = self.score_samples(X)
        return 2 * (self.estimate_.distribution.logpdf(self.location_[None]) - densities)

    def __sklearn_clone__(self) -> Self:
        # scikit-learn's own would clone a fitted estimator given as advice, and so unfit it.
        bare = copy.copy(self)
        bare.advice = None
        twin: Self = super(AdvisedCovariance, bare).__sklearn_clone__()
        twin.advice = (
            self.advice if isinstance(self.advice, Gaussian) else copy.deepcopy(self.advice)
        )
        return twin

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "estimate_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = True
        return tags

    def _take(self, X: Data, sample_weight: Data, restart: bool, least: int) -> None:
        one_of("units", self.units, ("auto", "mixed"))
        like = (None, None) if restart else (self._intake.dimension, self._intake.labels)
        if _is_plain(X):
            values = self._checked(X, reset=restart, ensure_min_samples=least)
            table: Table = as_table(values, *like, missing=True)
        else:
            table = as_table(X, *like, missing=True)
            if restart:
                self._name_the_features(table)
        weights = read_weights(sample_weight, X, may_be_zero=not restart)
        require_length("sample_weight", weights, len(table), "there are {:,} rows")
        if restart:
            dealer = Dealer(bool(self.ordered), mirrored=bool(self.assume_centered))
            self._intake: Intake = Intake(dealer, bool(self.robust))
            self._weight_unit = 1.0 if weights is None else float(weights.max())
            self.__dict__.pop("estimate_", None)
        weights = np.ones(len(table)) if weights is None else weights
        self._intake.add(table, weights / self._weight_unit, may_change=True)

    def _refit(self) -> Self:
        intake, given = self._intake, self.advice
        pieces = list(given) if isinstance(given, list | tuple) and not _is_bare(given) else [given]
        gaussians = [_as_advice(piece, intake.dimension) for piece in pieces]
        advices = as_advices(None if given is None else gaussians, as_gaussian)
        if advices and advices[0].dimension != intake.dimension:
            raise ValueError(
                f"rows must have shape (n, {advices[0].dimension}), as the advice has so many "
                f"columns, but have {intake.dimension}"
            )
        self.estimate_ = estimate_of(
            intake,
            [advice.aligned(intake.labels) for advice in advices],
            pooled=self.units == "auto",
            shrink_mean=not any(map(_is_bare, pieces)),
        )
        self.location_ = self.estimate_.distribution.location.copy()
        for stale in ("covariance_", "precision_"):
            self.__dict__.pop(stale, None)
        return self

    def _checked(self, X: Data, **options: Any) -> Array:
        return validate_data(self, X, ensure_all_finite=False, **options)

    def _name_the_features(self, table: Table) -> None:
        self.n_features_in_ = table.dimension
        self.__dict__.pop("feature_names_in_", None)
        if table.labels is not None and all(isinstance(label, str) for label in table.labels):
            self.feature_names_in_ = np.array(list(table.labels), object)


def _is_plain(rows: Data) -> bool:
    """Whether scikit-learn reads it rightly. It would miss a mask, a date or a row's labels."""
    if isinstance(rows, list | tuple):
        is_all_rows = set(map(type, rows)) <= {list, tuple, np.ndarray}
        return is_all_rows and all(width_of_row(row) for row in rows[:1])
    return type(rows) is np.ndarray and rows.dtype.kind not in "mMV"


def _is_bare(advice: Data) -> bool:
    """Whether it is a covariance with no mean."""
    if isinstance(advice, list | tuple):
        return bool(advice) and isinstance(advice[0], list | tuple) and np.ndim(advice[0]) == 1
    return len(getattr(advice, "shape", ())) == 2 or isinstance(advice, Covariance)


def _as_advice(piece: Data, dimension: int) -> Data:
    return Gaussian(np.zeros(dimension), piece) if _is_bare(piece) else piece
