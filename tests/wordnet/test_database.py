import os
import pickle
import random
import shutil
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import require, require_module

from wordvane import WordNet, WordvaneError
from wordvane.wordnet.database import Synset

MEASURES = ("path", "wu-palmer", "leacock-chodorow")

# Two verbs that are each other's hypernym, as in Princeton's own files, and two nouns.
TINY = {
    "data.noun": "  1 licence\n00000001 03 n 01 thing 0 001 ~ 00000002 n 0000 | any\n"
    "00000002 05 n 02 goose 0 Honker 0 001 @ 00000001 n 0000 | a bird\n",
    "index.noun": "goose n 1 1 @ 1 0 00000002\nhonker n 1 1 @ 1 0 00000002\nthing n 1 1 ~ 1 0 00000001\n",
    "noun.exc": "geese goose\n",
    "data.verb": "00000001 41 v 01 inhibit 0 001 @ 00000002 v 0000 01 + 08 00 | a\n"
    "00000002 41 v 01 restrain 0 001 @ 00000001 v 0000 01 + 08 00 | b\n",
    "index.verb": "inhibit v 1 1 @ 1 0 00000001\nrestrain v 1 1 @ 1 0 00000002\n",
    **dict.fromkeys(["verb.exc", "data.adj", "index.adj", "adj.exc", "data.adv", "index.adv", "adv.exc"], ""),
}


@pytest.fixture
def tiny(tmp_path):
    folder = tmp_path / "dict"
    folder.mkdir()
    for name, text in TINY.items():
        (folder / name).write_text(text, newline="\r\n")
    return folder


@pytest.mark.parametrize(
    ("a", "b", "scores"),
    [
        ("dog.n.01", "cat.n.01", (0.2, 0.857143, 2.028148)),
        ("car.n.01", "bicycle.n.01", (0.2, 0.727273, 2.028148)),
        ("hit.v.01", "slap.v.01", (0.142857, 0.25, 1.312186)),
        ("dog.n.01", "dog.n.01", (1, 0.928571, 3.637586)),
    ],
)
def test_published_values(wordnet, a, b, scores):
    assert [wordnet.word_similarity(a, b, measure) for measure in MEASURES] == pytest.approx(scores, abs=1e-6)


def test_words_are_scored_by_their_best_senses(wordnet):
    assert wordnet.word_similarity("car", "Automobiles") == 1
    score, bank, shore = wordnet.closest_senses("bank", "slope")
    assert (score, bank.name, shore.name) == (0.5, "bank.n.01", "slope.n.01")


@pytest.mark.parametrize(
    "pair", [("dog", "qwzx"), ("", "dog"), ("happy", "sad"), ("eat", "eaglet"), ("dog.n.00", "dog")]
)
def test_words_that_no_hierarchy_joins_have_no_score(wordnet, pair):
    assert wordnet.word_similarity(*pair) is None


def test_an_eagle_is_a_bird(wordnet):
    chain = [synset.words[0] for synset in wordnet.synsets("eagle")[0].chains[0]]
    assert (chain[:3], chain[-1]) == (["eagle", "bird_of_prey", "bird"], "entity")
    assert wordnet.is_a("eagles", "bird")
    assert wordnet.is_a("Einstein", "physicist")
    assert not wordnet.is_a("bird", "eagle")
    with pytest.raises(WordvaneError, match="no entry 'qwzx'"):
        wordnet.is_a("qwzx", "bird")


def test_spellings(wordnet):
    assert wordnet.synsets("geese")[0].name == "goose.n.01"
    assert wordnet.synsets("stolen", "verb")[0].name == "steal.v.01"
    assert wordnet.synsets(" New  York ") == wordnet.synsets("new_york") != []
    assert wordnet.synsets("o\u2019clock") == wordnet.synsets("o'clock") != []
    assert wordnet.synonyms("car")[:2] == ["auto", "automobile"]
    assert "galore" in wordnet.synonyms("abounding")


def test_wrong_arguments(wordnet):
    with pytest.raises(WordvaneError, match="wu-palmer"):
        wordnet.word_similarity("dog", "cat", "wup")
    with pytest.raises(WordvaneError, match="adjective"):
        wordnet.synsets("dog", "n")


def test_a_folder_its_parent_a_zip_and_the_environment_all_serve(tiny, monkeypatch):
    with zipfile.ZipFile(tiny.with_name("wordnet.zip"), "w") as archive:
        for name, text in TINY.items():
            archive.writestr(f"wordnet/{name}", text)
    monkeypatch.setenv("WNSEARCHDIR", str(tiny))
    for path in (tiny, tiny.parent, tiny.with_name("wordnet.zip"), None):
        assert WordNet(path).synonyms("geese") == ["goose", "Honker"]


@pytest.mark.parametrize("packed", [False, True])
def test_nltks_variable_is_honoured(tiny, monkeypatch, packed):
    (corpora := tiny.parent / "data/corpora").mkdir(parents=True)
    tiny.rename(tiny.with_name("wordnet") if packed else corpora / "wordnet")
    if packed:
        shutil.make_archive(corpora / "wordnet", "zip", tiny.parent, "wordnet")
    monkeypatch.setenv("NLTK_DATA", os.pathsep.join([str(tiny.parent / "absent"), str(corpora.parent)]))
    assert WordNet().synonyms("geese") == ["goose", "Honker"]


def test_a_loop_of_hypernyms_ends(tiny):
    assert WordNet(tiny).word_similarity("inhibit", "restrain") == 0.5


def test_threads_that_meet_a_synset_together_get_the_same_one(tiny, monkeypatch):
    def made_together(*parts):
        together.wait(10)
        return Synset(*parts)

    together, wordnet = threading.Barrier(2), WordNet(tiny)
    monkeypatch.setattr("wordvane.wordnet.database.Synset", made_together)
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(wordnet.synsets, ["goose", "honker"])
    assert first == second


def test_a_database_in_use_can_be_pickled(tiny):
    (wordnet := WordNet(tiny)).synsets("goose").clear()
    assert pickle.loads(pickle.dumps(wordnet)).synonyms("goose") == wordnet.synonyms("goose") == ["Honker"]


def test_a_missing_or_damaged_database_is_named(tiny):
    with pytest.raises(WordvaneError, match=r"no WordNet database.*wordnet-base"):
        WordNet(tiny / "elsewhere")
    (tiny / "data.noun").write_text(TINY["data.noun"][:-40])
    with pytest.raises(WordvaneError, match=r"data\.noun is damaged"):
        WordNet(tiny).synsets("goose")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_against_nltk(wordnet, tmp_path, monkeypatch):
    nltk = require_module("nltk")
    require((wordnet.folder / "index.sense").is_file(), "Debian's wordnet-sense-index")
    folder = shutil.copytree(wordnet.folder, tmp_path / "corpora" / "wordnet")
    (folder / "lexnames").write_text("".join(f"{number:02}\tfile{number}\t1\n" for number in range(45)))
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    theirs, rng = require_module("nltk.corpus.reader.wordnet").WordNetCorpusReader(str(folder), None), random.Random(0)
    for word in ["running", "better", "axes", "wolves", "quickly", "saw", "churches", "bigger"]:
        expected = {tuple(synset.lemma_names()) for synset in theirs.synsets(word)}
        assert {synset.words for synset in wordnet.synsets(word)} == expected
    everything = list(wordnet.all_synsets())
    assert len(everything) == 117_659
    for pos in ("noun", "verb"):
        for a in rng.sample([synset for synset in everything if synset.pos == pos], 500):
            above = rng.choice(list(a.ancestors))
            stranger = rng.choice(wordnet.synsets("break", pos))
            for b in (above, rng.choice(above.hyponyms or [a]), stranger):
                for first, second in ((a, b), (b, a)):
                    x, y = theirs.synset(first.name), theirs.synset(second.name)
                    ours = [wordnet.word_similarity(first.name, second.name, measure) for measure in MEASURES]
                    assert ours == pytest.approx([x.path_similarity(y), x.wup_similarity(y), x.lch_similarity(y)])
