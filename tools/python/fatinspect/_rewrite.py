"""Rewriting binaries: slimming removes code for other GPUs, and precompiling adds machine code."""

from __future__ import annotations

import contextlib
import ctypes
import itertools
import subprocess
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from . import _native
from ._devices import Device, Gpus, as_devices
from ._enums import SlimOutcome
from ._handle import (
    Getter,
    Handle,
    StrPath,
    c_flags,
    c_handles,
    c_string,
    c_string_or_null,
    call,
    each,
    error_or_none,
    named,
    text,
    text_or_none,
    version_or_none,
)
from ._native import lib
from ._options import Options, c_options, default_jobs
from ._summary import Outcome

S = TypeVar("S", bound="Slimmed")


class Slimmed(Handle):
    """What slim() did to the input, or to a file in it. It is true only if no file failed."""

    path = Getter(lib.slimmed_path, text)
    outcome = Getter(lib.slimmed_outcome, named(lib.slim_outcome_name, SlimOutcome))
    note = Getter(lib.slimmed_note, text_or_none)
    error = Getter(lib.slimmed_error, error_or_none)
    old_size = Getter(lib.slimmed_old_size, int)
    new_size = Getter(lib.slimmed_new_size, int)
    closed_saving = Getter(lib.slimmed_closed_saving, int)
    is_estimate = Getter(lib.slimmed_is_estimate, bool)
    needed_driver = Getter(lib.slimmed_needed_driver, version_or_none)

    @property
    def parts(self: S) -> list[S]:
        return [self._borrowed(item, self) for item in each(lib.slimmed_part, self)]

    @property
    def warnings(self) -> list[str]:
        return [text(line) for line in each(lib.slimmed_warning, self)]

    def __bool__(self) -> bool:
        return self.error is None

    def __repr__(self) -> str:
        sizes = f"{self.old_size} to {self.new_size} bytes"
        return f"<{type(self).__name__} {self.path!r} {self.outcome}, {sizes}>"


def _amount(which: int) -> Getter[int]:
    return Getter(lambda result: lib.slimmed_amount(result, which), int)


class Precompiled(Slimmed):
    """What precompile() did. True only if no file failed, and the result works on each GPU."""

    cubins = _amount(_native.AMOUNT_CUBINS)
    ptx_size = _amount(_native.AMOUNT_PTX_SIZE)
    retargeted = _amount(_native.AMOUNT_RETARGETED)
    refused = _amount(_native.AMOUNT_REFUSED)
    seconds = _amount(_native.AMOUNT_SECONDS)

    @property
    def compilers(self) -> list[str]:
        return [text(line) for line in each(lib.slimmed_compiler, self)]

    @property
    def outcomes(self) -> list[Outcome]:
        """Whether the whole result works, on each GPU in turn. Empty if it has no GPU code."""
        return [Outcome._borrowed(item, self) for item in each(lib.slimmed_works, self)]

    def __bool__(self) -> bool:
        return self.error is None and bool(self.outcomes) and all(self.outcomes)


def _fields(
    path: StrPath, output: StrPath | None, devices: list[Device], settings: _native.Options | None
) -> dict[str, Any]:
    return {
        "path": c_string(path),
        "output": c_string_or_null(output),
        "devices": c_handles(devices),
        "device_count": len(devices),
        "options": None if settings is None else ctypes.pointer(settings),
    }


def slim(
    path: StrPath,
    *,
    gpus: Gpus = (),
    output: StrPath | None = None,
    in_place: bool = False,
    dry_run: bool = False,
    compress: bool = False,
    keep_ptx: bool = False,
    nvidia: bool = False,
    options: Options | None = None,
) -> Slimmed:
    """Slims a binary, an archive, a wheel or a folder: see fatinspect_slimming in fatinspect.h."""
    devices = as_devices(gpus)
    request = _native.Slimming(
        size=ctypes.sizeof(_native.Slimming),
        flags=c_flags(
            (_native.SLIM_IN_PLACE, in_place),
            (_native.SLIM_DRY_RUN, dry_run),
            (_native.SLIM_COMPRESS, compress),
            (_native.SLIM_KEEP_PTX, keep_ptx),
            (_native.SLIM_NVIDIA, nvidia),
        ),
        **_fields(path, output, devices, c_options(options)),
    )
    return Slimmed._owned(call(lib.slim, request), lib.slimmed_free)


class _Compilers:
    """The callbacks of one run. An exception in them, or `stop`, ends it."""

    def __init__(self, progress: Callable[[str, int, int], object] | None) -> None:
        self.progress = progress
        self.stop = threading.Event()
        self.failure: BaseException | None = None

    def run(self, command: Any, folder: bytes, output: int, size: int, _data: object) -> int:
        words = list(itertools.takewhile(lambda word: word is not None, command))
        try:
            with subprocess.Popen(
                words, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            ) as child:
                while not self.stop.is_set():
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        printed = child.communicate(timeout=0.1)[0][: size - 1] + b"\0"
                        ctypes.memmove(output, printed, len(printed))
                        return child.returncode
                child.kill()
        except OSError:
            pass
        return -1

    def go_on(self, task: bytes, done: int, total: int, _data: object) -> bool:
        try:
            if self.progress:
                self.progress(text(task), done, total)
        except BaseException as failure:
            self.failure = failure
            self.stop.set()
        return not self.stop.is_set()


def precompile(
    path: StrPath,
    *,
    gpus: Gpus,
    output: StrPath | None = None,
    in_place: bool = False,
    dry_run: bool = False,
    ptxas: StrPath | None = None,
    retarget: bool = False,
    nvidia: bool = False,
    progress: Callable[[str, int, int], object] | None = None,
    options: Options | None = None,
) -> Precompiled:
    """Adds machine code for the GPUs, from the input's own PTX: see fatinspect_precompiling.

    It uses all cores, unless `options.jobs` is set. `progress` gets a task, how much of it is done,
    and its total.
    """
    devices = as_devices(gpus)
    compilers = _Compilers(progress)
    go_on = _native.ProgressFunction(compilers.go_on)
    settings = c_options(options) or _native.Options(size=ctypes.sizeof(_native.Options))
    settings.jobs = settings.jobs or default_jobs()
    settings.progress = ctypes.cast(go_on, ctypes.c_void_p)
    request = _native.Precompiling(
        size=ctypes.sizeof(_native.Precompiling),
        flags=c_flags(
            (_native.SLIM_IN_PLACE, in_place),
            (_native.SLIM_DRY_RUN, dry_run),
            (_native.SLIM_NVIDIA, nvidia),
            (_native.PRECOMPILE_RETARGET, retarget),
        ),
        ptxas=c_string_or_null(ptxas),
        run=_native.RunFunction(compilers.run),
        **_fields(path, output, devices, settings),
    )

    def work() -> Precompiled:
        return Precompiled._owned(call(lib.precompile, request), lib.slimmed_free)

    # On another thread, so that this one can take Ctrl-C, which a callback would lose.
    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(work).result()
        finally:
            compilers.stop.set()
            if compilers.failure:
                raise compilers.failure from None
