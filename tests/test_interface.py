"""What editors, mypy and help() show of the public functions."""

import inspect
import pydoc
import re

import pytest
from support import ROOT, require_module

import wordvane
from wordvane.methods.registry import METHODS


@pytest.mark.slow
def test_mypy_sees_the_options_and_the_type_of_each_model(tmp_path, monkeypatch):
    calls = {f"{name!r}, dim=8": kind.model_type for name, kind in METHODS.items()}
    calls |= {f"wordvane.{kind.__name__}(dim=8)": kind.model_type for kind in METHODS.values()}
    calls |= {
        'update="model.safetensors"': wordvane.Model,
        'update=wordvane.train("a", "senses")': calls["'senses', dim=8"],
    }
    right = [f'reveal_type(wordvane.train("text", {arguments}))' for arguments in calls]
    wrong = [
        'wordvane.train("text", windw=5)',
        'wordvane.train("text", "glove", epochs="5")',
        'wordvane.Corpus("text", min_cuont=5)',
        'wordvane.train("text").topics()',
    ]
    also_right = 'wordvane.train(wordvane.Corpus("a.csv", column="text"), window="all", memory="1GB", checkpoint="run")'
    (tmp_path / "program.py").write_text("\n".join([*wrong, also_right, *right]).join(["import wordvane\n", "\n"]))
    monkeypatch.setenv("MYPYPATH", str(ROOT / "src"))
    options = ["--config-file", str(ROOT / "pyproject.toml"), "--cache-dir", str(ROOT / ".mypy_cache")]
    report = require_module("mypy.api").run([*options, str(tmp_path / "program.py")])[0]
    assert set(re.findall(r"program.py:(\d+): error", report)) == {str(2 + line) for line in range(len(wrong))}
    assert re.findall(r'Revealed type is "[\w.]+\.(\w+)"', report) == [kind.__name__ for kind in calls.values()]


@pytest.mark.parametrize("method", METHODS)
def test_help_explains_every_option(method):
    kind, shown = METHODS[method], pydoc.render_doc(wordvane.train, renderer=pydoc.plaintext)
    assert set(kind.names()) <= set(inspect.signature(wordvane.train).parameters)
    for name in kind.names():
        assert re.search(rf"^ +{name}: .*\b{method}\b", " ".join(re.split(r"\n {12}", shown)), re.MULTILINE)
        assert f"    {name}: " in kind.__doc__


def test_help_explains_the_options_of_a_corpus():
    assert {"min_count", "column", "threads"} <= set(inspect.signature(wordvane.Corpus).parameters)
    assert "min_count: Leave out words" in pydoc.render_doc(wordvane.Corpus, renderer=pydoc.plaintext)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"vector_size": 8}, "use dim"),
        ({"sg": 1}, 'method="skipgram"'),
        ({"alpha": 0.1}, "use learning_rate"),
        ({"workers": 4}, "threads"),
        ({"windw": 4}, "Did you mean window"),
    ],
)
def test_a_name_from_gensim_or_a_slip_gets_ours(options, advice):
    with pytest.raises(wordvane.WordvaneError, match=advice):
        wordvane.train(["a b"], **options)


def test_a_methods_class_gives_that_advice_too():
    with pytest.raises(TypeError, match="use dim"):
        wordvane.CBOW(vector_size=8)


def test_a_corpus_cannot_be_changed(planted):
    corpus = wordvane.Corpus(planted, progress=False)
    for name in ("words", "counts", "ids", "tokens", "tokenizer"):
        with pytest.raises(AttributeError):
            setattr(corpus, name, None)
    with pytest.raises(wordvane.WordvaneError, match="read-only"):
        corpus.words.sort()
    assert not corpus.ids.flags.writeable
    assert not corpus.counts.flags.writeable
