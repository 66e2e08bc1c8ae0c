"""Lifetimes, errors, and the conversion of values to and from C."""

from __future__ import annotations

import ctypes
import itertools
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Generic, NoReturn, TypeVar, Union, overload

from ._enums import Intent, Status, Works
from ._native import lib

T = TypeVar("T")
H = TypeVar("H", bound="Handle")
StrPath = Union[str, bytes, "os.PathLike[str]", "os.PathLike[bytes]"]


class Error(Exception):
    """A call failed, or a file could not be read. "It does not run" is an answer, not an error."""

    def __init__(self, message: str, status: Status, offset: int | None) -> None:
        super().__init__(message, status, offset)
        self.message = message
        self.status = status
        self.offset = offset

    def __str__(self) -> str:
        return plain(self.message)


class Handle:
    """A C object. It holds what it was made from, so its pointer is valid while it lives."""

    _as_parameter_: ctypes.c_void_p
    _parents: tuple[object, ...]

    def __init__(self) -> None:
        raise TypeError(f"{type(self).__name__} objects come only from the library")

    @classmethod
    def _borrowed(cls: type[H], pointer: int, *parents: object) -> H:
        self = object.__new__(cls)
        self._as_parameter_ = ctypes.c_void_p(pointer)
        self._parents = parents
        return self

    @classmethod
    def _owned(cls: type[H], pointer: int, free: Callable[[int], None], *parents: object) -> H:
        self = object.__new__(cls)
        self._own(pointer, free, *parents)
        return self

    def _own(self, pointer: int, free: Callable[[int], None], *parents: object) -> None:
        self._as_parameter_ = ctypes.c_void_p(pointer)
        self._parents = parents
        # The finalizer holds the parents too, so that a collected cycle frees children first.
        # At exit nothing is freed, since other threads may still be at work.
        weakref.finalize(self, _release, free, pointer, parents).atexit = False

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, type(self))
            and other._as_parameter_.value == self._as_parameter_.value
        )

    def __hash__(self) -> int:
        return hash(self._as_parameter_.value)

    def __reduce__(self) -> NoReturn:
        raise TypeError(f"{type(self).__name__} objects cannot be copied or pickled")


def _release(free: Callable[[int], None], pointer: int, _parents: object) -> None:
    free(pointer)


class Getter(Generic[T]):
    """A read-only attribute: the converted result of a C getter."""

    def __init__(self, function: Any, convert: Callable[[Any], T], *arguments: int) -> None:
        self._function, self._convert, self._arguments = function, convert, arguments

    @overload
    def __get__(self, handle: None, owner: type) -> Getter[T]: ...
    @overload
    def __get__(self, handle: Handle, owner: type) -> T: ...
    def __get__(self, handle: Handle | None, owner: type) -> T | Getter[T]:
        return self if handle is None else self._convert(self._function(handle, *self._arguments))

    def __set__(self, handle: Handle, value: NoReturn) -> None:
        raise AttributeError("this attribute is read-only")


def call(function: Any, *arguments: object) -> Any:
    """Calls a function whose last parameter is `fatinspect_error **`."""
    pointer = ctypes.c_void_p()
    try:
        result = function(*arguments, ctypes.byref(pointer))
        error = error_or_none(pointer.value)
    finally:
        lib.error_free(pointer)
    if error is not None:
        raise error
    return result


def each(getter: Any, *arguments: object) -> Iterator[Any]:
    """The results of an indexed getter, up to its first NULL."""
    results = (getter(*arguments, index) for index in itertools.count())
    return itertools.takewhile(lambda result: result is not None, results)


def version() -> str:
    return text(lib.version())


def text(value: bytes) -> str:
    return os.fsdecode(value)


def text_or_none(value: bytes | None) -> str | None:
    return None if value is None else text(value)


def plain(value: str) -> str:
    """Escapes whatever a name from a file could do to a terminal or a log."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)


def named(name_of: Any, kind: Callable[[str], T]) -> Callable[[int], T]:
    """Converts a value of a C enum through its stable name."""
    return lambda value: kind(text(name_of(value)))


def intent_or_none(value: int) -> Intent | None:
    return Intent(text(lib.intent_name(value))) if value else None


def works_of(value: int) -> Works:
    return Works(text(lib.works_name(value)))


def known(value: int) -> int | None:
    return None if value < 0 else value


def version_or_none(value: int) -> tuple[int, int] | None:
    return (value // 1000, value % 1000 // 10) if value else None


def error_or_none(pointer: int | None) -> Error | None:
    if pointer is None:
        return None
    status = Status(text(lib.status_name(lib.error_code(pointer))))
    return Error(text(lib.error_message(pointer)), status, known(lib.error_offset(pointer)))


def c_string(value: StrPath) -> bytes:
    encoded = os.fsencode(value)
    if b"\0" in encoded:
        raise ValueError(f"embedded null byte in {value!r}")
    return encoded


def c_string_or_null(value: StrPath | None) -> bytes | None:
    return None if value is None else c_string(value)


def c_strings(values: Iterable[StrPath]) -> ctypes.Array[ctypes.c_char_p]:
    """A NULL-ended array. A lone string counts as one item, and not as its letters."""
    items = [c_string(value) for value in ([values] if isinstance(values, str) else values)]
    return (ctypes.c_char_p * (len(items) + 1))(*items)


def c_handles(handles: Sequence[Handle]) -> ctypes.Array[ctypes.c_void_p]:
    return (ctypes.c_void_p * len(handles))(*(handle._as_parameter_ for handle in handles))


def c_unsigned(name: str, value: int | None, bits: int = 64, least: int = 1) -> int:
    """ctypes would wrap a number that is out of range, and C would take 0 for "not set"."""
    if value is not None and not least <= value < 1 << bits:
        raise ValueError(f"{name} must be from {least} to {(1 << bits) - 1}, not {value}")
    return value or 0


def c_flags(*choices: tuple[int, bool]) -> int:
    return sum(flag for flag, chosen in choices if chosen)
