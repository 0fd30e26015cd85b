"""doc2vec: a vector for each document."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from wordvane.methods.doc2vec.model import Doc2VecModel
from wordvane.methods.doc2vec.options import Doc2VecOptions
from wordvane.training.model import Model

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class Doc2Vec(Doc2VecOptions):
    """Doc2vec's distributed bag of words (DBOW): each record has a vector that predicts its words.

    With `distributed_memory` (PV-DM), it predicts each of them together with the words around that one.

    Examples:
        >>> import wordvane
        >>> model = wordvane.train(["the cat sat on the mat"] * 20, wordvane.Doc2Vec(dim=8), progress=False)
        >>> model.documents.matrix.shape, model.embed(["the cat"]).shape
        ((20, 8), (1, 8))
    """

    name: ClassVar[str] = "doc2vec"
    model_type: ClassVar[type[Model]] = Doc2VecModel

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        from wordvane.methods.doc2vec.trainer import Doc2VecTrainer, MemoryTrainer

        kind = MemoryTrainer if self.distributed_memory else Doc2VecTrainer
        return kind(self, corpus, run, np.zeros(len(corpus.words), bool) if frozen is None else frozen)
