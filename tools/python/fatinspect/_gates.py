"""Checks and diffs, under keywords and under a policy file."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable
from typing import TYPE_CHECKING, Union

from . import _native
from ._devices import Device, as_devices
from ._files import Scan, scan, scan_under
from ._handle import (
    Handle,
    StrPath,
    c_flags,
    c_handles,
    c_string,
    c_string_or_null,
    c_strings,
    c_unsigned,
    call,
    each,
    text,
)
from ._native import lib
from ._reports import Report
from ._trace import as_trace

if TYPE_CHECKING:
    from ._trace import Trace

Gpus = Union[Device, str, Iterable[Union[Device, str]]]


class _Gate:
    """The policy and options of a file, or else empty ones, for keywords to override."""

    def __init__(self, which: int, path: StrPath | None, deep: bool) -> None:
        self.which = which
        self.config: Handle | None = None
        self.devices: list[Device] = []
        self.policy = _native.Policy(size=ctypes.sizeof(_native.Policy))
        self.options = _native.Options(size=ctypes.sizeof(_native.Options))
        if path is not None:
            self.config = Handle._owned(call(lib.config_open, c_string(path)), lib.config_free)
            policy = call(lib.config_policy, self.config, which).contents
            options = lib.config_options(self.config, which).contents
            self.policy = _native.Policy.from_buffer_copy(policy)
            self.options = _native.Options.from_buffer_copy(options)
        if deep:
            self.policy.flags |= _native.DEEP
            self.options.flags |= _native.CHECK_RECORDS | _native.SEARCH_COMPRESSED

    def values(self, key: str) -> list[str]:
        found = each(lib.config_value, self.config, self.which, key.encode()) if self.config else ()
        return [text(value) for value in found]

    def override(self, **fields: object) -> None:
        for name, value in fields.items():
            if value is not None:
                setattr(self.policy, name, value)

    def device(self, gpu: Device | str) -> Device:
        """One that is only named gets the file's driver and JIT switches, as in the tool."""
        if isinstance(gpu, Device):
            return gpu
        return Device(
            gpu,
            driver=None if "@" in gpu else next(iter(self.values("driver")), None),
            force_jit=bool(self.values("force-jit")),
            disable_jit=bool(self.values("disable-jit")),
        )

    def judge_for(self, gpus: Gpus) -> None:
        listed = [gpus] if isinstance(gpus, (Device, str)) else gpus
        self.devices = [self.device(gpu) for gpu in listed]
        if self.devices:
            self.override(devices=c_handles(self.devices), device_count=len(self.devices))

    def accept(self, allow: Iterable[str], deny: Iterable[str], baseline: StrPath | None) -> None:
        self.override(
            allow=c_strings(allow) if allow else None,
            deny=c_strings(deny) if deny else None,
            baseline=c_string_or_null(baseline),
        )

    def scan(self, source: Scan | StrPath | None) -> Scan:
        if isinstance(source, Scan):
            return source
        if source is None and not self.values("paths"):
            raise ValueError("give a path to check, or a policy file that has `paths`")
        return scan_under(self.options, self.values("paths") if source is None else [source])


def _size_text(size: int | str | None) -> bytes | None:
    return None if size is None else c_string(str(size))


def check(
    source: Scan | StrPath | None = None,
    *,
    config: StrPath | None = None,
    gpus: Gpus = (),
    archs: str | None = None,
    dialect: str | None = None,
    floor: str | None = None,
    max_driver: str | None = None,
    max_size: int | None = None,
    max_code_size: int | None = None,
    max_registers: int | None = None,
    max_stack: int | str | None = None,
    max_shared: int | str | None = None,
    min_block: int | None = None,
    allow: Iterable[str] = (),
    deny: Iterable[str] = (),
    baseline: StrPath | None = None,
    deep: bool = False,
    no_jit: bool = False,
    no_stubs: bool = False,
    no_debug: bool = False,
    no_lineinfo: bool = False,
    no_surplus: bool = False,
    newest_ptx: bool = False,
    together: bool = False,
    used: Trace | StrPath | None = None,
) -> Report:
    """Holds a path or a scan against a policy: see fatinspect_policy in fatinspect.h.

    `config` names a policy file, whose keys the keywords override.
    """
    gate = _Gate(_native.GATE_CHECK, config, deep)
    used = as_trace(used)
    gate.judge_for(gpus)
    if used is not None and not gate.policy.device_count:
        gate.judge_for(used.gpus)
    gate.accept(allow, deny, baseline)
    gate.policy.flags |= c_flags(
        (_native.POLICY_NO_JIT, no_jit),
        (_native.POLICY_NO_STUBS, no_stubs),
        (_native.POLICY_NO_DEBUG, no_debug),
        (_native.POLICY_NO_LINEINFO, no_lineinfo),
        (_native.POLICY_NO_SURPLUS, no_surplus),
        (_native.POLICY_NEWEST_PTX, newest_ptx),
        (_native.POLICY_TOGETHER, together),
    )
    gate.override(
        archs=c_string_or_null(archs),
        dialect=c_string_or_null(dialect),
        floor=c_string_or_null(floor),
        max_driver=c_string_or_null(max_driver),
        max_size=c_unsigned("max_size", max_size) or None,
        max_code_size=c_unsigned("max_code_size", max_code_size) or None,
        max_registers=c_unsigned("max_registers", max_registers) or None,
        max_stack=_size_text(max_stack),
        max_shared=_size_text(max_shared),
        min_block=c_unsigned("min_block", min_block) or None,
        used=None if used is None else used._as_parameter_,
    )
    files = gate.scan(source)
    return Report._owned(call(lib.check, files, gate.policy), lib.report_free, files, gate, used)


def diff(
    before: Scan | StrPath,
    after: Scan | StrPath,
    *,
    config: StrPath | None = None,
    gpus: Gpus = (),
    max_growth: int | str | None = None,
    allow: Iterable[str] = (),
    deny: Iterable[str] = (),
    baseline: StrPath | None = None,
    deep: bool = False,
) -> Report:
    """Compares two releases, on all known GPUs unless some are given. Lost support fails.

    `max_growth` is in bytes, or a text such as "5%".
    """
    gate = _Gate(_native.GATE_DIFF, config, deep)
    gate.judge_for(gpus)
    gate.accept(allow, deny, baseline)
    gate.override(max_growth=_size_text(max_growth))
    old, new = gate.scan(before), gate.scan(after)
    pointer = call(lib.diff_with_policy, old, new, gate.policy)
    return Report._owned(pointer, lib.report_free, old, new, gate)


def write_config(source: Scan | StrPath, path: StrPath, *, gpus: Gpus = ()) -> None:
    """Writes a first policy file, which holds later builds to what this one does today."""
    devices = as_devices(gpus)
    files = source if isinstance(source, Scan) else scan(source)
    call(lib.config_write_first, files, c_handles(devices), len(devices), c_string(path))
