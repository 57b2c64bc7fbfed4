"""Every row both fits and tests: the average of past fits, and an estimate of its error.

Each batch is compared with the last candidate that was fitted before it began, so the estimate is
unbiased whatever the fit does. docs/any-sampler.md has the formula.
"""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Array
from gaussadvice._fits.fit import Correction
from gaussadvice._learners.stationary.stages import Candidate, Stages
from gaussadvice._learners.targets import AnyTarget
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._model.distances import Distribution
from gaussadvice._noise.metrics import Metric
from gaussadvice._noise.noise import Noise

_CANCELLATION = 1e-13
"""The estimate is a difference of squared distances from the anchor, with this relative error."""


class Contender:
    """A window of stages, and how far to follow its candidates from the first of all, the anchor.

    It is measured in the metric of the latest candidate, until `settle` gives it its own.
    """

    def __init__(
        self, target: AnyTarget, stages: Stages, anchor: Candidate, batches: BatchSums, noise: Noise
    ) -> None:
        self._target, self._batches, self._noise, self._anchor = target, batches, noise, anchor
        self._anchor_point = target.point(anchor.distribution, batches.origin)
        self.follow = self.price = self.detour = self.predicted = 0.0
        """`price` is what choosing `follow` from the same rows could have hidden. `detour` is how
        far the answer is from the average, and `predicted` the squared error that fits expect."""
        if all(map(self._is_anchor, stages.candidates)) or not self._try_following(stages):
            self.follow = self.price = 0.0
            alone = Stages([stages.edges[0], stages.edges[-1]], [anchor])
            self._use(alone, np.zeros((1, len(self._anchor_point))))
            self._measure_by(self._metric(anchor.distribution))

    @classmethod
    def among(
        cls, candidates: Sequence[Candidate], target: AnyTarget, batches: BatchSums, noise: Noise
    ) -> "Contender | None":
        stages = Stages.of(candidates, batches, noise.lags)
        if not stages.candidates or stages.edges[0] > stages.edges[-1] / 2:
            return None
        return cls(target, stages, candidates[0], batches, noise)

    def _is_anchor(self, candidate: Candidate) -> bool:
        return candidate.distribution is self._anchor.distribution

    def _metric(self, distribution: Distribution) -> Metric:
        batches = self._batches
        return self._target.metric(distribution, batches.origin, batches.n, self._noise.inflation)

    def _rows_in(self, stages: Stages) -> Array:
        return np.array([(b - a) * self._batches.size for a, b in pairwise(stages.edges)], float)

    def _use(self, stages: Stages, moves: Array) -> None:
        batches, edges = self._batches, stages.edges
        self._stages, self._moves, self._rows = stages, moves, self._rows_in(stages)
        self._means = batches.run_means(edges, self._anchor_point)
        self.first_batch, self.n = edges[0], (edges[-1] - edges[0]) * batches.size

    def _measure_by(self, metric: Metric, moves: Array | None = None) -> None:
        self.metric, self._white_means = metric, metric.whiten(self._means)
        self._white_moves = metric.whiten(self._moves) if moves is None else moves
        self.window = _core.Window(self._rows, self._white_moves, self._white_means)

    def _try_following(self, stages: Stages) -> bool:
        """Whether the best window of the candidates should beat the anchor with all the rows."""
        target, origin, noise, edges = self._target, self._batches.origin, self._noise, stages.edges
        moves = np.empty((len(stages.candidates), len(self._anchor_point)))
        for move, candidate in zip(moves, stages.candidates, strict=True):
            move[:] = target.point(candidate.distribution, origin)
        moves -= self._anchor_point
        metric = self._metric(stages.candidates[-1].distribution)
        loudest = min(noise.hoped_direction(edges[-1]).usual, noise.loudest_off_axis)
        margin = _core.Margin(noise.off_axis[0] if noise.axis else noise.trace_of_square, loudest)
        whitened, choices = metric.whiten(moves), bisect_right(edges, edges[-1] / 2)
        start = _core.best_window_start(self._rows_in(stages), whitened, choices, margin)
        self._use(Stages(edges[start:], stages.candidates[start:]), moves[start:])
        self._measure_by(metric, whitened[start:])
        window = self.window
        length = window.length
        if not length:
            return False
        self.follow, fraction = 1.0, window.agreement / length
        price = 2 * noise.loudest / self.n * (1 + window.spread / length)
        is_free = target.user_fit is None and 0 < fraction < 1
        if is_free and window.gain(fraction) - price > window.gain(1):
            self.follow, self.price = fraction, price
        longest = (edges[-1] - edges[0]) * self._batches.size
        cost = margin(self.n, self.spread) - margin(longest, 0)
        if not window.gain(self.follow) - self.price > cost:
            return False
        errors = sum(
            rows * c.error
            for rows, c in zip(self._rows.tolist(), self._stages.candidates, strict=True)
        )
        self.predicted = max(self.follow * errors / self.n - self.spread, 0)
        if target.user_fit:
            self._nearest()
        return True

    def _nearest(self) -> Candidate:
        """With a user's estimator the answer is one of its own: the nearest to the average."""
        distances = np.linalg.norm(self.wanderings, axis=1)
        self.detour = float(distances.min())
        return self._stages.candidates[int(distances.argmin())]

    def settle(self) -> tuple[Distribution, Correction]:
        """The answer, in whose own metric everything is measured from now on."""
        if not self.follow:
            return self._anchor.distribution, self._anchor.correction
        if self._target.user_fit:
            nearest = self._nearest()
            answer, correction = nearest.distribution, nearest.correction
        else:
            point = self._anchor_point + self.follow * (self.window.weights @ self._moves)
            answer = self._target.at(point, self._batches.origin)
            moved = [c for c in self._stages.candidates if not self._is_anchor(c)]
            correction = moved[-1].correction
        own = self._metric(answer)
        if own is not self.metric:
            self._measure_by(own)
        if self._target.user_fit:
            stage = [c.distribution is answer for c in self._stages.candidates].index(True)
            self.detour = float(np.linalg.norm(self.wanderings[stage]))
        return answer, correction

    @property
    def spread(self) -> float:
        return self.follow**2 * self.window.spread

    @property
    def offset(self) -> Array:
        """The mean of the window's rows less the average candidate, whitened."""
        return self.window.mean - self.follow * self.window.average

    @property
    def wanderings(self) -> Array:
        """Each stage's candidate less the average, whitened."""
        return self.follow * (self._white_moves - self.window.average)

    def seen(self, split: bool) -> tuple[float, float]:
        """The squared error seen, with its noise still in it; and the error on the metric's axis.

        Only with `split` is the axis taken out of the first and put in the second.
        """
        window, follow = self.window, self.follow
        seen = window.distance * (1 + _CANCELLATION) - window.gain(follow) + self.price
        if not split:
            return seen, 0.0
        axis = self.metric.axis[:, None]
        on_axis = _core.Window(self._rows, self._white_moves @ axis, self._white_means @ axis)
        return seen - on_axis.distance + on_axis.gain(follow), float(self.offset @ self.metric.axis)
