"""Hypothesis tests, their statistics, and the paper's partitioning schemes."""

from gaussadvice.testers.majority import Decision, Outcome
from gaussadvice.testers.partitions import Partition
from gaussadvice.testers.product_decisions import (
    product_closeness_decision,
    product_identity_decision,
)
from gaussadvice.testers.product_pvalues import (
    Significance,
    product_closeness_test,
    product_identity_test,
)
from gaussadvice.testers.spectral import eigenvalue_floor, preconditioner
from gaussadvice.testers.statistics import (
    block_covariance_statistics,
    block_mean_statistics,
    covariance_statistic,
    mean_statistic,
)
from gaussadvice.testers.tolerant import (
    L1Bound,
    approx_l1,
    tolerant_covariance_test,
    tolerant_mean_test,
    vectorized_approx_l1,
)

__all__ = [
    "Decision",
    "L1Bound",
    "Outcome",
    "Partition",
    "Significance",
    "approx_l1",
    "block_covariance_statistics",
    "block_mean_statistics",
    "covariance_statistic",
    "eigenvalue_floor",
    "mean_statistic",
    "preconditioner",
    "product_closeness_decision",
    "product_closeness_test",
    "product_identity_decision",
    "product_identity_test",
    "tolerant_covariance_test",
    "tolerant_mean_test",
    "vectorized_approx_l1",
]
