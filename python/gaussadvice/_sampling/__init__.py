"""Sources of samples, and the checks that their rows fit the model."""
