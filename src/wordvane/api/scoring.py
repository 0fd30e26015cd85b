"""Score vectors."""

from collections.abc import Callable
from typing import Any

from wordvane.api.files import as_vectors
from wordvane.errors import WordvaneError
from wordvane.evaluation.battery import read_tests, score_tests
from wordvane.evaluation.options import Scoring
from wordvane.evaluation.scores import Score
from wordvane.evaluation.standard import standard_sets
from wordvane.options import refuse_rest
from wordvane.progress import Event, Report, reporting
from wordvane.storage import PathLike
from wordvane.vectors.vectors import Vectors


def remarker(progress: bool | Report) -> Callable[[str], None]:
    """A function that shows a remark outside any run."""

    def remark(text: str) -> None:
        with reporting(progress) as report:
            report(Event(text))

    return remark


def evaluate(
    vectors: Vectors | PathLike, *sets: PathLike, progress: bool | Report = True, **options: Any
) -> list[Score]:
    """A score for each test: the standard English sets if none is named, then `sets`, then the later tasks.

    Args:
        sets: files of analogies or of rated word pairs. Their words are matched without regard to case.
        progress: whether to say on standard error when the standard sets are fetched.
        **options: any flag of `wordvane evaluate`, such as `top_words`, `labelled` or `sequences`.
    """
    scoring = Scoring.take(options)
    refuse_rest(options, "evaluate", Scoring.names())
    tests, loaded = read_tests(sets, scoring), as_vectors(vectors)
    if scoring.standard or (scoring.standard is None and not tests):
        tests[:0] = standard_sets(remarker(progress))
    if not tests:
        raise WordvaneError("There is nothing to score. Name a set, labelled texts or sequences.")
    return score_tests(loaded, tests, scoring)
