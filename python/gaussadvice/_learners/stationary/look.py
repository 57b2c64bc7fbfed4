"""One look at the batches: the bounds of the plain estimate and of the advice.

A survey of the noise is costly, so it is made only if the last one says that a bound might pass.
A claim always rests on a survey of the very rows that it is made from.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

from gaussadvice import _core
from gaussadvice._base.types import Labels
from gaussadvice._fits.fit import Correction
from gaussadvice._learners.ledger import ADVICE
from gaussadvice._learners.problem import Claim
from gaussadvice._learners.stationary.contender import Contender
from gaussadvice._learners.stationary.plan import Plan
from gaussadvice._learners.stationary.stages import Candidate
from gaussadvice._learners.targets import AnyTarget
from gaussadvice._model.batch_sums import BatchSums
from gaussadvice._model.distances import Distribution
from gaussadvice._noise.metrics import Metric
from gaussadvice._noise.noise import FLAT, Direction, Noise
from gaussadvice._noise.survey import Survey

FLAT_ROWS = 8192
"""A column that should vary is believed to be constant only after so many rows."""
_CLOSE, _MOST_PROJECTED = 1.3, 200_000
"""The noise along the candidates' wanderings is measured only if a bound misses by this little, and
the features are few enough. Otherwise it is taken to be the loudest."""
_DOUBT = 1.5
"""An earlier survey may have put the noise too high by so many of its standard errors."""
_MOST_NEAR = 0.9
"""The largest fraction of pairs of batches that counts as too close to use."""


class Look:
    def __init__(
        self,
        target: AnyTarget,
        batches: BatchSums,
        labels: Labels,
        noise: Noise,
        plan_for: Callable[[Noise], Plan],
    ) -> None:
        self._target, self._batches, self._labels = target, batches, labels
        self._plan_for = plan_for
        self._surveys: dict[Metric, Survey] = {}
        self.noise, self.plan = noise, plan_for(noise)
        self.claims: list[Claim] = []
        self.advised_rows = math.inf
        """When the advice's bound should reach epsilon."""
        self.advised_error: float | None = None
        self.advised_bound = 1.0
        """This and the error may come from an earlier survey."""

    @property
    def best(self) -> Claim | None:
        return min(self.claims, key=lambda claim: claim.bound, default=None)

    def try_plain(self) -> None:
        batches = self._batches
        pool = self._target.statistics(batches, self._labels)
        empirical = self._target.empirical(pool)
        metric = self._target.metric(empirical, batches.origin, batches.n, self.noise.inflation)
        noise = self._survey(metric).noise
        if not noise.trouble and batches.n < FLAT_ROWS and self._target.is_flat(pool):
            noise = replace(noise, trouble=FLAT)
        self._adopt(noise)
        # Its whitened batches are large, and no other metric is the same.
        if self._target.products:
            self._surveys.clear()
        if not self.noise.trouble:
            self.claims.append(Claim(empirical, self.plan.curve(batches.n)))

    def try_advice(self, candidates: Sequence[Candidate], worth: float, floor: float) -> None:
        """Claims if the bound might be below `worth`. The estimate counts down to `floor`."""
        noise = self.noise
        while candidates and not noise.trouble and self.plan.ledger.share_of(ADVICE):
            contender = Contender.among(candidates, self._target, self._batches, noise)
            if contender is None:
                return None
            if contender.metric not in self._surveys and not self._might_pass(contender, worth):
                return None
            answer = contender.settle()
            survey = self._survey(contender.metric)
            if not self.claims:
                self._adopt(survey.noise)
            if survey.noise.lags <= noise.lags:
                return self._claim(contender, *answer, survey, floor)
            # The candidates must keep further from the batches that test them.
            noise = survey.noise

    def _survey(self, metric: Metric) -> Survey:
        if metric not in self._surveys:
            self._surveys[metric] = Survey(metric, self._batches)
        return self._surveys[metric]

    def _adopt(self, noise: Noise) -> None:
        self.noise, self.plan = noise, self._plan_for(noise)

    def _might_pass(self, contender: Contender, worth: float) -> bool:
        noise, direction = self.noise, self.noise.hoped_direction(len(self._batches.whole))
        seen, along = contender.seen(split=noise.axis > 0)
        estimate = seen - (noise.trace - noise.axis) / contender.n
        wander = min(direction.usual, noise.loudest_off_axis) * contender.spread
        squared = self._bound(contender, noise, estimate, wander, along, direction)
        renewed = math.sqrt(max(1 - noise.n / self._batches.n, 0))
        doubt = _DOUBT * renewed * noise.uncertainty * noise.trace / contender.n
        return contender.metric.total_variation(max(squared - doubt, 0)) <= worth

    def _claim(
        self,
        contender: Contender,
        answer: Distribution,
        correction: Correction,
        survey: Survey,
        floor: float,
    ) -> None:
        noise = survey.noise
        if noise.trouble or (2 * noise.lags + 2) * self._batches.size > contender.n:
            return
        seen, along = contender.seen(split=noise.axis > 0)
        estimate = max(seen - survey.variance_of_mean(contender.first_batch), floor)
        direction = survey.error_direction(contender.offset, contender.first_batch)
        wander = noise.loudest_off_axis * contender.spread
        squared = self._bound(contender, noise, estimate, wander, along, direction)
        is_close = self.plan.radius < squared < _CLOSE * self.plan.radius
        if wander and is_close and len(contender.offset) <= _MOST_PROJECTED:
            wander = min(
                survey.variance_along(contender.wanderings, contender.window.weights), wander
            )
            self._bound(contender, noise, estimate, wander, along, direction)
        if not self._leaves_support(answer):
            self.claims.append(Claim(answer, self.advised_bound, correction))

    def _leaves_support(self, answer: Distribution) -> bool:
        target = self._target
        if not target.is_singular(answer):
            return False
        return target.leaves_support(target.statistics(self._batches, None), answer)

    def _bound(
        self,
        contender: Contender,
        noise: Noise,
        estimate: float,
        wander: float,
        along: float,
        direction: Direction,
    ) -> float:
        """On the squared error."""
        near = min((2 * noise.lags + 1) * self._batches.size / contender.n, _MOST_NEAR)
        error_noise = noise.of_error_estimate(contender.n, near, wander, along, direction)
        share = self.plan.ledger.share_of(ADVICE)
        squared = _core.running_error_bound(estimate, contender.predicted, error_noise, share)
        squared = (math.sqrt(squared) + contender.detour) ** 2
        self.advised_error = contender.metric.total_variation(max(estimate + along**2, 0))
        self.advised_bound = contender.metric.total_variation(squared)
        self.advised_rows = self._batches.n * squared / self.plan.radius
        return squared
