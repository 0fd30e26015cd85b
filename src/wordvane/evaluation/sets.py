"""Read files of analogy questions and of rated word pairs."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.text.files import read_text


@dataclass(frozen=True)
class AnalogySet:
    name: str
    questions: list[list[str]]
    sections: list[str]  # of each question


@dataclass(frozen=True)
class SimilaritySet:
    name: str
    pairs: list[list[str]]
    ratings: list[float]


Row = tuple[int, list[str]]


def _number(field: str) -> float | None:
    try:
        return value if math.isfinite(value := float(field)) else None
    except ValueError:
        return None


def read_set(path: Path, encoding: str = "utf-8") -> AnalogySet | SimilaritySet:
    lines = enumerate(re.split(r"\r\n?|\n", "".join(read_text(path, encoding))), 1)
    rows = [(number, _fields(line)) for number, line in lines if line.strip() and not line.startswith("#")]
    if not rows:
        raise WordvaneError(f"{path} has no questions or word pairs.")
    column = next((place for place, field in enumerate(rows[-1][1]) if place > 1 and _number(field) is not None), None)
    if column is None or rows[0][1][0].startswith(":"):
        return _analogies(path, rows)
    return _similarities(path, rows, column)


def _fields(line: str) -> list[str]:
    return [field.strip() for field in line.strip().split("\t" if "\t" in line else "," if "," in line else None)]


def _analogies(path: Path, rows: list[Row]) -> AnalogySet:
    test, section = AnalogySet(path.name, [], []), path.stem
    for number, fields in rows:
        if fields[0].startswith(":"):
            section = " ".join(fields).lstrip(": ")
        elif len(fields) == 4:
            test.questions.append(fields)
            test.sections.append(section)
        else:
            raise WordvaneError(f"{path}, line {number}: expected four words, or two words and a rating.")
    if not test.questions:
        raise WordvaneError(f"{path} has no questions.")
    return test


def _similarities(path: Path, rows: list[Row], column: int) -> SimilaritySet:
    test = SimilaritySet(path.name, [], [])
    for number, fields in rows:
        rating = _number(fields[column]) if column < len(fields) else None
        if rating is not None:
            test.pairs.append(fields[:2])
            test.ratings.append(rating)
        elif test.pairs:
            raise WordvaneError(f"{path}, line {number}: expected two words and a rating in column {column + 1}.")
    return test
