"""Sustained rates, from weights and data in the host's memory to weights in the host's memory."""

import time
from unittest.mock import patch

import numpy as np

from benchmarks.gpu.devices import all_programs, training_on
from wordvane.backends.gpu import GpuBackend
from wordvane.run import RunOptions
from wordvane.training.loop import Loop


def repeated(corpus, words):
    """The corpus as often as it takes to have so many words. Its vocabulary stays the same."""
    times = -(-words // corpus.tokens)
    return corpus.replace(stream=np.tile(corpus.ids, times), counts=corpus.counts * times, lines=corpus.lines * times)


def rate(gpu, method, corpus, least_work, *, hold=True):
    """Words or cells a second, over enough epochs for `least_work`. Without `hold`, no cells stay on the GPU."""
    with RunOptions(progress=False).start() as run, training_on(gpu), all_programs():
        trainer = GpuBackend(run.device).trainer(method.resolve(corpus), corpus, run, None)
        trainer.epochs = max(trainer.epochs, -(-least_work // trainer.work))
        assert corpus.fingerprint  # a part of saving, computed here so as not to be timed
        with patch.object(gpu, "free_bytes", gpu.free_bytes if hold else int):
            started = time.perf_counter()
            Loop(method.resolve(corpus), corpus, run, trainer).finish()
            return trainer.epochs * trainer.work / (time.perf_counter() - started)
