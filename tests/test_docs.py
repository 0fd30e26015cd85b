"""The examples of the docs and the docstrings run, every link leads somewhere, and public names have docstrings."""

import doctest
import functools
import importlib.util
import inspect
import re
import runpy
import shlex

import numpy as np
import pytest
from support import ROOT, require, require_module

import wordvane
from wordvane.cli.app import COMMANDS

FILES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = pytest.mark.parametrize("page", FILES, ids=lambda page: page.name)
NAMES = runpy.run_path(str(ROOT / "scripts/public_names.py"))
SOURCES = [path for path in sorted(ROOT.glob("src/**/*.py")) if ">>> " in path.read_text("utf-8")]
OPTIONAL = ("torch", "gensim", "model2vec", "sentence_transformers", "spacy", "datasets")
# What shows that a module's examples need an extra.
EXTRAS = {
    r"^(import|from) torch|>>> .*(torch|nnlm|hlbl|NNLM|HLBL)": "torch",
    r"^(import|from) gensim|>>> .*(to_gensim|(import|from) gensim)": "gensim",
    r"^(import|from) sklearn|>>> .*sklearn": "sklearn",
    r">>> .*word_movers_distance": "ot",
}

PATTERNS = [
    "the {animal} {chased} a {animal} in the {place}",
    "a {animal} sat on the mat near the {place}",
    "the king is a man and he rules the {place}",
    "the queen is a woman and she rules the {place}",
    "the {person} {chased} the {animal} {way} new york {way} {city}",
    "a {person} lives in {city} with a {animal}",
]
CHOICES = {
    "way": ["from", "to", "through", "past"],
    "animal": ["cat", "dog", "bird", "horse", "mouse", "fish"],
    "chased": ["chased", "saw", "followed", "fed"],
    "place": ["garden", "house", "city", "country", "park"],
    "person": ["man", "woman", "boy", "girl", "king", "queen"],
    "city": ["paris", "london", "rome", "berlin"],
}


@pytest.fixture(scope="module")
def sentences():
    rng = np.random.default_rng(0)
    return [re.sub(r"{(\w+)}", lambda slot: rng.choice(CHOICES[slot[1]]), rng.choice(PATTERNS)) for _ in range(3000)]


@PAGES
def test_examples_run(page, sentences, tmp_path, monkeypatch):
    code = "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL))
    for name in OPTIONAL:
        require(name not in code or importlib.util.find_spec(name), name)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpus.txt").write_text("\n".join(sentences))
    wordvane.train("corpus.txt", threads=1, progress=False).save("model.safetensors")
    exec(compile(code, page.name, "exec"), {"__name__": "__main__"})


@PAGES
def test_links_lead_to_files(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_lesson_shows_the_real_output(cli):
    shown = re.findall(
        r"^```text\n(.*?)^```", (ROOT / "docs/how-it-works.md").read_text("utf-8"), re.MULTILINE | re.DOTALL
    )
    printed = cli("explain").out + cli("explain", "--context", "cat", "--context", "a").out
    assert shown
    assert [table for block in shown for table in block.split("\n\n") if table not in printed] == []


@PAGES
def test_commands_take_the_flags_that_are_shown(page, cli):
    text = page.read_text("utf-8").replace("\\\n", "")
    blocks = "".join(re.findall(r"^```\w*\n(.*?)^```", text, re.MULTILINE | re.DOTALL))
    for line in re.findall(r"^(?:\$ )?wordvane (\w.*)", blocks, re.MULTILINE):
        command, *words = shlex.split(line, comments=True)
        assert command in COMMANDS
        shown = cli(command, "--help").out + cli(command, *words[:1], "--help").out  # it may have subcommands
        shown += cli("help", "all").out if "wordvane help" in shown else ""
        known = {flag.replace("--no-", "--") for flag in re.findall(r"--[\w.-]*\w", shown)}
        flags = {word.partition("=")[0].replace("--no-", "--") for word in words if word.startswith("--")}
        assert flags <= known | {"--help"}, line


@pytest.mark.parametrize("path", SOURCES, ids=lambda path: path.relative_to(ROOT / "src/wordvane").as_posix())
def test_docstring_examples_run(path, tmp_path, monkeypatch):
    text = path.read_text("utf-8")
    for hint, extra in EXTRAS.items():
        require(not re.search(hint, text, re.MULTILINE) or importlib.util.find_spec(extra), extra)
    if re.search(r">>> .*WordNet\(\)", text):
        require(has_wordnet(), "WordNet's database")
    monkeypatch.chdir(tmp_path)
    name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    module = importlib.import_module(name)
    monkeypatch.setattr(module, "__test__", overlooked_docstrings(module), raising=False)
    result = doctest.testmod(module, verbose=False, report=False)
    assert result.failed == 0
    written = re.findall(r"^ *>>> (?!#|.*\+SKIP)", text, re.MULTILINE)
    assert result.attempted >= len(written)  # doctest found them all


def overlooked_docstrings(module):
    """Those of cached properties, which doctest does not find in every version of Python."""
    found = {test.docstring for test in doctest.DocTestFinder().find(module)}
    kinds = [kind for kind in vars(module).values() if inspect.isclass(kind) and kind.__module__ == module.__name__]
    return {
        f"{kind.__name__}.{name}": member.__doc__
        for kind in kinds
        for name, member in vars(kind).items()
        if isinstance(member, functools.cached_property) and member.__doc__ and member.__doc__ not in found
    }


def has_wordnet():
    try:
        wordvane.WordNet()
    except wordvane.WordvaneError:
        return False
    return True


def test_every_public_name_and_member_has_a_docstring():
    require_module("sklearn")
    missing = []
    for name, value in NAMES["public"]().items():
        if not value.__doc__ or value.__doc__.startswith((f"{value.__name__}(", "Keyword Args")):  # not a generated one
            missing.append(name)
        members = NAMES["members"](value) if inspect.isclass(value) else []
        missing += [f"{name}.{member}" for member in members if not inspect.getdoc(getattr(value, member))]
    assert missing == []
