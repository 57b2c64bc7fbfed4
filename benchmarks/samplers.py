"""Stationary sources whose mean and covariance are known exactly, for benchmarks and tests.

A law is `law(rng, shape)`, with mean 0 and variance 1 in every column. A source is
`source(rng, d)`, which returns `draw(n)`; its columns are uncorrelated, with those same moments.
"""

import numpy as np
from scipy import signal


def student(degrees, joint=False):
    def law(rng, shape):
        mixing = rng.chisquare(degrees, (shape[0], 1) if joint else shape)
        return rng.standard_normal(shape) * np.sqrt((degrees - 2) / mixing)

    return law


def lognormal(sigma):
    mean, variance = np.exp(sigma**2 / 2), np.expm1(sigma**2) * np.exp(sigma**2)
    return lambda rng, shape: (rng.lognormal(0, sigma, shape) - mean) / np.sqrt(variance)


def rare_event(rate):
    return lambda rng, shape: ((rng.random(shape) < rate) - rate) / np.sqrt(rate * (1 - rate))


def gaussian(rng, shape):
    return rng.standard_normal(shape)


def uniform(rng, shape):
    return (rng.random(shape) - 0.5) * np.sqrt(12)


def exponential(rng, shape):
    return rng.standard_exponential(shape) - 1


def poisson(rng, shape):
    return rng.poisson(1.0, shape) - 1.0


def independent(law):
    return lambda rng, d: lambda n: law(rng, (n, d))


def chain(memory, walkers=1, columns=None):
    """AR(1) in the first `columns`, or all. A row follows the one `walkers` before it."""

    def source(rng, d):
        slow = slice(columns)
        state = memory * rng.standard_normal((walkers, d))[:, slow]
        feedback = np.r_[1, np.zeros(walkers - 1), -memory]

        def draw(n):
            rows = rng.standard_normal((n, d))
            rows[:, slow], state[:] = signal.lfilter(
                [np.sqrt(1 - memory**2)], feedback, rows[:, slow], axis=0, zi=state
            )
            return rows

        return draw

    return source


def sticky(stay):
    """Each row repeats the last with this chance, as after a rejected Metropolis step."""

    def source(rng, d):
        last = rng.standard_normal((1, d))

        def draw(n):
            moves = np.cumsum(rng.random(n) >= stay)
            rows = np.vstack([last, rng.standard_normal((moves[-1], d))])[moves]
            last[:] = rows[-1]
            return rows

        return draw

    return source


def faint_chain(memory, part):
    """White noise, with this part of the variance in a slow chain."""

    def source(rng, d):
        slow = chain(memory)(rng, d)
        return lambda n: np.sqrt(part) * slow(n) + np.sqrt(1 - part) * rng.standard_normal((n, d))

    return source


def antithetic(rng, d):
    """Each odd row is minus the one before it."""
    pending = []

    def draw(n):
        pairs = rng.standard_normal((n // 2 + 1, 1, d)) * [[1], [-1]]
        rows = np.vstack([*pending, pairs.reshape(-1, d)])
        pending[:] = [rows[n:]]
        return rows[:n]

    return draw


def drifting(slope):
    """Not stationary: no answer is right."""

    def source(rng, d):
        drawn = 0

        def draw(n):
            nonlocal drawn
            drawn += n
            return rng.standard_normal((n, d)) + slope * np.arange(drawn - n, drawn)[:, None]

        return draw

    return source


def scaled(source, factors):
    """Noise unlike the yardstick: the columns' deviations are multiplied by `factors(d)`."""

    def rescaled(rng, d):
        draw = source(rng, d)
        return lambda n: draw(n) * factors(d)

    return rescaled
