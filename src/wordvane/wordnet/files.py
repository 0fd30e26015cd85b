"""Find and parse WordNet's files, which wndb(5WN) describes."""

import os
import sys
import zipfile
from collections.abc import Iterable, Iterator
from functools import cached_property
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Literal, NamedTuple

from wordvane.errors import WordvaneError, file_errors
from wordvane.options import checked
from wordvane.storage import PathLike, damaged

PartOfSpeech = Literal["noun", "verb", "adjective", "adverb"]

FILE_NAMES: dict[PartOfSpeech, str] = {"noun": "noun", "verb": "verb", "adjective": "adj", "adverb": "adv"}

_USUAL_PLACES = (
    "/usr/share/wordnet",
    "/usr/share/wordnet-3.0",
    "/usr/local/WordNet-3.0",
    "/opt/homebrew/opt/wordnet",
    "/usr/local/opt/wordnet",
)
# Where NLTK's downloader puts data, unless NLTK_DATA says otherwise.
_NLTK_FOLDERS = (
    "~/nltk_data",
    "~/AppData/Roaming/nltk_data",
    *(f"{root}{middle}/nltk_data" for root in (sys.prefix, "/usr", "/usr/local") for middle in ("", "/share", "/lib")),
)


def _nltk_places(folders: Iterable[str]) -> list[Path]:
    return [Path(folder, "corpora", name) for folder in folders if folder for name in ("wordnet", "wordnet.zip")]


def _folder_within(place: PathLike) -> Traversable | None:
    path = checked("path", place, Path)
    root: Traversable = zipfile.Path(path) if zipfile.is_zipfile(path) else path
    return next(
        (folder for folder in (root, root / "dict", root / "wordnet") if (folder / "data.noun").is_file()), None
    )


def find_database(path: PathLike | None) -> Traversable:
    """The folder of `data.noun`: the one given, the one that WordNet's or NLTK's variables name, or a usual one."""
    named = path or os.environ.get("WNSEARCHDIR") or os.environ.get("WNHOME")
    of_nltk = _nltk_places(os.environ.get("NLTK_DATA", "").split(os.pathsep))
    usual: list[PathLike] = [*of_nltk, *_USUAL_PLACES, *_nltk_places(_NLTK_FOLDERS)]
    for place in [named] if named else usual:
        with file_errors("read", place):
            if (folder := _folder_within(place)) is not None:
                return folder
    cause = f"There is no WordNet database (data.noun) in {named}" if named else "WordNet is not installed"
    raise WordvaneError(
        f"{cause}. Install it with `apt install wordnet-base`, `brew install wordnet` or "
        "`python -m nltk.downloader wordnet`, or name its folder with --database or WNSEARCHDIR."
    )


class Record(NamedTuple):
    """A line of a data file. Its hypernyms are offsets in the same file."""

    letter: str
    words: tuple[str, ...]
    hypernyms: tuple[str, ...]
    hyponyms: tuple[str, ...]
    gloss: str


class Files:
    """The index, data and exception files of one part of speech, each read when it is first needed."""

    def __init__(self, folder: Traversable, pos: PartOfSpeech) -> None:
        self._folder, self._name = folder, FILE_NAMES[pos]

    def _lines(self, name: str) -> Iterator[tuple[str, str]]:
        """Each line's first field and the rest. The licence's lines start with a space."""
        file = self._folder / name
        try:
            with file_errors("read", str(file)):
                lines = file.read_text("utf-8").splitlines()
        except (UnicodeError, zipfile.BadZipFile) as error:
            raise damaged(str(file), error) from error
        return ((first, rest) for first, _, rest in (line.partition(" ") for line in lines) if first)

    @cached_property
    def index(self) -> dict[str, str]:
        """The rest of each lemma's line in the index file."""
        return dict(self._lines(f"index.{self._name}"))

    @cached_property
    def data(self) -> dict[str, str]:
        """The rest of each offset's line in the data file."""
        return dict(self._lines(f"data.{self._name}"))

    @cached_property
    def irregular_forms(self) -> dict[str, list[str]]:
        """The base forms of each irregular inflection."""
        forms: dict[str, list[str]] = {}
        for form, bases in self._lines(f"{self._name}.exc"):
            forms.setdefault(form, []).extend(bases.split())
        return forms

    def offsets(self, lemma: str) -> list[str]:
        """The offsets of a lemma's synsets, commonest first."""
        if lemma not in self.index:
            return []
        fields = self.index[lemma].split()
        try:
            return fields[-int(fields[1]) :]
        except (IndexError, ValueError) as error:
            raise damaged(str(self._folder / f"index.{self._name}"), f"the line of {lemma}") from error

    def record(self, offset: str) -> Record:
        """Parse the line of the data file at this offset."""
        try:
            head, _, gloss = self.data[offset].partition("|")
            _, letter, word_count, *fields = head.split()
            end = 2 * int(word_count, 16)
            pointers = fields[end + 1 : end + 1 + 4 * int(fields[end])]
            links = list(zip(pointers[::4], pointers[1::4], strict=True))
        except (LookupError, ValueError) as error:
            raise damaged(str(self._folder / f"data.{self._name}"), f"synset {offset}") from error
        return Record(
            letter,
            tuple(word.partition("(")[0] for word in fields[:end:2]),  # an adjective may end in a marker such as (p)
            tuple(target for symbol, target in links if symbol in ("@", "@i")),
            tuple(target for symbol, target in links if symbol in ("~", "~i")),
            gloss.strip(),
        )
