"""One type for a covariance, with a class for each form."""
