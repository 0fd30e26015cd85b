"""Fine-tune without forgetting: each row keeps the share of its change that the new text's evidence earns.

Training runs freely, and the blend is made only when a model is. So it needs nothing of a kernel or a back end.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from wordvane.arrays import Array, Floats, Longs, Mask
from wordvane.methods.surroundings import guess_new_words
from wordvane.methods.trainer import Trainer, damaged_state
from wordvane.text.corpus import Corpus

if TYPE_CHECKING:
    from wordvane.methods.model import Model

_DOUBT = 10  # added to a known word's old count, since training overfits a few new occurrences
_RELIABLE_COUNT = 20  # from which a row counts in full toward the common drift
_STILL_ROWS = 10  # added to that mean, so that the change of a few words is not taken for a drift of all
_ROWS_A_BLOCK = 4096
_UNBLENDED = "unblended."


@dataclass(frozen=True)
class _Blend:
    """The rows of one array of weights that training can change."""

    rows: Longs
    start: Floats
    shares: Floats  # of its change that each row keeps
    drift_weights: Floats

    def apply(self, weights: Floats) -> None:
        """Known words also drift together, which is undone. New words must follow, or they would be left behind."""
        blocks = [slice(first, first + _ROWS_A_BLOCK) for first in range(0, len(self.rows), _ROWS_A_BLOCK)]
        drift = np.zeros(weights.shape[1], np.float32)
        for at in blocks:
            drift += (self.drift_weights[at, None] * (weights[self.rows[at]] - self.start[at])).sum(axis=0)
        for at in blocks:
            change = weights[self.rows[at]] - self.start[at] - drift
            weights[self.rows[at]] = self.start[at] + self.shares[at, None] * change


def _blend_of(weights: Floats, old: Array, new: Array, changing: Mask, frozen: Mask, *, drifts: bool) -> _Blend:
    """All arguments have an entry for each row of the weights."""
    shares = np.where(old > 0, new / (new + old + _DOUBT), 1).astype(np.float32)
    reliable = np.minimum(np.minimum(old, new) / _RELIABLE_COUNT, 1) * drifts
    drift_weights = (reliable * (1 - shares) / (reliable.sum() + _STILL_ROWS)).astype(np.float32)
    rows = np.flatnonzero(changing & ~frozen)
    return _Blend(rows, weights[rows], shares[rows], drift_weights[rows])


class FineTuner(Trainer):
    """A trainer that holds its starting weights, and whose models are a blend of those and the trained ones.

    Args:
        inner: the trainer, with the starting weights in place.
        amend: changes the parts of each model made.
    """

    def __init__(self, inner: Trainer, amend: Callable[[dict[str, Any]], None]) -> None:
        self.inner, self.amend = inner, amend
        self.blends: dict[str, _Blend] = {}
        self._follow()

    def _follow(self) -> None:
        inner = self.inner
        self.epochs, self.steps, self.work, self.unit = inner.epochs, inner.steps, inner.work, inner.unit
        self.worst_loss, self.adds_context = inner.worst_loss, inner.adds_context

    def anchor(self, corpus: Corpus, old: Longs, frozen: Mask, *, contexts: bool) -> None:
        """Blend with the weights as they are now, by each word's `old` count and that in the corpus."""
        olds, news, held = map(self.inner.counts_by_row, (old, corpus.counts, frozen))
        for name, now in news.items():
            if contexts or not name.startswith("context"):
                changing, fixed = (now > 0) | (name in self.inner.dense), (held[name] > 0) & (name == "word")
                drifts = name in ("word", "context")
                self.blends[name] = _blend_of(self.weights[name], olds[name], now, changing, fixed, drifts=drifts)
        if "word" in self.blends:  # n-grams need no guess, and make a better one
            self._anchor_new_words(corpus, old)

    def _anchor_new_words(self, corpus: Corpus, old: Longs) -> None:
        """A few occurrences cannot fix a whole vector, so a new word is blended with a guess."""
        names, rows = ("word", "context")[: 1 + self.adds_context], np.flatnonzero((old == 0) & (corpus.counts > 0))
        guesses, worth = guess_new_words(corpus, old, [self.weights[name] for name in names])
        for name, guess in zip(names, guesses, strict=True):
            blend = self.blends[name]
            _, at, chosen = np.intersect1d(blend.rows, rows, assume_unique=True, return_indices=True)
            blend.start[at], counts = guess[chosen], corpus.counts[rows[chosen]]
            blend.shares[at] = counts / (counts + worth[chosen])

    @property
    def weights(self) -> dict[str, Array]:  # type: ignore[override]
        return self.inner.weights

    def prepare(self, epoch: int) -> None:
        self.inner.prepare(epoch)
        self._follow()

    def advance(self, epoch: int, steps: range) -> Array:
        losses = self.inner.advance(epoch, steps)
        self._follow()
        return losses

    def bytes_to_save(self) -> int:
        copies = sum(self.weights[name].nbytes + blend.start.nbytes for name, blend in self.blends.items())
        return self.inner.bytes_to_save() + copies

    def release(self) -> dict[str, Array]:
        return self.inner.release()

    def restore(self, model: "Model") -> None:
        """Resume from a checkpoint of this run."""
        self.inner.restore(model)
        self._follow()
        for name, blend in self.blends.items():
            if (unblended := model.state.get(_UNBLENDED + name)) is not None:  # earlier versions did not blend
                if unblended.shape != blend.start.shape:
                    raise damaged_state(f"{_UNBLENDED}{name} has the shape {unblended.shape}")
                self.weights[name][blend.rows] = unblended

    def model_parts(self, weights: dict[str, Array], *, exact: bool) -> dict[str, Any]:
        unblended = {_UNBLENDED + name: weights[name][blend.rows] for name, blend in self.blends.items() if exact}
        for name, blend in self.blends.items():
            weights[name] = np.require(weights[name], requirements="W")
            blend.apply(weights[name])
        parts = self.inner.model_parts(weights, exact=exact)
        parts["state"] |= unblended
        self.amend(parts)
        return parts
