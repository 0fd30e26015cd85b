"""Choose the format of an export, and check that its path can take it."""

from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.formats.registry import FORMATS, ExportFormat, Format
from wordvane.formats.word2vec import COMPRESSED
from wordvane.formats.writing import check_folder
from wordvane.options import spelled
from wordvane.storage import check_writable


def choose_format(path: Path, to: ExportFormat | None) -> Format:
    """The format named by `to` or by the suffix, once it is known that `path` can be written in it."""
    by_suffix = {suffix: name for name, known in FORMATS.items() for suffix in known.suffixes}
    suffix = path.suffix.lower()
    name = to or by_suffix.get(Path(path.stem).suffix.lower() if suffix in COMPRESSED else suffix)
    if name is None:
        raise WordvaneError(
            f"The name {path} does not tell the format. Pass {spelled('to')}, or end it in {', '.join(by_suffix)}."
        )
    chosen = FORMATS[name]
    if suffix == ".zip" or (suffix in COMPRESSED and not chosen.compressible):
        raise WordvaneError(f"The {name} format cannot be written as {suffix}. Leave that suffix out.")
    if chosen.files:
        check_folder(path, chosen.files)
    else:
        check_writable(path)
    return chosen
