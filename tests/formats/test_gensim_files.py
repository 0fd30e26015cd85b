"""The files that gensim saves open with the vectors that gensim gives."""

import collections
import gzip
import json
import pickle
import random
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import require_module

import wordvane
from wordvane import WordvaneError

GENSIM3 = Path(__file__).with_name("gensim3")
EXPECTED = json.loads((GENSIM3 / "expected.json").read_bytes())
TOPICS = [[f"{stem}{number}" for number in range(8)] for stem in ("wug", "зуб", "dax")]
SMALL = {"vector_size": 8, "min_count": 1, "workers": 1, "sample": 0}


def sentences(count=300):
    rng = random.Random(0)
    return [rng.choices(TOPICS[line % 3], range(1, 9), k=8) for line in range(count)]


def assert_rows(vectors, rows):
    assert_allclose(vectors[[key for key, _ in rows]], [row for _, row in rows], atol=1e-7)


@pytest.fixture
def models():
    return require_module("gensim.models")


@pytest.fixture
def reopened(tmp_path):
    def save_and_load(model, name="saved.model", **options):
        model.save(str(tmp_path / name), **options)
        return wordvane.load(tmp_path / name)

    return save_and_load


@pytest.fixture
def copied(tmp_path):
    return Path(shutil.copytree(GENSIM3, tmp_path / "copy"))


@pytest.mark.filterwarnings("ignore:.*does not hold the document")
@pytest.mark.parametrize("name", EXPECTED)
@pytest.mark.parametrize("mmap", [True, False])
def test_gensim_3_models_open_and_can_be_saved_as_ours(name, mmap, tmp_path):
    loaded, expected = wordvane.load(GENSIM3 / name, mmap=mmap), EXPECTED[name]
    loaded.save(tmp_path / "ours.safetensors")
    for vectors in (loaded, wordvane.load(tmp_path / "ours.safetensors"), pickle.loads(pickle.dumps(loaded))):
        assert vectors.words == [word for word, _ in expected["words"]]
        assert vectors.counts.tolist() == expected["counts"]
        assert_rows(vectors, expected["words"] + expected.get("unseen", []))


def test_gensim_3_keyed_vectors_open():
    assert_rows(wordvane.load(GENSIM3 / "skipgram.kv"), EXPECTED["skipgram.model"]["words"])
    documents = wordvane.load(GENSIM3 / "documents.kv")
    assert documents.words == ["0", "1", "first", "second"]
    assert_array_equal(documents.matrix, [row for _, row in EXPECTED["doc2vec.model"]["documents"]])


def test_gensim_3_documents_open_and_are_not_lost_silently(tmp_path):
    model = wordvane.load(GENSIM3 / "doc2vec.model")
    assert_rows(model.documents, [(str(tag), row) for tag, row in EXPECTED["doc2vec.model"]["documents"]])
    with pytest.warns(UserWarning, match=r"model\.documents\.save"):
        model.save(tmp_path / "words.safetensors")
    assert wordvane.load(GENSIM3 / "doc2vec.model", limit=2).words == model.words[:2]


def test_loading_imports_neither_gensim_nor_a_compiler():
    heavy = "{'gensim', 'numba', 'scipy'} & set(sys.modules)"
    code = f"import sys, wordvane; list(map(wordvane.load, sys.argv[1:])); assert not {heavy}"
    subprocess.run([sys.executable, "-c", code, *(GENSIM3 / name for name in EXPECTED)], check=True)


@pytest.mark.parametrize("name", ["skipgram.model", "tree.model.gz"])
def test_a_word2vec_model_is_trained_further(name):
    before = wordvane.load(GENSIM3 / name)
    text = [["blick", "dax", "Novel", "wug"]] * 30
    after = wordvane.train(text, update=GENSIM3 / name, threads=1, progress=False)
    assert after.words == [*before.words, "Novel"]
    assert (after.method.name, after.method.window) == (before.method.name, 3)
    assert after.counts[after.index("dax")] == before.counts[before.index("dax")] + 30
    assert not np.array_equal(after["dax"], before["dax"])
    assert_allclose(after["toma"], before["toma"], atol=0.05)


def test_a_part_is_read():
    words = EXPECTED["fasttext.model"]["words"]
    assert wordvane.load(GENSIM3 / "skipgram.model", limit=2).words == [word for word, _ in words[:2]]
    part = wordvane.load(GENSIM3 / "fasttext.model", words=[words[3][0], "absent"])
    assert len(part) == 1
    assert_rows(part, [words[3], *EXPECTED["fasttext.model"]["unseen"]])


def test_files_that_were_compressed_or_zipped_afterwards_open(copied, tmp_path):
    files = sorted(copied.glob("skipgram.model*"))
    with zipfile.ZipFile(tmp_path / "all.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, f"folder/{file.name}")
            Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
            file.unlink()
    for path in (tmp_path / "all.zip", copied / "skipgram.model.gz"):
        assert_rows(model := wordvane.load(path), EXPECTED["skipgram.model"]["words"])
        assert model.context_vectors.shape == (6, 4)


def test_a_missing_array_is_named(copied):
    (copied / "skipgram.model.trainables.syn1neg.npy").unlink()
    with pytest.warns(UserWarning, match=r"syn1neg\.npy.*cannot be trained further"):
        assert wordvane.load(copied / "skipgram.model").position is None
    (copied / "skipgram.model.wv.vectors.npy").unlink()
    with pytest.raises(WordvaneError, match=r"needs the file skipgram\.model\.wv\.vectors\.npy"):
        wordvane.load(copied / "skipgram.model")


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.ones((5, 4), np.float32), "6 words for 5 vectors"),
        (np.full((6, 4), np.nan), "not finite"),
        (np.full((6, 4), None), "not a NumPy matrix of floats"),
    ],
)
def test_an_array_that_is_not_the_models_is_refused(copied, array, cause):
    np.save(copied / "skipgram.model.wv.vectors.npy", array)
    with pytest.raises(WordvaneError, match=cause):
        wordvane.load(copied / "skipgram.model")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not let a mapped file be overwritten")
def test_overwriting_a_mapped_array_is_noticed(copied):
    model = wordvane.load(copied / "skipgram.model")
    np.save(copied / "skipgram.model.wv.vectors.npy", np.ones((1, 4), np.float32))
    model.mapped.files[0]._next_check = 0
    with pytest.raises(WordvaneError, match="written over"):
        model["dax"]


@pytest.mark.parametrize("kind", ["Word2Vec", "FastText"])
@pytest.mark.parametrize("name", ["a.model", "a.model.gz", "a.bz2"])
@pytest.mark.parametrize("options", [{}, {"sep_limit": 1}, {"pickle_protocol": 2}, {"pickle_protocol": 5}])
def test_gensim_4_models_and_keyed_vectors_open(models, reopened, kind, name, options):
    theirs = getattr(models, kind)(sentences(12), epochs=1, **SMALL, **({"bucket": 50} if kind == "FastText" else {}))
    words = theirs.wv.index_to_key
    asked = words + ["wugs", "зубы"] * (kind == "FastText")
    for saved in (theirs, theirs.wv):
        ours = reopened(saved, name, **options)
        assert ours.words == words
        assert ours.counts.tolist() == [theirs.wv.get_vecattr(word, "count") for word in words]
        assert_allclose(ours[asked], theirs.wv[asked], atol=1e-7)


def test_settings_carry_over_and_an_update_keeps_what_was_learnt(models, reopened):
    theirs = models.Word2Vec(sentences(), sg=1, negative=3, window=99_999, ns_exponent=0.5, epochs=8, **SMALL)
    ours = reopened(theirs)
    assert ours.method == wordvane.SkipGram(
        dim=8,
        window="all",
        negative=3,
        negative_exponent=0.5,
        epochs=8,
        learning_rate=0.025,
        sample=0,
        add_context=False,
    )
    assert ours.origin["gensim"]["corpus_count"] == 300
    assert_array_equal(ours.context_vectors, theirs.syn1neg)
    after = wordvane.train([["fresh", *TOPICS[0][4:]]] * 30, update=ours, threads=1, progress=False)
    assert after.similarity("fresh", "wug1") > after.similarity("fresh", "dax1") + 0.2
    assert after.similarity("dax6", "dax7") > after.similarity("dax6", "зуб7") + 0.2


def test_hierarchical_softmax_predicts_along_gensims_tree(models, reopened):
    theirs = models.Word2Vec(sentences(), sg=1, hs=1, negative=0, **SMALL)
    predicted, keyed = reopened(theirs).predict(["wug7"], topn=24), theirs.wv
    assert {word for word, _ in predicted[:3]} <= set(TOPICS[0])
    for word, chance in predicted:
        scores = theirs.syn1[keyed.get_vecattr(word, "point")] @ keyed["wug7"]
        signs = np.where(keyed.get_vecattr(word, "code"), 1, -1)
        assert chance == pytest.approx(np.prod(1 / (1 + np.exp(signs * scores))), rel=1e-4)


def doc2vec(models, tag, **options):
    tagged = [models.doc2vec.TaggedDocument(line, [tag(place)]) for place, line in enumerate(sentences(60))]
    return models.Doc2Vec(tagged, epochs=40, **SMALL, **options)


@pytest.mark.parametrize("options", [{}, {"dm_concat": 1}, {"dm": 0, "dbow_words": 1}])
@pytest.mark.parametrize("tag", [int, "doc{}".format])
def test_documents_have_their_tags(models, reopened, options, tag):
    theirs = doc2vec(models, tag, **options)
    ours = reopened(theirs, sep_limit=1)
    assert ours.documents.words == list(map(tag, range(60)))
    assert_array_equal(ours.documents.matrix, theirs.dv.vectors)
    assert_array_equal(ours.matrix, theirs.wv.vectors)


def test_a_dbow_model_infers_is_saved_whole_and_is_trained_further(models, reopened, tmp_path):
    theirs = doc2vec(models, int, dm=0)
    reopened(theirs).save(tmp_path / "ours.safetensors")
    ours = wordvane.load(tmp_path / "ours.safetensors")
    assert_array_equal(ours.matrix, theirs.syn1neg)
    assert_array_equal(ours.documents.matrix, theirs.dv.vectors)
    for topic, vector in enumerate(ours.embed(TOPICS)):
        assert {record % 3 for record, _ in ours.documents.most_similar(vector, topn=5)} == {topic}
    assert len(wordvane.train(sentences(9), update=ours, threads=1, progress=False).documents) == 69


def test_what_a_doc2vec_model_lacks_is_told(models, reopened, tmp_path):
    with pytest.warns(UserWarning, match="documents' tags"):
        reopened(doc2vec(models, str, dm=0)).save(tmp_path / "ours.safetensors")
    with pytest.warns(UserWarning, match="word vectors are random"):
        assert len(reopened(doc2vec(models, int, dm=0, hs=1, negative=0)).documents) == 60


def test_a_sample_that_is_a_count_keeps_its_meaning(models, reopened):
    theirs = models.Word2Vec(sentences(), **SMALL | {"sample": 10})
    rarity = (ours := reopened(theirs)).method.sample * ours.total_count / ours.counts
    assert_allclose(np.minimum(rarity**0.5 + rarity, 1), theirs.wv.expandos["sample_int"] / 2**32, rtol=0.03)


def test_callbacks_and_a_hash_function_are_ignored(models, reopened):
    theirs = models.Word2Vec(sentences(12), hashfxn=len, **SMALL)
    theirs.callbacks = [random.Random(0), collections.defaultdict(list, {(1, 2): [theirs]}), Path("log")]
    assert_array_equal(reopened(theirs).matrix, theirs.wv.vectors)
    theirs.log = Path("log")
    with pytest.raises(WordvaneError, match=r"names 'pathlib\..*Path'"):
        reopened(theirs)


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (np.array(["a", "é"]), ["a", "é"]),
        (np.array([7, 2**40]), [7, 2**40]),
        ([7, "a"], ["7", "a"]),
        ([b"a", "é".encode()], ["a", "é"]),
    ],
)
@pytest.mark.parametrize("dtype", ["f2", ">f4", "f8"])
def test_keys_and_values_of_other_types(models, reopened, keys, words, dtype):
    keyed = models.KeyedVectors(3, count=3)  # the last row is never filled
    keyed.index_to_key[:2], keyed.key_to_index = keys, dict(zip(keys, range(2), strict=True))
    keyed.vectors = np.asfortranarray(np.arange(9).reshape(3, 3), dtype)
    for options in ({}, {"sep_limit": 1}, {"pickle_protocol": 2}):
        ours = reopened(keyed, **options)
        assert (ours.words, ours.matrix.tolist(), ours.counts) == (words, [[0, 1, 2], [3, 4, 5]], None)


def test_counts_that_gensim_made_up_are_left_out(models, reopened, tmp_path):
    wordvane.export(wordvane.Vectors(["a", "b", "c"], np.eye(3)), tmp_path / "vectors.txt")
    assert reopened(models.KeyedVectors.load_word2vec_format(tmp_path / "vectors.txt")).counts is None


def test_fasttext_without_ngrams(models, reopened):
    theirs = models.FastText(sentences(12), max_n=0, **SMALL)
    ours = reopened(theirs)
    assert ours.subwords is None
    assert_array_equal(ours.matrix, theirs.wv.vectors)


def test_a_small_file_cannot_ask_for_endless_ngrams(models, reopened):
    keyed = models.FastText(sentences(3), bucket=5, **SMALL).wv
    keyed.index_to_key[0], keyed.key_to_index, keyed.max_n = "a" * 500_000, {}, 1000
    with pytest.raises(WordvaneError, match="over 5,000,000 n-grams"):
        reopened(keyed, "small.gz")


def test_models_that_hold_no_clear_vectors_are_refused(models, reopened):
    with pytest.raises(WordvaneError, match="before its vocabulary was built"):
        reopened(models.Word2Vec())
    with pytest.raises(WordvaneError, match="keys of the type tuple"):
        reopened(models.Word2Vec([[(1, 2), (3, 4)]], **SMALL))
    renamed = models.Word2Vec(sentences(3), **SMALL)
    renamed.wv.index_to_key[0] = "other"
    with pytest.raises(WordvaneError, match="changed only one of the two"):
        reopened(renamed)


def test_the_older_files_among_gensims_test_data(models):
    folder = Path(models.__file__).parents[1] / "test/test_data"
    for path in [
        *folder.glob("old_w2v_models/*.mdl"),
        *folder.glob("word2vec_pre_kv*py2"),
        folder / "word2vec_old_sep",
    ]:
        assert wordvane.load(path).position is not None
    theirs = models.FastText.load(str(folder / "compatible-hash-true.model")).wv
    assert_array_equal(wordvane.load(folder / "compatible-hash-true.model").matrix, theirs.vectors)
    with pytest.warns(UserWarning, match="before 3.7"):
        assert wordvane.load(folder / "fasttext_old").subwords is None
