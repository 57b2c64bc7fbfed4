"""Awkward data and advice, through every entry point that takes rows."""

from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import gaussadvice as ga
from gaussadvice import testers
from gaussadvice.sklearn import AdvisedCovariance
from helpers import standard

NAMES = ["a", "b", "c"]
ROWS = np.random.default_rng(0).standard_normal((400, 3)).astype(np.float32).astype(float)
ADVICE = ga.Gaussian([0.1, 0, -0.1], [[1, 0.05, 0], [0.05, 1.1, 0], [0, 0, 0.9]])
WITH_ADVICE = {
    "estimate_mean": lambda rows, advice: ga.estimate_mean(rows, advice).distribution.mean,
    "estimate_gaussian": lambda rows, advice: (
        ga.estimate_gaussian(rows, advice, units="mixed").distribution.covariance
    ),
    "learn_mean": lambda rows, advice: ga.learn_mean(rows, advice, epsilon=0.1).distribution.mean,
    "learn_gaussian": lambda rows, advice: (
        ga.learn_gaussian(rows, advice, epsilon=0.1).distribution.covariance
    ),
    "algorithm_1": lambda rows, advice: (
        ga.test_and_optimize_mean(rows, advice, epsilon=0.05).distribution.mean
    ),
    "algorithm_6": lambda rows, advice: (
        ga.test_and_optimize_covariance(rows, advice, epsilon=0.1).distribution.mean
    ),
    "certify_mean": lambda rows, advice: ga.certify_mean(rows, advice).tv_bound,
    "certify_gaussian": lambda rows, advice: ga.certify_gaussian(rows, advice).tv_bound,
    "discrepancies": lambda rows, advice: [
        f.pvalue for f in ga.find_discrepancies(rows, advice, alpha=0.999)
    ],
    "logpdf": lambda rows, advice: advice.logpdf(rows),
}
ENTRIES = WITH_ADVICE | {
    "moments": lambda rows, _: ga.Moments.from_rows(rows).covariance,
    "statistic": lambda rows, _: testers.covariance_statistic(rows),
    "blocks": lambda rows, _: testers.block_covariance_statistics(
        rows, testers.Partition.pair_cover(3, 2)
    ),
    "tester": lambda rows, _: testers.tolerant_mean_test(rows, 0, 0.3).accepted,
}
every_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
every_advised_entry = pytest.mark.parametrize("entry", WITH_ADVICE.values(), ids=WITH_ADVICE)


def forms(folder):
    np.save(folder / "rows.npy", ROWS)
    unaligned = np.zeros(len(ROWS), [("flag", "u1"), ("x", "f8", 3)])
    unaligned["x"] = ROWS
    return [
        np.load(folder / "rows.npy", mmap_mode="r"),
        ROWS[::-1].repeat(2, axis=1)[::-1, ::2],
        np.asfortranarray(ROWS),
        ROWS.astype(np.float32),
        ROWS.astype(">f8"),
        ROWS.astype(np.longdouble),
        ROWS.astype(object),
        ROWS.tolist(),
        [[Decimal(x) for x in row] for row in ROWS],
        unaligned["x"],
        np.ma.array(ROWS, mask=False),
        sparse.csc_array(ROWS),
        pd.DataFrame(ROWS, columns=NAMES),
        pd.DataFrame(ROWS, columns=NAMES).astype({"a": "Float64", "b": "float32"}),
        pl.DataFrame(ROWS, schema=NAMES),
        iter(np.array_split(ROWS, 7)),
    ]


@every_entry
def test_every_form_of_the_data_gives_one_answer(entry, tmp_path):
    expected, before = entry(ROWS, ADVICE), ROWS.copy()
    for form in forms(tmp_path):
        assert_allclose(
            entry(form, ADVICE), expected, rtol=1e-7, atol=1e-12, err_msg=str(type(form))
        )
    broadcast = np.broadcast_to(ROWS[:, :1], ROWS.shape)
    assert_allclose(entry(broadcast, ADVICE), entry(broadcast.copy(), ADVICE))
    assert_array_equal(ROWS, before)


def spoiled(value, dtype=object):
    rows = ROWS.astype(dtype)
    rows[7, 1] = rows[9, 0] = value
    return rows


@every_entry
def test_bad_values_are_refused_by_row_and_column(entry):
    for rows in (spoiled(-np.inf, np.float32), spoiled(1j, complex), spoiled("1.5").tolist()):
        with pytest.raises(ValueError, match="row 7, column 1"):
            entry(rows, ADVICE)
    with pytest.raises(ValueError, match="row 7, column 'b'"):
        entry(pd.DataFrame(spoiled("n/a"), columns=NAMES), ADVICE)


@pytest.mark.parametrize("name", [name for name in ENTRIES if not name.startswith("estimate")])
def test_missing_cells_are_refused_by_all_but_the_estimators(name):
    for rows in (
        spoiled(np.nan, float),
        spoiled(None),
        np.ma.masked_invalid(spoiled(np.nan, float)),
        iter(np.array_split(spoiled(np.nan, float), 100)),
    ):
        with pytest.raises(ValueError, match="row 7, column 1"):
            ENTRIES[name](rows, ADVICE)
    with pytest.raises(ValueError, match="row 7, column 'b'"):
        ENTRIES[name](pd.DataFrame(spoiled(pd.NA), columns=NAMES).astype("Float64"), ADVICE)


@every_entry
def test_bad_shapes_are_named(entry):
    with pytest.raises(ValueError, match=r"shape \(2, 200, 3\)"):
        entry(ROWS.reshape(2, -1, 3), ADVICE)
    with pytest.raises(ValueError, match="differ in length"):
        entry([[1, 2, 3], [1, 2]], ADVICE)
    if entry is not ENTRIES["logpdf"]:
        with pytest.raises(ValueError, match=r"at least \d"):
            entry(ROWS[:0], ADVICE)


@every_advised_entry
def test_labels_align_on_every_axis(entry):
    covariance = pd.DataFrame(ADVICE.covariance, NAMES, NAMES).loc[["c", "a", "b"], ["b", "c", "a"]]
    advice, frame = (
        ga.Gaussian(pd.Series(ADVICE.mean, NAMES), covariance),
        pd.DataFrame(ROWS, columns=NAMES),
    )
    for shuffled in (
        frame[["c", "b", "a"]],
        iter([frame[:5], frame[5:][["b", "a", "c"]]]),
        pl.DataFrame(ROWS, schema=NAMES)[["b", "c", "a"]],
    ):
        result = entry(shuffled, advice)
        assert_allclose(result, entry(ROWS, ADVICE), rtol=1e-7)
        assert (
            np.shape(result) not in [(3,), (3, 3)]
            or isinstance(result, list)
            or list(result.index) == NAMES
        )
    for columns, message in [("abd", r"\['c'\] are missing"), ("aab", "'a' is repeated")]:
        with pytest.raises(ValueError, match=message):
            entry(frame.set_axis(list(columns), axis=1), advice)


def test_labels_reach_results_and_other_pairings():
    frame = pd.DataFrame(ROWS, columns=NAMES)
    assert list(ga.estimate_mean(frame, ADVICE).distribution.mean.index) == NAMES
    assert list(ga.learn_gaussian(frame, epsilon=0.5).distribution.covariance.columns) == NAMES
    forward, backward = ga.Moments.from_rows(frame), ga.Moments.from_rows(frame[NAMES[::-1]])
    assert ga.total_variation(forward, backward) < 1e-12
    assert_allclose((forward + backward).covariance, pd.concat([frame, frame]).cov())
    assert_allclose(ga.Gaussian(frame.mean(), frame.var()[::-1]).variances, frame.var())
    assert_allclose(
        ga.Gaussian(frame.mean(), frame.cov().reset_index(drop=True)).covariance, frame.cov()
    )
    assert forward.distribution.logpdf(frame.iloc[0][::-1]) == forward.distribution.logpdf(ROWS[0])
    truth = ga.Gaussian(pd.Series([5, 0, 0], NAMES[::-1]))
    learned = ga.learn_mean(ga.simulate(truth, 0), ga.Gaussian(0 * frame.mean()), epsilon=0.1)
    assert learned.distribution.mean.idxmax() == "c"
    assert ga.find_discrepancies(frame.assign(b=frame.b + 1), forward)[0].columns == ("b",)


def test_asymmetric_indefinite_and_misshapen_advice():
    nearly = ga.Gaussian([0, 0], [[2, 0.3], [0.3 + 1e-15, 1]]).covariance
    assert_array_equal(nearly, nearly.T)
    refused = {
        r"entry \(0, 1\) is 0.9": [[2, 0.9], [0, 1]],
        "least eigenvalue.* -1.*clip": [[1, 2], [2, 1]],
        "negative variance": [1, -1],
        "no variance": [[0, 1], [1, 1]],
        "row 0, column 1": [[1, np.nan], [np.nan, 1]],
        r"shape \(3, 3\)": np.eye(3),
        "3 variances": np.ones(3),
    }
    for message, covariance in refused.items():
        with pytest.raises(ValueError, match=message):
            ga.Gaussian([0, 0], covariance)
    with pytest.raises(ValueError, match="must be a vector"):
        ga.Gaussian(np.eye(2))


@every_advised_entry
def test_wild_units_and_levels_change_nothing(entry):
    units, level = np.array([1e-6, 1, 1e6]), np.array([0, 3e9, 0])
    advice = ga.Gaussian(ADVICE.mean * units + level, ADVICE.covariance * np.outer(units, units))
    result, expected = entry(ROWS * units + level, advice), entry(ROWS, ADVICE)
    if not isinstance(result, list) and np.shape(result) == (3,):
        result = (result - level) / units
    elif np.shape(result) == (3, 3):
        result = result / np.outer(units, units)
    # The estimates shrink in the symmetric root's basis, which the units turn a little.
    assert_allclose(result, expected, atol=0.01 if entry is ENTRIES["estimate_gaussian"] else 1e-4)


def test_rank_is_judged_by_the_precision_that_came_in(rng):
    covariance = np.cov(rng.standard_normal((64, 40)) * np.geomspace(1e-6, 1e6, 64)[:, None])
    for dtype in (float, np.float32):
        assert ga.Gaussian(np.zeros(64), covariance.astype(dtype)).rank == 39
    assert ga.Gaussian(np.zeros(3), np.diag([1e-12, 1, 1e12])).rank == 3
    assert ga.Gaussian([0, 0], [[1, 1 - 1e-11], [1 - 1e-11, 1]]).rank == 2
    rows = np.column_stack([np.full(30, 0.1), rng.standard_normal(30)])
    assert ga.Gaussian(rows.mean(axis=0), np.cov(rows.T)).rank == 1


def test_thin_shapes(rng):
    for column in (ROWS[:30, :1], ROWS[:30, 0], pd.Series(ROWS[:30, 0])):
        fitted = ga.estimate_gaussian(column, ga.Gaussian(0, 1)).distribution
        assert (fitted.mean.shape, fitted.covariance.shape) == ((1,), (1, 1))
    assert ga.estimate_mean(np.ones((1, 4)), standard(4)).distribution.mean.shape == (4,)
    assert ga.learn_mean(rng.standard_normal, epsilon=0.1).certified
    assert ga.estimate_gaussian(np.ones((1, 4)), standard(4)).distribution.rank == 4
    with pytest.raises(ValueError, match=r"at least \d"):
        ga.estimate_gaussian(np.ones((1, 4)))
    assert (
        ga.estimate_gaussian(rng.standard_normal((8, 200)), standard(200)).distribution.rank == 200
    )
    assert (
        ga.total_variation(ga.estimate_gaussian(rng.standard_normal((300_000, 3))), standard(3))
        < 0.01
    )
    assert not ga.estimate_mean(rng.standard_normal((2, 10**6)), standard(10**6)).changed


def test_the_scikit_learn_estimator_refuses_bad_values_by_position():
    for rows in (
        np.ma.masked_invalid(spoiled(np.nan, float)),
        spoiled(np.nan, float),
        spoiled(np.inf, float),
    ):
        with pytest.raises(ValueError, match="row 7, column 1"):
            AdvisedCovariance().fit(ROWS).score(rows)
    with pytest.raises(ValueError, match="row 7, column 1"):
        AdvisedCovariance().fit(spoiled(np.inf, float))


@pytest.mark.parametrize(
    "options",
    [
        {"epsilon": 0},
        {"epsilon": 1},
        {"epsilon": np.nan},
        {"epsilon": "0.1"},
        {"epsilon": 0.1, "delta": 0},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises((ValueError, TypeError), match=list(options)[-1]):
        ga.learn_mean(ROWS, ADVICE, **options)


def test_an_iterator_of_vectors_gives_rows():
    for rows in (iter(ROWS), map(tuple, ROWS), (row for _, row in pd.DataFrame(ROWS).iterrows())):
        assert_allclose(ga.Moments.from_rows(rows).covariance, np.cov(ROWS.T))
    assert ga.learn_gaussian(iter(ROWS), epsilon=0.3).distribution.dimension == 3


def test_what_storage_does_to_singular_advice_is_forgiven(rng):
    rows = rng.standard_normal((40, 64))
    assert ga.Gaussian(np.zeros(64), np.cov(rows.T).round(6)).rank == 39
    rows = np.column_stack([np.full(400, 0.1), ROWS])
    assert ga.certify_gaussian(
        rows.astype(np.float32), ga.Gaussian([0.1, 0, 0, 0], [0, 1, 1, 1])
    ).certified
    assert ga.total_variation(ga.Gaussian([1e14]), ga.Gaussian([1e14 + 3])) > 0.8


def test_other_mistakes_are_named():
    with pytest.raises(TypeError, match="not NoneType"):
        ga.learn_mean(lambda n: None, ADVICE, epsilon=0.1)
    with pytest.raises(ValueError, match="row 7, column 1 is masked"):
        ga.Moments.from_rows(list(np.ma.masked_invalid(spoiled(np.nan, float))))


@every_entry
def test_an_iterator_may_reuse_its_buffer(entry):
    def chunks():
        buffer = np.empty((50, 3))
        for chunk in np.split(ROWS, 8):
            buffer[:] = chunk
            yield buffer

    assert_allclose(entry(chunks(), ADVICE), entry(ROWS, ADVICE), rtol=1e-7, atol=1e-12)
