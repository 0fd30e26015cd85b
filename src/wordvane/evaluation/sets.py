"""Read files of analogy questions and of rated word pairs, as they come."""

import csv
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import NamedTuple

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.text.files import find_files, read_text

MOST_PAIRS = 1000  # in a file of analogies given as pairs, whose questions grow with the square

_COMMENT = re.compile(r'"?(#([\s#]|$)|sep=|```)')
_SECTION = re.compile(r'\s*"?:(?:\s+|(?=[^\W\d_][^\s,;]*[\s,;"]*$))(.*?)[\s,;"]*$')
_NUMBER = re.compile(r"[-+\u2212]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?\s*%?")
_BETWEEN_SPACES = re.compile(r'"([^"]+)"(?!\S)|(\S+)')
_CUT_AT_DECIMAL_COMMA = re.compile(r"[^,]*\S\s+[^,]*\s[-+]?\d+,\d")
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")  # byte order marks of joined files, zero-width spaces, DOS's end mark
_AS_TEXT = re.compile(r'^="(.*)"$')  # how a cell is kept from being read as a number or a date
_FOOTER = re.compile(r"((grand |sub)?totals?|sum(me)?|mean|median|av(era)?ge?|count|min|max|s(t?d|tdev))\W*", re.I)
_PAIR_HEADING = re.compile(r"(word|term|w)[\W_]*[12ab]|source|target|answers?|[ab01]", re.I)
_WORD_HEADING = re.compile(r"(word|term|concept|item|token|wort|mot|w)[\W_]*[1-4a-d]|[a-d]|[ab]['*]", re.I)
_ANSWER_HEADING = re.compile(r"target|answer|expected", re.I)
_RATING_HEADING = re.compile(r"(^|[\W_])(score|sim|rating|mean|av(era)?ge?|human|gold|relatedness)", re.I)
_SPREAD_HEADING = re.compile(r"(^|[\W_])(sd|std|stdev|var|variance|count|id|n)([\W_]|$)", re.I)
_SECTION_HEADING = re.compile(r"section|category|type|relation|group", re.I)
_SPLIT_HEADING = re.compile(r"\w+ 1 \w+ 2 \D")
_NO_RATING = re.compile(r"|[-?]|n/?a|nan|null|none|[-+]?inf(inity)?|#.+|.*\d[.,]\d.*|\D+\s\d+", re.I)
_MARK = re.compile(r"</?b>", re.I)
_COMMAS = "whether a comma separates columns or decimals (for decimal commas, save with semicolons)"
_NOTICE = re.compile(r"readme|licen[cs]e|metadata\.json$", re.I)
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


class Row(NamedTuple):
    line: int
    cells: list[str]
    section: str | None  # from the last line of the form ": name"

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def _number(cell: str) -> float | None:
    """A number with a decimal point or a decimal comma."""
    cell = unicodedata.normalize("NFKC", cell)
    if not _NUMBER.fullmatch(cell):
        return None
    return float(cell.rstrip("%").replace(",", ".").replace("\u2212", "-"))


def numbered_lines(path: Path, encoding: str) -> list[tuple[int, str]]:
    """The lines that are not blank, with their numbers."""
    lines = re.split(r"\r\n?|\n", "".join(read_text(path, encoding)))
    return [(place, line) for place, line in enumerate(lines, 1) if line.strip()]


def _split(line: str, separator: str) -> list[str]:
    if separator == " ":
        return [quoted or bare for quoted, bare in _BETWEEN_SPACES.findall(line)] if '"' in line else line.split()
    cells = line.split(separator)
    if '"' in line:
        with suppress(csv.Error):  # a quotation mark that is a part of the text
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True, strict=True))
    cells = [_AS_TEXT.sub(r"\1", cell.strip()) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator(lines: list[str]) -> str:
    """The first separator that gives most lines three cells, or else two."""
    for separator in "\t;|,":
        fitting = sum(
            len(_split(line, separator)) >= 3 and not (separator == "," and _CUT_AT_DECIMAL_COMMA.match(line))
            for line in lines
        )
        if fitting and 2 * fitting >= sum(bool(line.strip(separator + " ")) for line in lines):
            return separator
    for separator in "\t;|,":  # pairs of words, unless spaces make four words, or words and a rating, of them
        rows = [cells for line in lines if (cells := _split(line, separator))]
        words = [" ".join(cells).split() for cells in rows if len(cells) == 2]
        if 2 * sum(len(row) != 4 and _number(row[-1]) is None for row in words) > len(rows):
            return separator
    return " "


def _read_rows(path: Path, encoding: str) -> tuple[list[Row], str]:
    """The rows that are not empty, comments or section names, and the separator."""
    lines, section = [], None
    for place, line in numbered_lines(path, encoding):
        line = _INVISIBLE.sub("", line)
        if found := _SECTION.match(line):
            section = found[1]
        elif not _COMMENT.match(line):
            lines.append((place, line, section))
    separator = _separator([line for _, line, _ in lines[:: len(lines) // _SAMPLE_ROWS + 1]])
    rows = [Row(place, _split(line, separator), name) for place, line, name in lines]
    if not any(row.cells for row in rows):
        raise WordvaneError(f"{path} has no questions or word pairs.")
    rows = [row for row in rows if row.cells]
    # A sheet's table need not start in its first column.
    margin = min(next(place for place, cell in enumerate(row.cells) if cell) for row in rows)
    return [row._replace(cells=row.cells[margin:]) for row in rows] if margin else rows, separator


def read_set(
    path: Path, encoding: str = "utf-8", columns: Sequence[str] = (), name: str | None = None
) -> AnalogySet | SimilaritySet:
    """Read a file of analogies or rated pairs, or a folder of analogy files as one set.

    `columns` has the headings or numbers (from 1) of two words and a rating, or of four words.
    """
    if path.is_dir():
        return _read_folder(path, encoding, columns, name or path.resolve().name)
    rows, separator = _read_rows(path, encoding)
    if not columns and (pairs := _word_pairs(path, rows)):
        return _analogies_of_pairs(path, pairs, name or path.name)
    table = _Table(path, rows, separator, columns)
    chosen = [table.named(column) for column in columns] or table.choose_columns()
    table.drop_debris(chosen)
    cases = [table.cells(row, chosen) for row in table.rows]
    if len(chosen) == 4:
        return AnalogySet(name or path.name, cases, table.sections(chosen))
    ratings = [table.rating(row, chosen[2]) for row in table.rows]
    return SimilaritySet(name or path.name, [case[:2] for case in cases], ratings, table.contexts())


def _read_folder(folder: Path, encoding: str, columns: Sequence[str], name: str) -> AnalogySet:
    files = [file for file in find_files([folder]) if not _NOTICE.match(file.name)]
    parts = [part for file in files if isinstance(part := read_set(file, encoding, columns), AnalogySet)]
    if not files or len(parts) < len(files) or len({part.alternatives for part in parts}) > 1:
        raise WordvaneError(f"{folder} is a folder, but not of analogy files of one kind. Name the files instead.")
    questions = [question for part in parts for question in part.questions]
    return AnalogySet(name, questions, [section for part in parts for section in part.sections], parts[0].alternatives)


def _word_pairs(path: Path, rows: list[Row]) -> list[Row]:
    """The rows below any title and header, if they are pairs of words as in BATS, and otherwise none."""
    if 2 * sum(len(row.cells) == 2 and _number(row.cells[1]) is None for row in rows) <= len(rows):
        return []
    rows = list(itertools.dropwhile(lambda row: len(row.cells) == 1, rows))
    headers = [place for place, row in enumerate(rows[:_TITLE_ROWS]) if all(map(_PAIR_HEADING.fullmatch, row.cells))]
    rows = rows[headers[0] + 1 :] if headers and len(rows[headers[0]].cells) == 2 else rows
    for row in rows:
        if len(row.cells) != 2 or not all(row.cells):
            raise WordvaneError(
                f"{path}, line {row.line}: expected a pair of words, as on most lines, not {row.cells!r:.120}. "
                "If these are rated pairs, give each its rating."
            )
    return rows


def _analogies_of_pairs(path: Path, pairs: list[Row], name: str) -> AnalogySet:
    """Each pair is the example for every other pair of its section."""
    if len(pairs) > MOST_PAIRS:
        raise WordvaneError(
            f"{path} has {len(pairs):,} pairs of words. As analogies, each is set against every other, so a file "
            f"can have at most {MOST_PAIRS:,}. Split it into a folder of files, one for each relation."
        )
    asked = [(a, b) for a, b in itertools.permutations(pairs, 2) if a.section == b.section and a.cells != b.cells]
    if not asked:
        raise WordvaneError(f"{path} has only one pair of words for a relation, and an analogy needs two.")
    questions = [example.cells + pair.cells for example, pair in asked]
    return AnalogySet(name, questions, [pair.section or path.stem for _, pair in asked], alternatives=True)


class _Table:
    """The rows of a file, below any title and header, and what its columns look like."""

    def __init__(self, path: Path, rows: list[Row], separator: str, wanted: Sequence[str]) -> None:
        self.path, self.separator = path, separator
        widths = Counter(len(row.cells) for row in rows if len(row.cells) >= 3)
        if not widths:
            raise WordvaneError(
                f"{path}, line {rows[0].line}: expected four words, a pair of words, or two words and a rating."
            )
        self.width = max(widths, key=lambda width: (widths[width], width))
        later = rows[min(len(rows) // 2, _TITLE_ROWS) :]
        later = later[:: len(later) // _SAMPLE_ROWS + 1]
        self.numeric = [
            column
            for column in range(self.width)
            if 2 * sum(_number(row.cell(column)) is not None for row in later) > len(later)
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
        if any(_number(row.cell(column)) is not None for column in self.numeric):
            return False
        words = sum(bool(_WORD_HEADING.fullmatch(cell)) for cell in row.cells)
        rating = any(_RATING_HEADING.search(row.cell(column)) for column in self.numeric)
        return rating or words >= 3 or (bool(names) and names <= {cell.casefold() for cell in row.cells})

    def _is_data(self, row: Row, names: set[str]) -> bool:
        if row.section is not None:
            return True
        if not self.numeric:
            return len(row.cells) >= self.width and not self._is_header(row, names)
        numbers = [_number(row.cell(column)) is not None for column in self.numeric]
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
        if len(headed) in (2, 4):  # the headings give the order, if they are all of one kind
            names = {column: self.header[column].lower() for column in headed}
            return sorted(headed, key=names.__getitem__) if len({name[:-1] for name in names.values()}) == 1 else headed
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

    def drop_debris(self, columns: list[int]) -> None:
        """Leave out repeated headers, rows that have only an id or a note, and totals below the data."""
        words = columns if len(columns) == 4 else columns[:2]
        self.rows = [row for row in self.rows if row.cells != self.header and any(map(row.cell, words))]
        while self.rows and not all(map(self.rows[-1].cell, words)):
            texts = [cell for cell in self.rows[-1].cells if cell and _number(cell) is None]
            if len(texts) != 1 or not _FOOTER.fullmatch(texts[0]):
                break
            self.rows.pop()
        if not self.rows:
            raise WordvaneError(f"{self.path} has no questions or word pairs.")

    def cells(self, row: Row, columns: list[int]) -> list[str]:
        cells = [row.cell(column) for column in columns]
        # A row that is longer than the rest may have a word with a space in it, or a decimal comma.
        shifted = len(row.cells) > max(self.width, len(self.header)) and self.separator in " ,"
        if not all(cells) or (shifted and self.width == len(columns)):
            wanted = "four words" if len(columns) == 4 else "two words and a rating"
            raise WordvaneError(f"{self.path}, line {row.line}: expected {wanted}, not {row.cells!r:.120}.")
        return cells

    def rating(self, row: Row, column: int) -> float:
        value = _number(row.cell(column))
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
        names = (row.section or (row.cell(named[0]) if named else "") or self.path.stem for row in self.rows)
        return [unicodedata.normalize("NFC", name) for name in names]
