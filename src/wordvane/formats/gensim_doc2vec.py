"""What a Doc2Vec model of gensim's becomes. wordvane's has neither hierarchical softmax nor concatenation."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np

from wordvane.arrays import Floats
from wordvane.errors import WordvaneError
from wordvane.methods.doc2vec import Doc2Vec
from wordvane.methods.doc2vec.model import Doc2VecModel
from wordvane.storage import PathLike
from wordvane.training.model import Position
from wordvane.vectors.vectors import Vectors


def _warn_of_loss(path: PathLike, lost: str) -> None:
    warnings.warn(f"{path} does not hold {lost}. To keep them, also call model.documents.save(path).", stacklevel=3)


class WordsAndDocuments(Vectors):
    """The word vectors of a model that wordvane cannot infer with.

    Attributes:
        documents: the vector of each tag.
    """

    documents: Vectors

    def save(self, path: PathLike) -> None:
        super().save(path)
        _warn_of_loss(path, "the document vectors")


class TaggedModel(Doc2VecModel):
    """A doc2vec model whose documents have tags as their keys, not positions."""

    tagged: Vectors

    @cached_property
    def documents(self) -> Vectors:
        return self.tagged

    def save(self, path: PathLike, *, state: bool = True) -> None:
        super().save(path, state=state)
        _warn_of_loss(path, "the documents' tags")


def _method(settings: dict[str, Any], dim: int) -> Doc2Vec | None:
    options: dict[str, Any] = {name: settings[name] for name in ("negative", "epochs", "sample") if name in settings}
    if settings.get("alpha", 0) > 0:
        options["learning_rate"] = settings["alpha"]
    if not settings.get("sg"):
        options |= {"distributed_memory": True, "sum_context": not settings.get("cbow_mean", 1)}
    options["train_words"] = bool(settings.get("dbow_words") or not settings.get("sg"))
    if options["train_words"]:
        options |= {"window": settings.get("window", 5), "fixed_window": not settings.get("shrink_windows", True)}
    try:
        method = Doc2Vec(dim=dim, negative_exponent=settings.get("ns_exponent", 0.75), **options)
    except WordvaneError:
        return None
    return method if method.epochs else None


def _sampling(words: Vectors, method: Doc2Vec) -> dict[str, Floats]:
    """Each word's share of the noise, and its chance of being kept by word2vec's sub-sampling."""
    assert words.counts is not None
    counts = np.maximum(words.counts, 1.0)
    noise, rarity = counts**method.negative_exponent, (method.sample or 1) * counts.sum() / counts
    return {
        "noise": (noise / noise.sum()).astype(np.float32),
        "kept": np.minimum(np.sqrt(rarity) + rarity, 1).astype(np.float32),
    }


def with_documents(
    name: str, words: Vectors, documents: Vectors | None, outputs: Floats | None, origin: dict[str, Any], sample: float
) -> Vectors:
    """A doc2vec model if the file has all that one needs, and otherwise the words with their `documents`.

    Args:
        name: what messages call the file.
        outputs: the output vectors of negative sampling, unless the model concatenates its contexts.
        sample: the sub-sampling threshold, as a share of the text.
    """
    settings = origin["gensim"]
    if settings.get("sg") and not settings.get("dbow_words"):  # gensim leaves these words as they were initialised
        if outputs is None:
            warnings.warn(
                f"{name} was trained with dm=0 and without dbow_words, so its word vectors are random. "
                "Only its documents have a meaning.",
                stacklevel=2,
            )
        else:
            words = words.with_matrix(outputs)
    if documents is None:
        return words
    method = _method(settings | {"sample": sample}, words.dim)
    if outputs is None or method is None or words.counts is None or documents.dim != words.dim:
        plain = WordsAndDocuments(words.keys, words.matrix, counts=words.counts, norms=words.norms)
        plain.documents = documents
        return plain
    inputs = {"inputs": words.matrix} if method.distributed_memory else {}
    by_position = documents.words == list(range(len(documents)))
    model = (Doc2VecModel if by_position else TaggedModel)(
        words.keys,
        words.matrix,
        counts=words.counts,
        norms=words.norms,
        method=method,
        origin=origin,
        parameters={"documents": documents.matrix, "outputs": outputs, **inputs, **_sampling(words, method)},
        position=Position(epoch=method.epochs or 0),
    )
    if isinstance(model, TaggedModel):
        model.tagged = documents
    return model
