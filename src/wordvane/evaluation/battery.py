"""All the tests of one evaluation: read once, and given to any number of models."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.evaluation.analogies import score_analogies
from wordvane.evaluation.downstream import (
    LabelledSet,
    SequenceSet,
    read_labelled,
    read_sequences,
    score_classification,
    score_next_items,
)
from wordvane.evaluation.options import Scoring, column_names
from wordvane.evaluation.recommendations import score_recommendations
from wordvane.evaluation.scores import Score
from wordvane.evaluation.sets import AnalogySet, SimilaritySet, read_set
from wordvane.evaluation.similarity import score_similarities
from wordvane.evaluation.vocabulary import FoldedVocabulary
from wordvane.options import checked, spelled
from wordvane.storage import PathLike
from wordvane.training.model import Model
from wordvane.vectors.vectors import Vectors

Test = AnalogySet | SimilaritySet | LabelledSet | SequenceSet


def read_tests(sets: Iterable[PathLike], options: Scoring) -> list[Test]:
    """Read the sets, labelled texts and sequences that the user named."""
    paths = [checked("sets", path, Path) for path in sets]
    if options.columns and not paths:
        raise WordvaneError(f"{spelled('columns')} applies to your own sets, but none is named.")
    # Files of one name, from different folders, are told apart by their whole paths.
    alike = len({path.name for path in paths}) < len(paths)
    tests: list[Test] = [
        read_set(path, options.encoding, column_names(options.columns), str(path) if alike else None) for path in paths
    ]
    if options.labelled is not None:
        tests.append(read_labelled(options.labelled, options))
    if options.sequences is not None:
        tests.append(read_sequences(options.sequences, options))
    return tests


def score_tests(vectors: Vectors, tests: Iterable[Test], options: Scoring, whole: Vectors | None = None) -> list[Score]:
    """A score for each test. `whole` is the model that the vectors were cut from, which may know senses."""
    vocabulary = cache(lambda: FoldedVocabulary(vectors, options.top_words))

    def score(test: Test) -> Score:
        match test:
            case AnalogySet():
                return score_analogies(vocabulary(), test, options.rule)
            case SimilaritySet():
                return score_similarities(vocabulary(), test, whole or vectors)
            case LabelledSet():
                return score_classification(vectors, test)
            case SequenceSet() if isinstance(vectors, Model) and vectors.transitions and whole is None:
                return score_recommendations(vectors, test, options.hits_at, options.exclude_seen)
            case SequenceSet():
                if options.exclude_seen is not None:
                    raise WordvaneError(
                        f"{spelled('exclude_seen')} is for evaluating one model that was trained on items. "
                        "Here only the neighbours of each item are scored."
                    )
                return score_next_items(vectors, test, options.hits_at)

    return list(map(score, tests))
