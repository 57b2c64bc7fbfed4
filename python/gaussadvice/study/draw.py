"""One replicate's data, drawn as far as the methods ask for it."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array, Key
from gaussadvice._inputs.labels import labelled_rows
from gaussadvice._model.counts import Counts
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._sampling.simulate import Simulation
from gaussadvice.study.scenarios import Scenario

# The last word of a key. The core's batches use the first three as well. A source counts upward.
_MEAN, _FOLDS, _SCATTER, _ROWS, _METHOD = range(5)
_SOURCE, _OTHER_SOURCE = 1 << 32, 1 << 48


class Draw:
    """Every view describes the same n rows.

    The mean is drawn first, and the rest given it. So a method that needs only the mean gets the
    same results whatever other methods are in the study.
    """

    def __init__(self, scenario: Scenario, stem: tuple[int, int, int], with_rows: bool) -> None:
        self.scenario, self.advice = scenario, scenario.advice
        self._truth, self._stem, self._with_rows = scenario.truth, stem, with_rows

    def _key(self, purpose: int) -> Key:
        return *self._stem, purpose

    @property
    def n(self) -> int:
        if self.scenario.n is None:
            raise ValueError("the scenario has no n")
        return self.scenario.n

    @property
    def rng(self) -> np.random.Generator:
        """For a method's own randomness. Each access starts the replicate's stream afresh."""
        return np.random.default_rng(self._key(_METHOD))

    @property
    def source(self) -> Simulation:
        """An endless source of the truth, apart from the n rows. Each access starts it afresh."""
        return self._source_of(self._truth)

    def _source_of(self, distribution: Any, other: bool = False) -> Simulation:
        return Simulation(distribution, self._key(_OTHER_SOURCE if other else _SOURCE))

    @cached_property
    def mean(self) -> Array:
        whitening = self._truth._whitening.symmetric
        noise = _core.normals(self._key(_MEAN), whitening.rank) / math.sqrt(self.n)
        return np.asarray(self._truth._mean + whitening.colour(noise))

    @cached_property
    def moments(self) -> Moments:
        if self._with_rows:
            scatter = Moments.from_rows(self._rows)._scatter
        else:
            scatter = Simulation(self._truth, self._key(_SCATTER))._scatter(self._truth, self.n - 1)
        return Moments(self.n, self.mean, scatter, self.advice.labels)

    @cached_property
    def counts(self) -> Counts:
        return Simulation(self._truth, self._key(_MEAN)).counts(self.n)

    @property
    def rows(self) -> Any:
        """A copy of the rows, so that one method cannot spoil them for the next."""
        if not self._with_rows:
            raise ValueError("this method was declared with needs_rows=False")
        return labelled_rows(self._rows.copy(), self.advice.labels)

    @cached_property
    def _rows(self) -> Array:
        if not isinstance(self._truth, Gaussian):
            ordered = np.arange(self.n)[:, None] < self.counts._ones
            return np.random.default_rng(self._key(_ROWS)).permuted(ordered, axis=0)
        rows = self._truth._draw(self.n, self._key(_ROWS))
        return np.asarray(rows + (self.mean - rows.mean(axis=0)))

    def _whitened_fold_means(self, folds: int) -> Array:
        """Of consecutive runs of rows, less the advice's mean."""
        whiten, centre = self.advice._whitening.symmetric.whiten, self.advice._mean
        if self._with_rows:
            means = np.array([part.mean(axis=0) for part in np.array_split(self._rows, folds)])
        else:
            noise = self._truth._whitening.symmetric
            deviations = _core.draw_fold_means(
                self._key(_FOLDS), np.zeros(noise.rank), self.n, folds
            )
            means = self.mean + noise.colour(deviations)
        return np.ascontiguousarray(whiten(means - centre))
