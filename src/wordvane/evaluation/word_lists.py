"""Read the lists of words for a test of bias: one list, or several that have names."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from textwrap import shorten
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import spelled
from wordvane.storage import PathLike
from wordvane.text.files import format_suffix
from wordvane.text.options import Reading
from wordvane.text.tables.table import Table, as_texts, fold, is_missing
from wordvane.text.tokenizer import Key
from wordvane.vectors.vocabulary import KEY_TYPES
from wordvane.vectors.word_list import read_lines

Words = PathLike | Iterable[Key]  # also a list's name, or words divided by commas
Lists = PathLike | Mapping[str, Iterable[Key]]

_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet")
_SEPARATOR = re.compile("[,;\t\uff0c\u3001]")
_INVISIBLE = re.compile("[\ufeff\u200b\x1a]")
_QUOTED = re.compile("[\"'\u2018\u201c](.+)[\"'\u2019\u201d]")
_COMMENT = re.compile(r"\s*(#(\s|#|$)|```)")
_NAMED = re.compile(r"([^:,;]+):(?!:)(.*)")
_WORD_HEADING = re.compile(r"(word|term|token|item|name)s?", re.IGNORECASE)
_LIST_HEADING = re.compile(r"list|set|group|category|concept|class|label", re.IGNORECASE)
_ROW_NUMBERS = re.compile(r"|unnamed: 0", re.IGNORECASE)
_FILE_NAME = re.compile(r"[^,]*\.(txt|json|csv|tsv|xlsx|parquet)", re.IGNORECASE)


def _cleaned(cells: Iterable[str]) -> list[Key]:
    words = (" ".join(_INVISIBLE.sub("", cell).split()) for cell in cells)
    return [quoted[1] if (quoted := _QUOTED.fullmatch(word)) else word for word in words if word]


def _split(lines: list[str]) -> list[Key]:
    return _cleaned(cell for line in lines for cell in _SEPARATOR.split(line))


def _plain(words: Any, name: str) -> list[Key]:
    if isinstance(words, Mapping) and "examples" in words:  # as in the files of SEAT
        words = words["examples"]
    if isinstance(words, str):
        return _split([words])
    if isinstance(words, Iterable) and not isinstance(words, Mapping | bytes):
        words = [word for word in words if not is_missing(word)]
        if all(isinstance(word, KEY_TYPES) and type(word) is not bool for word in words):
            return _cleaned(map(str, words))
    raise WordvaneError(f"{name} must be a list of words, not {words!r:.60}.")


def _from_table(path: Path, encoding: str) -> dict[str, list[Key]]:
    """A column for each list, or a column of words beside one that names their lists."""
    from wordvane.text.records import open_file

    table = open_file(path, Reading(encoding=encoding))
    if not isinstance(table, Table):
        raise WordvaneError(f"{path} is not a table. Give it a column for each list, under the list's name.")
    names = [table.find(name) for name in table.names if not _ROW_NUMBERS.fullmatch(name)]
    columns: dict[str, list[str]] = {name: [] for name in names}
    for batch in table.batches(names) if names else ():
        for name, cells in zip(names, batch, strict=True):
            columns[name] += as_texts(cells, table.label)
    if len(names) == 1 and not (_WORD_HEADING.fullmatch(names[0]) or fold(names[0]) == fold(path.stem)):
        # What was taken for a header is the first word, or a comment above the header.
        cells = [cell for cell in [names[0], *columns[names[0]]] if not _COMMENT.match(cell)]
        return {path.stem: _cleaned(cells[1:] if cells and _WORD_HEADING.fullmatch(cells[0]) else cells)}
    words = [name for name in names if _WORD_HEADING.fullmatch(name)]
    groups = [name for name in names if _LIST_HEADING.fullmatch(name)]
    if len(names) == 2 and not groups:
        groups = [name for name, cells in columns.items() if 2 < 2 * len(set(cells)) <= len(cells) and all(cells)]
    if len(names) == 2 and len(groups) == 1:
        words = [name for name in names if name not in groups]
    if len(words) != 1:
        return {name: _cleaned(cells) for name, cells in columns.items()}
    if len(groups) != 1:  # the other columns describe the words
        return {path.stem: _cleaned(columns[words[0]])}
    lists: dict[str, list[Key]] = {}
    spellings: dict[str, str] = {}
    for group, word in zip(columns[groups[0]], columns[words[0]], strict=True):
        if word.strip():
            if not group.strip():
                raise WordvaneError(f"In {table.label}, {word!r:.40} has nothing in {groups[0]!r}. Name its list.")
            lists.setdefault(spellings.setdefault(fold(group), group.strip()), []).extend(_cleaned([word]))
    return lists


def _distinct(pairs: list[tuple[str, Any]], path: Path) -> dict[str, Any]:
    if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
        raise WordvaneError(f"{path} has several lists named {repeated[0]!r:.40}. Rename all but one.")
    return dict(pairs)


def _from_json(text: str, path: Path) -> dict[str, list[Key]]:
    try:
        value = json.loads(text, object_pairs_hook=lambda pairs: _distinct(pairs, path))
    except (ValueError, RecursionError) as error:
        raise WordvaneError(f'{path} is not valid JSON ({error}). Write it as {{"name": ["word", ...]}}.') from error
    named = value if isinstance(value, dict) else {path.stem: value}
    return {name: _plain(words, f"{name!r:.40} in {path}") for name, words in named.items()}


def _from_file(path: Path, encoding: str) -> dict[str, list[Key]]:
    if format_suffix(path) in _TABLES:
        return _from_table(path, encoding)
    lines = [line for line in read_lines(path, encoding) if _INVISIBLE.sub("", line).strip()]
    lines = [line for line in lines if not _COMMENT.match(line)]
    if format_suffix(path) == ".json" or "".join(lines[:1]).lstrip().startswith(("{", "[")):
        return _from_json("\n".join(lines), path)
    heads = [_NAMED.fullmatch(line) for line in lines]
    # A title such as "Alien: Covenant" is one entry, but a colon before several entries, or none, starts a list.
    if any(head and len(_split([head[2]])) != 1 for head in heads) and not heads[0]:
        raise WordvaneError(
            f"In {path}, {lines[0].strip()!r:.40} stands above the first list that has a name. "
            "Put a name and a colon before it, or '# ' if it is a title."
        )
    if not heads or not heads[0] or all(head and len(_split([head[2]])) == 1 == len(head[0].split()) for head in heads):
        return {path.stem: _split(lines)}  # a word may hold a colon
    named: list[tuple[str, list[Key]]] = []
    for line, head in zip(lines, heads, strict=True):
        if head:
            named.append((_INVISIBLE.sub("", head[1]).strip(), []))
        named[-1][1].extend(_split([head[2] if head else line]))
    return _distinct(named, path)


def names_of(lists: dict[str, list[Key]]) -> str:
    return shorten(", ".join(map(repr, lists)), 2000, placeholder=" and more") or "none"


def read_lists(lists: Lists | None, encoding: str) -> dict[str, list[Key]]:
    """The named lists of a file or a dict, in their order."""
    if lists is None:
        return {}
    if isinstance(lists, str | os.PathLike):
        if not any((found := _from_file(Path(lists).expanduser(), encoding)).values()):
            raise WordvaneError(f"{lists} has no words.")
        return found
    if not hasattr(lists, "items"):
        raise WordvaneError(f"{spelled('lists')} takes a file, or a dict from names to words, not {lists!r:.60}.")
    return {str(name): _plain(words, f"The list {name!r:.40}") for name, words in lists.items()}


def read_list(given: Words, role: str, named: dict[str, list[Key]], encoding: str) -> tuple[str, list[Key]]:
    """The name and the words of a list that is given by its name, as a file, or word by word."""
    if not isinstance(given, str | os.PathLike):
        return role, _plain(given, role)
    text = os.fspath(given)
    if found := [name for name in named if name == text] or [name for name in named if fold(name) == fold(text)]:
        return found[0], named[found[0]]
    exists = os.path.exists(text) and not os.path.isdir(text)  # noqa: PTH110, PTH112 (Path refuses a long word)
    if exists or not isinstance(given, str) or _FILE_NAME.fullmatch(text):
        lists = read_lists(given, encoding)
        if len(lists) != 1:
            raise WordvaneError(
                f"{text} has {len(lists)} lists, {names_of(lists)}, where {role} needs one. "
                f"Pass the file as {spelled('lists')}, and choose a list by its name."
            )
        return next(iter(lists.items()))
    words = _split([text])
    if named and len(words) == 1 and "," not in text:
        raise WordvaneError(
            f"There is no list named {text!r:.40}. The lists are: {names_of(named)}. "
            "If you mean that one word, put a comma after it."
        )
    if len(words) > 1 and all(word in named for word in words):
        raise WordvaneError(f"{role} takes one list, but {text!r:.80} names {len(words)}. Join them in the file.")
    return role, words
