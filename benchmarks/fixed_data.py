"""The fixed-data calls on dirty, wide and skewed rows."""

import numpy as np
from scipy import stats
from sklearn import datasets
from sklearn.covariance import OAS

import gaussadvice as ga
from gaussadvice.sklearn import AdvisedCovariance
from report import publish

rng = np.random.default_rng(13)


def noise(rows, share):
    return share * rows.std(axis=0) * rng.standard_normal(rows.shape)


FLAWS = {
    "Every row three times": (lambda x: rng.permutation(x.repeat(3, axis=0)), {}),
    "The same, with 1% jitter": (lambda x: (y := x.repeat(3, axis=0)) + noise(y, 0.01), {}),
    "10% of the cells missing": (lambda x: np.where(rng.random(x.shape) < 0.1, np.nan, x), {}),
    "30% of the cells missing": (lambda x: np.where(rng.random(x.shape) < 0.3, np.nan, x), {}),
    "Three wild rows": (lambda x: np.r_[x[:3] + noise(x, 10)[:3], x[3:]], {}),
    "The same, `robust=True`": (lambda x: np.r_[x[:3] + noise(x, 10)[:3], x[3:]], {"robust": True}),
    "No flaw, `robust=True`": (lambda x: x, {"robust": True}),
}


def cost_of_flaws():
    cancer, benign = datasets.load_breast_cancer(return_X_y=True)
    pixels, digit = datasets.load_digits(return_X_y=True)
    pixels += rng.random(pixels.shape)
    cases = [(cancer[benign == 0], cancer[benign == 1]), (pixels[digit != 8], pixels[digit == 8])]

    def cost(source, target, spoil, options):
        advice, (train, test) = (
            ga.Moments.from_rows(source),
            np.split(rng.permutation(target), [60]),
        )
        fits = (
            ga.estimate_gaussian(train, advice),
            ga.estimate_gaussian(spoil(train), advice, **options),
        )
        return np.subtract(*(fit.distribution.logpdf(test).mean() for fit in fits))

    for name, flaw in FLAWS.items():
        medians = (np.median([cost(*case, *flaw) for _ in range(10)]) for case in cases)
        yield [name, *(f"{median:.1f}" for median in medians)]


def classifiers():
    pixels, digit = datasets.load_digits(return_X_y=True)

    def errors_and_loss(scores, truth):
        return 100 * np.mean(scores.argmax(axis=0) != truth), -scores[
            truth, range(len(truth))
        ].mean()

    def one_split(n):
        chosen = [rng.permutation(np.flatnonzero(digit == k))[:n] for k in range(10)]
        test, classes = np.setdiff1d(range(len(digit)), chosen), [pixels[i] for i in chosen]
        within = np.vstack([rows - rows.mean(axis=0) for rows in classes])
        pooled = ga.estimate_gaussian(within).distribution.covariance
        fits = [
            [AdvisedCovariance(pooled, units=u).fit(x) for x in classes] for u in ("auto", "mixed")
        ]
        fits.append([OAS().fit(rows) for rows in classes])
        densities = [
            [ga.Gaussian(f.location_, f.covariance_).logpdf(pixels[test]) for f in own]
            for own in fits
        ]
        return [errors_and_loss(np.array(scores), digit[test]) for scores in densities]

    for n in (10, 30):
        figures = np.mean([one_split(n) for _ in range(12)], axis=0)
        yield [n, *(f"{wrong:.1f}% / {loss:.0f}" for wrong, loss in figures)]


def across_the_change_of_method():
    def truths(d):
        lags = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
        loadings = rng.standard_normal((d, 40)) / np.arange(1, 41)
        yield ga.Covariance.low_rank(loadings, rng.lognormal(0, 0.5, d))
        yield 0.7**lags

    for d in (200, 201, 600, 1200, 2000):
        cells = []
        for spread in truths(d):
            truth = ga.Gaussian(np.zeros(d), spread)
            fits = [ga.estimate_gaussian(truth.sample(50, rng)) for _ in range(1 + 1000 // d)]
            loss = np.mean([ga.kl_divergence(truth, fit) for fit in fits]) / d
            cells.append(f"{loss:.3f}, {fits[0].distribution.spread.form}")
        yield [f"{d:,}", *cells]


def parameter_regions(d=30, p=3, runs=300):
    k = np.linspace(0, 1, d)
    jacobian, scale = np.c_[np.ones(d), k - 0.5, np.cos(7 * k)], 0.3 / (1 + 3 * k)
    shapes = {
        "Neighbours and a common mode": np.outer(k, k) / 4
        + 0.4 ** ((d - 1) * np.abs(k[:, None] - k)),
        "No structure": np.cov(rng.standard_normal((d, 2 * d))),
    }

    def one_run(draw, n, fresh):
        estimate = ga.estimate_gaussian(mocks := draw(n))
        duals = estimate.distribution.solve(jacobian.T)
        errors = np.linalg.solve(duals @ jacobian, duals @ fresh.T)
        ours = estimate.parameter_covariance(jacobian)
        radii = (errors * np.linalg.solve(ours, errors)).sum(axis=0)
        corrections = (n - 1) / (n - d - 2) + (n - 1) * (d - p) / ((n - d - 1) * (n - d - 4))
        information = jacobian.T @ np.linalg.solve(np.cov(mocks.T), jacobian) / corrections
        return np.mean(radii < stats.chi2.ppf(0.95, p)), np.linalg.slogdet(ours @ information)[1]

    for name, shape in shapes.items():
        logs = ga.Gaussian(np.zeros(d), shape * np.outer(scale, scale))
        laws = {
            "Gaussian": lambda n, logs=logs: logs.sample(n, rng),
            "lognormal": lambda n, logs=logs: (
                np.exp(logs.sample(n, rng)) - np.exp(logs.variances / 2)
            ),
        }
        for law, draw in laws.items():
            cells, fresh = [], draw(4000)
            for n in (50, 300):
                covered, size = np.mean([one_run(draw, n, fresh) for _ in range(runs)], axis=0)
                cells.append(f"{covered:.1%} / {np.exp(size / 2 / p):.2f}")
            yield [name, law, *cells]


def false_findings(runs=400):
    populations = {
        "Gaussian": rng.standard_normal((100_000, 10)),
        "Exponential": rng.exponential(size=(100_000, 10)),
        "Student's t, 5 degrees": rng.standard_t(5, (100_000, 10)),
        "Bits at 0.1, with Gaussian advice": rng.random((100_000, 10)) < 0.1,
        "Breast cancer": datasets.load_breast_cancer().data,
        "Digits": datasets.load_digits().data,
    }
    for name, rows in populations.items():
        exact = ga.Gaussian(rows.mean(axis=0), np.cov(rows.T, ddof=0))

        def rate(n, advice, rows=rows):
            found = [
                bool(ga.find_discrepancies(rng.choice(rows, n), advice())) for _ in range(runs)
            ]
            return f"{np.mean(found):.1%}"

        cells = [rate(n, lambda exact=exact: exact) for n in (15, 30, 100, 500)]
        yield [
            name,
            *cells,
            rate(100, lambda rows=rows: ga.Moments.from_rows(rng.choice(rows, 100))),
        ]


if __name__ == "__main__":
    publish("flaws", ["Flaw", "Breast cancer", "Digits"], list(cost_of_flaws()))
    publish(
        "classifiers", ["Rows a class", "Default", '`units="mixed"`', "OAS"], list(classifiers())
    )
    publish("change of method", ["d", "Factors", "A chain"], list(across_the_change_of_method()))
    publish("regions", ["Covariance", "Law", "n = 50", "n = 300"], list(parameter_regions()))
    publish(
        "false findings",
        ["Rows", "n = 15", "30", "100", "500", "100, against `Moments` of 100"],
        list(false_findings()),
    )
