"""Pictures of results. They need matplotlib: install gaussadvice[plot]."""

from __future__ import annotations

import math
from typing import TypeVar

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Advice, Labels
from gaussadvice._model.distances import comparable
from gaussadvice._model.gaussian import as_gaussian
from gaussadvice.results import Learned

__all__ = ["covariances", "rounds"]

D = TypeVar("D")

_ERROR_MARKERS = {
    "fit": ("s", "error predicted by the fit"),
    "test": ("o", "error seen by the test"),
}
_HEADROOM = 5
"""The vertical axis reaches this many times the last bound, or just past 1."""
_HIGHEST_TOP = 1.02
_CHANGE_QUANTILE, _LEAST_CHANGE_SHOWN = 0.995, 0.05
"""The colours of the difference span this much of its entries, and at least this range."""
_MOST_TICKS = 30
_MATRICES_HELD = 12
"""Ours, and Matplotlib's copies."""


def rounds(result: Learned[D], ax: Axes | None = None) -> Axes:
    """Draw a learner's bound as it fell toward epsilon, with its estimates of the error.

    Parameters
    ----------
    result : Learned
        What a learner returned.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default it makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice = ga.Gaussian([0.0] * 300)
    >>> result = ga.learn_mean(ga.simulate(advice, rng=0), advice, epsilon=0.1)
    >>> ga.plot.rounds(result).figure.savefig("rounds.png")
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(7, 4), layout="constrained")
    for action, (marker, label) in _ERROR_MARKERS.items():
        steps = [step for step in result.rounds if step.action == action and step.error is not None]
        if steps:
            counts = [step.n_samples for step in steps]
            errors = np.array([step.error for step in steps])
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
    last_bound = max(result.epsilon or 0, result.tv_bound)
    ax.set_ylim(0, min(_HEADROOM * last_bound, _HIGHEST_TOP))
    ax.xaxis.set_major_formatter(EngFormatter(sep=""))
    ax.legend(fontsize="small", framealpha=1)
    return ax


def covariances(advice: Advice, estimate: Advice) -> Figure:
    """Draw heat maps of the advice's covariance, the estimate's, and their difference.

    All are divided by the estimate's standard deviations, so that mixed units can share a scale.

    Parameters
    ----------
    advice, estimate : Gaussian
        Or anything that stands for one, such as a result. Labels become the ticks.

    Returns
    -------
    matplotlib.figure.Figure

    Examples
    --------
    >>> import gaussadvice as ga
    >>> advice = ga.Gaussian([0, 0, 0])
    >>> rows = ga.Gaussian([0, 0, 0], [1, 2, 1]).sample(50, rng=0)
    >>> ga.plot.covariances(advice, ga.estimate_gaussian(rows, advice)).savefig("change.png")
    """
    guess, fitted = comparable(as_gaussian(advice), as_gaussian(estimate))
    check_size(f"heat maps of {guess.dimension:,} columns", _MATRICES_HELD * guess.dimension**2)
    deviations = np.sqrt(np.where(fitted.varies, fitted.spread.variances, 1))
    units = np.outer(deviations, deviations)
    before = guess.spread.matrix / units
    after = fitted.spread.matrix / units
    change = after - before
    reach = max(float(np.quantile(np.abs(change), _CHANGE_QUANTILE)), _LEAST_CHANGE_SHOWN)

    figure, axes = plt.subplots(1, 3, figsize=(13, 4.4), layout="constrained")
    panels = ("advice", before, 1), ("estimate", after, 1), ("estimate - advice", change, reach)
    labels = guess.labels if fitted.labels is None else fitted.labels
    images = []
    for ax, (title, values, limit) in zip(axes, panels, strict=True):
        images.append(ax.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit))
        ax.set_title(title)
        if labels is not None:
            _name_ticks(ax, labels, with_rows=ax is axes[0])
    caption = "covariance, in the estimate's units"
    figure.colorbar(images[1], ax=axes[:2], shrink=0.8, extend="both", label=caption)
    figure.colorbar(images[2], ax=axes[2], shrink=0.8, extend="both")
    return figure


def _name_ticks(ax: Axes, labels: Labels, with_rows: bool) -> None:
    ticks = range(0, len(labels), math.ceil(len(labels) / _MOST_TICKS))
    names = [str(labels[i]) for i in ticks]
    blanks = [""] * len(names)
    ax.set_xticks(ticks, names, rotation=90, fontsize=7, parse_math=False)
    ax.set_yticks(ticks, names if with_rows else blanks, fontsize=7, parse_math=False)
