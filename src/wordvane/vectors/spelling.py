"""Find the words that someone may have meant by one that is not in a vocabulary."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from wordvane.arrays import Longs

_NEAR = 3
_MOST_FORMS = 8
_MOST_CANDIDATES = 200
_MARKED_SHARE = 0.25  # below it, Apple_II is a phrase and not a word with a tag
_MARKS = (
    re.compile(r"[_|][A-Z$]+$", re.MULTILINE),  # a part of speech: house_NOUN, house|NOUN
    re.compile(r"^(?:/c/[a-z-]+|/en|ENTITY)/", re.MULTILINE),  # ConceptNet, Freebase and wikipedia2vec
)


def collation_key(word: str) -> str:
    """A word without its case, accents and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", word.lower())))


def _folded(lines: str, marks: Sequence[re.Pattern[str]]) -> str:
    for mark in marks:
        lines = mark.sub("", lines)
    return lines.lower().replace("::", "_").replace(" ", "_").replace("-", "_")


def _most_edits(word: str) -> int:
    """More than these would leave too little of the word."""
    return sum(len(word) >= length for length in (2, 5, 10))


def nearest_rows(
    typed: str, blocks: Iterable[str], sample: Sequence[str], word_of: Callable[[int], object], counts: Longs | None
) -> tuple[list[int], bool]:
    """The rows of the words that are spelt most like `typed`, and whether they are that very word in another form.

    Args:
        typed: the word or phrase.
        blocks: all the words in order, with one on each line. Folding a block at once is far quicker than each word.
        sample: some of the words, to tell whether they have tags or prefixes.
        word_of: the word of a row.
        counts: the counts that break ties. Without them, the first row wins.
    """
    from rapidfuzz.distance import OSA
    from rapidfuzz.process import cdist

    marks = [mark for mark in _MARKS if sum(bool(mark.search(word)) for word in sample) > _MARKED_SHARE * len(sample)]
    wanted = _folded(" ".join(typed.split()), marks)
    limit = _most_edits(wanted)
    edits = np.concatenate(
        [
            cdist([wanted], _folded(block, marks).split("\n"), scorer=OSA.distance, score_cutoff=limit)[0]
            for block in blocks
        ]
    )
    rows = np.flatnonzero(edits <= limit)
    rows = rows[np.lexsort((rows if counts is None else -counts[rows], edits[rows]))][:_MOST_CANDIDATES]
    forms = rows[edits[rows] == 0].tolist()
    # A rare name such as Teh must not hide "the".
    if any(str(word_of(row)).lower() != typed.lower() for row in forms):
        return forms[:_MOST_FORMS], True
    commonest: dict[str, int] = {}
    for row in rows.tolist():
        commonest.setdefault(_folded(str(word_of(row)), marks), row)
    if len(typed.split()) > 1:  # "network" is no help for "new york"
        commonest = {word: row for word, row in commonest.items() if "_" in word or edits[row] == 1}
    letters = collation_key(wanted)
    near = sorted(commonest, key=lambda word: (edits[commonest[word]], collation_key(word) != letters))
    return [commonest[word] for word in near[:_NEAR]], bool(forms)
