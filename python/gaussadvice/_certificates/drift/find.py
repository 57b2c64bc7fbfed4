"""The means, variances and correlations in the advice that the rows contradict."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from gaussadvice._base.limits import has_room_for
from gaussadvice._base.options import fraction, one_of
from gaussadvice._base.types import Advice, Source
from gaussadvice._certificates.drift import bits, columns
from gaussadvice._certificates.drift.control import Control
from gaussadvice._certificates.drift.pairs import Pairs
from gaussadvice._certificates.drift.profile import read_profile
from gaussadvice._inputs.rows import summarise
from gaussadvice._model.counts import Counts
from gaussadvice._model.distances import as_distribution
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import BinaryProduct
from gaussadvice.results import Discrepancy, Estimate

_PAIRS_AN_ENTRY = 16


def find_discrepancies(
    rows: Source,
    advice: Advice,
    *,
    alpha: float = 0.05,
    control: Literal["familywise", "fdr"] = "familywise",
    covariance: bool = True,
) -> list[Discrepancy]:
    """Find the numbers in the advice that the rows contradict.

    Each is tested whatever the truth of the others. No d by d array is made for wide rows.

    Parameters
    ----------
    rows : array, frame, Dask array or iterator of chunks
        Independent rows: at least 4 for a covariance.
    advice : Gaussian, BinaryProduct, Moments, Counts or Estimate
        The last three know how many rows they came from, and their own noise is allowed for. For
        bits, each one's rate is tested exactly.
    alpha : float
        The error rate.
    control : {"familywise", "fdr"}
        Whether alpha bounds the chance of any false finding (Holm), or their expected proportion
        (Benjamini and Yekutieli).
    covariance : bool
        If false, only the means are tested, in O(n d), with the advice's variances taken as known.

    Returns
    -------
    list of Discrepancy
        The clearest first.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> bits = ga.BinaryProduct([0.1, 0.3, 0.1]).sample(500, rng=0)
    >>> [found.columns for found in ga.find_discrepancies(bits, ga.BinaryProduct([0.1] * 3))]
    [(1,)]
    """
    guess, advice_n = as_distribution(advice), _rows_behind(advice)
    alpha, d = fraction("alpha", alpha), guess.dimension
    familywise = one_of("control", control, ("familywise", "fdr")) == "familywise"
    with np.errstate(divide="ignore", invalid="ignore"):
        if isinstance(guess, BinaryProduct):
            counts = summarise(rows, Counts.from_table, d, guess.labels)
            tests = [bits.rates(counts, guess, advice_n)]
            return Control(alpha, familywise, d).findings(tests, counts.labels)
        if not covariance:
            moments = summarise(rows, Moments.mean_from_table, d, guess.labels)
            tests = [columns.means_with_known_variances(moments, guess, advice_n)]
            return Control(alpha, familywise, d).findings(tests, moments.labels)
        _require_few_enough_pairs(d)
        profile, errors = read_profile(rows, guess), Control(alpha, familywise, d * (d + 3) // 2)
        tails = columns.column_tails(profile, guess)
        tests = [
            columns.means(profile, guess, advice_n),
            columns.variances(profile, guess, advice_n, tails),
            Pairs(profile, guess, advice_n, tails).tests(errors, 2 * d),
        ]
        return errors.findings(tests, profile.labels)


def _require_few_enough_pairs(d: int) -> None:
    """They take little memory, but beyond this many minutes or hours."""
    pairs = d * (d - 1) // 2
    if not has_room_for(pairs / _PAIRS_AN_ENTRY):
        raise MemoryError(
            f"{d:,} columns have {pairs:,} correlations, too many to test; pass covariance=False "
            "to test the means alone, or raise gaussadvice.limits.max_bytes"
        )


def _rows_behind(advice: Advice) -> float:
    """Infinite for advice that claims to be exact."""
    if isinstance(advice, Moments | Counts):
        return advice.n
    if not isinstance(advice, Estimate):
        return math.inf
    if advice.validation is None:
        return max(advice.n_samples, 2)
    folds = advice.validation  # Weights, repeats and blanks all lower the count.
    return max(folds.count * float(np.min(folds.observed)), 2)
