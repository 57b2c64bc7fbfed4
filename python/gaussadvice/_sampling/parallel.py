"""A costly sampler on an executor. Rows are keyed by their number, so workers change no bit."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, TypeAlias

import numpy as np

from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Data, Seed
from gaussadvice._inputs.labels import labelled_rows
from gaussadvice._inputs.rows import Table, chunk_rows
from gaussadvice._model.batch_sums import width_of
from gaussadvice._sampling.piece import (
    PIECES_PER_DOUBLING,
    SINGLE_ROWS,
    Draw,
    Piece,
    Reduction,
    draw_piece,
)

if TYPE_CHECKING:
    from concurrent.futures import Future


class Executor(Protocol):
    """A `concurrent.futures.Executor` or a Dask `Client`."""

    @property
    def submit(self) -> Callable[..., Future[Piece]]: ...


Task: TypeAlias = tuple[Draw | bytes, tuple[int, ...], int, Reduction | None]
"""The arguments of `draw_piece`."""
Name: TypeAlias = tuple[tuple[int, ...], int, int | None]
"""Pieces with the same key, count and reduction are the same."""

_LOOKAHEAD = 1.04
"""Workers may run this far ahead of the rows told, so that they do not idle at each decision."""
_VALUES_IN_FLIGHT, _FEWEST_IN_FLIGHT = 1 << 27, 64


class Parallel:
    """A source. Each run of a learner, and each call, gets rows that no other has had."""

    def __init__(self, draw: Draw, executor: Executor | None, seed: Seed) -> None:
        self._draw, self._stem, self._runs = draw, random_key(seed)[:2], 0
        self._finished: dict[Name, Future[Piece]] = {}
        self._executor = executor

    @contextmanager
    def run(self, first_row: int, last_row: int | None, attempt: int = 0) -> Iterator[Pieces]:
        """A run that fails keeps its number and its finished work, so that it can be resumed."""
        stem = (*self._stem, self._runs, attempt)
        pieces = Pieces(self._draw, self._executor, stem, first_row, last_row, self._finished)
        try:
            yield pieces
        finally:
            self._finished = pieces.cancel()
        self._runs, self._finished = self._runs + 1, {}

    def __call__(self, n: int) -> Data:
        tables: list[Table] = []
        with self.run(0, whole_number("n", n)) as pieces:
            while sum(map(len, tables)) < n:
                like = (tables[0].dimension, tables[0].labels) if tables else (None, None)
                tables += [piece.table(*like) for piece in pieces.next_ready(n, None, wait=False)]
        return labelled_rows(np.concatenate([table.dense() for table in tables]), tables[0].labels)


class Pieces:
    """One run's pieces, in order."""

    def __init__(
        self,
        draw: Draw,
        executor: Executor | None,
        stem: tuple[int, ...],
        first_row: int,
        last_row: int | None,
        finished: dict[Name, Future[Piece]],
    ) -> None:
        self._finished = finished
        self._draw: Draw | bytes = draw
        self._executor, self._stem, self._last_row = executor, stem, last_row
        self._handed_out = self._submitted = first_row
        self._in_flight: deque[tuple[Name, Future[Piece]]] = deque()
        # Dask would take two equal calls for one. Its own futures are used, not those of
        # `get_executor`, which fail if a worker dies just as its result is collected.
        self._options = {"pure": False} if hasattr(executor, "get_executor") else {}
        if executor is not None and type(executor).__name__ != "ThreadPoolExecutor":
            import cloudpickle  # Unlike pickle, it takes lambdas and functions from a notebook.

            self._draw = cloudpickle.dumps(draw)

    def next_ready(
        self, wanted: int, reduction: Reduction | None, wait: bool = True
    ) -> Iterator[Piece]:
        """The next piece, and those after it that are ready too. Rows up to `wanted` are needed.

        With `wait`, pieces that could be reduced are put off until there is a `reduction`.
        """
        if self._executor is None:
            piece = draw_piece(*self._next_task(reduction))
            self._handed_out += piece.count
            yield piece
            return
        end = max(wanted, _LOOKAHEAD * self._handed_out)
        if wait and reduction is None:
            end = min(end, max(SINGLE_ROWS, self._handed_out + 1))
        end = min(end, self._last_row or end)
        width = width_of(len(reduction.origin), reduction.products) if reduction else 1
        room = max(_VALUES_IN_FLIGHT // width, _FEWEST_IN_FLIGHT)
        while self._submitted < end and len(self._in_flight) < room:
            task = self._next_task(reduction)
            _, key, count, _ = task
            name = key, count, None if reduction is None else reduction.fingerprint
            future = self._finished.pop(name, None)
            if future is None:
                future = self._executor.submit(draw_piece, *task, **self._options)
            self._in_flight.append((name, future))
        while True:
            piece = self._in_flight[0][1].result()
            self._in_flight.popleft()
            self._handed_out += piece.count
            yield piece
            if not (self._in_flight and self._in_flight[0][1].done()):
                return

    def _next_task(self, reduction: Reduction | None) -> Task:
        first = self._submitted
        size = max(_power_of_two_below(first) // PIECES_PER_DOUBLING, 1)
        if reduction is not None:
            size = min(size, _power_of_two_below(chunk_rows(len(reduction.origin))))
        self._submitted = (first // size + 1) * size
        self._submitted = min(self._submitted, self._last_row or self._submitted)
        return self._draw, (*self._stem, first), self._submitted - first, reduction

    def cancel(self) -> dict[Name, Future[Piece]]:
        """Returns the work that had begun, unless it has failed already."""
        for _, future in self._in_flight:
            if not future.done():
                future.cancel()
        begun = [(name, future) for name, future in self._in_flight if not future.cancelled()]
        return {name: f for name, f in begun if not (f.done() and f.exception())}


def _power_of_two_below(n: int) -> int:
    return 1 << max(n.bit_length() - 1, 0)


def parallel(draw: Draw, executor: Executor | None = None, seed: Seed = None) -> Parallel:
    """Make a source that runs a costly sampler on an executor's workers.

    The rows depend only on the seed: not on the number of workers, nor on a worker that dies and is
    replaced, nor on a resume from a checkpoint with the same budget.

    Parameters
    ----------
    draw : callable
        `draw(n, rng)` returns n rows, using only the NumPy generator `rng` for its randomness.
        Each call must be independent of the others, and n is often small.
    executor : concurrent.futures.Executor or dask.distributed.Client, optional
        Where to run it. None means in the calling thread.
    seed : int, optional
        None gives new rows each time.

    Returns
    -------
    source
        For any of the learners.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> import gaussadvice as ga
    >>> with ThreadPoolExecutor(4) as pool:
    ...     source = ga.parallel(lambda n, rng: rng.exponential(size=(n, 3)), pool, seed=0)
    ...     ga.learn_mean(source, epsilon=0.1).certified
    True
    """
    if not callable(draw):
        raise TypeError(f"draw must be a function of (n, rng), not {draw!r}")
    if executor is not None and not hasattr(executor, "submit"):
        raise TypeError(f"executor must be an Executor or a Dask Client, not {executor!r}")
    return Parallel(draw, executor, seed)
