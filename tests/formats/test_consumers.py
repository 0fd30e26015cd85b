"""Each export is read by the real consumer, and each import is written by the real producer."""

import importlib.util
import subprocess
import sys

import numpy as np
import pytest
from support import require, require_module

import wordvane

WORDS = ["the", "cat", "Cat", "кот", "1\xa01/2", "a\u2028b", "2010", "u.s.", "猫", "</s>"]


@pytest.fixture
def vectors():
    rng = np.random.default_rng(0)
    matrix = rng.standard_normal((len(WORDS), 7)) * 10.0 ** rng.integers(-9, 9, (len(WORDS), 7))
    return wordvane.Vectors(WORDS, matrix, counts=range(20, 10, -1))


@pytest.mark.parametrize("name", ["vectors", "vectors.gz"])
@pytest.mark.parametrize("to", ["word2vec", "word2vec-binary", "glove"])
def test_gensim_reads_ours_and_we_read_gensims(vectors, tmp_path, to, name):
    keyed = require_module("gensim.models").KeyedVectors
    binary, header = to == "word2vec-binary", to != "glove"
    wordvane.export(vectors, tmp_path / name, to)
    theirs = keyed.load_word2vec_format(tmp_path / name, binary=binary, no_header=not header)
    assert theirs.index_to_key == WORDS
    np.testing.assert_array_equal(theirs.vectors, vectors.matrix)
    theirs.save_word2vec_format(str(tmp_path / name), binary=binary, write_header=header)
    back = wordvane.load(tmp_path / name)
    assert back.words == WORDS
    np.testing.assert_array_equal(back.matrix, vectors.matrix)


def test_gensims_fasttext_files_load(planted, tmp_path):
    module = require_module("gensim.models.fasttext")
    theirs = module.FastText(planted[:100], vector_size=5, bucket=300, epochs=1, workers=1)
    module.save_facebook_model(theirs, str(tmp_path / "model.bin"))
    asked = [*theirs.wv.index_to_key, "g1w99", "naïve猫"]
    np.testing.assert_allclose(wordvane.load(tmp_path / "model.bin")[asked], theirs.wv[asked], atol=1e-6)


def test_pandas_reads_our_parquet_and_we_read_its(vectors, tmp_path):
    pandas = require_module("pandas")
    wordvane.export(vectors, tmp_path / "ours.parquet")
    frame = pandas.read_parquet(tmp_path / "ours.parquet")
    assert (frame["word"].tolist(), frame["count"].tolist()) == (WORDS, vectors.counts.tolist())
    np.testing.assert_array_equal(np.stack(frame["vector"]), vectors.matrix)
    pandas.DataFrame({"token": WORDS, "embedding": vectors.matrix.tolist()}).to_parquet(tmp_path / "theirs.parquet")
    back = wordvane.load(tmp_path / "theirs.parquet")
    assert back.words == WORDS
    np.testing.assert_array_equal(back.matrix, vectors.matrix)


@pytest.mark.parametrize("rows", [[[1.0], [2.0, 3.0]], [[1.0], None]])
def test_ragged_parquet_is_refused(tmp_path, rows):
    require_module("pandas").DataFrame({"word": ["a", "b"], "vector": rows}).to_parquet(tmp_path / "v.parquet")
    with pytest.raises(wordvane.WordvaneError, match="row 2"):
        wordvane.load(tmp_path / "v.parquet")


@pytest.mark.slow
@pytest.mark.parametrize(
    "training",
    [
        "train_unsupervised(corpus, minn=1, maxn=4, bucket=500, **common)",
        "train_unsupervised(corpus, 'cbow', maxn=0, **common)",
        "train_supervised(corpus, wordNgrams=2, bucket=300, **common)",
        "train_supervised(corpus, minn=2, maxn=3, bucket=300, **common)",
    ],
)
def test_fasttexts_own_files_load(planted, tmp_path, training):
    fasttext = require_module("fasttext")
    corpus, path = tmp_path / "corpus.txt", tmp_path / "model.bin"
    corpus.write_text("".join(f"__label__{line[0][1]} кот {' '.join(line)} é\n" for line in planted), "utf-8")
    script = f"""
import fasttext
corpus, common = {str(corpus)!r}, dict(dim=6, epoch=1, thread=12, minCount=1, verbose=0)
model = fasttext.{training}
model.save_model({str(path)!r})
if {training.startswith("train_supervised")}:
    model.quantize()
    model.save_model({str(path.with_suffix(".ftz"))!r})
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    theirs, ours = fasttext.load_model(str(path)), wordvane.load(path)
    words, counts = theirs.get_words(include_freq=True)
    assert (ours.words, ours.counts.tolist()) == (words, counts.tolist())
    np.testing.assert_allclose(ours.matrix, [theirs[word] for word in words], atol=1e-6)
    for word in ["котёнок", "g1w99", "猫é"] if ours.subwords else []:
        np.testing.assert_allclose(ours[word], theirs[word], atol=1e-6)
    if training.startswith("train_supervised"):
        with pytest.raises(wordvane.WordvaneError, match="quantised"):
            wordvane.load(path.with_suffix(".ftz"))


@pytest.mark.slow
def test_spacy_reads_text(vectors, tmp_path):
    spacy, command = require_module("spacy"), require_module("spacy.cli.init_pipeline").init_vectors_cli
    for name, to in (("vectors.txt", "word2vec"), ("glove.txt.gz", "glove")):
        wordvane.export(vectors, tmp_path / name, to)
        require_module("typer").Typer(callback=command, invoke_without_command=True)(
            ["xx", str(tmp_path / name), str(tmp_path / to)], standalone_mode=False
        )
        vocabulary = spacy.load(tmp_path / to).vocab
        np.testing.assert_array_equal([vocabulary.get_vector(word) for word in WORDS], vectors.matrix)


@pytest.mark.slow
@pytest.mark.parametrize("counts", [None, range(5)])
def test_tensorboard_serves_the_projector_folder(tmp_path, counts):
    plugin = require_module("tensorboard.plugins.projector.projector_plugin")
    context = require_module("tensorboard.plugins.base_plugin").TBContext
    client = require_module("werkzeug.test").Client
    vectors = wordvane.Vectors(["a\tb", "\xa0", "", "x\ny", "кот"], np.arange(15).reshape(5, 3) / 7, counts=counts)
    wordvane.export(vectors, tmp_path / "logs", "projector")
    routes = plugin.ProjectorPlugin(context(logdir=str(tmp_path / "logs"))).get_plugin_apps()
    tensor, metadata = (client(routes[route]).get("/?run=.&name=wordvane").data for route in ("/tensor", "/metadata"))
    assert tensor == vectors.matrix.tobytes()
    labels = [line.partition("\t")[0] for line in metadata.decode().splitlines()]
    assert labels == ["word"] * bool(counts) + ["a\\tb", "\\xa0", '""', "x\\ny", "кот"]


TEXTS = [
    "The cat, (the DOG) and don\u2019t!",
    "cafe\u0301 new_york sku-123\nΟΔΟΣ",
    "nothing known",
    "cat zebra",
    "cat " * 600 + "dog " * 600,
]


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"keep_case": True}, {"tokenizer": "whitespace"}])
def test_model2vec_and_sentence_transformers_embed_as_we_do(tmp_path, options):
    lines = [*TEXTS[:2], "cat dog [UNK]"] * 9
    model = wordvane.train(lines, dim=8, epochs=1, threads=1, progress=False, **options)
    wordvane.export(model, tmp_path / "static", "static")
    ours = model.embed(TEXTS)
    theirs = require_module("model2vec").StaticModel.from_pretrained(tmp_path / "static").encode(TEXTS)
    np.testing.assert_allclose(theirs, ours, atol=1e-5)
    encoder = require_module("sentence_transformers").SentenceTransformer(str(tmp_path / "static"), device="cpu")
    lengths = np.linalg.norm(ours, axis=1, keepdims=True).clip(1e-9)
    np.testing.assert_allclose(encoder.encode(TEXTS, normalize_embeddings=True), ours / lengths, atol=1e-4)


@pytest.mark.slow
def test_foreign_words_stay_reachable_in_a_static_folder(vectors, tmp_path):
    wordvane.export(vectors, tmp_path / "static", "static")
    theirs = require_module("model2vec").StaticModel.from_pretrained(tmp_path / "static")
    np.testing.assert_array_equal(theirs.encode(WORDS), vectors.matrix)
    assert theirs.tokenize(["the u.s. cat, (Cat)."]) == [[0, 7, 1, 2]]


FOREIGN = [
    "the",
    "u.s.",
    "u",
    "s",
    "c++",
    "c",
    ",",
    "cat",
    "don't",
    "don\u2019t",
    "\u2018",
    "\u2019",
    "'",
    "e\u0301",
    "é",
]
FOREIGN_TEXTS = [
    *FOREIGN,
    *("U.S.", "C++", "The U.S. , C++ cat", "cat, the", "cat , the", ", , ,", "(u.s.) c++, the\tu.s.\nC++"),
    *(
        "THE Cat-flap",
        "Don\u2019t",
        "don\u2019t, don't.",
        "\u2018cat\u2019 \u2018 \u2019",
        "(e\u0301)",
        "",
        " ",
        "[UNK]",
    ),
    *("cat\xa0,", "Paris, paris PARIS"),
]


@pytest.mark.slow
@pytest.mark.parametrize("cased", [[], ["Paris", "C++"]], ids=["lower", "cased"])
def test_a_static_folder_splits_text_for_foreign_vectors_as_embed_does(tmp_path, cased):
    words = [*FOREIGN, *cased]
    vectors = wordvane.Vectors(words, np.eye(len(words)))
    wordvane.export(vectors, tmp_path / "static", "static")
    ours = vectors.embed(FOREIGN_TEXTS)
    theirs = require_module("model2vec").StaticModel.from_pretrained(tmp_path / "static").encode(FOREIGN_TEXTS)
    assert [text for text, a, b in zip(FOREIGN_TEXTS, ours, theirs, strict=True) if not np.allclose(a, b)] == []
    # sentence-transformers splits with this library, and model2vec with its own.
    tokenizer = require_module("tokenizers").Tokenizer.from_file(str(tmp_path / "static/tokenizer.json"))
    matrix = require_module("safetensors.numpy").load_file(tmp_path / "static/model.safetensors")["embeddings"]
    for text, expected in zip(FOREIGN_TEXTS, ours, strict=True):
        total = matrix[tokenizer.encode(text).ids].sum(axis=0)
        np.testing.assert_allclose(total / max(total.sum(), 1), expected, atol=1e-6, err_msg=text)


@pytest.mark.slow
def test_spacys_own_vectors_load(tmp_path):
    pipeline = require_module("spacy").blank("en")
    pipeline.to_disk(tmp_path / "empty")
    with pytest.raises(wordvane.WordvaneError, match="has no words"):
        wordvane.load(tmp_path / "empty")
    words = [*WORDS, "number", "root"]  # the last two are among spaCy's symbols, whose ids are not hashes
    for word, vector in zip(words, np.random.default_rng(0).standard_normal((len(words), 5), np.float32), strict=True):
        pipeline.vocab.set_vector(word, vector)
    pipeline.vocab.vectors.add(pipeline.vocab.strings.add("kitten"), row=1)  # as pruning does
    (tmp_path / "package").mkdir()
    pipeline.to_disk(folder := tmp_path / "package/en-1.0")
    for path in (folder.parent, folder, folder / "vocab", folder / "vocab/vectors"):
        ours = wordvane.load(path)
        assert ours.words == [*words, "kitten"]
        np.testing.assert_array_equal(ours.matrix, [pipeline.vocab.get_vector(word) for word in ours.words])
    (folder / "vocab/key2row").write_bytes((folder / "vocab/key2row").read_bytes()[:-3])
    with pytest.raises(wordvane.WordvaneError, match="damaged"):
        wordvane.load(folder)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", ["mode='floret', hashCount=2, minn=1, maxn=3", "mode='floret', hashCount=4", "mode='fasttext'"]
)
def test_florets_own_files_load(planted, tmp_path, settings):
    require_module("mmh3")
    corpus, path = tmp_path / "corpus.txt", tmp_path / "model.bin"
    corpus.write_text("".join(f"кот кот {' '.join(line)} é\n" for line in planted[:200]), "utf-8")
    unseen = ["котёнок", "g1w99", "猫é"]
    script = f"""
import floret, numpy
common = dict(dim=6, epoch=1, thread=12, minCount=1, bucket=500, verbose=0)
model = floret.train_unsupervised({str(corpus)!r}, **common, {settings})
model.save_model({str(path)!r})
model.save_floret_vectors({str(tmp_path / "table.floret")!r})
numpy.savez({str(tmp_path / "theirs")!r}, words=model.words, matrix=[model[word] for word in model.words + {unseen!a}])
"""
    require(importlib.util.find_spec("floret"), "floret")
    subprocess.run([sys.executable, "-c", script], check=True)
    theirs, ours = np.load(tmp_path / "theirs.npz"), wordvane.load(path)
    assert ours.words == theirs["words"].tolist()
    np.testing.assert_allclose(ours[[*ours.words, *unseen]], theirs["matrix"], atol=1e-6)
    np.testing.assert_allclose(ours.matrix, theirs["matrix"][: len(ours)], atol=1e-6)
    with pytest.raises(wordvane.WordvaneError, match="floret's table"):
        wordvane.load(tmp_path / "table.floret")
