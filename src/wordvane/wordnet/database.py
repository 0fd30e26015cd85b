"""Look words up in WordNet."""

import itertools
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import checked
from wordvane.storage import PathLike, damaged
from wordvane.text.tokenizer import Tokenizer
from wordvane.wordnet.files import FILE_NAMES, Files, PartOfSpeech, find_database
from wordvane.wordnet.measures import Measure, synset_similarity
from wordvane.wordnet.synset import Synset

_SYNSET_NAME = re.compile(r"(.+)\.([nvasr])\.([0-9]{1,3})")
_BY_LETTER: dict[str, PartOfSpeech] = {"n": "noun", "v": "verb", "a": "adjective", "s": "adjective", "r": "adverb"}
_REMEMBERED_WORDS = 1 << 16
# Regular endings, and what replaces them in the base form.
_ENDINGS = {
    "noun": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adjective": "er: est: er:e est:e",
    "adverb": "",
}


class SensePair(NamedTuple):
    score: float
    a: Synset
    b: Synset


class WordNet:
    """Princeton's WordNet, from the folder `path` or from where it is usually installed.

    Wherever a method takes a word, the name of one sense, such as `dog.n.01`, will also do.
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self._path, self.folder = path, find_database(path)
        self._files = {pos: Files(self.folder, pos) for pos in FILE_NAMES}
        self._synsets: dict[tuple[PartOfSpeech, str], Synset] = {}
        self._senses = lru_cache(_REMEMBERED_WORDS)(self._find_senses)

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy, such as another process gets, reads the files again."""
        return WordNet, (self._path,)

    def __repr__(self) -> str:
        return f"<WordNet in {self.folder}>"

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and bool(self.synsets(word))

    def _synset_at(self, pos: PartOfSpeech, offset: str) -> Synset:
        if (pos, offset) not in self._synsets:
            record = self._files[pos].record(offset)
            lemma = record.words[0].lower()
            senses = self._files[pos].offsets(lemma)
            if offset not in senses:
                raise damaged(str(self.folder), f"the index lacks a sense of {lemma}")
            name = f"{lemma}.{record.letter}.{senses.index(offset) + 1:02}"
            # Synsets are compared by identity, so of two threads that make one, the first must win.
            self._synsets.setdefault((pos, offset), Synset(name, pos, record, partial(self._synset_at, pos)))
        return self._synsets[pos, offset]

    def _offsets(self, spelling: str, pos: PartOfSpeech) -> list[str]:
        files = self._files[pos]
        if named := _SYNSET_NAME.fullmatch(spelling):
            number = int(named[3])
            return files.offsets(named[1])[number - 1 : number] if _BY_LETTER[named[2]] == pos else []
        rules = (rule.split(":") for rule in _ENDINGS[pos].split())
        regular = [spelling.removesuffix(ending) + base for ending, base in rules if spelling.endswith(ending)]
        forms = [spelling, *files.irregular_forms.get(spelling, regular)]
        return list(dict.fromkeys(offset for form in forms for offset in files.offsets(form)))

    def synsets(self, word: str, pos: PartOfSpeech | None = None) -> list[Synset]:
        """The senses of a word and of its base forms (geese: goose), commonest first in each part of speech."""
        if type(word) is not str or pos not in (None, *FILE_NAMES):
            word, pos = checked("word", word, str), checked("pos", pos, PartOfSpeech | None)
        return list(self._senses(word, pos))

    def _find_senses(self, word: str, pos: PartOfSpeech | None) -> list[Synset]:
        spelling, parts = "_".join(Tokenizer("words").normalize(word).split()), [pos] if pos else list(FILE_NAMES)
        return [self._synset_at(part, offset) for part in parts for offset in self._offsets(spelling, part)]

    def require(self, word: str, pos: PartOfSpeech | None = None) -> list[Synset]:
        """As `synsets`, but a word with none is an error."""
        if found := self.synsets(word, pos):
            return found
        raise WordvaneError(
            f"WordNet has no {pos or 'entry'} {word!r}. It holds English nouns, verbs, adjectives and adverbs."
        )

    def synonyms(self, word: str, pos: PartOfSpeech | None = None) -> list[str]:
        """The other words of all of a word's senses."""
        words = dict.fromkeys(other for synset in self.synsets(word, pos) for other in synset.words)
        own = "_".join(word.lower().split())
        return [other for other in words if other.lower() != own]

    def is_a(self, word: str, kind: str) -> bool:
        """Whether a sense of `kind` is at or above a sense of `word`: an eagle is a bird."""
        kinds = self.require(kind)
        return any(above in synset.ancestors for synset in self.require(word) for above in kinds)

    def closest_senses(
        self, a: str, b: str, measure: Measure = "path", pos: PartOfSpeech | None = None
    ) -> SensePair | None:
        """The most similar pair of senses, if the words have two nouns or two verbs between them."""
        checked("measure", measure, Measure)
        pairs = itertools.product(self.synsets(a, pos), self.synsets(b, pos))
        scored = (SensePair(score, *pair) for pair in pairs if (score := synset_similarity(*pair, measure)) is not None)
        return max(scored, key=lambda pair: pair.score, default=None)

    def word_similarity(
        self, a: str, b: str, measure: Measure = "path", pos: PartOfSpeech | None = None
    ) -> float | None:
        """The score of the closest senses. None for an unknown word, or unless both can be nouns or both verbs."""
        pair = self.closest_senses(a, b, measure, pos)
        return pair.score if pair else None

    def all_words(self) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
        """The words of each synset, and those of its hypernyms. It is far quicker than `all_synsets`."""
        for files in self._files.values():
            record = cache(files.record)
            for found in map(record, files.data):
                yield found.words, [word for offset in found.hypernyms for word in record(offset).words]

    def all_synsets(self) -> Iterator[Synset]:
        return (self._synset_at(pos, offset) for pos, files in self._files.items() for offset in files.data)
