"""The noise of any stationary source, and the bounds that follow from it."""
