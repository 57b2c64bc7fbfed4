"""Which of a checkpoint's results a run may keep."""

import hashlib
import itertools
import logging
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian
from gaussadvice.study.batch import PENDING, Batch, Results, Strip
from gaussadvice.study.checkpoint import Checkpoint, Description, Series
from gaussadvice.study.fingerprint import Fingerprint, fingerprint, first_difference, settled
from gaussadvice.study.job import Job, Task
from gaussadvice.study.scenarios import Scenario
from gaussadvice.study.workers import Workers

_RECHECKED = 3
"""Stored replicates of each scenario and method that are run again, for changes that code hides."""
_RELATIVE_SLACK, _ABSOLUTE_SLACK = 1e-6, 1e-12
"""Another machine may round differently."""
_LEAST_INTERVAL = 0.2
"""Seconds between writes. Each waits for the disk, which can take far longer than a task."""

_AFRESH = (
    "%s is run afresh, as %s. Its old results stay in %s. "
    "Custom(..., version=) lets you say when a method of your own has changed."
)
_log = logging.getLogger("gaussadvice")


class Journal:
    """Ties each scenario and method of a run to a series of the checkpoint."""

    def __init__(self, checkpoint: Checkpoint, study: Description, jobs: list[Job]) -> None:
        self._checkpoint = checkpoint
        self._study = replace(study, distributions=[_digest(job.scenario) for job in jobs])
        self._jobs = jobs
        self._methods = jobs[0].methods
        self._fingerprints = self._take_fingerprints()
        self._series: dict[tuple[int, int], Series] = {}
        self._changes: dict[str, str] = {}
        self._unsaved: list[tuple[int, Strip]] = []
        self._last_write = -math.inf

    def resume(self, results: Results, workers: Workers) -> None:
        """Adds the stored results that still hold, apart from failures, which are tried again."""
        checkpoint = self._checkpoint
        with checkpoint.transaction():
            stored = checkpoint.description()
            is_outdated = checkpoint.is_outdated
        if stored:
            self._require_extension_of(stored)
            self._study.replicates = max(self._study.replicates, stored.replicates)
        if stored and is_outdated:
            with checkpoint.transaction(writes=True):
                checkpoint.upgrade(stored)
        with checkpoint.transaction():
            known = checkpoint.series()
            self._choose_series(known)
            for place, series in self._series.items():
                for strip in checkpoint.strips(series.id, *place, self._study.tv):
                    results.add(strip, with_failures=False)
        workers.run(self._rechecks(results), lambda batch: self._compare(batch, results))
        self._start_series(first_id=len(known))
        for name, change in self._changes.items():
            _log.warning(_AFRESH, name, change, checkpoint.path)

    def save(self, batch: Batch, *, at_once: bool) -> None:
        self._unsaved += [(self._series[each.scenario, each.method].id, each) for each in batch]
        if at_once or time.monotonic() - self._last_write >= _LEAST_INTERVAL:
            self._write(wait=False)

    def finish(self) -> None:
        """Saves what is left, and notes which parts of each method are its own state."""
        self._write(wait=True)
        changed = []
        for method, after in enumerate(self._take_fingerprints()):
            if after != self._fingerprints[method]:
                changed += self._settle(method, after)
        if changed:
            with self._checkpoint.transaction(writes=True):
                for series in changed:
                    self._checkpoint.record(series)

    def _write(self, wait: bool) -> None:
        if self._unsaved and self._checkpoint.save(self._unsaved, wait=wait):
            self._unsaved = []
        self._last_write = time.monotonic()

    def _take_fingerprints(self) -> list[Fingerprint]:
        return [fingerprint(method.version or method) for method in self._methods]

    def _require_extension_of(self, stored: Description) -> None:
        study, count = self._study, len(stored.scenarios)
        agrees = {
            "its seed differs": stored.seed == study.seed,
            "its tv differs": stored.tv == study.tv,
            f"its methods are {stored.methods}": set(stored.method_keys) <= set(study.method_keys),
            "its scenarios differ": stored.distributions == study.distributions[:count],
            # A method can read them. As text, a NaN equals itself.
            "its scenarios' parameters differ": repr(stored.scenarios)
            == repr(study.scenarios[:count]),
        }
        for difference, holds in agrees.items():
            if not holds:
                raise self._different_study(difference)

    def _different_study(self, how: str) -> ValueError:
        path = self._checkpoint.path
        return ValueError(f"the checkpoint {path} is from a different study: {how}")

    def _choose_series(self, known: list[Series]) -> None:
        versions = defaultdict(list)
        for series in known:
            versions[series.scenario, series.method].append(series)
        for method, key in enumerate(self._study.method_keys):
            for scenario in range(len(self._jobs)):
                changes = [self._change(series, method) for series in versions[scenario, key]]
                if None in changes:
                    self._series[scenario, method] = versions[scenario, key][changes.index(None)]
                elif changes:
                    self._changes[self._study.methods[method]] = str(changes[0])

    def _change(self, series: Series, method: int) -> str | None:
        """Why the series is not from the method as it now is, or None if it is."""
        if series.fingerprint is None:
            is_named = self._methods[method].is_built_in or self._methods[method].version
            return None if is_named else "this old checkpoint did not record its code"
        if series.with_rows != self._jobs[series.scenario].depends_on_rows(method):
            return "it now shares a sample that is drawn in another way"
        path = first_difference(series.fingerprint, self._fingerprints[method])
        return None if path is None else f"it has changed ({' > '.join(path) or 'as a whole'})"

    def _rechecks(self, results: Results) -> Iterator[Task]:
        for scenario, job in enumerate(self._jobs):
            is_stored = results.routes[scenario] != PENDING
            methods_by_start = defaultdict(list)
            for method in np.flatnonzero(is_stored.any(axis=1)):
                methods_by_start[int(is_stored[method].argmax())].append(method)
            for first, methods in methods_by_start.items():
                window = is_stored[:, first : first + _RECHECKED]
                wanted = np.zeros_like(window)
                wanted[methods] = window[methods]
                yield Task(job, first, wanted)

    def _compare(self, batch: Batch, results: Results) -> None:
        for strip in batch:
            place = strip.scenario, strip.method
            ran = np.flatnonzero(strip.columns["route"] != PENDING)
            pairs = (
                (values[ran], results.columns[name][place][strip.first + ran])
                for name, values in strip.columns.items()
            )
            if all(
                np.allclose(*pair, _RELATIVE_SLACK, _ABSOLUTE_SLACK, equal_nan=True)
                for pair in pairs
            ):
                continue
            name = self._study.methods[strip.method]
            if not self._methods[strip.method].is_built_in:
                raise self._different_study(
                    f"{name} no longer gives the stored results. Has a file that it reads changed, "
                    "or does it use other randomness than draw.rng?"
                )
            self._changes[name] = "this release computes it differently"
            del self._series[place]
            results.forget(*place)

    def _start_series(self, first_id: int) -> None:
        """Gives a new series to whatever has none, and stores which series are current."""
        ids, keys = itertools.count(first_id), self._study.method_keys
        self._study.series = [[] for _ in self._jobs]
        for scenario, method in itertools.product(range(len(self._jobs)), range(len(keys))):
            if (scenario, method) not in self._series:
                self._series[scenario, method] = Series(next(ids), scenario, keys[method])
            series = self._series[scenario, method]
            if series.fingerprint is None:
                series.fingerprint = self._fingerprints[method]
                series.with_rows = self._jobs[scenario].depends_on_rows(method)
            self._study.series[scenario].append(series.id)
        with self._checkpoint.transaction(writes=True):
            self._checkpoint.describe(self._study)
            for series in self._series.values():
                self._checkpoint.record(series)

    def _settle(self, method: int, after: Fingerprint) -> list[Series]:
        own = [self._series[scenario, method] for scenario in range(len(self._jobs))]
        return [
            replace(series, fingerprint=settled(series.fingerprint or "", after)) for series in own
        ]


def _digest(scenario: Scenario) -> str:
    """Of all that decides a scenario's results. It must stay the same as in format 1."""
    digest = hashlib.sha256(repr((scenario.n, bool(scenario.known_covariance))).encode())
    for part in (*_parts_of(scenario.truth), *_parts_of(scenario.advice)):
        if isinstance(part, str):
            digest.update(part.encode())
        else:
            digest.update(repr(part.shape).encode() + part.astype("<f8").tobytes())
    return digest.hexdigest()


def _parts_of(given: Distribution) -> tuple[Array | str, ...]:
    if not isinstance(given, Gaussian):
        return (given.probabilities,)
    spread = given.stored_spread
    return given.location, *(spread if isinstance(spread, tuple) else [spread])
