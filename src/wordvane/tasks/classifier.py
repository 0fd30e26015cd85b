"""A text classifier that needs no tuning."""

import inspect
import itertools
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from wordvane.api.files import load
from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError, file_errors
from wordvane.formats.task_files import check_task_name, refuse_task_file
from wordvane.options import checked, refuse_rest, spelled
from wordvane.progress import Report
from wordvane.run import RunOptions
from wordvane.storage import PathLike, damaged, is_tensor_file, read_tensors, write_tensors
from wordvane.tasks.fasttext import FastTextModel
from wordvane.tasks.labels import Label, Layout, find_classes, read_labels, score_labels
from wordvane.tasks.ngrams import NgramModel
from wordvane.text.corpus import compiling_run
from wordvane.text.options import Reading
from wordvane.text.tokenizer import Tokenizer, hidden_words
from wordvane.vectors.file import Contents
from wordvane.vectors.texts import Texts, clean_texts
from wordvane.vectors.vectors import Vectors

Result = TypeVar("Result")

FORMAT_VERSION = 1
_BATCH_CHARACTERS, _BATCH_TEXTS, _BATCH_SCORES = 1 << 20, 1 << 12, 1 << 19
_SAMPLE_TEXTS = 2000


class Answers(NamedTuple):
    """The predictions for a batch of texts, as places in `classes_`."""

    top: Array  # a row of the likeliest classes for each text
    probabilities: Floats  # of those
    chosen: list[list[int]] | None  # where a text can have several labels: those that it gets


class Classifier:
    """Learn to label texts, with one label for each or several.

    The model is linear in the tf-idf of words, bigrams and prefixes, and in the texts' vectors. It chooses its own
    settings and calibrates its probabilities on held-out labels. It follows scikit-learn's conventions.

    Args:
        vectors: word vectors, or their file. By default they are trained on the texts, and False leaves them out.
        tokenizer: "words" lower-cases and drops punctuation; "whitespace" splits at spaces and changes nothing.
        keep_case: do not lower-case.
        segment: split Chinese, Japanese and Thai into words. Default: if the texts need it.
        threads: for training and predicting. Default: every core.
        seed: of all random choices.
        progress: show the progress of training on standard error.

    Attributes:
        classes_: the labels in sorted order, which is that of the columns of `predict_proba`.
        settings_: the settings that training chose.
        held_out_: how many texts were held out in training, and the accuracy or precision at 1 on them.
        threshold_: where a text can have several labels, the probability from which it gets one.
    """

    _estimator_type = "classifier"

    classes_: Array
    settings_: dict[str, float]
    held_out_: dict[str, float]
    threshold_: float
    columns_: tuple[str, ...]  # of the table that the command trained it on
    _layout: Layout
    _at_least_one: bool  # every text in training had a label
    _model: NgramModel | FastTextModel

    def __init__(
        self,
        vectors: Vectors | PathLike | bool | None = None,
        *,
        tokenizer: Literal["words", "whitespace"] = "words",
        keep_case: bool = False,
        segment: bool | None = None,
        threads: int | None = None,
        seed: int = 1,
        progress: bool | Report = False,
    ) -> None:
        self.vectors, self.tokenizer, self.keep_case, self.segment = vectors, tokenizer, keep_case, segment
        self.threads, self.seed, self.progress = threads, seed, progress

    def fit(self, texts: Texts, labels: Any, unlabelled: Texts | None = None) -> Self:
        """Learn from texts and their labels.

        Args:
            texts: strings. None and NaN are empty texts.
            labels: a string or a number for each text. For several labels, a list for each, or a matrix of 0 and 1.
            unlabelled: more texts of the same kind, from which the vectors learn too. They help most with few labels.
        """
        from scipy import sparse

        from wordvane.tasks.features import make_features
        from wordvane.tasks.svm import train_machines

        running = RunOptions(threads=self.threads, seed=self.seed, progress=self.progress)
        strings = [text for batch in batched(texts) for text in batch]
        given = read_labels(labels, len(strings))
        classes, tokenizer = find_classes(given), self._choose_tokenizer(strings)
        vectors = self._given_vectors()
        places = {label: place for place, label in enumerate(classes)}
        columns = [places[label] for own in given.lists for label in own]
        starts = np.cumsum([0, *map(len, given.lists)])
        matrix = sparse.csr_array((np.ones(len(columns), bool), columns, starts), shape=(len(strings), len(classes)))
        firsts: dict[str, int] = {}
        copies = np.array([firsts.setdefault(text, place) for place, text in enumerate(strings)])
        more, exclusive = batched(() if unlabelled is None else unlabelled), given.layout == "one"
        with compiling_run(running) as run:
            features = make_features(batched(strings), more, tokenizer, vectors, len(classes), run)
            trained = train_machines(features, matrix, copies, exclusive, run)
        vocabulary = features.words, features.prefixes, features.bigrams, features.model_idf()
        model = NgramModel(tokenizer, *vocabulary, trained.weights, trained.intercepts, trained.calibration, exclusive)
        self._adopt(model, classes)
        self._layout, self._at_least_one = given.layout, all(given.lists)
        self.threshold_, self.settings_, self.held_out_ = trained.threshold, trained.settings, trained.held_out
        return self

    def _given_vectors(self) -> Vectors | Literal[False] | None:
        if self.vectors is True:
            return None
        if self.vectors is None or self.vectors is False or isinstance(self.vectors, Vectors):
            return self.vectors
        return load(checked("vectors", self.vectors, Path))

    def _choose_tokenizer(self, texts: list[str]) -> Tokenizer:
        kind = checked("tokenizer", self.tokenizer, Literal["words", "whitespace"])
        segment = Reading(tokenizer=kind, keep_case=self.keep_case, segment=self.segment).segment
        if segment is None and kind == "words":
            sample = " ".join(text[:500] for text in texts[:: len(texts) // _SAMPLE_TEXTS + 1])
            hidden = hidden_words(sample)
            segment = hidden > 0 and 10 * hidden > len(Tokenizer("words").split(sample))
        return Tokenizer(kind, self.keep_case, bool(segment))

    def _adopt(self, model: NgramModel | FastTextModel, classes: Iterable[Label]) -> None:
        labels = list(classes)
        # As fixed-width strings, a million answers would each take the room of the longest label. And NumPy would
        # round some large integers.
        as_objects = isinstance(labels[0], str) or np.array(labels).tolist() != labels
        self._model, self.classes_ = model, np.array(labels, object if as_objects else None)
        self._layout, self._at_least_one, self.threshold_ = "one", True, 0.5
        self.settings_, self.held_out_, self.columns_ = {}, {}, ()

    @property
    def _fitted(self) -> NgramModel | FastTextModel:
        if not self.__sklearn_is_fitted__():
            raise WordvaneError("This classifier is not trained yet. Call fit, or open a saved one with load.")
        return self._model

    @property
    def multilabel(self) -> bool:
        """Whether `predict` gives each text any number of labels, rather than one."""
        return self._fitted is not None and self._layout != "one"

    def batches(self, texts: Texts) -> Iterator[list[str]]:
        """The texts in batches of a size that suits `answer_batches`."""
        self._fitted  # noqa: B018
        return batched(texts, min(_BATCH_TEXTS, _BATCH_SCORES // len(self.classes_) + 1))

    def _map(self, batches: Iterable[list[str]], finish: Callable[[Floats], Result]) -> Iterator[Result]:
        """`finish` of each batch's probabilities, in order. Only a few batches are in memory at a time."""
        model, rest = self._fitted, iter(batches)
        first = list(itertools.islice(rest, 2))
        if len(first) < 2:
            yield from (finish(job()) for job in model.jobs(first, threaded=False))
            return
        with RunOptions(threads=self.threads, progress=False).start() as run, threadpool_limits(1):
            pending: deque[Future[Result]] = deque()
            # With long texts, finding the words takes longer than scoring them, so it gets a thread of its own.
            threaded = run.threads > 1 and sum(map(len, first[0])) >= _BATCH_CHARACTERS
            for job in model.jobs(itertools.chain(first, rest), threaded=threaded):
                pending.append(run.pool.submit(lambda job: finish(job()), job))
                if len(pending) > 2 * run.threads - 2:
                    yield pending.popleft().result()
            yield from (future.result() for future in pending)

    def answer_batches(self, batches: Iterable[list[str]], topn: int = 1) -> Iterator[Answers]:
        """The predictions for each batch of a stream, with the `topn` likeliest classes of each text."""
        topn, model = checked("topn", topn, int, at_least=1), self._fitted

        def answer(probabilities: Floats) -> Answers:
            top = model.best(probabilities)[:, None]
            if topn > 1:
                costs = -probabilities
                np.put_along_axis(costs, top, -np.inf, axis=1)
                top = np.argsort(costs, axis=1, kind="stable")[:, :topn]
            chosen = None
            if self.multilabel:
                given = probabilities >= self.threshold_
                given[np.arange(len(given)), top[:, 0]] |= self._at_least_one
                texts, classes = given.nonzero()
                ranked = classes[np.lexsort((-probabilities[texts, classes], texts))].tolist()
                starts = np.searchsorted(texts, np.arange(len(given) + 1)).tolist()
                chosen = [ranked[start:stop] for start, stop in itertools.pairwise(starts)]
            return Answers(top, np.take_along_axis(probabilities, top, axis=1), chosen)

        return self._map(batches, answer)

    def predict(self, texts: Texts) -> Any:
        """An array with each text's label.

        A classifier that was trained on lists of labels gives a list for each text, likeliest first. One that was
        trained on a matrix of 0 and 1 gives such a matrix.
        """
        if not self.multilabel:
            return self.classes_[np.concatenate(list(self._map(self.batches(texts), self._model.best)))]
        answers = self.answer_batches(self.batches(texts))
        chosen = [own for batch in answers for own in batch.chosen or ()]
        if self._layout == "lists":
            classes = self.classes_.tolist()
            return [[classes[place] for place in own] for own in chosen]
        matrix = np.zeros((len(chosen), len(self.classes_)), np.int64)
        for row, own in zip(matrix, chosen, strict=True):
            row[own] = 1
        return matrix

    def predict_proba(self, texts: Texts) -> Floats:
        """A row for each text, with the probability of each of `classes_`."""
        return np.concatenate(list(self._map(self.batches(texts), lambda probabilities: probabilities)))

    def predict_top(self, texts: Texts, topn: int = 3) -> list[list[tuple[Label, float]]]:
        """For each text, its likeliest labels with their probabilities."""
        return [
            list(zip(labels, probabilities, strict=True))
            for batch in self.answer_batches(self.batches(texts), topn)
            for labels, probabilities in zip(
                self.classes_[batch.top].tolist(), batch.probabilities.tolist(), strict=True
            )
        ]

    def explain(self, text: str, label: Label | None = None, topn: int = 10) -> list[tuple[str, float]]:
        """The words and bigrams that most favour a label, by default the likeliest, and what each adds to its score.

        For a fastText model, that is how far the label's probability falls without the word.
        """
        model, text, topn = self._fitted, checked("text", text, str), checked("topn", topn, int, at_least=1)
        classes = self.classes_.tolist()
        if label is not None and label not in classes:
            known = ", ".join(f"{one!r:.40}" for one in classes[:20]) + (" and more" if len(classes) > 20 else "")
            raise WordvaneError(f"The classifier has no {spelled('label')} {label!r:.40}. It has {known}.")
        place = int(next(self.answer_batches([[text]])).top[0, 0]) if label is None else classes.index(label)
        ranked = sorted(model.evidence(text, place).items(), key=lambda item: -item[1])
        return [(ngram, weight) for ngram, weight in ranked[:topn] if weight > 0]

    def evaluate(self, texts: Texts, labels: Any) -> dict[str, Any]:
        """Test on labelled texts.

        The result has "texts", "accuracy", "precision_at_1", "micro_f1" and "macro_f1", and under "classes" each
        label's "precision", "recall", "f1" and "texts". With several labels, accuracy asks for exactly the right set.
        """
        batches = list(self.batches(texts))
        truth, classes = read_labels(labels, sum(map(len, batches))).lists, self.classes_.tolist()
        answers = (
            (classes[top[0]], [classes[place] for place in chosen])
            for batch in self.answer_batches(batches)
            for top, chosen in zip(batch.top.tolist(), batch.chosen or batch.top.tolist(), strict=True)
        )
        return score_labels(((own, *answer) for own, answer in zip(truth, answers, strict=True)), classes)

    def score(self, texts: Texts, labels: Any) -> float:
        """The accuracy on labelled texts."""
        return float(self.evaluate(texts, labels)["accuracy"])

    def save(self, path: PathLike) -> None:
        """Write one safetensors file, which needs neither the texts nor the vectors."""
        check_task_name(path)
        contents = self._fitted.pack()
        metadata = {"classifier_version": FORMAT_VERSION, "classes": self.classes_.tolist(), "layout": self._layout}
        metadata |= {"at_least_one": self._at_least_one, "threshold": self.threshold_, "columns": self.columns_}
        metadata |= {"settings": self.settings_, "held_out": self.held_out_}
        write_tensors(checked("path", path, Path), contents.tensors, contents.metadata | metadata)

    @classmethod
    def load(cls, path: PathLike, *, threads: int | None = None) -> Self:
        """Open a saved classifier, or a supervised fastText model (.bin or .ftz)."""
        file, loaded = checked("path", path, Path), cls(threads=RunOptions(threads=threads).threads)
        with file_errors("read", file):
            is_ours = file.is_file() and is_tensor_file(file)
        if not is_ours:
            model = FastTextModel.read(file)
            loaded._adopt(model, model.classes)
            return loaded
        tensors, metadata = read_tensors(file, mmap=False)
        version = metadata.get("classifier_version")
        if not isinstance(version, int):
            refuse_task_file(file, metadata, "a classifier")
            raise WordvaneError(f"{file} is a wordvane file, but not a classifier. Train one with `wordvane classify`.")
        if version > FORMAT_VERSION:
            raise WordvaneError(
                f"{file} has format version {version}, and this wordvane reads up to {FORMAT_VERSION}. "
                "Upgrade wordvane."
            )
        try:
            tensors.verify()
            loaded._unpack(Contents(tensors, metadata), str(file))
        except (LookupError, OverflowError, TypeError, ValueError, WordvaneError) as error:
            raise damaged(file, error) from error
        return loaded

    def _unpack(self, contents: Contents, name: str) -> None:
        metadata = contents.metadata
        if "fasttext" in contents.tensors:
            foreign = FastTextModel(contents.tensor("fasttext", np.uint8, None), name)
            self._adopt(foreign, foreign.classes)
            return
        classes = [checked("classes", label, str | bool | int | float) for label in metadata["classes"]]
        model = NgramModel.unpack(contents, len(classes))
        self._adopt(model, classes)
        self._layout = checked("layout", metadata["layout"], Layout)
        self._at_least_one = checked("at_least_one", metadata["at_least_one"], bool)
        self.threshold_ = checked("threshold", metadata["threshold"], float)
        self.settings_, self.held_out_ = dict(metadata["settings"]), dict(metadata["held_out"])
        self.columns_ = tuple(map(str, metadata["columns"]))
        self.tokenizer = "words" if model.tokenizer.kind == "words" else "whitespace"
        self.keep_case = model.tokenizer.keep_case

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments, as scikit-learn's searches do."""
        known = self.get_params()
        refuse_rest({name: value for name, value in params.items() if name not in known}, "Classifier", known)
        vars(self).update(params)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Any:
        """Only scikit-learn calls this, so it is installed."""
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_label=True),
            input_tags=InputTags(one_d_array=True, two_d_array=False, string=True),
        )

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = (f"{name}={value!r}" for name, value in self.get_params().items() if value != defaults[name].default)
        return f"{type(self).__name__}({', '.join(changed)})"


def batched(texts: Texts, most: int = _BATCH_TEXTS) -> Iterator[list[str]]:
    """Strings in at least one batch. A list of tokens is joined by spaces."""
    is_clean = type(texts) is list and set(map(type, texts)) <= {str}
    cleaned = (text if isinstance(text, str) else " ".join(map(str, text)) for text in clean_texts(texts))
    strings: Iterator[Any] = iter(texts) if is_clean else cleaned
    batch, size = list[str](), 0
    while more := list(itertools.islice(strings, min(64, most))):
        if len(batch) >= most or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
        batch += more
        size += sum(map(len, more))
    yield batch
