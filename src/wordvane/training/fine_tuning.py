"""Fine-tune an earlier model or pretrained vectors on new text, without forgetting.

Each row keeps the share of its change that the new text's evidence earns. Training runs freely, and that blend is made
only when a model is, so it needs nothing of a kernel or a back end.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask, row_batches
from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import MIN_COUNT, Corpus, joined_vocabulary
from wordvane.text.stream import parts
from wordvane.text.tokenizer import Key
from wordvane.training.iterative import IterativeMethod
from wordvane.training.loop import Loop
from wordvane.training.model import UNBLENDED, UNCOUNTED, Model, ModelParts
from wordvane.training.trainer import Trainer, centring_of, damaged_state, word_vectors
from wordvane.vectors.vectors import Vectors

_WINDOW = 5
_COMMON = 1e-4  # the frequency at which a neighbour counts half, as in SIF weighting
_WORTH = 10  # occurrences, if all the neighbours are well known


def _guess_new_words(corpus: Corpus, old: Longs, tables: list[Floats]) -> tuple[list[Floats], Array]:
    """For each word that is in the corpus and has no `old` count: a mean from each table, and the count it is worth.

    A neighbour counts as far as its vector rests on the old text, since otherwise that vector is about to change.
    """
    from scipy.sparse import csr_array  # most training needs no SciPy

    size, total = len(old), old + corpus.counts
    wanted = (old == 0) & (corpus.counts > 0)
    places, found = np.append(np.where(wanted, wanted.cumsum() - 1, -1), -1), int(wanted.sum())
    rarity, settled = _COMMON / (_COMMON + total / total.sum()), old / np.maximum(total, 1)
    sums, known, seen = [np.zeros((found, table.shape[1]), np.float32) for table in tables], *np.zeros((2, found))
    # A corpus that lies on a cluster's workers has no ids here, and its new words get no guess.
    for part in parts(corpus.ids) if found and corpus.is_local else ():
        owners, neighbours = _pairs(np.minimum(part, size), places)
        weights = rarity[neighbours] * settled[neighbours]
        known += np.bincount(owners, weights, found)
        seen += np.bincount(owners, rarity[neighbours], found)
        (rows, owners), (columns, neighbours) = (np.unique(ids, return_inverse=True) for ids in (owners, neighbours))
        pairs = csr_array((weights.astype(np.float32), (owners, neighbours)), (len(rows), len(columns)))
        for table, table_sums in zip(tables, sums, strict=True):
            table_sums[rows] += pairs @ table[columns]
    for table_sums in sums:
        table_sums /= np.maximum(known, 1e-30)[:, None]
    return sums, _WORTH * known / np.maximum(seen, 1e-30)


def _pairs(ids: Array, places: Longs) -> tuple[Longs, Longs]:
    """The place of each wanted word, once for each word of the vocabulary in its window, and those words."""
    ids = np.pad(ids, 1, constant_values=-1)
    starts, owners, neighbours = np.flatnonzero(places[np.maximum(ids, -1)] >= 0), [], []
    for direction in (-1, 1):
        at = starts
        for offset in range(direction, direction * (_WINDOW + 1), direction):
            at = at[ids[at + offset] >= 0]  # a line's end closes the window
            paired = at[ids[at + offset] < len(places) - 1]
            owners.append(places[ids[paired]])
            neighbours.append(ids[paired + offset])
    return np.concatenate(owners), np.concatenate(neighbours)


_DOUBT = 10  # added to a known word's old count, since training overfits a few new occurrences
_RELIABLE_COUNT = 20  # from which a row counts in full toward the common drift
_STILL_ROWS = 10  # added to that mean, so that the change of a few words is not taken for a drift of all


@dataclass(frozen=True)
class _Blend:
    """The rows of one array of weights that training can change."""

    rows: Longs
    start: Floats
    shares: Floats  # of its change that each row keeps
    drift_weights: Floats

    def apply(self, weights: Floats) -> None:
        """Known words also drift together, which is undone. New words must follow, or they would be left behind."""
        blocks = row_batches(len(self.rows))
        drift = np.zeros(weights.shape[1], np.float32)
        for at in blocks:
            drift += (self.drift_weights[at, None] * (weights[self.rows[at]] - self.start[at])).sum(axis=0)
        for at in blocks:
            change = weights[self.rows[at]] - self.start[at] - drift
            weights[self.rows[at]] = self.start[at] + self.shares[at, None] * change


def _blend_of(weights: Floats, old: Array, new: Array, changing: Mask, frozen: Mask, *, drifts: bool) -> _Blend:
    """All arguments have an entry for each row of the weights."""
    shares = np.where(old > 0, new / (new + old + _DOUBT), 1).astype(np.float32)
    reliable = np.minimum(np.minimum(old, new) / _RELIABLE_COUNT, 1) * drifts
    drift_weights = (reliable * (1 - shares) / (reliable.sum() + _STILL_ROWS)).astype(np.float32)
    rows = np.flatnonzero(changing & ~frozen)
    return _Blend(rows, weights[rows], shares[rows], drift_weights[rows])


_CORE_WORDS, _TAIL_EXPONENT = 5000, 1.5  # Zipf's law holds for the commonest words, and then counts fall faster


@dataclass(frozen=True)
class Start:
    """Starting vectors, matched with a corpus. The arrays have an entry for each word of the corpus.

    Attributes:
        rows: its row in `vectors`, or -1.
        evidence: how often it was seen before; at least 1 if it has a row.
        counts: those of the model to be made, if they are known.
        held: the frozen rows of `vectors`.
    """

    vectors: Vectors
    corpus: Corpus
    rows: Longs
    evidence: Longs
    counts: Longs | None
    held: list[int]

    @property
    def frozen(self) -> Mask:
        return np.isin(self.rows, self.held)


def _estimated_counts(vectors: Vectors, rows: Longs, new: Longs) -> Longs:
    """Published files list the commonest words first, down to a count of about 5."""
    size = len(vectors)
    ranks = np.arange(1.0, size + 1)
    if vectors.keys.are_sorted:
        # A sorted file says nothing about frequency, so the corpus ranks its words.
        ranks[np.argsort(-np.bincount(rows[rows >= 0], new[rows >= 0], size), kind="stable")] = ranks.copy()
    in_tail = np.maximum(ranks, min(_CORE_WORDS, size))
    return np.asarray(MIN_COUNT * (size / in_tail) ** _TAIL_EXPONENT * in_tail / ranks, np.int64)


def _start(vectors: Vectors, corpus: Corpus, rows: Longs, held: list[int], *, whole: bool) -> Start:
    """With the `whole` vocabulary, counts add up. Otherwise they are the corpus's."""

    def matched(counts: Longs) -> Longs:
        return np.where(rows >= 0, counts[rows], 0)

    evidence = vectors.counts
    if isinstance(vectors, Model) and (uncounted := vectors.state.get(UNCOUNTED)) is not None:
        if uncounted.shape != (len(vectors),) or uncounted.dtype != np.int64:
            raise damaged_state(f"{UNCOUNTED} has the shape {uncounted.shape} and the type {uncounted.dtype}")
        evidence = uncounted if evidence is None else evidence + uncounted
    if evidence is None:
        evidence = _estimated_counts(vectors, rows, corpus.counts)
    counts: Longs | None = corpus.counts
    if whole:
        counts = None if vectors.counts is None else corpus.counts + matched(vectors.counts)
    return Start(vectors, corpus, rows, matched(np.maximum(evidence, 1)), counts, held)


def _frozen_rows(vectors: Vectors, freeze: Sequence[Key] | None) -> list[int]:
    return list(range(len(vectors))) if freeze is None else [vectors.index(vectors.as_key(word)) for word in freeze]


def _rows_in(vectors: Vectors, words: Sequence[Key]) -> Longs:
    return np.array([-1 if (row := vectors.find(vectors.as_key(word))) is None else row for word in words], np.int64)


def start_of_pretrained(
    vectors: Vectors, corpus: Corpus, run: Run, freeze: Sequence[Key] | None, *, keep_vocabulary: bool
) -> Start:
    """`freeze` lists words, which join the vocabulary however rare they are. None stands for all that match."""
    held, rows = _frozen_rows(vectors, freeze), _rows_in(vectors, corpus.words)
    if not (rows >= 0).any():
        raise WordvaneError(f"No word of the corpus, such as {corpus.words[0]!r}, is among the pretrained vectors.")
    if keep_vocabulary:
        corpus = corpus.with_vocabulary(joined_vocabulary(vectors.words, corpus.words, corpus.words[0]), run)
        rows = np.append(np.arange(len(vectors)), _rows_in(vectors, corpus.words[len(vectors) :]))
    elif missing := [] if freeze is None else np.setdiff1d(held, rows).tolist():
        vocabulary = joined_vocabulary(corpus.words, vectors.keys.at(missing), corpus.words[0])
        corpus = corpus.with_vocabulary(vocabulary, run)
        rows = np.append(rows, missing)
    start = _start(vectors, corpus, rows, held, whole=keep_vocabulary)
    found, left_out = rows[rows >= 0], len(vectors) - len(np.unique(rows[rows >= 0]))
    run.remark(
        f"{len(found):,} of {len(rows):,} words start from pretrained vectors, and {start.frozen.sum():,} are frozen."
        + (f" The other {left_out:,} pretrained words are left out; --keep-vocabulary keeps them." if left_out else "")
    )
    return start


def start_of_model(model: Model, corpus: Corpus, freeze: Sequence[Key] | None) -> Start:
    """The corpus's vocabulary begins with the model's. `freeze` lists words, or is None for all the model's."""
    rows = np.append(np.arange(len(model)), np.full(len(corpus.words) - len(model), -1))
    return _start(model, corpus, rows, _frozen_rows(model, freeze), whole=True)


def _checksum(matrix: Floats, frozen: Sequence[int]) -> str:
    return f"{zlib.crc32(np.sort(frozen).astype(np.int64).data, zlib.crc32(matrix.data)):08x}"


class FineTuner(Trainer):
    """A trainer that holds its starting weights, and whose models are a blend of those and the trained ones.

    Args:
        inner: the trainer, with the starting weights in place.
        start: what it started from.
    """

    def __init__(self, inner: Trainer, start: Start) -> None:
        self.inner, self.start, self.frozen = inner, start, start.frozen
        self.blends: dict[str, _Blend] = {}
        self.uncounted = start.evidence + start.corpus.counts - (0 if start.counts is None else start.counts)
        # The context vectors of frozen words go on learning, and would show in the sum. Centring rounds.
        self.frozen_vectors = start.vectors.matrix[start.rows[self.frozen]]
        self._follow()

    def _follow(self) -> None:
        inner = self.inner
        self.epochs, self.steps, self.work, self.unit = inner.epochs, inner.steps, inner.work, inner.unit
        self.worst_loss, self.adds_context = inner.worst_loss, inner.adds_context

    def anchor(self, *, contexts: bool) -> None:
        """Blend with the weights as they are now, by each word's earlier count and that in the corpus."""
        corpus, old, frozen = self.start.corpus, self.start.evidence, self.frozen
        olds, news, held = map(self.inner.counts_by_row, (old, corpus.counts, frozen))
        for name, now in news.items():
            if contexts or not name.startswith("context"):
                changing, fixed = (now > 0) | (name in self.inner.dense), (held[name] > 0) & (name == "word")
                drifts = name in ("word", "context")
                self.blends[name] = _blend_of(self.weights[name], olds[name], now, changing, fixed, drifts=drifts)
        if "word" in self.blends:  # n-grams need no guess, and make a better one
            self._anchor_new_words(corpus, old)

    def _anchor_new_words(self, corpus: Corpus, old: Longs) -> None:
        """A few occurrences cannot fix a whole vector, so a new word is blended with a guess."""
        names, rows = ("word", "context")[: 1 + self.adds_context], np.flatnonzero((old == 0) & (corpus.counts > 0))
        guesses, worth = _guess_new_words(corpus, old, [self.weights[name] for name in names])
        for name, guess in zip(names, guesses, strict=True):
            blend = self.blends[name]
            _, at, chosen = np.intersect1d(blend.rows, rows, assume_unique=True, return_indices=True)
            blend.start[at], counts = guess[chosen], corpus.counts[rows[chosen]]
            blend.shares[at] = counts / (counts + worth[chosen])

    @property
    def weights(self) -> dict[str, Array]:  # type: ignore[override]
        return self.inner.weights

    def prepare(self, epoch: int) -> None:
        self.inner.prepare(epoch)
        self._follow()

    def advance(self, epoch: int, steps: range) -> Array:
        losses = self.inner.advance(epoch, steps)
        self._follow()
        return losses

    def bytes_to_save(self) -> int:
        copies = sum(self.weights[name].nbytes + blend.start.nbytes for name, blend in self.blends.items())
        return self.inner.bytes_to_save() + copies

    def release(self) -> dict[str, Array]:
        return self.inner.release()

    def restore(self, model: Model) -> None:
        """Resume from a checkpoint of this run."""
        self.inner.restore(model)
        self._follow()
        for name, blend in self.blends.items():
            if (unblended := model.state.get(UNBLENDED + name)) is not None:  # earlier versions did not blend
                if unblended.shape != blend.start.shape:
                    raise damaged_state(f"{UNBLENDED}{name} has the shape {unblended.shape}")
                self.weights[name][blend.rows] = unblended

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> ModelParts:
        unblended = {UNBLENDED + name: weights[name][blend.rows] for name, blend in self.blends.items() if exact}
        for name, blend in self.blends.items():
            weights[name] = np.require(weights[name], requirements="W")
            blend.apply(weights[name])
        parts = self.inner.model_parts(weights, exact=exact)
        parts.state |= unblended
        if self.uncounted.any():
            parts.state[UNCOUNTED] = self.uncounted
        # A read-only matrix is a view of the weights, in which those rows are unchanged.
        if parts.matrix.flags.writeable and not self.inner.centring:
            parts.matrix[self.frozen] = self.frozen_vectors
        return parts

    def centre(self, parts: ModelParts) -> None:
        self.inner.centre(parts)
        if self.inner.centring:
            parts.matrix[self.frozen] = self.frozen_vectors

    def model_counts(self, corpus: Corpus) -> Longs | None:
        return self.start.counts


def _fine_tuner(
    method: IterativeMethod, trainer: Trainer, start: Start, run: Run, *, blend_contexts: bool
) -> FineTuner:
    tuner = FineTuner(trainer, start)
    if method.blends:
        run.require_room(8 * int(np.count_nonzero(start.corpus.counts)) * method.dim, "A copy of the starting vectors")
        tuner.anchor(contexts=blend_contexts)
    return tuner


def check_pretrained(method: IterativeMethod, vectors: Vectors) -> None:
    """Refuse vectors that the method cannot start from."""
    if vectors.dim != method.dim:
        raise WordvaneError(
            f"The pretrained vectors have {vectors.dim} dimensions, but {spelled('dim')} is {method.dim}."
        )


def check_update(method: IterativeMethod, model: Model) -> None:
    """Refuse resolved options with which the model cannot be trained further."""
    method.require_same(model, ("method", "dim", *method.structure))
    if model.dim != method.dim:
        raise WordvaneError(
            f"The model was trained with {method.dim} dimensions, but was then given a matrix with {model.dim}. "
            f"To start from that matrix, use {spelled('pretrained')}."
        )


def from_pretrained(method: IterativeMethod, trainer: Trainer, start: Start, run: Run) -> Loop:
    found = np.flatnonzero(start.rows >= 0)
    vectors = start.vectors.matrix[start.rows[found]]
    if trainer.adds_context:  # so that the sum starts as the pretrained vector
        trainer.weights["context"][found] = 0
    trainer.place(found, vectors)
    # Context vectors have nothing to forget, and matter to the blend only if they are a part of the finished vectors.
    tuner = _fine_tuner(method, trainer, start, run, blend_contexts=trainer.adds_context)
    return Loop(method, start.corpus, run, tuner, origin={"pretrained": _checksum(vectors, start.held)})


def from_model(method: IterativeMethod, trainer: Trainer, start: Start, run: Run) -> Loop:
    model = start.vectors
    assert isinstance(model, Model)
    trainer.restore(model)
    centring, centres = centring_of(model), method.as_dict().get("centre")
    if centring and centres and method.added_context == model.method.added_context:
        trainer.centring = centring
    elif (centring or centres) and start.held:
        raise WordvaneError(
            "This update changes how the vectors are centred, so frozen words would no longer fit the others. "
            f"First update without {spelled('freeze')}, or keep the model's {spelled('centre')} and context options."
        )
    if "word" in model.state:  # which knows nothing of a matrix that was assigned since
        trainer.place(np.arange(len(model)), word_vectors(model))
    tuner = _fine_tuner(method, trainer, start, run, blend_contexts=True)
    return Loop(method, start.corpus, run, tuner, origin={"updated": _checksum(model.matrix, start.held)})
