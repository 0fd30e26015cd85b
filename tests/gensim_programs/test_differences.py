"""What `wordvane.gensim` promises beyond printing what gensim prints. None of this needs gensim."""

import io
import subprocess
import sys

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.gensim import (
    CallbackAny2Vec,
    Doc2Vec,
    FastText,
    FrozenPhrases,
    KeyedVectors,
    Phrases,
    TaggedDocument,
    Word2Vec,
)

SMALL = {"vector_size": 8, "sample": 0, "workers": 1, "epochs": 2}


@pytest.fixture
def lines(planted):
    return planted[:300]


@pytest.fixture
def documents(lines):
    return [TaggedDocument(line, [number]) for number, line in enumerate(lines)]


@pytest.fixture
def kv():
    made = KeyedVectors(2)
    made.add_vectors(["cat", "dog", "car", "bus"], [[4, 3], [3, 4], [-4, 3], [-1, 0]])
    return made


def test_queries_import_neither_gensim_nor_numba(kv, tmp_path):
    kv.save(tmp_path / "pets.kv")
    code = (
        "import sys; from wordvane import gensim; kv = gensim.models.KeyedVectors.load(sys.argv[1]);"
        "print(kv.most_similar('cat')[0][0], {'gensim', 'numba', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "pets.kv"], text=True) == "dog set()\n"


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_one_call_equals_two_and_callbacks_change_nothing(kind, lines):
    whole, steps = kind(iter(lines), **SMALL), kind(**SMALL)
    steps.build_vocab(lines)
    steps.train(lines, total_examples=len(lines), epochs=2, callbacks=[CallbackAny2Vec()])
    np.testing.assert_allclose(whole.wv.vectors, steps.wv.vectors, atol=1e-4)


def test_the_rate_runs_from_start_alpha_to_end_alpha_for_one_call(lines):
    def moved(start, end):
        model = Word2Vec(lines, **SMALL)
        before = model.wv.vectors.copy()
        model.train(lines, total_examples=len(lines), epochs=1, start_alpha=start, end_alpha=end)
        assert (model.alpha, model.min_alpha, model.min_alpha_yet_reached) == (0.025, 0.0001, pytest.approx(end))
        return np.linalg.norm(model.wv.vectors - before)

    assert moved(0, 0) == 0
    assert moved(1e-4, 1e-4) == pytest.approx(2 * moved(1e-4, 0), rel=0.15)


def test_a_small_batch_draws_its_noise_from_the_whole_vocabulary(lines):
    model = Word2Vec(lines, **SMALL)
    before = model.syn1neg.copy()
    model.train([["g1w1", "g1w2"]] * 20, total_examples=20, epochs=1)
    assert (model.syn1neg != before).any(axis=1).sum() > 10


def test_training_keeps_what_the_ngrams_of_other_words_had_learned(lines):
    model = FastText([*lines, *[["aaaa", "bbbb"]] * 5], bucket=100_000, **SMALL)
    model.wv.vectors_ngrams[:] = np.random.default_rng(0).standard_normal((100_000, 8)) / 10
    before = model.wv["aaa"]
    model.train(lines, total_examples=len(lines), epochs=1)
    np.testing.assert_array_equal(model.wv["aaa"], before)


def test_hierarchical_scores_are_log_probabilities(lines):
    model = Word2Vec(lines, sg=1, hs=1, negative=0, **SMALL)
    likely, unlikely = model.score([["g1w1", "g1w2"], ["g1w1", "g2w2"]])
    assert unlikely < 2 * np.log(1 / 40) < likely < 0


def test_a_callback_that_raises_leaves_the_epochs_so_far(lines):
    class Stop(CallbackAny2Vec):
        def on_epoch_end(self, model):
            raise StopIteration

    model = Word2Vec(callbacks=[Stop()], **SMALL)
    model.build_vocab(lines)
    with pytest.raises(StopIteration):
        model.train(lines, total_examples=len(lines), epochs=5, start_alpha=0.03)
    assert model.syn1neg.any()
    assert model.alpha == 0.025


def test_an_unknown_integer_key_is_not_a_row():
    model = Word2Vec([[700, 52, 900]] * 5, **SMALL)
    assert 52 in model.wv
    assert 1 not in model.wv
    with pytest.raises(KeyError):
        model.wv[1]


def test_norms_follow_changes(kv):
    kv.most_similar("cat")
    kv["cow"] = [40, 31]
    assert kv.most_similar("cat", topn=1)[0][0] == "cow"
    kv.vectors[1] *= 100
    assert kv.most_similar("cat", topn=2) == [("cow", pytest.approx(1, abs=1e-3)), ("dog", pytest.approx(0.96))]
    kv.vectors = np.zeros((5, 2), np.float32)
    assert {score for _, score in kv.most_similar("cat")} == {0}


def test_cosmul_honours_restrict_vocab(kv):
    assert [word for word, _ in kv.most_similar_cosmul("bus", restrict_vocab=2)] == ["dog", "cat"]


def test_intersecting_locks_without_preparation(lines, tmp_path):
    (tmp_path / "v.txt").write_text("2 2\ng1w1 1.0 2.0\nzebra 3.0 4.0\n")
    model = Word2Vec(**SMALL | {"vector_size": 2})
    model.build_vocab(lines)
    model.wv.intersect_word2vec_format(tmp_path / "v.txt")
    model.train(lines, total_examples=len(lines), epochs=1)
    assert model.wv["g1w1"].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda lines: Word2Vec([" ".join(line) for line in lines]), "list of tokens"),
        (lambda _: Word2Vec("corpus.txt"), "corpus_file"),
        (lambda lines: Word2Vec([lines]), "too deep"),
        (lambda lines: Word2Vec([*lines, ["a", float("nan")]]), "all strings or all integers"),
        (lambda lines: Word2Vec(lines, cbow_mean=0), "cbow_mean"),
        (lambda lines: Word2Vec(lines, workers=0), "workers"),
        (lambda lines: Word2Vec(lines, min_alpha=-0.001), "min_alpha"),
        (lambda lines: Word2Vec(lines).train(iter([]), total_examples=9, epochs=1), "used up"),
        (lambda _: FastText([[1, 2]] * 5), "strings"),
        (lambda _: Doc2Vec(dm_concat=1), "dm_concat"),
        (lambda lines: Doc2Vec(lines, dm=0), "TaggedDocument"),
        (lambda lines: Doc2Vec([TaggedDocument(lines[0], [0])], dm=0, hs=1), "negative sampling"),
        (lambda lines: Doc2Vec([TaggedDocument(lines[0], [10**14])], dm=0, min_count=1), "integer tag"),
        (lambda _: Phrases(["a text"]), "list of tokens"),
        (lambda _: Word2Vec.load("any", mmap="r+"), "in place"),
    ],
)
def test_what_cannot_be_honoured_is_an_error(make, message, lines):
    with pytest.raises(WordvaneError, match=message):
        make(lines)


def test_partial_locks_are_refused(lines):
    model = Word2Vec(lines, **SMALL)
    model.wv.vectors_lockf = np.full(len(model.wv), 0.5)
    with pytest.raises(WordvaneError, match="only 1 and 0"):
        model.train(lines, total_examples=len(lines), epochs=1)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_saved_model_is_one_wordvane_file(kind, lines, tmp_path):
    model, path = kind(lines, **SMALL), tmp_path / "my.model"
    model.save(path)
    assert list(tmp_path.iterdir()) == [path]
    vectors = wordvane.load(path)
    assert vectors.words == model.wv.index_to_key
    np.testing.assert_array_equal(vectors.matrix, model.wv.vectors)
    saved, mapped = path.read_bytes(), kind.load(path, mmap="r")
    assert not mapped.wv.vectors.flags.writeable
    for each in (model, mapped):
        each.train(lines, total_examples=len(lines), epochs=1)
    np.testing.assert_array_equal(mapped.wv.vectors, model.wv.vectors)
    assert path.read_bytes() == saved


def test_any_keys_types_and_subclasses_come_back(tmp_path):
    class Mine(KeyedVectors):
        pass

    kv, file = Mine(2, dtype=np.float16), io.BytesIO()
    kv.add_vectors(["a", 7, ("b", 1.5), b"c"], np.eye(4, 2), extras={"colour": np.array(list("rgby"))})
    kv.save(file)
    (tmp_path / "odd.kv").write_bytes(file.getvalue())
    loaded = Mine.load(tmp_path / "odd.kv")
    assert (type(loaded), loaded.key_to_index, loaded.vectors.dtype) == (Mine, kv.key_to_index, np.float16)
    assert loaded.get_vecattr(7, "colour") == "g"
    with pytest.raises(WordvaneError, match=r"wordvane\.gensim"):
        wordvane.load(tmp_path / "odd.kv")


def test_code_is_not_saved_and_damage_is_noticed(kv, tmp_path):
    path, kv.helper = tmp_path / "pets.kv", print
    with pytest.raises(WordvaneError, match="ignore"):
        kv.save(path)
    kv.save(path, ignore=["helper"])
    path.write_bytes(path.read_bytes().replace(b'"vector_size":2', b'"vector_size":3'))
    with pytest.raises(WordvaneError, match="damaged"):
        KeyedVectors.load(path)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (Word2Vec, {"objective": "hierarchical"}),
        (FastText, {"subwords": True}),
        (Doc2Vec, {"method": "doc2vec"}),
        (Doc2Vec, {"method": "doc2vec", "distributed_memory": True}),
    ],
)
def test_wordvanes_own_models_load_and_train(kind, options, lines, documents, tmp_path):
    ours = wordvane.train(lines, dim=8, threads=1, progress=False, **options)
    ours.save(tmp_path / "model.safetensors")
    model = kind.load(tmp_path / "model.safetensors")
    np.testing.assert_array_equal(model.wv.vectors, ours.matrix)
    model.train(documents if kind is Doc2Vec else lines, total_examples=1, epochs=1, start_alpha=0, end_alpha=0)
    np.testing.assert_allclose(model.wv.vectors, ours.matrix, atol=1e-5)


@pytest.mark.parametrize("summed", [False, True])
def test_doc2vec_infers_as_the_model_that_it_loaded(summed, lines, tmp_path):
    variant = {"distributed_memory": True, "sum_context": summed}
    ours = wordvane.train(lines, "doc2vec", dim=8, window=2, sample=0, threads=1, progress=False, **variant)
    ours.save(tmp_path / "model.safetensors")
    model = Doc2Vec.load(tmp_path / "model.safetensors")
    assert (model.dm, model.cbow_mean) == (True, not summed)
    np.testing.assert_allclose(model.infer_vector(lines[0]), ours.embed(lines[:1])[0], atol=1e-3)


def test_doc2vec_honours_dm_mean_and_repeats_its_inference(documents):
    model, mean, summed = (Doc2Vec(documents, **SMALL, dm_mean=choice) for choice in (None, 1, 0))
    np.testing.assert_array_equal(model.dv.vectors, mean.dv.vectors)
    assert not np.allclose(model.dv.vectors, summed.dv.vectors)
    np.testing.assert_array_equal(model.infer_vector(["g1w1", "zebra"]), model.infer_vector(["g1w1"]))


def test_doc2vec_adds_tags_and_keeps_each_document_on_its_own(lines):
    first = [TaggedDocument([], [0]), TaggedDocument(lines[0], "10"), TaggedDocument(lines[1], [])]
    model = Doc2Vec(first, dm=0, min_count=1, **SMALL)
    assert model.dv.index_to_key == [0, "10"]
    more = [TaggedDocument(["zebra"], [1]), TaggedDocument(lines[2], [2, "new"])]
    with pytest.raises(WordvaneError, match="update=True"):
        model.train(more, total_examples=2, epochs=1)
    known = model.dv["10"].copy()
    model.build_vocab(more, update=True, min_count=2)
    before = model.dv.vectors.copy()
    model.train([*first[:1], *more], total_examples=3, epochs=20)
    assert model.dv.index_to_key == [0, 1, 2, "10", "new"]
    assert (model.dv.vectors != before).any(axis=1).tolist() == [False, False, True, False, True]
    np.testing.assert_array_equal(model.dv["10"], known)


def test_frozen_phrases_of_a_second_pass_equal_the_unfrozen(tmp_path):
    text = [[f"a{n}", "new_york", "city", f"b{n}"] for n in range(9)]
    phrases = Phrases(text, min_count=2, threshold=1)
    phrases.freeze().save(tmp_path / "frozen")
    assert FrozenPhrases.load(tmp_path / "frozen")[text[0]] == phrases[text[0]] == ["a0", "new_york_city", "b0"]


@pytest.fixture
def rare_counts():
    """Noise words are drawn by count to the power 0.75, so the two commonest share half of the draws."""
    return {"often": 20_000, "also": 20_000} | {f"word{number}": 1 for number in range(3364)}


@pytest.mark.parametrize("sg", [0, 1])
def test_a_short_text_changes_only_its_words_and_draws_noise_from_all(rare_counts, sg):
    model = Word2Vec(min_count=1, sg=sg, **SMALL)
    model.build_vocab_from_freq(rare_counts)
    model.wv.vectors_lockf = np.array([word != "word9" for word in model.wv.index_to_key], np.float32)
    vectors, before = model.wv.vectors, model.wv.vectors.copy()
    for _ in range(60):
        model.train([["word1", "word2", "unknown"], ["word7", "word8", "word9"]] * 4, total_examples=8, epochs=1)
    assert model.wv.vectors is vectors
    moved = {model.wv.index_to_key[row] for row in np.flatnonzero((vectors != before).any(axis=1))}
    assert moved == {"word1", "word2", "word7", "word8"}
    assert {word for word, _ in model.predict_output_word(["word1"], 5)} == {*moved, "word9"}
    pushed = dict(zip(model.wv.index_to_key, np.linalg.norm(model.syn1neg, axis=1), strict=True))
    others = [pushed[f"word{number}"] for number in range(10, 3364)]
    assert np.count_nonzero(others) > 200
    assert min(pushed["often"], pushed["also"]) > max(others)


def test_a_short_text_is_thinned_by_the_counts_of_the_whole_vocabulary(rare_counts):
    model = Word2Vec(min_count=1, **SMALL | {"sample": 0.01})
    model.build_vocab_from_freq(rare_counts)
    ratio = 0.01 * sum(rare_counts.values()) / 20_000
    assert model.train([["often", "word1"] * 50], total_examples=1, epochs=1)[0] == int(50 + 50 * (ratio + ratio**0.5))


@pytest.mark.parametrize("dm", [0, 1])
def test_a_few_documents_train_in_a_large_vocabulary(dm):
    words = [f"word{number}" for number in range(3000)]
    documents = [TaggedDocument(words[10 * at : 10 * at + 10], [at]) for at in range(300)]
    model = Doc2Vec(documents, dm=dm, min_count=1, **SMALL)
    before, outputs = model.dv.vectors.copy(), model.syn1neg.copy()
    model.train(documents[5:7], total_examples=2, epochs=2)
    assert np.flatnonzero((model.dv.vectors != before).any(axis=1)).tolist() == [5, 6]
    changed = {model.wv.index_to_key[row] for row in np.flatnonzero((model.syn1neg != outputs).any(axis=1))}
    assert set(words[50:70]) < changed
