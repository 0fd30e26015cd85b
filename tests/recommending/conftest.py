import numpy as np
import pytest

import wordvane


@pytest.fixture(scope="session")
def log():
    """Walks that mostly step 1 to 3 ahead on a ring of the items 100 to 399. No user repeats an item."""
    rng = np.random.default_rng(0)
    steps = np.where(rng.random((900, 7)) < 0.8, rng.integers(1, 4, (900, 7)), rng.integers(4, 40, (900, 7)))
    return (100 + (rng.integers(300, size=(900, 1)) + steps.cumsum(axis=1)) % 300).tolist()


@pytest.fixture(scope="session")
def fit():
    def train(source, *method, **options):
        return wordvane.train(source, *method, **{"dim": 16, "threads": 1, "progress": False} | options)

    return train


@pytest.fixture(scope="session")
def model(log, fit):
    return fit(log)


@pytest.fixture(scope="session")
def saved(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("items") / "items.safetensors"
    model.save(path)
    return path
