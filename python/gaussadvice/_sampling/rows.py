"""A sampler, an iterator or a table behind one request: some more rows."""

from collections.abc import Iterator

from gaussadvice._base.types import Data, Labels
from gaussadvice._inputs.layout import is_empty, laid_out
from gaussadvice._inputs.pieces import Pieces
from gaussadvice._inputs.rows import as_table, stream_of
from gaussadvice._inputs.table import Table, chunk_rows


class RowSource:
    """Rows are numbered from `n`, laid out as `dimension` and `labels` say or as the first are.

    An iterator's small pieces are gathered for up to `patience` seconds, and never beyond the
    rows that were asked for. So fast rows come in blocks, and slow ones as soon as they are made.
    """

    def __init__(
        self,
        source: Data,
        dimension: int | None = None,
        labels: Labels = None,
        n: int = 0,
        patience: float = 0,
    ) -> None:
        self.dimension, self.labels, self.n = dimension, labels, n
        self.chunk: Table | None = None
        """What the source gave last. Its rows from number `n` on have not been handed out."""
        self.is_sampler = callable(source) and not isinstance(source, Iterator)
        self.is_table = not self.is_sampler and not isinstance(source, Iterator)
        self.calls = self.first_call = 0
        """For a sampler: how many times it was called, and what it was first asked for."""
        self._source, self._patience = source, patience
        stream = stream_of(source)
        self._pieces = Pieces(iter(()) if stream is None else stream, dimension, labels, n)
        if stream is not None:
            return
        if _is_distribution(source):
            raise TypeError("a distribution is not a source: pass simulate(distribution)")
        if self.is_table:
            self._hold(as_table(source, dimension, labels, n))

    def peek(self, most: int) -> Table | None:
        """From 1 to `most` rows, which stay next in line; None if the source has ended."""
        if self.chunk is None or self.n == self.chunk.first_row + len(self.chunk):
            if self.is_sampler:
                chunk = self._call_sampler(most)
            else:
                chunk = self._pieces.next(most, self._patience)
            if chunk is None or not len(chunk):
                return None
            self._hold(chunk)
        assert self.chunk is not None
        skipped = self.n - self.chunk.first_row
        return self.chunk.rows(skipped, skipped + most)

    def take(self, most: int) -> Table | None:
        """`peek`, after which the rows are handed out."""
        table = self.peek(most)
        self.n += 0 if table is None else len(table)
        return table

    def renumber(self, change: int) -> None:
        """Adds to the number of every row from here on."""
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
        if isinstance(rows, Iterator):
            return as_table(rows, self.dimension, self.labels, self.n)
        return laid_out(rows, self.dimension, self.labels, self.n, is_piece=True)


def _is_distribution(source: Data) -> bool:
    return any(hasattr(type(source), density) for density in ("logpdf", "logpmf"))
