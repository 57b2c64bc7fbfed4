"""The fixed-data estimators beside their alternatives."""

import warnings

import numpy as np
from sklearn import covariance, datasets

import gaussadvice as ga
from gaussadvice import study
from report import publish

rng = np.random.default_rng(3)
PAPER = [(100, q) for q in (0.1, 20, 30, 40, 50, 1000, 10_000, 100_000)] + [(200, 50), (300, 50)]


def means():
    """Our mean l2 error over the alternative's."""

    def ratios(scenarios, rival):
        table = study.run(scenarios, [study.Advised(), rival], replicates=4000, progress=False)
        return [
            f"{ours / theirs:.3f}" for ours, theirs in table.summary()["l2_error"].reshape(-1, 2)
        ]

    for s, q in PAPER:
        yield [
            f"s = {s}, q = {q:,}",
            "LASSO",
            *ratios(
                study.grid(study.sparse_shift, s=s, q=q, n=[10, 30, 100]),
                study.CrossValidatedLasso(),
            ),
        ]
    useless = ga.Gaussian(3 * rng.standard_normal(500)), ga.Gaussian(np.zeros(500))
    yield [
        "useless advice",
        "sample mean",
        *ratios([study.Scenario(*useless, n) for n in (10, 30, 100)], study.Empirical()),
    ]


def real_data():
    """For each data set, the rows that make the advice and the rows to learn."""
    data, kind = datasets.load_breast_cancer(return_X_y=True)
    yield "Breast cancer: malignant, then benign", data[kind == 0], data[kind == 1]
    data, kind = datasets.load_digits(return_X_y=True)
    data += rng.random(data.shape)
    yield "Digits: the others, then 8", data[kind != 8], data[kind == 8]
    data = np.delete(everyone := datasets.load_diabetes().data, 1, axis=1)
    yield "Diabetes: one sex, then the other", data[everyone[:, 1] > 0], data[everyone[:, 1] < 0]


def standardised(estimator, train, test):
    scale = train.std(axis=0)
    try:
        with warnings.catch_warnings(action="ignore"):
            return estimator.fit(train / scale).score(test / scale) - np.log(scale).sum()
    except FloatingPointError:
        return np.nan


def covariances():
    for name, source, target in real_data():
        d = source.shape[1]
        for n in (max(d // 2, 10), 2 * d):
            gains = []
            for _ in range(10):
                train, test = np.split(rng.permutation(target), [n])
                advices = [
                    ga.Moments.from_rows(rows) for rows in (source, source[:, rng.permutation(d)])
                ]
                scores = [
                    ga.estimate_gaussian(train, advice).distribution.logpdf(test).mean()
                    for advice in (*advices, None)
                ]
                scores.append(standardised(covariance.GraphicalLassoCV(), train, test))
                gains.append(np.array(scores) - standardised(covariance.LedoitWolf(), train, test))
            yield [name, f"{n} × {d}", *(f"{gain:+.1f}" for gain in np.nanmedian(gains, axis=0))]


if __name__ == "__main__":
    publish("mean accuracy", ["Case", "Against", "n = 10", "n = 30", "n = 100"], list(means()))
    publish(
        "covariance accuracy",
        ["Data", "Rows", "With advice", "Shuffled advice", "No advice", "`GraphicalLassoCV`"],
        list(covariances()),
    )
