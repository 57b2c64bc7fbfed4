"""The paper's two learners, with the repairs listed in docs/departures.md."""

from gaussadvice.published.covariance import plan_covariance, test_and_optimize_covariance
from gaussadvice.published.mean import plan_mean, test_and_optimize_mean
from gaussadvice.published.stages import Plan

__all__ = [
    "Plan",
    "plan_covariance",
    "plan_mean",
    "test_and_optimize_covariance",
    "test_and_optimize_mean",
]
