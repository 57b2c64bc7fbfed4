"""What fixed data say about the advice: how far off it can be, and where."""
