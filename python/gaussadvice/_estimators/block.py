"""Weighted rows, and their sums."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._inputs.covariance import inverse_or_zero
from gaussadvice._inputs.rows import Table
from gaussadvice._model.moments import Moments


@dataclass(frozen=True, slots=True)
class Block:
    """Rows, in which NaN marks a missing cell."""

    __module__ = "gaussadvice.stored"

    rows: Array
    numbers: Array
    """Each row's position in the user's data."""
    weights: Array
    squares: Array
    """Each row's part of `Sums.squares`: its squared weight, or more if other rows repeat it."""
    incomplete: bool
    """False if no cell is missing; true if one may be."""

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Array) -> "Block":
        rows, numbers = self.rows[which], self.numbers[which]
        return Block(rows, numbers, self.weights[which], self.squares[which], self.incomplete)

    @classmethod
    def joined(cls, blocks: Sequence["Block"]) -> "Block":
        if len(blocks) == 1:
            return blocks[0]
        return cls(
            np.concatenate([block.rows for block in blocks]),
            np.concatenate([block.numbers for block in blocks]),
            np.concatenate([block.weights for block in blocks]),
            np.concatenate([block.squares for block in blocks]),
            any(block.incomplete for block in blocks),
        )

    @property
    def effective_count(self) -> float:
        return float(self.weights.sum() ** 2 / self.squares.sum())

    def standardised(self) -> tuple[Array, Array, Array]:
        """A copy with 0 in missing cells and constant columns; the means; the deviations."""
        shares = self.weights / self.weights.sum()
        scores, seen = self.rows.astype(float), np.ones(self.rows.shape[1])
        if self.incomplete:
            missing = np.isnan(scores)
            seen = shares @ ~missing
            origin = scores[missing.argmin(axis=0), np.arange(len(seen))]
        else:
            origin = scores[0].copy()
        scores -= origin  # So that a constant column comes to exactly zero.
        if self.incomplete:
            scores[missing] = 0
        shift = shares @ scores * inverse_or_zero(seen)
        scores -= shift
        if self.incomplete:
            scores[missing] = 0
        deviations = np.sqrt(
            np.einsum("i,ij,ij->j", shares, scores, scores) * inverse_or_zero(seen)
        )
        scores *= inverse_or_zero(deviations)
        return scores, origin + shift, deviations


@dataclass(frozen=True, slots=True)
class Sums:
    """The weighted mean of some rows, and their weighted squares about it."""

    __module__ = "gaussadvice.stored"

    weight: float
    squares: float
    """The rows count as weight² / squares independent ones (Kish)."""
    mean: Array
    scatter: Array

    @classmethod
    def of(cls, block: Block) -> "Sums":
        """The rows must be complete."""
        weight, squares = float(block.weights.sum()), float(block.squares.sum())
        if (block.weights == 1).all():
            moments = Moments.from_table(Table(block.rows))
            return cls(weight, squares, moments.location, moments.full_scatter)
        offsets = np.subtract(block.rows, block.rows[0], dtype=float)
        shift = block.weights @ offsets / weight
        offsets -= shift
        offsets *= np.sqrt(block.weights)[:, None]
        return cls(weight, squares, block.rows[0] + shift, offsets.T @ offsets)

    @classmethod
    def from_moments(cls, moments: Moments) -> "Sums":
        return cls(moments.n, moments.n, moments.location, moments.full_scatter)

    @property
    def count(self) -> float:
        return self.weight**2 / self.squares

    @property
    def degrees(self) -> float:
        return degrees_of(self.count)

    @property
    def divisor(self) -> float:
        """That of the scatter, for an unbiased covariance."""
        return self.weight * self.degrees / (self.degrees + 1)

    def __add__(self, other: "Sums") -> "Sums":
        return total([self, other])


def degrees_of(count: float) -> float:
    """At least 1, and whole if the count is but for rounding."""
    return max(round(count - 1, 9), 1.0)


def total(sums: Sequence[Sums]) -> Sums:
    weights = np.array([part.weight for part in sums])
    # Means are taken from the first, so that a constant column comes to exactly zero.
    offsets = np.array([part.mean for part in sums]) - sums[0].mean
    shift = weights @ offsets / weights.sum()
    between = (offsets - shift) * np.sqrt(weights)[:, None]
    scatter = between.T @ between
    for part in sums:
        scatter += part.scatter
    squares = sum(part.squares for part in sums)
    return Sums(float(weights.sum()), squares, sums[0].mean + shift, scatter)
