"""Train with the exact softmax, a slice at a time, on matrix products."""

import math

import numpy as np
from threadpoolctl import ThreadpoolController

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.kernels.replicas import merge_changes
from wordvane.kernels.tile import CAP
from wordvane.kernels.windows import fill_token_buffer, new_token_buffer
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.methods.word2vec.outputs import Links, backward, forward
from wordvane.methods.word2vec.sampling import randomize
from wordvane.methods.word2vec.trainer import Batch, SliceTrainer
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus

_MOST_WORDS = 50_000
_SLICE_LENGTH = 256  # longer ones are quicker, but the cap then holds learning back
_PRODUCTS_A_SLICE = 1 << 31  # shortens the slices of extreme settings, to keep Ctrl-C prompt
_PAIR_COST = 1000  # of listing a pair, in products
_FEWEST_STEPS = 32  # an epoch of a tiny corpus is still many batches


class SoftmaxTrainer(SliceTrainer):
    def __init__(self, method: Word2VecOptions, corpus: Corpus, run: Run, frozen: Mask) -> None:
        size = len(corpus.words)
        if size > _MOST_WORDS:
            raise WordvaneError(
                f"The exact softmax scores every word at every step, which is too slow for {size:,} words. "
                f"Set {spelled('max_words')} to at most {_MOST_WORDS:,}, or use --objective negative."
            )
        super().__init__(method, corpus, run)
        self.window = window = self.sampling.window
        products = method.dim * size + 2 * window * _PAIR_COST
        self.cut(min(_SLICE_LENGTH, _PRODUCTS_A_SLICE // products + 1, len(self.ids) // _FEWEST_STEPS + 1))
        self.frozen, self.worst_loss, self.blas = frozen, 1.5 * math.log(size), ThreadpoolController()
        run.require_room(4 * size * method.dim * (2 + 2 * run.threads), "The weights and their gradients")
        self.weights = {name: np.zeros((size, method.dim), np.float32) for name in ("word", "context")}
        randomize(self.weights["word"], run.seed)
        self.offsets = np.r_[-window:0, 1 : window + 1]
        ramp = (window + 1 - np.abs(self.offsets)) / window
        self.offset_weights = (np.ones_like(ramp) if self.sampling.fixed_window else ramp).astype(np.float32)

    def advance(self, epoch: int, steps: range) -> Array:
        batch = self.batch(epoch, steps)
        with self.blas.limit(limits=1):
            return np.array(self.run.map(lambda step: self._learn(batch, step), range(len(steps)))).reshape(-1, 2)

    def _cases(self, batch: Batch, step: int) -> tuple[Links, Links] | None:
        """The inputs and the targets of the slice's positions that have a context, if any has."""
        start, buffer = int(batch.starts[step]), new_token_buffer(self.slice_length, self.window)
        stop = min(start + self.slice_length, len(batch.ids))
        first, last, size = fill_token_buffer(
            batch.ids, start, stop, self.window, self.sampling.keep, batch.seed, buffer
        )
        centres = np.arange(first, last)
        around = centres[:, None] + self.offsets
        inside = (around >= 0) & (around < size) & (buffer.lines[around] == buffer.lines[centres, None])
        live = inside.any(axis=1)
        if not live.any():
            return None
        cases, columns = np.nonzero(inside[live])
        own, context = buffer.words[centres[live]], buffer.words[around[inside]]
        weights = self.offset_weights[columns]
        if self.cbow:
            weights /= np.bincount(cases, weights)[cases]
        else:  # a word's positions all have the same softmax
            own, places = np.unique(own, return_inverse=True)
            cases = places[cases]
        sides = Links.of(np.arange(len(own)), own, np.ones(len(own), np.float32)), Links.of(cases, context, weights)
        return sides[::-1] if self.cbow else sides

    def _learn(self, batch: Batch, step: int) -> tuple[float, float]:
        if not (cases := self._cases(batch, step)):
            return 0.0, 0.0
        (sources, targets), inputs, outputs = cases, self.weights["word"], self.weights["context"]
        # Other threads move the rows meanwhile. The sum of many batches' changes would overshoot.
        own_inputs, own_outputs = inputs[sources.words], outputs.copy()
        with np.errstate(all="ignore"):  # the loop reports divergence
            passed = forward(sources.weights @ own_inputs, own_outputs)
            loss, (error, hidden_gradient, output_gradient) = passed.loss(targets), backward(passed, targets)
            sizes, rate = np.abs(error, out=error), batch.rates[step]
            input_errors = sizes @ np.full_like(sizes[0], 0.5) @ sources.weights
            free, input_gradient = ~self.frozen[sources.words], sources.weights.T @ hidden_gradient
            _descend(inputs, sources.words[free], own_inputs[free], input_gradient[free], input_errors[free], rate)
            output_errors = np.ones_like(sizes[:, 0]) @ sizes
            _descend(outputs, np.arange(len(outputs)), own_outputs, output_gradient, output_errors, rate)
        return loss, float(targets.weights.sum())


def _descend(weights: Floats, rows: Longs, before: Floats, gradient: Floats, errors: Array, rate: Array) -> None:
    """Take a step against the gradient. As in a tile, each row's summed step is capped."""
    step_sum = rate * errors
    gradient *= (-rate * CAP / np.maximum(step_sum, CAP))[:, None]
    merge_changes(weights, rows, before, gradient, np.minimum(step_sum / CAP, 1))
