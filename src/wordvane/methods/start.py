"""Start training from an earlier model or from pretrained vectors."""

import itertools
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from wordvane.arrays import Floats, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.methods.blending import FineTuner
from wordvane.methods.loop import Loop
from wordvane.methods.method import IterativeMethod
from wordvane.methods.model import Model
from wordvane.methods.trainer import MakeTrainer, Trainer, damaged_state, word_vectors
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import MIN_COUNT, Corpus
from wordvane.text.regrouping import joined_vocabulary, with_vocabulary
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Vectors

_UNCOUNTED = "uncounted"  # in a model's state: occurrences behind its vectors that are not in its `counts`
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
    if all(a < b for a, b in itertools.pairwise(vectors.words)):  # type: ignore[operator]
        # A sorted file says nothing about frequency, so the corpus ranks its words.
        ranks[np.argsort(-np.bincount(rows[rows >= 0], new[rows >= 0], size), kind="stable")] = ranks.copy()
    in_tail = np.maximum(ranks, min(_CORE_WORDS, size))
    return np.asarray(MIN_COUNT * (size / in_tail) ** _TAIL_EXPONENT * in_tail / ranks, np.int64)


def _start(vectors: Vectors, corpus: Corpus, rows: Longs, held: list[int], *, whole: bool) -> Start:
    """With the `whole` vocabulary, counts add up. Otherwise they are the corpus's."""

    def matched(counts: Longs) -> Longs:
        return np.where(rows >= 0, counts[rows], 0)

    evidence = vectors.counts
    if isinstance(vectors, Model) and (uncounted := vectors.state.get(_UNCOUNTED)) is not None:
        if uncounted.shape != (len(vectors),) or uncounted.dtype != np.int64:
            raise damaged_state(f"{_UNCOUNTED} has the shape {uncounted.shape} and the type {uncounted.dtype}")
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
        corpus = with_vocabulary(corpus, joined_vocabulary(vectors.words, corpus.words, corpus.words[0]), run)
        rows = np.append(np.arange(len(vectors)), _rows_in(vectors, corpus.words[len(vectors) :]))
    elif missing := [] if freeze is None else np.setdiff1d(held, rows).tolist():
        vocabulary = joined_vocabulary(corpus.words, vectors.keys.at(missing), corpus.words[0])
        corpus = with_vocabulary(corpus, vocabulary, run)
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


def _fine_tuner(
    method: IterativeMethod, trainer: Trainer, start: Start, run: Run, *, blend_contexts: bool
) -> FineTuner:
    frozen = start.frozen
    uncounted = start.evidence + start.corpus.counts - (0 if start.counts is None else start.counts)
    # The context vectors of frozen words go on learning, and would show in the sum.
    kept = start.vectors.matrix[start.rows[frozen]] if trainer.adds_context else None

    def amend(parts: dict[str, Any]) -> None:
        parts["counts"] = start.counts
        if uncounted.any():
            parts["state"][_UNCOUNTED] = uncounted
        if kept is not None:
            parts["matrix"][frozen] = kept

    tuner = FineTuner(trainer, amend)
    if method.blends:
        run.require_room(8 * int(np.count_nonzero(start.corpus.counts)) * method.dim, "A copy of the starting vectors")
        tuner.anchor(start.corpus, start.evidence, frozen, contexts=blend_contexts)
    return tuner


def from_pretrained(method: IterativeMethod, make: MakeTrainer, start: Start, run: Run) -> Loop:
    if start.vectors.dim != method.dim:
        raise WordvaneError(
            f"The pretrained vectors have {start.vectors.dim} dimensions, but {spelled('dim')} is {method.dim}."
        )
    found = np.flatnonzero(start.rows >= 0)
    trainer, vectors = make(start.corpus, start.frozen), start.vectors.matrix[start.rows[found]]
    if trainer.adds_context:  # so that the sum starts as the pretrained vector
        trainer.weights["context"][found] = 0
    trainer.place(found, vectors)
    # Context vectors have nothing to forget, and matter to the blend only if they are a part of the finished vectors.
    tuner = _fine_tuner(method, trainer, start, run, blend_contexts=trainer.adds_context)
    return Loop(method, start.corpus, run, tuner, origin={"pretrained": _checksum(vectors, start.held)})


def from_model(method: IterativeMethod, make: MakeTrainer, start: Start, run: Run) -> Loop:
    model = start.vectors
    assert isinstance(model, Model)
    method.require_same(model, ("method", "dim", *method.structure))
    if model.dim != method.dim:
        raise WordvaneError(
            f"The model was trained with {method.dim} dimensions, but was then given a matrix with {model.dim}. "
            f"To start from that matrix, use {spelled('pretrained')}."
        )
    trainer = make(start.corpus, start.frozen)
    trainer.restore(model)
    if "word" in model.state:  # which knows nothing of a matrix that was assigned since
        trainer.place(np.arange(len(model)), word_vectors(model))
    tuner = _fine_tuner(method, trainer, start, run, blend_contexts=True)
    return Loop(method, start.corpus, run, tuner, origin={"updated": _checksum(model.matrix, start.held)})
