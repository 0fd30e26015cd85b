"""What is suggested for a word that is not in the vocabulary."""

import json
import pickle

import numpy as np
import pytest

import wordvane
from wordvane import UnknownWordError, Vectors
from wordvane.vectors import vocabulary

PLAIN = ["the", "new", "ten", "king", "york", "care", "friend", "network", "rework", "kin", "ign", "Teh", "café"]


@pytest.fixture(params=["in memory", "from a file"])
def make(request, tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary, "_BLOCK", 4)

    def made(words, **options):
        vectors = Vectors(words, np.eye(len(words)), **options)
        if request.param == "in memory":
            return vectors
        vectors.save(tmp_path / "model")
        return wordvane.load(tmp_path / "model")

    return made


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("kign", ["king", "kin", "ign"]),
        ("freind", ["friend"]),
        ("teh", ["Teh", "the", "ten"]),
        ("cafe", ["café", "care"]),
        ("new york", ["new", "york"]),
        ("new zork", []),
        ("net work", ["network"]),
        ("xylophone", []),
        ("", []),
    ],
)
def test_slips(make, typed, meant):
    assert make(PLAIN).nearest_spellings(typed) == meant


def test_fewer_edits_come_first_and_then_higher_counts(make):
    vectors = make(["mouse", "hoses", "horse", "house", "HOUSE"], counts=[99, 1, 2, 3, 1])
    assert vectors.nearest_spellings("hose") == ["house", "horse", "hoses"]
    assert vectors.nearest_spellings("houses") == ["house", "hoses", "mouse"]


@pytest.mark.parametrize(
    ("words", "typed", "meant"),
    [
        ([*PLAIN, "New_York", "new_york", "new_work"], "new  york", ["New_York", "new_york"]),
        ([*PLAIN, "New_York"], "new yrok", ["New_York"]),
        ([*PLAIN, "Apple_II"], "apple", []),
        (["horse_NOUN", "house_NOUN", "house_VERB", "house_party_NOUN"], "house", ["house_NOUN", "house_VERB"]),
        (["house_NOUN", "cat_NOUN"], "huose", ["house_NOUN"]),
        (["house_NOUN", "cat_NOUN"], "house_VERB", ["house_NOUN"]),
        (["New::York_PROPN", "cat_NOUN"], "new york", ["New::York_PROPN"]),
        (["house|NOUN", "cat|NOUN"], "house", ["house|NOUN"]),
        (["/c/de/haus", "/c/en/horse", "/c/en/house"], "House", ["/c/en/house"]),
        (["apollo", "ENTITY/Apollo 11"], "apollo 11", ["ENTITY/Apollo 11"]),
        (["a\nb", "", "İ\ud800", "\n", "king"], "kign", ["king"]),
    ],
)
def test_stored_forms(make, words, typed, meant):
    assert make(words).nearest_spellings(typed) == meant


def test_a_phrase_of_known_words_is_explained(make):
    with pytest.raises(UnknownWordError, match=r"vocabulary\. Its words are: 'new', 'york'\. .*--phrases") as caught:
        make(PLAIN)["New York"]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_nothing_is_searched_until_the_message_is_read(make, monkeypatch):
    monkeypatch.setattr(vocabulary, "nearest_rows", lambda *_: pytest.fail("searched"))
    vectors = make(PLAIN)
    assert vectors.most_similar("king")
    with pytest.raises(UnknownWordError):
        vectors["kign"]


def test_the_commands_say_when_a_vector_comes_from_ngrams(cli, planted, tmp_path):
    model = tmp_path / "model"
    wordvane.train(planted, dim=8, epochs=1, subwords=True, buckets=500, threads=1, progress=False).save(model)
    outcome = cli("similar", model, "g1w1", "g2w3x", "--json")
    assert list(json.loads(outcome.out)) == ["g1w1", "g2w3x"]
    assert outcome.err.count("is not in the vocabulary") == 1
    assert "character n-grams. Nearest spellings: 'g2w3'" in outcome.err
    assert "'g2w3x' is not in" in cli("analogy", model, "g1w1", "g1w2", "g2w3x").err
    assert "for 2 more of the words" in cli("similar", model, *(f"g1w{n}x" for n in range(7))).err
    assert not cli("similar", model, "g1w1").err
