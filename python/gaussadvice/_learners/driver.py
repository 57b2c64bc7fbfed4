"""The one loop that draws rows from a source for a learner, and loses none that were paid for."""

from __future__ import annotations

from collections.abc import Generator
from contextlib import closing, suppress
from typing import Any, TypeAlias

import numpy as np

from gaussadvice._base.limits import check_samples
from gaussadvice._base.progress import progress_bar
from gaussadvice._base.types import Path, Source
from gaussadvice._inputs.rows import Table, chunk_rows
from gaussadvice._learners.checkpoint import Checkpoint
from gaussadvice._learners.learner import D, Learner
from gaussadvice._learners.report import result_of
from gaussadvice._learners.resume import skip_known_rows
from gaussadvice._learners.targets import TARGETS, MeanTarget
from gaussadvice._sampling.parallel import Parallel
from gaussadvice._sampling.piece import Reduction
from gaussadvice._sampling.repeats import RESTARTING, CallWatch
from gaussadvice._sampling.rows import RowSource
from gaussadvice._sampling.simulate import Simulation
from gaussadvice.results import Learned

Steps: TypeAlias = Generator[None, None, None]

_PATIENCE = 0.02
"""An iterator's rows are gathered for so many seconds: slow ones reach a checkpoint one by one."""


def drive(fresh: Learner[D], source: Source, checkpoint: Path | None, progress: bool) -> Learned[D]:
    file = None if checkpoint is None else Checkpoint(checkpoint)
    run = _Run(file.resume(fresh) if file else fresh)
    bar = progress_bar(0, " rows") if progress else None
    try:
        with closing(run.steps(source)) as steps:
            for _ in steps:
                if file:
                    file.keep(run.learner)
                if bar is not None:
                    bar.total = run.learner.n_samples + run.learner.forecast().expected
                    bar.update(run.learner.n_samples - bar.n)
        return run.result()
    except BaseException as error:
        run.attach_to(error)
        if file:
            with suppress(OSError):  # The first error is the one to report.
                file.keep(run.learner, even_if_no_further=True)
        raise
    finally:
        if bar is not None:
            bar.close()


class _Run:
    def __init__(self, learner: Learner[Any]) -> None:
        self.learner = learner
        self._in_hand: Table | None = None
        """The source's last chunk. The learner may not have all of it yet."""

    def steps(self, source: Source) -> Steps:
        """A generator that feeds the learner, and pauses whenever it has more to save."""
        if isinstance(source, Simulation):
            source = self._aligned(source)
            if self.learner.engine.campaign.problem.exact:
                return self._simulate(source)
        if self.learner.engine.campaign.state is not None:
            self.learner.engine.require_room()
        return self._gather(source) if isinstance(source, Parallel) else self._read(source)

    def _aligned(self, simulation: Simulation) -> Simulation:
        engine = self.learner.engine
        aligned = simulation.aligned(engine.campaign.dimension, engine.campaign.labels)
        if engine.campaign.state is None or engine.campaign.labels is None:
            engine.start(aligned.distribution.dimension, aligned.distribution.labels)
        return aligned

    def _simulate(self, simulation: Simulation) -> Steps:
        engine = self.learner.engine
        simulation.skip(engine.campaign.simulated_draws)
        engine.flush()
        target, problem = engine.target, None
        if isinstance(target, MeanTarget):
            problem = simulation.contradiction(target.yardstick)
        while not engine.is_done:
            engine.tell_simulated(simulation)
            if problem:
                engine.refuse(problem)
            yield

    def _read(self, source: Source) -> Steps:
        learner, engine, campaign = self.learner, self.learner.engine, self.learner.engine.campaign
        rows = RowSource(source, campaign.dimension, campaign.labels, engine.n, _PATIENCE)
        watch = CallWatch()
        with engine.interrupts:
            if engine.n and not learner.done:
                most = min(learner.forecast().at_most, chunk_rows(rows.dimension or 1))
                for new in skip_known_rows(campaign, rows, most):
                    self._tell(new, new)
            while wanted := learner.ask():
                if not rows.is_table:
                    self._check_limit(wanted)
                calls, table = rows.calls, rows.take(wanted)
                if table is None:
                    break
                provenance = campaign.sources[-1]
                provenance.calls = rows.calls
                provenance.first_call = provenance.first_call or rows.first_call
                if rows.calls > calls and watch.repeats(table):
                    engine.refuse(RESTARTING)
                self._tell(table, None if rows.is_table else rows.chunk)
                yield
        yield

    def _tell(self, table: Table, in_hand: Table | None) -> None:
        self._in_hand = in_hand
        self.learner.tell_tables(table)

    def _gather(self, source: Parallel) -> Steps:
        engine = self.learner.engine
        engine.flush()
        with source.run(engine.n, engine.campaign.budget, engine.campaign.rejections) as pieces:
            while wanted := self.learner.ask():
                self._check_limit(wanted)
                for piece in pieces.next_ready(engine.n + wanted, self._reduction()):
                    if piece.sums is not None:
                        engine.tell_sums(piece.count, piece.sums)
                        continue
                    table = piece.table(engine.campaign.dimension, engine.campaign.labels)
                    self._tell(table, table)
                yield

    def _reduction(self) -> Reduction | None:
        """The checks of the exact procedure need the rows themselves."""
        engine, campaign = self.learner.engine, self.learner.engine.campaign
        if campaign.batches is None:
            engine.flush()
        if campaign.batches is None:
            return None
        target = engine.target
        wanted = not campaign.problem.exact
        return Reduction(
            campaign.batches.origin, target.products, campaign.labels, target.check, wanted
        )

    def _check_limit(self, wanted: int) -> None:
        engine, budget = self.learner.engine, self.learner.engine.campaign.budget
        least = engine.n + wanted
        if engine.campaign.state is not None:
            least = max(least, engine.procedure.fewest_rows(engine.campaign.state))
        check_samples(min(least, budget or least))

    def result(self) -> Learned[Any]:
        if not self.learner.n_samples:
            raise ValueError("the source gave no rows, and at least 1 is needed")
        ending = "the budget ended" if self.learner.done else "the source ran out"
        return result_of(self.learner.engine, ending)

    def attach_to(self, error: BaseException) -> None:
        """Gives the learner every good row in hand, without a step that could fail again."""
        engine = self.learner.engine
        if self._in_hand is not None and not engine.is_done:
            rest = self._in_hand.rows(engine.n - self._in_hand.first_row, len(self._in_hand))
            good = np.array(TARGETS[self.learner.kind].good_rows(rest))
            engine.campaign.rejections += len(good) < len(rest)
            if len(good):
                engine.hold(Table(good, rest.labels, engine.n), given=rest)
            else:
                engine.campaign.sources[-1].note(rest)
        vars(error)["learner"] = self.learner
        if engine.n:
            vars(error)["samples"] = engine.all_statistics()
            error.add_note(
                f"The {engine.n:,} good rows drawn are in its `learner`, which can go on."
            )
