"""What examining rows says about the advice."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    n: int
    pvalue: float
    bound: float = 1.0
    problem: str | None = None
    """Why the bound cannot be trusted."""
