"""The procedure for any stationary source, with a large-sample guarantee."""
