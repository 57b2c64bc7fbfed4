"""How many batches to keep. More of them show the noise better, and cost time and memory."""

_MOST, _USUAL, _FEWEST = 512, 256, 32
_CHEAP_VALUES, _MOST_VALUES = 6_000_000, 32_000_000
_QUICK_MEANS = range(33, 2000)
"""A mean of this many columns takes so few rows that more batches would cost more than the rows."""


def batch_capacity(width: int, is_mean: bool) -> int:
    """For batches of `width` sums. It is even, so that they can merge in pairs."""
    if _MOST * width <= _CHEAP_VALUES and not (is_mean and width in _QUICK_MEANS):
        return _MOST
    return max(min(_USUAL, _MOST_VALUES // width // 2 * 2), _FEWEST)
