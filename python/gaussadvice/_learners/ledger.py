"""The one place where delta is spent."""

import math
from dataclasses import dataclass

_ROUNDING = 1e-12


@dataclass(frozen=True, slots=True)
class Ledger:
    """Each way of being wrong has an entry: its purpose, and the most that its chance can be."""

    delta: float
    entries: tuple[tuple[str, float], ...] = ()

    @property
    def unspent(self) -> float:
        return max(self.delta - math.fsum(share for _, share in self.entries), 0.0)

    def spend(self, purpose: str, share: float) -> "Ledger":
        if not 0 <= share <= self.unspent + _ROUNDING * self.delta:
            raise RuntimeError(f"{purpose} asked for {share:g} of delta; {self.unspent:g} is left")
        return Ledger(self.delta, (*self.entries, (purpose, share)))

    def share_of(self, purpose: str) -> float:
        """Of the last entry for this purpose, or 0."""
        return dict(self.entries).get(purpose, 0.0)


PLAIN, ADVICE = "the plain estimate", "a test of the advice"
