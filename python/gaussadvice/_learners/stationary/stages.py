"""Which candidate each batch is compared with."""

from collections.abc import Sequence
from dataclasses import dataclass

from gaussadvice._fits.fit import Correction
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._model.distances import Distribution


@dataclass(frozen=True, slots=True)
class Candidate:
    n: int
    """The rows that it was fitted to."""
    distribution: Distribution
    correction: Correction
    error: float = 0
    """Its squared error, as the fit predicts it."""


@dataclass(frozen=True, slots=True)
class Stages:
    """Runs of batches that share a candidate: stage j is from batch edges[j] to edges[j + 1]."""

    edges: list[int]
    candidates: list[Candidate]

    @classmethod
    def of(cls, candidates: Sequence[Candidate], batches: BatchSums, lags: int) -> "Stages":
        """A candidate is first used `lags` whole batches after the last row that it saw."""
        end, edges, used = len(batches.whole), list[int](), list[Candidate]()
        for candidate in candidates:
            first = -(-candidate.n // batches.size) + lags if candidate.n else 0
            if first >= end:
                break
            if edges and first == edges[-1]:
                del edges[-1], used[-1]
            edges.append(first)
            used.append(candidate)
        return cls([*edges, end], used)
