"""Rebuild NumPy's arrays from a parsed pickle or a .npy file. A ValueError says what is wrong with one.

NumPy's own code trusts the type and the shape that a file gives. Here they are checked against the bytes that exist.
"""

import math
import re
from contextlib import suppress
from typing import Any, BinaryIO, cast

import numpy as np

from wordvane.arrays import Array, sealed
from wordvane.formats.pickles import Record, as_text
from wordvane.formats.reading import Source, check_room
from wordvane.storage import map_file

_CORES = ("numpy.core", "numpy._core")
_RECONSTRUCT = {f"{core}.multiarray._reconstruct" for core in _CORES}
_FROM_BUFFER = {f"{core}.numeric._frombuffer" for core in _CORES}
_SCALAR = {f"{core}.multiarray.scalar" for core in _CORES}
_ENCODE = "_codecs.encode"  # protocol 2 has no bytes, so Python 3 writes them as a call that encodes text
_EMPTY_BYTES = {"__builtin__.bytes", "builtins.bytes"}
NAMES = frozenset(
    {*_RECONSTRUCT, *_FROM_BUFFER, *_SCALAR, *_EMPTY_BYTES, _ENCODE, "numpy.dtype", "numpy.ndarray", "numpy.memmap"}
)

_TYPE = re.compile(r"[<>|=](b1|[iu][1248]|f[248]|U[1-9][0-9]{0,5}|O[48]?)")
_LONGEST_SCALAR = 4096
_HEADER = re.compile(
    rb"\x93NUMPY(?:\x01\0..|[\x02\x03]\0....)"
    rb"\{'descr': '([<>]f[248])', 'fortran_order': (True|False), 'shape': \((\d{1,18})L?, (\d{1,18})L?\), \} *\n",
    re.DOTALL,
)


def _dtype(value: object) -> np.dtype[Any]:
    match value:
        case Record(name="numpy.dtype", arguments=(code, *_), state=(_, order, *_)):
            if _TYPE.fullmatch(name := f"{as_text(order)}{as_text(code)}"):
                return np.dtype(object if "O" in name else name)
    raise ValueError("an array has a type that is not read")


def _bytes(value: object, most: float = math.inf) -> bytes | memoryview:
    match value:
        case bytes() | memoryview() if len(value) <= most:
            return value
        case Record(name=name, arguments=(str(text), "latin1")) if name == _ENCODE and len(text) <= most:
            return text.encode("latin-1")
        case Record(name=name, arguments=()) if name in _EMPTY_BYTES:
            return b""
    raise ValueError("an array has no values")


def _shaped(data: Any, dtype: np.dtype[Any], shape: object, *, fortran: bool) -> Array:
    if not isinstance(shape, tuple) or len(shape) > 2 or any(type(n) is not int or not 0 <= n < 2**40 for n in shape):
        raise ValueError("an array has an impossible shape")
    if dtype.hasobject or math.prod(shape) * dtype.itemsize != len(data):
        raise ValueError(f"an array of the shape {shape} has {len(data):,} bytes")
    if dtype.kind == "U" and (np.frombuffer(data, dtype.str[0] + "u4") > 0x10FFFF).any():
        raise ValueError("an array of text has impossible characters")
    return sealed(np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C"))


def plain_scalar(call: Record) -> object:
    """The Python number or string for a NumPy scalar, as words and counts often are, and protocol 2's short bytes.

    Any other call is unchanged.
    """
    if call.name == _ENCODE:
        with suppress(ValueError):
            return _bytes(call, _LONGEST_SCALAR)
    if call.name in _SCALAR and call.arguments and len(call.arguments) == 2:
        with suppress(ValueError):
            return _shaped(
                _bytes(call.arguments[1], _LONGEST_SCALAR), _dtype(call.arguments[0]), (), fortran=False
            ).item()
    return call


def pickled_array(value: object) -> Array:
    """An array of numbers or text. It is a read-only view of the pickle's bytes."""
    match value:
        case Record(name=name, state=(_, shape, dtype, fortran, data)) if name in _RECONSTRUCT:
            return _shaped(_bytes(data), _dtype(dtype), shape, fortran=bool(fortran))
        case Record(name=name, arguments=(data, dtype, shape, "C" | "F" as order)) if name in _FROM_BUFFER:
            return _shaped(_bytes(data), _dtype(dtype), shape, fortran=order == "F")
    raise ValueError("an array is missing")


def pickled_list(value: object) -> list[Any]:
    """The entries of a list, a tuple or an array with one dimension, which may hold objects."""
    match value:
        case list() | tuple():
            return list(value)
        case Record(name=name, state=(_, _, _, _, list(objects))) if name in _RECONSTRUCT:
            return list(objects)
    if (array := pickled_array(value)).ndim != 1:
        raise ValueError("a list has several dimensions")
    return list(array.tolist())


def read_matrix(source: Source) -> Array:
    """The read-only matrix of floats in a .npy file, mapped if the options allow that."""
    if not (header := _HEADER.match(source.head)):
        raise ValueError(f"{source.name} is not a NumPy matrix of floats")
    with source.on_disk() as file:
        data = map_file(cast("BinaryIO", file))
        if not source.options.mmap:
            check_room(len(data))
            data = np.fromfile(file, np.uint8)
    dtype, shape = np.dtype(header[1].decode()), (int(header[3]), int(header[4]))
    try:
        return _shaped(data[header.end() :], dtype, shape, fortran=header[2] == b"True")
    except ValueError as error:
        raise ValueError(f"in {source.name}, {error}") from error
