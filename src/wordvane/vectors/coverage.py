"""How much of some texts the vectors know."""

import warnings
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from wordvane.errors import WordvaneError
from wordvane.text.tokenizer import Key
from wordvane.vectors.numbering import Numbered

_SHOWN_UNKNOWN = 5
_FEWEST_TO_JUDGE = 100  # words


@dataclass
class Coverage:
    """Counts of the known and the out-of-vocabulary words, which each `embed(texts, coverage=...)` adds to.

    Attributes:
        texts: the texts seen.
        zero_rows: the positions of those in which no word has a vector.
        words: the words in the texts, with repeats.
        known: those of them that are in the vocabulary.
        composed: those outside it that got a vector from their character n-grams.
        unknown: how often each of the other words occurred.

    Examples:
        >>> import wordvane
        >>> coverage = wordvane.Coverage()
        >>> rows = wordvane.Vectors(["cat", "dog"], [[4, 3], [3, 4]]).embed(["cat dog cat", "yak"], coverage=coverage)
        >>> coverage.share, coverage.zero_rows, dict(coverage.unknown)
        (0.75, [1], {'yak': 1})
    """

    texts: int = 0
    zero_rows: list[int] = field(default_factory=list, repr=False)
    words: int = 0
    known: int = 0
    composed: int = 0
    unknown: Counter[Key] = field(default_factory=Counter, repr=False)

    @property
    def share(self) -> float:
        """The share of the words that have a vector."""
        return (self.known + self.composed) / max(self.words, 1)

    def add(self, every: Numbered, used: Numbered, rows: int) -> None:
        """Count a batch, of which the words in `used` have a vector. `rows` is the size of the vocabulary."""
        self.zero_rows += (self.texts + np.flatnonzero(np.diff(used.starts) == 0)).tolist()
        self.texts += len(every.starts) - 1
        outside, composed = every.ids[every.ids >= rows], used.ids[used.ids >= rows]
        self.words += len(every.ids)
        self.known += len(every.ids) - len(outside)
        self.composed += len(composed)
        ids, counts = np.unique(outside[~np.isin(outside, composed)], return_counts=True)
        for place, count in zip((ids - rows).tolist(), counts.tolist(), strict=True):
            self.unknown[every.unknown[place]] += count

    def merge(self, later: "Coverage") -> None:
        """Add the counts of texts that came after these."""
        self.zero_rows += [self.texts + row for row in later.zero_rows]
        self.texts += later.texts
        self.words += later.words
        self.known += later.known
        self.composed += later.composed
        self.unknown += later.unknown

    def describe(self) -> dict[str, Any]:
        """List the facts that `wordvane embed --json` shows."""
        return {
            "texts": self.texts,
            "zero_rows": len(self.zero_rows),
            "words": self.words,
            "known": self.known,
            "composed": self.composed,
            "coverage": self.share,
            "commonest_unknown": [word for word, _ in self.unknown.most_common(_SHOWN_UNKNOWN)],
        }

    def __str__(self) -> str:
        text = f"{self.known + self.composed:,} of {self.words:,} words have a vector ({self.share:.1%})"
        text += f", {self.composed:,} of them from n-grams." if self.composed else "."
        if self.zero_rows:
            text += f" {len(self.zero_rows):,} of {self.texts:,} texts have no such word, and are all zeros."
        if self.unknown:
            commonest = ", ".join(f"{word!r:.40}" for word, _ in self.unknown.most_common(_SHOWN_UNKNOWN))
            text += f" Commonest unknown words: {commonest}."
        return text


class Tally:
    """The coverage of one call. Without a `Coverage` from the caller, it counts only what the warning needs."""

    def __init__(self, coverage: Coverage | None) -> None:
        if coverage is not None and not isinstance(coverage, Coverage):
            raise WordvaneError(f"coverage must be a wordvane.Coverage() to add to, not {coverage!r:.40}.")
        self._coverage = coverage
        self._found = self._words = 0

    def add(self, every: Numbered, used: Numbered, rows: int) -> None:
        if self._coverage is not None:
            self._coverage.add(every, used, rows)
        else:
            self._found += len(used.ids)
            self._words += len(every.ids)

    def merge(self, later: Coverage) -> None:
        if self._coverage is not None:
            self._coverage.merge(later)
        else:
            self._found += later.known + later.composed
            self._words += later.words

    def finish(self) -> None:
        """Warn if most words were unknown, which suggests the wrong vectors, language or tokenizer."""
        if self._words >= _FEWEST_TO_JUDGE and 2 * self._found < self._words:
            warnings.warn(
                "Fewer than half of the words have a vector. Check that the vectors and the tokenizer suit these "
                "texts; coverage=wordvane.Coverage() collects the unknown words.",
                stacklevel=3,
            )
