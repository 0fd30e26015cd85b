"""The files of classifiers and search indexes, which are safetensors files like those of models."""

from collections.abc import Mapping
from pathlib import Path

from wordvane.errors import WordvaneError
from wordvane.options import checked
from wordvane.storage import PathLike
from wordvane.vectors.file import check_model_name

OPEN_CLASSIFIER = "open it with wordvane.Classifier.load or `wordvane classify predict`"
_KINDS = {  # by the entry of the metadata that marks each
    "classifier_version": ("a classifier", OPEN_CLASSIFIER),
    "index_version": ("a search index", "open it with wordvane.Index.load or `wordvane search`"),
}


def refuse_task_file(name: PathLike, metadata: Mapping[str, object], wanted: str) -> None:
    """Say how to open a classifier or an index that was given in place of what is `wanted`."""
    for entry, (kind, advice) in _KINDS.items():
        if entry in metadata and kind != wanted:
            raise WordvaneError(f"{name} is {kind}, not {wanted}. To use it, {advice}.") from None


def check_task_name(path: PathLike) -> None:
    """Refuse a name that stands for another format."""
    checked("path", path, Path)
    try:
        check_model_name(path)
    except WordvaneError:
        raise WordvaneError(f"{path} has the suffix of another format. End the name in .safetensors.") from None
