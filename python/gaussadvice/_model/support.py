"""Whether samples lie where singular advice says that they must."""

import numpy as np

from gaussadvice._base.types import Array, Labels
from gaussadvice._inputs.labels import name_of
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments


def support_mismatch(moments: Moments, advice: Gaussian) -> str | None:
    """Names the column or the rank if the rows leave the advice's support."""
    if advice.rank == advice.dimension:
        return None
    offsets = (moments.location - advice.location)[None]
    if moments.scatter is not None and moments.n > 1:
        offsets = np.vstack([offsets, moments.distribution.whitening.root.T])
    return offsets_mismatch(offsets, moments.resolution, moments.labels, advice)


def offsets_mismatch(
    offsets: Array, resolution: float, labels: Labels, advice: Gaussian
) -> str | None:
    """The same for offsets from the advice's mean, one to a row."""
    if not advice.is_left_by(offsets, resolution):
        return None
    constant = (advice.spread.variances == 0) & (offsets != 0).any(axis=0)
    if constant.any():
        column = name_of(labels, constant.argmax())
        return f"the advice holds column {column!r} constant, and the rows do not keep to its value"
    return (
        f"the advice has rank {advice.rank} of {advice.dimension}, and the rows leave its support"
    )


def rank_shortfall(moments: Moments, rank: int) -> str | None:
    """Names the column or the rank if enough rows span fewer than `rank` dimensions."""
    if moments.n <= rank + 1 or (observed := moments.distribution.rank) >= rank:
        return None
    constant = moments.full_scatter.diagonal() == 0
    where = ""
    if constant.any():
        where = f" (column {name_of(moments.labels, constant.argmax())!r} is constant)"
    return f"the rows have rank {observed}{where}, but the advice has rank {rank}"
