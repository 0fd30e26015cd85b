"""Read files of analogy questions and of rated word pairs, as they come."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from wordvane.errors import WordvaneError
from wordvane.evaluation.grid import Row, number, read_grid
from wordvane.options import spelled

_WORD_HEADING = re.compile(r"(word|term|concept|item|token|wort|mot|w)[\W_]*[1-4a-d]|[a-d]|[ab]['*]", re.I)
_ANSWER_HEADING = re.compile(r"target|answer|expected", re.I)
_RATING_HEADING = re.compile(r"(^|[\W_])(score|sim|rating|mean|av(era)?ge?|human|gold|relatedness)", re.I)
_SPREAD_HEADING = re.compile(r"(^|[\W_])(sd|std|stdev|var|variance|count|id|n)([\W_]|$)", re.I)
_SECTION_HEADING = re.compile(r"section|category|type|relation|group", re.I)
_SPLIT_HEADING = re.compile(r"\w+ 1 \w+ 2 \D")
_NO_RATING = re.compile(r"|[-?]|n/?a|nan|null|none|[-+]?inf(inity)?|#.+|.*\d[.,]\d.*|\D+\s\d+", re.I)
_MARK = re.compile(r"</?b>", re.I)
_COMMAS = "whether a comma separates columns or decimals (for decimal commas, save with semicolons)"
_TITLE_ROWS = 20
_SAMPLE_ROWS = 200  # enough to tell what a column holds


@dataclass(frozen=True)
class AnalogySet:
    name: str
    questions: list[list[str]]
    sections: list[str]  # of each question
    alternatives: bool = False  # whether a cell may list several right words, as in "fishes/fish"


@dataclass(frozen=True)
class SimilaritySet:
    name: str
    pairs: list[list[str]]
    ratings: list[float]
    contexts: list[list[tuple[str, str]]] | None = None  # as in SCWS: for each word, the text before and after it


def read_set(
    path: Path, encoding: str = "utf-8", columns: Sequence[str] = (), name: str | None = None
) -> AnalogySet | SimilaritySet:
    """`columns` has the headings or numbers (from 1) of two words and a rating, or of four words."""
    table = _Table(path, *read_grid(path, encoding), columns)
    chosen = [table.named(column) for column in columns] or table.choose_columns()
    cases = [table.cells(row, chosen) for row in table.rows]
    if len(chosen) == 4:
        return AnalogySet(name or path.name, cases, table.sections(chosen))
    ratings = [table.rating(row, chosen[2]) for row in table.rows]
    return SimilaritySet(name or path.name, [case[:2] for case in cases], ratings, table.contexts())


class _Table:
    """The data of a grid, below any title and header, and what its columns look like."""

    def __init__(self, path: Path, rows: list[Row], separator: str, wanted: Sequence[str]) -> None:
        self.path, self.separator = path, separator
        widths = Counter(len(row.cells) for row in rows if len(row.cells) >= 3)
        if not widths:
            raise WordvaneError(f"{path}, line {rows[0].line}: expected four words, or two words and a rating.")
        self.width = max(widths, key=lambda width: (widths[width], width))
        later = rows[min(len(rows) // 2, _TITLE_ROWS) :]
        later = later[:: len(later) // _SAMPLE_ROWS + 1]
        self.numeric = [
            column
            for column in range(self.width)
            if 2 * sum(number(row.cell(column)) is not None for row in later) > len(later)
        ]
        start = self._start(rows, {name.casefold() for name in wanted if not name.isdecimal()})
        self.rows = rows[start:]
        if not self.rows:
            raise WordvaneError(f"{path} has no questions or word pairs.")
        # With spaces between cells, a heading such as "Word 1" falls apart, and names no column.
        header = rows[start - 1].cells if start else []
        fits = len(header) == self.width or (separator != " " and len(header) >= 3)
        self.header = header if fits else []

    def _start(self, rows: list[Row], names: set[str]) -> int:
        """The place of the first row of data. Titles and a header may come before it, but no faulty row."""
        start = next((place for place, row in enumerate(rows) if self._is_data(row, names)), len(rows))
        if headers := [place for place in range(start) if self._is_header(rows[place], names)]:
            return headers[-1] + 1
        while start and self._lacks_its_rating(rows[start - 1]):
            start -= 1
        return start

    def _is_header(self, row: Row, names: set[str]) -> bool:
        if row.cells == [str(place) for place in range(self.width)]:  # as pandas heads unnamed columns
            return True
        if any(number(row.cell(column)) is not None for column in self.numeric):
            return False
        words = sum(bool(_WORD_HEADING.fullmatch(cell)) for cell in row.cells)
        rating = any(_RATING_HEADING.search(row.cell(column)) for column in self.numeric)
        return rating or words >= 3 or (bool(names) and names <= {cell.casefold() for cell in row.cells})

    def _is_data(self, row: Row, names: set[str]) -> bool:
        if row.section is not None:
            return True
        if not self.numeric:
            return len(row.cells) >= self.width and not self._is_header(row, names)
        numbers = [number(row.cell(column)) is not None for column in self.numeric]
        if self.separator == " " and len(row.cells) != self.width:
            return all(numbers) and not _SPLIT_HEADING.match(" ".join(row.cells))
        return any(numbers) and len(row.cells) >= 3 and not self._is_header(row, names)

    def _lacks_its_rating(self, row: Row) -> bool:
        if not self.numeric or len(row.cells) not in (self.width - 1, self.width):
            return False
        rating = row.cell(self.numeric[-1])
        return bool(_NO_RATING.fullmatch(rating)) and (self.separator != " " or bool(rating))

    def named(self, column: str) -> int:
        headings = [heading.casefold() for heading in self.header]
        if column.casefold() in headings:
            return headings.index(column.casefold())
        if column.isdecimal() and 1 <= int(column) <= self.width:
            return int(column) - 1
        known = ", ".join(map(repr, self.header)) or f"numbered 1 to {self.width}"
        raise WordvaneError(f"{self.path} has no column {column!r}. Its columns are {known}.")

    def _headed(self, pattern: re.Pattern[str], columns: Sequence[int]) -> list[int]:
        return [column for column in columns if column < len(self.header) and pattern.fullmatch(self.header[column])]

    def _unclear(self, what: str) -> WordvaneError:
        first = self.rows[0]
        return WordvaneError(
            f"{self.path}, line {first.line}: it is unclear {what} in {first.cells!r:.120}. Name two words and "
            f"a rating, or four words, with {spelled('columns')}, such as 1,2,4."
        )

    def _is_tag(self, column: int) -> bool:
        """Whether a column holds a part of speech or a category, and not a word to look up."""
        values = {row.cell(column) for row in self.rows}
        return all(len(value) <= 1 for value in values) or len(values) <= min(len(self.rows) / 20, 50)

    def _word_columns(self) -> list[int]:
        columns = range(self.width)
        headed = self._headed(_WORD_HEADING, columns)
        headed += self._headed(_ANSWER_HEADING, columns) if len(headed) == 3 else []
        if len(headed) in (2, 4):
            return headed
        if self.rows[0].section is not None and self.width == 4 and len(self.numeric) in (0, 4):
            return list(columns)
        texts = [column for column in columns if column not in self.numeric]
        if len(texts) < 2:  # items that are numbers
            return [0, 1] if self.width == 3 and 2 in self.numeric else []
        rated = bool(self.numeric) and self.numeric[-1] > texts[1]
        if len(texts) == (2 if rated else 4):
            return texts
        words = [
            column
            for column in texts
            if not self._is_tag(column)
            and not self._is_context(column)
            and not self._headed(_SECTION_HEADING, [column])
            and median(len(row.cell(column).split()) for row in self.rows) in (1, 1.5, 2, 2.5, 3)
        ]
        before = [column for column in words if rated and column < self.numeric[-1]]
        return before if len(before) == 2 else words

    def choose_columns(self) -> list[int]:
        words = self._word_columns()
        if len(words) == 4 and (self.header or not self.numeric or self.numeric[-1] <= words[3]):
            return words
        if len(words) != 2:
            raise self._unclear("which columns hold the words")
        numbers = [column for column in self.numeric if column not in words]
        later = [column for column in numbers if column > words[1]]
        if self.header and self.separator == "," and self.width > len(self.header):
            raise self._unclear(_COMMAS)
        for column in numbers if self.header else ():
            heading = self.header[column] if column < len(self.header) else ""
            if _RATING_HEADING.search(heading) and not _SPREAD_HEADING.search(heading):
                return [*words, column]
        # Without a header, the rating follows the words, and single ratings or other figures follow it.
        whole = bool(later) and all(row.cell(later[0]).lstrip("-").isdecimal() for row in self.rows)
        if not later or (len(later) > 1 and (self.header or whole)):
            raise self._unclear("which column holds the rating")
        if whole and self.separator == "," and any(row.cell(later[0] + 1).isdecimal() for row in self.rows):
            raise self._unclear(_COMMAS)
        return [*words, later[0]]

    def cells(self, row: Row, columns: list[int]) -> list[str]:
        cells = [row.cell(column) for column in columns]
        # A row that is longer than the rest may have a word with a space in it, or a decimal comma.
        shifted = len(row.cells) > max(self.width, len(self.header)) and self.separator in " ,"
        if not all(cells) or (shifted and self.width == len(columns)):
            wanted = "four words" if len(columns) == 4 else "two words and a rating"
            raise WordvaneError(f"{self.path}, line {row.line}: expected {wanted}, not {row.cells!r:.120}.")
        return cells

    def rating(self, row: Row, column: int) -> float:
        value = number(row.cell(column))
        if value is None:
            raise WordvaneError(
                f"{self.path}, line {row.line}: the rating in column {column + 1} is {row.cell(column)!r:.40}, "
                "which is not a number. Correct the line or remove it."
            )
        return value

    def contexts(self) -> list[list[tuple[str, str]]] | None:
        """From two columns of text in which the word stands between <b> and </b>, if there are such."""
        columns = [column for column in range(self.width) if self._is_context(column)]
        if len(columns) != 2:
            return None
        return [[self._around_word(row, column) for column in columns] for row in self.rows]

    def _is_context(self, column: int) -> bool:
        some = self.rows[:_SAMPLE_ROWS]
        return 2 * sum(bool(_MARK.search(row.cell(column))) for row in some) >= len(some)

    def _around_word(self, row: Row, column: int) -> tuple[str, str]:
        parts = _MARK.split(row.cell(column))
        if len(parts) != 3:
            raise WordvaneError(
                f"{self.path}, line {row.line}: the context in column {column + 1} must have its word, "
                "and nothing else, between <b> and </b>."
            )
        return parts[0], parts[2]

    def sections(self, words: list[int]) -> list[str]:
        others = [column for column in range(self.width) if column not in words and column not in self.numeric]
        named = self._headed(_SECTION_HEADING, others) or [column for column in others if self._is_tag(column)]
        return [row.section or (row.cell(named[0]) if named else "") or self.path.stem for row in self.rows]
