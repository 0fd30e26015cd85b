"""Every ```python block of the docs runs, and every link leads somewhere."""

import importlib.util
import re

import numpy as np
import pytest
from support import ROOT, require

import wordvane

PAGES = pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name)
OPTIONAL = ("torch", "gensim", "model2vec", "sentence_transformers", "spacy", "datasets")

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
