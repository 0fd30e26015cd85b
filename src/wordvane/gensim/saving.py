"""`save` and `load`. An object's attributes go into a wordvane file as JSON and tensors, never as a pickle."""

import json
import logging
from collections.abc import Collection, Iterable
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from wordvane.arrays import Array
from wordvane.gensim.errors import BadTypeError, NoAttributeError, UnsupportedError
from wordvane.gensim.files import File, as_path, copy_into, is_plain_name, reading, scratch_file, writable, writing
from wordvane.gensim.other_files import read_other
from wordvane.storage import damaged, is_tensor_file, read_tensors, starts_as_tensors
from wordvane.vectors.file import FORMAT_VERSION, Contents

_STATE = "gensim.state"
_CHECKED_BYTES = 1 << 22  # a larger mapped array is not read until it is used
_PLAIN = {str, int, float, bool, type(None)}
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}

# The classes that a file may name. Nothing else is ever made from one.
KINDS: dict[str, type["SaveLoad"]] = {}


class _LoadOnClass(classmethod):  # type: ignore[type-arg]
    """`model.load(path)` would leave the model as it was, so it is refused."""

    def __get__(self, instance: Any, owner: Any = None) -> Any:
        if instance is not None:
            raise NoAttributeError(f"load returns a new object. Write model = {type(instance).__name__}.load(path).")
        return super().__get__(instance, owner)


class SaveLoad:
    """The base of everything that has `save` and `load`. All of them can also be pickled."""

    _kind: ClassVar[str]
    _unsaved: ClassVar[tuple[str, ...]] = ()  # attributes that have a default in the class

    def __init_subclass__(cls) -> None:
        if cls.__module__.startswith("wordvane.gensim.") and not cls.__name__.startswith("_"):
            cls._kind, KINDS[cls.__name__] = cls.__name__, cls

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._unsaved}

    def add_lifecycle_event(self, event_name: str, log_level: int = logging.INFO, **event: Any) -> None:
        """Log a note, and keep it in `lifecycle_events` unless that is None."""
        note = {**event, "datetime": datetime.now().isoformat(), "event": event_name}
        if log_level:
            logging.getLogger(__package__).log(log_level, "%s: %s", type(self).__name__, note)
        if (events := vars(self).setdefault("lifecycle_events", [])) is not None:
            events.append(note)

    def _contents(self) -> Contents:
        """What `wordvane.load` should find in the file."""
        return Contents()

    def _saved_state(self) -> dict[str, Any]:
        return self.__getstate__()

    def save(
        self,
        fname_or_handle: File,
        separately: Iterable[str] | None = None,
        sep_limit: int = 10 * 1024**2,
        ignore: Collection[str] = frozenset(),
        pickle_protocol: int = 4,
    ) -> None:
        """Write one wordvane file under any name. `load` opens it, and so does `wordvane.load` if it has vectors.

        Args:
            fname_or_handle: a name, which may end in .gz, .bz2, .xz or .zst, or an open binary file.
            separately: not needed, since every array of the one file can be memory-mapped. Nor is `sep_limit`.
            ignore: attributes to save as None.
            pickle_protocol: not needed, since the file is no pickle.
        """
        contents = self._contents()
        state = _Encoder(contents, ignore).encode(self, type(self).__name__)
        contents.tensors[_STATE] = np.frombuffer(json.dumps(state, separators=(",", ":")).encode(), np.uint8)
        contents.metadata |= {"format_version": FORMAT_VERSION, "gensim": self._kind}
        if is_plain_name(fname_or_handle):
            contents.write(fname_or_handle)  # type: ignore[arg-type]
            return
        with scratch_file() as path, writing(fname_or_handle) as file:
            contents.write(path)
            copy_into(path, file)

    @classmethod
    def _from_parts(cls, parts: Any) -> "SaveLoad":
        """Make one of what `read_other` has found."""
        raise NotImplementedError

    @classmethod
    def _accepts(cls, loaded: "SaveLoad") -> bool:
        return isinstance(loaded, KINDS[cls._kind])

    @_LoadOnClass
    def load(cls: Any, fname: File, mmap: str | None = None) -> Any:  # noqa: N805
        """Open a file that `save`, gensim or wordvane wrote. Nothing that the file names is imported or called.

        Args:
            fname: the file.
            mmap: "r" maps the arrays of an uncompressed file of ours read-only. Otherwise they are read into memory.
        """
        if mmap not in (None, "r", "c"):
            raise UnsupportedError(f"mmap={mmap!r} would change the file in place. Pass 'r', or change it and save it.")
        with as_path(fname) as path:
            loaded = _read_own(path, mmap=mmap == "r" and not hasattr(fname, "read"))
            if loaded is None:
                parts = read_other(path, phrases="Phrases" in cls._kind)
                loaded = KINDS[parts.kind]._from_parts(parts)
        if not cls._accepts(loaded):
            raise NoAttributeError(f"{fname} holds a {loaded._kind}, not a {cls._kind}. Use {loaded._kind}.load.")
        if loaded._kind == cls._kind:
            loaded.__class__ = cls  # it may be the user's subclass
        return loaded


class _Encoder:
    """Makes JSON of plain values, in which an object stands for anything but a list. Arrays become tensors."""

    def __init__(self, contents: Contents, ignore: Collection[str]) -> None:
        self._tensors, self._ignore = contents.tensors, ignore

    def encode(self, value: Any, name: str) -> Any:
        if type(value) in _PLAIN:
            return value
        if isinstance(value, np.generic):
            return self.encode(value.item(), name)
        if isinstance(value, list):
            return value if set(map(type, value)) <= _PLAIN else [self.encode(item, name) for item in value]
        if isinstance(value, dict):
            return {"dict": [self.encode(list(value), name), self.encode(list(value.values()), name)]}
        if isinstance(value, np.ndarray):
            return self._array(value, name)
        if isinstance(value, bytes):
            return {"bytes": value.hex()}
        if isinstance(value, SaveLoad):
            state = value._saved_state().items()
            fields = {key: None if key in self._ignore else self.encode(item, key) for key, item in state}
            return {"object": [value._kind, fields]}
        for tag, kind in _COLLECTIONS.items():
            if isinstance(value, kind):
                return {tag: self.encode(list(value), name)}
        raise BadTypeError(
            f"Cannot save {name}, which holds a {type(value).__name__}: a saved file has only data, and no code. "
            f"Pass ignore=[{name!r}], or pickle the object yourself."
        )

    def _array(self, array: Array, name: str) -> Any:
        if array.dtype.hasobject:
            return {"objects": self.encode(array.tolist(), name)}
        tensor = next((key for key, known in self._tensors.items() if known is array), None)
        if tensor is None:
            tensor = f"gensim.{len(self._tensors)}"
            self._tensors[tensor] = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
            if array.dtype in (np.float32, np.int64, np.int32):  # as they are, so that they are aligned when mapped
                self._tensors[tensor] = array
        return {"array": [tensor, array.dtype.str, array.shape]}


def _decode(value: Any, tensors: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return value if set(map(type, value)) <= _PLAIN else [_decode(item, tensors) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "array":
        name, dtype, shape = content
        return tensors[name].view(dtype).reshape(shape)
    if tag == "object":
        made = object.__new__(KINDS[content[0]])
        vars(made).update({name: _decode(item, tensors) for name, item in content[1].items()})
        return made
    content = _decode(content, tensors)
    if tag == "dict":
        return dict(zip(*content, strict=True))
    if tag == "objects":
        return np.fromiter(content, object, len(content))
    return bytes.fromhex(content) if tag == "bytes" else _COLLECTIONS[tag](content)


def _read_own(path: Path, *, mmap: bool) -> SaveLoad | None:
    """What `save` wrote, or None if the file is of any other kind."""
    if not is_tensor_file(path):
        with reading(path) as file:
            if not starts_as_tensors(file.read(9)):
                return None
        with reading(path) as file, as_path(file) as unpacked:
            return _read_own(unpacked, mmap=False)
    tensors, metadata = read_tensors(path, mmap=True)
    if _STATE not in tensors or metadata.get("format_version") not in range(FORMAT_VERSION + 1):
        return None
    try:
        if not mmap:
            tensors.update({name: writable(tensor) for name, tensor in tensors.items()})
        tensors.verify(
            {name for name, one in tensors.items() if not mmap or name == _STATE or one.nbytes <= _CHECKED_BYTES}
        )
        loaded: SaveLoad = _decode(json.loads(tensors[_STATE].tobytes()), tensors)
    except (LookupError, TypeError, ValueError) as error:
        raise damaged(path, error) from error
    return loaded
