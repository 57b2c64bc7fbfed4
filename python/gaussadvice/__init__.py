"""Learn a Gaussian, or a binary product distribution, from samples plus advice that may be wrong."""

from gaussadvice._base.limits import limits, thread_limit
from gaussadvice._inputs.packed import PackedBits
from gaussadvice._learners.learn import learn_gaussian, learn_mean
from gaussadvice._model.counts import Counts
from gaussadvice._model.distances import hellinger, kl_divergence, total_variation, total_variation_bounds
from gaussadvice._model.gaussian import Gaussian
from gaussadvice._model.moments import Moments
from gaussadvice._model.product import BinaryProduct
from gaussadvice._sampling.simulate import simulate
from gaussadvice.testers.certificates import certify_gaussian, certify_mean
