"""Rows of float32 to decimal text and back, exactly."""

import numpy as np

from wordvane.arrays import Array, Bytes, Floats, Longs
from wordvane.kernels.jit import inline, kernel

WIDEST = 16  # bytes of a written value and its separator: -1.23456789e-38 or -0.000123456789

_ZERO = 64
_TENS = np.array([float(f"1e{power}") for power in range(-_ZERO, _ZERO)])  # _TENS[_ZERO] is 1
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


@inline
def _shortest(size: np.float32, bits: int) -> tuple[int, int]:
    """Few digits, and their power of ten, that read back as the positive `size`."""
    lead = max((((bits >> 23 & 255) - 127) * 1233) >> 12, -38)  # the first digit's power, or one less
    lead += size >= _TENS[np.uint64(_ZERO + lead + 1)]
    while size < _TENS[np.uint64(_ZERO + lead)]:
        lead -= 1
    digits, power = 0, 0
    for count in range(9, 5, -1):  # nine digits identify any float32
        tried_power = lead - count + 1
        tried = np.int64(size * _TENS[np.uint64(_ZERO - tried_power)] + 0.5)
        value, sure = _rounded(tried, tried_power)
        fits = (count == 9) | (sure & (value == size))
        digits, power = tried if fits else digits, tried_power if fits else power
    while digits % 10 == 0:
        digits, power = digits // 10, power + 1
    return digits, power


@inline
def _write_digits(out: Bytes, at: int, digits: int, count: int) -> int:
    rest = np.uint64(digits)
    for place in range(at + count - 1, at - 1, -1):
        out[np.uint64(place)] = rest % np.uint64(10) + np.uint64(48)
        rest //= np.uint64(10)
    return at + count


@inline
def _write_value(out: Bytes, at: int, value: np.float32, bits: int) -> int:
    out[np.uint64(at)] = ord("-")
    at += bits >> 31
    digits, power = _shortest(abs(value), bits) if value != 0 else (0, 0)
    count = 1
    for place in range(1, 9):
        count += digits >= _TENS[_ZERO + place]
    lead = power + count - 1
    exponent = 0 if -4 <= lead < 7 else lead
    lead, power = lead - exponent, power - exponent
    while power >= 0:  # always a decimal, or the row "7 2" would look like a header
        digits, power = 10 * digits, power - 1
    whole = max(lead, 0) + 1
    end = _write_digits(out, at + 1, digits, whole - power)
    for place in range(at, at + whole):
        out[np.uint64(place)] = out[np.uint64(place + 1)]
    out[np.uint64(at + whole)] = ord(".")
    if exponent:
        out[end], out[end + 1] = ord("e"), ord("-") if exponent < 0 else ord("+")
        end = _write_digits(out, end + 2, abs(exponent), 2)
    return end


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
