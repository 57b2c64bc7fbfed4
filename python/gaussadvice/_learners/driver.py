"""The one loop that draws rows from a source for a learner, and loses none that were paid for."""

import warnings
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from gaussadvice._base.limits import check_samples
from gaussadvice._base.progress import progress_bar
from gaussadvice._base.types import Path
from gaussadvice._inputs.rows import Table
from gaussadvice._learners.checkpoint import Checkpoint
from gaussadvice._learners.learner import Learner
from gaussadvice._learners.targets import TARGETS, MeanTarget
from gaussadvice._sampling.parallel import Parallel, Reduction
from gaussadvice._sampling.repeats import RESTARTING, CallWatch, is_telling, signatures
from gaussadvice._sampling.rows import RowSource
from gaussadvice._sampling.simulate import Simulation
from gaussadvice.results import Learned


def drive(
    fresh: Learner[Any], source: Any, checkpoint: "Path | None", progress: bool
) -> Learned[Any]:
    file = None if checkpoint is None else Checkpoint(checkpoint)
    run = _Run(fresh, file.resume(fresh) if file else fresh)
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
                file.keep(run.learner)
        raise
    finally:
        if bar is not None:
            bar.close()


class _Run:
    def __init__(self, fresh: Learner[Any], learner: Learner[Any]) -> None:
        self._fresh, self.learner = fresh, learner
        self._in_hand: Table | None = None
        """The source's last chunk. The learner may not have all of it yet."""

    def steps(self, source: Any) -> Any:
        """A generator that feeds the learner, and pauses whenever it has more to save."""
        if isinstance(source, Simulation):
            source = self._aligned(source)
            if self.learner.engine.campaign.problem.exact:
                return self._simulate(source)
        return self._gather(source) if isinstance(source, Parallel) else self._read(source)

    def _aligned(self, simulation: Simulation) -> Simulation:
        engine = self.learner.engine
        aligned = simulation._like(engine.campaign.dimension, engine.campaign.labels)
        if engine.campaign.state is None or engine.campaign.labels is None:
            engine.start(aligned.distribution.dimension, aligned.distribution.labels)
        return aligned

    def _simulate(self, simulation: Simulation) -> Iterator[None]:
        engine = self.learner.engine
        simulation._skip(engine.campaign.simulated_draws)
        engine.flush()
        while not engine.is_done:
            engine.tell_simulated(simulation)
            is_mean = isinstance(engine.target, MeanTarget)
            if is_mean and (problem := simulation._contradicts(engine.target.yardstick)):  # type: ignore[attr-defined]
                engine.refuse(problem)
            yield

    def _read(self, source: Any) -> Iterator[None]:
        campaign = self.learner.engine.campaign
        rows = RowSource(source, campaign.dimension, campaign.labels, self.learner.n_samples)
        if self.learner.n_samples and not self.learner.done:
            yield from self._resume(rows)
        with self.learner.engine.interrupts:
            yield from self._read_to_the_end(rows)

    def _read_to_the_end(self, rows: RowSource) -> Iterator[None]:
        watch = CallWatch()
        while wanted := self.learner.ask():
            if not rows.is_table:
                self._check_limit(wanted)
            previous, table = rows.chunk, rows.take(wanted)
            if table is None:
                return
            if rows.is_sampler and rows.chunk is not previous and watch.repeats(table):
                self.learner.engine.refuse(RESTARTING)
            self._in_hand = None if rows.is_table else rows.chunk
            self.learner.tell_tables(table)
            yield

    def _resume(self, rows: RowSource) -> Iterator[None]:
        """A source that starts again from its first row must not be counted twice."""
        self.learner.engine.flush()
        opening, first = self.learner.engine.campaign.opening, list[Table]()
        seen: tuple[int, ...] = ()
        while len(seen) < len(opening) and seen == opening[: len(seen)]:
            # A sampler is called as it was the first time, so that it can repeat itself.
            table = rows.take(self._fresh.ask() if rows.is_sampler else len(opening) - len(seen))
            if table is None:
                break
            first.append(table.copy())
            seen += signatures(table, len(opening) - len(seen))
        if seen == opening and seen and (is_telling(opening) or not rows.is_sampler):
            if rows.is_sampler:
                warnings.warn(_PAYING_AGAIN, stacklevel=6)
            rows.renumber(-self.learner.n_samples)
            self.learner = self._fresh
        for table in first:
            self._in_hand = Table(table.values, table.labels, self.learner.n_samples)
            self.learner.tell_tables(self._in_hand)
            yield

    def _gather(self, source: Parallel) -> Iterator[None]:
        engine = self.learner.engine
        engine.flush()
        with source.run(engine.n, engine.campaign.budget) as pieces:
            while wanted := self.learner.ask():
                self._check_limit(wanted)
                for piece in pieces.next_ready(engine.n + wanted, self._reduction()):
                    if piece.sums is not None:
                        engine.tell_sums(piece.count, piece.sums)
                        continue
                    self._in_hand = piece.table(engine.campaign.dimension, engine.campaign.labels)
                    self.learner.tell_tables(self._in_hand)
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
        result = self.learner.result()
        cause = "the budget ended" if self.learner.done else "the source ran out"
        if result.reason.startswith("it stopped"):
            return replace(result, reason=result.reason.replace("it stopped", cause, 1))
        return result

    def attach_to(self, error: BaseException) -> None:
        """Gives the learner every good row in hand, without a step that could fail again."""
        engine = self.learner.engine
        if self._in_hand is not None and not engine.is_done:
            rest = self._in_hand.rows(engine.n - self._in_hand.first_row, len(self._in_hand))
            if len(good := TARGETS[self.learner.kind].good_rows(rest)):
                engine.hold(Table(np.array(good), rest.labels, engine.n))
        vars(error)["learner"] = self.learner
        if engine.n:
            vars(error)["samples"] = engine.all_statistics()
            error.add_note(
                f"The {engine.n:,} good rows drawn are in its `learner`, which can go on."
            )


_PAYING_AGAIN = (
    "the sampler has started again from the checkpoint's first row, so its rows are being paid for "
    "twice; give it a new seed, or use gaussadvice.parallel(draw, seed=...), which resumes in place"
)
