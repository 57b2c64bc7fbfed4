"""Learn a Gaussian or a binary product from samples plus advice that may be wrong."""

import importlib
from typing import TYPE_CHECKING, Any

from gaussadvice import results
from gaussadvice._base.limits import limits, thread_limit
from gaussadvice._base.paths import get_cmake_dir, get_include
from gaussadvice._certificates.certify import certify_gaussian, certify_mean
from gaussadvice._certificates.drift.find import find_discrepancies
from gaussadvice._estimators.gaussian import estimate_gaussian
from gaussadvice._estimators.mean import estimate_mean
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._model.counts import Counts
from gaussadvice._model.covariance.base import Covariance
from gaussadvice._model.distances import (
    hellinger,
    kl_divergence,
    total_variation,
    total_variation_bounds,
)
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import BinaryProduct
from gaussadvice._sampling.simulate import simulate

if TYPE_CHECKING:
    from gaussadvice import bounds as bounds
    from gaussadvice import plot as plot
    from gaussadvice import sklearn as sklearn
    from gaussadvice import solvers, testers
    from gaussadvice import study as study
    from gaussadvice._learners.learn import learn_gaussian, learn_mean, learn_product
    from gaussadvice._learners.learner import (
        GaussianLearner,
        MeanLearner,
        ProductLearner,
        load_learner,
    )
    from gaussadvice._sampling.parallel import parallel
    from gaussadvice.published import (
        plan_covariance,
        plan_mean,
        test_and_optimize_covariance,
        test_and_optimize_mean,
    )

__all__ = [
    "BinaryProduct",
    "Counts",
    "Covariance",
    "Gaussian",
    "GaussianLearner",
    "MeanLearner",
    "Moments",
    "PackedBits",
    "ProductLearner",
    "certify_gaussian",
    "certify_mean",
    "estimate_gaussian",
    "estimate_mean",
    "find_discrepancies",
    "get_cmake_dir",
    "get_include",
    "hellinger",
    "kl_divergence",
    "learn_gaussian",
    "learn_mean",
    "learn_product",
    "limits",
    "load_learner",
    "parallel",
    "plan_covariance",
    "plan_mean",
    "results",
    "simulate",
    "solvers",
    "test_and_optimize_covariance",
    "test_and_optimize_mean",
    "testers",
    "thread_limit",
    "total_variation",
    "total_variation_bounds",
]

# Pickles name a class by its module, so the stored ones live here, wherever their files move.
for _stored in (BinaryProduct, Counts, Covariance, Gaussian, Moments):
    _stored.__module__ = __name__

_HOMES = {
    **dict.fromkeys(("learn_gaussian", "learn_mean", "learn_product"), "_learners.learn"),
    **dict.fromkeys(
        ("GaussianLearner", "MeanLearner", "ProductLearner", "load_learner"), "_learners.learner"
    ),
    "parallel": "_sampling.parallel",
}


def __getattr__(name: str) -> Any:
    """Loads the upper layers on first use, which keeps the import quick."""
    if name in ("bounds", "plot", "published", "sklearn", "solvers", "study", "testers"):
        return importlib.import_module(f"{__name__}.{name}")
    if name in __all__:
        home = importlib.import_module(f"{__name__}.{_HOMES.get(name, 'published')}")
        globals()[name] = getattr(home, name)
        return globals()[name]
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "bounds", "published", "study"]
