"""Skip-gram, CBOW and GloVe on a GPU, as Triton kernels on PyTorch tensors."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from wordvane.arrays import Mask
from wordvane.backends.base import CpuBackend
from wordvane.errors import WordvaneError, import_extra
from wordvane.methods.glove import GloVe
from wordvane.methods.word2vec import SkipGram, Word2Vec
from wordvane.options import spelled
from wordvane.run import Run, RunOptions, torch_device
from wordvane.text.corpus import Corpus
from wordvane.training.iterative import IterativeMethod
from wordvane.training.model import Method
from wordvane.training.trainer import Trainer

WIDEST_WINDOW = 100


def _unsupported(method: Method) -> str | None:
    if not isinstance(method, Word2Vec):
        return None if isinstance(method, GloVe) else f"the method {method.name}"
    if method.objective != "negative":
        return f"{spelled('objective')} {method.objective}"
    if method.window != "all" and method.window > WIDEST_WINDOW:
        return f"a {spelled('window')} above {WIDEST_WINDOW}"
    if method.subwords:
        return spelled("subwords")
    if method.weighs_positions or method.centre:
        return spelled("centre" if method.centre else "position_weights")
    return spelled("reproducible") if isinstance(method, SkipGram) and method.reproducible else None


class GpuBackend(CpuBackend):
    """Reads and counts on the CPU, and trains on one GPU."""

    def __init__(self, device: str) -> None:
        self.device = device

    def check(self, method: Method, *, joins_phrases: bool) -> None:
        if method.on_torch:
            torch_device(self.device)
            return
        if unsupported := _unsupported(method):
            raise WordvaneError(
                f"The GPU does not support {unsupported}. Leave out {spelled('device')} to use the CPU."
            )
        for module in ("torch", "triton"):
            import_extra(module, "gpu")
        from wordvane.backends.gpu.device import open_gpu

        open_gpu(self.device)

    @contextmanager
    def start(self, options: RunOptions) -> Iterator[Run]:
        with super().start(options) as run:
            yield replace(run, device=self.device)

    def trainer(self, method: IterativeMethod, corpus: Corpus, run: Run, frozen: Mask | None) -> Trainer:
        if not isinstance(method, Word2Vec | GloVe):
            return method.trainer(corpus, run, frozen)
        from wordvane.backends.gpu.device import open_gpu
        from wordvane.backends.gpu.glove import GpuGloVeTrainer
        from wordvane.backends.gpu.word2vec import GpuWord2VecTrainer

        if isinstance(method, GloVe):
            return GpuGloVeTrainer(method, corpus, run, frozen, open_gpu(self.device))
        return GpuWord2VecTrainer(method, corpus, run, frozen, open_gpu(self.device))
