"""Inputs that the groups of races share."""

import numpy as np

import gaussadvice as ga

rng = np.random.default_rng(2027)


def normals(n, d):
    return rng.standard_normal((n, d))


def standard(d):
    return ga.Gaussian(np.zeros(d))
