"""Look words up in WordNet, and measure their similarity in its hierarchy. The measures give NLTK's values."""

import itertools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache, partial
from typing import Any, Literal, NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import checked
from wordvane.storage import PathLike, damaged
from wordvane.text.tokenizer import Tokenizer
from wordvane.wordnet.files import FILE_NAMES, Files, PartOfSpeech, Record, find_database

Measure = Literal["path", "wu-palmer", "leacock-chodorow"]

# The height of each hierarchy in WordNet 3.0. Verbs have many roots, so theirs counts a virtual one above them all.
_HEIGHTS = {"noun": 19, "verb": 13}

_SYNSET_NAME = re.compile(r"(.+)\.([nvasr])\.([0-9]{1,3})")
_BY_LETTER: dict[str, PartOfSpeech] = {"n": "noun", "v": "verb", "a": "adjective", "s": "adjective", "r": "adverb"}
_CACHED_WORDS = 1 << 16
# Regular endings, and what replaces them in the base form.
_ENDINGS = {
    "noun": "s: ses:s ves:f xes:x zes:z ches:ch shes:sh men:man ies:y",
    "verb": "s: ies:y es:e es: ed:e ed: ing:e ing:",
    "adjective": "er: est: er:e est:e",
    "adverb": "",
}


class Synset:
    """A set of synonyms.

    Attributes:
        name: its first word, part of speech and sense number, such as `dog.n.01`.
        pos: "noun", "verb", "adjective" or "adverb".
        words: the synonyms, with `_` for a space.
        gloss: the definition, often followed by examples.
    """

    def __init__(self, name: str, pos: PartOfSpeech, record: Record, synset_at: Callable[[str], "Synset"]) -> None:
        self.name, self.pos, self.words, self.gloss = name, pos, record.words, record.gloss
        self._record, self._synset_at = record, synset_at

    def __repr__(self) -> str:
        return f"<Synset {self.name}>"

    @property
    def hypernyms(self) -> list["Synset"]:
        """The more general synsets, of which this one is a kind or an instance."""
        return list(map(self._synset_at, self._record.hypernyms))

    @property
    def hyponyms(self) -> list["Synset"]:
        """The more specific synsets, which are kinds or instances of this one."""
        return list(map(self._synset_at, self._record.hyponyms))

    @cached_property
    def chains(self) -> list[list["Synset"]]:
        """Every route from this synset up to a root, shortest first."""
        finished, growing = [], [[self]]
        for chain in growing:
            # Princeton's files have a loop at the verb "inhibit".
            longer = [[*chain, hypernym] for hypernym in chain[-1].hypernyms if hypernym not in chain]
            growing.extend(longer)
            if not longer:
                finished.append(chain)
        return finished

    @cached_property
    def ancestors(self) -> dict["Synset", int]:
        """Each synset at or above this one, with the length of the shortest path to it."""
        steps: dict[Synset, int] = {}
        for chain in self.chains:
            for step, synset in enumerate(chain):
                steps[synset] = min(step, steps.get(synset, step))
        return steps


def _steps_to_virtual_root(synset: Synset) -> int:
    return max(synset.ancestors.values()) + 1


def _distance(a: Synset, b: Synset) -> int:
    """The fewest edges between two synsets through a shared ancestor."""
    routes = [steps + b.ancestors[shared] for shared, steps in a.ancestors.items() if shared in b.ancestors]
    return min([*routes, _steps_to_virtual_root(a) + _steps_to_virtual_root(b)])


def _wu_palmer(a: Synset, b: Synset) -> float:
    shared = a.ancestors.keys() & b.ancestors.keys()
    lowest = min(shared, key=lambda synset: (-len(synset.chains[0]), synset is not a, synset.name), default=None)
    if lowest is None or (a.pos == "verb" and not lowest.hypernyms and lowest is not a):
        depth, steps = 1, _steps_to_virtual_root(a) + _steps_to_virtual_root(b)
    else:
        depth, steps = len(lowest.chains[-1]), _distance(a, lowest) + _distance(b, lowest)
    return 2 * depth / (steps + 2 * depth)


def synset_similarity(a: Synset, b: Synset, measure: Measure) -> float | None:
    """The similarity of two synsets, or None unless both are nouns or both are verbs."""
    if a.pos != b.pos or a.pos not in _HEIGHTS:
        return None
    if measure == "wu-palmer":
        return _wu_palmer(a, b)
    nodes = _distance(a, b) + 1
    return 1 / nodes if measure == "path" else -math.log(nodes / (2 * _HEIGHTS[a.pos]))


class SensePair(NamedTuple):
    """Two senses and their similarity.

    Attributes:
        score: the similarity.
        a: the sense of the first word.
        b: the sense of the second word.
    """

    score: float
    a: Synset
    b: Synset


class WordNet:
    """Princeton's WordNet, read from files that are installed on this machine.

    Wherever a method takes a word, it also takes the name of one sense, such as `dog.n.01`.

    Args:
        path: the database's folder or zip file. Default: where WordNet or NLTK usually install it.

    Examples:
        >>> import wordvane
        >>> wordnet = wordvane.WordNet()
        >>> wordnet.synsets("geese")[0]
        <Synset goose.n.01>
        >>> wordnet.is_a("eagle", "bird")
        True
        >>> wordnet.word_similarity("dog", "cat")
        0.2
    """

    def __init__(self, path: PathLike | None = None) -> None:
        self._path, self.folder = path, find_database(path)
        self._files = {pos: Files(self.folder, pos) for pos in FILE_NAMES}
        self._synsets: dict[tuple[PartOfSpeech, str], Synset] = {}
        self._senses = lru_cache(_CACHED_WORDS)(self._find_senses)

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
        """The senses of a word and of its base forms, commonest first in each part of speech.

        Args:
            word: a word in any inflection, such as "geese", or the name of a sense.
            pos: only this part of speech: "noun", "verb", "adjective" or "adverb".
        """
        if type(word) is not str or pos not in (None, *FILE_NAMES):
            word, pos = checked("word", word, str), checked("pos", pos, PartOfSpeech | None)
        return list(self._senses(word, pos))

    def _find_senses(self, word: str, pos: PartOfSpeech | None) -> list[Synset]:
        spelling, parts = "_".join(Tokenizer("words").normalize(word).split()), [pos] if pos else list(FILE_NAMES)
        return [self._synset_at(part, offset) for part in parts for offset in self._offsets(spelling, part)]

    def require(self, word: str, pos: PartOfSpeech | None = None) -> list[Synset]:
        """The senses of a word, as `synsets` gives them.

        Args:
            word: a word, or the name of a sense.
            pos: only this part of speech: "noun", "verb", "adjective" or "adverb".

        Raises:
            WordvaneError: if the word has no sense.
        """
        if found := self.synsets(word, pos):
            return found
        raise WordvaneError(
            f"WordNet has no {pos or 'entry'} {word!r}. It holds English nouns, verbs, adjectives and adverbs."
        )

    def synonyms(self, word: str, pos: PartOfSpeech | None = None) -> list[str]:
        """The other words of all of a word's senses.

        Args:
            word: a word, or the name of a sense.
            pos: only this part of speech: "noun", "verb", "adjective" or "adverb".
        """
        words = dict.fromkeys(other for synset in self.synsets(word, pos) for other in synset.words)
        own = "_".join(word.lower().split())
        return [other for other in words if other.lower() != own]

    def is_a(self, word: str, kind: str) -> bool:
        """Whether a sense of `kind` is a sense of `word` or one of its hypernyms, at any distance.

        Args:
            word: the more specific word, such as "eagle".
            kind: the more general word, such as "bird".
        """
        kinds = self.require(kind)
        return any(above in synset.ancestors for synset in self.require(word) for above in kinds)

    def closest_senses(
        self, a: str, b: str, measure: Measure = "path", pos: PartOfSpeech | None = None
    ) -> SensePair | None:
        """The most similar pair of senses, or None unless both words can be nouns or both verbs.

        Args:
            a: a word, or the name of a sense.
            b: another.
            measure: "path", "wu-palmer" or "leacock-chodorow".
            pos: only this part of speech: "noun", "verb", "adjective" or "adverb".
        """
        checked("measure", measure, Measure)
        pairs = itertools.product(self.synsets(a, pos), self.synsets(b, pos))
        scored = (SensePair(score, *pair) for pair in pairs if (score := synset_similarity(*pair, measure)) is not None)
        return max(scored, key=lambda pair: pair.score, default=None)

    def word_similarity(
        self, a: str, b: str, measure: Measure = "path", pos: PartOfSpeech | None = None
    ) -> float | None:
        """The score of `closest_senses`, or None if there is no such pair.

        Args:
            a: a word, or the name of a sense.
            b: another.
            measure: "path", "wu-palmer" or "leacock-chodorow".
            pos: only this part of speech: "noun", "verb", "adjective" or "adverb".
        """
        pair = self.closest_senses(a, b, measure, pos)
        return pair.score if pair else None

    def all_words(self) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
        """The words of each synset, and those of its hypernyms. It is far quicker than `all_synsets`."""
        for files in self._files.values():
            record = cache(files.record)
            for found in map(record, files.data):
                yield found.words, [word for offset in found.hypernyms for word in record(offset).words]

    def all_synsets(self) -> Iterator[Synset]:
        """Every synset of the database."""
        return (self._synset_at(pos, offset) for pos, files in self._files.items() for offset in files.data)
