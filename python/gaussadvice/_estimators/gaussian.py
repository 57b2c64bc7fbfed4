"""The mean and covariance of fixed data."""

from __future__ import annotations

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from gaussadvice._base.limits import check_size, has_room_for
from gaussadvice._base.options import one_of, optional_flag
from gaussadvice._base.types import Advices, Source
from gaussadvice._estimators.block import Block, Sums
from gaussadvice._estimators.clipped import is_clipped
from gaussadvice._estimators.dense import Hints, entries_held, fit_dense
from gaussadvice._estimators.fitted import (
    Fitted,
    TooFewValuesError,
    constant_variances,
    unobserved_means,
)
from gaussadvice._estimators.folds import Dealer
from gaussadvice._estimators.hedge import hedge_for
from gaussadvice._estimators.intake import Intake
from gaussadvice._estimators.missing import fit_through_blanks
from gaussadvice._estimators.row_options import read_groups, read_weights, require_length
from gaussadvice._estimators.spool import Shelf, Spool
from gaussadvice._estimators.wide import WideRows
from gaussadvice._fits.fit import Correction, as_advices
from gaussadvice._inputs.rows import as_tables, stream_of
from gaussadvice._model.covariance.diagonal import Diagonal
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice.results import Estimate

FEWEST_ROWS = 3
_WIDE_FROM, _WIDE_RATIO = 200, 4
"""Rows are wide if there are more columns than this, and this many times as many as rows."""
_LINKS_WORTH_A_DENSE_FIT = 0.01
"""In nats a column, at `_WIDE_FROM` columns. It grows as that fit's cost for each column does."""
_SPOOLED_BYTES = 1 << 25
_LIFT = 1e-10
"""The share of each variance that makes singular advice definite."""


def estimate_gaussian(
    rows: Source,
    advice: Advices = None,
    *,
    ordered: bool = False,
    weights: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    robust: bool = False,
    units: Literal["auto", "mixed"] = "auto",
) -> Estimate:
    """Estimate a mean and a covariance, leaning on the advice as far as held-out rows support.

    Missing cells are estimated through, and rows that repeat one another are noticed. With far
    fewer rows than columns the time is O(n² d), and the covariance is of low rank plus diagonal,
    or the advice's own form plus low rank.

    Parameters
    ----------
    rows : array, frame, Dask array or iterator of chunks
        At least 3, or 1 if there is advice.
    advice : Gaussian or list of them, optional
        An earlier estimate, which may be wrong.
    ordered : bool
        Whether the rows are in time order, so that runs of them are held out together.
    weights : array of shape (n,), optional
        How much each row counts beside the others. Only their ratios matter.
    groups : array of shape (n,), optional
        A label for each row. Rows with one label, such as replicates, are held out together, and
        count as fewer rows the more alike they are.
    robust : bool
        Whether to leave out rows that lie far from the rest. The result's `set_aside` lists them.
    units : {"auto", "mixed"}
        "auto" lets variances be pooled across columns, if that predicts better. With "mixed",
        changing a column's unit changes the estimate by that unit and no more.

    Returns
    -------
    Estimate
        Its covariance is positive definite.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> advice = ga.Gaussian(np.zeros(20), 0.5 + 0.5 * np.eye(20))
    >>> rows = advice.sample(30, rng=0)
    >>> rows[0, 3] = np.nan
    >>> estimate = ga.estimate_gaussian(rows, advice, weights=0.98 ** np.arange(30)[::-1])
    >>> estimate.n_missing, estimate.advice_weight > 0.5
    (1, True)
    """
    one_of("units", units, ("auto", "mixed"))
    advices = as_advices(advice, as_gaussian)
    like = (advices[0].dimension, advices[0].labels) if advices else (None, None)
    row_weights, row_groups = read_weights(weights, rows), read_groups(groups, rows)
    dealer = Dealer(bool(optional_flag("ordered", ordered)), row_groups)
    if row_weights is not None:
        row_weights = row_weights / row_weights.max()
    if row_groups is not None:
        require_length("weights", row_weights, len(row_groups), "there are {:,} groups' labels")
        dealer.group_weights = np.bincount(row_groups, row_weights).astype(float)
    is_stream = stream_of(rows) is not None
    with tempfile.SpooledTemporaryFile(_SPOOLED_BYTES) as file:
        shelf: Shelf = Spool(file) if is_stream else []
        intake = Intake(dealer, bool(optional_flag("robust", robust)), shelf)
        for table in as_tables(rows, *like, missing=True):
            end = intake.n_read + len(table)
            for name, given in (("weights", row_weights), ("groups", row_groups)):
                require_length(name, given, end, "there are {:,} rows or more", at_least=True)
            own = None if row_weights is None else row_weights[intake.n_read : end]
            intake.add(table, own, may_change=is_stream)
        for name, given in (("weights", row_weights), ("groups", row_groups)):
            require_length(name, given, intake.n_read, "there are {:,} rows")
        return estimate_of(intake, advices, pooled=units == "auto")


def estimate_of(
    intake: Intake, advices: Sequence[Gaussian], pooled: bool, shrink_mean: bool = True
) -> Estimate:
    """The estimate from the rows so far. The intake can take more afterwards."""
    intake = intake.finished()
    fitted = _fit(intake, advices, pooled)
    if intake.dealer.mirrored:
        fitted.mean = np.zeros(intake.dimension)
    if intake.dealer.mirrored or not shrink_mean:
        fitted.pull = 0
    estimate = _as_estimate(fitted, intake.n_used)
    return replace(
        estimate,
        distribution=estimate.distribution.with_labels(intake.labels),
        n_missing=intake.n_missing,
        n_empty=intake.n_empty,
        set_aside=tuple(intake.set_aside),
    )


def estimate_from_folds(folds: list[Moments], advices: Sequence[Gaussian]) -> Estimate:
    """For rows that are already summed."""
    sums = [Sums.from_moments(fold) for fold in folds]
    fitted = fit_dense(sums, advices, Hints(trust=np.ones(folds[0].dimension)))
    return _as_estimate(fitted, sum(fold.n for fold in folds))


def _fit(intake: Intake, advices: Sequence[Gaussian], pooled: bool) -> Fitted:
    if not intake.first:
        raise TooFewValuesError(
            f"estimate_gaussian needs at least 1 row that counts, but {_got(intake)}"
        )
    parts, d = list(intake.first.values()), intake.dimension
    first = Block.joined(parts) if intake.is_held_whole else parts[0]
    has_room = has_room_for(entries_held(d))
    clipped = pooled and has_room and is_clipped(first.rows)
    if intake.is_held_whole:
        if len(parts) < 2 or round(first.effective_count) < FEWEST_ROWS:
            return _from_advice_alone(first, advices, intake)
        may_be_wide = d > _WIDE_FROM and not clipped
        if may_be_wide and (fitted := _fit_if_wide(first, intake, advices, pooled, has_room)):
            return fitted
    check_size(f"an estimate in {d:,} dimensions from {intake.n_used:,} rows", entries_held(d))
    hedge = hedge_for(first) if intake.is_held_whole else 0.0
    if intake.is_held_whole:
        intake.reduce(intake.first)
    assert intake.ties is not None
    hints = Hints(intake.ties.trust, pooled, intake.dealer.ordered, hedge, clipped)
    if intake.incomplete:
        return fit_through_blanks(intake, advices, hints)
    return fit_dense([intake.sums[fold] for fold in sorted(intake.sums)], advices, hints)


def _fit_if_wide(
    block: Block, intake: Intake, advices: Sequence[Gaussian], pooled: bool, has_room: bool
) -> Fitted | None:
    """`has_room` says whether the dense fit would fit in memory."""
    n, d = block.rows.shape
    if n * (_WIDE_RATIO if has_room else 1) > d:
        return None
    check_size(f"an estimate from {n:,} rows of {d:,} columns", WideRows.entries_held(n, d))
    rows = WideRows(block, [len(part) for part in intake.first.values()], advices, intake.labels)
    live = int(rows.live.sum())
    if has_room and (live <= _WIDE_FROM or _WIDE_RATIO * n > live):
        return None
    if live < 2:
        return _from_constants(block, advices, intake)
    worthwhile = _LINKS_WORTH_A_DENSE_FIT * (d / _WIDE_FROM) ** 2
    return rows.fit(pooled, worthwhile if has_room else None)


def _from_advice_alone(block: Block, advices: Sequence[Gaussian], intake: Intake) -> Fitted:
    """Too few rows to hold any out: their mean, and the first advice's covariance."""
    if not advices:
        count, folds = block.effective_count, len(intake.first)
        cause = _got(intake)
        if intake.n_used >= FEWEST_ROWS:
            cause = f"with their weights and repeats they count as {count:.2g}"
            cause = "they are all in one group" if folds < 2 else cause
        raise TooFewValuesError(
            f"estimate_gaussian needs at least {FEWEST_ROWS} rows, or else advice, but {cause}"
        )
    advice = advices[0]
    mean = unobserved_means(block.standardised()[1], advices, intake.labels)
    spread = advice.spread
    if advice.rank < advice.dimension:
        deviations = np.sqrt(spread.variances)
        constant = constant_variances(
            deviations, advice.varies, None, np.full(len(mean), len(block))
        )
        spread = spread.plus_diagonal(np.where(advice.varies, _LIFT * spread.variances, constant))
    return Fitted(mean, spread, {"advice": 1.0}, correction=Correction.none(len(advices)))


def _from_constants(block: Block, advices: Sequence[Gaussian], intake: Intake) -> Fitted:
    _, mean, deviations = block.standardised()
    live, counts = deviations > 0, np.full(len(mean), len(block))
    constant = constant_variances(deviations, live, advices[0] if advices else None, counts)
    spread = Diagonal(np.where(live, deviations**2, constant))
    return Fitted(unobserved_means(mean, advices, intake.labels), spread)


def _got(intake: Intake) -> str:
    unused = intake.n_read - intake.n_used
    besides = f", besides {unused:,} that are empty, set aside or of no weight" if unused else ""
    return f"got {intake.n_used}{besides}"


def _as_estimate(fitted: Fitted, n: int) -> Estimate:
    advised = (weight for name, weight in fitted.weights.items() if name.startswith("advice"))
    return Estimate(
        distribution=Gaussian.unchecked(fitted.mean - fitted.pull, fitted.spread, None),
        weights=fitted.weights,
        advice_weight=float(sum(advised)),
        gain=fitted.gain,
        n_samples=n,
        corrected=str(fitted.correction),
        advice_weights=fitted.correction.weights,
        validation=fitted.validation,
    )
