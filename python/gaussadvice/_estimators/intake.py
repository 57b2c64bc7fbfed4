"""Reads rows once, in blocks that are fixed by their count, into what an estimate needs.

The first block is large enough to show repeats and heavy tails, and holds all of wide data. Later
ones are reduced to each fold's sums, so memory does not grow with the number of rows.
"""

import copy
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.types import Array, Labels
from gaussadvice._estimators.block import Block, Sums
from gaussadvice._estimators.folds import Dealer
from gaussadvice._estimators.outliers import wild_rows
from gaussadvice._estimators.replicates import merge_repeats
from gaussadvice._estimators.spool import Shelf
from gaussadvice._estimators.ties import Ties
from gaussadvice._inputs.labels import either
from gaussadvice._inputs.rows import LARGEST_VALUE, Table, chunk_rows
from gaussadvice._inputs.stored_labels import labels_from_pickle, labels_to_pickle

_FIRST_ROWS, _FIRST_ROWS_A_COLUMN = 4096, 10
_COPIES_OF_HELD_ROWS = 4
_NEGLIGIBLE_WEIGHT = 1e-100


@dataclass
class Intake:
    """The rows so far. It pickles, so that `partial_fit` can go on later."""

    __module__ = "gaussadvice.stored"

    dealer: Dealer
    robust: bool = False
    incomplete: Shelf = field(default_factory=list)
    """Each fold's rows with missing cells, which are read again at each step of the fit."""
    sums: dict[int, Sums] = field(default_factory=dict)
    """Each fold's other rows."""
    first: dict[int, Block] = field(default_factory=dict)
    """The first block, dealt out."""
    ties: Ties | None = None
    labels: Labels = None
    dimension: int = 0
    n_read: int = 0
    n_used: int = 0
    n_missing: int = 0
    n_empty: int = 0
    set_aside: list[int] = field(default_factory=list)
    _waiting: list[Block] = field(default_factory=list)
    _n_waiting: int = 0
    _capacity: int = 0
    _merging: bool = False
    _previous: Block | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"labels": labels_to_pickle(self.labels)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, labels=labels_from_pickle(state["labels"]))

    def add(self, table: Table, weights: Array | None, may_change: bool) -> None:
        """`weights` are for this table's rows. If it `may_change`, what is kept of it is copied."""
        self.labels, self.dimension = either(self.labels, table.labels), table.dimension
        self._capacity = self._capacity or max(_FIRST_ROWS, _FIRST_ROWS_A_COLUMN * table.dimension)
        begin = 0
        while begin < len(table):
            end = min(begin + self._capacity - self._n_waiting, len(table))
            if not self.first:
                held = self._n_waiting + end - begin
                entries = _COPIES_OF_HELD_ROWS * held * table.dimension
                check_size(
                    f"an estimate from {held:,} rows of {table.dimension:,} columns", entries
                )
            part = table.rows(begin, end)
            block = self._block_of(part, None if weights is None else weights[begin:end])
            self._n_waiting += len(block)
            is_kept = self._n_waiting < self._capacity or not self.first or self.robust
            self._waiting.append(copy.deepcopy(block) if may_change and is_kept else block)
            if self._n_waiting == self._capacity:
                self._empty_the_queue()
            begin = end

    def finished(self) -> "Intake":
        """A copy with the waiting rows dealt out. If they are all of the rows, none is summed."""
        done = replace(self)
        done.dealer, done.ties = copy.copy(self.dealer), copy.deepcopy(self.ties)
        done.sums, done.set_aside = dict(self.sums), list(self.set_aside)
        if isinstance(self.incomplete, list):
            done.incomplete = list(self.incomplete)
        if self._n_waiting:
            parts = done._deal(Block.joined(self._waiting))
            if self.first:
                done.reduce(parts)
        return done

    @property
    def is_held_whole(self) -> bool:
        """Of a finished intake: whether `first` has all the rows, and they are not yet reduced."""
        return not self.sums and not self.incomplete

    def reduce(self, parts: dict[int, Block]) -> None:
        check_square(self.dimension)
        for fold, part in parts.items():
            gaps = np.flatnonzero(np.isnan(part.rows).any(axis=1)) if part.incomplete else ()
            if len(gaps):
                self.incomplete.append((fold, part[np.asarray(gaps)]))
                part = part[np.delete(np.arange(len(part)), gaps)]
            if len(part):
                sums = Sums.of(part)
                self.sums[fold] = self.sums[fold] + sums if fold in self.sums else sums

    def _block_of(self, table: Table, weights: Array | None) -> Block:
        rows = table.dense()
        rows = rows if rows.dtype in (np.float32, np.float64) else rows.astype(float)
        if rows.itemsize == 8 and _is_huge(rows):
            table.refuse_values()
        numbers = np.arange(self.n_read, self.n_read + len(rows))
        self.n_read += len(rows)
        used = np.ones(len(rows), bool) if weights is None else weights > _NEGLIGIBLE_WEIGHT
        if table.incomplete:
            blanks = np.count_nonzero(np.isnan(rows), axis=1)
            self.n_empty += int(np.count_nonzero(blanks == table.dimension))
            used &= blanks < table.dimension
            self.n_missing += int(blanks[used].sum())
        weights = np.ones(len(rows)) if weights is None else weights
        block = Block(rows, numbers, weights, weights**2, table.incomplete)
        self.n_used += int(np.count_nonzero(used))
        return block if used.all() else block[used]

    def _empty_the_queue(self) -> None:
        block = Block.joined(self._waiting)
        if not self.first and self.dealer.groups is None:
            merged = merge_repeats(block, self._merging)
            if 2 * len(merged) <= len(block):  # Too few distinct rows yet to go on from.
                self._waiting, self._n_waiting, self._merging = [merged], len(merged), True
                return
        self.reduce(self._deal(block))
        self._waiting, self._n_waiting = [], 0
        self._capacity = max(min(2 * self._capacity, chunk_rows(self.dimension)), self._capacity)

    def _deal(self, block: Block) -> dict[int, Block]:
        if self.robust:
            block = self._without_wild_rows(block)
        if not self.first and self.dealer.groups is None:
            block = merge_repeats(block, self._merging)
        self.ties = self.ties or Ties(block.rows)
        self.ties.add(block.rows)
        parts = self.dealer.deal(block)
        self.first = self.first or parts
        return parts

    def _without_wild_rows(self, block: Block) -> Block:
        """A short last block is judged in the company of the one before."""
        company = [block]
        if self._previous is not None and len(block) < len(self._previous):
            company.append(self._previous)
        wild = wild_rows(Block.joined(company).rows)[: len(block)]
        self.set_aside += block.numbers[wild].tolist()
        self.n_used -= int(np.count_nonzero(wild))
        self._previous = block
        return block[~wild]


def _is_huge(rows: Array) -> bool:
    """Whether a value is so large that sums of squares could overflow. NaN is not."""
    extremes = (extreme.reduce(rows, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    return any(abs(value) >= LARGEST_VALUE for value in extremes)
