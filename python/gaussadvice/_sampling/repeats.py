"""Recognises a source that starts again from its first row, as one with a fixed seed does."""

import zlib
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gaussadvice._inputs.rows import Table

OPENING_ROWS = 32
_SIGNED_COLUMNS, _WATCHED_COLUMNS = 4096, 64
_CALL_ROWS, _DISTINCT_ROWS = 8, 6
_FEWEST_CHANGES = 4

RESTARTING = (
    "each call of the sampler gives the same rows again, so they are repeated, not new; "
    "make its random generator once, outside it"
)


def signatures(table: Table, most: int) -> tuple[int, ...]:
    """A checksum of each of the first rows."""
    found: list[int] = []
    for chunk in table.rows(0, most).chunks():
        found += map(zlib.crc32, np.ascontiguousarray(chunk.dense()[:, :_SIGNED_COLUMNS], float))
    return tuple(found)


def is_telling(opening: Sequence[int]) -> bool:
    """Whether new rows could hardly match these by chance, as rare bits can."""
    changes = sum(a != b for a, b in pairwise(opening))
    return changes >= min(_FEWEST_CHANGES, len(opening) - 1)


class CallWatch:
    """Compares the start of each call of a sampler with that of the one before."""

    def __init__(self) -> None:
        self._last = b""

    def repeats(self, table: Table) -> bool:
        if len(table) < _CALL_ROWS:
            return False
        start = table.rows(0, _CALL_ROWS).dense()[:, :_WATCHED_COLUMNS]
        last, self._last = self._last, start.tobytes()
        return last == self._last and len(np.unique(start, axis=0)) >= _DISTINCT_ROWS
