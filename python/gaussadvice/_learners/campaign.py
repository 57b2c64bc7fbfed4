"""A learner's whole state, and the engine that feeds rows to it."""

from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

import numpy as np

from gaussadvice._base.interrupts import Interrupts
from gaussadvice._base.types import Array, Labels
from gaussadvice._checks.gaussian import GaussianChecks
from gaussadvice._checks.product import ProductChecks
from gaussadvice._inputs.labels import either
from gaussadvice._inputs.rows import Table, chunk_rows
from gaussadvice._learners.exact.procedure import ExactProcedure, ExactState
from gaussadvice._learners.problem import Problem, Statistics, Verdict
from gaussadvice._learners.stationary.procedure import StationaryProcedure, StationaryState
from gaussadvice._learners.targets import TARGETS, AnyTarget, UserFit
from gaussadvice._model.batch_sums import BatchSums, check_room
from gaussadvice._sampling.repeats import Provenance
from gaussadvice._sampling.simulate import Simulation

_EXACT_BATCHES = 10
"""The exact procedure needs only the total. The batches are folds for a last estimate."""
_FIRST_CHECK = 256
"""The exact procedure checks its model at this many rows, at every doubling, and at its end."""
_BUFFERED_ROWS = 128
"""Smaller chunks wait for company, as each call on the core has a cost of its own."""
_CHUNKS_AT_ONCE = 8
"""Ctrl-C waits for at most so many chunks to be absorbed."""

State: TypeAlias = ExactState | StationaryState


@dataclass(slots=True)
class Campaign:
    """Everything that is saved."""

    problem: Problem
    budget: int | None
    dimension: int | None
    labels: Labels
    state: State | None = None
    """None until the dimension is known."""
    batches: BatchSums | None = None
    checks: GaussianChecks | ProductChecks | None = None
    next_check: int = _FIRST_CHECK
    simulated: Statistics | None = None
    """The statistics that came from `simulate`, and not as rows."""
    simulated_draws: int = 0
    """How far its random stream has gone."""
    waiting: list[Table] = field(default_factory=list)
    """Good rows that are not in the batches yet."""
    sources: list[Provenance] = field(default_factory=lambda: [Provenance()])
    """By which one that starts again is known. The last is the one in use."""
    rejections: int = 0
    """How often a source gave a bad row. A keyed source must not give it again."""


class Engine:
    """Stops fall at row numbers that the state names, so chunking changes nothing."""

    def __init__(self, campaign: Campaign, user_fit: UserFit | None) -> None:
        self.campaign, self.user_fit = campaign, user_fit
        self.interrupts = Interrupts()
        self._n_waiting = sum(map(len, campaign.waiting))
        if campaign.dimension is not None:
            self.start(campaign.dimension, campaign.labels)

    def start(self, dimension: int, labels: Labels) -> None:
        campaign, problem = self.campaign, self.campaign.problem
        self.target: AnyTarget = TARGETS[problem.kind](problem.advices, dimension, self.user_fit)
        if not problem.exact:  # An exact one may be fed by `simulate`, which needs no batches.
            self.require_room()
        kind = ExactProcedure if problem.exact else StationaryProcedure
        self.procedure: Any = kind(problem, self.target, campaign.budget)
        """Whichever takes the kind of state that the campaign has."""
        campaign.state = campaign.state or self.procedure.start()
        campaign.dimension, campaign.labels = dimension, either(labels, campaign.labels)

    @property
    def _capacity(self) -> int:
        return _EXACT_BATCHES if self.campaign.problem.exact else self.target.capacity

    def require_room(self) -> None:
        """Refuses batches that would be too large, before any row is paid for."""
        check_room(self.target.dimension, self._capacity, self.target.products)

    @property
    def n_absorbed(self) -> int:
        batches, simulated = self.campaign.batches, self.campaign.simulated
        return (0 if batches is None else batches.n) + (0 if simulated is None else simulated.n)

    @property
    def n(self) -> int:
        return self.n_absorbed + self._n_waiting

    @property
    def is_done(self) -> bool:
        state, budget = self.campaign.state, self.campaign.budget
        if state is None:
            return False
        return state.verdict is not None or (budget is not None and self.n_absorbed >= budget)

    def next_stop(self, to_look: bool = False) -> int:
        """The row count at which something is next decided; with `to_look`, at which it may end."""
        campaign, state = self.campaign, self.campaign.state
        if state is None:
            return 1
        stop = state.next_look if to_look else state.next_stop
        if campaign.problem.exact and campaign.simulated is None:
            stop = min(stop, campaign.next_check)
        return stop if campaign.budget is None else min(stop, campaign.budget)

    def hold(self, table: Table, given: Table | None = None) -> None:
        """Queues checked rows. Until `own` is called they are still in the caller's memory.

        `given` is what the source gave, if bad rows were taken out of it.
        """
        if self.campaign.state is None:
            self.start(table.dimension, table.labels)
        if self.campaign.batches is None and not self.campaign.waiting:
            self.require_room()
        self.campaign.labels = table.labels
        self.campaign.sources[-1].note(given or table)
        self.campaign.waiting.append(table)
        self._n_waiting += len(table)

    def own(self) -> None:
        """Copies what is left of the last table."""
        self._n_waiting = sum(map(len, self.campaign.waiting))
        self.campaign.waiting[-1:] = [table.copy() for table in self.campaign.waiting[-1:]]

    def tell(self, table: Table) -> None:
        buffered = min(_BUFFERED_ROWS, chunk_rows(table.dimension))
        waiting = self._n_waiting + len(table)
        if waiting < buffered and self.n_absorbed + waiting < self.next_stop():
            self.hold(table.copy())
            return
        try:
            self.hold(table)
            self.flush()
        except BaseException:
            self.own()
            raise

    def settle(self) -> None:
        """Takes any step that an exception put off."""
        if not self.is_done and self.n >= self.next_stop():
            self.flush()

    def flush(self) -> None:
        """Absorbs every waiting row, and takes each step as it falls due."""
        waiting = self.campaign.waiting
        if len(waiting) > 1:
            waiting[:] = _joined(waiting)
        self._step_if_due()
        if waiting:
            with self.interrupts as interrupts:
                while waiting and not self.is_done:
                    interrupts.whole(self._absorb_to_next_stop)
                    self._step_if_due()
        waiting.clear()
        self._n_waiting = 0

    def _absorb_to_next_stop(self) -> None:
        table = self.campaign.waiting[0]
        count = len(table)
        room = self.next_stop() - self.n_absorbed
        room = min(room, count, _CHUNKS_AT_ONCE * chunk_rows(table.dimension))
        self._absorb(table.rows(0, room))
        self.campaign.waiting[:1] = [table.rows(room, count)] if room < count else []
        self._n_waiting -= room

    def _absorb(self, table: Table) -> None:
        campaign, target = self.campaign, self.target
        if campaign.batches is None:
            origin = target.origin(table)
            campaign.batches = BatchSums.empty(origin, self._capacity, target.products)
            campaign.checks = target.checks(table) if campaign.problem.exact else None
        campaign.batches.add(table)
        if campaign.checks is not None:
            campaign.checks.read(table)

    def tell_sums(self, count: int, sums: Array) -> None:
        """Takes the next rows as their sums. No stop may fall among them."""
        self.flush()
        assert self.campaign.batches is not None
        if not self.is_done:
            with self.interrupts as interrupts:
                interrupts.whole(self.campaign.batches.add_sums, count, sums)
            self._step_if_due()

    def tell_simulated(self, simulation: Simulation) -> None:
        """Draws the statistics of all the rows up to the next stop."""
        campaign, state = self.campaign, self.campaign.state
        assert state is not None
        count = min(state.next_stop, campaign.budget or state.next_stop) - self.n_absorbed
        before = simulation.n_draws
        drawn = self.target.simulate(simulation, count)
        campaign.simulated_draws += simulation.n_draws - before
        campaign.simulated = drawn if campaign.simulated is None else campaign.simulated + drawn
        self._step_if_due()

    def refuse(self, reason: str) -> None:
        """Ends the campaign without a certificate."""
        state = self.campaign.state
        assert state is not None
        verdict = Verdict(None, self.procedure.rows_without_advice(state), reason)
        self.campaign.state = replace(state, verdict=verdict)

    def _step_if_due(self) -> None:
        """A step works on a copy, so an exception in it changes nothing."""
        campaign, state, n = self.campaign, self.campaign.state, self.n_absorbed
        if state is None or state.verdict is not None:
            return None
        if n >= state.next_stop:
            state = _copy_of(state)
            self.procedure.step(state, *self._evidence())
        if campaign.checks is not None and (state.verdict or n >= campaign.next_check):
            if problem := self._contradiction():
                return self.refuse(problem)
            campaign.next_check = 2 * n
        campaign.state = state

    def _evidence(self) -> tuple[Statistics | None] | tuple[BatchSums | None, Labels]:
        """What the procedure's `step` and `close` take after the state."""
        campaign = self.campaign
        return (self.pool(),) if campaign.problem.exact else (campaign.batches, campaign.labels)

    def _contradiction(self) -> str | None:
        checks, batches = self.campaign.checks, self.campaign.batches
        if checks is None or batches is None:
            return None
        return checks.contradiction(self.target.statistics(batches, self.campaign.labels))

    def pool(self) -> Statistics | None:
        """The statistics of the rows absorbed."""
        batches, simulated = self.campaign.batches, self.campaign.simulated
        if batches is None:
            return simulated
        pool = self.target.statistics(batches, self.campaign.labels)
        return pool if simulated is None else pool + simulated

    def all_statistics(self) -> Statistics | None:
        """With the waiting rows too."""
        total = self.pool()
        for part in map(self.target.summarise, self.campaign.waiting):
            total = part if total is None else total + part
        return total

    def verdict(self) -> tuple[Verdict, State]:
        """The final one, or what it would be if the rows ended here; and the state then."""
        self.flush()
        assert self.campaign.state is not None
        state = _copy_of(self.campaign.state)
        if state.verdict is not None:
            return state.verdict, state
        if problem := self._contradiction():
            state.verdict = Verdict(None, self.procedure.rows_without_advice(state), problem)
            return state.verdict, state
        return self.procedure.close(state, *self._evidence()), state


def _copy_of(state: State) -> State:
    """`copy.copy` takes several times as long, and this is done at every step."""
    clone = object.__new__(type(state))
    clone.__dict__ = state.__dict__.copy()
    return clone


def _joined(tables: list[Table]) -> list[Table]:
    """Small dense tables of one type become one."""
    first = tables[0]
    small = 0
    for table in tables:
        is_plain = isinstance(table.values, np.ndarray) and len(table) < _BUFFERED_ROWS
        if not is_plain or table.values.dtype != first.values.dtype:
            break
        small += 1
    if small < 2:
        return tables
    values = np.concatenate([table.values for table in tables[:small]])
    return [Table(values, first.labels, first.first_row), *tables[small:]]
