"""Prepare a model and new text for further training."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from wordvane.api.files import as_vectors
from wordvane.backends.base import Backend
from wordvane.errors import WordvaneError
from wordvane.methods.registry import names_of
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.storage import is_tensor_file
from wordvane.text.collocations import apply_phrases
from wordvane.text.corpus import Corpus, as_corpus, joined_vocabulary
from wordvane.text.options import FOR_TEXT, Reading
from wordvane.text.sources import Source
from wordvane.training.checkpoints import Methods
from wordvane.training.file import read_model_file
from wordvane.training.iterative import IterativeMethod
from wordvane.training.model import Model
from wordvane.vectors.vectors import Vectors

_FEW_TOKENS = 100  # a longer text in which the model knows no word was misread, and is no quiet day


@dataclass(frozen=True, kw_only=True)
class _InheritedReading(Reading):
    """The model's way of splitting text is no request of the user's, so tokens that are already split are welcome."""

    def refuse(self, source: str, *names: str) -> None:
        super().refuse(source, *(name for name in names if name not in FOR_TEXT))


def model_to_update(given: Path | Vectors, methods: Methods) -> Model:
    if isinstance(given, Path) and given.is_file() and is_tensor_file(given):
        given = read_model_file(given, methods, mmap=False)  # it may be saved over
    model = as_vectors(given, mmap=False)
    if not isinstance(model, Model) or not isinstance(model.method, IterativeMethod) or model.position is None:
        raise WordvaneError(
            f"{spelled('update')} needs a model that was saved with its state, by one of: {names_of(IterativeMethod)}. "
            f"To start from other vectors, use {spelled('pretrained')}."
        )
    return model


def _inherited(model: Model, given: dict[str, Any]) -> dict[str, Any]:
    """The reading options that read new text as the model's was read."""
    tokenizer = model.tokenizer
    inherited: dict[str, Any] = {"min_count": model.origin["min_count"]}
    if tokenizer.kind == "words":
        inherited |= {"keep_case": tokenizer.keep_case, "segment": tokenizer.segment}
        inherited["tokenizer_version"] = tokenizer.version
        if not tokenizer.items:  # a day of prose may happen to look like ids
            inherited["items"] = False
    elif tokenizer.kind == "whitespace" or model.splitter:
        inherited["tokenizer"] = model.splitter or "whitespace"
    elif tokenizer.kind == "tokens" and tokenizer.items and not given.keys() & FOR_TEXT:
        inherited["items"] = True
    if "graph" in model.origin and given.get("graph") is not False:
        inherited |= {"graph": True, **model.origin["graph"]}
    return inherited


def _versions_differ(model: Model, corpus: Corpus) -> bool:
    """Whether either vocabulary has a word that the other's tokenizer would change. The versions agree on ASCII."""
    return any(
        other.split(word) != own.split(word)
        for words, own, other in [
            (corpus.words, corpus.tokenizer, model.tokenizer),
            (model.words, model.tokenizer, corpus.tokenizer),
        ]
        for word in map(str, words)
        if not word.isascii()
    )


def _check_dispensable(model: Model, corpus: Corpus) -> None:
    """Passing over records would shift the positions of all later ones."""
    assert isinstance(model.method, IterativeMethod)
    if model.method.keeps_records and (corpus.tokens or len(corpus.empty_records)):
        raise WordvaneError(
            "No two words of the vocabulary occur together in the new text, so its records cannot be added. "
            "Use embed, or update with more text."
        )


def corpus_for_update(
    model: Model, source: Source | Corpus, given: dict[str, Any], run: Run, backend: Backend
) -> Corpus | None:
    """New text, split as the model's was, or None if it has nothing to teach.

    Its vocabulary is the model's, and then the words that are new.
    """
    if isinstance(source, Corpus):
        corpus, wanted = as_corpus(source, given, run), source.reading
    else:
        wanted = Reading(**_inherited(model, given) | given)
        # Known words count however rare they are here, so the choice of new words comes afterwards.
        every_word: dict[str, Any] = wanted.as_dict() | {"min_count": 1, "max_words": None}
        kind = Reading if given.keys() & FOR_TEXT else _InheritedReading
        corpus = backend.read(source, kind(**every_word), run, check=False)
    if not corpus.tokens:
        _check_dispensable(model, corpus)
        return None
    old, new = model.tokenizer, corpus.tokenizer
    if "tokens" not in (old.kind, new.kind) and old != new:
        raise WordvaneError(
            f"The model's text was split by the tokenizer {old.kind!r} with keep_case={old.keep_case} and "
            f"segment={old.segment}. Give the same {spelled('tokenizer')} for the new text."
        )
    if old.kind == new.kind == "words" and old.version != new.version and _versions_differ(model, corpus):
        raise WordvaneError(
            f"The model's text was split by version {old.version} of the tokenizer's rules, and some new words would "
            f"not match it. Read the new text with tokenizer_version={old.version}."
        )
    if model.phrases and not corpus.phrases:
        corpus = apply_phrases(corpus, model.phrases, run)
    frequent = corpus.words[: int((corpus.counts >= (wanted.min_count or 1)).sum())]
    room = max(wanted.max_words - len(model), 0) if wanted.max_words else None
    vocabulary = joined_vocabulary(model.words, frequent, model.words[0], room)
    grown = corpus.with_vocabulary(vocabulary, run)
    if not grown.has_pairs or np.count_nonzero(grown.counts) < 2:
        if corpus.tokens > _FEW_TOKENS and not any(model.as_key(word) in model for word in corpus.words):
            raise WordvaneError(
                f"No line has two words that the model knows or that reach {spelled('min_count')}. "
                f"The commonest word of the new text is {corpus.words[0]!r:.60}."
            )
        _check_dispensable(model, corpus)
        return None
    if type(vocabulary[0]) is not type(model.words[0]):
        run.remark("Some new items are not integers, so all items are strings from now on.")
    reading = replace(corpus.reading, min_count=wanted.min_count, max_words=wanted.max_words)
    return grown.replace(tokenizer=model.tokenizer, phrases=model.phrases, reading=reading)
