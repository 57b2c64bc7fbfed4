"""Pictures of results. They need matplotlib: install gaussadvice[plot]."""

from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from gaussadvice._model.distances import comparable
from gaussadvice._model.gaussian import as_gaussian
from gaussadvice.results import Learned

__all__ = ["covariances", "rounds"]


def rounds(result: Learned[Any], ax: Axes | None = None) -> Axes:
    """Draw a learner's bound as it fell toward epsilon, with its estimates of the error.

    Parameters
    ----------
    result : Learned
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
    """
    ax = ax or plt.subplots(figsize=(7, 4), layout="constrained")[1]
    styles = {"fit": ("s", "error predicted by the fit"), "test": ("o", "error seen by the test")}
    for action, (marker, label) in styles.items():
        steps = [step for step in result.rounds if step.action == action and step.error is not None]
        if steps:
            counts, errors = [s.n_samples for s in steps], np.array([s.error for s in steps])
            ax.plot(counts, errors, marker, markersize=4, label=label)
    bounds = {step.n_samples: step.bound for step in result.rounds if step.bound is not None}
    bounds.setdefault(result.n_samples, result.tv_bound)
    ax.plot(list(bounds), list(bounds.values()), ".-", color="tab:red", label="bound")
    if result.epsilon is not None:
        ax.axhline(result.epsilon, color="black", linewidth=1, label=f"target {result.epsilon:g}")
        plain = result.n_without_advice
        ax.axvline(plain, color="grey", linestyle="--", label=f"without advice: {plain:,}")
    ending = f"route: {result.route}" if result.certified else "not certified"
    ax.axvline(
        result.n_samples, color="tab:green", label=f"stopped at {result.n_samples:,} ({ending})"
    )
    ax.set(xscale="log", xlabel="samples drawn", ylabel="total variation from the truth")
    ax.set_ylim(0, min(5 * max(result.epsilon or 0, result.tv_bound), 1.02))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(fontsize="small", framealpha=1)
    return ax


def covariances(advice: Any, estimate: Any) -> Figure:
    """Heat maps of the advice, the estimate and their difference.

    All are divided by the estimate's standard deviations, so that mixed units can share a scale.
    """
    guess, fitted = comparable(as_gaussian(advice), as_gaussian(estimate))
    scale = np.sqrt(np.where(fitted._varies, fitted._variances, 1))
    before, after = (g._covariance / np.outer(scale, scale) for g in (guess, fitted))
    change = after - before
    reach = max(float(np.quantile(np.abs(change), 0.995)), 0.05)
    figure, axes = plt.subplots(1, 3, figsize=(13, 4.4), layout="constrained")
    panels = ("advice", before, 1), ("estimate", after, 1), ("estimate - advice", change, reach)
    labels = guess.labels if fitted.labels is None else fitted.labels
    images = []
    for ax, (title, values, limit) in zip(axes, panels, strict=True):
        images.append(ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit))
        ax.set_title(title)
        if labels is not None:
            ticks = range(0, len(scale), -(-len(scale) // 30))
            names = [str(labels[i]) for i in ticks]
            ax.set_xticks(ticks, names, rotation=90, fontsize=7, parse_math=False)
            ax.set_yticks(
                ticks, names if ax is axes[0] else [""] * len(names), fontsize=7, parse_math=False
            )
    figure.colorbar(
        images[1],
        ax=axes[:2],
        shrink=0.8,
        extend="both",
        label="covariance, in the estimate's units",
    )
    figure.colorbar(images[2], ax=axes[2], shrink=0.8, extend="both")
    return figure
