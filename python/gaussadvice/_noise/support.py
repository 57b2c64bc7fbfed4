"""Whether batches keep to the support of a singular covariance."""

from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._model.gaussian import Gaussian


def stray_noise(batches: BatchSums, yardstick: Gaussian) -> str | None:
    """No mean can be learnt in a direction that has noise, but no length by the yardstick."""
    if yardstick.rank == yardstick.dimension:
        return None
    # Offsets are from the first row, so they keep to the support wherever the mean is.
    moved = yardstick.moved_to(batches.origin)
    for first in range(0, len(batches.whole), 8):
        if moved.is_left_by(batches.whole[first : first + 8] / batches.size, batches.resolution):
            return (
                f"the advice's covariance has rank {yardstick.rank} of {yardstick.dimension}, "
                "and the rows vary in a direction in which it is zero"
            )
    return None
