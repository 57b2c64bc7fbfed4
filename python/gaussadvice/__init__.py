"""Learn a Gaussian, or a binary product distribution, from samples plus advice that may be wrong."""

import importlib
from typing import Any

from gaussadvice import results, solvers, testers
from gaussadvice._base.limits import limits, thread_limit
from gaussadvice._base.paths import get_cmake_dir, get_include
from gaussadvice._estimators.gaussian import estimate_gaussian
from gaussadvice._estimators.mean import estimate_mean
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._learners.learn import learn_gaussian, learn_mean, learn_product
from gaussadvice._model.counts import Counts
from gaussadvice._model.distances import hellinger, kl_divergence, total_variation, total_variation_bounds
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import BinaryProduct
from gaussadvice._sampling.simulate import simulate
from gaussadvice.published import plan_covariance, plan_mean, test_and_optimize_covariance, test_and_optimize_mean
from gaussadvice.testers.certificates import certify_gaussian, certify_mean
from gaussadvice.testers.discrepancies import find_discrepancies

__all__ = [
    "BinaryProduct", "Counts", "Gaussian", "Moments", "PackedBits", "certify_gaussian", "certify_mean", "estimate_gaussian", "estimate_mean",
    "find_discrepancies", "get_cmake_dir", "get_include", "hellinger", "kl_divergence", "learn_gaussian", "learn_mean", "learn_product", "limits",
    "plan_covariance", "plan_mean", "results", "simulate", "solvers", "test_and_optimize_covariance", "test_and_optimize_mean", "testers",
    "thread_limit", "total_variation", "total_variation_bounds",
]


def __getattr__(name: str) -> Any:
    """Loads what is slow to import on first use."""
    if name in ("bounds", "plot", "sklearn", "study"):
        return importlib.import_module(f"{__name__}.{name}")
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
