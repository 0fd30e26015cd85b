"""gensim's `Doc2Vec`, on wordvane's doc2vec."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats, Longs
from wordvane.formats.gensim import Parts
from wordvane.gensim.errors import BadTypeError, BadValueError, NotReadyError, UnsupportedError
from wordvane.gensim.files import File, maybe_writing, writing
from wordvane.gensim.models.callbacks import CallbackAny2Vec
from wordvane.gensim.models.keyedvectors import REAL, KeyedVectors, grown, random_rows
from wordvane.gensim.models.word2vec import Word2Vec, keep_values, sample_share
from wordvane.gensim.saving import SaveLoad
from wordvane.gensim.sentences import LONGEST_SENTENCE, split_lines
from wordvane.gensim.utils import TrimRule
from wordvane.methods import doc2vec
from wordvane.methods.doc2vec.model import Doc2VecModel
from wordvane.methods.word2vec import SkipGram
from wordvane.options import checked
from wordvane.run import Run
from wordvane.storage import PathLike
from wordvane.training.loop import Loop

if TYPE_CHECKING:
    from wordvane.gensim.corpora import Text
    from wordvane.text.corpus import Corpus

_INTEGERS = (int, np.integer)
_START_SCALE = 0.1  # a short document changes little, and would keep a larger random start
_NO_CONCAT = "wordvane takes the mean or the sum of a context, and does not concatenate it (dm_concat=1)."


class TaggedDocument(NamedTuple):
    """A document's tokens, and its tags, which are strings or integers from 0."""

    words: Any
    tags: Any

    def __str__(self) -> str:
        return f"{type(self).__name__}<{self.words}, {self.tags}>"


class TaggedLineDocument:
    """The lines of a file as documents, split at white space and tagged with their numbers."""

    def __init__(self, source: File) -> None:
        self.source = source

    def __iter__(self) -> Iterator[TaggedDocument]:
        return (TaggedDocument(words, [number]) for number, words in enumerate(split_lines(self.source)))


class _Method(doc2vec.Doc2Vec):
    words: ClassVar[SkipGram]  # set on each instance, with the model's own counts

    def skipgram(self) -> SkipGram:
        return self.words


class Doc2Vec(Word2Vec):
    """A vector for each tag of some documents. Its other arguments are those of `Word2Vec`.

    Args:
        documents: `TaggedDocument`s.
        corpus_file: instead, a file with a document on each line, whose number is its tag.
        dm: 1 for distributed memory, and 0 for the distributed bag of words.
        dm_mean: with distributed memory, 0 takes the sum of the context instead of its mean.
        dbow_words: with `dm=0`, 1 also trains skip-gram word vectors. Otherwise `wv` stays random.
        dv: the `KeyedVectors` to put the tags' vectors in.

    Attributes:
        dv: the vector of each tag.

    Examples:
        >>> documents = [TaggedDocument(["cats", "purr"], ["pets"]), TaggedDocument(["banks", "lend"], ["money"])]
        >>> model = Doc2Vec(documents, dm=0, vector_size=8, min_count=1)
        >>> model.dv.index_to_key, model.infer_vector(["cats"]).shape
        (['pets', 'money'], (8,))
    """

    _unsaved = (*Word2Vec._unsaved, "_inference", "_tags", "_lent")
    _inference: Any = None  # the output and input vectors that it was made from, and it
    _tags: Any = None  # those of the documents that were last counted, until they have rows
    _lent: Longs | None = None  # the rows of `dv` that the trainer has

    def __init__(
        self,
        documents: Iterable[TaggedDocument] | None = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        dm_mean: int | None = None,
        dm: int = 1,
        dbow_words: int = 0,
        dm_concat: int = 0,
        dm_tag_count: int = 1,
        dv: KeyedVectors | None = None,
        dv_mapfile: str | None = None,
        comment: str | None = None,
        trim_rule: TrimRule | None = None,
        callbacks: Iterable[CallbackAny2Vec] = (),
        window: int = 5,
        epochs: int = 10,
        shrink_windows: bool = True,
        **kwargs: Any,
    ) -> None:
        if dm and dm_concat:
            raise UnsupportedError(f"{_NO_CONCAT} Leave out dm_concat.")
        if dm_mean is not None:
            kwargs["cbow_mean"] = dm_mean
        self.dbow_words, self.dm_concat, self.dm_tag_count = int(dbow_words), 0, int(dm_tag_count)
        self.dv = KeyedVectors(int(vector_size), mapfile_path=dv_mapfile) if dv is None else dv
        super().__init__(
            documents,
            corpus_file,
            vector_size,
            sg=int(not dm),
            comment=comment,
            trim_rule=trim_rule,
            callbacks=callbacks,
            window=window,
            epochs=epochs,
            shrink_windows=shrink_windows,
            **kwargs,
        )

    @property
    def dm(self) -> bool:
        """Whether the model uses distributed memory."""
        return not self.sg

    @property
    def dbow(self) -> int:
        """The opposite of `dm`."""
        return self.sg

    @property
    def _trains_words(self) -> bool:
        return bool(self.dm or self.dbow_words)

    @property
    def docvecs(self) -> KeyedVectors:
        """The older name of `dv`."""
        return self.dv

    def __str__(self) -> str:
        combination = "c" if self.dm_concat else "m" if self.cbow_mean else "s"
        facts = [
            self.comment and f'"{self.comment}"',
            f"dm/{combination}" if self.dm else "dbow+w" if self.dbow_words else "dbow",
            f"d{self.vector_size}",
            self.negative and f"n{self.negative}",
            self.hs and "hs",
            self._trains_words and f"w{self.window}",
            self.min_count > 1 and f"mc{self.min_count}",
            self.sample and f"s{self.sample:g}",
            self.workers > 1 and f"t{self.workers}",
        ]
        return f"{type(self).__name__}<{','.join(map(str, filter(None, facts)))}>"

    def __getitem__(self, tag: Any) -> Array:
        """The vector of a word or else of a tag, or a matrix for a list of them. An integer is always a tag."""
        if isinstance(tag, (str, *_INTEGERS)):
            return (self.wv if isinstance(tag, str) and tag in self.wv.key_to_index else self.dv).get_vector(tag)
        return np.array([self[one] for one in tag])

    def _read(self, iterable: Any, file: PathLike | None, run: Run) -> "Text":
        from wordvane.gensim import corpora

        corpora.check_corpus(iterable, file)
        return corpora.read_documents(iterable, run) if file is None else corpora.read_numbered_lines(file, run)

    def _count(self, text: "Text") -> None:
        super()._count(text)
        self._tags = Counter(itertools.chain.from_iterable(text.tags or ()))

    def _add_tags(self) -> None:
        """Integer tags are row numbers, and the other tags follow them."""
        dv, counts, self._tags = self.dv, self._tags or {}, None
        numbers = [int(tag) for tag in counts if isinstance(tag, _INTEGERS)]
        if min(numbers, default=0) < 0:
            raise BadValueError(f"An integer tag is a row number, and cannot be {min(numbers)}. Pass it as a string.")
        had, size = len(dv) - len(dv.key_to_index), max(numbers, default=-1) + 1
        size, names = max(had, size), [*dv.key_to_index]
        names += [tag for tag in counts if not isinstance(tag, _INTEGERS) and tag not in dv.key_to_index]
        earlier = np.r_[:had, size : size + len(dv.key_to_index)]
        with self._run() as run:
            run.require_room((size + len(names)) * (4 * self.vector_size + 50), "A row for each integer tag from 0 on")
        vectors = random_rows(size + len(names), self.vector_size, run.seed + 1) * _START_SCALE
        uses = np.zeros(len(vectors), np.int64)
        vectors[earlier], uses[earlier] = dv.vectors, grown(dv.expandos.get("doc_count", uses[:0]), len(dv))
        dv.index_to_key, dv.key_to_index = [*range(size), *names], dict(zip(names, itertools.count(size)))
        uses[list(map(dv.get_index, counts))] += np.array(list(counts.values()), np.int64)
        dv.vectors, dv.norms, dv.next_index, dv.expandos = vectors, None, len(vectors), {"doc_count": uses}

    def init_weights(self) -> None:
        """Start every vector afresh."""
        if self._tags is None:  # the same tags again
            self._tags = dict.fromkeys(self.dv.index_to_key, 1)
        self.dv._set_keys([])
        self.dv.vectors = np.zeros((0, self.vector_size), REAL)
        super().init_weights()
        if self.negative:  # from zeros, these and the documents would be slow to move each other
            self.syn1neg = random_rows(len(self.wv), self.vector_size, None if self.seed is None else [self.seed, 0, 1])

    def update_weights(self) -> None:
        """Give starting weights to the words and the tags that have none yet."""
        super().update_weights()
        self._add_tags()
        self._inference = None

    def reset_from(self, other_model: Any) -> None:
        """Copy another model's vocabulary and tags, and start the vectors afresh."""
        self._tags = dict.fromkeys(other_model.dv.index_to_key, 1)
        super().reset_from(other_model)

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """As for `Word2Vec`, with the tags."""
        tags = {"doctag_lookup": 150 * len(self.dv), "doctag_syn0": 4 * len(self.dv) * self.vector_size}
        return super().estimate_memory(vocab_size, (report or {}) | tags)

    def _check_settings(self, epochs: int | None) -> None:
        if self.dm and self.dm_concat:
            raise UnsupportedError(f"{_NO_CONCAT} This model can be queried, but cannot train or infer. Train anew.")
        if self.hs or self.negative < 1:
            raise UnsupportedError("wordvane trains Doc2Vec with negative sampling only. Pass hs=0 and negative=5.")
        if epochs is None or epochs < 1:
            raise BadValueError(f"epochs must be at least 1, not {epochs}. Pass epochs=model.epochs to train.")

    def _options(self, **options: Any) -> _Method:
        variant = {"distributed_memory": self.dm, "sum_context": self.dm and not self.cbow_mean}
        return _Method(dim=self.vector_size, train_words=self._trains_words, **variant, **options)

    def _teaches(self, corpus: "Corpus") -> bool:
        return bool(corpus.counts.any())

    def _loops(self, text: "Text", epochs: int, run: Run) -> list[Loop]:
        from wordvane.gensim.corpora import one_tag_each

        try:
            rows = [list(map(self.dv.get_index, tags)) for tags in text.tags or ()]
        except KeyError as error:
            raise NotReadyError(
                f"The tag {error.args[0]} Call build_vocab with update=True on these documents first."
            ) from None
        return super()._loops(one_tag_each(text._replace(tags=rows), run), epochs, run)

    def _loop(self, method: Any, text: "Text", corpus: "Corpus", run: Run) -> Loop:
        options = self._options(epochs=method.epochs)
        object.__setattr__(options, "words", method)
        trainer: Any = options.trainer(corpus, run, self._frozen() if self._trains_words else None)
        self._lent, places = np.unique(np.array(text.tags, np.int64), return_inverse=True)
        trainer.share_rows(places)
        if (self.dv._locks() != 1).any():
            raise UnsupportedError("Document vectors cannot be locked. Leave dv.vectors_lockf at 1.")
        return Loop(options, corpus, run, trainer)

    def _lend(self, trainer: Any) -> None:
        assert self._lent is not None
        if self._trains_words:
            trainer.weights["word"][:] = self.wv.vectors[self._rows]
        trainer.weights[trainer.output_name][:] = self.syn1neg[self._rows]
        tagged = np.flatnonzero(self._lent >= 0)
        trainer.weights["documents"][tagged] = self.dv.vectors[self._lent[tagged]]

    def _take(self, trainer: Any) -> None:
        assert self._lent is not None
        if self._trains_words:
            self._take_inputs(trainer)
        self.syn1neg = keep_values(self.syn1neg, trainer.weights[trainer.output_name], self._rows)
        tagged = np.flatnonzero(self._lent >= 0)
        self.dv._writable_vectors()[self._lent[tagged]] = trainer.weights["documents"][tagged]
        self.wv.norms = self._inference = None

    def infer_vector(
        self,
        doc_words: Sequence[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Floats:
        """Fit a vector to a new document. The same words always give the same vector, and unknown words give zeros.

        Args:
            doc_words: its tokens.
            alpha: the first learning rate. Default: the model's.
            min_alpha: the rate always falls to nearly 0, so this may be at most a tenth of `alpha`.
            epochs: the passes over the document. Default: the model's.
        """
        if isinstance(doc_words, str):
            raise BadTypeError(f"infer_vector takes a list of tokens, not the text {doc_words!r:.40}. Split it.")
        rate, passes = alpha or self.alpha, int(epochs or self.epochs)
        if min_alpha and min_alpha > rate / 10:
            raise UnsupportedError("In inference the learning rate always falls to nearly 0. Leave out min_alpha.")
        if not rate > 0 or passes < 1:
            checked("alpha", rate, float, above=0), checked("epochs", passes, int, at_least=1)
        if (
            self._inference is None
            or self._inference[0] is not self.syn1neg
            or self._inference[1] is not self.wv.vectors
        ):
            self._inference = self._new_inference()
        rows = [row for row in map(self.wv.key_to_index.get, doc_words) if row is not None]
        fitted: Floats = self._inference[2].vectors(
            np.array(rows, np.int32), np.array([0, len(rows)]), passes, float(rate), 1
        )[0]
        return fitted

    def _new_inference(self) -> tuple[Array, Array, Any]:
        from wordvane.methods.doc2vec.inference import new_inference
        from wordvane.methods.word2vec.sampling import keep_chances, noise_shares

        self._check_settings(1)
        if not len(self.wv) or len(getattr(self, "syn1neg", ())) != len(self.wv):
            raise NotReadyError("infer_vector needs output vectors for the vocabulary. Train the model first.")
        counts = np.maximum(self._counts(), 1)
        kept = keep_chances(counts, sample_share(self.sample, counts.sum())).astype(REAL)
        parameters = {"outputs": self.syn1neg, "kept": kept, "noise": noise_shares(counts, self.ns_exponent)}
        window = {"window": min(self.window, LONGEST_SENTENCE), "fixed_window": not self.shrink_windows}
        options = self._options(negative=self.negative, **window if self.dm else {})
        return self.syn1neg, self.wv.vectors, new_inference(parameters | {"inputs": self.wv.vectors}, options)

    def similarity_unseen_docs(
        self,
        doc_words1: Sequence[Any],
        doc_words2: Sequence[Any],
        alpha: float | None = None,
        min_alpha: float | None = None,
        epochs: int | None = None,
    ) -> Any:
        """The cosine of two new documents' inferred vectors."""
        first, second = (self.infer_vector(words, alpha, min_alpha, epochs) for words in (doc_words1, doc_words2))
        return KeyedVectors.cosine_similarities(first, [second])[0]

    def init_sims(self, replace: bool = False) -> None:
        """That of `dv`."""
        self.dv.init_sims(replace)

    def save_word2vec_format(
        self,
        fname: File,
        doctag_vec: bool = False,
        word_vec: bool = True,
        prefix: str = "*dt_",
        fvocab: File | None = None,
        binary: bool = False,
    ) -> None:
        """Write the words, the tags with `prefix` before each, or both, in word2vec's format."""
        total = word_vec * len(self.wv) + doctag_vec * len(self.dv)
        if not word_vec and not doctag_vec:
            return
        with maybe_writing(fvocab) as counts, writing(fname) as file:
            if word_vec:
                self.wv.save_word2vec_format(file, counts, binary, total)
            if doctag_vec:
                self.dv.save_word2vec_format(file, counts, binary, total, not word_vec, prefix, sort_attr="doc_count")

    @classmethod
    def _blank(cls) -> "Doc2Vec":
        return cls(dm=0)

    @classmethod
    def _from_parts(cls, parts: Parts) -> SaveLoad:
        model: Any = super()._from_parts(parts)
        if isinstance(parts.words, Doc2VecModel) and (method := parts.words.method).distributed_memory:
            model.sg, model.dbow_words, model.cbow_mean = 0, 0, int(not method.sum_context)
        if parts.documents is not None:
            dv = model.dv = KeyedVectors._of(parts.documents)
            dv._restore_integers(parts.keys)
            dv.key_to_index = {tag: row for tag, row in dv.key_to_index.items() if tag != row}
        return model  # type: ignore[no-any-return]
