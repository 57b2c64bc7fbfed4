"""Times every public job beside its best alternative. Arguments pick groups, and skip the docs."""

import importlib
import statistics
import sys

from races import GROUPS
from report import publish
from timing import show, side_by_side, threads


def measure(race):
    with threads(race.threads):
        ours, *rival = side_by_side(*filter(None, (race.ours, race.rival)))
        limit = f"{race.limit() / ours:.0%}" if race.limit else ""
    ours /= race.scale
    ratio = rival[0] / ours if rival else None
    size = race.size + f", {race.threads} threads" * (race.threads > 1)
    shown = "" if ratio is None else f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:.3g}"
    return ratio, [race.job, size, show(ours), race.rival_name, shown, limit]


def main(chosen):
    ratios, rows = [], []
    for group in chosen or GROUPS:
        for ratio, row in map(measure, importlib.import_module(f"races.{group}").races()):
            print(*row, sep=" | ", flush=True)
            ratios += [ratio] if ratio else []
            rows.append(row)
    if not chosen:
        header = ["Job", "Input", "Time", "Alternative", "Times faster", "Of the limit"]
        footer = (
            f"Over {len(ratios)} ratios, the geometric mean is "
            f"{statistics.geometric_mean(ratios):.1f}, the median {statistics.median(ratios):.1f} "
            f"and the least {min(ratios):.2f}."
        )
        publish("speed", header, rows, footer)


if __name__ == "__main__":
    main(sys.argv[1:])
