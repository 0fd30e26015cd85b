"""The result of a test, and confidence intervals for shares."""

import math
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from wordvane.arrays import Array, Mask

Interval = tuple[float, float]

Z_95 = 1.959964


@dataclass(frozen=True, kw_only=True)
class Score:
    """The result of one test. Cases with an out-of-vocabulary word are not scored, and only lower the coverage.

    Attributes:
        name: The test's name.
        measure: What `value` is, such as "accuracy" or "Spearman".
        value: The score, or None if too few cases were scored.
        interval: The 95% confidence interval over the choice of cases. It does not cover another training run.
        scored: The cases whose words all have vectors.
        cases: All the cases of the test.
        baseline: The score of always giving the commonest answer, where there is one.
    """

    name: str
    measure: str
    value: float | None
    interval: Interval | None
    scored: int
    cases: int
    baseline: float | None = None

    @property
    def coverage(self) -> float:
        """The share of the cases that were scored."""
        return self.scored / max(self.cases, 1)

    @property
    def is_share(self) -> bool:
        return self.measure != "Spearman"

    def shown(self, value: float | None) -> str:
        """A value on this score's scale, as text."""
        return "-" if value is None else f"{value:.1%}" if self.is_share else f"{value:.3f}"

    def as_dict(self) -> dict[str, Any]:
        """Plain data, as `wordvane evaluate --json` prints it."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)} | {"coverage": self.coverage}


def _plain(value: object) -> object:
    if isinstance(value, dict):
        return {name: _plain(part) for name, part in value.items()}
    return value.as_dict() if isinstance(value, Score) else value


def share(successes: Mask) -> float | None:
    return float(successes.mean()) if len(successes) else None


def share_interval(successes: Mask, groups: Array | None = None) -> Interval | None:
    """Wilson's interval. Cases of one group tend to succeed or fail together, and so count as fewer."""
    if not len(successes):
        return None
    mean, size = float(successes.mean()), float(len(successes))
    if groups is not None:
        sums = np.bincount(np.unique(groups, return_inverse=True)[1], successes - mean)
        variance = float(sums @ sums) / size**2 * len(sums) / max(len(sums) - 1, 1)
        size = min(size, mean * (1 - mean) / variance) if variance > 1e-15 else len(sums)
    pull = Z_95**2 / size
    centre, reach = mean + pull / 2, math.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
    return min(max((centre - reach) / (1 + pull), 0.0), mean), max(min((centre + reach) / (1 + pull), 1.0), mean)
