"""One replicate's data, drawn as far as the methods ask for it."""

import math
from functools import cached_property

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.types import Array, Data, Key
from gaussadvice._inputs.arrays import frozen
from gaussadvice._inputs.labels import labelled_rows
from gaussadvice._model.counts import Counts
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import as_product
from gaussadvice._sampling.simulate import Simulation
from gaussadvice.study.scenarios import Scenario

# The last word of a key. The core's batches use the first three too, so a replicate has the same
# sample there as here.
_MEAN, _FOLDS, _SCATTER = map(int, (_core.Stream.mean, _core.Stream.folds, _core.Stream.scatter))
_ROWS, _METHOD = 3, 4
# A source counts upward from its word.
_SOURCE, _OTHER_SOURCE = 1 << 32, 1 << 48


def check_rows(scenario: Scenario) -> None:
    """Bits count as floats: a draw holds them twice, and most methods convert them."""
    n = scenario.n or 0
    check_size(f"a sample of {n:,} rows", n * scenario.truth.dimension)


class Sampling:
    """What the draws of one scenario share."""

    def __init__(self, scenario: Scenario, with_rows: bool) -> None:
        self.scenario = scenario
        self.with_rows = with_rows

    @property
    def n(self) -> int:
        if self.scenario.n is None:
            raise ValueError("the scenario has no n")
        return self.scenario.n

    @cached_property
    def binomials(self) -> _core.Binomials:
        return _core.Binomials(self.n, as_product(self.scenario.truth).probabilities)


class Draw:
    """One replicate's data, as a `Custom` method gets it. Nothing is drawn until it is read.

    `mean`, `moments`, `counts` and `rows` all describe the same n rows, and every method of the
    study sees the same ones. The mean is drawn first, and the rest given it. So a method that needs
    only the mean gets the same results whatever other methods are in the study.

    Parameters
    ----------
    sampling, stem
        Supplied by the study.

    Attributes
    ----------
    scenario : Scenario
        The scenario that it is drawn from.
    advice : Gaussian or BinaryProduct
        The scenario's advice.

    Examples
    --------
    >>> from gaussadvice import study
    >>> scenario = study.sparse_shift(d=3, s=1, q=1, n=10**12)
    >>> halfway = study.Custom(lambda draw: (draw.mean + draw.advice.mean) / 2)
    >>> abs(study.replay(scenario, halfway, replicate=0)).round(3)
    array([0.5, 0. , 0. ])
    """

    def __init__(self, sampling: Sampling, stem: tuple[int, int, int]) -> None:
        self.scenario = sampling.scenario
        self.advice = sampling.scenario.advice
        self._truth = sampling.scenario.truth
        self._sampling = sampling
        self._stem = stem

    @property
    def n(self) -> int:
        """The number of rows."""
        return self._sampling.n

    @property
    def rng(self) -> np.random.Generator:
        """For a method's own randomness. Each access starts the replicate's stream afresh."""
        return np.random.default_rng(self._key(_METHOD))

    @property
    def source(self) -> Simulation:
        """An endless source of the truth, apart from the n rows. Each access starts it afresh."""
        return self.source_of(self._truth)

    @property
    def mean(self) -> Array:
        """The mean of the rows, as a read-only array."""
        return self._mean

    @property
    def moments(self) -> Moments:
        """The mean and covariance of Gaussian rows."""
        return self._moments

    @property
    def counts(self) -> Counts:
        """The number of ones in each column of binary rows."""
        return self._counts

    @property
    def rows(self) -> Data:
        """A copy of the rows, so that one method cannot spoil them for the next."""
        if not self._sampling.with_rows:
            raise ValueError("this method was declared with needs_rows=False")
        return labelled_rows(self._rows.copy(), self.advice.labels)

    def source_of(self, distribution: Distribution, *, second: bool = False) -> Simulation:
        """A `second` source is independent of the first.

        :meta private:
        """
        return Simulation(distribution, self._key(_OTHER_SOURCE if second else _SOURCE))

    def fold_means(self, folds: int) -> Array:
        """The means of consecutive runs of Gaussian rows.

        :meta private:
        """
        if self._sampling.with_rows:
            return np.array([part.mean(axis=0) for part in np.array_split(self._rows, folds)])
        noise = as_gaussian(self._truth).whitening.symmetric
        deviations = _core.draw_fold_deviations(self._key(_FOLDS), self.n, folds, noise.rank)
        return self.mean + noise.colour(deviations)

    def _key(self, purpose: int) -> Key:
        return *self._stem, purpose

    @cached_property
    def _mean(self) -> Array:
        if not isinstance(self._truth, Gaussian):
            return frozen(self.counts.tallies / self.n)
        whitening = self._truth.whitening.symmetric
        noise = _core.normals(self._key(_MEAN), whitening.rank) / math.sqrt(self.n)
        return frozen(self._truth.location + whitening.colour(noise))

    @cached_property
    def _moments(self) -> Moments:
        if self._sampling.with_rows:
            scatter = Moments.from_rows(self._rows).scatter
        else:
            check_square(self._truth.dimension)
            root = as_gaussian(self._truth).whitening.root
            (scatter,) = _core.wisharts(self._key(_SCATTER), root, self.n - 1, 1)
        return Moments.unchecked(self.n, self.mean, scatter, self.advice.labels)

    @cached_property
    def _counts(self) -> Counts:
        ones = self._sampling.binomials.draw(self._key(_MEAN))
        return Counts.unchecked(self.n, ones.astype(np.int64), self.advice.labels)

    @cached_property
    def _rows(self) -> Array:
        if isinstance(self._truth, Gaussian):
            rows = self._truth.draw(self.n, self._key(_ROWS))
            rows += self.mean - rows.mean(axis=0)
            return rows
        positions = np.arange(self.n, dtype=np.min_scalar_type(self.n))
        bits = positions[:, None] < self.counts.tallies.astype(positions.dtype)
        return np.random.default_rng(self._key(_ROWS)).permuted(bits, axis=0, out=bits)
