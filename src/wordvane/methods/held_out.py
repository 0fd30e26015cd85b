"""Read the text on which a trained model is scored."""

import itertools
import os
from collections.abc import Iterable, Iterator
from typing import Any

from wordvane.errors import WordvaneError
from wordvane.options import refuse_rest, spelled
from wordvane.storage import PathLike
from wordvane.text.options import FINDING_RECORDS, Reading
from wordvane.vectors.texts import Texts, records

HeldOut = PathLike | Iterable[os.PathLike[str]] | Texts


def read_held_out(source: Any, options: dict[str, Any], others: Iterable[str] = ()) -> Iterable[Any]:
    """The records of files or of an iterable. `others` are the caller's own options, for an error to list."""
    from wordvane.text.files import find_files
    from wordvane.text.records import read_records

    unused = {name: value for name, value in options.items() if name not in FINDING_RECORDS}
    refuse_rest(unused, "Scoring text", [*others, *FINDING_RECORDS])
    rest = iter([source] if isinstance(source, str | os.PathLike) else records(source))
    first = next(rest, None)
    given: Iterator[Any] = itertools.chain([first], rest)
    if isinstance(source, str) or isinstance(first, os.PathLike):
        reading = Reading(**options)
        return read_records(find_files(given), reading, lists=True)
    if isinstance(first, str) and os.path.isfile(first) and (os.sep in first or "." in first):  # noqa: PTH113
        raise WordvaneError(f"The strings in a list are texts, but {first!r} names a file. Pass Path objects.")
    for name in options:
        raise WordvaneError(f"{spelled(name)} applies only to files. Leave it out.")
    return given
