"""Compare saved models, or methods that are trained on one corpus."""

import os
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvane.api.evaluating import remarker
from wordvane.api.files import as_vectors
from wordvane.errors import WordvaneError
from wordvane.evaluation.battery import Test, read_tests, score_tests
from wordvane.evaluation.change import Change
from wordvane.evaluation.comparison import (
    Comparison,
    Entry,
    on_shared_words,
    overlaps,
    shared_word,
    shown_amount,
    side_by_side,
)
from wordvane.evaluation.options import Scoring
from wordvane.evaluation.scores import Score
from wordvane.evaluation.sets import SimilaritySet
from wordvane.evaluation.similarity import SenseScore, score_measure
from wordvane.evaluation.standard import looks_english, standard_sets
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.methods.held_out import HeldOut, read_held_out
from wordvane.methods.registry import METHODS
from wordvane.methods.topics.model import MixtureModel, TopicModel
from wordvane.methods.topics.options import MixtureOptions, TopicOptions
from wordvane.options import checked, refuse_rest, spelled
from wordvane.run import RunOptions
from wordvane.storage import PathLike
from wordvane.text.options import FINDING_RECORDS, Reading
from wordvane.text.tokenizer import Key
from wordvane.training.model import Method, Model
from wordvane.vectors.texts import clean_texts
from wordvane.vectors.vectors import Vectors

if TYPE_CHECKING:
    from wordvane.text.corpus import Corpus

Candidate = Vectors | Method | PathLike
Candidates = Iterable[Candidate] | Mapping[str, Candidate]

_USUAL_METHODS = ("skipgram", "cbow", "glove", "svd")
_HELD_OUT_SHARE, _MAX_HELD_OUT = 0.1, 5000  # of the documents
_COHERENCE_WORDS = 10


@dataclass(frozen=True, kw_only=True)
class TopicScore(Score):
    """A topic model's coherence or perplexity."""

    @property
    def is_share(self) -> bool:
        return False

    def shown(self, value: float | None) -> str:
        return shown_amount(value) if value and self.measure == "perplexity" else super().shown(value)


class _Trained(NamedTuple):
    model: Model
    seconds: float  # without those spent on compiling or loading kernels


def _opened(given: object, options: Mapping[str, Any], *, training: bool) -> Vectors | Method:
    """A method takes those of the shared options that it has."""
    if isinstance(given, str | os.PathLike) and not (training and given in METHODS) and Path(given).exists():
        return as_vectors(given)
    if isinstance(given, str) and given in METHODS:
        given = METHODS[given]
    if isinstance(given, type) and issubclass(given, Method):
        given = given()
    if isinstance(given, Method):
        if not training:
            raise WordvaneError(f"{given.name} is a method. Name the text to train it on with {spelled('corpus')}.")
        return replace(given, **given.own(dict(options)))
    if isinstance(given, Vectors):
        return given
    raise WordvaneError(f"{str(given)[:200]!r} is neither a file nor a method. The methods are: {', '.join(METHODS)}.")


def _names(given: list[Candidate], opened: list[Vectors | Method]) -> list[str]:
    """The shortest of a few ways to name them that tells them apart."""
    methods = [item for item in opened if isinstance(item, Method)]

    def name(source: Candidate, item: Vectors | Method, *, full: bool) -> str:
        if isinstance(item, Method):
            peers = [other.as_dict() for other in methods if other.name == item.name]
            own = [f"{key}={value}" for key, value in item.as_dict().items() if any(p[key] != value for p in peers)]
            return " ".join([item.name, *own])
        if isinstance(source, str | os.PathLike):
            return os.fspath(source) if full else Path(source).stem
        return item.method.name if isinstance(item, Model) else "vectors"

    for full in (False, True):
        names = [name(source, item, full=full) for source, item in zip(given, opened, strict=True)]
        if len(set(names)) == len(names):
            return names
    return [f"{name} ({place})" if names.count(name) > 1 else name for place, name in enumerate(names, 1)]


def _dimensions(options: dict[str, Any]) -> list[int]:
    """The values of `dim` if it is a list. The option keeps the first."""
    if isinstance(options.get("dim"), str) or not isinstance(options.get("dim"), Iterable):
        return []
    dims = list(dict.fromkeys(checked("dim", dim, int) for dim in options["dim"]))
    if not dims:
        raise WordvaneError(f"{spelled('dim')} is an empty list. Give one or more numbers.")
    options["dim"] = dims[0]
    return dims if len(dims) > 1 else []


def _open_candidates(
    given: Candidates, options: Mapping[str, Any], dims: list[int], *, training: bool, held_out: bool
) -> dict[str, Vectors | Method]:
    """Load the files, and check the methods with `options` and each of `dims`, before any long work."""
    if isinstance(given, str | os.PathLike | Vectors) or not isinstance(given, Iterable):
        raise WordvaneError("compare takes a list of models, files or methods, such as compare([first, second]).")
    labelled: list[tuple[Any, Any]] = [*given.items()] if isinstance(given, Mapping) else [(None, s) for s in given]
    if training and not labelled:
        labelled = [(None, name) for name in _USUAL_METHODS]
    if len(labelled) * (len(dims) or 1) < 2:
        raise WordvaneError(
            f"Name two or more models to compare, or methods and a {spelled('corpus')}. "
            f"One method is enough with several values of {spelled('dim')}."
        )
    labels, sources, opened = list[str](), list[Candidate](), list[Vectors | Method]()
    for label, source in labelled:
        item = _opened(source, options, training=training)
        variants: dict[str, Vectors | Method] = {str(label): item}
        if dims and isinstance(item, Method):
            variants = {f"{label} dim={dim}": replace(item, dim=dim) for dim in dims}
        labels += variants
        sources += [source] * len(variants)
        opened += variants.values()
    methods = [item for item in opened if isinstance(item, Method)]
    if training and not methods:
        raise WordvaneError(f"{spelled('corpus')} is for training, but no method is named, such as skipgram or svd.")
    if held_out and not any(isinstance(item, TopicOptions | TopicModel) for item in opened):
        raise WordvaneError(f"{spelled('held_out')} is for topic models, but none of these is lsa, plsa or lda.")
    known = [name for method in methods for name in method.names()]
    known += Reading.names() + RunOptions.names() if training else ["progress", *(FINDING_RECORDS if held_out else ())]
    if unused := {name: value for name, value in options.items() if name not in known}:
        if not training:
            raise WordvaneError(f"compare has no option {spelled(next(iter(unused)))}, or needs a corpus to use it.")
        refuse_rest(unused, "Training these methods", dict.fromkeys(known))
    named = isinstance(given, Mapping) and given
    return dict(zip(labels if named else _names(sources, opened), opened, strict=True))


def _train_each(
    source: Any, methods: Mapping[str, Method], options: Mapping[str, Any]
) -> tuple["Corpus", dict[str, _Trained]]:
    """Read the corpus once, and train each method on it."""
    from numba.core.event import install_timer

    from wordvane.api.training import train
    from wordvane.text.corpus import Corpus

    running, reading = RunOptions.own(dict(options)), Reading.own(dict(options))
    if not isinstance(source, Corpus):
        source, reading = Corpus(source, **reading, **running), {}
    trained = {}
    for name, method in methods.items():
        remarker(running.get("progress", True))(f"Training {name}")
        compiling: list[float] = []
        started = time.perf_counter()
        with install_timer("numba:compiler_lock", compiling.append):
            model = train(source, method, **reading, **running)
        trained[name] = _Trained(model, time.perf_counter() - started - sum(compiling))
    return source, trained


def _held_out_texts(source: HeldOut, options: Mapping[str, Any], *, training: bool) -> list[Any]:
    """The texts in memory, since each model needs them and the source may be readable only once."""
    is_list = isinstance(source, list | tuple) and len(source) > 0
    of_files = isinstance(source, str | os.PathLike) or (is_list and isinstance(next(iter(source)), os.PathLike))
    reading = {name: options[name] for name in FINDING_RECORDS if name in options and (of_files or not training)}
    texts = list(clean_texts(read_held_out(source, reading)))
    if not any(texts):
        raise WordvaneError(f"The text of {spelled('held_out')} has no words.")
    return texts


def _coherence(model: TopicModel, source: Any) -> Score:
    found = model.coherence(source, topn=_COHERENCE_WORDS)
    words = len({word for topic in model.topics(topn=_COHERENCE_WORDS) for word, _ in topic})
    scored = words - len(found.absent)
    return TopicScore(name="coherence", measure="NPMI", value=found.mean, interval=None, scored=scored, cases=words)


def _perplexity(model: MixtureModel, source: Any) -> Score:
    value, words, unknown, *_ = model.surprise(source)
    scored = words - unknown
    return TopicScore(name="perplexity", measure="perplexity", value=value, interval=None, scored=scored, cases=words)


def _split(corpus: "Corpus", running: dict[str, Any]) -> tuple["Corpus", list[list[Key]]]:
    """A corpus without a random tenth of the documents, and those documents."""
    from wordvane.methods.topics.scoring import documents_of
    from wordvane.text.corpus import Corpus
    from wordvane.text.documents import number_of_documents

    documents, held_out = number_of_documents(corpus), []
    size = min(max(int(documents * _HELD_OUT_SHARE), 1), _MAX_HELD_OUT)
    chosen = set(np.random.default_rng(0).choice(documents, size, replace=False).tolist())

    def rest() -> Iterable[list[Key]]:
        for number, tokens in enumerate(documents_of(corpus)):
            if number in chosen:
                held_out.append(tokens)
            else:
                yield tokens

    return Corpus(rest(), min_count=corpus.reading.min_count, max_words=corpus.reading.max_words, **running), held_out


def _score_topics(
    models: Mapping[str, Vectors],
    methods: Mapping[str, Method],
    corpus: "Corpus | None",
    held_out: list[Any] | None,
    running: dict[str, Any],
) -> dict[str, list[Score]]:
    """Each topic model's coherence and perplexity, as far as there is text to measure them on."""
    from wordvane.api.training import train

    remark, reference = remarker(running.get("progress", True)), held_out if corpus is None else corpus
    split = cache(lambda whole: _split(whole, running))
    scores: dict[str, list[Score]] = {name: [] for name, model in models.items() if isinstance(model, TopicModel)}
    for name, own in scores.items():
        model = models[name]
        assert isinstance(model, TopicModel)
        try:
            own.append(_coherence(model, reference))
            if held_out and isinstance(model, MixtureModel):
                own.append(_perplexity(model, held_out))
            elif isinstance(method := methods.get(name), MixtureOptions):
                # On its own training text, a model with more topics would always look better.
                remark(f"Training {name} again without some documents, to measure perplexity on those")
                rest, unseen = split(corpus)
                # That corpus is made of tokens, so the stop words must be spelt as the first corpus's tokenizer did.
                again = train(rest, replace(method, stop_words=model.method.stop_words), **running)
                assert isinstance(again, MixtureModel)
                own.append(_perplexity(again, unseen))
        except WordvaneError as error:
            if not methods:
                raise
            remark(f"{name} has no {'perplexity' if own else 'coherence'}. {error}")  # the training is not lost
    if len({own[1].scored for own in scores.values() if len(own) > 1}) > 1:
        for own in scores.values():
            del own[1:]
        remark("Perplexity is not shown, since it cannot be compared between models with different vocabularies.")
    return scores


def compare(
    models: Candidates = (),
    *,
    corpus: Any = None,
    held_out: HeldOut | None = None,
    sets: PathLike | Iterable[PathLike] = (),
    sets_encoding: str = "utf-8",
    wordnet: bool = False,
    words: Iterable[Key] = (),
    topn: int = 10,
    moved: int = 10,
    **options: Any,
) -> Comparison:
    """Score models on the words that they share, and show where they differ.

    Topic models also get their NPMI coherence and their perplexity, given a `corpus` or `held_out`.

    Args:
        models: `Vectors`, files, and methods by name or as options; or a dict of them by the names to show.
        corpus: what to train the methods on, as for `train`. With no models: skipgram, cbow, glove and svd.
        held_out: documents on which to measure the perplexity of topic models, and their coherence if there is no
            `corpus`. Default: a tenth of the corpus, without which each lda or plsa is trained a second time.
        sets: files of analogies or rated pairs. With no test at all, English words get the standard sets.
        sets_encoding: the encoding of all test files; `encoding` is that of the corpus.
        wordnet: add a row for WordNet's path similarity on the rated pairs.
        words: the words whose neighbours to list. Default: a few common ones.
        topn: how many neighbours to list, and to measure the overlap by.
        moved: the most words to list whose meaning clearly differs from the first model's. `changes` ranks all.
        **options: those of `evaluate` and of `train`. A method's option goes to each method that has it.
            `dim` may be a list, and each method is then trained with each value.

    Examples:
        >>> import wordvane
        >>> texts = ["cat dog mouse"] * 30 + ["bank loan money"] * 30
        >>> found = wordvane.compare(["lda"], corpus=texts, dim=[1, 2], progress=False)
        >>> min(found.entries, key=lambda entry: entry.scores["perplexity"].value).name
        'lda dim=2'
    """
    topn, moved = checked("topn", topn, int, at_least=1), checked("moved", moved, int, at_least=0)
    words = checked("words", words, tuple[Key, ...])
    of_corpus = {"encoding": options.pop("encoding")} if "encoding" in options else {}
    scoring = Scoring(**Scoring.own(options), encoding=sets_encoding)
    options, training = options | of_corpus, corpus is not None
    dims = _dimensions(options)
    candidates = _open_candidates(models, options, dims, training=training, held_out=held_out is not None)
    texts = None if held_out is None else _held_out_texts(held_out, options, training=training)
    remark = remarker(options.get("progress", True))
    tests = read_tests([sets] if isinstance(sets, str | os.PathLike) else sets, scoring)
    only_topics = all(isinstance(item, TopicOptions | TopicModel) for item in candidates.values())
    automatic = scoring.standard is None and not (tests or wordnet or (only_topics and (dims or texts)))
    if scoring.standard or (scoring.standard is None and not tests and wordnet):
        tests[:0] = standard_sets(remark)
    baseline = _wordnet_baseline(tests, scoring) if checked("wordnet", wordnet, bool) else None

    methods = {name: item for name, item in candidates.items() if isinstance(item, Method)}
    read, trained = _train_each(corpus, methods, options) if methods else (None, {})
    loaded = {name: trained[name].model if isinstance(item, Method) else item for name, item in candidates.items()}
    shared = on_shared_words(loaded)
    first, *others = shared
    keys = []
    for word in words:
        try:
            keys.append(shared_word(shared[first], word))
        except WordvaneError as error:
            if not trained:
                raise
            remark(str(error))  # one mistyped word must not cost all the training
    if automatic:
        tests = _standard_if_useful(shared[first], remark)

    seconds = {name: taken for name, (_, taken) in trained.items()}
    of_topics = _score_topics(loaded, methods, read, texts, RunOptions.own(dict(options))) if read or texts else {}
    entries = []
    for name, model in loaded.items():
        scores = [*of_topics.get(name, ()), *score_tests(shared[name], tests, scoring, model)]
        entries.append(Entry(name, model, _by_name(scores), seconds.get(name)))
    changes = {name: Change([shared[first]], [shared[name]]) for name in others if moved}
    return Comparison(
        entries + _in_context(entries) + ([baseline(shared[first])] if baseline else []),
        len(shared[first]),
        overlaps(shared, topn),
        side_by_side(shared, keys, topn),
        {name: change.moves(change.clear_words()[:moved], topn) for name, change in changes.items()},
    )


def _by_name(scores: Iterable[Score]) -> dict[str, Score]:
    named: dict[str, Score] = {}
    for score in scores:
        named[f"{score.name} ({score.measure})" if score.name in named else score.name] = score
    return named


def _in_context(entries: list[Entry]) -> list[Entry]:
    """Two more entries for a model of senses, if a set has contexts."""
    found: dict[str, dict[str, Score]] = {}
    for entry in entries:
        for test, score in entry.scores.items():
            for measure, part in score.in_context.items() if isinstance(score, SenseScore) else ():
                found.setdefault(f"{entry.name} {measure}", {})[test] = part
    return [Entry(name, None, scores) for name, scores in found.items()]


def _standard_if_useful(shared: Vectors, remark: Callable[[str], None]) -> list[Test]:
    """The standard sets, or none if they do not suit the words or cannot be fetched."""
    if not looks_english(shared):
        remark(f"These are not everyday English words, so no set is scored. To score anyway: {spelled('standard')}.")
        return []
    try:
        return [*standard_sets(remark)]
    except WordvaneError as error:
        remark(f"Comparing without scores. {error}")
        return []


def _wordnet_baseline(tests: list[Test], scoring: Scoring) -> Callable[[Vectors], Entry]:
    from wordvane.wordnet.database import WordNet

    rated = [test for test in tests if isinstance(test, SimilaritySet)]
    if not rated:
        raise WordvaneError(f"{spelled('wordnet')} needs rated word pairs. Name a set, or pass {spelled('standard')}.")
    database = WordNet()

    def entry(shared: Vectors) -> Entry:
        vocabulary = FoldedVocabulary(shared, scoring.top_words)
        return Entry("WordNet", None, _by_name(score_measure(database.word_similarity, vocabulary, t) for t in rated))

    return entry
