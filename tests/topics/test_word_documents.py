import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfTransformer

import wordvane
from wordvane.text import documents, stream
from wordvane.text.options import Reading
from wordvane.text.records import read_records


def counted(texts, words):
    tallies = [Counter(text) for text in texts]
    return np.array([[tally[word] for tally in tallies] for word in words])


@given(st.lists(st.lists(st.integers(0, 150), max_size=40), max_size=20), st.integers(1, 50))
def test_counts_match_a_counter_wherever_blocks_end(texts, block):
    texts = [[0, 1, 0, 1], *texts]
    corpus = wordvane.Corpus(texts, min_count=2, progress=False)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stream, "PART_IDS", block + 4)
        matrix = wordvane.word_documents(corpus, progress=False)
        assert documents.number_of_documents(corpus) == sum(map(bool, texts))
    assert matrix.has_canonical_format
    np.testing.assert_array_equal(matrix.toarray(), counted(texts, corpus.words))


def test_a_large_vocabulary_is_counted_in_order():
    texts = np.random.default_rng(0).integers(20_000, size=(5, 6000)).tolist()
    corpus = wordvane.Corpus(texts, min_count=1, progress=False)
    matrix = wordvane.word_documents(corpus, progress=False)
    assert matrix.has_canonical_format
    np.testing.assert_array_equal(matrix.toarray(), counted(texts, corpus.words))


def test_a_text_of_several_lines_is_one_document():
    matrix = wordvane.word_documents(["a b\na a", "rare", "b"], min_count=2, progress=False)
    assert matrix.toarray().tolist() == [[3, 0, 0], [1, 0, 1]]


def test_a_whole_file_can_be_a_document(tmp_path):
    (tmp_path / "1.txt").write_text("a b\na a\n")
    (tmp_path / "2.txt").write_text("b\nb a\na\n")
    assert wordvane.word_documents(tmp_path, min_count=1, progress=False).shape == (2, 5)
    matrix = wordvane.word_documents(tmp_path, unit="file", min_count=1, progress=False)
    assert matrix.toarray().tolist() == [[3, 2], [1, 2]]


def test_spilled_counts_are_the_same(planted, tmp_path):
    corpus = wordvane.Corpus(planted, progress=False)
    held = wordvane.word_documents(corpus, term_weighting="tfidf", progress=False)
    spilled = wordvane.word_documents(corpus, term_weighting="tfidf", memory=1000, temp_dir=tmp_path, progress=False)
    np.testing.assert_array_equal(spilled.toarray(), held.toarray())


@pytest.mark.parametrize("block", [100, 1 << 19])
def test_weightings_follow_their_definitions(planted, monkeypatch, block):
    monkeypatch.setattr(documents, "_CHUNK", block)
    corpus = wordvane.Corpus([["rare"], [], *planted[:300], ["scarce"], []], progress=False)
    counts, tfidf, log_entropy = (
        wordvane.word_documents(corpus, term_weighting=name, progress=False).toarray()
        for name in ("count", "tfidf", "log-entropy")
    )
    np.testing.assert_allclose(tfidf.T, TfidfTransformer().fit_transform(counts.T).toarray(), rtol=1e-5)
    shares = counts / counts.sum(axis=1, keepdims=True)
    entropy = -(shares * np.log(shares + (shares == 0))).sum(axis=1, keepdims=True)
    expected = np.log1p(counts) * (1 - entropy / np.log(counts.shape[1] + 1))
    np.testing.assert_allclose(log_entropy, expected / np.maximum(np.linalg.norm(expected, axis=0), 1e-9), rtol=1e-4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"term_weighting": "bm25"}, "'tfidf'"), ({"dim": 3}, "no option dim"), ({"min_count": 1}, "already read")],
)
def test_options_that_cannot_be_honoured_are_refused(planted, options, cause):
    with pytest.raises(wordvane.WordvaneError, match=cause):
        wordvane.word_documents(wordvane.Corpus(planted, progress=False), **options)


GAPS = [None, "", "a b a", "...", "", "b a", " ", "a", None]
GAP_COUNTS = [[0, 0, 2, 0, 0, 1, 0, 1, 0], [0, 0, 1, 0, 0, 1, 0, 0, 0]]


def counts_of(source, **options):
    return wordvane.word_documents(source, min_count=1, progress=False, **options).toarray().tolist()


@pytest.mark.parametrize(
    "holder",
    [
        list,
        iter,
        pd.Series,
        lambda texts: pd.DataFrame({"text": texts}),
        lambda texts: ((text and {"text": text}) or None for text in texts),
        lambda texts: [(text and text.strip(".").split()) or None for text in texts],
    ],
)
def test_a_text_without_words_keeps_its_column(holder):
    assert counts_of(holder(GAPS)) == GAP_COUNTS


def test_a_corpus_remembers_its_empty_records():
    corpus = wordvane.Corpus(GAPS, min_count=1, progress=False)
    assert corpus.empty_records.tolist() == [0, 1, 3, 4, 6, 8]
    for ready in (corpus, wordvane.join_phrases(corpus, phrase_threshold=0.99, progress=False)):
        assert wordvane.word_documents(ready, progress=False).toarray().tolist() == GAP_COUNTS
    late_chinese = ["", *["only english words here"] * 6000, "", *["我喜欢北京天安门他们在图书馆学习"] * 2000]
    corpus = wordvane.Corpus(late_chinese, progress=False)
    assert (corpus.tokenizer.segment, corpus.empty_records.tolist()) == (True, [0, 6001])


@pytest.mark.parametrize("cell", ["a b", ["a", "b"]])
def test_whole_batches_of_empty_cells_keep_their_columns(cell):
    frame = pd.DataFrame({"text": [None] * 20_000 + [cell] + [None] * 40_000 + [cell]})
    assert np.flatnonzero(counts_of(frame)[0]).tolist() == [20_000, 60_001]


@given(
    st.lists(st.sampled_from(["", "", " ", "*", "a", "b a"]), max_size=8),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["line", "paragraph", "file", "csv", "jsonl"]),
    st.sampled_from(["words", str.split]),
    st.integers(3, 30),
)
def test_a_file_has_a_column_for_each_record_that_embed_reads(tmp_path_factory, lines, end, kind, tokenizer, block):
    options = {"unit": kind}
    if kind in ("csv", "jsonl"):
        options = {"input_format": kind, "column": "text"}
        row = "7,{}".format if kind == "csv" else lambda text: json.dumps({"text": text})
        texts = [["id,text"] * (kind == "csv") + list(map(row, part)) for part in (lines, ["a b"])]
    else:
        texts = [lines, ["a b"]]
    paths = [tmp_path_factory.mktemp("records") / "a.txt" for _ in texts]
    for path, text in zip(paths, texts, strict=True):
        path.write_bytes(end.join(text).encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("wordvane.text.files.BLOCK_BYTES", block)
        corpus = wordvane.Corpus(paths, min_count=1, tokenizer=tokenizer, progress=False, **options)
    records = map(str.split, read_records(paths, Reading(**options)))
    matrix = wordvane.word_documents(corpus, progress=False)
    np.testing.assert_array_equal(matrix.toarray(), counted(records, corpus.words))
