"""Tests of many numbers at once, and their p-values adjusted for one another."""

import math
from dataclasses import dataclass

import numpy as np

from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.labels import name_of
from gaussadvice.results import Discrepancy


@dataclass(frozen=True)
class Tests:
    """Tests of one kind. Those that cannot be findings may be left out."""

    kind: str
    columns: tuple[Array, ...]
    advised: Array
    observed: Array
    pvalues: Array


@dataclass(frozen=True)
class Control:
    """Of the errors among `count` tests: Holm's if familywise, else Benjamini and Yekutieli's."""

    alpha: float
    familywise: bool
    count: int

    def largest_pvalue(self, found: int) -> float:
        """No greater p-value can be a finding, if there are at most so many findings."""
        if self.familywise:
            return self.alpha / max(self.count - found + 1, 1)
        return self.alpha * min(found, self.count) / (self.count * self._harmonic)

    def findings(self, tests: list[Tests], labels: Labels) -> list[Discrepancy]:
        adjusted = self._adjusted(np.concatenate([test.pvalues for test in tests]))
        found, start = [], 0
        for test in tests:
            own = adjusted[start : start + len(test.pvalues)]
            start += len(own)
            for k in np.flatnonzero(own <= self.alpha):
                names = tuple(name_of(labels, axis[k]) for axis in test.columns)
                values = float(test.advised[k]), float(test.observed[k]), float(own[k])
                found.append((test.pvalues[k], Discrepancy(test.kind, names, *values)))
        found.sort(key=lambda pair: pair[0])
        return [discrepancy for _, discrepancy in found]

    @property
    def _harmonic(self) -> float:
        return math.log(self.count) + np.euler_gamma + 1 / (2 * self.count)

    def _adjusted(self, pvalues: Array) -> Array:
        adjusted, small = np.ones(len(pvalues)), np.flatnonzero(pvalues <= self.alpha)
        order, ranks = small[np.argsort(pvalues[small])], np.arange(1, len(small) + 1)
        if self.familywise:
            adjusted[order] = np.maximum.accumulate(pvalues[order] * (self.count - ranks + 1))
        else:
            stepped = pvalues[order] * self.count * self._harmonic / ranks
            adjusted[order] = np.minimum.accumulate(stepped[::-1])[::-1]
        return adjusted
