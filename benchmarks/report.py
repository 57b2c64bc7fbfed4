"""Prints a benchmark's table, and puts it in its place in docs/benchmarks.md."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"


def table(header, rows, footer=""):
    lines = [header, ["---"] * len(header), *rows]
    text = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
    return f"{text}\n\n{footer}" if footer else text


def publish(name, header, rows, footer=""):
    text = table(header, rows, footer)
    print(f"\n{text}\n", flush=True)
    page = DOCS / "benchmarks.md"
    place = re.compile(rf"(<!-- {name} -->\n).*?(<!-- end -->)", re.DOTALL)
    page.write_text(
        place.sub(lambda found: f"{found[1]}{text}\n{found[2]}", page.read_text("utf-8")), "utf-8"
    )
