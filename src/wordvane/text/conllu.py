"""The sentences of a treebank in CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterable, Iterator

from wordvane.errors import WordvaneError
from wordvane.text import limits

_FIELDS = 10
# Comments, and then the first token, whose head is a number.
_START = re.compile(
    rb"(?:(?:#[^\r\n]*+)?[\r\n])*+1(?:-\d++)?(?:\t[^\t\r\n]++){5}\t(?:\d++|_)\t(?:[^\W\d][^\t\r\n]*+)(?:\t[^\t\r\n]++){2}"
    rb"\r?[\r\n](?:\r?[\r\n]|[12](?:[-.]\d++)?\t)"
)
_RANGE_OR_EMPTY_NODE = re.compile(r"[0-9]{1,9}([-.])([0-9]{1,9})")


def is_conllu(head: bytes) -> bool:
    return bool(_START.match(head, 0, 1 << 16))


def sentences(batches: Iterable[list[str]], label: str) -> Iterator[list[dict[str, str]]]:
    """Each sentence's tokens as they were written, and its words' lemmas, with spaces between them.

    A token such as Spanish "del" is followed by lines for its words, "de" and "el". Those give only lemmas.
    """
    forms: list[str] = []
    lemmas: list[str] = []
    number = covered = 0
    for lines in _ending_with_a_blank(batches):
        found = []
        for line in lines:
            number += 1
            fields = line.split("\t", _FIELDS)
            if len(fields) >= _FIELDS and (place := fields[0]).isdecimal() and len(place) < 10:
                if place == "1" and lemmas:  # the blank line between two files that were joined
                    found.append({"text": " ".join(forms), "lemma": " ".join(lemmas)})
                    forms, lemmas, covered = [], [], 0
                if not covered or int(place) > covered:
                    forms.append(fields[1])
                lemmas.append(fields[1] if fields[2] == "_" else fields[2])
            elif not line.strip():
                if forms:
                    found.append({"text": " ".join(forms), "lemma": " ".join(lemmas)})
                forms, lemmas, covered = [], [], 0
            elif len(fields) >= _FIELDS and (span := _RANGE_OR_EMPTY_NODE.fullmatch(fields[0])):
                if span[1] == "-":
                    forms.append(fields[1])
                    covered = int(span[2])
            elif not line.lstrip("\ufeff").startswith("#"):
                raise WordvaneError(
                    f"Line {number:,} of {label} is not CoNLL-U, which has a token's number and nine more fields "
                    f"with tabs between them: {line!r:.60}. Correct it, and check that the file is not cut short."
                )
        if forms:
            limits.check_cells(forms[0], _FIELDS * max(len(forms), len(lemmas)))
            limits.check_record(forms[0], sum(map(len, forms)) + sum(map(len, lemmas)))
        yield found


def _ending_with_a_blank(batches: Iterable[list[str]]) -> Iterator[list[str]]:
    yield from batches
    yield [""]
