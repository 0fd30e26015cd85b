import json

import numpy as np
import pytest

import wordvane
from wordvane import Vectors, WordvaneError, retrofit
from wordvane.vectors.search import unit
from wordvane.wordnet.retrofitting import find_links, read_synonyms

WORDS = ["car", "auto", "automobile", "new_york", "gotham", "bird", "café", "bistro", "vehicle", "motor_vehicle"]
ENTRIES = [["car", "auto", "automobile"], ["café", "bistro"]]


@pytest.fixture
def vectors():
    return Vectors(WORDS, np.random.default_rng(0).normal(size=(len(WORDS), 9)), counts=range(10, 0, -1))


def as_published(matrix, neighbours, rounds=30):
    start = unit(matrix)
    moved = start.copy()
    for _ in range(rounds):
        for row, others in neighbours.items():
            moved[row] = (start[row] + moved[others].mean(axis=0)) / 2
    return moved


def test_it_solves_the_published_equations(vectors):
    before = vectors.matrix.copy()
    lexicon = {"car": ["auto", "automobile", "auto", "car", "unknown"], "auto": "bird", "unknown": ["bistro"]}
    one_way = retrofit(vectors, lexicon, mutual=False)
    np.testing.assert_allclose(one_way.matrix, as_published(before, {0: [1, 2], 1: [5]}), atol=1e-5)
    mutual = {0: [1, 2], 1: [0, 5], 2: [0], 5: [1]}
    np.testing.assert_allclose(retrofit(vectors, lexicon).matrix, as_published(before, mutual), atol=1e-5)
    np.testing.assert_array_equal(vectors.matrix, before)
    assert (one_way.words, one_way.counts.tolist()) == (WORDS, vectors.counts.tolist())


def test_unrelated_words_do_not_drift_together():
    vectors = Vectors(range(1000), np.random.default_rng(0).normal(1, 1, (1000, 50)))
    groups = np.arange(400).reshape(-1, 8).tolist()

    def cosines(found):
        return np.mean([[found.similarity(row, row + step) for step in (1, 8)] for row in range(0, 392, 8)], axis=0)

    fitted = retrofit(vectors, groups)
    (synonyms, strangers), (synonyms_before, strangers_before) = cosines(fitted), cosines(vectors)
    assert synonyms > synonyms_before + 0.25
    assert strangers == pytest.approx(strangers_before, abs=0.03)
    assert cosines(retrofit(vectors, groups, rescale=False))[1] > strangers_before + 0.1
    np.testing.assert_allclose(fitted.norms, 1, atol=1e-5)


def test_a_zero_row_takes_its_synonyms_direction():
    fitted = retrofit(Vectors(["a", "b", "c"], [[0, 0], [3, 0], [0, 1]]), [["a", "b"]], rescale=True)
    assert fitted.similarity("a", "b") == pytest.approx(1)


def test_wordnet_links_synonyms_and_hypernyms_on_request(vectors, wordnet):
    plain, wider = retrofit(vectors, wordnet), retrofit(vectors, wordnet, hypernyms=True)
    assert plain.similarity("car", "automobile") > vectors.similarity("car", "automobile") + 0.3
    np.testing.assert_allclose(plain["motor_vehicle"], unit(vectors["motor_vehicle"]), atol=1e-6)
    assert wider.similarity("car", "motor_vehicle") > plain.similarity("car", "motor_vehicle") + 0.2


@pytest.mark.parametrize(
    "text",
    [
        "car auto automobile\ncafé bistro",
        "\ufeffcar, auto, automobile\r\n\r\ncafé, bistro\r\n",
        '"word";"synonym 1";"synonym 2"\r"car";"auto";"automobile"\r;;\r"café";"bistro";""\r',
        "# my own list\ncar\tauto, automobile\ncafé\tbistro\n",
        "car: auto, automobile\ncafé => bistro\n",
    ],
)
def test_lists_as_people_write_them(tmp_path, text):
    (tmp_path / "list").write_bytes(text.encode())
    assert read_synonyms(tmp_path / "list", "utf-8") == ENTRIES


def test_commas_within_words_and_ambiguous_lines(tmp_path):
    path = tmp_path / "list"
    path.write_text("thousand 1,000\ncar auto\nsofa couch\n")
    assert read_synonyms(path, "utf-8")[0] == ["thousand", "1,000"]
    path.write_text("word,synonym,status\ncar,auto,checked\n")
    with pytest.raises(WordvaneError, match="column 'status'"):
        read_synonyms(path, "utf-8")
    path.write_text("car,auto\nnew york\nsofa,couch\n")
    with pytest.raises(WordvaneError, match=r"Line 2 .*'new york'"):
        read_synonyms(path, "utf-8")


@pytest.mark.parametrize(
    ("lexicon", "options", "message"),
    [
        ([["Wagen", "Karre"]], {}, "nothing would change"),
        (["car auto"], {}, "list of a word and its synonyms"),
        (ENTRIES, {"hypernyms": True}, "needs WordNet"),
        ("missing.txt", {}, "Cannot read missing.txt"),
    ],
)
def test_mistakes(vectors, lexicon, options, message):
    with pytest.raises(WordvaneError, match=message):
        retrofit(vectors, lexicon, **options)


def test_the_command(cli, vectors, tmp_path):
    model, synonyms, output = (tmp_path / name for name in ("in.safetensors", "list.csv", "out.safetensors"))
    vectors.save(model)
    synonyms.write_text("New York,Gotham\ncafé,bistro\n", "cp1252")
    arguments = ["wordnet", "--retrofit", model, "--synonyms", synonyms, "--encoding", "cp1252", "--json", "-o"]
    assert json.loads(cli(*arguments, output).out) == {"words": 10, "moved": 4, "links": 4}
    assert wordvane.load(output).most_similar("gotham")[0][0] == "new_york"
    assert "also an input" in cli(*arguments, model).err
    assert "also an input" in cli(*arguments, synonyms).err


def test_a_synonym_with_a_separate_accent_finds_its_word():
    assert find_links(Vectors(["café", "bar"], np.eye(2)), [["cafe\u0301", "bar"]]).tolist() == [[0, 1], [1, 0]]
