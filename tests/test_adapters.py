import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.base import clone
from sklearn.covariance import LedoitWolf
from sklearn.datasets import load_wine
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import gaussadvice as ga
from cases import random_advice
from gaussadvice.sklearn import AdvisedCovariance
from helpers import standard


@parametrize_with_checks([AdvisedCovariance()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_estimators_attributes_agree_with_scipy(rng):
    truth = random_advice(6, rng)
    rows = truth.sample(40, rng)
    fitted = AdvisedCovariance(truth).fit(rows)
    offsets = rows - fitted.location_
    assert_allclose(fitted.precision_ @ fitted.covariance_, np.eye(6), atol=1e-10)
    assert_allclose(fitted.mahalanobis(rows), (offsets @ fitted.precision_ * offsets).sum(axis=1))
    assert fitted.score(rows) == pytest.approx(
        stats.multivariate_normal(fitted.location_, fitted.covariance_).logpdf(rows).mean()
    )


def test_grid_search_and_discriminant_analysis(rng):
    truth = random_advice(10, rng)
    options = [None, LedoitWolf().fit(truth.sample(5000, rng))]
    search = GridSearchCV(AdvisedCovariance(), {"advice": [None, truth]}).fit(truth.sample(40, rng))
    assert search.best_params_["advice"] is not None
    assert (
        clone(AdvisedCovariance(options[1])).fit(truth.sample(20, rng)).estimate_.advice_weight
        > 0.5
    )
    data, kinds = load_wine(return_X_y=True)
    model = LinearDiscriminantAnalysis(
        solver="lsqr", covariance_estimator=AdvisedCovariance(standard(13))
    )
    assert cross_val_score(model, data, kinds).mean() > 0.95


def test_the_estimator_follows_the_frames_column_order():
    frame = load_wine(as_frame=True).data
    advice, backward = LedoitWolf().fit(frame[:60]), frame.iloc[60:, ::-1]
    fitted = AdvisedCovariance(advice).fit(backward)
    assert list(fitted.feature_names_in_) == list(backward.columns)
    expected = ga.estimate_gaussian(frame[60:], advice).distribution.covariance
    assert_allclose(fitted.covariance_, expected.iloc[::-1, ::-1], rtol=1e-6)
    assert_allclose(fitted.mahalanobis(frame[60:]), fitted.mahalanobis(backward))
    assert list(fitted.estimate_.distribution.labels) == list(backward.columns)


def test_other_objects_serve_as_advice(rng):
    rows = rng.standard_normal((30, 3))
    fitted = LedoitWolf().fit(rows[:10])
    gaussian = ga.Gaussian(fitted.location_, fitted.covariance_)
    for advice in (fitted, stats.multivariate_normal(fitted.location_, fitted.covariance_)):
        assert ga.certify_gaussian(rows, advice) == ga.certify_gaussian(rows, gaussian)
    assert ga.total_variation(stats.norm(1, 2), ga.Gaussian([1], [4])) == 0
    with pytest.raises(TypeError, match="not ndarray"):
        ga.estimate_mean(rows, np.zeros(3))
    with pytest.raises(TypeError, match="fitted"):
        ga.estimate_mean(rows, LedoitWolf())


def results():
    rows = pd.DataFrame(np.sin(np.arange(900.0) ** 2).reshape(-1, 3), columns=list("abc"))
    advice = ga.Gaussian(np.zeros(3), 0.1 + np.eye(3))
    return {
        "learned": ga.learn_mean(ga.simulate(standard(99), 0), standard(99), epsilon=0.1),
        "product": ga.learn_product(ga.simulate(ga.BinaryProduct([0.2, 0.7]), 0), epsilon=0.1),
        "estimate": ga.estimate_gaussian(rows.to_numpy(), advice),
        "certificate": ga.certify_mean(rows, advice),
        "moments": ga.Moments.from_rows(rows.to_numpy()),
        "counts": ga.Counts.from_rows(rows.to_numpy() > 0),
        "discrepancies": ga.find_discrepancies(rows, advice),
    }


def test_results_pickle():
    made = results()
    assert repr(pickle.loads(pickle.dumps(made))) == repr(made)
    labelled = ga.Gaussian(pd.Series([1, 2], ["a", "b"]))
    assert pickle.loads(pickle.dumps(labelled)).mean["b"] == 2


def test_pickles_of_the_first_format_open():
    stored = pickle.loads((Path(__file__).parent / "fixtures" / "results-1.pickle").read_bytes())
    assert stored["learned"].rounds[-1].outcome == "accepted"
    assert stored["learned"].distribution.dimension == 99
    assert (stored["learned"].exact, stored["certificate"].exact) == (True, True)
    assert "exact" in str(stored["learned"])
    assert_allclose(stored["product"].distribution.p, [0.2, 0.7], atol=0.1)
    assert_allclose(stored["moments"].covariance, results()["moments"].covariance)
    assert_allclose(stored["estimate"].distribution.variances, 0.5, atol=0.1)
    assert (stored["counts"].n, stored["certificate"].n_samples) == (300, 300)
    assert stored["discrepancies"][0].kind == "variance"


def test_pickles_of_the_second_format_open():
    stored = pickle.loads((Path(__file__).parent / "fixtures" / "results-2.pickle").read_bytes())
    assert (stored["learned"].exact, stored["learned"].corrected[:6]) == (False, "a gain")
    assert stored["learned"].rounds[-1].bound <= 0.1
    assert (stored["moments"].distribution.rank, stored["gaussian"].rank) == (2, 2)


def test_pickles_of_the_third_format_open_and_go_on():
    """The estimators were fitted to 12 uniform rows."""
    stored = pickle.loads((Path(__file__).parent / "fixtures" / "results-3.pickle").read_bytes())
    rows = np.random.default_rng(0).random((20, 210))
    assert_allclose(stored["low rank"].covariance.loc["a"], [2, 2])
    assert_allclose(stored["cholesky"].matrix, [[1, 1], [1, 5]])
    assert_allclose(stored["wide"].parameter_covariance(np.ones(210)), stored["wide errors"])
    assert (stored["dense"].n_missing, stored["dense"].set_aside) == (1, ())
    assert stored["dense"].parameter_covariance(np.ones(3)).shape == (1, 1)
    assert stored["estimator"].partial_fit(rows[12:, :3]).estimate_.n_samples == 20
    assert stored["learner"].result().distribution.spread.form == "low rank"


def test_an_estimator_pickled_with_its_matrices_opens():
    stored = pickle.loads((Path(__file__).parent / "fixtures" / "estimator-1.pickle").read_bytes())
    assert_allclose(stored.covariance_ @ stored.precision_, np.eye(3), atol=1e-12)
    assert np.isfinite(stored.score(np.ones((2, 3))))
    assert clone(stored).get_params()["units"] == "auto"
    with pytest.raises(ValueError, match="call fit"):
        stored.partial_fit(np.ones((2, 3)))


def test_plots_show_the_results(rng):
    result = ga.learn_mean(
        ga.simulate(ga.Gaussian(np.arange(300) < 3), 0), standard(300), epsilon=0.1
    )
    lines = ga.plot.rounds(result).lines
    assert sorted([*lines[0].get_xdata(), *lines[1].get_xdata()]) == [
        step.n_samples for step in result.rounds
    ]
    falling = ga.learn_mean(
        lambda n: rng.random((n, 300)), ga.Gaussian(np.full(300, 0.5), 1 / 12), epsilon=0.1
    )
    bounds = next(
        line for line in ga.plot.rounds(falling).lines if line.get_label() == "bound"
    ).get_ydata()
    assert bounds[0] > 0.2 > 0.1 >= bounds[-1]
    rows = pd.DataFrame(rng.standard_normal((50, 3)), columns=["$a_$", "b", "c"])
    figure = ga.plot.covariances(standard(3), ga.estimate_gaussian(rows, standard(3)))
    figure.canvas.draw()
    before, after, change = (ax.images[0].get_array() for ax in figure.axes[:3])
    assert_allclose(after - before, change)
    assert figure.axes[0].get_xticklabels()[0].get_text() == "$a_$"
    plt.close("all")
