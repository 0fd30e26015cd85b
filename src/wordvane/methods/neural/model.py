"""Trained language models: the probability of the next word, and the perplexity of held-out text."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.errors import WordvaneError
from wordvane.methods.held_out import HeldOut, read_held_out
from wordvane.methods.neural.batches import Text
from wordvane.methods.neural.options import END, MARKS, UNKNOWN, HLBLOptions, LanguageOptions
from wordvane.methods.neural.tree import check_tree
from wordvane.options import checked
from wordvane.progress import Event, Report
from wordvane.run import RunOptions, torch_device
from wordvane.text.tokenizer import Key, Splitter
from wordvane.training.model import Model
from wordvane.vectors.file import Contents
from wordvane.vectors.search import best_rows
from wordvane.vectors.texts import Numbered, as_tokens, clean_texts, number_texts
from wordvane.vectors.vectors import Ranking, Vectors

if TYPE_CHECKING:
    from wordvane.methods.neural.networks import Scorer

_MAX_LOSS = 700  # whose exponential is still a float

_LINE_BREAK = re.compile(r"\r\n?|\n")


class Distribution(NamedTuple):
    """The probabilities of the next token. `words`, `unknown` and `end` add up to 1.

    Attributes:
        words: a probability for each of the model's words, in their order.
        unknown: the probability of all out-of-vocabulary words together.
        end: the probability that the line ends.
        unknown_words: the words of the given text that are out of vocabulary.
    """

    words: Array  # a probability for each of the model's words, in their order
    unknown: float  # of all other words together
    end: float  # of the line
    unknown_words: list[Key]  # the out-of-vocabulary words of the given text


class Surprise(NamedTuple):
    """How well a language model predicts a text. Each word and each line's end is one token.

    Attributes:
        perplexity: that of all tokens. Lower is better.
        known_perplexity: that of the tokens other than out-of-vocabulary words.
        words: the words in the text.
        unknown: those of them that are out of vocabulary.
        lines: the lines that have a word.
    """

    perplexity: float
    known_perplexity: float  # over the tokens that are not unknown words
    words: int
    unknown: int  # of the words
    lines: int


def _perplexity(log_probability: float, tokens: int) -> float:
    return math.exp(min(-log_probability / tokens, _MAX_LOSS))


class LanguageModel(Model):
    """A trained language model: word vectors, and the network that predicts the next word from them.

    Predicting needs PyTorch. Queries on the vectors do not.

    Examples:
        >>> import wordvane
        >>> texts = ["the cat sat down"] * 50
        >>> model = wordvane.train(texts, wordvane.NNLM(dim=8, hidden=16), progress=False)
        >>> model.predict("the cat", topn=1)[0][0]
        'sat'
        >>> model.perplexity(["the cat sat down"]) < model.perplexity(["down sat cat the"])
        True
    """

    method: LanguageOptions

    def __init__(self, *arguments: Any, **parts: Any) -> None:
        super().__init__(*arguments, **parts)
        if self.dim != self.method.dim:
            raise ValueError("the vectors do not fit the network")
        saved, tokens = Contents(self.parameters), len(self) + MARKS
        shapes = {"marks": (MARKS, self.dim), **self.method.shapes(tokens)}
        tensors = {name: saved.tensor(name, np.float32, *shape) for name, shape in shapes.items()}
        if isinstance(self.method, HLBLOptions):
            tensors["tree"] = saved.tensor("tree", np.int64, tokens - 1, 2)
            check_tree(tensors["tree"])
        self.parameters = tensors
        self._cached_scorer: tuple[Floats, str, Scorer] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_cached_scorer": None}

    def _scorer(self, device: str) -> "Scorer":
        place = torch_device(checked("device", device, str))
        from wordvane.methods.neural.networks import Scorer

        if not self._cached_scorer or self._cached_scorer[0] is not self.matrix or self._cached_scorer[1] != device:
            if self.dim != self.method.dim:
                raise WordvaneError(f"The network needs vectors of {self.method.dim} dimensions, not {self.dim}.")
            arrays = {name: np.array(tensor) for name, tensor in self.parameters.items()}
            arrays["vectors"] = np.concatenate([arrays.pop("marks"), self.matrix])
            try:
                self._cached_scorer = self.matrix, device, Scorer(self.method, arrays, place)
            except ValueError as error:
                raise _damaged(error) from error
        return self._cached_scorer[2]

    def distribution(self, text: str | Iterable[Key] = "", *, tokenizer: Splitter | None = None) -> Distribution:
        """The probability of every token that can follow a text.

        Args:
            text: the start of a line, as a string or a list of tokens.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
        """
        line, unknown_words = _unfinished_line(self, text, tokenizer)
        probabilities = np.exp(_finite(self._scorer("cpu").last(line)))
        return Distribution(
            probabilities[MARKS:], float(probabilities[UNKNOWN]), float(probabilities[END]), unknown_words
        )

    def predict(self, text: str | Iterable[Key] = "", *, topn: int = 10, tokenizer: Splitter | None = None) -> Ranking:
        """The likeliest next words of the vocabulary, with their probabilities in `distribution`.

        Args:
            text: the start of a line, as a string or a list of tokens.
            topn: the number of words to return.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
        """
        topn, probabilities = checked("topn", topn, int, at_least=1), self.distribution(text, tokenizer=tokenizer).words
        rows = best_rows(probabilities, topn, ())
        return self._named(rows, probabilities[rows])

    def perplexity(self, source: HeldOut, **options: Any) -> float:
        """The perplexity of held-out text. Lower is better.

        Each line's end is a token. So is each out-of-vocabulary word, and all of those are the same token.

        Args:
            source: text that the model was not trained on, as for `surprise`.
            **options: those of `surprise`.
        """
        return self.surprise(source, **options).perplexity

    def surprise(
        self,
        source: HeldOut,
        *,
        tokenizer: Splitter | None = None,
        threads: int | None = None,
        device: str = "cpu",
        progress: bool | Report = False,
        **reading: Any,
    ) -> Surprise:
        """The perplexity, with the counts of the tokens behind it.

        Args:
            source: a path, folder or glob; or an iterable of texts, of token lists or of Path objects.
                Text is split, and phrases are joined, as in training.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            threads: the threads to use. Default: every core.
            device: "cpu", or "cuda" for an NVIDIA GPU.
            progress: whether to show progress on standard error.
            **reading: for files, options such as `column`, `unit` and `encoding`.
        """
        scorer, counts, sums = self._scorer(device), np.zeros(MARKS + 1, np.int64), np.zeros(MARKS + 1)
        with RunOptions(threads=threads, progress=progress).start() as run:
            for text in _scored_lines(self, source, tokenizer, reading):
                run.report(Event("Scoring", int(counts.sum() - counts[END]), None, "words"))
                tokens, scores = scorer.each(text, run.threads)
                counts += np.bincount(tokens.clip(max=MARKS), minlength=MARKS + 1)
                sums += np.bincount(tokens.clip(max=MARKS), _finite(scores), MARKS + 1)
            lines, unknown, known = (int(counts[kind]) for kind in (END, UNKNOWN, MARKS))
            words = unknown + known
            if not words:
                raise WordvaneError("The text to score has no words.")
            run.report(Event("Scoring", words, words, "words"))
        if not known:
            raise WordvaneError(f"The model knows none of the {words:,} words. Its own are like {self.keys[0]!r}.")
        if unknown > known:
            message = f"{unknown / words:.0%} of the words are unknown. They count as one, which flatters the model."
            warnings.warn(message, stacklevel=2)
        overall = _perplexity(sums.sum(), words + lines)
        return Surprise(overall, _perplexity(sums[END] + sums[MARKS], known + lines), words, unknown, lines)


def _damaged(cause: object) -> WordvaneError:
    return WordvaneError(f"The model's network is damaged ({cause}). Copy or train it again.")


def _finite(scores: Array) -> Array:
    if not np.isfinite(scores).all():
        raise _damaged("its weights are not finite")
    return scores


def _ended(vectors: Vectors, batch: Numbered, stops: Any) -> Text:
    return Text(np.insert(batch.ids, stops, -1), len(vectors))


def _scored_lines(
    vectors: Vectors, source: HeldOut, tokenizer: Splitter | None, options: dict[str, Any]
) -> Iterator[Text]:
    """The text in batches of whole lines. As in training, lines without a word are skipped."""
    texts = clean_texts(read_held_out(source, options, ["tokenizer", "threads", "device", "progress"]))
    lines = (line for text in texts for line in (_LINE_BREAK.split(text) if isinstance(text, str) else [text]))
    for batch in number_texts(vectors, lines, tokenizer):
        if len(batch.ids):
            yield _ended(vectors, batch, np.unique(batch.starts)[1:])


def _unfinished_line(vectors: Vectors, text: str | Iterable[Key], tokenizer: Splitter | None) -> tuple[Text, list[Key]]:
    """The text's last line, with an end mark where the next word would be, and its unknown words."""
    line = _LINE_BREAK.split(text)[-1] if isinstance(text, str) else as_tokens(text)
    if line is None:
        raise WordvaneError(f"The words so far are a string or a list of tokens, not {text!r:.40}.")
    batch = next(number_texts(vectors, [line], tokenizer))
    unknown = [batch.unknown[place] for place in np.unique(batch.ids[batch.ids >= len(vectors)] - len(vectors))]
    return _ended(vectors, batch, len(batch.ids)), unknown
