"""Recognises a source that starts again from its first row, as one with a fixed seed does."""

import zlib
from dataclasses import dataclass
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


@dataclass(slots=True)
class Provenance:
    """What one source has given to a campaign."""

    opening: tuple[int, ...] = ()
    """The signatures of its first rows."""
    rows: int = 0
    first_call: int = 0
    calls: int = 0
    """For a sampler: what it was first asked for, and how many times it was called."""

    def note(self, table: Table) -> None:
        if len(self.opening) < OPENING_ROWS:
            self.opening += signatures(table, OPENING_ROWS - len(self.opening))
        self.rows += len(table)

    def opens_with(self, seen: tuple[int, ...]) -> bool:
        shared = min(len(seen), len(self.opening))
        return shared > 0 and seen[:shared] == self.opening[:shared]

    @property
    def is_telling(self) -> bool:
        """Whether new rows could hardly match its first by chance, as rare bits can."""
        changes = sum(a != b for a, b in pairwise(self.opening))
        return changes >= min(_FEWEST_CHANGES, len(self.opening) - 1)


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
