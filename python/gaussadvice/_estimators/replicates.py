"""Rows that repeat one another, exactly or nearly.

Cross-validation takes a repeat in the held-out rows for a perfect prediction, so repeats must
share a fold, and count as less than separate rows.
"""

from dataclasses import replace

import numpy as np

from gaussadvice._base.types import Array
from gaussadvice._estimators.block import Block

_BEYOND_CHANCE = 20
"""Equal rows are repeats if there are this many times more than independent columns would give."""
_COLUMNS_FOR_CHANCE = 256
_POINT_MASS_RATIO, _POINT_MASS_MARGIN = 3, 4

_FEWEST_COLUMNS, _FEWEST_GROUPS = 4, 3
_MOST_GROUPS_A_COLUMN = 20
"""With more, twins no longer mislead."""
_GAP_QUANTILES, _GAP_POWER, _LEAST_GAP, _MOST_GAP = (0.4, 0.75), 6, 2.5, 400
"""A row's twins are nearer than the next row by this power of the ratio of these quantiles of its
squared distances. Where rows fill few dimensions the ratio is large, and so are chance gaps."""
_NEAR, _SMALL_GROUP, _NEAR_IN_A_LARGE_GROUP = 0.25, 10, 0.01
"""Shares of the usual squared distance. A large group that is looser is a class of the data."""
_MANY_GROUPS = 6
_LEAST_SHARE = 0.2
"""Of the rows must have twins, as a few close pairs come by chance and do no harm."""
_PROBES = 10, 48
_DISTANCES_AT_ONCE = 1 << 22


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first occurs, in order, and which of those each row equals."""
    everyone = np.arange(len(rows))
    for column in {0, rows.shape[1] // 2, rows.shape[1] - 1}:
        if (np.diff(np.sort(rows[:, column].astype(float))) > 0).all():
            return everyone, everyone
    values = np.ascontiguousarray(rows) + 0.0  # This makes -0.0 and 0.0 alike.
    values[np.isnan(values)] = np.nan
    keys = values.view(np.dtype((np.void, values.strides[0]))).ravel()
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(firsts)
    return firsts[order], np.argsort(order)[which]


def merge_repeats(block: Block, known: bool = False) -> Block:
    """Each repeated row once, with the sum of its weights.

    Rows of few discrete values coincide by chance, and are left alone unless it is `known`.
    """
    firsts, which = distinct_rows(block.rows)
    if len(firsts) == len(block):
        return block
    which = which if known else _without_point_masses(which)
    _, firsts, which, copies = np.unique(which, True, True, True)
    if copies.max() == 1 or (not known and _could_be_chance(block.rows, copies)):
        return block
    order, weights = np.argsort(firsts), np.bincount(which, block.weights)
    return replace(block[firsts[order]], weights=weights[order], squares=weights[order] ** 2)


def near_twins(block: Block) -> Array | None:
    """A group for each row, numbered in order, if many rows have twins far nearer than the rest."""
    n, d = block.rows.shape
    if d < _FEWEST_COLUMNS or n < 2 * _FEWEST_GROUPS:
        return None
    scores = block.standardised()[0]
    seen = (~np.isnan(block.rows)).astype(float) if block.incomplete else None
    few, more = (slice(None, None, max(n // count, 1)) for count in _PROBES)
    if not _twins_of(scores, seen, few)[1].any():
        return None
    if _twins_of(scores, seen, more)[1].mean() < _LEAST_SHARE:
        return None
    step = max(_DISTANCES_AT_ONCE // n, 1)
    leaders = np.concatenate(
        [_twins_of(scores, seen, slice(first, first + step))[0] for first in range(0, n, step)]
    )
    while (leaders[leaders] != leaders).any():
        leaders = leaders[leaders]
    groups = np.unique(_without_point_masses(leaders), return_inverse=True)[1]
    most = min(n - 1, _MOST_GROUPS_A_COLUMN * d)
    return groups if _FEWEST_GROUPS <= groups.max() + 1 <= most else None


def likeness_within(block: Block, groups: Array) -> float:
    """The correlation between rows of one group, averaged over the columns."""
    _, groups, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    pairs = float((sizes * (sizes - 1)).sum())
    if not pairs or len(sizes) < 2:
        return 0.0
    scores = block.standardised()[0]
    totals = np.add.reduceat(scores[np.argsort(groups, kind="stable")], np.cumsum(sizes) - sizes)
    energy = np.einsum("ij,ij->", scores, scores)
    within = (energy - np.einsum("ij,ij->i", totals, totals) @ (1 / sizes)) / (
        len(block) - len(sizes)
    )
    return float(np.clip(1 - within * (len(block) - 1) / energy, 0, 1)) if energy else 0.0


def _without_point_masses(groups: Array) -> Array:
    """Dissolves groups that are far larger than most, such as the dry days in a table of rainfall.

    Those rows are alike because the law often gives that value, and each is evidence of its own.
    """
    sizes = np.bincount(groups)
    is_mass = sizes > _POINT_MASS_RATIO * np.median(sizes[sizes > 0]) + _POINT_MASS_MARGIN
    return np.where(is_mass[groups], len(sizes) + np.arange(len(groups)), groups)


def _could_be_chance(rows: Array, copies: Array) -> bool:
    log_chance = 0.0
    for column in rows.T[:: max(rows.shape[1] // _COLUMNS_FOR_CHANCE, 1)]:
        shares = np.unique(column, return_counts=True)[1] / len(rows)
        log_chance += float(np.log(shares @ shares))
    expected = np.exp(log_chance) * len(rows) ** 2
    return bool(copies @ (copies - 1) < _BEYOND_CHANCE * expected)


def _twins_of(scores: Array, seen: Array | None, some: slice) -> tuple[Array, Array]:
    """For each of some rows: the first among itself and its twins, and whether it has any."""
    own = np.arange(len(scores))[some]
    distances = -2 * scores[some] @ scores.T
    if seen is None:
        lengths = np.einsum("ij,ij->i", scores, scores)
        distances += lengths[some, None] + lengths
    else:  # The mean over the cells that both rows have.
        squares, shared = scores**2, seen[some] @ seen.T
        distances += squares[some] @ seen.T + seen[some] @ squares.T
        distances = np.where(shared >= _FEWEST_COLUMNS, distances / shared.clip(1), np.inf)
    distances[np.arange(len(own)), own] = np.inf
    count = len(scores) // _FEWEST_GROUPS + 1
    ordered = np.sort(distances, axis=1).clip(0, 1e300)
    nearest = ordered[:, :count]
    near, usual = (ordered[:, [int(q * len(scores))]] for q in _GAP_QUANTILES)
    spread = (usual / np.maximum(near, 1e-3 * usual + 1e-300)) ** _GAP_POWER
    # The second term keeps rounding error from making a gap among rows that are all but equal.
    gaps = nearest[:, 1:] / spread.clip(_LEAST_GAP, _MOST_GAP) > nearest[:, :-1] + 1e-14 * usual
    allowed = np.where(
        np.arange(2, count + 1) <= min(_SMALL_GROUP, len(scores) / _MANY_GROUPS),
        _NEAR,
        _NEAR_IN_A_LARGE_GROUP,
    )
    gaps &= (nearest[:, :-1] < allowed * usual) & (usual < 1e300)
    has_twins = gaps.any(axis=1)
    last = count - 2 - gaps[:, ::-1].argmax(axis=1)
    reach = nearest[np.arange(len(own)), last]
    first_twin = (distances <= reach[:, None]).argmax(axis=1)
    return np.where(has_twins, np.minimum(first_twin, own), own), has_twins
