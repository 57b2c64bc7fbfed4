"""Reads an iterator of rows or chunks, and gathers small pieces into blocks.

Each call on the core has a cost of its own, which for a covariance is that of hundreds of rows.
"""

import math
from collections.abc import Iterator
from time import monotonic

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Data, Labels
from gaussadvice._inputs.layout import is_empty, laid_out
from gaussadvice._inputs.table import Table, chunk_rows

_BLOCK_ENTRIES = 1 << 17
"""A block this large repays its call, and is still in the cache when it is read."""


class Pieces:
    """Gives tables that are all laid out like the first, and are numbered from `first_row`.

    With `for_products` the blocks are tall enough to repay a d by d sum.
    """

    def __init__(
        self,
        pieces: Iterator[Data],
        dimension: int | None,
        labels: Labels,
        first_row: int,
        *,
        missing: bool = False,
        for_products: bool = False,
    ) -> None:
        self._pieces, self._missing, self._for_products = pieces, missing, for_products
        self._dimension, self._labels, self._next_row = dimension, labels, first_row
        self._held: Table | BaseException | None = None
        """What ended the last block, and comes next: a piece that did not fit, or an error."""

    def next(self, most: float = math.inf, patience: float = math.inf) -> Table | None:
        """One piece, or several as a block; None at the end.

        No further piece is drawn once there are `most` rows, or after `patience` seconds. If the
        iterator fails, the rows before that come first, and its error at the following call.
        """
        deadline = monotonic() + patience
        first = self._next_piece()
        if first is None:
            return None
        capacity = self._block_rows(first.dimension)
        if len(first) >= most or monotonic() >= deadline or not _is_small(first, capacity):
            return first
        room = int(min(most, capacity))
        # The last piece may overshoot.
        block = np.empty((room + capacity // 2, first.dimension), first.values.dtype)
        block[: len(first)] = first.values
        count = self._fill(block, first, room, deadline)
        return Table(block[:count], self._labels, first.first_row)

    def _fill(self, block: Array, first: Table, room: int, deadline: float) -> int:
        """Copies each piece as it comes, since the iterator may reuse its buffer."""
        count, capacity = len(first), self._block_rows(first.dimension)
        try:
            while count < room and (seconds := deadline - monotonic()) > 0:
                count, others, self._held = _core.gather_rows(
                    self._pieces, block, count, room, seconds
                )
                if not others:
                    break
                if is_empty(others[0]):
                    continue
                table = self._laid_out(others[0], first.first_row + count)
                if not _is_small(table, capacity) or table.values.dtype != block.dtype:
                    self._held = table
                    break
                block[count : count + len(table)] = table.values
                count += len(table)
        except BaseException as error:  # The rows in hand may have been paid for.
            self._held = error
        self._next_row = first.first_row + count
        return count

    def _next_piece(self) -> Table | None:
        table, self._held = self._held, None
        if isinstance(table, BaseException):
            raise table
        while table is None or not len(table):
            try:
                piece = next(self._pieces)
            except StopIteration:
                return None
            table = None if is_empty(piece) else self._laid_out(piece, self._next_row)
        self._next_row += len(table)
        return table

    def _laid_out(self, piece: Data, first_row: int) -> Table:
        table = laid_out(
            piece, self._dimension, self._labels, first_row, missing=self._missing, is_piece=True
        )
        self._dimension, self._labels = table.dimension, table.labels
        return table

    def _block_rows(self, dimension: int) -> int:
        if self._for_products:
            return max(chunk_rows(dimension), dimension)
        return _BLOCK_ENTRIES // dimension


def _is_small(table: Table, capacity: int) -> bool:
    return type(table.values) is np.ndarray and len(table) <= capacity // 2
