"""The types of what users hand in, and of what the layers hand each other.

Users' objects are described by what we read from them, so no optional library is imported.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
Seed: TypeAlias = "int | np.random.SeedSequence | np.random.Generator | None"
Key: TypeAlias = tuple[int, int, int, int]
"""Names one of the core's random streams."""
Path: TypeAlias = str | os.PathLike[str]
Labels: TypeAlias = Any
"""A pandas Index, a tuple of the names in another kind of frame, or None."""
Data: TypeAlias = Any
"""What came from a user, or goes to one in their own kind of container, and is not yet checked."""


class Shaped(Protocol):
    """A frame, a sparse matrix, a Dask array, a tensor or `PackedBits`."""

    @property
    def shape(self) -> tuple[float, ...]: ...


Rows: TypeAlias = ArrayLike | Shaped | Sequence[ArrayLike | Shaped]
"""A table with one sample to a row, or a list of rows or of chunks of rows."""
Sampler: TypeAlias = Callable[[int], Rows]
"""Returns about as many new rows as it is asked for. `simulate` and `parallel` make samplers."""
Source: TypeAlias = Sampler | Iterator[Rows] | Rows
"""Where samples come from."""


class Model(Protocol):
    """A `Gaussian` or a `BinaryProduct`; where a call says so, also `Moments` or `Counts`."""

    @property
    def dimension(self) -> int: ...


class Fitted(Protocol):
    """An earlier result."""

    @property
    def distribution(self) -> Model: ...


class CovarianceEstimator(Protocol):
    """A fitted covariance estimator of scikit-learn."""

    @property
    def location_(self) -> Array: ...

    @property
    def covariance_(self) -> Array: ...


class FrozenNormal(Protocol):
    """A frozen `scipy.stats.norm` or `scipy.stats.multivariate_normal`."""

    def logpdf(self, x: Any, /) -> Any: ...


Advice: TypeAlias = Model | Fitted | CovarianceEstimator | FrozenNormal
"""Anything that stands for a distribution."""
Advices: TypeAlias = Advice | Sequence[Advice] | None
"""One piece of advice, a list of several, or none."""
