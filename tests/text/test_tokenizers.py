"""The default rules, text without spaces, and the user's own function."""

import subprocess
import sys
from pathlib import Path

import pytest

import wordvane
from wordvane import Corpus, WordvaneError
from wordvane.text.phrases import Phrases
from wordvane.text.tokenizer import Tokenizer

VERSION_2 = Path(__file__).parents[1] / "formats/version2.safetensors"
CHINESE = ["我喜欢北京天安门。他们在图书馆学习", "我们喜欢学习iPhone-15的中文"] * 5
ENGLISH = ["Mao Zedong (毛泽东) was born in Hunan (湖南) and ruled the 中华人民共和国 from 北京 for years"] * 5


@pytest.fixture
def no_icu(monkeypatch):
    monkeypatch.setitem(sys.modules, "icu4py.breakers", None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Don't stop, New_York: SKU-123!", "don't stop new_york sku-123"),
        ("'quoted' -dash- __init__ a--b 3.14", "quoted dash init a b 3 14"),
        ("don\u2019t cafe\u0301 co\u00adoperate e\u2011mail", "don't café cooperate e-mail"),
        ("हिन्दी भाषा ΟΔΟΣ", "हिन्दी भाषा οδο\u03c2"),
        ("a\u00a0b\ud800c", "a b c"),
        ("İki İSTANBUL I\u0307ki i\u0307ki ılık", "iki istanbul iki iki ılık"),
        ("COL·LEGI co\u0140legi a· ·b 2·3 马克·吐温", "col·legi col·legi a b 2 3 马克 吐温"),
        ('צה"ל "שלום" a"b', 'צה"ל שלום a b'),
        ("mark\u200fed x\u202f; 1\u202f000", "marked x 1 000"),
    ],
)
def test_the_default_rules(read_lines, text, words):
    assert Tokenizer("words").split(text) == read_lines([text])[0] == words.split()


WHOLE = [
    "col·legi",
    "צה״ל",
    'צה"ל',
    "ג׳ירפה",
    "סנדוויץ'",
    "ինչո՞ւ",
    "a\u2027b",
    "a\u203fb",
    "ma\u02e5",
    "ᠮᠣᠩ\u202fᠤᠨ",
    "ᠬᠠᠷ\u180eᠠ",
]


@pytest.mark.parametrize("word", WHOLE)
def test_words_stay_whole_as_unicode_has_them(read_lines, word):
    breakers = pytest.importorskip("icu4py.breakers")
    assert read_lines([f"({word}) x"]) == [[word, "x"]]
    assert list(breakers.WordBreaker(word, "")) == [word]


CHANGED = ["İki col·legi the cat", 'צה"ל the dog İki col·legi'] * 9


def test_a_kept_file_goes_on_splitting_text_as_it_was_trained(tmp_path):
    model = wordvane.load(VERSION_2)
    model.save(tmp_path / "again")
    for old in (model, wordvane.load(tmp_path / "again")):
        assert old.tokenizer.split("İki col·legi") == ["i\u0307ki", "col", "legi"]
        assert old.embed(["cat·dog"])[0] == pytest.approx(old.embed(["cat dog"])[0])


@pytest.mark.parametrize(("version", "words"), [(1, ["i\u0307ki", "col", "legi"]), (2, ["iki", "col·legi"])])
def test_queries_embedding_and_the_static_export_follow_the_models_version(tmp_path, version, words):
    wordvane.train(CHANGED, dim=4, tokenizer_version=version, progress=False).save(tmp_path / "model")
    model = wordvane.load(tmp_path / "model")
    assert (model["İki"] == model[words[0]]).all()
    for texts in (["İki col·legi"], ["İki col·legi"] * 30_000):
        assert model.embed(texts)[0] == pytest.approx(model[words].mean(axis=0), abs=1e-6)
    wordvane.export(model, tmp_path / "static", "static")
    assert wordvane.load(tmp_path / "static").tokenizer.version == version
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(str(tmp_path / "static/tokenizer.json"))
    for text in [*CHANGED[:2], *WHOLE, "I\u0307 co\u0140legi 2·3 马克·吐温 a\u200fb"]:
        pieces = theirs.pre_tokenizer.pre_tokenize_str(theirs.normalizer.normalize_str(text))
        assert [piece for piece, _ in pieces] == model.tokenizer.split(text)


@pytest.mark.parametrize("version", [1, 2])
def test_the_static_export_of_ready_made_tokens_finds_a_word_with_a_middle_dot(tmp_path, version):
    vectors = wordvane.Vectors(["col", "col·legi"], [[1, 0], [0, 1]], tokenizer=Tokenizer(version=version))
    wordvane.export(vectors, tmp_path / "static", "static")
    theirs = pytest.importorskip("tokenizers").Tokenizer.from_file(str(tmp_path / "static/tokenizer.json"))
    assert theirs.encode("col·legi col").ids == [1, 0]


def test_an_update_of_a_kept_file_splits_new_text_by_its_rules():
    options = {"update": VERSION_2, "epochs": 1, "progress": False}
    updated = wordvane.train(CHANGED, **options)
    assert {"i\u0307ki", "col", "legi"} <= set(updated.words)
    assert updated.tokenizer.version == 1
    assert wordvane.train(Corpus(["the cat sat"] * 9, progress=False), **options).tokenizer.version == 1
    with pytest.raises(WordvaneError, match="tokenizer_version=1"):
        wordvane.train(Corpus(CHANGED, progress=False), **options)


def test_old_ready_made_tokens_embed_by_the_old_rules():
    vectors = wordvane.Vectors(["col", "legi"], [[1, 0], [0, 1]], tokenizer=Tokenizer(version=1))
    assert vectors.embed(["col·legi"])[0] == pytest.approx(vectors.embed(["col legi"])[0])


def test_case_and_whitespace():
    assert Tokenizer("words", keep_case=True).split("Essen, essen") == ["Essen", "essen"]
    assert Tokenizer("whitespace").split("Don\u2019t,\tA\u00a0b\nc") == ["Don\u2019t,", "A\u00a0b", "c"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("我喜欢北京天安门。", "我 喜欢 北京 天安门"),
        ("私はコンピューターが好きです", "私 は コンピューター が 好き です"),
        ("สวัสดีครับผมชื่อสมชาย", "สวัสดี ครับ ผม ชื่อ สมชาย"),
        ("我们喜欢学习iPhone-15的中文", "我们 喜欢 学习 iphone-15 的 中文"),
    ],
)
def test_text_without_spaces_is_split(read_lines, write, text, words):
    assert read_lines([text]) == read_lines(write("a.csv", f"id,text\n1,{text}\n")) == [words.split()]


def test_a_saved_model_splits_as_training_did(tmp_path):
    wordvane.train(CHINESE, dim=4, progress=False).save(tmp_path / "model")
    model = wordvane.load(tmp_path / "model")
    assert model.tokenizer.split("喜欢北京") == ["喜欢", "北京"]
    assert model.embed(["喜欢北京"])[0] == pytest.approx(model[["喜欢", "北京"]].mean(axis=0), abs=1e-6)


LATE_CHINESE = ENGLISH * 400 + CHINESE * 400


def test_chinese_late_in_a_corpus_is_split_just_the_same():
    found, forced = Corpus(LATE_CHINESE, progress=False), Corpus(LATE_CHINESE, segment=True, progress=False)
    assert "天安门" in found.words
    assert (found.fingerprint, found.tokenizer) == (forced.fingerprint, forced.tokenizer)


@pytest.mark.usefixtures("no_icu")
@pytest.mark.parametrize("texts", [CHINESE, LATE_CHINESE])
def test_without_the_extra_such_text_gets_a_message(read_lines, texts):
    with pytest.raises(WordvaneError, match=r"Chinese.*\[cjk\]"):
        read_lines(texts)
    assert "我喜欢北京天安门" in read_lines(texts, segment=False)[-2]


@pytest.mark.parametrize("texts", [ENGLISH, ["我 喜欢 中华 天安门", "私 は コンピューター が 好き"]])
def test_names_and_text_that_has_spaces_need_no_extra(read_lines, texts, request):
    with_extra = read_lines(texts)
    request.getfixturevalue("no_icu")
    assert read_lines(texts) == with_extra == list(map(Tokenizer("words").split, texts))


def test_chinese_wikipedia(data):
    found = Corpus(data / "raw" / "zh_wikipedia_sample.txt", progress=False)
    assert found.words[0] == "的"
    assert found.counts.sum() > 0.7 * found.tokens


def test_your_own_tokenizer_gets_whole_lines(read, write):
    def by_comma(line):
        return (part.strip() for part in line.split(","))

    lines = [["New York", "Los Angeles"], ["Paris"]]
    assert read(["New York, Los Angeles\r\nParis", ""], tokenizer=by_comma) == [lines]
    assert read(write("a.txt", "New York, Los Angeles\r\n\r\nParis"), tokenizer=by_comma) == [lines[:1], lines[1:]]
    assert read(["ab"], tokenizer=lambda line: map(ord, line)) == [[[97, 98]]]


@pytest.mark.parametrize("function", [str.lower, len])
def test_a_tokenizer_must_return_tokens(read, function):
    with pytest.raises(WordvaneError, match="must return a list"):
        read(["a b"], tokenizer=function)


def test_options_and_rules_load_no_numba():
    modules = ", ".join(f"wordvane.text.{name}" for name in ("tokenizer", "options", "records"))
    subprocess.run([sys.executable, "-c", f"import sys, {modules}; assert 'numba' not in sys.modules"], check=True)


@pytest.mark.parametrize("text", ["new york", b"new york"])
def test_phrases_are_not_joined_in_the_letters_of_a_text(text):
    phrases = Phrases.of([{("new", "york"): 1.0}])
    assert phrases.join(iter(["new", "york"])) == ["new_york"]
    with pytest.raises(WordvaneError, match="list of tokens"):
        phrases.join(text)
