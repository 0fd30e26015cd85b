"""Sphinx's settings. `make docs` builds the site from README.md, CONTRIBUTING.md, CHANGELOG.md and docs/*.md."""

import inspect
import re
import runpy
from pathlib import Path

import wordvane

ROOT = Path(__file__).parent.parent
NAMES = runpy.run_path(str(ROOT / "scripts/public_names.py"))

project = "wordvane"
release = wordvane.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
root_doc = "README"
include_patterns = ["README.md", "CONTRIBUTING.md", "CHANGELOG.md", "docs/**.md"]
html_theme = "furo"
html_title = "wordvane"
html_show_copyright = False
html_copy_source = False
smartquotes = False  # they would turn the -- of a flag into a dash
highlight_language = "none"
myst_heading_anchors = 4
default_role = "code"  # docstrings put code between single backticks
autodoc_typehints = "none"
autodoc_member_order = "bysource"
napoleon_use_ivar = True
toc_object_entries_show_parents = "hide"


def navigation(readme, pages):
    """Every page: in the order of the README's table of docs, and then those that it does not list."""
    listed = re.findall(r"]\(([\w/-]+)\.md", readme.partition("\n## Docs\n")[2])
    ordered = dict.fromkeys([*listed, *sorted(pages - {root_doc})])
    return "\n```{toctree}\n:hidden:\n\n" + "\n".join(ordered) + "\n```\n"


def entry(name, value):
    if not inspect.isclass(value):
        return f".. autofunction:: {name}\n"
    members = ", ".join(NAMES["members"](value))
    lines = [f".. autoclass:: {name}", "   :show-inheritance:" if NAMES["public_bases"](value) else ""]
    return "\n".join([*filter(None, lines), *([f"   :members: {members}"] if members else [])]) + "\n"


def reference():
    """An entry for each public name. Autodoc reads the live objects, whose docstrings list their options."""
    sections = [
        f"\n## {title}\n\n```{{eval-rst}}\n" + "\n".join(entry(*item) for item in names.items()) + "```\n"
        for title, names in NAMES["sections"]().items()
    ]
    return "".join(sections)


def extend_page(app, page, source):
    """Add what only the site can show, so that the files stay plain Markdown."""
    if page == root_doc:
        source[0] += navigation(source[0], app.env.found_docs)
    elif page == "docs/reference":
        source[0] += reference()


def as_plain_text(_app, _kind, _name, _value, _options, lines):
    """Outside backticks and examples a docstring has no markup, so a glob or a name such as classes_ is only text."""
    in_example = False
    for number, line in enumerate(lines):
        in_example = line.lstrip().startswith(">>>") or (in_example and bool(line.strip()))
        if not in_example:
            lines[number] = re.sub(r"(`[^`]*`)|[*|]|_\b", lambda found: found[1] or "\\" + found[0], line)


def write_index(app, error):
    if not error:
        (app.outdir / "index.html").write_bytes((app.outdir / "README.html").read_bytes())


def setup(app):
    app.connect("source-read", extend_page)
    app.connect("autodoc-process-docstring", as_plain_text, priority=400)  # before Napoleon adds its markup
    app.connect("build-finished", write_index)
