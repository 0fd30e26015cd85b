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


@pytest.fixture
def serve():
    """Start the page on loopback for some models, and return its address."""
    running = []

    def start(models):
        server = Server(models, port=0)
        running.append((server, threading.Thread(target=server.run)))
        running[-1][1].start()
        return server.url

    yield start
    for server, thread in running:
        server.stop()
        thread.join()
