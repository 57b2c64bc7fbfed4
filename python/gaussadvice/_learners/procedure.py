"""Optimise, then test: the procedure behind every learner. docs/guarantees.md has the proof."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic

from gaussadvice._learners.family import Family, Fit
from gaussadvice._sampling.stream import OutOfRowsError, S, Stream
from gaussadvice.results import Learned, Round

_MOST_EXTRA = 1.045
"""Useless advice may cost this many times the advice-free count."""
_STAKE = 0.85
"""The part of the unspent delta that each attempt gets."""
_FALLBACK_SHARES = (0.02, 0.05, 0.1, 0.14, 0.17, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8)


@dataclass(frozen=True, slots=True)
class Budget:
    n_without_advice: int
    n_fallback: int
    fallback_share: float


def plan(family: Family[Any], delta: float) -> Budget:
    """Keeps back the least delta that the fallback can afford; all of it if no attempt can pay."""
    plain = family.advice_free_count(delta)
    if family.advice is not None:
        for share in (delta * part for part in _FALLBACK_SHARES):
            count = family.advice_free_count(share)
            if count <= _MOST_EXTRA * plain:
                if family.pilot + family.attempt_cost(_STAKE * (delta - share)) < plain:
                    return Budget(plain, count, share)
                break
    return Budget(plain, plain, delta)


class Procedure(Generic[S]):
    def __init__(self, family: Family[S], stream: Stream[S], delta: float) -> None:
        self.family, self.stream, self.delta = family, stream, delta
        self.budget = plan(family, delta)
        self.rounds: list[Round] = []
        self.remark = ""

    def run(self, contradiction: Callable[[S], str | None], progress: bool) -> Learned[Any]:
        stream = self.stream
        with stream:
            stream.expect(self.budget.n_fallback, progress)
            missing, problem = 0, None
            try:
                accepted = self._search()
                answer = accepted or self._fall_back()
            except OutOfRowsError:
                self._drop_unusable_advice()
                accepted, missing = None, self.budget.n_fallback - stream.n
                problem = stream.shortfall(missing)
            problem = "; ".join(filter(None, (problem, contradiction(stream.pool))))
            advised = self.family.advice is not None and stream.n < self.budget.n_fallback
            if problem and (missing or accepted):
                answer = self.family.fit(stream.pool).candidate
        route, reason = self._explain(answer, advised)
        return Learned(
            distribution=answer._with_labels(stream.labels),
            n_samples=stream.n,
            n_without_advice=self.budget.n_without_advice,
            certified=not problem,
            tv_bound=1.0 if problem else self.family.epsilon,
            route=route,
            rounds=tuple(self.rounds),
            reason=problem or reason,
            epsilon=self.family.epsilon,
            delta=self.delta,
            n_missing=missing,
        )

    def _search(self) -> Any:
        """Fits and tests candidates until one passes, or no attempt could beat the fallback."""
        family, stream, limit = self.family, self.stream, self.budget.n_fallback
        unspent = self.delta - self.budget.fallback_share
        wanted = family.pilot
        while unspent > 1e-6 * self.delta:
            share = _STAKE * unspent
            cost = family.attempt_cost(share)
            if max(wanted, stream.n) + 0.6 * cost >= limit:
                break
            pool = stream.fill(max(wanted, min(round(0.015 * cost), 40)))
            if family.obstacle(pool):
                break
            fit = family.fit(pool)
            # With an error of k / n, pooling n and then testing costs n + cost / (1 - k / n).
            k = min(fit.error, 1e6) * pool.n
            best = k + math.sqrt(cost * k)
            ready = pool.n >= 0.8 * best and fit.error < 0.8
            self._record("fit", "test it" if ready else "draw more", fit.error, changed=fit.changed)
            if not ready:
                wanted = math.ceil(min(max(best, 1.25 * pool.n), 5 * pool.n))
                continue
            unspent -= share
            if self._passes(fit, share, cost):
                return fit.candidate
        return None

    def _passes(self, fit: Fit, share: float, cost: float) -> bool:
        attempt, stream = self.family.attempt(fit, share), self.stream
        start = stream.n
        fresh: S | None = None
        while (size := attempt.next_size()) and start + size < self.budget.n_fallback:
            batch = stream.take(start + size - stream.n)
            fresh = batch if fresh is None else fresh + batch
            look = attempt.look(fresh)
            # Give up once even a hopeful reading says that starting afresh would be quicker.
            hopeless = not look.error - 2 * look.noise < 1 - cost / (size + 2 * cost)
            outcome = "accepted" if look.accepted else "abandoned" if hopeless else "draw more"
            self._record("test", outcome, look.error, share)
            share = 0.0
            if look.accepted or hopeless:
                return look.accepted
        return False

    def _drop_unusable_advice(self) -> None:
        """Rows that leave the advice's support need the count for their own dimension."""
        if obstacle := self.family.obstacle(self.stream.pool):
            self.remark, self.family = obstacle, self.family.without_advice(self.stream.pool)
            share, count = self.budget.fallback_share, self.family.advice_free_count
            self.budget = Budget(count(self.delta), count(share), share)
            self.stream.expect(self.budget.n_fallback)

    def _fall_back(self) -> Any:
        self.stream.fill(self.budget.n_fallback)
        self._drop_unusable_advice()
        pool = self.stream.fill(self.budget.n_fallback)
        self.rounds.append(Round("fallback", pool.n, "returned", None, self.budget.fallback_share))
        return self.family.empirical(pool)

    def _record(
        self, action: str, outcome: str, error: float, share: float = 0, changed: int | None = None
    ) -> None:
        distance = min(self.family.epsilon * math.sqrt(max(error, 0)), 1.0)
        self.rounds.append(Round(action, self.stream.n, outcome, distance, share, changed))

    def _explain(self, answer: Any, advised: bool) -> tuple[str, str]:
        if answer is self.family.advice:
            return "advice", "the advice passed the test as it was"
        if advised:
            return "optimized", "a correction of the advice passed the test"
        if self.remark or self.family.advice is None:
            return "empirical", self.remark or "there was no advice"
        if self.budget.fallback_share == self.delta:
            return "empirical", "at this size, testing advice costs more than ignoring it"
        return "empirical", "the advice was too far off to save samples"
