"""Fit vectors for new texts to a trained model's output vectors."""

import itertools
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels import distributed_memory as memory
from wordvane.kernels.doc2vec import INFERENCE_ROWS, infer_documents
from wordvane.kernels.random import CERTAIN
from wordvane.kernels.registers import ROWS
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.windows import Subsampling, band, new_token_buffer
from wordvane.methods.doc2vec.options import Doc2VecOptions

_NOISE_CYCLE = 1 << 15
_TOKENS_A_TASK = 1 << 20  # over all epochs; keeps Ctrl-C prompt


class Inference:
    """A model's `parameters`, laid out for the kernel of the distributed bag of words."""

    def __init__(self, parameters: Mapping[str, Array], negative: int) -> None:
        self.dim, self.negative = parameters["outputs"].shape[1], negative
        self.width = round_up(self.dim, LINE)
        self.outputs, self.kept = self._padded(parameters["outputs"]), np.array(parameters["kept"])
        # Quantiles in the order of the golden ratio: any run of them follows the distribution closely.
        shares = np.cumsum(parameters["noise"], dtype=np.float64)
        quantiles = np.arange(1, _NOISE_CYCLE + 1) * (5**0.5 - 1) / 2 % 1
        self.noise = np.searchsorted(shares[:-1], quantiles * shares[-1]).astype(np.int64) * self.width

    def _padded(self, matrix: Array) -> Floats:
        flat = aligned_zeros(len(matrix) * self.width)
        flat.reshape(len(matrix), -1)[:, : self.dim] = matrix
        return flat

    def _fit(self, ids: Ids, starts: Longs, epochs: int, rate: float, out: Floats) -> None:
        buffers = np.zeros(INFERENCE_ROWS, np.int64), np.zeros((3, INFERENCE_ROWS), np.float32)
        infer_documents(self.outputs, self.kept, self.noise, self.negative, epochs, rate, ids, starts, *buffers, out)

    def vectors(self, ids: Ids, starts: Longs, epochs: int, rate: float, threads: int) -> Floats:
        """A row for each text i, whose words are ids[starts[i] : starts[i + 1]]."""
        out = np.empty((len(starts) - 1, self.dim), np.float32)

        def fit(span: tuple[int, int]) -> None:
            first, stop = span
            padded = aligned_zeros((stop - first) * self.width).reshape(-1, self.width)
            self._fit(ids, starts[first : stop + 1], epochs, rate, padded)
            out[first:stop] = padded[:, : self.dim]

        tasks = starts[:-1] // max(_TOKENS_A_TASK // epochs, 1)
        spans = list(itertools.pairwise([*np.flatnonzero(np.diff(tasks, prepend=-1)).tolist(), len(out)]))
        if len(spans) == 1:
            fit(spans[0])
        else:
            with ThreadPoolExecutor(threads, "wordvane") as pool:
                list(pool.map(fit, spans))
        return out


class MemoryInference(Inference):
    """The same for distributed memory, which also reads the words' input vectors."""

    def __init__(self, parameters: Mapping[str, Array], options: Doc2VecOptions) -> None:
        super().__init__(parameters, options.negative)
        inputs, window, fixed = self._padded(parameters["inputs"]), options.window or 5, options.fixed_window
        self.model = memory.Frozen(
            inputs,
            self.outputs,
            self.noise,
            self.negative,
            band(window, fixed=fixed),
            window,
            fixed,
            options.sum_context,
        )
        self.keep = Subsampling((self.kept * CERTAIN).astype(np.uint32), len(self.kept))
        self.keep_all = Subsampling(np.full(1, CERTAIN, np.uint32), len(self.kept))

    def _fit(self, ids: Ids, starts: Longs, epochs: int, rate: float, out: Floats) -> None:
        work = memory.Scratch(
            buffer=new_token_buffer(memory.INFERENCE_SLICE, self.model.window),
            context=memory.new_context(self.model.window, 0),
            hidden=aligned_zeros(ROWS * self.width),
            places=np.arange(ROWS, dtype=np.int64) * self.width,
            rows=np.zeros(ROWS + memory.INFERENCE_NOISE, np.int64),
            steps=np.zeros(ROWS + memory.INFERENCE_NOISE + LANES, np.float32),
        )
        memory.infer_memory(self.model, self.keep, self.keep_all, epochs, rate, ids, starts, work, out)


def new_inference(parameters: Mapping[str, Array], options: Doc2VecOptions) -> Inference:
    if options.distributed_memory:
        return MemoryInference(parameters, options)
    return Inference(parameters, options.negative)
