"""Somewhere to keep a stream's incomplete rows without holding them in memory."""

import pickle
from collections.abc import Iterator
from typing import IO, TypeAlias

from gaussadvice._estimators.block import Block


class Spool:
    """Like a list that is filled and then read many times, but in a temporary file of our own."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._count = file, 0

    def __len__(self) -> int:
        return self._count

    def append(self, part: tuple[int, Block]) -> None:
        pickle.dump(part, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def __iter__(self) -> Iterator[tuple[int, Block]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))


Shelf: TypeAlias = Spool | list[tuple[int, Block]]
"""Parts of blocks, each with its fold."""
