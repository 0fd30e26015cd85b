import numpy as np

import wordvane
from wordvane import Vectors
from wordvane.explore.answers import Explorer

FILMS = {1: "Toy Story (1995)", 2: "Matrix, The (1999)", 3: "Story of Us, The (1999)", 12: "1984"}


def words(entries):
    return [entry["word"] for entry in entries]


def asked(explorer, word):
    return [panel.get("unknown") or words(panel["asked"]) for panel in explorer.view([word])["panels"]]


def twins(explorer, word):
    return [{p["word"]: p["twin"] for p in panel["found"] if p["twin"]} for panel in explorer.view([word])["panels"]]


def test_completion_puts_the_exact_word_first_and_then_the_commonest():
    known = ["the", "Straße", "New_York", "news", "renew", "new", "a\nnewt", *(f"n{number}" for number in range(20))]
    complete = Explorer({"a": Vectors(known, np.ones((27, 2))), "b": Vectors(["newer", "news"], np.eye(2))}).complete
    assert words(complete("NEW")) == ["new", "newer", "New_York", "news"]
    assert words(complete("new y")) == ["New_York"]
    assert words(complete("strass")) == ["Straße"]
    assert words(complete("n19")) == ["n19"]
    assert len(complete("n")) == 8
    assert complete(" ") == complete("zebra") == []


def test_half_composed_text_is_completed(named):
    complete = Explorer({"a": named("한국 café tokyo")}).complete
    for typed, word in (("ㅎ", "한국"), ("하", "한국"), ("cafe\u0301", "café"), ("ｔ", "tokyo")):
        assert words(complete(typed)) == [word]


def test_the_second_map_is_turned_to_match_the_first():
    matrix = np.random.default_rng(0).normal(size=(30, 5)) * [3, 2.9, 0.1, 0.1, 0.1]
    cased, lower = ([f"{letter}{row}" for row in range(30)] for letter in "Ww")
    models = {"a": Vectors(cased, matrix), "b": Vectors(lower, matrix * [0.9, 1.1, 1, 1, 1])}
    a, b = ([(point["x"], point["y"]) for point in panel["found"]] for panel in Explorer(models).view([])["panels"])
    assert np.abs(np.subtract(a, b)).max() < 0.25


def test_a_cased_and_a_lower_cased_model_share_words_once_each(named):
    explorer = Explorer({"cased": named("Frau Mann Essen essen Haus"), "lower": named("frau mann essen kind")})
    assert asked(explorer, "Frau") == asked(explorer, "frau") == [["Frau"], ["frau"]]
    assert twins(explorer, "Frau") == [{"Mann": "mann", "essen": "essen"}, {"mann": "Mann", "essen": "essen"}]


def test_a_rare_name_does_not_stand_in_for_a_slip(named):
    explorer = Explorer({"cased": named("the Teh New_York")})
    assert asked(explorer, "teh") == ["teh"]
    assert set(words(explorer.spellings("teh")[0])) == {"the", "Teh"}
    assert asked(explorer, "The") + asked(explorer, "new york") == [["the"], ["New_York"]]


def test_ids_keep_their_case_but_not_their_type():
    a, b = (
        wordvane.train([ids] * 9, items=True, dim=4, progress=False) for ids in (["7", "8", "aB"], ["7", "8", "Ab"])
    )
    assert asked(Explorer({"a": a, "b": b}), "aB") == [["aB"], "aB"]
    for other in (b, Vectors([7, 8], np.eye(2))):
        assert twins(Explorer({"a": a, "b": other}), "7") == [{"8": "8"}] * 2


def test_titles_are_shown_and_searched():
    explorer = Explorer({"films": Vectors([1, 2, 3, 12, 19], np.eye(5))}, FILMS)
    found = explorer.view(["1"])["panels"][0]["found"]
    assert {point["word"]: point["title"] for point in found} == {str(key): FILMS.get(key) for key in (2, 3, 12, 19)}
    assert words(explorer.complete("story")) == ["3", "1"]
    assert words(explorer.complete("19")) == ["19", "12", "1", "2", "3"]
    assert explorer.complete("the matrix") == explorer.spellings("the matrix")[0] == [{"word": "2", "title": FILMS[2]}]
    assert asked(explorer, "toy story (1995)") == [["1"]]


def test_the_settings_say_how_text_was_read(tmp_path):
    lines = (
        " ".join(["New York", *(f"w{word}" for word in row)])
        for row in np.random.default_rng(0).integers(900, size=(90, 200))
    )
    (text := tmp_path / "text.txt").write_text("\n".join(lines))
    model = wordvane.train(text, keep_case=True, phrases=True, dim=4, threads=1, progress=False)
    trained, foreign = (shown["facts"] for shown in Explorer({"a": model, "b": Vectors(["a"], [[1]])}).models)
    assert (trained["keep_case"], trained["phrases"]) == (True, len(model.phrases.scores))
    assert trained["phrases"] > 0
    assert not {"keep_case", "phrases"} & foreign.keys()
