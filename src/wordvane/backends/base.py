"""The interface of a back end, and the CPU's implementation of it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING

from wordvane.arrays import Mask
from wordvane.run import Run, RunOptions, torch_device
from wordvane.text.corpus import Corpus, compiling_run, read_corpus
from wordvane.text.options import Reading
from wordvane.text.sources import Source
from wordvane.training.iterative import IterativeMethod
from wordvane.training.model import Method
from wordvane.training.trainer import Trainer

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from wordvane.text.cooccurrence import Side, Weighting


class Backend(ABC):
    """Where a run reads, counts and trains. The methods that take a `Run` are called within `start`."""

    @abstractmethod
    def check(self, method: Method, *, joins_phrases: bool) -> None:
        """Refuse, before any work, a method that cannot be trained here, or phrases in a text that is read here."""

    @abstractmethod
    def start(self, options: RunOptions) -> AbstractContextManager[Run]:
        """Take the threads, the GPU or the workers for the length of a run."""

    @abstractmethod
    def read(self, source: Source, reading: Reading, run: Run, *, check: bool = True) -> Corpus:
        """Read a corpus. Without `check`, it may be too small to train on."""

    @abstractmethod
    def resolve(self, method: Method, corpus: Corpus) -> Method:
        """The method with each automatic value chosen for the corpus."""

    @abstractmethod
    def trainer(self, method: IterativeMethod, corpus: Corpus, run: Run, frozen: Mask | None) -> Trainer:
        """Fresh weights for resolved options. `frozen` marks the word vectors that must not change."""

    @abstractmethod
    def cooccurrences(self, corpus: Corpus, run: Run, window: int, side: "Side", weighting: "Weighting") -> "csr_array":
        """The word-word matrix."""


class CpuBackend(Backend):
    """This machine's threads."""

    def check(self, method: Method, *, joins_phrases: bool) -> None:
        if method.on_torch:
            torch_device("cpu")

    @contextmanager
    def start(self, options: RunOptions) -> Iterator[Run]:
        with compiling_run(options) as run:
            yield run

    def read(self, source: Source, reading: Reading, run: Run, *, check: bool = True) -> Corpus:
        return read_corpus(source, reading, run, check=check)

    def resolve(self, method: Method, corpus: Corpus) -> Method:
        return method.resolve(corpus)

    def trainer(self, method: IterativeMethod, corpus: Corpus, run: Run, frozen: Mask | None) -> Trainer:
        return method.trainer(corpus, run, frozen)

    def cooccurrences(self, corpus: Corpus, run: Run, window: int, side: "Side", weighting: "Weighting") -> "csr_array":
        from wordvane.text.cooccurrence import cooccurrence_matrix

        return cooccurrence_matrix(corpus, run, window=window, side=side, weighting=weighting)
