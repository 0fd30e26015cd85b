"""Merged words come apart again, and others stay whole."""

import json
import lzma
import os
import subprocess
import sys

import numpy as np
import pytest
from support import planted_lines

import wordvane
from wordvane import WordvaneError
from wordvane.storage import read_tensors, write_tensors
from wordvane.vectors import mapped


def topics(model, word):
    """The topic of each sense, which all its neighbours must share."""
    found = [{near.partition("w")[0] for near, _ in sense.neighbours} for sense in model.senses(word, topn=5)]
    assert all(len(names) == 1 for names in found), found
    return [names.pop() for names in found]


def test_merged_words_are_split_and_no_others(model):
    assert sorted(topics(model, "bank")) == ["g0", "g1"]
    assert sorted(topics(model, "Mercury")) == ["g2", "g3", "g4"]
    assert [word for word in model if len(model.sense_vectors(word)) > 1] == ["mercury", "bank"]
    assert (model.describe()["ambiguous_words"], model.describe()["their_senses"]) == (2, 5)


@pytest.mark.parametrize(("groups", "size", "dim"), [(4, 10, 4), (4, 10, 100), (6, 6, 7), (30, 8, 50)])
def test_whatever_the_number_of_topics_and_dimensions(fit, groups, size, dim):
    lines = planted_lines(groups, size, lines=100 * groups + 600, seed=1)
    model = fit([["both" if word in ("g0w0", "g1w0") else word for word in line] for line in lines], dim=dim, threads=2)
    assert sorted(topics(model, "both")) == ["g0", "g1"]
    assert model.describe()["ambiguous_words"] == 1


@pytest.mark.slow
def test_two_real_words_merged_into_one(fit, data):
    with lzma.open(data / "wiki.txt.xz", "rt") as file:
        lines = [line.split() for line, _ in zip(file, range(30_000), strict=False)]
    pair = ("aircraft", "acid")
    model = fit([["aircid" if word in pair else word for word in line] for line in lines], dim=50, epochs=5)
    labels = np.zeros((2, len(model.senses("aircid"))))
    for line in lines:
        text = ["aircid" if word in pair else word for word in line]
        for occurrence, word in enumerate(word for word in line if word in pair):
            labels[pair.index(word), model.sense("aircid", text, occurrence=occurrence)] += 1
    assert labels.shape[1] in (2, 3)
    assert labels.max(axis=0).sum() / labels.sum() > 0.95
    assert [len(model.senses(word)) for word in ("the", "however", "also")] == [1, 1, 1]


def test_occurrences_without_context_hide_no_sense(fit):
    lines = [["both" if word in ("g0w0", "g1w0") else word for word in line] for line in planted_lines(lines=600)]
    model = fit(lines + [["both"], ["alone"]] * 400)
    assert (sorted(topics(model, "both")), len(model.senses("alone"))) == (["g0", "g1"], 1)


@pytest.mark.parametrize(("dim", "seed"), [*((32, seed) for seed in range(1, 7)), (100, 1)])
def test_stop_words_stay_whole_in_a_small_corpus(fit, data, dim, seed):
    with lzma.open(data / "wiki.txt.xz", "rt") as file:
        model = fit(file.readlines(700_000), dim=dim, epochs=8, seed=seed)
    assert model.describe()["ambiguous_words"]
    assert not [word for word in model.words[:30] if len(model.sense_vectors(word)) > 1]


def test_a_word_is_the_mean_of_its_senses(model):
    for word in ("mercury", "the"):
        senses = model.senses(word)
        counts = [sense.count for sense in senses]
        assert (sum(counts), counts) == (model.counts[model.index(word)], sorted(counts, reverse=True))
        np.testing.assert_allclose(sum(sense.share * sense.vector for sense in senses), model[word], atol=1e-6)


def test_the_sentence_chooses_the_sense(model):
    for number, topic in enumerate(topics(model, "mercury")):
        sentence = f"The {topic}w1, an unheard-of Mercury {topic}w2!"
        chances = model.sense_probabilities("mercury", sentence)
        assert (chances.sum(), model.sense("mercury", sentence)) == (pytest.approx(1), number)
        assert chances[number] > 0.9
        np.testing.assert_array_equal(model.sense_vector("mercury", sentence), model.sense_vectors("mercury")[number])
    assert model.sense_probabilities("the", "the g1w1").tolist() == [1]
    shares = [sense.share for sense in model.senses("bank")]
    assert model.sense_probabilities("bank", "unheard-of bank bank").tolist() == shares


def test_the_window_and_the_document_both_count(model):
    order = topics(model, "bank")
    twice = ["g0w1"] * 5 + ["bank"] + ["g0w2"] * 5 + ["g1w1"] * 5 + ["bank"] + ["g1w2"] * 5
    assert [order[model.sense("bank", twice, occurrence=place)] for place in (0, 1)] == ["g0", "g1"]
    for topic in order:
        assert order[model.sense("bank", [f"{topic}w1", *["unknown"] * 20, "bank"])] == topic


def test_max_senses_bounds_them(fit):
    assert len(fit(max_senses=2).senses("mercury")) == 2


def test_mistaken_queries(model):
    with pytest.raises(wordvane.UnknownWordError, match="bank"):
        model.senses("banc")
    with pytest.raises(WordvaneError, match="must have the word 'bank'"):
        model.sense("bank", "the banks")
    with pytest.raises(WordvaneError, match="must be below 1"):
        model.sense("bank", "the bank", occurrence=1)


def test_items_have_senses_too(fit, cli, tmp_path):
    rows = np.array([[int(word[1] + word[3]) for word in line] for line in planted_lines(groups=8)])
    fit(np.where(rows == 10, 0, rows)).save(tmp_path / "items")
    found = json.loads(cli("senses", tmp_path / "items", 0, "--sentence", "11 0 12", "--json").out)
    assert len(found) == 2
    assert max(found, key=lambda sense: sense["probability"])["neighbours"][0]["word"] // 10 == 1


def test_the_command(cli, senses_file, model_file, model):
    assert len(cli("senses", senses_file, "mercury").out.splitlines()) == 4
    lines = cli("senses", senses_file, "bank", "--sentence", "g1w1 bank g1w2", "--topn", 2).out.splitlines()
    assert ["*" in line for line in lines[1:]] == [topic == "g1" for topic in topics(model, "bank")]
    assert "--method senses" in cli("senses", model_file, "g1w1").err
    assert "--sentence" in cli("senses", senses_file, "bank", "--occurrence", 1).err


def test_queries_need_no_state_and_load_nothing_heavy(model, tmp_path):
    model.save(tmp_path / "model", state=False)
    code = "import sys; from wordvane.cli.app import main; main(sys.argv[1:]); print(*sys.modules)"
    command = [sys.executable, "-c", code, "senses", tmp_path / "model", "bank", "--sentence", "g1w1 bank " * 9000]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "*" in loaded
    assert not {"numba", "scipy", "torch"} & set(loaded)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("parameters.owners", lambda owners: owners + 10**6),
        ("parameters.owners", np.flip),
        ("parameters.owners", lambda owners: owners[1:]),
        ("parameters.counts", np.zeros_like),
        ("state.sense_contexts", None),
    ],
)
def test_damaged_senses_are_refused(senses_file, tmp_path, name, damage):
    tensors, metadata = read_tensors(senses_file, mmap=False)
    sound = tensors.pop(name)
    write_tensors(tmp_path / "model", tensors | ({name: damage(sound).copy()} if damage else {}), metadata)
    with pytest.raises(WordvaneError, match="damaged"):
        wordvane.load(tmp_path / "model")


@pytest.mark.skipif(os.name != "posix", reason="Windows cannot change a mapped file")
def test_a_file_that_is_written_over_gives_no_senses(model, tmp_path, monkeypatch):
    monkeypatch.setattr(mapped, "_SECONDS_BETWEEN_CHECKS", 0)
    model.save(path := tmp_path / "model")
    loaded = wordvane.load(path)
    path.write_bytes(path.read_bytes() + b"other")
    for ask in (lambda: loaded.sense_vectors("bank"), lambda: loaded.sense_probabilities_between([], "bank", [])):
        with pytest.raises(WordvaneError, match="written over"):
            ask()
