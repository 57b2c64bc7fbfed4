"""An attempt whose looks are fixed in advance, each with its own part of the share."""

import math
from collections.abc import Callable
from typing import Generic

from gaussadvice._learners.family import Look
from gaussadvice._sampling.stream import S

# (multiple of the expected cost, part of the share). A look with no share can only give up.
_LOOKS = (
    (0.3, 0.0),
    (0.72, 0.27),
    (1.0, 0.27),
    (1.33, 0.2),
    (1.75, 0.12),
    (2.4, 0.07),
    (3.4, 0.04),
    (5.0, 0.02),
    (8.0, 0.01),
)
TYPICAL_PART = 0.27


class ScheduledAttempt(Generic[S]):
    def __init__(
        self, judge: Callable[[S, float], Look], cost: float, share: float, least: int
    ) -> None:
        """`judge(fresh, share)` accepts a bad candidate with probability at most `share`."""
        self._judge = judge
        self._looks = [
            (least + i + math.ceil(multiple * max(cost - least, 1)), part * share)
            for i, (multiple, part) in enumerate(_LOOKS)
        ]

    def next_size(self) -> int | None:
        return self._looks[0][0] if self._looks else None

    def look(self, fresh: S) -> Look:
        return self._judge(fresh, self._looks.pop(0)[1])
