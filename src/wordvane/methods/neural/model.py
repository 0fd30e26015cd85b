"""Models that give the probability of the next word."""

import math
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from wordvane.arrays import Array, Floats
from wordvane.devices import torch_device
from wordvane.errors import WordvaneError
from wordvane.methods.held_out import HeldOut
from wordvane.methods.model import Model
from wordvane.methods.neural.held_out import held_out, unfinished_line
from wordvane.methods.neural.layout import END, MARKS, UNKNOWN
from wordvane.methods.neural.options import HLBL, LanguageMethod
from wordvane.methods.neural.tree import check_tree
from wordvane.options import checked
from wordvane.progress import Event, Report
from wordvane.run import RunOptions
from wordvane.text.tokenizer import Key, Splitter
from wordvane.vectors.file import Contents
from wordvane.vectors.search import best_rows
from wordvane.vectors.vectors import Ranking

if TYPE_CHECKING:
    from wordvane.methods.neural.scoring import Scorer

_LARGEST_LOSS = 700  # whose exponential is still a float


class Distribution(NamedTuple):
    """What comes next. `words`, `unknown` and `end` add up to 1."""

    words: Array  # a probability for each of the model's words, in their order
    unknown: float  # of all other words together
    end: float  # of the line
    unknown_words: list[Key]  # those of the given text that the model could only read as "some other word"


class Surprise(NamedTuple):
    """How well a model predicts a text. Each word and each line's end is one token."""

    perplexity: float
    known_perplexity: float  # over the tokens that are not unknown words
    words: int
    unknown: int  # of the words
    lines: int


def _perplexity(log_probability: float, tokens: int) -> float:
    return math.exp(min(-log_probability / tokens, _LARGEST_LOSS))


class LanguageModel(Model):
    """Word vectors, and the network that predicts the next word from them. Only that needs PyTorch."""

    method: LanguageMethod

    def __init__(self, *arguments: Any, **parts: Any) -> None:
        super().__init__(*arguments, **parts)
        if self.dim != self.method.dim:
            raise ValueError("the vectors do not fit the network")
        saved, tokens = Contents(self.parameters), len(self) + MARKS
        shapes = {"marks": (MARKS, self.dim), **self.method.shapes(tokens)}
        tensors = {name: saved.tensor(name, np.float32, *shape) for name, shape in shapes.items()}
        if isinstance(self.method, HLBL):
            tensors["tree"] = saved.tensor("tree", np.int64, tokens - 1, 2)
            check_tree(tensors["tree"])
        self.parameters = tensors
        self._ready: tuple[Floats, str, Scorer] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_ready": None}

    def _scorer(self, device: str) -> "Scorer":
        place = torch_device(checked("device", device, str))
        from wordvane.methods.neural.scoring import Scorer

        if not self._ready or self._ready[0] is not self.matrix or self._ready[1] != device:
            if self.dim != self.method.dim:
                raise WordvaneError(f"The network needs vectors of {self.method.dim} dimensions, not {self.dim}.")
            arrays = {name: np.array(tensor) for name, tensor in self.parameters.items()}
            arrays["vectors"] = np.concatenate([arrays.pop("marks"), self.matrix])
            try:
                self._ready = self.matrix, device, Scorer(self.method, arrays, place)
            except ValueError as error:
                raise _damaged(error) from error
        return self._ready[2]

    def distribution(self, text: str | Iterable[Key] = "", *, tokenizer: Splitter | None = None) -> Distribution:
        """The probability of everything that can follow a text or a list of tokens, which starts a line."""
        line, unknown_words = unfinished_line(self, text, tokenizer)
        chances = np.exp(_finite(self._scorer("cpu").last(line)))
        return Distribution(chances[MARKS:], float(chances[UNKNOWN]), float(chances[END]), unknown_words)

    def predict(self, text: str | Iterable[Key] = "", *, topn: int = 10, tokenizer: Splitter | None = None) -> Ranking:
        """The likeliest next words of the vocabulary, with their probabilities in `distribution`."""
        topn, chances = checked("topn", topn, int, at_least=1), self.distribution(text, tokenizer=tokenizer).words
        rows = best_rows(chances, topn, ())
        return self._named(rows, chances[rows])

    def perplexity(self, source: HeldOut, **options: Any) -> float:
        """The perplexity of held-out text; lower is better. The arguments are those of `surprise`.

        Each line's end is a token. So is each word outside the vocabulary, and all of those are the same token.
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
        """`perplexity`, with what was counted.

        Args:
            source: a path, folder or glob; or an iterable of texts, of token lists or of Path objects.
                Text is split, and phrases are joined, as in training.
            tokenizer: a function from a line to its tokens, in place of the model's own rules.
            **reading: for files, `column`, `unit`, `header`, `input_format` and `encoding`.
        """
        scorer, counts, sums = self._scorer(device), np.zeros(MARKS + 1, np.int64), np.zeros(MARKS + 1)
        with RunOptions(threads=threads, progress=progress).start() as run:
            for text in held_out(self, source, tokenizer, reading):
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
