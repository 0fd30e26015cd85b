"""Which methods train on a GPU, and with what."""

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


def _beyond_the_kernels(method: Method) -> str | None:
    if not isinstance(method, SkipGram | CBOW):
        return None if isinstance(method, GloVe) else f"the method {method.name}"
    if method.objective != "negative":
        return f"{spelled('objective')} {method.objective}"
    if method.window != "all" and method.window > WIDEST_WINDOW:
        return f"a {spelled('window')} above {WIDEST_WINDOW}"
    return next((spelled(name) for name in ("subwords", "reproducible") if getattr(method, name, False)), None)


def check_gpu(method: Method, device: str) -> None:
    """Refuse what cannot be trained on the card, and a card that cannot be used."""
    if beyond := _beyond_the_kernels(method):
        raise WordvaneError(f"The GPU does not support {beyond}. Leave out {spelled('device')} to use the processor.")
    for module in ("torch", "triton"):
        import_extra(module, "gpu")
    from wordvane.backends.gpu import card

    card.open_card(device)


def gpu_trainer(method: IterativeMethod, corpus: Corpus, run: Run, frozen: Mask | None) -> Trainer:
    """Fresh weights on `run.device`, for resolved options that `check_gpu` has passed."""
    if not isinstance(method, SkipGram | CBOW | GloVe):
        return method.trainer(corpus, run, frozen)
    from wordvane.backends.gpu import card, glove, word2vec

    if isinstance(method, GloVe):
        return glove.GloVeOnCard(method, corpus, run, frozen, card.open_card(run.device))
    return word2vec.Word2VecOnCard(method, corpus, run, frozen, card.open_card(run.device))
