"""For the testers and the published algorithms: the statistics of n more rows of any source."""

import math
from types import TracebackType
from typing import Generic, Protocol, Self, TypeVar

from gaussadvice._base.limits import check_samples
from gaussadvice._base.progress import ProgressBar, progress_bar
from gaussadvice._base.types import Labels, Source
from gaussadvice._inputs.labels import either
from gaussadvice._inputs.rows import Table
from gaussadvice._model.distances import Distribution
from gaussadvice._sampling.rows import RowSource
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
        self, source: Source, reader: Reader[S], dimension: int | None = None, labels: Labels = None
    ) -> None:
        self._reader = reader
        self._bar: ProgressBar | None = None
        self._pool: S | None = None
        self._source: Simulation | RowSource
        self.n = 0
        if isinstance(source, Simulation):
            self._source = source.aligned(dimension, labels)
            self.labels = either(labels, source.distribution.labels)
        else:
            self._source = RowSource(source, dimension, labels, patience=math.inf)
            self.labels = self._source.labels

    @classmethod
    def like(cls, advice: Distribution | None, source: Source, reader: Reader[S]) -> "Stream[S]":
        """A stream whose columns are those of the advice, or of the source if there is none."""
        if advice is None:
            return cls(source, reader)
        return cls(source, reader, advice.dimension, advice.labels)

    @property
    def dimension(self) -> int:
        """Where no advice gave it, this looks at a row, and keeps the row for later."""
        if isinstance(self._source, Simulation):
            return self._source.distribution.dimension
        return self._source.dimension or self._checked(self._source.peek(1), 1).dimension

    @property
    def pool(self) -> S:
        """The statistics of every row so far."""
        if self._pool is None:
            raise ValueError("the source gave no rows, and at least 1 is needed")
        return self._pool

    def expect(self, most: int, progress: bool = False) -> None:
        if isinstance(self._source, RowSource) and not self._source.is_table:
            check_samples(most)
        if progress:
            self._bar = progress_bar(most, " rows")

    def take(self, n: int) -> S:
        """The statistics of n >= 1 new rows, which also join the pool."""
        if isinstance(self._source, Simulation):
            return self._keep(self._reader.simulate(self._source, n))
        batch = self._read(self._source, n)
        while batch.n < n:
            batch += self._read(self._source, n - batch.n)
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

    def _read(self, source: RowSource, most: int) -> S:
        return self._keep(self._reader.read(self._checked(source.take(most), most)))

    def _checked(self, table: Table | None, wanted: int) -> Table:
        if table is None:
            if not self.n:
                raise ValueError("the source gave no rows, and at least 1 is needed")
            raise OutOfRowsError(self.n + wanted)
        self.labels = table.labels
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
