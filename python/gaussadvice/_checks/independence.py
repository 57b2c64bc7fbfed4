"""Whether batches of rows are independent, at every lag."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._checks.gaussian_laws import ALARM
from gaussadvice._inputs.arrays import is_sparse
from gaussadvice._inputs.rows import Table
from gaussadvice._model.batch_sums import BatchSums

_BATCHES, _FEWEST_BATCHES = 64, 16
WATCHED_COLUMNS = 1024


@dataclass(slots=True)
class Independence:
    """Sees antithetic rows, chains, repeats, and an offset in each call of a sampler."""

    batches: BatchSums

    @classmethod
    def watching(cls, origin: Array) -> "Independence":
        """As many of the first columns as `origin` has."""
        return cls(BatchSums.empty(origin, _BATCHES))

    def read(self, table: Table) -> None:
        width = len(self.batches.origin)
        if width == table.dimension:
            self.batches.add(table)
        elif is_sparse(table.values):
            self.batches.add(Table(table.values[:, :width]))
        else:
            for chunk in table.chunks():
                self.batches.add(Table(chunk.dense()[:, :width]))

    @property
    def scores(self) -> Array:
        """Each batch's sum over the root of its size: for independent rows, as noisy as one row."""
        return self.batches.whole / math.sqrt(self.batches.size)


def check_independence(standard: Array, margin: float) -> str | None:
    """Under the model, `standard` holds independent unit normals about each column's own level.

    The sum of its rows' inner products at any lag is then a quadratic form, which Laurent and
    Massart bound. `margin` widens that for the centring, and for scores that are not quite normal.
    """
    count, rank = standard.shape
    if count < _FEWEST_BATCHES or not rank:
        return None
    gram = _core.batch_gram(np.ascontiguousarray(standard), np.ones(rank))
    limits = _limits(count, rank)
    ratio = gram.trace() / ((count - 1) * rank)
    if abs(ratio - 1) > margin * limits.of_ratio:
        return f"the means of batches vary {ratio:.2g} times as much as those of independent rows"
    sums = np.bincount(limits.lags, gram.ravel())[1:] + limits.centring
    if (np.abs(sums) > margin * limits.of_sums).any():
        return "batches of rows are correlated with each other, so the rows are not independent"
    return None


class _Limits(NamedTuple):
    of_ratio: float
    of_sums: Array
    """For the lags from 1 on."""
    centring: Array
    """What taking out the columns' levels takes from each lag's sum."""
    lags: Array
    """Of each entry of the Gram matrix; 0 on and above its diagonal."""


@lru_cache(maxsize=_BATCHES)
def _limits(count: int, rank: int) -> _Limits:
    exponent, degrees = math.log(2 * count / ALARM), (count - 1) * rank
    pairs = np.arange(count - 1, 0, -1)
    return _Limits(
        of_ratio=2 * (math.sqrt(exponent / degrees) + exponent / degrees),
        of_sums=np.sqrt(2 * pairs * rank * exponent) + 2 * exponent,
        centring=pairs * rank / count,
        lags=np.subtract.outer(np.arange(count), np.arange(count)).clip(0).ravel(),
    )
