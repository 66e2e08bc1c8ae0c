"""One-call functions that say whether code runs on a GPU."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterable
from typing import NamedTuple, SupportsIndex, Union

from ._answers import Answer, FileAnswer
from ._devices import Device, Gpu, as_device
from ._files import open, open_bytes
from ._handle import StrPath, c_string_or_null, call, known
from ._native import lib

Buffer = Union[bytes, bytearray, memoryview]


class Choice(NamedTuple):
    """`position` is the index of the chosen image. If no image runs, `position` is None, and
    `answer` is for the image that came closest."""

    position: int | None
    answer: Answer

    def __bool__(self) -> bool:
        return self.position is not None


def _device(gpu: Gpu | int) -> Device:
    return Device.local(gpu.__index__()) if isinstance(gpu, SupportsIndex) else as_device(gpu)


def ask(binary: StrPath | Buffer, gpu: Gpu | int = 0) -> FileAnswer:
    """Can this file, or these bytes, run on the GPU? A number names a GPU of this machine."""
    file = open(binary) if isinstance(binary, (str, os.PathLike)) else open_bytes(binary)
    is_image = file.format in ("cubin", "ptx", "fatbin")
    return file.answer(_device(gpu), deep=is_image)


def choose_image(
    images: Iterable[Buffer | str], gpu: Gpu | int = 0, *, kernel: str | None = None
) -> Choice:
    """Picks the best of several cubins, PTX texts and fatbins that runs on the GPU.

    A `str` is PTX text. With `kernel`, the kernel of that mangled name must run too.
    """
    if isinstance(images, (str, bytes, bytearray, memoryview)):
        raise TypeError("give a list of images; for one image, use ask()")
    kept = [each.encode() if isinstance(each, str) else bytes(memoryview(each)) for each in images]
    device = _device(gpu)
    answer = ctypes.c_void_p()
    position = call(
        lib.choose_image,
        ctypes.cast((ctypes.c_char_p * len(kept))(*kept), ctypes.POINTER(ctypes.c_void_p)),
        (ctypes.c_size_t * len(kept))(*map(len, kept)),
        len(kept),
        c_string_or_null(kernel),
        device,
        ctypes.byref(answer),
    )
    return Choice(known(position), Answer._owned(answer.value or 0, lib.answer_free, kept, device))
