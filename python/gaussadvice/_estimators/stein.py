"""Shrinking a mean whose covariance is unknown."""

import numpy as np

from gaussadvice._base.types import Array


def stein_mean(offset: Array, covariance: Array, n: int) -> Array:
    """How much of `offset`, the sample mean less the advice's, to take back.

    This is James and Stein's rule, and with fewer rows than columns Chetelat and Wells's. It moves
    the mean only within the span of the rows, so it cannot step far along a direction whose tiny
    variance the sample has not seen. Both dominate the sample mean in Mahalanobis loss.
    """
    values, vectors = np.linalg.eigh(covariance)
    seen = values > 1e-13 * values[-1]
    rank, degrees = int(seen.sum()), n - 1
    along = offset @ vectors[:, seen]
    distance = n / degrees * float(along**2 @ (1 / values[seen]))
    spare = (max(len(offset), degrees) if rank >= degrees else degrees) - rank
    pull = max(rank - 2, 0) / (spare + 3)
    return np.asarray(vectors[:, seen] @ along * (pull / max(distance, pull, 1e-300)))
