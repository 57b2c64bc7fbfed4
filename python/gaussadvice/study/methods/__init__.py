"""What a study compares. Stored pickles name the classes as members of this package."""

from gaussadvice.study.methods.base import Method
from gaussadvice.study.methods.custom import Custom, MethodLike, as_method
from gaussadvice.study.methods.estimators import Advised, CrossValidatedLasso, Empirical, L1Ball
from gaussadvice.study.methods.procedures import Learner, Tester

__all__ = [
    "Advised",
    "CrossValidatedLasso",
    "Custom",
    "Empirical",
    "L1Ball",
    "Learner",
    "Method",
    "MethodLike",
    "Tester",
    "as_method",
]
