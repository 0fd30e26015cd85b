"""Parse a pickle into plain data. Nothing that it names is imported or called: a call is only recorded.

`pickle.Unpickler` with a restricted `find_class` would not do. A few bytes make it allocate gigabytes for its memo,
or overflow the C stack by hashing nested tuples.
"""

import pickle
import struct
from collections.abc import Callable, Container, Iterator
from typing import Any

from wordvane import machine

DEEPEST = 100
MOST_PENDING = 1 << 20  # values on the stack; Python stores lists and dicts 1,000 entries at a time
MOST_NAMES = 1000
_LONGEST_NAME = 500
_STEPS_A_CHECK = 1 << 16
_MEMORY_RESERVE = 1 << 26
_VIEWED_FROM = 1 << 16  # longer bytes are an array's, and are not copied

_NUMBERS = {
    code[0]: struct.Struct(layout)
    for code, layout in [
        (pickle.BININT1, "<B"),
        (pickle.BININT2, "<H"),
        (pickle.BININT, "<i"),
        (pickle.BINFLOAT, ">d"),
    ]
}
# The number of bytes in which each opcode gives a length, or a place in the memo.
_TEXTS = {pickle.SHORT_BINUNICODE[0]: 1, pickle.BINUNICODE[0]: 4, pickle.BINUNICODE8[0]: 8}
_PUTS = {pickle.BINPUT[0]: 1, pickle.LONG_BINPUT[0]: 4}
_GETS = {pickle.BINGET[0]: 1, pickle.LONG_BINGET[0]: 4}
_INTEGERS = {pickle.LONG1: 1, pickle.LONG4: 4}
_BYTES = {
    pickle.SHORT_BINSTRING: 1,
    pickle.BINSTRING: 4,
    pickle.SHORT_BINBYTES: 1,
    pickle.BINBYTES: 4,
    pickle.BINBYTES8: 8,
    pickle.BYTEARRAY8: 8,
}
_MEMOIZE = pickle.MEMOIZE[0]
_CONSTANTS = {pickle.NONE: None, pickle.NEWTRUE: True, pickle.NEWFALSE: False, pickle.EMPTY_TUPLE: ()}
_TUPLES = {pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
_CALLS = {pickle.REDUCE: 1, pickle.NEWOBJ: 1, pickle.NEWOBJ_EX: 2}
_PLAIN = frozenset({str, bytes, int, float, bool, type(None), memoryview})


class Record:
    """A class or a function that a pickle names, or an object that it asks to be made by calling one.

    Attributes:
        name: the module and name. It is empty for a wrapped dict key, and for the call of another call's result.
        arguments: those of the call, or None if this is the class or function itself.
        state: what the object would be filled with, which is usually a dict of attributes.
        entries: what would be appended to it, or its keys and values in turn.
    """

    __slots__ = ("arguments", "entries", "name", "state")

    def __init__(self, name: str, arguments: tuple[Any, ...] | None = None) -> None:
        self.name, self.arguments = name, arguments
        self.state: Any = None
        self.entries: list[Any] | None = None

    def get(self, attribute: str, default: Any = None) -> Any:
        """An attribute of the object. Python 2 wrote their names as bytes."""
        state = self.state
        if type(state) is tuple and len(state) == 2:  # a class with __slots__
            state = state[1]
        if type(state) is not dict:
            return default
        return state[attribute] if attribute in state else state.get(attribute.encode(), default)


def as_text(value: object) -> str | None:
    """A short string that Python 2 or 3 wrote, or else None."""
    if isinstance(value, str | bytes) and len(value) <= _LONGEST_NAME:
        return value if isinstance(value, str) else value.decode("latin-1")
    return None


def _as_key(key: object) -> object:
    """Any other key is wrapped, since hashing it could take unbounded time or stack."""
    is_simple = type(key) in (str, bytes) or (type(key) is int and key.bit_length() <= 64)
    return key if is_simple else Record("", (key,))


def as_dict(value: object) -> dict[Any, Any]:
    """A dict, or the entries of an OrderedDict or a defaultdict. Anything else is empty."""
    if isinstance(value, Record) and value.entries:
        return dict(zip(map(_as_key, value.entries[::2]), value.entries[1::2], strict=True))
    return value if isinstance(value, dict) else {}


class Parser:
    """Reads protocols 2 to 5.

    Args:
        data: the pickle.
        most_steps: the limit on the number of opcodes.
        simplify: gets each recorded call, and returns it or a plain value to take its place.
        report: gets the number of bytes read so far.

    Attributes:
        names: the classes and functions met so far, in order.
    """

    def __init__(
        self, data: bytes, most_steps: int, simplify: Callable[[Record], object], report: Callable[[int], None]
    ) -> None:
        self._data, self._most_steps, self._simplify, self._report = data, most_steps, simplify, report
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}
        self.names: dict[str, None] = {}

    def parse(self) -> Any:
        """The pickled value. A ValueError says why there is none."""
        at = 0
        try:
            for _ in range(0, self._most_steps, _STEPS_A_CHECK):
                if (at := self._run(at)) < 0:
                    (value,) = self._stack
                    return value
                self._report(at)
                if len(self._stack) > MOST_PENDING:
                    raise ValueError(f"it has over {MOST_PENDING:,} values that belong to no list or dict")
                if (left := machine.memory_left()) is not None and left < _MEMORY_RESERVE:
                    raise MemoryError
        except (LookupError, OverflowError, struct.error) as error:
            raise ValueError("it is cut short, or refers to a value that it lacks") from error
        raise ValueError(f"it has over {self._most_steps:,} instructions, too many for a file of its size")

    def _run(self, at: int) -> int:
        """Take some steps, and return the next offset, or -1 at the end. The opcodes of a vocabulary come first."""
        data, stack, memo, push, integer = self._data, self._stack, self._memo, self._stack.append, int.from_bytes
        for _ in range(_STEPS_A_CHECK):
            code = data[at]
            at += 1
            if code == _MEMOIZE:
                memo[len(memo)] = stack[-1]
            elif code in _GETS:
                start, at = at, at + _GETS[code]
                push(memo[integer(data[start:at], "little")])
            elif code in _NUMBERS:
                push(_NUMBERS[code].unpack_from(data, at)[0])
                at += _NUMBERS[code].size
            elif code in _TEXTS:
                start = at + _TEXTS[code]
                if (at := start + integer(data[at:start], "little")) > len(data):
                    raise IndexError
                push(data[start:at].decode("utf-8", "surrogatepass"))
            elif code in _PUTS:
                start, at = at, at + _PUTS[code]
                memo[integer(data[start:at], "little")] = stack[-1]
            elif (opcode := data[at - 1 : at]) == pickle.STOP:
                return -1
            elif not self._combine(opcode):
                at = self._read(opcode, at)
        return at

    def _combine(self, opcode: bytes) -> bool:
        """Follow an opcode that has no operand, if this is one."""
        stack = self._stack
        if opcode == pickle.MARK:
            self._marks.append(len(stack))
            if len(self._marks) > DEEPEST:
                raise _too_deep()
        elif opcode in _CONSTANTS:
            stack.append(_CONSTANTS[opcode])
        elif opcode in _CALLS:
            self._call(*self._pop(1 + _CALLS[opcode]))
        elif opcode == pickle.EMPTY_DICT:
            stack.append({})
        elif opcode in (pickle.SETITEMS, pickle.SETITEM):
            self._store(self._pop_marked() if opcode == pickle.SETITEMS else self._pop(2), dict)
        elif opcode == pickle.BUILD:
            state = stack.pop()
            if type(stack[-1]) is not Record or stack[-1].arguments is None:
                raise ValueError("it gives attributes to something that is no object")
            stack[-1].state = state
        elif opcode in _TUPLES:
            stack.append(tuple(self._pop(_TUPLES[opcode])))
        elif opcode in (pickle.TUPLE, pickle.FROZENSET):
            stack.append(tuple(self._pop_marked()))
        elif opcode in (pickle.EMPTY_LIST, pickle.EMPTY_SET):
            stack.append([])
        elif opcode in (pickle.APPENDS, pickle.ADDITEMS, pickle.APPEND):
            self._store(self._pop(1) if opcode == pickle.APPEND else self._pop_marked(), list)
        elif opcode == pickle.STACK_GLOBAL:
            self._name(*self._pop(2))
        elif opcode == pickle.POP:
            stack.pop()
        elif opcode == pickle.POP_MARK:
            self._pop_marked()
        else:
            return False
        return True

    def _read(self, opcode: bytes, at: int) -> int:
        """Follow one of the rarer opcodes that have an operand, and return the offset after it."""
        data = self._data
        if opcode in (pickle.PROTO, pickle.FRAME):
            return at + (1 if opcode == pickle.PROTO else 8)
        if opcode in (pickle.GLOBAL, pickle.INT):  # Python 2 wrote integers of 33 to 64 bits as text
            count = 2 if opcode == pickle.GLOBAL else 1
            *lines, _ = data[at : at + 2 * _LONGEST_NAME].split(b"\n", count)
            if opcode == pickle.GLOBAL:
                self._name(lines[0], lines[1])
            else:
                self._stack.append(int(lines[0]))
            return at + sum(map(len, lines)) + count
        if not (width := _BYTES.get(opcode) or _INTEGERS.get(opcode)):
            raise ValueError(f"byte {at - 1:,} is the instruction {opcode!r}, which is not read")
        start = at + width
        if (stop := start + int.from_bytes(data[at:start], "little")) > len(data):
            raise IndexError
        if opcode in _INTEGERS:
            self._stack.append(int.from_bytes(data[start:stop], "little", signed=True))
        else:
            self._stack.append(data[start:stop] if stop - start < _VIEWED_FROM else memoryview(data)[start:stop])
        return stop

    def _pop(self, count: int) -> list[Any]:
        if not 0 <= count <= len(self._stack):
            raise IndexError
        start = len(self._stack) - count
        values = self._stack[start:]
        del self._stack[start:]
        return values

    def _pop_marked(self) -> list[Any]:
        return self._pop(len(self._stack) - self._marks.pop())

    def _name(self, module: object, name: object) -> None:
        if not as_text(module) or not as_text(name):
            raise ValueError("the name of a class is not a short text")
        self.names[whole := f"{as_text(module)}.{as_text(name)}"] = None
        if len(self.names) > MOST_NAMES:
            raise ValueError(f"it names over {MOST_NAMES:,} classes and functions")
        self._stack.append(Record(whole))

    def _call(self, function: object, arguments: object, *keywords: object) -> None:
        if not isinstance(function, Record) or not isinstance(arguments, tuple):
            raise ValueError("it calls something that is no class or function")
        if function.arguments is None:
            self._stack.append(self._simplify(Record(function.name, (arguments, *keywords) if keywords else arguments)))
        else:
            self._stack.append(Record("", (function, arguments, *keywords)))

    def _store(self, values: list[Any], kind: type) -> None:
        target = self._stack[-1]
        if type(target) is Record:
            target.entries = target.entries or []
            target.entries += values
        elif kind is list and isinstance(target, list):
            target += values
        elif kind is dict and isinstance(target, dict):
            target.update(zip(map(_as_key, values[::2]), values[1::2], strict=True))
        else:
            raise ValueError(f"it adds entries to something that is no {kind.__name__}")


def _too_deep() -> ValueError:
    return ValueError(f"it is nested over {DEEPEST} levels deep")


def _children(value: Any, skipped: Container[object]) -> Iterator[Any]:
    if type(value) is Record:
        yield from (value.arguments, value.entries, value.state)
    elif type(value) is dict:
        yield from value
        yield from (child for key, child in value.items() if key not in skipped)
    else:
        yield from value


def names_in(root: object, skipped: Container[object] = ()) -> set[str]:
    """The classes and functions that a value refers to, other than under the `skipped` keys and attributes."""
    names: set[str] = set()
    seen: set[int] = set()
    level = [root]
    for _ in range(DEEPEST):
        fresh = {id(value): value for value in level if type(value) not in _PLAIN and id(value) not in seen}
        if not fresh:
            return names - {""}
        seen.update(fresh)
        names.update(value.name for value in fresh.values() if type(value) is Record)
        level = [child for value in fresh.values() for child in _children(value, skipped) if type(child) not in _PLAIN]
    raise _too_deep()
