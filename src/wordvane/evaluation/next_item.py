"""How often the next item of a sequence is among the neighbours of the one before it."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.evaluation.grid import is_table, read_lines
from wordvane.evaluation.options import Scoring, column_names
from wordvane.evaluation.scores import Score, share, share_interval
from wordvane.evaluation.vocabulary import frequency_ranks
from wordvane.options import spelled
from wordvane.text.tokenizer import Key, Tokenizer
from wordvane.vectors.vectors import Vectors


@dataclass(frozen=True)
class SequenceSet:
    name: str
    sequences: Sequence[str | list[Key]]


def _from_events(path: Path, columns: list[str], encoding: str) -> list[list[Key]]:
    """Group and order the rows as training does."""
    from wordvane.text.corpus import Corpus

    names = dict(zip(("group_by", "column", "order_by"), columns, strict=False))
    corpus = Corpus(path, **names, encoding=encoding, min_count=1, progress=False)
    runs = itertools.groupby(corpus.ids.tolist(), lambda number: number >= 0)
    return [[corpus.words[number] for number in run] for is_sequence, run in runs if is_sequence]


def read_sequences(source: Path | Iterable[str | Iterable[Key]], options: Scoring) -> SequenceSet:
    """A file with a sequence on each line, a table of events, or the sequences themselves."""
    if not isinstance(source, Path):
        items = list(source)
        if not all(isinstance(item, Iterable) for item in items):
            raise WordvaneError(f"{spelled('sequences')} takes a file, or a list of lists such as [[1, 2], [3, 4]].")
        return SequenceSet("sequences", [item if isinstance(item, str) else list(item) for item in items])
    if options.event_columns:
        return SequenceSet(source.name, _from_events(source, column_names(options.event_columns), options.encoding))
    if is_table(source):
        raise WordvaneError(
            f"{source} is a table. If each row is an event, name its {spelled('event_columns')}, such as "
            "user,item,time. If each line is a sequence, end the file's name in .txt."
        )
    return SequenceSet(source.name, [line for _, line in read_lines(source, options.encoding)])


def _items(vectors: Vectors, sequence: str | list[Key], as_key: Callable[[Key], Key]) -> list[Key]:
    items: Iterable[Key]
    if not isinstance(sequence, str):
        items = sequence
    elif vectors.splitter:
        items = vectors.splitter(sequence)
    elif isinstance(vectors.keys[0], int):
        items = re.findall(r"[^\s,;]+", sequence)
    else:
        items = (vectors.tokenizer if vectors.tokenizer.kind == "words" else Tokenizer()).split(sequence)
    keys = list(map(as_key, items))
    return vectors.phrases.join(keys) if vectors.phrases else keys


def score_next_items(vectors: Vectors, test: SequenceSet, topn: int) -> Score:
    """Every step from one item to a different one is a case."""
    as_key, row_of = cache(vectors.as_key), cache(lambda item: -1 if (row := vectors.find(item)) is None else row)
    steps = [
        (number, row_of(item), row_of(following))
        for number, sequence in enumerate(test.sequences)
        for item, following in itertools.pairwise(_items(vectors, sequence, as_key))
        if item != following
    ]
    if not steps:
        raise WordvaneError(
            f"No sequence of {test.name} has two different items. Put one on each line, with spaces between its items."
        )
    table = np.array(steps)
    sequences, current, following = table[(table >= 0).all(axis=1)].T
    asked, places = np.unique(current, return_inverse=True)
    neighbours = vectors.neighbours([vectors.keys[row] for row in asked.tolist()], topn=topn).rows
    hits = np.zeros(len(following), bool)
    for column in neighbours.T:
        hits |= column[places] == following
    ranks = frequency_ranks(vectors)
    return Score(
        name=test.name,
        measure=f"hit rate at {topn}",
        value=share(hits),
        interval=share_interval(hits, groups=sequences),
        scored=len(hits),
        cases=len(steps),
        baseline=None if ranks is None else share(ranks[following] - (ranks[current] < ranks[following]) < topn),
    )
