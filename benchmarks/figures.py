"""Draws every picture in the docs, or those of the functions named on the command line."""

import itertools
import os
import re
import sys

import matplotlib.pyplot as plt
import numpy as np
from scipy import stats

import gaussadvice as ga
from cases import rank_two
from gaussadvice import study
from report import DOCS

SIZES = [5, 10, 15, 20, 30, 45, 70, 100]
PAPER_FIGURES = {
    2: [(s, 50) for s in (100, 200, 300)],
    3: [(100, q) for q in (0.1, 20, 30)],
    4: [(100, q) for q in (20, 30, 40, 50, 1000, 10_000, 100_000)],
}


def paper_figure(number, cases):
    """The paper gives no sample sizes. Its bars are the deviation over 10 runs, and so are ours."""
    methods = {
        "empirical mean": study.Empirical(),
        "cross-validated LASSO": study.CrossValidatedLasso(),
        "estimate_mean": study.Advised(),
    }
    columns = min(len(cases), 4)
    rows = -(-len(cases) // columns)
    figure, axes = plt.subplots(
        rows, columns, figsize=(3.4 * columns, 3 * rows + 0.3), sharey=True, layout="constrained"
    )
    for ax, (s, q) in zip(axes.flat, cases, strict=False):
        table = study.run(
            study.grid(study.sparse_shift, s=s, q=q, n=SIZES), methods.values(), replicates=10
        )
        for name, errors in zip(
            methods, table["l2_error"].reshape(table.shape).swapaxes(0, 1), strict=True
        ):
            ax.errorbar(
                SIZES, errors.mean(axis=1), errors.std(axis=1, ddof=1), label=name, capsize=2
            )
        ax.set(title=f"s = {s}, q = {q:,}", xlabel="samples")
    for ax in axes.flat[len(cases) :]:
        ax.remove()
    axes.flat[0].legend()
    figure.supylabel("l2 error")
    figure.savefig(DOCS / "figures" / f"paper-{number}.png", dpi=90)


def samples_against_error():
    figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    sizes, change = (
        np.geomspace(0.01, 100, 21),
        rank_two(100, np.random.default_rng(0)) - np.eye(100),
    )
    change /= np.abs(change).sum()
    panels = [
        (
            "Mean, d = 500, 10 wrong coordinates",
            ga.learn_mean,
            ga.test_and_optimize_mean,
            [study.sparse_shift(s=10, q=q) for q in sizes],
        ),
        (
            "Covariance, d = 100, a rank-two change",
            ga.learn_gaussian,
            ga.test_and_optimize_covariance,
            [
                study.Scenario(
                    ga.Gaussian(np.zeros(100), np.eye(100) + q * change), ga.Gaussian(np.zeros(100))
                )
                for q in sizes
            ],
        ),
    ]
    for ax, (title, learn, published, scenarios) in zip(axes, panels, strict=True):
        methods = {learn.__name__: study.Learner(learn, epsilon=0.1)}
        methods |= {
            f"{published.__name__}, {c}": study.Learner(published, epsilon=0.1, constants=c)
            for c in ("tight", "printed")
        }
        counts = (
            study.run(scenarios, methods.values(), replicates=40, progress=False)
            .summary()["n_samples"]
            .reshape(-1, 3)
        )
        ax.loglog(sizes, counts, marker=".", label=list(methods))
        plain = learn(ga.simulate(scenarios[0].truth, 0), epsilon=0.1).n_samples
        ax.axhline(plain, color="grey", linestyle="--", label="empirical estimate")
        ax.set(title=title, xlabel="l1 error of the advice", ylabel="samples drawn")
        ax.legend(fontsize="small", loc="center left", bbox_to_anchor=(0, 0.72))
    figure.savefig(DOCS / "figures" / "samples.png", dpi=90)


def paper_figures():
    for number, cases in PAPER_FIGURES.items():
        paper_figure(number, cases)


def total_variation():
    figure, axes = plt.subplots(1, 3, figsize=(9, 2.8), sharey=True, layout="constrained")
    x = np.linspace(-3.3, 3.9, 400)
    for ax, distance in zip(axes, (0.02, 0.1, 0.25), strict=True):
        shift = 2 * stats.norm.ppf((1 + distance) / 2)
        truth, estimate = stats.norm.pdf(x), stats.norm.pdf(x - shift)
        ax.plot(x, truth, color="black", label="truth")
        ax.plot(x, estimate, color="tab:blue", label="estimate")
        ax.fill_between(
            x, truth, estimate, where=estimate > truth, color="tab:orange", label="area = TV"
        )
        ax.set(title=f"TV = {distance}", xlabel="standard deviations", yticks=[])
    axes[0].set_ylabel("probability density")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(DOCS / "figures" / "total-variation.png", dpi=90)


def run_page(page):
    """Runs a page's examples, which save their own pictures, and returns their variables."""
    os.chdir(DOCS / "figures")
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    variables = {}
    exec("\n".join(blocks), variables)
    return variables


def tutorial():
    page = run_page("tutorial.md")
    result, truth = page["result"], page["truth"]
    steps = (walkers.copy() for walkers in page["chain"]())  # emcee reuses its array.
    rows = list(itertools.islice(itertools.chain.from_iterable(steps), result.n_samples))
    estimates = {
        "advice": page["advice"],
        "plain estimate, same rows": ga.Moments.from_rows(rows).distribution,
        "learn_gaussian": result.distribution,
    }
    figure, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for (name, estimate), marker in zip(estimates.items(), "sxo", strict=True):
        errors = 100 * (np.sqrt(estimate.variances / truth.variances) - 1)
        label = f"{name}: TV {ga.total_variation(estimate, truth):.2f}"
        ax.plot(page["centres"], errors, marker, markersize=5, label=label)
    ax.axhline(0, color="black", linewidth=1)
    ax.set(xlabel="peak", ylabel="error of its error bar (%)")
    figure.legend(fontsize="small", loc="outside upper center", ncols=3)
    figure.savefig(DOCS / "figures" / "tutorial-errors.png", dpi=90)


def fixed_data():
    run_page("fixed-data.md")


if __name__ == "__main__":
    for draw in (paper_figures, samples_against_error, total_variation, tutorial, fixed_data):
        if draw.__name__ in sys.argv or len(sys.argv) == 1:
            draw()
