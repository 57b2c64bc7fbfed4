"""How often the default guarantee fails, on sources of many kinds. Exits 1 if it is too often.

`python benchmarks/any_sampler.py [table ...]`, where a table is grid, limits, fits, bits or bounds.
"""

import sys
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

import gaussadvice as ga
import samplers as s
from cases import at_distance, product_at_distance
from report import publish

DELTA = 0.05


def one_loud(d):
    """Twice the least variance that a few hundred batches can see."""
    return np.where(np.arange(d) == 0, np.sqrt(2 + np.sqrt(d) / 8), 1)


def unchanged(_, advice):
    """With this as `fit=`, no correction can rescue advice that is just outside epsilon."""
    return advice


def overfit(statistics, advice):
    """Half way to the sample, whatever the noise."""
    return ga.Gaussian((statistics.mean + advice.mean) / 2, advice.covariance)


def nonsense(statistics, advice):
    noise = np.random.default_rng(statistics.n).standard_normal(advice.dimension)
    return ga.Gaussian(advice.mean + noise, 2 * advice.variances)


SOURCES = {
    "Gaussian": s.independent(s.gaussian),
    "uniform": s.independent(s.uniform),
    "exponential": s.independent(s.exponential),
    "Poisson(1)": s.independent(s.poisson),
    "lognormal, σ = 0.5": s.independent(s.lognormal(0.5)),
    "joint t, 8 degrees": s.independent(s.student(8, joint=True)),
    "AR(0.5)": s.chain(0.5),
    "AR(-0.5)": s.chain(-0.5),
    "AR(0.9) in one column": s.chain(0.9, columns=1),
    "16 interleaved AR(0.6) walkers": s.chain(0.6, walkers=16),
    "rows that repeat 70% of the time": s.sticky(0.7),
    "antithetic pairs": s.antithetic,
}
MISJUDGED = {
    "noise 0.5 times the yardstick": s.scaled(SOURCES["Gaussian"], lambda d: 0.5),
    "noise 1.5 times the yardstick": s.scaled(SOURCES["Gaussian"], lambda d: 1.5),
    "one louder direction": s.scaled(SOURCES["Gaussian"], one_loud),
}
HARD = {
    "t, 5 degrees": s.independent(s.student(5)),
    "t, 3 degrees": s.independent(s.student(3)),
    "t, 2.2 degrees": s.independent(s.student(2.2)),
    "lognormal, σ = 1": s.independent(s.lognormal(1)),
    "lognormal, σ = 1.5": s.independent(s.lognormal(1.5)),
    "lognormal, σ = 2": s.independent(s.lognormal(2)),
    "an event in 1 row of 100": s.independent(s.rare_event(1e-2)),
    "an event in 1 row of 3,000": s.independent(s.rare_event(1 / 3000)),
    "AR(0.9)": s.chain(0.9),
    "AR(0.99)": s.chain(0.99),
    "AR(0.999)": s.chain(0.999),
    "AR(0.9999)": s.chain(0.9999),
    "64 interleaved AR(0.9) walkers": s.chain(0.9, walkers=64),
    "10% of the variance in AR(0.99)": s.faint_chain(0.99, 0.1),
    "1% of the variance in AR(0.999)": s.faint_chain(0.999, 0.01),
}
EVERY_SOURCE = SOURCES | MISJUDGED | HARD


def advice_just_outside(learn, d, epsilon):
    """Off along the first column, which is the noisiest; for a covariance, in every variance."""
    truth, first = ga.Gaussian(np.zeros(d)), np.eye(1, d)[0]
    if learn is ga.learn_mean:
        return at_distance(lambda size: ga.Gaussian(size * first), truth, 1.001 * epsilon, 20)
    smaller = lambda size: ga.Gaussian(np.zeros(d), np.exp(-size / np.sqrt(d)))  # noqa: E731
    return at_distance(smaller, truth, 1.001 * epsilon, 20)


def outcomes(job):
    """For each run: whether it was certified, whether also wrong, and its rows."""
    name, learn, d, epsilon, runs, fits = job
    truth, advice = ga.Gaussian(np.zeros(d)), advice_just_outside(learn, d, epsilon)
    found = []
    with threadpool_limits(1), ga.thread_limit(1):
        for run in range(runs):
            draw = EVERY_SOURCE[name](np.random.default_rng([d, int(100 * epsilon), run]), d)
            result = learn(draw, advice, epsilon=epsilon, fit=fits[run % len(fits)])
            is_wrong = result.certified and ga.total_variation(result, truth) > epsilon
            found.append((result.certified, is_wrong, result.n_samples))
    return np.array(found)


violations = []


def rate(events):
    """Records a violation if so many events would be a one-in-ten-thousand fluke."""
    if stats.binom.sf(events.sum() - 1, len(events), DELTA) < 1e-4:
        violations.append(events.mean())
    return f"{events.mean():.3f}"


# (learner, d, epsilons, runs at each)
COLUMNS = [
    (ga.learn_mean, 1, (0.02, 0.1, 0.5), 200),
    (ga.learn_mean, 10, (0.05, 0.25, 0.5), 150),
    (ga.learn_mean, 300, (0.1, 0.25, 0.5), 100),
    (ga.learn_mean, 10_000, (0.5,), 20),
    (ga.learn_gaussian, 1, (0.02, 0.1, 0.5), 200),
    (ga.learn_gaussian, 4, (0.05, 0.25, 0.5), 100),
    (ga.learn_gaussian, 25, (0.1, 0.25), 30),
]


def heading(learn, d):
    return f"{'Mean' if learn is ga.learn_mean else 'Full'}, d = {d:,}"


def cells(pool, name, columns, fits):
    """The runs of each column, over all its epsilons."""
    wanted = [c for c in columns if name not in MISJUDGED or c[0] is ga.learn_mean]
    futures = [
        [pool.submit(outcomes, (name, learn, d, epsilon, runs, fits)) for epsilon in epsilons]
        for learn, d, epsilons, runs in wanted
    ]
    return [[future.result() for future in column] for column in futures]


def grid(pool):
    rows, certified = [], []
    for name in SOURCES | MISJUDGED:
        found = cells(pool, name, COLUMNS, (None, unchanged))
        for runs in (runs for column in found for runs in column):
            rate(runs[:, 1])
            certified.append(runs[:, 0].mean())
        row = [rate(np.concatenate(column)[:, 1]) for column in found]
        rows.append([name, *row, *[""] * (len(COLUMNS) - len(row))])
        print(rows[-1], flush=True)
    rows.append(["*Runs*", *(f"{len(epsilons) * runs:,}" for *_, epsilons, runs in COLUMNS)])
    footer = f"At every single ε, at least {min(certified):.1%} of a cell's runs were certified."
    publish("any sampler", ["Source", *(heading(*c[:2]) for c in COLUMNS)], rows, footer)


def limits(pool):
    columns = [
        (ga.learn_mean, 1, (0.1,), 200),
        (ga.learn_mean, 10, (0.1,), 100),
        (ga.learn_gaussian, 1, (0.1,), 200),
        (ga.learn_gaussian, 5, (0.1,), 100),
    ]
    rows = []
    for name in HARD:
        found = [column[0] for column in cells(pool, name, columns, (None,))]
        row = [
            f"{r[:, 1].mean():.1%} / {1 - r[:, 0].mean():.0%} / {np.median(r[:, 2]):,.0f}"
            for r in found
        ]
        rows.append([name, *row])
        print(rows[-1], flush=True)
    rows.append(["*Runs*", *(runs for *_, runs in columns)])
    publish("limits", ["Source", *(heading(*c[:2]) for c in columns)], rows)


def fits(pool):
    columns = [(ga.learn_mean, 300, (0.1,), 400), (ga.learn_gaussian, 20, (0.1,), 200)]
    rows = []
    for fit in (unchanged, overfit, nonsense):
        for name in ("Gaussian", "joint t, 8 degrees"):
            found = cells(pool, name, columns, (fit,))
            rows.append([fit.__name__, name, *(rate(column[0][:, 1]) for column in found)])
    publish("own fits", ["`fit=`", "Source", *(heading(*c[:2]) for c in columns)], rows)


BIT_SOURCES = {
    "independent": (SOURCES["Gaussian"], 0),
    "a factor common to all the bits": (SOURCES["Gaussian"], 0.3),
    "AR(0.7)": (s.chain(0.7), 0),
    "rows that repeat 70% of the time": (s.sticky(0.7), 0),
}
BIT_COLUMNS = [(1, 0.5, 1500), (5, 0.3, 800), (200, 0.1, 200), (200, 0.002, 60), (200, 1e-6, 60)]


def bit_outcomes(job):
    name, d, p, runs = job
    source, common = BIT_SOURCES[name]
    advice = ga.BinaryProduct(np.full(d, p))
    truth = product_at_distance(advice, 0.1002, np.random.default_rng(0))
    cuts, wrong = stats.norm.ppf(truth.p), []
    with threadpool_limits(1), ga.thread_limit(1):
        for run in range(runs):
            latent = source(np.random.default_rng([d, run]), d + 1)

            def draw(n, latent=latent):
                rows = latent(n)
                return np.sqrt(common) * rows[:, :1] + np.sqrt(1 - common) * rows[:, 1:] < cuts

            result = ga.learn_product(draw, advice, epsilon=0.1, fit=(None, unchanged)[run % 2])
            wrong.append(
                result.certified and ga.total_variation(result, truth, tolerance=1e-3) > 0.1
            )
    return np.array(wrong)


def bits(pool):
    rows = [
        [name, *map(rate, pool.map(bit_outcomes, [(name, *column) for column in BIT_COLUMNS]))]
        for name in BIT_SOURCES
    ]
    rows.append(["*Runs*", *(f"{runs:,}" for *_, runs in BIT_COLUMNS)])
    publish("any bits", ["Source", *(f"d = {d}, p = {p:g}" for d, p, _ in BIT_COLUMNS)], rows)


BOUND_COLUMNS = [
    (ga.certify_mean, 1, 50, 1500),
    (ga.certify_mean, 200, 1000, 400),
    (ga.certify_gaussian, 1, 200, 1500),
    (ga.certify_gaussian, 15, 2000, 400),
    (ga.learn_mean, 200, 600, 400),
    (ga.learn_gaussian, 15, 1000, 400),
]


def bound_outcomes(job):
    """Whether each bound, from a fixed number of rows, is below the true error."""
    name, call, d, n, runs = job
    is_mean = call in (ga.certify_mean, ga.learn_mean)
    advice = advice_just_outside(ga.learn_mean if is_mean else ga.learn_gaussian, d, 0.1)
    missed = []
    with threadpool_limits(1), ga.thread_limit(1):
        for run in range(runs):
            draw = EVERY_SOURCE[name](np.random.default_rng([n, run]), d)
            is_learner = call in (ga.learn_mean, ga.learn_gaussian)
            result = call(draw, advice, budget=n) if is_learner else call(draw(n), advice)
            error = ga.total_variation(result if is_learner else advice, ga.Gaussian(np.zeros(d)))
            missed.append(result.tv_bound < error)
    return np.array(missed)


def bounds(pool):
    names = ["Gaussian", "exponential", "joint t, 8 degrees", "AR(0.5)", "AR(0.9) in one column"]
    rows = [
        [name, *map(rate, pool.map(bound_outcomes, [(name, *c) for c in BOUND_COLUMNS]))]
        for name in names
    ]
    rows.append(["*Runs*", *(f"{runs:,}" for *_, runs in BOUND_COLUMNS)])
    header = [f"`{call.__name__}`, {n:,} × {d}" for call, d, n, _ in BOUND_COLUMNS]
    publish("fixed bounds", ["Source", *header], rows)


if __name__ == "__main__":
    with ProcessPoolExecutor() as workers:
        for table in sys.argv[1:] or ["grid", "limits", "fits", "bits", "bounds"]:
            globals()[table](workers)
    sys.exit(f"rates above delta: {violations}" if violations else 0)
