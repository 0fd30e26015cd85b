"""Fit vectors for new texts to a trained model's output vectors."""

import itertools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.doc2vec import INFERENCE_ROWS, infer_documents
from wordvane.kernels.simd import LINE, aligned_zeros, round_up

_NOISE_CYCLE = 1 << 15
_TOKENS_A_TASK = 1 << 20  # over all epochs; keeps Ctrl-C prompt


class Inference:
    """A model's `parameters`, laid out for the kernel."""

    def __init__(self, parameters: Mapping[str, Array], negative: int) -> None:
        (words, self.dim), self.negative = parameters["outputs"].shape, negative
        self.width = round_up(self.dim, LINE)
        self.outputs, self.kept = aligned_zeros(words * self.width), np.array(parameters["kept"])
        self.outputs.reshape(words, -1)[:, : self.dim] = parameters["outputs"]
        # Quantiles in the order of the golden ratio: any run of them follows the distribution closely.
        shares = np.cumsum(parameters["noise"], dtype=np.float64)
        quantiles = np.arange(1, _NOISE_CYCLE + 1) * (5**0.5 - 1) / 2 % 1
        self.noise = np.searchsorted(shares[:-1], quantiles * shares[-1]).astype(np.int64) * self.width

    def vectors(self, ids: Ids, starts: Longs, epochs: int, rate: float, threads: int) -> Floats:
        """A row for each text i, whose words are ids[starts[i] : starts[i + 1]]."""
        out = np.empty((len(starts) - 1, self.dim), np.float32)

        def fit(span: tuple[int, int]) -> None:
            first, stop = span
            padded = aligned_zeros((stop - first) * self.width).reshape(-1, self.width)
            buffers = np.zeros(INFERENCE_ROWS, np.int64), np.zeros((3, INFERENCE_ROWS), np.float32)
            model = self.outputs, self.kept, self.noise, self.negative
            infer_documents(*model, epochs, rate, ids, starts[first : stop + 1], *buffers, padded)
            out[first:stop] = padded[:, : self.dim]

        tasks = starts[:-1] // max(_TOKENS_A_TASK // epochs, 1)
        spans = list(itertools.pairwise([*np.flatnonzero(np.diff(tasks, prepend=-1)).tolist(), len(out)]))
        if len(spans) == 1:
            fit(spans[0])
        else:
            with ThreadPoolExecutor(threads, "wordvane") as pool:
                list(pool.map(fit, spans))
        return out
