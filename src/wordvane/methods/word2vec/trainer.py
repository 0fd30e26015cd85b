"""Lay out word2vec's weights, and deal slices of the corpus to the threads."""

import math

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Longs
from wordvane.kernels.blocks import ROWS
from wordvane.kernels.chance import CERTAIN, alias_table
from wordvane.kernels.replicas import exchange_all, hot_rows, timetable
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.windows import band
from wordvane.kernels.word2vec import SCRATCH_ROWS, Plan, Tables, Workspace, new_workspace, train_slices
from wordvane.methods.trainer import Trainer
from wordvane.methods.word2vec.options import CBOW, Word2Vec
from wordvane.run import Run
from wordvane.text.corpus import Corpus

_SLICE_LENGTH = 512  # short slices in a scattered order learn better than long passages
_PRODUCTS_A_SLICE = 1 << 27  # shortens the slices of extreme settings, to keep Ctrl-C prompt
_TOKENS_IN_LOSS = 100_000  # of each epoch
_ROWS_A_COPY = 1024
_NOISE_LIFETIME = 20  # positions for which a shared noise word stays


def keep_chances(counts: Longs, sample: float) -> Array:
    """word2vec's chance for a token of each word to survive sub-sampling."""
    ratio = sample * counts.sum() / np.maximum(counts, 1)
    return np.minimum(np.sqrt(ratio) + ratio, 1) if sample else np.ones(len(counts))


def scattered(steps: range, total: int, rng: np.random.Generator) -> Longs:
    """Part of a permutation of range(total) that never stays in one place, made without holding all of it."""
    stride = int(total * rng.uniform(0.3, 0.45))
    while math.gcd(stride, total) != 1:
        stride += 1
    first = (int(rng.integers(total)) + steps.start * stride) % total
    return (first + np.arange(len(steps)) * stride) % total


class Word2VecTrainer(Trainer):
    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run) -> None:
        assert method.epochs is not None
        assert method.sample is not None
        self.method, self.ids, self.run = method, corpus.ids, run
        self.epochs, self.work, self.adds_context = method.epochs, corpus.tokens, method.add_context
        self.worst_loss = 1.5 * (1 + method.negative) * math.log(2)

        keep, noise = keep_chances(corpus.counts, method.sample), corpus.counts**0.75
        uses = keep * corpus.counts
        # A thread that waits for a core would sit on stale copies.
        hot = hot_rows(uses * self.epochs, run.threads) if run.threads <= machine.cores() else 0
        self.plan = plan = _plan(method, corpus, hot)
        self.steps = -(-len(self.ids) // plan.slice_length)

        noise_uses = noise[:hot] / noise.sum() * uses.sum() / ROWS * plan.fresh
        offsets = np.arange(hot) * plan.stride
        exchanges = timetable(
            np.r_[offsets, plan.output_base + offsets],
            np.r_[uses[:hot], uses[:hot] + noise_uses] / self.steps,
            run.threads,
        )
        chances = np.append(keep * CERTAIN, 0).astype(np.uint32)
        self.tables = Tables(chances, band(plan.window, fixed=plan.fixed_window), alias_table(noise), exchanges)

        size, private = len(corpus.words), SCRATCH_ROWS + 4 * hot
        self.flat = aligned_zeros((2 * size + run.threads * private) * plan.stride)
        rows = self.flat.reshape(-1, plan.stride)[:, : method.dim]
        self.weights = {"word": rows[:size], "context": rows[size : 2 * size]}
        rng = np.random.default_rng(run.seed)
        for part in np.array_split(self.weights["word"], 16):
            part[:] = (rng.random(part.shape, np.float32) - 0.5) * (0.8 / math.sqrt(method.dim))
        self.workspaces = [
            new_workspace(
                plan, (2 * size + thread * private) * plan.stride, thread * len(exchanges.order) // run.threads
            )
            for thread in range(run.threads)
        ]

    def advance(self, epoch: int, steps: range) -> Array:
        rng = np.random.default_rng([self.run.seed, epoch])
        seed = int(rng.integers(1 << 62))
        starts = scattered(steps, self.steps, rng) * self.plan.slice_length
        done = (epoch * self.steps + np.arange(steps.start, steps.stop)) / (self.epochs * self.steps)
        rates = (self.method.learning_rate * np.maximum(1 - done, 1e-4)).astype(np.float32)
        tickets, losses = np.zeros(1, np.int64), np.zeros((len(steps), 2))

        def work(space: Workspace) -> None:
            copies = (
                self.flat,
                self.tables.timetable,
                space.scratch_base + SCRATCH_ROWS * self.plan.stride,
                self.plan.stride,
            )
            exchange_all(*copies)
            train_slices(self.flat, self.ids, self.plan, self.tables, space, seed, starts, rates, tickets, losses)
            exchange_all(*copies)

        self.run.map(work, self.workspaces[: len(steps) or 1])
        return losses

    def release(self) -> dict[str, Array]:
        """Squeeze the padding out in place. A copy would be the run's peak of memory."""
        packed, start = {}, 0
        for name, padded in self.weights.items():
            packed[name] = self.flat[start : start + padded.size].reshape(padded.shape)
            start += padded.size
            for row in range(0, len(padded), _ROWS_A_COPY):
                packed[name][row : row + _ROWS_A_COPY] = padded[row : row + _ROWS_A_COPY]
        return packed


def _plan(method: Word2Vec, corpus: Corpus, hot: int) -> Plan:
    cbow, stride = isinstance(method, CBOW), round_up(method.dim, LINE)
    # The more negatives a position has, the more shared words it takes to stand in for them.
    pairs = min(method.window + 1, corpus.tokens / corpus.lines)
    shared = round(5.4 * math.sqrt(method.negative) if cbow else max(3 * math.sqrt(method.negative * pairs), 8))
    products = stride * (2 * min(method.window, corpus.tokens) + shared)
    return Plan(
        cbow=cbow,
        width=round_up(method.dim, LANES),
        stride=stride,
        output_base=len(corpus.words) * stride,
        hot=hot,
        window=method.window,
        fixed_window=False,
        negative=method.negative,
        shared=shared,
        fresh=max(round(shared * ROWS / _NOISE_LIFETIME), 1),
        slice_length=min(_SLICE_LENGTH, round_up(_PRODUCTS_A_SLICE // products + 1, ROWS)),
        loss_chance=int(CERTAIN * min(_TOKENS_IN_LOSS / corpus.tokens, 1)),
    )
