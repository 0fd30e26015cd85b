"""A method, which is a set of options that can fit a corpus, and the model that it makes."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Floats, Longs, sealed
from wordvane.options import Options, checked, option
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key
from wordvane.vectors.file import Contents, check_model_name, unpack_vectors
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.vocabulary import Keys

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus


@dataclass(frozen=True)
class Position:
    """How far training has come. With the weights, this is all that is needed to resume."""

    epoch: int = 0
    step: int = 0
    loss_sum: float = 0.0  # of the epoch so far
    loss_cases: float = 0.0


@dataclass
class ModelParts:
    """The arrays that a method gives its model. They are the attributes of the same names."""

    matrix: Floats
    context_vectors: Floats | None = None
    parameters: dict[str, Array] = field(default_factory=dict)
    state: dict[str, Array] = field(default_factory=dict)
    subwords: Subwords | None = None


def origin_of(corpus: "Corpus", run: "Run") -> dict[str, Any]:
    return {
        "seed": run.seed,
        "min_count": corpus.reading.min_count,
        "max_words": corpus.reading.max_words,
        "corpus_words": corpus.tokens,
        "corpus_fingerprint": corpus.fingerprint,
        **({"graph": corpus.reading.walk_options} if corpus.reading.graph else {}),
    }


class Model(Vectors):
    """Trained vectors, with how they were made and what further training needs. `wordvane.train` returns one.

    Attributes:
        method: the method's options, with automatic values resolved.
        losses: the mean loss of each epoch.
        origin: the seed, the corpus's size and fingerprint, and the options that it was read with.
        position: how far training has come, or None if the model has no training state.

    Examples:
        >>> import wordvane
        >>> model = wordvane.train(["the cat sat on the mat"] * 20, dim=8, epochs=2, progress=False)
        >>> model.matrix.shape, model.settings["method"], len(model.losses)
        ((5, 8), 'skipgram', 2)
    """

    def __init__(
        self,
        words: Iterable[Key] | Keys,
        matrix: ArrayLike,
        *,
        method: "Method",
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
        self.context_vectors = context_vectors
        self.parameters, self.state, self.position = dict(parameters or {}), dict(state or {}), position

    @property
    def context_vectors(self) -> Floats | None:
        """The second (output) vector of each word, or None if the method has none or it was not saved."""
        if self.mapped:
            self.mapped.check()
        return self._context_vectors

    @context_vectors.setter
    def context_vectors(self, vectors: Floats | None) -> None:
        self._context_vectors = None if vectors is None else sealed(vectors)

    @property
    def parameters(self) -> dict[str, Array]:
        """The other arrays that the method needs to answer queries. They are always saved."""
        if self.mapped:
            self.mapped.check()
        return self._parameters

    @parameters.setter
    def parameters(self, parameters: dict[str, Array]) -> None:
        self._parameters = parameters

    @property
    def state(self) -> dict[str, Array]:
        """The arrays that only further training needs. Asking for them first calls `verify`."""
        self.verify()
        return self._state

    @state.setter
    def state(self, state: dict[str, Array]) -> None:
        self._state = state

    @property
    def settings(self) -> dict[str, Any]:
        """The method's name and options, and `origin`, as one plain dict."""
        return {"method": self.method.name, **self.method.as_dict(), **self.origin}

    def describe(self) -> dict[str, Any]:
        """List the facts that `wordvane info` shows: those of `Vectors.describe`, the settings and the losses."""
        return {**super().describe(), **self.settings, "losses": self.losses}

    def contents(self, *, state: bool = True) -> Contents:
        """Collect the tensors and the metadata that `save` writes. `state` is as it is there."""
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
        """Write one wordvane file, which `wordvane.load` opens. An earlier file stays whole until the new one is.

        Args:
            path: the file, usually named `*.safetensors`. A suffix of another format, such as `.txt` or `.bin`,
                is refused: `wordvane.export` writes those.
            state: False leaves out the context vectors and the training state. The file is then smaller,
                but cannot be updated or resumed.
        """
        check_model_name(path)
        self.contents(state=checked("state", state, bool)).write(path)

    @staticmethod
    def from_contents(contents: Contents, kind: type["Method"]) -> "Model":
        """Make the model that a file holds, as the model class of the method `kind`."""
        metadata, parts = contents.metadata, unpack_vectors(contents)
        if "context_vectors" in contents.tensors:
            parts["context_vectors"] = contents.tensor("context_vectors", np.float32, len(parts["words"]), None)
        return kind.model_type(
            **parts,
            method=kind(**metadata["options"]),
            origin=metadata["origin"],
            losses=metadata["losses"],
            parameters=contents.group("parameters."),
            state=contents.group("state."),
            position=_unpack_position(metadata) if "position" in metadata else None,
        )


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC):
    """A way to train vectors. Its fields are its options, from which its flags, help and saved settings all follow."""

    name: ClassVar[str]
    model_type: ClassVar[type[Model]] = Model  # a subclass may answer more than `Model` does
    on_torch: ClassVar[bool] = False  # whether it trains with PyTorch, on `Run.device`

    dim: int = option(100, "Numbers in each vector.", at_least=1, at_most=10_000)

    @property
    def adds_context(self) -> bool:
        """Whether a finished vector is the sum of a word vector and a context vector."""
        return False

    def resolve(self, corpus: "Corpus") -> Self:
        """These options, with each automatic value chosen for the corpus."""
        return self

    @abstractmethod
    def fit(self, corpus: "Corpus", run: "Run") -> Model:
        """Train with resolved options."""


def trained_model(
    method: Method,
    corpus: "Corpus",
    run: "Run",
    parts: ModelParts,
    *,
    counts: Longs | None,
    losses: Iterable[float] = (),
    position: Position | None = None,
) -> Model:
    """The model of a fit. No array is copied."""
    split = corpus.reading.tokenizer
    return method.model_type(
        corpus.words,
        sealed(parts.matrix),
        method=method,
        origin=origin_of(corpus, run),
        context_vectors=parts.context_vectors,
        parameters=parts.parameters,
        state=parts.state,
        subwords=parts.subwords,
        counts=counts,
        losses=losses,
        position=position,
        tokenizer=corpus.tokenizer,
        phrases=corpus.phrases,
        splitter=split if callable(split) else None,
    )


def _unpack_position(metadata: Mapping[str, Any]) -> Position:
    """Check what resuming and updating read from the header, which has no checksum in files of earlier versions."""
    checked("min_count", metadata["origin"]["min_count"], int | None, at_least=0)
    checked("steps_an_epoch", metadata["origin"].get("steps_an_epoch"), int | None, at_least=1)
    position = Position(**metadata["position"])
    for name in ("epoch", "step"):
        checked(name, getattr(position, name), int, at_least=0)
    return replace(position, loss_sum=float(position.loss_sum), loss_cases=float(position.loss_cases))
