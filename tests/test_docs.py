import ast
import re
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import gaussadvice as ga

ROOT = Path(__file__).parent.parent
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


def examples(page):
    return re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize("name", [name for name, page in PAGES.items() if examples(page)])
def test_a_pages_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(examples(PAGES[name])), {})
    plt.close("all")


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    page = PAGES[name]
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_table_of_what_epsilon_means():
    rows = re.findall(
        r"\| A [^|]+\| ([\d.]+) \| ([\d.]+) \| ([\d.]+) \|", PAGES["learning.md"].read_text("utf-8")
    )
    changes = (
        lambda x: ([x, 0], 1),
        lambda x: ([0, 0], [x, 1]),
        lambda x: ([0, 0], [[1, x], [x, 1]]),
    )
    for row, change in zip(rows, changes, strict=True):
        distances = [
            ga.total_variation(ga.Gaussian(*change(float(x))), ga.Gaussian([0, 0])) for x in row
        ]
        assert distances == pytest.approx([0.02, 0.1, 0.25], rel=0.05)


def test_the_demo_saves_rows_on_real_simulators(capsys):
    runpy.run_path(str(ROOT / "examples" / "simulators.py"), run_name="__main__")
    shown = capsys.readouterr().out
    assert shown.count("TV <= 0.1 with") == 3
    assert [float(tv) < 0.1 for tv in re.findall(r"true TV +([\d.]+)", shown)] == [True] * 3
    assert len(re.findall(r"saved +\d", shown)) == 3


def test_advice_helps_in_the_digits_example(capsys):
    runpy.run_path(str(ROOT / "examples" / "digits.py"))
    for line in capsys.readouterr().out.splitlines()[-5:]:
        _, ledoit_wolf, plain, advised = map(float, line.split())
        assert ledoit_wolf < plain < advised


def test_imports_run_down_the_code_map():
    table = PAGES["code-map.md"].read_text("utf-8").split("| `cpp/`")[0]
    rows = [
        re.findall(r"`(\w+)", line.split("|")[1]) for line in table.splitlines() if "| `" in line
    ]
    depth = {name: i for i, row in enumerate(rows) for name in row}
    package = Path(ga.__file__).parent
    for file in package.rglob("*.py"):
        layer = file.relative_to(package).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))) if layer[:2] != "__" else ():
            if isinstance(node, ast.ImportFrom) and node.module.startswith("gaussadvice"):
                imported = [*node.module.split("."), node.names[0].name][1]
                assert depth[imported] >= depth[layer], f"{file} imports {imported}"
