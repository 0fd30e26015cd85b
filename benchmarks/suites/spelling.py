"""How often a word with one slip brings the word that was meant, beside Python's difflib."""

import random
import string
from collections import Counter
from pathlib import Path

from benchmarks.harness import Contender, Setup, call

SLIPS, MIN_COUNT, SHORT_WORD = 1000, 5, 5


def _slipped(word: str, rng: random.Random) -> str:
    at, letter = rng.randrange(len(word) - 1), rng.choice(string.ascii_lowercase)
    head, this, following, tail = word[:at], word[at], word[at + 1], word[at + 2 :]
    swapped, dropped, added, replaced = following + this, following, letter + this + following, letter + following
    return head + rng.choice([swapped, dropped, added, replaced]) + tail


def suggest(library: str, corpus: str) -> dict[str, float]:
    """The words are drawn evenly from the 10,000 commonest that have three letters or more."""
    import difflib

    import numpy as np

    import wordvane

    with Path(corpus).open(encoding="utf-8") as lines:
        counted = Counter(word for line in lines for word in line.split())
    counts = {word: count for word, count in counted.most_common() if count >= MIN_COUNT}
    words, rng = list(counts), random.Random(0)
    vectors = wordvane.Vectors(words, np.ones((len(words), 1)), counts=list(counts.values()))
    common = [word for word in words if len(word) >= 3 and word.isalpha()][:10_000]
    slips = [(_slipped(word, rng), word) for word in rng.choices(common, k=2 * SLIPS)]
    slips = [(typed, word) for typed, word in slips if typed not in counts][:SLIPS]
    find = vectors.nearest_spellings if library == "wordvane" else lambda typed: difflib.get_close_matches(typed, words)
    answers = [(word, find(typed)) for typed, word in slips]
    return {
        "first": float(np.mean([found[:1] == [word] for word, found in answers])),
        "listed": float(np.mean([word in found for word, found in answers])),
        "listed, short words": float(np.mean([word in found for word, found in answers if len(word) <= SHORT_WORD])),
    }


def cases(setup: Setup) -> dict[str, list[Contender]]:
    return {"spelling": [Contender(name, call(suggest, name, setup.corpus)) for name in ("wordvane", "difflib")]}
