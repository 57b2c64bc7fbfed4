"""An underscore means "this file's alone"."""

import ast
from pathlib import Path

import gaussadvice as ga

OF_NAMED_TUPLES = {"_make", "_fields", "_replace", "_asdict"}


def foreign_private_names(source):
    nodes = list(ast.walk(ast.parse(source)))
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    own |= {node.attr for node in attributes if getattr(node.value, "id", "") in ("self", "cls")}
    used = {node.attr for node in attributes} - own - OF_NAMED_TUPLES
    used |= {a.name for node in nodes if isinstance(node, ast.ImportFrom) for a in node.names}
    return {name for name in used - {"_core"} if name[0] == "_" and name[:2] != "__"}


def test_no_file_reads_anothers_private_names():
    assert foreign_private_names("from a import _b\nadvice._mean\nself._own") == {"_b", "_mean"}
    for file in Path(ga.__file__).parent.rglob("*.py"):
        assert not foreign_private_names(file.read_text("utf-8")), file
