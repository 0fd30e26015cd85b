"""Negative sampling and hierarchical softmax: lay out the weights, and deal slices to the threads."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.kernels.blocks import ROWS
from wordvane.kernels.chance import CERTAIN, alias_table
from wordvane.kernels.huffman import Tree, huffman_links
from wordvane.kernels.ngrams import new_composed
from wordvane.kernels.replicas import exchange_all, hot_rows, timetable
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.windows import band
from wordvane.kernels.word2vec import SCRATCH_ROWS, Plan, Tables, new_workspace, train_slices
from wordvane.methods.trainer import squeeze_in_place
from wordvane.methods.word2vec.ngrams import Ngrams
from wordvane.methods.word2vec.options import Word2Vec
from wordvane.methods.word2vec.slices import SliceTrainer
from wordvane.methods.word2vec.tree import word_paths
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus

if TYPE_CHECKING:
    from wordvane.methods.model import Model

_SLICE_LENGTH = 512  # short slices in a scattered order learn better than long passages
_PRODUCTS_A_SLICE = 1 << 27  # shortens the slices of extreme settings, to keep Ctrl-C prompt
_TOKENS_IN_LOSS = 100_000  # of each epoch
_NOISE_LIFETIME = 20  # positions for which a shared noise word stays
_TYPICAL_PATH = 12


class TileTrainer(SliceTrainer):
    noise: Array | None = None
    tree: Tree | None = None
    links: Ids | None = None

    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run, frozen: Mask) -> None:
        super().__init__(method, corpus, run)
        if method.subwords and frozen.any():
            raise WordvaneError(f"Words share their n-grams, so {spelled('freeze')} cannot apply with subwords.")
        size, stride = len(corpus.words), round_up(method.dim, LINE)
        shared = self._shared_noise(corpus)
        fresh = math.ceil(shared * ROWS / _NOISE_LIFETIME - 0.25)
        products = stride * (2 * self.window + shared) * (1 if method.negative else _TYPICAL_PATH)
        self.cut(min(_SLICE_LENGTH, round_up(_PRODUCTS_A_SLICE // products + 1, LINE)))

        output_uses = (
            self._prepare_noise(corpus.counts, fresh) if method.negative else self._prepare_tree(corpus.counts)
        )
        self.ngrams = Ngrams(method, corpus.words, self.uses / self.steps * run.threads) if method.subwords else None
        inputs = size + (len(self.ngrams.used) if self.ngrams else 0)

        # A thread that waits for a core would sit on stale copies.
        copying = run.threads if run.threads <= machine.cores() else 1
        self.plan = plan = Plan(
            cbow=self.cbow,
            width=round_up(method.dim, LANES),
            stride=stride,
            output_base=inputs * stride,
            hot_inputs=0 if self.ngrams or frozen.any() else hot_rows(self.uses * self.epochs, copying),
            hot_outputs=hot_rows((self.uses if method.negative else output_uses) * self.epochs, copying),
            window=self.window,
            fixed_window=self.fixed_window,
            negative=method.negative or 0,
            shared=shared,
            fresh=fresh,
            slice_length=self.slice_length,
            loss_chance=int(CERTAIN * min(_TOKENS_IN_LOSS / corpus.tokens, 1)),
        )
        hot = np.r_[: plan.hot_inputs, inputs : inputs + plan.hot_outputs]
        hot_uses = np.r_[self.uses[: plan.hot_inputs], output_uses[: plan.hot_outputs]] / self.steps
        exchanges = timetable(hot * stride, hot_uses, run.threads)
        self.tables = Tables(self.keep, band(self.window, fixed=self.fixed_window), frozen, exchanges)
        machine.return_freed_memory()
        self._allocate(size, inputs, len(output_uses))

    def _shared_noise(self, corpus: Corpus) -> int:
        """The more negatives a position has, the more shared words it takes to stand in for them."""
        if not self.method.negative:
            return 0
        pairs = min(2 * self.window if self.fixed_window else self.window + 1, corpus.tokens / corpus.lines)
        if self.cbow:  # long vectors gain nothing measurable from spare ones
            spare = 3 if self.method.dim < 200 else 1
            return round(min(self.method.negative + spare, 5.2 * math.sqrt(self.method.negative)))
        return round(max(3 * math.sqrt(self.method.negative * pairs), 8))

    def _prepare_noise(self, counts: Longs, fresh: int) -> Array:
        """Returns how often each output row is used in an epoch."""
        weights = np.where(counts > 0, np.maximum(counts, 1.0) ** self.method.negative_exponent, 0)
        self.noise = alias_table(weights)
        self.worst_loss = 1.5 * (1 + (self.method.negative or 0)) * math.log(2)
        return np.asarray(self.uses + weights / weights.sum() * self.uses.sum() / ROWS * fresh)

    def _prepare_tree(self, counts: Longs) -> Array:
        """Returns how often each node is used in an epoch."""
        self.links = huffman_links(counts)
        owners, paths = word_paths(self.links)
        self.tree = Tree(np.searchsorted(owners, np.arange(len(counts) + 1)), paths)
        self.worst_loss = 1.5 * self.uses[owners].sum() / self.uses.sum() * math.log(2)
        return np.bincount(paths >> 1, self.uses[owners])

    def _allocate(self, size: int, inputs: int, outputs: int) -> None:
        plan, threads = self.plan, self.run.threads
        passage = plan.slice_length + 2 * plan.window if self.ngrams else 0
        own = SCRATCH_ROWS + 2 * (plan.hot_inputs + plan.hot_outputs + passage)
        self.flat = aligned_zeros((inputs + outputs + threads * own) * plan.stride)
        rows = self.flat.reshape(-1, plan.stride)[:, : self.method.dim]
        self.randomize(rows[:inputs])
        self.weights = {"word": rows[:size]} | ({"ngrams": rows[size:inputs]} if self.ngrams else {})
        self.weights["nodes" if self.tree else "context"] = rows[inputs : inputs + outputs]
        longest_path = int(np.diff(self.tree.starts).max()) if self.tree else 0
        cycle = len(self.tables.timetable.order)
        self.workspaces = [
            (
                new_workspace(
                    plan, (inputs + outputs + thread * own) * plan.stride, thread * cycle // threads, longest_path
                ),
                new_composed(self.ngrams.parts, passage) if self.ngrams else None,
            )
            for thread in range(threads)
        ]

    def advance(self, epoch: int, steps: range) -> Array:
        ids, seed, starts, rates = self.lesson(epoch, steps)
        tickets, losses = np.zeros(1, np.int64), np.zeros((len(steps), 2))
        flat, plan, tables, parts = self.flat, self.plan, self.tables, self.ngrams.parts if self.ngrams else None

        def work(thread: int) -> None:
            space, composed = self.workspaces[thread]
            copies = (flat, tables.timetable, space.base + SCRATCH_ROWS * plan.stride, plan.stride)
            exchange_all(*copies)
            train_slices(
                flat,
                ids,
                plan,
                tables,
                space,
                self.noise,
                self.tree,
                parts,
                composed,
                seed,
                starts,
                rates,
                tickets,
                losses,
            )
            exchange_all(*copies)

        if steps:
            self.run.map(work, range(min(self.run.threads, len(steps))))
        else:
            work(0)
        return losses

    def restore(self, model: "Model") -> None:
        super().restore(model)
        if self.ngrams and model.subwords and model.subwords.used is not None:
            # A grown vocabulary uses more buckets, so the rows move.
            self.weights["ngrams"][np.searchsorted(self.ngrams.used, model.subwords.used)] = model.subwords.matrix
        if self.links is not None and not np.array_equal(self.links, model.parameters["tree"]):
            self.weights["nodes"][:] = 0  # they belong to another tree

    def place(self, rows: Longs, vectors: Floats) -> None:
        if self.ngrams:
            vectors = vectors * self.ngrams.sizes[rows, None] - self.ngrams.sums(self.weights["ngrams"])[rows]
        super().place(rows, vectors)

    def release(self) -> dict[str, Array]:
        return squeeze_in_place(self.flat, self.weights)

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> dict[str, Any]:
        extras: dict[str, Any] = {} if self.links is None else {"parameters": {"tree": self.links}}
        if not self.ngrams:
            return super().model_parts(weights, exact=exact) | extras
        rows = weights.pop("ngrams")
        composed = self.ngrams.sums(rows)
        composed += weights["word"]
        composed /= self.ngrams.sizes[:, None]
        parts = super().model_parts(weights | {"word": composed}, exact=False)
        parts["state"]["word"] = weights["word"]
        return parts | extras | {"subwords": self.ngrams.subwords(rows)}
