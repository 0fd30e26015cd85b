"""Train with the exact softmax, a slice at a time, on matrix products."""

import math

import numpy as np
from threadpoolctl import ThreadpoolController

from wordvane.arrays import Array, Mask
from wordvane.errors import WordvaneError
from wordvane.kernels.tile import CAP
from wordvane.kernels.windows import new_passage, passage_of
from wordvane.methods.word2vec.options import Word2Vec
from wordvane.methods.word2vec.slices import Lesson, SliceTrainer
from wordvane.methods.word2vec.softmax import Pairs, add_rows, backward, forward, hidden_layer
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus

_MOST_WORDS = 50_000
_SLICE_LENGTH = 256
_FEWEST_STEPS = 32  # an epoch of a tiny corpus is still many batches


class SoftmaxTrainer(SliceTrainer):
    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run, frozen: Mask) -> None:
        size = len(corpus.words)
        if size > _MOST_WORDS:
            raise WordvaneError(
                f"The exact softmax scores every word at every step, which is too slow for {size:,} words. "
                f"Set {spelled('max_words')} to at most {_MOST_WORDS:,}, or use --objective negative."
            )
        super().__init__(method, corpus, run)
        self.cut(min(_SLICE_LENGTH, len(self.ids) // _FEWEST_STEPS + 1))
        self.frozen, self.worst_loss, self.blas = frozen, 1.5 * math.log(size), ThreadpoolController()
        self.weights = {name: np.zeros((size, method.dim), np.float32) for name in ("word", "context")}
        self.randomize(self.weights["word"])
        self.offsets = np.r_[-self.window : 0, 1 : self.window + 1]
        ramp = (self.window + 1 - np.abs(self.offsets)) / self.window
        self.offset_weights = (np.ones_like(ramp) if self.fixed_window else ramp).astype(np.float32)
        self.cap = CAP / max(run.threads / 2, 1)  # the threads' batches add up

    def advance(self, epoch: int, steps: range) -> Array:
        lesson = self.lesson(epoch, steps)
        with self.blas.limit(limits=1):
            return np.array(self.run.map(lambda step: self._learn(lesson, step), range(len(steps)))).reshape(-1, 2)

    def _cases(self, lesson: Lesson, step: int) -> tuple[Pairs, Pairs]:
        """The inputs and the targets of the slice's positions that have a context."""
        start, passage = int(lesson.starts[step]), new_passage(self.slice_length, self.window)
        stop = min(start + self.slice_length, len(lesson.ids))
        first, last, size = passage_of(lesson.ids, start, stop, self.window, self.keep, lesson.seed, passage)
        centres = np.arange(first, last)
        around = centres[:, None] + self.offsets
        inside = (around >= 0) & (around < size) & (passage.lines[around] == passage.lines[centres, None])
        live = inside.any(axis=1)
        cases, columns = np.nonzero(inside[live])
        context = Pairs(cases, passage.words[around[live][cases, columns]], self.offset_weights[columns])
        own = Pairs(np.arange(live.sum()), passage.words[centres[live]], np.ones(live.sum(), np.float32))
        if not self.cbow:
            return own, context
        shares = context.weights / np.bincount(cases, context.weights)[cases]
        return context._replace(weights=shares.astype(np.float32)), own

    def _learn(self, lesson: Lesson, step: int) -> tuple[float, float]:
        inputs, outputs, rate = self.weights["word"], self.weights["context"], lesson.rates[step]
        sources, targets = self._cases(lesson, step)
        if not len(targets.cases):
            return 0.0, 0.0
        with np.errstate(all="ignore"):  # the loop reports divergence
            passed = forward(hidden_layer(inputs, sources, int(targets.cases[-1]) + 1), outputs)
            loss, gradients = passed.loss(targets), backward(passed, outputs, targets)
            # As in a tile, each row's summed step is capped.
            sizes = np.abs(gradients.error, out=gradients.error)
            input_strain = np.bincount(sources.words, sources.weights * sizes.sum(axis=1)[sources.cases])
            input_steps = sources.weights * self._steps(rate, input_strain[sources.words] / 2)
            moving = ~self.frozen[sources.words]
            changes = -input_steps[moving, None] * gradients.hidden[sources.cases[moving]]
            add_rows(inputs, sources.words[moving], changes)
            outputs -= np.multiply(
                gradients.outputs, self._steps(rate, sizes.sum(axis=0))[:, None], out=gradients.outputs
            )
        return loss, float(targets.weights.sum())

    def _steps(self, rate: float, strain: Array) -> Array:
        return np.asarray(rate * self.cap / np.maximum(rate * strain, self.cap), np.float32)
