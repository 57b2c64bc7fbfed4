"""The l1-constrained programs of the paper."""

from gaussadvice.solvers.covariance import nearest_covariance
from gaussadvice.solvers.l1 import constrained_lasso, project_l1
from gaussadvice.solvers.solution import Solution

__all__ = ["Solution", "constrained_lasso", "nearest_covariance", "project_l1"]
