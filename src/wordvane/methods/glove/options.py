"""The options of GloVe."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, Literal

from wordvane.options import option
from wordvane.training.iterative import BlockMethod

if TYPE_CHECKING:
    pass


@dataclass(frozen=True, kw_only=True)
class GloVeOptions(BlockMethod):
    blends: ClassVar[bool] = True
    off_when_frozen: ClassVar[tuple[str, ...]] = ("add_context",)

    window: int = option(10, "Words on each side that count as context.", at_least=1, at_most=10_000)
    side: Literal["left", "right", "both"] = option("both", "Count the words before a word, after it, or both.")
    weighting: Literal["flat", "harmonic", "ramp"] = option(
        "harmonic", "A pair at distance d counts 1 (flat), 1 / d (harmonic) or window - d + 1 (ramp)."
    )
    x_max: float = option(10.0, "Counts below this weigh less in the loss.", above=0)
    alpha: float = option(0.75, "A count x below x_max weighs (x / x_max) to this power.", at_least=0, at_most=2)
    epochs: int = option(15, "Passes over the counts.", at_least=1)
    learning_rate: float = option(0.1, "Step size at the start; AdaGrad lowers it for each word.", above=0)
    add_context: bool = option(True, "Add each word's context vector to its word vector.")

    @property
    def added_context(self) -> float:
        return float(self.add_context)
