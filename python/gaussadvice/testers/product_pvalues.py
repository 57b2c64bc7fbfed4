"""Identity and closeness of binary products, as p-values for fixed data."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from gaussadvice import _core
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Advice, Array, Labels, Rows, Seed
from gaussadvice._inputs.rows import summarise
from gaussadvice._model.counts import Counts
from gaussadvice._model.product import as_product

MOST_RESAMPLES = 10**12
"""Memory does not grow with the resamples, but more than these would take days."""


@dataclass(frozen=True)
class Significance:
    """What `product_identity_test` and `product_closeness_test` return.

    Attributes
    ----------
    pvalue : float
        Valid at any number of rows. Unless it is 0, it is at least 1 / (resamples + 1).
    resamples : int
        How many data sets were simulated to find it.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> ga.testers.product_identity_test([[1, 1]], ga.BinaryProduct([0.5, 0.0]))
    Significance(pvalue=0.0, resamples=999)
    """

    pvalue: float
    resamples: int


def product_identity_test(
    rows: Rows | Counts, q: Advice, *, resamples: int = 999, rng: Seed = None
) -> Significance:
    """Test whether binary rows came from a given product distribution.

    Parameters
    ----------
    rows : table of shape (n, d), or Counts
        Independent rows of zeros and ones.
    q : BinaryProduct
        The null hypothesis.
    resamples : int
        How many data sets to simulate from `q`.
    rng : int or numpy.random.Generator, optional
        Seeds the simulation.

    Returns
    -------
    Significance
        Its p-value is 0 if `q` forbids one of the rows.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> rows = ga.BinaryProduct([0.7] * 20).sample(200, rng=0)
    >>> ga.testers.product_identity_test(rows, ga.BinaryProduct([0.5] * 20), rng=0).pvalue
    0.001
    """
    null = as_product(q)
    resamples = whole_number("resamples", resamples, 1, MOST_RESAMPLES)
    counts = _counted(rows, null.dimension, null.labels)
    if is_impossible(counts, null.probabilities):
        return Significance(0.0, resamples)
    pvalue = _core.identity_pvalue(
        random_key(rng), counts.n, counts.tallies, null.probabilities, resamples
    )
    return Significance(pvalue, resamples)


def product_closeness_test(
    rows_a: Rows | Counts, rows_b: Rows | Counts, *, resamples: int = 999, rng: Seed = None
) -> Significance:
    """Test whether two sets of binary rows came from one product distribution.

    Parameters
    ----------
    rows_a, rows_b : table with d columns, or Counts
        Independent rows of zeros and ones. Their numbers may differ.
    resamples : int
        How many times to deal each column's ones out afresh between the two sets.
    rng : int or numpy.random.Generator, optional
        Seeds the dealing.

    Returns
    -------
    Significance

    Examples
    --------
    >>> import gaussadvice as ga
    >>> before = ga.BinaryProduct([0.5] * 20).sample(300, rng=0)
    >>> after = ga.BinaryProduct([0.7] * 20).sample(200, rng=1)
    >>> ga.testers.product_closeness_test(before, after, rng=0).pvalue
    0.001
    """
    resamples = whole_number("resamples", resamples, 1, MOST_RESAMPLES)
    first = _counted(rows_a)
    both = first + _counted(rows_b, first.dimension, first.labels)
    pvalue = _core.closeness_pvalue(
        random_key(rng), first.n, first.tallies, both.n, both.tallies, resamples
    )
    return Significance(pvalue, resamples)


def is_impossible(counts: Counts, q: Array) -> bool:
    has_forbidden_one = (counts.tallies[q == 0] > 0).any()
    has_forbidden_zero = (counts.tallies[q == 1] < counts.n).any()
    return bool(has_forbidden_one or has_forbidden_zero)


def _counted(rows: Rows | Counts, dimension: int | None = None, labels: Labels = None) -> Counts:
    """The tests need only counts, so `Counts` serve as well as rows."""
    if not isinstance(rows, Counts):
        return summarise(rows, Counts.from_table, dimension, labels)
    if dimension is None:
        return rows
    # Adding to empty counts aligns the columns, and refuses another width.
    return Counts.unchecked(0, np.zeros(dimension, int), labels) + rows
