"""Skip-gram with negative sampling on blocks of counts, which gives the same vectors at any number of threads."""

import hashlib
import math

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask, sealed
from wordvane.kernels import pairs
from wordvane.kernels.cooccurrence import Cells
from wordvane.kernels.random import alias_table
from wordvane.kernels.registers import ROWS
from wordvane.kernels.simd import LINE, round_up
from wordvane.kernels.target import LANES
from wordvane.kernels.tile import new_tile
from wordvane.kernels.windows import shuffle_lines, thin
from wordvane.methods.word2vec.averaging import average_with_contexts
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.methods.word2vec.sampling import Sampling, randomize
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.stream import id_spool
from wordvane.training.blocks import GroupBlocks, Objective, Visit

_PAIRS_A_VISIT = 1 << 17  # on average, at most
_PRODUCTS_A_STEP = 1 << 33  # keeps Ctrl-C prompt
_TOKENS_A_CALL = 1 << 22
_ENOUGH_TOKENS = 40_000_000  # a smaller text is sub-sampled several times over, as it would be anew in each epoch


def _seed(*place: int) -> int:
    return int.from_bytes(hashlib.blake2s(repr(place).encode(), digest_size=8).digest(), signed=True)


class SkipGramObjective(Objective):
    cell, side = pairs.CELL, "both"

    def __init__(self, method: Word2VecOptions, corpus: Corpus, seed: int, frozen: Mask | None) -> None:
        assert method.epochs is not None
        self.seed, self.size, self.tokens = seed, len(corpus.words), corpus.tokens
        self.dim, self.epochs, self.adds_context = method.dim, method.epochs, bool(method.add_context)
        self.frozen = np.zeros(self.size, bool) if frozen is None else frozen
        # Fine-tuning, which alone has a mask, must leave alone the words that its text does not change.
        self.averages = frozen is None and not self.adds_context
        self.sampling = sampling = Sampling(method, corpus)
        self.window, self.weighting = sampling.window, "flat" if sampling.fixed_window else "ramp"
        self.stride = round_up(method.dim, LINE)
        varies = sampling.shuffles or sampling.uses.sum() < 0.95 * corpus.counts.sum()
        self.copies = min(math.ceil(_ENOUGH_TOKENS / corpus.tokens), method.epochs) if varies else 1
        shared = [sampling.shared_noise(size) // 2 * 2 for size in range(pairs.LONGEST_BUNDLE + 1)]
        fresh, self.most_shared = [sampling.fresh_noise(count) for count in shared], shared[-1]
        width, negative = round_up(method.dim, LANES), method.negative or 0
        self.plan = pairs.Plan(width, negative, np.array(shared), np.array(fresh), sampling.loss_chance)

    def text_to_count(self, ids: Ids, shard: int, run: Run) -> Ids:
        kept, out = id_spool(run), np.empty(_TOKENS_A_CALL, np.int32)
        shuffled = self.sampling.room_to_shuffle(ids, run)
        for seed in np.random.default_rng([self.seed, 3, shard]).integers(1 << 62, size=self.copies).tolist():
            if shuffled is not None:
                shuffle_lines(ids, seed + 2, shuffled)
            text = ids if shuffled is None else sealed(shuffled)
            for start in range(0, len(ids), _TOKENS_A_CALL):
                stop = min(start + _TOKENS_A_CALL, len(ids))
                kept.append(out[: thin(text, start, stop, self.sampling.keep, seed, out)])
        return sealed(kept.finish())

    def divide(self, pairs: Longs, fewest: int = 1, fitting: int = 1) -> None:
        super().divide(pairs // self.copies, fewest, fitting)
        drawn = self.sampling.uses.sum() * self.sampling.pairs_a_token
        products = drawn * self.stride * self.most_shared / self.groups / fewest  # a cluster's threads share a step
        self.sweeps = math.ceil(max(drawn / self.groups**2 / _PAIRS_A_VISIT, products / _PRODUCTS_A_STEP, 1))
        noise = [self.sampling.noise[group :: self.groups] for group in range(self.groups)]
        self.noise_shares = np.array([part.sum() for part in noise])
        self.noise_tables = [alias_table(part if part.any() else part + 1) for part in noise]

    def deal(self, group: int, counts: Cells, unit: float) -> GroupBlocks:
        scale = unit / (self.copies * self.sweeps * (self.window if self.weighting == "ramp" else 1))
        out = np.empty(len(counts.sums) + (len(counts.starts) - 1) * self.groups, pairs.CELL)
        edges = np.zeros(self.groups + 1, np.int64)
        pairs.deal(*counts, scale, self.noise_shares, edges, np.zeros(self.groups, np.int64), out)
        return GroupBlocks(out, edges, 0.0)

    def initialize(self, words: Floats, contexts: Floats) -> dict[str, Array]:
        randomize(words[:, : self.dim], self.seed)
        return {"word": words[:, : self.dim], "context": contexts[:, : self.dim]}

    def train(self, flat: Floats, cells: Array, visit: Visit) -> tuple[float, float]:
        plan, place = self.plan, (self.seed, visit.words, visit.contexts, visit.sweep)
        most = math.ceil(cells["pairs"].sum(dtype=np.float64)) + min(len(cells), self.size // self.groups + 1)
        contexts, bundles = np.empty(most + pairs.LONGEST_BUNDLE + 2, np.uint16), np.empty(most + 1, pairs.BUNDLE)
        bundles = bundles[: pairs.draw_bundles(cells, _seed(*place, 0), contexts, bundles)]
        sizes = len(plan.shared)
        pairs.gather_tiles(bundles, np.empty((sizes, ROWS), pairs.BUNDLE), np.zeros(sizes, np.int64))
        return pairs.train_bundles(
            flat,
            bundles,
            contexts,
            pairs.Rows(visit.word_offset, visit.context_offset, visit.gap, len(flat) - self.stride),
            plan,
            self.noise_tables[visit.contexts],
            self.frozen[visit.words :: self.groups].copy(),
            _seed(*place, 1),
            float(self.sampling.rates(visit.progress)),
            new_tile(pairs.LONGEST_BUNDLE * ROWS + self.most_shared, self.plan.width),
            np.empty(1 << self.most_shared.bit_length(), np.int64),
        )

    def finish(self, weights: dict[str, Array]) -> None:
        if self.averages:
            average_with_contexts(weights["word"], weights["context"])

    def work(self, cells: int) -> tuple[int, str]:
        return self.tokens, "words"

    def worst_loss(self, untrained: float) -> float:
        return self.sampling.worst_loss
