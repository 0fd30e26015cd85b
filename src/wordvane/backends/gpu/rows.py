# mypy: disable-error-code="untyped-decorator"
"""How kernels read and change rows that other programs are changing too.

`rows` are 64-bit offsets, and broadcast against `columns`, as `wanted` does.
"""

import triton
import triton.language as tl


@triton.jit
def load_rows(
    weights: tl.tensor, rows: tl.tensor, wanted: tl.tensor, columns: tl.tensor, width: tl.tensor
) -> tl.tensor:
    """Passes by the first-level cache, which never learns of others' changes."""
    return tl.load(weights + rows[:, None] + columns, wanted[:, None] & (columns < width), 0.0, cache_modifier=".cg")


@triton.jit
def add_to_rows(
    weights: tl.tensor, rows: tl.tensor, wanted: tl.tensor, columns: tl.tensor, width: tl.tensor, changes: tl.tensor
) -> None:
    tl.atomic_add(weights + rows[:, None] + columns, changes, wanted[:, None] & (columns < width), sem="relaxed")
