"""The distribution of independent bits."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Advice, Array, Data, Labels, Rows, Seed
from gaussadvice._inputs.arrays import as_vector, frozen, refuse_entry
from gaussadvice._inputs.bits import weigh_ones
from gaussadvice._inputs.labels import alignment, labelled, labelled_rows
from gaussadvice._inputs.rows import Table, as_tables
from gaussadvice._inputs.stored_labels import labels_from_pickle, labels_to_pickle

_PICKLE_FORMAT = 1
_BOOLS_IN_A_DOUBLE = 8


class BinaryProduct:
    """Independent bits, the i-th of which is 1 with probability ``p[i]``. Immutable.

    Parameters
    ----------
    p : array, Series or dict, shape (d,)
        Each from 0 to 1. If it has labels, rows are aligned with them.

    Attributes
    ----------
    probabilities : ndarray
        The probabilities, without labels.
    labels : pandas.Index, tuple or None
        The bits' names.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> bits = ga.BinaryProduct([0.5, 0.1, 1])
    >>> bits.sample(1000, rng=0).shape
    (1000, 3)
    >>> np.exp(bits.logpmf([[1, 0, 1], [1, 0, 0]]))
    array([0.45, 0.  ])
    """

    labels: Labels
    probabilities: Array

    def __init__(self, p: Rows) -> None:
        values, self.labels = as_vector(p, "p")
        if values.min() < 0 or values.max() > 1:
            bad = (values < 0) | (values > 1)
            refuse_entry(values, bad, "p", "is not a probability", self.labels)
        self.probabilities = frozen(values.copy())

    @classmethod
    def unchecked(cls, p: Array, labels: Labels) -> BinaryProduct:
        """Takes over an array that is known to be valid, and makes it read-only.

        :meta private:
        """
        product = cls.__new__(cls)
        product.probabilities, product.labels = frozen(p), labels
        return product

    def with_labels(self, labels: Labels) -> BinaryProduct:
        """The same bits in the same order, under these names.

        :meta private:
        """
        if labels is self.labels:
            return self
        return BinaryProduct.unchecked(self.probabilities, labels)

    def aligned(self, labels: Labels) -> BinaryProduct:
        """The same bits, in the order of these names.

        :meta private:
        """
        order = alignment(self.labels, labels, "distribution")
        return self if order is None else BinaryProduct.unchecked(self.probabilities[order], labels)

    @property
    def dimension(self) -> int:
        """The number of bits."""
        return len(self.probabilities)

    @property
    def p(self) -> Data:
        """The probability that each bit is 1: a Series if it was given as one."""
        return labelled(self.probabilities, self.labels)

    def sample(self, n: int, rng: Seed = None) -> Data:
        """Draw rows.

        Parameters
        ----------
        n : int
            How many.
        rng : int or numpy.random.Generator, optional
            The seed.

        Returns
        -------
        ndarray or DataFrame of bool, shape (n, d)
        """
        n = whole_number("n", n, 0)
        check_size(f"a sample of {n:,} rows", n * self.dimension / _BOOLS_IN_A_DOUBLE)
        return labelled_rows(_core.bits(random_key(rng), n, self.probabilities), self.labels)

    def logpmf(self, rows: Rows | Iterator[Rows]) -> Array:
        """The log probability of each row.

        Parameters
        ----------
        rows : array, frame, sparse matrix, PackedBits, or iterator of these
            Of zeros and ones. A sparse matrix is read as it is stored.

        Returns
        -------
        ndarray, shape (n,)
            Minus infinity for a row that cannot occur.
        """
        parts = list(map(self._logpmf, as_tables(rows, self.dimension, self.labels)))
        return parts[0] if len(parts) == 1 else np.concatenate([[], *parts])

    def _logpmf(self, table: Table) -> Array:
        p = self.probabilities
        never, always = p == 0, p == 1
        is_fixed = never | always
        free = np.where(is_fixed, 0.5, p)
        log_of_zero = np.log1p(-free)
        values = weigh_ones(table, np.log(free) - log_of_zero)
        values += log_of_zero[~is_fixed].sum()
        if is_fixed.any():
            # This is largest for rows that agree with every fixed bit, and for no others.
            agreement = weigh_ones(table, always.astype(float) - never)
            values[agreement < np.count_nonzero(always)] = -np.inf
        return values

    def __getstate__(self) -> tuple[int, Array, Labels]:
        return _PICKLE_FORMAT, self.probabilities, labels_to_pickle(self.labels)

    def __setstate__(self, state: tuple[int, Array, Labels]) -> None:
        _, probabilities, labels = state
        self.probabilities, self.labels = frozen(probabilities), labels_from_pickle(labels)

    def __repr__(self) -> str:
        p = np.array2string(self.probabilities, precision=4, threshold=6, separator=", ")
        return f"BinaryProduct(d={self.dimension}, p={p})"


def as_product(advice: Advice) -> BinaryProduct:
    """Also takes `Counts`, or an earlier result."""
    product = getattr(advice, "distribution", advice)
    if not isinstance(product, BinaryProduct):
        raise TypeError(f"expected a BinaryProduct(p), not {type(product).__name__}")
    return product
