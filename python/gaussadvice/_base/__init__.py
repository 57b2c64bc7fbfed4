"""Types, limits and numerical odds and ends that every layer may use."""
