"""One sense in WordNet, and its place in the hierarchy."""

from collections.abc import Callable
from functools import cached_property

from wordvane.wordnet.files import PartOfSpeech, Record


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
        """What this is a kind or an instance of."""
        return list(map(self._synset_at, self._record.hypernyms))

    @property
    def hyponyms(self) -> list["Synset"]:
        """The kinds and instances of this."""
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
        """The fewest steps up to each synset above this one, and 0 to itself."""
        steps: dict[Synset, int] = {}
        for chain in self.chains:
            for step, synset in enumerate(chain):
                steps[synset] = min(step, steps.get(synset, step))
        return steps
