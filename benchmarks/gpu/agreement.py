"""Compare the kernels with their twins, on the launches that the trainers really make."""

from unittest.mock import patch

import numpy as np
import torch

import wordvane
from benchmarks.gpu.devices import all_programs, run_twin, training_on
from wordvane.backends.gpu import GpuBackend
from wordvane.run import RunOptions

CASES = {
    "skipgram": wordvane.SkipGram(dim=128, sample=0.02),
    "skipgram, 1 dimension": wordvane.SkipGram(dim=1, window=1, negative=1, sample=0),
    "skipgram, wide": wordvane.SkipGram(dim=67, window=9, negative=40, fixed_window=True, sample=0.005),
    "cbow": wordvane.CBOW(dim=100, sample=0),
    "cbow, wide": wordvane.CBOW(dim=13, window=11, negative=130, sample=0.02),
    "glove": wordvane.GloVe(dim=100, window=1),
    "glove, wide": wordvane.GloVe(dim=261, window=1, side="left", learning_rate=0.5),
}


def ragged_corpus(tokens):
    """Some very common words, some too rare for the vocabulary, and lines of 1 to 50 words."""
    rng = np.random.default_rng(0)
    words = np.array([f"w{number}" for number in rng.zipf(1.3, tokens)])
    lines = np.split(words, np.cumsum(rng.choice([1, 2, 9, 50], tokens // 16)))
    return wordvane.Corpus([line.tolist() for line in lines if len(line)], min_count=2, progress=False)


def _relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def _compare(gpu, kernel, programs, arguments, vectors, together):
    """Either all the work is one wave, whose changes go to a copy, or one program does it all in place."""
    host = {name: value.cpu().clone() if torch.is_tensor(value) else value for name, value in arguments.items()}
    before = host["weights"].numpy().copy()
    everything = arguments.get("tasks") or arguments["count"]
    expected_losses = run_twin(kernel, everything if together else 1, host | {"changed": host["weights"]})
    changed, losses = arguments["weights"].clone(), torch.zeros_like(arguments["losses"])
    own = {"changed": changed, "losses": losses} | ({} if together else {"weights": changed})
    gpu.launch(kernel, programs if together else 1, **arguments | own)
    found, expected = changed.cpu().numpy() - before, host["weights"].numpy() - before
    size = len(before) // 2
    parts = [np.s_[:size, :vectors], np.s_[size:, :vectors], np.s_[:]]
    errors = [_relative_error(found[part], expected[part]) for part in parts]
    return np.max([*errors, *np.abs(losses.double().sum(0).cpu().numpy() / expected_losses - 1)])


def disagreement(gpu, method, corpus, together):
    """The largest relative error in the changes or the losses of a step."""
    rng, method = np.random.default_rng(1), method.resolve(corpus)
    with RunOptions(progress=False).start() as run, training_on(gpu), all_programs():
        trainer = GpuBackend(run.device).trainer(method, corpus, run, np.arange(len(corpus.words)) % 5 == 1)
        for name, weights in trainer.weights.items():
            state = name.endswith("_state")
            weights[:] = rng.uniform(1, 9, weights.shape) if state else rng.normal(0, method.dim**-0.25, weights.shape)
        with patch.object(gpu, "launch") as launch:
            trainer.advance(0, range(1))
        with gpu.in_use():
            return _compare(gpu, *launch.call_args.args, launch.call_args.kwargs, method.dim, together)
