"""The distribution of independent bits."""

from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Array, Data, Labels, Seed
from gaussadvice._inputs.arrays import as_vector, frozen, refuse_entry
from gaussadvice._inputs.bits import require_bits
from gaussadvice._inputs.labels import alignment, labelled, labelled_rows
from gaussadvice._inputs.rows import as_table


class BinaryProduct:
    """Independent bits, the i-th of which is 1 with probability p[i]. Immutable."""

    labels: Labels
    probabilities: Array

    def __init__(self, p: Data) -> None:
        values, self.labels = as_vector(p, "p")
        if values.min() < 0 or values.max() > 1:
            bad = (values < 0) | (values > 1)
            refuse_entry(values, bad, "p", "is not a probability", self.labels)
        self.probabilities = frozen(values.copy())

    @classmethod
    def unchecked(cls, p: Array, labels: Labels) -> "BinaryProduct":
        product = cls.__new__(cls)
        product.probabilities, product.labels = frozen(p), labels
        return product

    def with_labels(self, labels: Labels) -> "BinaryProduct":
        return (
            self if labels is self.labels else BinaryProduct.unchecked(self.probabilities, labels)
        )

    def aligned(self, labels: Labels) -> "BinaryProduct":
        order = alignment(self.labels, labels, "distribution")
        return self if order is None else BinaryProduct.unchecked(self.probabilities[order], labels)

    @property
    def dimension(self) -> int:
        return len(self.probabilities)

    @property
    def p(self) -> Any:
        return labelled(self.probabilities, self.labels)

    def sample(self, n: int, rng: Seed = None) -> Any:
        """Draws n rows of bools."""
        n = whole_number("n", n, 0)
        check_size(f"a sample of {n:,} rows", n * self.dimension / 8)
        return labelled_rows(_core.bits(random_key(rng), n, self.probabilities), self.labels)

    def logpmf(self, rows: Data) -> Array:
        """The log probability of each row."""
        p, free = self.probabilities, (self.probabilities > 0) & (self.probabilities < 1)
        inner = np.where(free, p, 0.5)
        log_odds, base = np.log(inner) - np.log1p(-inner), np.log1p(-p[free]).sum()
        pieces = [np.empty(0)]
        for chunk in as_table(rows, self.dimension, self.labels).chunks():
            bits = np.ascontiguousarray(require_bits(chunk))
            possible = (bits[:, ~free] == p[~free]).all(axis=1)
            pieces.append(
                np.where(possible, _core.weigh_ones(bits.view("u1"), log_odds) + base, -np.inf)
            )
        return np.concatenate(pieces)

    def __getstate__(self) -> tuple[Any, ...]:
        return 1, self.probabilities, self.labels  # 1 is the format.

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.probabilities, self.labels = frozen(state[1]), state[2]

    def __repr__(self) -> str:
        p = np.array2string(self.probabilities, precision=4, threshold=6, separator=", ")
        return f"BinaryProduct(d={self.dimension}, p={p})"

    # Former names, until their users have switched.
    _of, _with_labels, _aligned = unchecked, with_labels, aligned

    @property
    def _p(self) -> Array:
        return self.probabilities


def as_product(advice: Any) -> BinaryProduct:
    advice = getattr(advice, "distribution", advice)
    if not isinstance(advice, BinaryProduct):
        raise TypeError(f"expected a BinaryProduct(p), not {type(advice).__name__}")
    return advice
