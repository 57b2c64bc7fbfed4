"""A source that draws the statistics of a batch from their exact law, and never its rows."""

from __future__ import annotations

import copy
import math

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size, check_square
from gaussadvice._base.options import LARGEST, number, random_key, whole_number
from gaussadvice._base.types import Advice, Array, Data, Key, Labels, Seed
from gaussadvice._model.counts import Counts
from gaussadvice._model.distances import Distribution, as_distribution
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import as_product

MOST_BINARY_ROWS = 2**60
"""Counts are 64-bit integers, and a few batches of this size can still be added up."""
SAME_COVARIANCE = 1e-6
"""The relative difference below which a simulated covariance is the known one."""


class Simulation:
    """What `simulate` returns: a sampler that can also draw the statistics of any number of rows.

    Successive draws are independent. Calling it with n returns n rows, as any sampler does.

    Attributes
    ----------
    distribution : Gaussian or BinaryProduct
        The law of the rows.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> ga.simulate(ga.Gaussian([0.0, 5.0]), rng=0)(3).shape
    (3, 2)
    """

    def __init__(self, distribution: Distribution, key: Key) -> None:
        self.distribution = distribution
        self._stem = key[:3]
        self._position = [key[3]]  # In a list, so that aligned copies share it.

    def __setstate__(self, state: dict[str, Data]) -> None:
        if "_draws" in state:  # Older pickles hold an itertools.count.
            state["_position"] = [next(state.pop("_draws"))]
        vars(self).update(state)

    def __call__(self, n: int) -> Data:
        return self.distribution.sample(n, rng=np.random.SeedSequence(self.next_key()))

    def moments(self, n: int, *, covariance: bool = True) -> Moments:
        """Draw the moments of new Gaussian rows.

        Parameters
        ----------
        n : int
            The number of rows.
        covariance : bool
            False draws the mean alone.

        Returns
        -------
        Moments

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.simulate(ga.Gaussian([1.0, 5.0]), rng=0).moments(10**12).mean.round(3)
        array([1., 5.])
        """
        return self.draw_moments(whole_number("n", n), covariance)

    def counts(self, n: int) -> Counts:
        """Draw the counts of new binary rows.

        Parameters
        ----------
        n : int
            The number of rows.

        Returns
        -------
        Counts

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.simulate(ga.BinaryProduct([0.0, 1.0]), rng=0).counts(1000).ones
        array([   0, 1000])
        """
        truth = as_product(self.distribution)
        n = whole_number("n", n)
        if n > MOST_BINARY_ROWS:
            raise ValueError(
                f"{n:.3g} binary rows are too many to count, as the most is "
                f"{MOST_BINARY_ROWS:.3g}; ask for fewer, or use a larger epsilon"
            )
        ones = np.random.default_rng(self.next_key()).binomial(n, truth.probabilities)
        return Counts.unchecked(n, ones, truth.labels)

    def scatters(self, degrees: float, size: int) -> Array:
        """Draw Wishart matrices.

        Parameters
        ----------
        degrees : float
            Each matrix is the scatter about their mean of `degrees` + 1 new Gaussian rows. Below
            the covariance's rank, it must be whole.
        size : int
            The number of matrices.

        Returns
        -------
        array of shape (size, d, d)

        Examples
        --------
        >>> import gaussadvice as ga
        >>> ga.simulate(ga.Gaussian([0.0, 0.0]), rng=0).scatters(30, size=5).shape
        (5, 2, 2)
        """
        truth = as_gaussian(self.distribution)
        size = whole_number("size", size)
        if number("degrees", degrees, 1, LARGEST) < truth.rank:
            whole_number("degrees below the rank", degrees)
        check_size(f"a stack of {size:,} matrices", size * truth.dimension**2)
        return _core.wisharts(self.next_key(), truth.whitening.root, degrees, size)

    # The rest is for the package's own use.

    def next_key(self) -> Key:
        """Names the random stream of the next draw."""
        position = self._position[0]
        self._position[0] = position + 1
        return *self._stem, position

    @property
    def n_draws(self) -> int:
        return self._position[0]

    def skip(self, draws: int) -> None:
        self._position[0] += draws

    def aligned(self, dimension: int | None, labels: Labels) -> Simulation:
        """The same stream of draws, with the columns in the order of `labels`."""
        distribution = self.distribution.aligned(labels)
        if dimension not in (None, distribution.dimension):
            raise ValueError(f"the source has {distribution.dimension} columns, not {dimension}")
        if distribution is self.distribution:
            return self
        aligned = copy.copy(self)
        aligned.distribution = distribution
        return aligned

    def contradiction(self, known: Gaussian) -> str | None:
        if as_gaussian(self.distribution).spread.equals(known.spread, SAME_COVARIANCE):
            return None
        return "the simulated noise does not have the known covariance"

    def draw_moments(self, n: int, covariance: bool) -> Moments:
        """As `moments`, for a count that is known to be sound."""
        truth = self.distribution
        if not isinstance(truth, Gaussian):
            truth = as_gaussian(truth)  # Refuses it.
        whitening = truth.whitening
        mean = whitening.colour(_core.normals(self.next_key(), whitening.rank))
        mean *= 1 / math.sqrt(n)
        mean += truth.location
        scatter = None
        if covariance:
            check_square(truth.dimension)
            scatter = _core.wisharts(self.next_key(), whitening.root, n - 1, 1)[0]
        return Moments.unchecked(n, mean, scatter, truth.labels)


def simulate(distribution: Advice, rng: Seed = None) -> Simulation:
    """Make a source from a known distribution, whose cost does not depend on the number of rows.

    Learners and testers take from it the statistics of each batch, drawn from their exact law, so
    a run that needs a billion rows is as quick as one that needs a hundred.

    Parameters
    ----------
    distribution : Gaussian or BinaryProduct
        The truth. Anything that serves as advice serves here too.
    rng : int or numpy.random.Generator, optional
        Seeds every draw.

    Returns
    -------
    Simulation
        A source, with the methods `moments`, `counts` and `scatters`.

    Examples
    --------
    >>> import gaussadvice as ga
    >>> source = ga.simulate(ga.Gaussian([1.0, 2.0]), rng=0)
    >>> ga.learn_mean(source, epsilon=1e-5).distribution.mean.round(3)
    array([1., 2.])
    """
    return Simulation(as_distribution(distribution), random_key(rng))
