"""Rewriting binaries, so that they keep only the code that some GPUs load."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable

from . import _native
from ._devices import Device, as_devices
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
from ._options import Options, c_options


class Slimmed(Handle):
    """What became of the input, or of a file in it. It is true only if no file failed."""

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
    def parts(self) -> list[Slimmed]:
        return [Slimmed._borrowed(item, self) for item in each(lib.slimmed_part, self)]

    @property
    def warnings(self) -> list[str]:
        return [text(line) for line in each(lib.slimmed_warning, self)]

    def __bool__(self) -> bool:
        return self.error is None

    def __repr__(self) -> str:
        return f"<Slimmed {self.path!r} {self.outcome}, {self.old_size} to {self.new_size} bytes>"


def slim(
    path: StrPath,
    *,
    gpus: Device | str | Iterable[Device | str] = (),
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
    settings = c_options(options)
    request = _native.Slimming(
        size=ctypes.sizeof(_native.Slimming),
        flags=c_flags(
            (_native.SLIM_IN_PLACE, in_place),
            (_native.SLIM_DRY_RUN, dry_run),
            (_native.SLIM_COMPRESS, compress),
            (_native.SLIM_KEEP_PTX, keep_ptx),
            (_native.SLIM_NVIDIA, nvidia),
        ),
        path=c_string(path),
        output=c_string_or_null(output),
        devices=c_handles(devices),
        device_count=len(devices),
        options=None if settings is None else ctypes.pointer(settings),
    )
    return Slimmed._owned(call(lib.slim, request), lib.slimmed_free)
