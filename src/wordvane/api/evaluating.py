"""Score vectors."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any, Never

from wordvane.api.files import as_vectors
from wordvane.errors import WordvaneError
from wordvane.evaluation.battery import read_tests, score_tests
from wordvane.evaluation.downstream import SequenceSet
from wordvane.evaluation.options import Scoring
from wordvane.evaluation.recommendations import as_lists, score_recommendations, was_trained_on
from wordvane.evaluation.scores import Score
from wordvane.evaluation.standard import standard_sets
from wordvane.options import refuse_rest
from wordvane.progress import Event, Report, reporting
from wordvane.storage import PathLike
from wordvane.text.tokenizer import Key
from wordvane.training.model import Model
from wordvane.vectors.search import Rule
from wordvane.vectors.vectors import Vectors


def remarker(progress: bool | Report) -> Callable[[str], None]:
    """A function that shows a remark outside any run."""

    def remark(text: str) -> None:
        with reporting(progress) as report:
            report(Event(text))

    return remark


def evaluate(
    vectors: Vectors | PathLike,
    *sets: PathLike,
    standard: bool | None = None,
    top_words: int | None = None,
    rule: Rule = "add",
    columns: str | None = None,
    labelled: PathLike | Iterable[Any] | None = None,
    labelled_test: PathLike | Iterable[Any] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
    coarse_labels: bool = False,
    sequences: PathLike | Iterable[Any] | None = None,
    event_columns: str | None = None,
    hits_at: int = 10,
    exclude_seen: bool | None = None,
    encoding: str = "utf-8",
    progress: bool | Report = True,
    **unknown: Never,
) -> list[Score]:
    """Score vectors on analogies, word similarity and downstream tasks.

    Args:
        vectors: The vectors, or a path that `load` takes.
        *sets: Files of analogies or of rated word pairs, or folders of analogy files such as BATS. Their words are
            matched without regard to case.
        standard: Whether to use the standard English sets, which are downloaded once. Default: if no other test
            is named.
        top_words: For analogies and pairs, use only this many of the commonest words. Default: 300,000, or all
            the words if their frequencies are unknown.
        rule: Answer analogies by 3CosAdd ("add") or 3CosMul ("mul").
        columns: The headings or numbers of a set's two words and rating, or of its four words, such as "1,2,4".
            Default: found from the file.
        labelled: Score a linear classifier on these texts: a file, or pairs of a text and its label.
        labelled_test: Held-out texts for the classifier. Default: cross-validate.
        text_column: The column of the labelled texts in a table. Default: "text".
        label_column: The column of their labels. Default: "label".
        coarse_labels: Cut each label at its colon, as for TREC's six classes.
        sequences: Score the next-item hit rate on these sequences: a file with one on each line, or lists. A model of
            items must `recommend` each one's last item. If it was trained on these same sequences, a copy is first
            trained without their last items. Other vectors are scored by their neighbours, on every step.
        event_columns: If `sequences` is a table of events, the columns of the sequence, the item and perhaps the
            time, such as "user,item,time".
        hits_at: The next item must be among this many recommendations or neighbours.
        exclude_seen: Whether to leave a history's own items out of its recommendations. Default: if under 1% of the
            items in the histories are repeats.
        encoding: The encoding of the test files.
        progress: Whether to say on standard error when the standard sets are downloaded or a copy is trained.
        **unknown: Any other keyword is an error that lists the options.

    Returns:
        A score for each test, in this order: the standard sets, `sets`, the labelled texts and the sequences.

    Raises:
        WordvaneError: If a file is faulty or ambiguous, or the standard sets cannot be downloaded.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["tea", "milk", "saw", "nail"], [[1, 0], [1, 0.2], [0, 1], [0.2, 1]])
        >>> (score,) = wordvane.evaluate(vectors, sequences=[["tea", "milk", "saw"]], hits_at=1)
        >>> score.measure, score.value, score.coverage
        ('hit rate at 1', 0.5, 1.0)
    """
    scoring = Scoring.take(dict(locals()))  # the parameters are the options, under the same names
    refuse_rest(unknown, "evaluate", Scoring.names())
    tests, loaded = read_tests(sets, scoring), as_vectors(vectors)
    if scoring.standard or (scoring.standard is None and not tests):
        tests[:0] = standard_sets(remarker(progress))
    if not tests:
        raise WordvaneError("There is nothing to score. Name a set, labelled texts or sequences.")
    if isinstance(last := tests[-1], SequenceSet) and isinstance(loaded, Model) and loaded.transitions:
        tests[-1] = last = SequenceSet(last.name, lists := as_lists(loaded, last))
        if was_trained_on(loaded, lists):
            copy = _trained_without_last(loaded, lists, progress)
            score = score_recommendations(copy, last, scoring.hits_at, scoring.exclude_seen)
            return [*score_tests(loaded, tests[:-1], scoring), replace(score, retrained=True)]
    return score_tests(loaded, tests, scoring)


def _trained_without_last(model: Model, sequences: list[list[Key]], progress: bool | Report) -> Model:
    from wordvane.api.training import train

    remarker(progress)("The model has seen these sequences, so a copy is trained without their last items.")
    histories = [list(map(str, sequence[:-1] or sequence)) for sequence in sequences]
    if max(map(len, histories)) < 2:
        raise WordvaneError(
            "The model has seen these sequences, and without their last items no two items occur together. "
            "Train it on some of the sequences, and evaluate it on the others."
        )
    options = {name: model.origin.get(name) for name in ("seed", "min_count", "max_words")}
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    copy: Model = train(histories, model.method, items=True, progress=progress, **given)
    return copy
