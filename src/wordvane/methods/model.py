"""Vectors together with how they were made."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Floats, sealed
from wordvane.methods.method import Method
from wordvane.methods.trainer import Position
from wordvane.storage import PathLike, write_tensors
from wordvane.text.tokenizer import Key
from wordvane.vectors.file import Contents, unpack_vectors
from wordvane.vectors.keys import Keys
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus


def origin_of(corpus: "Corpus", run: "Run") -> dict[str, Any]:
    return {
        "seed": run.seed,
        "min_count": corpus.reading.min_count,
        "max_words": corpus.reading.max_words,
        "corpus_words": corpus.tokens,
        "corpus_fingerprint": corpus.fingerprint,
    }


class Model(Vectors):
    """Trained vectors.

    Attributes:
        method: the method's options, with automatic values resolved.
        context_vectors: the second vector of each word, if the method has one.
        losses: the mean loss of each epoch.
        origin: the seed, the corpus's size and fingerprint, and the options that it was read with.
        parameters: what else the method needs to answer queries. Always saved.
        state: what only further training needs, with `position`. `save` can leave it out.
    """

    def __init__(
        self,
        words: Iterable[Key] | Keys,
        matrix: ArrayLike,
        *,
        method: Method,
        origin: Mapping[str, Any],
        context_vectors: Floats | None = None,
        losses: Iterable[float] = (),
        parameters: Mapping[str, Array] | None = None,
        state: Mapping[str, Array] | None = None,
        position: Position | None = None,
        **vector_parts: Any,
    ) -> None:
        super().__init__(words, matrix, **vector_parts)
        self.method, self.origin, self.losses = method, dict(origin), [float(loss) for loss in losses]
        self.context_vectors = None if context_vectors is None else sealed(context_vectors)
        self.parameters, self.state, self.position = dict(parameters or {}), dict(state or {}), position

    @staticmethod
    def trained(method: Method, corpus: "Corpus", run: "Run", matrix: Floats, **parts: Any) -> "Model":
        """The model of a finished fit. It takes the matrix over, and `parts` are the constructor's."""
        split = corpus.reading.tokenizer
        defaults: dict[str, Any] = {"counts": corpus.counts, "origin": origin_of(corpus, run)}
        return method.model_type()(
            corpus.words,
            sealed(matrix),
            method=method,
            tokenizer=corpus.tokenizer,
            phrases=corpus.phrases,
            splitter=split if callable(split) else None,
            **defaults | parts,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The method's name and options, and `origin`, as one plain dict."""
        return {"method": self.method.name, **self.method.as_dict(), **self.origin}

    def describe(self) -> dict[str, Any]:
        return {**super().describe(), **self.settings, "losses": self.losses}

    def contents(self, *, state: bool = True) -> Contents:
        contents = super().contents()
        contents.metadata |= {
            "method": self.method.name,
            "options": self.method.as_dict(),
            "origin": self.origin,
            "losses": self.losses,
        }
        contents.tensors |= {f"parameters.{name}": tensor for name, tensor in self.parameters.items()}
        if state and self.context_vectors is not None:
            contents.tensors["context_vectors"] = self.context_vectors
        if state and self.position:
            contents.tensors |= {f"state.{name}": tensor for name, tensor in self.state.items()}
            contents.metadata["position"] = asdict(self.position)
        return contents

    def save(self, path: PathLike, *, state: bool = True) -> None:
        """Write one wordvane file. Without `state` and the context vectors it is smaller, but cannot be trained on."""
        contents = self.contents(state=state)
        write_tensors(path, contents.tensors, contents.metadata)

    @staticmethod
    def from_contents(contents: Contents, kind: type[Method]) -> "Model":
        metadata, parts = contents.metadata, unpack_vectors(contents)
        if "context_vectors" in contents.tensors:
            parts["context_vectors"] = contents.tensor("context_vectors", np.float32, len(parts["words"]), None)
        return kind.model_type()(
            **parts,
            method=kind(**metadata["options"]),
            origin=metadata["origin"],
            losses=metadata["losses"],
            parameters=contents.group("parameters."),
            state=contents.group("state."),
            position=Position(**metadata["position"]) if "position" in metadata else None,
        )
