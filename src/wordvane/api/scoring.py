"""Score vectors."""

from pathlib import Path

from wordvane.api.files import as_vectors
from wordvane.errors import WordvaneError
from wordvane.evaluation.analogies import AnalogyScore, score_analogies
from wordvane.evaluation.sets import AnalogySet, read_set
from wordvane.evaluation.similarity import SimilarityScore, score_similarities
from wordvane.evaluation.vocabulary import TOP_WORDS, FoldedVocabulary
from wordvane.options import checked
from wordvane.storage import PathLike
from wordvane.vectors.search import Rule
from wordvane.vectors.vectors import Vectors


def evaluate(
    vectors: Vectors | PathLike,
    *sets: PathLike,
    top_words: int = TOP_WORDS,
    rule: Rule = "add",
    encoding: str = "utf-8",
) -> list[AnalogyScore | SimilarityScore]:
    """A score for each file of analogies or rated pairs, among the `top_words` commonest words, ignoring case."""
    if not sets:
        raise WordvaneError("Name at least one file of analogies or of rated word pairs.")
    rule, tests = checked("rule", rule, Rule), [read_set(Path(path), encoding) for path in sets]
    loaded = as_vectors(vectors)
    vocabulary = FoldedVocabulary(loaded, checked("top_words", top_words, int, at_least=1))
    return [
        score_analogies(loaded, vocabulary, test, rule)
        if isinstance(test, AnalogySet)
        else score_similarities(loaded, vocabulary, test)
        for test in tests
    ]
