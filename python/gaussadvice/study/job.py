"""Running replicates of one scenario: the work that a thread, a process or a cluster is sent."""

import copy
import math
import pickle
import time
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from gaussadvice import _core
from gaussadvice._base.blas import single_threaded_blas
from gaussadvice._base.laws import special
from gaussadvice._base.limits import thread_limit
from gaussadvice._base.types import Array
from gaussadvice._fits.fit import prepared
from gaussadvice._fits.mean import curves_of
from gaussadvice._inputs.arrays import as_vector
from gaussadvice._model.distances import comparable, kl_divergence, total_variation
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct
from gaussadvice.results import Learned
from gaussadvice.study.draw import Draw
from gaussadvice.study.methods import Empirical, Method
from gaussadvice.study.scenarios import Scenario
from gaussadvice.study.table import FAILED, KEPT_FAILURES, ROUTES, Batch, Failure, column_types
from gaussadvice.testers import Decision

_EMPIRICAL_GAUSSIAN = (-1, 0.0)


@dataclass
class Job:
    scenario: Scenario
    index: int
    methods: list[Method]
    seed: int
    tv: bool

    def __post_init__(self) -> None:
        scenario = self.scenario
        for method in self.methods:
            if (scenario.n or 0) < method.least_n:
                raise ValueError(
                    f"{method} needs n >= {method.least_n}, "
                    f"but scenario {self.index} has n={scenario.n}"
                )
            if method.gaussian_only and not isinstance(scenario.truth, Gaussian):
                raise TypeError(f"{method} is for Gaussians, and scenario {self.index} is binary")
        # Copies forget their cached factors, so that every worker computes them in the same way.
        self.scenario = replace(
            scenario, truth=copy.copy(scenario.truth), advice=copy.copy(scenario.advice)
        )
        self.with_rows = any(method.needs_rows(scenario) for method in self.methods)
        self.natives = [self._native(method) for method in self.methods]

    def _native(self, method: Method) -> tuple[int, float] | None:
        """The core's estimator for this method in this scenario, if it has one."""
        scenario, truth = self.scenario, self.scenario.truth
        if not isinstance(truth, Gaussian) or truth.rank < truth.dimension:
            return None
        if scenario.known_covariance:
            exact = truth._shares_covariance(scenario.advice)
            return method._native(scenario, self.with_rows) if exact else None
        plain = isinstance(method, Empirical) and not (self.with_rows or self.tv)
        return _EMPIRICAL_GAUSSIAN if plain and (scenario.n or 0) > truth.dimension else None

    def draw(self, replicate: int) -> Draw:
        return Draw(self.scenario, (self.seed, self.index, replicate), self.with_rows)

    def run(self, first: int, count: int) -> Batch:
        started = time.perf_counter()
        columns = {
            name: np.zeros((len(self.methods), count), kind)
            for name, kind in column_types(self.tv).items()
        }
        failures: list[Failure] = []
        with thread_limit(1), single_threaded_blas():
            for m, native in enumerate(self.natives):
                if native:
                    self._run_natively(
                        native, first, {name: values[m] for name, values in columns.items()}
                    )
            slow = [m for m, native in enumerate(self.natives) if not native]
            for i in range(count if slow else 0):
                draw = self.draw(first + i)
                for m in slow:
                    try:
                        row = self._measure(self.methods[m](draw))
                    except Exception as error:
                        row = {"n_samples": 0, "route": FAILED}
                        failures.append(
                            Failure(self.index, m, first + i, f"{type(error).__name__}: {error}")
                        )
                    for name, values in columns.items():
                        values[m, i] = row.get(name, math.nan)
        kept = [f for m in slow for f in [f for f in failures if f.method == m][:KEPT_FAILURES]]
        return Batch(self.index, first, columns, kept, time.perf_counter() - started)

    @cached_property
    def _whitened(self) -> tuple[Array, Array]:
        """The truth's mean, and the root in the form that the core takes."""
        truth, advice = self.scenario.truth, self.scenario.advice
        whitening = advice._whitening.symmetric
        root = whitening.root if advice._spread.ndim == 2 else np.sqrt(advice._spread)[None]
        if (advice._spread == 1).all():
            root = root[:0]
        return whitening.whiten(truth._mean - advice._mean), root

    def _run_natively(self, native: tuple[int, float], first: int, out: dict[str, Array]) -> None:
        key, n = (self.seed, self.index, first, 0), self.scenario.n or 0
        errors, whitening = (out["l2_error"], out["kl"]), self.scenario.truth._whitening
        if native == _EMPIRICAL_GAUSSIAN:
            _core.run_empirical_gaussian(key, whitening.root, whitening.symmetric.root, n, *errors)
        else:
            directions = prepared(curves_of, [self.scenario.advice]).directions
            _core.run_mean_estimator(key, *self._whitened, n, *native, directions, *errors)
        out["n_samples"][:] = n
        if self.tv:
            out["tv"][:] = special().erf(np.sqrt(out["kl"]) / 2)

    def _measure(self, result: Any) -> dict[str, float]:
        if isinstance(result, Decision):
            return {"n_samples": result.n_samples, "route": ROUTES.index(result.outcome.value)}
        route, n = "fixed", self.scenario.n or 0
        if isinstance(result, Learned):
            route, n = result.route if result.certified else "uncertified", result.n_samples
        estimate, truth = comparable(self._as_distribution(result), self.scenario.truth)
        row = {
            "l2_error": _l2_error(estimate, truth),
            "kl": kl_divergence(truth, estimate),
            "n_samples": n,
            "route": ROUTES.index(route),
        }
        return row | {"tv": total_variation(truth, estimate)} if self.tv else row

    def _as_distribution(self, result: Any) -> Any:
        """A bare vector is a mean, or a product's probabilities."""
        advice = self.scenario.advice
        if not (isinstance(result, list | tuple | float) or hasattr(result, "shape")):
            return result
        values = as_vector(result, "the method's result", advice.labels)[0]
        if len(values) != advice.dimension:
            raise ValueError(f"the method returned {len(values)} values, not {advice.dimension}")
        return (
            advice._moved_to(values.copy())
            if isinstance(advice, Gaussian)
            else BinaryProduct(values)
        )


def _l2_error(estimate: Any, truth: Any) -> float:
    """Over all the parameters: the probabilities, or the mean and the covariance's entries."""
    if isinstance(truth, BinaryProduct):
        return float(np.linalg.norm(estimate._p - truth._p))
    same_form = estimate._spread.ndim == truth._spread.ndim
    spread = (
        estimate._spread - truth._spread if same_form else estimate._covariance - truth._covariance
    )
    return math.hypot(np.linalg.norm(estimate._mean - truth._mean), np.linalg.norm(spread))


@lru_cache(maxsize=2)
def _unpacked(payload: bytes) -> Job:
    job: Job = pickle.loads(payload)
    return job


def run_packed(payload: bytes, first: int, count: int) -> Batch:
    """A worker keeps its latest jobs, so that it factors their covariances once."""
    return _unpacked(payload).run(first, count)
