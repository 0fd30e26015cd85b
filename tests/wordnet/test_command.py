import json

import pytest

pytestmark = pytest.mark.usefixtures("wordnet")


def test_one_word_shows_its_senses(cli):
    assert "> bird_of_prey > bird > vertebrate" in cli("wordnet", "eagle").out
    senses = json.loads(cli("wordnet", "eagle", "--pos", "verb", "--json").out)
    assert [sense["name"] for sense in senses] == ["eagle.v.01", "eagle.v.02"]


def test_two_words_show_their_similarity(cli):
    assert cli("wordnet", "dog", "cat").out.split()[:4] == ["path", "0.2000", "dog.n.01", "cat.n.01"]
    scores = json.loads(cli("wordnet", "car.n.01", "bicycle.n.01", "--json").out)
    assert scores["wu-palmer"] == {"score": pytest.approx(0.727273), "senses": ["car.n.01", "bicycle.n.01"]}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "Give one word"),
        (["dog", "--hypernyms"], "Give one word"),
        (["--retrofit", "model"], "-o OUTPUT"),
        (["dog", "qwzx"], "no entry 'qwzx'"),
        (["happy", "sad"], "two nouns or two verbs"),
        (["dog", "--database", "nowhere"], "no WordNet database"),
    ],
)
def test_mistakes(cli, arguments, message):
    outcome = cli("wordnet", *arguments)
    assert outcome.failed
    assert message in outcome.err
