"""A method, which is a set of options that can fit a corpus, and the model that it makes."""

import itertools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array, Floats, Longs, Mask, sealed
from wordvane.errors import WordvaneError
from wordvane.options import Options, checked, option, spelled
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key
from wordvane.training.recommending import History, Recommender, excluded_rows, item_rows, rows_among
from wordvane.training.transitions import Transitions
from wordvane.vectors.file import Contents, check_model_name, unpack_vectors
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.vectors import Ranking, Vectors
from wordvane.vectors.vocabulary import KEY_TYPES, Keys

if TYPE_CHECKING:
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus

UNCOUNTED = "uncounted"  # in a model's state: occurrences behind its vectors that are not in its `counts`
UNBLENDED = "unblended."  # likewise: the trained rows before blending, from which a fine-tuning run resumes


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
        transitions: the counts of which items come near which, for `recommend`. Only a model of items has them.

    Examples:
        >>> import wordvane
        >>> model = wordvane.train(["the cat sat on the mat"] * 20, dim=8, epochs=2, progress=False)
        >>> model.matrix.shape, model.settings["method"], len(model.losses)
        ((5, 8), 'skipgram', 2)
    """

    transitions: Transitions | None = None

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
        facts = super().describe()
        facts.setdefault("phrases", False)  # which another program's file cannot say
        return {**facts, **self.settings, "losses": self.losses}

    def recommend(
        self,
        history: History,
        *,
        topn: int = 10,
        exclude: Iterable[Key] = (),
        exclude_seen: bool = False,
        among: Iterable[Key] | None = None,
    ) -> Ranking:
        """Rank the items that are likely to come next after a history. Its last known item is never among them.

        Unknown items are passed over, and a history with no known item gets the most popular ones.

        Args:
            history: the items so far, the oldest first.
            topn: the most items to return.
            exclude: items to leave out.
            exclude_seen: leave out the whole history, as for films, which are seldom watched twice.
            among: if given, only these items can answer.

        Returns:
            `(item, score)` pairs, the best first. The scores order one answer, and are not probabilities.

        Examples:
            >>> import wordvane
            >>> model = wordvane.train([[1, 2, 3], [1, 2, 4], [5, 2, 3]] * 20, progress=False)
            >>> sorted(item for item, _ in model.recommend([1, 2], topn=2, exclude=[1]))
            [3, 4]
        """
        return self._recommend([history], topn, exclude, exclude_seen, among)[0]

    def recommend_each(
        self,
        histories: Iterable[History],
        *,
        topn: int = 10,
        exclude: Iterable[Key] | Iterable[Iterable[Key]] = (),
        exclude_seen: bool = False,
        among: Iterable[Key] | None = None,
    ) -> list[Ranking]:
        """Do what `recommend` does for many histories, with one pass over the vectors for each batch of them.

        Args:
            histories: a list of histories.
            topn: the most items for each history.
            exclude: items to leave out of every answer, or a list of them for each history.
            exclude_seen: leave each history's own items out of its answer.
            among: if given, only these items can answer.

        Returns:
            A list of `(item, score)` pairs for each history.
        """
        is_table = isinstance(histories, Mapping) or hasattr(histories, "columns")  # it would iterate over its names
        if is_table or isinstance(histories, (*KEY_TYPES, bytes)) or not isinstance(histories, Iterable):
            raise WordvaneError(
                f"recommend_each takes a list of histories, such as [[1, 2], [3]], not a {type(histories).__name__}."
            )
        return self._recommend(list(histories), topn, exclude, exclude_seen, among)

    def _recommend(
        self, histories: list[History], topn: int, exclude: Iterable[Any], seen: bool, among: Iterable[Key] | None
    ) -> list[Ranking]:
        if self.transitions is None:
            warnings.warn(
                "This model has no transition counts, so it recommends from its vectors alone. They are kept when "
                f"sequences are read with {spelled('items')}, but not for graphs, on a cluster or by earlier versions.",
                stacklevel=3,
            )
        excluded = excluded_rows(self, exclude, len(histories))
        recommender = Recommender(
            self,
            self._checked_space(),
            self.transitions,
            self.method.uses_order,
            checked("topn", topn, int, at_least=1),
            checked("exclude_seen", seen, bool),
            rows_among(self, among),
        )
        return list(itertools.starmap(self._named, recommender.rank(histories, excluded)))

    def without(self, items: Iterable[Key]) -> Self:
        """Retire items: make a model without them, which can still be queried, saved and updated.

        The other items keep their vectors and their order. An update whose text has a retired item adds it anew.

        Args:
            items: the items or words to remove. Those that the model does not have are skipped, unless all are.

        Returns:
            A new model. This one is unchanged.

        Examples:
            >>> import wordvane
            >>> model = wordvane.train([[1, 2, 3], [1, 2, 4]] * 20, progress=False)
            >>> model.without([3]).words
            [1, 2, 4]
        """
        found = item_rows(self, items, "The items to retire")
        kept = np.ones(len(self), bool)
        kept[[row for row in found if row is not None]] = False
        if found and kept.all():
            raise WordvaneError(f"The model has none of the items to retire. Its own are such as {self.keys[0]!r:.40}.")
        if kept.sum() < 2:
            raise WordvaneError("A model needs at least two items, so not all of these can be retired.")
        parameters, state = self._arrays_of(kept)
        model = type(self)(
            self.keys.at(np.flatnonzero(kept).tolist()),
            sealed(self.matrix[kept]),
            method=self.method,
            # The count also keeps the model from being resumed as a checkpoint of its run.
            origin=self.origin | {"retired": self.origin.get("retired", 0) + int((~kept).sum())},
            context_vectors=None if self.context_vectors is None else self.context_vectors[kept],
            losses=self.losses,
            parameters=parameters,
            state=state,
            position=self.position,
            counts=None if self.counts is None else self.counts[kept],
            tokenizer=self.tokenizer,
            splitter=self.splitter,
            phrases=self.phrases,
        )
        model.transitions = self.transitions and self.transitions.of_items(kept)
        return model

    def _arrays_of(self, kept: Mask, handled: Container[str] = ()) -> tuple[dict[str, Array], dict[str, Array]]:
        """The parameters and the state for some of the words. A subclass adds the arrays that it has `handled`."""
        state = {name: part for name, part in self.state.items() if not name.startswith(UNBLENDED)}
        by_word = {name: part[kept] for name, part in state.items() if name.startswith(("word", "context", UNCOUNTED))}
        others = [name for name in (*self.parameters, *state) if name not in by_word and name not in handled]
        if others or self.subwords:
            raise WordvaneError(
                f"Items cannot be retired from this {self.method.name} model, since they share its "
                f"{'n-grams' if self.subwords else 'other weights'}. Leave them out of answers with "
                f"{spelled('exclude')}, or train again without them."
            )
        return {}, by_word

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
        if self.transitions:
            self.transitions.pack(contents)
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
        model = kind.model_type(
            **parts,
            method=kind(**metadata["options"]),
            origin=metadata["origin"],
            losses=metadata["losses"],
            parameters=contents.group("parameters."),
            state=contents.group("state."),
            position=_unpack_position(metadata) if "position" in metadata else None,
        )
        model.transitions = Transitions.unpack(contents, len(model))
        return model


@dataclass(frozen=True, kw_only=True)
class Method(Options, ABC):
    """A way to train vectors. Its fields are its options, from which its flags, help and saved settings all follow."""

    name: ClassVar[str]
    model_type: ClassVar[type[Model]] = Model  # a subclass may answer more than `Model` does
    on_torch: ClassVar[bool] = False  # whether it trains with PyTorch, on `Run.device`

    dim: int = option(100, "Numbers in each vector.", at_least=1, at_most=10_000)

    def with_options(self, given: Mapping[str, Any]) -> Self:
        """A copy with the options that the user gave."""
        return replace(self, **given)

    @property
    def added_context(self) -> float:
        """The multiple of a word's context vector that is added to its word vector to finish it."""
        return 0

    @property
    def uses_order(self) -> bool:
        """Whether the order within a line means anything. It does not in a basket."""
        return True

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
        Keys.of_distinct(corpus.words),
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
