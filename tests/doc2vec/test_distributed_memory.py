"""The kernels of distributed memory, beside a NumPy twin that works one position at a time."""

import numpy as np
import pytest
from support import planted_lines, require_module

import wordvane
from wordvane.kernels.distributed_memory import INFERENCE_NOISE
from wordvane.kernels.pieces import DOCUMENT_END
from wordvane.kernels.random import draw, random_bits
from wordvane.kernels.registers import ROWS
from wordvane.run import RunOptions

pytestmark = pytest.mark.parametrize("summed", [False, True])
OPTIONS = {"distributed_memory": True, "dim": 19, "window": 2, "fixed_window": True, "sample": 0, "negative": 3}


def gradients(vectors, outputs, word, noise, summed):
    """For one position: the change of each vector of its context, and those of the outputs, at the rate 1."""
    hidden = vectors.sum(axis=0) if summed else vectors.mean(axis=0)
    errors, chances = np.zeros(len(outputs)), 1 / (1 + np.exp(-outputs @ hidden))
    errors[word] = 1 - chances[word]
    np.subtract.at(errors, noise, chances[noise] * OPTIONS["negative"] / len(noise))
    return errors @ outputs / (len(vectors) if summed else 1), np.outer(errors, hidden)


def near(at, lines):
    return [
        other for other in range(max(at - 2, 0), min(at + 3, len(lines))) if other != at and lines[other] == lines[at]
    ]


def test_training_follows_its_twin(summed):
    """Several slices, with records of one word and of several lines, so that tiles and slices cut across them."""
    rng = np.random.default_rng(0)
    lines = [" ".join(f"w{word}" for word in rng.integers(40, size=size)) for size in rng.choice([1, 2, 5, 70], 90)]
    texts = ["\n".join(lines[at : at + 1 + at % 2]) for at in range(0, 90, 3)] + ["", *lines[:20]]
    corpus = wordvane.Corpus(texts, min_count=1, progress=False)
    method = wordvane.Doc2Vec(**OPTIONS, sum_context=summed, learning_rate=1e-3, epochs=1).resolve(corpus)
    with RunOptions(threads=1, progress=False).start() as run:
        trainer = method.trainer(corpus, run)
        for weights in trainer.weights.values():
            weights[:] = rng.normal(0, 0.3, weights.shape)
        before = {name: weights.astype(float) for name, weights in trainer.weights.items()}
        ids, seed, starts, rates = trainer.batch(0, range(trainer.steps))
        trainer.advance(0, range(trainer.steps))
    assert len(starts) > 1

    twin = {name: weights.copy() for name, weights in before.items()}
    places = np.flatnonzero(ids >= 0)
    words, line_of = ids[places], np.cumsum(ids < 0)[places]
    records = np.flatnonzero(list(map(len, texts)))[np.cumsum(ids == DOCUMENT_END)[places]]
    for start, rate in zip(starts, rates, strict=True):
        own, shared = np.flatnonzero((places >= start) & (places < start + trainer.slice_length)), trainer.plan.shared
        for count, at in enumerate(own):
            turn = count // ROWS
            drawn = shared + (shared + min(ROWS, len(own) - turn * ROWS)) % 2  # a tile has an even number of outputs
            with np.errstate(over="ignore"):
                bits = random_bits(seed + 1, start)
                noise = [draw(trainer.noise, random_bits(bits, turn * shared + k)) for k in range(drawn)]
            context = words[near(at, line_of)]
            vectors = np.vstack([twin["word"][context], twin["documents"][records[at]]])
            change, output_changes = gradients(vectors, twin["context"], words[at], noise, summed)
            np.add.at(twin["word"], context, rate * change)
            twin["documents"][records[at]] += rate * change
            twin["context"] += rate * output_changes
    for name, weights in trainer.weights.items():
        wanted = twin[name] - before[name]
        np.testing.assert_allclose(weights - before[name], wanted, atol=0.02 * abs(wanted).max())


@pytest.mark.parametrize("length", [1, 11, 600])
def test_inference_follows_its_twin(summed, length):
    model = wordvane.train(
        planted_lines(lines=100, length=20), "doc2vec", **OPTIONS, sum_context=summed, threads=1, progress=False
    )
    words = np.random.default_rng(1).integers(len(model), size=length)
    inputs, outputs = (model.parameters[name].astype(float) for name in ("inputs", "outputs"))
    cycle = model._inference.noise.reshape(-1, INFERENCE_NOISE) // model._inference.width
    vector, tiles = np.zeros(model.dim), [(epoch, start) for epoch in range(2) for start in range(0, length, ROWS)]
    for noise, (epoch, start) in zip(cycle, tiles, strict=False):
        vector += (0.005 * (1 - (epoch + start / length) / 2)) * sum(
            gradients(np.vstack([inputs[words[near(at, [0] * length)]], vector]), outputs, words[at], noise, summed)[0]
            for at in range(start, min(start + ROWS, length))
        )
    found = model.embed([[model.words[word] for word in words]], epochs=2, learning_rate=0.005)[0]
    np.testing.assert_allclose(found, vector, atol=0.002 * abs(vector).max())


def test_a_text_that_sub_sampling_empties_still_gets_a_vector(summed):
    options = OPTIONS | {"sample": 1e-5, "sum_context": summed}
    model = wordvane.train(planted_lines(lines=400, length=20), "doc2vec", **options, threads=1, progress=False)
    assert model.embed([[word] for word in model.words], epochs=1).any(axis=1).all()


def test_one_repeated_word_does_not_diverge(summed):
    texts = [["a"] * 3000, ["a", "b"] * 1500]
    model = wordvane.train(texts, "doc2vec", **OPTIONS, sum_context=summed, threads=1, progress=False)
    assert abs(np.vstack([model.matrix, model.documents.matrix, model.embed(texts)])).max() < 100


def test_a_model_of_gensims_infers_as_gensim_does_and_is_trained_further(summed, tmp_path):
    models, lines = require_module("gensim.models"), planted_lines(lines=200, length=40)
    tagged = [models.doc2vec.TaggedDocument(line, [at]) for at, line in enumerate(lines)]
    theirs = models.Doc2Vec(tagged, vector_size=12, window=2, sample=0, epochs=20, workers=1, cbow_mean=int(not summed))
    theirs.save(str(tmp_path / "d.model"))
    wordvane.load(tmp_path / "d.model").save(tmp_path / "ours.safetensors")
    ours = wordvane.load(tmp_path / "ours.safetensors")
    found = ours.embed(lines[:20], epochs=200)
    wanted = np.array([theirs.infer_vector(line, epochs=200) for line in lines[:20]])
    assert np.linalg.norm(found - wanted) < 0.25 * np.linalg.norm(wanted)
    assert len(wordvane.train(lines[:9], update=ours, threads=1, progress=False).documents) == 209
