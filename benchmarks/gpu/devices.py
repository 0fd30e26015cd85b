"""Stand-ins for a GPU."""

from unittest.mock import patch

import numpy as np
import torch

from benchmarks.gpu import twins
from wordvane.backends.gpu import device

H100_MULTIPROCESSORS = 132
H100_MOST_PROGRAMS = 16  # of 128 threads, on one multiprocessor


def training_on(chosen):
    """In this context, `device="cuda"` means the chosen GPU."""
    return patch.object(device, "open_gpu", lambda _name: chosen)


def run_twin(kernel, programs, arguments):
    """Returns the sum of the losses, and the cases. Tensors must be on the CPU."""
    arrays = {name: value.numpy() if torch.is_tensor(value) else value for name, value in arguments.items()}
    losses = np.zeros(2)
    getattr(twins, kernel.__name__)(programs, **arrays | {"losses": losses})
    return losses


class Interpreted(device.Gpu):
    """The CPU. With TRITON_INTERPRET=1 it runs the real kernels, one program after another."""

    def __init__(self, multiprocessors=H100_MULTIPROCESSORS, memory=80 << 30):
        super().__init__(torch.device("cpu"), multiprocessors)
        self.memory = memory

    def free_bytes(self):
        return self.memory

    def occupancy(self, kernel, **arguments):
        return H100_MOST_PROGRAMS


class Simulated(Interpreted):
    """Runs the twins, with all programs at once."""

    def launch(self, kernel, programs, **arguments):
        arguments["losses"][0] = torch.from_numpy(run_twin(kernel, programs, arguments))


def all_programs():
    """In this context, a short run has as many programs as a long one."""
    return patch.object(device, "_FEWEST_WAVES", 1e-9)
