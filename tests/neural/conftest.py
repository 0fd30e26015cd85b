import numpy as np
import pytest
from support import require_module

import wordvane

SOUNDS = {"cat": "purrs", "dog": "barks", "bird": "sings", "cow": "moos"}


def _sentences(count, seed):
    """The verb depends on the third word before it. A line holds 4 * 3 * 2 choices in 6 tokens."""
    rng = np.random.default_rng(seed)
    slots = list(SOUNDS), ["here", "there", "nearby"], ["often", "never"]
    choices = zip(*(rng.choice(words, count) for words in slots), strict=True)
    return [f"the {animal} {place} {time} {SOUNDS[animal]}" for animal, place, time in choices]


@pytest.fixture(scope="session")
def torch():
    return require_module("torch")


@pytest.fixture(scope="session")
def grammar():
    return _sentences(1500, 0)


@pytest.fixture(scope="session")
def unseen():
    return _sentences(200, 1)


@pytest.fixture(scope="session")
def long_tailed():
    """5,000 words, which fill the head and four tails."""
    rng = np.random.default_rng(0)
    ids = rng.permutation(np.concatenate([np.arange(5100), rng.zipf(1.3, 3000) % 5000]))
    return [[f"w{word}" for word in line] for line in np.array_split(ids, 700)]


@pytest.fixture(scope="session", params=["nnlm", "hlbl", "rnnlm"])
def method(request):
    require_module("torch")
    return request.param


@pytest.fixture(scope="session")
def fit(method):
    small = {"dim": 16, "threads": 1, "progress": False, "epochs": 2, "batch_size": 256}
    small |= {"nnlm": {"hidden": 16}, "hlbl": {}, "rnnlm": {"dim": 64, "unroll": 8, "batch_size": 128}}[method]
    return lambda source, **options: wordvane.train(source, method, **small | options)


@pytest.fixture(scope="session")
def model(fit, grammar):
    return fit(grammar, epochs=8)


@pytest.fixture(scope="session")
def wide(fit, long_tailed):
    return fit(long_tailed, dim=40, min_count=1, max_words=5000, epochs=1)


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("neural") / "model.safetensors"
    model.save(path)
    return path
