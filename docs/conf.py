"""The site that `make docs` builds: these pages, and a reference from the docstrings."""

import importlib
import re
from pathlib import Path

from sphinx.util import logging

project = html_title = "gaussadvice"
html_theme = "furo"
html_show_copyright = False
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
templates_path = exclude_patterns = ["_templates"]
myst_heading_anchors = 3
default_role = "py:obj"

autosummary_ignore_module_all = False
autosummary_imported_members = True
autodoc_typehints = "none"  # The docstrings give the types in words.
autodoc_member_order = "groupwise"
numpydoc_show_class_members = False


def add_contents(app, name, source):
    """Orders the sidebar as index.md links the pages, so that it can stay plain Markdown."""
    if name != "index":
        return
    linked = re.findall(r"\]\(([\w-]+\.(?:md|rst))\)", source[0])
    others = sorted(page.name for page in Path(app.srcdir).glob("*.md") if page.stem != name)
    pages = "\n".join(dict.fromkeys([*linked, *others]))
    source[0] += f"\n```{{toctree}}\n:hidden:\n\n{pages}\n```\n"


def skip_foreign_members(app, what, name, member, skip, options):
    """scikit-learn documents the methods that we inherit from it."""
    home = getattr(getattr(member, "fget", member), "__module__", None) or "gaussadvice"
    return True if what == "class" and not home.startswith("gaussadvice") else None


def warn_of_missing_names(app, environment):
    """Autosummary drops a name silently if it misjudges its kind or its home."""
    python = environment.domains["py"]
    for module in python.modules:
        for name in importlib.import_module(module).__all__:
            if f"{module}.{name}" not in python.objects:
                logging.getLogger(__name__).warning(f"{module}.{name} has no page")


def setup(app):
    app.connect("env-check-consistency", warn_of_missing_names)
    app.connect("source-read", add_contents)
    app.connect("autodoc-skip-member", skip_foreign_members)
