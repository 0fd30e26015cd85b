"""Similarities and neighbours with intervals, from models of resampled text."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from wordvane.arrays import Array, Floats, Mask
from wordvane.errors import WordvaneError, file_errors
from wordvane.options import checked, spelled
from wordvane.storage import PathLike, damaged, is_tensor_file, read_tensors
from wordvane.text.tokenizer import Key
from wordvane.vectors.file import Contents, check_model_name, unpack_vectors
from wordvane.vectors.mapped import MappedFile
from wordvane.vectors.search import best
from wordvane.vectors.vectors import Vectors

RESAMPLES_VERSION = 1
FEWEST_MODELS = 3  # for an interval


@dataclass(frozen=True)
class Similarity:
    """The cosine of two words, over the resamples that have both.

    Attributes:
        mean: the mean cosine, or None if no resample has both words.
        low: the lower end of the range in which another resample's cosine should fall, or None if fewer than three
            resamples have both words. Likewise `high`.
        whole: the cosine in the model of the whole corpus.
        models: how many resamples have both words.
        in_top: for a neighbour, the share of the resamples with `word` in which `other` is among its `topn` nearest.
    """

    word: Key
    other: Key
    mean: float | None
    low: float | None
    high: float | None
    whole: float
    models: int
    in_top: float | None = None


def _checked_level(level: float) -> float:
    return float(checked("level", level, float, above=0, below=1))


def _interval(cosines: Array, level: float) -> tuple[float, float] | tuple[None, None]:
    """Student's prediction interval. Percentiles would need hundreds of models."""
    from scipy.special import stdtrit

    if (size := len(cosines)) < FEWEST_MODELS:
        return None, None
    reach = stdtrit(size - 1, (1 + level) / 2) * cosines.std(ddof=1) * math.sqrt(1 + 1 / size)
    return max(float(cosines.mean() - reach), -1.0), min(float(cosines.mean() + reach), 1.0)


class Resamples:
    """Models of one corpus's documents, drawn again and again with replacement. `wordvane.resample` trains them.

    Attributes:
        whole: the `Vectors` of the corpus as it is.
        units: what was drawn, such as "5,200 documents".
    """

    def __init__(self, whole: Vectors, directions: Sequence[Floats], known: Mask, units: str) -> None:
        """Each resample has a unit row for each word of `whole`, and a line of `known` for the words that it saw."""
        self.whole, self.units, self._directions, self._known = whole, units, directions, known

    def __len__(self) -> int:
        """The number of resamples."""
        return len(self._directions)

    def __repr__(self) -> str:
        return f"<Resamples: {len(self)} draws of {self.units}, vocabulary {len(self.whole):,}>"

    def _having(self, *rows: int) -> Iterable[tuple[Floats, Mask]]:
        if self.whole.mapped:
            self.whole.mapped.check()
        return (pair for pair in zip(self._directions, self._known, strict=True) if pair[1][list(rows)].all())

    def _similarity(self, row: int, other: int, level: float, in_top: float | None = None) -> Similarity:
        cosines = np.array([matrix[row] @ matrix[other] for matrix, _ in self._having(row, other)], float).clip(-1, 1)
        a, b = self.whole.keys.at([row, other])
        mean, (low, high) = float(cosines.mean()) if len(cosines) else None, _interval(cosines, level)
        return Similarity(a, b, mean, low, high, self.whole.similarity(a, b), len(cosines), in_top)

    def similarity(self, a: Key, b: Key, *, level: float = 0.95) -> Similarity:
        """Compute the cosine of two words, with its interval.

        Args:
            a: a word of the vocabulary.
            b: another.
            level: the chance that another resample's cosine falls in the interval.
        """
        return self._similarity(self.whole.index(a), self.whole.index(b), _checked_level(level))

    def most_similar(self, word: Key, *, topn: int = 10, level: float = 0.95) -> list[Similarity]:
        """Find the words that are most often among a word's `topn` nearest. Ties go by the mean cosine.

        Args:
            word: a word of the vocabulary.
            topn: how many neighbours to count in each resample, and to return.
            level: the chance that another resample's cosine falls in the interval.

        Raises:
            WordvaneError: if no resample has the word.
        """
        topn, level, row = checked("topn", topn, int, at_least=1), _checked_level(level), self.whole.index(word)
        if not (having := list(self._having(row))):
            raise WordvaneError(f"No resample has a vector for {word!r}. Train more of them, with {spelled('models')}.")
        hits, totals, sizes = np.zeros((3, len(self.whole)))
        for matrix, known in having:
            cosines, rows = matrix @ matrix[row], np.flatnonzero(known)
            hits[best(cosines[rows], topn, [row], rows)[0]] += 1
            totals += cosines
            sizes += known
        found = np.flatnonzero(hits)
        found = found[np.lexsort((-totals[found] / sizes[found], -hits[found]))[:topn]]
        return [self._similarity(row, other, level, float(hits[other]) / len(having)) for other in found.tolist()]

    def save(self, path: PathLike) -> None:
        """Write one file, usually named `*.safetensors`. `wordvane.load` opens it too, and gives `whole`."""
        check_model_name(path)
        contents = self.whole.contents()
        contents.tensors |= {f"resamples.{number}": matrix for number, matrix in enumerate(self._directions)}
        contents.tensors["resamples.known"] = self._known
        contents.metadata |= {"resamples_version": RESAMPLES_VERSION, "units": self.units}
        contents.write(path)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Open a file that `save` or `wordvane resample` wrote."""
        file = checked("path", path, Path)
        contents, tensors = Contents(), None
        if is_tensor_file(file):
            with file_errors("read", file):
                mapped = MappedFile(file)
            tensors, metadata = read_tensors(file, mmap=True)
            contents = Contents(tensors, metadata)
        if tensors is None or not isinstance(version := contents.metadata.get("resamples_version"), int):
            raise WordvaneError(f"{file} has no resamples. Train them from the text with `wordvane resample`.")
        if version > RESAMPLES_VERSION:
            raise WordvaneError(
                f"{file} has resamples of version {version}, and this wordvane reads up to {RESAMPLES_VERSION}. "
                "Upgrade wordvane."
            )
        try:
            tensors.verify()
            whole = Vectors(**unpack_vectors(contents))
            known = contents.tensor("resamples.known", np.bool_, None, len(whole))
            directions = [contents.tensor(f"resamples.{n}", np.float32, len(whole), None) for n in range(len(known))]
            whole.mapped = mapped
            return cls(whole, directions, known, str(metadata["units"]))
        except (LookupError, TypeError, ValueError) as error:
            raise damaged(file, error) from error
