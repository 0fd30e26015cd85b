"""gensim's `Word2Vec`. It owns its vocabulary and weights, and copies them to a trainer for each `train`."""

import functools
import itertools
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from wordvane import machine
from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.formats.gensim import Parts
from wordvane.gensim.errors import BadValueError, NotReadyError, UnsupportedError
from wordvane.gensim.files import writable
from wordvane.gensim.models.callbacks import CallbackAny2Vec
from wordvane.gensim.models.keyedvectors import REAL, KeyedVectors, grown
from wordvane.gensim.saving import SaveLoad
from wordvane.gensim.sentences import LONGEST_SENTENCE
from wordvane.gensim.sentences import LineSentence as LineSentence
from wordvane.gensim.sentences import PathLineSentences as PathLineSentences
from wordvane.gensim.sentences import Text8Corpus as Text8Corpus
from wordvane.gensim.utils import RULE_DISCARD, RULE_KEEP, TrimRule
from wordvane.methods.word2vec import CBOW, SkipGram
from wordvane.methods.word2vec.outputs import word_paths
from wordvane.options import checked
from wordvane.run import Run, RunOptions
from wordvane.storage import PathLike
from wordvane.training.loop import Loop
from wordvane.vectors.file import Contents
from wordvane.vectors.search import best_rows

if TYPE_CHECKING:
    from wordvane.gensim.corpora import Text
    from wordvane.gensim.narrowing import Narrowed, Noise
    from wordvane.text.corpus import Corpus

Sentences = Iterable[Iterable[Any]]

_ALL = slice(None)
_HUGE_WINDOW = 100  # times the longest line; shrinking it would cut a line less than once in as many times
_CBOW_RATE = 1.5  # with shared noise words CBOW learns more slowly than gensim's, and this makes up for it
_LEAST_DRAWS = 200  # of noise words for a short text; a slice starts with a few dozen
_THINNED_ABOVE = (3 + 5**0.5) / 2  # gensim multiplies a `sample` of 1 or more, which is a count, by this


def keep_values(old: Array, new: Array, rows: Longs | slice = _ALL) -> Array:
    """`old` with `new` in these rows, so that references to it stay true, or a copy if it cannot take them."""
    if rows is not _ALL:
        old = np.require(old, new.dtype, ["W"])
        old[rows] = new
        return old
    if not old.flags.writeable or old.shape != new.shape or old.dtype != new.dtype:
        return np.array(new, order="C")
    old[:] = new
    return old


@functools.lru_cache(1)
def _working_memory(_second: int) -> int:
    """Asked once a second, since it takes longer than training on a few sentences."""
    return machine.free_memory() // 2 or 1


class Word2Vec(SaveLoad):
    """word2vec with gensim's arguments, defaults and attributes. Given a corpus, it builds a vocabulary and trains.

    Args:
        sentences: lists of tokens. They are read once, so a generator will do.
        corpus_file: instead, a file with a sentence on each line.
        vector_size: the number of dimensions.
        alpha: the first learning rate, which falls in a straight line to `min_alpha`.
        window: the most words on each side that count as context. `shrink_windows` favours the nearer ones.
        min_count: rarer words are left out, unless `trim_rule(word, count, min_count)` says otherwise.
        max_final_vocab: `min_count` is raised until at most this many words are left. So it is by `max_vocab_size`.
        sample: the frequency from which words are sub-sampled, or 0.
        seed: the seed of all random choices. With one worker, the same seed gives the same vectors.
        workers: the most threads to use. -1 stands for every core.
        sg: 1 for skip-gram, and 0 for CBOW.
        hs: 1 for hierarchical softmax.
        negative: the number of noise words, which are drawn by their count to the power `ns_exponent`, or 0.
        epochs: the passes over the corpus.
        callbacks: instances of `CallbackAny2Vec`.

    Attributes:
        wv: the `KeyedVectors`.
        syn1neg: the output vectors of negative sampling. `syn1` has those of hierarchical softmax.
        corpus_count: the number of sentences that `build_vocab` last saw, and `corpus_total_words` that of words.

    Examples:
        >>> model = Word2Vec([["the", "cat", "sat"], ["the", "dog", "sat"]], vector_size=8, min_count=1)
        >>> model.wv.index_to_key, model.wv["cat"].shape, model.corpus_count
        (['sat', 'the', 'dog', 'cat'], (8,), 2)
    """

    _unsaved: ClassVar[tuple[str, ...]] = ("_trim_rule", "_callbacks", "hashfxn", "_noise", "_rows")
    _noise: "Noise | None" = None
    _rows: Longs | slice = _ALL  # that the trainer holds
    _trim_rule: TrimRule | None = None
    _callbacks: Sequence[CallbackAny2Vec] = ()
    hashfxn: Callable[[Any], int] = hash
    syn1: Array
    syn1neg: Array
    wv: KeyedVectors

    def __init__(
        self,
        sentences: Sentences | None = None,
        corpus_file: PathLike | None = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = 3,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = 10_000,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
    ) -> None:
        self.vector_size = self.layer1_size = int(vector_size)
        self.alpha, self.min_alpha, self.min_alpha_yet_reached = float(alpha), float(min_alpha), float(alpha)
        self.window, self.shrink_windows, self.sample = int(window), bool(shrink_windows), sample
        self.sg, self.cbow_mean = int(sg), int(cbow_mean)
        self.hs, self.negative, self.ns_exponent = int(hs), int(negative), ns_exponent
        self.min_count, self.max_vocab_size, self.max_final_vocab = min_count, max_vocab_size, max_final_vocab
        self.sorted_vocab, self.null_word, self.effective_min_count = sorted_vocab, null_word, min_count
        self.epochs, self.seed, self.workers, self.batch_words = epochs, seed, int(workers), batch_words
        self.compute_loss, self.comment, self.hashfxn = bool(compute_loss), comment, hashfxn
        self.corpus_count = self.corpus_total_words = self.train_count = 0
        self.total_train_time = self.running_training_loss = 0.0
        self.raw_vocab: dict[Any, int] | None = None
        self._tree: Ids | None = None  # the Huffman tree whose nodes `syn1` holds
        if not hasattr(self, "wv"):
            self.wv = KeyedVectors(self.vector_size)
        if sentences is None and corpus_file is None:
            self._trim_rule, self._callbacks = trim_rule, tuple(callbacks or ())
            return
        self._check_settings(epochs)
        with self._run() as run:
            text = self._read(sentences, corpus_file, run)
            self._count(text)
            self.prepare_vocab(trim_rule=trim_rule)
            self.prepare_weights()
            self._train(text, epochs, tuple(callbacks or ()), run)

    def __str__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.wv.vector_size}, alpha={self.alpha}>"

    def _run(self) -> AbstractContextManager[Run]:
        if self.workers < 1 and self.workers != -1:
            raise BadValueError(f"workers must be at least 1, or -1 for every core, not {self.workers}.")
        threads = machine.cores() if self.workers == -1 else min(self.workers, machine.cores())
        # Each call of `train` makes other random choices, as the epochs within a call do.
        seed = np.random.default_rng(None if self.seed is None else [self.seed, self.train_count]).integers(1 << 62)
        memory = _working_memory(int(time.monotonic()))
        return RunOptions(threads=threads, seed=int(seed), memory=memory, progress=False).start()

    def _read(self, iterable: Any, file: PathLike | None, run: Run) -> "Text":
        from wordvane.gensim import corpora

        corpora.check_corpus(iterable, file)
        return corpora.read_sentences(iterable, run) if file is None else corpora.read_file(file, run)

    # The vocabulary

    def _count(self, text: "Text") -> None:
        self.raw_vocab, self.corpus_count, self.corpus_total_words = text.word_counts(), text.sentences, text.tokens

    def build_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: PathLike | None = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **kwargs: Any,
    ) -> None:
        """Count a corpus and give its words random vectors. With `update`, add to the present words and counts."""
        self.scan_vocab(corpus_iterable, corpus_file)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule, **kwargs)
        if not kwargs.get("dry_run"):
            self.prepare_weights(update)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        """`build_vocab` from a dict of counts."""
        self.raw_vocab, self.corpus_count = dict(word_freq), corpus_count or 0
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)
        self.prepare_weights(update)

    def scan_vocab(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: PathLike | None = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """The first step of `build_vocab`: count into `raw_vocab`. Returns the numbers of words and of sentences."""
        with self._run() as run:
            self._count(self._read(corpus_iterable, corpus_file, run))
        return self.corpus_total_words, self.corpus_count

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """The second step of `build_vocab`: choose the words. Returns how many were kept, dropped and sub-sampled."""
        from wordvane.methods.word2vec.sampling import keep_chances

        if self.raw_vocab is None or (update and not len(self.wv)):
            raise NotReadyError("The model has no vocabulary yet. Call build_vocab without update=True first.")
        raw, rule = self.raw_vocab, trim_rule or self._trim_rule
        min_count = least = self.min_count if min_count is None else min_count
        sample = self.sample if sample is None else sample
        for most in (self.max_final_vocab, self.max_vocab_size or None):
            if most is not None and most < len(raw):
                least = max(least, sorted(raw.values(), reverse=True)[int(most)] + 1)
        if rule is None:
            kept = {word: count for word, count in raw.items() if count >= least}
        else:
            verdicts = ((word, count, rule(word, count, least)) for word, count in raw.items())
            kept = {word: n for word, n, v in verdicts if v == RULE_KEEP or (v != RULE_DISCARD and n >= least)}
        self.effective_min_count = least
        if not dry_run:
            if update:
                self._add_words(kept, raw)
            else:
                self.min_count, self.sample = min_count, sample
                self._set_words(kept)
            self.raw_vocab = raw if keep_raw_vocab else {}
        counts = np.array(list(kept.values()), float)
        chances = keep_chances(counts, sample_share(sample, counts.sum()))
        return {
            "drop_unique": len(raw) - len(kept),
            "retain_total": int(counts.sum()),
            "downsample_unique": int(np.count_nonzero(chances < 1)),
            "downsample_total": int(chances @ counts),
            "num_retained_words": len(kept),
        }

    def _set_words(self, counts: dict[Any, int]) -> None:
        counts = counts | {"\0": 1} if self.null_word else counts
        self.wv._set_keys(counts, list(counts.values()))
        if self.sorted_vocab:
            self.wv.sort_by_descending_frequency()

    def _add_words(self, kept: dict[Any, int], raw: dict[Any, int]) -> None:
        wv, old = self.wv, self._counts()
        for word in itertools.filterfalse(wv.key_to_index.__contains__, kept):
            wv.key_to_index[word] = len(wv)
            wv.index_to_key.append(word)
        added = np.fromiter(map(raw.get, wv.index_to_key, itertools.repeat(0)), np.int64, len(wv))
        wv.expandos["count"] = grown(old, len(wv)) + added

    def _counts(self) -> Longs:
        return np.asarray(grown(self.wv.expandos.get("count", np.zeros(0)), len(self.wv)), np.int64)

    def prepare_weights(self, update: bool = False) -> None:
        """The last step of `build_vocab`: `update_weights` or `init_weights`."""
        self.update_weights() if update else self.init_weights()

    def init_weights(self) -> None:
        """Start every vector afresh."""
        self.wv.vectors = np.zeros((0, self.vector_size), REAL)
        for name in ("syn1", "syn1neg"):
            vars(self).pop(name, None)
        self.update_weights()

    def update_weights(self) -> None:
        """Give starting weights to the words that have none yet."""
        self.wv.resize_vectors(self.seed)
        self._grow_outputs()

    def _output_names(self) -> list[str]:
        return [name for name, used in (("syn1", self.hs), ("syn1neg", self.negative)) if used]

    def _grow_outputs(self) -> None:
        for name in self._output_names():
            outputs = getattr(self, name, None)
            setattr(
                self, name, grown(np.zeros((0, self.vector_size), REAL) if outputs is None else outputs, len(self.wv))
            )

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Copy another model's vocabulary, and start the vectors afresh."""
        self.wv._set_keys(other_model.wv.index_to_key, other_model._counts())
        self.corpus_count, self.corpus_total_words = other_model.corpus_count, other_model.corpus_total_words
        self.init_weights()

    def estimate_memory(self, vocab_size: int | None = None, report: dict[str, int] | None = None) -> dict[str, int]:
        """The bytes that the vocabulary and each table of weights take, roughly, and their "total"."""
        size = vocab_size or len(self.wv)
        tables = ["vectors", *self._output_names()]
        report = {**(report or {}), "vocab": 150 * size, **dict.fromkeys(tables, 4 * size * self.vector_size)}
        return report | {"total": sum(report.values())}

    # Training

    def _check_settings(self, epochs: int | None) -> None:
        if not self.hs and self.negative < 1:
            raise BadValueError("With hs=0 and negative=0 there is nothing to learn from. Set one of them.")
        if not self.sg and not self.cbow_mean:
            raise UnsupportedError("wordvane takes the mean of the context, not its sum. Leave out cbow_mean=0.")
        if epochs is None or epochs < 1:
            raise BadValueError(f"epochs must be at least 1, not {epochs}. Pass epochs=model.epochs to train.")

    def train(
        self,
        corpus_iterable: Sentences | None = None,
        corpus_file: PathLike | None = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
    ) -> tuple[int, int]:
        """Train the present weights on a corpus. Words that are not in the vocabulary are skipped.

        Args:
            total_examples: this or `total_words` must be given, as in gensim. The corpus's true size is what counts.
            epochs: the passes over the corpus, usually `model.epochs`.
            start_alpha: the first learning rate of this call, in place of `alpha`. `end_alpha` is the last.

        Returns:
            The numbers of words that were trained on, after sub-sampling, and of all words, over all epochs.
        """
        from wordvane.gensim.corpora import check_corpus

        check_corpus(corpus_iterable, corpus_file)
        if total_examples is None and total_words is None:
            raise BadValueError("train needs total_examples or total_words. Pass total_examples=model.corpus_count.")
        self._check_settings(epochs)
        assert epochs is not None
        with self._run() as run:
            text = self._read(corpus_iterable, corpus_file, run)
            if not text.sentences and isinstance(corpus_iterable, Iterator) and (total_examples or total_words):
                raise NotReadyError("The corpus is an iterator that was used up. Pass a list, or a new iterator.")
            rates = {"alpha": start_alpha, "min_alpha": end_alpha}
            earlier = {name: getattr(self, name) for name, rate in rates.items() if rate is not None}
            vars(self).update({name: rates[name] for name in earlier})
            self.epochs, self.compute_loss = epochs, compute_loss
            try:
                return self._train(text, epochs, tuple(callbacks or self._callbacks), run)
            finally:
                vars(self).update(earlier)

    def _train(self, text: "Text", epochs: int, callbacks: Sequence[CallbackAny2Vec], run: Run) -> tuple[int, int]:
        def notify(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        if not self.wv.key_to_index:
            raise NotReadyError(
                "The model has no vocabulary. Call build_vocab before train, with a corpus in which some word occurs "
                f"at least min_count={self.min_count} times."
            )
        if self.wv.vectors.shape != (len(self.wv), self.vector_size):
            raise NotReadyError(
                f"wv.vectors has the shape {self.wv.vectors.shape}, but the model has {len(self.wv):,} words and "
                f"vector_size={self.vector_size}."
            )
        started, self.running_training_loss = time.perf_counter(), 0.0
        self._grow_outputs()
        notify("on_train_begin")
        loops = self._loops(text, int(epochs), run)
        # One trainer keeps the weights from the first epoch to the last, unless something else needs them between.
        exchanging = bool(callbacks) or len(loops) > 1
        for epoch in range(int(epochs)):
            notify("on_epoch_begin")
            for loop in loops:
                self._epoch(loop, lend=exchanging or not epoch, take=exchanging or epoch + 1 == int(epochs))
            notify("on_epoch_end")
        self.train_count += 1
        self.total_train_time += time.perf_counter() - started
        notify("on_train_end")
        trainers: list[Any] = [loop.trainer for loop in loops[:1]]
        return int(epochs * sum(trainer.sampling.uses.sum() for trainer in trainers)), int(epochs) * text.tokens

    def _epoch(self, loop: Loop, *, lend: bool, take: bool) -> None:
        from wordvane.kernels.random import CERTAIN

        trainer: Any = loop.trainer
        sampling, loss = trainer.sampling, loop.loss_total
        scale = _CBOW_RATE if not self.sg and trainer.links is None else 1
        sampling.last_rate = scale * checked("min_alpha", self.min_alpha, float, at_least=0)
        sampling.rate = max(scale * checked("alpha", self.alpha, float, at_least=0), sampling.last_rate)
        if lend:
            self._lend(trainer)
        try:
            loop.train(lambda: not loop.position.step)
        except KeyboardInterrupt:
            self._take(trainer)
            raise
        if take:
            self._take(trainer)
        # The trainer computes the loss of a random share of the text.
        self.running_training_loss += (loop.loss_total - loss) * CERTAIN / sampling.loss_chance
        self.min_alpha_yet_reached = float(sampling.rates(loop.position.epoch / trainer.epochs)) / scale

    def _objectives(self, epochs: int) -> list[dict[str, Any]]:
        """wordvane's options for each output layer. With both, an epoch makes one pass for each."""
        shared = {"dim": self.vector_size, "epochs": epochs, "add_context": False}
        counts = self._counts()
        share = sample_share(self.sample, total := counts.sum())
        if self._rows is not _ALL:  # the same count is a larger share of fewer words
            share *= max(total, 1) / np.maximum(counts[self._rows], 1).sum()
        sample = {"sample": share if share < 1 else 0.0}
        negative = {"negative": self.negative, "negative_exponent": self.ns_exponent}
        layers = [(self.hs and len(self.wv) > 1, {"objective": "hierarchical"}), (self.negative > 0, negative)]
        return [{**shared, **sample, **options} for used, options in layers if used]  # type: ignore[dict-item]

    def _loops(self, text: "Text", epochs: int, run: Run) -> list[Loop]:
        from wordvane.kernels.random import alias_table

        words, places, self._rows = self.wv.index_to_key, self.wv.key_to_index, _ALL
        if narrowed := self._narrowed(text, epochs, run):
            words, self._rows = [words[row] for row in narrowed.rows.tolist()], narrowed.rows
            places = dict(zip(words, itertools.count()))
        corpus = text.as_corpus(words, places, run)
        if not self._teaches(corpus):
            return []
        kind, counts = SkipGram if self.sg else CBOW, np.maximum(self._counts()[self._rows], 1)
        layers = [options | self._window(corpus) for options in self._objectives(epochs)]
        methods = [kind(**options).resolve(corpus).with_fixed_counts(counts) for options in layers]
        loops: list[Any] = [self._loop(method, text, corpus, run) for method in methods]
        if narrowed:
            loops[0].trainer.noise = alias_table(narrowed.draws)
        return loops

    def _narrowed(self, text: "Text", epochs: int, run: Run) -> "Narrowed | None":
        """The words to train on, unless they may be half of the vocabulary. A Huffman tree needs them all."""
        from wordvane.gensim.narrowing import Noise

        draws = _LEAST_DRAWS + int(self.negative) * epochs * text.tokens
        if self.hs or 2 * (draws + len(text.numbered.words)) > len(self.wv):
            return None
        counts, exponent = self._counts(), checked("ns_exponent", self.ns_exponent, float, at_least=-2, at_most=2)
        if not (self._noise and self._noise.is_of(counts, exponent)):
            self._noise = Noise(counts, exponent)
        known = [row for row in map(self.wv.key_to_index.get, text.numbered.words) if row is not None]
        return self._noise.narrowed(known, draws, run.seed)

    def _window(self, corpus: "Corpus") -> dict[str, Any]:
        """Programs for baskets and sessions pass a huge window, to say that the whole line is the context."""
        from wordvane.gensim.corpora import line_lengths

        if self.window >= _HUGE_WINDOW:
            longest = max(int(lengths.max()) for lengths in line_lengths(corpus.ids))
            if self.window >= min(_HUGE_WINDOW * longest, LONGEST_SENTENCE):
                return {"window": min(longest, LONGEST_SENTENCE), "fixed_window": True}
        return {"window": self.window, "fixed_window": not self.shrink_windows}

    def _teaches(self, corpus: "Corpus") -> bool:
        return corpus.has_pairs

    def _loop(self, method: Any, text: "Text", corpus: "Corpus", run: Run) -> Loop:
        return Loop(method, corpus, run, method.trainer(corpus, run, self._frozen()))

    def _frozen(self) -> Mask:
        locks = self.wv._locks()[self._rows]
        if ((locks != 0) & (locks != 1)).any():
            raise UnsupportedError("A vector is either trained or frozen, so vectors_lockf takes only 1 and 0.")
        return np.asarray(locks == 0)

    def _lend(self, trainer: Any) -> None:
        """Copy the model's weights into a trainer."""
        self._lend_inputs(trainer)
        if trainer.links is None:
            trainer.weights["context"][:] = self.syn1neg[self._rows]
        elif self._tree is not None and np.array_equal(self._tree, trainer.links):  # other counts give other nodes
            trainer.weights["nodes"][:] = self.syn1[:-1]

    def _take(self, trainer: Any) -> None:
        """Copy a trainer's weights back."""
        self._take_inputs(trainer)
        self.wv.norms = None
        if trainer.links is None:
            self.syn1neg = keep_values(self.syn1neg, trainer.weights["context"], self._rows)
        else:
            self.syn1 = keep_values(self.syn1, grown(trainer.weights["nodes"], len(self.wv)))
            self._tree = trainer.links

    def _lend_inputs(self, trainer: Any) -> None:
        trainer.weights["word"][:] = self.wv.vectors[self._rows]

    def _take_inputs(self, trainer: Any) -> None:
        self.wv.vectors = keep_values(self.wv.vectors, trainer.weights["word"], self._rows)

    def get_latest_training_loss(self) -> float:
        """The sum of the losses so far in the latest call of `train`. On a large corpus it is estimated."""
        return self.running_training_loss

    # Queries

    def init_sims(self, replace: bool = False) -> None:
        """That of `wv`."""
        self.wv.init_sims(replace)

    def predict_output_word(self, context_words_list: Iterable[Any], topn: int = 10) -> list[tuple[Any, Any]] | None:
        """The likeliest words in a context, with their probabilities, or None if no word of it is known."""
        wv = self.wv
        if not self.negative or getattr(self, "syn1neg", None) is None:
            raise NotReadyError("predict_output_word needs a model that was trained with negative sampling.")
        if not (rows := [row for word in context_words_list if (row := wv.get_index(word, -1)) >= 0]):
            return None
        scores = self.syn1neg.dot(np.add.reduce(wv.vectors.take(rows, 0)) / (len(rows) if self.cbow_mean else 1))
        chances = np.exp(scores - scores[scores.argmax()])
        chances /= np.add.reduce(chances)
        best = best_rows(chances, topn, ()).tolist() if topn > 0 else []
        return [(wv.index_to_key[row], chances[row]) for row in best]

    def score(
        self,
        sentences: Sentences,
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: float = 1,
    ) -> Floats:
        """The log probability of each of the first `total_sentences` sentences. It needs hierarchical softmax."""
        if not self.hs or self._tree is None or len(self._tree) != 2 * len(self.wv) - 1:
            raise NotReadyError("score needs a model that was trained here with hs=1, on its present vocabulary.")
        owners, paths = word_paths(self._tree)
        starts, signs = np.searchsorted(owners, np.arange(len(self.wv) + 1)), np.where(paths & 1, REAL(1), REAL(-1))
        rows_of, scores = self.wv.key_to_index, []
        for sentence in itertools.islice(sentences, total_sentences):
            rows, total = [rows_of[word] for word in sentence if word in rows_of], 0.0
            for at, row in enumerate(rows if len(rows) > 1 else ()):
                context = self.wv.vectors[rows[max(at - self.window, 0) : at] + rows[at + 1 : at + 1 + self.window]]
                path = slice(starts[row], starts[row + 1])
                products = (context if self.sg else context.mean(axis=0)) @ self.syn1[paths[path] >> 1].T
                total -= np.logaddexp(0, -signs[path] * products).sum()
            scores.append(total)
        return np.array(scores, REAL)

    # Files

    def _contents(self) -> Contents:
        return self.wv._contents()

    @classmethod
    def _blank(cls) -> "Word2Vec":
        return cls()

    @classmethod
    def _from_parts(cls, parts: Parts) -> SaveLoad:
        model = cls._blank()
        vars(model).update({"corpus_total_words": None, **parts.settings})  # older files do not have it
        model.vector_size = model.layer1_size = parts.words.dim
        model.wv, model.effective_min_count = model.wv._of(parts.words), model.min_count
        if parts.contexts is not None:
            model.syn1neg = writable(parts.contexts)
        if parts.nodes is not None:
            model.syn1, model._tree = grown(parts.nodes, len(model.wv)), parts.tree
        return model


def sample_share(sample: float, total: float) -> float:
    """gensim's `sample` as wordvane's, which is always a share of the text."""
    share = float(sample or 0) if not sample or sample < 1 else int(sample * _THINNED_ABOVE) / max(float(total), 1)
    return share if share < 1 else 0.0
