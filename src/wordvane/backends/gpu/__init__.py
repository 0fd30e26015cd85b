"""Skip-gram, CBOW and GloVe on a GPU, as Triton kernels on PyTorch tensors."""

from wordvane.arrays import Mask
from wordvane.errors import WordvaneError, import_extra
from wordvane.methods.glove.options import GloVe
from wordvane.methods.method import IterativeMethod, Method
from wordvane.methods.trainer import Trainer
from wordvane.methods.word2vec.options import CBOW, SkipGram
from wordvane.options import spelled
from wordvane.run import Run
from wordvane.text.corpus import Corpus

WIDEST_WINDOW = 100


def _unsupported(method: Method) -> str | None:
    if not isinstance(method, SkipGram | CBOW):
        return None if isinstance(method, GloVe) else f"the method {method.name}"
    if method.objective != "negative":
        return f"{spelled('objective')} {method.objective}"
    if method.window != "all" and method.window > WIDEST_WINDOW:
        return f"a {spelled('window')} above {WIDEST_WINDOW}"
    return next((spelled(name) for name in ("subwords", "reproducible") if getattr(method, name, False)), None)


def check_gpu(method: Method, device_name: str) -> None:
    """Refuse what cannot be trained on the GPU, and a GPU that cannot be used."""
    if unsupported := _unsupported(method):
        raise WordvaneError(f"The GPU does not support {unsupported}. Leave out {spelled('device')} to use the CPU.")
    for module in ("torch", "triton"):
        import_extra(module, "gpu")
    from wordvane.backends.gpu.device import open_gpu

    open_gpu(device_name)


def gpu_trainer(method: IterativeMethod, corpus: Corpus, run: Run, frozen: Mask | None) -> Trainer:
    """A trainer on `run.device`, for resolved options that `check_gpu` has passed."""
    if not isinstance(method, SkipGram | CBOW | GloVe):
        return method.trainer(corpus, run, frozen)
    from wordvane.backends.gpu.device import open_gpu
    from wordvane.backends.gpu.glove import GpuGloVeTrainer
    from wordvane.backends.gpu.word2vec import GpuWord2VecTrainer

    if isinstance(method, GloVe):
        return GpuGloVeTrainer(method, corpus, run, frozen, open_gpu(run.device))
    return GpuWord2VecTrainer(method, corpus, run, frozen, open_gpu(run.device))
