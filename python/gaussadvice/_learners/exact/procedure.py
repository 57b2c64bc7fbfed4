"""Optimise, then test, on fresh samples. docs/guarantees.md has the proof."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from gaussadvice._fits.fit import Fit
from gaussadvice._learners.exact.attempts import Attempt, ScheduledAttempt, SequentialAttempt
from gaussadvice._learners.exact.family import AnyFamily, Look
from gaussadvice._learners.exact.gaussian import GaussianFamily
from gaussadvice._learners.exact.mean import MeanFamily
from gaussadvice._learners.exact.product import ProductFamily
from gaussadvice._learners.exact.user_risk import with_estimated_risk
from gaussadvice._learners.ledger import ADVICE, PLAIN, Ledger
from gaussadvice._learners.problem import TOO_SMALL, Claim, Kind, Problem, Statistics, Verdict
from gaussadvice._learners.targets import AnyTarget
from gaussadvice._model.batch_sums import width_of
from gaussadvice._model.distances import Distribution
from gaussadvice.results import Round

FAMILIES: dict[Kind, Callable[[int, float], AnyFamily]] = {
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
"""With less of delta than this left, the search ends."""
_LUCKY_COST = 0.6
"""A test is begun only if this part of its usual cost still beats the fallback."""
_FIRST_FIT, _LARGEST_FIRST_FIT = 0.015, 40
"""The first fit has this part of a test's cost, up to so many samples, or else the pilot."""
_NEAR_BEST, _LARGEST_ERROR = 0.8, 0.8
"""A candidate is tested from this part of its best count on, if its error is below this."""
_LEAST_GROWTH, _MOST_GROWTH = 1.25, 5
"""From one fit to the next, the count grows by a factor between these."""
_MOST_FITTED = 0.6
"""The part of a budget that may go to fitting."""
_HOPEFUL_ERRORS = 2
"""A test is given up only if it would be slow even at so many standard errors below its reading."""
_COSTLY_FEATURES, _NEARLY_ALL, _FAR_OFF = 5000, 0.9, 20
"""A fit of so many features is costly. It is not tried again if it had to change this part of them,
and would need so many times the samples."""
_NOMINAL_EPSILON, _LARGEST_EPSILON = 0.1, 0.9
"""With only a budget, the plan's epsilon is scaled from the first, and is at most the second."""

# These only keep the arithmetic finite.
_NEVER = 2**62
_MOST_COST, _MOST_ERROR, _LEAST_ERROR = 1e30, 1e6, 1e-9


@dataclass(slots=True)  # Never changed, but one is made at every look, and frozen ones are slow.
class Trial:
    """A frozen candidate under test."""

    fit: Fit[Distribution]
    earlier: Statistics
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
    last_fit: tuple[int, Distribution] | None = None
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

    def __init__(self, problem: Problem, target: AnyTarget, budget: int | None) -> None:
        self._problem, self._target = problem, target
        self._budget = math.inf if budget is None else budget
        self._family: AnyFamily | None = None

    def family(self, rank: int, epsilon: float) -> AnyFamily:
        if self._family is None or (self._family.rank, self._family.epsilon) != (rank, epsilon):
            self._family = FAMILIES[self._problem.kind](rank, epsilon)
        return self._family

    def start(self) -> ExactState:
        """Keeps back the least delta that the fallback can afford; all of it if no test can pay."""
        delta = self._problem.delta
        epsilon = self._problem.epsilon or self._reachable_epsilon()
        family = self.family(self._target.rank, epsilon)
        plain = family.advice_free_count(delta)
        share, count, first, expected = delta, plain, plain, float(plain)
        for part in _PLAIN_PARTS if self._target.can_fit else ():
            raised = family.advice_free_count(part * delta)
            if raised > _MOST_EXTRA * plain:
                continue
            cost = family.attempt_cost(_STAKE * (1 - part) * delta, self._target.advice)
            if family.pilot + cost < plain:
                share, count = part * delta, raised
                first = max(family.pilot, min(round(_FIRST_FIT * cost), _LARGEST_FIRST_FIT))
                expected = first + cost
            break
        is_searching = share < delta
        if self._problem.epsilon is None:
            count = _NEVER
            first = first if is_searching else count
        ledger = Ledger(delta).spend(PLAIN, share)
        return ExactState(ledger, epsilon, family.rank, plain, count, first, expected, is_searching)

    def _reachable_epsilon(self) -> float:
        family = self.family(self._target.rank, _NOMINAL_EPSILON)
        cost = min(family.attempt_cost(self._problem.delta, self._target.advice), _MOST_COST)
        return min(family.epsilon * math.sqrt(cost / self._budget), _LARGEST_EPSILON)

    def step(self, state: ExactState, pool: Statistics) -> None:
        """`pool` has the statistics of the first `state.next_stop` samples."""
        family = self.family(state.rank, state.epsilon)
        if pool.n >= state.n_fallback:
            return self._fall_back(state, pool)
        if state.trial is not None:
            self._look(state, state.trial, family, pool)
        if state.trial is None and state.verdict is None:
            self._search(state, family, pool)
        state.next_stop = min(state.next_stop, state.n_fallback)

    def _search(self, state: ExactState, family: AnyFamily, pool: Statistics) -> None:
        """Fits a candidate and perhaps begins its test, unless no test could beat the fallback."""
        n = pool.n
        cost = self._cost_of_next_test(state, family)
        is_late = n + _LUCKY_COST * cost >= state.n_fallback and self._problem.epsilon is not None
        if is_late or math.isinf(cost) or self._target.obstacle(pool):
            return _stop_searching(state)
        fit = self._target.fit(pool)
        if self._target.user_fit:
            fit = with_estimated_risk(fit, self._target, pool, state.last_fit)
            state.last_fit = n, fit.candidate
        error = min(fit.risk / n / family.radius, _MOST_ERROR)
        # With an error of k / n, pooling n and then testing costs n + cost / (1 - k / n).
        k = error * n
        best = k + math.sqrt(cost * k)
        ready = n >= _NEAR_BEST * best and error < _LARGEST_ERROR
        state.expected = n + cost / (1 - error) if ready else (math.sqrt(k) + math.sqrt(cost)) ** 2
        is_short = self._budget < min(state.expected, state.n_fallback)
        is_last_call = is_short or self._problem.epsilon is None
        if is_last_call:
            fitted_part = 1 / (1 + math.sqrt(cost / max(k, _LEAST_ERROR)))
            best = self._budget * min(fitted_part, _MOST_FITTED)
            ready = n >= _NEAR_BEST * best and n < self._budget
        outcome = "test it" if ready else "draw more"
        changed = fit.correction.changed
        state.rounds += (Round("fit", n, outcome, _distance(state, error), 0.0, changed),)
        if ready:
            attempt = self._begin_test(state, family, fit, n, cost, error, is_last_call)
            state.trial = Trial(fit, pool, attempt, cost, error)
            state.next_stop = n + (attempt.next_size or 0)
        elif best > _FAR_OFF * n and self._is_beyond_repair(state, fit):
            _stop_searching(state)
        else:
            state.next_stop = math.ceil(min(max(best, _LEAST_GROWTH * n), _MOST_GROWTH * n))

    def _cost_of_next_test(self, state: ExactState, family: AnyFamily) -> float:
        unspent = state.ledger.unspent
        if not state.is_searching or unspent <= _LEAST_STAKE * self._problem.delta:
            return math.inf
        return family.attempt_cost(_STAKE * unspent, self._target.advice)

    def _is_beyond_repair(self, state: ExactState, fit: Fit[Distribution]) -> bool:
        """A fit that already follows the sample in every feature will only follow it closer."""
        if not self._target.products or self._budget < state.n_fallback:
            return False
        features = width_of(state.rank, products=True)
        is_everywhere = fit.correction.changed > _NEARLY_ALL * features and 2 * fit.risk > features
        return features >= _COSTLY_FEATURES and is_everywhere

    def _begin_test(
        self,
        state: ExactState,
        family: AnyFamily,
        fit: Fit[Distribution],
        n: int,
        cost: float,
        error: float,
        is_last_call: bool,
    ) -> Attempt:
        """Spends the test's share of delta."""
        share = _STAKE * state.ledger.unspent
        state.ledger = state.ledger.spend(ADVICE, share)
        if is_last_call:
            return ScheduledAttempt(((int(self._budget) - n, share),))
        if isinstance(family, MeanFamily):
            return SequentialAttempt.planned(cost / (1 - error), share, error)
        own_cost = family.attempt_cost(share, fit.candidate) / (1 - error)
        return ScheduledAttempt.planned(own_cost, share, family.least_fresh)

    def _look(self, state: ExactState, trial: Trial, family: AnyFamily, pool: Statistics) -> None:
        fresh, candidate = pool.since(trial.earlier), trial.fit.candidate
        look, attempt = trial.attempt.look(family, fresh, candidate)
        claim = self._claim(trial, look.bound, pool) if look.bound < 1 else None
        if claim and claim.bound < (state.best.bound if state.best else 1):
            state.best = claim
        state.trial = None
        size = attempt.next_size
        if claim and self._problem.is_met_by(claim.bound):
            outcome = "accepted"
            state.verdict = Verdict(claim, state.n_without_advice)
        elif size is None or _is_hopeless(look, fresh.n, trial.cost):
            outcome = "abandoned"
        else:
            outcome = "draw more"
            # What is seen counts for more as the test goes on.
            seen = min(fresh.n / trial.cost, 1) ** 2 * (look.error - trial.expected)
            expected = min(max(trial.expected + seen / 2, 0), _LARGEST_ERROR)
            state.trial = Trial(trial.fit, trial.earlier, attempt, trial.cost, expected)
            state.next_stop = trial.earlier.n + size
            usual = trial.cost / (1 - expected)
            state.expected = trial.earlier.n + attempt.likely_size(fresh.n, usual)
        is_first = state.rounds[-1].action == "fit"
        share = state.ledger.share_of(ADVICE) if is_first else 0.0
        bound = claim.bound if claim and claim.bound < 1 else None
        distance = _distance(state, look.error)
        state.rounds += (Round("test", pool.n, outcome, distance, share, None, bound),)

    def _claim(self, trial: Trial, bound: float, pool: Statistics) -> Claim:
        target, candidate = self._target, trial.fit.candidate
        if target.is_singular(candidate) and target.leaves_support(pool, candidate):
            bound = 1.0
        return Claim(candidate, bound, trial.fit.correction)

    def _fall_back(self, state: ExactState, pool: Statistics) -> None:
        self._drop_unusable_advice(state, pool)
        state.trial = None
        _stop_searching(state)
        if pool.n >= state.n_fallback:
            share = state.ledger.share_of(PLAIN)
            state.rounds += (
                Round("fallback", pool.n, "returned", None, share, bound=state.epsilon),
            )
            claim = Claim(self._target.empirical(pool), state.epsilon)
            state.verdict = Verdict(claim, state.n_without_advice, self._remark(state))

    def _drop_unusable_advice(self, state: ExactState, pool: Statistics) -> None:
        """Rows that leave the advice's support need the count for their own dimension."""
        state.remark = self._target.obstacle(pool) or ""
        advice = self._target.advice
        if advice and self._target.products and self._target.leaves_support(pool, advice):
            state.rank = self._target.dimension
            count = self.family(state.rank, state.epsilon).advice_free_count
            state.n_without_advice = count(self._problem.delta)
            state.n_fallback = max(count(state.ledger.share_of(PLAIN)), state.n_fallback)

    def _remark(self, state: ExactState) -> str:
        if self._target.can_fit and state.ledger.share_of(PLAIN) == self._problem.delta:
            return state.remark or TOO_SMALL
        return state.remark

    def close(self, state: ExactState, pool: Statistics) -> Verdict:
        """The best claim if the samples end here, at a count that did not depend on them."""
        self._drop_unusable_advice(state, pool)
        family = self.family(state.rank, state.epsilon)
        claims = [state.best] if state.best else []
        if (bound := family.advice_free_bound(pool.n, state.ledger.share_of(PLAIN))) < 1:
            claims.append(Claim(self._target.empirical(pool), bound))
        if (trial := state.trial) and pool.n > trial.earlier.n:
            fresh = pool.since(trial.earlier)
            bound = trial.attempt.closing_bound(family, fresh, trial.fit.candidate)
            claims.append(self._claim(trial, bound, pool))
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


def _stop_searching(state: ExactState) -> None:
    state.is_searching = False
    state.next_stop = state.n_fallback
    state.expected = state.n_fallback


def _is_hopeless(look: Look, m: int, cost: float) -> bool:
    """Whether even a hopeful reading of m fresh samples says that starting afresh is quicker."""
    return not look.error - _HOPEFUL_ERRORS * look.noise < 1 - cost / (m + 2 * cost)


def _distance(state: ExactState, error: float) -> float:
    """Roughly the total variation, for a squared error in units of what a test can accept."""
    return min(state.epsilon * math.sqrt(max(error, 0)), 1.0)
