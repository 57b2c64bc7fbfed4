"""Distributions, their sufficient statistics and the distances between them."""
