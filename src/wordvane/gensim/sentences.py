"""Sentences from files, a line at a time."""

import itertools
from collections.abc import Iterator
from pathlib import Path

from wordvane.gensim.errors import BadValueError
from wordvane.gensim.files import File, reading
from wordvane.gensim.utils import to_unicode
from wordvane.storage import PathLike

LONGEST_SENTENCE = 10_000


def split_lines(source: File) -> Iterator[list[str]]:
    """The words of every line. An open file is read from its start, if it can be."""
    with reading(source) as file:
        if file is source and file.seekable():
            file.seek(0)
        for number, line in enumerate(file):
            yield (to_unicode(line) if number else to_unicode(line).removeprefix("\ufeff")).split()


class LineSentence:
    """The lines of a UTF-8 file, split at white space. It can be iterated any number of times.

    Args:
        source: a file's name or an open file. A named file may be compressed.
        max_sentence_length: a longer line is cut into sentences of this many words.
        limit: read only this many lines.

    Examples:
        >>> import io
        >>> list(LineSentence(io.StringIO("The cat\\n\\nsat down")))
        [['The', 'cat'], ['sat', 'down']]
    """

    def __init__(self, source: File, max_sentence_length: int = LONGEST_SENTENCE, limit: int | None = None) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit

    def __iter__(self) -> Iterator[list[str]]:
        longest = self.max_sentence_length
        for words in itertools.islice(split_lines(self.source), self.limit):
            if len(words) > longest:
                yield from (words[start : start + longest] for start in range(0, len(words), longest))
            elif words:
                yield words


class PathLineSentences:
    """`LineSentence` for each file of a folder, in the order of their names. `limit` applies to each file."""

    def __init__(self, source: PathLike, max_sentence_length: int = LONGEST_SENTENCE, limit: int | None = None) -> None:
        self.source, self.max_sentence_length, self.limit = source, max_sentence_length, limit
        if not (path := Path(source)).exists():
            raise BadValueError(f"There is no file or folder {source}.")
        self.input_files = sorted(str(file) for file in (path.iterdir() if path.is_dir() else [path]))

    def __iter__(self) -> Iterator[list[str]]:
        for name in self.input_files:
            yield from LineSentence(name, self.max_sentence_length, self.limit)


class Text8Corpus:
    """All the words of a file in sentences of one length, whatever its lines are."""

    def __init__(self, fname: File, max_sentence_length: int = LONGEST_SENTENCE) -> None:
        self.fname, self.max_sentence_length = fname, max_sentence_length

    def __iter__(self) -> Iterator[list[str]]:
        words = itertools.chain.from_iterable(split_lines(self.fname))
        return iter(lambda: list(itertools.islice(words, self.max_sentence_length)), [])
