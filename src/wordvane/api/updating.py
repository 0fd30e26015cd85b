"""Prepare a model and new text for further training."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wordvane.api.files import load
from wordvane.api.placing import corpus_on
from wordvane.errors import WordvaneError
from wordvane.methods.method import IterativeMethod
from wordvane.methods.model import Model
from wordvane.methods.registry import METHODS
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.collocations import apply_phrases
from wordvane.text.corpus import Corpus
from wordvane.text.reading import Reading
from wordvane.text.regrouping import with_vocabulary
from wordvane.text.sources import Source
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from wordvane.backends.cluster.crew import Crew


def iterative_names() -> str:
    return ", ".join(name for name, kind in METHODS.items() if issubclass(kind, IterativeMethod))


def model_to_update(given: Path | Vectors) -> Model:
    model = given if isinstance(given, Vectors) else load(given, mmap=False)  # it may be saved over
    if not isinstance(model, Model) or not isinstance(model.method, IterativeMethod) or model.position is None:
        raise WordvaneError(
            f"{spelled('update')} needs a model that was saved with its state, by one of: {iterative_names()}. "
            f"To start from other vectors, use {spelled('pretrained')}."
        )
    return model


def corpus_for_update(
    model: Model, source: Source | Corpus, given: dict[str, Any], run: Run, crew: "Crew | None" = None
) -> Corpus:
    """New text, split as the model's was. Its vocabulary is the model's, and then the words that are new."""
    if isinstance(source, Corpus):
        corpus, wanted = corpus_on(crew, source, given, run), source.reading
    else:
        inherited: dict[str, Any] = {"min_count": model.origin["min_count"]}
        if model.tokenizer.kind == "words":
            inherited |= {"keep_case": model.tokenizer.keep_case, "segment": model.tokenizer.segment}
        elif model.tokenizer.kind == "whitespace" or model.splitter:
            inherited["tokenizer"] = model.splitter or "whitespace"
        wanted = Reading(**inherited | given)
        # Known words count however rare they are here, so the choice of new words comes afterwards.
        corpus = corpus_on(crew, source, wanted.as_dict() | {"min_count": 1, "max_words": None}, run)
    old, new = model.tokenizer, corpus.tokenizer
    if "tokens" not in (old.kind, new.kind) and old != new:
        raise WordvaneError(
            f"The model's text was split by the tokenizer {old.kind!r} with keep_case={old.keep_case} and "
            f"segment={old.segment}. Give the same {spelled('tokenizer')} for the new text."
        )
    if model.phrases and not corpus.phrases:
        corpus = apply_phrases(corpus, model.phrases, run)
    frequent = corpus.words[: int((corpus.counts >= (wanted.min_count or 1)).sum())]
    room = max(wanted.max_words - len(model), 0) if wanted.max_words else None
    grown = with_vocabulary(
        corpus, model.words + [word for word in frequent if word not in model.keys.rows][:room], run
    )
    grown.tokenizer, grown.phrases = model.tokenizer, model.phrases
    grown.reading = replace(corpus.reading, min_count=wanted.min_count, max_words=wanted.max_words)
    return grown
