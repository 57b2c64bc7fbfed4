"""Where the data contradict the advice."""
