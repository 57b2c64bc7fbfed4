"""Draws every picture in the docs."""

import os
import re

import matplotlib.pyplot as plt
import numpy as np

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


def worked_examples():
    """The docs' own examples save their pictures."""
    os.chdir(DOCS / "figures")
    for page in ("learning.md", "fixed-data.md"):
        exec(
            "\n".join(
                re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
            ),
            {},
        )


if __name__ == "__main__":
    for number, cases in PAPER_FIGURES.items():
        paper_figure(number, cases)
    samples_against_error()
    worked_examples()
