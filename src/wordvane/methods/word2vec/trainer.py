"""Train word2vec on the CPU's threads, which take slices of the text and update shared weights (Hogwild)."""

import math
from abc import ABC
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Floats, Ids, Longs, Mask, sealed
from wordvane.errors import WordvaneError
from wordvane.kernels.cbow import Positions, Windows, new_positions, new_windows
from wordvane.kernels.hierarchical import Tree, huffman_links
from wordvane.kernels.ngrams import Composed, new_composed
from wordvane.kernels.random import alias_table
from wordvane.kernels.registers import ROWS
from wordvane.kernels.replicas import hot_rows, sync_all, sync_schedule
from wordvane.kernels.simd import LINE, aligned_zeros, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.windows import band, shuffle_lines
from wordvane.kernels.word2vec import SCRATCH_ROWS, Plan, Tables, Workspace, new_workspace, train_slices
from wordvane.methods.word2vec.ngrams import Ngrams
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.methods.word2vec.outputs import word_paths
from wordvane.methods.word2vec.sampling import Sampling, randomize, without_repeated_end
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.training.centring import CENTRING, Centring
from wordvane.training.model import ModelParts
from wordvane.training.trainer import Trainer, centring_of, damaged_state, squeeze_in_place

if TYPE_CHECKING:
    from wordvane.training.model import Model


class Batch(NamedTuple):
    """Some steps of an epoch."""

    ids: Ids
    seed: int
    starts: Longs
    rates: Floats


def _scattered(steps: range, total: int, rng: np.random.Generator) -> Longs:
    """Part of a permutation of range(total) that never stays in one place, made without holding all of it."""
    stride = int(total * rng.uniform(0.3, 0.45))
    while math.gcd(stride, total) != 1:
        stride += 1
    first = (int(rng.integers(total)) + steps.start * stride) % total
    return (first + np.arange(len(steps)) * stride) % total


class SliceTrainer(Trainer, ABC):
    """A step is one slice of `slice_length` ids, which a subclass sets along with `steps`."""

    slice_length: int

    def __init__(self, method: Word2VecOptions, corpus: Corpus, run: Run) -> None:
        assert method.epochs is not None
        self.method, self.ids, self.run, self.sampling = method, corpus.ids, run, Sampling(method, corpus)
        self.epochs, self.work, self.adds_context = method.epochs, corpus.tokens, bool(method.add_context)
        self.context_weight = method.added_context
        self.cbow, self.dense = method.is_cbow, ("context",) if method.objective == "softmax" else ()
        self._shuffled, self._shuffled_epoch = self.sampling.room_to_shuffle(corpus.ids, run), -1

    def cut(self, slice_length: int) -> None:
        self.slice_length, self.steps = slice_length, -(-len(self.ids) // slice_length)

    def batch(self, epoch: int, steps: range) -> Batch:
        rng = np.random.default_rng([self.run.seed, epoch])
        seed = int(rng.integers(1 << 62))
        if self._shuffled is not None and self._shuffled_epoch != epoch:
            shuffle_lines(self.ids, seed + 2, self._shuffled)
            self._shuffled_epoch = epoch
        done = (epoch * self.steps + np.arange(steps.start, steps.stop)) / (self.epochs * self.steps)
        return Batch(
            self.ids if self._shuffled is None else sealed(self._shuffled),
            seed,
            _scattered(steps, self.steps, rng) * self.slice_length,
            self.sampling.rates(done),
        )


_SLICE_LENGTH = 512  # short slices in a scattered order learn better than long ones
_PRODUCTS_A_SLICE = 1 << 27  # shortens the slices of extreme settings, to keep Ctrl-C prompt
_ROW_COST = 100  # of listing a row in a tile, in products
_TYPICAL_PATH = 12
_SAFE_RATE = 0.001  # too small to overshoot even if a whole tile is one word
_MANY_WORDS = 10_000  # fewer leave too little memory behind to be worth returning


class ThreadSpace(NamedTuple):
    """One thread's buffers, with None for the features that a run does not use."""

    work: Workspace
    composed: Composed | None
    windows: Windows | None
    positions: Positions | None


class TileTrainer(SliceTrainer):
    """One flat array holds the kept copies of composed words, all the weights, and then each thread's own rows."""

    noise: Array | None = None
    tree: Tree | None = None
    links: Ids | None = None
    fixed_shapes = ("positions",)

    def __init__(self, method: Word2VecOptions, corpus: Corpus, run: Run, frozen: Mask) -> None:
        super().__init__(method, corpus, run)
        if method.subwords and frozen.any():
            raise WordvaneError(f"Words share their n-grams, so {spelled('freeze')} cannot apply with subwords.")
        sampling, uses = self.sampling, self.sampling.uses
        stride, shared = round_up(method.dim, LINE), self._shared_noise()
        fresh = sampling.fresh_noise(shared)
        products = (stride + _ROW_COST) * (2 * sampling.window + shared) * (1 if method.negative else _TYPICAL_PATH)
        self.cut(min(_SLICE_LENGTH, round_up(_PRODUCTS_A_SLICE // products + 1, ROWS)))

        output_uses = (
            self._prepare_noise(fresh) if method.negative else self._prepare_tree(method.output_counts(corpus))
        )
        self.ngrams = None
        if method.subwords:
            self.ngrams = Ngrams(method, corpus.words, uses / self.steps, run.threads, self.steps)
        kept = len(self.ngrams.parts.kept_uses) if self.ngrams else 0
        inputs, input_stride = 2 * kept + self.input_rows(corpus), stride * (2 if self.ngrams else 1)
        self._copies_are_current = False

        # A thread that waits for a core would sit on stale copies.
        copying = run.threads if run.threads <= machine.cores() else 1
        self.plan = plan = Plan(
            dim=method.dim,
            width=round_up(method.dim, LANES),
            stride=stride,
            output_base=inputs * stride,
            input_stride=input_stride,
            # Copies of composed words would make the result depend on the number of threads.
            hot_inputs=0 if self.ngrams or frozen.any() else hot_rows(uses * self.epochs, copying),
            hot_outputs=hot_rows((uses if method.negative else output_uses) * self.epochs, copying),
            window=sampling.window,
            fixed_window=sampling.fixed_window,
            negative=method.negative or 0,
            shared=shared,
            fresh=fresh,
            slice_length=self.slice_length,
            largest_divisor=max(sampling.rate / _SAFE_RATE, 1.0),
            loss_chance=sampling.loss_chance,
        )
        hot = np.r_[: plan.hot_inputs, inputs : inputs + plan.hot_outputs]
        hot_uses = np.r_[uses[: plan.hot_inputs], output_uses[: plan.hot_outputs]] / self.steps
        exchanges = sync_schedule(hot * stride, hot_uses, run.threads)
        self.tables = Tables(
            sampling.keep, band(sampling.window, fixed=sampling.fixed_window), without_repeated_end(frozen), exchanges
        )
        if self.ngrams or len(uses) > _MANY_WORDS:
            machine.return_freed_memory()
        self._allocate(2 * kept, inputs, len(output_uses))

    def input_rows(self, corpus: Corpus) -> int:
        return len(self.ngrams.terms) if self.ngrams else len(corpus.words)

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

    def _allocate(self, kept: int, inputs: int, outputs: int) -> None:
        plan, threads, stride = self.plan, self.run.threads, self.plan.stride
        buffered = plan.slice_length + 2 * plan.window if self.ngrams else 0
        offsets = 2 * plan.window if self.method.weighs_positions else 0
        shared, copies = inputs + outputs + offsets, SCRATCH_ROWS + 2 * (plan.hot_inputs + plan.hot_outputs)
        own = copies + 2 * (buffered + offsets) + 1
        self.run.require_room(4 * shared * stride, "The weights")
        self.flat = aligned_zeros((shared + threads * own) * stride)
        rows = self.flat.reshape(-1, stride)[:, : self.method.dim]
        self.weights = {"composed": rows[:kept]} if kept else {}
        self.weights["ngrams" if self.ngrams else "word"] = rows[kept:inputs]
        self.weights["nodes" if self.tree else "context"] = rows[inputs : inputs + outputs]
        randomize(rows[kept:inputs], self.run.seed, self.run)
        if self.ngrams:
            self.ngrams.scale_start(rows[kept:inputs])
        if offsets:
            self.weights["positions"] = rows[inputs + outputs : shared]
            self.weights["positions"][:] = 1
        longest_path = int(np.diff(self.tree.starts).max()) if self.tree else 0

        def space(thread: int) -> ThreadSpace:
            base, due = (shared + thread * own) * stride, thread * len(self.tables.schedule.order) // threads
            positions = (shared - offsets) * stride, base + (copies + 2 * buffered) * stride
            return ThreadSpace(
                new_workspace(plan, base, due, longest_path),
                new_composed(self.ngrams.parts, buffered, base + copies * stride) if self.ngrams else None,
                new_windows(plan.window, plan.width) if self.cbow else None,
                new_positions(plan.window, *positions, stride) if offsets else None,
            )

        self.workspaces = list(map(space, range(threads)))

    def inputs_changed(self) -> None:
        """Note that the n-gram rows were set from outside, so that the copies of common words are composed anew."""
        self._copies_are_current = False

    def advance(self, epoch: int, steps: range) -> Array:
        if self.ngrams and "composed" in self.weights and not self._copies_are_current:
            copies = self.weights["composed"]
            copies[::2] = copies[1::2] = self.ngrams.vectors(self.weights["ngrams"], len(copies) // 2)
            self._copies_are_current = True
        ids, seed, starts, rates = self.batch(epoch, steps)
        parts, first_step = self.ngrams.parts if self.ngrams else None, epoch * self.steps + steps.start
        next_slice, losses = np.zeros(1, np.int64), np.zeros((len(steps), 2))

        def work(thread: int) -> None:
            space = self.workspaces[thread]
            features = self.noise, self.tree, parts, space.composed, space.windows, space.positions
            arguments = (*features, seed, first_step, starts, rates, next_slice, losses)
            train_slices(self.flat, ids, self.plan, self.tables, space.work, *arguments)

        self.on_threads(work, len(steps))
        return losses

    def on_threads(self, work: Callable[[int], None], steps: int) -> None:
        """Call `work` with each thread's number, and exchange that thread's copies of hot rows before and after."""

        def synchronized(thread: int) -> None:
            base = self.workspaces[thread].work.base + SCRATCH_ROWS * self.plan.stride
            sync_all(self.flat, self.tables.schedule, base, self.plan.stride)
            work(thread)
            sync_all(self.flat, self.tables.schedule, base, self.plan.stride)

        if steps:
            self.run.map(synchronized, range(min(self.run.threads, steps)))
        else:
            synchronized(0)  # compiles, on the thread that Ctrl-C reaches

    def restore(self, model: "Model") -> None:
        try:
            centring = centring_of(model)
            if self.ngrams and (saved := model.subwords):
                saved = replace(saved, matrix=centring.undone(saved.matrix, ngrams=True)) if centring else saved
                own = centring.undone(model.state["word"], ngrams=True) if centring else model.state["word"]
                self.ngrams.restore(self.weights["ngrams"], own, saved)
                outputs = model.state["nodes"] if self.tree else np.asarray(model.context_vectors)
                self.weights["nodes" if self.tree else "context"][: len(model) - bool(self.tree)] = outputs
                if "positions" in self.weights:
                    self.weights["positions"][:] = model.state["positions"]
                # Only a checkpoint has the copies. They fit if it is of this run, and an update will `place` its words.
                copies, ours = model.state.get("composed"), self.weights.get("composed")
                self._copies_are_current = False
                if copies is not None and ours is not None and copies.shape == ours.shape:
                    ours[:], self._copies_are_current = copies, True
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
            self.inputs_changed()
        else:
            super().place(rows, vectors)

    def release(self) -> dict[str, Array]:
        return squeeze_in_place(self.flat, self.weights)

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        if self.ngrams:
            inputs = weights.pop("ngrams")
            if not exact:
                weights.pop("composed", None)
            parts = super().model_parts(weights | {"word": self.ngrams.vectors(inputs)}, exact=False)
            parts.state["word"], parts.subwords = inputs[: len(parts.matrix)], self.ngrams.subwords(inputs)
        else:
            parts = super().model_parts(weights, exact=exact)
        if self.links is not None:
            parts.parameters["tree"] = self.links
        return parts

    def centre(self, parts: ModelParts) -> None:
        if not self.method.centre:
            return
        context = parts.context_vectors
        added = 0 if context is None else self.method.added_context * context.mean(axis=0, dtype=np.float64)
        centring = self.centring or Centring.fit(parts.matrix, added)
        centring.apply(parts.matrix)
        if parts.subwords:  # the words' own rows are the first of these
            centring.apply(parts.subwords.matrix, ngrams=True)
        parts.state[CENTRING] = centring.pack()
