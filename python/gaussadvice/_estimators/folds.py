"""Which rows are held out together."""

from dataclasses import dataclass, replace

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Block
from gaussadvice._estimators.replicates import likeness_within, near_twins

FOLDS = 5


@dataclass
class Dealer:
    """Deals blocks of rows into folds. The first block shows how much rows repeat one another."""

    __module__ = "gaussadvice.stored"

    ordered: bool
    """Whether a fold takes a run of each block. If not, it takes every fifth row."""
    groups: Array | None = None
    """The user's, for all the rows, numbered in order of appearance."""
    group_weights: Array | None = None
    mirrored: bool = False
    """Whether the mean is zero. Each row then shares its weight with its negative."""
    likeness: float | None = None
    """The correlation between the rows of a group."""
    overlap: float = 1.0
    """How many rows count as one, where twins were found."""

    def deal(self, block: Block) -> dict[int, Block]:
        parts = self._parts_of(block)
        return {k: _with_negatives(part) for k, part in parts.items()} if self.mirrored else parts

    def _parts_of(self, block: Block) -> dict[int, Block]:
        if self.groups is not None:
            assert self.group_weights is not None
            return self._by_group(block, self.groups[block.numbers], self.group_weights)
        if self.likeness is None and (twins := near_twins(block)) is not None:
            parts = self._by_group(block, twins, np.bincount(twins, block.weights))
            self.overlap = sum(part.squares.sum() for part in parts.values()) / block.squares.sum()
            return parts
        self.likeness = self.likeness or 0.0
        if self.overlap > 1:
            block = replace(block, squares=block.squares * self.overlap)
        count = min(FOLDS, len(block))
        if not self.ordered:  # For exchangeable rows this is as good as shuffling, with no seed.
            return {k: block[k::count] for k in range(count)}
        edges = np.searchsorted(_runs(block.weights), np.arange(count + 1))
        return {k: block[edges[k] : edges[k + 1]] for k in range(count) if edges[k] < edges[k + 1]}

    def _by_group(self, block: Block, groups: Array, group_weights: Array) -> dict[int, Block]:
        if self.likeness is None:
            self.likeness = likeness_within(block, groups)
        # The products of two rows that have correlation r have correlation r squared.
        shared = self.likeness**2
        squares = (1 - shared) * block.squares + shared * block.weights * group_weights[groups]
        block = replace(block, squares=squares)
        in_turn = (np.cumsum(group_weights > 0) - 1) % FOLDS
        folds = (_runs(group_weights) if self.ordered else in_turn)[groups]
        return {k: block[folds == k] for k in np.unique(folds).tolist()}


def _with_negatives(block: Block) -> Block:
    half = replace(block, weights=block.weights / 2, squares=block.squares / 2)
    return Block.joined([half, replace(half, rows=-half.rows)])


def _runs(weights: Array) -> Array:
    """The fold of each item, for runs of about equal weight."""
    middles = (np.cumsum(weights) - weights / 2) / weights.sum()
    count = min(FOLDS, len(weights))
    return np.minimum(middles * count, count - 1).astype(int)
