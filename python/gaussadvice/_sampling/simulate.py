"""A source that draws the statistics of a batch from their exact law, and never its rows."""

import copy
import math
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.options import number, random_key, whole_number
from gaussadvice._base.types import Array, Key, Labels, Seed
from gaussadvice._model.counts import Counts
from gaussadvice._model.distances import Distribution, as_distribution
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import as_product


class Simulation:
    """Successive draws are independent. Calling it returns rows, as any sampler does."""

    def __init__(self, distribution: Distribution, key: Key) -> None:
        self.distribution = distribution
        self._stem = key[:3]
        self._position = [key[3]]  # In a list, so that aligned copies share it.

    def _next_key(self) -> Key:
        self._position[0] = following = self._position[0] + 1
        return *self._stem, following - 1

    @property
    def _n_draws(self) -> int:
        return self._position[0]

    def _skip(self, draws: int) -> None:
        self._position[0] += draws

    def _like(self, dimension: int | None, labels: Labels) -> "Simulation":
        """The same stream of draws, with the columns in the order of `labels`."""
        aligned, distribution = self, self.distribution._aligned(labels)
        if dimension not in (None, distribution.dimension):
            raise ValueError(f"the source has {distribution.dimension} columns, not {dimension}")
        if distribution is not self.distribution:
            aligned = copy.copy(self)
            aligned.distribution = distribution
        return aligned

    def _contradicts(self, known: Gaussian) -> str | None:
        if as_gaussian(self.distribution)._shares_covariance(known, 1e-6):
            return None
        return "the simulated noise does not have the known covariance"

    def __call__(self, n: int) -> Any:
        return self.distribution.sample(n, rng=np.random.SeedSequence(self._next_key()))

    def moments(self, n: int, *, covariance: bool = True) -> Moments:
        """The moments of n new Gaussian rows."""
        return self._moments(as_gaussian(self.distribution), whole_number("n", n), covariance)

    def _moments(self, truth: Gaussian, n: int, covariance: bool) -> Moments:
        whitening = truth._whitening
        mean = whitening.colour(_core.normals(self._next_key(), whitening.rank))
        mean *= 1 / math.sqrt(n)
        mean += truth._mean
        return Moments(n, mean, self._scatter(truth, n - 1) if covariance else None, truth.labels)

    def _scatter(self, truth: Gaussian, degrees: int) -> Array:
        check_square(truth.dimension)
        return np.asarray(_core.wisharts(self._next_key(), truth._whitening.root, degrees, 1)[0])

    def counts(self, n: int) -> Counts:
        """The counts of n new binary rows."""
        truth, n = as_product(self.distribution), whole_number("n", n)
        return Counts(
            n, np.random.default_rng(self._next_key()).binomial(n, truth._p), truth.labels
        )

    def scatters(self, degrees: float, size: int) -> Array:
        """`size` Wishart matrices: each the scatter about their mean of `degrees` + 1 new rows."""
        truth, size = as_gaussian(self.distribution), whole_number("size", size)
        if number("degrees", degrees, 1, 1e300) < truth.rank:
            whole_number("degrees below the rank", degrees)
        check_size(f"a stack of {size:,} matrices", size * truth.dimension**2)
        return _core.wisharts(self._next_key(), truth._whitening.root, degrees, size)


def simulate(distribution: Any, rng: Seed = None) -> Simulation:
    """A source for a `Gaussian` or a `BinaryProduct` whose cost does not depend on the count."""
    return Simulation(as_distribution(distribution), random_key(rng))
