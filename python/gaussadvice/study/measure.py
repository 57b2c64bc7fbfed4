"""From what a method returned to a row of results."""

import math
from typing import TypeAlias

import numpy as np

from gaussadvice import _core
from gaussadvice._base.types import Data
from gaussadvice._inputs.arrays import as_vector
from gaussadvice._model.covariance.base import row_bands
from gaussadvice._model.distances import Distribution, comparable, kl_divergence, total_variation
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct, as_product
from gaussadvice.results import Learned
from gaussadvice.study.batch import ROUTES
from gaussadvice.study.scenarios import Scenario
from gaussadvice.testers import Decision

Measures: TypeAlias = dict[str, float]


def measure(result: Data, scenario: Scenario, tv: bool) -> Measures:
    """`route` comes last."""
    if isinstance(result, Decision):
        return {"n_samples": result.n_samples, "route": ROUTES.index(result.outcome.value)}
    route, n = "fixed", scenario.n or 0
    if isinstance(result, Learned):
        route = result.route if result.certified else "uncertified"
        n = result.n_samples
    estimate, truth = comparable(_as_distribution(result, scenario.advice), scenario.truth)
    errors = {"l2_error": l2_error(estimate, truth), "kl": kl_divergence(truth, estimate)}
    if tv and isinstance(truth, BinaryProduct):
        chances = truth.probabilities, estimate.probabilities
        errors["tv"] = _core.study_total_variation(*chances, errors["kl"])
    elif tv:
        errors["tv"] = total_variation(truth, estimate)
    return errors | {"n_samples": n, "route": ROUTES.index(route)}


def _as_distribution(result: Data, advice: Distribution) -> Data:
    """A bare vector is a mean, or a product's probabilities."""
    if not (isinstance(result, list | tuple | float) or hasattr(result, "shape")):
        return result
    values, _ = as_vector(result, "the method's result", advice.labels)
    if len(values) != advice.dimension:
        raise ValueError(f"the method returned {len(values)} values, not {advice.dimension}")
    if isinstance(advice, Gaussian):
        return advice.moved_to(values.copy())
    return BinaryProduct(values)


def l2_error(estimate: Distribution, truth: Distribution) -> float:
    """Over all the parameters: the probabilities, or the mean and the covariance's entries."""
    if isinstance(estimate, Gaussian) and isinstance(truth, Gaussian):
        shift = np.linalg.norm(estimate.location - truth.location)
        return math.hypot(shift, _covariance_error(estimate, truth))
    gaps = as_product(estimate).probabilities - as_product(truth).probabilities
    return float(np.linalg.norm(gaps))


def _covariance_error(estimate: Gaussian, truth: Gaussian) -> float:
    mine, theirs = estimate.spread, truth.spread
    if mine.equals(theirs):
        return 0
    if mine.is_diagonal and theirs.is_diagonal:
        return float(np.linalg.norm(mine.variances - theirs.variances))
    columns = slice(None)
    gaps = (
        mine.block(rows, columns) - theirs.block(rows, columns)
        for rows in row_bands(mine.dimension)
    )
    return math.hypot(*map(np.linalg.norm, gaps))
