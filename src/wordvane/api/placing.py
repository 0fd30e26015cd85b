"""Run each stage of training on the chosen back end: the CPU, a GPU or a cluster."""

from typing import TYPE_CHECKING, Any

from wordvane.api.reading import corpus_of
from wordvane.arrays import Mask
from wordvane.backends.cluster.connection import check_cluster
from wordvane.backends.gpu import check_gpu, gpu_trainer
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


def resolved_on(pool: "Crew | None", method: Method, corpus: Corpus) -> Method:
    """Fill in the method's defaults. A cluster trains on blocks, for which they may differ."""
    resolve = method.resolve if pool is None else getattr(method, "resolve_on_blocks", method.resolve)
    return resolve(corpus)


def trainer_on(pool: "Crew | None", method: IterativeMethod, run: Run, corpus: Corpus, frozen: Mask | None) -> Trainer:
    if pool is not None:
        from wordvane.backends.cluster.trainer import ClusterTrainer

        return ClusterTrainer(pool, method, corpus, frozen)
    return method.trainer(corpus, run, frozen) if run.device == "cpu" else gpu_trainer(method, corpus, run, frozen)


def corpus_on(pool: "Crew | None", source: Source | Corpus, reading: dict[str, Any], run: Run) -> Corpus:
    """Read the source, on the workers if there are any. `reading` holds the reading options that the user gave."""
    if pool is None or isinstance(source, Corpus):
        return corpus_of(source, reading, run)
    from wordvane.backends.cluster.vocabulary import read_corpus

    return read_corpus(pool, source, Reading(**reading), run)
