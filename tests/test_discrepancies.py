"""Where the advice is wrong."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.datasets import load_breast_cancer

import gaussadvice as ga
from cases import correlated_pairs
from gaussadvice._certificates.drift.control import Control
from gaussadvice._certificates.drift.control import Tests as Batch
from gaussadvice._certificates.drift.pairs import Pairs
from helpers import assert_rate_at_most, standard


def places(found):
    return {(finding.kind, finding.columns) for finding in found}


def test_discrepancies_are_found_where_they_are(rng):
    covariance, mean = correlated_pairs(10, rng), np.eye(10)[4] / 2
    pair = tuple(np.argwhere(covariance == 0.3)[0])
    other = min(set(range(10)) - set(pair))
    covariance[other, other] = 2
    found = ga.find_discrepancies(ga.Gaussian(mean, covariance).sample(1000, rng), standard(10))
    assert {(f.kind, f.columns) for f in found} == {
        ("mean", (4,)),
        ("variance", (other,)),
        ("correlation", pair),
    }
    assert [
        f.columns
        for f in ga.find_discrepancies(
            ga.Gaussian(mean).sample(99, rng), standard(10), covariance=False
        )
    ] == [(4,)]


@pytest.mark.parametrize("control", ["familywise", "fdr"])
@pytest.mark.parametrize(
    ("n", "d", "correlation"), [(4, 6, 0.6), (6, 25, 0), (10, 25, 0.9), (300, 8, 0.3)]
)
def test_false_discrepancies_are_controlled(rng, n, d, correlation, control):
    advice = ga.Gaussian(np.ones(d), correlation + (1 - correlation) * np.eye(d))
    assert_rate_at_most(
        [
            bool(ga.find_discrepancies(advice.sample(n, rng), advice, control=control))
            for _ in range(600)
        ],
        0.05,
    )


def test_heavy_tails_do_not_pass_for_discrepancies(rng):
    def rows():
        return rng.standard_normal((250, 15)) * np.sqrt(4 / rng.chisquare(6, (250, 1)))

    assert_rate_at_most(
        [bool(ga.find_discrepancies(rows(), standard(15))) for _ in range(300)], 0.05
    )


@pytest.mark.parametrize("law", ["exponential", "bits", "rare bits", "cancer"])
@pytest.mark.parametrize("n", [15, 30, 100])
def test_skewed_rows_do_not_pass_for_discrepancies(rng, law, n):
    if law == "cancer":
        population = load_breast_cancer().data
    elif law == "exponential":
        population = rng.exponential(size=(20_000, 10))
    else:
        population = rng.random((20_000, 10)) < (0.1 if law == "bits" else 0.02)
    advice = ga.Gaussian(population.mean(axis=0), np.cov(population.T, ddof=0))
    assert_rate_at_most(
        [bool(ga.find_discrepancies(rng.choice(population, n), advice)) for _ in range(100)], 0.05
    )


@pytest.mark.parametrize("covariance", [True, False])
@pytest.mark.parametrize(("n", "m"), [(100, 100), (300, 20)])
def test_advice_that_knows_its_count_gets_two_sample_tests(rng, n, m, covariance):
    def found(shift):
        rows, earlier = rng.standard_normal((n, 8)) + shift, rng.standard_normal((m, 8))
        return ga.find_discrepancies(rows, ga.Moments.from_rows(earlier), covariance=covariance)

    assert_rate_at_most([bool(found(0)) for _ in range(200)], 0.05)
    assert ("mean", (0,)) in places(found(2 * np.eye(8)[0]))


def test_a_wild_cell_hides_no_other_column(rng):
    rows = rng.standard_normal((1000, 5)) * [1, 1.5, 1, 1, 1]
    rows[7, 0] = -999
    assert places(ga.find_discrepancies(rows, standard(5))) == {("variance", (k,)) for k in (0, 1)}


def test_a_shift_is_found_beside_a_large_offset(rng):
    rows = 1.7e12 + 1.5 + rng.standard_normal((100, 1))
    assert places(ga.find_discrepancies(rows, ga.Gaussian([1.7e12]))) == {("mean", (0,))}


def test_an_estimate_counts_as_its_effective_rows(rng):
    def found():
        advice = ga.estimate_gaussian(rng.standard_normal((500, 4)), weights=0.95 ** np.arange(500))
        return bool(ga.find_discrepancies(rng.standard_normal((300, 4)), advice))

    assert_rate_at_most([found() for _ in range(60)], 0.05)


def test_rare_counts_do_not_pass_for_shifted_means(rng):
    advice, rows = ga.Gaussian(np.full(200, 0.05), 0.05), rng.poisson(0.05, (100, 30, 200))
    assert_rate_at_most(
        [bool(ga.find_discrepancies(x, advice, covariance=False)) for x in rows], 0.05
    )
    rows[0, :15, 3] = 1
    assert ("mean", (3,)) in places(ga.find_discrepancies(rows[0], advice, covariance=False))


@pytest.mark.parametrize("value", [0, 0.123])
def test_a_stuck_column_is_found(rng, value):
    rows = np.c_[np.full(40, value), rng.standard_normal(40)]
    assert ("variance", (0,)) in places(ga.find_discrepancies(rows, standard(2)))


@pytest.mark.parametrize("control", ["familywise", "fdr"])
@pytest.mark.parametrize("advised", [0, 0.5])
def test_the_screen_loses_no_finding(rng, control, advised, monkeypatch):
    rows = rng.standard_normal((150, 40)) + rng.standard_normal((150, 1)) * (np.arange(40) < 25)
    advice = ga.Gaussian(np.zeros(40), advised + (1 - advised) * np.eye(40))
    screened = ga.find_discrepancies(rows, advice, control=control)
    monkeypatch.setattr(Pairs, "tests", lambda self, *_: self._below(1.0))
    assert len(screened) > 100
    assert screened == ga.find_discrepancies(rows, advice, control=control)


def test_adjusted_pvalues_are_those_of_the_textbook(rng):
    pvalues = np.sort(rng.random(50) ** 6)
    batch = [Batch("mean", (np.arange(50),), pvalues, pvalues, pvalues)]
    holm = np.maximum.accumulate(pvalues * np.arange(50, 0, -1))
    for familywise, expected in [
        (True, holm),
        (False, stats.false_discovery_control(pvalues, method="by")),
    ]:
        found = Control(0.05, familywise, 50).findings(batch, None)
        assert_allclose([f.pvalue for f in found], expected[expected <= 0.05], rtol=1e-4)


def test_wide_rows_need_no_square_array(rng):
    rows = rng.standard_normal((20, 6000))
    rows[:, 1] = rows[:, 0] + 0.01 * rows[:, 1]
    tracemalloc.start()
    found = ga.find_discrepancies(rows, standard(6000))
    assert tracemalloc.get_traced_memory()[1] < 30e6
    tracemalloc.stop()
    assert places(found) == {("correlation", (0, 1))}


def test_too_many_pairs_are_refused_at_once():
    with pytest.raises(MemoryError, match="covariance=False"):
        ga.find_discrepancies(np.zeros((4, 200_000)), standard(200_000))


def test_a_long_stream_gives_what_its_array_does(rng):
    rows = rng.standard_normal((20_000, 4)) * [1, 1.1, 1, 1]
    rows[15_000:, 3] += 0.3 * rows[15_000:, 2]
    whole = ga.find_discrepancies(rows, standard(4))
    streamed = ga.find_discrepancies(iter(np.array_split(rows, 77)), standard(4))
    assert {("variance", (1,)), ("correlation", (2, 3))} <= places(whole) == places(streamed)
    assert_allclose([f.observed for f in whole], [f.observed for f in streamed])


def test_bits_get_exact_tests():
    rows = pd.DataFrame({"a": np.arange(100) < 30, "b": np.arange(100) < 9})
    (found,) = ga.find_discrepancies(rows, ga.BinaryProduct(pd.Series({"b": 0.1, "a": 0.1})))
    assert (found.columns, found.advice, found.observed) == (("a",), 0.1, 0.3)
    assert_allclose(found.pvalue, 4 * stats.binomtest(30, 100, 0.1, "greater").pvalue)
    earlier = ga.Counts.from_rows(pd.DataFrame({"b": np.arange(80) < 8, "a": np.arange(80) < 8}))
    (found,) = ga.find_discrepancies(rows, earlier)
    assert_allclose(found.pvalue, 4 * stats.fisher_exact([[30, 70], [8, 72]], "greater").pvalue)
    assert ga.find_discrepancies([[1, 0]], ga.BinaryProduct([0, 0]))[0].pvalue == 0
