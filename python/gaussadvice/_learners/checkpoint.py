"""The file behind `checkpoint=`: it resumes the same problem, and refuses any other."""

import os
from typing import Any

import numpy as np

from gaussadvice._base.types import Path
from gaussadvice._learners import storage
from gaussadvice._learners.learner import Learner, resumed
from gaussadvice._learners.problem import Problem
from gaussadvice._model.distances import Distribution
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct

_SAME = 1e-9
"""Advice that was computed again may differ in its last digits."""


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self._path, self._saved = path, (0, False)

    def resume(self, fresh: Learner[Any]) -> Learner[Any]:
        """The learner in the file, with the budget of `fresh`; or `fresh`, if there is no file."""
        if not os.path.exists(self._path):
            fresh.save(self._path)  # A bad path shows before any row is paid for.
            return fresh
        campaign, wanted = storage.load(self._path), fresh.engine.campaign
        if difference := _difference(campaign.problem, wanted.problem):
            raise ValueError(
                f"the checkpoint {os.fspath(self._path)!r} is from another problem: {difference}"
            )
        campaign.budget = wanted.budget
        learner = resumed(campaign, fresh.engine.user_fit)
        self._saved = learner.n_samples, learner.engine.is_done
        return learner

    def keep(self, learner: Learner[Any], even_if_no_further: bool = False) -> None:
        progress = learner.n_samples, learner.engine.is_done
        if progress != self._saved or even_if_no_further:
            learner.save(self._path)
            self._saved = progress


def _difference(saved: Problem, wanted: Problem) -> str | None:
    for name in ("kind", "epsilon", "delta", "exact", "fit_name"):
        if getattr(saved, name) != getattr(wanted, name):
            shown = name.removesuffix("_name")
            return f"its {shown} is {getattr(saved, name)!r}, not {getattr(wanted, name)!r}"
    same = len(saved.advices) == len(wanted.advices)
    if not (same and all(map(_is_same, saved.advices, wanted.advices))):
        return "its advice is different"
    return None


def _is_same(a: Distribution, b: Distribution) -> bool:
    names = [None if one.labels is None else list(one.labels) for one in (a, b)]
    if a.dimension != b.dimension or names[0] != names[1]:
        return False
    if isinstance(a, BinaryProduct) and isinstance(b, BinaryProduct):
        return bool(np.allclose(a.probabilities, b.probabilities, rtol=_SAME, atol=0))
    if isinstance(a, Gaussian) and isinstance(b, Gaussian):
        is_near = np.abs(a.location - b.location) <= _SAME * np.sqrt(a.spread.variances)
        return bool(is_near.all()) and a.spread.equals(b.spread, _SAME)
    return False
