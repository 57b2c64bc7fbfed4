"""Two bounds race to epsilon: the plain estimate's, and that of the advice with its corrections.

docs/any-sampler.md has the method.
"""

import math
from dataclasses import dataclass

from gaussadvice._base.types import Labels
from gaussadvice._fits.fit import Correction
from gaussadvice._learners.ledger import ADVICE, Ledger
from gaussadvice._learners.problem import TOO_SMALL, Problem, Verdict
from gaussadvice._learners.stationary import schedule
from gaussadvice._learners.stationary.look import Look
from gaussadvice._learners.stationary.plan import Plan, plan_for
from gaussadvice._learners.stationary.stages import Candidate
from gaussadvice._learners.targets import AnyTarget
from gaussadvice._model.batch_sums import BatchSums, width_of
from gaussadvice._noise.noise import Noise
from gaussadvice.results import Round

# Tuning. None of these bears on the guarantee.
_COMMIT = 0.4
"""Delta is divided for good by this part of the expected count, before a bound can pass."""
_FIRST_PASSAGE = 0.8
"""The advice's bound wanders as it falls and meets epsilon in this part of its trend's time."""
_NOMINAL_EPSILON = 0.1
"""What costs are compared at, when there is only a budget."""
_WORTH_REPORTING = 0.99
"""When the rows end early, a weaker bound than this is not worth a survey."""
_LUCKIEST_PART = 0.25
"""No run ends before this part of what perfect advice usually takes."""


@dataclass
class StationaryState:
    ledger: Ledger
    """Empty until the shape of the noise is known."""
    noise: Noise
    candidates: tuple[Candidate, ...]
    next_fit: int | None
    next_look: int
    expected: float
    """The count at which it will probably end."""
    rounds: tuple[Round, ...] = ()
    verdict: Verdict | None = None

    @property
    def next_stop(self) -> int:
        return min(self.next_fit or self.next_look, self.next_look)


class StationaryProcedure:
    """Holds no state of its own: `step` changes the one that it is given."""

    def __init__(self, problem: Problem, target: AnyTarget, budget: int | None) -> None:
        self._problem, self._target, self._budget = problem, target, budget
        self._epsilon = problem.epsilon or _NOMINAL_EPSILON
        self._ideal = Noise.ideal(width_of(target.rank, target.products))
        self._last_plan: tuple[Noise, Ledger, Plan] | None = None
        self._ideal_rows = self._plan(self._ideal, Ledger(problem.delta)).rows_without_advice
        self._fewest = schedule.fewest_to_stop(self._ideal_rows)

    def start(self) -> StationaryState:
        target, ledger = self._target, Ledger(self._problem.delta)
        unchanged = Correction.none(len(target.advices))
        plan = self._plan(self._ideal, ledger)
        return StationaryState(
            ledger=ledger,
            noise=self._ideal,
            candidates=(Candidate(0, target.advice, unchanged),) if target.advice else (),
            next_fit=schedule.first_fit(target) if target.can_fit else None,
            next_look=schedule.first_look(target),
            expected=max(min(plan.plain_rows, plan.test_rows), self._fewest),
        )

    def step(self, state: StationaryState, batches: BatchSums, labels: Labels) -> None:
        """`batches` holds the first `state.next_stop` rows."""
        if batches.n >= state.next_look:
            self._look(state, batches, labels)
        if state.verdict is None and state.next_fit is not None and batches.n >= state.next_fit:
            self._fit(state, batches, labels)

    def close(self, state: StationaryState, batches: BatchSums, labels: Labels) -> Verdict:
        """The best claim if the rows end here."""
        fault = self._target.fault(batches)
        if batches.n < (least := schedule.fewest_rows(self._target)):
            fault = f"measuring the noise takes at least {least} rows"
        if fault:
            return Verdict(None, self.rows_without_advice(state), fault)
        look = self._begin_look(state, batches, labels)
        look.try_plain()
        # A bound that is reported, not just compared with epsilon, claims no more than luck allows.
        look.try_advice(state.candidates, _WORTH_REPORTING, floor=0)
        return self._verdict(look, batches, labels)

    def rows_without_advice(self, state: StationaryState) -> int:
        return self._plan(state.noise, state.ledger).rows_without_advice

    def expected_rows(self, state: StationaryState, n: int) -> float:
        is_advised = state.expected < self._plan(state.noise, state.ledger).plain_rows
        return n + (state.expected - n) * (_FIRST_PASSAGE if is_advised else 1)

    def most_rows(self, state: StationaryState) -> int:
        plain_rows = self._plan(state.noise, state.ledger).plain_rows
        return max(schedule.most_rows(state.noise, plain_rows), self._fewest)

    def fewest_rows(self, state: StationaryState) -> int:
        """It can hardly end before this, even with perfect advice."""
        if state.noise.trouble or not state.noise.n:
            return 0
        plan = self._plan(state.noise, state.ledger)
        return int(_LUCKIEST_PART * min(plan.plain_rows, plan.test_rows))

    def _plan(self, noise: Noise, ledger: Ledger) -> Plan:
        if self._last_plan is not None:
            last_noise, last_ledger, plan = self._last_plan
            if last_noise is noise and last_ledger is ledger:
                return plan
        plan = plan_for(self._problem.kind, self._epsilon, noise, ledger, self._target.can_fit)
        self._last_plan = noise, ledger, plan
        return plan

    def _fit(self, state: StationaryState, batches: BatchSums, labels: Labels) -> None:
        if state.ledger.entries and not state.ledger.share_of(ADVICE):
            state.next_fit = None
            return
        n, inflation = batches.n, max(state.noise.inflation, schedule.QUIETEST)
        fit = self._target.fit(self._target.statistics(batches, labels), inflation)
        if not state.candidates or fit.candidate is not state.candidates[-1].distribution:
            error = fit.risk * inflation / n if math.isfinite(fit.risk) else 0
            anchor, *others = *state.candidates, Candidate(n, fit.candidate, fit.correction, error)
            state.candidates = (anchor, *others[-schedule.most_candidates(batches) :])
        state.rounds += (Round("fit", n, "draw more", changed=fit.correction.changed),)
        wanted = schedule.next_fit(n, state.expected, has_moved=fit.risk > 0)
        state.next_fit = batches.boundary_from(wanted)

    def _begin_look(self, state: StationaryState, batches: BatchSums, labels: Labels) -> Look:
        ledger = state.ledger
        return Look(
            self._target, batches, labels, state.noise, lambda noise: self._plan(noise, ledger)
        )

    def _look(self, state: StationaryState, batches: BatchSums, labels: Labels) -> None:
        n = batches.n
        if fault := self._target.fault(batches):
            state.verdict = Verdict(None, self.rows_without_advice(state), fault)
            return
        look = self._begin_look(state, batches, labels)
        if schedule.is_plain_due(n, look.noise, look.plan):
            look.try_plain()
        look.try_advice(state.candidates, self._problem.epsilon or 0, floor=-math.inf)
        noise, plan, best = look.noise, look.plan, look.best
        state.noise, state.expected = noise, min(plan.plain_rows, look.advised_rows)
        passed = best is not None and self._problem.is_met_by(best.bound) and n >= self._fewest
        is_due = self._problem.epsilon and not noise.trouble and n >= _COMMIT * state.expected
        share = 0.0
        if not state.ledger.entries and (passed or is_due):
            state.ledger, share = plan.ledger, self._problem.delta
        outcome = "accepted" if passed else "not trusted" if noise.trouble else "draw more"
        bound = None if noise.trouble else min(plan.curve(n), look.advised_bound)
        state.rounds += (Round("test", n, outcome, look.advised_error, share, bound=bound),)
        if passed or self._is_hopeless(noise, n):
            state.verdict = self._verdict(look, batches, labels)
        elif self._problem.epsilon is None:
            state.next_look = batches.boundary_from(2 * n)
        else:
            latest = state.candidates[-1] if state.candidates else None
            fitting = latest.n * latest.error / plan.radius if latest else 0
            wanted = schedule.next_look(n, noise, plan, look.advised_rows, fitting)
            state.next_look = batches.boundary_from(max(wanted, self._fewest))

    def _is_hopeless(self, noise: Noise, n: int) -> bool:
        trouble = noise.trouble
        return trouble is not None and schedule.is_hopeless(
            trouble, n, self._ideal_rows, self._budget
        )

    def _verdict(self, look: Look, batches: BatchSums, labels: Labels) -> Verdict:
        best, remark = look.best, look.noise.trouble or ""
        if best and best.correction is None and self._target.can_fit:
            remark = self._target.obstacle(self._target.statistics(batches, labels)) or ""
            remark = remark or ("" if look.plan.ledger.share_of(ADVICE) else TOO_SMALL)
        return Verdict(best, look.plan.rows_without_advice, remark)
