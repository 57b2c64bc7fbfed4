"""Optimise, then test, on fresh samples. docs/guarantees.md has the proof."""

import math
from dataclasses import dataclass
from typing import Any

from gaussadvice._fits.fit import Fit
from gaussadvice._learners.exact.attempts import Attempt, ScheduledAttempt, SequentialAttempt
from gaussadvice._learners.exact.family import Family
from gaussadvice._learners.exact.gaussian import GaussianFamily
from gaussadvice._learners.exact.mean import MeanFamily
from gaussadvice._learners.exact.product import ProductFamily
from gaussadvice._learners.exact.user_risk import with_estimated_risk
from gaussadvice._learners.ledger import ADVICE, PLAIN, Ledger
from gaussadvice._learners.problem import TOO_SMALL, Claim, Problem, Verdict
from gaussadvice._learners.targets import Target
from gaussadvice._model.support import support_mismatch
from gaussadvice.results import Round

FAMILIES: dict[str, Any] = {
    "mean": MeanFamily,
    "gaussian": GaussianFamily,
    "product": ProductFamily,
}

# Tuning. None of these bears on the guarantee.
_MOST_EXTRA = 1.045
"""Useless advice may cost this many times the advice-free count."""
_PLAIN_PARTS = (0.02, 0.05, 0.1, 0.14, 0.17, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)
"""The parts of delta that may be kept for the fallback. Less leaves more for the advice."""
_STAKE = 0.85
"""The part of the unspent delta that each attempt gets."""
_LEAST_STAKE = 1e-6
_LUCKY_COST = 0.6
"""A test is begun only if this part of its usual cost still beats the fallback."""
_FIRST_FIT, _LARGEST_FIRST_FIT = 0.015, 40
"""The first fit has this part of a test's cost, up to so many samples, or else the pilot."""
_NEAR_BEST, _LARGEST_ERROR = 0.8, 0.8
"""A candidate is tested from this part of its best count on, if its error is below this."""
_LEAST_GROWTH, _MOST_GROWTH = 1.25, 5
_NEVER = 2**62
_MOST_FITTED = 0.6
"""The part of a budget that may go to fitting."""


@dataclass(frozen=True, slots=True)
class Trial:
    """A frozen candidate under test."""

    fit: Fit[Any]
    earlier: Any
    """The statistics that it was fitted to. The test sees only what came after them."""
    attempt: Attempt
    cost: float
    """The usual cost of a test at this share."""
    expected: float
    """Its squared error, over what a test can accept, as last predicted or seen."""


@dataclass
class ExactState:
    ledger: Ledger
    epsilon: float
    """The one that the plan is for. With only a budget, the one that it might reach."""
    rank: int
    n_without_advice: int
    n_fallback: int
    next_stop: int
    expected: float
    """The count at which it will probably end."""
    is_searching: bool
    trial: Trial | None = None
    last_fit: tuple[int, Any] | None = None
    """The count and the candidate."""
    best: Claim | None = None
    """The lowest bound of any look so far."""
    remark: str = ""
    rounds: tuple[Round, ...] = ()
    verdict: Verdict | None = None

    @property
    def next_look(self) -> int:
        return self.next_stop


class ExactProcedure:
    """Holds no state of its own: `step` changes the one that it is given."""

    def __init__(self, problem: Problem, target: Target, budget: int | None) -> None:
        self._problem, self._target = problem, target
        self._budget = math.inf if budget is None else budget
        self._family: Family | None = None

    def family(self, rank: int, epsilon: float) -> Family:
        if self._family is None or (self._family.rank, self._family.epsilon) != (rank, epsilon):
            self._family = FAMILIES[self._problem.kind](rank, epsilon)
        return self._family

    def start(self) -> ExactState:
        """Keeps back the least delta that the fallback can afford; all of it if no test can pay."""
        delta, epsilon = self._problem.delta, self._problem.epsilon or self._reachable_epsilon()
        family, advice = self.family(self._target.rank, epsilon), self._target.advice
        plain = family.advice_free_count(delta)
        share, count, first, expected = delta, plain, plain, float(plain)
        for part in _PLAIN_PARTS if self._target.can_fit else ():
            if (raised := family.advice_free_count(part * delta)) <= _MOST_EXTRA * plain:
                cost = family.attempt_cost(_STAKE * (1 - part) * delta, advice)
                if family.pilot + cost < plain:
                    share, count = part * delta, raised
                    first = max(family.pilot, min(round(_FIRST_FIT * cost), _LARGEST_FIRST_FIT))
                    expected = first + cost
                break
        if self._problem.epsilon is None:
            count = _NEVER
            first = first if share < delta else count
        ledger = Ledger(delta).spend(PLAIN, share)
        return ExactState(
            ledger, epsilon, family.rank, plain, count, first, expected, share < delta
        )

    def _reachable_epsilon(self) -> float:
        family = self.family(self._target.rank, 0.1)
        cost = min(family.attempt_cost(self._problem.delta, self._target.advice), 1e30)
        return min(family.epsilon * math.sqrt(cost / self._budget), 0.9)

    def step(self, state: ExactState, pool: Any) -> None:
        """`pool` has the statistics of the first `state.next_stop` samples."""
        family = self.family(state.rank, state.epsilon)
        if pool.n >= state.n_fallback:
            return self._fall_back(state, pool)
        if state.trial is not None:
            self._look(state, state.trial, family, pool)
        if state.trial is None and state.verdict is None:
            self._search(state, family, pool)
        state.next_stop = min(state.next_stop, state.n_fallback)

    def _search(self, state: ExactState, family: Family, pool: Any) -> None:
        """Fits a candidate and perhaps begins its test, unless no test could beat the fallback."""
        n, unspent = pool.n, state.ledger.unspent
        cost = math.inf
        if state.is_searching and unspent > _LEAST_STAKE * self._problem.delta:
            cost = family.attempt_cost(_STAKE * unspent, self._target.advice)
        is_late = n + _LUCKY_COST * cost >= state.n_fallback and self._problem.epsilon is not None
        if is_late or math.isinf(cost) or self._target.obstacle(pool):
            state.is_searching, state.next_stop = False, state.n_fallback
            state.expected = state.n_fallback
            return
        fit = self._target.fit(pool)
        if self._target.user_fit:
            fit = with_estimated_risk(fit, self._target, pool, state.last_fit)
            state.last_fit = n, fit.candidate
        error = min(fit.risk / n / family.radius, 1e6)
        # With an error of k / n, pooling n and then testing costs n + cost / (1 - k / n).
        k = error * n
        best, state.expected = k + math.sqrt(cost * k), (math.sqrt(k) + math.sqrt(cost)) ** 2
        ready = n >= _NEAR_BEST * best and error < _LARGEST_ERROR
        if ready:
            state.expected = n + cost / (1 - error)
        is_last_call = self._budget < min(state.expected, state.n_fallback)
        if is_last_call := is_last_call or self._problem.epsilon is None:
            best = self._budget * min(1 / (1 + math.sqrt(cost / max(k, 1e-9))), _MOST_FITTED)
            ready = n >= _NEAR_BEST * best and n < self._budget
        outcome = "test it" if ready else "draw more"
        self._record(state, "fit", n, outcome, error, changed=fit.correction.changed)
        if not ready:
            state.next_stop = math.ceil(min(max(best, _LEAST_GROWTH * n), _MOST_GROWTH * n))
            return
        state.ledger = state.ledger.spend(ADVICE, _STAKE * unspent)
        share = state.ledger.share_of(ADVICE)
        attempt: Attempt
        if is_last_call:
            attempt = ScheduledAttempt(((int(self._budget) - n, share),))
        elif isinstance(family, MeanFamily):
            attempt = SequentialAttempt.planned(cost / (1 - error), share, error)
        else:
            own_cost = family.attempt_cost(share, fit.candidate) / (1 - error)
            attempt = ScheduledAttempt.planned(own_cost, share, family.least_fresh)
        state.trial = Trial(fit, pool, attempt, cost, error)
        state.next_stop = n + (attempt.next_size or 0)

    def _look(self, state: ExactState, trial: Trial, family: Family, pool: Any) -> None:
        fresh, candidate = pool.since(trial.earlier), trial.fit.candidate
        look, attempt = trial.attempt.look(family, fresh, candidate)
        claim = Claim(candidate, self._checked(look.bound, pool, candidate), trial.fit.correction)
        if claim.bound < (state.best.bound if state.best else 1):
            state.best = claim
        accepted = self._problem.is_met_by(claim.bound)
        # Give up once even a hopeful reading says that starting afresh would be quicker.
        hopeless = not look.error - 2 * look.noise < 1 - trial.cost / (fresh.n + 2 * trial.cost)
        is_over = accepted or hopeless or attempt.next_size is None
        outcome = "accepted" if accepted else "abandoned" if is_over else "draw more"
        is_first = state.rounds[-1].action == "fit"
        share = state.ledger.share_of(ADVICE) if is_first else 0.0
        bound = claim.bound if claim.bound < 1 else None
        self._record(state, "test", pool.n, outcome, look.error, share, bound=bound)
        state.trial = None
        if accepted:
            state.verdict = Verdict(claim, state.n_without_advice)
        elif not is_over and attempt.next_size:
            # What is seen counts for more as the test goes on.
            seen = min(fresh.n / trial.cost, 1) ** 2 * (look.error - trial.expected)
            expected = min(max(trial.expected + seen / 2, 0), _LARGEST_ERROR)
            state.trial = Trial(trial.fit, trial.earlier, attempt, trial.cost, expected)
            state.next_stop = trial.earlier.n + attempt.next_size
            size = attempt.likely_size(fresh.n, trial.cost / (1 - expected))
            state.expected = trial.earlier.n + size

    def _checked(self, bound: float, pool: Any, candidate: Any) -> float:
        """A test says nothing of the directions that a singular candidate lacks."""
        is_singular = self._problem.kind != "product" and candidate.rank < candidate.dimension
        return 1.0 if is_singular and support_mismatch(pool, candidate) else bound

    def _fall_back(self, state: ExactState, pool: Any) -> None:
        self._drop_unusable_advice(state, pool)
        state.trial, state.is_searching = None, False
        state.next_stop = state.expected = state.n_fallback
        if pool.n >= state.n_fallback:
            share = state.ledger.share_of(PLAIN)
            state.rounds += (
                Round("fallback", pool.n, "returned", None, share, bound=state.epsilon),
            )
            claim = Claim(self._target.empirical(pool), state.epsilon)
            state.verdict = Verdict(claim, state.n_without_advice, self._remark(state))

    def _drop_unusable_advice(self, state: ExactState, pool: Any) -> None:
        """Rows that leave the advice's support need the count for their own dimension."""
        state.remark = self._target.obstacle(pool) or ""
        advice = self._target.advice
        if advice and self._target.products and support_mismatch(pool, advice):
            state.rank = self._target.dimension
            count = self.family(state.rank, state.epsilon).advice_free_count
            state.n_without_advice = count(self._problem.delta)
            state.n_fallback = max(count(state.ledger.share_of(PLAIN)), state.n_fallback)

    def _remark(self, state: ExactState) -> str:
        if self._target.can_fit and state.ledger.share_of(PLAIN) == self._problem.delta:
            return state.remark or TOO_SMALL
        return state.remark

    def close(self, state: ExactState, pool: Any) -> Verdict:
        """The best claim if the samples end here, at a count that did not depend on them."""
        self._drop_unusable_advice(state, pool)
        family = self.family(state.rank, state.epsilon)
        claims = [state.best] if state.best else []
        if (bound := family.advice_free_bound(pool.n, state.ledger.share_of(PLAIN))) < 1:
            claims.append(Claim(self._target.empirical(pool), bound))
        if (trial := state.trial) and pool.n > trial.earlier.n:
            candidate = trial.fit.candidate
            bound = trial.attempt.closing_bound(family, pool.since(trial.earlier), candidate)
            claims.append(
                Claim(candidate, self._checked(bound, pool, candidate), trial.fit.correction)
            )
        best = min(claims, key=lambda claim: claim.bound, default=None)
        return Verdict(best, state.n_without_advice, self._remark(state))

    def rows_without_advice(self, state: ExactState) -> int:
        return state.n_without_advice

    def expected_rows(self, state: ExactState, n: int) -> float:
        return state.expected

    def most_rows(self, state: ExactState) -> int:
        return state.n_fallback

    def fewest_rows(self, state: ExactState) -> int:
        return state.next_stop

    @staticmethod
    def _record(
        state: ExactState, action: str, n: int, outcome: str, error: float, *rest: Any, **named: Any
    ) -> None:
        distance = min(state.epsilon * math.sqrt(max(error, 0)), 1.0)
        state.rounds += (Round(action, n, outcome, distance, *rest, **named),)
