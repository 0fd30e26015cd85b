"""One training step with the exact softmax, with every number kept."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from wordvane.arrays import Array
from wordvane.errors import WordvaneError
from wordvane.methods.word2vec.outputs import Links, backward, forward
from wordvane.options import checked, spelled
from wordvane.text.tokenizer import Tokenizer

Architecture = Literal["skipgram", "cbow"]

MOST_WORDS = 200
MOST_DIMENSIONS = 50

# The classroom example.
_SENTENCES = ("the dog saw a cat", "the dog chased the cat", "the cat climbed a tree")
_WORD, _CONTEXT = "climbed", ("cat",)
_INPUT_WEIGHTS = (
    (0.54, 0.28, 0.42),
    (0.84, 0.00, 0.12),
    (0.67, 0.83, 0.14),
    (0.58, 0.89, 0.21),
    (0.19, 0.11, 0.22),
    (0.98, 0.81, 0.17),
    (0.82, 0.27, 0.43),
    (0.94, 0.82, 0.34),
)
_OUTPUT_WEIGHTS = (
    (0.18, 0.37, 0.01, 0.25, 0.80, 0.02, 0.60, 0.60),
    (0.11, 0.38, 0.04, 0.89, 0.98, 0.06, 0.89, 0.58),
    (0.74, 0.63, 0.58, 0.02, 0.21, 0.54, 0.77, 0.25),
)


@dataclass(frozen=True)
class Explanation:
    """The numbers of one step. Input weights W have a row for each word, output weights W' a column."""

    method: str
    words: list[str]
    inputs: list[str]
    targets: list[str]
    learning_rate: float
    input_weights: Array
    output_weights: Array
    one_hot: Array  # the mean of the inputs' one-hot vectors
    hidden: Array
    scores: Array
    softmax: Array
    target: Array  # the mean of the targets' one-hot vectors
    loss: float
    error: Array
    hidden_gradient: Array
    input_gradient: Array
    output_gradient: Array
    new_input_weights: Array
    new_output_weights: Array
    new_softmax: Array
    new_loss: float


def _matrix(name: str, given: ArrayLike, shape: tuple[int, int], layout: str) -> Array:
    try:
        matrix = np.array(given, np.float64)
    except (TypeError, ValueError) as error:
        raise WordvaneError(f"{spelled(name)} must be a table of numbers ({error}).") from error
    if matrix.shape != shape or not (np.abs(matrix) < 1e6).all():
        raise WordvaneError(
            f"{spelled(name)} must be {shape[0]} x {shape[1]} numbers below a million, with a {layout} for each "
            f"word in sorted order. Its shape is {matrix.shape}."
        )
    return matrix


def _neighbours(lines: list[list[str]], word: str, window: int) -> list[str]:
    line = next(line for line in lines if word in line)
    at = line.index(word)
    return line[max(at - window, 0) : at] + line[at + 1 : at + 1 + window]


def _mean_of(chosen: list[str], words: list[str]) -> Links:
    rows = np.array([words.index(word) for word in chosen])
    return Links.of(np.zeros_like(rows), rows, np.full(len(rows), 1 / len(rows)))


def explain(
    sentences: Iterable[str] = (),
    *,
    method: Architecture = "skipgram",
    word: str | None = None,
    context: Sequence[str] = (),
    window: int | None = None,
    input_weights: ArrayLike | None = None,
    output_weights: ArrayLike | None = None,
    dim: int | None = None,
    learning_rate: float = 0.1,
    seed: int = 1,
) -> Explanation:
    """Take one step in which `word` predicts its context (skip-gram), or the context predicts it (CBOW).

    The context is given, or is the `window` (default 1) around the word's first occurrence. Weights that
    are not given are random. With no sentences, this is the classic example of three sentences.
    """
    method, rate = (
        checked("method", method, Architecture),
        checked("learning_rate", learning_rate, float, above=0, at_most=1000),
    )
    dim = checked("dim", dim, int | None, at_least=1, at_most=MOST_DIMENSIONS)
    window = checked("window", window, int | None, at_least=1)
    if window and context:
        raise WordvaneError(f"Give {spelled('context')} or {spelled('window')}, not both.")
    texts, tokenizer = checked("sentences", sentences, tuple[str, ...]), Tokenizer("words")
    if not texts:
        context = context or (_CONTEXT if word is None and window is None and method == "skipgram" else ())
        texts, word = _SENTENCES, word or _WORD
        if dim is None and input_weights is None and output_weights is None:
            input_weights, output_weights = _INPUT_WEIGHTS, _OUTPUT_WEIGHTS
    lines = [line for text in texts for part in text.splitlines() if (line := tokenizer.split(part))]
    words = sorted({token for line in lines for token in line})
    if not 2 <= len(words) <= MOST_WORDS:
        raise WordvaneError(
            f"explain shows every number, so it takes 2 to {MOST_WORDS} distinct words, not {len(words):,}."
        )
    centre = tokenizer.normalize(word) if word else lines[0][len(lines[0]) // 2]
    around = [tokenizer.normalize(other) for other in checked("context", context, tuple[str, ...])]
    for asked in (centre, *around):
        if asked not in words:
            raise WordvaneError(f"{asked!r} is not in the sentences. Their words are: {', '.join(words)}.")
    if not (around := around or _neighbours(lines, centre, window or 1)):
        raise WordvaneError(f"{centre!r} is alone in its sentence. Choose another {spelled('word')}.")

    if dim is None:
        dim = 3 if output_weights is None else len(np.atleast_1d(np.array(output_weights, object)))
        dim = dim if input_weights is None else np.array(input_weights, object, ndmin=2).shape[1]
    drawn = np.random.default_rng(checked("seed", seed, int, at_least=0)).uniform(-1, 1, (2, len(words), dim)).round(2)
    inputs = _matrix("input_weights", drawn[0] if input_weights is None else input_weights, (len(words), dim), "row")
    outputs = _matrix(
        "output_weights", drawn[1].T if output_weights is None else output_weights, (dim, len(words)), "column"
    )
    sources, targets = ([centre], around) if method == "skipgram" else (around, [centre])
    return _step(method, words, sources, targets, inputs, outputs.T, rate)


def _step(
    method: str, words: list[str], given: list[str], wanted: list[str], inputs: Array, outputs: Array, rate: float
) -> Explanation:
    sources, targets = _mean_of(given, words), _mean_of(wanted, words)
    before = forward(sources.sums(inputs), outputs)
    softmax = before.probabilities[0].copy()
    gradients, input_gradient = backward(before, targets), np.zeros_like(inputs)
    input_gradient[sources.words] = sources.weights.T @ gradients.hidden
    new_inputs, new_outputs = inputs - rate * input_gradient, outputs - rate * gradients.outputs
    after = forward(sources.sums(new_inputs), new_outputs)
    return Explanation(
        method=method,
        words=words,
        inputs=given,
        targets=wanted,
        learning_rate=rate,
        input_weights=inputs,
        output_weights=outputs.T,
        one_hot=np.bincount(sources.words, sources.weights[0], len(words)),
        hidden=before.hidden[0],
        scores=outputs @ before.hidden[0],
        softmax=softmax,
        target=np.bincount(targets.words, targets.weights[0], len(words)),
        loss=before.loss(targets),
        error=gradients.error[0],
        hidden_gradient=gradients.hidden[0],
        input_gradient=input_gradient,
        output_gradient=gradients.outputs.T,
        new_input_weights=new_inputs,
        new_output_weights=new_outputs.T,
        new_softmax=after.probabilities[0],
        new_loss=after.loss(targets),
    )
