"""Progress bars."""

from typing import Any


def progress_bar(total: int, unit: str) -> Any:
    try:
        from tqdm.auto import tqdm
    except ImportError as error:
        raise ImportError("progress bars need tqdm: install gaussadvice[progress]") from error
    return tqdm(total=total, unit=unit, unit_scale=True)
