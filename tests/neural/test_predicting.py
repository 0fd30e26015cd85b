import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest

import wordvane
from wordvane import WordvaneError
from wordvane.storage import read_tensors, write_tensors


def by_the_chain_rule(model, lines):
    """The log-probability of each token, from `distribution` alone."""
    for line in lines:
        for at, word in enumerate(line):
            found = model.distribution(line[:at])
            yield word in model, math.log(found.words[model.index(word)] if word in model else found.unknown)
        yield True, math.log(model.distribution(line).end)


def test_a_planted_grammar_is_learnt(model, unseen):
    assert 24 ** (1 / 6) * 0.99 < model.perplexity(unseen) < 24 ** (1 / 6) * 1.05
    for text, verb in [("The CAT there never", "purrs"), ("the dog there never", "barks")]:
        (word, probability), *_ = model.predict(text)
        assert (word, probability) == (verb, pytest.approx(1, abs=0.1))
    assert model.predict()[0][0] == "the"
    assert model.distribution("the cow here often moos").end > 0.9
    assert model.losses[-1] < model.losses[0]


@pytest.mark.parametrize("text", ["", "w1", "the zzz w4000 cat", "w1 w2 " * 30])
def test_probabilities_sum_to_one(model, wide, text):
    for each in (model, wide):
        found = each.distribution(text)
        assert found.words.shape == (len(each),)
        assert min(found.words.min(), found.unknown, found.end) > 0
        assert found.words.sum() + found.unknown + found.end == pytest.approx(1, abs=1e-5)
        assert dict(each.predict(text, topn=10**6)) == dict(zip(each.words, found.words, strict=True))


def test_perplexity_is_that_of_the_predictions(wide, long_tailed):
    lines = [*long_tailed[:5], ["zzz"], ["w1", "zzz", "yyy", "w2"], [], [wide.words[-1]] * 40]
    known, scores = map(np.array, zip(*by_the_chain_rule(wide, filter(None, lines)), strict=True))
    found = wide.surprise(lines)
    assert found.perplexity == pytest.approx(np.exp(-scores.mean()), rel=1e-4)
    assert found.known_perplexity == pytest.approx(np.exp(-scores[known].mean()), rel=1e-4)
    assert found[2:] == (len(scores) - 8, (~known).sum(), 8)


def test_lines_are_scored_on_their_own(wide, long_tailed):
    """Also across batches, and beside a line that is far longer than the others."""
    parts = [long_tailed[:300], [[word for line in long_tailed[300:] for word in line]]]
    apart = [wide.surprise(part) for part in parts]
    mean = np.average([math.log(part.perplexity) for part in apart], weights=[p.words + p.lines for p in apart])
    assert wide.perplexity(parts[1] + parts[0][::-1]) == pytest.approx(math.exp(mean), rel=1e-5)
    assert wide.predict("w5 w6\nw1 w2") == wide.predict(["w1", "w2"])


def test_every_kind_of_source_gives_the_same(model, unseen, tmp_path):
    (tmp_path / "a.txt").write_bytes("\r\n\r\n".join(unseen).upper().encode("utf-8-sig"))
    (tmp_path / "b.csv").write_text("id,text\n" + "".join(f"1,{line}.\n" for line in unseen), "utf-16")
    (tmp_path / "c.jsonl").write_text("".join(json.dumps({"items": line.split()}) + "\n" for line in unseen))
    sources = [tmp_path / "a.txt", str(tmp_path / "*.txt"), [tmp_path / "c.jsonl"], [None, "\n".join(unseen)]]
    expected = model.surprise(unseen)
    for source in [*sources, (line.split() for line in unseen)]:
        assert model.surprise(source) == expected
    assert model.surprise(tmp_path / "b.csv", column="text", encoding="utf-16") == expected


def test_phrases_integers_and_own_tokenizers(fit, grammar, tmp_path):
    joined = fit([f"{line} in new york" for line in grammar[:200]], phrases=True, phrase_passes=1)
    line = "the cat here often purrs in new york"
    assert joined.surprise([line])[2:] == (len(joined.phrases.join(line.split())), 0, 1) != (8, 0, 1)
    assert fit([[7, 8, 9]] * 2000).predict([7, 8])[0][0] == 9
    fit(["a b;c;d"] * 2000, tokenizer=lambda text: text.split(";")).save(tmp_path / "own")
    with pytest.raises(WordvaneError, match="own tokenizer"):
        wordvane.load(tmp_path / "own").predict("a b")
    assert wordvane.load(tmp_path / "own").predict("a b", tokenizer=lambda text: text.split(";"))[0][0] == "c"


def test_text_that_cannot_be_scored_is_refused(model, saved):
    for source, cause in [([], "no words"), (["?!"], "no words"), (["zzz"], "knows none"), ([str(saved)], "a file")]:
        with pytest.raises(WordvaneError, match=cause):
            model.perplexity(source)
    for options, cause in [({"min_count": 1}, "no option"), ({"column": "a"}, "files"), ({"device": "x"}, "cpu")]:
        with pytest.raises(WordvaneError, match=cause):
            model.perplexity(["the cat"], **options)
    with pytest.raises(WordvaneError, match="string or a list"):
        model.predict(3)
    with pytest.warns(UserWarning, match="67% of the words are unknown"):
        model.perplexity(["the zzz yyy"])


def test_copies_predict_the_same(model, saved, tmp_path):
    expected = model.predict("the cat")
    model.save(tmp_path / "small", state=False)
    for copy in (wordvane.load(saved), wordvane.load(tmp_path / "small"), pickle.loads(pickle.dumps(model))):
        assert copy.predict("the cat") == expected
    copy.matrix = copy.matrix[::-1]
    assert copy.predict("the cat") != expected


def test_damaged_parameters_are_refused(model, saved, tmp_path):
    tensors, metadata = read_tensors(saved, mmap=False)
    for name in map("parameters.{}".format, model.parameters):
        good = tensors[name]
        changes = [{name: good[1:]}, {name: np.full_like(good, np.nan if good.dtype.kind == "f" else 0)}]
        for damaged in [*(tensors | change for change in changes), {n: t for n, t in tensors.items() if n != name}]:
            write_tensors(tmp_path / "bad", damaged, metadata)
            with pytest.raises(WordvaneError, match="damaged"):
                wordvane.load(tmp_path / "bad", mmap=False).predict("the")


def test_vectors_answer_without_pytorch(saved):
    code = f"""
import sys
sys.modules["torch"] = None
import wordvane
model = wordvane.load({str(saved)!r})
assert len(model.most_similar("cat", topn=3)) == 3 and model.embed(["the cat"]).any()
assert not {{"numba", "scipy"}} & set(sys.modules)
model.predict("the")
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr.endswith('".[torch]"\n')


def test_the_commands(cli, model, saved, model_file, unseen, tmp_path):
    shown = cli("predict", saved, "the", "dog here", "zzz", "--topn", 2)
    assert "zzz" in shown.err
    assert [line.split()[0] for line in shown.out.splitlines()[:2]] == [
        word for word, _ in model.predict("the dog here zzz", topn=2)
    ]
    whole = json.loads(cli("predict", saved, "the", "--topn", 99, "--json").out)
    assert sum(word["probability"] for word in whole["words"]) + whole["unknown"] + whole["end"] == pytest.approx(1)
    (tmp_path / "text").write_text("\n".join(unseen))
    assert json.loads(cli("perplexity", saved, tmp_path / "text", "--json").out) == model.surprise(unseen)._asdict()
    assert f"{model.perplexity(unseen):.2f}" in cli("perplexity", saved, tmp_path / "text").out
    assert "no language model" in cli("predict", model_file, "a").err
    assert "Name the text" in cli("perplexity", saved).err


def test_a_missing_pytorch_is_found_before_the_corpus_is_read(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(wordvane.WordvaneError, match=r"pip install.*\[torch\]"):
        wordvane.train("no such file", "rnnlm")
