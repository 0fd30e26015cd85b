"""Rows of float32 to decimal text and back, exactly."""

import numpy as np
from llvmlite import ir
from numba import types

from wordvane.arrays import Array, Bytes, Floats, Longs
from wordvane.kernels.jit import inline, kernel
from wordvane.kernels.simd import ARRAY, Value, instruction, select

WIDEST = 17  # bytes that writing a value and its separator may touch

_ZERO = 64
_TENS = np.array([float(f"1e{power}") for power in range(-_ZERO, _ZERO)])  # _TENS[_ZERO] is 1
_GAPS = 2.0 ** (np.arange(256) - 150)  # between neighbouring float32, by their exponent's bits
_ZEROS, _ZERO_POINT = int.from_bytes(b"00000000", "little"), int.from_bytes(b"0.000000", "little")
_MOST_DIGITS = 18  # fit an int64


@inline
def _rounded(digits: int, power: int) -> tuple[np.float32, bool]:
    """digits * 10^power, and whether it is too far from a tie for the error of float64 to matter."""
    value = digits * _TENS[np.uint64(_ZERO + power)]
    low = np.float32(value * (1 - 2.0**-49))
    return low, low == np.float32(value * (1 + 2.0**-49))


@inline
def _byte(data: Bytes, at: int) -> int:
    return np.int64(data[np.uint64(at)])


@inline
def _is_digit(byte: int) -> bool:
    return np.uint64(byte - 48) < np.uint64(10)


@inline
def _skip_blanks(data: Bytes, at: int) -> int:
    while _byte(data, at) == 32 or (9 <= _byte(data, at) <= 13 and _byte(data, at) != 10):
        at += 1
    return at


@inline
def _read_value(data: Bytes, at: int) -> tuple[np.float32, bool, int]:
    """A number, whether it is a plain one that was read exactly, and where it ends."""
    negative = np.int64(_byte(data, at) == ord("-"))
    at += negative
    first, digits, power = at, 0, 0
    while _is_digit(_byte(data, at)):
        digits = 10 * digits + _byte(data, at) - 48
        at += 1
    plain = 0 < at - first <= _MOST_DIGITS
    if _byte(data, at) == ord("."):
        at += 1
        while _is_digit(_byte(data, at)):
            if digits < 10 ** (_MOST_DIGITS - 1):  # later digits are below the margin of _rounded
                digits = 10 * digits + _byte(data, at) - 48
                power -= 1
            at += 1
    if _byte(data, at) | 32 == ord("e"):
        sign = -1 if _byte(data, at + 1) == ord("-") else 1
        at += 2 if sign < 0 or _byte(data, at + 1) == ord("+") else 1
        first, exponent = at, 0
        while _is_digit(_byte(data, at)):
            exponent = 10 * exponent + _byte(data, at) - 48
            at += 1
        plain &= 0 < at - first <= 3
        power += sign * exponent
    if not plain or not -_ZERO <= power < _ZERO:
        return np.float32(0), False, at
    value, sure = _rounded(digits, power)
    return value * np.float32(1 - 2 * negative), sure and value < np.inf, at


@kernel
def read_rows(data: Bytes, values: Floats, places: Longs) -> tuple[int, int]:
    """Read lines of a word and its values, until `values` is full. `data` ends with a line feed.

    Blank lines get no row. A row of `places` holds the line's number, its start, and the end of its
    word, or -1 for a line that is in any way unusual and was not read. Returns the rows and lines passed.
    """
    at = row = line = 0
    while at < len(data) and row < len(values):
        start = at
        at = _skip_blanks(data, at)
        if _byte(data, at) != 10:
            plain = at == start
            while _byte(data, at) > 32:
                at += 1
            word_end = at
            for column in range(values.shape[1]):
                begin = _skip_blanks(data, at)
                if not plain or begin == at:
                    plain = False
                    break
                values[np.uint64(row), np.uint64(column)], plain, at = _read_value(data, begin)
            at = _skip_blanks(data, at)
            places[row, 0], places[row, 1] = line, start
            places[row, 2] = word_end if plain and _byte(data, at) == 10 else -1
            row += 1
            while _byte(data, at) != 10:
                at += 1
        at += 1
        line += 1
    return row, line


@instruction(types.void, ARRAY, types.int64, types.int64)
def _store_eight(builder: Value, data: Value, offset: Value, eight: Value) -> None:
    builder.store(eight, builder.bitcast(builder.gep(data, [offset]), eight.type.as_pointer()), align=1)


@instruction(types.int64, types.int64)
def _leading_zeros(builder: Value, bits: Value) -> Value:
    return builder.ctlz(bits, ir.IntType(1)(0))


@inline
def _nine_digits(size: np.float32, bits: int) -> tuple[int, int]:
    """Nine digits that read back as the positive `size`, ending in zeros where possible, and the first one's power."""
    twos = max(bits >> 23 & 255, 1)
    lead = ((twos - 127) * 1233) >> 12  # 1233 / 4096 is log10(2)
    lead += size >= _TENS[np.uint64(_ZERO + lead + 1)]
    while size < _TENS[np.uint64(_ZERO + lead)]:
        lead -= 1
    scale = _TENS[np.uint64(_ZERO + 8 - lead)]
    scaled = size * scale
    # Just under half the gap to the next float32, which is narrower below a power of two.
    reach = _GAPS[np.uint64(twos - (bits & 0x7FFFFF == 0))] * scale * 0.499999
    digits = np.int64(np.rint(scaled))
    for step in (10.0, 100.0, 1000.0):
        rounder = np.rint(scaled * (1 / step)) * step
        digits = select(abs(rounder - scaled) < reach, np.int64(rounder), digits)
    return (digits, lead) if digits < 10**9 else (10**8, lead + 1)


@inline
def _spread(number: int) -> int:
    """The eight digits of a number, one in each byte, the first in the lowest."""
    high = number // 10_000
    fours = high | (number - high * 10_000) << 32
    high = (fours * 5243) >> 19 & 0x0000007F_0000007F  # each half divided by 100
    pairs = high | (fours - high * 100) << 16
    high = (pairs * 103) >> 10 & 0x000F_000F_000F_000F  # each quarter divided by 10
    return high | (pairs - high * 10) << 8


@inline
def _write_value(out: Bytes, at: int, value: np.float32, bits: int) -> int:
    out[np.uint64(at)] = ord("-")
    at += bits >> 31
    digits, lead = _nine_digits(abs(value), bits) if value != 0 else (0, 0)
    first = digits // 10**8
    rest = _spread(digits - first * 10**8)
    count = 9 - (_leading_zeros(rest) >> 3)
    if -4 <= lead < 0:
        _store_eight(out, at, _ZERO_POINT)
        at += 1 - lead
        out[np.uint64(at)] = 48 + first
        _store_eight(out, at + 1, rest + _ZEROS)
        return at + count
    whole = lead + 1 if 0 <= lead < 7 else 1
    out[np.uint64(at)] = 48 + first
    _store_eight(out, at + 1, rest + _ZEROS)
    out[np.uint64(at + whole)] = ord(".")
    _store_eight(out, at + whole + 1, (rest >> 8 * (whole - 1)) + _ZEROS)
    at += max(count, whole + 1) + 1  # always a decimal, or the row "7 2" would look like a header
    if whole == lead + 1:
        return at
    out[at], out[at + 1] = ord("e"), ord("-") if lead < 0 else ord("+")
    out[at + 2], out[at + 3] = 48 + abs(lead) // 10, 48 + abs(lead) % 10
    return at + 4


@kernel
def write_rows(labels: Bytes, ends: Longs, values: Floats, bits: Array, separator: int, out: Bytes) -> int:
    """Write each row's label and finite values as a line. `bits` is `values` as uint32. Returns the bytes used."""
    at = start = 0
    for row in range(len(values)):
        for place in range(start, ends[row]):
            out[at] = labels[place]
            at += 1
        start = ends[row]
        for column in range(values.shape[1]):
            at = _write_value(out, at, values[row, column], np.int64(bits[row, column]))
            out[np.uint64(at)] = separator
            at += 1
        out[at - 1] = 10
    return at
