"""Inputs that are easy to misread: each gives the clean result, or an error with its cause."""

import datetime
import io
import pickle
import subprocess
import sys
from collections import namedtuple
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gaussadvice as ga

NAMES = ["a", "b", "c"]
ROWS = np.random.default_rng(0).standard_normal((300, 3))
FRAME = pd.DataFrame(ROWS, columns=NAMES)
MEAN, COVARIANCE = FRAME.mean(), FRAME.cov()
ADVICE = ga.Gaussian(MEAN, COVARIANCE)
read = ga.Moments.from_rows
every_reader = pytest.mark.parametrize("read_csv", [pd.read_csv, pl.read_csv], ids=["pd", "pl"])


def as_file(text):
    return io.BytesIO(text.encode())


def test_records_in_another_order_are_not_certified_by_position():
    advice = ga.Gaussian(pd.Series([100, 0, -100], NAMES))
    swapped = pd.DataFrame(ROWS + advice.mean.to_numpy(), columns=NAMES[::-1])
    point = namedtuple("point", swapped.columns)
    for rows in (
        [row for _, row in swapped.iterrows()],
        [point(*row) for row in swapped.to_numpy()],
        swapped.to_dict("records"),
    ):
        assert ga.certify_mean(rows, advice).tv_bound > 0.99


def test_a_masked_cell_is_never_averaged():
    masked = np.ma.masked_equal(np.where(ROWS[7, 1] == ROWS, -999, ROWS), -999)
    for rows in ([ROWS[0], *masked[1:]], da.from_array(masked, (5, 2)), [ROWS[:5], masked[5:]]):
        for entry in (read, ADVICE.logpdf):
            with pytest.raises(ValueError, match=r"row 7, column 1 is masked"):
                entry(rows)


@pytest.mark.parametrize(
    "time", [datetime.date(2020, 1, 1), datetime.timedelta(1), datetime.datetime(2020, 1, 1)]
)
def test_dates_and_durations_are_refused_by_name(time):
    columns = {"x": [1.0, 2.0], "when": [time, time]}
    for frame in (pl.DataFrame, pl.LazyFrame, pa.table, pd.DataFrame, dict):
        with pytest.raises(ValueError, match="'when'"):
            read(frame(columns))
    for rows in (pl.Series([time]), [[1.5, np.timedelta64(1, "ns")]], np.ones((2, 2), "m8[ns]")):
        with pytest.raises(ValueError, match="real number"):
            read(rows)


def test_decimals_are_numbers():
    columns = {"x": [Decimal("1.5"), Decimal("2.5")], "y": [True, False]}
    for frame in (pl.DataFrame, pa.table, pd.DataFrame):
        moments = read(frame(columns))
        assert (list(moments.labels), list(moments.mean)) == (["x", "y"], [2, 0.5])


@pytest.mark.parametrize(
    "mean",
    [
        MEAN[::-1].to_frame("mean"),
        MEAN[::-1].to_frame().T,
        MEAN[::-1].to_dict(),
        MEAN[::-1].reset_index(),
        pd.DataFrame({"mean": MEAN.to_numpy()}),
        pl.DataFrame({"mean": MEAN.to_numpy()}),
        pa.table({"mean": MEAN.to_numpy()}),
        pl.DataFrame(ROWS, schema=NAMES)[NAMES[::-1]].mean(),
        pl.read_csv(as_file(MEAN[::-1].to_csv())),
    ],
)
def test_a_frame_as_a_mean_or_as_variances(mean):
    gaussian = ga.Gaussian(mean, COVARIANCE)
    assert sorted(gaussian.labels) == NAMES
    assert ga.total_variation(gaussian, ADVICE) < 1e-9
    assert_allclose(ga.Gaussian(MEAN, FRAME.var()[::-1].to_frame()).variances, FRAME.var())


def test_what_is_no_table_is_named():
    with pytest.raises(ValueError, match=r"'a' has shape \(2,\) and 'b' has shape \(1,\)"):
        read({"a": [1, 2], "b": [1]})
    for rows, cause in [("rows.csv", "file's name"), (FRAME.groupby(FRAME.a > 0), "GroupBy")]:
        with pytest.raises(TypeError, match=cause):
            read(rows)


def test_scalars_are_rows_of_one_column():
    values, advice = ROWS[:, 0], ga.Gaussian(0, 1)
    expected = ga.learn_mean(values, advice, epsilon=0.3).distribution.mean
    for kind in (float, np.float64, np.array, Decimal):
        assert_allclose(read(map(kind, values)).covariance, values.var(ddof=1))
        learned = ga.learn_mean(map(kind, values), advice, epsilon=0.3)
        assert_allclose(learned.distribution.mean, expected)


def test_asymmetry_from_printing_or_inverting_is_forgiven(rng):
    printed = ga.Gaussian([0, 0], [[1, 0.7108821], [0.7108822, 1]]).covariance
    assert printed[0, 1] == printed[1, 0] == pytest.approx(0.71088215, abs=1e-15)
    axes = np.linalg.qr(rng.standard_normal((20, 20)))[0]
    inverse = np.linalg.inv(axes * np.geomspace(1, 1e10, 20) @ axes.T)
    assert_allclose(ga.Gaussian(np.zeros(20), inverse).covariance, (inverse + inverse.T) / 2)
    with pytest.raises(ValueError, match=r"is 0\.71, but its mirror image is 0\.712"):
        ga.Gaussian([0, 0], [[1, 0.71], [0.712, 1]])


@every_reader
@pytest.mark.parametrize("triangle", [np.tri(3, dtype=bool), np.tri(3, dtype=bool).T])
def test_one_triangle_may_be_blank(read_csv, triangle):
    for covariance in (
        read_csv(as_file(COVARIANCE.where(triangle).to_csv())),
        np.ma.array(COVARIANCE, mask=~triangle),
        np.where(triangle, COVARIANCE, None).tolist(),
    ):
        assert_allclose(ga.Gaussian(MEAN, covariance).covariance, COVARIANCE)
    with pytest.raises(ValueError, match="leave the other blank"):
        ga.Gaussian(MEAN, COVARIANCE * triangle)
    with pytest.raises(ValueError, match="row 0, column 'c' is NaN"):
        ga.Gaussian(MEAN, COVARIANCE.mask(np.eye(3, k=2) > 0))


@every_reader
@pytest.mark.parametrize(
    "names", [[101, 102, 103], [2, 0, 1], [0.5, 1, 1.5], ["01", "02", "03"], [True, False, "x"]]
)
def test_labels_survive_a_round_trip_through_text(read_csv, names):
    frame = FRAME.set_axis(names, axis=1)
    rows = read_csv(as_file(frame.iloc[:, ::-1].to_csv(index=False)))
    mean, covariance = frame.mean()[::-1].to_csv(), frame.cov().to_csv()
    for reader in (read_csv, lambda file: pd.read_csv(file, index_col=0)):
        advice = ga.Gaussian(reader(as_file(mean)), reader(as_file(covariance)))
        assert_allclose(advice.logpdf(rows), ADVICE.logpdf(ROWS))


def test_dates_match_their_text():
    days = pd.date_range("2020-01-01", periods=3)
    advice = ga.Gaussian(pd.Series([1, 2, 3], days))
    row = {"2020-01-03": 3, "2020-01-01": 1, "2020-01-02": 2}
    assert advice.logpdf([row]) == advice.logpdf([1, 2, 3])


@every_reader
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,B,c\n1,2,3\n", "'B' and 'b' differ only in case or spaces"),
        ("a,b ,c\n1,2,3\n", "'b ' and 'b' differ only in case or spaces"),
        ("a;b;c\n1;2;3\n", "wrong separator"),
        (",a,b,c\n0,1,2,3\n", "may be a frame's index"),
        ("a,b,c\n1,2,3\n1,n.d.,3\n", "'n.d.' at row 1, column 'b'"),
        ('a,b,c\n1,2,3\n1,"2,5",3\n', "'2,5' at row 1.*decimal mark"),
        ("a,b,c\n1,2,3\n,,\n,,\n", "row 1.*whole row is empty"),
        ("a,b,c\n1,,3\n1,,3\n", "column 'b'.*whole column is empty"),
    ],
)
def test_the_faults_of_a_file_are_named(read_csv, text, cause):
    with pytest.raises(ValueError, match=cause):
        ADVICE.logpdf(read_csv(as_file(text)))


@pytest.mark.parametrize("read_csv", [lambda file: pd.read_csv(file, index_col=0), pl.read_csv])
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (",a,b\na,2,1\nb,1,2\n,,\n,,\n", "empty line"),
        (",a,b\na,2,1\nb,1,2\nTotal,3,3\n", r"\['Total'\] are unexpected"),
        (",a,b,Remarks\na,2,1,x\nb,1,2,y\n", r"\['Remarks'\] are missing"),
        (",a,b,\na,2,1,\nb,1,2,\n", "ends in a separator"),
        (",a,b\na,n.d.,1\nb,1,2\n", "'n.d.' at row 0, column 'a'"),
    ],
)
def test_the_faults_of_a_covariance_file_are_named(read_csv, text, cause):
    with pytest.raises(ValueError, match=cause):
        ga.Gaussian([0, 0], read_csv(as_file(text)))


def test_semicolons_and_decimal_commas_are_not_read_as_one_column():
    rows = pd.read_csv(as_file(FRAME.to_csv(index=False, sep=";", decimal=",")))
    assert rows.dtypes.iloc[0] == np.int64  # pandas took the digits after the last comma.
    with pytest.raises(ValueError, match="wrong separator"):
        read(rows)


def test_a_saved_index_is_not_taken_for_data():
    text = FRAME.to_csv()
    for rows in (
        pd.read_csv(as_file(text)),
        pl.read_csv(as_file(text)),
        pa.table(FRAME.iloc[[3, 1, 2]]),
    ):
        with pytest.raises(ValueError, match="index"):
            read(rows)
    assert_allclose(read(FRAME.itertuples()).mean, MEAN)


def test_dask_chunks_of_unknown_size_blame_the_right_row():
    rows = da.from_array(np.where(ROWS[250, 1] == ROWS, np.nan, ROWS), (40, 2))
    kept = rows[da.arange(300, chunks=40) >= 10]
    for entry in (read, ADVICE.logpdf):
        with pytest.raises(ValueError, match="row 240, column"):
            entry(kept)
    assert np.isnan(kept.shape[0])


def test_summaries_are_read_only_and_own_their_arrays():
    mean, ones = np.zeros(2), np.array([1, 2])
    made = [read(ROWS), ga.Moments(5, mean, np.eye(2)), read(ROWS) + read(ROWS)]
    counted = [ga.Counts.from_rows(ROWS > 0), ga.Counts(5, ones)]
    made += pickle.loads(pickle.dumps(made))
    counted += pickle.loads(pickle.dumps(counted))
    for array in [m.mean for m in made] + [c.ones for c in counted]:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 9
    assert not any(moments.scatter.flags.writeable for moments in made)
    mean[0] = ones[0] = 3
    assert (made[1].mean[0], counted[1].ones[0]) == (0, 1)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: ga.Counts(10, [20, -3]), "20.* at entry 0 is not a whole number from 0 to 10"),
        (lambda: ga.Counts(10, [2, -3]), "entry 1"),
        (lambda: ga.Counts(10, [0.5]), "whole number"),
        (lambda: ga.Counts(-1, [0]), "n must"),
        (lambda: ga.Counts(0, [0]).distribution, "at least 1 row"),
        (lambda: ga.Counts(3, [0, 1], ["a"]), "1 labels for 2 columns"),
        (lambda: ga.Moments(0, [0], None), "n must"),
        (lambda: ga.Moments(3, [np.nan], None), "NaN"),
        (lambda: ga.Moments(3, [0, 0], np.eye(3)), r"shape \(2, 2\)"),
        (lambda: ga.Moments(3, [0, 0], -np.eye(2)), "negative"),
    ],
)
def test_impossible_summaries_are_refused(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_summaries_made_by_hand_are_aligned():
    moments = ga.Moments(300, MEAN[::-1], COVARIANCE * 299, labels=NAMES)
    assert_allclose(moments.mean, MEAN)
    assert_allclose(moments.covariance, COVARIANCE)
    assert_array_equal(ga.Counts(9, {"b": 2, "a": 1}, ["a", "b"]).ones, [1, 2])


def test_bits_packed_with_the_least_significant_first():
    packed = ga.PackedBits(np.array([[1, 2]], np.uint8), 10, bitorder="little")
    assert_array_equal(np.flatnonzero(ga.Counts.from_rows(packed).ones), [0, 9])


LABELS = [
    pd.Index(NAMES, name="column"),
    pd.Index(NAMES, pd.ArrowDtype(pa.string())),
    pd.CategoricalIndex(NAMES),
    pd.MultiIndex.from_product([["x"], NAMES]),
]


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize(
    "make",
    [
        read,
        lambda frame: ga.Counts.from_rows(frame > 0),
        lambda frame: ga.BinaryProduct((frame > 0).mean()),
        lambda frame: ga.Covariance.from_precision(frame.cov()),
        ga.estimate_gaussian,
        lambda frame: ga.learn_mean(frame, epsilon=0.3),
    ],
)
def test_a_pickle_does_not_need_pyarrow(make, labels):
    stored = pickle.dumps(make(FRAME.set_axis(labels, axis=1)))
    assert b"pyarrow" not in stored
    result = pickle.loads(stored)
    opened = getattr(result, "distribution", result).labels
    assert (opened.tolist(), opened.names) == (labels.tolist(), labels.names)
    if labels is LABELS[0]:
        assert opened.dtype == labels.dtype


def test_arrays_and_lists_import_no_frame_library():
    script = (
        "import sys, gaussadvice as ga\n"
        "ga.Gaussian([0, 0], [[1, 0], [0, 1]]).logpdf([[1, 2]])\n"
        "ga.Moments.from_rows(iter([[1, 2], (3, 4.5)]))\n"
        "assert not {'narwhals', 'pandas', 'dask'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
