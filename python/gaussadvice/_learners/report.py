"""From a campaign to what users read: a result and a forecast."""

import math
from typing import Any

from gaussadvice._fits.fit import Correction
from gaussadvice._learners.campaign import Engine, State
from gaussadvice._learners.problem import Claim
from gaussadvice._learners.stationary.procedure import StationaryState
from gaussadvice._model.distances import total_variation_bounds
from gaussadvice.results import Forecast, Learned

_USEFUL_BOUND = 0.5
"""With a weaker bound than this, the best estimate matters more than the one that has the bound."""
_NO_ROWS = "no rows have been told yet"


def forecast_of(engine: Engine) -> Forecast:
    state, budget, n = engine.campaign.state, engine.campaign.budget, engine.n
    if state is None:
        raise ValueError("a forecast needs the number of columns: give advice, or dimension=")
    if engine.is_done:
        return Forecast(0, 0)
    if engine.campaign.problem.epsilon is None and budget is not None:
        return Forecast(budget - n, budget - n)
    expected, most = _totals(engine, state, engine.next_stop(to_look=True))
    return Forecast(min(expected, budget or expected) - n, min(most, budget or most) - n)


def _totals(engine: Engine, state: State, least: int) -> tuple[int, int]:
    """The counts at which it should end, and at which it must."""
    most = max(engine.procedure.most_rows(state), least)
    expected = engine.procedure.expected_rows(state, engine.n)
    return max(math.ceil(min(expected, most)), least), most


def result_of(engine: Engine, ending: str = "it stopped") -> Learned[Any]:
    """`ending` is what to say happened, if the rows end before there is a verdict."""
    campaign, problem = engine.campaign, engine.campaign.problem
    if engine.n == 0:
        return _before_any_row(engine)
    verdict, state = engine.verdict()
    n, claim = engine.n, verdict.claim
    if claim is None or not (problem.is_met_by(claim.bound) or claim.bound <= _USEFUL_BOUND):
        claim = _best_estimate(engine, claim, state)
    certified = claim.bound < 1 if problem.epsilon is None else problem.is_met_by(claim.bound)
    route = _route(engine, claim)
    reason, missing = _explain(engine, route, verdict.remark), 0
    if not certified and state.verdict is not None:
        reason = verdict.remark
    elif not certified:
        reason = f"{ending} after {n:,} rows"
        if problem.epsilon is not None:
            expected, most = _totals(engine, state, n + 1)
            missing = most - n
            reason += f"; it needs about {expected - n:,} more, and at most {missing:,} more"
        if verdict.claim is None and verdict.remark:
            reason += f"; {verdict.remark}"
    unused = Correction(weights=(0.0,) * len(problem.advices))
    correction = unused if route == "empirical" or claim.correction is None else claim.correction
    return Learned(
        distribution=claim.distribution.with_labels(campaign.labels),
        n_samples=n,
        n_without_advice=verdict.n_without_advice,
        certified=certified,
        tv_bound=problem.epsilon if certified and problem.epsilon else claim.bound,
        route=route,
        rounds=state.rounds,
        reason=reason,
        epsilon=problem.epsilon,
        delta=problem.delta,
        n_missing=missing,
        exact=problem.exact,
        corrected=str(correction),
        advice_weights=correction.weights,
    )


def _before_any_row(engine: Engine) -> Learned[Any]:
    problem, state = engine.campaign.problem, engine.campaign.state
    if not problem.advices:
        raise ValueError("the source gave no rows, and at least 1 is needed")
    return Learned(
        distribution=problem.advices[0],
        n_samples=0,
        n_without_advice=engine.procedure.rows_without_advice(state),
        certified=False,
        tv_bound=1.0,
        route="advice",
        rounds=(),
        reason=_NO_ROWS,
        epsilon=problem.epsilon,
        delta=problem.delta,
        n_missing=forecast_of(engine).at_most,
        exact=problem.exact,
        advice_weights=Correction.none(len(problem.advices)).weights,
    )


def _best_estimate(engine: Engine, bounded: Claim | None, state: State) -> Claim:
    """What is left of a weak bound carries over to it by the triangle inequality."""
    pool, target = engine.pool(), engine.target
    noise = max(state.noise.inflation, 1) if isinstance(state, StationaryState) else 1
    fit = target.best_estimate(pool, engine.campaign.batches, noise)
    if fit is None:
        return bounded or Claim(target.empirical(pool), 1.0)
    bound = 1.0
    if bounded is not None and bounded.bound < 1:
        gap = total_variation_bounds(fit.candidate, bounded.distribution).upper
        bound = min(bounded.bound + gap, 1.0)
    return Claim(fit.candidate, bound, fit.correction if target.advices else None)


def _route(engine: Engine, claim: Claim) -> str:
    if claim.correction is None:
        return "empirical"
    is_advice = any(claim.distribution is advice for advice in engine.campaign.problem.advices)
    return "advice" if is_advice else "optimized"


def _explain(engine: Engine, route: str, remark: str) -> str:
    if route == "advice":
        return "the advice passed the test as it was"
    if route == "optimized":
        what = "what fit= returned" if engine.user_fit else "a correction of the advice"
        return f"{what} passed the test"
    if not engine.target.can_fit:
        return "there was no advice"
    return remark or "the advice was too far off to save samples"
