"""How far can the advice be from what produced these rows?"""

from __future__ import annotations

from collections.abc import Iterator

from gaussadvice._base.options import fraction, optional_flag
from gaussadvice._base.types import Advice, Rows
from gaussadvice._certificates import exact as exact_bounds
from gaussadvice._certificates import stationary
from gaussadvice._certificates.finding import Finding
from gaussadvice._model.gaussian import as_gaussian
from gaussadvice.results import Certificate


def certify_mean(
    rows: Rows | Iterator[Rows], advice: Advice, *, delta: float = 0.05, exact: bool | None = None
) -> Certificate:
    """Bound the error of the advice's mean, from rows that it was not fitted to.

    Parameters
    ----------
    rows : array, frame or iterator of chunks
        In the order in which they were drawn.
    advice : Gaussian
        Its mean is judged, and its covariance is the yardstick.
    delta : float
        The chance that the bound is wrong.
    exact : bool, optional
        By default the rows may come from any stationary source, and the bound is a large-sample
        one. If true they must be independent and Gaussian, with the advice's covariance; the bound
        is then exact for any number of rows.

    Returns
    -------
    Certificate
        An upper confidence bound on total variation, and a p-value for "the advice is right".

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> rows = np.random.default_rng(0).exponential(size=(5000, 20))
    >>> ga.certify_mean(rows, ga.Gaussian(np.ones(20))).tv_bound < 0.05
    True
    """
    delta, is_exact = fraction("delta", delta), bool(optional_flag("exact", exact))
    examine = exact_bounds.examine_mean if is_exact else stationary.examine_mean
    return _certificate(examine(rows, as_gaussian(advice), delta), delta, is_exact)


def certify_gaussian(
    rows: Rows | Iterator[Rows], advice: Advice, *, delta: float = 0.05, exact: bool | None = None
) -> Certificate:
    """Bound the error of the advice's mean and covariance, from rows that it was not fitted to.

    Parameters
    ----------
    rows : array, frame or iterator of chunks
        In the order in which they were drawn.
    advice : Gaussian
        It is compared with the Gaussian that has the source's mean and covariance.
    delta : float
        The chance that the bound is wrong.
    exact : bool, optional
        By default the rows may come from any stationary source, and the bound is a large-sample
        one. If true they must be independent and Gaussian; the bound is then proved for any number
        of rows above the dimension, and with fewer there is only the p-value.

    Returns
    -------
    Certificate
        An upper confidence bound on total variation, and a p-value for "the advice is right".

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> rows = np.random.default_rng(0).random((20_000, 5))
    >>> ga.certify_gaussian(rows, ga.Gaussian(np.full(5, 0.5), 1 / 12)).tv_bound < 0.05
    True
    """
    delta, is_exact = fraction("delta", delta), bool(optional_flag("exact", exact))
    examine = exact_bounds.examine_gaussian if is_exact else stationary.examine_gaussian
    return _certificate(examine(rows, as_gaussian(advice), delta), delta, is_exact)


def _certificate(found: Finding, delta: float, exact: bool) -> Certificate:
    if found.problem:
        return Certificate(1.0, found.pvalue, False, found.problem, found.n, delta, exact)
    reason = (
        f"the advice is within TV {found.bound:.3g} of the truth, with confidence {1 - delta:.10g}"
    )
    return Certificate(found.bound, found.pvalue, True, reason, found.n, delta, exact)
