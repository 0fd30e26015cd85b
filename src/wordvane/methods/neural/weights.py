"""The weights on a device, and how gradients change them."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from wordvane.arrays import Array, Longs

Tensor = Any

_MOMENTUM, _MEMORY = 0.9, 0.99  # Adam's


@contextmanager
def torch_settings(device: Any, threads: int) -> Iterator[None]:
    """Ours for the block, whatever the caller's are, and the caller's again afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.inference_mode(), torch.autocast(device.type, enabled=False):
            yield
    finally:
        torch.set_num_threads(before)


class Weights(dict[str, Tensor]):
    """Tensors by name. On the processor they share the arrays' memory.

    Indices are worked out in NumPy and sent with `put`, so a step never has to read from the device.
    """

    def __init__(self, arrays: Mapping[str, Array], device: Any) -> None:
        self.device = device
        super().__init__({name: self.put(array) for name, array in arrays.items()})

    def put(self, array: Array) -> Tensor:
        return torch.from_numpy(array).to(self.device)

    def rows(self, name: str, rows: Longs) -> Tensor:
        return self[name].index_select(0, self.put(rows.ravel())).view(*rows.shape, -1)

    def adam(self, name: str, gradient: Tensor, rate: float, step: int) -> None:
        mean, square = self[f"{name}_moments"]
        mean.lerp_(gradient, 1 - _MOMENTUM)
        square.lerp_(gradient.square_(), 1 - _MEMORY)
        rate *= math.sqrt(1 - _MEMORY**step) / (1 - _MOMENTUM**step)
        self[name].addcdiv_(mean, torch.sqrt(square, out=gradient).add_(1e-6), value=-rate)

    def adagrad(self, name: str, gradient: Tensor, rate: float) -> None:
        """With one sum of squares for a whole row."""
        squares = self[f"{name}_squares"].add_(torch.linalg.vector_norm(gradient, dim=1).square_())
        self[name].addcmul_(gradient, squares.rsqrt()[:, None], value=-rate)

    def sparse_adagrad(
        self, name: str, rows: Longs, sources: Tensor, rate: float, shares: tuple[Longs, Tensor] | None = None
    ) -> None:
        """`adagrad` on only these rows, which may repeat.

        The gradient of rows[i] is sources[i], or with `shares`, sources[shares[0][i]] * shares[1][i].
        """
        ordered, order = np.divmod(np.sort(rows * len(rows) + np.arange(len(rows))), len(rows))
        starts = np.flatnonzero(np.diff(ordered, prepend=-1))
        picks, scales = (order, None) if shares is None else (shares[0][order], shares[1][self.put(order)])
        gradient = functional.embedding_bag(
            self.put(picks), sources, self.put(starts), mode="sum", per_sample_weights=scales
        )
        distinct, table, all_squares = self.put(ordered[starts]), self[name], self[f"{name}_squares"]
        squares = all_squares.index_select(0, distinct).add_(torch.linalg.vector_norm(gradient, dim=1).square_())
        all_squares.index_copy_(0, distinct, squares)
        steps = squares.rsqrt_()
        if f"{name}_free" in self:
            steps *= self[f"{name}_free"].index_select(0, distinct)
        table.index_copy_(0, distinct, table.index_select(0, distinct).addcmul_(gradient, steps[:, None], value=-rate))
