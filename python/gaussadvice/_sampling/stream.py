"""Every kind of source behind one request: the statistics of n more rows."""

from collections.abc import Iterator
from types import TracebackType
from typing import Any, Generic, Protocol, Self, TypeVar

from gaussadvice._base.limits import check_samples
from gaussadvice._base.progress import progress_bar
from gaussadvice._base.types import Labels
from gaussadvice._inputs.labels import alignment, either
from gaussadvice._inputs.rows import Table, as_table, as_tables, chunk_rows, width_of_row
from gaussadvice._model.distances import Distribution
from gaussadvice._sampling.simulate import Simulation


class Summary(Protocol):
    n: int

    def __add__(self, other: Self, /) -> Self: ...


S = TypeVar("S", bound=Summary)
S_co = TypeVar("S_co", bound=Summary, covariant=True)


class Reader(Protocol[S_co]):
    """Turns samples into a family's statistics, and watches whether they fit its model."""

    def read(self, table: Table) -> S_co: ...

    def simulate(self, simulation: Simulation, n: int) -> S_co: ...


class OutOfRowsError(Exception):
    """A finite source has ended; the rows that it did have are in the stream's pool."""

    def __init__(self, wanted: int) -> None:
        self.wanted = wanted


class Stream(Generic[S]):
    """Used as a context, it attaches the pool to any exception as `samples`: they were paid for."""

    def __init__(
        self, source: Any, reader: Reader[S], dimension: int | None = None, labels: Labels = None
    ) -> None:
        self._source, self._reader, self._bar = source, reader, None
        self._dimension, self.labels = dimension, labels
        self._pool: S | None = None
        self._pending: Table | None = None
        self._chunks: Iterator[Table] | None = None
        self.n = 0
        if isinstance(source, Simulation):
            self._adopt(source)
        elif isinstance(source, Iterator):
            self._chunks = as_tables(source, dimension, labels)
        elif hasattr(source, "sample") and not hasattr(source, "shape"):
            raise TypeError("a distribution is not a source: pass simulate(distribution)")
        elif not callable(source):
            self._pending, self._chunks = as_table(source, dimension, labels), iter(())
            self._dimension, self.labels = self._pending.dimension, self._pending.labels
        self._is_unbounded = not isinstance(source, Simulation) and self._pending is None

    @classmethod
    def like(cls, advice: Distribution | None, source: Any, reader: Reader[S]) -> "Stream[S]":
        """A stream whose columns are those of the advice, or of the source if there is none."""
        if advice is None:
            return cls(source, reader)
        return cls(source, reader, advice.dimension, advice.labels)

    def _adopt(self, source: Simulation) -> None:
        truth = source.distribution
        if alignment(truth.labels, self.labels, "source") is not None:
            self._source = source._aligned(self.labels)
        if self._dimension not in (None, truth.dimension):
            raise ValueError(f"the source has {truth.dimension} columns, not {self._dimension}")
        self._dimension, self.labels = truth.dimension, either(self.labels, truth.labels)

    @property
    def dimension(self) -> int:
        """Where no advice gave it, this looks at a row, and keeps the row for later."""
        if self._dimension is None:
            self._pending = self._next_rows(1)
            self._dimension = self._pending.dimension
        return self._dimension

    @property
    def pool(self) -> S:
        """The statistics of every row so far."""
        if self._pool is None:
            raise ValueError("the source gave no rows, and at least 1 is needed")
        return self._pool

    def expect(self, most: int, progress: bool = False) -> None:
        if self._is_unbounded:
            check_samples(most)
        if progress:
            self._bar = progress_bar(most, " rows")

    def take(self, n: int) -> S:
        """The statistics of n >= 1 new rows, which also join the pool."""
        if isinstance(self._source, Simulation):
            return self._keep(self._reader.simulate(self._source, n))
        batch = self._keep(self._reader.read(self._next_rows(n)))
        while batch.n < n:
            batch += self._keep(self._reader.read(self._next_rows(n - batch.n)))
        return batch

    def fill(self, total: int) -> S:
        """The pool, once it holds at least `total` rows."""
        if total > self.n:
            self.take(total - self.n)
        return self.pool

    def shortfall(self, missing: int) -> str:
        return f"the source ran out after {self.n:,} rows; at most {missing:,} more are needed"

    def _keep(self, batch: S) -> S:
        self._pool = batch if self._pool is None else self._pool + batch
        self.n += batch.n
        if self._bar is not None:
            self._bar.update(batch.n)
        return batch

    def _next_rows(self, most: int) -> Table:
        """From 1 to `most` rows."""
        table = self._pending
        if table is None or not len(table):
            table = self._call_sampler(most) if self._chunks is None else next(self._chunks, None)
        if table is None:
            if not self.n:
                raise ValueError("the source gave no rows, and at least 1 is needed")
            raise OutOfRowsError(self.n + most)
        self.labels = table.labels
        self._pending = table.rows(most, len(table)) if most < len(table) else None
        return table.rows(0, most)

    def _call_sampler(self, most: int) -> Table:
        n = min(most, chunk_rows(self._dimension or 1))
        if self._bar is not None:  # Small steps let the bar move on a slow sampler.
            n = min(n, max(1, self._bar.total // 500))
        rows = self._source(n)
        self._dimension = self._dimension or width_of_row(rows)
        table = as_table(rows, self._dimension, self.labels, self.n)
        if len(table) != n:
            raise ValueError(
                f"the sampler was asked for shape ({n}, {table.dimension}), but returned shape "
                f"{getattr(rows, 'shape', table.values.shape)}"
            )
        return table

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._bar is not None:
            self._bar.close()
        if error is not None and self.n:
            vars(error)["samples"] = self._pool
            error.add_note(f"The statistics of the {self.n:,} rows drawn are in its `samples`.")
