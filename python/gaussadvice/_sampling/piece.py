"""What a worker of a parallel source does: draw one piece of rows, and perhaps reduce it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from gaussadvice._base.types import Array, Labels, Rows
from gaussadvice._inputs.labels import alignment, either
from gaussadvice._inputs.rows import Table, as_table, width_of_row
from gaussadvice._model.batch_sums import BatchSums, width_of

Draw = Callable[[int, np.random.Generator], Rows]

PIECES_PER_DOUBLING = 256
"""So a piece never straddles a learner's batches, of which there are at most twice as many."""
SINGLE_ROWS = 2 * PIECES_PER_DOUBLING


@dataclass(frozen=True)
class Reduction:
    """How a worker can turn rows into the sums that a learner wants."""

    origin: Array
    products: bool
    labels: Labels
    check: Callable[[Table], None]
    is_wanted: bool

    @cached_property
    def fingerprint(self) -> int:
        """Sums can serve another learner only if this is the same."""
        return hash((self.origin.tobytes(), self.products, self.is_wanted))


@dataclass(frozen=True)
class Piece:
    """Consecutive rows from one random stream: as they were drawn, or as their sums."""

    first_row: int
    count: int
    rows: Table | None = None
    sums: Array | None = None

    def table(self, dimension: int | None, labels: Labels) -> Table:
        """The rows, laid out as the learner has them. A worker may not have known how that is."""
        assert self.rows is not None
        values, found = self.rows.values, self.rows.labels
        if (order := alignment(found, labels, "rows")) is not None:
            values = values[:, order]
        return as_table(values, dimension, either(labels, found), self.first_row)


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Draw:
    import cloudpickle

    draw: Draw = cloudpickle.loads(packed)
    return draw


def draw_piece(
    draw: Draw | bytes, key: tuple[int, ...], count: int, reduction: Reduction | None
) -> Piece:
    """Runs on a worker."""
    draw = _unpacked(draw) if isinstance(draw, bytes) else draw
    first_row, rng, tables = key[-1], np.random.default_rng(key), list[Table]()
    dimension, labels = (len(reduction.origin), reduction.labels) if reduction else (None, None)
    while (drawn := sum(map(len, tables))) < count:
        rows = draw(count - drawn, rng)
        if dimension is None and count - drawn == 1:
            dimension = width_of_row(rows)
        table = as_table(rows, dimension, labels, first_row + drawn).require(
            1, "a parallel sampler"
        )
        tables.append(table.rows(0, count - drawn).copy())
        dimension, labels = table.dimension, table.labels
    if len(tables) > 1:
        tables = [Table(np.concatenate([table.dense() for table in tables]), labels, first_row)]
    table = tables[0]
    if (
        reduction
        and reduction.is_wanted
        and first_row >= SINGLE_ROWS
        and _is_worth_reducing(table, reduction)
    ):
        sums = BatchSums.empty(reduction.origin, 1, reduction.products)
        sums.size = count
        sums.add(table)
        return Piece(first_row, count, sums=sums.sums[0])
    return Piece(first_row, count, rows=table)


def _is_worth_reducing(table: Table, reduction: Reduction) -> bool:
    """Rows with a bad value go back whole, so that the good ones among them can be kept."""
    if len(table) * table.dimension <= width_of(table.dimension, reduction.products):
        return False
    try:
        reduction.check(table)
    except ValueError:
        return False
    return True
