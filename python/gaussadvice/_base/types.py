"""Type aliases."""

import os
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

Array: TypeAlias = "NDArray[Any]"
Seed: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"
Key: TypeAlias = tuple[int, int, int, int]
"""Names one of the core's random streams."""
Path: TypeAlias = "str | os.PathLike[str]"
Labels: TypeAlias = Any
"""A pandas Index, a tuple of the names in another kind of frame, or None."""
Data: TypeAlias = Any
"""An array, a frame, nested lists, or anything else that converts to an array."""
