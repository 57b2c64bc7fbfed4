"""A sampler, an iterator or a table behind one request: some more rows."""

from collections.abc import Iterator
from typing import Any

from gaussadvice._base.types import Labels
from gaussadvice._inputs.rows import Table, as_table, as_tables, chunk_rows, is_empty, width_of_row


class RowSource:
    """Rows are numbered from `n`, laid out as `dimension` and `labels` say or as the first are."""

    def __init__(
        self, source: Any, dimension: int | None = None, labels: Labels = None, n: int = 0
    ) -> None:
        self.dimension, self.labels, self.n = dimension, labels, n
        self.chunk: Table | None = None
        """What the source gave last. Its rows from number `n` on have not been handed out."""
        self.is_sampler = callable(source) and not isinstance(source, Iterator)
        self.is_table = not self.is_sampler and not isinstance(source, Iterator)
        self.calls = self.first_call = 0
        """For a sampler: how many times it was called, and what it was first asked for."""
        self._source = source
        if isinstance(source, Iterator):
            self._chunks = as_tables(source, dimension, labels, n)
        elif hasattr(source, "sample") and not hasattr(source, "shape"):
            raise TypeError("a distribution is not a source: pass simulate(distribution)")
        elif self.is_table:
            self._chunks = iter(())
            self._hold(as_table(source, dimension, labels, n))

    def peek(self, most: int) -> Table | None:
        """From 1 to `most` rows, which stay next in line; None if the source has ended."""
        if self.chunk is None or self.n == self.chunk.first_row + len(self.chunk):
            chunk = self._call_sampler(most) if self.is_sampler else next(self._chunks, None)
            if chunk is None or not len(chunk):
                return None
            self._hold(chunk)
        assert self.chunk is not None
        skipped = self.n - self.chunk.first_row
        return self.chunk.rows(skipped, skipped + most)

    def take(self, most: int) -> Table | None:
        table = self.peek(most)
        self.n += 0 if table is None else len(table)
        return table

    def renumber(self, change: int) -> None:
        self.n += change
        if self.chunk is not None:
            self.chunk = Table(self.chunk.values, self.labels, self.chunk.first_row + change)

    def _hold(self, chunk: Table) -> None:
        self.chunk = Table(chunk.values, chunk.labels, self.n)
        self.dimension, self.labels = chunk.dimension, chunk.labels

    def _call_sampler(self, most: int) -> Table | None:
        wanted = min(most, chunk_rows(self.dimension or 1))
        rows = self._source(wanted)
        self.calls, self.first_call = self.calls + 1, self.first_call or wanted
        if is_empty(rows):
            return None
        return as_table(rows, self.dimension or width_of_row(rows), self.labels, self.n)
