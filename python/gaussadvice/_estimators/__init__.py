"""The best estimate from a fixed data set."""
