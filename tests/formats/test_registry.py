"""Whatever is exported loads again."""

import inspect
import json
from typing import get_args

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.evaluation.options import Scoring
from wordvane.formats.reading import LoadOptions
from wordvane.formats.registry import FORMATS, ExportFormat

WRITTEN = [name for name, known in FORMATS.items() if known.write]
WORDS = ["the", "The", "кот", "u.s.", ",", '"', '""', "1\xa01/2", "\\t", "\\\xa0", "2010", "[UNK]", "</s>"]


def test_every_format_that_is_written_can_be_named():
    assert sorted(WRITTEN) == sorted(get_args(ExportFormat))


@pytest.mark.parametrize("to", WRITTEN)
@pytest.mark.parametrize("counts", [None, range(len(WORDS), 0, -1)])
@pytest.mark.parametrize("dim", [1, 5])
def test_every_export_loads_again(tmp_path, to, counts, dim):
    vectors = wordvane.Vectors(WORDS, np.random.default_rng(0).standard_normal((len(WORDS), dim)), counts=counts)
    wordvane.export(vectors, path := tmp_path / "out", to)
    for options, rows in [({}, range(len(WORDS))), ({"limit": 3}, range(3)), ({"words": ["2010", "The"]}, [1, 10])]:
        back = wordvane.load(path, **options)
        assert back.words == [WORDS[row] for row in rows]
        np.testing.assert_array_equal(back.matrix, vectors.matrix[rows])
        assert back.counts is None or back.counts.tolist() == vectors.counts[rows].tolist()


def test_a_projector_log_gives_back_words_that_it_shows_as_escapes(tmp_path):
    words = ["new york", " ", "a\nb", "a\tb", "a\0", "", "\udc80", "\ufeff"]
    wordvane.export(wordvane.Vectors(words, np.eye(8), counts=range(8)), tmp_path / "logs", "projector")
    back = wordvane.load(tmp_path / "logs/vectors.tsv")
    assert (back.words, back.counts.tolist()) == (words, list(range(8)))


def test_a_static_folder_splits_text_as_its_model_did(model_file, tmp_path):
    wordvane.export(model_file, tmp_path / "static", "static")
    model, back = wordvane.load(model_file), wordvane.load(tmp_path / "static")
    assert back.tokenizer == model.tokenizer
    np.testing.assert_array_equal(back.embed(["G1w1, g2w2!"]), model.embed(["G1w1, g2w2!"]))


@pytest.mark.parametrize(
    ("change", "cause"), [({"type": "WordPiece"}, "pieces of words"), ({"vocab": {"a": 0}}, "damaged")]
)
def test_a_static_folder_that_holds_no_word_vectors_is_refused(tmp_path, change, cause):
    wordvane.export(wordvane.Vectors(["a", "b"], np.eye(2)), tmp_path / "static", "static")
    tokenizer = json.loads((path := tmp_path / "static/tokenizer.json").read_bytes())
    path.write_text(json.dumps({"model": tokenizer["model"] | change}))
    with pytest.raises(WordvaneError, match=cause):
        wordvane.load(tmp_path / "static")


@pytest.mark.parametrize(("function", "options"), [(wordvane.load, LoadOptions), (wordvane.evaluate, Scoring)])
def test_signatures_show_every_option_with_its_default(function, options):
    parameters = inspect.signature(function).parameters
    assert {name: parameters[name].default for name in options.names()} == options().as_dict()
    assert [name for name in parameters if f"{name}: " not in function.__doc__] == []
