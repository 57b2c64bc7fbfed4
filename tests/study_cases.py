"""What the tests of studies share."""

from numpy.testing import assert_array_equal

import gaussadvice as ga
from gaussadvice import study

SMALL = study.sparse_shift(d=5, s=1, q=1, n=3)
SCENARIOS = [study.sparse_shift(d=70, s=5, q=3, n=20), study.low_rank_change(d=70, n=90)]
METHODS = [
    study.Empirical(),
    study.L1Ball(3),
    study.CrossValidatedLasso(),
    study.Advised(),
    study.Learner(ga.learn_gaussian, epsilon=0.2),
]


def assert_same(first, second):
    assert first.columns == second.columns
    for name in first.columns:
        assert_array_equal(first[name], second[name], err_msg=name)
    assert first.failures == second.failures


def assert_part_of(partial, whole):
    is_finished = partial["route"] != "pending"
    for name in whole.columns:
        assert_array_equal(partial[name][is_finished], whole[name][is_finished], err_msg=name)
