"""Equation 10 as the standard-form semidefinite program of Appendix D.3, solved by SCS.

    minimise <C, X> subject to <D_k, X> = b_k and X >= 0,   X = diag(U, S+, S-, s, M, Z)

M = [[B, A], [A, I]] makes tr B at least |A|_F^2, and Z = A - floor I. U bounds |A - I| cell by
cell, with slacks S+ and S-; s is the slack of sum(U) <= radius. The diagonal blocks go in the
nonnegative cone. A symmetric block is stored as its upper triangle, off-diagonals times sqrt 2.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gaussadvice import _core
from gaussadvice._base.limits import check_size
from gaussadvice._base.types import Array
from gaussadvice.solvers.signals import solve_in_turn
from gaussadvice.solvers.solution import FOREIGN_SLACK, Solution, Stop, solution_of

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

NUMBERS_PER_CELL = 1000
"""About how many numbers SCS holds for each cell of the matrix."""


@dataclass(frozen=True)
class StandardForm:
    cost: Array
    constraints: csr_matrix
    right_side: Array
    cones: dict[str, int | list[int]]
    read_a: csr_matrix
    """The sparse map from X to the upper triangle of A."""


def standard_form(sample: Array, radius: float, floor: float) -> StandardForm:
    from scipy import sparse

    d = len(sample)
    i, j = np.triu_indices(d)
    cells, identity = len(i), (i == j).astype(float)
    copies = 2 - identity
    start_m = 3 * cells + 1
    start_z = start_m + d * (2 * d + 1)

    def pick(positions: Array, weights: Array | float = 1.0) -> csr_matrix:
        """The map from X to some of its stored numbers."""
        entries = np.broadcast_to(weights, len(positions)), (np.arange(len(positions)), positions)
        return sparse.csr_matrix(entries, shape=(len(positions), start_z + cells))

    def entries(start: int, size: int, rows: Array, columns: Array) -> csr_matrix:
        """The map from X to some cells of the symmetric block that is stored from `start` on."""
        positions = start + rows * size - rows * (rows + 1) // 2 + columns
        return pick(positions, np.where(rows == columns, 1, math.sqrt(0.5)))

    u, over, under = (pick(k * cells + np.arange(cells)) for k in range(3))
    b, corner = entries(start_m, 2 * d, i, j), entries(start_m, 2 * d, d + i, d + j)
    a, a_mirrored = entries(start_m, 2 * d, i, d + j), entries(start_m, 2 * d, j, d + i)
    total = sparse.csr_matrix(copies) @ u + pick(np.array([3 * cells]))
    equations = [
        (corner, identity),
        ((a - a_mirrored)[i < j], np.zeros(cells - d)),
        (a - entries(start_z, d, i, j), floor * identity),
        (a - u + over, identity),
        (-a - u + under, -identity),
        (total, np.array([radius])),
    ]
    return StandardForm(
        cost=b.T @ identity - (a + a_mirrored).T @ (copies * sample[i, j]),
        constraints=sparse.vstack([left for left, _ in equations]),
        right_side=np.concatenate([right for _, right in equations]),
        cones={"l": start_m, "s": [2 * d, d]},
        read_a=a,
    )


def solve_lifting(sample: Array, radius: float, floor: float, stop: Stop) -> Solution:
    import scs
    from scipy import sparse

    d = len(sample)
    check_size(
        "the semidefinite lifting (the native solver needs far less)", NUMBERS_PER_CELL * d * d
    )
    form = standard_form(sample, radius, floor)
    # SCS's dual problem is the standard form, so X comes back as its dual variable.
    data = {"A": sparse.csc_matrix(form.constraints.T), "b": form.cost, "c": -form.right_side}
    settings = {
        "eps_abs": stop.tolerance,
        "eps_rel": stop.tolerance,
        "max_iters": stop.max_iterations,
        "verbose": False,
    }
    result = solve_in_turn(
        lambda: scs.SCS(data, form.cones, **settings).solve(),
        was_interrupted=lambda result: result["info"]["status_val"] == scs.SIGINT,
    )
    info = result["info"]
    found = np.zeros((d, d))
    upper = np.triu_indices(d)
    found[upper] = found.T[upper] = np.nan_to_num(form.read_a @ result["y"])
    x = _core.restore_feasibility(found, radius, floor)
    moved = float(np.abs(x - found).max() / max(np.abs(x).max(), 1))
    solved = info["status_val"] == scs.SOLVED and moved <= FOREIGN_SLACK * stop.tolerance
    return solution_of(x, solved, info["iter"], max(moved, info["res_pri"], info["res_dual"]))
