"""The learners' entry points."""

from typing import Any

import numpy as np

from gaussadvice._base.limits import check_square
from gaussadvice._base.options import fraction
from gaussadvice._learners.gaussian import GaussianFamily
from gaussadvice._learners.mean import MeanFamily
from gaussadvice._learners.procedure import Procedure
from gaussadvice._learners.product import ProductFamily
from gaussadvice._model.gaussian import Gaussian, as_gaussian
from gaussadvice._model.product import BinaryProduct, as_product
from gaussadvice._sampling.gaussian_reader import GaussianReader
from gaussadvice._sampling.product_reader import ProductReader
from gaussadvice._sampling.stream import Stream
from gaussadvice.results import Learned


def learn_mean(
    source: Any, advice: Any = None, *, epsilon: float, delta: float = 0.05, progress: bool = False
) -> Learned[Gaussian]:
    """Learns a Gaussian of known covariance to within TV `epsilon`, with probability 1 - delta.

    `source` is a callable `draw(n)`, an array, a frame, an iterator of chunks or `simulate(...)`.
    `advice` is a `Gaussian`: its mean is a guess, and its covariance is the known noise. None means
    no guess and unit noise. `progress` shows a bar.
    """
    epsilon, delta = fraction("epsilon", epsilon), fraction("delta", delta)
    noise = None if advice is None else as_gaussian(advice)
    reader = GaussianReader(noise)
    stream = Stream.like(noise, source, reader)
    reader.known = noise or Gaussian(np.zeros(stream.dimension))
    family = MeanFamily(reader.known, epsilon, advised=noise is not None)
    return Procedure(family, stream, delta).run(reader.contradiction, progress)


def learn_gaussian(
    source: Any, advice: Any = None, *, epsilon: float, delta: float = 0.05, progress: bool = False
) -> Learned[Gaussian]:
    """Learns a mean and a covariance to total variation `epsilon`, with probability 1 - delta.

    As `learn_mean`, but both parts of `advice` are guesses. None gives the empirical Gaussian.
    """
    epsilon, delta = fraction("epsilon", epsilon), fraction("delta", delta)
    guess = None if advice is None else as_gaussian(advice)
    reader = GaussianReader()
    stream = Stream.like(guess, source, reader)
    check_square(stream.dimension)
    family = GaussianFamily(guess, stream.dimension, epsilon)
    return Procedure(family, stream, delta).run(reader.contradiction, progress)


def learn_product(
    source: Any, advice: Any = None, *, epsilon: float, delta: float = 0.05, progress: bool = False
) -> Learned[BinaryProduct]:
    """Learns independent bits to total variation `epsilon`, with probability 1 - delta.

    As `learn_mean`, with a `BinaryProduct` as the advice. None gives the empirical frequencies.
    """
    epsilon, delta = fraction("epsilon", epsilon), fraction("delta", delta)
    guess = None if advice is None else as_product(advice)
    reader = ProductReader()
    stream = Stream.like(guess, source, reader)
    family = ProductFamily(guess, stream.dimension, epsilon)
    return Procedure(family, stream, delta).run(reader.contradiction, progress)
