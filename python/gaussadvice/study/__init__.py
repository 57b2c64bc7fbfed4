"""Monte Carlo studies: methods by scenarios by replicates, reproducible to the bit."""

from gaussadvice.study.checkpoint import load
from gaussadvice.study.draw import Draw
from gaussadvice.study.hard import (
    hard_closeness,
    hard_covariances,
    hard_means,
    hard_products,
    lecture_covariances,
)
from gaussadvice.study.methods import (
    Advised,
    CrossValidatedLasso,
    Custom,
    Empirical,
    L1Ball,
    Learner,
    Method,
    Tester,
)
from gaussadvice.study.runner import replay, run
from gaussadvice.study.scenarios import Scenario, grid, low_rank_change, sparse_change, sparse_shift
from gaussadvice.study.table import Failure, Summary, Table

__all__ = [
    "Advised",
    "CrossValidatedLasso",
    "Custom",
    "Draw",
    "Empirical",
    "Failure",
    "L1Ball",
    "Learner",
    "Method",
    "Scenario",
    "Summary",
    "Table",
    "Tester",
    "grid",
    "hard_closeness",
    "hard_covariances",
    "hard_means",
    "hard_products",
    "lecture_covariances",
    "load",
    "low_rank_change",
    "replay",
    "run",
    "sparse_change",
    "sparse_shift",
]
