import itertools
import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import wordvane
from wordvane.text import collocations
from wordvane.text import corpus as text_corpus


def twin(lines, score, threshold, least):
    words, pairs = (
        Counter(itertools.chain(*lines)),
        Counter(pair for line in lines for pair in itertools.pairwise(line)),
    )
    total, scores = words.total(), {}
    for (a, b), count in pairs.items():
        lift = total / words[a] / words[b]
        value = (count - least) * lift if score == "mikolov" else math.log(count * lift) / math.log(total / count)
        if count >= least and value > threshold:
            scores[a, b] = value
    return scores


@given(
    st.lists(st.lists(st.sampled_from(["a", "b", "c", "d", "a_b"]), min_size=1, max_size=12), max_size=20),
    st.sampled_from([("mikolov", 1.0123), ("npmi", 0.1234)]),
    st.integers(1, 3),
)
def test_each_pass_matches_its_twin(lines, scoring, least):
    lines = [*lines, *[["x", "a"], ["a", "y", "x", "x"], ["y"]] * 3, *[["x"], ["y"], ["d"]] * 30]
    with pytest.MonkeyPatch.context() as patch:
        for module, name in (
            (collocations, "_IDS_A_BLOCK"),
            (collocations, "_PAIRS_A_PART"),
            (text_corpus, "_BYTES_A_BLOCK"),
        ):
            patch.setattr(module, name, 3)
        options = {"phrase_score": scoring[0], "phrase_threshold": scoring[1], "min_count": least}
        try:
            corpus = wordvane.join_phrases(lines, **options, phrase_passes=2, progress=False)
        except wordvane.WordvaneError as error:
            assert "two" in str(error)  # noqa: PT017 (whole lines became phrases)
            return
        text = b"".join(text_corpus.as_utf8(corpus)).decode()
    assert text == "".join(" ".join(corpus.phrases.join(line)) + "\n" for line in lines)
    for found in corpus.phrases.passes:
        assert found == pytest.approx(twin(lines, *scoring, least))
        lines = [type(corpus.phrases).of([found]).join(line) for line in lines]
    counted = Counter(text.split())
    assert corpus.counts.tolist() == [counted[word] for word in corpus.words]


@pytest.fixture(scope="module")
def cities():
    rng = np.random.default_rng(0)
    lines = [[f"w{n}" for n in rng.integers(60, size=20)] for _ in range(1500)]
    for line in lines[:150]:
        line[3:3] = ["new", "york"]
    for line in lines[150:200]:
        line[3:3] = ["rio", "de", "janeiro"]
    for number, line in enumerate(lines[200:300]):
        line[3:3] = ["left", f"rare{number}", "right"]
    return [" ".join(line) for line in lines]


@pytest.mark.parametrize("score", ["mikolov", "npmi"])
def test_a_model_remembers_its_phrases(cities, score, tmp_path):
    wordvane.train(cities, phrases=True, phrase_score=score, dim=8, epochs=1, progress=False).save(tmp_path / "model")
    model = wordvane.load(tmp_path / "model")
    assert {word for word in model.words if "_" in word} == {"new_york", "rio_de_janeiro"}
    np.testing.assert_array_equal(model["New York"], model["new_york"])
    np.testing.assert_allclose(model.embed(["Rio de Janeiro!"])[0], model["rio_de_janeiro"])
    updated = wordvane.train(["w1 new york w2"], update=model, progress=False)
    assert updated.counts[updated.index("new_york")] == 151


def test_the_command_lists_and_writes_phrases(cli, cities, tmp_path):
    (tmp_path / "in").write_text("\n".join(cities))
    listed = json.loads(cli("phrases", tmp_path / "in", "-o", tmp_path / "out", "--json").out)
    assert [(entry["phrase"], entry["count"]) for entry in listed] == [("new_york", 150), ("rio_de_janeiro", 50)]
    expected = "\n".join(cities).replace("new york", "new_york").replace("rio de janeiro", "rio_de_janeiro")
    assert (tmp_path / "out").read_text() == expected + "\n"
    assert "also an input" in cli("phrases", tmp_path / "in", "-o", tmp_path / "in").err
