"""Send each step to where it is to be done: this processor, a GPU or a cluster."""

from typing import TYPE_CHECKING, Any

from wordvane.api.reading import corpus_of
from wordvane.arrays import Mask
from wordvane.backends.cluster.connection import check_cluster
from wordvane.backends.gpu.trainers import check_gpu, gpu_trainer
from wordvane.backends.placement import Placement
from wordvane.devices import torch_device
from wordvane.methods.method import IterativeMethod, Method
from wordvane.methods.trainer import Trainer
from wordvane.run import Run
from wordvane.text.corpus import Corpus
from wordvane.text.options import Reading
from wordvane.text.sources import Source

if TYPE_CHECKING:
    from wordvane.backends.cluster.crew import Crew


def check_placement(method: Method, placement: Placement) -> None:
    """Refuse, before any work, a method that cannot be trained there."""
    if placement.cluster is not None:
        check_cluster(method)
    if method.on_torch:
        torch_device(placement.device)
    elif placement.device != "cpu":
        check_gpu(method, placement.device)


def resolved_on(crew: "Crew | None", method: Method, corpus: Corpus) -> Method:
    """A cluster trains on blocks, for which a method may choose other values."""
    resolve = method.resolve if crew is None else getattr(method, "resolve_on_blocks", method.resolve)
    return resolve(corpus)


def trainer_on(crew: "Crew | None", method: IterativeMethod, run: Run, corpus: Corpus, frozen: Mask | None) -> Trainer:
    if crew is not None:
        from wordvane.backends.cluster.trainer import ClusterTrainer

        return ClusterTrainer(crew, method, corpus, frozen)
    return method.trainer(corpus, run, frozen) if run.device == "cpu" else gpu_trainer(method, corpus, run, frozen)


def corpus_on(crew: "Crew | None", source: Source | Corpus, reading: dict[str, Any], run: Run) -> Corpus:
    """`reading` holds the reading options that the user gave."""
    if crew is None or isinstance(source, Corpus):
        return corpus_of(source, reading, run)
    from wordvane.backends.cluster.vocabulary import read_corpus

    return read_corpus(crew, source, Reading(**reading), run)
