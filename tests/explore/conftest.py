import threading

import numpy as np
import pytest

from wordvane import Vectors
from wordvane.explore.server import Server


@pytest.fixture(scope="session")
def awkward():
    """Vectors of words that a page, a plot or an address could take for something else."""
    words = ["<img src=x onerror=alert(1)>", "$x$", "$\\bad{$", "[bold]", "a&b=c#d%20+", "_under", "x\ny", "__proto__"]
    return Vectors(words, np.random.default_rng(0).normal(size=(len(words), 6)))


@pytest.fixture(scope="session")
def named():
    """Make random vectors of the words in a text. Words at the same place in two texts get the same vector."""

    def make(text, **options):
        words = text.split()
        return Vectors(words, np.random.default_rng(0).normal(size=(len(words), 6)), **options)

    return make


@pytest.fixture(scope="session")
def clustered():
    """Ids of 13 digits in tight clusters of 16, so that an id's listed neighbours are one spot on the map."""
    rng = np.random.default_rng(0)
    matrix = np.repeat(rng.normal(size=(8, 20)), 16, axis=0) + rng.normal(0, 0.03, (128, 20))
    return Vectors(range(9780000000000, 9780000000128), matrix)


class Servers:
    """Call it to start the page on loopback for some models. It returns the address."""

    def __init__(self):
        self._running = []

    def __call__(self, models, port=0, **options):
        server = Server(models, port=port, **options)
        self._running.append((server, threading.Thread(target=server.run)))
        self._running[-1][1].start()
        return server.url

    def stop(self):
        while self._running:
            server, thread = self._running.pop()
            server.stop()
            thread.join()


@pytest.fixture
def serve():
    servers = Servers()
    yield servers
    servers.stop()
