import numpy as np
import pytest
from support import planted_lines, purity

import wordvane

both = pytest.mark.parametrize("method", ["plsa", "lda"])


def fit(source, method, **options):
    return wordvane.train(source, method, **{"dim": 4, "threads": 1, "progress": False, **options})


@pytest.fixture(scope="module")
def mixed():
    """Documents drawn as LDA supposes: the topics, each document's mixture, and its words."""
    rng = np.random.default_rng(0)
    topics, mixtures = rng.dirichlet(np.full(300, 0.05), 8), rng.dirichlet(np.full(8, 0.2), 1500)
    return topics, mixtures, [rng.choice(300, 60, p=mixture @ topics).tolist() for mixture in mixtures]


@both
@pytest.mark.parametrize("term_weighting", ["count", "log-entropy"])
def test_recovers_overlapping_topics_and_mixtures(mixed, method, term_weighting):
    topics, mixtures, texts = mixed
    model = fit(texts, method, dim=8, min_count=1, term_weighting=term_weighting)
    distances = abs(topics[:, None, model.words] - model.topic_words).sum(axis=2) / 2
    found = distances.argmin(axis=1)
    assert sorted(found) == list(range(8))
    assert distances.min(axis=1).max() < 0.15
    assert abs(model.embed(texts)[:, found] - mixtures).sum(axis=1).mean() / 2 < 0.15
    assert model.topic_words.sum(axis=1) == pytest.approx(1, abs=1e-4)
    assert model.shares.sum() == pytest.approx(1)


@both
@pytest.mark.parametrize("groups", [4, 30])
def test_recovers_planted_groups_from_every_seed(method, groups):
    corpus = wordvane.Corpus(planted_lines(groups, lines=100 * groups), progress=False)
    assert min(purity(fit(corpus, method, dim=groups, seed=seed)) for seed in range(5)) == 1


@pytest.mark.parametrize("term_weighting", ["count", "log-entropy", "tfidf"])
def test_the_likelihood_of_plsa_never_falls(mixed, term_weighting):
    losses = fit(mixed[2], "plsa", dim=13, epochs=60, term_weighting=term_weighting).losses
    assert len(losses) == 60
    assert (np.diff(losses) < 0).all()


def test_the_loss_of_plsa_is_the_negative_log_likelihood(mixed):
    corpus = wordvane.Corpus(mixed[2], min_count=1, progress=False)
    model = fit(corpus, "plsa", dim=8, epochs=100, term_weighting="count")
    counts = wordvane.word_documents(corpus, progress=False).toarray().T
    likelihood = (counts * np.log(model.embed(mixed[2]) @ model.topic_words)).sum() / counts.sum()
    assert model.losses[-1] == pytest.approx(-likelihood, rel=1e-3)


@both
def test_neither_threads_nor_spills_change_a_bit(method, monkeypatch):
    monkeypatch.setattr("wordvane.methods.topics.trainer._PRODUCTS_PER_TASK", 500)
    monkeypatch.setattr("wordvane.methods.topics.trainer._FLOATS_PER_BAND", 160)
    monkeypatch.setattr("wordvane.methods.topics.inference._FLOATS_PER_CHUNK", 16_000)
    corpus = wordvane.Corpus([["rare"], *planted_lines(3, lines=6000)], progress=False)
    monkeypatch.setattr("wordvane.methods.topics.trainer._MIN_ENTRIES", 1000)
    first = fit(corpus, method, dim=3, epochs=3)
    for options in ({"threads": 3}, {"memory": "350KB"}):
        other = fit(corpus, method, dim=3, epochs=3, **options)
        assert (other.matrix.tobytes(), other.losses) == (first.matrix.tobytes(), first.losses)


@both
def test_tables_beyond_the_memory_are_refused(planted, method):
    with pytest.raises(wordvane.WordvaneError, match=r"40 words by 4 topics needs .*--memory"):
        fit(wordvane.Corpus(planted, progress=False), method, memory=1000)


def test_priors_flatten_mixtures_and_topics(planted):
    plain = fit(planted, "lda")
    assert fit(planted, "lda", topic_prior=1).embed(planted[:50]).max() < plain.embed(planted[:50]).max() - 0.1
    assert fit(planted, "lda", word_prior=50).topic_words.min() > 2 * plain.topic_words.min()


@both
def test_function_words_do_not_head_the_topics(method):
    rng = np.random.default_rng(0)
    common = ["the", "of", "and", "a", "in"]
    lines = [line + rng.choice(common, 15).tolist() for line in planted_lines(size=30)]
    listed = [{word.partition("w")[0] for word, _ in words} for words in fit(lines, method).topics()]
    assert sorted(map(sorted, listed)) == [["g0"], ["g1"], ["g2"], ["g3"]]
