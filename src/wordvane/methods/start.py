"""Start training from an earlier model or from pretrained vectors."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.methods.loop import Loop
from wordvane.methods.method import IterativeMethod
from wordvane.methods.model import Model
from wordvane.methods.trainer import MakeTrainer
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.regrouping import with_vocabulary
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Vectors

# These decide which weights there are, and what the rows of n-grams mean.
_STRUCTURAL = (
    *("dim", "objective", "subwords", "shortest_ngram", "longest_ngram", "buckets"),
    *("history", "hidden", "direct", "tree"),
)


def _frozen_rows(start: Vectors, freeze: Sequence[Key] | None) -> list[int]:
    return list(range(len(start))) if freeze is None else [start.index(start.as_key(word)) for word in freeze]


def _checksum(matrix: Floats, frozen: Sequence[int]) -> str:
    return f"{zlib.crc32(np.sort(frozen).astype(np.int64).data, zlib.crc32(matrix.data)):08x}"


def from_pretrained(
    method: IterativeMethod, make: MakeTrainer, corpus: Corpus, run: Run, start: Vectors, freeze: Sequence[Key] | None
) -> Loop:
    """`freeze` lists words, which join the vocabulary however rare they are. None stands for all that match."""
    if start.dim != method.dim:
        raise WordvaneError(
            f"The pretrained vectors have {start.dim} dimensions, but {spelled('dim')} is {method.dim}."
        )
    held = _frozen_rows(start, freeze)
    rows = np.array([-1 if (row := start.find(word)) is None else row for word in corpus.words])
    if not (rows >= 0).any():
        raise WordvaneError(f"No word of the corpus, such as {corpus.words[0]!r}, is among the pretrained vectors.")
    if missing := [] if freeze is None else np.setdiff1d(held, rows).tolist():
        corpus = with_vocabulary(corpus, corpus.words + [start.keys[row] for row in missing], run)
        rows = np.append(rows, missing)
    found, frozen = np.flatnonzero(rows >= 0), np.isin(rows, held)
    run.remark(f"{len(found):,} of {len(rows):,} words start from pretrained vectors, and {frozen.sum():,} are frozen.")
    trainer, vectors = make(corpus, frozen), start.matrix[rows[found]]
    trainer.place(found, vectors)
    return Loop(method, corpus, run, trainer, origin={"pretrained": _checksum(vectors, held)})


def from_model(
    method: IterativeMethod, make: MakeTrainer, corpus: Corpus, run: Run, start: Model, freeze: Sequence[Key] | None
) -> Loop:
    """The corpus's vocabulary begins with the model's. `freeze` lists words, or is None for all the model's."""
    old, new = start.settings, {"method": method.name, **method.as_dict()}
    for name in ("method", *_STRUCTURAL):
        if old.get(name) != new.get(name):
            raise WordvaneError(
                f"The model has {name} {old.get(name)!r}, which further training cannot change to {new.get(name)!r}. "
                f"To start other settings from its vectors, use {spelled('pretrained')}."
            )
    held, frozen, counts = _frozen_rows(start, freeze), np.zeros(len(corpus.words), bool), corpus.counts.copy()
    frozen[held] = True
    counts[: len(start)] += 0 if start.counts is None else start.counts
    trainer, kept = make(corpus, frozen), start.matrix[held]
    trainer.restore(start)

    def amend(parts: dict[str, Any]) -> None:
        parts["counts"] = counts
        if held and trainer.adds_context:  # the context vectors of frozen words go on learning
            parts["matrix"][held] = kept

    return Loop(method, corpus, run, trainer, origin={"updated": _checksum(start.matrix, held)}, amend=amend)
