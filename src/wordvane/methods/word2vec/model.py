"""A word2vec model, which can also predict words from their context."""

from collections.abc import Container, Iterable
from functools import cached_property

import numpy as np

from wordvane.arrays import Array, Floats, Ids, Longs, Mask
from wordvane.errors import WordvaneError
from wordvane.methods.word2vec.options import Word2VecOptions
from wordvane.methods.word2vec.outputs import forward, log_probabilities, word_paths
from wordvane.options import checked
from wordvane.text.tokenizer import Key, Splitter
from wordvane.training.centring import CENTRING
from wordvane.training.model import Model
from wordvane.training.trainer import centring_of
from wordvane.vectors.embedding import split_text
from wordvane.vectors.search import best_rows
from wordvane.vectors.vectors import Ranking


class Word2VecModel(Model):
    """A trained skip-gram or CBOW model, which can also predict a word from its context."""

    method: Word2VecOptions

    def predict(self, context: Key | Iterable[Key], *, topn: int = 10, tokenizer: Splitter | None = None) -> Ranking:
        """The likeliest words in a context, which is a text or a list of words, with their probabilities.

        Unknown words are passed over, unless all are. Skip-gram averages what each word predicts.
        """
        if self.position is None:
            raise WordvaneError("predict needs the output weights, and this model was saved without its state.")
        words = split_text(self, context if isinstance(context, Iterable) else [context], tokenizer)
        if not words:
            raise WordvaneError("predict needs at least one word of context.")
        known = [word for word in words if word in self or (self.subwords and self.subwords.vectors([str(word)]).any())]
        inputs = np.array([self._input_vector(word) for word in known or words], np.float64)
        hidden = inputs.mean(axis=0, keepdims=True) if self.method.is_cbow else inputs
        if self.method.weighs_positions:  # the words have no offsets here, so each gets the mean of the weights
            hidden = hidden * self.state["positions"].mean(axis=0)
        probabilities = self._probabilities(hidden.astype(np.float32)).mean(axis=0)
        rows = best_rows(probabilities, checked("topn", topn, int, at_least=1), ())
        return [(self.keys[row], float(probabilities[row])) for row in rows.tolist()]

    def _arrays_of(self, kept: Mask, handled: Container[str] = ()) -> tuple[dict[str, Array], dict[str, Array]]:
        parameters, state = super()._arrays_of(kept, ("tree", "nodes", "positions", CENTRING))
        state |= {name: self.state[name] for name in ("positions", CENTRING) if name in self.state}
        if "tree" in self.parameters:
            parameters["tree"], nodes = _pruned(self.parameters["tree"], kept)
            if "nodes" in self.state:
                state["nodes"] = self.state["nodes"][nodes]
        return parameters, state

    def _input_vector(self, word: Key) -> Floats:
        row, vector = self.find(word), self[word]
        if centring := centring_of(self):
            vector = centring.undone(vector, ngrams=row is None)
        if row is None or self.context_vectors is None:
            return vector
        return np.asarray(vector - np.float32(self.method.added_context) * self.context_vectors[row])

    @cached_property
    def _paths(self) -> tuple[Longs, Ids]:
        return word_paths(self.parameters["tree"])

    def _probabilities(self, hidden: Floats) -> Array:
        if self.context_vectors is None:
            return np.exp([log_probabilities(*self._paths, self.state["nodes"] @ vector) for vector in hidden])
        probabilities = forward(hidden, self.context_vectors).probabilities
        if self.method.negative_exponent is None or self.counts is None:
            return probabilities
        # Negative sampling learns the odds against the noise, so the noise is multiplied back in.
        odds = probabilities * np.maximum(self.counts, 1.0) ** self.method.negative_exponent
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))


def _pruned(links: Ids, kept: Mask) -> tuple[Ids, Mask]:
    """The Huffman tree of some of its words, and the inner nodes that stay: those that still have two branches."""
    owners, paths = word_paths(links)
    nodes = np.bincount(np.unique(paths[kept[owners]]) >> 1, minlength=len(kept) - 1) == 2
    above = links[np.append(kept, nodes)]
    while len(gone := np.flatnonzero((above >= 0) & ~nodes[above >> 1])):
        above[gone] = links[len(kept) + (above[gone] >> 1)]
    return np.where(above < 0, -1, 2 * (nodes.cumsum() - 1)[above >> 1] + (above & 1)).astype(np.int32), nodes
