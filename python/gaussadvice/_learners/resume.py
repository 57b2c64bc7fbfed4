"""A source that a resumed campaign has read before must not be counted twice."""

import warnings

from gaussadvice._inputs.rows import Table
from gaussadvice._learners.campaign import Campaign
from gaussadvice._sampling.repeats import OPENING_ROWS, Provenance, signatures
from gaussadvice._sampling.rows import RowSource

_PAYING_AGAIN = (
    "the sampler is repeating rows that the checkpoint holds, so they are being paid for twice; "
    "leave it unseeded, or use gaussadvice.parallel(draw, seed=...), which resumes in place"
)


def skip_known_rows(campaign: Campaign, rows: RowSource, most: int) -> list[Table]:
    """Looks at up to `most` of the source's first rows, and returns those of them that are new."""
    start = rows.n
    first, seen = _read_opening(campaign, rows, most)
    known = next((s for s in reversed(campaign.sources) if _is_again(s, seen, rows)), None)
    if known is None:
        campaign.sources.append(Provenance())
        return first
    if rows.is_sampler:
        warnings.warn(_PAYING_AGAIN, stacklevel=7)
    campaign.sources.remove(known)
    campaign.sources.append(known)
    end = start + known.rows
    while rows.n < end:
        # In as many calls as before, for a sampler that takes a new key at each.
        calls_left = max(known.calls - rows.calls, 1)
        if rows.take(-(-(end - rows.n) // calls_left)) is None:
            break
    rows.renumber(-known.rows)
    new = [table.rows(max(end - table.first_row, 0), len(table)) for table in first]
    return [Table(t.values, t.labels, t.first_row - known.rows) for t in new if len(t)]


def _read_opening(
    campaign: Campaign, rows: RowSource, most: int
) -> tuple[list[Table], tuple[int, ...]]:
    first, seen, end = list[Table](), tuple[int, ...](), rows.n + most
    while len(seen) < OPENING_ROWS and rows.n < end:
        # A sampler is asked as the last one first was, so that it can repeat itself.
        wanted = campaign.sources[-1].first_call if rows.is_sampler and not first else 0
        table = rows.take(min(wanted or OPENING_ROWS - len(seen), end - rows.n))
        if table is None:
            break
        first.append(table.copy())
        seen += signatures(table, OPENING_ROWS - len(seen))
        if not any(source.opens_with(seen) for source in campaign.sources):
            break
    return first, seen


def _is_again(source: Provenance, seen: tuple[int, ...], rows: RowSource) -> bool:
    if not source.opens_with(seen) or source.is_telling:
        return source.opens_with(seen)
    # Rows that are all alike match by chance. Stored ones are skipped if they could be the same.
    is_too_short = rows.is_table and rows.chunk is not None and len(rows.chunk) < source.rows
    return not (rows.is_sampler or is_too_short)
