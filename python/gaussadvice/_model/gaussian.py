"""The multivariate normal distribution."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gaussadvice._base.limits import check_size
from gaussadvice._base.options import random_key, whole_number
from gaussadvice._base.types import Advice, Array, Data, Key, Labels, Rows, Seed
from gaussadvice._inputs.arrays import as_vector, frozen
from gaussadvice._inputs.containers import cells_of
from gaussadvice._inputs.labels import alignment, labelled, labelled_rows
from gaussadvice._inputs.rounding import EPSILON, resolution_of
from gaussadvice._inputs.rows import as_table, as_tables
from gaussadvice._inputs.stored_labels import labels_from_pickle, labels_to_pickle
from gaussadvice._model.columns import labels_at, positions_of
from gaussadvice._model.covariance.base import Covariance, Stored
from gaussadvice._model.covariance.reading import from_stored, read_covariance
from gaussadvice._model.whitening import Whitening, varies

_PICKLE_FORMAT = 3


class Gaussian:
    """An immutable multivariate normal distribution.

    Parameters
    ----------
    mean : array or Series of shape (d,)
        With pandas labels, everything given later is aligned by label, and results are labelled.
    covariance : float, array, frame, Covariance or scipy.stats.Covariance, optional
        One variance, a vector of them, or a matrix, which may be singular. The default is the
        identity. Only a matrix takes O(d²) memory.

    Attributes
    ----------
    mean, variances : ndarray or Series of shape (d,)
        Read-only.
    covariance : ndarray or DataFrame of shape (d, d)
        The whole matrix, whatever form it was given in.
    spread : Covariance
        The covariance in its own form.
    dimension, rank : int
        The number of variables, and of directions that vary.
    labels : Index, tuple or None
        The variables' names.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> gaussian = ga.Gaussian([0.0, 10.0], [[1.0, 0.8], [0.8, 1.0]])
    >>> gaussian.sample(5, rng=0).shape
    (5, 2)
    >>> gaussian.conditional({0: 1.0})
    Gaussian(d=1, mean=[10.8], full covariance)
    """

    labels: Labels
    location: Array
    """The mean, without labels."""
    spread: Covariance
    resolution: float
    """The relative rounding error of the mean."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike | Covariance | None = None) -> None:
        centre, labels = as_vector(mean, "mean")
        spread, labels = read_covariance(covariance, len(centre), labels)
        dtype = getattr(mean, "dtype", None)
        resolution = resolution_of(dtype) if isinstance(dtype, np.dtype) else EPSILON
        self._assign(centre.copy(), spread, labels, resolution)
        if spread.is_dense:
            _ = self.whitening  # Refuses an indefinite matrix now.

    @property
    def dimension(self) -> int:
        """The number of variables, d."""
        return len(self.location)

    @property
    def rank(self) -> int:
        """The number of directions that vary by more than rounding error."""
        return self.whitening.rank

    @property
    def mean(self) -> Data:
        """Shape (d,)."""
        return labelled(self.location, self.labels)

    @property
    def variances(self) -> Data:
        """Shape (d,)."""
        return labelled(self.spread.variances, self.labels)

    @property
    def covariance(self) -> Data:
        """Shape (d, d), whatever form it was given in."""
        return labelled(self.spread.matrix, self.labels)

    def sample(self, n: int, rng: Seed = None) -> Data:
        """Draw rows.

        Parameters
        ----------
        n : int
            How many.
        rng : int or numpy.random.Generator, optional
            The seed. None gives new rows each time.

        Returns
        -------
        ndarray or DataFrame of shape (n, d)
            Independent rows.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Gaussian([0.0, 0.0]).sample(3, rng=0).shape
        (3, 2)
        """
        return labelled_rows(self.draw(whole_number("n", n, 0), random_key(rng)), self.labels)

    def logpdf(self, rows: Rows) -> Array:
        """The log density of each row.

        Parameters
        ----------
        rows : array or frame of shape (n, d)
            Points at which to evaluate it.

        Returns
        -------
        ndarray of shape (n,)
            For a singular covariance, the density on its support, and -inf off it.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Gaussian([0.0]).logpdf([[0.0], [2.0]]).round(3)
        array([-0.919, -2.919])
        """
        whitening, pieces = self.whitening, []
        constant = whitening.rank * math.log(2 * math.pi) + whitening.log_determinant
        for table in as_tables(rows, self.dimension, self.labels):
            for part in table.floats():
                pieces.append(whitening.squared_distances(part, self.location, self.resolution))
                if not math.isfinite(pieces[-1].sum()):
                    table.require_finite()
        distances = pieces[0] if len(pieces) == 1 else np.concatenate([[], *pieces])
        distances += constant
        distances *= -0.5
        return distances

    def solve(self, vectors: Rows) -> Data:
        """Multiply by the inverse of the covariance, without forming it.

        Parameters
        ----------
        vectors : array, Series or frame of shape (d,) or (n, d)
            One vector, or one to a row.

        Returns
        -------
        array, Series or frame of the same shape
            Each x has `covariance @ x` equal to its vector. If the covariance is singular, the
            vectors must lie in its range.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Gaussian([0.0, 0.0], [4.0, 16.0]).solve([1.0, 1.0])
        array([0.25  , 0.0625])
        """
        table = as_table(vectors, self.dimension, self.labels)
        values = table.dense().astype(float, copy=False)
        if self.rank < self.dimension:
            outside = self.whitening.off_support(values, np.zeros(self.dimension), table.resolution)
            if outside.any():
                raise ValueError(
                    f"vector {outside.argmax()} has no solution: the covariance has rank "
                    f"{self.rank} of {self.dimension}, and the vector is outside its range"
                )
        with np.errstate(invalid="ignore"):
            solved = self.whitening.solve(values)
        # A value that is not finite spoils all of its row, unless the columns are unconnected.
        witnesses = (
            values if self.spread.is_diagonal or self.rank < self.dimension else solved[:, 0]
        )
        if not np.isfinite(witnesses).all():
            table.require_finite()
        if len(table) == 1 and cells_of(vectors, "vectors").values.ndim < 2:
            return labelled(solved[0], table.labels)
        return labelled_rows(solved, table.labels)

    def marginal(self, columns: Iterable[Hashable] | Hashable | slice) -> Gaussian:
        """The distribution of some of the variables.

        Parameters
        ----------
        columns : list, slice or Boolean mask
            Labels if the Gaussian has them, and otherwise positions. A slice is of positions.

        Returns
        -------
        Gaussian
            In the order given, with a covariance of the same form.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Gaussian([1.0, 2.0, 3.0]).marginal([2, 0]).mean
        array([3., 1.])
        """
        return self._at(positions_of(columns, self.labels, self.dimension))

    def conditional(self, values: Mapping[Any, float]) -> Gaussian:
        """The distribution of the other variables, once some are known.

        Parameters
        ----------
        values : dict or Series
            The known value of each column, by label if the Gaussian has them, and otherwise by
            position.

        Returns
        -------
        Gaussian
            Of the remaining variables, in their order, with a covariance of the same form.

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.Gaussian([0.0, 0.0], [[1.0, 0.6], [0.6, 1.0]]).conditional({1: 2.0}).variances
        array([0.64])
        """
        if not hasattr(values, "items"):
            raise TypeError(f"values must map columns to numbers, not be a {type(values).__name__}")
        pairs = dict(values.items())
        if not pairs:
            return self
        seen = positions_of(list(pairs), self.labels, self.dimension)
        kept = np.delete(np.arange(self.dimension), seen)
        if not len(kept):
            raise ValueError("values are given for every column, so none is left to describe")
        offsets = as_vector(list(pairs.values()), "values")[0] - self.location[seen]
        if self.rank < self.dimension and self._at(seen).is_left_by(offsets, EPSILON):
            raise ValueError("these values are impossible: the covariance is singular among them")
        shift, spread = self.spread.given(kept, seen, offsets)
        labels = labels_at(self.labels, kept)
        return Gaussian.unchecked(self.location[kept] + shift, spread, labels, self.resolution)

    def __getstate__(self) -> tuple[Any, ...]:
        labels = labels_to_pickle(self.labels)
        return _PICKLE_FORMAT, self.location, self.stored_spread, labels, *self.precisions

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, mean, spread, labels, *precisions = state  # Format 1 has no resolution.
        restored = Gaussian.from_arrays(mean, spread, labels_from_pickle(labels), *precisions)
        vars(self).update(vars(restored))

    def __repr__(self) -> str:
        mean = np.array2string(
            self.location, precision=4, threshold=6, separator=", ", suppress_small=True
        )
        return f"Gaussian(d={self.dimension}, mean={mean}, {self.spread.form} covariance)"

    # The rest serves the package's own modules, and takes arguments that are already checked.

    @classmethod
    def unchecked(
        cls, mean: Array, spread: Covariance, labels: Labels, resolution: float = EPSILON
    ) -> Gaussian:
        """Takes the mean over.

        :meta private:
        """
        gaussian = cls.__new__(cls)
        gaussian._assign(mean, spread, labels, resolution)
        return gaussian

    @classmethod
    def from_arrays(
        cls,
        mean: Array,
        spread: Stored,
        labels: Labels,
        rounding: float = EPSILON,
        resolution: float = EPSILON,
    ) -> Gaussian:
        """As `unchecked`, from variances, a matrix or another stored form.

        :meta private:
        """
        return cls.unchecked(mean, from_stored(spread, rounding), labels, resolution)

    @property
    def stored_spread(self) -> Stored:
        """:meta private:"""
        return self.spread.stored

    @property
    def rounding(self) -> float:
        """The relative rounding error of the covariance.

        :meta private:
        """
        return self.spread.rounding

    @property
    def precisions(self) -> tuple[float, float]:
        """The last two arguments of `from_arrays`.

        :meta private:
        """
        return self.rounding, self.resolution

    @cached_property
    def whitening(self) -> Whitening:
        """:meta private:"""
        return self.spread.whitening_at(self.location)

    @property
    def varies(self) -> Array:
        """Whether each column does, by more than the rounding of its mean.

        :meta private:
        """
        return varies(np.sqrt(self.spread.variances), self.location)

    @cached_property
    def varying(self) -> tuple[Array, int]:
        """The variances, 0 for constant columns, and how many others there are.

        :meta private:
        """
        varying = self.varies
        return self.spread.variances * varying, int(np.count_nonzero(varying))

    def moved_to(self, mean: Array, resolution: float = EPSILON) -> Gaussian:
        """:meta private:"""
        moved = Gaussian.unchecked(mean, self.spread, self.labels, max(resolution, self.resolution))
        moved.whitening = self.whitening
        return moved

    def with_labels(self, labels: Labels) -> Gaussian:
        """:meta private:"""
        if labels is self.labels:
            return self
        return Gaussian.unchecked(self.location, self.spread, labels, self.resolution)

    def aligned(self, labels: Labels) -> Gaussian:
        """With its columns in the order of these labels.

        :meta private:
        """
        order = alignment(self.labels, labels, "distribution")
        return self if order is None else self._at(order).with_labels(labels)

    def is_left_by(self, offsets: Array, resolution: float) -> bool:
        """Whether any offset from the mean leaves the support, beyond rounding.

        :meta private:
        """
        if self.rank == self.dimension:
            return False
        resolution = max(resolution, self.resolution)
        return bool(self.whitening.off_support(offsets, self.location, resolution).any())

    def draw(self, n: int, key: Key) -> Array:
        """:meta private:"""
        check_size(f"a sample of {n:,} rows", n * self.dimension)
        return self.whitening.sample(self.location, n, key)

    def _assign(self, mean: Array, spread: Covariance, labels: Labels, resolution: float) -> None:
        self.location, self.spread = frozen(mean), spread
        self.labels, self.resolution = labels, resolution

    def _at(self, positions: Array) -> Gaussian:
        spread, labels = self.spread.select(positions), labels_at(self.labels, positions)
        return Gaussian.unchecked(self.location[positions], spread, labels, self.resolution)


def as_gaussian(advice: Advice) -> Gaussian:
    """Also takes a frozen SciPy normal, a fitted scikit-learn estimator, or an earlier result."""
    given: Any = getattr(advice, "estimate_", advice)
    given = getattr(given, "distribution", given)
    if isinstance(given, Gaussian):
        return given
    if hasattr(given, "location_") and hasattr(given, "covariance_"):
        gaussian = Gaussian(given.location_, given.covariance_)
        if hasattr(given, "feature_names_in_"):
            gaussian.labels = tuple(given.feature_names_in_)
        return gaussian
    if type(given).__name__ == "multivariate_normal_frozen":
        return Gaussian(given.mean, given.cov)
    if getattr(getattr(given, "dist", None), "name", None) == "norm":
        return Gaussian(given.mean(), given.var())
    if isinstance(given, Covariance):
        raise TypeError("a Covariance has no mean; wrap it as Gaussian(mean, covariance)")
    raise TypeError(
        "expected a Gaussian(mean, covariance), a frozen SciPy normal or a fitted scikit-learn "
        f"covariance estimator, not {type(given).__name__}"
    )
