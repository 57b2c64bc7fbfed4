"""The learners as functions: each makes a `Learner`, and drives it from a source."""

from __future__ import annotations

from gaussadvice._base.types import Advices, Path, Source
from gaussadvice._learners.driver import drive
from gaussadvice._learners.learner import GaussianLearner, MeanLearner, ProductLearner
from gaussadvice._learners.targets import UserFit
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.product import BinaryProduct
from gaussadvice._sampling.simulate import Simulation
from gaussadvice.results import Learned


def _is_exact(exact: bool | None, source: Source) -> bool:
    """A simulation's law is known."""
    return isinstance(source, Simulation) if exact is None else exact


def learn_mean(
    source: Source,
    advice: Advices = None,
    *,
    epsilon: float | None = None,
    delta: float = 0.05,
    exact: bool | None = None,
    budget: int | None = None,
    fit: UserFit | None = None,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> Learned[Gaussian]:
    """Learn a source's mean, from as few rows as the advice allows.

    The answer is within epsilon of the Gaussian with the source's mean and the advice's covariance.

    Parameters
    ----------
    source : callable, array, frame, iterator, `parallel(...)` or `simulate(...)`
        A callable is `draw(n)`, and returns up to n new rows.
    advice : Gaussian or list of them, optional
        Its mean is a guess. Its covariance, or the first one's, is the yardstick for errors, and
        with `exact=True` must be the noise. None means no guess, and the identity.
    epsilon : float, optional
        The total variation to reach. It may be left out if there is a budget.
    delta : float
        The chance that the bound is wrong.
    exact : bool, optional
        False: any stationary source, with a large-sample guarantee. True: independent rows from the
        ideal model, with a proved one. By default it is true only for `simulate`.
    budget : int, optional
        The most rows to draw. The result then has the bound that it did reach.
    fit : callable, optional
        Your own estimator, `fit(statistics, advice)`. It gets `Moments`, and returns a
        distribution. A bad one costs samples, never the guarantee.
    checkpoint : str or path, optional
        A file that is saved as rows come in. The same call resumes from it.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Learned
        Read `certified` first. Any exception carries the good rows so far in its `learner`.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> rng = np.random.default_rng(0)
    >>> draw, advice = lambda n: rng.exponential(size=(n, 500)), ga.Gaussian(np.ones(500))
    >>> result = ga.learn_mean(draw, advice, epsilon=0.1)
    >>> result.certified and result.savings > 2
    True
    """
    exact = _is_exact(exact, source)
    learner = MeanLearner(advice, epsilon=epsilon, delta=delta, exact=exact, budget=budget, fit=fit)
    return drive(learner, source, checkpoint, progress)


def learn_gaussian(
    source: Source,
    advice: Advices = None,
    *,
    epsilon: float | None = None,
    delta: float = 0.05,
    exact: bool | None = None,
    budget: int | None = None,
    fit: UserFit | None = None,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> Learned[Gaussian]:
    """Learn a source's mean and covariance, from as few rows as the advice allows.

    The answer is within epsilon of the Gaussian with the source's mean and covariance.

    Parameters
    ----------
    source : callable, array, frame, iterator, `parallel(...)` or `simulate(...)`
        A callable is `draw(n)`, and returns up to n new rows.
    advice : Gaussian or list of them, optional
        Guesses at both. None gives the sample's mean and covariance.
    epsilon : float, optional
        The total variation to reach. It may be left out if there is a budget.
    delta : float
        The chance that the bound is wrong.
    exact : bool, optional
        False: any stationary source, with a large-sample guarantee. True: independent rows from the
        ideal model, with a proved one. By default it is true only for `simulate`.
    budget : int, optional
        The most rows to draw. The result then has the bound that it did reach.
    fit : callable, optional
        Your own estimator, `fit(statistics, advice)`. It gets `Moments`, and returns a
        distribution. A bad one costs samples, never the guarantee.
    checkpoint : str or path, optional
        A file that is saved as rows come in. The same call resumes from it.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Learned
        Read `certified` first. Any exception carries the good rows so far in its `learner`.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> rng = np.random.default_rng(0)
    >>> draw, advice = lambda n: rng.random((n, 40)), ga.Gaussian(np.full(40, 0.5), 1 / 12)
    >>> result = ga.learn_gaussian(draw, advice, epsilon=0.1)
    >>> result.certified and result.savings > 2
    True
    """
    exact = _is_exact(exact, source)
    learner = GaussianLearner(
        advice, epsilon=epsilon, delta=delta, exact=exact, budget=budget, fit=fit
    )
    return drive(learner, source, checkpoint, progress)


def learn_product(
    source: Source,
    advice: Advices = None,
    *,
    epsilon: float | None = None,
    delta: float = 0.05,
    exact: bool | None = None,
    budget: int | None = None,
    fit: UserFit | None = None,
    checkpoint: Path | None = None,
    progress: bool = False,
) -> Learned[BinaryProduct]:
    """Learn the probability of each of a source's bits, from as few rows as the advice allows.

    The answer is within epsilon of the product of the source's marginals.

    Parameters
    ----------
    source : callable, array, frame, iterator, `parallel(...)` or `simulate(...)`
        A callable is `draw(n)`, and returns up to n new rows.
    advice : BinaryProduct or list of them, optional
        Guesses at the probabilities. None gives the frequencies.
    epsilon : float, optional
        The total variation to reach. It may be left out if there is a budget.
    delta : float
        The chance that the bound is wrong.
    exact : bool, optional
        False: any stationary source, with a large-sample guarantee. True: independent rows from the
        ideal model, with a proved one. By default it is true only for `simulate`.
    budget : int, optional
        The most rows to draw. The result then has the bound that it did reach.
    fit : callable, optional
        Your own estimator, `fit(statistics, advice)`. It gets `Counts`, and returns a
        distribution. A bad one costs samples, never the guarantee.
    checkpoint : str or path, optional
        A file that is saved as rows come in. The same call resumes from it.
    progress : bool
        Whether to show a bar.

    Returns
    -------
    Learned
        Read `certified` first. Any exception carries the good rows so far in its `learner`.

    Examples
    --------
    >>> import numpy as np, gaussadvice as ga
    >>> rng = np.random.default_rng(0)
    >>> draw, advice = lambda n: rng.random((n, 2000)) < 0.3, ga.BinaryProduct([0.3] * 2000)
    >>> result = ga.learn_product(draw, advice, epsilon=0.1)
    >>> result.certified and result.savings > 2
    True
    """
    exact = _is_exact(exact, source)
    learner = ProductLearner(
        advice, epsilon=epsilon, delta=delta, exact=exact, budget=budget, fit=fit
    )
    return drive(learner, source, checkpoint, progress)
