"""Checks and diffs, under keywords and under a policy file."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Union, cast

from . import _native
from ._devices import Device, as_devices
from ._files import Scan, scan, scan_under
from ._handle import Handle, StrPath, c_handles, c_string, call, each, text
from ._native import lib
from ._reports import Report
from ._trace import Trace

Gpus = Union[Device, str, Iterable[Union[Device, str]]]

# Each other keyword of check() and diff() is the key of that name.
_NOT_KEYS = ("source", "before", "after", "config", "gpus")


def _settings(path: StrPath | None, gpus: Gpus, keys: dict[str, object]) -> Handle:
    """Those of a policy file, if there is one, with each key that has a value set on top."""
    pointer = call(lib.config_new) if path is None else call(lib.config_open, c_string(path))
    config = Handle._owned(pointer, lib.config_free)
    for key, given in {"gpu": gpus, **keys}.items():
        is_list = isinstance(given, Iterable) and not isinstance(given, (str, bytes))
        for value in cast("Iterable[object]", given) if is_list else [given]:
            if isinstance(value, Device):
                call(lib.config_add_device, config, value)
            elif isinstance(value, Trace):
                call(lib.config_use_trace, config, value)
            elif isinstance(value, (str, bytes, os.PathLike)):
                call(lib.config_set, config, c_string(key), c_string(os.fsdecode(value)))
            elif value is not None:
                call(lib.config_set, config, c_string(key), c_string(str(value).lower()))
    return config


def _scan(config: Handle, gate: int, source: Scan | StrPath | None) -> Scan:
    if isinstance(source, Scan):
        return source
    paths = [text(path) for path in each(lib.config_value, config, gate, b"paths")]
    if source is None and not paths:
        raise ValueError("give a path to check, or a policy file that has `paths`")
    options = lib.config_options(config, gate).contents
    return scan_under(options, paths if source is None else [source])


def check(
    source: Scan | StrPath | None = None,
    *,
    config: StrPath | None = None,
    gpus: Gpus = (),
    driver: str | None = None,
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
    deep: bool | None = None,
    no_jit: bool | None = None,
    no_stubs: bool | None = None,
    no_debug: bool | None = None,
    no_lineinfo: bool | None = None,
    no_surplus: bool | None = None,
    newest_ptx: bool | None = None,
    together: bool | None = None,
    used: Trace | StrPath | None = None,
) -> Report:
    """Holds a path or a scan against a policy, as `fatinspect check` does.

    `config` names a policy file. The keywords replace its keys, and False turns a switch off.
    """
    keys = {name: value for name, value in locals().items() if name not in _NOT_KEYS}
    for budget in ("max_size", "max_code_size", "max_registers", "min_block"):
        keys[budget] = keys[budget] or None
    settings = _settings(config, gpus, keys)
    files = _scan(settings, _native.GATE_CHECK, source)
    policy = call(lib.config_policy_for, settings, _native.GATE_CHECK, files)
    return Report._owned(call(lib.check, files, policy), lib.report_free, files, settings, used)


def diff(
    before: Scan | StrPath,
    after: Scan | StrPath,
    *,
    config: StrPath | None = None,
    gpus: Gpus = (),
    driver: str | None = None,
    max_growth: int | str | None = None,
    allow: Iterable[str] = (),
    deny: Iterable[str] = (),
    baseline: StrPath | None = None,
    deep: bool | None = None,
) -> Report:
    """Compares two releases, on all known GPUs unless some are given. Lost support fails.

    `max_growth` is in bytes, or a text such as "5%".
    """
    keys = {name: value for name, value in locals().items() if name not in _NOT_KEYS}
    settings = _settings(config, gpus, keys)
    old, new = (_scan(settings, _native.GATE_DIFF, side) for side in (before, after))
    policy = call(lib.config_policy_for, settings, _native.GATE_DIFF, new)
    pointer = call(lib.diff_with_policy, old, new, policy)
    return Report._owned(pointer, lib.report_free, old, new, settings)


def write_config(source: Scan | StrPath, path: StrPath, *, gpus: Gpus = ()) -> None:
    """Writes a first policy file, which holds later builds to what this one does today."""
    devices = as_devices(gpus)
    files = source if isinstance(source, Scan) else scan(source)
    call(lib.config_write_first, files, c_handles(devices), len(devices), c_string(path))
