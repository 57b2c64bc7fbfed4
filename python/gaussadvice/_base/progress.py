"""Progress bars."""

from typing import Protocol, Self


class ProgressBar(Protocol):
    n: int
    total: float

    def update(self, n: float, /) -> object: ...

    def close(self) -> None: ...

    def __enter__(self) -> Self: ...

    def __exit__(self, *error: object) -> None: ...


def progress_bar(total: int, unit: str) -> ProgressBar:
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError("progress bars need tqdm: install gaussadvice[progress]") from error
    return tqdm(total=total, unit=unit, unit_scale=True)
