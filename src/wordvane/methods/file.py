"""Open a wordvane file."""

from wordvane.errors import WordvaneError
from wordvane.methods.model import Model
from wordvane.methods.registry import method_named
from wordvane.storage import PathLike, damaged, read_tensors
from wordvane.vectors.file import FORMAT_VERSION, Contents, check_norms, unpack_vectors
from wordvane.vectors.vectors import Vectors

_CHECKED_BYTES = 1 << 22  # a larger mapped matrix is not read until it is used


def read_model_file(path: PathLike, *, mmap: bool = True, verify: bool = False) -> Vectors:
    """A `Model`, or plain `Vectors` if that is what was saved. `verify` checks even a large mapped matrix."""
    contents = Contents(*read_tensors(path, mmap=mmap))
    version = contents.metadata.get("format_version")
    if not isinstance(version, int) or version < 1:
        raise WordvaneError(f"{path} is a safetensors file, but not a wordvane model.")
    if version > FORMAT_VERSION:
        raise WordvaneError(
            f"{path} has format version {version}, and this wordvane reads up to {FORMAT_VERSION}. Upgrade wordvane."
        )
    try:
        if verify or not mmap or contents.tensors["vectors"].nbytes <= _CHECKED_BYTES:
            check_norms(contents)
        if "method" not in contents.metadata:
            return Vectors(**unpack_vectors(contents))
        return Model.from_contents(contents, method_named(contents.metadata["method"]))
    except (LookupError, OverflowError, TypeError, ValueError, WordvaneError) as error:
        raise damaged(path, error) from error
