"""How many times fewer samples the learners draw than the advice-free count."""

import numpy as np

import gaussadvice as ga
from cases import (
    chi_square_count,
    correlated_pairs,
    random_advice,
    rank_two,
    sparse_shift,
    symmetric_root,
)
from gaussadvice import study
from report import publish

rng = np.random.default_rng(1)


def mean_count(truth, advice, learn, runs, **options):
    method = study.Learner(learn, epsilon=0.1, **options)
    table = study.run(study.Scenario(truth, advice), method, replicates=runs, progress=False)
    assert table.n_failed == 0
    return table["n_samples"].mean()


def cell(savings):
    return f"{savings:.3g}"


def means():
    changes = {
        "perfect": np.zeros,
        "1% of coordinates off by one deviation": lambda d: sparse_shift(d, 0.01, rng),
        "5% off by one deviation": lambda d: sparse_shift(d, 0.05, rng),
        "5% off by normal amounts": lambda d: sparse_shift(d, 0.05, rng) * rng.standard_normal(d),
        "off everywhere, by ε/2 in all": lambda d: rng.standard_normal(d) * 0.125 / np.sqrt(d),
        "useless": rng.standard_normal,
    }
    advices = random_advice(500, rng), random_advice(10_000, rng, dense=False)
    root = symmetric_root(advices[0].covariance)
    colours = (lambda z: root @ z), (lambda z: np.sqrt(advices[1].variances) * z)

    def savings(advice, shift):
        truth = ga.Gaussian(
            advice.mean + shift, advice.covariance if len(shift) == 500 else advice.variances
        )
        return chi_square_count(len(shift), 0.1) / mean_count(truth, advice, ga.learn_mean, 1000)

    for name, change in changes.items():
        found = [
            savings(a, colour(change(a.dimension)))
            for a, colour in zip(advices, colours, strict=True)
        ]
        yield [name, *map(cell, found)]
    for wrong in (0.01, 0.05):
        shift = sparse_shift(500, wrong, rng) * np.sqrt(advices[0].variances)
        yield [
            f"{wrong:.0%} of *original* coordinates off by one deviation",
            cell(savings(advices[0], shift)),
            "",
        ]


def gaussians():
    changes = {
        "perfect": lambda d, _: np.eye(d),
        "d/10 pairs gain a correlation of 0.3": correlated_pairs,
        "one direction's variance doubled, another's halved": rank_two,
        "both changes": lambda d, _: correlated_pairs(d, rng) + rank_two(d, rng) - np.eye(d),
        "useless": lambda d, _: random_advice(d, rng).covariance,
    }
    for name, change in changes.items():
        row = [name]
        for d in (100, 200):
            advice = random_advice(d, rng)
            root = symmetric_root(advice.covariance)
            truth = ga.Gaussian(advice.mean, root @ change(d, rng) @ root)
            drawn = mean_count(truth, advice, ga.learn_gaussian, 300)
            row.append(cell(chi_square_count(d * (d + 3) / 2, 0.1) / drawn))
        yield row


def products():
    d = 10_000
    half, rare = np.full(d, 0.5), np.full(d, 1e-4)
    cases = {
        "perfect, p = 1/2": (half, half),
        "1% of bits at 0.9 for 1/2": (np.where(np.arange(d) < 100, 0.9, half), half),
        "perfect, p = 0.01": (100 * rare, 100 * rare),
        "perfect, p = 0.0001": (rare, rare),
        "useless": (rng.random(d), half),
    }
    own = ga.learn_product(ga.simulate(ga.BinaryProduct(half), 0), epsilon=0.1).n_samples
    for name, (p, q) in cases.items():
        drawn = mean_count(ga.BinaryProduct(p), ga.BinaryProduct(q), ga.learn_product, 100)
        yield [name, cell(chi_square_count(d, 0.1) / drawn), cell(own / drawn)]


def published():
    for learn, algorithm, dimensions in (
        (ga.learn_mean, ga.test_and_optimize_mean, (500, 10_000)),
        (ga.learn_gaussian, ga.test_and_optimize_covariance, (20, 200)),
    ):
        for d in dimensions:
            perfect = ga.Gaussian(np.zeros(d))
            counts = [
                learn(ga.simulate(perfect, 0), epsilon=0.1).n_samples,
                mean_count(perfect, perfect, learn, 300),
            ]
            counts += [
                mean_count(perfect, perfect, algorithm, 5, constants=c)
                for c in ("tight", "printed")
            ]
            yield [
                f"{learn.__name__.removeprefix('learn_')}, d = {d:,}",
                *(f"{count:,.0f}" for count in counts),
            ]


if __name__ == "__main__":
    publish("mean savings", ["Advice for `learn_mean`", "d = 500", "d = 10,000"], list(means()))
    publish(
        "gaussian savings", ["Advice for `learn_gaussian`", "d = 100", "d = 200"], list(gaussians())
    )
    publish(
        "product savings",
        [
            "Advice for `learn_product`, d = 10,000",
            "Over the chi-square count",
            "Over its own count",
        ],
        list(products()),
    )
    publish(
        "published",
        ["Perfect advice", "Empirical", "`learn_*`", "Published, tight", "Published, printed"],
        list(published()),
    )
