"""One reading of the noise in a source's batches, in one metric."""

import math
from dataclasses import replace

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._noise.metrics import Metric
from gaussadvice._noise.noise import ANY_DIRECTION, DRIFTING, HIDDEN_PART, UNMIXED, Direction, Noise

# The large-sample guarantee rests on these: run benchmarks/any_sampler.py after changing one.
_SILENCE = 1e-18
"""Whitened batches that differ by less than this, squared, differ by rounding alone."""
_LOUD_AXIS, _WORTH_SPLITTING, _FEWEST_TO_SPLIT = 0.6, 1.3, 16
"""The metric's axis is looked at if it has this part of the loudest variance, and split off if it
has this many times that of any other direction."""
_STUDENT = 4
"""Student's t over the normal, squared, is about 1 + this / degrees at the usual shares."""
_PLAIN = 1.6
"""A direction is plainly seen from this many times the variance that could be hidden."""
_FEWEST_FOR_DIRECTION = 48
"""With fewer batches, the direction of an error is not looked into."""


class Survey:
    def __init__(self, metric: Metric, batches: BatchSums) -> None:
        self._metric, self._size, count = metric, batches.size, len(batches.whole)
        self._rows, scale = metric.whiten_batches(batches.whole)
        self._scale = scale / batches.size
        self._gram = _core.batch_gram(self._rows, self._scale) if metric.features else np.eye(count)
        """Of the batches' means about their own; off the axis, if that is split off."""
        if not metric.features or self._gram.trace() < _SILENCE * count:
            self._gram.fill(0)
        noise = Noise.of(_core.survey_noise(self._gram), count * batches.size, metric.features)
        self._has_slow_column = False
        if noise.trace and noise.trouble not in (UNMIXED, DRIFTING):
            noise = self._with_slowest_column(noise)
        if noise.trouble == UNMIXED and self._is_drifting(noise):
            noise = replace(noise, trouble=DRIFTING)
        self.noise = metric.completed(noise, batches)
        if metric.features >= _FEWEST_TO_SPLIT and noise.trace and not self.noise.trouble:
            self._split_axis(batches)

    @property
    def _is_slow(self) -> bool:
        """Whether one batch's covariance fails to show the long-run noise in some direction."""
        return self.noise.lags > 1 or self._has_slow_column

    def variance_of_mean(self, first_batch: int = 0) -> float:
        """Of the batches from this one on."""
        return _core.variance_of_mean(self._gram[first_batch:, first_batch:], self.noise.lags)

    def error_direction(self, offset: Array, first_batch: int = 0) -> Direction:
        """How loud the noise is along a candidate's error.

        `offset` is the mean of the batches from `first_batch` on, less the candidate, whitened.
        """
        gram = self._gram[first_batch:, first_batch:]
        if self._is_slow or len(gram) < _FEWEST_FOR_DIRECTION or not gram.trace():
            return ANY_DIRECTION
        if self.noise.axis:
            offset = offset - (offset @ self._metric.axis) * self._metric.axis
        projections = self._project(offset, first_batch)
        usual, hidden, excess = _core.error_direction(gram, projections, float(offset @ offset))
        # What neighbours add is not in these, so it is put back as for the loudest direction.
        per_row = self._size * self.noise.persistence
        # A direction that plainly stands out is not argued away by so noisy a statistic.
        bulk = self.noise.hoped_direction(len(gram)).usual
        standing_out = max(self.noise.loudest_off_axis - bulk - _PLAIN * per_row * hidden, 0)
        return Direction(
            per_row * usual + standing_out, per_row * HIDDEN_PART * hidden, per_row * excess
        )

    def variance_along(self, vectors: Array, weights: Array) -> float:
        """One row's variance along some whitened vectors: the weighted sum of v' K v.

        It is infinite where the batches cannot show it.
        """
        if self._is_slow:
            return math.inf
        if self.noise.axis:
            vectors = vectors - np.outer(vectors @ self._metric.axis, self._metric.axis)
        seen = float(self._project(vectors).var(axis=1, ddof=1) @ weights)
        return seen * self._size * self.noise.persistence

    def _project(self, whitened: Array, first_batch: int = 0) -> Array:
        """Each batch's mean along a vector, or along each of several."""
        weights = whitened.reshape(-1, self._metric.features)
        if weights.shape[1] < len(self._scale):  # Constant columns have no feature.
            weights, narrow = np.zeros((len(weights), len(self._scale))), weights
            weights[:, self._scale > 0] = narrow
        projections = _core.project_rows(self._rows[first_batch:], weights * self._scale)
        return projections.reshape(*whitened.shape[:-1], -1)

    def _with_slowest_column(self, noise: Noise) -> Noise:
        column = _core.slowest_column(self._rows)
        if column < 0 or not self._scale[column]:
            return noise
        series = (self._rows[:, column] - self._rows[:, column].mean()) * self._scale[column]
        gram = np.outer(series, series)
        found = _core.survey_noise(gram)
        alone = Noise.of(found, noise.n, 1)
        if not found.mixed:
            return replace(noise, trouble=alone.trouble)
        missed = alone.trace - noise.n * _core.variance_of_mean(gram, noise.lags)
        if alone.lags <= noise.lags or missed <= 0:
            return noise
        self._has_slow_column, variance = True, _doubted(alone)
        return replace(
            noise,
            trace=noise.trace + missed,
            trace_of_square=noise.trace_of_square
            + max(variance**2 - (alone.trace - missed) ** 2, 0),
            loudest=max(noise.loudest, variance),
        )

    def _is_drifting(self, noise: Noise) -> bool:
        """A drift is a straight line in the rows themselves, but not in their products."""
        width = self._metric.linear_features
        if width == self._metric.features:
            return False
        gram = _core.batch_gram(self._rows[:, :width], self._scale[:width])
        return Noise.of(_core.survey_noise(gram), noise.n, width).trouble == DRIFTING

    def _split_axis(self, batches: BatchSums) -> None:
        noise, along = self.noise, self._project(self._metric.axis)
        along -= along.mean()
        if along @ along / len(along) * self._size <= _LOUD_AXIS * noise.loudest:
            return
        on_axis = np.outer(along, along)
        off_axis = self._gram - on_axis
        alone = Noise.of(_core.survey_noise(on_axis), noise.n, 1)
        rest = Noise.of(_core.survey_noise(off_axis), noise.n, noise.features - 1)
        loudest = min(max(noise.loudest, alone.trace), math.sqrt(noise.trace_of_square))
        self.noise = replace(noise, loudest=loudest)
        is_sound = not (
            alone.trouble or rest.trouble or rest.lags > noise.lags or self._has_slow_column
        )
        if is_sound and alone.trace >= _WORTH_SPLITTING * rest.loudest:
            rest = self._metric.completed(rest, batches)
            axis = _doubted(alone)
            self.noise = replace(
                self.noise, axis=axis, off_axis=(rest.trace_of_square, rest.loudest)
            )
            self._gram = off_axis


def _doubted(alone: Noise) -> float:
    """One direction's variance is measured with far fewer degrees than a trace."""
    return alone.trace * (1 + _STUDENT / alone.degrees)
