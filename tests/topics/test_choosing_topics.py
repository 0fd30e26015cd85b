"""Stop words, limits on document frequency, coherence, perplexity, and comparing numbers of topics."""

import json
import warnings

import numpy as np
import pytest
from support import planted_lines

import wordvane
from wordvane import WordvaneError

every_method = pytest.mark.parametrize("method", ["lsa", "plsa", "lda"])


def fit(source, method="lda", **options):
    return wordvane.train(source, method, **{"dim": 4, "threads": 1, "progress": False, **options})


def written(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines))
    return path


@pytest.fixture(scope="module")
def clean():
    return planted_lines(lines=400)


@pytest.fixture(scope="module")
def noisy(clean):
    """Most tokens are "the" and "of", which are in every document and in every second one. "typo" is in one."""
    lines = [["the"] * 20 + line + ["of"] * (number % 2) for number, line in enumerate(clean)]
    return [lines[0] + ["typo"] * 9, *lines[1:]]


@pytest.fixture(scope="module")
def drawn():
    """Documents of many lengths, drawn from 5 topics, and each document's true distribution of words."""
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(5, 0.2), 700) @ rng.dirichlet(np.full(200, 0.05), 5)
    return [[f"w{word}" for word in rng.choice(200, rng.integers(1, 90), p=row)] for row in truth], truth


@pytest.fixture(scope="module")
def model(drawn):
    return fit(drawn[0][:600], dim=5)


@every_method
def test_dropping_words_equals_deleting_them_from_the_text(clean, noisy, method):
    more = {"epochs": 5} if method == "plsa" else {}  # its default follows the length of the whole text
    expected = fit(clean, method, **more)
    for options in ({"stop_words": ["the", "of", "typo", "absent"]}, {"max_df": 0.49, "min_df": 2}):
        found = fit(noisy, method, **options, **more)
        assert found.words == expected.words
        np.testing.assert_array_equal(found.matrix, expected.matrix)


@pytest.mark.parametrize(("min_df", "max_df"), [(1, 0.5), (2, 1.0), (60, 0.499)])
def test_the_limits_are_those_of_scikit_learn(noisy, min_df, max_df):
    text = pytest.importorskip("sklearn.feature_extraction.text")
    expected = text.CountVectorizer(analyzer=list, min_df=min_df, max_df=max_df).fit(noisy).vocabulary_
    assert set(fit(noisy, "lsa", min_df=min_df, max_df=max_df).words) == set(expected)


def test_dropped_words_are_saved_and_are_not_unknown(cli, noisy, tmp_path):
    (tmp_path / "stop.txt").write_text("OF\n")
    flags = ["--method", "lda", "--dim", 4, "--stop-words", tmp_path / "stop.txt", "--max-df", 0.9, "--min-df", 2]
    assert not cli("train", written(tmp_path / "text", noisy), "-o", tmp_path / "m.safetensors", *flags).failed
    loaded = wordvane.load(tmp_path / "m.safetensors")
    assert loaded.method.stop_words == ("the", "of")
    with warnings.catch_warnings(action="error"):
        assert loaded.embed(noisy).any(axis=1).all()
        assert loaded.surprise(noisy).unknown == 9
    with pytest.warns(UserWarning, match="Fewer than half"):
        loaded.embed(["other words " * 100])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"min_df": 10_000}, "leave 0 of the 43 words"),
        ({"max_df": 0.01}, "leave 1 of the 43 words"),
        ({"max_df": 50}, "at most 1"),
        ({"min_df": 0.5}, "whole number"),
        ({"stop_words": ["absent"]}, "No word of stop_words"),
        ({"stop_words": [["the"]]}, "list of words"),
    ],
)
def test_bad_filters_are_refused(noisy, options, cause):
    with pytest.raises(WordvaneError, match=cause):
        fit(noisy, **options)


def test_filters_that_leave_no_two_words_together_are_refused():
    with pytest.raises(WordvaneError, match=r"No line has two of the words that stop_words"):
        fit(["the cat", "the dog"] * 5, dim=2, stop_words=["the"])


@pytest.mark.parametrize(
    ("method", "topn", "window"), [("lda", 10, 10), ("lsa", 20, 10), ("lda", 5, 3), ("plsa", 8, 50)]
)
def test_coherence_agrees_with_gensim(drawn, method, topn, window):
    gensim = pytest.importorskip("gensim")
    texts = [*drawn[0][:150], ["none", "of", "the", "listed", "words"]]
    trained = fit(texts, method, dim=5)
    expected = gensim.models.CoherenceModel(
        topics=[[word for word, _ in topic] for topic in trained.topics(topn=topn)],
        texts=texts,
        dictionary=gensim.corpora.Dictionary(texts),
        coherence="c_npmi",
        topn=topn,
        window_size=window,
        processes=1,
    )
    found = trained.coherence(texts, topn=topn, window=window)
    assert found.topics == pytest.approx(expected.get_coherence_per_topic(), abs=1e-9)
    assert found.mean == pytest.approx(expected.get_coherence(), abs=1e-9)


def test_every_kind_of_source_gives_the_same_scores(model, drawn, tmp_path):
    texts = drawn[0]
    path = written(tmp_path / "text", [[], *texts, []])
    (tmp_path / "table.csv").write_text("id,body\n" + "".join(f"7,{' '.join(text)}\n" for text in texts))
    lines = ["\n".join(" ".join(half) for half in (text[:3], text[3:])) for text in texts]
    for score in (model.coherence, model.surprise):
        expected = score(texts)
        for source in (path, str(path), iter(texts), lines, wordvane.Corpus(lines, progress=False)):
            assert score(source) == expected
        assert score(tmp_path / "table.csv", column="body") == expected


def test_scores_add_up_over_a_large_text(model, drawn):
    many = drawn[0] * 40  # more than a million tokens
    assert model.coherence(wordvane.Corpus(many, progress=False)).topics == pytest.approx(
        model.coherence(drawn[0]).topics
    )
    assert model.perplexity(many) == pytest.approx(model.perplexity(drawn[0]))


def test_coherence_names_the_words_that_the_text_lacks(model):
    listed = [word for word, _ in model.topics()[0]]
    with pytest.warns(UserWarning, match="never occur"):
        found = model.coherence([listed, ["other"]])
    assert found.topics[0] == pytest.approx(1)
    assert set(found.absent) == {word for topic in model.topics() for word, _ in topic} - set(listed)


@pytest.mark.parametrize("score", ["coherence", "perplexity"])
@pytest.mark.parametrize(("texts", "cause"), [([], "no words"), ([""], "no words"), (["x y"], "None of|No document")])
def test_text_that_cannot_be_scored_is_refused(model, score, texts, cause):
    with pytest.raises(WordvaneError, match=cause):
        getattr(model, score)(texts)


def test_perplexity_follows_its_definition(model, drawn):
    logs, texts = [], drawn[0][600:]
    for text in texts:
        chances = model.topic_words.T[[model.index(word) for word in text if word in model]].astype(float)
        mixture = np.full(5, 0.2)
        for _ in range(200):
            mixture = model.method.topic_prior + mixture * (1 / (chances[::2] @ mixture) @ chances[::2])
            mixture /= mixture.sum()
        logs.extend(np.log(chances[1::2] @ mixture))
    found = model.surprise(texts)
    assert found.perplexity == pytest.approx(np.exp(-np.mean(logs)), rel=1e-3)
    assert found[1:] == (sum(map(len, texts)), sum(w not in model for text in texts for w in text), len(logs), 100)


@pytest.mark.parametrize("method", ["lda", "plsa"])
def test_perplexity_is_near_that_of_the_true_topics(drawn, method):
    texts, truth = drawn
    trained = fit(texts[:600], method, dim=5)
    pairs = zip(texts[600:], truth[600:], strict=True)
    best = np.exp(-np.mean([np.log(row[int(word[1:])]) for text, row in pairs for word in text if word in trained]))
    assert best < trained.perplexity(texts[600:]) < 1.15 * best


def test_the_commands_score_topics(cli, model, drawn, tmp_path):
    model.save(saved := tmp_path / "model")
    text = written(tmp_path / "text", drawn[0])
    assert json.loads(cli("perplexity", saved, text, "--json").out) == model.surprise(text)._asdict()
    assert f"{model.perplexity(text):.2f}" in cli("perplexity", saved, text).out
    listed = json.loads(cli("topics", saved, "--corpus", text, "--json").out)
    assert [topic["coherence"] for topic in listed] == model.coherence(text).topics
    assert f"coherence: {model.coherence(text).mean:.3f}" in cli("topics", saved, "--corpus", text).out
    assert "only with --corpus" in cli("topics", saved, "--column", "text").err
    assert "language models" in cli("perplexity", saved, text, "--device", "cuda").err
    fit(drawn[0], "lsa").save(saved)
    assert "lda or plsa" in cli("perplexity", saved, text).err


def test_compare_finds_the_number_of_topics(drawn):
    found = wordvane.compare(["lda"], corpus=iter(drawn[0]), dim=[2, 5, 60], threads=1, progress=False)
    assert [entry.name for entry in found.entries] == ["lda dim=2", "lda dim=5", "lda dim=60"]
    assert min(found.entries, key=lambda entry: entry.scores["perplexity"].value).name == "lda dim=5"
    whole = fit(drawn[0], dim=5)
    np.testing.assert_array_equal(found["lda dim=5"].vectors.matrix, whole.matrix)
    assert found["lda dim=5"].scores["coherence"].value == whole.coherence(drawn[0]).mean


def test_compare_scores_saved_models_on_held_out_text(model, drawn):
    other = fit(drawn[0][:600], "plsa", dim=3)
    found = wordvane.compare({"a": model, "b": other}, held_out=iter(drawn[0]), progress=False)
    assert found["b"].scores["perplexity"].value == other.perplexity(drawn[0])
    assert found["a"].scores["coherence"].value == model.coherence(drawn[0]).mean


def test_compare_shows_no_perplexity_for_different_vocabularies(noisy):
    events, methods = [], [wordvane.LDA(dim=4), wordvane.LDA(dim=4, max_df=0.9)]
    found = wordvane.compare(methods, corpus=noisy, progress=events.append)
    assert [list(entry.scores) for entry in found.entries] == [["coherence"]] * 2
    assert "different vocabularies" in str(events)


def test_compare_matches_stop_words_as_training_does(noisy):
    texts = [" ".join(line) for line in noisy]
    upper, lower = (
        wordvane.compare(["lda"], corpus=texts, dim=[2, 4], stop_words=[word, "of"], progress=False)
        for word in ("THE", "the")
    )
    assert upper["lda dim=4"].scores["perplexity"] == lower["lda dim=4"].scores["perplexity"]


def test_the_command_compares_numbers_of_topics(cli, drawn, tmp_path):
    text = written(tmp_path / "text", drawn[0])
    outcome = cli("compare", "lsa", "lda", "--corpus", text, "--dim", 2, "--dim", 5, "--held-out", text)
    rows = {line.split()[0]: line.split()[1:] for line in outcome.out.splitlines()[:4]}
    assert rows["perplexity"][:3] == ["-", "-", f"{fit(text, dim=2).perplexity(text):.3g}"]
    assert len(rows["coherence"]) == 5
    assert "intervals" not in outcome.out


@pytest.mark.parametrize(
    ("methods", "options", "cause"),
    [
        (["lda"], {"dim": []}, "empty list"),
        (["lda"], {"dim": [4, 4]}, "two or more"),
        (["lda"], {"dim": [4, 0]}, "at least 1"),
        (["lda"], {"dim": [2, 4], "held_out": [""]}, "no words"),
        (["svd", "ppmi"], {"held_out": ["a b"]}, "for topic models"),
    ],
)
def test_compare_refuses_before_training(clean, methods, options, cause):
    events = []
    with pytest.raises(WordvaneError, match=cause):
        wordvane.compare(methods, corpus=clean, progress=events.append, **options)
    assert not events
