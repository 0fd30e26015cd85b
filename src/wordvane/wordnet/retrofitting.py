"""Retrofitting: pull the vectors of synonyms together (Faruqui and others, 2015)."""

import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from wordvane.arrays import Floats, Longs
from wordvane.errors import WordvaneError
from wordvane.options import checked, spelled
from wordvane.storage import PathLike
from wordvane.text.files import label
from wordvane.text.tokenizer import Key
from wordvane.vectors.search import inverse, row_norms, unit
from wordvane.vectors.vectors import Vectors
from wordvane.vectors.word_list import read_lines
from wordvane.wordnet.database import WordNet

Lexicon = WordNet | PathLike | Mapping[Key, Iterable[Key]] | Iterable[Sequence[Key]]

_ROUNDS = 20  # each halves the distance to the solution
_MIN_WORDS_TO_RESCALE = 1000  # the mean of a few words is their meaning, not a direction that all words share

_SEPARATOR = re.compile(r"[\t,;|]|:\s|=>")
_SPACES = re.compile(r"\s+|,(?!\d)")  # 1,000 is one word
_NOT_AN_ENTRY = re.compile(r"\s*$|#(\s|$)|sep=.$")
_SYNONYM_COLUMN = re.compile(r"synonyms?[ _]?\d*|(word|term)[ _]?(2|b)", re.IGNORECASE)
_WORD_COLUMN = re.compile(r"(head)?word|term|lemma|(word|term)[ _]?(\d+|a)", re.IGNORECASE)


def _wordnet_entries(wordnet: WordNet, hypernyms: bool) -> Iterator[Sequence[Key]]:
    for words, above in wordnet.all_words():
        yield from ([word, *words, *(above if hypernyms else ())] for word in words)


def _entries(lexicon: Lexicon | None, hypernyms: bool, encoding: str) -> Iterable[Sequence[Key]]:
    """Lists of a word and then its neighbours."""
    if lexicon is None or isinstance(lexicon, WordNet):
        return _wordnet_entries(lexicon or WordNet(), hypernyms)
    if hypernyms:
        raise WordvaneError(f"{spelled('hypernyms')} needs WordNet. A list of synonyms has none.")
    if isinstance(lexicon, str | os.PathLike):
        return read_synonyms(Path(lexicon), encoding)
    if isinstance(lexicon, Mapping):
        return ([word, *([others] if isinstance(others, Key) else others)] for word, others in lexicon.items())
    return lexicon


def find_links(
    vectors: Vectors,
    lexicon: Lexicon | None = None,
    *,
    hypernyms: bool = False,
    mutual: bool = True,
    encoding: str = "utf-8",
) -> Longs:
    """The distinct pairs of a word's row and a neighbour's row. The arguments are those of `retrofit`."""

    @cache
    def row_of(word: Key) -> int | None:
        if not isinstance(word, str):
            return vectors.find(word)
        joined = unicodedata.normalize("NFC", "_".join(word.split()))
        forms = map(vectors.as_key, (word, joined, joined.lower()))
        return next((row for form in forms if (row := vectors.find(form)) is not None), None)

    links: list[tuple[int, int]] = []
    for entry in _entries(lexicon, checked("hypernyms", hypernyms, bool), encoding):
        if isinstance(entry, str) or not isinstance(entry, Iterable):
            raise WordvaneError(f"Each entry must be a list of a word and its synonyms, not {entry!r:.60}.")
        head, *others = [*map(row_of, entry)] or [None]
        if head is not None:
            links += [(head, row) for row in others if row is not None and row != head]
    if not links:
        raise WordvaneError(
            "No word has a synonym in the vocabulary, so nothing would change. "
            "Give synonyms in the vectors' language: on each line a word, then its synonyms."
        )
    pairs = np.array(links, np.int64)
    pairs = np.concatenate([pairs, pairs[:, ::-1]]) if checked("mutual", mutual, bool) else pairs
    return np.column_stack(np.divmod(np.unique(pairs[:, 0] * len(vectors) + pairs[:, 1]), len(vectors)))


def _pull(matrix: Floats, links: Longs) -> None:
    """Put each linked row halfway between where it started and the mean of its neighbours."""
    from scipy.sparse import csr_array

    moving, owners, sizes = np.unique(links[:, 0], return_inverse=True, return_counts=True)
    weights = (0.5 / sizes[owners]).astype(np.float32)
    half_mean, half_start = csr_array((weights, (owners, links[:, 1])), (len(moving), len(matrix))), matrix[moving] / 2
    for _ in range(_ROUNDS):
        matrix[moving] = half_start + half_mean @ matrix


def _rescaled(pulled: Floats, start: Floats, common: Floats) -> Floats:
    """The pulled rows with as much along the common direction, and as much across it, as they had at the start.

    Averaging keeps what all words share and shrinks the rest, which would make every moved word like every other.
    """
    along = np.outer(start @ common, common)
    across = unit(pulled - np.outer(pulled @ common, common)) * row_norms(start - along)[:, None]
    return np.where(start.any(axis=1, keepdims=True), along + across, pulled)


def apply_links(vectors: Vectors, links: Longs, rescale: bool | None = None) -> Vectors:
    """Retrofit the vectors along the pairs that `find_links` gave."""
    if checked("rescale", rescale, bool | None) is None:
        rescale = len(vectors) >= _MIN_WORDS_TO_RESCALE
    matrix, moving = vectors.matrix * inverse(vectors.norms)[:, None], np.unique(links[:, 0])
    start, common = matrix[moving], unit(matrix.mean(axis=0))
    _pull(matrix, links)
    if rescale:
        matrix[moving] = _rescaled(matrix[moving], start, common)
    return vectors.with_matrix(matrix)


def retrofit(
    vectors: Vectors,
    lexicon: Lexicon | None = None,
    *,
    hypernyms: bool = False,
    mutual: bool = True,
    rescale: bool | None = None,
    encoding: str = "utf-8",
) -> Vectors:
    """New vectors in which synonyms lie closer. All start at unit length, and words with no synonym stay there.

    Args:
        vectors: the vectors to start from. They are not changed.
        lexicon: WordNet by default. Or a file with a word and then its synonyms on each line, a list of such
            lists, or a dict from a word to its synonyms.
        hypernyms: also link each word to what WordNet says it is a kind of.
        mutual: the synonyms move towards their word too. With False, only the first word of an entry moves.
        rescale: keep moved words from drifting towards the mean of all words. Default: on from 1,000 words.
            False is the method as published.
        encoding: the encoding of the lexicon's file.

    Examples:
        >>> import wordvane
        >>> vectors = wordvane.Vectors(["happy", "glad"], [[1.0, 0.0], [0.0, 1.0]])
        >>> moved = wordvane.retrofit(vectors, {"happy": ["glad"]})
        >>> round(moved.similarity("happy", "glad"), 2)
        0.8
    """
    if not isinstance(vectors, Vectors):
        raise WordvaneError(f"retrofit takes vectors, not {vectors!r:.60}. Open a file with wordvane.load.")
    links = find_links(vectors, lexicon, hypernyms=hypernyms, mutual=mutual, encoding=encoding)
    return apply_links(vectors, links, rescale)


def _cell(text: str) -> str:
    text = text.strip()
    return text.strip('"').strip() or text.replace('""', "")


def read_synonyms(path: Path, encoding: str) -> list[list[str]]:
    """Read a file that has a word and then its synonyms on each line."""
    numbered = enumerate(read_lines(path, encoding), 1)
    lines = {number: line for number, line in numbered if not _NOT_AN_ENTRY.match(line)}
    spaced = [number for number, line in lines.items() if " " in line.strip() and not _SEPARATOR.search(line)]
    separated = sum(bool(_SEPARATOR.search(line)) for line in lines.values()) >= len(spaced)
    if separated and spaced:
        raise WordvaneError(
            f"Line {spaced[0]:,} of {label(path)}, {lines[spaced[0]][:60]!r}, has spaces where other lines have "
            "commas, semicolons or tabs. Separate its words as they do, or start it with '# ' if it is a comment."
        )
    pattern = _SEPARATOR if separated else _SPACES
    rows = [row for line in lines.values() if (row := list(filter(None, map(_cell, pattern.split(line)))))]
    entries = [row for row in rows if len(row) > 1]
    if entries and any(map(_SYNONYM_COLUMN.fullmatch, entries[0])):
        for name in entries.pop(0):
            if not (_SYNONYM_COLUMN.fullmatch(name) or _WORD_COLUMN.fullmatch(name)):
                raise WordvaneError(
                    f"The column {name[:40]!r} of {label(path)} would be read as synonyms. "
                    "Remove it, or if it does hold words, name it 'word' or 'synonym'."
                )
    return entries
