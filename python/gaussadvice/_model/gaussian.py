"""The multivariate normal distribution."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Array, Data, Key, Labels, Seed
from gaussadvice._inputs.arrays import as_vector, frozen
from gaussadvice._inputs.covariance import as_covariance
from gaussadvice._inputs.labels import alignment, labelled, labelled_rows
from gaussadvice._inputs.rounding import EPSILON, resolution_of
from gaussadvice._inputs.rows import as_table
from gaussadvice._model.whitening import Whitening, varies, whitening_of


class Gaussian:
    """An immutable N(mean, covariance).

    `covariance` is None for the identity, a number or a vector of variances, or a matrix, which may
    be singular. Only a matrix takes more than O(d) memory. Pandas inputs are aligned by
    label, and `mean`, `variances`, `covariance` and `sample` are labelled.
    """

    labels: Labels
    _mean: Array
    _spread: Array
    """Variances, or the covariance matrix."""
    _rounding: float
    """The relative rounding error of the covariance."""
    _resolution: float
    """That of the mean."""

    def __init__(self, mean: Data, covariance: Data = None) -> None:
        centre, labels = as_vector(mean, "mean")
        spread, rounding = np.ones(len(centre)), EPSILON
        if covariance is not None:
            spread, labels, rounding = as_covariance(covariance, len(centre), labels)
        dtype = getattr(mean, "dtype", None)
        resolution = resolution_of(dtype) if isinstance(dtype, np.dtype) else EPSILON
        self._assign(centre.copy(), spread, labels, rounding, resolution)
        if self._spread.ndim == 2:
            _ = self._whitening  # Refuses an indefinite matrix now.

    def _assign(
        self,
        mean: Array,
        spread: Array,
        labels: Labels,
        rounding: float = EPSILON,
        resolution: float = EPSILON,
    ) -> None:
        self._mean, self._spread = frozen(mean), frozen(spread)
        self.labels, self._rounding, self._resolution = labels, rounding, resolution

    @classmethod
    def _of(cls, mean: Array, spread: Array, labels: Labels, *precision: float) -> "Gaussian":
        """Takes over arrays that are known to be valid."""
        gaussian = cls.__new__(cls)
        gaussian._assign(mean, spread, labels, *precision)
        return gaussian

    @property
    def _precision(self) -> tuple[float, float]:
        return self._rounding, self._resolution

    def _moved_to(self, mean: Array, resolution: float = EPSILON) -> "Gaussian":
        resolution = max(resolution, self._resolution)
        moved = Gaussian._of(mean, self._spread, self.labels, self._rounding, resolution)
        moved._whitening = self._whitening
        return moved

    def _with_labels(self, labels: Labels) -> "Gaussian":
        if labels is self.labels:
            return self
        return Gaussian._of(self._mean, self._spread, labels, *self._precision)

    def _aligned(self, labels: Labels) -> "Gaussian":
        order = alignment(self.labels, labels, "distribution")
        if order is None:
            return self
        spread = self._spread[np.ix_(*[order] * self._spread.ndim)]
        return Gaussian._of(self._mean[order], spread, labels, *self._precision)

    def _is_left_by(self, offsets: Array, resolution: float) -> bool:
        """Whether any offset from the mean leaves the support, by more than rounding."""
        if self.rank == self.dimension:
            return False
        resolution = max(resolution, self._resolution)
        return bool(self._whitening.off_support(offsets, self._mean, resolution).any())

    @cached_property
    def _whitening(self) -> Whitening:
        return whitening_of(self._spread, self._mean, self._rounding)

    @property
    def _variances(self) -> Array:
        return self._spread if self._spread.ndim == 1 else self._spread.diagonal()

    @property
    def _varies(self) -> Array:
        return varies(np.sqrt(self._variances), self._mean)

    @cached_property
    def _varying(self) -> tuple[Array, int]:
        """The variances with those of constant columns set to 0, and how many others there are."""
        varying = self._varies
        return self._variances * varying, int(np.count_nonzero(varying))

    @property
    def _covariance(self) -> Array:
        if self._spread.ndim == 2:
            return self._spread
        check_square(self.dimension)
        return np.diag(self._spread)

    def _shares_covariance(self, other: "Gaussian", tolerance: float = 0) -> bool:
        mine, theirs = self._spread, other._spread
        if mine is theirs or np.array_equal(mine, theirs):
            return True
        if not tolerance:
            return False
        if mine.ndim == theirs.ndim == 1:
            return bool(np.allclose(mine, theirs, rtol=tolerance, atol=0))
        scale = np.sqrt(tolerance * self._variances)
        return bool((np.abs(self._covariance - other._covariance) <= np.outer(scale, scale)).all())

    def _draw(self, n: int, key: Key) -> Array:
        check_size(f"a sample of {n:,} rows", n * self.dimension)
        return self._whitening.sample(self._mean, n, key)

    @property
    def dimension(self) -> int:
        return len(self._mean)

    @property
    def rank(self) -> int:
        return self._whitening.rank

    @property
    def mean(self) -> Any:
        """Shape (d,)."""
        return labelled(self._mean, self.labels)

    @property
    def variances(self) -> Any:
        """Shape (d,)."""
        return labelled(self._variances, self.labels)

    @property
    def covariance(self) -> Any:
        """Shape (d, d), whatever form it was given in."""
        return labelled(self._covariance, self.labels)

    def sample(self, n: int, rng: Seed = None) -> Any:
        """Draws n rows."""
        return labelled_rows(self._draw(whole_number("n", n, 0), random_key(rng)), self.labels)

    def logpdf(self, rows: Data) -> Array:
        """The log density of each row: on the support if singular, and -inf off it."""
        table, whitening = as_table(rows, self.dimension, self.labels), self._whitening
        constant = whitening.rank * math.log(2 * math.pi) + whitening.log_determinant
        pieces = [
            whitening.squared_distances(part, self._mean, self._resolution)
            for part in table.floats()
        ]
        distances = pieces[0] if len(pieces) == 1 else np.concatenate([[], *pieces])
        if not math.isfinite(distances.sum()):
            table.require_finite()
        distances += constant
        distances *= -0.5
        return distances

    def __getstate__(self) -> tuple[Any, ...]:
        return 2, self._mean, self._spread, self.labels, *self._precision  # 2 is the format.

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._assign(*state[1:])  # Format 1 has no resolution.

    def __repr__(self) -> str:
        form = "full" if self._spread.ndim == 2 else "diagonal"
        mean = np.array2string(
            self._mean, precision=4, threshold=6, separator=", ", suppress_small=True
        )
        return f"Gaussian(d={self.dimension}, mean={mean}, {form} covariance)"


def as_gaussian(advice: Any) -> Gaussian:
    """Also takes a frozen SciPy normal, a fitted scikit-learn estimator, or an earlier result."""
    advice = getattr(advice, "distribution", advice)
    if isinstance(advice, Gaussian):
        return advice
    if hasattr(advice, "location_") and hasattr(advice, "covariance_"):
        gaussian = Gaussian(advice.location_, advice.covariance_)
        if hasattr(advice, "feature_names_in_"):
            gaussian.labels = tuple(advice.feature_names_in_)
        return gaussian
    if type(advice).__name__ == "multivariate_normal_frozen":
        return Gaussian(advice.mean, advice.cov)
    if getattr(getattr(advice, "dist", None), "name", None) == "norm":
        return Gaussian(advice.mean(), advice.var())
    raise TypeError(
        "expected a Gaussian(mean, covariance), a frozen SciPy normal or a fitted scikit-learn "
        f"covariance estimator, not {type(advice).__name__}"
    )
