"""Count which items come near which, and keep a bounded number of them for each item."""

from typing import NamedTuple

from wordvane.arrays import Array, Floats, Ids, Longs
from wordvane.kernels.jit import inline, kernel


class Rows(NamedTuple):
    """Sparse rows: item i has the entries starts[i] to starts[i + 1]."""

    starts: Longs
    items: Ids
    weights: Floats


class Scratch(NamedTuple):
    """One thread's arrays, each as long as the vocabulary. The sums are zero between rows."""

    sums: Array  # of the earlier and the new weights
    new_sums: Array
    touched: Ids


@kernel
def list_places(ids: Ids, first: int, last: int, fill: Longs, places: Ids) -> None:
    """Sort the places from `first` to `last` by item. `fill` has each item's first slot, and ends with the next's."""
    for at in range(first, last):
        item = ids[at]
        if 0 <= item < len(fill):
            places[fill[item]] = at - first
            fill[item] += 1


@inline
def _is_ahead(keys: Array, a: int, b: int) -> bool:
    return bool(keys[a] > keys[b] or (keys[a] == keys[b] and a < b))


@inline
def _take_best(keys: Array, touched: Ids, count: int, out: Ids, start: int, room: int) -> int:
    """Write the touched items with the highest positive keys from `start` on, best first. Returns how many."""
    size = 0
    for index in range(count if room else 0):
        item = touched[index]
        if keys[item] > 0 and (size < room or _is_ahead(keys, item, out[start + size - 1])):
            size = min(size + 1, room)
            at = start + size - 1
            while at > start and _is_ahead(keys, item, out[at - 1]):
                out[at] = out[at - 1]
                at -= 1
            out[at] = item
    return size


@kernel
def count_rows(
    ids: Ids,
    first: int,
    places: Ids,
    place_starts: Longs,
    window: Array,
    items: Longs,
    earlier: Rows,
    reserved: int,
    scratch: Scratch,
    out: Rows,
    totals: Array,
) -> None:
    """Add the neighbours of the `items`' places to their earlier rows, and write the best into the slots of `out`.

    `window` has the weight at each distance: in row 0 before a place, and in row 1 after it. A row's slots beyond
    `reserved` go to the most frequent of the rest in the new text. Unused slots keep their weight of 0.
    """
    sums, new_sums, touched = scratch
    for item in items:
        count = 0
        for at in range(earlier.starts[item], earlier.starts[item + 1]):
            other = earlier.items[at]
            if sums[other] == 0 and earlier.weights[at] > 0:
                sums[other], touched[count] = earlier.weights[at], other
                count += 1
        total = 0.0
        for index in range(place_starts[item], place_starts[item + 1]):
            for side in range(2):
                at = first + places[index]
                for distance in range(window.shape[1]):
                    at += 2 * side - 1
                    if not 0 <= at < len(ids) or ids[at] < 0:
                        break
                    other, weight = ids[at], window[side, distance]
                    if other < len(sums) and other != item:
                        if sums[other] == 0:
                            touched[count] = other
                            count += 1
                        sums[other] += weight
                        new_sums[other] += weight
                        total += weight
        totals[item] += total
        start, room = out.starts[item], out.starts[item + 1] - out.starts[item]
        size = _take_best(sums, touched, count, out.items, start, min(room, reserved))
        for index in range(count):  # the small share of the sum ranks those that the new text lacks
            new_sums[touched[index]] += 1e-9 * sums[touched[index]]
        for at in range(start, start + size):
            new_sums[out.items[at]] = 0
        size += _take_best(new_sums, touched, count, out.items, start + size, room - size)
        for at in range(start, start + size):
            out.weights[at] = sums[out.items[at]]
        for index in range(count):
            sums[touched[index]] = new_sums[touched[index]] = 0
