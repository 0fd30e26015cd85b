"""gensim's `Phrases`. Its counts can be read and added to, and it has connector words, unlike wordvane's own."""

import inspect
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from wordvane.gensim.errors import BadTypeError, BadValueError
from wordvane.gensim.saving import SaveLoad

Scorer = Callable[..., float]
Sentences = Iterable[Iterable[str]]

ENGLISH_CONNECTOR_WORDS = frozenset(
    ["a", "an", "and", "at", "by", "for", "from", "in", "of", "on", "or", "the", "to", "with", "without"]
)


def original_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """The score of Mikolov et al. (2013), times the size of the vocabulary."""
    both = worda_count * wordb_count
    return (bigram_count - min_count) / both * len_vocab if both else -math.inf


def npmi_scorer(
    worda_count: int, wordb_count: int, bigram_count: int, len_vocab: int, min_count: int, corpus_word_count: int
) -> float:
    """Normalised pointwise mutual information, from -1 to 1."""
    if bigram_count < max(min_count, 1) or not worda_count * wordb_count:
        return -math.inf
    total = corpus_word_count
    return math.log(bigram_count * total / (worda_count * wordb_count)) / math.log(total / bigram_count)


_SCORERS: dict[str, Scorer] = {"default": original_scorer, "npmi": npmi_scorer}


class _Joined:
    """A corpus with its phrases joined as it is read. It can be read as often as the corpus can."""

    def __init__(self, phrases: "_PhrasesTransformation", corpus: Any) -> None:
        self.obj, self.corpus = phrases, corpus

    def __iter__(self) -> Iterator[list[str]]:
        return map(self.obj.__getitem__, self.corpus)

    def __len__(self) -> int:
        return len(self.corpus)

    def __getitem__(self, place: Any) -> Any:
        return self.obj[self.corpus[place]]


class _PhrasesTransformation(SaveLoad):
    """Joins the words of sentences, from the left, wherever `score_candidate` accepts them."""

    _scorer: str | Scorer | None  # a name where it has one, since a saved file holds no code

    def __init__(self, connector_words: Iterable[str]) -> None:
        self.connector_words = frozenset(connector_words)

    @property
    def scoring(self) -> Any:
        """The function that scores a pair."""
        return _SCORERS[self._scorer] if isinstance(self._scorer, str) else self._scorer

    @scoring.setter
    def scoring(self, scorer: str | Scorer | None) -> None:
        self._scorer = next((name for name, known in _SCORERS.items() if known is scorer), scorer)

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> tuple[str | None, float | None]:
        """The phrase of two words and the connector words between them, and its score, or `(None, None)`."""
        raise NotImplementedError

    def _join(self, sentence: Iterable[str]) -> tuple[list[str], dict[int, float]]:
        """The tokens with their phrases joined, and the score of the phrase at each place that has one."""
        tokens: list[Any] = []
        scores, connectors, score_of = {}, self.connector_words, self.score_candidate
        after = 0  # the place after the word that may begin a phrase, if there is one
        for word in sentence:
            if word in connectors:
                tokens.append(word)
                continue
            if after:
                phrase, score = score_of(tokens[after - 1], word, tokens[after:])
                if score is not None:
                    tokens[after - 1 :], scores[after - 1], after = [phrase], score, 0
                    continue
            tokens.append(word)
            after = len(tokens)
        return tokens, scores

    def analyze_sentence(self, sentence: Iterable[str]) -> Iterator[tuple[str, float | None]]:
        """Each phrase with its score, and each other word with None."""
        tokens, scores = self._join(sentence)
        return zip(tokens, map(scores.get, itertools.count()), strict=False)

    def __getitem__(self, sentence: Any) -> Any:
        """A list of tokens with its phrases joined or, given many such lists, an iterable of the results."""
        if type(sentence) is list and sentence and type(sentence[0]) is str:
            return self._join(sentence)[0]
        if isinstance(sentence, str):
            raise BadTypeError(f"Phrases are found in lists of tokens, not in the text {sentence!r:.40}. Split it.")
        rest = iter(sentence)
        start = list(itertools.islice(rest, 1))
        again = itertools.chain(start, rest)
        if start and not isinstance(start[0], str):
            return _Joined(self, again if rest is sentence else sentence)
        return self._join(again)[0]

    def find_phrases(self, sentences: Sentences) -> dict[str, float]:
        """The phrases that are joined in these sentences, with their scores."""
        found = itertools.chain.from_iterable(map(self.analyze_sentence, sentences))
        return {phrase: score for phrase, score in found if score is not None}

    @classmethod
    def _accepts(cls, loaded: SaveLoad) -> bool:
        return isinstance(loaded, _PhrasesTransformation)

    @classmethod
    def _from_parts(cls, parts: Any) -> SaveLoad:
        made = object.__new__(cls)
        vars(made).update(parts.attributes)
        return made


class Phrases(_PhrasesTransformation):
    """Counts words and adjacent pairs, and joins the pairs that score above a threshold.

    Args:
        sentences: lists of tokens to count now. `add_vocab` counts more.
        min_count: the count that a pair must have.
        threshold: the score that a pair must pass.
        max_vocab_size: when there are more counts than this, the lowest are dropped.
        delimiter: what joins the words.
        scoring: "default", "npmi", or a function with the arguments of `original_scorer`.
        connector_words: words such as "of", which may stand inside a phrase and never at its ends.

    Examples:
        >>> phrases = Phrases([["in", "new", "york"], ["new", "york", "is"]], min_count=1, threshold=1)
        >>> phrases[["to", "new", "york"]]
        ['to', 'new_york']
    """

    def __init__(
        self,
        sentences: Sentences | None = None,
        min_count: int = 5,
        threshold: float = 10.0,
        max_vocab_size: int = 40_000_000,
        delimiter: str = "_",
        progress_per: int = 10_000,
        scoring: str | Scorer = "default",
        connector_words: Iterable[str] = frozenset(),
    ) -> None:
        super().__init__(connector_words)
        if min_count <= 0:
            raise BadValueError(f"min_count must be at least 1, not {min_count}.")
        if (scoring == "default" and threshold <= 0) or (scoring == "npmi" and not -1 <= threshold <= 1):
            raise BadValueError(f"threshold must be above 0, or from -1 to 1 for npmi, not {threshold}.")
        needed = inspect.signature(original_scorer).parameters.keys()
        if not (needed <= inspect.signature(scoring).parameters.keys() if callable(scoring) else scoring in _SCORERS):
            raise BadValueError(f"scoring must be 'default', 'npmi' or a function of {', '.join(needed)}.")
        self.min_count, self.threshold, self.scoring, self.delimiter = min_count, threshold, scoring, delimiter
        self.max_vocab_size, self.progress_per = max_vocab_size, progress_per
        self.vocab: dict[str, int] = {}
        self.corpus_word_count, self.min_reduce = 0, 1
        if sentences is not None:
            self.add_vocab(sentences)

    def __str__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}, max_vocab_size={self.max_vocab_size}"
        return f"{type(self).__name__}<{len(self.vocab)} vocab, {settings}>"

    def _terms(self, words: Sequence[str]) -> list[str]:
        """A sentence's words but the connectors, each followed by the pair that it ends."""
        join, connectors = self.delimiter.join, self.connector_words
        if connectors.isdisjoint(words):
            pairs = list(map(join, itertools.pairwise(words)))
        else:
            places = [at for at, word in enumerate(words) if word not in connectors]
            pairs = [join(words[start : end + 1]) for start, end in itertools.pairwise(places)]
            words = [words[at] for at in places]
        terms = [*words[:1], *pairs, *pairs]
        terms[1::2], terms[2::2] = words[1:], pairs
        return terms

    def add_vocab(self, sentences: Sentences) -> None:
        """Add the counts of more sentences."""
        counts: Any = Counter()
        for sentence in sentences:
            if isinstance(sentence, str):
                raise BadTypeError(f"A sentence must be a list of tokens, not the text {sentence!r:.40}. Split it.")
            words = sentence if type(sentence) is list else list(sentence)
            self.corpus_word_count += len(words)
            counts.update(self._terms(words))
            if len(counts) > self.max_vocab_size:
                counts = Counter(self._pruned(counts))
        if self.vocab:
            self.vocab.update({term: self.vocab.get(term, 0) + count for term, count in counts.items()})
        else:
            self.vocab = dict(counts)
        self.vocab = self._pruned(self.vocab)

    def _pruned(self, counts: dict[str, int]) -> dict[str, int]:
        while len(counts) > self.max_vocab_size:
            self.min_reduce += 1
            counts = {term: count for term, count in counts.items() if count >= self.min_reduce}
        return counts

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> tuple[str | None, float | None]:
        """The phrase of two words and the connector words between them, and its score, or `(None, None)`."""
        vocab, scorer = self.vocab, self._scorer
        phrase = self.delimiter.join((word_a, *in_between, word_b)) if in_between else word_a + self.delimiter + word_b
        together = vocab.get(phrase)
        # Neither of the two named scores can pass its threshold below min_count.
        if not together or (together < self.min_count and isinstance(scorer, str)):
            return None, None
        if not (first := vocab.get(word_a)) or not (second := vocab.get(word_b)):
            return None, None
        if isinstance(scorer, str):
            score = _SCORERS[scorer](first, second, together, len(vocab), self.min_count, self.corpus_word_count)
        else:
            score = self.scoring(
                worda_count=first,
                wordb_count=second,
                bigram_count=together,
                len_vocab=len(vocab),
                min_count=self.min_count,
                corpus_word_count=self.corpus_word_count,
            )
        return (phrase, score) if score > self.threshold else (None, None)

    def _splits(self, term: str) -> Iterator[tuple[str, str, list[str]]]:
        """Every way to read a term as two words and connectors. A word may itself be a phrase of an earlier pass."""
        parts, join = term.split(self.delimiter), self.delimiter.join
        for start in range(1, len(parts)):
            for end in range(start, len(parts)):
                yield join(parts[:start]), join(parts[end:]), parts[start:end]
                if parts[end] not in self.connector_words:
                    break

    def export_phrases(self) -> dict[str, float]:
        """Every phrase that scores above the threshold, with its score."""
        least, found = self.min_count if isinstance(self._scorer, str) else 0, dict[str, float]()
        for term in [term for term, count in self.vocab.items() if count >= least and self.delimiter in term]:
            if scores := [
                score for split in self._splits(term) if (score := self.score_candidate(*split)[1]) is not None
            ]:
                found[term] = max(scores)
        return found

    def freeze(self) -> "FrozenPhrases":
        """Only the phrases, which are far smaller and faster to apply than the counts."""
        return FrozenPhrases(self)

    def _saved_state(self) -> dict[str, Any]:
        if callable(self._scorer):
            raise BadTypeError("A saved file holds no code, such as your scoring function. Save phrases.freeze().")
        return super()._saved_state()


class FrozenPhrases(_PhrasesTransformation):
    """The phrases that a `Phrases` has found, in `phrasegrams`, without its counts."""

    def __init__(self, phrases_model: Phrases) -> None:
        super().__init__(phrases_model.connector_words)
        self.threshold, self.min_count = phrases_model.threshold, phrases_model.min_count
        self.delimiter, self.scoring = phrases_model.delimiter, phrases_model.scoring
        self.phrasegrams = phrases_model.export_phrases()

    def __str__(self) -> str:
        settings = f"min_count={self.min_count}, threshold={self.threshold}"
        return f"{type(self).__name__}<{len(self.phrasegrams)} phrases, {settings}>"

    def score_candidate(self, word_a: str, word_b: str, in_between: list[str]) -> tuple[str | None, float | None]:
        """The phrase of two words and the connector words between them, and its score, or `(None, None)`."""
        phrase = self.delimiter.join((word_a, *in_between, word_b)) if in_between else word_a + self.delimiter + word_b
        score = self.phrasegrams.get(phrase)
        return (None, None) if score is None or score <= self.threshold else (phrase, score)

    def _saved_state(self) -> dict[str, Any]:
        return super()._saved_state() | ({"_scorer": None} if callable(self._scorer) else {})


Phraser = FrozenPhrases
