"""What users of other trainers ran into between their text and their vectors."""

import gzip
import tempfile
import tracemalloc

import numpy as np
import pytest

import wordvane
from wordvane import Corpus, WordvaneError
from wordvane.methods.registry import METHODS
from wordvane.run import RunOptions
from wordvane.text.tokenizer import Tokenizer


def vectors(source):
    model = wordvane.train(source, dim=4, epochs=1, threads=1, progress=False)
    return model.words, model.matrix.tobytes()


def test_every_form_of_a_text_gives_the_same_vectors(planted, planted_file, write):
    expected = vectors(planted)
    for source in (
        iter(planted),
        ((word for word in line) for line in planted),
        list(map(" ".join, planted)),
        planted_file,
        write("a.txt.gz", gzip.compress(planted_file.read_bytes())),
    ):
        assert vectors(source) == expected


def test_a_list_trains_with_no_temporary_folder(planted, monkeypatch, tmp_path):
    expected = vectors(planted)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert vectors(planted) == expected


@pytest.mark.parametrize("options", [{}, {"unit": "paragraph"}, {"unit": "file"}, {"tokenizer": str.split}], ids=str)
@pytest.mark.parametrize("content", ["", "\n\r\n", "\ufeff"])
def test_an_empty_file_is_refused(write, content, options):
    with pytest.raises(WordvaneError, match="no words"):
        wordvane.train(write("a.txt", content), progress=False, **options)


@pytest.mark.parametrize("length", [3, 1000])
def test_short_and_long_lines_alike_have_steps_for_many_threads(length):
    corpus = Corpus(np.arange(60_000).reshape(-1, length) % 50, progress=False)
    with RunOptions(threads=8, progress=False).start() as run:
        assert 100 < METHODS["skipgram"](dim=4).resolve(corpus).trainer(corpus, run).steps < 200


def test_python_sees_each_distinct_word_once_however_long_the_text(monkeypatch):
    seen, split = [], Tokenizer.spaced
    Corpus(["a b"] * 5, progress=False)
    monkeypatch.setattr(Tokenizer, "spaced", lambda self, text: seen.append(text) or split(self, text))
    assert Corpus(["The cat, the (cat)!"] * 200_000, progress=False).tokens == 800_000
    assert "".join(seen) == "The\ncat\nthe\n"


@pytest.mark.parametrize("source", [["a b c d e f g h i j"] * 5, [list("abcdefghij")] * 5])
def test_ten_words_take_little_memory(source):
    Corpus(source, progress=False)
    tracemalloc.start()
    try:
        Corpus(source, memory="4GB", progress=False)
        assert tracemalloc.get_traced_memory()[1] < 5_000_000
    finally:
        tracemalloc.stop()


def test_spills_in_one_folder_neither_collide_nor_stay_after_a_failure(planted, tmp_path):
    options = {"memory": 100_000, "temp_dir": tmp_path, "threads": 1, "progress": False}
    held = []

    def failing():
        yield from [["x", "y"] * 100_000] * 2
        held.append(Corpus(planted, **options))
        yield from [["y", "x"] * 100_000] * 2
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Corpus(failing(), **options)
    assert held[0].fingerprint == Corpus(planted, progress=False).fingerprint
    assert not list(tmp_path.iterdir())
