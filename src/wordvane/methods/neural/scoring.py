"""Run a trained network over text."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from wordvane.arrays import Array, Longs
from wordvane.methods.neural.batches import SCORED_STREAMS, Text, batches_for
from wordvane.methods.neural.networks import network_of
from wordvane.methods.neural.options import RNNLM, LanguageMethod
from wordvane.methods.neural.weights import Tensor, torch_settings


class Scorer:
    def __init__(self, method: LanguageMethod, arrays: Mapping[str, Array], device: Any) -> None:
        self.method, self.device, self.network = method, device, network_of(method, arrays, device)

    def _fresh_state(self) -> Tensor:
        return self.network.weights["vectors"].new_zeros(SCORED_STREAMS, self.method.dim)

    def _features(self, inputs: Longs, state: Tensor) -> Tensor:
        return self.network.forward(inputs, self.network.weights.rows("vectors", inputs), state)[0]

    def last(self, line: Text) -> Array:
        """The log-probability of every token at the line's last place."""
        with torch_settings(self.device, 1):
            features = self._features(batches_for(self.method, line).last().inputs, self._fresh_state())
            return np.asarray(self.network.output.distribution(features[-1:]).cpu().numpy(), np.float64)

    def each(self, text: Text, threads: int) -> tuple[Longs, Array]:
        """The text's tokens, in some order, and their log-probabilities."""
        tokens, scores, state = [], [], self._fresh_state()
        for inputs, targets in batches_for(self.method, text).in_order():
            real = np.flatnonzero(targets >= 0)
            narrow = isinstance(self.method, RNNLM) and inputs.shape[1] < SCORED_STREAMS // 2
            with torch_settings(self.device, 1 if narrow else threads):  # tiny products only make threads wait
                features = self._features(inputs, state)[self.network.weights.put(real)]
                scores.append(self.network.output.log_probabilities(features, targets[real]).cpu().numpy())
            tokens.append(targets[real])
        return np.concatenate(tokens), np.concatenate(scores, dtype=np.float64)
