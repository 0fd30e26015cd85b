"""The kernels that read and write decimal text, against Python's and NumPy's own conversions."""

import numpy as np
import pytest

from wordvane.formats.text import compiled_lines
from wordvane.kernels.decimals import read_rows


def any_floats(count):
    rng = np.random.default_rng(0)
    bits = rng.integers(0, 2**32, count, np.uint32)
    edges = np.concatenate([2.0 ** np.arange(-149, 128), 10.0 ** np.arange(-44, 39)]).astype(np.float32)
    beside = [edges.view(np.uint32) + step for step in (0, 1)] + [edges.view(np.uint32) - 1]
    values = np.concatenate([bits, *beside, np.uint32([1 << 31, 0x7F7FFFFF])]).view(np.float32)
    return np.concatenate([values[np.isfinite(values)], rng.standard_normal(count, np.float32)])


def read(numerals):
    """Each numeral's value, and whether the kernel vouches for it."""
    data = np.frombuffer("".join(f"w {numeral}\n" for numeral in numerals).encode(), np.uint8)
    values, places = np.empty((len(numerals), 1), np.float32), np.empty((len(numerals), 3), np.int64)
    assert read_rows(data, values, places) == (len(numerals), len(numerals))
    return values[:, 0], places[:, 2] >= 0


def written(values):
    return bytes(compiled_lines([""] * len(values), values[:, None])).decode().split()


def test_every_float32_is_written_so_that_it_comes_back():
    values = any_floats(100_000)
    assert np.float32(list(map(float, written(values)))).tobytes() == values.tobytes()


def test_ordinary_values_are_written_as_numpy_writes_them():
    values = np.random.default_rng(1).uniform(0.001, 50, 5000).astype(np.float32)
    values = np.concatenate([values, -values.round(2), np.float32([0, 1, 100, 0.5])])
    assert written(values) == list(map(str, values))


@pytest.mark.parametrize("form", ["%.9g", "%f", "%.5g", "%.17g", "%.18e", "%.30f", "%E"])
def test_reads_what_python_reads(form):
    numerals = [form % value for value in any_floats(10_000).tolist()]
    values, sure = read(numerals)
    assert values[sure].tobytes() == np.float32(np.float64(numerals)[sure]).tobytes()
    assert sure[-10_000:].all()


def test_leaves_ties_and_oddities_to_python():
    odd = ["16777217", "1.000000059604644775390625", "1e39", "1e", "1e99999999999999999999", "9" * 30, "-", "."]
    assert not read([*odd, "nan", "1_0", "1.0.0", "1-2", "0x1", "1 2", "", "1,5"])[1].any()
