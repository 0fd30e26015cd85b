import numpy as np
import pytest
from support import planted_lines

import wordvane

MERGED = {"g0w0": "bank", "g1w0": "bank", "g2w0": "mercury", "g3w0": "mercury", "g4w0": "mercury"}


@pytest.fixture(scope="session")
def merged():
    """Twelve topics. Two words of different ones are merged into "bank", three into "mercury", and "the" is in all."""
    rng = np.random.default_rng(0)
    lines = [[MERGED.get(word, word) for word in line] for line in planted_lines(groups=12, lines=2400, noise=0.1)]
    for line in lines:
        line.insert(rng.integers(len(line)), "the")
    return wordvane.Corpus([" ".join(line) for line in lines], progress=False)


@pytest.fixture(scope="session")
def fit(merged):
    return lambda source=merged, **options: wordvane.train(
        source, "senses", **{"dim": 20, "threads": 1, "progress": False, **options}
    )


@pytest.fixture(scope="session")
def model(fit):
    return fit()


@pytest.fixture(scope="session")
def senses_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("senses") / "senses.safetensors"
    model.save(path)
    return path
