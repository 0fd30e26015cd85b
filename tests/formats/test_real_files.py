"""Files that the original programs and gensim wrote, with the values that their own readers give."""

import numpy as np
import pytest

import wordvane
from wordvane.formats import text

EXPONENTS = "gensim/EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt"
ANSWERS = [
    ("gensim/word2vec_pre_kv_c", (1750, 10), "the", [-0.561106, -1.9757, 1.66395], "indonesian"),
    (EXPONENTS, (20, 300), "one", [-0.016713, 0.072396, -0.060525], "mango"),
    ("gensim/high_precision.kv.txt", (2, 2), "kangaroo.n.01", [-0.000736924, -8.26997e-05], None),
    ("gensim/high_precision.kv.bin", (2, 2), "kangaroo.n.01", [-0.000736713, -8.26716e-05], None),
    ("gensim/euclidean_vectors.bin", (2747, 10), "the", [0.421453, 0.934356, -0.0509139], "fly"),
    ("gensim/test_glove.txt", (76, 50), "the", [0.418, 0.24968, -0.41242], "into"),
    ("gensim/lee_fasttext.vec", (1762, 10), "the", [-0.65992, 0.20966, 0.47362], None),
    ("gensim/crime-and-punishment.vec", (291, 5), "и", [-0.11189, 0.12135, -0.11379], None),
    ("gensim/toy-model.vec", (22, 5), "the", [0.068811, 0.26619, 0.026622], None),
    ("gensim/crime-and-punishment.bin", (291, 5), "и", [-0.111888, 0.121349, -0.113795], None),
    ("gensim/crime-and-punishment.bin", (291, 5), "котёнок", [0.00160485, 0.0584964, 0.0238999], None),
    ("gensim/crime-and-punishment.bin", (291, 5), "</s>", [0.196481, 0.148838, 0.0693122], None),
    ("gensim/toy-model.bin", (22, 5), "the", [0.0688109, 0.26619, 0.0266224], None),
    ("gensim/toy-model.bin", (22, 5), "nights", [0.0841234, 0.151665, -0.00873992], None),
    ("gensim/lee_fasttext_new.bin", (1763, 10), "the", [-0.330222, -0.31812, 0.100512], None),
    ("gensim/lee_fasttext_new.bin", (1763, 10), "nights", [0.130786, -0.0886129, 0.434622], None),
    ("gensim/lee_fasttext.bin", (1762, 10), "the", [-0.659922, 0.209662, 0.473622], None),
    ("gensim/lee_fasttext.bin", (1762, 10), "nights", [-0.192051, -0.545746, 0.21672], None),
    ("gensim/non_ascii_fasttext.bin", (171, 2), "který", [-0.992111, 1.49967], None),
    ("word2vec_c/vectors.txt", (24, 4), "кот", [0.102058, 0.0228, 0.028471], "of"),
    ("word2vec_c/vectors.bin", (24, 4), "кот", [0.102058, 0.0228001, 0.0284711], "of"),
    ("glove_c/vectors.txt", (24, 4), "1\xa01/2", [0.07907, -0.005287, 0.19936], "<unk>"),
    ("glove_c/vectors_header.txt", (24, 4), "<unk>", [-0.000945, -0.016382, 0.010798], "<unk>"),
]


@pytest.fixture
def files(data):
    return data / "formats"


@pytest.mark.parametrize("kernel_from", [0, text.KERNEL_FROM])
@pytest.mark.parametrize(("name", "shape", "word", "values", "last"), ANSWERS)
def test_loads_with_no_flags(files, monkeypatch, kernel_from, name, shape, word, values, last):
    monkeypatch.setattr(text, "KERNEL_FROM", kernel_from)
    vectors = wordvane.load(files / name)
    np.testing.assert_allclose(vectors[word][:3], values, rtol=1e-5)
    assert vectors.matrix.shape == shape
    np.testing.assert_allclose(vectors[word][:3], values, rtol=1e-5)
    assert last in (None, vectors.words[-1])


@pytest.mark.parametrize("name", ["lee_fasttext", "toy-model", "crime-and-punishment"])
def test_composed_vectors_match_the_vec_file(files, name):
    composed, written = (wordvane.load(files / "gensim" / (name + suffix)) for suffix in (".bin", ".vec"))
    assert composed.words == written.words
    np.testing.assert_allclose(composed.matrix, written.matrix, atol=1e-4)


def test_words_cut_inside_a_character_load_and_are_reported(files):
    with pytest.warns(UserWarning, match="not whole utf-8.*2 in all"):
        vectors = wordvane.load(files / "gensim/w2v_keyedvectors_load_test.modeldata")
    (word,) = (word for word in vectors if word.startswith("ありがとう\\x"))
    assert len(vectors) == 2
    np.testing.assert_allclose(vectors[word], [0.6] * 3)


def test_another_encoding_is_asked_for_and_hashed_as_in_training(files, tmp_path):
    path = files / "gensim/cp852_fasttext.bin"
    with pytest.raises(wordvane.WordvaneError, match="--model-encoding"):
        wordvane.load(path)
    vectors = wordvane.load(path, encoding="cp852")
    np.testing.assert_allclose(vectors["který"], [-0.908113, 1.64111], rtol=1e-5)
    sums, sizes = vectors.subwords.sums(["kterýž".encode("cp852")])
    vectors.save(tmp_path / "model")
    np.testing.assert_allclose(wordvane.load(tmp_path / "model")["kterýž"], sums[0] / sizes[0], rtol=1e-6)


def test_neighbours_are_those_of_gensim(files):
    found = wordvane.load(files / "gensim/lee_fasttext.vec").most_similar("government", topn=3)
    assert dict(found) == pytest.approx({"government,": 0.986399, "Government": 0.984932, "recovery": 0.973009}, 1e-5)


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("glove_c/vectors.bin", "not a file of word vectors"),
        ("glove_c/cooccurrence.bin", "not a file of word vectors"),
        ("corpus.txt", "not a file of word vectors"),
        ("glove_c/vocab.txt", "words and counts"),
        ("word2vec_c/classes.txt", "words and counts"),
    ],
)
def test_their_other_files_are_refused(files, name, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        wordvane.load(files / name)
