"""Negative sampling and hierarchical softmax: lay out the weights, and deal slices to the threads."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.kernels.blocks import ROWS
from wordvane.kernels.chance import alias_table
from wordvane.kernels.huffman import Tree, huffman_links
from wordvane.kernels.ngrams import new_composed
from wordvane.kernels.replicas import hot_rows, sync_all, sync_schedule
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.windows import band
from wordvane.kernels.word2vec import SCRATCH_ROWS, Plan, Tables, new_workspace, train_slices
from wordvane.methods.trainer import damaged_state, squeeze_in_place
from wordvane.methods.word2vec.ngrams import Ngrams
from wordvane.methods.word2vec.options import Word2Vec
from wordvane.methods.word2vec.sampling import randomize, without_repeated_end
from wordvane.methods.word2vec.slices import SliceTrainer
from wordvane.methods.word2vec.tree import word_paths
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus

if TYPE_CHECKING:
    from wordvane.methods.model import Model

_SLICE_LENGTH = 512  # short slices in a scattered order learn better than long passages
_PRODUCTS_A_SLICE = 1 << 27  # shortens the slices of extreme settings, to keep Ctrl-C prompt
_ROW_COST = 100  # of listing a row in a tile, in products
_TYPICAL_PATH = 12


class TileTrainer(SliceTrainer):
    noise: Array | None = None
    tree: Tree | None = None
    links: Ids | None = None

    def __init__(self, method: Word2Vec, corpus: Corpus, run: Run, frozen: Mask) -> None:
        super().__init__(method, corpus, run)
        if method.subwords and frozen.any():
            raise WordvaneError(f"Words share their n-grams, so {spelled('freeze')} cannot apply with subwords.")
        sampling, uses = self.sampling, self.sampling.uses
        stride, shared = round_up(method.dim, LINE), self._shared_noise()
        fresh = sampling.fresh_noise(shared)
        products = (stride + _ROW_COST) * (2 * sampling.window + shared) * (1 if method.negative else _TYPICAL_PATH)
        self.cut(min(_SLICE_LENGTH, round_up(_PRODUCTS_A_SLICE // products + 1, ROWS)))

        output_uses = self._prepare_noise(fresh) if method.negative else self._prepare_tree(corpus.counts)
        self.ngrams = Ngrams(method, corpus.words, uses / self.steps, run.threads) if method.subwords else None
        inputs = len(self.ngrams.terms) if self.ngrams else len(corpus.words)

        # A thread that waits for a core would sit on stale copies.
        copying = run.threads if run.threads <= machine.cores() else 1
        self.plan = plan = Plan(
            cbow=self.cbow,
            width=round_up(method.dim, LANES),
            stride=stride,
            output_base=inputs * stride,
            hot_inputs=0 if self.ngrams or frozen.any() else hot_rows(uses * self.epochs, copying),
            hot_outputs=hot_rows((uses if method.negative else output_uses) * self.epochs, copying),
            window=sampling.window,
            fixed_window=sampling.fixed_window,
            negative=method.negative or 0,
            shared=shared,
            fresh=fresh,
            slice_length=self.slice_length,
            loss_chance=sampling.loss_chance,
        )
        hot = np.r_[: plan.hot_inputs, inputs : inputs + plan.hot_outputs]
        hot_uses = np.r_[uses[: plan.hot_inputs], output_uses[: plan.hot_outputs]] / self.steps
        exchanges = sync_schedule(hot * stride, hot_uses, run.threads)
        self.tables = Tables(
            sampling.keep, band(sampling.window, fixed=sampling.fixed_window), without_repeated_end(frozen), exchanges
        )
        machine.return_freed_memory()
        self._allocate(inputs, len(output_uses))

    def _shared_noise(self) -> int:
        """How many noise words stand in for all the negatives of a tile."""
        if not self.method.negative:
            return 0
        if not self.cbow:
            return self.sampling.shared_noise(self.sampling.pairs_a_token)
        spare = 3 if self.method.dim < 200 else 1  # long vectors gain nothing measurable from more
        return round(min(self.method.negative + spare, 5.2 * math.sqrt(self.method.negative)))

    def _prepare_noise(self, fresh: int) -> Array:
        """Returns how often each output row is used in an epoch."""
        sampling = self.sampling
        self.noise, self.worst_loss = alias_table(sampling.noise), sampling.worst_loss
        return np.asarray(sampling.uses + sampling.noise * sampling.uses.sum() / ROWS * fresh)

    def _prepare_tree(self, counts: Longs) -> Array:
        """Returns how often each node is used in an epoch."""
        self.links = huffman_links(counts)
        owners, paths = word_paths(self.links)
        self.tree = Tree(np.searchsorted(owners, np.arange(len(counts) + 1)), paths)
        node_uses = np.bincount(paths >> 1, self.sampling.uses[owners])
        self.worst_loss = 1.5 * node_uses.sum() / self.sampling.uses.sum() * math.log(2)
        return node_uses

    def _allocate(self, inputs: int, outputs: int) -> None:
        plan, threads = self.plan, self.run.threads
        passage = plan.slice_length + 2 * plan.window if self.ngrams else 0
        own = SCRATCH_ROWS + 2 * (plan.hot_inputs + plan.hot_outputs + passage)
        self.run.require_room(4 * (inputs + outputs) * plan.stride, "The weights")
        self.flat = aligned_zeros((inputs + outputs + threads * own) * plan.stride)
        rows = self.flat.reshape(-1, plan.stride)[:, : self.method.dim]
        randomize(rows[:inputs], self.run.seed)
        if self.ngrams:
            self.ngrams.scale_start(rows[:inputs])
        self.weights = {"ngrams" if self.ngrams else "word": rows[:inputs]}
        self.weights["nodes" if self.tree else "context"] = rows[inputs : inputs + outputs]
        longest_path = int(np.diff(self.tree.starts).max()) if self.tree else 0
        cycle = len(self.tables.schedule.order)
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
        flat, plan, tables = self.flat, self.plan, self.tables
        features = self.noise, self.tree, self.ngrams.parts if self.ngrams else None
        next_slice, losses = np.zeros(1, np.int64), np.zeros((len(steps), 2))

        def work(thread: int) -> None:
            space, composed = self.workspaces[thread]
            copies = (flat, tables.schedule, space.base + SCRATCH_ROWS * plan.stride, plan.stride)
            sync_all(*copies)
            train_slices(flat, ids, plan, tables, space, *features, composed, seed, starts, rates, next_slice, losses)
            sync_all(*copies)

        if steps:
            self.run.map(work, range(min(self.run.threads, len(steps))))
        else:
            work(0)  # compiles, on the thread that Ctrl-C reaches
        return losses

    def restore(self, model: "Model") -> None:
        try:
            if self.ngrams and model.subwords:
                self.ngrams.restore(self.weights["ngrams"], model.state["word"], model.subwords)
                outputs = model.state["nodes"] if self.tree else np.asarray(model.context_vectors)
                self.weights["nodes" if self.tree else "context"][: len(model) - bool(self.tree)] = outputs
            else:
                super().restore(model)
            if self.links is not None and not np.array_equal(self.links, model.parameters["tree"]):
                self.weights["nodes"][:] = 0  # they belong to another tree
        except (LookupError, ValueError) as error:
            raise damaged_state(error) from error

    def counts_by_row(self, counts: Array) -> dict[str, Array]:
        return super().counts_by_row(counts) | ({"ngrams": self.ngrams.row_counts(counts)} if self.ngrams else {})

    def place(self, rows: Longs, vectors: Floats) -> None:
        if self.ngrams:
            self.ngrams.place(self.weights["ngrams"], rows, vectors)
        else:
            super().place(rows, vectors)

    def release(self) -> dict[str, Array]:
        return squeeze_in_place(self.flat, self.weights)

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> dict[str, Any]:
        extras: dict[str, Any] = {} if self.links is None else {"parameters": {"tree": self.links}}
        if not self.ngrams:
            return super().model_parts(weights, exact=exact) | extras
        inputs = weights.pop("ngrams")
        parts = super().model_parts(weights | {"word": self.ngrams.vectors(inputs)}, exact=False)
        parts["state"]["word"] = inputs[: len(parts["matrix"])]
        return parts | extras | {"subwords": self.ngrams.subwords(inputs)}
