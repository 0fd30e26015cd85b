"""Compare models, or methods on one corpus."""

import os
from collections.abc import Callable, Iterable
from typing import Any

from wordvane.api.contenders import Contenders, open_contenders, train_each
from wordvane.api.scoring import remarker
from wordvane.errors import WordvaneError
from wordvane.evaluation.battery import Test, read_tests, score_tests
from wordvane.evaluation.comparison import Comparison, Entry, on_shared_words, overlaps, shared_word, side_by_side
from wordvane.evaluation.drift import moved_words
from wordvane.evaluation.options import Scoring
from wordvane.evaluation.scores import Score
from wordvane.evaluation.sets import SimilaritySet
from wordvane.evaluation.similarity import SenseScore, score_measure
from wordvane.evaluation.standard import looks_english, standard_sets
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.methods.method import Method
from wordvane.options import checked, spelled
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key
from wordvane.vectors.vectors import Vectors


def compare(
    models: Contenders = (),
    *,
    corpus: Any = None,
    sets: PathLike | Iterable[PathLike] = (),
    sets_encoding: str = "utf-8",
    wordnet: bool = False,
    words: Iterable[Key] = (),
    topn: int = 10,
    moved: int = 10,
    **options: Any,
) -> Comparison:
    """Score models on the words that they share, and show where they differ.

    Args:
        models: `Vectors`, files, and methods by name or as options; or a dict of them by the names to show.
        corpus: what to train the methods on, as for `train`. With no models: skipgram, cbow, glove and svd.
        sets: files of analogies or rated pairs. With no test at all, English words get the standard sets.
        sets_encoding: the encoding of all test files; `encoding` is that of the corpus.
        wordnet: add a row for WordNet's path similarity on the rated pairs.
        words: the words whose neighbours to list. Default: a few common ones.
        topn: how many neighbours to list, and to measure the overlap by.
        moved: the most words to list whose meaning differs from the first model's.
        **options: those of `evaluate` and of `train`. A method's option goes to each method that has it.
    """
    topn, moved = checked("topn", topn, int, at_least=1), checked("moved", moved, int, at_least=0)
    words = checked("words", words, tuple[Key, ...])
    of_corpus = {"encoding": options.pop("encoding")} if "encoding" in options else {}
    scoring = Scoring(**Scoring.own(options), encoding=sets_encoding)
    contenders = open_contenders(models, options | of_corpus, training=corpus is not None)
    remark = remarker(options.get("progress", True))
    tests = read_tests([sets] if isinstance(sets, str | os.PathLike) else sets, scoring)
    automatic = scoring.standard is None and not tests and not wordnet
    if scoring.standard or (scoring.standard is None and not tests and wordnet):
        tests[:0] = standard_sets(remark)
    baseline = _wordnet_baseline(tests, scoring) if checked("wordnet", wordnet, bool) else None

    methods = {name: item for name, item in contenders.items() if isinstance(item, Method)}
    trained = train_each(corpus, methods, options | of_corpus) if methods else {}
    loaded = {name: trained[name][0] if isinstance(item, Method) else item for name, item in contenders.items()}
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
    entries = [
        Entry(name, model, _by_name(score_tests(shared[name], tests, scoring, model)), seconds.get(name))
        for name, model in loaded.items()
    ]
    return Comparison(
        entries + _in_context(entries) + ([baseline(shared[first])] if baseline else []),
        len(shared[first]),
        overlaps(shared, topn),
        side_by_side(shared, keys, topn),
        {name: moved_words(shared[first], shared[name], moved, topn) for name in others if moved},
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
    """Nobody asked for these sets, so a comparison goes on without them."""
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
