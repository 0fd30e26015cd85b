"""GloVe."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from wordvane.methods.glove.options import GloVeOptions

if TYPE_CHECKING:
    from wordvane.arrays import Mask
    from wordvane.run import Run
    from wordvane.text.corpus import Corpus
    from wordvane.training.blocks import Objective
    from wordvane.training.trainer import Trainer


@dataclass(frozen=True, kw_only=True)
class GloVe(GloVeOptions):
    """GloVe: dot products and biases, fitted to the logarithms of co-occurrence counts."""

    name: ClassVar[str] = "glove"

    def trainer(self, corpus: "Corpus", run: "Run", frozen: "Mask | None" = None) -> "Trainer":
        from wordvane.training.blocks import BlockTrainer

        return BlockTrainer(self.on_blocks(corpus, run.seed, frozen), corpus, run)

    def on_blocks(self, corpus: "Corpus", seed: int, frozen: "Mask | None") -> "Objective":
        from wordvane.methods.glove.objective import GloVeObjective

        return GloVeObjective(self, len(corpus.words), seed, frozen)
