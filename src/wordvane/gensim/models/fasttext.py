"""gensim's `FastText`, its vectors, and its loaders of Facebook's .bin files."""

import codecs
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from wordvane.arrays import Array, Longs, Mask
from wordvane.formats import fasttext
from wordvane.formats.reading import LoadOptions, open_source
from wordvane.gensim.errors import BadFileError, BadTypeError, NoKeyError, UnsupportedError
from wordvane.gensim.files import File, as_path, writable
from wordvane.gensim.models.callbacks import CallbackAny2Vec
from wordvane.gensim.models.keyedvectors import REAL, KeyedVectors
from wordvane.gensim.models.word2vec import Sentences, Word2Vec, keep_values
from wordvane.gensim.utils import TrimRule
from wordvane.run import RunOptions
from wordvane.storage import PathLike
from wordvane.vectors.search import unit
from wordvane.vectors.subwords import Subwords
from wordvane.vectors.vectors import Vectors

_ROWS_A_BLOCK = 8192
_HIERARCHICAL = 1  # among fastText's losses
_SKIPGRAM, _SUPERVISED = 2, 3  # among its models


class FastTextKeyedVectors(KeyedVectors):
    """Vectors that compose one for any word from its character n-grams, so `in` is true for every word.

    Only the buckets that training has used take memory. The others are zeros.

    Attributes:
        vectors_vocab: each word's own row. `vectors` has the means of that and the word's n-grams' rows.
    """

    compatible_hash = True

    def __init__(
        self, vector_size: int, min_n: int, max_n: int, bucket: int, count: int = 0, dtype: DTypeLike = REAL
    ) -> None:
        super().__init__(vector_size, count, dtype)
        self.min_n, self.max_n, self.bucket = min_n, max_n, int(bucket) if max_n >= max(min_n, 1) else 0
        self.vectors_vocab: Array = np.zeros((count, vector_size), dtype)
        self.vectors_vocab_lockf, self.vectors_ngrams_lockf = np.ones(1, REAL), np.ones(1, REAL)
        self._encoding = "utf-8"
        self._forget_ngrams()

    def _forget_ngrams(self) -> None:
        self._ngram_rows: Array = np.zeros((0, self.vector_size), REAL)
        self._used: Longs | None = np.zeros(0, np.int64)  # the ascending buckets of those rows, or None for all

    @property
    def vectors_ngrams(self) -> Array:
        """A writable row for every bucket. The table is made when it is first asked for."""
        if self._used is not None:
            table = np.zeros((self.bucket, self.vector_size), REAL)
            table[self._used] = self._ngram_rows
            self._ngram_rows, self._used = table, None
        return self._ngram_rows

    @vectors_ngrams.setter
    def vectors_ngrams(self, table: Array) -> None:
        self._ngram_rows, self._used = table, None

    def _subwords(self) -> Subwords | None:
        if not self.bucket:
            return None
        return Subwords(max(self.min_n, 1), self.max_n, self.bucket, self._ngram_rows, self._used, self._encoding)

    def _rows_for(self, buckets: Longs) -> Longs:
        """The rows of ascending buckets. Those that have none get one of zeros."""
        if self._used is None:
            return buckets
        used = np.union1d(self._used, buckets) if len(self._used) else buckets.astype(np.int64)
        if len(used) > len(self._used):
            rows = np.zeros((len(used), self.vector_size), REAL)
            rows[used.searchsorted(self._used)] = self._ngram_rows
            self._ngram_rows, self._used = rows, used
        return used.searchsorted(buckets)

    def _ngram_count(self, word: str) -> int:
        """How many n-grams `<word>` has. A bracket on its own is none."""
        shortest, longest = max(self.min_n, 1), min(self.max_n, len(word) + 2)
        return max(longest - shortest + 1, 0) * (2 * len(word) + 6 - shortest - longest) // 2 - 2 * (shortest == 1)

    def _ngram_sums(self, words: Sequence[str]) -> tuple[Array, Array]:
        """The sum of each word's n-gram rows, and the number of its terms, counting its own row."""
        subwords = self._subwords()
        assert subwords
        if not set(map(type, words)) <= {str, np.str_}:
            raise BadTypeError("FastText needs words that are strings. Convert the tokens with str, or use Word2Vec.")
        terms = np.array([self._ngram_count(word) + 1 for word in words], REAL)[:, None]
        if not len(self._ngram_rows):
            return np.zeros((len(words), self.vector_size), REAL), terms
        return subwords.sums([word.encode(self._encoding, "replace") for word in words])[0], terms

    def __contains__(self, word: Any) -> bool:
        return self.bucket > 0 or word in self.key_to_index

    def get_vector(self, word: Any, norm: bool = False) -> Array:
        """The word's vector or, if it is not in the vocabulary, the mean of its n-grams' rows."""
        if word in self.key_to_index or not isinstance(word, str):
            return KeyedVectors.get_vector(self, word, norm)
        if not (subwords := self._subwords()):
            raise NoKeyError(f"{word!r} is not in the vocabulary.")
        total, _ = subwords.sum_of(word.encode(self._encoding, "replace"))
        return unit(total) if norm else total / (self._ngram_count(word) or 1)

    def get_sentence_vector(self, sentence: Sequence[str]) -> Array:
        """The mean of the words' vectors, each at length 1."""
        return self.get_mean_vector(sentence)

    def resize_vectors(self, seed: Any = 0) -> None:
        """Give a small random row to each word that has none yet, and compose the vectors."""
        self.vectors_vocab = self._with_random_rows(self.vectors_vocab, seed)
        self.allocate_vecattrs()
        self.adjust_vectors()

    def adjust_vectors(self) -> None:
        """Compose `vectors` again from `vectors_vocab` and `vectors_ngrams`."""
        self.vectors, self.norms = self.vectors_vocab, None
        if self.bucket:
            sums, terms = self._ngram_sums(self.index_to_key)
            self.vectors = (sums + self.vectors_vocab) / terms

    def _complete_own_rows(self) -> None:
        """Give each word that has no own row the one from which its present vector is composed."""
        if (start := len(self.vectors_vocab)) < len(self.vectors):
            sums, terms = self._ngram_sums(self.index_to_key[start:]) if self.bucket else (0, 1)
            self.vectors_vocab = np.concatenate([self.vectors_vocab, self.vectors[start:] * terms - sums])

    def add_vectors(self, keys: Any, weights: Any, extras: Any = None, replace: bool = False) -> None:
        """As for `KeyedVectors`."""
        super().add_vectors(keys, weights, extras, replace)
        self._complete_own_rows()

    @classmethod
    def _of(cls, vectors: Vectors, own: Array | None = None) -> "FastTextKeyedVectors":
        subwords = vectors.subwords
        if subwords and subwords.floret_hashes:
            raise UnsupportedError("This model is floret's, which hashes in another way. Open it with wordvane.load.")
        sizes = (subwords.shortest, subwords.longest, subwords.buckets) if subwords else (0, 0, 0)
        made = FastTextKeyedVectors(vectors.dim, *sizes)
        made._set_keys(vectors.words, vectors.counts)
        made.vectors = writable(vectors.matrix)
        if subwords:
            made._ngram_rows = (
                writable(subwords.matrix) if subwords.shared is None else subwords.matrix[subwords.shared]
            )
            made._used, made._encoding = subwords.used, codecs.lookup(subwords.encoding).name
        if own is not None and len(own) == len(made):
            made.vectors_vocab = writable(own)
        made._complete_own_rows()
        return made


class FastText(Word2Vec):
    """word2vec with character n-grams. Its other arguments are those of `Word2Vec`.

    Args:
        min_n: the characters in the shortest n-gram, and `max_n` in the longest. `max_n=0` turns n-grams off.
        bucket: the number of hash buckets for n-grams.

    Examples:
        >>> model = FastText([["the", "cats", "sat"]] * 5, vector_size=8)
        >>> "cat" in model.wv.key_to_index, model.wv["cat"].shape
        (False, (8,))
    """

    _unsaved = (*Word2Vec._unsaved, "_lent")
    _lent: Any = None  # while a trainer has the weights: its starting rows, and the model's row for each bucket
    wv: FastTextKeyedVectors

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: PathLike | None = None,
        sg: int = 0,
        hs: int = 0,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        word_ngrams: int = 1,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        min_n: int = 3,
        max_n: int = 6,
        sorted_vocab: int = 1,
        bucket: int = 2_000_000,
        trim_rule: TrimRule | None = None,
        batch_words: int = 10_000,
        callbacks: Iterable[CallbackAny2Vec] = (),
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        if word_ngrams != 1:
            raise UnsupportedError("word_ngrams must be 1, as in gensim. To train without n-grams, pass max_n=0.")
        self.word_ngrams = word_ngrams
        self.wv = FastTextKeyedVectors(int(vector_size), min_n, max_n, bucket)
        super().__init__(
            sentences=sentences,
            corpus_file=corpus_file,
            vector_size=vector_size,
            alpha=alpha,
            window=window,
            min_count=min_count,
            max_vocab_size=max_vocab_size,
            sample=sample,
            seed=seed,
            workers=workers,
            min_alpha=min_alpha,
            sg=sg,
            hs=hs,
            negative=negative,
            ns_exponent=ns_exponent,
            cbow_mean=cbow_mean,
            hashfxn=hashfxn,
            epochs=epochs,
            null_word=null_word,
            trim_rule=trim_rule,
            sorted_vocab=sorted_vocab,
            batch_words=batch_words,
            callbacks=callbacks,
            max_final_vocab=max_final_vocab,
            shrink_windows=shrink_windows,
        )

    def init_weights(self) -> None:
        """Start every vector afresh."""
        self.wv.vectors_vocab = np.zeros((0, self.vector_size), REAL)
        self.wv._forget_ngrams()
        super().init_weights()

    def _objectives(self, epochs: int) -> list[dict[str, Any]]:
        wv = self.wv
        if wv.bucket and wv._encoding != "utf-8":
            raise UnsupportedError(f"The model's n-grams are in {wv._encoding}, and training needs them in UTF-8.")
        ngrams = {"subwords": True, "shortest_ngram": max(wv.min_n, 1), "longest_ngram": wv.max_n, "buckets": wv.bucket}
        return [options | (ngrams if wv.bucket else {}) for options in super()._objectives(epochs)]

    def _narrowed(self, *_: Any) -> None:
        """Words share their n-grams, so a change reaches them all."""

    def _frozen(self) -> Mask:
        locks = (self.wv.vectors_lockf, self.wv.vectors_vocab_lockf, self.wv.vectors_ngrams_lockf)
        if any((np.asarray(values) != 1).any() for values in locks):
            raise UnsupportedError("Words share their n-grams, so FastText cannot lock vectors. Leave each lockf at 1.")
        return super()._frozen()

    def _lend_inputs(self, trainer: Any) -> None:
        wv, ngrams = self.wv, trainer.ngrams
        if not ngrams:
            trainer.weights["word"][:] = wv.vectors_vocab
            return
        inputs, fresh, places = trainer.weights["ngrams"], not len(wv._ngram_rows), wv._rows_for(ngrams.used)
        if fresh:
            inputs[len(wv) :], inputs[: len(wv)] = 0, wv.vectors_vocab / ngrams.terms[: len(wv), None]
        else:
            ngrams.restore(
                inputs, wv.vectors_vocab, Subwords(0, 0, 0, wv._ngram_rows, ngrams.used, shared=places.astype(np.int32))
            )
        trainer.inputs_changed()
        self._lent = np.array(inputs), places

    def _take_inputs(self, trainer: Any) -> None:
        wv, ngrams = self.wv, trainer.ngrams
        if not ngrams:
            wv.vectors = wv.vectors_vocab = keep_values(wv.vectors_vocab, trainer.weights["word"])
            return
        # A row of the trainer is the mean of the terms that occur in the same words. Each of them takes its change.
        inputs, (change, places), self._lent = trainer.weights["ngrams"], self._lent, None
        np.subtract(inputs, change, out=change)
        wv.vectors_vocab = keep_values(wv.vectors_vocab, wv.vectors_vocab + change[: len(wv)])
        wv._ngram_rows = np.require(wv._ngram_rows, requirements=["W"])
        for start in range(0, len(places), _ROWS_A_BLOCK):
            block = slice(start, start + _ROWS_A_BLOCK)
            wv._ngram_rows[places[block]] += change[ngrams.bucket_rows[block]]
        wv.vectors = keep_values(wv.vectors, ngrams.vectors(inputs))

    @classmethod
    def load_fasttext_format(cls, model_file: File, encoding: str = "utf8") -> "FastText":
        """The older name of `load_facebook_model`."""
        return load_facebook_model(model_file, encoding)


def _read_facebook(source: File, encoding: str) -> tuple[fasttext.Whole, FastTextKeyedVectors]:
    with as_path(source) as path, RunOptions(progress=False).start() as run:
        with open_source(path, LoadOptions(encoding=encoding), run) as opened:
            if not fasttext.recognise(opened):
                raise BadFileError(f"{source} is not a fastText .bin file. Try KeyedVectors.load_word2vec_format.")
            whole = fasttext.read_whole(opened)
        return whole, FastTextKeyedVectors._of(whole.vectors, whole.own)


def load_facebook_vectors(path: File, encoding: str = "utf-8") -> FastTextKeyedVectors:
    """Read the word and n-gram vectors of a fastText .bin file, which may be compressed."""
    return _read_facebook(path, encoding)[1]


def load_facebook_model(path: File, encoding: str = "utf-8") -> FastText:
    """Read a fastText .bin file with its settings and output vectors, to train it further."""
    whole, vectors = _read_facebook(path, encoding)
    saved: dict[str, Any] = whole.arguments
    if saved["model"] == _SUPERVISED:
        raise UnsupportedError(f"{path} is a classifier. Use load_facebook_vectors, or wordvane.Classifier.load.")
    model = FastText(
        vector_size=vectors.vector_size,
        sg=saved["model"] == _SKIPGRAM,
        hs=saved["loss"] == _HIERARCHICAL,
        negative=0 if saved["loss"] == _HIERARCHICAL else saved["neg"],
        window=saved["ws"],
        epochs=saved["epoch"],
        min_count=saved["minCount"],
        sample=saved["t"],
    )
    model.wv, model.corpus_total_words = vectors, saved["ntokens"]
    if len(whole.outputs) == len(vectors):
        setattr(model, "syn1" if model.hs else "syn1neg", np.array(whole.outputs))
    return model
